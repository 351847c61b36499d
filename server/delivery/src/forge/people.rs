//! Who belongs to a repository. Anyone can write on a public one, and agents act on what they read.

use std::collections::HashSet;

use serde::Deserialize;

use super::address::Dialect;
use super::client::{Client, Fault};

/// How GitHub marks those who belong to a repository.
const INSIDERS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

/// Who wrote an issue, a review or a comment.
#[derive(Clone, Debug, Deserialize)]
pub struct Author {
    user: Option<User>,
    author_association: Option<String>,
    /// Gitea files what it took over from another forge under whoever did that.
    original_author: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct User {
    login: String,
}

impl Author {
    pub fn name(&self) -> &str {
        self.elsewhere().or(self.login()).unwrap_or("someone")
    }

    fn login(&self) -> Option<&str> {
        self.user.as_ref().map(|user| user.login.as_str())
    }

    fn elsewhere(&self) -> Option<&str> {
        self.original_author.as_deref().filter(|name| !name.is_empty())
    }

    /// An app on GitHub, which only an insider can have installed.
    pub(super) fn is_app(&self) -> bool {
        self.login().is_some_and(|login| login.ends_with("[bot]"))
    }
}

impl Client {
    /// Whether the author owns the repository, or is one of its members or collaborators.
    pub async fn is_insider(&self, author: &Author) -> Result<bool, Fault> {
        match (self.address().dialect(), author.login()) {
            (Dialect::GitHub, _) => {
                Ok(author.author_association.as_deref().is_some_and(|it| INSIDERS.contains(&it)))
            }
            (Dialect::Gitea, Some(login)) if author.elsewhere().is_none() => {
                Ok(self.insiders.get_or_try_init(|| self.list_insiders()).await?.contains(login))
            }
            (Dialect::Gitea, _) => Ok(false),
        }
    }

    /// Gitea's collaborators lack the owner and the teams, who are among those it can assign.
    async fn list_insiders(&self) -> Result<HashSet<String>, Fault> {
        let mut users: Vec<User> = self.get("assignees", &[]).await?;
        users.extend(self.all::<User>("collaborators", &[]).await?);
        Ok(users.into_iter().map(|user| user.login).collect())
    }
}
