//! `hub epic …` and `add`.

use std::process::ExitCode;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use reqwest::Method;
use serde_json::json;
use strum::VariantArray;
use trycore_base::error::{Error, Result};
use trycore_hub::model::epic::{Draft, Layer, Status, StoryDraft};
use trycore_hub::views::Card;
use trycore_proto::slice::Gate;

use super::{Admin, Target, board, list};
use crate::cli::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Add an epic for agents to claim
    #[command(mut_arg("title", |title| title.required(true)))]
    Add(Fields),
    /// Change an epic. A repeatable flag replaces its whole list, and '' empties it
    Edit(Fields),
    /// Show an epic with its slice
    Show {
        /// Its code, from `hub board`
        code: String,
    },
    /// Remove an epic that nobody holds or depends on
    Remove {
        /// Its code, from `hub board`
        code: String,
    },
    /// Take a slice from its holder, or let a parked one go on; the next claim resumes it
    Release {
        /// Its code, from `hub board`
        code: String,
        /// What the agent that claims it next should know
        #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        note: String,
    },
    /// Make an archived or parked epic ready again; it keeps its branch
    Reopen {
        /// Its code, from `hub board`
        code: String,
        /// What is wrong, for the agent that claims it next
        #[arg(long, allow_hyphen_values = true)]
        note: String,
    },
}

#[derive(Debug, clap::Args)]
pub struct Fields {
    /// A short name, such as EP-001
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    code: String,
    /// One line; it also names the branch
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    details: Details,
}

#[derive(Debug, clap::Args)]
pub struct Add {
    /// One line; it also names the branch
    title: String,
    #[command(flatten)]
    details: Details,
    #[command(flatten)]
    target: Target,
}

#[derive(Debug, clap::Args)]
struct Details {
    /// What to build, for the agent that claims it
    #[arg(long)]
    description: Option<String>,
    /// A user story or its code (repeatable)
    #[arg(long = "story", value_name = "STORY")]
    stories: Option<Vec<String>>,
    /// An optional gate that applies: fidelity, api or data (repeatable)
    #[arg(long = "gate", value_name = "GATE", value_parser = gate_parser(), hide_possible_values = true)]
    gates: Option<Vec<Option<Gate>>>,
    /// An epic that must be archived first (repeatable)
    #[arg(long, value_name = "CODE")]
    depends_on: Option<Vec<String>>,
    /// Files that it changes; epics whose scopes overlap are built one at a time (repeatable)
    #[arg(long = "scope", value_name = "GLOB")]
    scopes: Option<Vec<String>>,
    /// A lower number is handed out first, and an epic without one last
    #[arg(long, allow_negative_numbers = true)]
    priority: Option<i32>,
    /// Whether other epics build on it [default: business]
    #[arg(long, ignore_case = true, value_parser = layer_parser())]
    layer: Option<Layer>,
    /// The release line that it belongs to
    #[arg(long, value_name = "LINE")]
    release_line: Option<String>,
    /// Where it is specified
    #[arg(long, value_name = "PATH")]
    docs_ref: Option<String>,
}

/// A gate's name, or empty text for none.
fn gate_parser() -> impl TypedValueParser<Value = Option<Gate>> {
    let names = Gate::VARIANTS.iter().map(|gate| {
        clap::builder::PossibleValue::new(<&str>::from(gate)).hide(!gate.is_optional())
    });
    PossibleValuesParser::new(names.chain([clap::builder::PossibleValue::new("").hide(true)]))
        .map(|name| name.parse().ok())
}

fn layer_parser() -> impl TypedValueParser<Value = Layer> {
    PossibleValuesParser::new(["foundational", "business"]).try_map(|name| name.parse::<Layer>())
}

impl From<Fields> for Draft {
    fn from(Fields { code, title, details }: Fields) -> Draft {
        Draft { code, title, ..details.into() }
    }
}

impl From<Details> for Draft {
    fn from(fields: Details) -> Draft {
        let given = |items: Option<Vec<String>>| -> Option<Vec<String>> {
            items.map(|items| items.into_iter().filter(|item| !item.is_empty()).collect())
        };
        Draft {
            description: fields.description,
            layer: fields.layer,
            priority: fields.priority,
            files_scope: given(fields.scopes),
            depends_on: given(fields.depends_on),
            stories: given(fields.stories)
                .map(|codes| codes.into_iter().map(StoryDraft::Code).collect()),
            gates: fields.gates.map(|gates| gates.into_iter().flatten().collect()),
            release_line: fields.release_line,
            docs_ref: fields.docs_ref,
            ..Draft::default()
        }
    }
}

impl Add {
    pub async fn run(self) -> Result<ExitCode> {
        let admin = Admin::reach(self.target).await?;
        let draft = Draft { title: Some(self.title), ..self.details.into() };
        let card: Card = admin.post(&["epics"]).body(&draft).send().await?;
        admin.report(&card, |card| output::print(&card.spec.code)).map(|()| ExitCode::SUCCESS)
    }
}

impl Command {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let (call, done) = match self {
            Command::Add(fields) => (admin.post(&["epics"]).body(&Draft::from(fields)), "Added"),
            Command::Edit(fields) => {
                let draft = Draft::from(fields);
                if draft == (Draft { code: draft.code.clone(), ..Draft::default() }) {
                    let hint = "`trycore hub epic edit --help` lists the flags.";
                    return Err(Error::new("no change was given").hint(hint));
                }
                (admin.request(Method::PATCH, &["epics", &draft.code]).body(&draft), "Changed")
            }
            Command::Release { code, note } => (
                admin.post(&["epics", &code, "release"]).body(&json!({ "note": note })),
                "Released",
            ),
            Command::Reopen { code, note } => {
                (admin.post(&["epics", &code, "reopen"]).body(&json!({ "note": note })), "Reopened")
            }
            Command::Show { code } => {
                return admin.report(&admin.get(&["epics", &code]).send().await?, board::describe);
            }
            Command::Remove { code } => {
                let card: Card = admin.request(Method::DELETE, &["epics", &code]).send().await?;
                return admin.report(&card, |_| output::print(format!("Removed {code}.")));
            }
        };
        admin.report(&call.send().await?, |Card { spec, status, .. }| {
            let state = match status {
                Status::Ready | Status::Paused => {
                    "An agent can claim it with `trycore ops claim`.".to_owned()
                }
                Status::Blocked => format!("It waits for {}.", list(&spec.depends_on)),
                other => format!("It is {other}."),
            };
            output::print(format!("{done} {}. {state}", spec.code));
        })
    }
}
