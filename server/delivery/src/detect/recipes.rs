//! Make and just. Their `install` usually installs the product on the system, so it is never taken.

use super::{Detected, Name, Project};

const TARGETS: [(Name, &[&str]); 4] = [
    (Name::Build, &["build"]),
    (Name::Typecheck, &["typecheck", "type-check"]),
    (Name::Lint, &["lint"]),
    (Name::Test, &["test", "tests", "check"]),
];

/// The names that a line defines.
type NamesIn = fn(&str) -> Vec<&str>;

pub fn detect(project: &Project, found: &mut Detected) -> Result<(), String> {
    let just = project.first(&["justfile", "Justfile", "JUSTFILE", ".justfile"]);
    let make = project.first(&["GNUmakefile", "makefile", "Makefile"]);
    // Where both have a target, just's comes later and stays.
    let runners: [(_, _, NamesIn); 2] = [("make", make, targets), ("just", just, recipes)];
    for (program, file, names_in) in runners {
        let Some(file) = file else { continue };
        let text = project.text(file)?;
        let heads = text.lines().filter(|line| !line.starts_with([' ', '\t', '#']));
        let defined: Vec<&str> = heads.flat_map(names_in).collect();
        for (name, spellings) in TARGETS {
            if let Some(target) = spellings.iter().find(|target| defined.contains(target)) {
                found.add(name, &format!("{program} {target}"), file);
            }
        }
    }
    Ok(())
}

/// What stands before the colon of a rule. An assignment is no rule.
fn head(line: &str) -> &str {
    match line.split_once(':') {
        Some((head, rest)) if !rest.trim_start_matches(':').starts_with('=') => head,
        _ => "",
    }
}

fn targets(line: &str) -> Vec<&str> {
    Some(head(line)).filter(|head| !head.contains('=')).unwrap_or("").split_whitespace().collect()
}

/// A recipe that needs an argument cannot be run as it is.
fn recipes(line: &str) -> Vec<&str> {
    let mut words = shlex::Shlex::new(head(line)).skip(1);
    let is_runnable = words.all(|parameter| parameter.starts_with('*') || parameter.contains('='));
    let name = head(line).split_whitespace().next().filter(|_| is_runnable);
    name.map(|name| name.trim_start_matches('@')).into_iter().collect()
}
