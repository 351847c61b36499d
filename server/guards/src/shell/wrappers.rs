//! Programs whose job is to run another command.

use std::rc::Rc;

use super::state::{State, Status};
use super::{Dialect, Interpreter, Outcomes};
use crate::args::{Args, among};
use crate::shell::programs::{finds_only_empty, found_by};
use crate::text::{HOLE, Text, spaced};

/// A command is followed for no more items of its input than this.
const MOST_ITEMS: usize = 64;

/// A program that takes options, perhaps some operands, and then the command to run.
struct Prefix {
    names: &'static str,
    subcommand: Option<&'static str>,
    valued: &'static str,
    operands: usize,
}

const fn prefix(names: &'static str, valued: &'static str, operands: usize) -> Prefix {
    Prefix { names, subcommand: None, valued, operands }
}

const fn runner(names: &'static str, subcommand: &'static str, valued: &'static str) -> Prefix {
    Prefix { names, subcommand: Some(subcommand), valued, operands: 0 }
}

const PREFIXES: &[Prefix] = &[
    prefix("nohup setsid chronic unbuffer busybox corepack noglob winpty fakeroot", "", 0),
    prefix("env", "-u --unset -C --chdir -S --split-string", 0),
    prefix("sudo doas", "-u --user -g --group -p --prompt -D --chdir -C -h -r -t -T -U", 0),
    prefix("exec", "-a", 0),
    prefix("nice", "-n --adjustment", 0),
    prefix("ionice", "-c --class -n --classdata", 0),
    prefix("stdbuf", "-i --input -o --output -e --error", 0),
    prefix("time", "-f --format -o --output", 0),
    prefix("caffeinate", "-t -w", 0),
    prefix("ssh-agent sshpass", "-a -t -p -f", 0),
    prefix("xvfb-run", "-n -s --server-args", 0),
    prefix("strace", "-e -o -s -p", 0),
    prefix("npx bunx pnpx cross-env", "-p --package", 0),
    prefix("timeout gtimeout", "-k --kill-after -s --signal", 1),
    prefix("flock", "-w --timeout -E --conflict-exit-code", 1),
    prefix("taskset chrt", "", 1),
    runner("npm pnpm yarn bundle", "exec", "-p --package"),
    runner("uv poetry pipenv pdm conda", "run", "--with --python -p --group --extra -n"),
    Prefix { operands: 1, ..runner("direnv", "exec", "") },
];

/// A command that a wrapper starts.
pub struct Launch {
    what: What,
    dir: Option<Text>,
    variables: Vec<(String, Rc<[Text]>)>,
    exits_on_error: bool,
}

enum What {
    Words(Vec<Text>),
    Script(Rc<Text>, Dialect),
}

impl Launch {
    fn words(words: impl Into<Vec<Text>>) -> Launch {
        Launch {
            what: What::Words(words.into()),
            dir: None,
            variables: Vec::new(),
            exits_on_error: false,
        }
    }

    fn script(text: impl Into<Rc<Text>>, dialect: Dialect, parameters: &[Text]) -> Launch {
        let variables = vec![("@".to_owned(), parameters.into())];
        Launch {
            what: What::Script(text.into(), dialect),
            dir: None,
            variables,
            exits_on_error: false,
        }
    }

    pub fn inside(self, dir: &std::path::Path) -> Launch {
        Launch { dir: Some(dir.into()), ..self }
    }

    pub fn bash(text: impl Into<Text>) -> Launch {
        Launch::script(text.into(), Dialect::Bash, &[])
    }
}

impl Interpreter<'_> {
    pub(super) fn launch(&mut self, launches: Vec<Launch>, state: State) -> Outcomes {
        let mut states = vec![state.with(Status::Likely)];
        for launch in &launches {
            let start = |this: &mut Self, state| this.nested(|this| this.start(launch, state));
            states = self.each(states, |this, state| this.child(state, start))?;
        }
        Ok(states)
    }

    fn start(&mut self, launch: &Launch, mut state: State) -> Outcomes {
        if let Some(dir) = &launch.dir {
            state.shell_mut().cwd = state.path(dir);
        }
        state.shell_mut().exits_on_error = launch.exits_on_error;
        launch.variables.iter().for_each(|(name, values)| state.set(name, Rc::clone(values)));
        match &launch.what {
            What::Words(words) => {
                self.spend(words.len())?;
                self.spend_bytes(words.iter().map(|word| word.len()).sum())?;
                self.invoke(words, state)
            }
            What::Script(text, dialect) => {
                // Commands in a script that came from stdin must not read it all over again.
                let stdin = Rc::clone(&state.stdin);
                if Rc::ptr_eq(text, &stdin) {
                    state.stdin = Rc::new(Text::unknown());
                }
                let states = self.source(text, *dialect, state)?;
                Ok(states.into_iter().map(|s| State { stdin: Rc::clone(&stdin), ..s }).collect())
            }
        }
    }
}

