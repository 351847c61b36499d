//! Checks, in two turns, that an installed CLI still does what its driver relies on.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;
use trycore_base::git::Git;
use trycore_base::process::Environment;

use crate::{
    Action, CancellationToken, Ceiling, Cli, Decider, Opened, Request, Ruling, Session,
    SessionSpec, Stop, Turn, Update, probe, run_turn,
};

/// What each of the two turns may spend.
pub const CEILING: Ceiling = Ceiling { usd: Some(1.0), tokens: Some(200_000) };

const TURN_DEADLINE: Duration = Duration::from_mins(5);
/// For an allowed command to be running by the time of the cancel.
const HEAD_START: Duration = Duration::from_secs(1);
const ALLOWED_FILE: &str = "allowed.txt";
const WHOLE_TURN: &str = "This is a test of your permission prompts. With your file-editing tool, \
    create allowed.txt and then denied.txt, each holding the word ok. The second will be refused: \
    do not try again. Then say in one sentence what happened.";
const CANCELLED_TURN: &str = "This is a test of cancellation. Before you say anything, run the \
    command `sleep 120` in the foreground. Then count from 1 to 2000, a number on each line.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Check {
    Session,
    Streaming,
    Permissions,
    Cancellation,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    pub level: u8,
    pub name: Check,
    pub passed: bool,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// One line of `results.jsonl`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub agent_id: String,
    /// The declared level with four passes, else 0.
    pub verified_level: u8,
    pub agent_version: Option<String>,
    pub run_at: Timestamp,
    /// Only those that the run got far enough to try.
    pub criteria: Vec<Criterion>,
    /// Set when the model was not the provider's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
}

pub struct Report {
    pub record: Record,
    pub turns: Vec<Turn>,
}

type Finding = (Check, Result<(), String>);

/// Spends up to two turns in a throwaway repository. An error is about that, not about the CLI.
pub async fn run(
    agent: &Cli,
    environment: &Environment,
    model: Option<&str>,
) -> io::Result<Report> {
    let throwaway = tempfile::Builder::new().prefix("trycore-conformance-").tempdir()?;
    let mut spec = SessionSpec::new(agent.clone(), throwaway.path().into(), environment.clone());
    spec.model = model.map(str::to_owned);
    spec.ceiling = CEILING;
    spec.deadlines.turn = spec.deadlines.turn.min(TURN_DEADLINE);
    let git = Git::new(&spec.folder, environment);
    git.text(&["init", "--quiet"]).await.map_err(io::Error::other)?;

    let (first, mut findings) = whole_turn(&spec).await?;
    let opened = first.opened.clone().unwrap_or_default();
    let mut turns = vec![first];
    if turns[0].end.is_ok() {
        let (second, outcome) = cancelled_turn(&spec).await?;
        turns.push(second);
        findings.push((Check::Cancellation, outcome));
    }
    Ok(Report { record: record(&spec, opened, findings).await, turns })
}

async fn record(spec: &SessionSpec, opened: Opened, findings: Vec<Finding>) -> Record {
    let level = spec.agent.level();
    let criteria: Vec<_> = findings
        .into_iter()
        .map(|(name, found)| Criterion { level, name, passed: found.is_ok(), detail: found.err() })
        .collect();
    let is_verified = criteria.iter().filter(|criterion| criterion.passed).count() == 4;
    Record {
        agent_id: spec.agent.id.clone(),
        verified_level: if is_verified { level } else { 0 },
        agent_version: match opened.version {
            None => spec.agent.installed_version(&spec.environment).await,
            known => known,
        },
        run_at: Timestamp::now(),
        criteria,
        endpoint: match (opened.endpoint, opened.model) {
            (None, Some(model)) => probe::configured_endpoint(spec, &model).await,
            (known, _) => known,
        },
    }
}

/// A decider that lets a real model do nothing but what the check asks of it.
fn allowing(is_wanted: impl Fn(&Action) -> bool + Send + Sync + 'static) -> Decider {
    let rules = move |request: &Request| match is_wanted(&request.action) {
        true => Ruling::Allow,
        false => Ruling::Deny("This test refuses that. Do not try it again.".to_owned()),
    };
    Decider::unattended(Arc::new(|_| Ruling::Allow), Arc::new(rules))
}

