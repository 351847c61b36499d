//! Follows the declared commands through `package.json`, Makefiles and justfiles, to the scripts
//! and settings that they use.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use trycore_base::process::Argv;

use crate::conventions;
use crate::settings::Settings;

pub(super) const PACKAGE: &str = "package.json";
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];
const PACKAGE_MANAGERS: [&str; 7] = ["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"];
const INTERPRETERS: [&str; 12] = [
    "sh", "bash", "zsh", "dash", "python", "python3", "node", "tsx", "ts-node", "ruby", "perl",
    "pwsh",
];
/// After one of these, an interpreter's arguments are not a script that it runs.
const NO_SCRIPT: [&str; 8] = ["-m", "-n", "-e", "-p", "-c", "--check", "--test", "--eval"];
const CONFIG_FLAGS: [&str; 5] = ["--config", "--config-file", "--rcfile", "--project", "--require"];
const WRAPPERS: [&str; 9] =
    ["env", "exec", "time", "uv", "poetry", "run", "npx", "cross-env", "then"];
const RUN_BY_INSTALL: [&str; 2] = ["install", "prepare"];

/// What the checks go through.
#[derive(Default)]
pub(super) struct Reach {
    /// Scripts that are run, and settings that a flag names.
    pub files: BTreeSet<String>,
    /// Names under a `package.json`'s `scripts`.
    pub scripts: BTreeSet<String>,
    /// Targets of make or just, and the variables that they use.
    pub targets: BTreeSet<String>,
}

fn commands(settings: &Settings) -> impl Iterator<Item = &Argv> {
    settings.checks().into_iter().map(|(_, argv)| argv).chain(settings.install())
}

/// The files in which the commands may look a name up.
pub(super) fn books(settings: &Settings) -> Vec<String> {
    let words = || commands(settings).flat_map(Argv::words).flat_map(|word| word.split(' '));
    let looks_up =
        words().any(|word| PACKAGE_MANAGERS.contains(&word) || matches!(word, "make" | "just"));
    let all = [PACKAGE].into_iter().chain(MAKEFILES).chain(JUSTFILES);
    all.filter(|_| looks_up).map(String::from).collect()
}

pub(super) fn is_rule_book(path: &str) -> bool {
    MAKEFILES.contains(&path) || JUSTFILES.contains(&path)
}

impl Reach {
    pub fn of(settings: &Settings, books: &BTreeMap<String, String>) -> Reach {
        let package: Value =
            books.get(PACKAGE).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let rules: Vec<Rule> = books
            .iter()
            .filter(|(path, _)| is_rule_book(path))
            .flat_map(|(_, text)| rules(text))
            .collect();
        let mut reach = Reach::default();
        let mut lines: Vec<String> = commands(settings).map(ToString::to_string).collect();
        while let Some(line) = lines.pop() {
            let (scripts, targets) = (reach.scripts.clone(), reach.targets.clone());
            line.split(['&', '|', ';', '\n'])
                .for_each(|command| reach.follow(command, &package, &rules));
            let scripts = reach.scripts.difference(&scripts);
            lines.extend(
                scripts.filter_map(|name| Some(package["scripts"][name].as_str()?.to_owned())),
            );
            for rule in rules.iter().filter(|rule| {
                reach.targets.difference(&targets).any(|name| rule.names.contains(&&**name))
            }) {
                lines.push(format!("make {}", rule.uses().join(" ")));
                lines.extend(rule.lines.iter().skip(1).map(|line| {
                    line.trim_start_matches(['\t', ' ', '@', '-']).replace("$(MAKE)", "make")
                }));
            }
        }
        reach
    }

