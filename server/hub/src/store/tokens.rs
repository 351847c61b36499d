//! Tokens, of which only the hash is kept.

use super::{Tx, encode, params};
use crate::error::Result;
use crate::model::access::Token;

impl Tx<'_> {
    pub fn token(&mut self, sha256: &str) -> Result<Option<Token>> {
        self.one("SELECT doc FROM tokens WHERE sha256 = ?1", &params![sha256])
    }

    /// The tokens of a project's agents, or with no project those of the admins. Oldest first.
    pub fn tokens(&mut self, project: Option<&str>) -> Result<Vec<Token>> {
        let mut tokens: Vec<Token> = match project {
            Some(project) => {
                self.all("SELECT doc FROM tokens WHERE project = ?1", &params![project])
            }
            None => self.all("SELECT doc FROM tokens WHERE project IS NULL", &[]),
        }?;
        tokens.sort_by_key(|token| token.info.created_at);
        Ok(tokens)
    }

    pub fn save_token(&mut self, token: &Token) -> Result<()> {
        let sql = "INSERT INTO tokens (sha256, project, doc) VALUES (?1, ?2, ?3)
                   ON CONFLICT (sha256) DO UPDATE SET doc = excluded.doc";
        let doc = encode(token)?;
        self.execute(sql, &params![&token.sha256, token.info.project.as_deref(), &doc]).map(drop)
    }
}
