//! Finds a project's commands from its files. What is not clear from them is left out, and said.

mod compiled;
mod node;
mod python;
mod recipes;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use trycore_base::process::Argv;
use trycore_base::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Name {
    Install,
    Build,
    Typecheck,
    Lint,
    Test,
}

/// The files that a clean copy would have.
pub struct Project<'a> {
    /// From the top of the repository, with `/`.
    pub paths: BTreeSet<String>,
    /// A file's text, or why it cannot be had.
    pub read: &'a dyn Fn(&str) -> Result<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detected {
    pub commands: BTreeMap<Name, Found>,
    /// A sentence for each thing that was left out.
    pub doubts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub command: Argv,
    /// The file that it comes from.
    pub source: String,
}

/// What an ecosystem makes of a project. An error is a doubt about all of it.
type Detector = fn(&Project, &mut Detected) -> Result<(), String>;

const ECOSYSTEMS: [Detector; 6] =
    [node::detect, python::detect, compiled::rust, compiled::go, compiled::maven, compiled::gradle];

/// The one ecosystem that has tests speaks for the project. With none or several, its recipes do.
/// They come second because they tend to call tools that no `install` brings.
pub fn detect(project: &Project) -> Detected {
    let run = |detector: Detector| {
        let mut found = Detected::default();
        match detector(project, &mut found) {
            Ok(()) => found,
            Err(doubt) => Detected { doubts: vec![doubt], ..Detected::default() },
        }
    };
    let (ecosystems, recipes) = (ECOSYSTEMS.map(run), run(recipes::detect));
    let having = |name| ecosystems.iter().filter(move |found| found.commands.contains_key(&name));
    let all = ecosystems.iter().chain([&recipes]);
    let mut doubts: Vec<String> = all.flat_map(|found| found.doubts.clone()).collect();
    let tested: Vec<&Detected> = having(Name::Test).collect();
    let present: Vec<&Detected> = ecosystems.iter().filter(|e| !e.commands.is_empty()).collect();
    let commands = match (&tested[..], &present[..]) {
        ([only], _) => only.commands.clone(),
        ([], [only]) => recipes.commands.clone().into_iter().chain(only.commands.clone()).collect(),
        _ => {
            for name in [Name::Install, Name::Test] {
                let rivals: Vec<_> = having(name).map(|found| &found.commands[&name]).collect();
                if rivals.len() > 1 && !recipes.commands.contains_key(&name) {
                    let each = rivals.iter().map(|found| format!("`{}`", found.command));
                    let each = text::join(each, " and ");
                    doubts.push(format!("`{name}` would be both {each}: put them in one script."));
                }
            }
            let mut commands = recipes.commands.clone();
            if let [only] = having(Name::Install).collect::<Vec<_>>()[..] {
                commands.insert(Name::Install, only.commands[&Name::Install].clone());
            }
            commands
        }
    };
    let unused = recipes.commands.iter().filter(|(name, _)| !commands.contains_key(name));
    doubts.extend(unused.map(|(name, Found { command, .. })| {
        format!("`{command}` may need tools that a clean copy lacks, so it is not `{name}`.")
    }));
    Detected { commands, doubts }
}

impl Detected {
    /// A name from the project's files must come through [`text::shell_word`].
    fn add(&mut self, name: Name, line: &str, source: &str) {
        match line.parse() {
            Ok(command) => _ = self.commands.insert(name, Found { command, source: source.into() }),
            Err(why) => self.doubts.push(format!("`{name}` is left out: {why}.")),
        }
    }
}

impl Project<'_> {
    fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    fn first<'p>(&self, paths: &[&'p str]) -> Option<&'p str> {
        paths.iter().copied().find(|path| self.has(path))
    }

    /// Empty for a file that the project does not have.
    fn text(&self, path: &str) -> Result<String, String> {
        if self.has(path) { (self.read)(path) } else { Ok(String::new()) }
    }

    fn mentions(&self, path: &str, words: &str) -> bool {
        self.text(path).is_ok_and(|text| text.contains(words))
    }

    fn toml(&self, path: &str) -> Result<toml::Value, String> {
        toml::from_str(&self.text(path)?).map_err(|error| unparsable(path, error.message()))
    }
}

fn unparsable(path: &str, cause: impl std::fmt::Display) -> String {
    format!("{path} does not parse: {}.", text::line(&cause.to_string(), 200))
}

/// The value under `keys`, which are joined by dots.
fn at<'v>(value: &'v toml::Value, keys: &str) -> Option<&'v toml::Value> {
    keys.split('.').try_fold(value, |value, key| value.get(key))
}
