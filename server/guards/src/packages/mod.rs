//! Package managers, and the names in their manifests.

mod manifest;
mod workspace;

use std::path::Path;

use strum::{Display, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
pub enum Ecosystem {
    #[strum(to_string = "npm")]
    Npm,
    #[strum(to_string = "crates.io")]
    Cargo,
    #[strum(to_string = "PyPI")]
    Python,
}

impl Ecosystem {
    pub fn manifest(self) -> &'static str {
        match self {
            Ecosystem::Npm => "package.json",
            Ecosystem::Cargo => "Cargo.toml",
            Ecosystem::Python => "pyproject.toml",
        }
    }

    pub fn allowlist_key(self) -> &'static str {
        match self {
            Ecosystem::Npm => "allow",
            Ecosystem::Cargo => "allow_cargo",
            Ecosystem::Python => "allow_python",
        }
    }

    pub fn of_manifest(path: &Path) -> Option<Ecosystem> {
        Ecosystem::VARIANTS.iter().copied().find(|ecosystem| path.ends_with(ecosystem.manifest()))
    }

    /// One spelling for all those that the registry takes for the same package.
    pub fn canonical(self, name: &str) -> String {
        match self {
            Ecosystem::Npm => name.to_owned(),
            Ecosystem::Cargo => name.to_lowercase().replace('_', "-"),
            Ecosystem::Python => name.to_lowercase().replace(['_', '.'], "-"),
        }
    }

    /// The canonical name in a request such as `react@19` or `requests[socks]>=2`; none for a
    /// package of the project's own. A URL is its own name.
    pub fn requested(self, request: &str) -> Option<String> {
        let request = request.trim();
        let request = request.rsplit_once("npm:").map_or(request, |(_, aliased)| aliased);
        let name_end = match self {
            Ecosystem::Python => request.find(|c| "[=<>!~;@( ".contains(c)),
            _ => request.match_indices('@').map(|(at, _)| at).find(|at| *at > 0),
        };
        let (name, version) = request.split_at(name_end.unwrap_or(request.len()));
        if name.contains("://") {
            return Some(request.to_owned());
        }
        let is_archive = [".tgz", ".tar.gz", ".whl", ".zip"].iter().any(|end| name.ends_with(end));
        let is_path = self == Ecosystem::Python && name.contains('/');
        let is_own = is_archive
            || is_path
            || is_local(name)
            || is_local(version.trim_start_matches(['@', ' ']));
        (!is_own && !name.is_empty()).then(|| self.canonical(name))
    }
}

fn is_local(source: &str) -> bool {
    let starts = [".", "/", "~/", "file:", "link:", "workspace:", "portal:"];
    starts.iter().any(|start| source.starts_with(start))
}
