//! `agent`.

use serde::Serialize;
use trycore_base::process::Environment;
use trycore_base::text::labelled;
use trycore_runs::topology::{
    AgentChange, AllFigures, Autonomy, Edit, Figures, Persona, Roster, provider_of,
};
use trycore_runs::{Error, Result};

use super::args::{self, unless_clear};
use super::remote::Remote;
use super::{complete, show, spellings, workspace};
use crate::cli::output;

#[derive(Debug, clap::Args)]
pub struct WhichAgent {
    /// PROVIDER/NAME
    #[arg(add = complete::agents(), value_parser = spellings::agent)]
    pub agent: String,
}

#[derive(Debug, clap::Args)]
pub struct Setting {
    #[command(flatten)]
    named: WhichAgent,
    /// The new value, or `clear`
    value: String,
}

#[derive(Debug, clap::Args)]
pub struct ListSetting {
    #[command(flatten)]
    named: WhichAgent,
    /// The new values, or `clear`
    #[arg(required = true, value_delimiter = ',')]
    values: Vec<String>,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Create the agent PROVIDER/NAME
    Create {
        #[command(flatten)]
        workspace: workspace::Named,
        /// The agent's name
        name: String,
        /// Its profile; by default the one that the workspace uses
        profile: Option<String>,
        /// What it is there for; its prompts say so
        #[arg(long)]
        role: Option<String>,
        /// In place of its profile's model
        #[arg(long)]
        model: Option<String>,
    },
    /// List the agents
    List {
        /// Only this provider's
        #[arg(hide = true, value_parser = spellings::provider)]
        provider: Option<String>,
    },
    /// Show an agent, what it would be launched with, and its figures
    Show(WhichAgent),
    /// Say what it is there for
    SetRole(Setting),
    /// Give it a model, in place of its profile's
    SetModel(Setting),
    /// Give it a profile, in place of its workspace's
    SetProfile(Setting),
    /// Give it instructions, which are added to each of its prompts
    SetPrompt(Setting),
    /// Set its tools: edit, command (the usual two), web, read-outside, other, or a CLI's own names
    SetTools(ListSetting),
    /// Say what it is good at
    SetCapabilities(ListSetting),
    /// Set how much it may do
    ///
    /// read-only builds nothing. standard edits files and runs the declared commands. sandboxed runs
    /// any command in the sandbox, and full runs any without it.
    SetAutonomy {
        #[command(flatten)]
        named: WhichAgent,
        #[arg(value_parser = args::autonomy())]
        level: Autonomy,
    },
    /// Have it orchestrate any team of its own that names no orchestrator
    SetOrchestrator {
        #[command(flatten)]
        named: WhichAgent,
        /// Whether it does
        #[arg(default_value = "true", action = clap::ArgAction::Set)]
        #[arg(value_parser = clap::builder::BoolishValueParser::new())]
        value: bool,
    },
    /// Let it work again
    Enable(WhichAgent),
    /// Block its tasks
    Disable(WhichAgent),
    /// Remove an agent that is in no team
    Remove(WhichAgent),
}

/// An agent, with the profile and the model that it resolves to.
#[derive(Serialize)]
pub struct AgentView<'a> {
    pub id: &'a str,
    #[serde(flatten)]
    agent: Persona,
    /// Why it cannot be launched from here.
    blocker: Option<String>,
    figures: Figures,
}

impl<'a> AgentView<'a> {
    pub fn of(id: &'a str, roster: &Roster, all: &AllFigures, env: &Environment) -> Result<Self> {
        let (topology, provider) = (&roster.topology, provider_of(id));
        let mut agent = topology.agent(id)?.clone();
        agent.profile = agent.profile.or(topology.workspace(provider).profile);
        agent.model =
            agent.model.or(topology.profile_or_default(provider, agent.profile.as_deref())?.model);
        Ok(AgentView { id, agent, blocker: roster.seat(id, env).err(), figures: all.of_agent(id) })
    }

    fn profile(&self) -> &str {
        self.agent.profile.as_deref().unwrap_or("own login")
    }

    fn model(&self) -> &str {
        self.agent.model.as_deref().unwrap_or("default model")
    }

    fn state(&self) -> String {
        self.blocker.as_ref().map_or("ready".to_owned(), |why| format!("blocked: {why}"))
    }

    /// One line, for a tree.
    pub fn line(&self) -> String {
        let blocked = self.blocker.as_ref().map(|_| format!("; {}", self.state()));
        let (id, profile, model) = (self.id, self.profile(), self.model());
        format!("{id} ({profile}, {model}): {}{}", self.figures, blocked.unwrap_or_default())
    }