    fn follow(&mut self, command: &str, package: &Value, rules: &[Rule]) {
        let words = command.split([' ', '\t', '"', '\'']).filter(|word| !word.is_empty());
        let is_prefix =
            |word: &&str| WRAPPERS.contains(word) || word.contains('=') || *word == "-c";
        let words: Vec<&str> = words.skip_while(is_prefix).collect();
        let Some((&program, args)) = words.split_first() else { return };
        let operands = || args.iter().copied().filter(|arg| !arg.starts_with('-'));
        for (flag, value) in args.iter().zip(args.iter().skip(1)) {
            self.add_file(CONFIG_FLAGS.contains(flag).then_some(*value));
        }
        let joined = args.iter().filter_map(|arg| arg.split_once('='));
        joined
            .for_each(|(flag, value)| self.add_file(CONFIG_FLAGS.contains(&flag).then_some(value)));
        self.add_file(program.contains('/').then_some(program));
        match conventions::name(program) {
            "sh" | "bash"
                if args
                    .first()
                    .is_some_and(|flag| flag.starts_with('-') && flag.ends_with('c')) =>
            {
                self.follow(&args[1..].join(" "), package, rules);
            }
            name if INTERPRETERS.contains(&name) => {
                let script = args.iter().take_while(|arg| {
                    !NO_SCRIPT.contains(arg) || (**arg == "-e" && name.ends_with("sh"))
                });
                self.add_file(script.copied().find(|arg| !arg.starts_with('-')));
            }
            name if PACKAGE_MANAGERS.contains(&name) => {
                let declared = || {
                    package["scripts"].as_object().into_iter().flatten().map(|(name, _)| &**name)
                };
                for operand in operands() {
                    let names: Vec<&str> = match (operand, operand.strip_suffix('*')) {
                        ("ci" | "install", _) => RUN_BY_INSTALL.to_vec(),
                        (_, Some(start)) => {
                            declared().filter(|name| name.starts_with(start)).collect()
                        }
                        _ => vec![operand],
                    };
                    let with_hooks = |name| ["pre", "", "post"].map(|when| format!("{when}{name}"));
                    self.scripts.extend(names.into_iter().flat_map(with_hooks));
                }
            }
            "make" | "just" if operands().next().is_some() => {
                self.targets.extend(operands().map(String::from))
            }
            "make" | "just" => {
                let first =
                    rules.iter().filter(|rule| !rule.is_variable).flat_map(|rule| &rule.names);
                self.targets.extend(
                    first.filter(|name| !name.starts_with('.')).take(1).map(ToString::to_string),
                );
            }
            _ => {}
        }
    }

    fn add_file(&mut self, path: Option<&str>) {
        self.files.extend(path.map(|path| path.trim_start_matches("./").to_owned()));
    }
}

/// A target with its recipe, or a variable, of a Makefile or a justfile.
pub(super) struct Rule<'a> {
    pub names: Vec<&'a str>,
    pub is_variable: bool,
    pub lines: Vec<&'a str>,
}

impl<'a> Rule<'a> {
    /// The targets that it depends on, and the variables in its recipe.
    fn uses(&self) -> Vec<&'a str> {
        let (_, needs) =
            self.lines[0].split_once(':').filter(|_| !self.is_variable).unwrap_or_default();
        let recipe = self.lines.iter().skip(usize::from(!self.is_variable));
        let variables = recipe
            .flat_map(|line| line.split(['(', '{']).skip(1))
            .filter_map(|rest| rest.split([')', '}']).next());
        // These two change how every recipe runs.
        needs
            .split_whitespace()
            .chain(variables.map(str::trim))
            .filter(|name| !name.contains(['$', ' ']))
            .chain([".IGNORE", "SHELL"])
            .collect()
    }
}

pub(super) fn rules(text: &str) -> Vec<Rule<'_>> {
    let mut rules: Vec<Rule> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
    {
        if line.starts_with([' ', '\t']) {
            rules.last_mut().into_iter().for_each(|rule| rule.lines.push(line));
        } else if let Some(at) = line.find([':', '=']) {
            let names =
                line[..at].split([' ', '+', '?', '@']).filter(|name| !name.is_empty()).collect();
            let is_variable = line[at..].trim_start_matches(':').starts_with('=');
            rules.push(Rule { names, is_variable, lines: vec![line] });
        }
    }
    rules
}
