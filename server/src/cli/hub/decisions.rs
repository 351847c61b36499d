//! `hub inbox`, `hub resolve`, `hub proposal …` and `hub release …`.

use serde_json::json;
use trycore_base::error::Result;
use trycore_base::{files, text};
use trycore_hub::model::proposal::{self, ProposalStatus, Subject};
use trycore_hub::model::release;
use trycore_hub::model::slice::{Decision, Escalation, Resolution};
use trycore_hub::views::{Card, Inbox};

use super::{Admin, cell, list, time};
use crate::cli::output;

pub async fn inbox(admin: &Admin) -> Result<()> {
    admin.report(&admin.get(&["inbox"]).send().await?, |Inbox { escalations, proposals }| {
        for card in escalations {
            let Some(escalation) = &card.escalation else { continue };
            let code = &card.spec.code;
            let said = |it: &Escalation| {
                let by = it.raised_by.as_deref().unwrap_or("the hub");
                format!("by {by}: {}", it.cause.replace('\n', "\n    "))
            };
            for earlier in &card.earlier_escalations {
                output::print(format!("{code} was escalated {}", said(earlier)));
            }
            if let Some(parked) = card.parked.as_ref().filter(|it| !it.command.is_empty()) {
                output::print(format!(
                    "{code} was parked {}\n  {}",
                    said(escalation),
                    text::excerpt(&parked.command)
                ));
                continue;
            }
            output::print(format!("{code} was escalated {}", said(escalation)));
            output::print(format!(
                "  trycore hub resolve {code} accepted|replanned|denied --note TEXT"
            ));
        }
        for proposal::Proposal { id, agent_key, subject, .. } in proposals {
            let (kind, summary) = (<&str>::from(subject), text::excerpt(&subject.summary()));
            output::print(format!("{agent_key} proposes the {kind} {summary}"));
            output::print(format!("  trycore hub proposal show|approve|reject {id}"));
        }
        if escalations.is_empty() && proposals.is_empty() {
            output::print("Nothing waits for you.");
        }
    })
}

#[derive(Debug, clap::Args)]
pub struct Resolve {
    /// The escalated epic
    code: String,
    /// Your answer
    #[arg(ignore_case = true)]
    decision: Answer,
    /// What the agent should do now
    #[arg(long, default_value = "", hide_default_value = true)]
    note: String,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Answer {
    /// Do as the agent asks
    #[value(aliases = ["accept", "aceptada"])]
    Accepted,
    /// Go on in another way, which the note gives
    #[value(aliases = ["replan", "replanteada"])]
    Replanned,
    /// Go on as the epic was specified
    #[value(aliases = ["deny", "negada"])]
    Denied,
}

impl Resolve {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let decision = match self.decision {
            Answer::Accepted => Decision::Accepted,
            Answer::Replanned => Decision::Replanned,
            Answer::Denied => Decision::Denied,
        };
        let call = admin
            .post(&["epics", &self.code, "resolution"])
            .body(&Resolution { decision, note: self.note });
        admin.report(&call.send().await?, |card: &Card| {
            output::print(format!(
                "Resolved. {} is {} again, with a full cycle budget.",
                self.code, card.status
            ));
        })
    }
}

#[derive(Debug, clap::Subcommand)]
pub enum Proposal {
    /// List the proposals that wait
    List {
        /// Also those that were decided
        #[arg(long)]
        all: bool,
    },
    /// Show what a proposal holds
    Show {
        /// Its id, from `hub proposal list`
        id: String,
    },
    /// Publish a proposed file, or apply a proposed epic or graph
    #[command(visible_alias = "publish")]
    Approve {
        /// Its id, from `hub proposal list`
        id: String,
        /// The code for a proposed epic [default: the next free EP-nnn]
        #[arg(long)]
        code: Option<String>,
        /// Also if that undoes what has changed since it was made
        #[arg(long)]
        force: bool,
    },
    /// Refuse a proposal
    #[command(visible_alias = "refuse")]
    Reject {
        /// Its id, from `hub proposal list`
        id: String,
        /// Why, for the agent
        #[arg(long)]
        reason: String,
    },
}

