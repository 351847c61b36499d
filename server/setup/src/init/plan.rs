//! Everything that `init` would do, worked out before anything is written.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use trycore_base::error::{Error, Result};
use trycore_base::layout::{self, Layout};
use trycore_base::{files, platform};
use trycore_guards::Policy;
use trycore_worker::credentials::{Credentials, Token};
use trycore_worker::settings::{Config, Mode};
use trycore_worker::setup::{EMBEDDED, Setup};

use super::changes::{Changes, JsonFile, Link, Share};
use super::choice::{self, Found};
use super::commands::{self, Chosen};
use super::hooks::{HookedCli, SHIM};
use super::ledger::Ledger;
use super::{Scope, claude, git, harness, ignore, json, links, site, starter};

pub struct Request {
    pub mode: Option<Mode>,
    pub hub: Option<String>,
    pub scope: Option<Scope>,
    pub agents: Vec<HookedCli>,
    /// The absolute path of the shim.
    pub shim: String,
    /// Where the command was typed, with links resolved.
    pub folder: PathBuf,
}

pub struct Plan {
    pub setup: Setup,
    pub scope: Scope,
    /// What the hooks run: `trycore`, or its absolute path.
    pub shim: String,
    pub has_harness: bool,
    pub chosen: Chosen,
    pub warnings: Vec<String>,
    /// Undone by `uninstall`.
    pub changes: Changes,
    /// Outlives `uninstall`, as the token does.
    pub exclusions: Changes,
    /// Credentials that would keep a checkout at the kind of hub that the clone is leaving.
    obsolete_credentials: Vec<PathBuf>,
    earlier: Option<Setup>,
    layout: Layout,
    ledger: Ledger,
}

impl Plan {
    pub fn new(layout: &Layout, request: &Request) -> Result<Plan> {
        site::check(layout.root(), &request.folder, request.scope)?;
        let settings = claude::Settings::open(layout)?;
        let has_harness = harness::is_installed(layout, &settings.shared.value);
        let found = survey(layout, has_harness)?;
        let (scope, shim) = placement(request, &settings, has_harness);
        let mut plan = Plan {
            setup: choice::choose(request.mode, request.hub.clone(), &found)?,
            obsolete_credentials: Vec::new(),
            earlier: found.setup.clone(),
            scope,
            shim,
            has_harness,
            chosen: Chosen::nothing(true, Vec::new()),
            warnings: Vec::new(),
            changes: Changes::default(),
            exclusions: Changes::default(),
            layout: layout.clone(),
            ledger: Ledger::load(&layout.worktree)?,
        };
        if request.agents.contains(&HookedCli::Claude) {
            settings.install(scope, &plan.shim, &mut plan.changes)?;
            harness::add_preambles(layout, &mut plan.changes)?;
        }
        for agent in &request.agents {
            plan.add_agent(*agent)?;
        }
        plan.add_starters(&found)?;
        plan.record_choice(request, &found)?;
        plan.ignore_private_files()?;
        plan.stay_inside()?;
        if request.folder != layout.root() {
            plan.warnings.push(format!(
                "The hooks are in {}. Start agents there: a session that starts in a folder below \
                 it may load none, and is then not guarded.",
                layout.root().display()
            ));
        }
        if request.scope == Some(Scope::Clone) && scope == Scope::Team {
            plan.warnings.push(format!(
                "{} has the hooks already, and a local copy would run them twice, so none is made.",
                layout::SETTINGS
            ));
        }
        git::checkouts(layout.root()).iter().for_each(|root| plan.inspect_checkout(root));
        Ok(plan)
    }

    /// Whether a daemon that is running has another mode or hub.
    pub fn is_new(&self) -> bool {
        self.earlier.as_ref() != Some(&self.setup)
    }

    /// The URL of a hub that is not the daemon's own.
    pub fn remote_hub(&self) -> Option<&str> {
        self.setup.hub.as_deref().filter(|_| !self.setup.is_embedded())
    }

    /// Whether the hub would be used, and this clone has no token for it.
    pub fn lacks_token(&self) -> bool {
        let stored = stored_credentials(&self.layout).ok().flatten().map(|stored| stored.url);
        self.setup.mode != Mode::Legacy
            && self.remote_hub().is_some_and(|url| stored.as_deref() != Some(url))
    }

