//! A strict stand-in for a team's hub, in each dialect of the agent protocol, with faults on demand.
//!
//! It shares no code with trycore, so the two cannot share a mistake. A request that breaks the
//! protocol is refused, and fails the test when the hub is dropped.

mod catalogue;
mod dialect;
mod enrolled;
mod fault;
mod model;
mod proxy;
mod routes;
mod server;
mod wire;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use dialect::{Conflict, Dialect};
pub use enrolled::Enrolled;
pub use fault::Fault;
pub use model::{Applied, Model, Slice};
pub use proxy::Proxy;
pub use wire::{Request, Response, Route};

use crate::sandbox::{Output, Repo, wait_until};
use fault::Faults;
use server::Server;
#[cfg(unix)]
pub(crate) use server::listen;

pub const PROJECT_ID: &str = "project-1";

struct State {
    model: Model,
    faults: Faults,
    requests: Vec<Request>,
}

pub struct FakeHub {
    state: Arc<Mutex<State>>,
    server: Server,
}

impl FakeHub {
    pub fn start(dialect: Dialect) -> FakeHub {
        FakeHub::serve(dialect, false)
    }

    /// Serves HTTPS, with a certificate from [`FakeHub::authority_pem`].
    pub fn start_with_tls(dialect: Dialect) -> FakeHub {
        FakeHub::serve(dialect, true)
    }

    fn serve(dialect: Dialect, tls: bool) -> FakeHub {
        let (model, faults) = (Model::new(dialect), Faults::default());
        let state = Arc::new(Mutex::new(State { model, faults, requests: Vec::new() }));
        FakeHub { server: Server::start(state.clone(), tls), state }
    }

    pub fn dialect(&self) -> Dialect {
        self.with(|model| model.dialect)
    }

    /// The scheme, address and port.
    pub fn origin(&self) -> String {
        self.server.origin.clone()
    }

    /// What `init --runtime-url` takes.
    pub fn url(&self) -> String {
        format!("{}{}", self.origin(), self.dialect().prefix())
    }

    pub fn authority_pem(&self) -> &str {
        self.server.authority_pem.as_deref().expect("a hub with TLS")
    }

    /// A new token for the agent with this key.
    pub fn token_for(&self, agent: &str) -> String {
        let token = format!("canary{}", uuid::Uuid::new_v4().simple());
        self.with(|model| model.agents.insert(token.clone(), agent.to_owned()));
        token
    }

    /// Sets `repo` up in runtime mode, as the agent `agent-1`.
    #[track_caller]
    pub fn enrol(&self, repo: &Repo) -> Output {
        repo.init_with_hub(&self.url(), &self.token_for("agent-1"))
    }

    /// Reads or changes what the hub knows.
    pub fn with<T>(&self, action: impl FnOnce(&mut Model) -> T) -> T {
        action(&mut self.state.lock().model)
    }

    /// Adds an epic to the end of the backlog. Its slice's id is `slice-CODE`.
    pub fn add_epic(&self, code: &str) {
        self.with(|model| model.slices.push(Slice::new(code)));
    }

    pub fn with_slice<T>(&self, code: &str, action: impl FnOnce(&mut Slice) -> T) -> T {
        self.with(|model| action(model.slices.iter_mut().find(|s| s.code == code).unwrap()))
    }

    /// Publishes a governed file, which makes a new manifest.
    pub fn publish(&self, path: &str, content: &str) {
        self.with(|model| {
            model.files.insert(path.to_owned(), content.to_owned());
            model.context_version += 1;
        });
    }

    /// Lists an entry that no honest hub would. Claims are not checked against it.
    pub fn publish_unchecked(&self, path: &str, sha256: &str, content: &str) {
        let entry = json!({"path": path, "sha256": sha256, "type_key": "rule", "version": 1});
        self.with(|model| {
            model.unchecked_files.push((entry, content.to_owned()));
            model.context_version += 1;
        });
    }

    pub fn manifest_hash(&self) -> String {
        self.with(|model| model.manifest_hash())
    }

    /// Meets every request on `route` with `fault`, until [`FakeHub::heal`].
    pub fn fail(&self, route: Route, fault: Fault) {
        self.fail_when(move |request| request.route == route, fault);
    }

    /// Meets the next request on `route` with `fault`. Calls add up, in order.
    pub fn fail_once(&self, route: Route, fault: Fault) {
        self.state.lock().faults.add(move |request| request.route == route, fault, true);
    }

    /// As [`FakeHub::heal`] and then [`FakeHub::fail`], with no moment of health between them.
    pub fn replace_faults(&self, route: Route, fault: Fault) {
        let faults = &mut self.state.lock().faults;
        faults.clear();
        faults.add(move |request| request.route == route, fault, false);
    }

    pub fn fail_all(&self, fault: Fault) {
        self.fail_when(|_| true, fault);
    }

    pub fn fail_when(&self, applies: impl Fn(&Request) -> bool + Send + 'static, fault: Fault) {
        self.state.lock().faults.add(applies, fault, false);
    }

    /// Gives no HTTP answer to anything. The port stays bound, so that no other test gets it.
    pub fn go_offline(&self) {
        self.fail_all(Fault::Reset);
    }

    /// Ends all faults. Requests that hang are cut off.
    pub fn heal(&self) {
        self.state.lock().faults.clear();
    }

    /// Every request so far, also those that met a fault.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    pub fn requests_to(&self, route: Route) -> Vec<Request> {
        self.state.lock().requests.iter().filter(|r| r.route == route).cloned().collect()
    }

    pub fn count(&self, route: Route) -> usize {
        self.state.lock().requests.iter().filter(|request| request.route == route).count()
    }

    /// The body of the latest request on `route`.
    #[track_caller]
    pub fn last_body(&self, route: Route) -> Value {
        self.requests_to(route).pop().expect("a request on that route").body
    }

    /// Waits until `more` further requests have come on `route`.
    #[track_caller]
    pub fn await_more(&self, route: Route, more: usize) {
        let wanted = self.count(route) + more;
        wait_until(&format!("{more} more on {route:?}"), || self.count(route) >= wanted);
    }

    /// The events that took effect, in order, by whichever route they came.
    pub fn applied(&self) -> Vec<Applied> {
        self.with(|model| model.applied.clone())
    }

    pub fn applied_types(&self) -> Vec<String> {
        self.applied().into_iter().map(|event| event.event_type).collect()
    }

    pub fn payloads(&self, event_type: &str) -> Vec<Value> {
        let of_type = self.applied().into_iter().filter(|event| event.event_type == event_type);
        of_type.map(|event| event.payload).collect()
    }

    /// The text of each `progress_noted`.
    pub fn notes(&self) -> Vec<String> {
        let note = |payload: &Value| payload["note"].as_str().unwrap().to_owned();
        self.payloads("progress_noted").iter().map(note).collect()
    }
}

impl Drop for FakeHub {
    fn drop(&mut self) {
        let violations = self.with(|model| model.violations.join("\n"));
        if std::thread::panicking() {
            let requests = self.requests();
            eprintln!("--- the last requests to the {:?} hub ---", self.dialect());
            requests[requests.len().saturating_sub(20)..].iter().for_each(|r| eprintln!("{r}"));
            eprintln!("{violations}");
        } else {
            assert!(violations.is_empty(), "the client broke the protocol:\n{violations}");
        }
    }
}

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}
