//! Others' words on their way to a forge, where plain text can call people and close issues.

/// Shows as nothing, and ends whatever a forge would have read as a name or a number.
const JOINER: char = '\u{2060}';
/// What stands before the number in a reference to an issue.
const BEFORE_NUMBER: [&str; 6] = ["#", "!", "gh-", "/issues/", "/pull/", "/pulls/"];

/// The same text to the eye, with no mention and no reference. For a title or a commit's message.
pub fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    let ends_with = |text: &str, end: &str| {
        text.as_bytes()
            .rchunks(end.len())
            .next()
            .is_some_and(|last| last.eq_ignore_ascii_case(end.as_bytes()))
    };
    for c in text.chars() {
        let mentions = c.is_alphanumeric()
            && inert
                .strip_suffix('@')
                .is_some_and(|before| !before.ends_with(|c: char| c.is_ascii_alphanumeric()));
        if mentions
            || (c.is_ascii_digit() && BEFORE_NUMBER.iter().any(|end| ends_with(&inert, end)))
        {
            inert.push(JOINER);
        }
        inert.push(c);
    }
    inert
}

/// A Markdown block that shows `text` as it is. It is inert too, since a squash may copy the body
/// of a pull request into a commit's message.
pub fn block(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{}\n{fence}", inert(text.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_and_references_are_broken_and_nothing_else_is() {
        let text = "@ana (@acme/all) fixes #1, a/b#2, GH-3, !4, https://x.example/a/b/issues/5; ana@x.example # 6 é7";
        let broken = "@|ana (@|acme/all) fixes #|1, a/b#|2, GH-|3, !|4, https://x.example/a/b/issues/|5; ana@x.example # 6 é7";
        assert_eq!(inert(text).replace(JOINER, "|"), broken);
    }

    #[test]
    fn no_text_ends_its_own_block() {
        assert_eq!(block("a\n````\n<img>"), "`````text\na\n````\n<img>\n`````");
    }
}
