//! `team`.

use std::path::PathBuf;

use serde::Serialize;
use trycore_base::{files, text};
use trycore_runs::topology::{
    Domain, Edit, Figures, Member, Team, TeamChange, Topology, provider_of,
};
use trycore_runs::{Error, Result};

use super::agent::{self, AgentView};
use super::remote::Remote;
use super::{complete, show};
use crate::cli::output;

#[derive(Debug, clap::Args)]
pub struct Named {
    /// The team's name
    #[arg(add = complete::teams())]
    pub team: String,
}

#[derive(Debug, clap::Args)]
pub struct InDomain {
    #[command(flatten)]
    named: Named,
    /// The domain's name
    #[arg(add = complete::domains())]
    domain: String,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Create a team
    Create {
        /// The team's name
        name: String,
        /// What it is for
        #[arg(long)]
        description: Option<String>,
    },
    /// List the teams
    List,
    /// Draw a team's whole tree, with the figures of each agent and provider
    Show(Named),
    /// Name the agent that plans for the team, signs for it and sums its runs up
    Orchestrator {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        who: agent::WhichAgent,
        /// Only for this domain
        #[arg(long, add = complete::domains())]
        domain: Option<String>,
    },
    /// Add a domain with AGENT as its lead, or redefine one and keep its members
    Domain {
        #[command(flatten)]
        place: InDomain,
        #[command(flatten)]
        who: agent::WhichAgent,
        /// A run can complete without it
        #[arg(long)]
        optional: bool,
        /// Give each task to the member with the best record
        #[arg(long)]
        auto: bool,
        /// A file, folder or glob that it owns (repeatable); by default, all
        #[arg(long = "path", value_name = "PATH")]
        paths: Vec<String>,
    },
    /// Add a member to a domain; it takes over when the provider of the one before it refuses
    AddMember {
        #[command(flatten)]
        place: InDomain,
        #[command(flatten)]
        who: agent::WhichAgent,
        /// What it does there
        duty: Option<String>,
    },
    /// Take a member out of a domain
    RemoveMember {
        #[command(flatten)]
        place: InDomain,
        #[command(flatten)]
        who: agent::WhichAgent,
    },
    /// Remove a domain
    RemoveDomain(InDomain),
    /// Let it work again
    Enable(Named),
    /// Block the tasks of its runs
    Disable(Named),
    /// Remove a team, and keep its agents
    Remove(Named),
    /// Print a team as JSON, with its agents and profiles; it holds no key
    Export {
        /// By default, everything
        #[arg(add = complete::teams())]
        team: Option<String>,
    },
    /// Add what an export holds. A profile's key command will run: read the file first
    Import {
        /// `-` is stdin
        file: PathBuf,
        /// Overwrite what exists and differs
        #[arg(long)]
        replace: bool,
    },
}

#[derive(Serialize)]
struct TeamView<'a> {
    name: &'a str,
    #[serde(flatten)]
    team: &'a Team,
}

#[derive(Serialize)]
struct Tree<'a> {
    #[serde(flatten)]
    view: TeamView<'a>,
    agents: Vec<AgentView<'a>>,
    providers: indexmap::IndexMap<&'a str, Figures>,
}

impl Command {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let (Named { team }, done, change) = match self {
            Command::Create { name, description } => {
                let next = format!("trycore team domain {name} DOMAIN AGENT");
                let done = format!("Team {name} is created. Give it a domain: `{next}`.");
                return remote.edit(Edit::CreateTeam { name, description }, done).await;
            }
            Command::Remove(Named { team }) => {
                let done = format!("Team {team} is removed.");
                return remote.edit(Edit::RemoveTeam { team }, done).await;
            }
            Command::List => return list(remote).await,
            Command::Show(named) => return draw(remote, &named.team).await,
            Command::Export { team } => {
                let all = remote.roster().await?.topology;
                output::json(&team.map(|team| all.export(&team)).unwrap_or(Ok(all))?.to_export());
                return Ok(());
            }
            Command::Import { file, replace } => return import(remote, &file, replace).await,
            Command::Orchestrator { named, who: agent::WhichAgent { agent }, domain } => {
                let done = format!("{agent} orchestrates {}", domain.as_deref().unwrap_or("it"));
                (named, done, TeamChange::Orchestrator { agent, domain })
            }
            Command::Domain { place, who, optional, auto, paths } => {
                let (name, lead, paths) = (place.domain, who.agent, paths.try_into());
                let (done, paths) = (format!("{lead} leads {name}"), paths.map_err(Error::Usage)?);
                let domain = Domain { name, lead, optional, auto, paths, ..Domain::default() };
                (place.named, done, TeamChange::Domain(domain))
            }
            Command::AddMember { place: InDomain { named, domain }, who, duty } => {
                let done = format!("{} is in {domain}", who.agent);
                let member = Member { agent: who.agent, duty };
                (named, done, TeamChange::AddMember { domain, member })
            }
            Command::RemoveMember { place: InDomain { named, domain }, who } => {
                let done = format!("{} has left {domain}", who.agent);
                (named, done, TeamChange::RemoveMember { domain, agent: who.agent })
            }
            Command::RemoveDomain(InDomain { named, domain }) => {
                (named, format!("{domain} is removed"), TeamChange::RemoveDomain(domain))
            }
            Command::Enable(named) => (named, "enabled".to_owned(), TeamChange::Enabled(true)),
            Command::Disable(named) => (named, "disabled".to_owned(), TeamChange::Enabled(false)),
        };
        let done = format!("Team {team}: {done}.");
        remote.edit(Edit::ChangeTeam { team, change }, done).await
    }
}

