//! What the report says of the branch itself.

use trycore_base::error::Result;
use trycore_base::text;

use super::Round;
use crate::land::slices::choice::State;
use crate::land::{EPIC_TRAILER, Outcome};
use crate::merge::Merger;
use crate::refs;

impl Round<'_> {
    pub(super) async fn describe_branch(&mut self, outcome: Outcome) -> Result<()> {
        let Outcome { before, commit, is_new, trouble, mut notes, .. } = outcome;
        let (place, request) = (self.place, self.request);
        let (branch, default) = (&place.target.branch, &place.default_branch);
        let has_moved = before != commit && !request.dry_run;
        if request.into.is_some() {
            self.report.landed = self.brought_along(&before, &commit).await?;
            notes.extend(
                (is_new && has_moved).then(|| {
                    format!("There was no branch {branch}, so it was made from {default}.")
                }),
            );
        } else {
            notes.extend(
                (has_moved && self.chosen.is_empty()).then(|| format!("{default} is merged in.")),
            );
            if is_new && request.codes.is_empty() {
                notes.extend(self.strays(&commit).await?);
            }
            if let Some((_, tip)) = &place.target.begins_at
                && !(request.dry_run || trouble.is_some() || branch == default)
                && !Merger::new(&place.git).contains(tip, &commit).await?
            {
                self.report.take =
                    Some(format!("git merge --ff-only {}", text::shell_word(branch)));
            }
        }
        self.report.notes.extend(notes);
        self.report.commit = if request.dry_run { before } else { commit };
        self.report.trouble = trouble;
        Ok(())
    }

    /// The epics that had landed on the landing branch, and came to another with it.
    async fn brought_along(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let (format, range) =
            (format!("--format=%(trailers:key={EPIC_TRAILER},valueonly)"), format!("{from}..{to}"));
        let args = ["rev-list", "--topo-order", "--reverse", "--no-commit-header", &format, &range];
        let codes = self.place.git.text(&args).await?;
        let is_news =
            |code: &&str| self.slices.contains_key(*code) && !self.standings.contains_key(*code);
        Ok(codes.lines().filter(is_news).map(str::to_owned).collect())
    }

    /// Names the epics that count as landed and are not in `tip`, as after their branch was deleted.
    async fn strays(&self, tip: &str) -> Result<Option<String>> {
        let landings = self.slices.values().filter_map(|slice| match &slice.state {
            State::Landed { commit } => Some((slice.code.as_str(), commit.as_str())),
            _ => None,
        });
        let (mut landings, git): (Vec<_>, _) = (landings.collect(), &self.place.git);
        let here = refs::present(git, landings.iter().map(|(_, commit)| *commit)).await?;
        if here.is_empty() {
            return Ok(None);
        }
        let range = format!("{}\n^{tip}\n", here.join("\n"));
        let outside = git.bytes(&["rev-list", "--stdin"], range.as_bytes()).await?;
        let outside = String::from_utf8_lossy(&outside);
        landings.retain(|(_, commit)| outside.contains(commit));
        landings.sort_unstable();
        let codes: Vec<&str> = landings.into_iter().map(|(code, _)| code).collect();
        Ok((!codes.is_empty()).then(|| {
            format!(
                "These landed on a branch that is not in {}: {}. Name them to land them again.",
                self.report.branch,
                text::some_of(&codes)
            )
        }))
    }
}
