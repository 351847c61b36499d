//! The rules as a profile for macOS's `sandbox-exec`, in which the last rule that matches wins.

use std::path::Path;

use crate::sandbox::rules::{Access, Rules};

const START: &str = r#"(version 1)
(allow default)
(deny file-write* file-read-data appleevent-send lsopen job-creation signal)
(allow signal (target same-sandbox))
(allow file-read-data (vnode-type DIRECTORY))
(allow file-read-data file-write-data (subpath "/dev/fd") (regex #"^/dev/(ttys[0-9]+|dtracehelper)$"))
(deny mach-lookup (global-name "com.apple.SecurityServer"))
(deny network-outbound (remote unix-socket))
"#;
const ONLINE: &str = r#"(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#;
const OFFLINE: &str = r#"(deny network-outbound (remote ip))
(allow network-outbound (remote ip "localhost:*"))"#;

pub fn profile(rules: &Rules) -> String {
    // Paths sort with each folder before what is in it.
    let places = rules.places.iter().map(|(path, access)| {
        let place = format!("(subpath {})", quoted(path));
        match access {
            Access::Hidden => format!(
                "(deny file-write* {place})\n\
                 (deny file-read-data (require-all {place} (require-not (vnode-type DIRECTORY))))"
            ),
            Access::Read => format!("(deny file-write* {place})\n(allow file-read-data {place})"),
            Access::Write => {
                format!("(allow file-read-data file-write* network-outbound {place})")
            }
        }
    });
    let sockets = rules.closed_sockets.iter();
    let sockets = sockets.map(|path| format!("(deny network-outbound (literal {}))", quoted(path)));
    let network = if rules.network { ONLINE } else { OFFLINE };
    let lines: Vec<String> = places.chain(sockets).collect();
    format!("{START}{network}\n{}\n", lines.join("\n"))
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inner_place_comes_after_its_folder_and_a_name_stays_text() {
        let places = [("/h/a\")(allow default", Access::Write), ("/h", Access::Hidden)];
        let places = places.map(|(path, access)| (path.into(), access)).into();
        let profile = profile(&Rules { places, ..Rules::default() });
        let at = |text| profile.find(text).unwrap();
        assert!(at(r#"(subpath "/h")"#) < at(r#"(subpath "/h/a\")(allow default")"#));
    }
}
