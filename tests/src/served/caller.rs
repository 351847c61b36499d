//! A blocking HTTP client that bears one token.

use std::sync::LazyLock;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::sandbox::DEADLINE;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

#[derive(Clone)]
pub struct Caller {
    client: Client,
    base: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Caller {
    /// Paths are appended to `base`. With an empty token it sends none.
    #[expect(deprecated, reason = "ring is the one provider that the workspace builds")]
    pub fn new(base: String, token: &str) -> Caller {
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(DEADLINE);
        Caller { client: client.build().unwrap(), base, token: token.to_owned() }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "").unwrap()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body.to_string()).unwrap()
    }

    /// For a server that goes by the content type.
    #[track_caller]
    pub fn json(&self, method: &str, path: &str, body: &Value) -> Reply {
        exchange(self.request(method, path).json(body)).unwrap()
    }

    /// A page of the served console, as the admin whose token this is sees it.
    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        let cookie = format!("trycore_console={}", hex::encode(&self.token));
        let reply = exchange(self.request("GET", path).header("cookie", cookie)).unwrap();
        assert_eq!(reply.status, 200, "{}", reply.text);
        reply.text
    }

    /// An error means that no whole answer came.
    pub fn send(
        &self,
        method: &str,
        path: &str,
        body: impl Into<String>,
    ) -> reqwest::Result<Reply> {
        exchange(self.request(method, path).body(body.into()))
    }

    fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let method: Method = method.parse().unwrap();
        let request = self.client.request(method, format!("{}{path}", self.base));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }
}

fn exchange(request: RequestBuilder) -> reqwest::Result<Reply> {
    RUNTIME.block_on(async {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Reply { status, headers, text: response.text().await? })
    })
}

impl Reply {
    /// The body of a reply that must be a 200.
    #[track_caller]
    pub fn ok(self) -> Value {
        self.is(200)
    }

    /// Asserts the status, and returns the body: null unless it is JSON.
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert!(
            self.status == status,
            "expected {status}, got {}: {:.2000}",
            self.status,
            self.text
        );
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// Asserts the status, and that the body holds `words`.
    #[track_caller]
    pub fn refused(self, status: u16, words: &str) -> Value {
        assert!(self.text.contains(words), "expected {words:?} in {}: {}", self.status, self.text);
        self.is(status)
    }
}
