//! Takes what looks like a secret out of a command, before that is stored.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use trycore_base::text;

/// No more of a command than this is looked at.
pub const READ_BYTES: usize = 4096;
const SHOWN_CHARS: usize = 500;
const MASK: &str = "***";

const NAME: &str =
    "(?i-u:token|secret|passw|passphrase|_pass|_pwd|key|auth|credential|cookie|signature)";
const VALUE: &str = r#"(?:"[^"]*"?|'[^']*'?|[^ \t\r\n'"&;|`]+)"#;

/// In each, the first group stays and the rest of the match is a secret.
static INTRODUCED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        "(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----)(?s:.*?)(?:-----END|$)".to_owned(),
        "(://[^/:@ ]*:)[^@ ]+@".to_owned(),
        format!("((?i-u:bearer|authorization: *(?:basic|token)) +){VALUE}"),
        format!(r#"({NAME}[A-Za-z0-9_-]*\\?["']?(?:=|: *)\\?){VALUE}"#),
        format!("((?:--|aws_)[a-z_-]*{NAME}[a-z_-]* +){VALUE}"),
        format!("((?:curl|wget)[^;|&]* (?:-u|--user)[ =]*){VALUE}"),
        format!("((?:(?:mysql|mariadb)[^;|&]* -p|(?:sshpass|login)[^;|&]*? -p *)){VALUE}"),
        "((?:^|[^A-Za-z0-9])(?:sk|rk|gh[opsur]|github_pat|glpat|xox[a-z]|hf)[-_])[A-Za-z0-9_-]{8,}"
            .to_owned(),
        "(AKIA|ASIA)[A-Z0-9]{12,}".to_owned(),
    ]
    .iter()
    .map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
    .collect()
});

/// A word that is too long to be anything but made up, if it also has digits and letters.
static RANDOM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9+]{20,}").expect("the pattern is valid"));

/// The start of `command` on one line, with its secrets masked.
pub fn command(command: &str) -> String {
    text::line(&secrets(&command[..command.floor_char_boundary(READ_BYTES)]), SHOWN_CHARS)
}

pub fn secrets(text: &str) -> String {
    let mask = |text: String, pattern: &Regex| {
        let masked = |found: &Captures| {
            let end = if found[0].ends_with('@') { "@" } else { "" };
            format!("{}{MASK}{end}", &found[1])
        };
        pattern.replace_all(&text, masked).into_owned()
    };
    let text = INTRODUCED.iter().fold(text.to_owned(), mask);
    let mask_random = |found: &Captures| {
        let word = &found[0];
        let has = |kind: fn(&u8) -> bool| word.as_bytes().iter().any(kind);
        if has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) { MASK } else { word }.to_owned()
    };
    RANDOM.replace_all(&text, mask_random).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_the_rest_stays() {
        let cases = [
            ("export DB_PASSWORD='a b' && make", "export DB_PASSWORD=*** && make"),
            ("curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: *** ***' x"),
            ("curl -u me:abc x", "curl -u *** x"),
            (r#"post '{"api_key": "abc"}'"#, r#"post '{"api_key": ***}'"#),
            ("mysql -u me -pabc shop", "mysql -u me -p*** shop"),
            ("echo ghp_abcdefghij", "echo ghp_***"),
            ("echo a1b2c3d4e5f6g7h8i9j0k", "echo ***"),
            ("git push -f origin feature/keyboard", "git push -f origin feature/keyboard"),
        ];
        for (written, stored) in cases {
            assert_eq!(command(written), stored);
        }
    }
}
