//! The first page of `--help`: the commands under a few headings, on one screen.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// Each of these has a line to itself.
const DAILY: [&str; 9] =
    ["init", "add", "import", "work", "land", "status", "console", "hub", "doctor"];

const GROUPS: [(&str, &str); 5] = [
    ("Runs", "run next orchestrate drive replay cost ship"),
    ("Decisions", "answer approve reject budget notify"),
    ("Teams", "team agent profile workspace fleet session conformance"),
    ("For agents", "ops mcp hook statusline"),
    // With whatever no other heading has.
    ("Upkeep", ""),
];

/// Puts the headings in place of clap's one list of commands.
pub fn grouped(cli: Command) -> Command {
    let (styles, mut page) = (cli.get_styles(), StyledStr::new());
    let (header, literal) = (styles.get_header(), styles.get_literal());
    // As a template, since clap would wrap an `after_help` in the wrong places.
    page.push_str("{about}\n\n{usage-heading} {usage}\n\n");
    let _ = writeln!(page, "{header}Every day:{header:#}");
    for command in DAILY.iter().filter_map(|name| cli.find_subcommand(name)) {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let _ = writeln!(page, "  {literal}{:<10}{literal:#}{about}", command.get_name());
    }
    page.push_str("\n");
    for (heading, names) in GROUPS {
        let names = if names.is_empty() { ungrouped(&cli) } else { names.split(' ').collect() };
        let (heading, names) = (format!("{heading}:"), names.join(", "));
        let _ = writeln!(page, "{header}{heading:<12}{header:#}{literal}{names}{literal:#}");
    }
    page.push_str("\n`trycore help COMMAND` says more, and `trycore --version` gives the version.");
    cli.help_template(page)
}

fn ungrouped(cli: &Command) -> Vec<&str> {
    let is_grouped = |name: &&str| {
        DAILY.contains(name)
            || GROUPS.iter().any(|(_, names)| names.split(' ').any(|it| it == *name))
    };
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
    shown.map(Command::get_name).filter(|name| !is_grouped(name)).collect()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use trycore_proto::authority::{COMMANDS, CommandLine};

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn the_first_page_names_every_command_on_one_screen() {
        let page = grouped(Cli::command()).term_width(80).render_help().to_string();
        assert!(page.lines().count() <= 24, "{page}");
        let words: Vec<&str> = page.split([' ', ',', '\n']).collect();
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(words.contains(&command.get_name()), "{command}");
        }
    }

    /// Each command that can be run, with all of its flags.
    fn lines(command: &Command, words: &str) -> Vec<String> {
        let flags =
            command.get_arguments().filter_map(|arg| Some(format!(" --{}=x", arg.get_long()?)));
        let own = format!("{words} x{}", flags.collect::<String>());
        let below = command
            .get_subcommands()
            .flat_map(|sub| lines(sub, format!("{words} {}", sub.get_name()).trim()));
        below.chain((!command.is_subcommand_required_set()).then_some(own)).collect()
    }

    #[test]
    fn every_command_says_who_may_run_it_and_every_row_has_a_command() {
        let all = lines(&Cli::command(), "");
        for line in &all {
            assert!(CommandLine::of(line).declared().is_some(), "no row for `{line}`");
        }
        for (pattern, _) in COMMANDS {
            assert!(all.iter().any(|line| CommandLine::of(line).fits(pattern)), "{pattern}");
        }
    }
}