async fn import(remote: &Remote, file: &std::path::Path, replace: bool) -> Result<()> {
    let topology = Topology::from_export(&files::read_text(file)?).map_err(|error| {
        Error::Usage(format!("{} is not what `team export` prints: {error}", file.display()))
    })?;
    let count = |number: usize, noun| text::count(number, noun);
    let done = format!(
        "Imported {}, {} and {}.",
        count(topology.teams.len(), "team"),
        count(topology.agents.len(), "agent"),
        count(topology.profiles.len(), "profile")
    );
    remote.edit(Edit::Import { topology, replace }, done).await
}

async fn list(remote: &Remote) -> Result<()> {
    let teams = remote.roster().await?.topology.teams;
    let all: Vec<_> = teams.iter().map(|(name, team)| TeamView { name, team }).collect();
    let none =
        "There is no team, so a run uses the first installed CLI. See `trycore team create`.";
    show::listing(remote, &all, none, ["TEAM", "ORCHESTRATOR", "DOMAINS", "DESCRIPTION"], |view| {
        let Team { orchestrator, description, domains, .. } = view.team.clone();
        let domains: Vec<_> = domains.into_iter().map(|domain| domain.name).collect();
        let (orchestrator, about) =
            (orchestrator.unwrap_or_default(), description.unwrap_or_default());
        [view.title(), orchestrator, domains.join(", "), about]
    });
    Ok(())
}

async fn draw(remote: &Remote, name: &str) -> Result<()> {
    let (roster, figures) = (remote.roster().await?, remote.figures().await?);
    let team = roster.topology.team_for_run(name)?;
    let ids = team.agents();
    let agents = ids.iter().map(|id| AgentView::of(id, &roster, &figures, &remote.env));
    let tree = Tree {
        view: TeamView { name, team: &team },
        agents: agents.collect::<Result<_>>()?,
        providers: ids
            .iter()
            .map(|id| provider_of(id))
            .map(|p| (p, figures.of_provider(p)))
            .collect(),
    };
    output::report(remote.json, &tree, tree.draw());
    Ok(())
}

impl TeamView<'_> {
    fn title(&self) -> String {
        format!("{}{}", self.name, if self.team.disabled { " (disabled)" } else { "" })
    }
}

impl Tree<'_> {
    fn draw(&self) -> String {
        let team = self.view.team;
        let about = team.description.as_ref().map(|about| format!(": {about}")).unwrap_or_default();
        let orchestrator = team.orchestrator.iter().map(|id| self.seat("orchestrator", id));
        let domains = team.domains.iter().map(|domain| self.domain(domain));
        let providers = self.providers.iter().map(|(id, figures)| format!("\n{id}: {figures}"));
        let tree = branch(self.view.title() + &about, orchestrator.chain(domains).collect());
        format!("{tree}\n{}", providers.collect::<String>())
    }

    fn domain(&self, domain: &Domain) -> String {
        let marks = [(domain.optional, "optional"), (domain.auto, "auto")];
        let marks = marks.into_iter().filter_map(|(is_set, mark)| is_set.then_some(mark));
        let marks: Vec<_> =
            marks.chain(domain.paths.patterns().iter().map(String::as_str)).collect();
        let marks =
            if marks.is_empty() { String::new() } else { format!(" [{}]", marks.join(", ")) };
        let orchestrator = domain.orchestrator.iter().map(|id| self.seat("orchestrator", id));
        let members = domain.members.iter().map(|member| {
            let duty = member.duty.as_ref().map(|duty| format!(" for {duty}")).unwrap_or_default();
            self.seat(&format!("member{duty}"), &member.agent)
        });
        let seats = orchestrator.chain([self.seat("lead", &domain.lead)]).chain(members);
        branch(format!("{}{marks}", domain.name), seats.collect())
    }

    fn seat(&self, post: &str, id: &str) -> String {
        let agent = self.agents.iter().find(|agent| agent.id == id);
        format!("{post}: {}", agent.map(AgentView::line).unwrap_or_default())
    }
}

/// `label`, with `children` hanging from it.
fn branch(label: String, children: Vec<String>) -> String {
    children.iter().enumerate().fold(label, |tree, (at, child)| {
        let (joint, stem) =
            if at + 1 == children.len() { ("└─", "  ") } else { ("├─", "│ ") };
        format!("{tree}\n{joint} {}", child.replace('\n', &format!("\n{stem} ")))
    })
}
