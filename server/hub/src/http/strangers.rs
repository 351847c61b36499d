//! The limit on requests that carry no valid token, for each address.
//!
//! Behind a proxy everyone has one address. So a token that this replica has seen to be valid is let
//! by, and a flood turns away only those who have not called before.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;
use trycore_base::text::sha256;

use super::rate::RateLimiter;
use crate::error::Result;

/// Past this many, they are learnt anew.
const MAX_KNOWN: usize = 100_000;

pub struct Strangers {
    limiter: RateLimiter,
    /// Hashes of `Authorization` headers. They open nothing: each request is still checked.
    known: Mutex<HashSet<String>>,
}

/// Travels with a request, and brings back whether its token was valid.
#[derive(Clone, Default)]
pub struct Recognition(Arc<AtomicBool>);

impl Strangers {
    pub fn new(per_second: Option<u32>) -> Strangers {
        Strangers { limiter: RateLimiter::new(per_second), known: Mutex::default() }
    }

    fn remember(&self, token: String) {
        let mut known = self.known.lock();
        if known.len() == MAX_KNOWN {
            known.clear();
        }
        known.insert(token);
    }
}

impl Recognition {
    pub fn grant(request: &Parts) {
        if let Some(Recognition(granted)) = request.extensions.get() {
            granted.store(true, Relaxed);
        }
    }
}

pub async fn limit(
    State(strangers): State<Arc<Strangers>>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let token = request.headers().get(AUTHORIZATION).map(sha256).unwrap_or_default();
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    let address = peer.map(|peer| network(peer.ip()).to_string()).unwrap_or_default();
    let is_known = strangers.known.lock().contains(&token);
    // It pays in advance, since a caller may hang up before its token has been looked at.
    if !is_known {
        strangers.limiter.admit(&address, Instant::now())?;
    }
    let recognition = Recognition::default();
    request.extensions_mut().insert(recognition.clone());
    let response = next.run(request).await;
    match (is_known, recognition.0.load(Relaxed)) {
        (false, true) => {
            strangers.limiter.refund(&address);
            strangers.remember(token);
        }
        (true, false) if !response.status().is_server_error() => {
            strangers.known.lock().remove(&token);
        }
        _ => {}
    }
    Ok(response)
}

/// One IPv6 machine has a whole /64 to choose from.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
