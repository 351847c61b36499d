//! An HTTPS proxy on loopback that tunnels to one fake hub, and nowhere else.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;

use super::{FakeHub, server};

pub struct Proxy {
    url: String,
    tunnels: Arc<AtomicUsize>,
    _runtime: Runtime,
}

impl Proxy {
    pub fn to(hub: &FakeHub) -> Proxy {
        let (runtime, listener) = server::listen();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let hub = hub.origin().split_once("://").unwrap().1.to_owned();
        let tunnels = Arc::new(AtomicUsize::new(0));
        let counter = tunnels.clone();
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(tunnel(client, hub.clone(), counter.clone()));
            }
        });
        Proxy { url, tunnels, _runtime: runtime }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// How many tunnels were opened.
    pub fn tunnels(&self) -> usize {
        self.tunnels.load(Ordering::SeqCst)
    }
}

async fn tunnel(client: TcpStream, hub: String, tunnels: Arc<AtomicUsize>) -> io::Result<()> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
    if !head.starts_with(&format!("CONNECT {hub} ")) {
        return client.write_all(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n").await;
    }
    tunnels.fetch_add(1, Ordering::SeqCst);
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    copy_bidirectional(&mut client, &mut TcpStream::connect(hub).await?).await.map(drop)
}
