//! Markdown, as several sources use it.

mod outline;

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

pub use self::outline::{Bullet, Outline};

/// One that is never closed hides the rest of its block.
#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?(-->|$)").unwrap());

/// A text without its HTML comments, which templates leave behind and no reader of a page sees.
/// What looks like one in code stays.
pub fn uncommented(text: &str) -> String {
    let html = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)).then_some(range)
    });
    let comments = html.flat_map(|Range { start, end }| {
        COMMENT.find_iter(&text[start..end]).map(move |it| start + it.start()..start + it.end())
    });
    let (mut kept, mut from) = (String::new(), 0);
    for comment in comments {
        append(&mut kept, &text[from..comment.start]);
        from = comment.end;
    }
    append(&mut kept, &text[from..]);
    kept
}

/// A comment that had lines to itself leaves no gap.
fn append(kept: &mut String, part: &str) {
    let part = if kept.is_empty() || kept.ends_with("\n\n") {
        part.trim_start_matches('\n')
    } else if kept.ends_with('\n') {
        part.strip_prefix('\n').unwrap_or(part)
    } else {
        part
    };
    kept.push_str(part);
}
