//! `hub token …` and `hub audit`.

use reqwest::Method;
use trycore_base::error::Result;
use trycore_hub::model::access::TokenInfo;
use trycore_hub::model::log::AuditEntry;
use trycore_hub::requests::NewToken;
use trycore_hub::views::MintedToken;

use super::{Admin, cell, time};
use crate::cli::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print a new token, which is shown only this once. One token is one agent
    Create {
        /// The agent's key or the admin's name; earlier tokens of that name stop working
        /// [default: a new name]
        name: Option<String>,
        /// A token for the admin routes of every project
        #[arg(long)]
        admin: bool,
    },
    /// List the tokens of the admins and of the project's agents
    List,
    /// Revoke a token at once
    Revoke {
        /// Its id or name, from `hub token list`
        token: String,
    },
}

impl Command {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let call = match self {
            Command::Create { name, admin: for_admin } => {
                let call = admin.post(&["tokens"]).body(&NewToken { name, admin: for_admin });
                return admin.report(&call.send().await?, |minted: &MintedToken| {
                    output::print(&minted.token)
                });
            }
            Command::List => admin.get(&["tokens"]),
            Command::Revoke { token } => admin.request(Method::DELETE, &["tokens", &token]),
        };
        admin.report_list("tokens", &call.send::<Vec<TokenInfo>>().await?, |tokens| {
            let rows = tokens.iter().map(|token| {
                let kind = if token.project.is_some() { "agent" } else { "admin" }.to_owned();
                [
                    token.id.clone(),
                    token.name.clone(),
                    kind,
                    time(token.created_at),
                    cell(token.revoked_at.map(time)),
                ]
            });
            output::table(&["ID", "NAME", "KIND", "CREATED", "REVOKED"], rows);
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Audit {
    /// How many of the latest entries to show
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: u32,
}

impl Audit {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let entries: Vec<AuditEntry> =
            admin.get(&["audit"]).query(&[("limit", self.limit)]).send().await?;
        admin.report_list("entries", &entries, |entries| {
            let rows = entries
                .iter()
                .map(|it| [time(it.at), it.actor.clone(), it.action.clone(), it.subject.clone()]);
            output::table(&["TIME", "WHO", "ACTION", "SUBJECT"], rows);
        })
    }
}
