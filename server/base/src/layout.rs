//! Where each file lives in a worktree.

use std::path::{Path, PathBuf};

use trycore_proto::repo::Worktree;

pub const STATE_DIR: &str = ".claude/state";
pub const CREDENTIALS: &str = ".claude/state/runtime.credentials";
pub const CONTEXT_LOCK: &str = ".claude/state/context.lock";
pub const PROJECTION: &str = ".claude/state/runtime-projection.json";
pub const HEARTBEAT_STATUS: &str = ".claude/state/heartbeat-status.json";
pub const GRAPH_STATUS: &str = ".claude/state/graph-status.json";
pub const BUILD_STATE: &str = ".claude/state/build-state.json";
pub const OLD_OUTBOX: &str = ".claude/state/outbox";
pub const BUILD_CONFIG: &str = ".claude/config/build-config.json";
pub const POLICY: &str = ".claude/config/policy.json";
pub const ALLOWLIST: &str = ".claude/config/stack-allowlist.json";
pub const ASSET_TYPES: &str = ".claude/asset-types.json";
pub const SETTINGS: &str = ".claude/settings.json";
pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
pub const HARNESS_SCRIPTS: &str = ".claude/hooks/build";
pub const HARNESS_VERSION: &str = ".claude/.build-harness-version";

/// A worktree, and the main clone that supplies the settings it lacks.
#[derive(Clone, Debug)]
pub struct Layout {
    pub worktree: Worktree,
    main_root: Option<PathBuf>,
}

impl Layout {
    pub fn new(worktree: Worktree) -> Layout {
        let main_root = worktree.main().filter(|_| worktree.is_linked()).map(|main| main.root);
        Layout { worktree, main_root }
    }

    pub fn root(&self) -> &Path {
        &self.worktree.root
    }

    /// This worktree's own file.
    pub fn own(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// The main clone's file, when this is a linked worktree.
    pub fn in_main(&self, name: &str) -> Option<PathBuf> {
        self.main_root.as_ref().map(|root| root.join(name))
    }

    /// The places for a setting, in order.
    pub fn inherited(&self, name: &str) -> Vec<PathBuf> {
        [self.own(name)].into_iter().chain(self.in_main(name)).collect()
    }

    pub fn first_existing(&self, name: &str) -> Option<PathBuf> {
        self.inherited(name).into_iter().find(|path| path.exists())
    }

    /// The agent's name. Git keeps a worktree's name when it is moved, so the agent moves with it.
    pub fn agent_id(&self) -> String {
        match self.worktree.git_dir.file_name().filter(|_| self.worktree.is_linked()) {
            Some(name) => format!("worktree-{}", name.to_string_lossy()),
            None => "main-clone".to_owned(),
        }
    }
}