    fn describe(&self) -> String {
        let agent = &self.agent;
        labelled([
            ("agent", Some(self.id.to_owned())),
            ("state", Some(self.state())),
            ("role", agent.role.clone()),
            ("profile", Some(self.profile().to_owned())),
            ("model", Some(self.model().to_owned())),
            ("autonomy", Some(agent.autonomy.to_string())),
            ("tools", agent.tools.as_deref().and_then(show::commas)),
            ("capabilities", show::commas(&agent.capabilities)),
            ("orchestrator", agent.orchestrator.then(|| "yes".to_owned())),
            ("prompt", agent.prompt.clone()),
            ("record", Some(self.figures.to_string())),
        ])
    }
}

impl Setting {
    fn change(self, change: fn(Option<String>) -> AgentChange) -> (WhichAgent, AgentChange) {
        (self.named, change(unless_clear(self.value)))
    }
}

impl ListSetting {
    fn parts(self) -> (WhichAgent, Option<Vec<String>>) {
        let values = self.values.iter().map(|value| unless_clear(value.trim().to_owned()));
        (self.named, values.collect())
    }
}

impl Command {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let (WhichAgent { agent }, change) = match self {
            Command::Create {
                workspace: workspace::Named { provider },
                name,
                profile,
                role,
                model,
            } => {
                let agent = Persona { profile, role, model, ..Persona::default() };
                let done = format!("Agent {provider}/{name} is created.");
                return remote.edit(Edit::CreateAgent { provider, name, agent }, done).await;
            }
            Command::Remove(WhichAgent { agent }) => {
                let done = format!("Agent {agent} is removed.");
                return remote.edit(Edit::RemoveAgent { agent }, done).await;
            }
            Command::List { provider } => return list(remote, provider.as_deref()).await,
            Command::Show(WhichAgent { agent }) => {
                let (roster, figures) = (remote.roster().await?, remote.figures().await?);
                let view = AgentView::of(&agent, &roster, &figures, &remote.env)?;
                output::report(remote.json, &view, view.describe());
                return Ok(());
            }
            Command::SetRole(setting) => setting.change(AgentChange::Role),
            Command::SetModel(setting) => setting.change(AgentChange::Model),
            Command::SetProfile(setting) => setting.change(AgentChange::Profile),
            Command::SetPrompt(setting) => setting.change(AgentChange::Prompt),
            Command::SetTools(setting) => {
                let (named, tools) = setting.parts();
                (named, AgentChange::Tools(tools))
            }
            Command::SetCapabilities(setting) => {
                let (named, capabilities) = setting.parts();
                (named, AgentChange::Capabilities(capabilities.unwrap_or_default()))
            }
            Command::SetAutonomy { named, level } => (named, AgentChange::Autonomy(level)),
            Command::SetOrchestrator { named, value } => (named, AgentChange::Orchestrator(value)),
            Command::Enable(named) => (named, AgentChange::Enabled(true)),
            Command::Disable(named) => (named, AgentChange::Enabled(false)),
        };
        let state = if let AgentChange::Enabled(on) = change { switch(on) } else { "changed" };
        let done = format!("Agent {agent} is {state}.");
        remote.edit(Edit::ChangeAgent { agent, change }, done).await
    }
}

async fn list(remote: &Remote, provider: Option<&str>) -> Result<()> {
    let (roster, figures) = (remote.roster().await?, remote.figures().await?);
    let agents = roster.topology.agents.keys();
    let known = roster.providers.iter().map(|it| it.id.as_str());
    let known = known.chain(agents.clone().map(|id| provider_of(id)));
    if let Some(id) = provider.filter(|id| known.clone().all(|other| other != *id)) {
        return Err(Error::unknown("workspace", id, known));
    }
    let ids = agents.filter(|id| provider.is_none_or(|wanted| wanted == provider_of(id)));
    let all: Vec<_> =
        ids.map(|id| AgentView::of(id, &roster, &figures, &remote.env)).collect::<Result<_>>()?;
    let none = "There is no agent. Create one with `trycore agent create PROVIDER NAME`.";
    show::listing(remote, &all, none, ["AGENT", "PROFILE", "MODEL", "ROLE", "STATE"], |view| {
        let role = view.agent.role.as_deref().unwrap_or_default();
        [view.id, view.profile(), view.model(), role, &view.state()].map(str::to_owned)
    });
    Ok(())
}

pub fn switch(enabled: bool) -> &'static str {
    if enabled { "enabled" } else { "disabled" }
}
