//! A scripted model on loopback, so that the real agent CLIs run with no account.
//!
//! One server speaks Anthropic's Messages API, OpenAI's Responses and Chat Completions, and
//! Gemini's, by the request's path. [`Step::command`] and [`Step::write`] become whichever tool the
//! CLI offers, so one script drives any of them.
//!
//! ```no_run
//! use trycore_tests::models::{Model, Step};
//!
//! let in_order = Model::scripted([Step::command("git status"), Step::text("Done.")]);
//! let shared = Model::answering(|request| match request.tool_results() {
//!     0 if request.mentions("backend") => Step::write("api.txt", "api\n"),
//!     0 => Step::write("page.txt", "page\n"),
//!     _ => Step::text("Done."),
//! });
//! ```

mod anthropic;
mod gemini;
mod openai;
mod request;
mod step;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;

pub use request::{Api, Request};
pub use step::Step;
use step::{Act, Reply};

const PATIENCE: Duration = Duration::from_secs(120);

type Script = dyn Fn(&Request) -> Step + Send + Sync;

struct Shared {
    script: Box<Script>,
    requests: Mutex<Vec<Request>>,
    arrived: Condvar,
}

impl Shared {
    fn new(script: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Arc<Shared> {
        let script = Box::new(script);
        Arc::new(Shared { script, requests: Mutex::default(), arrived: Condvar::new() })
    }
}

/// Serves until it is dropped.
pub struct Model {
    port: u16,
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
    /// Keeps the port of a model that is down from going to another server.
    _deaf: Option<TcpSocket>,
}

impl Model {
    /// Each step answers one request, in order. A request too many gets a 400.
    pub fn scripted(steps: impl IntoIterator<Item = Step>) -> Model {
        let steps = Mutex::new(VecDeque::from_iter(steps));
        Model::answering(move |_| {
            let mut steps = steps.lock();
            match steps.pop_front_if(|step| !step.repeats).or_else(|| steps.front().cloned()) {
                Some(step) => step,
                None => Step::error(400, "the script has no step left"),
            }
        })
    }

    /// `script` answers each request, and may block. Side requests, such as those for a session's
    /// title or a compaction, get a fixed reply and do not reach it.
    pub fn answering(script: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Model {
        let shared = Shared::new(script);
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let app = Router::new().fallback(serve).layer(DefaultBodyLimit::disable());
        let app = app.with_state(shared.clone());
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await
        });
        Model { port, shared, runtime: Some(runtime), _deaf: None }
    }

    /// Refuses every connection.
    pub fn down() -> Model {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let port = socket.local_addr().unwrap().port();
        let shared = Shared::new(|_| unreachable!("nothing listens"));
        Model { port, shared, runtime: None, _deaf: Some(socket) }
    }

    /// The base URL for Claude Code and Gemini CLI.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The base URL for Codex and OpenCode.
    pub fn openai_url(&self) -> String {
        format!("{}/v1", self.url())
    }

    /// The requests that reached the script, in order.
    pub fn turns(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_turn).collect()
    }

    /// Every request, side requests too.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }

    /// Waits until `count` requests have reached the script.
    #[track_caller]
    pub fn await_turns(&self, count: usize) {
        let mut requests = self.shared.requests.lock();
        let too_few = |all: &mut Vec<Request>| all.iter().filter(|r| r.is_turn()).count() < count;
        let waited = self.shared.arrived.wait_while_for(&mut requests, too_few, PATIENCE);
        assert!(!waited.timed_out(), "the model got fewer than {count} requests");
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn serve(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let request = Request::new(uri.path(), &headers, &body);
    shared.requests.lock().push(request.clone());
    shared.arrived.notify_all();
    if request.counts_tokens() {
        let tokens = body.len() / 4;
        return Json(json!({ "input_tokens": tokens, "totalTokens": tokens })).into_response();
    }
    let Some(api) = request.api else { return StatusCode::NOT_FOUND.into_response() };
    let step = if request.is_turn() {
        let request = request.clone();
        tokio::task::spawn_blocking(move || (shared.script)(&request)).await.unwrap()
    } else {
        // Claude Code's compaction wants these tags.
        Step::text("<summary>Scripted side reply.</summary>")
    };
    tokio::time::sleep(step.delay).await;
    match &step.act {
        Act::Fail { status, message } => failure(*status, message, &step.headers),
        _ => success(api, &request, &step),
    }
}

/// A body that all four APIs' clients can read.
fn failure(status: u16, message: &str, headers: &HeaderMap) -> Response {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    let body = json!({ "type": "error", "error": { "type": kind, "message": message } });
    (StatusCode::from_u16(status).unwrap(), headers.clone(), Json(body)).into_response()
}

fn success(api: Api, request: &Request, step: &Step) -> Response {
    let reply = step.reply_to(request);
    let frames = match api {
        Api::Anthropic if !request.streams() => {
            return Json(anthropic::message(&reply)).into_response();
        }
        Api::Gemini if !request.streams() => return Json(gemini::whole(&reply)).into_response(),
        Api::Anthropic => anthropic::frames(&reply),
        Api::Responses => openai::response_frames(&reply),
        Api::Chat => openai::chat_frames(&reply),
        Api::Gemini => gemini::frames(&reply),
    };
    let sent = stream::iter(frames.content).chain(stream::iter([frames.ending]).then({
        let stalls = step.stalls;
        move |ending| async move {
            if stalls {
                std::future::pending::<()>().await;
            }
            ending
        }
    }));
    let body = Body::from_stream(sent.map(Ok::<_, Infallible>));
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

/// A streamed reply. A step that stalls never sends `ending`.
struct Frames {
    content: Vec<String>,
    ending: String,
}

/// A server-sent event, named by its `type` if it has one.
fn frame(data: Value) -> String {
    match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    }
}

/// Ids must not repeat when a session is resumed against another server.
fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
