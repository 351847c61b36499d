//! One of the situations that the shell may be in at some point of a script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::disk::Disk;
use crate::paths;
use crate::text::Text;

/// Past this many situations, they are merged and what they disagree on becomes unknown.
const MOST_STATES: usize = 16;

/// Cheap to clone: the parts are shared until one is changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub shell: Rc<Shell>,
    pub disk: Rc<Disk>,
    pub status: Status,
    pub jump: Option<Jump>,
    pub stdin: Rc<Text>,
    /// What has been printed, while something is there to read it.
    pub stdout: Option<Rc<Text>>,
}

/// What a subshell inherits and cannot hand back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shell {
    pub cwd: PathBuf,
    pub pushed: Vec<PathBuf>,
    /// A plain variable is an array of one. `@` holds the positional parameters.
    pub variables: BTreeMap<String, Rc<[Text]>>,
    /// `set -e`.
    pub exits_on_error: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Succeeded,
    Failed,
    /// Taken to have succeeded, unless the script provides for its failure.
    Likely,
    /// The result of a test, which is as good one way as the other.
    Either,
}

/// Set while commands are being skipped on the way out of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Exit,
    Return,
    Break,
    Continue,
}

impl State {
    pub fn new(cwd: PathBuf) -> State {
        State {
            shell: Rc::new(Shell { cwd, ..Shell::default() }),
            disk: Rc::default(),
            status: Status::Succeeded,
            jump: None,
            stdin: Rc::new(Text::unknown()),
            stdout: None,
        }
    }

    pub fn with(mut self, status: Status) -> State {
        self.status = status;
        self
    }

    pub fn cwd(&self) -> &Path {
        &self.shell.cwd
    }

    /// `path` as a program started here would see it.
    pub fn path(&self, path: &str) -> PathBuf {
        paths::join(self.cwd(), path)
    }

    pub fn shell_mut(&mut self) -> &mut Shell {
        Rc::make_mut(&mut self.shell)
    }

    pub fn disk_mut(&mut self) -> &mut Disk {
        Rc::make_mut(&mut self.disk)
    }

    /// From here on, the commands so far may have failed.
    pub fn doubt_success(&mut self) {
        if self.disk.earlier.counts_on_success() {
            Rc::make_mut(&mut self.disk_mut().earlier).doubt_success();
        }
    }

    pub fn variable(&self, name: &str) -> Option<&Text> {
        self.shell.variables.get(name)?.first()
    }

    pub fn set(&mut self, name: &str, values: impl Into<Rc<[Text]>>) {
        self.shell_mut().variables.insert(name.to_owned(), values.into());
    }

    /// Puts a variable back as it was in `earlier`.
    pub fn restore(&mut self, name: &str, earlier: &Shell) {
        match earlier.variables.get(name) {
            Some(values) => self.set(name, Rc::clone(values)),
            None => drop(self.shell_mut().variables.remove(name)),
        }
    }

    pub fn print(&mut self, text: &str) {
        if let Some(stdout) = &mut self.stdout {
            Rc::make_mut(stdout).push(text);
        }
    }

    /// About how many steps it costs to copy this state when a command changes it.
    pub fn weight(&self) -> usize {
        let printed = self.stdout.as_ref().map_or(0, |stdout| stdout.len());
        (self.shell.variables.len() + self.shell.pushed.len() + self.disk.len()) / 16
            + printed / 65_536
    }

    /// One state that stands for all of `states`, with holes where they differ.
    pub fn merge(states: Vec<State>) -> Option<State> {
        states.into_iter().reduce(|mut merged, other| {
            if merged.shell != other.shell {
                merged.shell_mut().merge(&other.shell);
            }
            if merged.disk != other.disk {
                merged.disk_mut().merge(&other.disk);
            }
            if merged.stdout != other.stdout {
                merged.stdout = Some(Rc::new(Text::unknown()));
            }
            let status = if merged.status == other.status { other.status } else { Status::Either };
            merged.with(status)
        })
    }

    /// Drops repeats, and keeps the number of states bounded.
    pub fn distinct(states: Vec<State>) -> Vec<State> {
        if states.len() < 2 {
            return states;
        }
        let mut distinct: Vec<State> = Vec::new();
        for state in states {
            if !distinct.contains(&state) {
                distinct.push(state);
            }
        }
        if distinct.len() <= MOST_STATES {
            return distinct;
        }
        let jumps = [Jump::Exit, Jump::Return, Jump::Break, Jump::Continue].map(Some);
        let merged = |jump| State::merge(distinct.extract_if(.., |s| s.jump == jump).collect());
        jumps.into_iter().chain([None]).filter_map(merged).collect()
    }
}

impl Shell {
    fn merge(&mut self, other: &Shell) {
        if self.cwd != other.cwd {
            self.cwd = paths::unknown();
        }
        if self.pushed != other.pushed {
            self.pushed = vec![paths::unknown()];
        }
        self.exits_on_error &= other.exits_on_error;
        self.variables.retain(|name, values| other.variables.get(name) == Some(values));
    }
}

impl Status {
    pub fn negated(self) -> Status {
        match self {
            Status::Succeeded => Status::Failed,
            Status::Failed => Status::Succeeded,
            Status::Likely | Status::Either => Status::Either,
        }
    }
}

impl From<Option<bool>> for Status {
    fn from(holds: Option<bool>) -> Status {
        match holds {
            Some(true) => Status::Succeeded,
            Some(false) => Status::Failed,
            None => Status::Either,
        }
    }
}
