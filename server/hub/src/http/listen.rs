//! A served hub's connections. No client can hold one open by sending nothing.

use std::net::SocketAddr;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_rustls::TlsAcceptor;
use trycore_base::clock;

use crate::hub::Hub;

/// How long a client may keep the hub waiting, and a request may take to finish at shutdown.
const PATIENCE: Duration = Duration::from_secs(30);
/// The time that each byte of a body earns, so that a trickle counts as a stall.
const TIME_FOR_A_BYTE: Duration = Duration::from_millis(1);

impl Hub {
    /// Serves until `terminated`, and then lets the requests under way finish.
    pub fn serve(
        &self,
        listener: TcpListener,
        tls: Option<TlsAcceptor>,
        terminated: BoxFuture<'static, ()>,
    ) -> BoxFuture<'static, ()> {
        // In a box it is compiled here, and not in the command line, which is not optimised.
        Box::pin(serve(listener, tls, self.served_router(), terminated))
    }
}

async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    mut terminated: BoxFuture<'static, ()>,
) {
    // Each connection takes a descriptor, and the usual soft limit is 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!("cannot raise the limit of open files: {error}");
    }
    let patience = clock::seconds_from_env("TRYCORE_HUB_PATIENCE_S").unwrap_or(PATIENCE);
    let router = router.layer(middleware::from_fn_with_state(patience, unless_stalled));
    let connections = GracefulShutdown::new();
    loop {
        let (stream, peer) = tokio::select! {
            accepted = accept(&listener) => accepted,
            () = &mut terminated => break,
        };
        let (router, watcher) = (router.clone(), connections.watcher());
        tokio::spawn(Connection { peer, patience, router, watcher }.open(stream, tls.clone()));
    }
    drop(listener);
    if timeout(PATIENCE, connections.shutdown()).await.is_err() {
        tracing::warn!("stopping although some requests have not finished");
    }
}

async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    use std::io::ErrorKind::{ConnectionAborted, ConnectionReset};
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) if matches!(error.kind(), ConnectionAborted | ConnectionReset) => {}
            Err(error) => {
                tracing::warn!("cannot take a connection: {error}. See `ulimit -Hn`");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

struct Connection {
    peer: SocketAddr,
    patience: Duration,
    router: Router,
    watcher: Watcher,
}

impl Connection {
    async fn open(self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        let _ = stream.set_nodelay(true);
        let Some(tls) = tls else { return self.converse(stream).await };
        if let Ok(Ok(stream)) = timeout(self.patience, tls.accept(stream)).await {
            self.converse(stream).await;
        }
    }

    async fn converse(self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let (router, peer) = (TowerToHyperService::new(self.router), self.peer);
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            router.call(request)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.patience);
        // A client that hangs up is no concern of the hub's.
        let _ = self.watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
    }
}

/// Answers 408 in the route's place. The route would call the body invalid, and a daemon would
/// take that for a refusal of its events.
async fn unless_stalled(
    State(patience): State<Duration>,
    request: Request,
    next: Next,
) -> Response {
    let (report, stalled) = oneshot::channel();
    let request = request.map(|body| watched(body, patience, report));
    tokio::select! {
        response = next.run(request) => response,
        Ok(()) = stalled => {
            let message = "the request's body stopped coming";
            tracing::warn!("{message}");
            let detail = json!({ "error": "timeout", "reason": message, "message": message });
            let mut problem = detail.clone();
            problem["detail"] = detail;
            (StatusCode::REQUEST_TIMEOUT, Json(problem)).into_response()
        }
    }
}

/// Only the time in which the route waits for the body counts.
fn watched(body: Body, patience: Duration, report: oneshot::Sender<()>) -> Body {
    let start = (body.into_data_stream(), patience, report);
    let chunks = stream::unfold(start, move |(mut chunks, left, report)| async move {
        let deadline = Instant::now() + left;
        let Ok(chunk) = timeout_at(deadline, chunks.next()).await else {
            let _ = report.send(());
            return std::future::pending().await;
        };
        let chunk = chunk?;
        let bytes = chunk.as_ref().map_or(0, |bytes| bytes.len().try_into().unwrap_or(u32::MAX));
        let left = (deadline - Instant::now() + TIME_FOR_A_BYTE * bytes).min(patience);
        Some((chunk, (chunks, left, report)))
    });
    Body::from_stream(chunks.fuse())
}
