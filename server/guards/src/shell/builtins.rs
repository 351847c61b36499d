//! The commands that change the shell itself.

use std::path::PathBuf;
use std::rc::Rc;

use super::flow::matches_pattern;
use super::state::{Jump, State, Status};
use super::{Dialect, Interpreter, Outcomes};
use crate::args::Args;
use crate::paths;
use crate::text::{HOLE, Text, spaced};

type Builtin<'a> = fn(&mut Interpreter<'a>, &[Text], State) -> Outcomes;

impl<'a> Interpreter<'a> {
    pub(super) fn builtin(name: &str) -> Option<Builtin<'a>> {
        Some(match name {
            "cd" => |this, words, state| Ok(this.change_directory(words, false, state)),
            "pushd" => |this, words, state| Ok(this.change_directory(words, true, state)),
            "popd" => |_, _, state| Ok(vec![pop_directory(state)]),
            "true" | ":" => |_, _, state| Ok(vec![state.with(Status::Succeeded)]),
            "false" => |_, _, state| Ok(vec![state.with(Status::Failed)]),
            "test" | "[" => |_, words, state| Ok(vec![state.with(test(words, false).into())]),
            "[[" => |_, words, state| Ok(vec![state.with(test(words, true).into())]),
            "exit" => |_, words, state| Ok(jump(Jump::Exit, exit_status(words), state)),
            "return" => |_, words, state| Ok(jump(Jump::Return, exit_status(words), state)),
            "break" => |_, _, state| Ok(jump(Jump::Break, Status::Succeeded, state)),
            "continue" => |_, _, state| Ok(jump(Jump::Continue, Status::Succeeded, state)),
            "read" | "mapfile" | "readarray" => |_, words, state| Ok(vec![read(words, state)]),
            "let" => |_, words, state| Ok(vec![calculate(words, state)]),
            "unset" => |_, words, state| Ok(vec![unset(words, state)]),
            "set" => |_, words, state| Ok(vec![set(words, state)]),
            "shift" => |_, words, state| Ok(vec![shift(words, state)]),
            "eval" => |this, words, state| this.evaluate(&spaced(words), state),
            "source" | "." => Self::source_file,
            "trap" => Self::trap,
            "command" | "builtin" => Self::without_functions,
            _ => return None,
        })
    }

    fn evaluate(&mut self, text: &str, state: State) -> Outcomes {
        self.nested(|this| this.source(text, Dialect::Bash, state))
    }

    fn source_file(&mut self, words: &[Text], state: State) -> Outcomes {
        let text = match words.first() {
            Some(file) if &**file == "/dev/stdin" => Rc::clone(&state.stdin),
            Some(file) => state.disk.content(&state.path(file)),
            None => Rc::default(),
        };
        let mut states = self.evaluate(&text, state)?;
        for state in &mut states {
            state.jump.take_if(|jump| *jump == Jump::Return);
        }
        Ok(states)
    }

    /// The handler is judged where it is set, and changes nothing there.
    fn trap(&mut self, words: &[Text], state: State) -> Outcomes {
        if let [handler, _, ..] = Args::leading(words, "").1 {
            self.evaluate(handler, state.clone())?;
        }
        Ok(vec![state])
    }

    fn without_functions(&mut self, words: &[Text], mut state: State) -> Outcomes {
        let (args, command) = Args::leading(words, "");
        if !args.has("-v -V") {
            return self.nested(|this| this.invoke(command, state));
        }
        state.print(&spaced(command));
        Ok(vec![state.with(Status::Either)])
    }

    fn change_directory(&mut self, words: &[Text], push: bool, mut state: State) -> Vec<State> {
        let (args, operands) = Args::leading(words, "");
        let before = state.clone();
        let target = match operands.first() {
            None if push => state.shell_mut().pushed.pop().unwrap_or_else(paths::unknown),
            None => state.path(&self.scalar("HOME", &state)),
            Some(dash) if &**dash == "-" => state.path(&self.scalar("OLDPWD", &state)),
            Some(path) => state.path(&path.replace('*', &HOLE.to_string())),
        };
        let target = if args.has("-P") { paths::real(&target) } else { target };
        // A folder that is missing now may have been made by a program that is not modelled.
        let may_be_missing = paths::is_known(&target) && !state.disk.has_folder(&target);
        let left = enter(target, &mut state);
        if push {
            state.shell_mut().pushed.push(left);
        }
        let refused = may_be_missing.then(|| before.with(Status::Failed));
        [state].into_iter().chain(refused).collect()
    }
}

