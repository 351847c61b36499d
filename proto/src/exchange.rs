//! One blocking HTTP request to the daemon, with no runtime behind it.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::time::Duration;

use crate::endpoint::Endpoint;
pub use crate::failure::Failure;
use crate::local::{self, CALLER_HEADER, Caller, VERSION_HEADER};
use crate::platform;

pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub caller: &'a Caller,
    pub body: &'a [u8],
    /// How long the daemon may stay silent.
    pub patience: Duration,
}

/// Sends the request and returns the body of a successful response.
pub fn exchange(endpoint: &Endpoint, request: &Request) -> Result<Vec<u8>, Failure> {
    endpoint.check_folder().map_err(|error| Failure::Refused(error.to_string()))?;
    let Request { method, path, caller, body, patience } = request;
    let caller = serde_json::to_string(caller)
        .map_err(|error| Failure::Refused(format!("this folder cannot be used: {error}")))?;
    let mut message = format!(
        "{method} {path} HTTP/1.1\r\nhost: trycore\r\nconnection: close\r\n\
         {VERSION_HEADER}: {}\r\n{CALLER_HEADER}: {caller}\r\ncontent-length: {}\r\n\r\n",
        local::version(),
        body.len(),
    )
    .into_bytes();
    message.extend_from_slice(body);

    let (status, body) = platform::ask(&endpoint.address(), *patience, message)?;
    match status {
        200..300 => Ok(body),
        local::STATUS_LEAVING => Err(Failure::Absent),
        local::STATUS_OUTDATED => Err(Failure::Outdated),
        _ => Err(Failure::Refused(String::from_utf8_lossy(&body).into_owned())),
    }
}
