//! JSON-RPC, as ACP agents and Codex speak it. Each side numbers its own requests.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::error::Fault;

const METHOD_NOT_FOUND: i64 = -32601;

/// Remembers what each of our requests was for, as a `Call`.
pub struct Peer<Call> {
    /// Codex leaves the `jsonrpc` member out.
    names_version: bool,
    sent: u64,
    awaited: HashMap<u64, Call>,
}

pub enum Incoming<'a, Call> {
    Result(Call, &'a Value),
    Error(Call, &'a Value),
    Request { id: &'a Value, method: &'a str, params: &'a Value },
    Notification { method: &'a str, params: &'a Value },
}

impl<Call> Peer<Call> {
    pub fn standard() -> Peer<Call> {
        Peer { names_version: true, sent: 0, awaited: HashMap::new() }
    }

    pub fn bare() -> Peer<Call> {
        Peer { names_version: false, ..Peer::standard() }
    }

    pub fn request(&mut self, call: Call, method: &str, params: Value) -> Value {
        self.sent += 1;
        self.awaited.insert(self.sent, call);
        self.envelop(json!({ "id": self.sent, "method": method, "params": params }))
    }

    pub fn reply(&self, id: &Value, result: Value) -> Value {
        self.envelop(json!({ "id": id, "result": result }))
    }

    pub fn refuse(&self, id: &Value, method: &str) -> Value {
        let message = format!("trycore does not offer {method}");
        self.envelop(json!({ "id": id, "error": { "code": METHOD_NOT_FOUND, "message": message } }))
    }

    pub fn envelop(&self, mut message: Value) -> Value {
        if self.names_version {
            message["jsonrpc"] = json!("2.0");
        }
        message
    }

    pub fn sort<'a>(&mut self, message: &'a Value) -> Result<Incoming<'a, Call>, Fault> {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => Ok(Incoming::Request { id, method, params }),
            (Some(method), None) => Ok(Incoming::Notification { method, params }),
            (None, id) => match id.and_then(|id| self.awaited.remove(&id.as_u64()?)) {
                Some(call) if message["error"].is_null() => {
                    Ok(Incoming::Result(call, &message["result"]))
                }
                Some(call) => Ok(Incoming::Error(call, &message["error"])),
                None => Err(Fault::protocol(format!("it answered no request of ours: {message}"))),
            },
        }
    }
}
