//! A command that cannot be followed is asked about, if it looks like one that a guard covers.

use std::collections::HashSet;

use super::Objection;
use crate::text::{HOLE, Text, shown};
use crate::{Context, Guard};

pub fn check(guard: Guard, text: &Text, why: &str, context: &Context) -> Option<Objection> {
    let words = text.split(|c: char| !(c.is_alphanumeric() || "-_.".contains(c)));
    let words: HashSet<&str> = words.take(crate::limits::MAX_STEPS).collect();
    let has = |list: &str| list.split(' ').any(|word| words.contains(word));
    // The program may be the very part that is unknown.
    let runs = |programs: &str| has(programs) || text.starts_with(HOLE);
    let looks_covered = match guard {
        Guard::Gitflow => {
            runs("git") && has("commit push") || text.starts_with(&format!("git {HOLE}"))
        }
        Guard::Destructive => {
            runs("git") && (has("--hard") || has("clean") && has("-fd -fdx -xfd -df -f --force"))
                || runs("rm Remove-Item") && has("-rf -fr -Rf -r -R --recursive -Recurse")
        }
        Guard::PersonVerbs => {
            runs("trycore trycored")
                && has("hub answer approve reject raise drop uninstall console")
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
        Guard::Scaffold | Guard::DesignSource => false,
    };
    looks_covered.then(|| {
        Objection::Doubt(format!(
            "`{}` cannot be checked: {why}. Write it out plainly.",
            shown(text.trim())
        ))
    })
}
