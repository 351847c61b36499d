//! A command that cannot be followed is asked about, if it looks like one that a guard covers.

use std::collections::HashSet;

use super::Objection;
use crate::args::among;
use crate::secrets::may_be_secret;
use crate::text::{HOLE, Text, shown};
use crate::{Context, Guard};

pub fn check(guard: Guard, text: &Text, why: &str, context: &Context) -> Option<Objection> {
    let words = text.split(|c: char| !(c.is_alphanumeric() || "-_.".contains(c)));
    let words: HashSet<&str> = words.take(crate::limits::MAX_STEPS).collect();
    let has = |list: &str| list.split(' ').any(|word| words.contains(word));
    // The program may be the very part that is unknown.
    let mut after_program = text.split(' ').skip(1).take(3).filter(|_| text.starts_with(HOLE));
    let first = after_program.next().unwrap_or_default();
    let verb = if among(first, "-C -c") { after_program.nth(1).unwrap_or_default() } else { first };
    let runs = |programs: &str, verbs: &str| has(programs) && has(verbs) || among(verb, verbs);
    let looks_covered = match guard {
        Guard::Gitflow => runs("git", "commit push") || text.starts_with(&format!("git {HOLE}")),
        Guard::Destructive => {
            runs("git", "reset") && has("--hard")
                || runs("git", "clean") && has("-fd -fdx -xfd -df -f --force")
                || runs("rm Remove-Item", "-rf -fr -Rf -Recurse")
        }
        Guard::PersonVerbs => {
            runs("trycore trycored", "hub answer approve reject budget outbox uninstall console")
        }
        Guard::Stack => {
            context.allowlist.is_some()
                && has("npm pnpm yarn bun cargo pip pip3 uv poetry")
                && has("install i add")
        }
        Guard::GovernedContext => context
            .governed
            .iter()
            .any(|entry| entry.split('#').next().is_some_and(|file| text.contains(file))),
        Guard::Secrets => {
            has("cat head tail grep base64 curl")
                && words.iter().any(|word| word.starts_with(".env") && may_be_secret(word.as_ref()))
        }
        Guard::Scaffold | Guard::DesignSource => false,
    };
    looks_covered.then(|| {
        Objection::Doubt(format!(
            "`{}` cannot be checked: {why}. Write it out plainly.",
            shown(text.trim())
        ))
    })
}
