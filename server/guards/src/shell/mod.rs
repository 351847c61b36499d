//! Follows a command line as the shell would, without running any of it.
//!
//! Where the outcome of a command is not known, both outcomes are followed, each with its own
//! [`State`]. Where a value is not known, it holds a hole (see [`Text`](crate::text::Text)).

mod builtins;
mod expand;
mod flow;
mod invoke;
mod parse;
mod programs;
mod state;
mod syntax;
mod wrappers;

use std::collections::HashMap;
use std::rc::Rc;

pub use state::{State, Status};

use crate::Context;
use crate::action::Action;
use crate::limits::{Effort, Limit, MAX_BYTES, MAX_DEPTH};
use crate::text::Text;

/// An explanation lists no more commands than this.
const MOST_TRACED: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    PowerShell,
}

/// The actions that `command` would take, in order.
pub fn follow(
    command: &str,
    dialect: Dialect,
    state: State,
    context: &Context,
    effort: Effort,
) -> Vec<Action> {
    if command.len() > MAX_BYTES {
        return vec![Action::OverLimit(Limit::Size)];
    }
    let mut interpreter = Interpreter {
        context,
        actions: Vec::new(),
        functions: HashMap::new(),
        running: Vec::new(),
        tested: false,
        effort,
        traced: 0,
        depth: 0,
        words: 0,
        steps: 0,
        bytes: 0,
    };
    if let Err(limit) = interpreter.source(command, dialect, state) {
        interpreter.actions.push(Action::OverLimit(limit));
    }
    interpreter.actions
}

/// `word` as the shell must be given it to take it literally.
pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Every state that the shell may be in after a command.
type Outcomes = Result<Vec<State>, Limit>;

struct Interpreter<'a> {
    context: &'a Context<'a>,
    actions: Vec<Action>,
    functions: HashMap<String, Rc<syntax::Command>>,
    /// The functions that are being followed.
    running: Vec<String>,
    /// Whether something looks at the status of the command that is being followed.
    tested: bool,
    effort: Effort,
    traced: usize,
    depth: usize,
    words: usize,
    steps: usize,
    bytes: usize,
}

impl Interpreter<'_> {
    /// Parses and follows a script. Like the shell, it runs the lines before a syntax error.
    fn source(&mut self, text: &str, dialect: Dialect, state: State) -> Outcomes {
        self.spend_bytes(text.len())?;
        let parsed = parse::parse(text, dialect, self.depth, self.effort.words() - self.words);
        self.words += parsed.steps;
        self.spend(parsed.steps)?;
        let states = self.script(&parsed.script, vec![state])?;
        match parsed.error {
            None => {}
            Some(parse::Error::Limit(limit)) => return Err(limit),
            Some(parse::Error::Syntax { problem, at }) => {
                let line = text[..at].matches('\n').count() + 1;
                let why = format!("{problem} on line {line}");
                self.actions.push(Action::Opaque { text: text[parsed.end..].into(), why });
            }
        }
        Ok(states)
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T, Limit>) -> Result<T, Limit> {
        if self.depth == MAX_DEPTH {
            return Err(Limit::Depth);
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Follows `inner` in a process of its own, which can change the disk but not this shell.
    fn child(
        &mut self,
        state: State,
        inner: impl FnOnce(&mut Self, State) -> Outcomes,
    ) -> Outcomes {
        let shell = Rc::clone(&state.shell);
        let mut states = inner(self, state)?;
        for state in &mut states {
            state.shell = Rc::clone(&shell);
            state.jump = None;
        }
        Ok(states)
    }

    fn spend(&mut self, steps: usize) -> Result<(), Limit> {
        self.steps += steps;
        match (self.steps > self.effort.steps(), self.actions.len() > self.most_actions()) {
            (true, _) => Err(Limit::Steps),
            (_, true) => Err(Limit::Actions),
            _ => Ok(()),
        }
    }

    /// How long the list of actions may get.
    fn most_actions(&self) -> usize {
        self.effort.actions() + self.traced
    }

    fn spend_bytes(&mut self, bytes: usize) -> Result<(), Limit> {
        self.bytes += bytes;
        if self.bytes > self.effort.bytes() { Err(Limit::Expansion) } else { Ok(()) }
    }

    fn note_run(&mut self, words: &[Text]) {
        if self.effort == Effort::Traced && self.traced < MOST_TRACED {
            self.traced += 1;
            self.actions.push(Action::Run(crate::text::spaced(words)));
        }
    }
}
