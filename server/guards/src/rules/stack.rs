//! A project gains only the packages on its allowlist. Those it already has are left alone.

use std::collections::BTreeSet;
use std::path::Path;

use super::Objection::{self, Broken, Doubt};
use super::noted;
use crate::action::{Action, Change, Edit};
use crate::context::ALLOWLIST_FILE;
use crate::packages::Ecosystem;
use crate::text::{HOLE, Text, is_known, shown};
use crate::{Context, paths};

pub fn check(action: &Action, context: &Context) -> Option<Objection> {
    let allowlist = context.allowlist?;
    let (ecosystem, place) = match action {
        Action::Install { ecosystem, dir, .. } => (*ecosystem, dir),
        Action::Edit(edit) => (Ecosystem::of_manifest(&edit.path)?, &edit.path),
        _ => return None,
    };
    let is_elsewhere = place.has_root() && !place.starts_with(context.root);
    let is_installed_copy = place.iter().any(|part| part == "node_modules");
    if is_elsewhere || is_installed_copy || allowlist.is_ok_and(|list| !list.covers(ecosystem)) {
        return None;
    }
    let added = match action {
        Action::Install { packages, members, .. } => {
            let added = installed(ecosystem, place, packages, context);
            new_to_workspace(added, ecosystem, place, members, context)
        }
        Action::Edit(edit) if edit.change != Change::Delete && ecosystem == Ecosystem::Npm => {
            new_to_workspace(written(ecosystem, edit), ecosystem, place, &[], context)
        }
        Action::Edit(edit) if edit.change != Change::Delete => written(ecosystem, edit),
        _ => return None,
    };
    let Ok(allowlist) = allowlist else {
        let reason = "new packages cannot be checked until the allowlist is corrected.".to_owned();
        return (!added.is_empty()).then(|| Doubt(noted(reason, context.broken_allowlist())));
    };
    let refused =
        added.iter().map(String::as_str).filter(|name| !allowlist.allows(ecosystem, name));
    let (known, unknown): (Vec<&str>, Vec<&str>) = refused.partition(|name| is_known(name));
    if known.is_empty() {
        let manifest = ecosystem.manifest();
        return unknown.first().map(|_| {
            Doubt(format!(
                "which packages this adds is known only when it runs. Name them in the command, or \
                 change {manifest} with an editing tool."
            ))
        });
    }
    let reason = format!(
        "this adds {}, which {ALLOWLIST_FILE} does not allow. Use a listed package, or ask the person \
         to add to \"{}\" there.",
        shown(&known.join(", ")),
        ecosystem.allowlist_key(),
    );
    let is_governed = context.governed.iter().any(|file| file == ALLOWLIST_FILE);
    Some(Broken(noted(reason, context.stale.filter(|_| is_governed))))
}

fn installed(
    ecosystem: Ecosystem,
    dir: &Path,
    requests: &[Text],
    context: &Context,
) -> BTreeSet<String> {
    let mut names: BTreeSet<_> = requests.iter().filter_map(|r| ecosystem.requested(r)).collect();
    for folder in dir.ancestors().take_while(|folder| folder.starts_with(context.root)) {
        let manifest = paths::read(&folder.join(ecosystem.manifest())).unwrap_or_default();
        names = &names - &declared(ecosystem, &manifest);
    }
    names
}

/// Leaves out the workspace's own members, and the packages that each selected member already has.
fn new_to_workspace(
    mut names: BTreeSet<String>,
    ecosystem: Ecosystem,
    dir: &Path,
    selectors: &[String],
    context: &Context,
) -> BTreeSet<String> {
    if names.is_empty() {
        return names;
    }
    let members = ecosystem.members(dir, context.root);
    names.retain(|name| members.iter().all(|member| member.name != *name));
    let selected = members
        .iter()
        .filter(|member| selectors.iter().any(|it| member.is_selected(it, ecosystem, dir)));
    let had = selected.map(|member| declared(ecosystem, &member.manifest)).reduce(|a, b| &a & &b);
    &names - &had.unwrap_or_default()
}

fn written(ecosystem: Ecosystem, edit: &Edit) -> BTreeSet<String> {
    let before = edit.before();
    let after = edit.after(&before);
    let mut added = &declared(ecosystem, &after) - &declared(ecosystem, &before);
    if ecosystem.dependencies(&after).is_none() {
        added = &added - &ecosystem.apparent_dependencies(&before);
        let is_fragment = matches!(edit.change, Change::Replace(_));
        added.extend((after.known().is_none() && !is_fragment).then(|| HOLE.to_string()));
    }
    added
}

fn declared(ecosystem: Ecosystem, manifest: &str) -> BTreeSet<String> {
    ecosystem.dependencies(manifest).unwrap_or_else(|| ecosystem.apparent_dependencies(manifest))
}
