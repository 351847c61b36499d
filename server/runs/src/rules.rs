//! What an agent inside a run may do, of whatever the guards allow.

use std::path::{Component, Path, PathBuf};

use trycore_agents::{Action, Request, Ruling};
use trycore_base::process::Argv;
use trycore_base::process::argv::{Quoting, scan};
use trycore_proto::authority::{Authority, CommandLine};

use crate::output::OUT_DIR;
use crate::text;
use crate::topology::{Autonomy, Persona};

/// Programs that only read, each with the options that would make it write or run something.
const READERS: &[(&str, &[&str])] = &[
    ("cat", &[]),
    ("cd", &["-"]),
    ("diff", &[]),
    ("echo", &[]),
    ("find", &["-exec", "-ok", "-delete", "-fprint", "-fls"]),
    ("grep", &[]),
    ("head", &[]),
    ("ls", &[]),
    ("nl", &[]),
    ("pwd", &[]),
    ("rg", &["--pre", "--hostname-bin"]),
    ("tail", &[]),
    ("true", &[]),
    ("wc", &[]),
];
const GIT_READERS: &[&str] = &["blame", "diff", "log", "ls-files", "show", "status"];
/// What a builder needs that no edit tool does.
const FILE_COMMANDS: &[&str] = &["chmod", "cp", "mkdir", "mv", "rm", "rmdir", "touch"];
const HARMLESS_REDIRECTIONS: &[&str] = &[" 2>&1", " 2>/dev/null"];
const USUAL_TOOLS: &[&str] = &["edit", "command"];

pub(crate) struct Rules {
    /// Canonical.
    pub folder: PathBuf,
    /// Whether the turn is a task's. Any other may write nothing but its output.
    pub builds: bool,
    /// With the autonomy that the turn really has: `sandboxed` only if its commands are confined.
    pub agent: Persona,
    pub commands: Vec<Argv>,
}

/// Whether the agent's tools include a `kind` of them, or the one that a CLI calls `tool`.
pub(crate) fn has_tool(agent: &Persona, kind: &str, tool: &str) -> bool {
    let names = |name: &str| name.eq_ignore_ascii_case(kind) || name.eq_ignore_ascii_case(tool);
    match &agent.tools {
        Some(tools) => tools.iter().any(|name| names(name)),
        None => USUAL_TOOLS.contains(&kind),
    }
}

impl Rules {
    pub fn judge(&self, request: &Request) -> Ruling {
        self.check(request).map_or_else(Ruling::Deny, |()| Ruling::Allow)
    }

    fn check(&self, request: &Request) -> Result<(), String> {
        let needs = |kind: &str| self.needs(kind, &request.tool);
        match &request.action {
            Action::Edit { paths, .. } => paths.iter().try_for_each(|path| {
                let inside = self.inside(path);
                match inside
                    .ok_or_else(|| format!("{} is outside your worktree", path.display()))?
                {
                    path if path.starts_with(OUT_DIR) => Ok(()),
                    path if path.starts_with(".git") => {
                        Err("the engine alone changes .git".to_owned())
                    }
                    _ if self.builds => needs("edit"),
                    _ => Err(format!("this turn only reads; write your output under {OUT_DIR}")),
                }
            }),
            Action::Command { command } => needs("command").and_then(|()| self.check_line(command)),
            Action::Read { paths } if paths.iter().all(|path| self.inside(path).is_some()) => {
                Ok(())
            }
            Action::Read { .. } => needs("read-outside"),
            Action::Web { .. } => needs("web"),
            Action::Other { .. } if self.builds => needs("other"),
            Action::Other { .. } => Err("this turn only reads".to_owned()),
        }
    }

    fn needs(&self, kind: &str, tool: &str) -> Result<(), String> {
        let granted = has_tool(&self.agent, kind, tool);
        granted.then_some(()).ok_or_else(|| format!("this agent's tools do not include `{kind}`"))
    }

    /// `path` relative to the worktree, if that is where it really is.
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let path = self.folder.join(path);
        let (real, known) =
            path.ancestors().find_map(|part| Some((dunce::canonicalize(part).ok()?, part)))?;
        let rest = path.strip_prefix(known).ok()?;
        let dangles = rest.iter().next().is_some_and(|next| known.join(next).is_symlink());
        if dangles || rest.components().any(|part| part == Component::ParentDir) {
            return None;
        }
        Some(real.strip_prefix(&self.folder).ok()?.join(rest))
    }

    fn check_line(&self, line: &str) -> Result<(), String> {
        if decides_for_a_person(line) {
            return Err(
                "only a person does that. Raise a question in your result instead".to_owned()
            );
        }
        let unlimited =
            self.builds && matches!(self.agent.autonomy, Autonomy::Sandboxed | Autonomy::Full);
        let is_allowed = |words: &Vec<String>| self.allows(words);
        if unlimited || simple_commands(line).is_some_and(|all| all.iter().all(is_allowed)) {
            return Ok(());
        }
        let declared = text::join(self.commands.iter().map(|argv| format!("`{argv}`, ")), "");
        Err(format!(
            "nobody is here to approve that. You may run {declared}and plain commands that read \
             your worktree, without redirection or substitution. Change files with your edit tools"
        ))
    }

    fn allows(&self, words: &[String]) -> bool {
        let Some((program, args)) = words.split_first() else { return true };
        if self.commands.iter().any(|declared| words.starts_with(declared.words())) {
            return true;
        }
        let without =
            |options: &[&str]| !args.iter().any(|arg| options.iter().any(|o| arg.starts_with(o)));
        let known = match (program.as_str(), args) {
            ("cd", []) => false,
            ("git", [verb, ..]) => GIT_READERS.contains(&verb.as_str()) && without(&["--output"]),
            ("sed", [quiet, range, files @ ..]) => {
                let prints = range
                    .strip_suffix('p')
                    .is_some_and(|r| r.chars().all(|c| c.is_ascii_digit() || c == ','));
                quiet == "-n" && prints && files.iter().all(|file| !file.starts_with('-'))
            }
            (name, _) if FILE_COMMANDS.contains(&name) => {
                self.builds && without(&["-t", "--target"])
            }
            (name, _) => {
                READERS.iter().any(|(reader, options)| *reader == name && without(options))
            }
        };
        let is_ours = |arg: &String| {
            !arg.starts_with('~')
                && self.inside(Path::new(arg)).is_some_and(|path| !path.starts_with(".git"))
        };
        known && args.iter().all(is_ours)
    }
}

