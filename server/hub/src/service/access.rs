//! Minting, checking and revoking tokens.

use trycore_proto::backlog::WORKER_MARK;
use uuid::Uuid;

use super::audit;
use super::requests::NewToken;
use super::views::MintedToken;
use crate::error::{Error, Result, require};
use crate::hub::{Bearer, Hub, Person};
use crate::model::access::{Token, TokenInfo};
use crate::model::log::AuditEntry;
use crate::model::{limits, sha256};
use crate::store::{Access, Tx};

impl Hub {
    /// A new token for an agent of the default project. It replaces the agent's earlier ones.
    pub fn mint_agent_token(&self, agent_key: &str) -> Result<String> {
        let request = NewToken { name: Some(agent_key.to_owned()), admin: false };
        Ok(self.create_token(&Person::owner(), request)?.token)
    }

    /// A new token, which replaces the earlier ones of the same agent or admin.
    pub fn create_token(&self, person: &Person, request: NewToken) -> Result<MintedToken> {
        let (kind, project) =
            if request.admin { ("admin", None) } else { ("agent", Some(&*person.project)) };
        let random = || Uuid::new_v4().simple().to_string();
        let name = request.name.unwrap_or_else(|| format!("{kind}-{}", &random()[..8]));
        limits::line("the name", &name)?;
        let secret = format!("trycore_{kind}_{}{}", random(), random());
        self.write(&person.project, |work| {
            let token = Token::new(&secret, &name, project, work.tx.now);
            replace_token(work.tx, &person.name, &token)?;
            Ok(MintedToken { token: secret, info: token.info })
        })
    }

    /// Makes `secret` the token of the admin named `admin`, unless the hub has seen it before:
    /// a revoked token stays revoked. Returns whether it opens the admin routes.
    pub fn install_admin_token(&self, secret: &str) -> Result<bool> {
        require!(
            !secret.is_empty() && secret.chars().all(|c| c.is_ascii_graphic()),
            "an admin token is printable ASCII with no spaces"
        );
        self.write(&Person::owner().project, |work| match work.tx.token(&sha256(secret))? {
            Some(known) => Ok(known.is_valid() && known.info.project.is_none()),
            None => {
                let token = Token::new(secret, "admin", None, work.tx.now);
                replace_token(work.tx, "hub", &token).map(|()| true)
            }
        })
    }

    /// The tokens of the admins, then those of the project's agents.
    pub fn tokens(&self, person: &Person) -> Result<Vec<TokenInfo>> {
        self.read(&person.project, |work| {
            Ok(visible_tokens(work.tx, person)?.into_iter().map(|token| token.info).collect())
        })
    }

    /// Revokes the valid tokens that have this id or name, unless that leaves no admin.
    pub fn revoke_token(&self, person: &Person, id_or_name: &str) -> Result<Vec<TokenInfo>> {
        self.write(&person.project, |work| {
            let valid = visible_tokens(work.tx, person)?.into_iter().filter(Token::is_valid);
            let (tokens, kept): (Vec<_>, Vec<_>) =
                valid.partition(|token| [&*token.info.id, &token.info.name].contains(&id_or_name));
            let has_admin = |tokens: &[Token]| tokens.iter().any(|it| it.info.project.is_none());
            if has_admin(&tokens) && !has_admin(&kept) {
                let message = "that is the last admin's token; first make another with \
                               `trycore hub token create NAME --admin`";
                return Err(Error::conflict("last_admin", message));
            }
            if tokens.is_empty() {
                return Err(Error::NotFound(format!(
                    "no valid token has the id or name {id_or_name}"
                )));
            }
            tokens.into_iter().map(|token| revoke(work.tx, &person.name, token)).collect()
        })
    }

    /// Whose token this is. One without a project is an admin's. An agent's, followed by `~NAME`,
    /// is that of the agent's worker of that name.
    pub fn authenticate(&self, secret: &str) -> Result<TokenInfo> {
        let find = |secret| {
            let token = self.transact(Access::Glance, |tx| tx.token(&sha256(secret)))?;
            token.filter(Token::is_valid).map(|token| token.info).ok_or(Error::Unauthorized)
        };
        match (find(secret), secret.rsplit_once(WORKER_MARK)) {
            (Err(Error::Unauthorized), Some((secret, worker))) => {
                let token = find(secret)?;
                if token.project.is_none() || limits::name("the worker", worker).is_err() {
                    return Err(Error::Unauthorized);
                }
                Ok(TokenInfo { name: format!("{}{WORKER_MARK}{worker}", token.name), ..token })
            }
            (found, _) => found,
        }
    }

    /// Records that an agent reached beyond its rights, and returns the refusal.
    pub(crate) fn forbid(&self, agent: &Bearer, what: &str) -> Error {
        let audited =
            self.write(&agent.project, |work| work.audit(&agent.key, "access.denied", what));
        audited
            .err()
            .unwrap_or_else(|| Error::Forbidden(format!("an agent's token does not reach {what}")))
    }

    /// The latest entries about the project and about the hub itself, oldest first.
    pub fn audit_log(&self, person: &Person, limit: u32) -> Result<Vec<AuditEntry>> {
        self.read(&person.project, |work| work.tx.audit(&person.project, true, limit.into()))
    }
}

fn visible_tokens(tx: &mut Tx, person: &Person) -> Result<Vec<Token>> {
    Ok([tx.tokens(None)?, tx.tokens(Some(&person.project))?].concat())
}

fn replace_token(tx: &mut Tx, actor: &str, token: &Token) -> Result<()> {
    let TokenInfo { id, name, project, .. } = &token.info;
    for earlier in tx.tokens(project.as_deref())? {
        if earlier.is_valid() && earlier.info.name == *name {
            revoke(tx, actor, earlier)?;
        }
    }
    tx.save_token(token)?;
    audit(tx, project.as_deref(), actor, "token.created", format!("{id} for {name}"))
}

fn revoke(tx: &mut Tx, actor: &str, mut token: Token) -> Result<TokenInfo> {
    token.info.revoked_at = Some(tx.now);
    tx.save_token(&token)?;
    let TokenInfo { id, name, project, .. } = &token.info;
    audit(tx, project.as_deref(), actor, "token.revoked", format!("{id} of {name}"))?;
    Ok(token.info)
}
