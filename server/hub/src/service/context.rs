//! Publishing the governed context, serving it, and knowing who lacks it.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Work;
use super::requests::{FileQuery, Publication, Synced};
use super::views::{AgentDrift, DriftReport, Published};
use crate::error::{Error, Result, require};
use crate::hub::{Bearer, Hub, Person};
use crate::model::access::AgentRecord;
use crate::model::context::{Asset, AssetType, Blob, File, Hashes, Manifest};
use crate::model::{frontmatter, limits};

#[derive(Serialize, JsonSchema)]
pub(crate) struct ServedManifest {
    manifest_hash: String,
    version: i64,
    files: Vec<Asset>,
    /// The same as `files`.
    asset_versions: Vec<Asset>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ServedFile {
    path: String,
    sha256: String,
    content: String,
}

impl Hub {
    /// Makes these files the context, beside those that came from proposals.
    pub fn publish(&self, person: &Person, publication: Publication) -> Result<Published> {
        self.write(&person.project, |work| {
            work.publish(person, &publication.files, false, |old| old.proposed)
        })
    }

    pub fn unpublish(&self, person: &Person, path: &str) -> Result<Published> {
        self.write(&person.project, |work| {
            work.manifest()?.asset(path).ok_or_else(|| not_governed(path))?;
            work.publish(person, &[], false, |old| old.path != path)
        })
    }

    /// Every published version, oldest first.
    pub fn context_versions(&self, person: &Person) -> Result<Vec<Manifest>> {
        let mut versions: Vec<Manifest> = self.read(&person.project, |work| work.list())?;
        versions.sort_by_key(|manifest| manifest.version);
        Ok(versions)
    }

    pub fn drift(&self, person: &Person) -> Result<DriftReport> {
        self.read(&person.project, |work| {
            let manifest_hash = work.project.manifest_hash.clone();
            let nothing_published = work.project.context_version == 0;
            let judge = |agent: AgentRecord| {
                let is_current = agent.manifest_hash.as_ref() == Some(&manifest_hash);
                AgentDrift {
                    in_sync: nothing_published || (is_current && agent.drifted.is_empty()),
                    agent,
                }
            };
            let agents = work.list()?.into_iter().map(judge).collect();
            Ok(DriftReport { manifest_hash, agents })
        })
    }

    pub(crate) fn manifest(&self, agent: &Bearer) -> Result<ServedManifest> {
        let Manifest { manifest_hash, version, files, .. } =
            self.read(&agent.project, |work| work.manifest())?;
        Ok(ServedManifest { manifest_hash, version, asset_versions: files.clone(), files })
    }

    /// Any content that was ever published is served, so a sync survives a publication half-way.
    pub(crate) fn context_file(&self, agent: &Bearer, query: FileQuery) -> Result<ServedFile> {
        let FileQuery { path, sha256 } = query;
        self.read(&agent.project, |work| {
            let sha256 = match sha256 {
                Some(sha256) => sha256,
                None => {
                    work.manifest()?.asset(&path).ok_or_else(|| not_governed(&path))?.sha256.clone()
                }
            };
            let Blob { sha256, content } = work.get(&sha256)?;
            Ok(ServedFile { path, sha256, content })
        })
    }

    pub(crate) fn synced(&self, agent: &Bearer, report: Synced) -> Result<AgentRecord> {
        self.write(&agent.project, |work| {
            let is_meant = |manifest: &Manifest| manifest.manifest_hash == report.to_hash;
            let manifest = match Some(work.manifest()?).filter(is_meant) {
                Some(current) => current,
                None => (work.list()?.into_iter().chain([Manifest::empty()]).find(is_meant))
                    .ok_or_else(|| Error::invalid("to_hash is not a manifest of this project"))?,
            };
            work.update_agent(&agent.key, |record| {
                record.drifted =
                    report.local_hashes.map(|local| manifest.drift(&local)).unwrap_or_default();
                record.manifest_hash = Some(manifest.manifest_hash);
            })
        })
    }
}

impl Work<'_, '_> {
    /// Makes a version of `files` and of the present assets that `keep` accepts, unless that
    /// would change nothing.
    pub(super) fn publish(
        &mut self,
        person: &Person,
        files: &[File],
        proposed: bool,
        keep: impl Fn(&Asset) -> bool,
    ) -> Result<Published> {
        let old = self.manifest()?;
        let (mut assets, mut changed, mut paths) = (Vec::new(), Vec::new(), HashSet::new());
        limits::list("context files", files.len())?;
        for file in files {
            self.check_file(file)?;
            require!(paths.insert(&file.path), "{} is given twice", file.path);
            let asset = old.entry_for(file, proposed);
            if old.asset(&file.path).is_none_or(|known| known.sha256 != asset.sha256) {
                self.put(&Blob { sha256: asset.sha256.clone(), content: file.content.clone() })?;
                changed.push(file.path.clone());
            }
            assets.push(asset);
        }
        let others = old.files.iter().filter(|asset| !paths.contains(&asset.path));
        let (kept, dropped): (Vec<_>, Vec<_>) = others.cloned().partition(keep);
        let removed = dropped.into_iter().map(|asset| asset.path).collect();
        assets.extend(kept);

        let mut manifest = Manifest::of(old.version + 1, assets);
        if manifest.files == old.files {
            return Ok(Published { manifest: old, changed, removed });
        }
        (manifest.published_by, manifest.published_at) =
            (Some(person.name.clone()), Some(self.tx.now));
        self.put(&manifest)?;
        self.project.context_version = manifest.version;
        self.project.manifest_hash.clone_from(&manifest.manifest_hash);
        self.audit(&person.name, "context.published", format!("version {}", manifest.version))?;
        Ok(Published { manifest, changed, removed })
    }

    /// A file that names an asset type must have the frontmatter that the type asks for.
    pub(super) fn check_file(&mut self, file: &File) -> Result<()> {
        file.check()?;
        let Some(key) = &file.type_key else { return Ok(()) };
        let schema = self.find::<AssetType>(key)?.and_then(|known| known.frontmatter_schema);
        schema
            .iter()
            .try_for_each(|schema| frontmatter::check(&file.content, schema))
            .map_err(|error| Error::invalid(format!("{}: {error}", file.path)))
    }

    /// Records how an agent's files compare with the context. Returns the refusal if they differ.
    pub(super) fn check_drift(&mut self, agent: &str, local: &Hashes) -> Result<Option<Error>> {
        if self.project.context_version == 0 {
            return Ok(None);
        }
        let manifest = self.manifest()?;
        let drifted = manifest.drift(local);
        self.update_agent(agent, |record| {
            record.drifted.clone_from(&drifted);
            if drifted.is_empty() {
                record.manifest_hash = Some(manifest.manifest_hash.clone());
            }
        })?;
        Ok(drifted.first().map(|first| {
            Error::conflict(
                "drift",
                format!("the governed context differs from the hub's, first at {first}"),
            )
            .with("manifest_hash", manifest.manifest_hash)
            .with("paths", drifted.clone())
        }))
    }

    pub(super) fn update_agent(
        &mut self,
        key: &str,
        change: impl FnOnce(&mut AgentRecord),
    ) -> Result<AgentRecord> {
        let known: Option<AgentRecord> = self.find(key)?;
        let mut record = known.clone().unwrap_or_default();
        key.clone_into(&mut record.agent_key);
        change(&mut record);
        if known.as_ref() != Some(&record) {
            self.put(&record)?;
        }
        Ok(record)
    }
}

fn not_governed(path: &str) -> Error {
    Error::NotFound(format!("{path} is not in the context"))
}
