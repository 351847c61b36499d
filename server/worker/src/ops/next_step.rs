//! `next-step`: the one thing to do now, with the commands that do it.

use strum::VariantArray;
use trycore_base::text::shell_word;
use trycore_proto::slice::{Gate, Phase};

use super::way::Way;
use super::{Done, Invocation, done, git};
use crate::projection::Slice;
use crate::proof;
use crate::settings::Mode;

/// How the checkout stands to the slice.
pub struct Checkout {
    pub work_branch: String,
    way: Way,
    remote: Option<String>,
}

impl Invocation {
    pub(super) fn next_step(&self) -> Done {
        let slice = self.slice()?;
        let situation = self.situation();
        let checkout = self.checkout(&slice);
        let mut lines = Vec::new();
        lines.extend(slice.resume_hint.as_ref().map(|hint| format!("resume_hint: {hint}")));
        lines.extend(
            slice.reopened.as_ref().map(|reopened| format!("It was reopened: {}", reopened.reason)),
        );
        let long_way = step(&slice, &checkout, self.mode());
        let has_short_way = self.mode() == Mode::Runtime && proof::has_checks(self.agent.layout());
        lines.push(if has_short_way { short_way(&slice, long_way) } else { long_way });
        if !situation.is_paused() && self.mode() == Mode::Runtime {
            lines.extend(
                checkout
                    .switch()
                    .map(|command| format!("Before any edit, go to the slice's branch: {command}")),
            );
        }
        lines.extend(situation.warnings().iter().map(|warning| format!("Warning: {warning}")));
        let text = lines.join("\n");
        let json =
            serde_json::json!({ "step": text, "branch": checkout.work_branch, "slice": slice });
        Ok(self.report(&json, &text))
    }

    pub(super) fn checkout(&self, slice: &Slice) -> Checkout {
        let worktree = &self.agent.layout().worktree;
        let work_branch = work_branch(slice, &self.agent.view.settings.branch_starts());
        Checkout {
            way: Way::to(&work_branch, worktree, slice, self.agent.view.record().start.as_ref()),
            remote: git::remote(worktree),
            work_branch,
        }
    }
}

impl Checkout {
    /// The command that leads to the work branch, unless we are on it.
    pub fn switch(&self) -> Option<String> {
        self.way.command(&self.work_branch)
    }
}

/// A branch that the git-flow guard accepts. Some hubs name the branch to work on, and others the
/// one to start from.
fn work_branch(slice: &Slice, starts: &[String]) -> String {
    let is_accepted = |branch: &&String| starts.iter().any(|start| branch.starts_with(start));
    let named = slice.checkpoint.iter().map(|checkpoint| &checkpoint.branch).chain(&slice.branch);
    if let Some(branch) = named.into_iter().find(is_accepted) {
        return branch.clone();
    }
    let title = format!("{} {}", slice.epic_code, slice.epic_title.as_deref().unwrap_or_default())
        .to_lowercase();
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    format!(
        "{}{}",
        starts.first().map_or("feature/", String::as_str),
        words.take(8).collect::<Vec<_>>().join("-")
    )
}

/// The way by `done`, and then what keeps `done` from working, or else the step of the `long_way`.
fn short_way(slice: &Slice, long_way: String) -> String {
    if !slice.wiring_failing.is_empty() || !slice.sub_slices_pending.is_empty() {
        return long_way;
    }
    let mut text = "Build the slice, with tests that fail without it, and commit. Then:".to_owned();
    for gate in done::asked_gates(slice) {
        text += &format!(
            "\n  trycore ops gate {gate} pass --evidence \"<how you saw that {}>\"",
            meaning(gate)
        );
    }
    format!(
        "{text}\n  trycore ops done --summary \"<what changed, and why>\"\n\
         That runs the checks, closes the slice and tries to land it. `trycore ops verify` only runs the checks.\n\
         Only if every gate is to be judged, take the long way instead. {long_way}"
    )
}

