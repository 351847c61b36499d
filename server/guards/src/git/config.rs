//! The few settings of git that decide what a command does: aliases, where a push goes, where hooks
//! are, and what is ignored. The system's file is not read.

use std::path::{Path, PathBuf};

use trycore_proto::repo::{Head, Worktree};

use crate::paths;
use crate::text::fits;

/// Files may include each other.
const MOST_INCLUDES: usize = 32;

/// Keys as `git config --list` prints them, with their values, in rising precedence.
pub struct Config(Vec<(String, String)>);

/// What says where the person's own settings are.
#[derive(Clone, Copy, Default)]
pub struct Person<'a> {
    pub home: Option<&'a Path>,
    /// `XDG_CONFIG_HOME`.
    pub config_home: Option<&'a Path>,
    /// `GIT_CONFIG_GLOBAL`.
    pub global: Option<&'a Path>,
}

struct Reader<'a> {
    config: Config,
    home: Option<&'a Path>,
    repo: Option<&'a Worktree>,
    includes: usize,
}

impl Config {
    /// For a person who sets no variable of git's.
    pub fn read(home: Option<&Path>, repo: Option<&Worktree>, settings: &[&str]) -> Config {
        Config::of(Person { home, ..Person::default() }, repo, settings)
    }

    /// `settings` are `KEY=VALUE`, as for `git -c`.
    pub fn of(person: Person, repo: Option<&Worktree>, settings: &[&str]) -> Config {
        let mut reader =
            Reader { config: Config(Vec::new()), home: person.home, repo, includes: 0 };
        person.files().iter().for_each(|file| reader.add_file(file));
        if let Some(repo) = repo {
            reader.add_file(&repo.common_dir.join("config"));
            if reader.config.is_true("extensions.worktreeConfig") {
                reader.add_file(&repo.git_dir.join("config.worktree"));
            }
        }
        let mut config = reader.config;
        config.0.extend(settings.iter().map(|setting| {
            let (key, value) = setting.split_once('=').unwrap_or((*setting, "true"));
            (key.to_owned(), value.to_owned())
        }));
        config
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        let entries = self.0.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(key));
        entries.map(|(_, value)| value.as_str())
    }

    pub fn last(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.last(key).is_some_and(|it| crate::args::among(&it.to_lowercase(), "true yes on 1"))
    }

    pub fn has_remote(&self) -> bool {
        self.0.iter().any(|(key, _)| key.starts_with("remote.") && key.ends_with(".url"))
    }
}

impl Person<'_> {
    fn files(&self) -> Vec<PathBuf> {
        if let Some(global) = self.global {
            return vec![global.to_owned()];
        }
        let in_home = |name: &str| self.home.map(|home| home.join(name));
        let config_home = self.config_home.map(Path::to_owned).or_else(|| in_home(".config"));
        let files = [config_home.map(|folder| folder.join("git/config")), in_home(".gitconfig")];
        files.into_iter().flatten().collect()
    }
}

/// A setting's path, which may begin with `~/` or be relative to `base`.
pub fn path_in(value: &str, base: &Path, home: Option<&Path>) -> PathBuf {
    match value.strip_prefix("~/").zip(home) {
        Some((below, home)) => paths::join(home, below),
        None => paths::join(base, value),
    }
}

impl Reader<'_> {
    fn add_file(&mut self, file: &Path) {
        let (Some(text), Some(folder)) = (paths::read(file), file.parent()) else { return };
        let mut section = String::new();
        for mut line in text.replace("\r\n", "\n").replace("\\\n", "").lines().map(str::trim) {
            if let Some((header, rest)) = line.strip_prefix('[').and_then(|it| it.split_once(']')) {
                section = match header.split_once(' ') {
                    Some((name, subsection)) => format!("{name}.{}", subsection.trim_matches('"')),
                    None => header.to_owned(),
                };
                line = rest.trim();
            }
            if !line.starts_with(char::is_alphabetic) {
                continue;
            }
            let (key, value) = line.split_once('=').unwrap_or((line, "true"));
            let (key, value) = (unquoted(key), unquoted(value));
            if key.eq_ignore_ascii_case("path") && self.is_included(&section, folder) {
                self.includes += 1;
                self.add_file(&path_in(&value, folder, self.home));
            } else {
                self.config.0.push((format!("{section}.{key}"), value));
            }
        }
    }

    /// Whether `section`, of a file in `folder`, is an `include` or an `includeIf` that holds.
    fn is_included(&self, section: &str, folder: &Path) -> bool {
        let (name, condition) = section.split_once('.').unwrap_or((section, ""));
        let holds = match (name.to_lowercase().as_str(), condition.split_once(':'), self.repo) {
            ("include", ..) => true,
            ("includeif", Some(("gitdir" | "gitdir/i", pattern)), Some(repo)) => {
                let is_anchored = pattern.starts_with(['~', '.']) || Path::new(pattern).has_root();
                let pattern = match is_anchored {
                    true => paths::real(&path_in(pattern, folder, self.home)),
                    false => Path::new("*").join(pattern.trim_end_matches('/')),
                };
                let is_named =
                    |it: &Path| fits(&pattern.to_string_lossy(), &['*'], &it.to_string_lossy());
                repo.git_dir.ancestors().any(is_named)
            }
            ("includeif", Some(("onbranch", pattern)), Some(repo)) => {
                let below = if pattern.ends_with('/') { "*" } else { "" };
                matches!(repo.head(), Some(Head::Branch(it)) if fits(&format!("{pattern}{below}"), &['*'], &it))
            }
            _ => false,
        };
        holds && self.includes < MOST_INCLUDES
    }
}

fn unquoted(value: &str) -> String {
    let (mut text, mut quoted) = (String::new(), false);
    let mut chars = value.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            '#' | ';' if !quoted => break,
            '\\' => text.extend(chars.next().map(|c| if c == 'n' { '\n' } else { c })),
            _ => text.push(c),
        }
    }
    text.trim().to_owned()
}
