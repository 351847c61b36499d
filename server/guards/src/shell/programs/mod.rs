//! What the programs that agents run do to files, print and decide. Any other does nothing here.

mod files;
mod git;
mod install;
mod output;
mod trycore;

use std::path::PathBuf;
use std::rc::Rc;

pub use output::found_by;

use crate::action::{Action, Change, Edit};
use crate::shell::{State, Status};
use crate::text::Text;
use crate::{Context, paths};

/// A program's view of the shell that started it, and its results.
pub struct Process<'a> {
    pub state: &'a mut State,
    pub context: &'a Context<'a>,
    actions: &'a mut Vec<Action>,
    pub status: Status,
    /// None when it is not known.
    pub output: Option<Text>,
    /// There is reason to think that the program will fail and change nothing.
    pub may_be_refused: bool,
    /// A script that the program hands to a shell, and the folder in which it runs.
    pub then_run: Option<(PathBuf, Text)>,
}

impl<'a> Process<'a> {
    pub fn new(
        state: &'a mut State,
        actions: &'a mut Vec<Action>,
        context: &'a Context<'a>,
    ) -> Self {
        Process {
            state,
            context,
            actions,
            status: Status::Likely,
            output: None,
            may_be_refused: false,
            then_run: None,
        }
    }

    pub fn act(&mut self, action: Action) {
        if self.actions.last() != Some(&action) {
            self.actions.push(action);
        }
    }

    pub fn print_line(&mut self, line: &str) {
        let output = self.output.get_or_insert_default();
        output.push(line);
        output.push("\n");
    }

    pub fn edit(&mut self, target: &str, change: Change) {
        if target.starts_with("/dev/") && !target.starts_with("/dev/shm") {
            return;
        }
        let path = self.state.path(target);
        let written = self.state.disk_mut().files.remove(&path);
        let content = match (&change, written) {
            (Change::Write(text), _) => Some(Rc::new(text.clone())),
            (Change::Append(text), Some(mut start)) => {
                Rc::make_mut(&mut start).push(text);
                Some(start)
            }
            (Change::Append(text), None) if !path.exists() => Some(Rc::new(text.clone())),
            _ => None,
        };
        let real =
            if change == Change::Delete { paths::real_parent(&path) } else { paths::real(&path) };
        self.state.disk_mut().files.extend(content.map(|content| (path, content)));
        self.act(Action::Edit(Edit { path: real, change, by_shell: true }));
    }
}

pub fn run(name: &str, words: &[Text], process: &mut Process) {
    match name {
        "git" => git::run(words, process),
        "gh" => git::run_gh(words, process),
        "trycore" | "trycored" => trycore::run(words, process),
        "grep" | "egrep" => process.status = output::grep(words, &process.state.stdin).into(),
        "rg" | "diff" | "cmp" => process.status = Status::Either,
        _ => {
            files::run(name, words, process);
            output::run(name, words, process);
            install::run(name, words, process);
        }
    }
}
