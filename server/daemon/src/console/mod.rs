//! The daemon's web console. Until a person asks for it there is no port, thread or timer.

mod admission;
mod refused;
mod runs;
mod worktrees;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use trycore_base::error::{Error, Result};
use trycore_hub::console::{self, Answer, Refusal, Visit, access, inbox};
use trycore_hub::{Hub, Person};
use trycore_proto::route::Route;
use trycore_runs::{Engine, INSIDE_RUN_VARIABLE};

use self::admission::Keys;
use crate::api::{self, Opened, Opener, Opening};
use crate::daemon::Daemon;
use crate::routing::{self, Call, Routes};
use crate::runs::Runs;

pub struct Console {
    daemon: Arc<Daemon>,
    /// None when the repository uses a team's hub, or none at all.
    hub: Option<Hub>,
    engine: Arc<Engine>,
    port: u16,
    keys: Keys,
    opener: Mutex<Opener>,
    diffs: runs::Diffs,
}

/// The console, once someone has asked for it.
struct Door {
    runs: Arc<Runs>,
    console: OnceCell<Arc<Console>>,
}

pub fn routes(runs: &Arc<Runs>) -> Router {
    let door = Arc::new(Door { runs: runs.clone(), console: OnceCell::new() });
    Routes::of(&door).serve(api::OpenConsole, open).into_router()
}

/// Starts serving, unless that has begun.
async fn open(door: Arc<Door>, call: Call<Opening>) -> Result<Opened> {
    let Opening { port, opener } = call.body;
    routing::admit(api::OpenConsole::authority(), opener.env.get(INSIDE_RUN_VARIABLE))?;
    let port = port.filter(|port| *port != 0);
    let console = door.console.get_or_try_init(|| Console::start(&door.runs, port)).await?;
    if port.is_some_and(|port| port != console.port) {
        return Err(Error::new(format!("the console is already on port {}", console.port))
            .hint("Leave --port out, or run `trycore stop` first."));
    }
    *console.opener.lock() = opener;
    console.catch_up().await;
    let Keys { base, key, .. } = &console.keys;
    let url = |key: &str| format!("http://127.0.0.1:{}{base}/board?key={key}", console.port);
    Ok(Opened { url: url(key), launch_url: url(&console.keys.issue_ticket()) })
}

impl Console {
    async fn start(runs: &Runs, port: Option<u16>) -> Result<Arc<Console>> {
        let daemon = runs.daemon.clone();
        let hub =
            if daemon.worktrees.setup.is_embedded() { Some(daemon.hub.get().await?) } else { None };
        let engine = runs.engine()?;
        let cannot_listen = |error| {
            Error::new(format!("the console cannot listen on 127.0.0.1: {error}"))
                .hint("Give --port a free port, or leave it out.")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await;
        let listener = listener.map_err(cannot_listen)?;
        let port = listener.local_addr().map_err(cannot_listen)?.port();
        let leaving = daemon.leaving.clone().cancelled_owned();
        let (keys, opener, diffs) = (Keys::random(), Mutex::default(), runs::Diffs::default());
        let console = Arc::new(Console { daemon, hub, engine, port, keys, opener, diffs });
        let server = axum::serve(listener, console.router()).with_graceful_shutdown(leaving);
        tokio::spawn(server.into_future());
        tracing::info!("the console listens on port {port}");
        Ok(console)
    }

    fn router(self: &Arc<Self>) -> Router {
        let slices = match &self.hub {
            Some(hub) => console::pages(hub.clone())
                .route_layer(middleware::from_fn_with_state(self.clone(), tell_agents)),
            None => Router::new().route("/board", get(worktrees::show)).with_state(self.clone()),
        };
        let board = async |Extension(visit): Extension<Visit>| Redirect::to(&visit.href("board"));
        let pages = Router::new()
            .route("/", get(board))
            .route("/inbox", get(show_inbox))
            .route("/refused", post(refused::decide))
            .merge(runs::routes())
            .with_state(self.clone())
            .merge(slices);
        Router::new()
            .nest(&self.keys.base, pages)
            .fallback(async || Refusal::no_such_page())
            .layer(middleware::from_fn_with_state(self.clone(), admission::admit))
            .merge(console::assets())
            .layer(middleware::from_fn(admission::require_loopback_host))
            .layer(middleware::from_fn(access::shield))
    }

    async fn catch_up(&self) {
        if self.hub.is_some() {
            self.daemon.worktrees.catch_up_with_hub().await;
        }
    }

    /// How many things the inbox has.
    async fn waiting(&self) -> Result<usize, Refusal> {
        let hub = self.hub.clone();
        let at_hub = move || hub.map_or(Ok(0), |hub| inbox::count(&hub, &Person::owner()));
        let at_hub = tokio::task::spawn_blocking(at_hub).await.map_err(Refusal::failed)??;
        Ok(at_hub + runs::waiting(self).await? + refused::count(&self.daemon))
    }
}

/// So that the agents' guards know of a decision before the person hears that it is made.
async fn tell_agents(
    State(console): State<Arc<Console>>,
    request: Request,
    next: Next,
) -> Response {
    let is_decision = !request.method().is_safe();
    let response = next.run(request).await;
    if is_decision && response.status().is_success() {
        console.catch_up().await;
    }
    response
}

async fn show_inbox(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
) -> Answer {
    let mut items = runs::items(&console, &visit).await?;
    let refused = refused::items(&console.daemon, &visit).await?;
    let page = move |visit: &Visit| {
        if let Some(hub) = &console.hub {
            items.extend(inbox::items(hub, visit)?);
        }
        items.extend(refused);
        Ok(inbox::page(&items))
    };
    visit.show(page).await
}
