//! Markdown that an agent or a tracker wrote, as HTML that runs and loads nothing.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html::push_html,
};

use super::parts;

/// HTML in it is shown as text, and an image as its description.
pub fn render(source: &str) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let source = parts::in_true_order(source);
    // For each link that is open, whether it is kept as one.
    let mut links = Vec::new();
    let tamed = Parser::new_ext(&source, options).flat_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => vec![Event::Text(text)],
        Event::Start(Tag::HtmlBlock) => vec![Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))],
        Event::End(TagEnd::HtmlBlock) => vec![Event::End(TagEnd::CodeBlock)],
        Event::Start(Tag::Image { .. }) => vec![Event::Text("[image: ".into())],
        Event::End(TagEnd::Image) => vec![Event::Text("]".into())],
        Event::Start(Tag::Link { ref dest_url, .. }) => {
            let is_kept = parts::is_web_address(dest_url);
            links.push(is_kept);
            Vec::from_iter(is_kept.then_some(event))
        }
        Event::End(TagEnd::Link) => Vec::from_iter((links.pop() == Some(true)).then_some(event)),
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            vec![Event::Start(Tag::Heading { level: below_ours(level), id, classes, attrs })]
        }
        Event::End(TagEnd::Heading(level)) => vec![Event::End(TagEnd::Heading(below_ours(level)))],
        // An alignment would be an inline style, which the policy forbids.
        Event::Start(Tag::Table(columns)) => vec![
            Event::Html(r#"<div class="scroll" tabindex="0">"#.into()),
            Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
        ],
        Event::End(TagEnd::Table) => vec![event, Event::Html("</div>".into())],
        _ => vec![event],
    });
    let mut rendered = String::new();
    push_html(&mut rendered, tamed);
    html! { div.document { (PreEscaped(rendered)) } }
}

/// The page and its cards have the first two levels.
fn below_ours(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}
