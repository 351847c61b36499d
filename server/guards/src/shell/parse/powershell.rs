//! Enough of PowerShell for plain commands, read into the same tree as bash.
//!
//! Keywords are not told apart: `if (…) {…}` is a command with a block, and any block may run.

use super::cmdlets::as_bash;
use super::{Parser, Result, is_name_char, push_bare, push_quoted};
use crate::args::among;
use crate::shell::syntax::{
    Assignment, Chain, Command, Expansion, Kind, Part, Pipeline, Redirect, Script, Value, Word,
    bare, unknown,
};

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, ';' | '|' | '&' | '(' | ')' | '{' | '}' | '>' | ',')
}

impl Parser<'_> {
    fn skip_spaces(&mut self) {
        loop {
            self.take_until(|c| c == '\n' || !(c.is_whitespace() || c == ','));
            if self.eat("<#") {
                self.take_through("#>");
            } else if self.eat("#") {
                self.take_until(|c| c == '\n');
            } else if !self.eat("`\n") && !self.eat("`\r\n") {
                break;
            }
        }
    }

    fn skip_separators(&mut self) {
        self.skip_spaces();
        while self.eat("\n") || self.eat(";") {
            self.skip_spaces();
        }
    }

    /// The text before `closer`; both are consumed.
    fn take_through(&mut self, closer: &str) -> Option<String> {
        let (text, _) = self.rest().split_once(closer).unwrap_or((self.rest(), ""));
        self.at += text.len();
        self.eat(closer).then(|| text.to_owned())
    }

    pub(super) fn next_statement(&mut self) -> Result<Option<Chain>> {
        self.skip_separators();
        if matches!(self.peek(), None | Some(')' | '}')) {
            return Ok(None);
        }
        let first = self.stages()?;
        let mut rest = Vec::new();
        while let Some(connector) = self.connector() {
            self.skip_separators();
            rest.push((connector, self.stages()?));
        }
        Ok(Some(Chain { first, rest, background: self.eat("&") }))
    }

    fn block(&mut self, closer: &str) -> Result<Script> {
        let statements = |parser: &mut Self| {
            std::iter::from_fn(|| parser.next_statement().transpose()).collect::<Result<Script>>()
        };
        let script = self.nested(statements)?;
        self.expect(closer)?;
        Ok(script)
    }

    fn stages(&mut self) -> Result<Pipeline> {
        let mut commands = vec![self.stage()?];
        while !self.rest().starts_with("||") && self.eat("|") {
            self.skip_separators();
            commands.push(self.stage()?);
        }
        Ok(Pipeline { negated: false, commands })
    }

    fn stage(&mut self) -> Result<Command> {
        self.step()?;
        if let Some(name) = self.assigned_name() {
            return self.assigned_value(name);
        }
        let start = self.at;
        let is_call = self.eat("&") || self.eat(". ");
        // Without the call operator, a string or a variable is a value to print.
        let is_value = !is_call && self.rest().starts_with(['"', '\'', '$', '@', '(']);
        let mut words = if is_value { vec![bare("echo")] } else { Vec::new() };
        let (mut redirects, mut blocks) = (Vec::new(), Vec::new());
        loop {
            self.skip_spaces();
            if self.eat("{") {
                blocks.push(self.block("}")?);
            } else if let Some(redirect) = self.output_redirect()? {
                redirects.push(redirect);
            } else if let Some(word) = self.argument()? {
                words.push(word);
            } else if self.at == start {
                return Err(self.unexpected());
            } else {
                break;
            }
        }
        if is_value && words.len() > 2 {
            // An expression, or a list: it is not worked out.
            let parts = words.drain(1..).flatten().collect();
            words.push(vec![unknown(parts)]);
        }
        let command = Command::simple(as_bash(words));
        let kind = if blocks.is_empty() { command.kind } else { then_any_of(command, blocks) };
        Ok(Command { kind, redirects })
    }

    fn assigned_name(&mut self) -> Option<String> {
        let start = self.at;
        let name = self.eat("$").then(|| self.variable_name());
        self.skip_spaces();
        let name = name.filter(|_| self.eat("="));
        if name.is_none() {
            self.at = start;
        }
        name
    }

    fn assigned_value(&mut self, name: String) -> Result<Command> {
        self.skip_spaces();
        let first = self.nested(Parser::stages)?;
        let of = Expansion::Command(vec![Chain { first, rest: Vec::new(), background: false }]);
        let value = Value::Scalar(vec![Part::Expansion { of, quoted: true }]);
        let assignments = vec![Assignment { name, append: false, value }];
        Ok(Kind::Simple { assignments, words: Vec::new() }.into())
    }

    /// Names ignore case. In capitals, `$home` and `$env:GIT_DIR` are the variables of bash.
    fn variable_name(&mut self) -> String {
        if self.rest().get(..4).is_some_and(|scope| scope.eq_ignore_ascii_case("env:")) {
            self.at += 4;
        }
        self.take_until(|c| !is_name_char(c)).to_ascii_uppercase()
    }

    fn output_redirect(&mut self) -> Result<Option<Redirect>> {
        let stream = ["", "1", "*", "2"].into_iter().find(|stream| {
            self.rest().strip_prefix(stream).is_some_and(|rest| rest.starts_with('>'))
        });
        let Some(stream) = stream else { return Ok(None) };
        self.at += stream.len() + 1;
        let (append, duplicates, stdout) = (self.eat(">"), self.eat("&"), stream != "2");
        self.skip_spaces();
        let discards = self.eat("$null");
        let target = if discards { Some(bare("/dev/null")) } else { self.argument()? };
        let target = target.ok_or_else(|| self.unexpected())?;
        Ok(Some(match duplicates {
            true => Redirect::Duplicate { source: target, stdout },
            false => Redirect::Write { target, append, stdout },
        }))
    }

    fn argument(&mut self) -> Result<Option<Word>> {
        let mut word = Word::new();
        while let Some(c) = self.peek() {
            self.step()?;
            if word.is_empty() && (self.eat("(") || self.eat("@(")) {
                let of = Expansion::Command(self.block(")")?);
                word.push(Part::Expansion { of, quoted: true });
            } else if c == '.' && matches!(word[..], [Part::Expansion { .. }]) {
                word = self.member_of(word);
            } else if ends_word(c) {
                break;
            } else if self.eat("@'") {
                let text = self.take_through("\n'@").ok_or_else(|| self.missing("'@"))?;
                push_quoted(&mut word, text.trim_start_matches(['\r', '\n']));
            } else if self.eat("@\"") {
                self.expandable(&mut word, "\n\"@")?;
            } else if self.eat("\"") {
                self.expandable(&mut word, "\"")?;
            } else if self.eat("'") {
                let text = self.take_through("'").ok_or_else(|| self.missing("'"))?;
                push_quoted(&mut word, &text);
            } else if !self.escape_or_variable(&mut word)? {
                let first = self.next_char().map(String::from).unwrap_or_default();
                push_bare(
                    &mut word,
                    &(first + self.take_until(|c| ends_word(c) || "'\"`$".contains(c))),
                );
            }
        }
        for part in &mut word {
            if let Part::Bare(text) | Part::Quoted(text) = part {
                *text = text.replace('\\', "/");
            }
        }
        Ok(Some(word).filter(|word| !word.is_empty()))
    }

    /// At the dot of `$value.Name`. Only members that leave a line of text as it is are known.
    fn member_of(&mut self, value: Word) -> Word {
        self.eat(".");
        let name = self.take_until(|c| !is_name_char(c)).to_lowercase();
        let keeps = among(&name, "trim tostring") && self.eat("()") || name == "path";
        // Wrapping anew for each member would make the tree as deep as the text is long.
        let is_unknown = matches!(value[..], [Part::Expansion { of: Expansion::Unknown(_), .. }]);
        if keeps || is_unknown { value } else { vec![unknown(value)] }
    }

    fn expandable(&mut self, word: &mut Word, closer: &str) -> Result<()> {
        push_quoted(word, "");
        while !self.eat(closer) {
            if !self.escape_or_variable(word)? {
                let c = self.next_char().ok_or_else(|| self.missing(closer.trim()))?;
                push_quoted(word, c.encode_utf8(&mut [0; 4]));
            }
        }
        Ok(())
    }

    fn escape_or_variable(&mut self, word: &mut Word) -> Result<bool> {
        if self.eat("`") {
            let c = self.next_char().map_or('`', |c| if c == 'n' { '\n' } else { c });
            push_quoted(word, c.encode_utf8(&mut [0; 4]));
            return Ok(true);
        }
        let of = if self.eat("$(") {
            Expansion::Command(self.block(")")?)
        } else if self.eat("${") {
            let name = self.variable_name();
            self.take_through("}");
            Expansion::Variable { name, default: None }
        } else if self.eat("$") {
            Expansion::Variable { name: self.variable_name(), default: None }
        } else {
            return Ok(false);
        };
        self.step()?;
        word.push(Part::Expansion { of, quoted: true });
        Ok(true)
    }
}

fn then_any_of(command: Command, blocks: Vec<Script>) -> Kind {
    let mut command = Some(command);
    let branch = |block| {
        let undecided = Command::simple(vec![bare("let")]);
        (command.take().into_iter().chain([undecided]).map(Chain::from).collect(), block)
    };
    Kind::If { branches: blocks.into_iter().map(branch).collect(), otherwise: Script::new() }
}
