//! What git's settings make of a push: its remote, and the refspecs that it leaves unsaid.

use super::Config;

const HEADS: &str = "refs/heads/";

pub struct Remote<'a> {
    config: &'a Config,
    pub name: &'a str,
}

impl<'a> Remote<'a> {
    /// That of a push from `branch`, unless one is `named`.
    pub fn chosen(config: &'a Config, named: Option<&'a str>, branch: &str) -> Remote<'a> {
        let name = named
            .or_else(|| config.last(&format!("branch.{branch}.pushRemote")))
            .or_else(|| config.last("remote.pushDefault"))
            .or_else(|| config.last(&format!("branch.{branch}.remote")));
        Remote { config, name: name.unwrap_or("origin") }
    }

    pub fn is_mirror(&self) -> bool {
        self.config.is_true(&format!("remote.{}.mirror", self.name))
    }

    /// For a push from `branch` that gives none.
    pub fn default_refspecs(&self, branch: &str) -> Vec<String> {
        let configured = self.configured();
        if !configured.is_empty() {
            return configured;
        }
        let matching = (self.config.last("push.default") == Some("matching")).then_some(":");
        vec![matching.or_else(|| self.upstream(branch)).unwrap_or("HEAD").to_owned()]
    }

    /// `refspec`, with the destination that the settings give a branch that is named without one.
    pub fn completed(&self, refspec: &str) -> String {
        if refspec.contains(':') || matches!(refspec, "HEAD" | "@") {
            return refspec.to_owned();
        }
        let branch = refspec.trim_start_matches(HEADS).trim_start_matches("heads/");
        let source = format!("{HEADS}{branch}");
        let by_remote = self.configured().iter().find_map(|configured| mapped(configured, &source));
        let by_upstream = || Some(format!("{source}:{}", self.upstream(branch)?));
        by_remote.or_else(by_upstream).unwrap_or_else(|| refspec.to_owned())
    }

    fn configured(&self) -> Vec<String> {
        self.config.all(&format!("remote.{}.push", self.name)).map(String::from).collect()
    }

    /// The ref that `branch` tracks, if pushes go there.
    fn upstream(&self, branch: &str) -> Option<&'a str> {
        let follows = matches!(self.config.last("push.default"), Some("upstream" | "tracking"));
        self.config.last(&format!("branch.{branch}.merge")).filter(|_| follows)
    }
}

/// What a configured refspec, which may be a pattern, makes of the ref `source`.
fn mapped(configured: &str, source: &str) -> Option<String> {
    let force = if configured.starts_with('+') { "+" } else { "" };
    let (from, to) = configured[force.len()..].split_once(':')?;
    let to = match from.split_once('*') {
        Some((start, end)) => to.replacen('*', source.strip_prefix(start)?.strip_suffix(end)?, 1),
        None => (from == source).then(|| to.to_owned())?,
    };
    Some(format!("{force}{source}:{to}"))
}
