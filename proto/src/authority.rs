//! Who may run each `trycore` command. The guards, a run's rules and the daemon all read this.

use alloc::vec::Vec;

use self::Authority::{Anyone, OutsideRuns, Person};

/// Set, to the run's id, for a run's agents and their commands.
pub const INSIDE_RUN_VARIABLE: &str = "TRYCORE_RUN";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    Anyone,
    /// It launches or steers agents, within limits that a person set. A person's own session may.
    OutsideRuns,
    /// It decides, or moves a limit. The guards ask the person, and a run refuses.
    Person,
}

/// A row's pattern has the command's first words, then any flags of which one must be given. `|`
/// separates alternatives, and `*` is any word. The row that fits most closely counts. A test
/// holds that every command has a row, and that every row has a command.
pub const COMMANDS: &[(&str, Authority)] = &[
    ("ops|hook|plugin-hook|statusline|serves|mcp|keep|generate", Anyone),
    ("init|doctor|guard|service|status|start|stop|serve|logs|outbox|undo", Anyone),
    ("uninstall|console", Person),
    ("gc", OutsideRuns),
    ("outbox drop", Person),
    // The hub: whatever is not known to only read is taken to be a change.
    ("add|import", Person),
    ("hub *", Person),
    ("hub board|events|inbox|audit|export|fact|help", Anyone),
    ("hub fact *", Person),
    ("hub epic|context|proposal|release|front|project|token", Anyone),
    ("hub epic|context|proposal|release|front|project|token *", Person),
    ("hub epic|context|proposal|release|front|project|token list|show|versions|drift|help", Anyone),
    ("work", OutsideRuns),
    ("work status", Anyone),
    ("work retry", Person),
    ("work --budget|--epic-budget", Person),
    ("land", OutsideRuns),
    ("land --accept|--into", Person),
    // Agents and teams.
    ("session|fleet|conformance|workspace|provider|profile|agent|team", OutsideRuns),
    ("workspace|profile|agent|team list|show", Anyone),
    ("agent set-autonomy|set-tools", Person),
    ("team import", Person),
    // Runs.
    ("run|next|orchestrate", OutsideRuns),
    ("drive|cost|replay|ship|notify|budget", Anyone),
    ("run list|show|status|report|tasks|task|domain|messages|output|watch", Anyone),
    ("answer|approve|reject", Person),
    ("budget raise", Person),
    ("orchestrate --budget|--gates", Person),
    ("run new|start", OutsideRuns),
    ("run new|start --budget|--gates", Person),
    ("run reload", Person),
    ("run resume --force", Person),
];

/// The flags that take a value, and may stand before a command's last word.
const VALUED: [&str; 4] = ["--run", "--url", "--project", "--note"];

/// A `trycore` command line, without the program's name.
pub struct CommandLine<'a> {
    /// Up to the first that cannot be known.
    words: Vec<&'a str>,
    flags: Vec<&'a str>,
    /// Whether a word that cannot be known follows `words`.
    open_ended: bool,
}

impl<'a> CommandLine<'a> {
    /// `is_known` is false for an argument that a shell has yet to expand.
    pub fn read(
        args: impl IntoIterator<Item = &'a str>,
        is_known: impl Fn(&str) -> bool,
    ) -> CommandLine<'a> {
        let mut line = CommandLine { words: Vec::new(), flags: Vec::new(), open_ended: false };
        let (mut args, mut past_dashes) = (args.into_iter(), false);
        while let Some(arg) = args.next() {
            match arg {
                "--" if !past_dashes => past_dashes = true,
                _ if !past_dashes && arg.starts_with('-') => {
                    line.flags.extend(arg.split('=').next());
                    if VALUED.contains(&arg) {
                        args.next();
                    }
                }
                _ if line.open_ended || !is_known(arg) => line.open_ended = true,
                _ => line.words.push(arg),
            }
        }
        line
    }

    /// The words of a command as it is written in this program.
    pub fn of(command: &'a str) -> CommandLine<'a> {
        CommandLine::read(command.split(' '), |_| true)
    }

    /// Who may run it. Where it is open-ended, the strictest of all that it could be.
    pub fn authority(&self) -> Authority {
        if self.flags.iter().any(|flag| matches!(*flag, "-h" | "--help")) {
            return Anyone;
        }
        let could_fit = |(pattern, _): &&(&str, _)| self.open_ended && self.begins(pattern);
        let possible = COMMANDS.iter().filter(could_fit).map(|(_, authority)| *authority);
        possible.chain(self.declared()).max().unwrap_or(Anyone)
    }

    /// The authority of the row that fits most closely; none if no row fits.
    pub fn declared(&self) -> Option<Authority> {
        let fitting = COMMANDS.iter().filter(|(pattern, _)| self.fits(pattern));
        let closeness = |pattern: &str| (words(pattern).count(), !pattern.contains('*'));
        fitting.map(|(pattern, authority)| (closeness(pattern), *authority)).max().map(|row| row.1)
    }

    pub fn fits(&self, pattern: &str) -> bool {
        words(pattern).count() <= self.words.len() && self.agrees_with(pattern)
    }

    /// Whether further words could make it fit.
    fn begins(&self, pattern: &str) -> bool {
        words(pattern).count() > self.words.len() && self.agrees_with(pattern)
    }

    fn agrees_with(&self, pattern: &str) -> bool {
        let is_among = |word: &str, part: &str| part == "*" || part.split('|').any(|it| it == word);
        let mut flags = pattern.split(' ').filter(|part| part.starts_with('-'));
        words(pattern).zip(&self.words).all(|(part, word)| is_among(word, part))
            && flags.all(|part| self.flags.iter().any(|flag| is_among(flag, part)))
    }
}

fn words(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split(' ').filter(|part| !part.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_row_counts_and_an_unknown_word_may_be_any() {
        for (line, expected) in [
            ("hub epic", Anyone),
            ("hub --url u epic add EP-1", Person),
            ("hub epic list", Anyone),
            ("hub fact", Anyone),
            ("hub fact a true", Person),
            ("run new a --goal g", OutsideRuns),
            ("run new a --budget=9 --goal g", Person),
            ("run new a --budget 9 --help", Anyone),
            ("answer Q1 -- --help", Person),
            ("run status $ID", Anyone),
            ("run $VERB", Person),
        ] {
            let line_read = CommandLine::read(line.split(' '), |word| !word.starts_with('$'));
            assert_eq!(line_read.authority(), expected, "{line}");
        }
    }
}
