//! The few settings of git that decide what a command does: aliases, where a bare push goes,
//! and what is ignored. Includes and continued lines are not followed.

use std::path::Path;

use trycore_proto::repo::Worktree;

use crate::paths;

/// Keys as `git config --list` prints them, with their values, in rising precedence.
pub struct Config(Vec<(String, String)>);

impl Config {
    /// `settings` are `KEY=VALUE`, from `git -c`.
    pub fn read(home: Option<&Path>, repo: Option<&Worktree>, settings: &[&str]) -> Config {
        let users = [".config/git/config", ".gitconfig"].map(|name| Some(home?.join(name)));
        let files = users.into_iter().chain([repo.map(|repo| repo.common_dir.join("config"))]);
        let mut config = Config(Vec::new());
        files.filter_map(|file| paths::read(&file?)).for_each(|text| config.add_file(&text));
        for (key, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
            config.0.push((key.to_owned(), value.to_owned()));
        }
        config
    }

    fn add_file(&mut self, text: &str) {
        let mut section = String::new();
        for line in text.lines().map(str::trim) {
            if let Some((header, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']'))
            {
                section = match header.split_once(' ') {
                    Some((name, subsection)) => format!("{name}.{}", subsection.trim_matches('"')),
                    None => header.to_owned(),
                };
            } else if let Some((key, value)) = line.split_once('=') {
                self.0.push((format!("{section}.{}", key.trim()), unquoted(value)));
            }
        }
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        let entries = self.0.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(key));
        entries.map(|(_, value)| value.as_str())
    }

    pub fn last(&self, key: &str) -> Option<&str> {
        self.all(key).last()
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
