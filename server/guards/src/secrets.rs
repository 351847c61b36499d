//! Which files hold secrets. A name is enough for most, so the usual call looks at no file.

use std::path::{Path, PathBuf};

use strum::Display;

use crate::args::among;
use crate::paths;
use crate::text::fits;

/// With one of these between its dots, a file is an example or code.
const PUBLIC_PARTS: &str = "example examples sample template tmpl tpl dist defaults schema pub \
    md js cjs mjs ts py rb go rs";
const KEY_NAMES: &str = "id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk";
const KEY_STORES: &str = "p12 pfx ppk jks keystore";
const PUBLIC_IN_SSH: &str = "config known_hosts known_hosts.old authorized_keys allowed_signers";
/// The ends of paths, wherever the home folder is. A folder is here since it can be taken whole.
const LOGINS: &str = ".aws .aws/credentials .kube .kube/config \
    .azure/accessTokens.json .azure/msal_token_cache.json .azure/service_principal_entries.json \
    .docker/config.json .config/gh gh/hosts.yml glab-cli/config.yml .config/tea/config.yml \
    .git-credentials .config/git/credentials .netrc _netrc .pgpass .pypirc .vault-token \
    .cargo/credentials .cargo/credentials.toml .terraform.d/credentials.tfrc.json \
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json opencode/auth.json";
/// All that these hold is a login.
const LOGIN_FOLDERS: &str = ".aws/sso .config/gcloud";
const TOKEN: &str = ".claude/state/runtime.credentials";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Secret {
    #[strum(to_string = "an environment's secrets")]
    Environment,
    #[strum(to_string = "a private key")]
    Key,
    #[strum(to_string = "a login")]
    Login,
    #[strum(to_string = "the hub's token")]
    Token,
}

/// The files of a worktree that may hold secrets, and that `git add -A` would commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UncommittedSecrets {
    pub(crate) paths: Vec<PathBuf>,
    /// Whether nothing but the agent's calls can have added to them since they were listed.
    pub is_current: bool,
}

impl UncommittedSecrets {
    /// Takes the absolute paths of all uncommitted files.
    pub fn among(uncommitted: impl IntoIterator<Item = PathBuf>) -> UncommittedSecrets {
        let paths = uncommitted.into_iter().filter(|path| may_be_secret(path)).collect();
        UncommittedSecrets { paths, is_current: false }
    }
}

/// By its name alone, which may be a pattern.
pub fn may_be_secret(path: &Path) -> bool {
    by_name(path).is_some()
}

/// What the file holds. It is read only if its name leaves that open.
pub fn held_by(path: &Path) -> Option<Secret> {
    let secret = by_name(path)?;
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let is_secret = match name.rsplit('.').next()? {
        "pem" | "key" => {
            // A filter of `jq` can look like such a name.
            let is_likely = name.contains("key") && !name.starts_with('.') || name.contains('*');
            paths::read(path).map_or(is_likely, |text| !is_certificate(&text))
        }
        "npmrc" => paths::read(path).is_some_and(|text| text.lines().any(is_npm_login)),
        // Python's virtual environments are given that name too.
        "env" => !path.is_dir(),
        _ => true,
    };
    is_secret.then_some(secret)
}

fn is_certificate(text: &str) -> bool {
    text.contains("-----BEGIN") && !text.contains("PRIVATE KEY")
}

fn is_npm_login(line: &str) -> bool {
    (line.contains("_auth") || line.contains("_password")) && !line.contains("${")
}

fn by_name(path: &Path) -> Option<Secret> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    if name.split('.').skip(1).any(|part| among(part, PUBLIC_PARTS)) {
        return None;
    }
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name.as_str(), ""));
    let is_below = |folders: &str| {
        folders.split(' ').any(|folder| path.ancestors().any(|above| ends_with(above, folder)))
    };
    let is_environment = extension == "env" && !among(stem, PUBLIC_PARTS)
        || name.starts_with(".env.")
        || name.starts_with(".e") && fits(&name, &['*'], ".env");
    let is_key = among(&name, KEY_NAMES)
        || among(extension, KEY_STORES)
        || among(extension, "pem key")
        || is_below(".ssh .gnupg") && !among(&name, PUBLIC_IN_SSH);
    let whole = if name == "*" { path.parent()? } else { path };
    if is_environment {
        Some(Secret::Environment)
    } else if is_key {
        Some(Secret::Key)
    } else if path.ends_with(TOKEN) {
        Some(Secret::Token)
    } else {
        let is_login = LOGINS.split(' ').any(|login| ends_with(whole, login));
        (is_login || name == ".npmrc" || is_below(LOGIN_FOLDERS)).then_some(Secret::Login)
    }
}

/// The last byte settles nearly every comparison, and the usual hook makes dozens.
fn ends_with(path: &Path, end: &str) -> bool {
    let last = path.as_os_str().as_encoded_bytes().last();
    (last == end.as_bytes().last() || matches!(last, Some(b'/' | b'\\' | b'.')))
        && path.ends_with(end)
}
