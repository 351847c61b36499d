//! Bash's redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Parser, Result, push_quoted};
use crate::shell::syntax::{Part, Redirect, Word, plain};

/// Longest first, so that the first match is the right one.
const OPERATORS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", "<&", "<>", ">>", ">&", ">|", "&>", "<", ">"];

pub struct Document {
    delimiter: String,
    literal: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    /// Reads one redirection, if one comes next.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Result<bool> {
        self.skip_blanks();
        let start = self.at;
        let descriptor = self.take_until(|c| !c.is_ascii_digit());
        let fits = |operator: &&str| descriptor.is_empty() || !operator.starts_with('&');
        let operator = match self.at_process_substitution() {
            true => None,
            false => OPERATORS.into_iter().filter(fits).find(|operator| self.eat(operator)),
        };
        let Some(operator) = operator else {
            self.at = start;
            return Ok(false);
        };
        let stdout = matches!(descriptor, "" | "1") && !operator.starts_with('<');
        let mut target = self.required_word()?;
        let is_descriptor = |word| plain(word).is_none_or(|w| w == "-" || w.parse::<u8>().is_ok());
        redirects.push(match operator {
            "<<" | "<<-" => self.document(&target, operator == "<<-"),
            "<<<" => {
                push_quoted(&mut target, "\n");
                Redirect::Here(Rc::new(target.into()))
            }
            "<" | "<>" => Redirect::Read(target),
            "<&" | ">&" if is_descriptor(&target) => Redirect::Duplicate { source: target, stdout },
            _ => Redirect::Write { target, append: operator.ends_with(">>"), stdout },
        });
        Ok(true)
    }

    fn document(&mut self, tag: &Word, strips_tabs: bool) -> Redirect {
        let pieces = tag.iter().map(|part| match part {
            Part::Bare(text) | Part::Quoted(text) => text.as_str(),
            Part::Expansion { .. } => "$",
        });
        let text = Rc::new(OnceCell::new());
        self.pending.push(Document {
            delimiter: pieces.collect(),
            literal: plain(tag).is_none(),
            strips_tabs,
            text: Rc::clone(&text),
        });
        Redirect::Here(text)
    }

    pub(super) fn read_documents(&mut self) -> Result<()> {
        for document in std::mem::take(&mut self.pending) {
            let lines = self.document_lines(&document);
            let word = match document.literal {
                true => vec![Part::Quoted(lines)],
                false => self.expanded_text(&lines)?,
            };
            document.text.get_or_init(|| word);
        }
        Ok(())
    }

    fn document_lines(&mut self, document: &Document) -> String {
        let mut lines = String::new();
        while !self.rest().is_empty() {
            if document.strips_tabs {
                self.take_until(|c| c != '\t');
            }
            let after = self.rest().strip_prefix(&document.delimiter);
            if self.in_substitution && after.is_some_and(|after| after.starts_with(')')) {
                self.eat(&document.delimiter);
                break;
            }
            let line = self.take_until(|c| c == '\n');
            self.eat("\n");
            if line.trim_end_matches('\r') == document.delimiter {
                break;
            }
            lines.extend([line, "\n"]);
        }
        lines
    }
}
