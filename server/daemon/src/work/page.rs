//! The digest and the forecast, as a person reads them.

use std::fmt;

use trycore_base::text;
use trycore_runs::run::budget::dollars;

use super::parking::Kind;
use crate::api::{
    Digest, Forecast, LandedEpic, ParkedEpic, Pending, ProposedEpic, WorkState, WorkerState,
};

/// How much of a reason the page shows. The JSON has all of it.
const REASON_LINES: usize = 12;

impl Digest {
    pub fn headline(&self) -> String {
        let unpriced = match self.unpriced_tokens {
            0 => String::new(),
            tokens => format!(", and {tokens} tokens whose cost is not known"),
        };
        format!(
            "{} landed on {}, {} parked, {} waiting. {} of {} spent{unpriced}.",
            self.landed.len(),
            self.branch,
            self.parked.len(),
            self.waiting.len(),
            dollars(self.spent_usd),
            dollars(self.budget_usd),
        )
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        if !self.landings.is_empty() {
            writeln!(f, "\nLanded:")?;
        }
        for LandedEpic { code, title, diffstat, cost_usd, .. } in &self.landings {
            writeln!(f, "  {code} {title} ({diffstat}; {})", dollars(*cost_usd))?;
        }
        if let Some(take) = &self.take {
            writeln!(f, "To take it into your branch: {take}")?;
        }
        for ParkedEpic { code, title, kind, reason, command, .. } in &self.parked {
            writeln!(f, "\nParked ({kind}): {code} {title}")?;
            for line in excerpt(kind, reason) {
                writeln!(f, "    {line}")?;
            }
            writeln!(f, "  Next: {command}")?;
        }
        if !self.working.is_empty() {
            writeln!(f, "\nUnder way: {}.", self.working.join(", "))?;
        }
        for WorkerState { epic, activity, .. } in &self.workers {
            if let Some(epic) = epic {
                writeln!(f, "  {}, {epic}: {}", activity.job, activity.action)?;
            }
        }
        if !self.pending.is_empty() {
            writeln!(f, "\nWaiting:")?;
        }
        self.pending.iter().try_for_each(|pending| writeln!(f, "  {pending}"))?;
        if !self.proposed.is_empty() {
            writeln!(f, "\nProposed by the agents, for you to decide in `trycore hub inbox`:")?;
        }
        for ProposedEpic { title, from } in &self.proposed {
            writeln!(f, "  {title} (from {from})")?;
        }
        if let Some(trouble) = &self.trouble {
            writeln!(f, "\nNo epic is to blame for this: {trouble}")?;
        }
        let resume = &self.resume;
        match self.state {
            WorkState::Working => writeln!(f, "\nThe work goes on. `trycore work` follows it."),
            WorkState::Stopped => writeln!(f, "\nThe work is stopped. To go on: {resume}"),
            WorkState::OverBudget if self.exit_code() != 0 => {
                let more = (self.spent_usd.max(self.budget_usd) + self.budget_usd).ceil();
                writeln!(f, "\nThe budget is reached. To go on: {resume} --budget {more}")
            }
            WorkState::Idle if !self.parked.is_empty() || self.trouble.is_some() => {
                writeln!(f, "\nOnce you have seen to that: {resume}")
            }
            WorkState::Idle if self.pending.iter().any(|it| it.waits.is_empty()) => {
                writeln!(f, "\nTo build what waits: {resume}")
            }
            WorkState::OverBudget | WorkState::Idle => Ok(()),
        }
    }
}

/// A question is shown whole. A failed check says most in its last lines, and the rest in their first.
fn excerpt(kind: &str, reason: &str) -> Vec<String> {
    let lines = reason.lines().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<String> = lines.map(str::to_owned).collect();
    let extra = lines.len().saturating_sub(REASON_LINES);
    if extra > 1 && kind != Kind::Question.to_string() {
        let from = if kind == Kind::Failure.to_string() { 1 } else { REASON_LINES };
        let mark = format!("… {extra} more lines, which `trycore work status --json` has");
        lines.splice(from..from + extra, [mark]);
    }
    lines
}

impl fmt::Display for Pending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.code, self.title)?;
        if self.waits.is_empty() { Ok(()) } else { write!(f, " ({})", self.waits.join(", ")) }
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (workers, checks) = (text::count(self.workers, "worker"), self.checks.join("`, `"));
        let review = if self.review { " and a second agent's review" } else { "" };
        let Forecast { agent, branch, .. } = self;
        writeln!(f, "{workers} on {agent}. What passes `{checks}`{review} lands on {branch}.")?;
        let [all, each, spent] =
            [self.budget_usd, self.epic_budget_usd, self.spent_usd].map(dollars);
        writeln!(
            f,
            "The ceilings are {all} in all, of which {spent} is spent, and {each} for an epic."
        )
    }
}
