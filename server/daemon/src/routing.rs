//! From a typed route and its handler to an HTTP route: the body's limits, and who may call.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, Path, Request};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use axum::{Json, Router};
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use trycore_base::error::{Error, Result};
use trycore_proto::authority::{Authority, INSIDE_RUN_VARIABLE};
use trycore_proto::local::{CALLER_HEADER, Caller, MAX_INPUT_BYTES};
use trycore_proto::route::{Lines, Route};

/// How long a client may take over its headers, and then over its body.
pub const CLIENT_PATIENCE: Duration = Duration::from_secs(5);
/// An op's files are escaped as JSON, so a request may be larger than what it carries.
const MAX_BODY_BYTES: usize = 2 * MAX_INPUT_BYTES;

/// One request to a typed route.
pub struct Call<T> {
    pub body: T,
    pub headers: HeaderMap,
    /// The path's parameter, if it has one.
    pub id: Option<String>,
}

impl<T> Call<T> {
    pub fn caller(&self) -> Result<Caller> {
        caller(&self.headers)
    }
}

pub fn caller(headers: &HeaderMap) -> Result<Caller> {
    let header = headers.get(CALLER_HEADER).map(|header| header.as_bytes()).unwrap_or_default();
    serde_json::from_slice(header).map_err(|error| {
        Error::new(format!("the header {CALLER_HEADER} is missing or invalid: {error}"))
    })
}

/// The run from inside which a request comes, if its caller is in one.
pub fn run_of(headers: &HeaderMap) -> Option<String> {
    caller(headers).ok()?.env.remove(INSIDE_RUN_VARIABLE)
}

/// Refuses a caller inside `run` whatever is not for anyone.
pub fn admit(authority: Authority, run: Option<&str>) -> Result<()> {
    match run.filter(|_| authority != Authority::Anyone) {
        None => Ok(()),
        Some(run) => Err(Error::new(format!(
            "only a person does that, and this command comes from inside run {run}."
        ))),
    }
}

/// Routes whose handlers share a state.
pub struct Routes<S> {
    state: Arc<S>,
    router: Router,
}

impl<S: Send + Sync + 'static> Routes<S> {
    pub fn of(state: &Arc<S>) -> Routes<S> {
        Routes { state: state.clone(), router: Router::new() }
    }

    pub fn serve<R, F>(self, route: R, handler: fn(Arc<S>, Call<R::Request>) -> F) -> Self
    where
        R: Route<Reply: Serialize>,
        F: Future<Output = Result<R::Reply>> + Send + 'static,
    {
        self.add(route, move |state, call| async move {
            admit_caller::<R>(&call.headers)?;
            Ok(Json(handler(state, call).await?).into_response())
        })
    }

    pub fn stream<R, T, F, L>(self, route: R, handler: fn(Arc<S>, Call<R::Request>) -> F) -> Self
    where
        R: Route<Reply = Lines<T>>,
        T: Serialize,
        F: Future<Output = Result<L>> + Send + 'static,
        L: Stream<Item = T> + Send + 'static,
    {
        self.add(route, move |state, call| async move {
            admit_caller::<R>(&call.headers)?;
            let line = |item| Ok::<_, Infallible>(format!("{}\n", serde_json::json!(item)));
            let lines = handler(state, call).await?.map(line);
            Ok(axum::body::Body::from_stream(lines).into_response())
        })
    }

    /// For a handler that calls [`admit`] and writes the response itself.
    pub fn add<R: Route, F>(
        mut self,
        _: R,
        handler: impl Fn(Arc<S>, Call<R::Request>) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Response>> + Send + 'static,
    {
        let state = self.state.clone();
        let answer = move |id: Option<Path<String>>, headers: HeaderMap, Body(body): Body| async move {
            let json = if body.is_empty() { &b"null"[..] } else { &body };
            let body = serde_json::from_slice(json).map_err(Error::new)?;
            handler(state, Call { body, headers, id: id.map(|Path(id)| id) }).await
        };
        let method = if R::METHOD == "GET" { MethodFilter::GET } else { MethodFilter::POST };
        self.router = self.router.route(R::PATH, on(method, answer));
        self
    }

    pub fn into_router(self) -> Router {
        self.router
    }
}

fn admit_caller<R: Route>(headers: &HeaderMap) -> Result<()> {
    admit(R::authority(), run_of(headers).as_deref())
}

/// A body that came whole, within the limits of size and time.
pub struct Body(pub Bytes);

impl<S: Sync> FromRequest<S> for Body {
    type Rejection = (StatusCode, String);

    async fn from_request(request: Request, _: &S) -> Result<Body, Self::Rejection> {
        let too_large = || {
            let message = format!(
                "the request is cut short, or over the limit of {} MB",
                MAX_BODY_BYTES >> 20
            );
            (StatusCode::PAYLOAD_TOO_LARGE, message)
        };
        if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let too_slow = |_| {
            let message =
                format!("the request's body is over the limit of {} s", CLIENT_PATIENCE.as_secs());
            (StatusCode::REQUEST_TIMEOUT, message)
        };
        let read = axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES);
        tokio::time::timeout(CLIENT_PATIENCE, read)
            .await
            .map_err(too_slow)?
            .map(Body)
            .map_err(|_| too_large())
    }
}
