//! The hub that the daemon carries. It is opened on first use and served on the daemon's socket.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::future::join_all;
use tokio::sync::OnceCell;
use tower::ServiceExt;
use trycore_base::error::{Error, Result};
use trycore_base::{clock, platform};
use trycore_hub::{AdminAccess, Hub, Options};

use super::Daemon;
use crate::credentials::Token;
use crate::outbox::Urgency;
use crate::settings::Mode;

const CATCH_UP_PATIENCE: Duration = Duration::from_secs(10);

pub struct EmbeddedHub {
    database: PathBuf,
    opened: OnceCell<(Hub, Router)>,
}

impl EmbeddedHub {
    pub fn at(state_dir: &Path) -> EmbeddedHub {
        EmbeddedHub { database: state_dir.join("hub.db"), opened: OnceCell::new() }
    }

    async fn open(&self) -> Result<&(Hub, Router)> {
        let database = self.database.clone();
        let open = move || {
            let created = platform::private_file().create(true).append(true).open(&database);
            drop(created.map_err(Error::io("write", &database))?);
            let mut options = Options::default();
            options.lease_ttl =
                clock::seconds_from_env("TRYCORE_LEASE_TTL_S").unwrap_or(options.lease_ttl);
            let failed = |error| Error::new(format!("cannot open {}: {error}", database.display()));
            let hub = Hub::open(&database, options).map_err(failed)?;
            Ok((hub.clone(), hub.router(AdminAccess::Owner)))
        };
        self.opened
            .get_or_try_init(async || {
                tokio::task::spawn_blocking(open).await.map_err(Error::new)?
            })
            .await
    }

    pub async fn get(&self) -> Result<Hub> {
        Ok(self.open().await?.0.clone())
    }

    pub async fn mint(&self, agent_key: &str) -> Result<Token> {
        let (hub, agent_key) = (self.get().await?, agent_key.to_owned());
        let minted = tokio::task::spawn_blocking(move || hub.mint_agent_token(&agent_key));
        Token::parse(&minted.await.map_err(Error::new)?.map_err(Error::new)?)
    }
}

impl Daemon {
    /// Gives the embedded hub every queued act and every agent its latest word, so that a person
    /// who looks or decides there and the agents' guards agree at once.
    pub async fn catch_up_with_hub(&self) {
        let agents = self.agents().into_iter().filter(|agent| {
            agent.settings().mode != Mode::Legacy && agent.credentials_file().exists()
        });
        let each = agents.map(async |agent| {
            if agent.load().await.is_ok() && agent.drain(Urgency::Flush).await.is_ok() {
                let _ = agent.refresh().await;
            }
        });
        self.errand(CATCH_UP_PATIENCE, join_all(each.collect::<Vec<_>>())).await;
    }
}

pub async fn prepare(State(daemon): State<Arc<Daemon>>) -> Result<axum::Json<()>> {
    if !daemon.setup.is_embedded() {
        return Err(Error::new("this repository does not use the embedded hub")
            .hint("Name its hub with --url, and set TRYCORE_ADMIN_TOKEN."));
    }
    daemon.hub.open().await?;
    daemon.catch_up_with_hub().await;
    Ok(axum::Json(()))
}

/// Hands a request under `/api` to the hub.
pub async fn forward(
    State(daemon): State<Arc<Daemon>>,
    request: Request,
) -> Result<Response, (axum::http::StatusCode, String)> {
    let is_decision = request.uri().path().starts_with("/api/admin") && !request.method().is_safe();
    let unavailable =
        |error: Error| (axum::http::StatusCode::SERVICE_UNAVAILABLE, error.to_string());
    let router = daemon.hub.open().await.map_err(unavailable)?.1.clone();
    // The path parameters of our own route would be mistaken for the hub's.
    let (mut parts, body) = request.into_parts();
    parts.extensions.clear();
    let Ok(response) = router.oneshot(Request::from_parts(parts, body)).await;
    if is_decision && response.status().is_success() {
        daemon.catch_up_with_hub().await;
    }
    Ok(response)
}
