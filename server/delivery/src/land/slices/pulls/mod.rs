//! A slice's way through a pull request.
//!
//! The request's body says which archive it carries, so any clone can follow it, after any crash.

mod proposal;

use parking_lot::Mutex;
use trycore_base::error::Result;

use super::checks::Unchecked;
use super::choice::Slice;
use super::ledger::key;
use super::place::Place;
use super::report::{Cause, Standing};
use super::{Lander, Request};
use crate::forge::{Client, Pull, PullState};
use crate::land::{Entry, Fate, Judge, Queue, Target, Via};
use crate::merge::Merger;
use crate::refs::{self, head};

const STAMP: &str = "<!-- trycore:";

pub(super) struct Desk<'a> {
    lander: &'a Lander,
    place: &'a Place,
    request: &'a Request,
    client: Client,
    merger: Merger,
    /// What is wrong with the branch that the requests are for.
    pub trouble: Mutex<Option<String>>,
}

/// A slice's standing, and the address of its pull request.
type Followed = (Standing, Option<String>);

/// The archived commit that trycore last gave a request, and the head that it pushed for it.
fn stamp(pull: &Pull) -> Option<(&str, &str)> {
    let (_, stamp) = pull.body.as_deref()?.rsplit_once(STAMP)?;
    let mut words = stamp.split_whitespace();
    words.next().zip(words.next())
}

impl<'a> Desk<'a> {
    pub async fn open(
        lander: &'a Lander,
        place: &'a Place,
        request: &'a Request,
    ) -> Result<Desk<'a>> {
        let (git, remote) = (&place.git, place.settings.remote_or_origin());
        let address = place.forge.locate(git, remote).await?;
        let client =
            Client::connect(&place.forge, address, git.folder(), &place.env, lander.pace.clone())
                .await?;
        Ok(Desk {
            lander,
            place,
            request,
            client,
            merger: Merger::new(git),
            trouble: Mutex::default(),
        })
    }

    /// None if the slice has no request and is not to get one. `obstacle` keeps it from getting one.
    pub async fn follow(
        &self,
        slice: &Slice,
        entry: &Entry,
        obstacle: Option<Standing>,
    ) -> Result<Option<Followed>> {
        let opens = self.place.settings.via == Via::PullRequest;
        let number =
            slice.pull_request.as_deref().and_then(|url| self.client.address().pull_number(url));
        let mut pulls = match number {
            Some(number) => vec![self.client.pull(number).await?],
            None => Vec::new(),
        };
        if opens && pulls.iter().all(|pull| pull.state() != PullState::Open) {
            pulls.extend(self.client.pulls_from(&self.branch_for(slice)).await?);
            pulls.sort_by_key(|pull| pull.state() == PullState::Closed);
        }
        for pull in &pulls {
            if self.carries(pull, &entry.commit).await? {
                return Ok(Some((self.watch(slice, entry, pull).await?, Some(pull.url.clone()))));
            }
        }
        match obstacle {
            _ if !opens => Ok(None),
            Some(standing) => Ok(Some((standing, None))),
            None => self.propose(slice, entry, &pulls).await.map(Some),
        }
    }

    /// A work branch keeps its name. Nothing is pushed to a branch that may be a shared one.
    fn branch_for(&self, slice: &Slice) -> String {
        let branch = &slice.branch;
        let is_shared = [&self.place.target.branch, &self.place.default_branch].contains(&branch)
            || self.request.protected.contains(branch);
        if branch.contains('/') && refs::is_branch_name(branch) && !is_shared {
            branch.clone()
        } else {
            format!("trycore/slice/{}", key(&slice.code))
        }
    }

    async fn carries(&self, pull: &Pull, commit: &str) -> Result<bool> {
        if let Some((stamped, _)) = stamp(pull) {
            return Ok(stamped == commit);
        }
        if pull.head.sha != commit {
            self.place.remote().fetch(&[&format!("refs/pull/{}/head", pull.number)]).await.ok();
        }
        match refs::present(&self.place.git, [pull.head.sha.as_str()]).await?.pop() {
            Some(tip) => self.merger.contains(tip, commit).await,
            None => Ok(false),
        }
    }

    /// The standing of a slice whose work is in `pull`.
    async fn watch(&self, slice: &Slice, entry: &Entry, pull: &Pull) -> Result<Standing> {
        let (url, branch) = (&pull.url, pull.base.branch.clone());
        let turned_down = |what: String, words: String| Standing::Reopened {
            kind: Cause::Review,
            reason: format!("{what}\n{words}").trim_end().to_owned(),
        };
        if pull.state() == PullState::Merged {
            if stamp(pull).is_some() && !self.request.dry_run && !pull.is_from_fork() {
                let name = head(&pull.head.branch);
                let unchanged = format!("--force-with-lease={name}:{}", pull.head.sha);
                // The forge may have deleted it already.
                self.place.remote().push(&[&unchanged], &[format!(":{name}")]).await?.ok();
            }
            return Ok(Standing::Landed { branch, commit: pull.merged_as().to_owned() });
        }
        let (fate, tip) = self.rehearse(entry, &branch, &Unchecked).await?;
        let is_in =
            matches!(&fate, Fate::Landed { commit } if self.merger.contains(&tip, commit).await?);
        if is_in {
            return Ok(Standing::of(slice, fate, &branch, &tip));
        }
        if pull.state() == PullState::Closed {
            return Ok(turned_down(
                format!("Its pull request was closed: {url}"),
                self.client.last_comments(pull).await?,
            ));
        }
        Ok(match (self.client.changes_requested(pull).await?, fate) {
            (Some(words), _) => turned_down(format!("A review asks for changes: {url}"), words),
            (None, fate @ Fate::Conflict { .. }) => {
                Standing::of(slice, fate, &branch, &format!("{tip:.12}"))
            }
            (None, _) => in_review(slice, url),
        })
    }

    /// What would become of the entry alone on the remote's `branch`, and that branch's tip.
    async fn rehearse(
        &self,
        entry: &Entry,
        branch: &str,
        judge: &dyn Judge,
    ) -> Result<(Fate, String)> {
        let remote = Some(self.place.settings.remote_or_origin().to_owned());
        let target = Target {
            branch: branch.to_owned(),
            remote,
            follows: None,
            ..self.place.target.clone()
        };
        let mut outcome = Queue::new(&self.place.git, &target, judge)
            .rehearsal()
            .land(std::slice::from_ref(entry))
            .await?;
        if outcome.trouble.is_some() {
            *self.trouble.lock() = outcome.trouble;
        }
        Ok((outcome.fates.pop().map_or(Fate::Stalled, |(_, fate)| fate), outcome.before))
    }
}

fn in_review(slice: &Slice, url: &str) -> Standing {
    Standing::held(slice, Cause::Review, format!("Its pull request waits to be merged: {url}"))
}
