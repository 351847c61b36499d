//! Who this agent is at which hub: credentials and registration.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::{layout, loose};
use trycore_proto::backlog::Capability;

use super::Agent;
use super::record::Registration;
use crate::credentials::{Credentials, Token};
use crate::link::{Fault, Link};
use crate::outbox::{Owner, Setback};
use crate::setup::EMBEDDED;

/// The version of the protocol that we speak, where no harness is installed to say otherwise.
const HARNESS_VERSION: &str = "0.11.0";
/// What a registration adds to the credentials file.
const LEARNT: &[&str] =
    &["agent_key", "project_id", "poll_interval_s", "lease_ttl_s", "manifest_hash"];

#[derive(Debug, thiserror::Error)]
pub enum RegisterError {
    #[error(
        "the hub calls harness version {ours} incompatible and needs {needed} or later. Upgrade \
         trycore, or the harness whose version is in .claude/.build-harness-version"
    )]
    Incompatible { ours: String, needed: String },
    #[error("cannot register: {0}")]
    Fault(Fault),
}

impl Agent {
    pub fn credentials_file(&self) -> PathBuf {
        self.layout().own(layout::CREDENTIALS)
    }

    pub fn credentials(&self) -> Result<Option<Credentials>> {
        let stored = Credentials::load(&self.credentials_file())?;
        let mut passing = self.passing.lock();
        if stored.is_some() || !self.is_gone() {
            passing.credentials = stored;
        }
        Ok(passing.credentials.clone())
    }

    /// The hub of this worktree, even while it has no token.
    pub fn hub(&self) -> Option<String> {
        let credentials = self.credentials().ok().flatten();
        credentials.map(|credentials| credentials.url).or_else(|| self.services.setup.hub.clone())
    }

    /// Whether acting here would need the main clone's token, which a worktree never borrows.
    pub fn lacks_own_identity(&self) -> bool {
        self.layout().worktree.is_linked()
            && !self.services.setup.is_embedded()
            && self.view.record().registration.is_none()
            && !self.credentials_file().exists()
    }

    /// Whom new rows are written for.
    pub fn owner(&self) -> Owner {
        let registration = self.view.record().registration.clone();
        match (self.credentials().ok().flatten(), registration) {
            (Some(credentials), Some(known)) => {
                let agent_key = known.covers(&credentials).then_some(known.agent_key).flatten();
                Owner { hub: credentials.url, agent_key }
            }
            (Some(credentials), None) => {
                Owner { hub: credentials.url, agent_key: credentials.agent_key }
            }
            (None, Some(known)) => Owner { hub: known.hub, agent_key: known.agent_key },
            (None, None) => {
                Owner { hub: self.services.setup.hub.clone().unwrap_or_default(), agent_key: None }
            }
        }
    }

    /// Has the embedded hub mint a token if there is none. Only a caller's request leads here:
    /// background work does not bring back files that someone deleted.
    pub async fn provision(&self) -> Result<()> {
        let needs_token = || self.services.setup.is_embedded() && !self.credentials_file().exists();
        if needs_token() {
            let _hub_lock = self.lock_hub().await;
            if needs_token() {
                self.mint().await?;
                self.outbox.settle(Vec::new(), None).await?;
            }
        }
        Ok(())
    }

    async fn mint(&self) -> Result<()> {
        let token = self.services.network.mint(&self.id).await?;
        Credentials::store(&self.credentials_file(), EMBEDDED, &token)
    }

    /// A link whose token the hub has put a name to, so that no row goes out as another agent.
    pub async fn link(&self) -> Result<Link, Setback> {
        let link = self.unverified_link()?;
        let known = self.view.record().registration.clone();
        if known.as_ref().is_some_and(|known| known.covers(&link.credentials)) {
            return Ok(link);
        }
        match self.register().await {
            Ok(link) => Ok(link),
            // A hub may refuse the asset types, say, and still serve the token that it issued.
            Err(RegisterError::Fault(Fault::Refused(_))) if known.is_none() => Ok(link),
            Err(error) => Err(error.into()),
        }
    }

    fn unverified_link(&self) -> Result<Link, Setback> {
        let missing = || format!("there is no token in {}", layout::CREDENTIALS);
        let credentials = self.credentials().map_err(|error| error.to_string());
        let credentials = credentials
            .and_then(|found| found.ok_or_else(missing))
            .map_err(|cause| Setback::Unauthorized { cause })?;
        Ok(Link { network: self.services.network.clone(), credentials })
    }