/// What `name` would start; none if it is not a wrapper.
pub fn launches(path: &str, name: &str, words: &[Text], state: &State) -> Option<Vec<Launch>> {
    let launch = match name {
        "git" => return git_launches(words),
        "bash" | "sh" | "zsh" | "dash" | "ksh" | "ash" => shell(words, state)?,
        "pwsh" | "powershell" => {
            let at = words.iter().position(|word| among(&word.to_lowercase(), "-c -command"))?;
            Launch::script(spaced(&words[at + 1..]), Dialect::PowerShell, &[])
        }
        "cmd" => {
            let at = words.iter().position(|word| among(&word.to_lowercase(), "/c //c"))?;
            Launch::bash(spaced(&words[at + 1..]).replace('\\', "/"))
        }
        "su" | "script" => Launch::bash(Args::parse(words, "-c --command").value("-c --command")?),
        "watch" => Launch::bash(spaced(Args::leading(words, "-n --interval").1)),
        "mise" | "dotenv" | "op" | "doppler" => {
            Launch::words(&words[words.iter().position(|word| &**word == "--")? + 1..])
        }
        "nix" => Launch::words(&words[words.iter().position(|w| among(w, "-c --command"))? + 1..]),
        "nix-shell" => Launch::bash(Args::parse(words, "--run").value("--run")?),
        "cargo" => cargo_run(words)?,
        "xargs" => return Some(xargs(words, &state.stdin)),
        "parallel" => return Some(parallel(words, &state.stdin)),
        "find" => return find(words),
        _ if name == "py" || name.starts_with("python") => {
            let mut options = words.iter().take_while(|word| word.starts_with('-'));
            Launch::words(&words[options.position(|word| &**word == "-m")? + 1..])
        }
        _ => behind_prefix(name, words).or_else(|| written_script(path, words, state))?,
    };
    Some(vec![launch])
}

fn behind_prefix(name: &str, words: &[Text]) -> Option<Launch> {
    let first = words.first().map(|word| &**word);
    let fits =
        |p: &&Prefix| among(name, p.names) && (p.subcommand.is_none() || p.subcommand == first);
    let prefix = PREFIXES.iter().find(fits)?;
    let (args, rest) = Args::leading(&words[prefix.subcommand.iter().count()..], prefix.valued);
    let mut rest = rest.get(prefix.operands..)?;
    rest = rest.strip_prefix(&["-".into()]).unwrap_or(rest);
    let mut variables = Vec::from_iter(
        args.values("-u --unset").filter(|_| name == "env").map(|name| (name.into(), [].into())),
    );
    while let Some((name, value)) = rest.first().and_then(|word| word.split_once('=')) {
        variables.push((name.to_owned(), [value.into()].into()));
        rest = &rest[1..];
    }
    let launch = match (name, args.value("-S --split-string"), rest) {
        ("env", Some(line), _) => Launch::bash(format!("{line} {}", &*spaced(rest))),
        ("flock", _, [option, line]) if &**option == "-c" => Launch::bash(line.clone()),
        _ => Launch::words(rest),
    };
    let dir = args.value(if name == "env" { "-C --chdir" } else { "-D --chdir" });
    Some(Launch { dir: dir.map(Text::from), variables, ..launch })
}

fn shell(words: &[Text], state: &State) -> Option<Launch> {
    let (mut args, mut rest) = Args::leading(words, "-o -O --rcfile --init-file");
    if let Some(turned_off) = rest.first().filter(|word| word.starts_with('+')) {
        let skipped = if turned_off.ends_with(['o', 'O']) { 2 } else { 1 };
        (args, rest) = Args::leading(rest.get(skipped..)?, "-o -O");
    }
    let mut launch = match rest {
        _ if args.has("-n --version") => return None,
        [text, rest @ ..] if args.has("-c") => {
            let mut launch =
                Launch::script(text.clone(), Dialect::Bash, rest.get(1..).unwrap_or(&[]));
            launch.variables.extend(rest.get(..1).map(|name| ("0".to_owned(), name.into())));
            launch
        }
        [file, rest @ ..] if !args.has("-s") && !among(file, "- /dev/stdin") => {
            Launch::script(state.disk.content(&state.path(file)), Dialect::Bash, rest)
        }
        _ => Launch::script(Rc::clone(&state.stdin), Dialect::Bash, rest),
    };
    launch.exits_on_error = args.has("-e");
    Some(launch)
}

/// `cargo run -p NAME -- ARGUMENTS`.
fn cargo_run(words: &[Text]) -> Option<Launch> {
    let (args, arguments) =
        Args::leading(words.strip_prefix(&["run".into()])?, "-p --package --bin");
    let name = args.value("--bin").or(args.value("-p --package"))?;
    Some(Launch::words([&[name.into()], arguments].concat()))
}

