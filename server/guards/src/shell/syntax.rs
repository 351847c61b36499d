//! The shape of a script, reduced to what decides which commands run and with what words.

use std::cell::OnceCell;
use std::rc::Rc;

pub type Script = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub struct Chain {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

#[derive(Debug)]
pub struct Pipeline {
    pub negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub enum Kind {
    Simple { assignments: Vec<Assignment>, words: Vec<Word> },
    Group(Script),
    Subshell(Script),
    If { branches: Vec<(Script, Script)>, otherwise: Script },
    While { until: bool, condition: Script, body: Script },
    For { name: String, values: Vec<Word>, body: Script },
    Case { subject: Word, arms: Vec<Arm> },
    Function { name: String, body: Rc<Command> },
}

#[derive(Debug)]
pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: Script,
    /// Ended by `;&` or `;;&`.
    pub falls_through: bool,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub append: bool,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Scalar(Word),
    Array(Vec<Word>),
}

#[derive(Debug)]
pub enum Redirect {
    Write {
        target: Word,
        append: bool,
        stdout: bool,
    },
    Read(Word),
    /// A here-document or here-string. A document's text is read later than its `<<`.
    Here(Rc<OnceCell<Word>>),
    /// `2>&1` and the like.
    Duplicate {
        source: Word,
        stdout: bool,
    },
}

pub type Word = Vec<Part>;

#[derive(Debug)]
pub enum Part {
    /// Unquoted text, in which braces and a leading `~` still mean something.
    Bare(String),
    Quoted(String),
    Expansion {
        of: Expansion,
        quoted: bool,
    },
}

#[derive(Debug)]
pub enum Expansion {
    Variable {
        name: String,
        default: Option<Word>,
    },
    Command(Script),
    /// `<(…)` or `>(…)`.
    Process(Script),
    /// Gives a value that is not worked out; commands inside it still run.
    Unknown(Word),
}

impl Command {
    pub fn simple(words: Vec<Word>) -> Command {
        Kind::Simple { assignments: Vec::new(), words }.into()
    }
}

impl From<Kind> for Command {
    fn from(kind: Kind) -> Command {
        Command { kind, redirects: Vec::new() }
    }
}

impl From<Command> for Chain {
    fn from(command: Command) -> Chain {
        let first = Pipeline { negated: false, commands: vec![command] };
        Chain { first, rest: Vec::new(), background: false }
    }
}

pub fn bare(text: &str) -> Word {
    vec![Part::Bare(text.to_owned())]
}

pub fn unknown(inside: Word) -> Part {
    Part::Expansion { of: Expansion::Unknown(inside), quoted: true }
}

/// The text of a word that has neither quotes nor expansions.
pub fn plain(word: &Word) -> Option<&str> {
    match word.as_slice() {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}
