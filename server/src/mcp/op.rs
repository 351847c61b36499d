//! The tools, and the `ops` command line that each stands for.
//!
//! The doc comments in this file are what the model reads.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantArray;
use trycore_base::files::Object;
use trycore_base::loose;
use trycore_proto::local::OpsRequest;
use trycore_proto::slice::{Gate, Phase, ReleaseGate};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Op {
    /// Show the slice, its gates, the lease, the queue and the project's facts.
    Status {},
    /// Print who decides a slice's state here: legacy, dual or runtime.
    Mode {},
    /// Claim the next slice of work. The answer names the branch to create.
    Claim {},
    /// Say exactly what to do next for the active slice.
    NextStep {},
    /// Fetch the context files that the hub governs.
    Sync {},
    /// Move the slice forward to a phase.
    Phase {
        #[schemars(extend("enum" = Phase::Dor.steps_to(Phase::Pr).collect::<Vec<_>>()))]
        to: String,
    },
    /// Give a gate's verdict. It does not move the phase.
    Gate {
        #[schemars(extend("enum" = Gate::VARIANTS))]
        gate: String,
        #[schemars(extend("enum" = ["pass", "fail", "na"]))]
        verdict: String,
        /// What you ran and what it showed. A pass needs it.
        evidence: Option<String>,
    },
    /// List what must be seen working end to end. Items start as failing.
    WiringSeed { items: Vec<Item> },
    /// Mark an item of the wiring checklist.
    WiringUpdate {
        item_id: String,
        #[schemars(extend("enum" = ["passing", "failing"]))]
        status: String,
        /// The run that showed it. `passing` needs it.
        evidence: Option<String>,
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
    Archive {},
    /// Ask for a person, when nobody else can unblock the slice.
    Escalate { reason: String, gate: Option<String> },
    /// Report a fact about the project.
    Fact {
        #[schemars(extend("enum" = ["project-kind", "harness-phase", "foundation", "design-source-applies"]))]
        name: String,
        /// In that order: greenfield or brownfield; authoring or building; true or false for the last two.
        value: String,
    },
    /// Propose a context file to the hub, for a person to accept.
    ProposeAsset { type_key: String, path: String, content: String },
    /// Give the verdict of a gate of a release line.
    ReleaseVerdict {
        line: String,
        #[schemars(extend("enum" = ReleaseGate::VARIANTS))]
        gate: String,
        #[schemars(extend("enum" = ["pass", "fail", "na"]))]
        verdict: String,
        evidence: Option<String>,
    },
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Item {
    item_id: String,
    /// hu_ac for an acceptance scenario, integration_point for a link between layers.
    kind: String,
    /// The story or the interface.
    r#ref: String,
}

impl Op {
    /// Each tool's name, description and the schema of its arguments.
    pub fn catalogue() -> Vec<(String, String, Object)> {
        let settings = SchemaSettings::default().with(|s| s.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<Op>().to_value();
        let tool = |variant: &Value| {
            let (name, arguments) = variant["properties"].as_object()?.iter().next()?;
            let mut arguments = arguments.as_object()?.clone();
            arguments.entry("properties").or_insert(json!({}));
            Some((name.clone(), loose::text(&variant["description"])?, arguments))
        };
        loose::items(&schema["oneOf"]).iter().filter_map(tool).collect()
    }

    pub fn parse(tool: &str, arguments: Object) -> serde_json::Result<Op> {
        serde_json::from_value(json!({ tool: arguments }))
    }

    pub fn request(self) -> OpsRequest {
        match self {
            Op::Status {} => line(&["status"]),
            Op::Mode {} => line(&["mode"]),
            Op::Claim {} => line(&["claim"]),
            Op::NextStep {} => line(&["next-step"]),
            Op::Sync {} => line(&["sync"]),
            Op::Phase { to } => line(&["phase", &to]),
            Op::Gate { gate, verdict, evidence } => {
                line(&["gate", &gate, &verdict]).text("--evidence-file", evidence)
            }
            Op::WiringSeed { items } => {
                let item = |i: Item| json!({"item_id": i.item_id, "kind": i.kind, "ref": i.r#ref});
                let items: Value = items.into_iter().map(item).collect();
                line(&["wiring", "seed"]).text("--file", Some(items.to_string()))
            }
            Op::WiringUpdate { item_id, status, evidence } => {
                line(&["wiring", "update", &item_id, &status]).text("--evidence-file", evidence)
            }
            Op::Progress { note } => line(&["progress"]).text("--file", Some(note)),
            Op::Checkpoint { note } => line(&["checkpoint"]).text("--note-file", note),
            Op::Submit { pr_url } => line(&["submit"]).flag("--pr-url", pr_url),
            Op::Archive {} => line(&["archive"]),
            Op::Escalate { reason, gate } => {
                line(&["escalate"]).flag("--gate", gate).text("--file", Some(reason))
            }
            Op::Fact { name, value } if name == "foundation" => {
                line(&["fact", &name, "--required", &value])
            }
            Op::Fact { name, value } => line(&["fact", &name, &value]),
            Op::ProposeAsset { type_key, path, content } => {
                line(&["propose-asset", "--type-key", &type_key, "--path", &path])
                    .text("--content-file", Some(content))
            }
            Op::ReleaseVerdict { line: release, gate, verdict, evidence } => {
                line(&["release", "verdict", &release, &gate, &verdict])
                    .text("--evidence-file", evidence)
            }
        }
        .0
    }
}

/// A request being put together. No file is read for it: this server runs outside the agent's
/// sandbox, and must not lend the agent its own reach.
struct Line(OpsRequest);

fn line(words: &[&str]) -> Line {
    let args = words.iter().map(ToString::to_string).collect();
    Line(OpsRequest { id: uuid::Uuid::new_v4().to_string(), args, files: Default::default() })
}

impl Line {
    fn flag(mut self, flag: &str, value: Option<String>) -> Line {
        self.0.args.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
        self
    }

    /// Free text travels as stdin, where it cannot be taken for a flag.
    fn text(mut self, file_flag: &str, text: Option<String>) -> Line {
        let Some(text) = text else { return self };
        self.0.files.insert("-".to_owned(), Ok(text));
        self.flag(file_flag, Some("-".to_owned()))
    }
}