    /// The mark comes last, so that a clone is never set up with half of its files.
    pub fn apply(&mut self, token: Option<&Token>) -> Result<()> {
        let worktree = &self.layout.worktree;
        let state_dir = worktree.state_dir();
        fs::create_dir_all(&state_dir)
            .and_then(|()| platform::make_private(&state_dir))
            .map_err(Error::io("create", &state_dir))?;
        self.exclusions.apply()?;
        self.ledger.record(&self.changes)?;
        self.changes.apply()?;
        if self.setup.hub.is_some() {
            ignore::check_token_is_ignored(&self.layout)?;
        }
        self.obsolete_credentials.iter().try_for_each(|path| files::remove(path))?;
        if let (Some(url), Some(token)) = (self.remote_hub(), token) {
            Credentials::store(&self.layout.own(layout::CREDENTIALS), url, token)?;
        }
        harness::name_successor(&self.layout)?;
        self.setup.save(worktree)
    }

    fn add_agent(&mut self, agent: HookedCli) -> Result<()> {
        if agent != HookedCli::Claude {
            let mut file = JsonFile::open(self.layout.own(agent.settings_file()))?;
            file.edit(|settings| agent.install(settings, &self.shim))?;
            self.changes.save(file, "hooks");
        }
        // The harness has skills of its own, which go on working through its scripts.
        if agent == HookedCli::Claude && self.has_harness {
            return Ok(());
        }
        starter::SKILLS.into_iter().try_for_each(|(name, text)| {
            let path = self.layout.own(&format!("{}/{name}/SKILL.md", agent.skills_folder()));
            if let Some(stray) = links::stray(&self.layout, &path).filter(|it| it.target.is_some())
            {
                let warning = format!(
                    "{stray}, so trycore's skills are not put there. `trycore generate plugin DIR` \
                     writes them for you to copy."
                );
                if !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
                return Ok(());
            }
            self.changes.edit(path.clone(), (Share::WholeFile, "teaches the agent"), |old| {
                let edited = old.filter(|old| !self.ledger.wrote(&path, old));
                Ok(Some(edited.unwrap_or(text.as_bytes()).to_vec()))
            })
        })
    }

    fn add_starters(&mut self, found: &Found) -> Result<()> {
        if self.has_harness {
            return Ok(());
        }
        // A team's hub may govern the policy.
        if self.remote_hub().is_none() {
            let root = self.layout.root();
            let policy = starter::policy(git::trunk(root), &git::branches(root));
            self.start_with(layout::POLICY, policy, "what the guards stop")?;
        }
        self.start_with(layout::ASSET_TYPES, starter::asset_types(), "what agents may propose")?;
        let is_first = found.setup.is_none() && found.config.mode.is_none();
        self.chosen = commands::plan(&self.layout, self.scope, is_first, &mut self.changes)?;
        Ok(())
    }

    fn start_with(&mut self, name: &str, text: String, purpose: &'static str) -> Result<()> {
        if self.layout.first_existing(name).is_some() {
            return Ok(());
        }
        let share = (Share::WholeFile, purpose);
        self.changes.edit(self.layout.own(name), share, |_| Ok(Some(text.into_bytes())))
    }

    /// Writes the mode and the hub where a teammate's `init` finds them.
    fn record_choice(&mut self, request: &Request, found: &Found) -> Result<()> {
        let Setup { mode, hub } = &self.setup;
        let by_default = if self.has_harness { Mode::Legacy } else { *mode };
        let changes_mode = found.config.mode.unwrap_or(by_default) != *mode;
        if self.scope == Scope::Clone && !changes_mode {
            return Ok(());
        }
        let existing = self.layout.first_existing(layout::BUILD_CONFIG);
        let mut file = JsonFile::open(existing.unwrap_or(self.layout.own(layout::BUILD_CONFIG)))?;
        file.edit(|config| {
            let runtime = json::object_at(config, "runtime")?;
            if found.config.mode != Some(*mode) {
                runtime["mode"] = json!(mode);
            }
            if hub.is_some() && (found.config.hub.is_none() || request.hub.is_some()) {
                runtime["hub"] = json!(hub);
            }
            Ok(())
        })?;
        self.changes.save(file, "the mode and the hub");
        Ok(())
    }

