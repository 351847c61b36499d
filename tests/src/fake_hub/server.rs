//! The fake hub's socket: HTTP, TLS, and the faults that happen on the wire.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::Query;
use futures_util::stream;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;

use super::{Dialect, Fault, Request, Response, State, routes};

type Shared = Arc<Mutex<State>>;

pub struct Server {
    pub origin: String,
    pub authority_pem: Option<String>,
    _runtime: Runtime,
}

/// A runtime on a thread of its own, and a free loopback port in it.
pub fn listen() -> (Runtime, TcpListener) {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    (runtime, listener)
}

impl Server {
    pub fn start(state: Shared, tls: bool) -> Server {
        let (runtime, listener) = listen();
        let scheme = if tls { "https" } else { "http" };
        let origin = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (acceptor, authority_pem) = tls.then(private_authority).unzip();
        runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let _ = socket.set_nodelay(true);
                let (state, acceptor) = (state.clone(), acceptor.clone());
                tokio::spawn(async move {
                    match acceptor {
                        Some(acceptor) => serve(acceptor.accept(socket).await.ok()?, state).await,
                        None => serve(socket, state).await,
                    }
                });
            }
        });
        Server { origin, authority_pem, _runtime: runtime }
    }
}

/// An acceptor for 127.0.0.1, and the certificate of the new authority that vouches for it.
fn private_authority() -> (TlsAcceptor, String) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let chain = vec![params.signed_by(&key, &authority).unwrap().der().clone()];
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which no test needs")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into());
    (Arc::new(config.unwrap()).into(), authority.pem())
}

async fn serve(socket: impl AsyncRead + AsyncWrite + Unpin, state: Shared) -> Option<()> {
    let service = service_fn(|request| respond(request, state.clone()));
    let http = hyper::server::conn::http1::Builder::new();
    http.serve_connection(TokioIo::new(socket), service).await.ok()
}

/// An error closes the connection without an answer.
async fn respond(
    raw: hyper::Request<Incoming>,
    state: Shared,
) -> io::Result<hyper::Response<Body>> {
    let dialect = state.lock().model.dialect;
    let mut request = read(raw, dialect).await?;
    let (fault, healings) = {
        let mut state = state.lock();
        state.requests.push(request.clone());
        (state.faults.meet(&request), state.faults.healings)
    };
    let answer = |request: &Request| routes::answer(&mut state.lock().model, request);
    let hang_up = || Err(io::ErrorKind::ConnectionReset.into());
    let response = match fault {
        None => answer(&request),
        Some(Fault::Answer(response)) => response,
        Some(Fault::AckOnly(count)) => {
            request.body["events"].as_array_mut().unwrap().truncate(count);
            answer(&request)
        }
        Some(Fault::Reset) => return hang_up(),
        Some(Fault::LoseReply) => {
            answer(&request);
            return hang_up();
        }
        Some(Fault::Hang) => {
            while state.lock().faults.healings == healings {
                sleep(Duration::from_millis(100)).await;
            }
            return hang_up();
        }
        Some(Fault::Flood) => return Ok(endless(1 << 20, Duration::ZERO)),
        Some(Fault::Drip) => return Ok(endless(1, Duration::from_millis(100))),
    };
    let date = state.lock().model.now().strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    let Response { status, headers, body } = response.header("date", &date);
    let head = hyper::Response::builder().status(status);
    let head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
    Ok(head.body(body.into()).unwrap())
}

fn endless(chunk_bytes: usize, pause: Duration) -> hyper::Response<Body> {
    let chunks = stream::unfold((), move |()| async move {
        sleep(pause).await;
        Some((Ok::<_, Infallible>(vec![b' '; chunk_bytes]), ()))
    });
    hyper::Response::new(Body::from_stream(chunks))
}

async fn read(raw: hyper::Request<Incoming>, dialect: Dialect) -> io::Result<Request> {
    let (head, body) = raw.into_parts();
    let bytes = to_bytes(Body::new(body), usize::MAX).await.map_err(io::Error::other)?;
    let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
    let is_json = header("content-type").is_some_and(|kind| kind.starts_with("application/json"));

    let path = head.uri.path().strip_prefix(dialect.prefix()).unwrap_or_default();
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy();
    let segments: Vec<_> = path.split('/').skip(1).map(decode).collect();
    let segments: Vec<_> = segments.iter().map(AsRef::as_ref).collect();
    let (route, ids) = dialect.route(head.method.as_str(), &segments);
    Ok(Request {
        route,
        method: head.method.to_string(),
        target: head.uri.to_string(),
        ids: ids.into_iter().map(str::to_owned).collect(),
        query: Query::try_from_uri(&head.uri).map_err(io::Error::other)?.0,
        token: header("authorization")
            .and_then(|value| value.strip_prefix("Bearer "))
            .map(Into::into),
        body: serde_json::from_slice(&bytes).ok().filter(|_| is_json).unwrap_or_default(),
        bytes: bytes.len(),
        at: Instant::now(),
    })
}
