//! The repository that is served: its branches, where work began, and the settings there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::Deserialize;
use trycore_base::error::{Error, Result};
use trycore_base::files;
use trycore_base::git::Git;
use trycore_base::process::Environment;
use trycore_proto::repo::Worktree;

use crate::merge::Merger;
use crate::settings::{CONFIG_FILE, Settings};
use crate::{forge, refs, tree};

pub const LANDING_BRANCH: &str = "trycore/landed";
const USUAL_DEFAULTS: [&str; 4] = ["main", "master", "trunk", "develop"];
const FIRST_SETTINGS: &str = "first-settings.toml";
const LOCAL: &str = "refs/heads/";
const REMOTE: &str = "refs/remotes/origin/";
const STAND_IN_AUTHOR: [&str; 2] = ["user.name=trycore", "user.email=trycore@localhost"];

pub struct Repository {
    /// The main clone, or in a bare repository the worktree that was given.
    main: Worktree,
    trees: Memo<String>,
    bases: Memo<Option<String>>,
    settings: Memo<Option<Settings>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub name: String,
    pub tip: String,
}

#[derive(Clone, Debug)]
pub struct Branches {
    pub default: Option<Branch>,
    pub landing_name: String,
    /// None until something has landed.
    pub landing: Option<Branch>,
    /// The tips of both on `origin`, as last fetched.
    fetched: Vec<String>,
}

impl Branches {
    fn tips(&self) -> impl Iterator<Item = &String> {
        self.landing.iter().chain(&self.default).map(|branch| &branch.tip).chain(&self.fetched)
    }
}

impl Repository {
    pub fn new(any: &Worktree) -> Repository {
        Repository {
            main: any.main().unwrap_or_else(|| any.clone()),
            trees: Memo::default(),
            bases: Memo::default(),
            settings: Memo::default(),
        }
    }

    pub fn main(&self) -> &Worktree {
        &self.main
    }

    pub fn root(&self) -> &Path {
        &self.main.root
    }

    pub fn state_dir(&self) -> PathBuf {
        self.main.state_dir()
    }

    /// What this clone keeps about the forge's issues. It exists once they were used.
    pub fn issues_dir(&self) -> PathBuf {
        self.state_dir().join("issues")
    }

    pub fn git(&self, env: &Environment) -> Git {
        Git::new(self.root(), env)
    }

    pub async fn branches(&self, env: &Environment) -> Result<Branches> {
        #[derive(Default, Deserialize)]
        struct Land {
            branch: Option<String>,
        }
        let mut refs = Refs { git: self.git(env), tips: HashMap::new(), origin_head: None };
        refs.read(&[&USUAL_DEFAULTS[..], &[LANDING_BRANCH, "HEAD"]].concat()).await?;
        let mut names = Vec::from_iter(refs.origin_head.clone());
        names.extend(USUAL_DEFAULTS.map(String::from));
        // The main clone may itself be on a branch for some work, such as `feature/cart`.
        names.extend(self.main.branch().filter(|name| !name.contains('/')));
        let mut default = None;
        for name in names {
            default = refs.branch(&name).await?;
            if default.is_some() {
                break;
            }
        }
        if default.is_none() {
            let plain =
                ["for-each-ref", "--count=1", "--format=%(refname:lstrip=2)", "refs/heads/*"];
            let first = Some(refs.git.text(&plain).await?).filter(|name| !name.is_empty());
            if let Some(name) = first.or_else(|| self.main.branch()) {
                default = refs.branch(&name).await?;
            }
        }
        let settings = match &default {
            Some(default) => self.settings(env, &default.tip).await?,
            None => self.settings_on_disk()?,
        };
        let landing_name = settings.table::<Land>("land")?.branch.unwrap_or(LANDING_BRANCH.into());
        let landing = refs.branch(&landing_name).await?;
        let fetched = default.iter().chain(&landing).filter_map(|own| refs.tip(REMOTE, &own.name));
        Ok(Branches { fetched: fetched.collect(), default, landing_name, landing })
    }

    /// The commit at which `head` left the landing branch, the default branch or one of `also`.
    pub async fn base(&self, env: &Environment, head: &str, also: &[String]) -> Result<String> {
        self.base_among(env, head, &self.branches(env).await?, also).await
    }

    /// As [`Repository::base`]. Work that shares no history with them is measured against a tip.
    pub async fn base_among(
        &self,
        env: &Environment,
        head: &str,
        branches: &Branches,
        also: &[String],
    ) -> Result<String> {
        let tips: Vec<&str> = branches.tips().chain(also).map(String::as_str).collect();
        let Some(first) = tips.first() else { return Ok(head.to_owned()) };
        let fork = async {
            // A claim's base that no branch began at may have been collected since.
            let git = self.git(env);
            let here = refs::present(&git, also.iter().map(String::as_str)).await?;
            let known: Vec<&str> = branches.tips().map(String::as_str).chain(here).collect();
            Merger::new(&git).fork_point(head, &known).await
        };
        let base = self.bases.get(&[&[head], &tips[..]].concat(), fork).await?;
        Ok(base.unwrap_or_else(|| (*first).to_owned()))
    }

    /// The settings in the commit `base`, or the main clone's file if it has none yet.
    pub async fn settings(&self, env: &Environment, base: &str) -> Result<Settings> {
        self.committed_settings(env, base).await?.map_or_else(|| self.settings_on_disk(), Ok)
    }

