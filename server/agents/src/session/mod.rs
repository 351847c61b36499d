//! One turn of one agent: the loop that is the same for every CLI.

mod clock;
mod exchange;

use tokio_util::sync::CancellationToken;
use trycore_base::process::scope::Mark;

use crate::{Cli, Decider, SessionSpec, Turn, Update, Usage};
use exchange::Exchange;

/// Runs one turn, and returns when no process of it is left. `cancel` ends it early.
pub async fn run_turn(
    spec: &SessionSpec,
    decider: Decider,
    prompt: &str,
    cancel: CancellationToken,
    mut on_update: impl FnMut(Update),
) -> Turn {
    let mut session = Session::start(spec, decider, prompt, cancel);
    while let Some(update) = session.next().await {
        on_update(update);
    }
    session.close().await
}

/// A CLI at work on one prompt. For the next prompt, start another with
/// [`SessionSpec::resume`]. Dropping it kills the CLI and all that it started.
pub struct Session {
    agent: Cli,
    exchange: Result<Exchange, crate::error::Fault>,
}

impl Session {
    /// Launches the CLI. If that fails there are no updates, and [`Session::close`] says why.
    pub fn start(
        spec: &SessionSpec,
        decider: Decider,
        prompt: &str,
        cancel: CancellationToken,
    ) -> Session {
        let exchange = Exchange::launch(spec, decider, prompt, cancel);
        Session { agent: spec.agent.clone(), exchange }
    }

    /// The next update, or none once the turn is over. Cancel safe. The CLI is read, and deadlines
    /// and cancellation are acted on, only while this is awaited.
    pub async fn next(&mut self) -> Option<Update> {
        self.exchange.as_mut().ok()?.next().await
    }

    /// Gives the person's answer to an [`Update::Question`]. One that is no longer open is ignored.
    pub fn answer(&mut self, question: u64, allow: bool) {
        if let Ok(exchange) = &mut self.exchange {
            exchange.answer(question, allow);
        }
    }

    /// Cancels the turn if it is not over, and waits until no process of it is left.
    pub async fn close(self) -> Turn {
        match self.exchange {
            Ok(exchange) => exchange.close().await,
            Err(fault) => Turn {
                end: Err(self.agent.error(fault)),
                text: String::new(),
                usage: Usage::default(),
                opened: None,
            },
        }
    }

    /// Whether the CLI itself said that it had cancelled the turn.
    pub fn confirmed_cancel(&self) -> bool {
        self.exchange.as_ref().is_ok_and(Exchange::confirmed_cancel)
    }

    /// What the session's processes can be recognised by, if the CLI was launched.
    pub fn mark(&self) -> Option<Mark> {
        self.exchange.as_ref().ok().map(Exchange::mark)
    }
}
