//! Marked blocks in a document that people also write in.

use std::ops::Range;

fn marker(edge: &str, name: &str) -> String {
    format!("<!-- trycore:{edge} {name} -->")
}

/// Where the text between the block's marker lines is; none if the document has neither marker.
fn locate(document: &str, name: &str) -> Result<Option<Range<usize>>, String> {
    let lines_that_are = |edge: &str| {
        let (wanted, mut end) = (marker(edge, name), 0);
        let spans = document.split_inclusive('\n').map(|line| {
            end += line.len();
            (end - line.len()..end, line)
        });
        let is_marker =
            |line: &str| line.trim_start_matches('\u{feff}').trim().eq_ignore_ascii_case(&wanted);
        spans.filter(|(_, line)| is_marker(line)).map(|(span, _)| span).collect::<Vec<_>>()
    };
    match (&lines_that_are("begin")[..], &lines_that_are("end")[..]) {
        ([], []) => Ok(None),
        ([begin], [end]) if begin.end <= end.start => Ok(Some(begin.end..end.start)),
        _ => Err(format!(
            "it needs exactly one `{}`, followed by one `{}`",
            marker("begin", name),
            marker("end", name)
        )),
    }
}

pub fn read<'a>(document: &'a str, name: &str) -> Option<&'a str> {
    locate(document, name).ok()?.map(|span| &document[span])
}

/// The document with `content` in the block, which is added at the end if it is missing.
pub fn replace(document: &str, name: &str, content: &str) -> Result<String, String> {
    if content.to_lowercase().contains("<!-- trycore:") {
        return Err(format!("the hub's text for block {name} holds a marker itself"));
    }
    let newline = if document.contains("\r\n") { "\r\n" } else { "\n" };
    let inner: String = content.lines().flat_map(|line| [line, newline]).collect();
    Ok(match locate(document, name)? {
        Some(span) => [&document[..span.start], &inner, &document[span.end..]].concat(),
        None => {
            let gap = newline.repeat(if document.is_empty() {
                0
            } else {
                2 - usize::from(document.ends_with('\n'))
            });
            let (begin, end) = (marker("begin", name), marker("end", name));
            format!("{document}{gap}{begin}{newline}{inner}{end}{newline}")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_between_the_markers_changes() {
        let document =
            "mine\r\n<!-- trycore:begin a -->\r\nold\r\n<!-- trycore:end a -->\r\nmine too";
        assert_eq!(replace(document, "a", "new\n").unwrap(), document.replace("old", "new"));
    }

    #[test]
    fn a_missing_block_is_appended_and_half_of_one_is_refused() {
        let appended = replace("mine", "a", "new").unwrap();
        assert!(appended.starts_with("mine\n\n"));
        assert_eq!(read(&appended, "a"), Some("new\n"));
        assert!(replace("<!-- trycore:begin a -->\nmine\n", "a", "new").is_err());
    }
}
