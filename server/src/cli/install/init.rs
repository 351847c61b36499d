//! `trycore init`.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_base::layout::Layout;
use trycore_base::{files, http};
use trycore_daemon::api;
use trycore_daemon::client::Client;
use trycore_setup::init::{self, HookedCli, Plan, Request, SHIM, Scope};
use trycore_setup::service::Service;
use trycore_worker::credentials::Token;
use trycore_worker::settings::Mode;

use super::advice::{self, ProjectKind};
use super::listing;
use crate::cli::{daemon, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A team's hub, or `embedded` [default: the hub in use, else embedded]
    #[arg(long, value_name = "URL")]
    runtime_url: Option<String>,
    /// Your token for that hub. Better left out and given on stdin, where `ps` cannot see it
    #[arg(long, value_name = "TOKEN")]
    runtime_token: Option<String>,
    /// Who decides a slice's state [default: the mode in use, else runtime]
    #[arg(long, ignore_case = true)]
    mode: Option<Mode>,
    /// The agent CLI to install hooks and skills for; may be repeated
    #[arg(long = "agent", value_name = "CLI", default_value = "claude", value_delimiter = ',')]
    agents: Vec<HookedCli>,
    /// Set up this clone alone, with nothing to commit and hooks that need no PATH
    #[arg(long)]
    local: bool,
    /// Switch the whole team: replace the harness's entries in .claude/settings.json
    #[arg(long, conflicts_with = "local")]
    team: bool,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let layout = Layout::new(daemon::current_worktree()?);
    let request = args.request()?;
    let mut plan = Plan::new(&layout, &request)?;
    let mut lines = listing::lines(layout.root(), &plan.changes, args.dry_run);
    lines.extend(listing::lines(layout.root(), &plan.exclusions, args.dry_run));
    let mut warnings = warnings(&plan);
    let mut kind = None;
    if !args.dry_run {
        let token = args.token(&plan)?;
        if let Some(running) = Client::running(&layout.worktree).filter(|_| plan.is_new()) {
            running.stop().await?;
        }
        plan.apply(token.as_ref())?;
        kind = bring_up(&layout, &plan, &mut warnings).await.map_err(|error| {
            Error::new(format!("the files are in place, but: {error}"))
                .hint("Then run `trycore init` again.")
        })?;
    }
    let next = advice::next_steps(&layout, &request, &plan, kind);
    if args.json {
        output::json(&json!({
            "dry_run": args.dry_run,
            "mode": plan.setup.mode,
            "hub": plan.setup.hub,
            "scope": plan.scope,
            "project_kind": kind,
            "commands": plan.chosen.commands,
            "doubts": plan.chosen.doubts,
            "changes": lines,
            "warnings": warnings,
            "next": next,
        }));
        return Ok(());
    }
    warnings.iter().for_each(output::warn);
    output::print(advice::summary(layout.root(), &plan, &lines, args.dry_run));
    if !args.dry_run {
        output::print(advice::guidance(&plan, &args.agents, &lines, kind, &next));
    }
    Ok(())
}

impl Args {
    fn request(&self) -> Result<Request> {
        let shim = env::current_exe().map_err(Error::new)?.with_file_name(shim_file_name());
        Ok(Request {
            mode: self.mode,
            hub: self.runtime_url.as_deref().map(init::parse_hub).transpose()?,
            scope: self.local.then_some(Scope::Clone).or(self.team.then_some(Scope::Team)),
            agents: self.agents.clone(),
            shim: shim.to_string_lossy().into_owned(),
            folder: init::resolve(&env::current_dir().map_err(Error::new)?),
        })
    }

    /// The token to store. Stdin is read only when one may be expected there.
    fn token(&self, plan: &Plan) -> Result<Option<Token>> {
        let Some(url) = plan.remote_hub() else {
            return match self.runtime_token {
                Some(_) => Err(Error::new("--runtime-token is for a team's hub")
                    .hint("Name the hub with --runtime-url, or leave the token out.")),
                None => Ok(None),
            };
        };
        let is_expected = plan.lacks_token() || self.runtime_url.is_some();
        let text = match self.runtime_token.as_deref() {
            Some(token) if token != "-" => return Token::parse(token).map(Some),
            None if !is_expected || io::stdin().is_terminal() => String::new(),
            _ => files::read_text(Path::new("-"))?,
        };
        match text.trim() {
            "" if plan.lacks_token() => {
                Err(Error::new(format!("this clone has no token for {url}")).hint(
                    "Get one from the hub's administrator, and run this command again with the \
                     token on stdin or after --runtime-token.",
                ))
            }
            "" => Ok(None),
            token => Token::parse(token).map(Some),
        }
    }
}

fn shim_file_name() -> PathBuf {
    format!("{SHIM}{}", env::consts::EXE_SUFFIX).into()
}

fn warnings(plan: &Plan) -> Vec<String> {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_on_path = env::split_paths(&path).any(|dir| dir.join(shim_file_name()).is_file());
    let missing = (!is_on_path).then(|| {
        let users = if plan.shim == SHIM { "hooks and skills" } else { "skills" };
        format!("trycore is not on PATH, where the {users} look for it. Add its folder to PATH.")
    });
    let plaintext = plan.remote_hub().and_then(http::plaintext_warning);
    plan.warnings.iter().cloned().chain(missing).chain(plaintext).collect()
}

/// Hands over from the old heartbeat to the daemon. Returns the kind of project, if it recorded one.
async fn bring_up(
    layout: &Layout,
    plan: &Plan,
    warnings: &mut Vec<String>,
) -> Result<Option<ProjectKind>> {
    if let Some(pid) = init::retire_heartbeat(layout)? {
        warnings.push(format!(
            "The harness's heartbeat was asked to leave and still runs. End it with `kill {pid}`."
        ));
    }
    let client = Client::start(&layout.worktree).await?;
    let kind = if plan.setup.is_embedded() { record_facts(layout).await? } else { None };
    warnings.extend(client.get(api::Connect).await?);
    // A new mode, hub or version has ended the service's daemon, and no manager restarts it then.
    if let Some(Err(error)) = Service::installed(&layout.worktree).map(|service| service.start()) {
        warnings.push(format!("The service is not running: {error}"));
    }
    Ok(kind)
}

/// Tells the embedded hub whether there is code yet, unless it has been told.
async fn record_facts(layout: &Layout) -> Result<Option<ProjectKind>> {
    let (http, base) = daemon::embedded_hub().await?;
    let facts = format!("{base}/api/admin/facts");
    if !answer(http.get(&facts)).await?["project_kind"].is_null() {
        return Ok(None);
    }
    let set = |name: &str, value: Value| {
        answer(http.put(format!("{facts}/{name}")).json(&json!({"value": value})))
    };
    let has_code = init::has_code(layout.root());
    let kind = if has_code { ProjectKind::Brownfield } else { ProjectKind::Greenfield };
    if has_code {
        set("scaffold_confirmed", json!(true)).await?;
    }
    set("project_kind", json!(kind)).await.map(|_| Some(kind))
}

async fn answer(request: reqwest::RequestBuilder) -> Result<Value> {
    let answered = async { request.send().await?.error_for_status()?.json().await };
    answered.await.map_err(|error: reqwest::Error| Error::with_causes(&error))
}
