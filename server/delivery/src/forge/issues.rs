//! Issues: reading them, and keeping one comment on each.

use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::address::{self, Address, Dialect};
use super::client::{Client, Fault, MAX_PAGES};
use super::people::Author;

const SCHEME: &str = "issues:";
/// Ends our comment, so that any clone finds it again.
const STAMP: &str = "<!-- trycore:status -->";

#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    pub title: String,
    pub body: Option<String>,
    #[serde(flatten)]
    pub author: Author,
    state: String,
    labels: Option<Vec<Label>>,
    milestone: Option<Milestone>,
    pull_request: Option<IgnoredAny>,
    issue_dependencies_summary: Option<Links>,
}

#[derive(Clone, Debug, Deserialize)]
struct Label {
    name: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Milestone {
    title: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Links {
    total_blocked_by: u64,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    #[serde(flatten)]
    author: Author,
}

/// The issue that an epic was made of. It displays as `OWNER/NAME#N`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IssueRef {
    repo: String,
    pub number: u64,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// Both forges count a pull request as an issue.
    pub fn is_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().flatten().any(|label| label.name.to_lowercase() == name.to_lowercase())
    }

    pub fn has_milestone(&self, title: &str) -> bool {
        self.milestone.as_ref().is_some_and(|it| it.title.to_lowercase() == title.to_lowercase())
    }

    /// Whether both are in one repository. Their addresses end in `/KIND/NUMBER`.
    pub fn is_beside(&self, other: &Issue) -> bool {
        self.url.rsplitn(3, '/').last() == other.url.rsplitn(3, '/').last()
    }
}

impl Comment {
    fn text(&self) -> &str {
        self.body.as_deref().unwrap_or_default().trim_end()
    }
}

impl IssueRef {
    /// How the source of every epic from this repository's issues begins, before `#N`.
    pub fn origin(address: &Address) -> String {
        format!("{SCHEME}{}", address.repo().to_lowercase())
    }

    /// Reads an epic's source, such as `issues:ana/shop#12`.
    pub fn of(source: Option<&str>) -> Option<IssueRef> {
        let (repo, number) = source?.strip_prefix(SCHEME)?.split_once('#')?;
        address::split_repo(repo)?;
        Some(IssueRef { repo: repo.to_owned(), number: number.parse().ok()? })
    }

    pub fn is_at(&self, address: &Address) -> bool {
        self.repo == address.repo().to_lowercase()
    }

    /// The words that close the issue, for a commit or a pull request in the repository `home`.
    pub fn closing(&self, home: Option<&Address>) -> String {
        match home.filter(|home| self.is_at(home)) {
            Some(_) => format!("Closes #{}", self.number),
            None => format!("Closes {self}"),
        }
    }
}

impl fmt::Display for IssueRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}#{}", self.repo, self.number)
    }
}

impl Fault {
    /// Whether what was asked for never existed, or was deleted or moved.
    pub fn is_gone(&self) -> bool {
        matches!(self, Fault::Refused { status: 301 | 404 | 410, .. })
    }
}

impl Client {
    /// The open issues that have `label`, with no pull request among them.
    pub async fn open_issues(&self, label: Option<&str>) -> Result<Vec<Issue>, Fault> {
        let mut query = vec![("state", "open")];
        query.push(match self.address().dialect() {
            // With the oldest first, an issue that is opened meanwhile moves no other to a new page.
            Dialect::GitHub => ("direction", "asc"),
            Dialect::Gitea => ("type", "issues"),
        });
        // A comma would part two labels.
        query.extend(label.filter(|label| !label.contains(',')).map(|label| ("labels", label)));
        let mut issues: Vec<Issue> = self.all("issues", &query).await?;
        // Asked for a label that it does not know, Gitea lists every issue.
        issues.retain(|it| !it.is_pull_request() && label.is_none_or(|label| it.has_label(label)));
        Ok(issues)
    }

    /// An issue or a pull request; none if it is gone.
    pub async fn issue(&self, number: u64) -> Result<Option<Issue>, Fault> {
        match self.get::<Issue>(&format!("issues/{number}"), &[]).await {
            Err(fault) if fault.is_gone() => Ok(None),
            issue => issue.map(Some),
        }
    }

    /// What the forge's own links say that `issue` waits for, open or not, in any repository.
    pub async fn blockers(&self, issue: &Issue) -> Result<Vec<Issue>, Fault> {
        let list = format!("issues/{}/dependencies", issue.number);
        let listed = match (self.address().dialect(), &issue.issue_dependencies_summary) {
            (Dialect::Gitea, _) => self.until_nothing_is_new(&list).await,
            (Dialect::GitHub, Some(Links { total_blocked_by: 1.. })) => {
                self.all(&format!("{list}/blocked_by"), &[]).await
            }
            (Dialect::GitHub, _) => return Ok(Vec::new()),
        };
        match listed {
            // A repository may have them turned off.
            Err(fault) if fault.is_gone() => Ok(Vec::new()),
            blockers => blockers,
        }
    }

    /// For a list that Gitea cuts into pages with no link and no count.
    async fn until_nothing_is_new(&self, list: &str) -> Result<Vec<Issue>, Fault> {
        let mut issues: Vec<Issue> = Vec::new();
        for page in 1..=MAX_PAGES {
            let query = [("limit", "50"), ("page", &page.to_string())];
            let mut more = self.get::<Option<Vec<Issue>>>(list, &query).await?.unwrap_or_default();
            more.retain(|new| issues.iter().all(|known| known.url != new.url));
            if more.is_empty() {
                break;
            }
            issues.extend(more);
        }
        Ok(issues)
    }

    /// Has our one comment on an issue say `text`, which is sent as it is: see [`super::words`].
    /// It looks before it writes, so it may be called again after any fault. Returns the comment's
    /// id, which `known` is if an earlier call gave it.
    pub async fn keep_comment(
        &self,
        number: u64,
        known: Option<u64>,
        text: &str,
    ) -> Result<u64, Fault> {
        let (list, body) = (format!("issues/{number}/comments"), format!("{text}\n\n{STAMP}"));
        let sent = json!({ "body": body });
        for comment in self.all::<Comment>(&list, &[]).await? {
            if known != Some(comment.id) && !self.is_ours(&comment).await? {
                continue;
            }
            if comment.text() != body {
                self.patch::<Value>(&format!("issues/comments/{}", comment.id), &sent).await?;
            }
            return Ok(comment.id);
        }
        self.post::<Comment>(&list, &sent).await.map(|comment| comment.id)
    }

    /// A stranger can copy the stamp, and a reply may quote it.
    async fn is_ours(&self, comment: &Comment) -> Result<bool, Fault> {
        Ok(comment.text().lines().last() == Some(STAMP)
            && (comment.author.is_app() || self.is_insider(&comment.author).await?))
    }
}
