//! Who gets in: a browser on this machine that has the key.

use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::StatusCode;
use axum::http::header::{HOST, SET_COOKIE};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse};
use parking_lot::Mutex;
use serde::Deserialize;
use trycore_hub::Person;
use trycore_hub::console::access::{self, is_same_secret};
use trycore_hub::console::{Answer, Refusal, Tab, Visit};
use uuid::Uuid;

use super::Console;
use super::inbox::Pending;

/// They last as long as the daemon, and are never written down.
pub struct Keys {
    pub key: String,
    /// The path of the pages and of the cookie. Browsers send a host's cookies to all its ports, so
    /// only a path that nobody can guess keeps ours from other local servers.
    pub base: String,
    ticket: Mutex<Option<String>>,
}

fn secret() -> String {
    Uuid::new_v4().simple().to_string()
}

impl Keys {
    pub fn random() -> Keys {
        Keys { key: secret(), base: format!("/{:.12}", secret()), ticket: Mutex::default() }
    }

    /// A key that works once, in place of any earlier one.
    pub fn issue_ticket(&self) -> String {
        self.ticket.lock().insert(secret()).clone()
    }

    fn accept(&self, offered: &str) -> bool {
        is_same_secret(offered, &self.key)
            || self.ticket.lock().take_if(|ticket| is_same_secret(offered, ticket)).is_some()
    }
}

/// Turns away a page whose own name was pointed at loopback.
/// Any port will do, since a tunnel has its own.
pub async fn require_loopback_host(request: Request, next: Next) -> Answer {
    let host =
        request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    if host.is_some_and(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]")) {
        return Ok(next.run(request).await);
    }
    Err(Refusal::new(StatusCode::FORBIDDEN, "The console answers only as 127.0.0.1 or localhost."))
}

pub async fn admit(
    State(console): State<Arc<Console>>,
    mut request: Request,
    next: Next,
) -> Answer {
    #[derive(Deserialize)]
    struct Offer {
        key: String,
    }

    let Keys { key, base, .. } = &console.keys;
    let offered =
        Query::<Offer>::try_from_uri(request.uri()).is_ok_and(|it| console.keys.accept(&it.key));
    if !offered && !access::cookie(request.headers()).is_some_and(|it| is_same_secret(&it, key)) {
        let advice = "Run `trycore console` in the repository, and open the URL that it prints.";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, advice));
    }
    console.daemon.stay_awake();

    let mut visit = Visit::new(Person::owner(), base.clone(), key, request.headers());
    visit.place =
        console.daemon.worktrees.repo.root.file_name().unwrap_or_default().display().to_string();
    visit.tabs = match console.hub {
        Some(_) => &[Tab::Work, Tab::Board, Tab::Graph, Tab::Runs, Tab::Inbox],
        None => &[Tab::Work, Tab::Board, Tab::Runs, Tab::Inbox],
    };
    visit.if_lost = "If the daemon has stopped, run `trycore console` again.";
    if request.method().is_safe() {
        let pending = Pending::gather(&console).await?;
        visit.waiting = pending.count();
        request.extensions_mut().insert(Arc::new(pending));
    }
    request.extensions_mut().insert(visit);
    let cookie = offered.then(|| (SET_COOKIE, access::set_cookie(Some(key), base, false)));
    Ok((AppendHeaders(cookie), next.run(request).await).into_response())
}
