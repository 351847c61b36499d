//! A stand-in for GitHub's pull requests and issues, on `ana/shop`. A request or a reply that GitHub's
//! description does not allow fails the test. Lists come one item to a page.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::description::Description;
use crate::fake_hub::listen;

pub struct GitHub {
    pub api: String,
    pub token: String,
    model: Arc<Mutex<Model>>,
    _runtime: Runtime,
}

/// What meets one request.
#[derive(Clone, Copy)]
pub enum Mishap {
    /// The hour's quota is spent, for so many seconds more.
    Quota(i64),
    /// The secondary limit, for so many seconds.
    TooFast(u64),
    /// The request is carried out, and a gateway reports a failure.
    LostReply,
}

struct Model {
    description: Description,
    repository: PathBuf,
    token: String,
    pulls: Vec<Value>,
    /// Issues, reviews and comments, by their path below the repository.
    lists: Vec<(String, Value)>,
    mishaps: VecDeque<(Method, Mishap)>,
    requests: Vec<Instant>,
    violations: Vec<String>,
}

impl GitHub {
    /// `repository` is the bare one that is pushed to. None if the test is skipped.
    pub fn start(repository: &Path) -> Option<GitHub> {
        let token = format!("canary{}", uuid::Uuid::new_v4().simple());
        let model = Arc::new(Mutex::new(Model {
            description: Description::find()?,
            repository: repository.to_owned(),
            token: token.clone(),
            pulls: Vec::new(),
            lists: Vec::new(),
            mishaps: VecDeque::new(),
            requests: Vec::new(),
            violations: Vec::new(),
        }));
        let (runtime, listener) = listen();
        let api = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(respond).with_state(model.clone());
        runtime.spawn(async move { axum::serve(listener, router).await });
        Some(GitHub { api, token, model, _runtime: runtime })
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.model.lock().current_pulls()
    }

    pub fn edit_pull(&self, number: usize, edit: impl FnOnce(&mut Value)) {
        edit(&mut self.model.lock().pulls[number - 1]);
    }

    /// Adds to the list at `path`, such as `pulls/1/reviews`.
    pub fn add(&self, path: &str, item: Value) {
        self.model.lock().lists.push((path.to_owned(), item));
    }

    pub fn list(&self, path: &str) -> Vec<Value> {
        self.model.lock().list(path)
    }

    pub fn edit_issue(&self, number: u64, edit: impl FnOnce(&mut Value)) {
        edit(self.model.lock().issue(&number.to_string()).unwrap());
    }

    /// Has the next request by `method` meet `mishap`. Calls add up, in order.
    pub fn arrange(&self, method: &str, mishap: Mishap) {
        self.model.lock().mishaps.push_back((method.parse().unwrap(), mishap));
    }

    /// When each request came.
    pub fn requests(&self) -> Vec<Instant> {
        self.model.lock().requests.clone()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        let violations = self.model.lock().violations.join("\n");
        if std::thread::panicking() {
            return eprintln!("{violations}");
        }
        assert!(violations.is_empty(), "against GitHub's description:\n{violations}");
    }
}

async fn respond(
    State(model): State<Arc<Mutex<Model>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let mut model = model.lock();
    model.requests.push(Instant::now());
    let mishap = model.mishaps.pop_front_if(|(on, _)| *on == method).map(|(_, mishap)| mishap);
    let refusal = |status: u16, headers: &[(&str, String)], message: &str| {
        let head =
            headers.iter().fold(Response::builder().status(status), |head, (name, value)| {
                head.header(*name, value)
            });
        head.body(json!({ "message": message }).to_string().into()).unwrap()
    };
    match mishap {
        Some(Mishap::Quota(seconds)) => {
            let reset = (jiff::Timestamp::now().as_second() + seconds).to_string();
            return refusal(
                403,
                &[("x-ratelimit-remaining", "0".into()), ("x-ratelimit-reset", reset)],
                "API rate limit exceeded",
            );
        }
        Some(Mishap::TooFast(seconds)) => {
            return refusal(
                429,
                &[("retry-after", seconds.to_string())],
                "You have exceeded a secondary rate limit",
            );
        }
        _ => {}
    }
    match model.answer(&method, &uri, &headers, &serde_json::from_str(&body).unwrap_or_default()) {
        Ok(_) if mishap.is_some() => refusal(502, &[], "Server Error"),
        Ok(response) => response,
        Err(violation) => {
            model.violations.push(format!("{method} {uri}: {violation}"));
            refusal(400, &[], &violation)
        }
    }
}

impl Model {
    fn list(&self, path: &str) -> Vec<Value> {
        self.lists.iter().filter(|(list, _)| list == path).map(|(_, item)| item.clone()).collect()
    }

    fn issue(&mut self, number: &str) -> Option<&mut Value> {
        let number: u64 = number.parse().ok()?;
        let mut issues = self.lists.iter_mut().filter(|(list, _)| list == "issues");
        issues.find(|(_, issue)| issue["number"] == number).map(|(_, issue)| issue)
    }

