//! Live progress: a line for each event that matters and, in a terminal, one for each running job.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use jiff::Timestamp;
use trycore_base::text;
use trycore_runs::Activity;
use trycore_runs::run::budget::dollars;
use trycore_runs::run::event::{Entry, Event};
use trycore_runs::run::launch::{Ending, Exit, Launch};
use trycore_runs::run::{Question, Run};

use super::show;

const TICK: Duration = Duration::from_millis(200);

pub struct Screen {
    /// Under `--json`, stdout is for the result alone.
    on_stderr: bool,
    /// Whether questions are shown whole while the run goes on.
    asks: bool,
    /// None unless it is a terminal.
    area: Option<MultiProgress>,
    bars: BTreeMap<String, ProgressBar>,
}

impl Screen {
    pub fn new(on_stderr: bool) -> Screen {
        let (is_terminal, target) = match on_stderr {
            true => (io::stderr().is_terminal(), ProgressDrawTarget::stderr()),
            false => (io::stdout().is_terminal(), ProgressDrawTarget::stdout()),
        };
        let area = is_terminal.then(|| MultiProgress::with_draw_target(target));
        Screen { on_stderr, asks: false, area, bars: BTreeMap::new() }
    }

    pub fn asking(self, asks: bool) -> Screen {
        Screen { asks, ..self }
    }

    pub fn ask<'a>(&self, questions: impl Iterator<Item = &'a Question>) {
        for question in questions.filter(|_| self.asks) {
            self.say(show::question(question).trim_end());
        }
    }

    pub fn say(&self, line: &str) {
        let line = text::printable(line);
        let write = || match self.on_stderr {
            true => writeln!(io::stderr(), "{line}"),
            false => writeln!(io::stdout(), "{line}"),
        };
        // A reader that went away does not stop the run.
        let _ = self.area.as_ref().map_or_else(write, |area| area.suspend(write));
    }

    pub fn tell(&self, entry: &Entry, run: &Run) {
        if is_news(&entry.event) {
            self.say(&line(entry, run, "%T"));
        }
    }

    pub fn draw(&mut self, activities: &[Activity]) {
        let Some(area) = &self.area else { return };
        self.bars.retain(|job, _| activities.iter().any(|activity| activity.job == *job));
        for activity in activities {
            let bar = self.bars.entry(activity.job.clone()).or_insert_with(|| {
                let begun = Timestamp::now().duration_since(activity.since).unsigned_abs();
                let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
                let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
                let bar =
                    area.add(ProgressBar::new_spinner().with_style(style).with_elapsed(begun));
                bar.enable_steady_tick(TICK);
                bar
            });
            bar.set_message(text::printable(&describe(activity)));
        }
    }
}

/// An entry of the log, on one line. `clock` is the format of its time, which is in UTC.
pub fn line(entry: &Entry, run: &Run, clock: &str) -> String {
    let Entry { at, event, .. } = entry;
    format!("{}Z {:<18} {}", at.strftime(clock), event.name(), event.describe(run))
}

fn describe(activity: &Activity) -> String {
    let Activity { job, agent, action, usage, .. } = activity;
    let spend = match usage.cost_usd {
        Some(usd) => Some(dollars(usd)),
        None => (usage.tokens() > 0).then(|| format!("{} tokens", usage.tokens())),
    };
    let facts = [Some(job.clone()), agent.clone(), spend].into_iter().flatten();
    format!("{}: {action}", facts.collect::<Vec<_>>().join(", "))
}

/// `replay` has the rest.
fn is_news(event: &Event) -> bool {
    match event {
        Event::Launched(Launch { reattached, .. }) => *reattached,
        Event::Exited(Ending { exit, .. }) => *exit == Exit::Orphaned,
        Event::PermissionDecided { denied, .. } => denied.is_some(),
        Event::TurnOpened { opened, .. } => opened.api_key_source.is_some(),
        Event::TurnNoted { .. }
        | Event::StageAnnounced { .. }
        | Event::QuestionsAnnounced { .. }
        | Event::TurnSpent { .. }
        | Event::NotifySent { .. }
        | Event::HubTold { .. } => false,
        _ => true,
    }
}
