//! One simple command: its assignments and redirections, and what its name stands for.

use std::rc::Rc;

use super::state::{Jump, State, Status};
use super::syntax::{Assignment, Command, Kind, Redirect, Value, Word, plain};
use super::wrappers::Launch;
use super::{Interpreter, Outcomes};
use crate::action::{Action, Change};
use crate::args::{MOST_LETTERS, among, program_name};
use crate::limits::Limit;
use crate::shell::programs::{self, Process};
use crate::text::{Text, spaced};

impl Interpreter<'_> {
    pub(super) fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        mut state: State,
    ) -> Outcomes {
        let words = self.fields(words, &mut state)?;
        let before =
            (!words.is_empty() && !assignments.is_empty()).then(|| Rc::clone(&state.shell));
        for assignment in assignments {
            self.assign(assignment, &mut state)?;
        }
        let Some(name) = words.first() else { return Ok(vec![state]) };
        self.note_run(&words);
        let mut states = match self.functions.get(&**name).cloned() {
            Some(body) => self.call(name, &body, &words[1..], state)?,
            None => self.invoke(&words, state)?,
        };
        if let Some(before) = before {
            for state in &mut states {
                assignments.iter().for_each(|assignment| state.restore(&assignment.name, &before));
            }
        }
        Ok(states)
    }

    fn assign(&mut self, assignment: &Assignment, state: &mut State) -> Result<(), Limit> {
        let Assignment { name, append, value } = assignment;
        let mut values = match append {
            true => self.variable(&format!("{name}@"), state).to_vec(),
            false => Vec::new(),
        };
        self.spend(1 + values.len() + state.weight())?;
        self.spend_bytes(values.iter().map(|value| value.len()).sum())?;
        match (value, values.first_mut()) {
            (Value::Array(words), _) => values.extend(self.fields(words, state)?),
            (Value::Scalar(word), Some(first)) => first.push(&self.text(word, state)?),
            (Value::Scalar(word), None) => values.push(self.text(word, state)?),
        }
        state.set(name, values);
        Ok(())
    }

    fn call(
        &mut self,
        name: &str,
        body: &Command,
        arguments: &[Text],
        mut state: State,
    ) -> Outcomes {
        if self.running.iter().any(|running| running == name) {
            return Ok(vec![state.with(Status::Likely)]);
        }
        let caller = Rc::clone(&state.shell);
        state.set("@", arguments);
        self.running.push(name.to_owned());
        let mut states = self.nested(|this| this.command(body, state))?;
        self.running.pop();
        for state in &mut states {
            state.jump.take_if(|jump| *jump == Jump::Return);
            state.restore("@", &caller);
        }
        Ok(states)
    }

    /// Follows a builtin or a program. `words` starts with its name.
    pub(super) fn invoke(&mut self, words: &[Text], mut state: State) -> Outcomes {
        let Some((path, arguments)) = words.split_first() else { return Ok(vec![state]) };
        let name = program_name(path);
        let options = arguments.iter().filter(|word| word.starts_with('-'));
        let letters: usize = options.map(|word| word.len().min(MOST_LETTERS)).sum();
        self.spend(letters + self.effort.steps_of_a_command())?;
        self.process(&mut state).note_rules(name, arguments);
        if let Some(builtin) = Self::builtin(path) {
            return builtin(self, arguments, state);
        }
        if let Some(launches) = super::wrappers::launches(path, name, arguments, &state) {
            return self.launch(launches, state);
        }
        if !crate::text::is_known(name) {
            let why = "the name of the program is known only when it runs".to_owned();
            self.actions.push(Action::Opaque { text: spaced(words), why });
        }
        self.program(name, arguments, state)
    }

    fn process<'p>(&'p mut self, state: &'p mut State) -> Process<'p> {
        let most_actions = self.most_actions();
        Process::new(state, &mut self.actions, self.context, most_actions)
    }

    fn program(&mut self, name: &str, arguments: &[Text], mut state: State) -> Outcomes {
        let before = state.clone();
        let mut process = self.process(&mut state);
        programs::run(name, arguments, &mut process);
        let Process { status, output, may_be_refused, then_run, .. } = process;
        self.spend(0)?;
        if let Some((dir, script)) = then_run {
            let mut states = self.launch(vec![Launch::bash(script).inside(&dir)], state)?;
            // A program that has output of its own goes on after the script.
            if let Some(output) = output {
                for state in &mut states {
                    state.print(&output);
                    state.status = status;
                }
            }
            return Ok(states);
        }
        let output = output.unwrap_or_else(Text::unknown);
        self.spend_bytes(output.len())?;
        let refused = may_be_refused.then(|| before.with(Status::Failed));
        state.print(&output);
        Ok([state.with(status)].into_iter().chain(refused).collect())
    }

    pub(super) fn redirected(&mut self, command: &Command, mut state: State) -> Outcomes {
        let (stdin, stdout) = (Rc::clone(&state.stdin), state.stdout.clone());
        let (mut diverted, mut file) = (false, None);
        for redirect in &command.redirects {
            match redirect {
                Redirect::Here(text) => {
                    state.stdin =
                        Rc::new(self.text(text.get().unwrap_or(&Word::new()), &mut state)?);
                }
                Redirect::Read(source) => {
                    let source = self.text(source, &mut state)?;
                    self.process(&mut state).read(&source);
                    state.stdin = state.disk.content(&state.path(&source));
                }
                Redirect::Duplicate { source, stdout } => {
                    self.text(source, &mut state)?;
                    diverted |= stdout;
                }
                Redirect::Write { target, append, stdout: true } => {
                    file = Some((self.text(target, &mut state)?, *append));
                    diverted = true;
                }
                Redirect::Write { target, stdout: false, .. } => {
                    let target = self.text(target, &mut state)?;
                    self.write(&target, Change::Unknown, &mut state)?;
                }
            }
        }
        if diverted {
            state.stdout = Some(Rc::default());
        }
        let mut states = self.bare_command(&command.kind, state)?;
        for state in &mut states {
            state.stdin = Rc::clone(&stdin);
            if !diverted {
                continue;
            }
            let printed = std::mem::replace(&mut state.stdout, stdout.clone());
            let printed = Rc::unwrap_or_clone(printed.unwrap_or_default());
            if let Some((target, append)) = &file {
                if !append && prints_nothing(&command.kind, &printed) {
                    self.process(state).empty(target);
                }
                let change = if *append { Change::Append(printed) } else { Change::Write(printed) };
                self.write(target, change, state)?;
            }
        }
        Ok(states)
    }

    fn write(&mut self, target: &str, change: Change, state: &mut State) -> Result<(), Limit> {
        self.process(state).edit(target, change);
        self.spend(1 + state.weight())
    }
}

/// Whether a command is there only for its redirection, as in `: > FILE` or `echo -n > FILE`.
fn prints_nothing(kind: &Kind, printed: &str) -> bool {
    let Kind::Simple { words, .. } = kind else { return false };
    let silent = if printed.is_empty() { ": true echo printf cat" } else { ": true" };
    words.first().is_none_or(|name| plain(name).is_some_and(|name| among(name, silent)))
}
