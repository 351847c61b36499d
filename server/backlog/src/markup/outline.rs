//! The lists of a Markdown text, which several formats keep their work in.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex::Regex;

/// How much further in than the item before a bullet must stand for a person to see it as nested.
const NESTING: usize = 2;
const DONE_HEADINGS: [&str; 4] = ["done", "completed", "finished", "shipped"];
/// Words that leave such a heading's meaning as it is.
const FILLERS: [&str; 6] = ["already", "recently", "features", "items", "tasks", "work"];

/// A box that the parser takes for text, such as `[]`, `[ x]` or `[~]`. Its groups are the mark and
/// what follows, which is no link's target.
#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static LOOSE_BOX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)^\[ *([xX]|[^\w\s\]])? *\]([^(\[].*)?$").unwrap());

/// A list item, at any depth.
#[derive(Debug, Default)]
pub struct Bullet {
    pub offset: usize,
    /// How many items it is within.
    pub depth: usize,
    /// Whether it, or an item that it is within, is ticked or struck through.
    pub is_done: bool,
    /// Its own paragraphs and other blocks, as Markdown, without their indentation.
    pub blocks: Vec<String>,
    /// Whether it has a box that is not ticked.
    pub is_unticked: bool,
    /// What is in that box, if it is not empty. People mean different things by `[-]` and `[~]`.
    pub odd_mark: Option<char>,
    /// Whether it stands under a heading such as "Done".
    pub is_filed_as_done: bool,
}

#[derive(Debug, Default)]
pub struct Outline {
    /// In the order of the text. Lists within a quote or a code block are text.
    pub bullets: Vec<Bullet>,
    /// Where each block begins that is in no item, and is no heading, comment or fenced code.
    pub prose: Vec<usize>,
}

impl Bullet {
    pub fn text(&self) -> String {
        self.blocks.join("\n\n")
    }

    fn mark(&mut self, ticked: bool) {
        self.is_done |= ticked;
        self.is_unticked = !ticked;
    }

    /// Takes what an item's first words say of its state, and returns them without a box.
    fn begin_with(&mut self, mut text: String) -> String {
        if let Some(found) = LOOSE_BOX.captures(&text).filter(|_| !self.is_unticked) {
            let mark = found.get(1).and_then(|it| it.as_str().chars().next());
            let ticked = matches!(mark, Some('x' | 'X' | '✓' | '✔' | '✅'));
            self.mark(ticked);
            self.odd_mark = mark.filter(|_| !ticked);
            text = found.get(2).map_or("", |it| it.as_str()).trim_start().to_owned();
        }
        let struck = text.lines().next().and_then(|it| it.strip_prefix("~~")?.strip_suffix("~~"));
        self.is_done |= struck.is_some_and(|it| !it.contains("~~"));
        text
    }
}

impl Outline {
    pub fn of(text: &str) -> Outline {
        let start = after_front_matter(text);
        let mut reader = Reader { text, ..Reader::default() };
        let mut events = Parser::new_ext(&text[start..], Options::ENABLE_TASKLISTS)
            .into_offset_iter()
            .map(|(event, range)| (event, start + range.start..start + range.end));
        while let Some((event, range)) = events.next() {
            match event {
                Event::Start(Tag::Item) => reader.begin_item(range.start),
                Event::End(TagEnd::Item) => reader.end_item(),
                Event::TaskListMarker(ticked) => reader.mark(ticked),
                Event::Start(Tag::Paragraph) if reader.open.is_empty() => {
                    reader.outline.prose.push(range.start);
                }
                Event::Start(Tag::List(_) | Tag::Paragraph)
                | Event::End(TagEnd::List(_) | TagEnd::Paragraph)
                | Event::Rule => reader.end_run(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    // It may be a list that was indented too far.
                    if kind.is_indented() && reader.open.is_empty() {
                        reader.outline.prose.push(range.start);
                    }
                    let code = events.by_ref().map_while(|(event, _)| match event {
                        Event::Text(text) => Some(text.into_string()),
                        _ => None,
                    });
                    reader.add_block(fenced(&kind, &code.collect::<String>()));
                }
                Event::Start(tag @ (Tag::BlockQuote(_) | Tag::HtmlBlock | Tag::Heading { .. })) => {
                    let block = &text[range.clone()];
                    match &tag {
                        _ if !reader.open.is_empty() => {}
                        Tag::Heading { level, .. } => reader.pass_heading(*level, block),
                        _ if super::uncommented(block).trim().is_empty() => {}
                        _ => reader.outline.prose.push(range.start),
                    }
                    let end = (Event::End(tag.to_end()), range.clone());
                    events.by_ref().find(|event| *event == end);
                    reader.add_block(unindented(block));
                }
                _ => reader.extend_run(range),
            }
        }
        reader.outline
    }
}

