//! Bringing the governed files to the hub's manifest. Nothing is written until every changed file
//! has been fetched and verified, and the lock is sealed last.

use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::layout::{self, Layout};
use trycore_base::{clock, loose, text};

use super::lock::{Entry, Lock};
use super::target::{Target, Unusable};
use crate::link::{self, Fault, Link, Response};

const MAX_ENTRIES: usize = 2000;
const MAX_TOTAL_BYTES: usize = 64 << 20;

/// When a sync asks the hub for its manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thoroughness {
    /// When the hub's hash is not the lock's.
    Follow,
    /// Also when a governed file was edited.
    Repair,
    /// Always.
    Full,
}

/// Two routes moved between hub versions. Each is true where the hub has the later form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RouteForms {
    pub files_moved: bool,
    pub synced_moved: bool,
}

#[derive(Debug, Default)]
pub struct Report {
    pub from_hash: Option<String>,
    pub to_hash: Option<String>,
    pub changed: Vec<String>,
    pub notes: Vec<String>,
}

pub struct Sync<'a> {
    pub link: &'a Link,
    pub layout: &'a Layout,
    pub forms: RouteForms,
}

impl Sync<'_> {
    pub async fn run(
        &mut self,
        expected: Option<&str>,
        thoroughness: Thoroughness,
        now: Timestamp,
    ) -> Result<Report> {
        let old = Lock::load(self.layout);
        let from_hash = old.manifest_hash.clone();
        let mut report = Report { to_hash: from_hash.clone(), from_hash, ..Report::default() };
        let is_current = expected.is_some() && expected == old.manifest_hash.as_deref();
        match thoroughness {
            Thoroughness::Follow if is_current => return Ok(report),
            Thoroughness::Repair if is_current && old.drifted(self.layout).is_empty() => {
                return Ok(report);
            }
            _ => {}
        }

        let project =
            self.link.project_path().ok_or_else(|| Error::new("the project's id is unknown"))?;
        let manifest =
            self.link.get(&format!("{project}/context/manifest")).await.map_err(Error::new)?;
        let mut new = read_manifest(&manifest, &mut report.notes)?;
        new.synced_at = Some(clock::to_seconds(now));
        let downloads = self.download(&project, &new).await?;

        report.to_hash.clone_from(&new.manifest_hash);
        report.changed = downloads.iter().map(|(entry, ..)| entry.path.clone()).collect();
        let (layout, sealed) = (self.layout.clone(), new.clone());
        let apply = tokio::task::spawn_blocking(move || apply(&layout, &old, &sealed, &downloads));
        report.notes.extend(apply.await.map_err(Error::new)??);

        if (report.from_hash != report.to_hash || !report.changed.is_empty())
            && let Err(fault) = self.confirm(&project, &report, &new).await
        {
            report.notes.push(format!("the hub was not told of the sync: {fault}"));
        }
        Ok(report)
    }

    async fn download(
        &mut self,
        project: &str,
        manifest: &Lock,
    ) -> Result<Vec<(Entry, Target, Vec<u8>)>> {
        let (mut downloads, mut total) = (Vec::new(), 0);
        for (entry, target) in manifest.targets() {
            target.file(self.layout.root())?;
            if entry.is_at(&target, self.layout) {
                continue;
            }
            let failed =
                |cause: &dyn std::fmt::Display| Error::new(format!("{}: {cause}", entry.path));
            let query = format!(
                "/context/files?path={}&sha256={}",
                link::encode(&entry.path),
                link::encode(&entry.sha256)
            );
            let form =
                |moved| (Method::GET, format!("{}{query}", if moved { "" } else { project }), None);
            let response = either_form(self.link, &mut self.forms.files_moved, form)
                .await
                .map_err(|f| failed(&f))?;
            let content = verified(response.body, &entry.sha256)
                .ok_or_else(|| failed(&"the body fails its sha256"))?;
            total += content.len();
            if total > MAX_TOTAL_BYTES {
                return Err(Error::new(format!(
                    "it is over the limit of {} MB",
                    MAX_TOTAL_BYTES >> 20
                )));
            }
            target.check(self.layout.root(), &content)?;
            downloads.push((entry.clone(), target, content));
        }
        Ok(downloads)
    }

    async fn confirm(
        &mut self,
        project: &str,
        report: &Report,
        lock: &Lock,
    ) -> Result<Response, Fault> {
        let form = |moved| {
            let mut body = json!({ "from_hash": report.from_hash, "to_hash": report.to_hash, "files_changed": report.changed });
            if moved {
                body["local_hashes"] = json!(lock.hashes_on_disk(self.layout));
            } else {
                body["from_hash"] = report.from_hash.clone().unwrap_or_default().into();
            }
            (
                Method::POST,
                format!("{}/context/synced", if moved { project } else { "" }),
                Some(body),
            )
        };
        either_form(self.link, &mut self.forms.synced_moved, form).await
    }
}