    async fn committed_settings(&self, env: &Environment, base: &str) -> Result<Option<Settings>> {
        let committed = async {
            let names = [format!("{base}:{CONFIG_FILE}")];
            let Some(Some(bytes)) = tree::blobs(&self.git(env), &names).await?.pop() else {
                return Ok(None);
            };
            let parsed = Settings::parse(&files::decode(Path::new(CONFIG_FILE), &bytes)?);
            parsed.map(Some).map_err(|error| Error::new(format!("in commit {base:.10}, {error}")))
        };
        Ok(self.settings.get(&[base], committed).await?.filter(|settings| !settings.is_blank()))
    }

    /// Keeps the main clone's settings as they are before any agent has been at work. Until they
    /// are committed, nothing else could show that one has edited them.
    pub fn note_first_settings(&self) -> Result<()> {
        let noted = self.state_dir().join(FIRST_SETTINGS);
        let text = files::read_optional_text(&self.root().join(CONFIG_FILE))?.unwrap_or_default();
        let has_checks = Settings::parse(&text).is_ok_and(|settings| !settings.checks().is_empty());
        if has_checks && !noted.exists() {
            files::write(&noted, text, files::Kind::Document)?;
        }
        Ok(())
    }

    /// The file as it was noted and as it is, if it counts for `base` and the two differ.
    pub(crate) async fn edited_settings(
        &self,
        env: &Environment,
        base: &str,
    ) -> Result<Option<[String; 2]>> {
        let Some(first) = files::read_optional_text(&self.state_dir().join(FIRST_SETTINGS))? else {
            return Ok(None);
        };
        if !matches!(self.committed_settings(env, base).await, Ok(None)) {
            return Ok(None);
        }
        let now = files::read_optional_text(&self.root().join(CONFIG_FILE))?.unwrap_or_default();
        Ok((first != now).then_some([first, now]))
    }

    /// Takes the forge's token out of an environment that an agent's code will see.
    pub fn withhold_forge_token(&self, env: &mut Environment) {
        let settings = self.settings_on_disk().unwrap_or_default();
        forge::withhold_token(&settings, env);
        if self.issues_dir().exists() {
            settings.table::<forge::Settings>("forge").unwrap_or_default().withhold_token(env);
        }
    }

    pub fn settings_on_disk(&self) -> Result<Settings> {
        let text = files::read_optional_text(&self.root().join(CONFIG_FILE))?;
        Settings::parse(&text.unwrap_or_default())
    }

    /// The tree of a commit, or a tree itself.
    pub async fn tree(&self, env: &Environment, commit: &str) -> Result<String> {
        let args = ["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")];
        self.trees.get(&[commit], self.git(env).text(&args)).await
    }

    /// A commit that no branch has yet: by the person, if git knows who that is.
    pub async fn commit_tree(
        &self,
        env: &Environment,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let mut args = vec!["commit-tree", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let (git, message) = (self.git(env), message.replace('\0', ""));
        let commit = match git.bytes(&args, message.as_bytes()).await {
            Ok(commit) => commit,
            Err(_) => {
                let git = STAND_IN_AUTHOR.into_iter().fold(git, Git::with_setting);
                git.bytes(&args, message.as_bytes()).await?
            }
        };
        Ok(String::from_utf8_lossy(&commit).into_owned())
    }
}

/// The tips of the branches that were asked for, here and on `origin`.
struct Refs {
    git: Git,
    tips: HashMap<String, Option<String>>,
    origin_head: Option<String>,
}

impl Refs {
    async fn read(&mut self, names: &[&str]) -> Result<()> {
        let full: Vec<String> =
            names.iter().flat_map(|name| [LOCAL, REMOTE].map(|at| format!("{at}{name}"))).collect();
        let mut args =
            vec!["for-each-ref".into(), "--format=%(refname) %(objectname) %(symref)".into()];
        args.extend(full.clone());
        self.tips.extend(full.into_iter().map(|name| (name, None)));
        for line in self.git.text(&args).await?.lines() {
            let [name, tip, target] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            self.tips.insert(name.to_owned(), Some(tip.to_owned()));
            if name.strip_prefix(REMOTE) == Some("HEAD") {
                self.origin_head = target.strip_prefix(REMOTE).map(str::to_owned);
            }
        }
        Ok(())
    }

    fn tip(&self, place: &str, name: &str) -> Option<String> {
        self.tips.get(&format!("{place}{name}"))?.clone()
    }

    async fn branch(&mut self, name: &str) -> Result<Option<Branch>> {
        if !self.tips.contains_key(&format!("{LOCAL}{name}")) {
            self.read(&[name]).await?;
        }
        let tip = self.tip(LOCAL, name).or_else(|| self.tip(REMOTE, name));
        Ok(tip.map(|tip| Branch { name: name.to_owned(), tip }))
    }
}

/// Git's answers about objects, which never change.
struct Memo<T>(Mutex<HashMap<String, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Memo<T> {
        Memo(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    const CAPACITY: usize = 256;

    async fn get(&self, objects: &[&str], ask: impl Future<Output = Result<T>>) -> Result<T> {
        let key = objects.join(" ");
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let answer = ask.await?;
        if objects.iter().all(|name| tree::is_id(name)) {
            let mut known = self.0.lock();
            if known.len() == Self::CAPACITY {
                known.clear();
            }
            known.insert(key, answer.clone());
        }
        Ok(answer)
    }
}