/// A shell script that this same call wrote, started by its path.
fn written_script(path: &str, words: &[Text], state: &State) -> Option<Launch> {
    let text = path.contains('/').then(|| state.disk.content(&state.path(path)))?;
    let first_line = text.lines().next().filter(|line| !line.contains(HOLE))?;
    let is_shell = !first_line.starts_with("#!") || first_line.contains("sh");
    is_shell.then(|| Launch::script(Rc::clone(&text), Dialect::Bash, words))
}

fn xargs(words: &[Text], stdin: &Text) -> Vec<Launch> {
    let valued = "-I -a -d -E -L -n -P -s --arg-file --delimiter --max-args --max-procs";
    let (args, command) = Args::leading(words, valued);
    let unknown = Text::unknown();
    let input = if args.has("-a --arg-file -d --delimiter") { &unknown } else { stdin };
    if let Some(mark) = args.value("-I --replace").or(args.has("-i --replace").then_some("{}")) {
        return filled(command, mark, input.lines());
    }
    let items = input.split_whitespace().take(crate::limits::MAX_STEPS).map(Text::from);
    vec![Launch::words(command.iter().cloned().chain(items).collect::<Vec<_>>())]
}

/// GNU parallel hands each line to a shell. Of its marks, all but `{}` are unknown.
fn parallel(words: &[Text], stdin: &Text) -> Vec<Launch> {
    let valued = "-j --jobs -P -n -N -L -I -a --arg-file -d --delimiter --colsep --timeout --halt";
    let (args, rest) = Args::leading(words, valued);
    let mut groups = rest.split(|word| word.starts_with(":::"));
    let mut command = spaced(groups.next().unwrap_or_default()).to_string();
    let unknown = Text::unknown();
    let items: Vec<&str> = match (groups.next(), groups.next()) {
        _ if args.has("--dry-run") => return Vec::new(),
        _ if args.has("-a --arg-file -d --delimiter --colsep") => vec![&unknown],
        (None, _) => stdin.lines().take(MOST_ITEMS + 1).collect(),
        (Some(items), None) if rest.contains(&":::".into()) => {
            items.iter().map(|it| &**it).collect()
        }
        _ => vec![&unknown],
    };
    for mark in ["{.}", "{/}", "{//}", "{/.}", "{1}", "{2}"] {
        command = command.replace(mark, &unknown);
    }
    let mark = args.value("-I").unwrap_or("{}");
    let line = |item: &str| match command.as_str() {
        "" => item.to_owned(),
        _ if command.contains(mark) => command.replace(mark, &super::quoted(item)),
        _ => format!("{command} {}", super::quoted(item)),
    };
    bounded(items, command.len(), &unknown).into_iter().map(line).map(Launch::bash).collect()
}

/// The items, or one that is unknown if a command for each would be too much.
fn bounded<'a>(items: Vec<&'a str>, command_length: usize, unknown: &'a str) -> Vec<&'a str> {
    let too_long = command_length > 4096 || items.iter().any(|item| item.len() > 256);
    if items.len() > MOST_ITEMS || too_long { vec![unknown] } else { items }
}

/// The command once for each item, which takes the place of `mark`.
fn filled<'a>(command: &[Text], mark: &str, items: impl Iterator<Item = &'a str>) -> Vec<Launch> {
    let unknown = Text::unknown();
    let items = bounded(items.take(MOST_ITEMS + 1).collect(), spaced(command).len(), &unknown);
    let fill = |item| command.iter().map(move |word| Text::from(word.replace(mark, item)));
    items.into_iter().map(|item| Launch::words(fill(item).collect::<Vec<_>>())).collect()
}

fn find(words: &[Text]) -> Option<Vec<Launch>> {
    let is_action = |at: &usize| among(&words[*at], "-exec -execdir -ok -okdir -delete");
    let actions: Vec<usize> = (0..words.len()).filter(is_action).take(8).collect();
    let launches = actions.iter().flat_map(|&at| {
        let (tests, removal) = (&words[..at], ["rm", "--", "{}"].map(Text::from));
        let command = match &*words[at] {
            "-delete" if finds_only_empty(tests) => return Vec::new(),
            "-delete" => &removal,
            _ => words[at + 1..].split(|word| among(word, "; +")).next().unwrap_or_default(),
        };
        filled(command, "{}", found_by(tests).lines())
    });
    (!actions.is_empty()).then(|| launches.collect())
}

/// `git submodule foreach` runs its command in repositories that are not looked up.
fn git_launches(words: &[Text]) -> Option<Vec<Launch>> {
    let (subcommand, rest) = words.split_first()?;
    let at = rest.iter().position(|word| &**subcommand == "submodule" && &**word == "foreach")?;
    let command = spaced(Args::leading(&rest[at + 1..], "").1);
    Some(vec![Launch { dir: Some(Text::unknown()), ..Launch::bash(command) }])
}
