//! Which slices a request is about.

use std::collections::{HashMap, HashSet};

use trycore_base::error::{Error, Result};
use trycore_proto::backlog::{self, Proof, Status};

use super::ledger::Record;
use crate::forge::IssueRef;

/// An epic, as landing sees it.
#[derive(Clone, Debug, Default)]
pub(super) struct Slice {
    pub code: String,
    /// None for what no hub is to hear of.
    pub id: Option<String>,
    pub title: String,
    pub summary: String,
    pub branch: String,
    /// None if it was archived by a client that records no commit.
    pub commit: Option<String>,
    pub depends_on: Vec<String>,
    pub scope: Vec<String>,
    pub pull_request: Option<String>,
    /// The issue that it was made of, which its landing closes.
    pub issue: Option<IssueRef>,
    pub state: State,
    pub checkpoint: Option<String>,
    pub is_run: bool,
    /// Whether the hub has a passing receipt for it.
    pub is_measured: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Unfinished,
    Reopened {
        reason: String,
    },
    Waiting,
    /// Waits for a new commit on its branch, since its hub reopens nothing.
    Rejected {
        reason: String,
    },
    Landed {
        commit: String,
    },
}

impl Slice {
    pub fn listed(record: Option<&Record>, epic: backlog::Entry) -> Slice {
        let record = record.filter(|record| epic.commit_sha.as_ref() == Some(&record.commit));
        let state = match (epic.status, epic.landed, epic.reopened) {
            (Status::Archived, Some(commit), _) => State::Landed { commit },
            (Status::Archived, None, _) => State::Waiting,
            (_, _, Some(reopened)) => State::Reopened { reason: reopened.reason },
            _ => State::Unfinished,
        };
        Slice {
            code: epic.code,
            id: epic.slice_id,
            title: epic.title,
            summary: record.map(|record| record.summary.clone()).unwrap_or_default(),
            branch: epic.branch.unwrap_or_default(),
            commit: epic.commit_sha,
            depends_on: epic.depends_on,
            scope: epic.files_scope,
            pull_request: epic.pull_request,
            issue: IssueRef::of(epic.source.as_deref()),
            state,
            checkpoint: epic.checkpoint,
            is_run: false,
            is_measured: epic.proof == Some(Proof::Measured),
        }
    }

    pub fn recorded(record: Record) -> Slice {
        let state = match (record.landed, record.rejected) {
            (Some(commit), _) => State::Landed { commit },
            (None, Some(reason)) => State::Rejected { reason },
            (None, None) => State::Waiting,
        };
        Slice {
            code: record.code,
            id: None,
            title: record.title,
            summary: record.summary,
            branch: record.branch,
            commit: Some(record.commit),
            depends_on: record.depends_on,
            scope: record.scope,
            pull_request: record.pull_request,
            state,
            ..Slice::default()
        }
    }

    pub fn waits(&self) -> bool {
        matches!(self.state, State::Waiting | State::Rejected { .. })
    }
}

/// The codes as the epics spell them. One that cannot be landed or reported on is refused.
pub(super) fn spell(slices: &[Slice], codes: &[String]) -> Result<Vec<String>> {
    let spell = |code: &String| {
        let exact = slices.iter().find(|slice| slice.code == *code);
        match exact.or_else(|| slices.iter().find(|slice| slice.code.eq_ignore_ascii_case(code))) {
            None => Err(Error::new(format!("{code} is no archived slice, and no run"))
                .hint("`trycore hub board` lists the epics.")),
            Some(Slice { state: State::Unfinished, code, .. }) => {
                Err(Error::new(format!("{code} is not archived"))
                    .hint("Its agent finishes it with `trycore ops done`."))
            }
            Some(slice) => Ok(slice.code.clone()),
        }
    };
    codes.iter().map(spell).collect()
}

/// The places of the `named` slices and of their parents that wait; with `all`, of any that waits.
pub(super) fn choose(slices: &[Slice], named: &[String], all: bool) -> Vec<usize> {
    let by_code: HashMap<&str, &Slice> =
        slices.iter().map(|slice| (slice.code.as_str(), slice)).collect();
    let mut wanted: HashSet<&str> = named.iter().map(String::as_str).collect();
    let mut unseen: Vec<&Slice> =
        named.iter().filter_map(|code| by_code.get(code.as_str()).copied()).collect();
    while let Some(slice) = unseen.pop() {
        let parents =
            slice.depends_on.iter().filter_map(|code| by_code.get(code.as_str()).copied());
        unseen.extend(parents.filter(|parent| parent.waits() && wanted.insert(&parent.code)));
    }
    let is_wanted = |slice: &Slice| wanted.contains(slice.code.as_str()) || (all && slice.waits());
    (0..slices.len()).filter(|at| is_wanted(&slices[*at])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_slice_brings_its_waiting_ancestors_and_no_others() {
        let landed = State::Landed { commit: String::new() };
        let slices = [
            ("A", None, landed),
            ("B", Some("A"), State::Waiting),
            ("C", Some("B"), State::Waiting),
            ("D", Some("C"), State::Waiting),
            ("E", None, State::Waiting),
            ("F", None, State::Unfinished),
        ]
        .map(|(code, parent, state)| Slice {
            code: code.to_owned(),
            depends_on: Vec::from_iter(parent.map(str::to_owned)),
            state,
            ..Slice::default()
        });
        let named = spell(&slices, &["d".to_owned()]).unwrap();
        assert_eq!(choose(&slices, &named, false), [1, 2, 3]);
        assert_eq!(choose(&slices, &[], true), [1, 2, 3, 4]);
        assert!(spell(&slices, &["F".to_owned()]).is_err());
    }
}
