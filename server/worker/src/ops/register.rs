//! `register`: gives a worktree an identity of its own at a remote hub.

use trycore_base::{http, layout};

use super::claim::unqueued;
use super::reading::Files;
use super::{Code, Done, Invocation, Stop};
use crate::agent::RegisterError;
use crate::credentials::{Credentials, Token};
use crate::settings::Mode;
use crate::setup::EMBEDDED;

pub(super) fn usage(cause: &dyn std::fmt::Display) -> Stop {
    Code::Usage.because(format!("{cause}. Pipe the token in: trycore ops register < token.txt"))
}

impl Invocation {
    pub(super) async fn register(&mut self, url: Option<String>, force: bool) -> Done {
        let url = url.or_else(|| self.agent.hub());
        if self.mode() == Mode::Legacy || url.as_deref() == Some(EMBEDDED) {
            self.prepare_for_hub().await?;
            self.notes.extend(self.agent.connect().await);
            return Ok("The embedded hub has given this worktree its token.".to_owned());
        }
        if self.agent.credentials()?.is_some() && !force {
            return Ok("This worktree has a token already. --force replaces it.".to_owned());
        }
        let url =
            url.ok_or_else(|| Code::Usage.because("no hub is known. Name it with --runtime-url"))?;
        http::parse_url(&url).map_err(|error| Code::Usage.because(error))?;
        let token = Token::parse(Files(&self.request.files).content("-").unwrap_or_default())
            .map_err(|error| usage(&error))?;

        let main = self.agent.layout().in_main(layout::CREDENTIALS);
        let main = main.and_then(|path| Credentials::load(&path).ok().flatten());
        let taken = || {
            Code::Refused.because(
                "that is the main clone's identity. Each worktree needs a token of its own.",
            )
        };
        if main.as_ref().is_some_and(|main| main.token == token) {
            return Err(taken());
        }
        let main_key = main.and_then(|main| main.agent_key);
        let admit = |key: Option<&str>| {
            if key.is_some() && key == main_key.as_deref() { Err(taken()) } else { Ok(()) }
        };
        self.agent.follow(&self.caller);
        self.agent.enrol(&url, token, admit).await?;

        self.notes.extend(http::plaintext_warning(&url));
        self.notes.extend(self.agent.connect().await);
        Ok(format!(
            "Registered as {}.",
            self.agent.owner().agent_key.as_deref().unwrap_or("an agent")
        ))
    }
}

impl From<RegisterError> for Stop {
    fn from(error: RegisterError) -> Stop {
        match error {
            RegisterError::Incompatible { .. } => Code::Refused.because(error),
            RegisterError::Fault(fault) => {
                unqueued("the token was not stored", &fault, &[409, 422])
            }
        }
    }
}
