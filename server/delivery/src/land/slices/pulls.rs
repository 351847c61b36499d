//! A slice's way through a pull request.
//!
//! The request's body says which archive it carries, so any clone can follow it, after any crash.

use parking_lot::Mutex;
use trycore_base::error::{Error, Result};
use trycore_base::text;

use super::checks::{Checks, Purpose, Unchecked, describe};
use super::choice::Slice;
use super::ledger::key;
use super::place::Place;
use super::report::{Cause, Standing};
use super::{Lander, Request};
use crate::forge::{Client, Draft, Fault, Pull, PullState, words};
use crate::land::{Entry, Fate, Judge, Queue, Target, Via};
use crate::merge::{Merged, Merger};
use crate::receipt::Receipt;
use crate::refs::{self, head};

const STAMP: &str = "<!-- trycore:";
/// GitHub takes 65,536 characters in a body.
const PART_CHARS: usize = 12_000;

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
        // `insteadOf` may spell the forge out, or lead past it to a mirror.
        let written =
            git.ask(&["config", &format!("remote.{remote}.url")]).await?.unwrap_or_default();
        let resolved = git.text(&["ls-remote", "--get-url", "--", remote]).await?;
        let address = place.forge.address(&resolved).or_else(|_| place.forge.address(&written))?;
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

    /// Verifies the slice, pushes it, and opens its request or brings the earlier one up to date.
    async fn propose(&self, slice: &Slice, entry: &Entry, earlier: &[Pull]) -> Result<Followed> {
        let (place, branch, base) = (self.place, self.branch_for(slice), &self.place.target.branch);
        let is_reusable = |pull: &&Pull| {
            let is_free = pull.state() == PullState::Open
                || (pull.state() == PullState::Closed && stamp(pull).is_some());
            is_free
                && pull.head.branch == branch
                && pull.base.branch == *base
                && !pull.is_from_fork()
        };
        let (pull, remote) = (earlier.iter().find(is_reusable), place.remote());
        let tips = remote.tips(&[&branch, base]).await?;
        if !tips.contains_key(&head(base)) {
            return Err(Error::new(format!(
                "{} has no branch {base} to open a pull request for",
                remote.name
            ))
            .hint("Push it first."));
        }
        let work = match self.succeed(&entry.commit, tips.get(&head(&branch)), earlier).await? {
            Ok(work) => work,
            Err(theirs) => {
                let reason = format!(
                    "{branch} on {} has commits that conflict with it. Run `git merge {theirs:.12}`, resolve that, and commit.",
                    remote.name
                );
                return Ok((Standing::Reopened { kind: Cause::Conflict, reason }, None));
            }
        };
        let checks =
            Checks::new(&self.lander.verifier, place.env.clone(), &[slice], Purpose::PullRequest);
        let (fate, tip) =
            self.rehearse(&Entry { commit: work.clone(), ..entry.clone() }, base, &checks).await?;
        let (Fate::Landed { commit: merged }, Some(receipt)) =
            (&fate, checks.passes.into_inner().remove(&slice.code))
        else {
            return Ok((place.standing(slice, fate, &tip).await?, None));
        };
        if self.request.dry_run {
            return Ok((
                Standing::held(
                    slice,
                    Cause::Review,
                    "It passes, and would go into a pull request.",
                ),
                None,
            ));
        }
        // After a parent was squashed, the forge would show that work again unless the tip is merged in.
        let work = if self.merger.knowing(&tip, &entry.builds_on).await? == tip {
            work
        } else {
            self.join(&self.merger.tree(merged).await?, &work, &tip, base).await?
        };
        if let Err(said) = remote.push(&[], &[format!("{work}:{}", head(&branch))]).await? {
            return Err(Error::new(format!(
                "the push of {branch} to {} failed: {}",
                remote.name,
                text::line(&said, 600)
            )));
        }
        let title = words::inert(&format!("{} ({})", text::line(&slice.title, 150), slice.code));
        let body = format!("{}\n{STAMP} {} {work} -->\n", body(slice, &receipt), entry.commit);
        let url = self.publish(pull, &Draft { head: &branch, base, title, body }).await?;
        Ok((in_review(slice, &url), Some(url)))
    }

    /// A commit with the work that can be pushed over `theirs` without force. The error is `theirs`.
    async fn succeed(
        &self,
        work: &str,
        theirs: Option<&String>,
        earlier: &[Pull],
    ) -> Result<Result<String, String>> {
        let Some(theirs) = theirs else { return Ok(Ok(work.to_owned())) };
        if self.merger.contains(work, theirs).await? {
            return Ok(Ok(work.to_owned()));
        }
        // An agent that rewrote its commits replaces its own earlier work, and nobody else's.
        let own = earlier.iter().filter_map(stamp).map(|(_, pushed)| pushed);
        let merged = match refs::present(&self.place.git, own).await?.first() {
            Some(pushed)
                if !self.merger.contains(theirs, work).await?
                    && self.merger.contains(theirs, pushed).await? =>
            {
                self.merger.merge_from(pushed, work, theirs).await?
            }
            _ => self.merger.merge(work, theirs).await?,
        };
        match merged {
            Merged::Clean(tree) => {
                self.join(&tree, work, theirs, "the pull request's branch").await.map(Ok)
            }
            Merged::Conflict(_) | Merged::Unrelated => Ok(Err(theirs.clone())),
        }
    }

    async fn join(&self, tree: &str, work: &str, other: &str, name: &str) -> Result<String> {
        let as_configured =
            self.place.target.as_configured.as_ref().filter(|_| !self.request.dry_run);
        let scribe = crate::land::scribe::Scribe::new(&self.place.git, as_configured).await?;
        scribe
            .commit(tree, &[work, other], &format!("Merge {name} into the slice"))
            .await?
            .map_err(Error::new)
    }

    async fn publish(&self, earlier: Option<&Pull>, draft: &Draft<'_>) -> Result<String> {
        if let Some(pull) = earlier {
            // A body that someone else wrote stays theirs.
            match self.client.renew_pull(pull, stamp(pull).map(|_| draft.body.as_str())).await {
                Err(Fault::Refused { status: 409 | 412 | 422, .. })
                    if pull.state() == PullState::Closed => {}
                renewed => return Ok(renewed.map(|()| pull.url.clone())?),
            }
        }
        Ok(self.client.open_pull(draft).await?.url)
    }
}

fn in_review(slice: &Slice, url: &str) -> Standing {
    Standing::held(slice, Cause::Review, format!("Its pull request waits to be merged: {url}"))
}

fn body(slice: &Slice, receipt: &Receipt) -> String {
    let block = |text: &str| words::block(&text::cut(&text::printable(text), PART_CHARS));
    let mut body = String::new();
    if !slice.summary.trim().is_empty() {
        body += &format!("### The agent's summary\n{}\n", block(&slice.summary));
    }
    let checks = text::join(&receipt.checks, "\n");
    body += &format!(
        "### Checks\nThey passed on tree `{:.12}`: this work, merged into `{:.12}`.\n{}\n",
        receipt.tree,
        receipt.base,
        block(&checks)
    );
    body += &match receipt.findings.as_slice() {
        [] => "### Findings\nNone.\n".to_owned(),
        findings => format!(
            "### Findings\nTo merge this is to accept them.\n{}\n",
            block(&describe(findings))
        ),
    };
    body
}
