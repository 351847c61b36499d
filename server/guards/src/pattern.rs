//! The files that a path may stand for, when it has wildcards or unknown parts.

use std::fs;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::text::HOLE;

/// What a part that is wholly unknown stands for: any number of folders.
const ANY_DEPTH: &str = "**";

pub struct Pattern {
    pub written: PathBuf,
    /// The parts before the first wildcard.
    pub base: PathBuf,
    /// For the parts below `base`, if there are any.
    rest: Option<GlobMatcher>,
    /// For the first of those, if it stands for one name.
    first: Option<GlobMatcher>,
    /// Whether what is below a match is reached too.
    recursive: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Shell,
    /// Its `*` also matches `/`, and names that start with a dot.
    Git,
}

impl Pattern {
    pub fn of_shell(path: &Path, recursive: bool) -> Pattern {
        Pattern::new(path, Reader::Shell, recursive)
    }

    pub fn of_git(path: &Path) -> Pattern {
        Pattern::new(path, Reader::Git, true)
    }

    /// A folder with all that it holds, whatever its name.
    pub fn all_in(folder: &Path) -> Pattern {
        let (written, base) = (folder.to_owned(), folder.to_owned());
        Pattern { written, base, rest: None, first: None, recursive: true }
    }

    fn new(path: &Path, reader: Reader, recursive: bool) -> Pattern {
        let (mut base, mut parts) = (PathBuf::new(), path.components().peekable());
        while let Some(part) = parts.next_if(|part| is_literal(&base, *part)) {
            base.push(part);
        }
        let globs = parts.map(|part| glob(&part.as_os_str().to_string_lossy(), reader));
        let globs: Vec<String> = globs.collect();
        let first = globs.first().filter(|first| reader == Reader::Shell && *first != ANY_DEPTH);
        let rest = (!globs.is_empty()).then(|| globs.join("/"));
        Pattern {
            written: path.to_owned(),
            base,
            first: first.and_then(|first| matcher(first, reader)),
            rest: rest.and_then(|rest| matcher(&rest, reader).or(matcher(ANY_DEPTH, reader))),
            recursive,
        }
    }

    pub fn is_literal(&self) -> bool {
        self.rest.is_none()
    }

    pub fn is_one_file(&self) -> bool {
        self.is_literal() && !self.recursive
    }

    pub fn reaches(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.base) else { return false };
        let Some(rest) = &self.rest else { return self.recursive || path == self.base };
        let candidates = below.ancestors().take(if self.recursive { usize::MAX } else { 1 });
        path.starts_with(&self.written)
            || candidates.filter(|it| !it.as_os_str().is_empty()).any(|it| rest.is_match(it))
    }

    /// Whether it can reach `path`, or anything below it.
    pub fn may_reach_into(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.base) else { return self.base.starts_with(path) };
        match (&self.first, below.iter().next()) {
            (Some(first), Some(name)) => first.is_match(name),
            _ => true,
        }
    }

    /// Places that between them hold all that it reaches.
    pub fn starts(&self) -> Vec<PathBuf> {
        if self.first.is_none() {
            return vec![self.base.clone()];
        }
        let entries = fs::read_dir(&self.base).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| self.may_reach_into(path)).collect()
    }
}

/// Quotes are gone by now, so a name such as `[id]` is literal if something has it.
fn is_literal(folder: &Path, part: Component) -> bool {
    let Component::Normal(name) = part else { return true };
    let text = name.to_string_lossy();
    let may_be_pattern = text.contains('[') || is_exotic(&text);
    !text.contains(['*', '?', HOLE]) && (!may_be_pattern || folder.join(name).exists())
}

/// Bash's extended patterns and classes of characters, which are taken to match any name.
fn is_exotic(part: &str) -> bool {
    ["!(", "@(", "+(", "*(", "?(", "[:"].iter().any(|opening| part.contains(opening))
}

fn glob(part: &str, reader: Reader) -> String {
    if part == ANY_DEPTH || part.trim_matches(HOLE).is_empty() {
        return ANY_DEPTH.to_owned();
    }
    let mut glob = String::new();
    for c in if is_exotic(part) { "*" } else { part }.chars() {
        match c {
            '*' if glob.is_empty() && reader == Reader::Shell => glob.push_str("{[!.]*,}"),
            '*' | HOLE if glob.ends_with('*') => {}
            '*' | HOLE => glob.push('*'),
            '{' | '}' | ',' => glob.extend(['[', c, ']']),
            _ => glob.push(c),
        }
    }
    glob
}

fn matcher(glob: &str, reader: Reader) -> Option<GlobMatcher> {
    let mut builder = GlobBuilder::new(glob);
    builder.literal_separator(reader == Reader::Shell);
    builder.backslash_escape(false).empty_alternates(true);
    Some(builder.build().ok()?.compile_matcher())
}