/// Tries the remembered form of a route and, on 404, the other, which is then remembered.
async fn either_form(
    link: &Link,
    moved: &mut bool,
    form: impl Fn(bool) -> (Method, String, Option<Value>),
) -> Result<Response, Fault> {
    let (method, path, body) = form(*moved);
    match link.send(method, &path, body).await {
        Err(Fault::Refused(refusal)) if refusal.is_no_route() => {
            let (method, path, body) = form(!*moved);
            link.send(method, &path, body).await.inspect(|_| *moved = !*moved)
        }
        other => other,
    }
}

fn read_manifest(manifest: &Value, notes: &mut Vec<String>) -> Result<Lock> {
    let hash = loose::text(&manifest["manifest_hash"])
        .ok_or_else(|| Error::new("the manifest has no hash"))?;
    let listed = loose::items(loose::first(manifest, &["/files", "/asset_versions"]));
    if listed.len() > MAX_ENTRIES {
        return Err(Error::new(format!("the manifest is over the limit of {MAX_ENTRIES} entries")));
    }
    let (mut files, mut skipped) = (Vec::new(), Vec::new());
    for item in listed {
        let path = loose::text(&item["path"]).unwrap_or_else(|| "(no path)".to_owned());
        match (Target::of(&path), loose::text(&item["sha256"])) {
            (Err(Unusable::Unsafe), _) => {
                return Err(Error::new(format!(
                    "the manifest names the unsafe path {:?}",
                    text::excerpt(&path)
                )));
            }
            (Ok(_), Some(sha256)) => files.push(Entry {
                path,
                sha256: sha256.to_lowercase(),
                type_key: item["type_key"].clone(),
                version: item["version"].clone(),
            }),
            _ => skipped.push(path),
        }
    }
    if !skipped.is_empty() {
        let skipped = text::excerpt(&skipped.join(", "));
        notes.push(format!(
            "skipped, for having no hash or lying outside the governed folders: {skipped}"
        ));
    }
    Ok(Lock { manifest_hash: Some(hash), synced_at: None, files })
}

/// The file in a reply: the `content` of a JSON wrapper, or the body itself, whichever has the hash.
fn verified(body: Vec<u8>, sha256: &str) -> Option<Vec<u8>> {
    let wrapper: Value = serde_json::from_slice(&body).unwrap_or_default();
    let unwrapped = match &wrapper["content"] {
        Value::Null => Vec::new(),
        Value::String(content) => vec![content.clone()],
        json => vec![format!("{json:#}"), format!("{json:#}\n"), json.to_string()],
    };
    let mut candidates = unwrapped.into_iter().map(String::into_bytes).chain([body]);
    candidates.find(|candidate| text::sha256(candidate) == sha256)
}

/// Writes the downloads, removes what the hub dropped, and seals the lock. Returns notes.
fn apply(
    layout: &Layout,
    old: &Lock,
    new: &Lock,
    downloads: &[(Entry, Target, Vec<u8>)],
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for (entry, target, content) in downloads {
        let was_the_hubs =
            old.files.iter().any(|was| was.path == entry.path && was.is_at(target, layout));
        if let Some(local) =
            target.content(layout.root()).filter(|local| !was_the_hubs && !local.is_empty())
        {
            let copy = layout
                .worktree
                .state_dir()
                .join("replaced")
                .join(layout.agent_id())
                .join(&entry.path);
            files::write(&copy, local, Kind::Document)?;
            notes.push(format!(
                "{} was not the hub's and is replaced; your text is kept in {}",
                target.name(),
                copy.display()
            ));
        }
        target.write(layout.root(), content)?;
    }
    for (entry, target) in old.targets() {
        if new.files.iter().all(|kept| kept.path != entry.path) && entry.is_at(&target, layout) {
            target.clear(layout.root())?;
        }
    }
    files::write(&layout.own(layout::CONTEXT_LOCK), files::pretty(new), Kind::Document)?;
    Ok(notes)
}
