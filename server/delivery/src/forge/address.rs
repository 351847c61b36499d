//! `[forge]`: which forge, which repository, and where its token comes from.

use reqwest::Url;
use serde::Deserialize;
use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::process::{Argv, Environment};

const GITEA_API: &str = "/api/v1";
const TOKEN_VARIABLES: [&str; 6] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub api: Option<String>,
    /// `OWNER/NAME`.
    pub repo: Option<String>,
    pub token_command: Option<Argv>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    GitHub,
    /// Forgejo's too.
    Gitea,
}

/// A repository on a forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub api: Url,
    pub owner: String,
    pub name: String,
}

impl Settings {
    /// What the settings leave out is taken from the URL of the git remote.
    pub fn address(&self, remote_url: &str) -> Result<Address> {
        let (api, repo) = guess(remote_url).unzip();
        let (Some(api), Some(repo)) = (self.api.clone().or(api), self.repo.clone().or(repo)) else {
            return Err(Error::new("the remote is missing, or its URL names no forge")
                .hint("Set `api` and `repo` under [forge]."));
        };
        let is_api = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.password().is_none()
                && url.username().is_empty()
        };
        let api = Url::parse(api.trim_end_matches('/')).ok().filter(is_api).ok_or_else(|| {
            Error::new("[forge] api is not a plain http or https URL")
                .hint("One looks like https://api.github.com or https://git.example/api/v1.")
        })?;
        match split_repo(&repo) {
            Some((owner, name)) => {
                Ok(Address { api, owner: owner.to_owned(), name: name.to_owned() })
            }
            _ => Err(Error::new(format!("{repo:?} is not a repository's name"))
                .hint("Set [forge] repo to OWNER/NAME.")),
        }
    }

    /// The address that goes with the git remote called `remote`.
    pub async fn locate(&self, git: &Git, remote: &str) -> Result<Address> {
        // `insteadOf` may spell the forge out, or lead past it to a mirror.
        let written =
            git.ask(&["config", &format!("remote.{remote}.url")]).await?.unwrap_or_default();
        let resolved = git.text(&["ls-remote", "--get-url", "--", remote]).await?;
        self.address(&resolved).or_else(|_| self.address(&written))
    }

    /// The default names the host, so that one forge's token never goes to another.
    pub(super) fn token_command(&self, address: &Address) -> Result<Argv> {
        let usual =
            || format!("gh auth token --hostname '{}'", address.site()).parse().map_err(Error::new);
        self.token_command.clone().map_or_else(usual, Ok)
    }

    /// Removes the variables that may hold the token: the usual ones, and any that `token_command` names.
    pub(crate) fn withhold_token(&self, env: &mut Environment) {
        let command = self.token_command.iter().flat_map(Argv::words);
        let named =
            command.flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        let is_needed = |name: &&str| {
            ["HOME", "PATH", "USER", "TMPDIR"].contains(name) || name.starts_with("XDG_")
        };
        named
            .filter(|name| !is_needed(name))
            .chain(TOKEN_VARIABLES)
            .for_each(|name| env.remove(name));
    }
}

/// Keeps the forge's token from a check or an agent, in a project that uses a forge. Another may
/// need the same variables to install its packages.
pub fn withhold_token(project: &crate::Settings, env: &mut Environment) {
    let forge: Settings = project.table("forge").unwrap_or_default();
    let land: serde_json::Value = project.table("land").unwrap_or_default();
    if forge != Settings::default() || land["via"] == "pull-request" {
        forge.withhold_token(env);
    }
}

/// The two parts of `OWNER/NAME`, if each is a plain name.
pub(super) fn split_repo(repo: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    repo.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name))
}

