//! What the programs that agents run do to files, print and decide. Any other does nothing here.

mod files;
mod find;
mod git;
mod inline;
mod install;
mod output;
mod reads;
mod removal;
mod trycore;

use std::path::PathBuf;
use std::rc::Rc;

pub use find::{finds_only_empty, found_by};

use crate::action::{Action, Change, Edit};
use crate::earlier::{Earlier, Event};
use crate::hazard::{Destruction, Hazard, Toll};
use crate::secrets::may_be_secret;
use crate::shell::{State, Status};
use crate::text::Text;
use crate::{Context, paths};

/// A program's view of the shell that started it, and its results.
pub struct Process<'a> {
    pub state: &'a mut State,
    pub context: &'a Context<'a>,
    actions: &'a mut Vec<Action>,
    most_actions: usize,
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
        most_actions: usize,
    ) -> Self {
        Process {
            state,
            context,
            actions,
            most_actions,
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

    /// Whether the call is over its limit, so that further paths are not worth a look.
    pub fn is_spent(&self) -> bool {
        self.actions.len() > self.most_actions
    }

    pub fn endanger(&mut self, hazard: Hazard) {
        self.endanger_as(false, hazard);
    }

    pub fn endanger_as(&mut self, sweeping: bool, hazard: Hazard) {
        let (earlier, toll) = (Rc::clone(&self.state.disk.earlier), Toll::UNWEIGHED);
        self.act(Action::Destroy(Box::new(Destruction { hazard, sweeping, earlier, toll })));
    }

    /// A file is left with nothing of what it held.
    pub fn empty(&mut self, file: &str) {
        let path = self.state.path(file);
        if !is_device(file) && !self.is_spent() && !self.state.disk.is_new(&path) {
            self.endanger(Hazard::removal(vec![paths::real(&path)], false));
        }
    }

    pub fn earlier(&mut self) -> &mut Earlier {
        Rc::make_mut(&mut self.state.disk_mut().earlier)
    }

    pub fn record(&mut self, event: Event) {
        self.earlier().record(event);
    }

    /// Those that the call has made so far.
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.actions
            .iter()
            .filter_map(|it| if let Action::Edit(edit) = it { Some(edit) } else { None })
    }

    pub fn read(&mut self, file: &str) {
        let path = self.state.path(file);
        if may_be_secret(&path) {
            self.act(Action::Read(path));
        }
    }

    /// Notes the team's rules that a command falls under.
    pub fn note_rules(&mut self, name: &str, words: &[Text]) {
        let context = self.context;
        for rule in context.policy().rules() {
            if let Some(fit) = rule.fit(name, words) {
                self.act(Action::Ruled { rule: rule.clone(), fit });
            }
        }
    }

    pub fn print_line(&mut self, line: &str) {
        let output = self.output.get_or_insert_default();
        output.push(line);
        output.push("\n");
    }

    pub fn edit(&mut self, target: &str, change: Change) {
        if removal::is_disk(target) {
            self.endanger(Hazard::Device(target.into()));
        }
        if is_device(target) || self.is_spent() {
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

fn is_device(path: &str) -> bool {
    path.starts_with("/dev/") && !path.starts_with("/dev/shm")
}

pub fn run(name: &str, words: &[Text], process: &mut Process) {
    reads::run(name, words, process);
    match name {
        "git" => git::run(words, process),
        "gh" => git::run_gh(words, process),
        "trycore" | "trycored" => trycore::run(words, process),
        "grep" | "egrep" => process.status = output::grep(words, &process.state.stdin).into(),
        "rg" | "diff" | "cmp" => process.status = Status::Either,
        _ => {
            files::run(name, words, process);
            removal::run(name, words, process);
            inline::run(name, words, process);
            output::run(name, words, process);
            install::run(name, words, process);
        }
    }
}
