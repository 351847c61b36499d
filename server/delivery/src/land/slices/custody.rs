//! Keeping a slice's commit within reach of every clone until it has landed, and cleaning up then.

use std::collections::HashSet;

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;

use super::ledger::{Ledger, Record, key};
use super::place::Place;
use crate::land::Via;
use crate::refs::{self, Refs, head};

const PINS: &str = "refs/trycore/slices";

/// Keeps the commit from `git gc`, whatever becomes of its branch.
pub(super) async fn pin(git: &Git, code: &str, commit: &str) -> Result<()> {
    refs::transact(git, &[format!("update {PINS}/{} {commit}", key(code))]).await
}

impl Place {
    /// Gives the commit to the team's remote. Each has a ref of its own, so none is ever forced.
    pub async fn share(&self, ledger: &Ledger, record: &mut Record) -> Result<()> {
        if self.settings.remote.is_none() || record.shared {
            return Ok(());
        }
        let (remote, Record { code, commit, .. }) = (self.remote(), &*record);
        if let Err(said) =
            remote.push(&[], &[format!("{commit}:{PINS}/{}/{commit}", key(code))]).await?
        {
            let why = trycore_base::text::line(&said, 300);
            return Err(Error::new(format!(
                "Other clones cannot fetch {code} from {} yet: {why}",
                remote.name
            ))
            .hint("`trycore land` tries again."));
        }
        record.shared = true;
        ledger.update(record)
    }

    /// Those of `commits` that this clone has, or can fetch. Each comes with the branch that may hold it.
    pub async fn obtain<'a>(&self, commits: &[(&'a str, &str)]) -> Result<HashSet<&'a str>> {
        let present =
            async || refs::present(&self.git, commits.iter().map(|(commit, _)| *commit)).await;
        let here: HashSet<&str> = present().await?.into_iter().collect();
        let missing: Vec<_> = commits
            .iter()
            .filter(|(commit, _)| refs::is_hash(commit) && !here.contains(commit))
            .collect();
        if missing.is_empty() {
            return Ok(here);
        }
        // What cannot be fetched is reported by the caller, for the slice that needs it.
        let remote = self.remote();
        let names = missing.iter().map(|(_, branch)| head(branch)).chain([format!("{PINS}/*")]);
        let offered = remote.list(&names.collect::<Vec<_>>()).await.unwrap_or_default();
        let may_hold = |(name, tip): &(&String, &String)| {
            missing.iter().any(|(commit, branch)| commit == tip || head(branch) == **name)
        };
        let tips: Vec<&str> =
            offered.iter().filter(may_hold).map(|(_, tip)| tip.as_str()).collect();
        remote.fetch(&tips).await.ok();
        Ok(present().await?.into_iter().collect())
    }

    /// Those of the `landed` that nothing needs any more. A run's branch is still the run's to show
    /// and ship, until the default branch has it or a forge has merged it.
    pub async fn spent<'a>(&self, mut landed: Vec<&'a mut Record>) -> Result<Vec<&'a mut Record>> {
        let is_shown = |record: &Record| record.own_branch && self.settings.via == Via::Merge;
        let shown: Vec<String> = landed
            .iter()
            .filter(|record| is_shown(record))
            .map(|record| head(&record.branch))
            .collect();
        if let Some((_, default)) = self.target.begins_at.as_ref().filter(|_| !shown.is_empty()) {
            let args = ["for-each-ref", "--format=%(refname)", "--no-merged", default];
            let untaken = self.git.text(&[&args.map(str::to_owned)[..], &shown].concat()).await?;
            let untaken: HashSet<&str> = untaken.lines().collect();
            landed.retain(|record| !untaken.contains(head(&record.branch).as_str()));
        }
        Ok(landed)
    }

    /// Lets go of what was kept for slices that have landed. Only what is still exactly the landed
    /// work goes: a branch with a later commit stays, and so does one that anyone has checked out.
    pub async fn release(&self, records: &[&Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let own =
            records.iter().filter(|record| record.own_branch).map(|record| head(&record.branch));
        let found =
            Refs::read(&self.git, &own.chain([PINS.to_owned()]).collect::<Vec<_>>()).await?;
        let mut deletions = HashSet::new();
        for record in records {
            let is_own = record.own_branch && !refs::is_in_use(self.git.folder(), &record.branch);
            let names = [format!("{PINS}/{}", key(&record.code))]
                .into_iter()
                .chain(is_own.then(|| head(&record.branch)));
            let spent = names.filter(|name| {
                found
                    .get(name)
                    .is_some_and(|now| now.commit == record.commit && now.checkout.is_none())
            });
            deletions.extend(spent.map(|name| format!("delete {name} {}", record.commit)));
        }
        refs::transact(&self.git, &Vec::from_iter(deletions)).await?;
        self.unshare(records).await
    }

    async fn unshare(&self, records: &[&Record]) -> Result<()> {
        let shared = records.iter().filter(|record| record.shared);
        let patterns: Vec<String> =
            shared.map(|record| format!("{PINS}/{}/*", key(&record.code))).collect();
        if patterns.is_empty() {
            return Ok(());
        }
        let remote = self.remote();
        let deletions: Vec<String> =
            remote.list(&patterns).await?.keys().map(|name| format!(":{name}")).collect();
        if !deletions.is_empty() {
            // A remote that lets nothing be deleted only keeps a ref to what has landed.
            remote.push(&[], &deletions).await?.ok();
        }
        Ok(())
    }
}