    /// Whatever is not asked of a pull request itself.
    fn answer_of_lists(&mut self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        match (method, path.split('/').collect::<Vec<_>>().as_slice()) {
            ("GET", ["issues"]) => {
                (200, self.list(path).into_iter().filter(|it| it["state"] == "open").collect())
            }
            ("GET", ["issues", number]) => match self.issue(number) {
                Some(issue) => (200, issue.clone()),
                None => (404, json!({ "message": "Not Found" })),
            },
            ("POST", ["issues", _, "comments"]) => {
                let comment = json!({
                    "id": 1000 + self.lists.len(), "body": body["body"],
                    "user": { "login": "ana" }, "author_association": "OWNER",
                });
                self.lists.push((path.to_owned(), comment.clone()));
                (201, comment)
            }
            ("PATCH", ["issues", "comments", id]) => {
                let id: u64 = id.parse().unwrap();
                let (_, comment) = self.lists.iter_mut().find(|(_, it)| it["id"] == id).unwrap();
                comment["body"] = body["body"].clone();
                (200, comment.clone())
            }
            _ => (200, self.list(path).into()),
        }
    }

    fn current_pulls(&mut self) -> Vec<Value> {
        for pull in self.pulls.iter_mut().filter(|pull| pull["state"] == "open") {
            let branch = pull["head"]["ref"].as_str().unwrap();
            let tip = Command::new("git")
                .args(["rev-parse", branch])
                .current_dir(&self.repository)
                .output()
                .unwrap();
            pull["head"]["sha"] = String::from_utf8_lossy(tip.stdout.trim_ascii()).into();
        }
        self.pulls.clone()
    }

    fn answer(
        &mut self,
        method: &Method,
        uri: &Uri,
        headers: &HeaderMap,
        body: &Value,
    ) -> Result<Response, String> {
        let wanted = [
            ("authorization", &*format!("Bearer {}", self.token)),
            ("accept", "application/vnd.github+json"),
        ]
        .map(|(name, value)| headers.get(name).is_some_and(|given| given == value));
        if wanted.contains(&false)
            || !headers.contains_key("user-agent")
            || !headers.contains_key("x-github-api-version")
        {
            return Err("a header is missing or wrong".to_owned());
        }
        let Query(query): Query<Vec<(String, String)>> = Query::try_from_uri(uri).unwrap();
        self.description.operation(method.as_str(), uri.path())?.check_request(&query, body)?;
        let asked =
            |name: &str| query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
        let path = uri.path().strip_prefix("/repos/ana/shop/").ok_or("another repository")?;
        let number = path.strip_prefix("pulls/").and_then(|number| number.parse::<usize>().ok());
        let (status, mut facts) = match (method.as_str(), path, number) {
            ("POST", "pulls", _) => {
                let (number, side) = (
                    self.pulls.len() + 1,
                    |name| json!({ "ref": body[name], "repo": { "id": 7 } }),
                );
                self.pulls.push(json!({
                    "number": number, "html_url": format!("https://github.example/ana/shop/pull/{number}"),
                    "state": "open", "merged_at": null, "merge_commit_sha": null,
                    "title": body["title"], "body": body["body"], "head": side("head"), "base": side("base"),
                }));
                (201, self.current_pulls().remove(number - 1))
            }
            ("GET", "pulls", _) => {
                let is_from = |pull: &Value| {
                    asked("head") == Some(&format!("ana:{}", pull["head"]["ref"].as_str().unwrap()))
                };
                (200, self.current_pulls().into_iter().filter(is_from).collect())
            }
            (_, _, Some(number)) => {
                self.pulls[number - 1]
                    .as_object_mut()
                    .unwrap()
                    .extend(body.as_object().cloned().unwrap_or_default());
                (200, self.current_pulls().remove(number - 1))
            }
            _ => self.answer_of_lists(method.as_str(), path, body),
        };
        let mut head = Response::builder().status(status);
        if let Value::Array(items) = &mut facts {
            let page: usize = asked("page").map_or(1, |page| page.parse().unwrap());
            if page < items.len() {
                let query = uri.query().unwrap_or_default().split("&page=").next().unwrap();
                let link = |page| {
                    format!(
                        "<http://{}/repositories/7/{path}?{query}&page={page}>",
                        headers["host"].to_str().unwrap()
                    )
                };
                head = head.header(
                    "link",
                    format!(
                        "{}; rel=\"next\", {}; rel=\"last\"",
                        link(page + 1),
                        link(items.len())
                    ),
                );
            }
            *items = Vec::from_iter(items.get(page - 1).cloned());
        }
        let reply =
            self.description.operation(method.as_str(), uri.path())?.reply(status, &facts)?;
        Ok(head.body(reply.to_string().into()).unwrap())
    }
}
