//! From an agent's name to what launches it: workspace, profile, model and credential.

use std::path::Path;

use serde::{Deserialize, Serialize};
use trycore_agents::Secret;
use trycore_base::period::Period;
use trycore_base::process::{Command, Environment};

use super::{Autonomy, IMPLICIT, KeySource, Persona, Profile, Team, Topology, provider_of};
use crate::error::{Result, refused};

const KEY_COMMAND_TIMEOUT: Period = Period::minutes(1);

/// An agent CLI of the catalogue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provider {
    pub id: String,
    pub name: String,
    pub installed: bool,
    /// Whether its commands can be confined.
    #[serde(default)]
    pub takes_a_shell: bool,
}

/// The topology, and the CLIs that this machine has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Roster {
    pub topology: Topology,
    pub providers: Vec<Provider>,
}

/// An agent that can be launched.
#[derive(Clone, Debug)]
pub struct Seat {
    pub reference: String,
    pub agent: Persona,
    /// With the agent's model in place of its own, if the agent has one.
    pub profile: Profile,
}

impl Roster {
    /// The agent's seat, or why it has none.
    pub fn seat(&self, reference: &str, env: &Environment) -> Result<Seat, String> {
        let provider = provider_of(reference);
        let agent = match self.topology.agent(reference) {
            Ok(agent) => agent.clone(),
            Err(_) if reference == format!("{provider}/{IMPLICIT}") => Persona::default(),
            Err(unknown) => return Err(unknown.to_string()),
        };
        if agent.disabled {
            return Err(format!(
                "agent {reference} is disabled: `trycore agent enable {reference}`"
            ));
        }
        if self.topology.workspace(provider).disabled {
            return Err(format!(
                "workspace {provider} is disabled: `trycore workspace enable {provider}`"
            ));
        }
        let profile = self.topology.profile_or_default(provider, agent.profile.as_deref());
        let mut profile = profile.map_err(|unknown| unknown.to_string())?;
        profile.model = agent.model.clone().or(profile.model);
        if let Some(model) = profile.model.as_ref().filter(|model| !is_model_name(model)) {
            return Err(format!(
                "{reference} has the invalid model {model:?}: `trycore agent set-model`"
            ));
        }
        if let KeySource::Env(name) = &profile.key {
            key_in(env, name)
                .map_err(|missing| format!("{reference} has no credential: {missing}"))?;
        }
        if !self.providers.iter().any(|known| known.id == provider && known.installed) {
            return Err(format!("{provider} is not installed: see `trycore fleet`"));
        }
        Ok(Seat { reference: reference.to_owned(), agent, profile })
    }

    /// As [`Roster::seat`], for an agent that must change files.
    pub fn builder(&self, reference: &str, env: &Environment) -> Result<Seat, String> {
        let seat = self.seat(reference, env)?;
        if seat.agent.autonomy == Autonomy::ReadOnly {
            return Err(format!("{reference} is read-only: `trycore agent set-autonomy`"));
        }
        Ok(seat)
    }

    /// The agent that builds a run of one task for `team`, or why nobody can.
    pub fn first_builder(&self, team: Option<&str>, env: &Environment) -> Result<String> {
        let team = self.named_or_solo(team)?;
        let domain = team.domains.first().ok_or_else(|| refused!("the team has no domain."))?;
        let seat = self.builder(&domain.lead, env);
        seat.map(|seat| seat.reference).map_err(|why| refused!("no agent can work: {why}."))
    }

    /// Refuses unless the agent that writes stages or reviews for `team` can: the one that is
    /// `named`, or else the team's first.
    pub fn check_reader(
        &self,
        named: Option<&str>,
        team: Option<&str>,
        env: &Environment,
    ) -> Result<()> {
        let team = self.named_or_solo(team)?;
        let agent = named.or(team.agents().first().copied()).unwrap_or_default();
        self.seat(agent, env).map(drop).map_err(|why| refused!("{why}"))
    }

    fn named_or_solo(&self, team: Option<&str>) -> Result<Team> {
        team.map_or_else(|| self.solo_team(), |name| self.topology.team_for_run(name))
    }

    /// The team of a run that was given none: the first installed CLI, or else the first that
    /// could be, since a person's own session may yet do the turns.
    pub(crate) fn solo_team(&self) -> Result<Team> {
        let mut enabled =
            self.providers.iter().filter(|p| !self.topology.workspace(&p.id).disabled);
        let first = enabled.clone().find(|provider| provider.installed).or(enabled.next());
        (first.map(|provider| Team::solo(&provider.id)))
            .ok_or_else(|| refused!("every workspace is disabled. See `trycore workspace list`."))
    }
}

fn is_model_name(model: &str) -> bool {
    !model.is_empty() && !model.starts_with('-') && !model.contains(char::is_whitespace)
}

fn key_in<'a>(env: &'a Environment, name: &str) -> Result<&'a str, String> {
    let key = env.get(name).map(str::trim).filter(|key| !key.is_empty());
    key.ok_or_else(|| format!("{name} is not set"))
}

/// What a CLI is given of a profile.
#[derive(Clone, Debug)]
pub struct Access {
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub key: Option<Secret>,
}

impl Profile {
    /// Fetches the key. A key command runs in `root`.
    pub async fn access(&self, root: &Path, env: &Environment) -> Result<Access, String> {
        let key = match &self.key {
            KeySource::Login => None,
            KeySource::Env(name) => Some(Secret::new(key_in(env, name)?)),
            KeySource::Command(argv) => {
                let command = Command { argv, folder: root, env, timeout: KEY_COMMAND_TIMEOUT };
                let output = command.run("").await;
                // What it printed may hold the key whatever its exit code, so it is never quoted.
                match output.stdout.lines().next().map(str::trim) {
                    Some(key) if output.end.is_success() && !key.is_empty() => {
                        Some(Secret::new(key))
                    }
                    _ => return Err(format!("`{argv}` gave no key: it {}", output.end)),
                }
            }
        };
        Ok(Access { base_url: self.base_url.clone(), model: self.model.clone(), key })
    }
}
