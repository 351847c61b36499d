//! A receipt's findings, with their very lines, and its checks, with their logs.

use maud::{Markup, html};
use trycore_delivery::receipt::{Check, Kind, Receipt};
use trycore_hub::console::parts::{self, Tone};

pub fn findings(receipt: &Receipt) -> Markup {
    html! {
        @for it in &receipt.findings { (finding(it.kind, &it.paths, &it.detail, it.holds)) }
        @if receipt.accepted && !receipt.findings.is_empty() {
            p.quiet { "A person has accepted this tree." }
        }
    }
}

pub fn finding(kind: Kind, paths: &[String], detail: &str, holds: bool) -> Markup {
    let meaning = match kind {
        Kind::TestsBroken => "The tests, as they were, fail on the new code",
        Kind::TestsRemoved => "Tests are removed or skipped",
        Kind::ChecksChanged => "The checks themselves are changed",
        Kind::OutOfScope => "Files outside its scope are changed",
        Kind::NoNewTest => "No new test shows the change",
    };
    // The lines that were found come first, each after its path. Words about them follow.
    let lines: Vec<&str> = detail.lines().collect();
    let is_found = |line: &&str| paths.iter().any(|path| line.starts_with(&format!("{path}:")));
    let (found, words) = lines.split_at(lines.iter().copied().take_while(is_found).count());
    // An edit is given as `PATH:LINE: - TEXT`, and a lost test as `PATH:LINE: removed: TEXT`.
    let class = |line: &str| match line.split_once(": ") {
        Some((_, edit)) if edit.starts_with("- ") || edit.starts_with("removed: ") => {
            Some("removed")
        }
        Some((_, edit)) if edit.starts_with("+ ") => Some("added"),
        _ => None,
    };
    html! {
        div.group.finding {
            h3 { (meaning) " " @if holds { (parts::badge(Tone::Warn, "holds it")) } }
            @if let Some(paths) = parts::codes(paths) { div { (paths) } }
            @if !found.is_empty() { (parts::marked_lines(found.iter().copied(), class)) }
            @if !words.is_empty() { (parts::reason(&words.join("\n"))) }
        }
    }
}

pub fn checks(receipt: &Receipt) -> Markup {
    html! {
        div.group.checks {
            h3 { "Checks" }
            @for it in &receipt.checks { (check(it)) }
            @if receipt.checks.is_empty() {
                p.quiet { "None has run on this very tree. Landing runs them first." }
            }
            @if receipt.flaky { p.lapsed { "The same tree has also failed." } }
            @for note in &receipt.notes { p.quiet { (parts::prose(note)) } }
        }
    }
}

fn check(check: &Check) -> Markup {
    let (tone, word) = if check.passed() { (Tone::Good, "passed") } else { (Tone::Bad, "failed") };
    html! {
        details.fold open[!check.passed()] {
            summary {
                (parts::badge(tone, word)) " " b { (check.name) } " " code { (check.command) } " "
                span.quiet { (format!("{:.1} s", check.seconds)) }
            }
            (parts::output(if check.tail.is_empty() { "It printed nothing." } else { &check.tail }))
        }
    }
}
