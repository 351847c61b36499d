//! What the person sees of a turn: the agent's answer on stdout, and all else on stderr.

use std::io::{self, IsTerminal, Write};

use trycore_agents::{Action, Authority, Change, Cli, Decision, Opened, Request, Update};
use trycore_base::text;

use crate::cli::agents::payer;
use crate::cli::output;

const SHOWN_LINES: usize = 40;
const MAX_HELD_UPDATES: usize = 256;

pub struct Question {
    pub id: u64,
    pub request: Request,
    /// Why the guards have a doubt.
    pub concern: Option<String>,
}

pub struct Screen {
    agent_name: String,
    answer: Box<dyn Write>,
    /// Whether the answer so far lacks a line end.
    is_mid_line: bool,
    /// What comes while a question is on the screen waits, so that it cannot pass for part of it.
    held: Option<Vec<Update>>,
}

impl Screen {
    pub fn new(agent: &Cli, json: bool) -> Screen {
        let answer: Box<dyn Write> =
            if json { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        Screen { agent_name: agent.name.clone(), answer, is_mid_line: false, held: None }
    }

    pub fn has_room(&self) -> bool {
        self.held.as_ref().is_none_or(|held| held.len() < MAX_HELD_UPDATES)
    }

    pub fn show(&mut self, update: &Update) {
        if let Some(held) = &mut self.held {
            return held.push(update.clone());
        }
        match update {
            Update::Text { text } => self.write(&text::printable(text)),
            Update::Opened(opened) => self.remark(&introduction(&self.agent_name, opened)),
            Update::Note { text } => self.remark(text),
            Update::Tool { title, .. } => self.remark(&format!("> {}", text::excerpt(title))),
            Update::Decided {
                decision: Decision::Deny { by: Authority::Guards, reason }, ..
            } => {
                self.remark(&format!("denied by the guards: {reason}"));
            }
            _ => {}
        }
    }

    pub fn ask(&mut self, question: &Question) {
        self.end_line();
        self.held = Some(Vec::new());
        let _ = write!(io::stderr(), "{}", text::printable(&wording(&self.agent_name, question)));
    }

    /// With none, there was no input left to read an answer from.
    pub fn answered(&mut self, allowed: Option<bool>) {
        let echo = match allowed {
            None => "no (stdin is closed)\n",
            Some(_) if io::stdin().is_terminal() => "",
            Some(true) => "yes\n",
            Some(false) => "no\n",
        };
        let _ = write!(io::stderr(), "{echo}");
        self.release();
    }

    pub fn cancelling(&mut self) {
        self.end_line();
        output::warn("cancelling");
    }

    /// Ends the line of the answer, or of a question that is open no more.
    pub fn end_line(&mut self) {
        if self.held.is_some() {
            let _ = writeln!(io::stderr());
            self.release();
        }
        if self.is_mid_line {
            self.write("\n");
        }
    }

    fn release(&mut self) {
        self.held.take().iter().flatten().for_each(|update| self.show(update));
    }

    fn remark(&mut self, line: &str) {
        self.end_line();
        output::warn(line);
    }

    fn write(&mut self, text: &str) {
        if !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
            let _ = self.answer.write_all(text.as_bytes()).and_then(|()| self.answer.flush());
        }
    }
}

fn introduction(name: &str, opened: &Opened) -> String {
    let part = |before: &str, value: &Option<String>| {
        value.as_ref().map(|value| format!("{before}{value}")).unwrap_or_default()
    };
    let (version, model) = (part(" ", &opened.version), part(", model ", &opened.model));
    format!("{name}{version}{model}{}; {}", part(" at ", &opened.endpoint), payer(opened))
}

/// A command is shown whole. Of a change, the start is.
fn wording(name: &str, Question { request, concern, .. }: &Question) -> String {
    // Indented, no line of the agent's can pass for one of ours.
    let action = request.action.to_string().replace('\n', "\n    ");
    let mut lines = vec![format!("{name} wants to {action}")];
    match &request.action {
        Action::Command { .. } => lines.push(format!("  in {}", request.cwd.display())),
        Action::Edit { changes, .. } => lines.extend(changes.values().flat_map(preview)),
        _ => {}
    }
    lines.extend(concern.clone());
    lines.join("\n") + "\nAllow? [y/N] "
}

fn preview(change: &Change) -> Vec<String> {
    let marked = |mark: &str, text: &str| -> Vec<String> {
        text.lines().map(|line| format!("  {mark}{line}")).collect()
    };
    let mut lines = match change {
        Change::Write(text) => marked("+", text),
        Change::Replace { old, new, .. } => {
            let diff = similar::TextDiff::from_lines(old, new);
            marked("", &diff.unified_diff().missing_newline_hint(false).to_string())
        }
        Change::Hunks(hunks) => marked("", hunks),
        Change::Delete => marked("", "(removes the file)"),
    };
    if lines.len() > SHOWN_LINES {
        let rest = lines.split_off(SHOWN_LINES).len() as u64;
        lines.push(format!("  and {}", text::count(rest, "more line")));
    }
    lines
}
