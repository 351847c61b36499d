//! `workspace` and `profile`.

use serde::Serialize;
use trycore_base::text::labelled;
use trycore_daemon::api;
use trycore_runs::ports::Provider;
use trycore_runs::topology::{AllFigures, Edit, Figures, KeySource, Profile, Roster, provider_of};
use trycore_runs::{Argv, Error, Result};

use super::remote::Remote;
use super::{complete, spellings};
use crate::cli::output;

#[derive(Debug, clap::Args)]
pub struct Named {
    /// An id of `trycore fleet`, such as claude-code
    #[arg(add = complete::providers(), value_parser = spellings::provider)]
    pub provider: String,
}

#[derive(Debug, clap::Subcommand)]
pub enum Workspaces {
    /// List the workspaces: one for each CLI of the fleet
    List,
    /// Show a workspace with its profiles, agents and figures
    Show(Named),
    /// Let its agents work again
    Enable(Named),
    /// Block the tasks of all its agents
    Disable(Named),
    /// Set its display name or its focus
    Describe {
        #[command(flatten)]
        workspace: Named,
        /// What to call it
        #[arg(long, required_unless_present = "focus")]
        display_name: Option<String>,
        /// What it is used for
        #[arg(long)]
        focus: Option<String>,
    },
}

#[derive(Debug, clap::Args)]
pub struct NamedProfile {
    #[command(flatten)]
    workspace: Named,
    /// The profile's name
    name: String,
}

#[derive(Debug, clap::Subcommand)]
pub enum Profiles {
    /// Add a profile, or replace the one of that name. With no key, the CLI's own login pays
    Add {
        #[command(flatten)]
        profile: NamedProfile,
        /// Another endpoint than the provider's own
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
        /// The model of its agents that name none; by default the CLI's own
        #[arg(long)]
        model: Option<String>,
        /// The name of the variable that holds the key; the key itself is never stored
        #[arg(long, value_name = "VAR", conflicts_with = "key_command")]
        key_env: Option<String>,
        /// A command that prints the key; no shell reads it
        #[arg(long, value_name = "ARGV")]
        key_command: Option<Argv>,
    },
    /// List the profiles
    List,
    /// Make it the profile of the workspace's agents that name none
    Use(NamedProfile),
    /// Remove a profile that no agent names
    Remove(NamedProfile),
}

#[derive(Debug, clap::Args)]
pub struct Choice {
    #[command(flatten)]
    workspace: Named,
    /// What to choose
    #[arg(value_parser = ["profile"])]
    setting: String,
    /// The profile's name; a new one uses the CLI's own login
    name: String,
}

#[derive(Serialize)]
struct WorkspaceView<'a> {
    id: &'a str,
    display_name: String,
    focus: Option<String>,
    installed: bool,
    enabled: bool,
    profile: Option<String>,
    profiles: Vec<&'a str>,
    agents: Vec<&'a str>,
    figures: Figures,
}

#[derive(Serialize)]
struct ProfileView<'a> {
    id: &'a str,
    in_use: bool,
    #[serde(flatten)]
    profile: &'a Profile,
}

impl<'a> WorkspaceView<'a> {
    fn of(provider: &'a Provider, roster: &'a Roster, figures: &AllFigures) -> WorkspaceView<'a> {
        let (id, topology) = (provider.id.as_str(), &roster.topology);
        let workspace = topology.workspace(id);
        let own = |name: &'a String| (provider_of(name) == id).then_some(name.as_str());
        WorkspaceView {
            id,
            display_name: workspace.display_name.unwrap_or_else(|| provider.name.clone()),
            focus: workspace.focus,
            installed: provider.installed,
            enabled: !workspace.disabled,
            profile: workspace.profile,
            profiles: topology.profiles.keys().filter_map(own).collect(),
            agents: topology.agents.keys().filter_map(own).collect(),
            figures: figures.of_provider(id),
        }
    }

    fn state(&self) -> &'static str {
        match (self.enabled, self.installed) {
            (false, _) => "disabled",
            (true, false) => "not installed",
            (true, true) => "ready",
        }
    }

    fn describe(&self) -> String {
        labelled([
            ("workspace", Some(format!("{} ({})", self.id, self.display_name))),
            ("state", Some(self.state().to_owned())),
            ("focus", self.focus.clone()),
            ("profiles", super::show::commas(&self.profiles)),
            ("uses", Some(self.profile.as_deref().unwrap_or("the CLI's own login").to_owned())),
            ("agents", super::show::commas(&self.agents)),
            ("record", Some(self.figures.to_string())),
        ])
    }
}

