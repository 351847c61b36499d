//! Health and Prometheus metrics. They need no token, and tell nothing of any project.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::route::blocking;
use crate::error::Result;
use crate::hub::Hub;

const NAME: &str = "trycore_hub_request_duration_seconds";
const BUCKETS_S: [f64; 8] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, f64::INFINITY];

/// One histogram for each set of labels.
#[derive(Clone, Default)]
pub struct Metrics(Arc<Mutex<BTreeMap<String, Histogram>>>);

#[derive(Default)]
struct Histogram {
    at_most: [u64; BUCKETS_S.len()],
    total: Duration,
}

/// Those who ask together share one check, so that they take one connection to the database.
#[derive(Clone)]
pub struct Health {
    hub: Hub,
    /// When the latest check began, and what it found.
    latest: Arc<tokio::sync::Mutex<(Instant, Result<()>)>>,
}

impl Health {
    pub fn of(hub: Hub) -> Health {
        Health { hub, latest: Arc::new((Instant::now(), Ok(())).into()) }
    }
}

/// 200 while the database would take a write, and 503 otherwise.
pub async fn health(State(Health { hub, latest }): State<Health>) -> Result<Json<Value>> {
    let asked = Instant::now();
    let mut latest = latest.lock_owned().await;
    // The lock goes along, since the check runs on if the caller hangs up.
    let check = move || {
        if latest.0 <= asked {
            *latest = (Instant::now(), hub.check_health());
        }
        latest.1.clone()
    };
    blocking(check).await?;
    Ok(Json(json!({ "status": "ok" })))
}

pub async fn measure(State(metrics): State<Metrics>, request: Request, next: Next) -> Response {
    // Labels come from the route table alone, so that no caller can make more of them.
    let route =
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let known = [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    let method =
        known.iter().find(|known| *known == request.method()).map_or("other", Method::as_str);
    let start = Instant::now();
    let response = next.run(request).await;
    let (took, status) = (start.elapsed(), response.status().as_u16());

    let mut histograms = metrics.0.lock();
    let histogram = histograms
        .entry(format!(r#"method="{method}",route="{route}",status="{status}""#))
        .or_default();
    histogram.total += took;
    for (count, bound) in histogram.at_most.iter_mut().zip(BUCKETS_S) {
        *count += u64::from(took.as_secs_f64() <= bound);
    }
    response
}

pub async fn metrics(State(metrics): State<Metrics>) -> Response {
    let mut text =
        format!("# HELP {NAME} Requests that this replica answered.\n# TYPE {NAME} histogram\n");
    for (labels, Histogram { at_most, total }) in metrics.0.lock().iter() {
        for (count, bound) in at_most.iter().zip(BUCKETS_S) {
            let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
            let _ = writeln!(text, r#"{NAME}_bucket{{{labels},le="{bound}"}} {count}"#);
        }
        let [.., count] = at_most;
        let _ = writeln!(
            text,
            "{NAME}_sum{{{labels}}} {}\n{NAME}_count{{{labels}}} {count}",
            total.as_secs_f64()
        );
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], text).into_response()
}
