//! Governed context: the files that a person publishes and every agent must have.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema::{Line, Name, Time};
use super::{limits, sha256};
use crate::error::{Result, require};

/// The folders that clients sync.
pub const FOLDERS: [&str; 5] = ["config", "context", "docs", "docs-cache", "rules"];
/// Those of them that the harness does not sync. It lists their files with an empty hash.
const LATER_FOLDERS: [&str; 2] = ["context/", "docs/"];
/// How the path of a marked block of `CLAUDE.md` begins.
pub const BLOCK_PREFIX: &str = "CLAUDE.md#";

/// For each path, the SHA-256 of what an agent has on disk.
pub type Hashes = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    pub version: i64,
    pub manifest_hash: String,
    pub files: Vec<Asset>,
    pub published_by: Option<String>,
    #[schemars(with = "Option<Time>")]
    pub published_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Asset {
    pub path: String,
    pub sha256: String,
    pub type_key: String,
    /// How many contents the path has had.
    pub version: i64,
    /// Whether it came from an agent's proposal. Publishing a folder leaves such a file in place.
    pub proposed: bool,
}

/// A file on its way into the context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct File {
    /// Under `config/`, `context/`, `docs/`, `docs-cache/` or `rules/`; or `CLAUDE.md#BLOCK`.
    #[schemars(with = "Line")]
    pub path: String,
    /// By default, the name of the path's first folder.
    #[schemars(with = "Option<Name>")]
    pub type_key: Option<String>,
    pub content: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Blob {
    pub sha256: String,
    pub content: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AssetType {
    pub type_key: String,
    pub frontmatter_schema: Option<Value>,
}

impl Manifest {
    pub(crate) fn empty() -> Manifest {
        Manifest::of(0, Vec::new())
    }

    /// The hash covers paths and contents only, so equal contexts have equal hashes.
    pub(crate) fn of(version: i64, mut files: Vec<Asset>) -> Manifest {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let listing: String =
            files.iter().map(|file| format!("{} {}\n", file.sha256, file.path)).collect();
        let manifest_hash = sha256(&listing);
        Manifest { version, manifest_hash, files, published_by: None, published_at: None }
    }

    pub(crate) fn asset(&self, path: &str) -> Option<&Asset> {
        self.files.iter().find(|asset| asset.path == path)
    }

    /// The entry that `file` would have in the next version.
    pub(crate) fn entry_for(&self, file: &File, proposed: bool) -> Asset {
        let sha256 = sha256(&file.content);
        let version =
            self.asset(&file.path).map_or(1, |old| old.version + i64::from(old.sha256 != sha256));
        let folder = file.path.split_once('/').map_or("claude_md_block", |(folder, _)| folder);
        let type_key = file.type_key.clone().unwrap_or_else(|| folder.to_owned());
        Asset { path: file.path.clone(), sha256, type_key, version, proposed }
    }

    /// The paths at which `local` differs. A block counts only if the client has it, since not
    /// every client knows of blocks and not every `CLAUDE.md` has the markers. So does a file that
    /// the client knows of and cannot sync.
    pub(crate) fn drift(&self, local: &Hashes) -> Vec<String> {
        let differs = |asset: &&Asset| match local.get(&asset.path) {
            Some(hash) if !hash.is_empty() => *hash != asset.sha256,
            Some(_) if LATER_FOLDERS.iter().any(|folder| asset.path.starts_with(folder)) => false,
            _ => !asset.path.starts_with(BLOCK_PREFIX),
        };
        self.files.iter().filter(differs).map(|asset| asset.path.clone()).collect()
    }
}

impl File {
    pub(crate) fn check(&self) -> Result<()> {
        check_path(&self.path)?;
        self.type_key.iter().try_for_each(|key| limits::name("the type", key))?;
        limits::text(&self.path, &self.content, limits::FILE_CHARS)
    }
}

/// Refuses a path that a client would not write.
pub fn check_path(path: &str) -> Result<()> {
    limits::line("the path", path)?;
    if let Some(block) = path.strip_prefix(BLOCK_PREFIX) {
        return limits::name("the block", block);
    }
    let is_plain = |part: &str| {
        !matches!(part, "" | ".") && !part.contains("..") && !part.contains(['\\', ':', '~'])
    };
    require!(
        path.split('/').all(is_plain),
        "the path {path} must be relative, with no `..`, `~`, `:` or `\\`"
    );
    require!(
        path.split_once('/').is_some_and(|(folder, _)| FOLDERS.contains(&folder)),
        "the path {path} is not under a folder that agents sync: {}",
        FOLDERS.join(", ")
    );
    Ok(())
}

impl AssetType {
    /// Reads a type as a client registers it. Clients differ in what they call its key.
    pub fn from_registration(declared: &Value) -> Option<AssetType> {
        let key =
            ["type_key", "key", "id", "name"].iter().find_map(|field| declared[field].as_str())?;
        limits::name("the type", key).ok()?;
        let schema = declared.get("frontmatter_schema").filter(|schema| !schema.is_null());
        Some(AssetType { type_key: key.to_owned(), frontmatter_schema: schema.cloned() })
    }
}