/// The API's URL and `OWNER/NAME`.
fn guess(remote_url: &str) -> Option<(String, String)> {
    let url = match remote_url.split_once(':')? {
        (_, rest) if rest.starts_with("//") => Url::parse(remote_url).ok()?,
        (host, path) if host.len() > 1 && !host.contains('/') => {
            Url::parse(&format!("ssh://{host}/{path}")).ok()?
        }
        _ => return None,
    };
    let path = url.path().trim_end_matches('/').trim_end_matches(".git");
    let (rest, name) = path.rsplit_once('/')?;
    let (prefix, owner) = rest.rsplit_once('/')?;
    let api = match (url.scheme(), url.host_str()?) {
        (_, "github.com" | "www.github.com" | "ssh.github.com") => {
            "https://api.github.com".to_owned()
        }
        (_, host) if host.ends_with(".ghe.com") => format!("https://api.{host}"),
        ("http" | "https", _) => {
            format!("{}{prefix}{GITEA_API}", url.origin().ascii_serialization())
        }
        (_, host) => format!("https://{host}{GITEA_API}"),
    };
    Some((api, format!("{owner}/{name}")))
}

impl Address {
    pub fn dialect(&self) -> Dialect {
        if self.api.path().ends_with(GITEA_API) { Dialect::Gitea } else { Dialect::GitHub }
    }

    /// The host that people visit.
    fn site(&self) -> &str {
        let host = self.api.host_str().unwrap_or_default();
        host.strip_prefix("api.").filter(|_| self.api.path() == "/").unwrap_or(host)
    }

    pub fn repo(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// The number of the pull request at `url`, if that is one of this repository's.
    pub fn pull_number(&self, url: &str) -> Option<u64> {
        let url = Url::parse(url).ok()?;
        let segments: Vec<&str> = url.path_segments()?.collect();
        segments.windows(4).find_map(|found| match found {
            [owner, name, "pull" | "pulls", number]
                if owner.eq_ignore_ascii_case(&self.owner)
                    && name.eq_ignore_ascii_case(&self.name) =>
            {
                number.parse().ok()
            }
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_in_any_spelling_gives_its_forge() {
        for (remote, api, site) in [
            ("git@github.com:ana/shop.git", "https://api.github.com/", "github.com"),
            ("https://x:secret@github.com/ana/shop/", "https://api.github.com/", "github.com"),
            ("ssh://git@ssh.github.com:443/ana/shop.git", "https://api.github.com/", "github.com"),
            ("git@acme.ghe.com:ana/shop", "https://api.acme.ghe.com/", "acme.ghe.com"),
            (
                "ssh://git@git.example:2222/ana/shop.git",
                "https://git.example/api/v1",
                "git.example",
            ),
            (
                "http://u:p@git.example:3000/code/ana/shop.git",
                "http://git.example:3000/code/api/v1",
                "git.example",
            ),
        ] {
            let address = Settings::default().address(remote).unwrap();
            assert_eq!(
                (address.api.as_str(), address.site(), &*address.repo()),
                (api, site, "ana/shop")
            );
        }
    }

    #[test]
    fn a_folder_is_no_forge() {
        for remote in ["/srv/ana/shop.git", "../shop", "C:/ana/shop", "file:///srv/ana/shop"] {
            assert!(Settings::default().address(remote).is_err(), "{remote}");
        }
    }

    #[test]
    fn only_this_repositorys_pull_requests_have_a_number() {
        let address = Settings::default().address("git@github.com:ana/shop").unwrap();
        assert_eq!(address.pull_number("https://github.com/Ana/shop/pull/12/files#top"), Some(12));
        assert_eq!(address.pull_number("https://github.com/bo/shop/pull/12"), None);
        assert_eq!(address.pull_number("https://github.com/ana/shop/issues/12"), None);
    }

    #[test]
    fn the_variable_that_the_command_reads_is_withheld() {
        let token_command = Some("sh -c 'cat $HOME/x; echo $MINE'".parse().unwrap());
        let mut env: Environment = ["HOME", "MINE", "GH_TOKEN"]
            .map(|name| (name.into(), "x".into()))
            .into_iter()
            .collect();
        Settings { token_command, ..Settings::default() }.withhold_token(&mut env);
        assert_eq!(env.iter().collect::<Vec<_>>(), [("HOME", "x")]);
    }
}
