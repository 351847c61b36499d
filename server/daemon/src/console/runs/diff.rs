//! What a run's branch changes, as git tells it.

use std::collections::VecDeque;
use std::path::Path;

use maud::{Markup, html};
use parking_lot::Mutex;
use trycore_base::git::Git;
use trycore_base::text;
use trycore_hub::console::parts;
use trycore_runs::run::Run;

const MAX_BYTES: usize = 512 << 10;
/// In a longer diff, each file starts folded.
const UNFOLDED_LINES: usize = 400;
const KEPT: usize = 8;

/// The latest diffs by their range of commits, so that an open page does not run git at each poll.
#[derive(Default)]
pub struct Diffs(Mutex<VecDeque<(String, Markup)>>);

impl Diffs {
    pub async fn of(&self, run: &Run) -> Markup {
        let (Some(base), Some(head)) = (&run.base, &run.head) else { return Markup::default() };
        let range = format!("{base:.12}..{head:.12}");
        if let Some((_, known)) = self.0.lock().iter().find(|(known, _)| *known == range) {
            return known.clone();
        }
        let Some(patch) = patch(&run.charter.root, base, head).await else {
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
        let mut kept = self.0.lock();
        kept.truncate(KEPT - 1);
        kept.push_front((range, shown.clone()));
        shown
    }
}

/// Its first [`MAX_BYTES`]. `diff-tree` heeds none of a person's settings for colours or tools.
async fn patch(root: &Path, base: &str, head: &str) -> Option<Vec<u8>> {
    let git = Git::here(root).with_setting("core.quotePath=false");
    git.first_bytes(&["diff-tree", "-p", "-M", base, head], MAX_BYTES).await.ok()
}

fn files(patch: &str) -> Markup {
    let lines: Vec<&str> = patch.lines().collect();
    let files: Vec<_> = lines.chunk_by(|_, next| !next.starts_with("diff --git ")).collect();
    html! {
        h3 { (text::count(files.len(), "file")) " changed" }
        @for lines_of_one in files { (file(lines_of_one, lines.len() <= UNFOLDED_LINES)) }
    }
}

fn file(lines: &[&str], unfolded: bool) -> Markup {
    let first_hunk = lines.iter().position(|line| line.starts_with("@@")).unwrap_or(lines.len());
    let (header, hunks) = lines.split_at(first_hunk);
    let name = header.first().and_then(|line| line.strip_prefix("diff --git ")).map(name);
    let is_plumbing =
        |line: &str| ["diff ", "index ", "--- ", "+++ "].iter().any(|it| line.starts_with(it));
    let remarks = header.iter().filter(|line| !is_plumbing(line));
    let tally = |sign| hunks.iter().filter(|line| line.starts_with(sign)).count();
    html! {
        details.fold open[unfolded] {
            summary {
                b { (name.unwrap_or_default()) } " "
                span.tally.good { "+" (tally('+')) } " " span.tally.bad { "−" (tally('-')) }
            }
            (parts::hunks(remarks.chain(hunks).copied()))
        }
    }
}

/// The path in `a/PATH b/PATH`. Two that differ, or that git had to quote, are left as they are.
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
