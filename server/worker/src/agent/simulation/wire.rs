//! A network on which every request stops until the simulation decides its fate.

use std::time::Duration;

use axum::Router;
use axum::body::{self, Body};
use axum::http::{self, header};
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};
use tower::ServiceExt;
use trycore_base::error::{Error, Result};
use trycore_base::http::Transport;
use trycore_hub::Hub;

use crate::credentials::{Credentials, Token};
use crate::link::{Network, Request, Response};
use crate::outbox::Setback;

pub type Answer = Result<Response, Setback>;

/// A request that has left an agent.
#[derive(Clone)]
pub struct Packet {
    pub sender: String,
    token: Token,
    pub request: Request,
}

pub type Sent = (Packet, oneshot::Sender<Answer>);

pub struct Wire {
    pub name: String,
    pub hub: Hub,
    pub outgoing: mpsc::UnboundedSender<Sent>,
}

impl Network for Wire {
    fn send<'a>(&'a self, credentials: &'a Credentials, request: Request) -> BoxFuture<'a, Answer> {
        let packet =
            Packet { sender: self.name.clone(), token: credentials.token.clone(), request };
        let (reply, answer) = oneshot::channel();
        let _ = self.outgoing.send((packet, reply));
        Box::pin(async { answer.await.unwrap() })
    }

    fn mint<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Token>> {
        Box::pin(async {
            Token::parse(&self.hub.mint_agent_token(&self.name).map_err(Error::new)?)
        })
    }

    fn reroute(&self, _: Transport) {}
}

impl Packet {
    /// Has the hub handle it.
    pub async fn arrive(&self, hub: &Router) -> Response {
        let Request { method, path, body } = &self.request;
        let request = http::Request::builder()
            .method(method)
            .uri(format!("/api/orchestrator{path}"))
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token.reveal()))
            .header(header::CONTENT_TYPE, "application/json")
            .body(body.as_ref().map_or_else(Body::empty, |json| json.to_string().into()));
        let Ok(response) = hub.clone().oneshot(request.unwrap()).await;
        let status = response.status().as_u16();
        let body = body::to_bytes(response.into_body(), usize::MAX).await.unwrap().into();
        Response { status, body, ..Response::default() }
    }
}

/// What an agent may get in place of the hub's answer.
pub fn failure(rng: &mut fastrand::Rng) -> Answer {
    let status = |status| Response { status, ..Response::default() };
    match rng.u8(..7) {
        0 => Ok(status(401)),
        1 => Ok(Response { retry_after: Some(Duration::from_secs(rng.u64(..90))), ..status(429) }),
        2 => Ok(status(500)),
        3 => Ok(status(503)),
        4 => Ok(Response { body: b"<html>Sign in</html>".into(), ..status(200) }),
        _ => Err(Setback::transient("no reply")),
    }
}
