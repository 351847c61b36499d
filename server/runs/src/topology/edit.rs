//! The changes that a person makes to the topology.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Autonomy, Domain, KeySource, Member, Persona, Profile, Team, Topology, provider_of};
use crate::error::{Error, Result, usage};
use crate::text::check_name;
use crate::topology::Provider;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Edit {
    EnableWorkspace {
        provider: String,
        enabled: bool,
    },
    DescribeWorkspace {
        provider: String,
        display_name: Option<String>,
        focus: Option<String>,
    },
    /// Adds a profile, or replaces the one of that name.
    PutProfile {
        provider: String,
        name: String,
        profile: Profile,
    },
    UseProfile {
        provider: String,
        name: String,
    },
    RemoveProfile {
        provider: String,
        name: String,
    },
    CreateAgent {
        provider: String,
        name: String,
        agent: Persona,
    },
    ChangeAgent {
        agent: String,
        change: AgentChange,
    },
    RemoveAgent {
        agent: String,
    },
    CreateTeam {
        name: String,
        description: Option<String>,
    },
    ChangeTeam {
        team: String,
        change: TeamChange,
    },
    RemoveTeam {
        team: String,
    },
    /// Adds what an export holds. Without `replace`, it changes nothing that exists.
    Import {
        topology: Topology,
        replace: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AgentChange {
    Role(Option<String>),
    Model(Option<String>),
    Profile(Option<String>),
    Prompt(Option<String>),
    Tools(Option<Vec<String>>),
    Capabilities(Vec<String>),
    Autonomy(Autonomy),
    Orchestrator(bool),
    Enabled(bool),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TeamChange {
    Orchestrator {
        agent: String,
        domain: Option<String>,
    },
    /// Adds a domain, or redefines it and keeps its members and orchestrator.
    Domain(Domain),
    RemoveDomain(String),
    AddMember {
        domain: String,
        member: Member,
    },
    RemoveMember {
        domain: String,
        agent: String,
    },
    Enabled(bool),
}

impl Topology {
    /// The topology after `edit`, which must leave it whole: nothing may name what is not there.
    pub fn edited(&self, edit: Edit, providers: &[Provider]) -> Result<Topology> {
        let mut next = self.clone();
        next.apply(edit)?;
        // A provider that has left the catalogue must not stop other edits.
        let known: Vec<&str> =
            providers.iter().map(|p| p.id.as_str()).chain(self.providers()).collect();
        if let Some(id) = next.providers().find(|id| !known.contains(id)) {
            return Err(Error::unknown("workspace", id, known));
        }
        next.check()?;
        Ok(next)
    }

    fn providers(&self) -> impl Iterator<Item = &str> {
        let references =
            self.workspaces.keys().chain(self.profiles.keys()).chain(self.agents.keys());
        references.map(|reference| provider_of(reference))
    }

    fn apply(&mut self, edit: Edit) -> Result<()> {
        match edit {
            Edit::EnableWorkspace { provider, enabled } => {
                self.workspaces.entry(provider).or_default().disabled = !enabled;
            }
            Edit::DescribeWorkspace { provider, display_name, focus } => {
                let workspace = self.workspaces.entry(provider).or_default();
                workspace.display_name = display_name.or(workspace.display_name.take());
                workspace.focus = focus.or(workspace.focus.take());
            }
            Edit::PutProfile { provider, name, profile } => {
                self.profiles.insert(format!("{provider}/{name}"), profile);
            }
            Edit::UseProfile { provider, name } => {
                self.workspaces.entry(provider).or_default().profile = Some(name);
            }
            Edit::RemoveProfile { provider, name } => self.remove_profile(&provider, &name)?,
            Edit::CreateAgent { provider, name, agent } => {
                let reference = format!("{provider}/{name}");
                if self.agents.insert(reference.clone(), agent).is_some() {
                    return Err(usage!("agent `{reference}` exists. See `trycore agent --help`."));
                }
            }
            Edit::ChangeAgent { agent, change } => {
                let changed = self.agent(&agent)?.clone().changed(change);
                self.agents.insert(agent, changed);
            }
            Edit::RemoveAgent { agent } => self.remove_agent(&agent)?,
            Edit::CreateTeam { name, description } => {
                if self
                    .teams
                    .insert(name.clone(), Team { description, ..Team::default() })
                    .is_some()
                {
                    return Err(usage!("team `{name}` exists. See `trycore team show {name}`."));
                }
            }
            Edit::ChangeTeam { team, change } => {
                let changed = self.team(&team)?.clone().changed(change)?;
                self.teams.insert(team, changed);
            }
            Edit::RemoveTeam { team } => {
                self.team(&team)?;
                self.teams.remove(&team);
            }
            Edit::Import { topology, replace } => {
                merge("workspace", &mut self.workspaces, topology.workspaces, replace)?;
                merge("profile", &mut self.profiles, topology.profiles, replace)?;
                merge("agent", &mut self.agents, topology.agents, replace)?;
                merge("team", &mut self.teams, topology.teams, replace)?;
            }
        }
        Ok(())
    }

    fn remove_profile(&mut self, provider: &str, name: &str) -> Result<()> {
        self.profile(provider, name)?;
        let uses_it = |(reference, agent): &(&String, &Persona)| {
            provider_of(reference) == provider && agent.profile.as_deref() == Some(name)
        };
        if let Some((agent, _)) = self.agents.iter().find(uses_it) {
            return Err(usage!(
                "agent `{agent}` uses it. Change that with `trycore agent set-profile`."
            ));
        }
        if let Some(workspace) = self.workspaces.get_mut(provider) {
            workspace.profile.take_if(|used| used == name);
        }
        self.profiles.remove(&format!("{provider}/{name}"));
        Ok(())
    }

    fn remove_agent(&mut self, agent: &str) -> Result<()> {
        self.agent(agent)?;
        if let Some((name, _)) = self.teams.iter().find(|(_, team)| team.agents().contains(&agent))
        {
            return Err(usage!(
                "`{agent}` is in team `{name}`. Replace it there first, or disable it."
            ));
        }
        self.agents.remove(agent);
        Ok(())
    }

    fn check(&self) -> Result<()> {
        for (provider, workspace) in &self.workspaces {
            self.profile_or_default(provider, workspace.profile.as_deref())?;
        }
        for (reference, profile) in &self.profiles {
            check_reference("profile", reference)?;
            profile.check()?;
        }
        for (reference, agent) in &self.agents {
            check_reference("new agent", reference)?;
            self.profile_or_default(provider_of(reference), agent.profile.as_deref())?;
        }
        for (name, team) in &self.teams {
            check_name("team", name)?;
            for (at, domain) in team.domains.iter().enumerate() {
                check_name("domain", &domain.name)?;
                if team.domains[..at].iter().any(|d| d.name.eq_ignore_ascii_case(&domain.name)) {
                    return Err(usage!("team `{name}` has two domains called `{}`.", domain.name));
                }
            }
            team.agents().into_iter().try_for_each(|agent| self.agent(agent).map(drop))?;
        }
        Ok(())
    }
}

fn check_reference(noun: &str, reference: &str) -> Result<()> {
    let (_, name) = (reference.split_once('/'))
        .ok_or_else(|| usage!("`{reference}` is not of the form PROVIDER/NAME."))?;
    check_name(noun, name)
}

fn merge<T: PartialEq>(
    noun: &str,
    ours: &mut BTreeMap<String, T>,
    theirs: BTreeMap<String, T>,
    replace: bool,
) -> Result<()> {
    for (name, item) in theirs {
        if !replace && ours.get(&name).is_some_and(|existing| *existing != item) {
            return Err(usage!("{noun} `{name}` exists and differs. Overwrite it with --replace."));
        }
        ours.insert(name, item);
    }
    Ok(())
}

impl Profile {
    /// The messages quote neither the URL nor the variable, which may be a pasted secret.
    fn check(&self) -> Result<()> {
        if let Some(url) = &self.base_url {
            let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
            let authority = rest.and_then(|rest| rest.split('/').next()).unwrap_or_default();
            if authority.is_empty() || authority.contains('@') {
                return Err(usage!(
                    "a base URL begins with http:// or https://, and holds no password."
                ));
            }
        }
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match &self.key {
            KeySource::Env(name) if !is_name(name) => Err(usage!(
                "--key-env takes the name of a variable, such as ANTHROPIC_API_KEY, never the key."
            )),
            _ => Ok(()),
        }
    }
}

impl Persona {
    fn changed(mut self, change: AgentChange) -> Persona {
        match change {
            AgentChange::Role(role) => self.role = role,
            AgentChange::Model(model) => self.model = model,
            AgentChange::Profile(profile) => self.profile = profile,
            AgentChange::Prompt(prompt) => self.prompt = prompt,
            AgentChange::Tools(tools) => self.tools = tools,
            AgentChange::Capabilities(capabilities) => self.capabilities = capabilities,
            AgentChange::Autonomy(autonomy) => self.autonomy = autonomy,
            AgentChange::Orchestrator(orchestrator) => self.orchestrator = orchestrator,
            AgentChange::Enabled(enabled) => self.disabled = !enabled,
        }
        self
    }
}

impl Team {
    fn changed(mut self, change: TeamChange) -> Result<Team> {
        match change {
            TeamChange::Orchestrator { agent, domain: None } => self.orchestrator = Some(agent),
            TeamChange::Orchestrator { agent, domain: Some(domain) } => {
                self.domain_mut(&domain)?.orchestrator = Some(agent);
            }
            TeamChange::Domain(new) => match self.domain_mut(&new.name) {
                Ok(old) => {
                    let (members, orchestrator) = (old.members.clone(), old.orchestrator.take());
                    *old = Domain { members, orchestrator, ..new };
                }
                Err(_) => self.domains.push(new),
            },
            TeamChange::RemoveDomain(name) => {
                self.domain(&name)?;
                self.domains.retain(|domain| domain.name != name);
            }
            TeamChange::AddMember { domain, member } => {
                let members = &mut self.domain_mut(&domain)?.members;
                match members.iter_mut().find(|old| old.agent == member.agent) {
                    Some(old) => *old = member,
                    None => members.push(member),
                }
            }
            TeamChange::RemoveMember { domain, agent } => {
                let members = &mut self.domain_mut(&domain)?.members;
                let at = members.iter().position(|member| member.agent == agent);
                let unknown = || Error::unknown("member", &agent, members.iter().map(|m| &m.agent));
                let at = at.ok_or_else(unknown)?;
                members.remove(at);
            }
            TeamChange::Enabled(enabled) => self.disabled = !enabled,
        }
        Ok(self)
    }

    fn domain_mut(&mut self, name: &str) -> Result<&mut Domain> {
        match self.domains.iter().position(|domain| domain.name == name) {
            Some(at) => Ok(&mut self.domains[at]),
            None => Err(Error::unknown("domain", name, self.domains.iter().map(|d| &d.name))),
        }
    }
}
