//! Whether two file scopes can name the same file. In doubt they can.

use globset::Glob;

use super::limits;
use crate::error::{Error, Result};

const ANY_DEPTH: &str = "**";
const SPECIAL: [char; 6] = ['*', '?', '[', ']', '{', '}'];

pub fn check(pattern: &str) -> Result<()> {
    limits::line("a scope", pattern)?;
    Glob::new(pattern).map(drop).map_err(Error::invalid)
}

/// An empty scope declares nothing, and overlaps nothing.
pub fn overlap(ours: &[String], theirs: &[String]) -> bool {
    ours.iter()
        .map(|pattern| segments(pattern))
        .any(|ours| theirs.iter().any(|theirs| paths_meet(&ours, &segments(theirs))))
}

fn segments(pattern: &str) -> Vec<&str> {
    let mut segments: Vec<_> =
        pattern.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")).collect();
    // Braces that span folders, as in `{a/b,c}`, may lead anywhere below.
    let spans = |segment: &&str| segment.matches('{').count() != segment.matches('}').count();
    if let Some(at) = segments.iter().position(spans) {
        segments.truncate(at);
        segments.push(ANY_DEPTH);
    }
    let is_folder =
        |last: &&str| !last.contains(['*', '?']) && !last.trim_start_matches('.').contains('.');
    if pattern.ends_with('/') || segments.last().is_none_or(is_folder) {
        segments.push(ANY_DEPTH);
    }
    segments
}

/// Whether some path matches both patterns.
fn paths_meet(a: &[&str], b: &[&str]) -> bool {
    // reached[i][j]: some path matches both `a[..i]` and `b[..j]`.
    let mut reached = vec![vec![false; b.len() + 2]; a.len() + 2];
    reached[0][0] = true;
    for i in 0..=a.len() {
        for j in 0..=b.len() {
            match (a.get(i), b.get(j)) {
                _ if !reached[i][j] => {}
                (Some(&ANY_DEPTH), _) | (_, Some(&ANY_DEPTH)) => {
                    (reached[i + 1][j], reached[i][j + 1]) = (true, true);
                }
                (Some(a), Some(b)) => reached[i + 1][j + 1] |= names_meet(a, b),
                _ => {}
            }
        }
    }
    reached[a.len()][b.len()]
}

fn names_meet(a: &str, b: &str) -> bool {
    let matches = |pattern: &str, name: &str| {
        Glob::new(pattern).map_or(true, |glob| glob.compile_matcher().is_match(name))
    };
    let ((a_start, a_end), (b_start, b_end)) = (fixed_ends(a), fixed_ends(b));
    let ends_agree = (a_start.starts_with(b_start) || b_start.starts_with(a_start))
        && (a_end.ends_with(b_end) || b_end.ends_with(a_end));
    ends_agree
        && match (a.contains(SPECIAL), b.contains(SPECIAL)) {
            (false, false) => a == b,
            (true, false) => matches(a, b),
            (false, true) => matches(b, a),
            (true, true) => true,
        }
}

/// The literal text before the first wildcard and after the last.
fn fixed_ends(pattern: &str) -> (&str, &str) {
    let mut literals = pattern.split(SPECIAL);
    let start = literals.next().unwrap_or_default();
    (start, literals.next_back().unwrap_or(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_overlap_when_a_file_could_be_in_both() {
        let cases = [
            ("src/**", "src/api/users.rs", true),
            ("src/api", "src/api/users.rs", true),
            ("./src/api/", "src/*/users.rs", true),
            ("src/**", "**/*.md", true),
            ("src/a*.rs", "src/*b.rs", true),
            ("src/{api,web}/**", "src/web/app.ts", true),
            ("{src/api,lib}/**", "lib/x.rs", true),
            (".", "README.md", true),
            (".github", ".github/ci.yml", true),
            ("src/api/**", "src/web/**", false),
            ("src/api", "src/api2", false),
            ("src/**/*.rs", "src/**/*.ts", false),
            ("src/*.rs", "src/api/users.rs", false),
            ("src/{api,web}/**", "src/db/**", false),
            ("**/*.md", "src/main.rs", false),
        ];
        for (a, b, expected) in cases {
            let (a, b) = ([a.to_owned()], [b.to_owned()]);
            assert_eq!((overlap(&a, &b), overlap(&b, &a)), (expected, expected), "{a:?} {b:?}");
        }
    }
}
