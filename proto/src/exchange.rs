//! One blocking HTTP request to the daemon, with no runtime behind it.

use std::io::{self, ErrorKind};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::endpoint::Endpoint;
use crate::local::{self, CALLER_HEADER, Caller, VERSION_HEADER};
use crate::platform;

/// Why a request got no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    /// Nothing was done, and starting a daemon may help.
    #[error("the daemon is not running")]
    Absent,
    /// Nothing was done: the daemon is older than this program.
    #[error("the running daemon is an older version")]
    Outdated,
    /// Nothing was done: the system refused the connection, as a sandbox does.
    #[error("connecting to the daemon's socket is not permitted")]
    Forbidden,
    /// Nothing was done, and trying again will not help.
    #[error("{0}")]
    Refused(String),
    /// The daemon may have acted.
    #[error("the daemon did not answer in time")]
    TimedOut,
    /// The daemon may have acted.
    #[error("the daemon went away before it answered")]
    Broken,
}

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

    let address = endpoint.address();
    let stream = platform::connect(&address, *patience).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => Failure::Absent,
        ErrorKind::PermissionDenied => Failure::Forbidden,
        ErrorKind::WouldBlock | ErrorKind::TimedOut => Failure::TimedOut,
        _ => Failure::Refused(format!("cannot connect to {}: {error}", address.display())),
    })?;
    let (status, body) =
        stream.converse(message, read_response).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Failure::TimedOut,
            _ => Failure::Broken,
        })?;
    match status {
        200..300 => Ok(body),
        local::STATUS_LEAVING => Err(Failure::Absent),
        local::STATUS_OUTDATED => Err(Failure::Outdated),
        _ => Err(Failure::Refused(String::from_utf8_lossy(&body).into_owned())),
    }
}

/// Reads up to the end of the body, which spares waiting for the daemon to close the connection.
fn read_response(stream: &mut dyn io::Read) -> io::Result<(u16, Vec<u8>)> {
    let mut received = Vec::new();
    let mut chunk = [0; 2048];
    loop {
        match stream.read(&mut chunk) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => received.extend_from_slice(&chunk[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        }
        if let Some((status, body)) = complete_response(&received) {
            return Ok((status, body.to_vec()));
        }
    }
}

/// The peer is our own daemon, which writes lower-case names and never chunks a reply to us.
fn complete_response(received: &[u8]) -> Option<(u16, &[u8])> {
    let end = received.windows(4).position(|window| window == b"\r\n\r\n")?;
    let head = str::from_utf8(&received[..end]).ok()?;
    let status = head.split(' ').nth(1)?.parse().ok()?;
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length: usize = length.map_or(Some(0), |length| length.parse().ok())?;
    Some((status, received[end + 4..].get(..length)?))
}

#[cfg(test)]
mod tests {
    use super::complete_response;

    #[test]
    fn a_response_is_complete_only_with_its_whole_body() {
        let whole = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}";
        assert_eq!(complete_response(whole), Some((200, &b"{}"[..])));
        assert!((0..whole.len()).all(|cut| complete_response(&whole[..cut]).is_none()));
    }
}
