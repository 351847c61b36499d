//! `hub serve`: the hub that the daemon embeds, over TCP for a team.

use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use trycore_base::error::{Error, Result};
use trycore_base::{http, platform};
use trycore_hub::{Hub, Options, Person};

use super::admin::{TOKEN_VARIABLE, token_from_env};
use super::tls;
use crate::cli::output;

/// How long a client has for its handshake or its headers, and a request to finish at shutdown.
const PATIENCE: Duration = Duration::from_secs(30);
const YEAR_S: u64 = 365 * 24 * 3600;

#[derive(Debug, clap::Args)]
#[command(after_help = "TRYCORE_ADMIN_TOKEN sets the token of the admin named `admin`.")]
pub struct Args {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: String,
    /// A SQLite file, or a postgres:// URL that replicas may share
    #[arg(long, value_name = "PATH|URL", env = "TRYCORE_DATABASE", hide_env_values = true)]
    database: String,
    /// Seconds that a lease lasts unless it is renewed
    #[arg(long, value_name = "S", env = "TRYCORE_LEASE_TTL_S", default_value_t = 300)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=YEAR_S))]
    lease_ttl: u64,
    /// Requests a second that one token may make; 0 for no limit
    #[arg(long, value_name = "N", env = "TRYCORE_RATE_LIMIT", default_value_t = 500)]
    rate_limit: u32,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl Args {
    pub async fn run(self, json: bool) -> Result<()> {
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
        http::install_crypto();
        let terminated = platform::terminated();
        let files = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        let tls = files.map(|(certificate, key)| tls::acceptor(certificate, key)).transpose()?;
        let cannot_listen = |error| {
            Error::new(format!("cannot listen on {}: {error}", self.listen))
                .hint("Give --listen a free HOST:PORT.")
        };
        let listener = TcpListener::bind(&self.listen).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let hub = tokio::task::spawn_blocking(move || self.open()).await.map_err(Error::new)??;

        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        output::print(if json { json!({ "url": url }).to_string() } else { url.clone() });
        tracing::info!("agents connect with `trycore init --runtime-url {url}/api/orchestrator`");
        tracing::info!("admins sign in at {url}/console");
        if tls.is_none() && !address.ip().is_loopback() {
            tracing::warn!("tokens cross the network unencrypted; give --tls-cert and --tls-key");
        }
        serve(listener, tls, hub.served_router(), terminated).await;
        Ok(())
    }

    fn open(&self) -> Result<Hub> {
        let options = Options {
            lease_ttl: Duration::from_secs(self.lease_ttl),
            rate_limit: Some(self.rate_limit).filter(|limit| *limit > 0),
            ..Options::default()
        };
        let hub = match self.database.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                Hub::connect(&self.database, options).map_err(unreachable_database)?
            }
            // SQLite would take an empty name for a database that vanishes at exit.
            None if !self.database.is_empty() => {
                Hub::open(Path::new(&self.database), options).map_err(Error::new)?
            }
            _ => return Err(Error::new("--database is a file's path or a postgres:// URL")),
        };
        if let Some(token) = token_from_env()
            && !hub.install_admin_token(&token).map_err(Error::new)?
        {
            tracing::warn!(
                "{TOKEN_VARIABLE} was revoked or is an agent's, so it opens no admin route"
            );
        }
        let tokens = hub.tokens(&Person::owner()).map_err(Error::new)?;
        if !tokens.iter().any(|token| token.project.is_none() && token.revoked_at.is_none()) {
            let hint = format!(
                "Set {TOKEN_VARIABLE} to a new secret, such as the output of `openssl rand -hex 32`."
            );
            return Err(Error::new("this hub has no admin").hint(hint));
        }
        Ok(hub)
    }
}

fn unreachable_database(error: trycore_hub::Error) -> Error {
    let hint = if error.to_string().contains("certificate") {
        "Name its authority's certificate in SSL_CERT_FILE, or add ?sslmode=disable to the URL."
    } else {
        "The database must exist. A URL looks like postgres://USER:PASSWORD@HOST:5432/NAME."
    };
    Error::new(error).hint(hint)
}

/// Serves until `terminated`, and then lets the requests under way finish.
async fn serve(
    mut listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    terminated: impl Future<Output = ()>,
) {
    let (connections, mut terminated) = (GracefulShutdown::new(), std::pin::pin!(terminated));
    loop {
        let (stream, _) = tokio::select! {
            // axum's `accept` waits and tries again when descriptors run out.
            accepted = axum::serve::Listener::accept(&mut listener) => accepted,
            () = &mut terminated => break,
        };
        tokio::spawn(connection(stream, tls.clone(), router.clone(), connections.watcher()));
    }
    drop(listener);
    if timeout(PATIENCE, connections.shutdown()).await.is_err() {
        tracing::warn!("stopping although some requests have not finished");
    }
}

async fn connection(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router, watcher: Watcher) {
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return converse(stream, router, watcher).await };
    if let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await {
        converse(stream, router, watcher).await;
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    router: Router,
    watcher: Watcher,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    // A client that hangs up is no concern of the hub's.
    let _ = watcher
        .watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)))
        .await;
}
