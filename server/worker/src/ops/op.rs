//! What an agent can ask for, however it asks: by command line, by MCP, or as a run.
//!
//! A variant's serialised name and fields are those of its MCP tool, and the doc comments in this
//! file are what the model reads. One that the schema skips is no tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use trycore_proto::event::{WiringItem, WiringStatus};
use trycore_proto::slice::{Gate, Phase, ReleaseGate};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Op {
    /// Show the slice, its gates, the lease, the queue and the project's facts.
    Status {
        #[serde(default)]
        #[schemars(skip)]
        no_refresh: bool,
    },
    /// Print who decides a slice's state here: legacy, dual or runtime.
    Mode {},
    /// Claim the next slice of work. The answer names the branch to create.
    Claim {
        /// Take this epic, or learn what keeps it.
        epic: Option<String>,
    },
    /// Say exactly what to do next for the active slice.
    NextStep {},
    /// Run the project's checks on a clean copy of the work, committed or not. It may take minutes.
    Verify {},
    /// Finish the slice once its work is committed: verify it, close it, and try to land it.
    Done {
        /// What changed, and why.
        summary: String,
    },
    /// Fetch the context files that the hub governs.
    Sync {},
    /// Move the slice forward to a phase.
    Phase {
        #[schemars(with = "String")]
        #[schemars(extend("enum" = Phase::Dor.steps_to(Phase::Pr).collect::<Vec<_>>()))]
        to: Phase,
    },
    /// Give a gate's verdict. It does not move the phase.
    Gate {
        #[schemars(with = "String", extend("enum" = Gate::VARIANTS))]
        gate: Gate,
        #[schemars(with = "String", extend("enum" = Outcome::VARIANTS))]
        verdict: Outcome,
        /// What you ran and what it showed. A pass needs it.
        evidence: Option<String>,
    },
    /// List what must be seen working end to end. Items start as failing.
    WiringSeed {
        #[schemars(with = "Vec<Item>")]
        items: Vec<WiringItem>,
    },
    /// Mark an item of the wiring checklist.
    WiringUpdate {
        item_id: String,
        #[schemars(with = "String", extend("enum" = ["passing", "failing"]))]
        status: WiringStatus,
        /// The run that showed it. `passing` needs it.
        evidence: Option<String>,
        #[schemars(skip)]
        kind: Option<String>,
        #[schemars(skip)]
        reference: Option<String>,
    },
    /// Record a note on the slice.
    Progress { note: String },
    /// Record the current branch and commit as the place to resume from.
    Checkpoint {
        /// Where the work stands, and what is next.
        note: Option<String>,
    },
    /// Hand the slice in, once the dod gate has passed.
    Submit { pr_url: Option<String> },
    /// End a slice that was submitted.
    Archive {
        #[schemars(skip)]
        epic: Option<String>,
    },
    /// Ask for a person, when nobody else can unblock the slice.
    Escalate { reason: String, gate: Option<String> },
    /// Report a fact about the project.
    Fact {
        #[schemars(with = "String")]
        #[schemars(extend("enum" = ["project-kind", "harness-phase", "foundation", "design-source-applies"]))]
        name: Fact,
        /// In that order: greenfield or brownfield; authoring or building; true or false for the last two.
        value: String,
    },
    /// Propose a context file to the hub, for a person to accept.
    ProposeAsset { type_key: String, path: String, content: String },
    /// File work that you found on the way and that is not this slice's, for a person to accept.
    ProposeEpic {
        title: String,
        description: Option<String>,
        /// The codes of the epics that must come first.
        #[serde(default)]
        depends_on: Vec<String>,
    },
    /// Give the verdict of a gate of a release line.
    ReleaseVerdict {
        line: String,
        #[schemars(with = "String", extend("enum" = ReleaseGate::VARIANTS))]
        gate: ReleaseGate,
        #[schemars(with = "String", extend("enum" = Outcome::VARIANTS))]
        verdict: Outcome,
        evidence: Option<String>,
    },
    #[schemars(skip)]
    ReleaseCloseHint { line: String },
    #[schemars(skip)]
    FrontIntegration {
        id: String,
        merge_status: String,
        resmoke: Option<String>,
        evidence: Option<String>,
    },
    /// The token is the request's stdin, so that no op holds one.
    #[schemars(skip)]
    Register { runtime_url: Option<String>, force: bool },
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    #[serde(alias = "PASS")]
    Pass,
    #[serde(alias = "FAIL")]
    Fail,
    /// Does not apply
    #[serde(alias = "NA")]
    Na,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    ProjectKind,
    HarnessPhase,
    Foundation,
    DesignSourceApplies,
    ScaffoldConfirmed,
    DesignSource,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes a WiringItem to the model")]
struct Item {
    item_id: String,
    /// hu_ac for an acceptance scenario, integration_point for a link between layers.
    kind: String,
    /// The story or the interface.
    r#ref: String,
}

impl Op {
    /// Whether it may run the project's checks, and so take any time.
    pub(super) fn may_run_checks(&self) -> bool {
        matches!(
            self,
            Op::Verify {}
                | Op::Done { .. }
                | Op::Gate { gate: Gate::Tdd | Gate::Dod, verdict: Outcome::Pass, .. }
        )
    }

    /// Whether it goes through the outbox, where a request that is sent again finds it.
    pub(super) fn is_act(&self) -> bool {
        matches!(
            self,
            Op::Phase { .. }
                | Op::Gate { .. }
                | Op::Done { .. }
                | Op::WiringSeed { .. }
                | Op::WiringUpdate { .. }
                | Op::Progress { .. }
                | Op::Checkpoint { .. }
                | Op::Submit { .. }
                | Op::Archive { .. }
                | Op::Escalate { .. }
                | Op::Fact { .. }
        )
    }
}
