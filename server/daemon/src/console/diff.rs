//! What changed between two commits, by file.

use std::collections::VecDeque;

use maud::{Markup, html};
use parking_lot::Mutex;
use trycore_base::git::Git;
use trycore_base::text;
use trycore_hub::console::parts;

use super::Console;

const MAX_BYTES: usize = 512 << 10;
/// A longer file starts folded.
const FILE_LINES: usize = 120;
/// So does each file after this many lines are unfolded.
const UNFOLDED_LINES: usize = 400;
const KEPT: usize = 32;

/// The latest diffs by their range of commits, so that an open page does not run git at each poll.
#[derive(Default)]
pub struct Diffs(Mutex<VecDeque<(String, Markup)>>);

impl Console {
    pub(super) async fn diff(&self, base: &str, head: &str) -> Markup {
        let range = format!("{base:.12}..{head:.12}");
        if let Some((_, known)) = self.diffs.0.lock().iter().find(|(known, _)| *known == range) {
            return known.clone();
        }
        let git = Git::here(&self.daemon.worktrees.repo.root).with_setting("core.quotePath=false");
        // `diff-tree` heeds none of a person's settings for colours or tools.
        let args = ["diff-tree", "-p", "-M", "--end-of-options", base, head];
        let Ok(patch) = git.first_bytes(&args, MAX_BYTES).await else {
            return html! {
                p.lapsed { "Git cannot show the changes. Try " code { "git diff " (range) } "." }
            };
        };
        let shown = html! {
            (files(&String::from_utf8_lossy(&patch)))
            @if patch.len() == MAX_BYTES {
                p.lapsed {
                    "The diff is cut at " (MAX_BYTES >> 10) " KB. " code { "git diff " (range) }
                    " has all of it."
                }
            }
        };
        let mut kept = self.diffs.0.lock();
        kept.truncate(KEPT - 1);
        kept.push_front((range, shown.clone()));
        shown
    }
}

fn files(patch: &str) -> Markup {
    let lines: Vec<&str> = patch.lines().collect();
    let mut room = UNFOLDED_LINES;
    let files: Vec<Markup> = (lines.chunk_by(|_, next| !next.starts_with("diff --git ")))
        .map(|lines| {
            let unfolded = lines.len() <= FILE_LINES.min(room);
            room -= if unfolded { lines.len() } else { 0 };
            file(lines, unfolded)
        })
        .collect();
    html! {
        div.group {
            h3 { (text::count(files.len(), "file")) " changed" }
            @for file in &files { (file) }
        }
    }
}

fn file(lines: &[&str], unfolded: bool) -> Markup {
    let first_hunk = lines.iter().position(|line| line.starts_with("@@")).unwrap_or(lines.len());
    let (header, hunks) = lines.split_at(first_hunk);
    let field = |key: &str| header.iter().find_map(|line| line.strip_prefix(key));
    let name = match field("rename from ").zip(field("rename to ")) {
        Some((from, to)) => format!("{from} → {to}"),
        None => field("diff --git ").map(name).unwrap_or_default().to_owned(),
    };
    let remarks = [
        field("new file mode ").map(|mode| format!("new{}", kind(mode))),
        field("deleted file mode ").map(|_| "deleted".to_owned()),
        field("new mode ").map(|mode| format!("mode {mode}")),
        field("Binary files ").map(|_| "binary".to_owned()),
    ];
    let shown = if hunks.is_empty() { header } else { hunks };
    let tally = |sign| hunks.iter().filter(|line| line.starts_with(sign)).count();
    html! {
        details.fold open[unfolded && !hunks.is_empty()] {
            summary {
                b { (parts::in_true_order(&name)) } " "
                span.quiet { (text::join(remarks.into_iter().flatten(), ", ")) } " "
                @if !hunks.is_empty() { (parts::tally(tally('+'), tally('-'))) }
            }
            (parts::hunks(shown.iter().copied()))
        }
    }
}

/// What a file of this mode is, where that matters to a reviewer.
fn kind(mode: &str) -> &'static str {
    match mode {
        "100755" => " executable",
        "120000" => " link",
        "160000" => " submodule",
        _ => "",
    }
}

/// The path in `a/PATH b/PATH`. One that git had to quote is left as it is.
fn name(both: &str) -> &str {
    let halves = both.split_at_checked(both.len() / 2);
    let paths = halves.and_then(|(a, b)| a.strip_prefix("a/").zip(b.strip_prefix(" b/")));
    paths.filter(|(a, b)| a == b).map_or(both, |(path, _)| path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_once_even_with_spaces_and_a_rename_by_both_names() {
        assert_eq!(name("a/my b/añ.rs b/my b/añ.rs"), "my b/añ.rs");
        assert_eq!(name("a/old.rs b/new.rs"), "a/old.rs b/new.rs");
    }

    #[test]
    fn a_removed_line_that_looks_like_a_header_is_kept_and_counted() {
        let shown =
            files("diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1 +0,0 @@\n--- why\n")
                .0;
        assert!(
            shown.contains("--- why") && shown.contains("−1") && !shown.contains("a/q.sql"),
            "{shown}"
        );
    }
}
