//! A route: one blocking function, from whose types come both its handler and its description.

use std::collections::HashMap;
use std::sync::Arc;

use axum::RequestPartsExt;
use axum::body::{Body, Bytes};
use axum::extract::{Path, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, Uri};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, on};
use http_body_util::LengthLimitError;
use schemars::SchemaGenerator;

use super::Api;
use super::caller::Caller;
use super::exchange::{Input, Output, Shape};
use crate::error::{Error, Result};
use crate::hub::Hub;

pub type PathParams = HashMap<String, String>;

/// What a route's function is given beside its input.
pub struct Call<C> {
    pub hub: Hub,
    pub by: C,
    params: PathParams,
}

impl<C> Call<C> {
    /// The value of `{name}` in the route's path.
    pub fn param(&self, name: &str) -> &str {
        &self.params[name]
    }
}

pub struct Route {
    pub api: &'static str,
    pub method: Method,
    pub path: String,
    pub summary: &'static str,
    pub input: fn(&mut SchemaGenerator) -> Shape,
    pub output: fn(&mut SchemaGenerator) -> Shape,
    pub needs_body: bool,
    pub may_be_empty: bool,
    pub handler: MethodRouter<Arc<Api>>,
}

/// `line` is the method and the path below the caller's prefix, as in `POST /events`.
pub fn route<C: Caller, I: Input, O: Output>(
    line: &'static str,
    summary: &'static str,
    run: fn(Call<C>, I) -> Result<O>,
) -> Route {
    let (method, path) = line.split_once(' ').expect("a route has a method and a path");
    let method: Method = method.parse().expect("a route's method is valid");
    let run = move |call, parts: &Parts, body: &[u8]| {
        run(call, I::read(&parts.uri, body)?).map(O::respond)
    };
    Route {
        api: C::API,
        handler: handler(&method, Arc::new(run)),
        method,
        path: format!("{}{path}", C::PREFIX),
        summary,
        input: I::shape,
        output: O::shape,
        needs_body: I::read(&Uri::default(), b"").is_err(),
        may_be_empty: O::MAY_BE_EMPTY,
    }
}

/// A route's function with its types erased, so that the rest is compiled once for each API.
type Erased<C> = Arc<dyn Fn(Call<C>, &Parts, &[u8]) -> Result<Response> + Send + Sync>;

fn handler<C: Caller>(method: &Method, run: Erased<C>) -> MethodRouter<Arc<Api>> {
    let filter =
        MethodFilter::try_from(method.clone()).expect("a route's method is a standard one");
    on(filter, move |State(api), request: Request| async move {
        let (parts, body) = request.into_parts();
        // The caller is known before any of the body is read.
        let (call, parts) = admit::<C>(api, parts).await?;
        let body = read_body(body, C::BODY_BYTES).await?;
        blocking(move || run(call, &parts, &body)).await
    })
}

pub async fn admit<C: Caller>(api: Arc<Api>, mut parts: Parts) -> Result<(Call<C>, Parts)> {
    let params = parts.extract::<Option<Path<PathParams>>>().await.map_err(Error::invalid)?;
    let params = params.map(|Path(params)| params).unwrap_or_default();
    blocking(move || {
        let by = C::identify(&api, &parts, &params)?;
        Ok((Call { hub: api.hub.clone(), by, params }, parts))
    })
    .await
}

async fn read_body(body: Body, limit: usize) -> Result<Bytes> {
    axum::body::to_bytes(body, limit).await.map_err(|error| match error.into_inner() {
        cause if cause.is::<LengthLimitError>() => {
            Error::TooLarge(format!("a request's body is at most {} MB", limit >> 20))
        }
        cause => Error::invalid(format!("the body could not be read: {cause}")),
    })
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Error::Storage(format!("the hub failed: {error}")))?
}
