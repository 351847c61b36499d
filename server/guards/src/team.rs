//! A team's own rules, from `policy.json`.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

use crate::args::program_name;
use crate::text::{HOLE, Text, fits, is_known};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    program: String,
    /// Each must be among the command's arguments, in any order. `*` stands for any text.
    arguments: Vec<String>,
    /// Otherwise it asks.
    pub denies: bool,
    pub reason: Option<String>,
}

/// How sure it is that a rule applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It hangs on a value that is known only at run time.
    Possible,
    Certain,
}

impl Rule {
    pub fn fit(&self, program: &str, words: &[Text]) -> Option<Fit> {
        if !program.eq_ignore_ascii_case(&self.program) {
            return None;
        }
        self.arguments.iter().try_fold(Fit::Certain, |so_far, wanted| {
            Some(so_far.min(words.iter().filter_map(|word| fit(wanted, word)).max()?))
        })
    }

    /// For text that cannot be followed.
    pub fn is_mentioned_in(&self, text: &str) -> bool {
        let pieces = self.arguments.iter().flat_map(|argument| argument.split('*'));
        pieces.chain([self.program.as_str()]).all(|piece| text.contains(piece))
    }

    /// Whether it stops all that `other` does, as firmly.
    pub fn covers(&self, other: &Rule) -> bool {
        self.program == other.program
            && self.arguments.iter().all(|argument| other.arguments.contains(argument))
            && (self.denies || !other.denies)
    }
}

fn fit(wanted: &str, word: &str) -> Option<Fit> {
    let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
    let is_in_bundle = is_short(wanted)
        && wanted.len() == 2
        && is_short(word)
        && word[1..].chars().all(char::is_alphabetic)
        && word.contains(&wanted[1..]);
    let option = word.split_once('=').filter(|_| word.starts_with('-'));
    let mut readings = option.into_iter().flat_map(<[&str; 2]>::from).chain([word]);
    if is_in_bundle || readings.any(|reading| fits(wanted, &['*'], reading)) {
        return Some(Fit::Certain);
    }
    (!is_known(word) && fits(word, &[HOLE], &wanted.replace('*', ""))).then_some(Fit::Possible)
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.program)?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {argument}"))
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Rule, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a rule with a command and a verdict")]
        struct Written {
            command: String,
            #[serde(default, alias = "arguments")]
            args: Vec<String>,
            verdict: String,
            reason: Option<String>,
            #[serde(default)]
            _comment: de::IgnoredAny,
        }

        let Written { command, args, verdict, reason, .. } = Written::deserialize(deserializer)?;
        let mut words = command.split_whitespace();
        let program = words.next().ok_or_else(|| de::Error::custom("a rule's command is empty"))?;
        let denies = match verdict.trim().to_lowercase().as_str() {
            "deny" => true,
            "ask" => false,
            _ => return Err(de::Error::unknown_variant(&verdict, &["ask", "deny"])),
        };
        let arguments = words.map(String::from).chain(args).collect();
        Ok(Rule { program: program_name(program).to_owned(), arguments, denies, reason })
    }
}
