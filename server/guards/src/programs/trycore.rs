//! Tells trycore's commands that record a person's decision from those that an agent may run.

use super::Process;
use crate::action::Action;
use crate::args::{Args, among};
use crate::text::{Text, is_known, spaced};

const VALUED: &str = "--run --url --project --note";
/// Under `hub`, whatever is not known to only read is taken to be a change.
const HUB_READS: &str = "board list show help events history export log status";

pub fn run(words: &[Text], process: &mut Process) {
    let args = Args::parse(words, VALUED);
    let is = |word: &str, verbs: &str| among(word, verbs) || !is_known(word);
    let decides = match args.operands.as_slice() {
        _ if args.has("-h --help") => false,
        ["hub", "fact", _, _, ..] => true,
        ["hub", noun, verb, ..] => !among(noun, HUB_READS) && !among(verb, HUB_READS),
        ["hub", verb] => !among(verb, HUB_READS),
        ["budget", verb, ..] => is(verb, "raise"),
        ["outbox", verb, ..] => is(verb, "drop"),
        ["run", verb, ..] => among(verb, "answer approve reject"),
        [verb, ..] => is(verb, "answer approve reject uninstall console"),
        [] => false,
    };
    if decides {
        process.act(Action::PersonVerb(format!("trycore {}", &*spaced(words)).into()));
    }
}
