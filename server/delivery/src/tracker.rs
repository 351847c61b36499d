//! The forge's issues, for the epics that were made of them: each is told how its epic stands.
//!
//! The hub is the authority. This clone only notes what it has said, to spare the forge.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_base::{files, text};
use trycore_proto::backlog::Entry;

use crate::forge::{self, Client, IssueRef, Pace, words};
use crate::repository::Repository;
use crate::settings::CONFIG_FILE;

const TOLD: &str = "told.json";
const REASON_CHARS: usize = 2000;

pub struct Tracker {
    repository: Arc<Repository>,
    pace: Arc<Pace>,
    /// Two callers at once would each find no comment, and post one.
    turn: Mutex<()>,
}

/// The file's form. It can be made again, so one that cannot be read counts as empty.
#[derive(Default, Serialize, Deserialize)]
struct Told {
    /// By `OWNER/NAME#N`.
    comments: BTreeMap<String, Said>,
}

#[derive(Serialize, Deserialize)]
struct Said {
    id: Option<u64>,
    digest: String,
}

impl Tracker {
    pub fn new(repository: Arc<Repository>, pace: Arc<Pace>) -> Tracker {
        Tracker { repository, pace, turn: Mutex::new(()) }
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// The forge that landing uses, by the settings that no agent's worktree can change.
    pub async fn connect(&self, env: &Environment) -> Result<Client> {
        #[derive(Default, Deserialize)]
        struct Land {
            remote: Option<String>,
        }
        let repository = &self.repository;
        let all = match repository.branches(env).await?.default {
            Some(default) => repository.settings(env, &default.tip).await?,
            None => repository.settings_on_disk()?,
        };
        let (settings, git): (forge::Settings, _) = (all.table("forge")?, repository.git(env));
        let remote = all.table::<Land>("land")?.remote.unwrap_or_else(|| "origin".to_owned());
        let client = async {
            let address = settings.locate(&git, &remote).await?;
            Client::connect(&settings, address, git.folder(), env, self.pace.clone()).await
        };
        client.await.map_err(|error| {
            let on_disk = repository.settings_on_disk().and_then(|all| all.table("forge"));
            match on_disk.ok().filter(|on_disk: &forge::Settings| *on_disk != settings) {
                Some(_) => Error::new(error)
                    .hint(format!("Changes to [forge] in {CONFIG_FILE} count once committed.")),
                None => error,
            }
        })
    }

    /// Brings the issues' comments up to date. `epics` is awaited once earlier callers are done.
    /// Returns what a person should know; the next call tries again whatever failed.
    pub async fn tell(
        &self,
        env: &Environment,
        epics: impl Future<Output = Result<Option<Vec<Entry>>>>,
    ) -> Vec<String> {
        let _turn = self.turn.lock().await;
        let mut notes = Vec::new();
        let told = async { self.comment(env, &epics.await?.unwrap_or_default(), &mut notes).await };
        let failure = told.await.err();
        notes.extend(failure.map(|error| format!("Issues lack their comments for now: {error}")));
        notes
    }

    async fn comment(
        &self,
        env: &Environment,
        epics: &[Entry],
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let file = self.repository.issues_dir().join(TOLD);
        let mut told: Told = files::read_json(&file).ok().flatten().unwrap_or_default();
        let mut news: Vec<_> = epics.iter().filter_map(|epic| told.news(epic)).collect();
        if news.is_empty() {
            return Ok(());
        }
        let client = self.connect(env).await?;
        news.retain(|(issue, _)| issue.is_at(client.address()));
        for (issue, words) in news {
            let known = told.comments.get(&issue.to_string()).and_then(|said| said.id);
            let id = match client.keep_comment(issue.number, known, &words).await {
                Ok(id) => Some(id),
                Err(fault @ forge::Fault::Refused { .. }) => {
                    notes.push(format!("{issue} did not get its comment: {fault}."));
                    // Only an issue that is gone is not tried again.
                    if client.issue(issue.number).await?.is_some() {
                        continue;
                    }
                    None
                }
                Err(fault) => return Err(fault.into()),
            };
            told.comments.insert(issue.to_string(), Said { id, digest: text::sha256(&words) });
            files::write(&file, files::pretty(&told), files::Kind::Document)?;
        }
        Ok(())
    }
}

impl Told {
    /// The epic's issue, and what it has yet to be told.
    fn news(&self, epic: &Entry) -> Option<(IssueRef, String)> {
        let issue = IssueRef::of(epic.source.as_deref())?;
        let last = self.comments.get(&issue.to_string()).map(|said| &said.digest);
        let resumed = || format!("trycore has taken this up again, as `{}`.", epic.code);
        let words = standing(epic).or_else(|| last.map(|_| resumed()))?;
        (last != Some(&text::sha256(&words))).then_some((issue, words))
    }
}

/// What there is to say of an epic that has landed or is parked. Every clone says the same.
fn standing(epic: &Entry) -> Option<String> {
    let code = &epic.code;
    let block = |said: &str| words::block(&text::cut(&text::printable(said), REASON_CHARS));
    if let Some(commit) = &epic.landed {
        let closing = match epic.pull_request {
            Some(_) => "",
            None => " The issue closes when that reaches the default branch here.",
        };
        return Some(format!("trycore landed this, as `{code}`, in commit {commit:.12}.{closing}"));
    }
    let parked = epic.parked.as_ref()?;
    Some(format!(
        "trycore parked this, as `{code}`. It waits for a person:\n{}\nTo go on:\n{}",
        block(&parked.reason),
        block(&parked.command)
    ))
}
