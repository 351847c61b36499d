//! The outside packages that a manifest depends on.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Ecosystem;

const NPM_TABLES: [&str; 4] =
    ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
const CARGO_TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];
/// Keys of a manifest whose values look like versions.
const NOT_PACKAGES: &str = "version node npm pnpm yarn edition rust-version resolver python \
    requires-python";

impl Ecosystem {
    /// Canonical names; none if the text does not parse.
    pub fn dependencies(self, manifest: &str) -> Option<BTreeSet<String>> {
        let requests = match self {
            _ if manifest.trim().is_empty() => Vec::new(),
            Ecosystem::Npm => npm(&serde_json::from_str(manifest).ok()?),
            Ecosystem::Cargo => cargo(&toml::from_str(manifest).ok()?),
            Ecosystem::Python => python(&toml::from_str(manifest).ok()?),
        };
        Some(requests.iter().filter_map(|request| self.requested(request)).collect())
    }

    /// For a fragment or a broken file: whatever is written like a name with a version.
    pub fn apparent_dependencies(self, text: &str) -> BTreeSet<String> {
        let name_in = |entry: &str| {
            let (name, version) = entry.split_once([':', '=', '>', '<', '~'])?;
            let name =
                name.rsplit('[').next()?.trim_matches([' ', '\t', '"', '\'', crate::text::HOLE]);
            let version = version.trim_start_matches([' ', '"', '\'']);
            let is_version =
                version.starts_with(|c: char| c.is_ascii_digit() || "^~>=<*".contains(c));
            let is_package = is_version && !crate::args::among(name, NOT_PACKAGES);
            is_package.then(|| self.requested(name))?
        };
        text.replace("{ version =", "").split(['\n', ',', '{']).filter_map(name_in).collect()
    }
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn npm(manifest: &Value) -> Vec<String> {
    let entries = NPM_TABLES.iter().flat_map(|table| entries(&manifest[table]));
    entries
        .map(|(name, source)| format!("{name}@{}", source.as_str().unwrap_or_default()))
        .collect()
}

fn cargo(manifest: &Value) -> Vec<String> {
    let targets = entries(&manifest["target"]).map(|(_, target)| target);
    let owners = [manifest, &manifest["workspace"]].into_iter().chain(targets);
    let entries =
        owners.flat_map(|owner| CARGO_TABLES.iter().flat_map(|table| entries(&owner[table])));
    // An inherited dependency is judged where the workspace declares it.
    let outside =
        entries.filter(|(_, source)| source["path"].is_null() && source["workspace"] != true);
    outside.map(|(name, source)| source["package"].as_str().unwrap_or(name).to_owned()).collect()
}

fn python(manifest: &Value) -> Vec<String> {
    let (project, tool) = (&manifest["project"], &manifest["tool"]);
    let groups = [
        &project["optional-dependencies"],
        &manifest["dependency-groups"],
        &tool["pdm"]["dev-dependencies"],
    ];
    let lists = groups.into_iter().flat_map(entries).map(|(_, list)| list);
    let lists = lists.chain([&project["dependencies"], &tool["uv"]["dev-dependencies"]]);
    let requirements = lists.filter_map(Value::as_array).flatten().filter_map(Value::as_str);

    let poetry = &tool["poetry"];
    let tables = entries(&poetry["group"]).map(|(_, group)| &group["dependencies"]);
    let tables = tables.chain([&poetry["dependencies"], &poetry["dev-dependencies"]]);
    let outside = tables
        .flat_map(entries)
        .filter(|(name, source)| *name != "python" && source["path"].is_null());
    requirements.chain(outside.map(|(name, _)| name.as_str())).map(String::from).collect()
}