    /// Registers the stored token, and keeps what the hub says of it.
    pub async fn register(&self) -> Result<Link, RegisterError> {
        let mut link = self.unverified_link()?;
        let mut reply = self.introduce(&link).await;
        let unknown = matches!(
            reply,
            Err(RegisterError::Fault(Fault::Setback(Setback::Unauthorized { .. })))
        );
        if unknown && link.credentials.url == EMBEDDED {
            self.mint().await.map_err(Setback::from)?;
            link = self.unverified_link()?;
            reply = self.introduce(&link).await;
        }
        self.keep_registration(&link.credentials, &reply?).map_err(Setback::from)?;
        Ok(self.unverified_link()?)
    }

    /// Tries a token at a hub, and stores both if `admit` accepts the agent's key.
    pub async fn enrol<E: From<RegisterError> + From<Error>>(
        &self,
        url: &str,
        token: Token,
        admit: impl FnOnce(Option<&str>) -> Result<(), E>,
    ) -> Result<(), E> {
        let _hub_lock = self.lock_hub().await;
        let credentials = Credentials::new(url, token);
        let link = Link { network: self.services.network.clone(), credentials };
        let reply = self.introduce(&link).await?;
        admit(loose::text(&reply["agent_key"]).as_deref())?;
        Credentials::store(
            &self.credentials_file(),
            &link.credentials.url,
            &link.credentials.token,
        )?;
        Ok(self.keep_registration(&link.credentials, &reply)?)
    }

    async fn introduce(&self, link: &Link) -> Result<Value, RegisterError> {
        let ours = self.harness_version();
        let body = json!({ "harness_version": ours, "asset_types": self.asset_types().unwrap_or_default() });
        match link.post("/agents/register", body).await {
            Ok(reply) if reply.is_object() => Ok(reply),
            Ok(_) => {
                Err(Setback::transient("the reply to the registration is not an object").into())
            }
            Err(Fault::Refused(refusal))
                if refusal.code().as_deref() == Some("incompatible_version") =>
            {
                let needed = loose::text(refusal.field("min_version"));
                Err(RegisterError::Incompatible {
                    ours,
                    needed: needed.unwrap_or("a newer one".into()),
                })
            }
            Err(Fault::Refused(mut refusal)) if refusal.is_no_route() => {
                refusal.reason += ". Check the hub's URL, which usually ends in /api/orchestrator";
                Err(RegisterError::Fault(Fault::Refused(refusal)))
            }
            Err(fault) => Err(RegisterError::Fault(fault)),
        }
    }

    fn keep_registration(&self, credentials: &Credentials, reply: &Value) -> Result<()> {
        let path = self.credentials_file();
        if !path.exists() {
            return Err(Error::new(format!("{} was deleted", path.display())));
        }
        let learnt = LEARNT.iter().filter(|key| !reply[**key].is_null());
        files::merge(&path, learnt.map(|key| (*key, reply[*key].clone())).collect(), Kind::Secret)?;
        self.remember(|record| {
            Arc::make_mut(&mut record.projection).capabilities = Capability::announced_in(reply);
            record.registration = Some(Registration {
                hub: credentials.url.clone(),
                token_fingerprint: credentials.token.fingerprint(),
                agent_key: loose::text(&reply["agent_key"]).or(credentials.agent_key.clone()),
            });
        });
        Ok(())
    }

    fn harness_version(&self) -> String {
        let installed = self.layout().first_existing(layout::HARNESS_VERSION);
        let installed = installed.and_then(|path| files::read_text(&path).ok());
        let version = installed.map(|text| text.split_whitespace().collect::<String>());
        version.filter(|version| !version.is_empty()).unwrap_or_else(|| HARNESS_VERSION.to_owned())
    }

    pub fn asset_types(&self) -> Result<Vec<Value>> {
        let Some(path) = self.layout().first_existing(layout::ASSET_TYPES) else {
            return Ok(vec![]);
        };
        let file: Value = files::read_json(&path)?.unwrap_or_default();
        Ok(loose::items(&file["types"]).to_vec())
    }
}

impl Registration {
    fn covers(&self, credentials: &Credentials) -> bool {
        self.hub == credentials.url && self.token_fingerprint == credentials.token.fingerprint()
    }
}

impl From<Setback> for RegisterError {
    fn from(setback: Setback) -> RegisterError {
        RegisterError::Fault(setback.into())
    }
}

impl From<RegisterError> for Setback {
    fn from(error: RegisterError) -> Setback {
        match error {
            RegisterError::Fault(Fault::Setback(setback)) => setback,
            other => Setback::transient(other),
        }
    }
}