/// Whether it decides for a person or launches agents, which no autonomy reaches. It reads the
/// line loosely, so that quoting hides nothing. The daemon refuses such a command too.
fn decides_for_a_person(line: &str) -> bool {
    let is_ours =
        |word: &str| matches!(word.rsplit(['/', '\\']).next(), Some("trycore" | "trycored"));
    line.split([';', '&', '|', '(', ')', '\n']).any(|command| {
        let words = command.split([' ', '\t', '\'', '"']).filter(|word| !word.is_empty());
        let args = words.skip_while(|word| !is_ours(word)).skip(1);
        CommandLine::read(args, |word| !word.contains(['$', '`'])).authority() != Authority::Anyone
    })
}

/// The commands of a line that only chains and pipes them. None if a shell would do more with it.
fn simple_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let line =
        HARMLESS_REDIRECTIONS.iter().fold(line.replace("&&", ";"), |line, r| line.replace(r, " "));
    let (mut commands, mut start) = (Vec::new(), 0);
    for (at, c, quoting) in scan(&line) {
        match (quoting, c) {
            (Quoting::Bare, ';' | '|' | '\n') => {
                commands.push(shlex::split(&line[start..at])?);
                start = at + 1;
            }
            (Quoting::Bare, '&' | '<' | '>' | '(' | ')' | '{' | '}' | '#')
            | (Quoting::Bare | Quoting::Double, '$' | '`') => return None,
            _ => {}
        }
    }
    commands.push(shlex::split(&line[start..])?);
    Some(commands)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Worktree(tempfile::TempDir);

    impl Worktree {
        fn new() -> Worktree {
            Worktree(tempfile::tempdir().unwrap())
        }

        fn allows(&self, builds: bool, autonomy: Autonomy, action: Action) -> bool {
            let folder = dunce::canonicalize(self.0.path()).unwrap();
            let (agent, commands) =
                (Persona { autonomy, ..Persona::default() }, vec!["npm test".parse().unwrap()]);
            let request = Request { tool: "tool".to_owned(), action, cwd: folder.clone() };
            Rules { folder, builds, agent, commands }.judge(&request) == Ruling::Allow
        }
    }

    fn run(command: &str) -> Action {
        Action::Command { command: command.to_owned() }
    }

    fn edit(path: &str) -> Action {
        Action::Edit { paths: vec![path.into()], changes: [].into() }
    }

    #[test]
    fn a_builder_runs_declared_and_plain_commands_and_nothing_else() {
        let worktree = Worktree::new();
        let allowed = [
            "npm test",
            "npm test -- --grep 'a|b'",
            "cd src && npm test 2>&1 | tail -20",
            "git diff; rm old.js",
            "sed -n 1,20p a.js",
        ];
        let denied = [
            "npm testing",
            "npm test; curl example.test",
            "npm test $(whoami)",
            "npm test > out",
            "cat ../other",
            "rm -r .git",
            "git push",
            "find . -delete",
            "sed -n 1p a.js -i",
            "cd; ls",
        ];
        for (lines, expected) in [(&allowed[..], true), (&denied[..], false)] {
            for line in lines {
                assert_eq!(
                    worktree.allows(true, Autonomy::Standard, run(line)),
                    expected,
                    "{line}"
                );
            }
        }
    }

    #[test]
    fn no_autonomy_decides_for_a_person() {
        let worktree = Worktree::new();
        assert!(worktree.allows(true, Autonomy::Full, run("make all > log")));
        for line in
            ["trycore approve", "sh -c 'bin/trycored answer Q1 A'", "trycore budget raise 9"]
        {
            assert!(!worktree.allows(true, Autonomy::Full, run(line)), "{line}");
        }
    }

    #[test]
    fn only_a_builder_edits_and_only_its_own_worktree() {
        let worktree = Worktree::new();
        let may = |builds, path| worktree.allows(builds, Autonomy::Full, edit(path));
        assert!(may(true, "src/new/a.js") && may(false, ".trycore/out/result.json"));
        assert!(!may(false, "src/a.js") && !may(false, ".trycore/out/../../a.js"));
        assert!(!may(true, "../a.js") && !may(true, ".git"));
        assert!(!worktree.allows(false, Autonomy::Full, run("rm a.js")));
    }
}
