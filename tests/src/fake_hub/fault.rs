//! What can go wrong between a client and its hub.

use serde_json::json;

use super::{Request, Response};

#[derive(Clone, Debug)]
pub enum Fault {
    /// This answer, and nothing is done.
    Answer(Response),
    /// The connection closes, and nothing is done.
    Reset,
    /// Silence, and nothing is done.
    Hang,
    /// The request takes effect, and the connection closes without an answer.
    LoseReply,
    /// Only this many events of the batch are looked at, and the ack leaves the others out.
    AckOnly(usize),
    /// A 200 whose body never ends.
    Flood,
    /// A 200 whose body comes a byte at a time, for ever.
    Drip,
}

impl Fault {
    pub fn status(status: u16) -> Fault {
        Fault::refusal(status, "injected fault")
    }

    pub fn refusal(status: u16, reason: &str) -> Fault {
        Fault::Answer(Response::json(status, json!({"detail": reason})))
    }

    /// What a captive portal or a proxy's login page looks like.
    pub fn html() -> Fault {
        Fault::Answer(Response::typed(200, "text/html", "<html>Please sign in</html>".to_owned()))
    }
}

struct Rule {
    applies: Box<dyn Fn(&Request) -> bool + Send>,
    fault: Fault,
    once: bool,
}

#[derive(Default)]
pub(super) struct Faults {
    rules: Vec<Rule>,
    /// How often they were cleared, which is what a hanging request waits for.
    pub healings: u32,
}

impl Faults {
    pub fn add(
        &mut self,
        applies: impl Fn(&Request) -> bool + Send + 'static,
        fault: Fault,
        once: bool,
    ) {
        self.rules.push(Rule { applies: Box::new(applies), fault, once });
    }

    pub fn clear(&mut self) {
        self.rules.clear();
        self.healings += 1;
    }

    /// The fault of the earliest rule that applies.
    pub fn meet(&mut self, request: &Request) -> Option<Fault> {
        let at = self.rules.iter().position(|rule| (rule.applies)(request))?;
        let rule = &self.rules[at];
        Some(if rule.once { self.rules.remove(at).fault } else { rule.fault.clone() })
    }
}
