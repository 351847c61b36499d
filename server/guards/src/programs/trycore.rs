//! Tells trycore's commands that record a person's decision from those that an agent may run.

use super::Process;
use crate::action::Action;
use crate::args::{Args, among};
use crate::text::{Text, is_known, spaced};

const VALUED: &str = "--run --url --project --note";
/// Under `hub`, whatever is not known to only read is taken to be a change.
const HUB_READS: &str = "board events inbox audit export help";
const HUB_GROUPS: &str = "epic context proposal release front project token";
const GROUP_READS: &str = "list show versions drift help";

pub fn run(words: &[Text], process: &mut Process) {
    let args = Args::parse(words, VALUED);
    let may_be = |word: &str, verbs: &str| among(word, verbs) || !is_known(word);
    let decides = match args.operands.as_slice() {
        _ if args.has("-h --help") => false,
        ["hub", "fact"] => false,
        ["hub", group, verb, ..] if among(group, HUB_GROUPS) => !among(verb, GROUP_READS),
        ["hub", verb, ..] => !among(verb, HUB_READS) && !among(verb, HUB_GROUPS),
        ["budget", verb, ..] => may_be(verb, "raise"),
        ["outbox", verb, ..] => may_be(verb, "drop"),
        [verb, ..] => may_be(verb, "answer approve reject uninstall console"),
        [] => false,
    };
    if decides {
        process.act(Action::PersonVerb(format!("trycore {}", &*spaced(words)).into()));
    }
}