fn step(slice: &Slice, checkout: &Checkout, mode: Mode) -> String {
    if let Some(item) = slice.wiring_failing.first() {
        let id = shell_word(&item.item_id);
        let wire = format!(
            "Wire {item}: make it work end to end and run it. Then:\n  \
             trycore ops wiring update {id} passing --evidence \"<what you ran, what it showed>\""
        );
        return wire + &test_first(slice, mode);
    }
    if let Some(sub_slice) = slice.sub_slices_pending.first() {
        return format!("Build the sub-slice {sub_slice}.{}", test_first(slice, mode));
    }
    match Gate::VARIANTS.iter().find(|gate| slice.is_open(**gate)) {
        Some(gate) => close(*gate, slice.phase(), mode),
        None => finish(checkout, mode),
    }
}

fn close(gate: Gate, current: Phase, mode: Mode) -> String {
    let (phases, way) = match gate {
        Gate::Tdd => ("phases red, green and refactor".to_owned(), cycle(current, mode)),
        _ if mode == Mode::Legacy || current >= gate.phase() => {
            (format!("phase {}", gate.phase()), String::new())
        }
        _ => (format!("phase {}", gate.phase()), format!("\n  trycore ops phase {}", gate.phase())),
    };
    let mut text = format!("Close the gate {gate} ({phases}): {}.{way}", meaning(gate));
    if mode != Mode::Runtime {
        text +=
            &format!("\n  Set active_slice.gates.{gate} to true in .claude/state/build-state.json");
    }
    if mode != Mode::Legacy {
        text += &format!(
            "\n  trycore ops gate {gate} pass --evidence \"<what you checked, what it showed>\""
        );
    }
    text
}

/// How code gets written, while that is still to do.
fn test_first(slice: &Slice, mode: Mode) -> String {
    match cycle(slice.phase(), mode) {
        way if slice.is_open(Gate::Tdd) && !way.is_empty() => {
            format!("\nBuild it test first:{way}")
        }
        _ => String::new(),
    }
}

/// A line for the phase of test-first work that is in hand, and for each that is to come.
fn cycle(current: Phase, mode: Mode) -> String {
    let phases = [
        (Phase::Red, "write a test, and see it fail"),
        (Phase::Green, "make it pass"),
        (Phase::Refactor, "tidy up, and commit"),
    ];
    let line = |(phase, task): (Phase, &str)| match mode {
        _ if phase == current => format!("\n  Now, in phase {phase}: {task}"),
        Mode::Legacy => format!("\n  Set active_slice.phase to {phase}, then {task}"),
        _ => format!("\n  trycore ops phase {phase:<10}# then {task}"),
    };
    phases.into_iter().filter(|(phase, _)| *phase >= current).map(line).collect()
}

fn meaning(gate: Gate) -> &'static str {
    match gate {
        Gate::Dor => "the goal, its acceptance criteria and its scope are clear enough to start",
        Gate::CoherenceLink => "the planned change covers each story of the epic, and nothing else",
        Gate::Tdd => "a test failed first, and now it and the whole suite pass",
        Gate::JourneySmoke => "the user's path works in the running program",
        Gate::Fidelity => "the interface matches the design source",
        Gate::Api => "the API behaves as its contract says, errors included",
        Gate::Data => "migrations apply, and existing data survives them",
        Gate::WiringVerified => {
            "each acceptance scenario and each link between layers was seen working"
        }
        Gate::Dod => "tests and linters pass, the docs are current, and all is committed",
    }
}

fn finish(checkout: &Checkout, mode: Mode) -> String {
    let branch = shell_word(&checkout.work_branch);
    let hand_in = match &checkout.remote {
        Some(remote) => format!(
            "Push with `git push -u {} {branch}` and open a pull request.",
            shell_word(remote)
        ),
        None => format!("There is no remote, so tell the person that {branch} is ready to merge."),
    };
    let record = match mode {
        Mode::Runtime => {
            "Then:\n  trycore ops checkpoint\n  trycore ops submit\n  trycore ops archive"
        }
        _ => "Then archive the slice in .claude/state/build-state.json.",
    };
    format!("Every gate is closed. {hand_in} {record}")
}
