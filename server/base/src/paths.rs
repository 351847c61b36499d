//! The paths that a scope or a task declares.

use std::path::{Component, Path};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

const MAX_PATTERNS: usize = 500;

/// Files, folders and globs, relative to the top of the repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Paths(Vec<String>);

impl Paths {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    /// A test of whether a file is among these paths, or under one.
    pub fn matcher(&self) -> impl Fn(&str) -> bool {
        let globs = compile(&self.0).unwrap_or_default();
        move |file| {
            // Folders such as `app/[id]` are meant as they are written.
            self.0.iter().any(|path| Path::new(file).starts_with(path))
                || Path::new(file).ancestors().any(|path| globs.is_match(path))
        }
    }

    /// Those of `files` that these paths leave out. Declaring no path sets no limit.
    pub fn leaves_out<'a>(&self, files: &'a [String]) -> Vec<&'a String> {
        let covers = self.matcher();
        files.iter().filter(|file| !self.is_empty() && !covers(file)).collect()
    }
}

impl TryFrom<Vec<String>> for Paths {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Paths, String> {
        if written.len() > MAX_PATTERNS {
            return Err(format!("there are over {MAX_PATTERNS} paths: declare folders"));
        }
        let patterns = written.iter().map(|path| tidy(path)).collect::<Result<Vec<_>, _>>()?;
        compile(&patterns).map_err(|error| error.to_string())?;
        Ok(Paths(patterns))
    }
}

fn tidy(written: &str) -> Result<String, String> {
    let path = written.trim();
    if path.is_empty() || !stays_inside(path) {
        return Err(format!("the path `{written}` is not relative to the top of the repository"));
    }
    Ok(match path.trim_start_matches("./").trim_end_matches('/') {
        "" | "." => "**".to_owned(),
        path => path.to_owned(),
    })
}

pub fn stays_inside(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn compile(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let globs = patterns.iter().map(|path| GlobBuilder::new(path).literal_separator(true).build());
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(written: &[&str]) -> Result<Paths, String> {
        written.iter().map(ToString::to_string).collect::<Vec<_>>().try_into()
    }

    #[test]
    fn a_folder_covers_what_is_under_it_and_a_star_stays_in_its_folder() {
        let declared = paths(&["./src/api/", "*.md", "app/[id]"]).unwrap();
        let covers = declared.matcher();
        assert!(["src/api/a/b.rs", "README.md", "app/[id]/page.js"].into_iter().all(&covers));
        assert!(!["src/apiary.rs", "docs/a.md"].into_iter().any(&covers));
    }

    #[test]
    fn paths_cannot_leave_the_repository() {
        assert!(["../x", "/etc", "a/../../b", "", "a{"].iter().all(|path| paths(&[path]).is_err()));
    }
}
