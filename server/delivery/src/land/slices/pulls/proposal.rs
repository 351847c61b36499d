//! Putting a slice's work into its pull request.

use serde_json::json;
use trycore_base::error::{Error, Result};
use trycore_base::text;

use super::{Desk, Followed, STAMP, in_review, stamp};
use crate::forge::{Draft, Pull, PullState, words};
use crate::land::scribe::Scribe;
use crate::land::slices::checks::{Checks, Purpose, describe};
use crate::land::slices::choice::Slice;
use crate::land::slices::report::{Cause, Standing};
use crate::land::{Entry, Fate};
use crate::merge::Merged;
use crate::receipt::Receipt;
use crate::refs::{self, head};

/// GitHub takes 65,536 characters in a body.
const PART_CHARS: usize = 12_000;

impl Desk<'_> {
    /// Verifies the slice, pushes it, and opens its request or brings the earlier one up to date.
    pub(super) async fn propose(
        &self,
        slice: &Slice,
        entry: &Entry,
        earlier: &[Pull],
    ) -> Result<Followed> {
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
        // Gitea does not see what is pushed to a closed request.
        let pull = match pull {
            Some(pull) if pull.state() == PullState::Closed => {
                self.client.reopen_pull(pull).await?.then_some(pull)
            }
            pull => pull,
        };
        if let Err(said) = remote.push(&[], &[format!("{work}:{}", head(&branch))]).await? {
            return Err(Error::new(format!(
                "the push of {branch} to {} failed: {}",
                remote.name,
                text::line(&said, 600)
            )));
        }
        let title = words::inert(&format!("{} ({})", text::line(&slice.title, 150), slice.code));
        let closing = slice.issue.as_ref().map(|issue| issue.closing(Some(self.client.address())));
        let body = closing.into_iter().chain([body(slice, &receipt)]);
        let body = format!("{}\n{STAMP} {} {work} -->\n", text::join(body, "\n\n"), entry.commit);
        let url = match pull {
            None => self.client.open_pull(&Draft { head: &branch, base, title, body }).await?.url,
            // A body that someone else wrote stays theirs.
            Some(pull) if stamp(pull).is_none() => pull.url.clone(),
            Some(pull) => {
                self.client.edit_pull(pull, &json!({ "body": body })).await?;
                pull.url.clone()
            }
        };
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
        let scribe = Scribe::new(&self.place.git, as_configured).await?;
        scribe
            .commit(tree, &[work, other], &format!("Merge {name} into the slice"))
            .await?
            .map_err(Error::new)
    }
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
