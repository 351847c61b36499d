//! Who can work: workspaces, their profiles and agents, and the teams that span them.

mod edit;
mod figures;
mod resolve;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use trycore_base::paths::Paths;
use trycore_base::process::Argv;

use crate::error::{Error, Result};
pub use edit::{AgentChange, Edit, TeamChange};
pub use figures::{AllFigures, Figures};
pub use resolve::{Access, Provider, Roster, Seat};

/// The name of the agent that each workspace has without being told.
const IMPLICIT: &str = "default";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Topology {
    /// By provider. One that is absent has the defaults.
    pub workspaces: BTreeMap<String, Workspace>,
    /// By `PROVIDER/NAME`.
    pub profiles: BTreeMap<String, Profile>,
    /// By `PROVIDER/NAME`.
    pub agents: BTreeMap<String, Persona>,
    pub teams: BTreeMap<String, Team>,
}

/// A provider, as this repository uses it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workspace {
    pub display_name: Option<String>,
    pub focus: Option<String>,
    /// The profile of the agents that name none.
    pub profile: Option<String>,
    pub disabled: bool,
}

/// One account or endpoint of a provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub key: KeySource,
}

/// Where a key comes from. The key itself is never stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeySource {
    #[default]
    Login,
    Env(String),
    Command(Argv),
}

impl std::fmt::Display for KeySource {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            KeySource::Login => f.write_str("the CLI's own login"),
            KeySource::Env(name) => write!(f, "the key in ${name}"),
            KeySource::Command(argv) => write!(f, "the key from `{argv}`"),
        }
    }
}

/// A role on a profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Persona {
    pub profile: Option<String>,
    pub role: Option<String>,
    pub model: Option<String>,
    pub prompt: Option<String>,
    pub capabilities: Vec<String>,
    pub autonomy: Autonomy,
    /// The kinds or names of the tools it may use; none for the usual ones.
    pub tools: Option<Vec<String>>,
    /// Orchestrates any team of its own that names no orchestrator.
    pub orchestrator: bool,
    pub disabled: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Autonomy {
    /// Plans, reports and signs, but builds nothing.
    ReadOnly,
    /// Edits its worktree, and runs the declared commands.
    #[default]
    Standard,
    /// Also runs any command that the guards allow, in the sandbox.
    Sandboxed,
    /// The same, with no sandbox.
    Full,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Team {
    pub description: Option<String>,
    pub orchestrator: Option<String>,
    pub domains: Vec<Domain>,
    pub disabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Domain {
    pub name: String,
    pub lead: String,
    /// Dispatches this domain's tasks and takes its report, in place of the team's.
    pub orchestrator: Option<String>,
    /// Besides the lead.
    pub members: Vec<Member>,
    /// What its task may change when there is no plan to say so.
    pub paths: Paths,
    /// A run can complete without it.
    pub optional: bool,
    /// Each task goes to the member with the best record.
    pub auto: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub agent: String,
    pub duty: Option<String>,
}

/// The `PROVIDER` of `PROVIDER/NAME`.
pub fn provider_of(reference: &str) -> &str {
    reference.split_once('/').map_or(reference, |(provider, _)| provider)
}

impl Topology {
    pub fn workspace(&self, provider: &str) -> Workspace {
        self.workspaces.get(provider).cloned().unwrap_or_default()
    }

    pub fn team(&self, name: &str) -> Result<&Team> {
        self.teams.get(name).ok_or_else(|| Error::unknown("team", name, self.teams.keys()))
    }

    pub fn agent(&self, reference: &str) -> Result<&Persona> {
        let unknown = || Error::unknown("agent", reference, self.agents.keys());
        self.agents.get(reference).ok_or_else(unknown)
    }

    pub fn profile(&self, provider: &str, name: &str) -> Result<&Profile> {
        let reference = format!("{provider}/{name}");
        let unknown = || Error::unknown("profile", &reference, self.profiles.keys());
        self.profiles.get(&reference).ok_or_else(unknown)
    }

    /// The profile called `name`, else the one that the workspace uses, else the CLI's own login.
    pub fn profile_or_default(&self, provider: &str, name: Option<&str>) -> Result<Profile> {
        match name.map(str::to_owned).or(self.workspace(provider).profile) {
            Some(name) => self.profile(provider, &name).cloned(),
            None => Ok(Profile::default()),
        }
    }

    /// The team as a run sees it: with its orchestrator filled in, if a member is marked as one.
    pub fn team_for_run(&self, name: &str) -> Result<Team> {
        let team = self.team(name)?;
        let is_marked = |agent: &&str| self.agents.get(*agent).is_some_and(|a| a.orchestrator);
        let marked = team.domains.iter().flat_map(Domain::agents).find(is_marked);
        let orchestrator = team.orchestrator.as_deref().or(marked).map(str::to_owned);
        Ok(Team { orchestrator, ..team.clone() })
    }

    /// One team, with only the agents, profiles and workspaces that it needs.
    pub fn export(&self, name: &str) -> Result<Topology> {
        let team = self.team(name)?;
        let mut part = self.clone();
        part.teams.retain(|other, _| other == name);
        part.agents.retain(|reference, _| team.agents().contains(&reference.as_str()));
        let has_agent = |provider: &str| part.agents.keys().any(|a| provider_of(a) == provider);
        part.workspaces.retain(|provider, _| has_agent(provider));
        let named = part.agents.iter().map(|(agent, a)| (provider_of(agent), &a.profile));
        let defaults = part.workspaces.iter().map(|(id, w)| (id.as_str(), &w.profile));
        let used: Vec<String> = (named.chain(defaults))
            .filter_map(|(provider, profile)| Some(format!("{provider}/{}", profile.as_ref()?)))
            .collect();
        part.profiles.retain(|reference, _| used.contains(reference));
        Ok(part)
    }
}

impl Team {
    /// One CLI doing everything, for a run that was given no team.
    pub fn solo(provider: &str) -> Team {
        let lead = format!("{provider}/{IMPLICIT}");
        let main = Domain { name: "main".to_owned(), lead, ..Domain::default() };
        Team { domains: vec![main], ..Team::default() }
    }

    pub fn domain(&self, name: &str) -> Result<&Domain> {
        let unknown = || Error::unknown("domain", name, self.domains.iter().map(|d| &d.name));
        self.domains.iter().find(|domain| domain.name == name).ok_or_else(unknown)
    }

    /// Everyone, once: the orchestrator first, then each domain's agents.
    pub fn agents(&self) -> Vec<&str> {
        let domains = self.domains.iter().flat_map(|d| d.agents().chain(d.orchestrator.as_deref()));
        let mut agents = Vec::new();
        for agent in self.orchestrator.as_deref().into_iter().chain(domains) {
            if !agents.contains(&agent) {
                agents.push(agent);
            }
        }
        agents
    }

    /// Who dispatches a domain's tasks and takes its report.
    pub fn orchestrator_of(&self, domain: &str) -> Option<&str> {
        let own = self.domain(domain).ok().and_then(|domain| domain.orchestrator.as_deref());
        own.or(self.orchestrator.as_deref())
    }
}

impl Domain {
    /// The lead, then the members.
    pub fn agents(&self) -> impl Iterator<Item = &str> {
        let members = self.members.iter().map(|member| member.agent.as_str());
        [self.lead.as_str()].into_iter().chain(members.filter(|agent| *agent != self.lead))
    }
}

#[deprecated = "it is called `Persona`"]
pub type Agent = Persona;