#[derive(Default)]
struct Reader<'t> {
    text: &'t str,
    outline: Outline,
    /// The items that the reader is within, the outermost first.
    open: Vec<usize>,
    /// The latest item that is within none, and its indentation.
    top: Option<(usize, usize)>,
    /// The inline text since the last block.
    run: Option<Range<usize>>,
    /// The level of the heading for finished work that the reader is under.
    done_heading: Option<HeadingLevel>,
}

impl Reader<'_> {
    fn begin_item(&mut self, start: usize) {
        self.end_run();
        let offset = self.text.len() - self.text[start..].trim_start().len();
        let at = self.outline.bullets.len();
        let parent = self.open.last().copied().or_else(|| self.seeming_parent(at, offset));
        let parent = parent.map(|parent| &self.outline.bullets[parent]);
        let (depth, is_done) = parent.map_or((0, false), |it| (it.depth + 1, it.is_done));
        let is_filed_as_done = self.done_heading.is_some();
        let bullet = Bullet { offset, depth, is_done, is_filed_as_done, ..Bullet::default() };
        self.outline.bullets.push(bullet);
        self.open.push(at);
    }

    /// CommonMark nests under `1.` from three spaces on, and people indent by two.
    fn seeming_parent(&mut self, at: usize, offset: usize) -> Option<usize> {
        let indent = self.text[..offset].bytes().rev().take_while(|byte| *byte == b' ').count();
        let parent = self.top.filter(|(_, outer)| indent >= outer + NESTING).map(|(top, _)| top);
        if parent.is_none() {
            self.top = Some((at, indent));
        }
        parent
    }

    fn pass_heading(&mut self, level: HeadingLevel, heading: &str) {
        if self.done_heading.is_none_or(|done| level <= done) {
            let name = heading.split('(').next().unwrap_or_default().to_lowercase();
            let words = name.split(|c: char| !c.is_alphabetic());
            let words: Vec<_> =
                words.filter(|it| !it.is_empty() && !FILLERS.contains(it)).collect();
            let is_done = matches!(&words[..], [word] if DONE_HEADINGS.contains(word));
            self.done_heading = is_done.then_some(level);
        }
    }

    fn end_item(&mut self) {
        self.end_run();
        self.open.pop();
    }

    fn current(&mut self) -> Option<&mut Bullet> {
        self.open.last().map(|at| &mut self.outline.bullets[*at])
    }

    fn mark(&mut self, ticked: bool) {
        if let Some(bullet) = self.current() {
            bullet.mark(ticked);
        }
    }

    fn extend_run(&mut self, range: Range<usize>) {
        let run = self.run.get_or_insert(range.clone());
        run.end = run.end.max(range.end);
    }

    fn end_run(&mut self) {
        let Some(run) = self.run.take() else { return };
        let text = unindented(&self.text[run]);
        if let Some(bullet) = self.current() {
            let text = if bullet.blocks.is_empty() { bullet.begin_with(text) } else { text };
            bullet.blocks.push(text);
        }
    }

    fn add_block(&mut self, block: String) {
        self.end_run();
        match self.current() {
            Some(bullet) => bullet.blocks.push(block),
            None => self.top = None,
        }
    }
}

/// The parser would take any block between two rules for metadata, also a list.
fn after_front_matter(text: &str) -> usize {
    let is_yaml = text.starts_with("---")
        && text
            .lines()
            .nth(1)
            .is_some_and(|it| it.starts_with(char::is_alphabetic) && it.contains(':'));
    let first = || {
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter().next()
    };
    match is_yaml.then(first).flatten() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
        _ => 0,
    }
}

fn unindented(text: &str) -> String {
    text.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

fn fenced(kind: &CodeBlockKind, code: &str) -> String {
    let language = if let CodeBlockKind::Fenced(language) = kind { &**language } else { "" };
    let fence = if code.contains("```") { "~~~~" } else { "```" };
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}
