//! Listening on the repository's socket or pipe.

use std::path::PathBuf;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::traits::tokio::Listener as _;
use tokio::task::JoinHandle;
use trycore_base::error::{Error, Result};
use trycore_base::platform::{self, FileId};
use trycore_proto::endpoint::Endpoint;

use crate::routing::CLIENT_PATIENCE;

/// Accepting fails while descriptors are short, and trying again at once would spin.
const AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(50);

pub struct Socket {
    endpoint: Endpoint,
    router: Router,
    address: PathBuf,
    id: Option<FileId>,
    accepting: JoinHandle<()>,
}

impl Socket {
    pub fn open(endpoint: &Endpoint, router: Router) -> Result<Socket> {
        let address = endpoint.address();
        endpoint.prepare_folder().map_err(Error::io("use", endpoint.folder()))?;
        let listener = platform::listen(&address).map_err(Error::io("listen at", &address))?;
        let accepting = tokio::spawn(accept(listener, router.clone()));
        Ok(Socket {
            endpoint: endpoint.clone(),
            router,
            id: platform::file_id(&address),
            address,
            accepting,
        })
    }

    /// Listens again if the socket or its folder was deleted.
    pub fn mend(&mut self) {
        if self.is_in_place() {
            return;
        }
        match Socket::open(&self.endpoint, self.router.clone()) {
            Ok(fresh) => {
                tracing::info!("the socket was gone, and is back");
                std::mem::replace(self, fresh).accepting.abort();
            }
            Err(error) => tracing::error!("the socket is gone: {error}"),
        }
    }

    /// Removes the socket, unless the daemon of a new clone in this place has put its own there.
    pub fn close(self) {
        if self.is_in_place() {
            platform::stop_listening(&self.address);
        }
        self.accepting.abort();
    }

    fn is_in_place(&self) -> bool {
        platform::file_id(&self.address) == self.id
    }
}

async fn accept(listener: Listener, router: Router) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(CLIENT_PATIENCE);
    loop {
        match listener.accept().await {
            Ok(peer) if platform::is_same_user(&peer) => {
                let service = TowerToHyperService::new(router.clone());
                tokio::spawn(http.serve_connection(TokioIo::new(peer), service));
            }
            Ok(_) => tracing::warn!("a connection of another user was closed"),
            Err(_) => tokio::time::sleep(AFTER_ACCEPT_ERROR).await,
        }
    }
}
