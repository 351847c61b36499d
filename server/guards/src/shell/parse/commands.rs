//! Bash's grammar above the level of words.

use std::rc::Rc;

use super::words::ends_word;
use super::{Parser, Result, is_name_char};
use crate::args::among;
use crate::shell::syntax::{
    Arm, Assignment, Chain, Command, Connector, Kind, Part, Pipeline, Script, Value, Word, bare,
    plain, unknown,
};

const CLOSING_WORDS: &str = "then elif else fi do done esac }";
const OPENING_WORDS: &str = "{ if while until for select case function [[";
const DECLARATIONS: &str = "export local declare typeset readonly";

impl<'a> Parser<'a> {
    /// Skips spaces, continued lines and a comment, but no line end.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            self.take_until(|c| !matches!(c, ' ' | '\t' | '\r'));
            if !self.eat("\\\n") && !self.eat("\\\r\n") {
                break;
            }
        }
        if self.peek() == Some('#') {
            self.take_until(|c| c == '\n');
        }
    }

    fn skip_lines(&mut self) -> Result<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents()?;
            self.skip_blanks();
        }
        Ok(())
    }

    /// The next word, if it is short enough to be a reserved one.
    fn keyword(&self) -> &'a str {
        let rest = self.rest();
        let end = rest.char_indices().take(10).find(|(_, c)| ends_word(*c)).map(|(at, _)| at);
        &rest[..end.unwrap_or(rest.len())]
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.keyword() == keyword && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.missing(keyword)) }
    }

    /// Commands up to whatever closes them, which is left unread.
    pub(super) fn script(&mut self) -> Result<Script> {
        let mut script = Script::new();
        while let Some(chain) = self.next_chain()? {
            script.push(chain);
        }
        Ok(script)
    }

    fn script_until(&mut self, keyword: &str) -> Result<Script> {
        let script = self.script()?;
        self.expect_keyword(keyword)?;
        Ok(script)
    }

    fn at_script_end(&self) -> bool {
        let rest = self.rest();
        rest.is_empty()
            || [")", ";;", ";&"].iter().any(|closer| rest.starts_with(closer))
            || among(self.keyword(), CLOSING_WORDS)
    }

    pub(super) fn next_chain(&mut self) -> Result<Option<Chain>> {
        self.skip_lines()?;
        if self.at_script_end() {
            return Ok(None);
        }
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        while let Some(connector) = self.connector() {
            self.skip_lines()?;
            rest.push((connector, self.pipeline()?));
        }
        let background = self.eat("&");
        if !(background || self.at_script_end() || self.eat(";") || self.peek() == Some('\n')) {
            return Err(self.unexpected());
        }
        self.skip_lines()?;
        Ok(Some(Chain { first, rest, background }))
    }

    pub(super) fn connector(&mut self) -> Option<Connector> {
        let connectors = [("&&", Connector::And), ("||", Connector::Or)];
        connectors.into_iter().find(|(token, _)| self.eat(token)).map(|(_, connector)| connector)
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        let mut negated = false;
        loop {
            if self.eat_keyword("!") {
                negated = !negated;
            } else if self.eat_keyword("time") {
                self.eat_keyword("-p");
            } else if !self.eat_keyword("coproc") {
                break;
            }
        }
        let mut commands = vec![self.command()?];
        while !self.rest().starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            commands.push(self.command()?);
        }
        Ok(Pipeline { negated, commands })
    }

    fn command(&mut self) -> Result<Command> {
        self.step()?;
        self.skip_blanks();
        let keyword = self.keyword();
        if among(keyword, CLOSING_WORDS) {
            return Err(self.unexpected());
        }
        if self.peek() != Some('(') && !among(keyword, OPENING_WORDS) {
            return self.simple();
        }
        self.at += keyword.len();
        let mut command = Command::from(self.nested(|parser| parser.compound(keyword))?);
        while self.redirect(&mut command.redirects)? {}
        Ok(command)
    }

    fn compound(&mut self, keyword: &str) -> Result<Kind> {
        match keyword {
            "{" => self.script_until("}").map(Kind::Group),
            "if" => self.if_clause(),
            "while" | "until" => self.while_clause(keyword == "until"),
            "for" | "select" => self.for_clause(),
            "case" => self.case_clause(),
            "[[" => self.double_brackets(),
            "function" => {
                self.skip_blanks();
                let name = self.take_until(ends_word).to_owned();
                self.eat_empty_parentheses();
                self.function_body(name)
            }
            _ => self.parentheses(),
        }
    }

    fn parentheses(&mut self) -> Result<Kind> {
        if let Some(expression) = self.arithmetic()? {
            return Ok(Command::simple(vec![bare("let"), expression]).kind);
        }
        self.expect("(")?;
        let script = self.script()?;
        self.expect(")")?;
        Ok(Kind::Subshell(script))
    }

    fn if_clause(&mut self) -> Result<Kind> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat_keyword("elif") {
            branches.push((self.script_until("then")?, self.script()?));
        }
        let otherwise = if self.eat_keyword("else") { self.script()? } else { Script::new() };
        self.expect_keyword("fi")?;
        Ok(Kind::If { branches, otherwise })
    }

    fn while_clause(&mut self, until: bool) -> Result<Kind> {
        Ok(Kind::While {
            until,
            condition: self.script_until("do")?,
            body: self.script_until("done")?,
        })
    }

    fn for_clause(&mut self) -> Result<Kind> {
        self.skip_blanks();
        let header = self.arithmetic()?;
        let name = if header.is_some() { "_" } else { self.take_until(|c| !is_name_char(c)) };
        self.skip_lines()?;
        let values = match header {
            Some(expression) => vec![vec![unknown(expression)]],
            None if self.eat_keyword("in") => self.words()?,
            None => vec![vec![unknown(Word::new())]],
        };
        self.eat(";");
        self.skip_lines()?;
        let body = match self.eat_keyword("{") {
            true => self.script_until("}")?,
            false => self.expect_keyword("do").and_then(|()| self.script_until("done"))?,
        };
        Ok(Kind::For { name: name.to_owned(), values, body })
    }

    fn case_clause(&mut self) -> Result<Kind> {
        let subject = self.required_word()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        self.skip_lines()?;
        let mut arms = Vec::new();
        while !self.eat_keyword("esac") {
            arms.push(self.arm()?);
            self.skip_lines()?;
        }
        Ok(Kind::Case { subject, arms })
    }

    fn arm(&mut self) -> Result<Arm> {
        self.eat("(");
        let mut patterns = Vec::new();
        while patterns.is_empty() || self.eat("|") {
            patterns.push(self.required_word()?);
            self.skip_blanks();
        }
        self.expect(")")?;
        let body = self.script()?;
        let falls_through = self.eat(";;&") || self.eat(";&");
        self.eat(";;");
        Ok(Arm { patterns, body, falls_through })
    }

    /// Inside `[[ ]]` the operators are only words.
    fn double_brackets(&mut self) -> Result<Kind> {
        let mut words = vec![bare("[[")];
        loop {
            self.skip_lines()?;
            if self.eat_keyword("]]") {
                return Ok(Command::simple(words).kind);
            }
            let word = match (self.word()?, self.take_until(|c| !"&|()<>".contains(c))) {
                (None, "") => return Err(self.missing("]]")),
                (word, operator) => {
                    word.into_iter().chain((!operator.is_empty()).then(|| bare(operator)))
                }
            };
            self.step()?;
            words.extend(word);
        }
    }

    fn eat_empty_parentheses(&mut self) -> bool {
        self.skip_blanks();
        let inside = self.rest().strip_prefix('(').map(|rest| rest.trim_start_matches(' '));
        let after = inside.and_then(|inside| inside.strip_prefix(')'));
        after.inspect(|after| self.at = self.text.len() - after.len()).is_some()
    }

    fn function_body(&mut self, name: String) -> Result<Kind> {
        self.skip_lines()?;
        Ok(Kind::Function { name, body: Rc::new(self.command()?) })
    }

    fn simple(&mut self) -> Result<Command> {
        let start = self.at;
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        let mut declaring = false;
        loop {
            while self.redirect(&mut redirects)? {}
            if words.is_empty()
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
                continue;
            }
            let Some(word) = self.word()? else { break };
            // `export A=1 -x B` is kept as `A=1`: every variable is taken to be exported.
            declaring |= words.is_empty() && plain(&word).is_some_and(|w| among(w, DECLARATIONS));
            match declaring {
                true => assignments.push(discarded(word)),
                false => words.push(word),
            }
        }
        if self.at == start {
            return Err(self.unexpected());
        }
        if let [name] = words.as_slice()
            && let Some(name) = plain(name).filter(|_| self.eat_empty_parentheses())
        {
            return self.nested(|parser| parser.function_body(name.to_owned())).map(Command::from);
        }
        Ok(Command { kind: Kind::Simple { assignments, words }, redirects })
    }

    fn assignment(&mut self) -> Result<Option<Assignment>> {
        let start = self.at;
        let name = self.take_until(|c| !is_name_char(c));
        let indexed = self.eat("[") && {
            self.take_until(|c| c == ']' || ends_word(c));
            self.eat("]")
        };
        let append = self.eat("+");
        if !name.starts_with(|c: char| !c.is_ascii_digit()) || !self.eat("=") {
            self.at = start;
            return Ok(None);
        }
        self.step()?;
        let value = match self.eat("(") {
            true => Value::Array(self.array()?),
            false if indexed => Value::Scalar(vec![unknown(self.word_here()?)]),
            false => Value::Scalar(self.word_here()?),
        };
        Ok(Some(Assignment { name: name.to_owned(), append, value }))
    }

    fn array(&mut self) -> Result<Vec<Word>> {
        let mut elements = self.words()?;
        while self.peek() == Some('\n') {
            self.skip_lines()?;
            elements.extend(self.words()?);
        }
        self.expect(")")?;
        Ok(elements)
    }

    fn words(&mut self) -> Result<Vec<Word>> {
        std::iter::from_fn(|| self.word().transpose()).collect()
    }
}

/// A word that is expanded only for the commands inside it.
fn discarded(word: Vec<Part>) -> Assignment {
    Assignment { name: "_".to_owned(), append: false, value: Value::Scalar(word) }
}