impl Proposal {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let call = match self {
            Proposal::List { all } => {
                let mut proposals: Vec<proposal::Proposal> =
                    admin.get(&["proposals"]).send().await?;
                proposals.retain(|proposal| all || proposal.status == ProposalStatus::Proposed);
                return admin.report_list("proposals", &proposals, proposal_table);
            }
            Proposal::Show { id } => {
                return admin
                    .report(&admin.get(&["proposals", &id]).send().await?, describe_proposal);
            }
            Proposal::Approve { id, code, force } => admin
                .post(&["proposals", &id, "approve"])
                .body(&json!({ "code": code, "force": force })),
            Proposal::Reject { id, reason } => {
                admin.post(&["proposals", &id, "reject"]).body(&json!({ "reason": reason }))
            }
        };
        admin.report(
            &call.send().await?,
            |proposal::Proposal { id, status, assigned_code, .. }| {
                let code = assigned_code
                    .as_ref()
                    .map(|code| format!(", as epic {code}"))
                    .unwrap_or_default();
                output::print(format!("Proposal {id} is {status}{code}."));
            },
        )
    }
}

fn proposal_table(proposals: &[proposal::Proposal]) {
    let rows = proposals.iter().map(|it| {
        let (kind, summary) =
            (<&str>::from(&it.subject).to_owned(), text::excerpt(&it.subject.summary()));
        [
            it.id.clone(),
            it.status.to_string(),
            time(it.proposed_at),
            it.agent_key.clone(),
            kind,
            summary,
        ]
    });
    output::table(&["ID", "STATUS", "PROPOSED", "AGENT", "KIND", "WHAT"], rows);
}

fn describe_proposal(proposal: &proposal::Proposal) {
    proposal_table(std::slice::from_ref(proposal));
    proposal
        .reject_reason
        .iter()
        .for_each(|reason| output::print(format!("Rejected because: {reason}")));
    let body = match &proposal.subject {
        Subject::Asset(file) => file.content.clone(),
        Subject::Epic(draft) => files::pretty(draft),
        Subject::Graph(bundle) => files::pretty(bundle),
    };
    output::print(format!("\n{body}"));
}

#[derive(Debug, clap::Subcommand)]
pub enum Release {
    /// List the release lines that agents have judged
    List,
    /// Show a line's verdicts with their evidence
    Show {
        /// The line, from `hub release list`
        line: String,
    },
    /// Close a line whose six gates have passed or do not apply
    Close {
        /// The line, from `hub release list`
        line: String,
    },
}

impl Release {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        match self {
            Release::List => {
                let releases: Vec<release::Release> = admin.get(&["releases"]).send().await?;
                admin.report_list("releases", &releases, |releases| {
                    let rows = releases.iter().map(|it| {
                        [
                            it.line.clone(),
                            it.release_status.to_string(),
                            list(it.open_gates()),
                            cell(it.closed_by.as_ref()),
                        ]
                    });
                    output::table(&["LINE", "STATUS", "OPEN GATES", "CLOSED BY"], rows);
                })
            }
            Release::Show { line } => {
                admin.report(&admin.get(&["releases", &line]).send().await?, describe_release)
            }
            Release::Close { line } => {
                let release: release::Release =
                    admin.post(&["releases", &line, "close"]).send().await?;
                admin.report(&release, |release| {
                    output::print(format!(
                        "Closed {line}, releasing {}.",
                        text::count(release.epics.len(), "epic")
                    ));
                })
            }
        }
    }
}

fn describe_release(release: &release::Release) {
    output::print(format!(
        "{} is {}. Open gates: {}",
        release.line,
        release.release_status,
        list(release.open_gates())
    ));
    let rows = release.gates.iter().map(|(gate, it)| {
        [gate.to_string(), it.status.to_string(), it.agent_key.clone(), it.evidence.clone()]
    });
    output::table(&["GATE", "VERDICT", "AGENT", "EVIDENCE"], rows);
}
