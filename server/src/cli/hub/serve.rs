//! `hub serve`: the hub that the daemon embeds, over TCP for a team.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use tokio::net::TcpListener;
use trycore_base::error::{Error, Result};
use trycore_base::{http, platform};
use trycore_hub::{Hub, Options, Person};

use super::admin::{TOKEN_VARIABLE, token_from_env};
use super::tls;
use crate::cli::output;

const YEAR_S: u64 = 365 * 24 * 3600;
/// What to do about a failure to connect, by some of its words. The first that fits counts.
const REMEDIES: [(&str, &str); 10] = [
    ("not valid for name", "Use a host that it names, or sslmode=verify-ca with sslrootcert=FILE."),
    ("client certificate", "Give sslcert=FILE and sslkey=FILE."),
    (
        "certificate",
        "Name its authority in sslrootcert=FILE or SSL_CERT_FILE, or set sslmode=disable.",
    ),
    ("support TLS", "Turn `ssl` on at the server, or leave sslmode out."),
    ("allow writes", "Name the primary too, as in postgres://HOST1,HOST2/NAME."),
    ("password", "Give the user's password in the URL, in PGPASSWORD or in ~/.pgpass."),
    ("pg_hba.conf", "Let this user and this machine in, in the server's pg_hba.conf."),
    ("permission denied", "The user must be able to create tables in the database."),
    ("does not exist", "Create it first: the hub makes only its tables."),
    ("error connecting", "Check the host and the port, as in postgres://USER@HOST:5432/NAME."),
];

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
    /// Requests a second from one token, or one address without any; 0 for no limit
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
        hub.serve(listener, tls, Box::pin(terminated)).await;
        Ok(())
    }

    fn open(&self) -> Result<Hub> {
        let options = Options {
            lease_ttl: Duration::from_secs(self.lease_ttl),
            rate_limit: Some(self.rate_limit).filter(|limit| *limit > 0),
            ..Options::default()
        };
        let hub = match self.database.as_str() {
            database if trycore_hub::names_postgres(database) => {
                Hub::connect(database, options).map_err(unreachable_database)?
            }
            // SQLite would take an empty name for a database that vanishes at exit.
            path if !path.is_empty() && !path.contains("://") => {
                Hub::open(Path::new(path), options).map_err(Error::new)?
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
    let words = error.to_string();
    match (error, REMEDIES.iter().find(|(sign, _)| words.contains(sign))) {
        (trycore_hub::Error::Storage(_), Some((_, remedy))) => Error::new(words).hint(remedy),
        _ => Error::new(words),
    }
}
