//! Pull requests, and what reviewers say of them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use trycore_base::text;

use super::address::Dialect;
use super::client::{Client, Fault};
use super::people::Author;

/// How many of a closed request's last comments are taken as the reason.
const LAST_COMMENTS: usize = 3;

#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    pub body: Option<String>,
    pub head: Side,
    pub base: Side,
    state: String,
    merged_at: Option<String>,
    merge_commit_sha: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    repo: Option<Repository>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Repository {
    id: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// What a pull request should say. The texts are sent as they are: see [`super::words`].
pub struct Draft<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: String,
    pub body: String,
}

/// A review or a comment.
#[derive(Debug, Deserialize)]
struct Remark {
    id: u64,
    #[serde(flatten)]
    author: Author,
    body: Option<String>,
    /// Of a review.
    state: Option<String>,
    commit_id: Option<String>,
    #[serde(default)]
    dismissed: bool,
    /// Of a comment on a file.
    path: Option<String>,
}

impl Pull {
    pub fn state(&self) -> PullState {
        match (&self.merged_at, self.state.as_str()) {
            (Some(_), _) => PullState::Merged,
            (None, "open") => PullState::Open,
            (None, _) => PullState::Closed,
        }
    }

    /// The commit on the base branch, once it is merged.
    pub fn merged_as(&self) -> &str {
        self.merge_commit_sha
            .as_deref()
            .filter(|commit| !commit.is_empty())
            .unwrap_or(&self.head.sha)
    }

    pub fn is_from_fork(&self) -> bool {
        self.head.repo != self.base.repo
    }
}

impl Remark {
    fn asks_for_changes(&self) -> bool {
        matches!(self.state.as_deref(), Some("CHANGES_REQUESTED" | "REQUEST_CHANGES"))
    }

    fn quote(&self) -> Option<String> {
        let body = self.body.as_deref().map(str::trim).filter(|body| !body.is_empty())?;
        let place = self.path.as_ref().map(|path| format!(", on {path}")).unwrap_or_default();
        Some(format!("{}{place}: {body}", self.author.name()))
    }
}

impl Client {
    pub async fn pull(&self, number: u64) -> Result<Pull, Fault> {
        self.get(&format!("pulls/{number}"), &[]).await
    }

    /// The pull requests from this repository's `branch`: the open ones, and then those closed lately.
    pub async fn pulls_from(&self, branch: &str) -> Result<Vec<Pull>, Fault> {
        let mut pulls: Vec<Pull> = match self.address().dialect() {
            Dialect::GitHub => {
                let head = format!("{}:{branch}", self.address().owner);
                self.all("pulls", &[("state", "all"), ("head", &head)]).await?
            }
            Dialect::Gitea => {
                let lately = [("state", "closed"), ("sort", "recentupdate"), ("limit", "50")];
                [self.all("pulls", &[("state", "open")]).await?, self.get("pulls", &lately).await?]
                    .concat()
            }
        };
        pulls.retain(|pull| pull.head.branch == branch && !pull.is_from_fork());
        pulls.sort_by_key(|pull| pull.state() != PullState::Open);
        Ok(pulls)
    }

    /// If the answer is lost, or the forge has such a request already, that one is returned.
    pub async fn open_pull(&self, draft: &Draft<'_>) -> Result<Pull, Fault> {
        let Draft { head, base, title, body } = draft;
        match self
            .post("pulls", &json!({ "head": head, "base": base, "title": title, "body": body }))
            .await
        {
            Err(fault @ (Fault::Unknown(_) | Fault::Refused { status: 409 | 422, .. })) => {
                let is_it =
                    |pull: &Pull| pull.state() == PullState::Open && pull.base.branch == *base;
                self.pulls_from(head).await?.into_iter().find(is_it).ok_or(fault)
            }
            answer => answer,
        }
    }

    /// False if the forge will not, as when its branch is gone.
    pub async fn reopen_pull(&self, pull: &Pull) -> Result<bool, Fault> {
        match self.edit_pull(pull, &json!({ "state": "open" })).await {
            Err(Fault::Refused { status: 409 | 412 | 422, .. }) => Ok(false),
            edited => edited.map(|()| true),
        }
    }

    pub async fn edit_pull(&self, pull: &Pull, changes: &Value) -> Result<(), Fault> {
        self.patch::<Value>(&format!("pulls/{}", pull.number), changes).await.map(drop)
    }

    /// The words of those who want changes to the request as it now stands; none if nobody does.
    pub async fn changes_requested(&self, pull: &Pull) -> Result<Option<String>, Fault> {
        let path = format!("pulls/{}/reviews", pull.number);
        let reviews: Vec<Remark> = self.all(&path, &[]).await?;
        let mut words = Vec::new();
        for review in objections(&reviews, &pull.head.sha) {
            if !self.is_insider(&review.author).await? {
                continue;
            }
            words.push(
                review
                    .quote()
                    .unwrap_or_else(|| format!("{} asks for changes.", review.author.name())),
            );
            let comments: Vec<Remark> =
                self.all(&format!("{path}/{}/comments", review.id), &[]).await?;
            words.extend(comments.iter().filter_map(Remark::quote));
        }
        Ok((!words.is_empty()).then(|| words.join("\n")))
    }

    pub async fn last_comments(&self, pull: &Pull) -> Result<String, Fault> {
        let comments: Vec<Remark> =
            self.all(&format!("issues/{}/comments", pull.number), &[]).await?;
        let mut quotes = Vec::new();
        for comment in &comments {
            if self.is_insider(&comment.author).await? {
                quotes.extend(comment.quote());
            }
        }
        Ok(text::join(&quotes[quotes.len().saturating_sub(LAST_COMMENTS)..], "\n"))
    }
}

/// Each reviewer's last verdict counts, and only if it was given on the commit `head`.
fn objections<'a>(reviews: &'a [Remark], head: &str) -> Vec<&'a Remark> {
    let is_verdict = |review: &&Remark| {
        review.asks_for_changes()
            || matches!(review.state.as_deref(), Some("APPROVED" | "DISMISSED"))
    };
    let last: BTreeMap<_, _> =
        reviews.iter().filter(is_verdict).map(|review| (review.author.name(), review)).collect();
    let stands = |review: &&Remark| {
        review.asks_for_changes() && !review.dismissed && review.commit_id.as_deref() == Some(head)
    };
    last.into_values().filter(stands).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reviewers_last_verdict_on_this_commit_objects() {
        let reviews = [
            ("relented", "CHANGES_REQUESTED", "new"),
            ("relented", "APPROVED", "new"),
            ("answered", "CHANGES_REQUESTED", "old"),
            ("firm", "CHANGES_REQUESTED", "new"),
            ("firm", "COMMENTED", "new"),
        ]
        .map(|(login, state, commit)| {
            let review =
                json!({"id": 1, "user": {"login": login}, "state": state, "commit_id": commit});
            serde_json::from_value::<Remark>(review).unwrap()
        });
        let authors: Vec<&str> =
            objections(&reviews, "new").into_iter().map(|it| it.author.name()).collect();
        assert_eq!(authors, ["firm"]);
    }
}
