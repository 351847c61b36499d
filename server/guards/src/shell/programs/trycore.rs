//! Tells trycore's commands that record a person's decision from those that an agent may run.

use trycore_proto::authority::{Authority, CommandLine};

use super::Process;
use crate::action::Action;
use crate::text::{Text, is_known, spaced};

pub fn run(words: &[Text], process: &mut Process) {
    let line = CommandLine::read(words.iter().map(|word| &**word), is_known);
    if line.authority() == Authority::Person {
        process.act(Action::PersonVerb(format!("trycore {}", &*spaced(words)).into()));
    }
}