impl Workspaces {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let enable = async |Named { provider }, enabled| {
            let done = format!("Workspace {provider} is {}.", super::agent::switch(enabled));
            remote.edit(Edit::EnableWorkspace { provider, enabled }, done).await
        };
        match self {
            Workspaces::List => show(remote, None).await,
            Workspaces::Show(named) => show(remote, Some(&named.provider)).await,
            Workspaces::Enable(named) => enable(named, true).await,
            Workspaces::Disable(named) => enable(named, false).await,
            Workspaces::Describe { workspace: Named { provider }, display_name, focus } => {
                let done = format!("Workspace {provider} is changed.");
                remote.edit(Edit::DescribeWorkspace { provider, display_name, focus }, done).await
            }
        }
    }
}

async fn show(remote: &Remote, id: Option<&str>) -> Result<()> {
    let (roster, figures) = (remote.roster().await?, remote.figures().await?);
    let all: Vec<_> =
        roster.providers.iter().map(|p| WorkspaceView::of(p, &roster, &figures)).collect();
    if let Some(id) = id {
        let unknown = || Error::unknown("workspace", id, all.iter().map(|view| view.id));
        let view = all.iter().find(|view| view.id == id).ok_or_else(unknown)?;
        output::report(remote.json, view, view.describe());
        return Ok(());
    }
    let header = ["WORKSPACE", "NAME", "STATE", "AGENTS", "FOCUS"];
    super::show::listing(remote, &all, "The fleet is empty.", header, |view| {
        let (agents, focus) = (view.agents.len().to_string(), view.focus.clone());
        let name = view.display_name.clone();
        [view.id.to_owned(), name, view.state().to_owned(), agents, focus.unwrap_or_default()]
    });
    Ok(())
}

impl Profiles {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let parts = |named: NamedProfile| (named.workspace.provider, named.name);
        match self {
            Profiles::Add { profile, base_url, model, key_env, key_command } => {
                let (provider, name) = parts(profile);
                let key = key_env.map(KeySource::Env).or(key_command.map(KeySource::Command));
                let profile = Profile { base_url, model, key: key.unwrap_or_default() };
                let done = format!("Profile {provider}/{name} is saved; it uses {}.", profile.key);
                remote.edit(Edit::PutProfile { provider, name, profile }, done).await
            }
            Profiles::Use(profile) => {
                let (provider, name) = parts(profile);
                let done = format!("The agents of {provider} that name no profile use {name}.");
                remote.edit(Edit::UseProfile { provider, name }, done).await
            }
            Profiles::Remove(profile) => {
                let (provider, name) = parts(profile);
                let done = format!("Profile {provider}/{name} is removed.");
                remote.edit(Edit::RemoveProfile { provider, name }, done).await
            }
            Profiles::List => list_profiles(remote).await,
        }
    }
}

impl Choice {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let Choice { workspace, name, .. } = self;
        let provider = workspace.provider.clone();
        if remote.roster().await?.topology.profile(&provider, &name).is_err() {
            let (news, profile) =
                (format!("{provider}/{name} is a new profile"), Profile::default());
            let news = format!("{news}, and uses {}.", profile.key);
            let edit = Edit::PutProfile { provider, name: name.clone(), profile };
            remote.ask(api::EditTopology, edit).await?;
            output::warn(news);
        }
        Profiles::Use(NamedProfile { workspace, name }).run(remote).await
    }
}

async fn list_profiles(remote: &Remote) -> Result<()> {
    let topology = remote.roster().await?.topology;
    let in_use = |id: &str| {
        let used = topology.workspace(provider_of(id)).profile;
        id.split_once('/').map(|(_, name)| name) == used.as_deref()
    };
    let profiles = topology.profiles.iter();
    let all: Vec<_> =
        profiles.map(|(id, profile)| ProfileView { id, in_use: in_use(id), profile }).collect();
    let none = "There is no profile, so each CLI uses its own login. See `trycore profile add`.";
    super::show::listing(remote, &all, none, ["PROFILE", "MODEL", "ENDPOINT", "KEY"], |view| {
        let or_default = |value: &Option<String>| value.as_deref().unwrap_or("default").to_owned();
        let name = format!("{}{}", view.id, if view.in_use { " (in use)" } else { "" });
        let Profile { model, base_url, key } = view.profile;
        [name, or_default(model), or_default(base_url), key.to_string()]
    });
    Ok(())
}
