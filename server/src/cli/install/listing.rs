//! Showing planned changes to files.

use std::path::{MAIN_SEPARATOR, Path};

use serde::Serialize;
use similar::TextDiff;
use trycore_base::text;
use trycore_setup::init::{Change, Changes};

#[derive(Serialize)]
pub struct Line {
    pub path: String,
    pub action: &'static str,
    #[serde(skip_serializing_if = "str::is_empty")]
    purpose: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

/// Paths are shown relative to `root`.
pub fn lines(root: &Path, changes: &Changes, with_diffs: bool) -> Vec<Line> {
    let line = |(path, change): (&Path, &Change)| {
        let path = relative(root, path);
        let diff = with_diffs.then(|| diff(&path, change));
        Line { path, action: change.action(), purpose: change.purpose, diff }
    };
    changes.iter().map(line).collect()
}

pub fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string().replace(MAIN_SEPARATOR, "/")
}

fn diff(path: &str, change: &Change) -> String {
    let [before, after] = [&change.before, &change.after]
        .map(|content| String::from_utf8_lossy(content.as_deref().unwrap_or_default()));
    TextDiff::from_lines(&before, &after).unified_diff().header(path, path).to_string()
}

/// The diffs, if any, and then a line for each file. Many like files of one folder share a line.
pub fn render(lines: &[Line]) -> String {
    let folder = |line: &Line| Path::new(&line.path).parent().map(Path::to_owned);
    let alike =
        |a: &Line, b: &Line| (a.action, a.purpose, folder(a)) == (b.action, b.purpose, folder(b));
    let mut rows = Vec::new();
    for run in lines.chunk_by(alike) {
        match (run, folder(&run[0])) {
            ([first, _, _, _, ..], Some(folder)) => {
                let files = text::count(run.len(), "file");
                rows.push((first, format!("{}/ ({files})", folder.display())));
            }
            _ => rows.extend(run.iter().map(|line| (line, line.path.clone()))),
        }
    }
    let width = rows.iter().map(|(_, path)| path.chars().count()).max().unwrap_or(0);
    let rows = rows.iter().map(|(line, path)| {
        format!("  {} {path:width$}  {}", line.action, line.purpose).trim_end().to_owned() + "\n"
    });
    let diffs = lines.iter().filter_map(|line| Some(format!("{}\n", line.diff.as_ref()?)));
    diffs.chain(rows).collect()
}
