//! The hub that the daemon carries. It is opened on first use and served on the daemon's socket.

use std::path::{Path, PathBuf};

use axum::Router;
use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;
use trycore_base::error::{Error, Result};
use trycore_base::{clock, platform};
use trycore_hub::{AdminAccess, Hub, Options};
use trycore_worker::credentials::Token;
use trycore_worker::link::Mint;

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

    pub async fn router(&self) -> Result<Router> {
        Ok(self.open().await?.1.clone())
    }
}

impl Mint for EmbeddedHub {
    fn mint<'a>(&'a self, agent_key: &'a str) -> BoxFuture<'a, Result<Token>> {
        Box::pin(async move {
            let (hub, agent_key) = (self.get().await?, agent_key.to_owned());
            let minted = tokio::task::spawn_blocking(move || hub.mint_agent_token(&agent_key));
            Token::parse(&minted.await.map_err(Error::new)?.map_err(Error::new)?)
        })
    }
}
