//! `runtime.credentials`: the only place on disk that holds a hub's token.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind, Object};
use trycore_base::text;

/// A secret. It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Token(String);

impl Token {
    pub fn parse(text: &str) -> Result<Token> {
        let token = text.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::new("a token is one word of printable ASCII, and this is not one"));
        }
        Ok(Token(token.to_owned()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// `text` without this token, which a hub or a proxy may quote in an error.
    pub fn redact(&self, text: &str) -> String {
        // A very short token would match ordinary words, and protects nothing.
        if self.0.len() < 8 { text.to_owned() } else { text.replace(&self.0, "[token]") }
    }

    /// Tells tokens apart without giving them away.
    pub fn fingerprint(&self) -> String {
        text::sha256(&self.0)[..16].to_owned()
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

#[derive(Clone, Debug)]
pub struct Credentials {
    pub url: String,
    pub token: Token,
    pub agent_key: Option<String>,
    pub project_id: Option<String>,
    pub lease_ttl_s: Option<f64>,
    pub manifest_hash: Option<String>,
}

impl Credentials {
    /// Credentials that no hub has seen yet.
    pub fn new(url: &str, token: Token) -> Credentials {
        let url = url.trim().trim_end_matches('/').to_owned();
        Credentials {
            url,
            token,
            agent_key: None,
            project_id: None,
            lease_ttl_s: None,
            manifest_hash: None,
        }
    }

    /// None if the file is missing, or lacks the URL or the token.
    pub fn load(path: &Path) -> Result<Option<Credentials>> {
        // Read as any JSON first, because an error about a wrong type quotes the value.
        let Some(file) = files::read_json::<Value>(path)? else { return Ok(None) };
        let field = |key: &str| trycore_base::loose::text(&file[key]);
        let (Some(url), Some(token)) = (field("runtime_url"), field("project_token")) else {
            return Ok(None);
        };
        let token = Token::parse(&token).map_err(|error| files::unparsable(path, error))?;
        Ok(Some(Credentials {
            agent_key: field("agent_key"),
            project_id: field("project_id"),
            lease_ttl_s: file["lease_ttl_s"].as_f64(),
            manifest_hash: field("manifest_hash"),
            ..Credentials::new(&url, token)
        }))
    }

    /// Stores a token, and drops what was learnt under another.
    pub fn store(path: &Path, url: &str, token: &Token) -> Result<()> {
        let unchanged = Credentials::load(path)?.is_some_and(|c| c.url == url && c.token == *token);
        let mut file: Object = files::read_json(path).ok().flatten().unwrap_or_default();
        if !unchanged {
            file.retain(|key, _| !matches!(key.as_str(), "agent_key" | "project_id"));
            file.insert("runtime_url".to_owned(), json!(url));
            file.insert("project_token".to_owned(), json!(token.reveal()));
        }
        files::write(path, files::pretty(&file), Kind::Secret)
    }
}
