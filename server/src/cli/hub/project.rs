//! `hub project …`, `hub fact` and `hub cutover`.

use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_hub::model::project::{self, Project};
use trycore_hub::requests::Settings;
use trycore_hub::views;

use super::{Admin, carryover, cell, list};
use crate::cli::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the projects with their settings
    List,
    /// Create a project; other commands reach it with --project
    Create {
        /// A short name, such as shop
        id: String,
    },
    /// Change the project's settings
    #[command(group = clap::ArgGroup::new("settings").required(true).multiple(true))]
    Set {
        /// Failed verdicts and lost leases that a slice may have before it is escalated
        #[arg(long, value_name = "N", group = "settings")]
        cycle_budget: Option<u32>,
        /// The oldest client that may register; '' for any
        #[arg(long, value_name = "VERSION", group = "settings")]
        min_version: Option<String>,
    },
}

impl Command {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        match self {
            Command::List => {
                let projects: Vec<Project> = admin.get(&["projects"]).send().await?;
                admin.report_list("projects", &projects, table)
            }
            Command::Create { id } => {
                let project: Project =
                    admin.post(&["projects"]).body(&json!({ "id": id })).send().await?;
                admin.report(&project, |_| {
                    output::print(format!("Created {id}. Reach it with `--project {id}`."))
                })
            }
            Command::Set { cycle_budget, min_version } => {
                let call = admin
                    .request(Method::PATCH, &["project"])
                    .body(&Settings { cycle_budget, min_version });
                admin.report(&call.send().await?, |project| table(std::slice::from_ref(project)))
            }
        }
    }
}

fn table(projects: &[Project]) {
    let rows = projects.iter().map(|project| {
        [
            project.id.clone(),
            project.last_seq.to_string(),
            project.cycle_budget.to_string(),
            cell(project.min_version.as_ref()),
            if project.cut_over { "refused" } else { "taken" }.to_owned(),
        ]
    });
    output::table(&["PROJECT", "EVENTS", "CYCLE BUDGET", "MIN VERSION", "MIRRORS"], rows);
}

#[derive(Debug, clap::Args)]
pub struct Fact {
    /// scaffold_confirmed, design_source_applies, design_source_confirmed, foundation,
    /// project_kind or harness_phase
    #[arg(requires = "value")]
    name: Option<String>,
    /// true or false; greenfield or brownfield; authoring or building
    value: Option<String>,
}

impl Fact {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let Some((name, word)) = self.name.zip(self.value) else {
            let facts: serde_json::Map<String, Value> = admin.get(&["facts"]).send().await?;
            let shown = |value: &Value| {
                cell((!value.is_null()).then(|| value.to_string().replace('"', "")))
            };
            return admin.report(&facts, |facts| {
                output::table(
                    &["FACT", "VALUE"],
                    facts.iter().map(|(name, value)| [name.clone(), shown(value)]),
                );
            });
        };
        let (name, word) =
            (project::Fact::named(&name).map_err(Error::new)?.to_string(), word.to_lowercase());
        let value = word.parse().map_or_else(|_| json!(word), Value::Bool);
        let call = admin.request(Method::PUT, &["facts", &name]).body(&json!({ "value": value }));
        admin.report(&call.send::<Project>().await?.facts, |_| {
            output::print(format!("{name} is now {word}."))
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Cutover {
    /// Take mirrors again
    #[arg(long)]
    undo: bool,
}

#[derive(Serialize)]
struct CutOver {
    #[serde(flatten)]
    slices: views::Cutover,
    #[serde(skip_serializing_if = "Option::is_none")]
    carried: Option<carryover::Report>,
}

impl Cutover {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        if self.undo {
            let project: Project = admin.request(Method::DELETE, &["cutover"]).send().await?;
            return admin.report(&project, |_| output::print("The hub takes mirrors again."));
        }
        let carried = carryover::send_own(admin).await;
        let report = CutOver { slices: admin.post(&["cutover"]).send().await?, carried };
        admin.report(&report, |CutOver { slices: views::Cutover { archived, leased }, carried }| {
            carried.iter().for_each(carryover::Report::print);
            if !archived.is_empty() {
                output::print(format!("Archived, having reached pr: {}", list(archived)));
            }
            if !leased.is_empty() {
                output::print(format!("Still with their agents: {}", list(leased)));
            }
            output::print(
                "The hub now refuses mirrors. In each clone, run `trycore init --mode runtime`.",
            );
        })
    }
}