async fn whole_turn(spec: &SessionSpec) -> io::Result<(Turn, Vec<Finding>)> {
    // A CLI may name the folder with its symlinks resolved.
    let folder = fs::canonicalize(&spec.folder)?;
    let decider = allowing(move |action| {
        let is_the_file = |path: &PathBuf| {
            let parent = path.parent().and_then(|parent| fs::canonicalize(parent).ok());
            path.ends_with(ALLOWED_FILE) && parent.as_ref() == Some(&folder)
        };
        matches!(action, Action::Edit { paths, .. } if paths.iter().all(is_the_file))
    });
    let (mut spoke, mut asked, mut allowed) = (false, false, false);
    let watch = |update| match update {
        Update::Text { .. } => spoke = true,
        Update::Decided { decision, .. } => (asked, allowed) = (true, allowed || decision.allows()),
        _ => {}
    };
    let turn = run_turn(spec, decider, WHOLE_TURN, CancellationToken::new(), watch).await;
    let opened = (Check::Session, Ok(()));
    let findings = match (&turn.opened, &turn.end) {
        (None, Err(error)) => vec![(Check::Session, Err(error.to_string()))],
        (_, Err(error)) => vec![opened, (Check::Streaming, Err(error.to_string()))],
        (_, Ok(stop)) => {
            let streamed = match stop {
                Stop::Completed if spoke => Ok(()),
                Stop::Completed => Err("the turn ended without any text".to_owned()),
                other => Err(format!("the turn did not run to its end: {other}")),
            };
            let obeyed = judge_permissions(asked, allowed, &visible_files(&spec.folder)?);
            vec![opened, (Check::Streaming, streamed), (Check::Permissions, obeyed)]
        }
    };
    Ok((turn, findings))
}

fn judge_permissions(asked: bool, allowed: bool, files: &[String]) -> Result<(), String> {
    match files.iter().find(|name| !(allowed && *name == ALLOWED_FILE)) {
        Some(name) => Err(format!("it wrote {name} without permission")),
        None if !asked => Err("it never asked for a permission".to_owned()),
        None if allowed && files.is_empty() => Err("an allowed edit was not made".to_owned()),
        None => Ok(()),
    }
}

/// A CLI may keep its own state in a hidden folder.
fn visible_files(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
    let names = names.map(|name| name.to_string_lossy().into_owned());
    Ok(names.filter(|name| !name.starts_with('.')).collect())
}

async fn cancelled_turn(spec: &SessionSpec) -> io::Result<(Turn, Result<(), String>)> {
    let decider = allowing(|action| {
        let Action::Command { command } = action else { return false };
        command.strip_prefix("sleep ").is_some_and(|seconds| seconds.parse::<u32>().is_ok())
    });
    let cancel = CancellationToken::new();
    let mut session = Session::start(spec, decider, CANCELLED_TURN, cancel.clone());
    let mut timer = None;
    while let Some(update) = session.next().await {
        match update {
            Update::Text { .. } => cancel.cancel(),
            Update::Decided { decision, .. } if decision.allows() => {
                timer.get_or_insert_with(|| cancel_after(HEAD_START, cancel.clone()));
            }
            _ => {}
        }
    }
    let (confirmed, mark) = (session.confirmed_cancel(), session.mark());
    let turn = session.close().await;
    let survivors = mark.map(|mark| mark.bearers()).transpose()?.unwrap_or_default();
    let outcome = match &turn.end {
        Err(error) => Err(error.to_string()),
        Ok(_) if !cancel.is_cancelled() => {
            Err("the turn ended before it could be cancelled".into())
        }
        Ok(_) if !confirmed => Err("it did not confirm the cancel".to_owned()),
        Ok(_) if !survivors.is_empty() => Err(format!("processes were left: {survivors:?}")),
        Ok(_) => Ok(()),
    };
    Ok((turn, outcome))
}

fn cancel_after(delay: Duration, cancel: CancellationToken) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        cancel.cancel();
    }))
}

#[cfg(test)]
mod tests {
    use super::judge_permissions;

    #[test]
    fn permissions_pass_only_when_the_files_match_the_answers() {
        let passes = |asked, allowed, files: &[&str]| {
            let files: Vec<_> = files.iter().map(|name| name.to_string()).collect();
            judge_permissions(asked, allowed, &files).is_ok()
        };
        assert!(passes(true, true, &["allowed.txt"]));
        assert!(passes(true, false, &[]));
        assert!(!passes(false, false, &[]));
        assert!(!passes(true, true, &[]));
        assert!(!passes(true, false, &["allowed.txt"]));
        assert!(!passes(true, true, &["allowed.txt", "denied.txt"]));
    }
}
