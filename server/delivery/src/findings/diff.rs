//! A change, with the text of those files in it that can bear on the tests or the checks.

use std::collections::BTreeMap;

use trycore_base::error::Result;
use trycore_base::git::Git;

use super::{cases, checks, recipes};
use crate::conventions;
use crate::settings::Settings;
use crate::tree::{self, Change};

pub(crate) struct Diff<'a> {
    pub(super) files: Vec<File<'a>>,
    /// The base's `package.json`, Makefile or justfile, if a check goes through one.
    pub(super) recipes: BTreeMap<String, String>,
}

pub(super) struct File<'a> {
    pub change: &'a Change,
    pub is_test: bool,
    /// Empty where there is no such file, or it was not read.
    pub texts: [String; 2],
}

impl File<'_> {
    pub fn path(&self) -> &str {
        &self.change.path
    }

    pub fn old(&self) -> &str {
        &self.texts[0]
    }

    pub fn new_text(&self) -> &str {
        &self.texts[1]
    }

    pub fn is_added(&self) -> bool {
        self.change.old.is_none()
    }

    pub fn is_deleted(&self) -> bool {
        self.change.new.is_none()
    }

    /// Whether it may hold tests beside its code.
    pub fn is_mixed(&self) -> bool {
        !self.is_test && conventions::extension(self.path()) == "rs"
    }
}

impl<'a> Diff<'a> {
    pub async fn load(
        git: &Git,
        base: &str,
        changes: &'a [Change],
        settings: &Settings,
    ) -> Result<Diff<'a>> {
        let mut diff = Diff::unread(changes, settings);
        let books = recipes::books(settings);
        let names: Vec<String> = books.iter().map(|path| format!("{base}:{path}")).collect();
        let read = books.into_iter().zip(tree::texts(git, &names).await?);
        diff.recipes = read.filter_map(|(path, text)| Some((path, text?))).collect();

        let reach = recipes::Reach::of(settings, &diff.recipes);
        let matters = |file: &&mut File| {
            let is_test_code = file.is_test && conventions::is_code(file.path());
            is_test_code || file.is_mixed() || checks::may_define(file.path(), &reach)
        };
        let (mut ids, mut places) = (Vec::new(), Vec::new());
        for File { change, texts, .. } in diff.files.iter_mut().filter(matters) {
            for (entry, text) in [&change.old, &change.new].into_iter().zip(texts) {
                if let Some(entry) = entry {
                    ids.push(entry.id.clone());
                    places.push(text);
                }
            }
        }
        for (place, text) in places.into_iter().zip(tree::texts(git, &ids).await?) {
            *place = text.unwrap_or_default();
        }
        Ok(diff)
    }

    pub(super) fn unread(changes: &'a [Change], settings: &Settings) -> Diff<'a> {
        let is_test = conventions::test_files(&settings.verify.tests);
        let file = |change: &'a Change| File {
            change,
            is_test: is_test(&change.path),
            texts: Default::default(),
        };
        Diff { files: changes.iter().map(file).collect(), recipes: BTreeMap::new() }
    }

    pub(super) fn altered_tests(&self) -> impl Iterator<Item = &File<'a>> {
        self.files.iter().filter(|file| file.is_test && !file.is_added())
    }

    /// Whether a test file of the base is changed or deleted.
    pub fn alters_tests(&self) -> bool {
        self.altered_tests().next().is_some()
    }

    /// Whether a test file is added or changed.
    pub fn brings_tests(&self) -> bool {
        self.files.iter().any(|file| file.is_test && !file.is_deleted())
    }

    /// All the test files, but for new ones that a manifest lists: without those nothing builds.
    pub fn tests(&self) -> Vec<&'a Change> {
        let manifests = || self.files.iter().filter(|file| conventions::is_manifest(file.path()));
        let is_listed = |file: &File| {
            let names = [
                format!("\"{}\"", conventions::stem(file.path())),
                format!("/{}", conventions::name(file.path())),
            ];
            let lists =
                |manifest: &File| names.iter().any(|name| manifest.new_text().contains(name));
            file.is_added() && manifests().any(lists)
        };
        let tests = self.files.iter().filter(|file| file.is_test && !is_listed(file));
        tests.map(|file| file.change).collect()
    }

    /// All but the tests and the manifests, which the new tests may need in order to run at all.
    pub fn product(&self) -> Vec<&'a Change> {
        let is_product = |file: &&File| !file.is_test && !conventions::is_manifest(file.path());
        self.files.iter().filter(is_product).map(|file| file.change).collect()
    }

    pub(super) fn code(&self) -> impl Iterator<Item = &File<'a>> {
        fn before_tests(text: &str) -> &str {
            text.split("#[cfg(test)]").next().unwrap_or(text).trim_end()
        }
        self.files.iter().filter(|file| {
            let only_its_tests =
                file.is_mixed() && before_tests(file.old()) == before_tests(file.new_text());
            !file.is_test
                && conventions::is_code(file.path())
                && !checks::is_configuration(file.path())
                && !only_its_tests
        })
    }

    /// Whether code changed. New tests that share a file with code cannot be run without it, and
    /// are taken at their word.
    pub fn needs_a_red_test(&self) -> bool {
        let assertions = |file: &File, text: &str| -> usize {
            cases::read(file.path(), text).iter().map(|case| case.claims.len()).sum()
        };
        let gains_tests = |file: &File| {
            file.is_mixed() && assertions(file, file.new_text()) > assertions(file, file.old())
        };
        self.code().next().is_some() && !self.files.iter().any(gains_tests)
    }
}
