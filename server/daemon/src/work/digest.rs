//! What has landed, and what waits for a person and why.

use std::collections::{HashMap, HashSet};

use trycore_base::error::Result;
use trycore_base::git::Git;
use trycore_base::text;
use trycore_delivery::merge::Merger;
use trycore_delivery::repository::Branches;
use trycore_proto::backlog::{Entry, Parked, Status, WaitKind};

use super::landing::awaits_landing;
use super::ledger::{Epic, Ledger};
use super::parking::{Kind, Parking};
use super::site::Site;
use crate::api::{Digest, LandedEpic, ParkedEpic, Pending, ProposedEpic, WorkState, WorkerState};

impl Site {
    /// `workers` is some while work is under way.
    pub async fn digest(&self, workers: Option<Vec<WorkerState>>) -> Result<Digest> {
        let listing = self.listing().await;
        let mut ledger = self.books.ledger().clone();
        let listing = listing.unwrap_or_else(|error| {
            ledger.trouble.get_or_insert(error.to_string());
            None
        });
        let entries = listing.as_deref().unwrap_or_default();
        ledger.absorb(entries);
        let repository = self.repository()?;
        let (git, branches) = (repository.git(&self.env), repository.branches(&self.env).await?);
        let landings = landings(&git, &ledger, entries).await?;
        let (parked, pending) =
            (parked(&ledger, listing.as_deref()), pending(&ledger.codes, entries));
        let is_working = |entry: &&Entry| {
            (entry.status == Status::Active || awaits_landing(entry))
                && ledger.covers(&entry.code)
                && parked.iter().all(|it| it.code != entry.code)
        };
        let proposed = ledger.epics.iter().flat_map(|(code, epic)| {
            (epic.proposed.iter()).map(|it| ProposedEpic { title: it.clone(), from: code.clone() })
        });
        let proposed = proposed.collect();
        let take = take(&git, &branches).await?;
        let state = match workers {
            Some(_) => WorkState::Working,
            None if ledger.is_unfinished => WorkState::Stopped,
            None if ledger.left_usd() <= 0.0 => WorkState::OverBudget,
            None => WorkState::Idle,
        };
        Ok(Digest {
            state,
            branch: branches.landing_name,
            landed: landings.iter().map(|it| it.code.clone()).collect(),
            waiting: pending.iter().map(|it| it.code.clone()).collect(),
            working: entries.iter().filter(is_working).map(|entry| entry.code.clone()).collect(),
            spent_usd: ledger.spent_usd(),
            unpriced_tokens: ledger.unpriced_tokens(),
            budget_usd: ledger.budget_usd,
            epic_budget_usd: ledger.epic_budget_usd,
            workers: workers.unwrap_or_default(),
            trouble: ledger.trouble.clone(),
            resume: ledger.command.clone(),
            parked,
            landings,
            pending,
            proposed,
            take,
        })
    }
}

async fn landings(git: &Git, ledger: &Ledger, listing: &[Entry]) -> Result<Vec<LandedEpic>> {
    let reopened: HashSet<&String> =
        listing.iter().filter(|entry| entry.landed.is_none()).map(|entry| &entry.code).collect();
    let mut landed = Vec::new();
    for (code, epic) in ledger.epics.iter().filter(|(code, _)| !reopened.contains(code)) {
        landed.extend(epic.landed.as_deref().map(|commit| (code, epic, commit)));
    }
    let commits: Vec<&str> = landed.iter().map(|(.., commit)| *commit).collect();
    let diffstats = diffstats(git, &commits).await?;
    let describe = |(code, epic, commit): (&String, &Epic, &str)| LandedEpic {
        code: code.clone(),
        title: epic.title.clone(),
        diffstat: diffstats.get(commit).cloned().unwrap_or_else(|| "no change here".to_owned()),
        cost_usd: epic.spent_usd(),
        run: epic.last_run().map(str::to_owned),
    };
    Ok(landed.into_iter().map(describe).collect())
}