/// Returns the directory that was left.
fn enter(target: PathBuf, state: &mut State) -> PathBuf {
    let left = std::mem::replace(&mut state.shell_mut().cwd, target);
    state.set("OLDPWD", [Text::from(&*left)]);
    state.status = Status::Succeeded;
    left
}

fn pop_directory(mut state: State) -> State {
    let Some(target) = state.shell_mut().pushed.pop() else { return state.with(Status::Failed) };
    enter(target, &mut state);
    state
}

fn jump(jump: Jump, status: Status, state: State) -> Vec<State> {
    vec![State { jump: Some(jump), status, ..state }]
}

fn exit_status(words: &[Text]) -> Status {
    words.first().and_then(Text::known).map(|code| code == "0").into()
}

fn read(words: &[Text], mut state: State) -> State {
    let args = Args::parse(words, "-d -n -N -p -u");
    args.operands.iter().for_each(|name| state.set(name, [Text::unknown()]));
    state.with(Status::Either)
}

/// Arithmetic is not worked out, and may have changed any variable that it names.
fn calculate(words: &[Text], mut state: State) -> State {
    for name in spaced(words).split(|c: char| !c.is_alphanumeric() && c != '_') {
        if state.variable(name).is_some() {
            state.set(name, [Text::unknown()]);
        }
    }
    state.with(Status::Either)
}

fn unset(words: &[Text], mut state: State) -> State {
    words.iter().for_each(|name| state.set(name, []));
    state
}

fn set(words: &[Text], mut state: State) -> State {
    let (args, parameters) = Args::leading(words, "-o");
    if args.has("-e") || args.values("-o").any(|option| option == "errexit") {
        state.shell_mut().exits_on_error = true;
    }
    if parameters.iter().any(|word| word.starts_with('+')) {
        state.shell_mut().exits_on_error = false;
    }
    if args.before_dashes.is_some() {
        state.set("@", parameters);
    }
    state
}

fn shift(words: &[Text], mut state: State) -> State {
    let count = words.first().map_or(Some(1), |count| count.parse().ok());
    let parameters = state.shell_mut().variables.remove("@");
    if let Some(left) = parameters.as_ref().zip(count).and_then(|(all, count)| all.get(count..)) {
        state.set("@", left);
    }
    state
}

/// Decides comparisons of known strings, so that a script can check its own branch.
fn test(words: &[Text], patterns: bool) -> Option<bool> {
    let words = words.strip_suffix(&["]".into()]).unwrap_or(words);
    let any = words.split(|word| matches!(&**word, "||" | "-o")).map(|alternative| {
        let all = alternative.split(|word| matches!(&**word, "&&" | "-a"));
        decide(all.map(|words| comparison(words, patterns)), false)
    });
    let grouped = words.iter().any(|word| word.contains(['(', ')']));
    decide(any, true).filter(|_| !grouped)
}

/// `decisive` if any result is; otherwise the opposite, provided that all are known.
fn decide(results: impl Iterator<Item = Option<bool>>, decisive: bool) -> Option<bool> {
    let results: Vec<_> = results.collect();
    let found = results.contains(&Some(decisive));
    (found || !results.contains(&None)).then_some(found == decisive)
}

fn comparison(words: &[Text], patterns: bool) -> Option<bool> {
    let negated = words.first().is_some_and(|word| &**word == "!");
    let holds = match &words[usize::from(negated)..] {
        [operator, value] if matches!(&**operator, "-n" | "-z") => {
            value.known()?.is_empty() == (&**operator == "-z")
        }
        [left, operator, right] if matches!(&**operator, "=" | "==" | "!=") => {
            let equal = if patterns {
                matches_pattern(left, right)?
            } else {
                left.known()? == right.known()?
            };
            equal != (&**operator == "!=")
        }
        _ => return None,
    };
    Some(holds != negated)
}
