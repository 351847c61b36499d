//! What changed between two commits, by file.

use std::collections::VecDeque;

use maud::{Markup, html};
use parking_lot::Mutex;
use trycore_base::git::Git;
use trycore_base::text;
use trycore_hub::console::parts;

use super::Console;

const READ_BYTES: usize = 16 << 20;
/// A larger file is only named and counted, so that a lock file does not crowd out the code.
const FILE_BYTES: usize = 128 << 10;
/// So is each file that no longer fits in this.
const SHOWN_BYTES: usize = 512 << 10;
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
        let rendered = async {
            let (patch, range) = (git.first_bytes(&args, READ_BYTES).await.ok()?, range.clone());
            tokio::task::spawn_blocking(move || files(&patch, &range)).await.ok()
        };
        let Some(shown) = rendered.await else {
            return html! {
                p.lapsed { "Git cannot show the changes. Try " code { "git diff " (range) } "." }
            };
        };
        let mut kept = self.diffs.0.lock();
        kept.truncate(KEPT - 1);
        kept.push_front((range, shown.clone()));
        shown
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Unfolded,
    Folded,
    Named,
}

fn files(patch: &[u8], range: &str) -> Markup {
    let (is_cut, patch) = (patch.len() == READ_BYTES, String::from_utf8_lossy(patch));
    let lines: Vec<&str> = patch.lines().collect();
    let (mut bytes_left, mut lines_left) = (SHOWN_BYTES, UNFOLDED_LINES);
    let mut view = |lines: &[&str]| {
        let bytes: usize = lines.iter().map(|line| line.len() + 1).sum();
        if bytes > FILE_BYTES.min(bytes_left) {
            return View::Named;
        }
        bytes_left -= bytes;
        if lines.len() > FILE_LINES.min(lines_left) {
            return View::Folded;
        }
        lines_left -= lines.len();
        View::Unfolded
    };
    let files: Vec<Markup> = (lines.chunk_by(|_, next| !next.starts_with("diff --git ")))
        .map(|lines| file(lines, view(lines), range))
        .collect();
    html! {
        div.group {
            h3 { @if is_cut { "At least " } (text::count(files.len(), "file")) " changed" }
            @for file in &files { (file) }
            @if is_cut {
                p.lapsed {
                    "The diff is cut at " (READ_BYTES >> 20) " MB. " code { "git diff " (range) }
                    " has all of it."
                }
            }
        }
    }
}

fn file(lines: &[&str], view: View, range: &str) -> Markup {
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
        (view == View::Named).then(|| "too long to show".to_owned()),
    ];
    let shown = if hunks.is_empty() { header } else { hunks };
    let tally = |sign| hunks.iter().filter(|line| line.starts_with(sign)).count();
    html! {
        details.fold open[view == View::Unfolded && !hunks.is_empty()] {
            summary {
                b { (parts::in_true_order(&name)) } " "
                span.quiet { (text::join(remarks.into_iter().flatten(), ", ")) } " "
                @if !hunks.is_empty() { (parts::tally(tally('+'), tally('-'))) }
            }
            @if view == View::Named {
                (parts::output(&format!("git diff {range}")))
            } @else {
                (parts::hunks(shown.iter().copied()))
            }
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
    fn a_patch_that_was_not_read_to_its_end_claims_no_total() {
        let mut patch = b"diff --git a/dump b/dump\n@@ -0,0 +1 @@\n+".to_vec();
        patch.resize(READ_BYTES, b'x');
        let shown = files(&patch, "a..b").0;
        assert!(shown.contains("At least 1 file changed") && shown.len() < 1000, "{shown:.1000}");
    }

    #[test]
    fn a_removed_line_that_looks_like_a_header_is_kept_and_counted() {
        let patch =
            b"diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1 +0,0 @@\n--- why\n";
        let shown = files(patch, "a..b").0;
        assert!(
            shown.contains("--- why") && shown.contains("−1") && !shown.contains("a/q.sql"),
            "{shown}"
        );
    }
}
