//! Reading the daemon's HTTP response.

/// The status and the body, once all of it has come. That spares waiting for the daemon to hang up.
/// It writes lower-case names, and never chunks a reply to us.
pub fn complete(received: &[u8]) -> Option<(u16, &[u8])> {
    let end = received.windows(4).position(|window| window == b"\r\n\r\n")?;
    let head = str::from_utf8(&received[..end]).ok()?;
    let status = head.split(' ').nth(1)?.parse().ok()?;
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length: usize = length.map_or(Some(0), |length| length.parse().ok())?;
    Some((status, received[end + 4..].get(..length)?))
}

#[cfg(test)]
mod tests {
    use super::complete;

    #[test]
    fn a_response_is_complete_only_with_its_whole_body() {
        let whole = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}";
        assert_eq!(complete(whole), Some((200, &b"{}"[..])));
        assert!((0..whole.len()).all(|cut| complete(&whole[..cut]).is_none()));
    }
}
