//! The daemon's web console. Until a person asks for it there is no port, thread or timer.

mod admission;
mod diff;
mod inbox;
mod refused;
mod review;
mod runs;
mod work;
mod worktrees;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use maud::{Markup, html};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_hub::console::{self, Refusal, Tab, Visit, access, epic};
use trycore_hub::{Hub, Person};
use trycore_proto::local::Caller;
use trycore_proto::route::Route;
use trycore_runs::{Engine, INSIDE_RUN_VARIABLE};

use self::admission::Keys;
use crate::api::{self, Opened, Opener, Opening};
use crate::daemon::Daemon;
use crate::routing::{self, Call, Routes};
use crate::work::Work;

pub struct Console {
    daemon: Arc<Daemon>,
    /// None when the repository uses a team's hub, or none at all.
    hub: Option<Hub>,
    engine: Arc<Engine>,
    work: Arc<Work>,
    port: u16,
    keys: Keys,
    opener: Mutex<Opener>,
    diffs: diff::Diffs,
    known: review::Known,
}

/// The console, once someone has asked for it.
struct Door {
    work: Arc<Work>,
    console: OnceCell<Arc<Console>>,
}

pub fn routes(work: &Arc<Work>) -> Router {
    let door = Arc::new(Door { work: work.clone(), console: OnceCell::new() });
    Routes::of(&door).serve(api::OpenConsole, open).into_router()
}

/// Starts serving, unless that has begun.
async fn open(door: Arc<Door>, call: Call<Opening>) -> Result<Opened> {
    let Opening { port, opener } = call.body;
    routing::admit(api::OpenConsole::authority(), opener.env.get(INSIDE_RUN_VARIABLE))?;
    let port = port.filter(|port| *port != 0);
    let console = door.console.get_or_try_init(|| Console::start(&door.work, port)).await?;
    if port.is_some_and(|port| port != console.port) {
        return Err(Error::new(format!("the console is already on port {}", console.port))
            .hint("Leave --port out, or run `trycore stop` first."));
    }
    *console.opener.lock() = opener;
    console.catch_up().await;
    let Keys { base, key, .. } = &console.keys;
    let (port, home) = (console.port, console.home());
    let url = |key: &str| format!("http://127.0.0.1:{port}{base}/{home}?key={key}");
    Ok(Opened { url: url(key), launch_url: url(&console.keys.issue_ticket()) })
}

impl Console {
    async fn start(work: &Arc<Work>, port: Option<u16>) -> Result<Arc<Console>> {
        let (daemon, work) = (work.runs.daemon.clone(), work.clone());
        let hub =
            if daemon.worktrees.setup.is_embedded() { Some(daemon.hub.get().await?) } else { None };
        let engine = work.runs.engine()?;
        let cannot_listen = |error| {
            Error::new(format!("the console cannot listen on 127.0.0.1: {error}"))
                .hint("Give --port a free port, or leave it out.")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await;
        let listener = listener.map_err(cannot_listen)?;
        let port = listener.local_addr().map_err(cannot_listen)?.port();
        let leaving = daemon.leaving.clone().cancelled_owned();
        let (keys, (opener, diffs, known)) = (Keys::random(), Default::default());
        let console =
            Arc::new(Console { daemon, hub, engine, work, port, keys, opener, diffs, known });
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
        let pages = Router::new()
            .route("/", get(go_home))
            .route("/inbox", get(inbox::show))
            .route("/refused", post(refused::decide))
            .merge(runs::routes())
            .merge(review::routes())
            .merge(work::routes())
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

    /// The page on which it opens.
    fn home(&self) -> String {
        let tab = if self.work.was_used() { Tab::Work } else { Tab::Board };
        tab.path()
    }

    fn as_opener(&self) -> (Caller, Environment) {
        let (root, env) = (&self.daemon.worktrees.repo.root, self.opener.lock().env.clone());
        (crate::runs::caller(root, root, &env), env)
    }

    /// An epic has a page only with the embedded hub.
    fn epic_link(&self, visit: &Visit, code: &str) -> Markup {
        html! { @if self.hub.is_some() { (epic::link(visit, code)) } @else { (code) } }
    }

    async fn catch_up(&self) {
        if self.hub.is_some() {
            self.daemon.worktrees.catch_up_with_hub().await;
        }
    }

    /// Asks the embedded hub, away from the threads that serve requests. None without one.
    async fn at_hub<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Hub, &Person) -> trycore_hub::Result<T> + Send + 'static,
    ) -> Result<Option<T>, Refusal> {
        let Some(hub) = self.hub.clone() else { return Ok(None) };
        let asked = tokio::task::spawn_blocking(move || ask(&hub, &Person::owner()));
        Ok(Some(asked.await.map_err(Refusal::failed)??))
    }
}

async fn go_home(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
) -> Redirect {
    Redirect::to(&visit.href(console.home()))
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