/// For each of `commits` that this clone has, what it changes.
async fn diffstats(git: &Git, commits: &[&str]) -> Result<HashMap<String, String>> {
    let hashes = commits.iter().filter(|commit| commit.chars().all(|it| it.is_ascii_hexdigit()));
    let hashes = text::join(hashes, "\n");
    if hashes.is_empty() {
        return Ok(HashMap::new());
    }
    let args =
        "log --no-walk --ignore-missing --stdin -m --first-parent --shortstat --format=%x00%H";
    let log = git.bytes(&Vec::from_iter(args.split(' ')), hashes.as_bytes()).await?;
    let of_one = |part: &str| {
        let (commit, diffstat) = part.trim().split_once('\n')?;
        Some((commit.to_owned(), diffstat.trim().to_owned()))
    };
    Ok(String::from_utf8_lossy(&log).split('\0').filter_map(of_one).collect())
}

/// The command that takes what has landed into the default branch, unless it is there.
async fn take(git: &Git, branches: &Branches) -> Result<Option<String>> {
    let (Some(landing), Some(default)) = (&branches.landing, &branches.default) else {
        return Ok(None);
    };
    let merger = Merger::new(git);
    if merger.contains(&default.tip, &landing.tip).await? {
        return Ok(None);
    }
    let how = if merger.contains(&landing.tip, &default.tip).await? { " --ff-only" } else { "" };
    Ok(Some(format!("git merge{how} {}", text::shell_word(&landing.name))))
}

/// The epics that are still to be built, each after those that it depends on. With `codes`, only those.
pub fn pending(codes: &[String], listing: &[Entry]) -> Vec<Pending> {
    let is_pending = |entry: &&Entry| {
        matches!(entry.status, Status::Blocked | Status::Ready | Status::Paused)
            && (codes.is_empty() || codes.contains(&entry.code))
    };
    let mut rest: Vec<&Entry> = listing.iter().filter(is_pending).collect();
    let mut ahead: HashSet<&String> = rest.iter().map(|entry| &entry.code).collect();
    let mut ordered = Vec::new();
    while !rest.is_empty() {
        let is_free = |entry: &&Entry| entry.depends_on.iter().all(|code| !ahead.contains(code));
        let entry = rest.remove(rest.iter().position(is_free).unwrap_or(0));
        ahead.remove(&entry.code);
        let waits = entry.waits.iter().map(ToString::to_string).collect();
        ordered.push(Pending { code: entry.code.clone(), title: entry.title.clone(), waits });
    }
    ordered
}

/// What waits for a person. Without a listing, the ledger's word on that stands.
fn parked(ledger: &Ledger, listing: Option<&[Entry]>) -> Vec<ParkedEpic> {
    let describe = |code: &str, title: &str, Parked { kind, reason, command }| {
        let run = ledger.epics.get(code).and_then(Epic::last_run).map(str::to_owned);
        ParkedEpic { code: code.to_owned(), title: title.to_owned(), kind, reason, command, run }
    };
    let noted = |code: &str| {
        let epic = ledger.epics.get(code).filter(|epic| epic.release.is_none())?;
        let Parking { kind, reason, command } = epic.parked.clone()?;
        Some(Parked { kind: kind.to_string(), reason, command })
    };
    let Some(listing) = listing else {
        let epics = ledger.epics.iter();
        return epics
            .filter_map(|(code, it)| Some(describe(code, &it.title, noted(code)?)))
            .collect();
    };
    let why = |entry: &Entry| match &entry.parked {
        Some(parked) => Some(parked.clone()),
        None if awaits_landing(entry) => noted(&entry.code),
        None => entry.waits.iter().any(|wait| wait.kind == WaitKind::Person).then(|| Parked {
            kind: Kind::Question.to_string(),
            reason: "It is escalated at the hub.".to_owned(),
            command: "trycore hub inbox".to_owned(),
        }),
    };
    let covered = listing.iter().filter(|entry| ledger.covers(&entry.code));
    covered.filter_map(|entry| Some(describe(&entry.code, &entry.title, why(entry)?))).collect()
}
