//! Bash's words: quoting, escapes and expansions.

use super::{Parser, Result, is_name_char, push_bare, push_quoted};
use crate::shell::syntax::{Expansion, Part, Script, Word, unknown};
use crate::text::HOLE;

/// How far to look for the `))` that tells arithmetic from two subshells.
const LONGEST_ARITHMETIC: usize = 1024;

pub fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

fn is_special(c: char) -> bool {
    matches!(c, '\'' | '"' | '\\' | '$' | '`')
}

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Result<Option<Word>> {
        self.skip_blanks();
        Ok(Some(self.word_here()?).filter(|word| !word.is_empty()))
    }

    pub(super) fn required_word(&mut self) -> Result<Word> {
        self.word()?.ok_or_else(|| self.unexpected())
    }

    /// The word that starts at this very place; it may be empty.
    pub(super) fn word_here(&mut self) -> Result<Word> {
        let mut word = Word::new();
        while let Some(c) = self.peek() {
            if self.at_process_substitution() {
                self.at += 1;
                let of = Expansion::Process(self.substitution()?);
                word.push(Part::Expansion { of, quoted: true });
            } else if c == '(' && ends_in_pattern_mark(&word) {
                self.extended_pattern(&mut word)?;
            } else if ends_word(c) {
                break;
            } else if is_special(c) {
                self.special(&mut word)?;
            } else {
                push_bare(&mut word, self.take_until(|c| ends_word(c) || is_special(c)));
            }
            self.step()?;
        }
        Ok(word)
    }

    pub(super) fn at_process_substitution(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    /// `@(a|b)` and its kin are taken as `*`.
    fn extended_pattern(&mut self, word: &mut Word) -> Result<()> {
        let mut open = 0;
        loop {
            match self.next_char().ok_or_else(|| self.missing(")"))? {
                '(' => open += 1,
                ')' if open == 1 => break,
                ')' => open -= 1,
                _ => {}
            }
        }
        if let Some(Part::Bare(text)) = word.last_mut() {
            text.pop();
            text.push('*');
        }
        Ok(())
    }

    /// A quote, an escape or an expansion, outside double quotes.
    fn special(&mut self, word: &mut Word) -> Result<()> {
        if self.eat("'") {
            push_quoted(word, self.take_until(|c| c == '\''));
            self.expect("'")
        } else if self.eat("$'") {
            self.ansi_c(word)
        } else if self.eat("\"") || self.eat("$\"") {
            if self.peek() == Some('"') {
                push_quoted(word, "");
            }
            self.inside_quotes(word, Some('"'))?;
            self.expect("\"")
        } else if self.eat("\\\n") || self.eat("\\\r\n") {
            Ok(())
        } else if self.eat("\\") {
            push_quoted(word, self.next_char().unwrap_or('\\').encode_utf8(&mut [0; 4]));
            Ok(())
        } else {
            self.expansion(word, false)
        }
    }

    fn inside_quotes(&mut self, word: &mut Word, closer: Option<char>) -> Result<()> {
        let escapable = |c: char| matches!(c, '$' | '`' | '\\') || Some(c) == closer;
        while let Some(c) = self.peek().filter(|c| Some(*c) != closer) {
            if self.eat("\\\n") {
                continue;
            } else if self.eat("\\") {
                let escaped = self.peek().filter(|c| escapable(*c)).and_then(|_| self.next_char());
                push_quoted(word, escaped.unwrap_or('\\').encode_utf8(&mut [0; 4]));
            } else if escapable(c) {
                self.step()?;
                self.expansion(word, true)?;
            } else {
                push_quoted(word, self.take_until(escapable));
            }
        }
        Ok(())
    }

    /// Text in which only expansions count: a here-document's, or arithmetic.
    pub(super) fn expanded_text(&mut self, text: &str) -> Result<Word> {
        let mut word = Word::new();
        if !self.deferred(text, |parser| parser.inside_quotes(&mut word, None))? {
            word.push(unknown(Word::new()));
        }
        Ok(word)
    }

    fn ansi_c(&mut self, word: &mut Word) -> Result<()> {
        loop {
            push_quoted(word, self.take_until(|c| c == '\'' || c == '\\'));
            if !self.eat("\\") {
                return self.expect("'");
            }
            let c = match self.next_char() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some('r') => '\r',
                Some(c @ ('\\' | '\'' | '"')) => c,
                _ => HOLE,
            };
            if c == HOLE {
                self.take_until(|c| !c.is_ascii_hexdigit());
            }
            push_quoted(word, c.encode_utf8(&mut [0; 4]));
        }
    }

    /// At a `$` or a backquote.
    fn expansion(&mut self, word: &mut Word, quoted: bool) -> Result<()> {
        let of = if self.next_char() == Some('`') {
            self.backquotes(quoted)?
        } else if let Some(expression) = self.arithmetic()? {
            Expansion::Unknown(expression)
        } else if self.peek() == Some('(') {
            Expansion::Command(self.substitution()?)
        } else if self.eat("{") {
            self.nested(|parser| parser.braced_parameter(quoted))?
        } else if let Some(name) = self.parameter_name() {
            Expansion::Variable { name, default: None }
        } else {
            push_quoted(word, "$");
            return Ok(());
        };
        word.push(Part::Expansion { of, quoted });
        Ok(())
    }

    fn parameter_name(&mut self) -> Option<String> {
        match self.peek()? {
            '0'..='9' | '@' | '*' | '#' | '?' | '$' | '!' | '-' => {
                self.next_char().map(String::from)
            }
            c if is_name_char(c) => Some(self.take_until(|c| !is_name_char(c)).to_owned()),
            _ => None,
        }
    }

    fn braced_parameter(&mut self, quoted: bool) -> Result<Expansion> {
        let mut name = self.parameter_name().unwrap_or_default();
        if self.eat("[@]") || self.eat("[*]") {
            name.push('@');
        }
        let defaults = [":-", ":=", "-", "="].iter().any(|operator| self.eat(operator));
        let is_plain = self.peek() == Some('}') || self.eat(":?") || self.eat("?");
        let mut inside = Word::new();
        while !self.eat("}") {
            self.step()?;
            match self.peek().ok_or_else(|| self.missing("}"))? {
                '$' if quoted => self.expansion(&mut inside, true)?,
                c if is_special(c) => self.special(&mut inside)?,
                _ => push_bare(&mut inside, self.take_until(|c| c == '}' || is_special(c))),
            }
        }
        Ok(match defaults || is_plain {
            true => Expansion::Variable { name, default: defaults.then_some(inside) },
            false => Expansion::Unknown(inside),
        })
    }

    /// At the `(` of `$(`, `<(` or `>(`.
    fn substitution(&mut self) -> Result<Script> {
        self.expect("(")?;
        let outer_documents = std::mem::take(&mut self.pending);
        let was_inside = std::mem::replace(&mut self.in_substitution, true);
        let script = self.nested(Parser::script)?;
        self.in_substitution = was_inside;
        let left_open = std::mem::replace(&mut self.pending, outer_documents);
        self.pending.extend(left_open);
        self.expect(")")?;
        Ok(script)
    }

    fn backquotes(&mut self, quoted: bool) -> Result<Expansion> {
        let mut text = String::new();
        loop {
            text.push_str(self.take_until(|c| c == '`' || c == '\\'));
            if !self.eat("\\") {
                break;
            }
            let escaped = self.peek().filter(|c| "$`\\".contains(*c) || (quoted && *c == '"'));
            text.push(escaped.and_then(|_| self.next_char()).unwrap_or('\\'));
        }
        self.expect("`")?;
        let mut script = Script::new();
        let read = |parser: &mut Parser| {
            while let Some(chain) = parser.next_chain()? {
                script.push(chain);
            }
            Ok(())
        };
        self.nested(|parser| parser.deferred(&text, read))?;
        Ok(Expansion::Command(script))
    }

    /// Reads `((…))` if that is what comes next.
    pub(super) fn arithmetic(&mut self) -> Result<Option<Word>> {
        let Some(inside) = self.rest().strip_prefix("((") else { return Ok(None) };
        let mut open = 1;
        let closes = |byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        };
        let end = inside.bytes().take(LONGEST_ARITHMETIC).position(closes);
        let Some(end) = end.filter(|end| inside[*end..].starts_with("))")) else { return Ok(None) };
        self.at += end + "(())".len();
        self.nested(|parser| parser.expanded_text(&inside[..end])).map(Some)
    }
}

fn ends_in_pattern_mark(word: &Word) -> bool {
    matches!(word.last(), Some(Part::Bare(text)) if text.ends_with(['?', '*', '+', '@', '!']))
}
