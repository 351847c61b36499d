//! `stack-allowlist.json`: the packages that a project may depend on.

use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer, de};
use strum::VariantArray;

use crate::packages::Ecosystem;
use crate::policy::{SettingsError, parse_object};

#[derive(Clone, Debug, Deserialize)]
pub struct Allowlist {
    /// A file without this key allows no npm package.
    #[serde(default)]
    allow: Patterns,
    allow_cargo: Option<Patterns>,
    allow_python: Option<Patterns>,
}

#[derive(Clone, Debug, Default)]
struct Patterns {
    written: Vec<String>,
    set: GlobSet,
}

impl Allowlist {
    pub fn parse(text: &str) -> Result<Allowlist, SettingsError> {
        let mut list: Allowlist = parse_object(text)?;
        let lists = [
            (Ecosystem::Cargo, &mut list.allow_cargo),
            (Ecosystem::Python, &mut list.allow_python),
        ];
        for (ecosystem, patterns) in lists {
            if let Some(patterns) = patterns {
                let canonical = patterns.written.iter().map(|name| ecosystem.canonical(name));
                *patterns = Patterns::new::<serde_json::Error>(canonical.collect())?;
            }
        }
        Ok(list)
    }

    fn patterns(&self, ecosystem: Ecosystem) -> Option<&Patterns> {
        match ecosystem {
            Ecosystem::Npm => Some(&self.allow),
            Ecosystem::Cargo => self.allow_cargo.as_ref(),
            Ecosystem::Python => self.allow_python.as_ref(),
        }
    }

    pub(crate) fn covers(&self, ecosystem: Ecosystem) -> bool {
        self.patterns(ecosystem).is_some()
    }

    /// `name` is in the ecosystem's canonical spelling.
    pub(crate) fn allows(&self, ecosystem: Ecosystem, name: &str) -> bool {
        self.patterns(ecosystem).is_none_or(|patterns| patterns.set.is_match(name))
    }

    /// Something that this list stops and `new` lets through.
    pub(crate) fn weakened_by(&self, new: &Allowlist) -> Option<String> {
        Ecosystem::VARIANTS.iter().find_map(|&ecosystem| {
            let old = self.patterns(ecosystem)?;
            let Some(new) = new.patterns(ecosystem) else {
                return Some(format!("drops \"{}\"", ecosystem.allowlist_key()));
            };
            let added = |name: &&String| !old.written.contains(name) && !old.set.is_match(name);
            new.written.iter().find(added).map(|name| format!("allows {name}"))
        })
    }
}

impl Patterns {
    fn new<E: de::Error>(written: Vec<String>) -> Result<Patterns, E> {
        let mut set = GlobSetBuilder::new();
        for pattern in &written {
            set.add(Glob::new(pattern.trim()).map_err(E::custom)?);
        }
        Ok(Patterns { written, set: set.build().map_err(E::custom)? })
    }
}

impl<'de> Deserialize<'de> for Patterns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Patterns, D::Error> {
        Patterns::new(Vec::deserialize(deserializer)?)
    }
}
