//! `hub front …`.

use reqwest::Method;
use serde_json::json;
use trycore_base::error::Result;
use trycore_hub::model::front::{Front, FrontStatus};
use trycore_hub::requests::FrontPlan;

use super::{Admin, cell};
use crate::cli::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Name epics to be built side by side
    Plan {
        /// A name for the front
        id: String,
        /// Their codes, in the order of merging
        #[arg(required = true, value_name = "CODE")]
        epics: Vec<String>,
    },
    /// Have claims begin the front's epics and no others
    Open {
        /// Its name, from `hub front list`
        id: String,
    },
    /// Have claims begin nothing, so that the members finish and merge
    Drain {
        /// Its name, from `hub front list`
        id: String,
    },
    /// End the front, once every member that was begun is merged
    Close {
        /// Its name, from `hub front list`
        id: String,
        /// Close it although some are not
        #[arg(long)]
        force: bool,
    },
    /// List the fronts with their members' reports
    List,
}

impl Command {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let move_to = |id: &str, status: FrontStatus, force: bool| {
            admin
                .request(Method::PATCH, &["fronts", id])
                .body(&json!({ "status": status, "force": force }))
        };
        let call = match self {
            Command::Plan { id, epics } => admin.post(&["fronts"]).body(&FrontPlan { id, epics }),
            Command::Open { id } => move_to(&id, FrontStatus::Open, false),
            Command::Drain { id } => move_to(&id, FrontStatus::Draining, false),
            Command::Close { id, force } => move_to(&id, FrontStatus::Closed, force),
            Command::List => {
                return admin.report_list(
                    "fronts",
                    &admin.get(&["fronts"]).send::<Vec<Front>>().await?,
                    table,
                );
            }
        };
        admin.report(&call.send().await?, |front| table(std::slice::from_ref(front)))
    }
}

fn table(fronts: &[Front]) {
    let rows = fronts.iter().flat_map(|front| {
        front.members.iter().map(|member| {
            [
                front.id.clone(),
                front.status.to_string(),
                member.epic_code.clone(),
                cell(member.agent_key.as_ref()),
                member.integration.merge_status.to_string(),
                member.integration.re_smoke.status.to_string(),
            ]
        })
    });
    output::table(&["FRONT", "STATUS", "EPIC", "AGENT", "MERGE", "SMOKE"], rows);
}