    fn ignore_private_files(&mut self) -> Result<()> {
        let token = links::name_in_git(&self.layout, &self.layout.own(layout::CREDENTIALS));
        let is_tracked = |name: &PathBuf| git::is_tracked(self.layout.root(), name);
        if let Some(name) = token.filter(|name| self.setup.hub.is_some() && is_tracked(name)) {
            let name = name.display();
            return Err(Error::new(format!("git tracks {name}, so your token would be committed"))
                .hint(format!("Run `git rm --cached {name}`, and replace any token it held.")));
        }
        let mut only_here: Vec<PathBuf> = Vec::new();
        match self.scope {
            Scope::Team => ignore::in_gitignore(&self.layout, &mut self.changes)?,
            Scope::Clone => {
                let new = self.changes.iter().filter(|(_, change)| change.before.is_none());
                only_here.extend(new.map(|(path, _)| path.to_owned()).chain(self.ledger.created()));
            }
        }
        self.exclusions = ignore::in_exclude(&self.layout, &only_here)?;
        Ok(())
    }

    /// Refuses to write what other projects may share. A settings file that is itself a link was
    /// put there to be used, so it is written, and named.
    fn stay_inside(&mut self) -> Result<()> {
        let token = self.setup.hub.as_ref().map(|_| self.layout.own(layout::CREDENTIALS));
        if let Some(stray) = token.and_then(|path| links::stray(&self.layout, &path)) {
            return Err(stray.refusal());
        }
        for (path, change) in self.changes.iter() {
            if site::is_everyones(path) {
                let why = format!("{} is your own, and every project loads it", path.display());
                return Err(
                    Error::new(why).hint("Run `trycore init --local`, which leaves it alone.")
                );
            }
            let written = path.parent().filter(|_| change.link == Link::Replace).unwrap_or(path);
            let Some(stray) = links::stray(&self.layout, written) else { continue };
            if stray.link != path || stray.target.is_none() || change.share != Share::JsonValues {
                return Err(stray.refusal());
            }
            self.warnings.push(format!(
                "{stray}. Whatever else uses that file gets these changes too, and `trycore \
                 uninstall` leaves them."
            ));
        }
        Ok(())
    }

    fn inspect_checkout(&mut self, root: &Path) {
        if root != self.layout.root() && harness::lacks_preambles(root) {
            self.warnings.push(format!(
                "The harness's scripts in {} would run beside trycore. Run `trycore init` there \
                 too, or commit the changed scripts and merge them there.",
                root.display()
            ));
        }
        let path = root.join(layout::CREDENTIALS);
        let Ok(Some(Credentials { url, .. })) = Credentials::load(&path) else { return };
        if self.setup.is_embedded() && url != EMBEDDED {
            self.warnings
                .push(format!("This removes the token for {url} from {}.", path.display()));
            self.obsolete_credentials.push(path);
        } else if self.remote_hub().is_some() && url == EMBEDDED {
            self.obsolete_credentials.push(path);
        }
    }
}

fn survey(layout: &Layout, has_harness: bool) -> Result<Found> {
    if let Some(path) = layout.first_existing(layout::POLICY) {
        Policy::parse(&files::read_text(&path)?)
            .map_err(|error| files::unparsable(&path, error))?;
    }
    let config = layout.first_existing(layout::BUILD_CONFIG);
    let config: Option<Config> = config.as_deref().map(files::read_json).transpose()?.flatten();
    Ok(Found {
        setup: Setup::load(&layout.worktree).ok(),
        credentials_url: stored_credentials(layout)?.map(|credentials| credentials.url),
        config: config.unwrap_or_default().runtime,
        uses_harness: has_harness || layout.own(layout::BUILD_STATE).exists(),
    })
}

fn stored_credentials(layout: &Layout) -> Result<Option<Credentials>> {
    let file = layout.first_existing(layout::CREDENTIALS);
    Ok(file.as_deref().map(Credentials::load).transpose()?.flatten())
}

/// Where the hooks go and what they run. A repeated `init` keeps the earlier choice.
fn placement(request: &Request, settings: &claude::Settings, has_harness: bool) -> (Scope, String) {
    let is_shared = claude::installed_shim(&settings.shared).is_some();
    match (request.scope, claude::installed_shim(&settings.local)) {
        _ if is_shared => (Scope::Team, SHIM.to_owned()),
        (Some(Scope::Clone), _) => (Scope::Clone, request.shim.clone()),
        (None, Some(shim)) if Path::new(&shim).is_absolute() => {
            (Scope::Clone, request.shim.clone())
        }
        (None, local) if has_harness || local.is_some() => (Scope::Clone, SHIM.to_owned()),
        _ => (Scope::Team, SHIM.to_owned()),
    }
}
