//! Finds the sandbox's denials in a failed command's output, and names what lifts each.

use std::path::{Path, PathBuf};

use trycore_base::process::Environment;
use trycore_base::text;

use super::rules::{Access, Rules, real};
use super::{toolchains, variables};

const DENIED: &[&str] =
    &["permission denied", "eacces", "eperm", "not permitted", "accessdenied", "permissionerror"];
const OFFLINE: &[&str] = &[
    "network is unreachable",
    "enetunreach",
    "eai_again",
    "enotfound",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "dns error",
    "unknownhost",
    "connection refused",
    "econnrefused",
    "failed to connect",
];
const MAX_EXPLAINED: usize = 3;
/// Cargo and others give the cause a few lines below the path.
const LINES_OF_CONTEXT: usize = 4;

pub fn explain(output: &str, rules: &Rules, env: &Environment) -> Option<String> {
    let lines: Vec<&str> = output.lines().collect();
    let denials: Vec<usize> = (0..lines.len()).filter(|&at| says(lines[at], DENIED)).collect();
    let home = toolchains::home(env);
    let mut sentences = Vec::new();
    let mut is_placed = false;
    for &at in &denials {
        let nearest_first = lines[at.saturating_sub(LINES_OF_CONTEXT)..=at].iter().rev();
        // A line may begin with the program that complains, so its last path counts.
        let Some(path) = nearest_first.filter_map(|line| paths(line).last()).next() else {
            continue;
        };
        is_placed = true;
        let sentence = about_path(path, rules, home.as_deref());
        sentences.extend(sentence.filter(|sentence| !sentences.contains(sentence)));
    }
    sentences.truncate(MAX_EXPLAINED);
    if !rules.network && (says(output, OFFLINE) || (!denials.is_empty() && !is_placed)) {
        sentences.push("The sandbox has no network. To lift that, set `network = true`.".into());
    } else if !denials.is_empty() && !is_placed {
        let advice = "If it was the sandbox that denied this, add the file to `readable`, or the \
            folder or socket to `writable`.";
        sentences.push(advice.into());
    }
    let withheld = env.iter().map(|(name, _)| name).filter(|name| {
        variables::is_secret(name) && output.contains(name) && !rules.kept.iter().any(|k| k == name)
    });
    sentences.extend(withheld.map(|name| {
        format!("The sandbox withholds {name}. To lift that, set `variables = [\"{name}\"]`.")
    }));
    let place = "These settings are under [verify] in .trycore/config.toml, and count once they \
        are on the base branch.";
    (!sentences.is_empty()).then(|| text::printable(&format!("{} {place}", sentences.join(" "))))
}

fn says(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// The absolute paths in a line. One that is quoted may hold spaces.
fn paths(line: &str) -> impl Iterator<Item = &Path> {
    let starts = line.match_indices('/').filter_map(|(at, _)| {
        let ends: &[char] = match line[..at].chars().next_back() {
            Some('\'' | '"' | '`' | '‘') => &['\'', '"', '`', '’'],
            None | Some(' ' | '(' | '=') => &[' ', ':', ',', ')'],
            Some(_) => return None,
        };
        line[at..].split(ends).next()
    });
    starts.map(Path::new)
}

/// None if the sandbox allows everything there, so that the denial is the file system's own.
fn about_path(path: &Path, rules: &Rules, home: Option<&Path>) -> Option<String> {
    let (existing, known) = path.ancestors().find_map(|part| Some((real(part)?, part)))?;
    let shown = |path: &Path| match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => Path::new("~").join(rest).display().to_string(),
        None => path.display().to_string(),
    };
    let next = path.strip_prefix(known).ok()?.iter().next();
    // Nobody should be told to open the whole home folder for one new entry in it.
    let lifted: PathBuf = match next {
        Some(next) if Some(&*existing) == home || path.parent() != Some(known) => {
            existing.join(next)
        }
        _ => existing.clone(),
    };
    // What `writable` names and does not find, it makes as a folder.
    let first = if lifted == path && next.is_some() { "create it and " } else { "" };
    let (name, lifted) = (shown(path), shown(&lifted));
    match rules.access(&existing) {
        Access::Write => None,
        Access::Hidden if next.is_none() && existing.is_file() => Some(format!(
            "The sandbox hides {name}. To lift that, set `readable = [{lifted:?}]`, or `writable` \
             if it is written."
        )),
        Access::Hidden | Access::Read => Some(format!(
            "The sandbox denies writing to {name}. To lift that, {first}set \
             `writable = [{lifted:?}]`."
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_denied_path_is_found_in_each_tools_words() {
        let lines = [
            "/bin/sh: 1: cannot create /srv/a: Permission denied",
            "PermissionError: [Errno 13] Permission denied: '/srv/a'",
            "Error: EACCES: permission denied, open '/srv/a'",
            "error: failed to create directory `/srv/a`",
            "java.io.FileNotFoundException: /srv/a (Permission denied)",
            "touch: cannot touch ‘/srv/a’: Permission denied",
        ];
        lines.iter().for_each(|line| assert_eq!(paths(line).last().unwrap(), "/srv/a", "{line}"));
        assert_eq!(paths("open '/a b/c'").last().unwrap(), "/a b/c");
        assert_eq!(paths("GET https://example.test/a and src/b").count(), 0);
    }

    #[test]
    fn a_failure_that_is_no_denial_is_not_blamed_on_the_sandbox() {
        let mut rules = Rules { network: true, ..Rules::default() };
        let said = |rules: &Rules| explain("connect ENETUNREACH", rules, &Environment::default());
        assert_eq!(said(&rules), None);
        rules.network = false;
        assert!(said(&rules).unwrap().contains("network = true"));
    }
}
