//! Where an entry of a manifest lands in the worktree.

use std::path::{Path, PathBuf};

use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::text;

use super::blocks;

const DOCUMENT: &str = "CLAUDE.md";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A file below one of the governed folders of `.claude`.
    File { folder: String, rest: String },
    /// A block of `CLAUDE.md`.
    Block { name: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// A fair path outside the governed folders.
    Unsupported,
    /// A path that could reach outside them.
    Unsafe,
}

impl Target {
    pub fn of(path: &str) -> Result<Target, Unusable> {
        let is_odd = |part: &str| {
            part.trim_matches(['.', ' ']).is_empty() || part.eq_ignore_ascii_case(".git")
        };
        let has_odd_character = path.contains(|c: char| c.is_control() || matches!(c, '\\' | ':'));
        if path.starts_with('~') || has_odd_character || path.split('/').any(is_odd) {
            return Err(Unusable::Unsafe);
        }
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        match (path.split_once('#'), path.split_once('/')) {
            (Some((DOCUMENT, name)), _) if is_name(name) => {
                Ok(Target::Block { name: name.to_owned() })
            }
            (_, Some((top @ ("config" | "rules" | "docs-cache"), rest))) => {
                Ok(Target::File { folder: top.to_owned(), rest: rest.to_owned() })
            }
            (_, Some(("context" | "docs", _))) => {
                Ok(Target::File { folder: "hub-context".to_owned(), rest: path.to_owned() })
            }
            _ => Err(Unusable::Unsupported),
        }
    }

    /// Its name for people and guards, relative to the worktree.
    pub fn name(&self) -> String {
        match self {
            Target::File { folder, rest } => format!(".claude/{folder}/{rest}"),
            Target::Block { name } => format!("{DOCUMENT}#{name}"),
        }
    }

    /// The file that holds it, unless a symlink leads out of where it belongs.
    pub fn file(&self, root: &Path) -> Result<PathBuf> {
        let (path, bounds) = match self {
            Target::File { folder, rest } => {
                let claude = dunce::canonicalize(root.join(".claude"))
                    .unwrap_or_else(|_| root.join(".claude"));
                (claude.join(folder).join(rest), claude.join(folder))
            }
            Target::Block { .. } => (root.join(DOCUMENT), root.to_owned()),
        };
        let mut within = path.ancestors().take_while(|part| part.starts_with(&bounds));
        let existing = within.find(|part| part.symlink_metadata().is_ok());
        match existing.map(dunce::canonicalize) {
            None => Ok(path),
            Some(Ok(real)) if real.starts_with(&bounds) => Ok(path),
            Some(_) => {
                Err(Error::new(format!("a symlink leads {} out of its folder", self.name())))
            }
        }
    }

    /// What is there now.
    pub fn content(&self, root: &Path) -> Option<Vec<u8>> {
        let bytes = files::read(&self.file(root).ok()?).ok()??;
        match self {
            Target::File { .. } => Some(bytes),
            Target::Block { name } => {
                blocks::read(str::from_utf8(&bytes).ok()?, name).map(Into::into)
            }
        }
    }

    /// The hash of what is there now. A block follows its document's line ends and always ends in
    /// one, so it has the `expected` hash if it differs from the hub's text in those alone.
    pub fn hash(&self, root: &Path, expected: &str) -> Option<String> {
        let content = self.content(root)?;
        if let Target::Block { .. } = self {
            let unix = String::from_utf8_lossy(&content).replace("\r\n", "\n");
            let forms = [
                unix.replace('\n', "\r\n"),
                unix.strip_suffix('\n').unwrap_or(&unix).to_owned(),
                unix,
            ];
            if forms.iter().any(|form| text::sha256(form) == expected) {
                return Some(expected.to_owned());
            }
        }
        Some(text::sha256(content))
    }

    /// Fails as [`Target::write`] would for any reason but the disk, and writes nothing.
    pub fn check(&self, root: &Path, content: &[u8]) -> Result<()> {
        match self {
            Target::File { .. } => self.file(root).map(drop),
            Target::Block { name } => with_block(&self.file(root)?, name, content).map(drop),
        }
    }

    pub fn write(&self, root: &Path, content: &[u8]) -> Result<()> {
        let file = self.file(root)?;
        match self {
            Target::File { .. } => files::write(&file, content, Kind::Document),
            Target::Block { name } => {
                files::write(&file, with_block(&file, name, content)?, Kind::Document)
            }
        }
    }

    /// Removes a file. A block is emptied, and its markers keep its place.
    pub fn clear(&self, root: &Path) -> Result<()> {
        match self {
            Target::File { .. } => files::remove(&self.file(root)?),
            Target::Block { .. } => self.write(root, b""),
        }
    }
}

fn with_block(file: &Path, name: &str, content: &[u8]) -> Result<String> {
    // Not through `files::decode`, which would drop a BOM that is not ours to drop.
    let document = String::from_utf8(files::read(file)?.unwrap_or_default());
    let document = document.map_err(|_| files::unparsable(file, "it is not UTF-8"))?;
    blocks::replace(&document, name, &String::from_utf8_lossy(content))
        .map_err(|why| files::unparsable(file, why))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_could_escape_are_unsafe_and_other_folders_are_unsupported() {
        for path in [
            "/etc/x",
            "rules/../x",
            "rules//x",
            "./rules/x",
            "~/x",
            "C:x",
            "rules\\x",
            "rules/\0",
            "",
        ] {
            assert_eq!(Target::of(path), Err(Unusable::Unsafe), "{path:?}");
        }
        assert_eq!(Target::of("hooks/x.sh"), Err(Unusable::Unsupported));
        assert_eq!(Target::of("docs/a.md").unwrap().name(), ".claude/hub-context/docs/a.md");
    }
}
