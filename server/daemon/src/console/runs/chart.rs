//! A run's two charts: when its agents worked, and what they spent of each ceiling.

use std::iter;

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use trycore_hub::console::parts::{self, Tone};
use trycore_runs::run::budget::{Scope, dollars};
use trycore_runs::run::{Job, Run, Stage, StageName, StageState, TurnRecord};

use super::{task_badge, task_tone, words};

/// A start and an end.
type Span = (Timestamp, Timestamp);

/// Time in which some agent worked. A night spent waiting for a person takes no room on it.
struct Axis(Vec<Span>);

impl Axis {
    fn of(mut spans: Vec<Span>) -> Axis {
        spans.sort();
        spans.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        Axis(spans)
    }

    fn worked_by(&self, at: Timestamp) -> SignedDuration {
        let begun = self.0.iter().take_while(|(start, _)| *start < at);
        begun.map(|(start, end)| at.min(*end).duration_since(*start)).sum()
    }
}

pub fn timeline(run: &Run, now: Timestamp) -> Markup {
    // A turn that a dead daemon left open has no known length.
    let launched = run.launch.is_some() || run.handover.is_some();
    let span = |turn: &TurnRecord| {
        let open_end = if launched { now } else { turn.started_at };
        (turn.started_at, turn.ended_at.unwrap_or(open_end).max(turn.started_at))
    };
    let axis = Axis::of(run.turns.iter().map(|turn| span(turn)).collect());
    let total = axis.worked_by(Timestamp::MAX);
    let share = |at| axis.worked_by(at).div_duration_f64(total.max(SignedDuration::from_millis(1)));
    let bars = |tone, counts: &dyn Fn(&Job) -> bool| {
        let spans = run.turns.iter().filter(|turn| counts(&turn.job)).map(|turn| span(turn));
        parts::track(tone, spans.map(|(start, end)| (share(start), share(end))))
    };
    html! {
        h2 {
            "Timeline"
            small {
                "Agents worked for " (format!("{:#}", SignedDuration::from_secs(total.as_secs())))
                ". Pauses are left out."
            }
        }
        div.chart {
            @for stage in &run.stages {
                @let (tone, state) = standing(run, stage);
                b { (words::stage(stage.name)) }
                (bars(tone, &|job| job.stage() == stage.name))
                (parts::badge(tone, state))
            }
            @for task in &run.tasks {
                span.sub title=(task.plan.title) { (task.plan.id) }
                @let own = Job::Task(task.plan.id.clone());
                (bars(task_tone(task.status()), &|job| *job == own))
                (task_badge(task.status()))
            }
        }
    }
}

fn standing(run: &Run, stage: &Stage) -> (Tone, String) {
    let tone = match stage.state {
        StageState::Pending => Tone::Plain,
        StageState::Working if run.launch.is_none() && !run.attended => {
            return (Tone::Warn, "paused".to_owned());
        }
        StageState::Working | StageState::Produced => Tone::Busy,
        StageState::AtGate | StageState::Rejected => Tone::Warn,
        StageState::Failed(_) => Tone::Bad,
        StageState::Done => Tone::Good,
    };
    (tone, stage.state.to_string())
}

pub fn costs(run: &Run) -> Markup {
    let stages = run.stages.iter().map(|stage| stage.name);
    let row = |stage: Option<StageName>| {
        let scope = stage.map_or(Scope::Run, Scope::Stage);
        let (spend, ceiling) = (run.spend(scope), run.ceiling(scope));
        // Tokens stand in for the turns whose CLI reports no cost.
        let used =
            (spend.usd / ceiling.usd).max(spend.unpriced_tokens as f64 / ceiling.tokens as f64);
        html! {
            @if let Some(stage) = stage { span.sub { (words::stage(stage)) } } @else { b { "run" } }
            (parts::gauge(used))
            span {
                (spend)
                span.quiet {
                    " of " (dollars(ceiling.usd))
                    @if spend.unpriced_tokens > 0 { " or " (ceiling.tokens) " tokens" }
                }
            }
        }
    };
    html! { div.chart { @for stage in iter::once(None).chain(stages.map(Some)) { (row(stage)) } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallel_work_counts_once_and_a_pause_not_at_all() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let axis = Axis::of(vec![(at(900), at(910)), (at(0), at(30)), (at(10), at(20))]);
        let worked = [15, 500, 905, 2000].map(|second| axis.worked_by(at(second)).as_secs());
        assert_eq!(worked, [15, 30, 35, 40]);
    }
}
