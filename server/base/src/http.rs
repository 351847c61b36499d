//! HTTP clients: for a hub across the network, and for the daemon's own socket.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, Url, redirect};

use crate::error::{Error, Result};
use crate::{clock, files, platform};

/// The part of an environment that decides how a hub is reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transport {
    https_proxy: Option<String>,
    http_proxy: Option<String>,
    no_proxy: Option<String>,
    cert_file: Option<String>,
}

impl Transport {
    pub fn of(env: &BTreeMap<String, String>) -> Transport {
        Transport::read(|name| env.get(name).cloned())
    }

    pub fn of_this_process() -> Transport {
        Transport::read(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    }

    fn read(var: impl Fn(&str) -> Option<String>) -> Transport {
        let either_case = |name: &str| var(name).or_else(|| var(&name.to_lowercase()));
        Transport {
            https_proxy: either_case("HTTPS_PROXY"),
            http_proxy: either_case("HTTP_PROXY"),
            no_proxy: either_case("NO_PROXY"),
            cert_file: var("SSL_CERT_FILE"),
        }
    }

    /// A client for the hub at `url`.
    pub fn client(&self, url: &str) -> Result<Client> {
        let url = parse_url(url)?;
        let secure = url.scheme() == "https";
        let mut builder = builder().timeout(hub_timeout());
        let proxy = if secure { &self.https_proxy } else { &self.http_proxy };
        // Plain HTTP to loopback stays on this machine: a proxy would see the token.
        if let Some(proxy) = proxy.as_ref().filter(|_| secure || !is_loopback(&url)) {
            // The cause is left out, because it would quote the proxy's password.
            let proxy =
                Proxy::all(proxy).map_err(|_| Error::new("the proxy's URL is not valid"))?;
            let exceptions = self.no_proxy.as_deref().and_then(NoProxy::from_string);
            builder = builder.proxy(proxy.no_proxy(exceptions));
        }
        builder = match (&self.cert_file, secure) {
            (Some(path), true) => builder.tls_certs_merge(certificates(Path::new(path))?),
            (None, true) => builder,
            (_, false) => builder.tls_certs_only([]),
        };
        build(builder)
    }
}

/// A client for the hub at `url`, by this process's own environment.
pub fn client(url: &str) -> Result<Client> {
    Transport::of_this_process().client(url)
}

/// The start of every URL on the daemon's socket. The host is never looked up.
pub const LOCAL_BASE: &str = "http://trycore";

/// A client whose requests go to the daemon's socket or pipe.
pub fn local(address: &Path) -> ClientBuilder {
    platform::dial(builder().tls_certs_only([]).pool_max_idle_per_host(0), LOCAL_BASE, address)
}

pub fn build(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|error| Error::with_causes(&error))
}

/// How long one request to a hub may take.
pub fn hub_timeout() -> Duration {
    clock::seconds_from_env("TRYCORE_HUB_TIMEOUT_S").unwrap_or(Duration::from_secs(10))
}

pub fn parse_url(url: &str) -> Result<Url> {
    let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    parsed.ok_or_else(|| {
        Error::new(format!("{url:?} is not a hub's URL"))
            .hint("One looks like https://hub.example/api/orchestrator.")
    })
}

/// A warning if the token would cross a network unencrypted on its way to `url`.
pub fn plaintext_warning(url: &str) -> Option<String> {
    let parsed = Url::parse(url).ok()?;
    (parsed.scheme() == "http" && !is_loopback(&parsed)).then(|| {
        format!("{url} is plain HTTP, so the token crosses the network unencrypted. Use https.")
    })
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Makes ring the process's TLS provider. Later calls change nothing.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds fast everywhere")]
pub fn install_crypto() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// A redirect is never followed, since it would take the token to another address.
fn builder() -> ClientBuilder {
    install_crypto();
    Client::builder().redirect(redirect::Policy::none()).no_proxy()
}

fn certificates(path: &Path) -> Result<Vec<Certificate>> {
    let pem = files::read_text(path).map_err(|error| error.hint("Check SSL_CERT_FILE."))?;
    Certificate::from_pem_bundle(pem.as_bytes()).map_err(|error| files::unparsable(path, error))
}

/// A base URL as it may be shown and stored: without a password or a query.
pub fn without_credentials(url: &str) -> String {
    let url = url.split('?').next().unwrap_or(url);
    match (url.split_once("://"), url.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, address))) => format!("{scheme}://{address}"),
        _ => url.to_owned(),
    }
}
