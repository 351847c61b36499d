//! `policy.json`: the branch rules, how strict each guard is, and the team's own rules.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

use crate::team::Rule;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Guard {
    Gitflow,
    Stack,
    Scaffold,
    DesignSource,
    Destructive,
    GovernedContext,
    PersonVerbs,
    Secrets,
}

/// What a guard does when it objects, from the most lenient to the strictest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    Off,
    /// For `destructive` alone: the call passes once a snapshot holds all that it would lose, and
    /// is otherwise asked about.
    Snapshot,
    Ask,
    Deny,
}

/// Why a settings file cannot be used, with the line and column.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct SettingsError(#[from] serde_json::Error);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    protected_branches: Vec<String>,
    branch_prefixes: Vec<String>,
    modes: BTreeMap<Guard, Mode>,
    rules: Vec<Rule>,
}

const KEYS: &[&str] = &["protected_branches", "branch_prefixes", "guards", "rules"];

#[derive(Default, Deserialize)]
#[serde(expecting = "an object")]
struct PolicyFile {
    protected_branches: Option<Vec<String>>,
    branch_prefixes: Option<Vec<String>>,
    guards: Option<Modes>,
    rules: Option<Vec<Rule>>,
}

impl Policy {
    pub fn parse(text: &str) -> Result<Policy, SettingsError> {
        if without_bom(text).trim().is_empty() {
            return Err(SettingsError(de::Error::custom("it is empty; write {} for the defaults")));
        }
        let written: Map<String, Value> = parse_object(text)?;
        match written.keys().find(|key| is_misspelt(key)) {
            Some(key) => Err(SettingsError(de::Error::unknown_field(key, KEYS))),
            None => Ok(Policy::from_file(parse_object(text)?)),
        }
    }

    fn from_file(file: PolicyFile) -> Policy {
        Policy {
            protected_branches: names_or(file.protected_branches, &["main", "master"]),
            branch_prefixes: names_or(file.branch_prefixes, &["feature", "fix", "chore"]),
            modes: file.guards.unwrap_or_default().0,
            rules: file.rules.unwrap_or_default(),
        }
    }

    pub(crate) fn defaults() -> &'static Policy {
        static DEFAULTS: LazyLock<Policy> = LazyLock::new(Policy::default);
        &DEFAULTS
    }

    pub fn protected_branches(&self) -> &[String] {
        &self.protected_branches
    }

    /// Without the slash that must follow them; never empty. One like `worktree-*` needs none.
    pub fn branch_prefixes(&self) -> &[String] {
        &self.branch_prefixes
    }

    /// How the name of a work branch may begin: with `feature/`, say.
    pub fn branch_starts(&self) -> impl Iterator<Item = String> {
        self.branch_prefixes.iter().map(|prefix| match prefix.strip_suffix("-*") {
            Some(start) => format!("{start}-"),
            None => format!("{prefix}/"),
        })
    }

    pub(crate) fn accepts_prefix_of(&self, branch: &str) -> bool {
        self.branch_starts().any(|start| branch.starts_with(&start))
    }

    pub(crate) fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn mode(&self, guard: Guard) -> Mode {
        self.modes.get(&guard).copied().unwrap_or(match guard {
            Guard::Destructive | Guard::PersonVerbs | Guard::Secrets => Mode::Ask,
            _ => Mode::Deny,
        })
    }

    /// This policy for the agents of a run. Nobody is there to ask, so a snapshot will do.
    pub fn unattended(&self) -> Policy {
        let mut policy = self.clone();
        if self.mode(Guard::Destructive) == Mode::Ask {
            policy.modes.insert(Guard::Destructive, Mode::Snapshot);
        }
        policy
    }

    /// The defaults, written out with a word on each key.
    pub fn starter_json() -> String {
        let policy = Policy::defaults();
        let entry = |guard: &Guard| (guard.to_string(), json!(policy.mode(*guard)));
        let guards: Map<String, Value> = Guard::ALL.iter().map(entry).collect();
        let starter = json!({
            "_comment": [
                "Agents may not commit on, or push to, protected_branches.",
                "They commit only on branches named PREFIX/..., for one of branch_prefixes.",
                "Each guard is deny, ask (the person decides) or off.",
                "destructive may also be snapshot: what trycore undo can bring back passes.",
                "Changes apply to the next call. Try one with: trycore guard explain 'git push'",
            ],
            "protected_branches": policy.protected_branches,
            "branch_prefixes": policy.branch_prefixes,
            "guards": guards,
        });
        format!("{starter:#}\n")
    }

    /// Something that this policy stops and `new` lets through.
    pub(crate) fn weakened_by(&self, new: &Policy) -> Option<String> {
        if let Some(guard) = Guard::ALL.iter().find(|g| new.mode(**g) < self.mode(**g)) {
            return Some(format!("sets the {guard} guard to {}", new.mode(*guard)));
        }
        if let Some(rule) = self.rules.iter().find(|old| !new.rules.iter().any(|it| it.covers(old)))
        {
            return Some(format!("drops or weakens the rule on `{rule}`"));
        }
        let mut protected = self.protected_branches.iter();
        if let Some(branch) = protected.find(|b| !new.protected_branches.contains(b)) {
            return Some(format!("stops protecting {branch}"));
        }
        let added =
            new.branch_starts().find(|start| self.branch_starts().all(|it| it != *start))?;
        Some(format!("accepts the branch prefix {added}"))
    }
}

impl Default for Policy {
    fn default() -> Policy {
        Policy::from_file(PolicyFile::default())
    }
}

/// Other tools' keys are ignored, but to ignore `protectedBranches` would leave a branch open.
fn is_misspelt(key: &str) -> bool {
    let letters = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    !key.starts_with('_') && KEYS.iter().any(|own| key != *own && letters(key) == letters(own))
}

fn names_or(names: Option<Vec<String>>, defaults: &[&str]) -> Vec<String> {
    let names = names.iter().flatten().map(|name| name.trim().trim_end_matches('/'));
    let names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
    let names = if names.is_empty() { defaults } else { &names };
    names.iter().map(|name| name.to_string()).collect()
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub(crate) fn parse_object<T: DeserializeOwned>(text: &str) -> Result<T, SettingsError> {
    let text = without_bom(text);
    // On its own, serde would also fill a struct from an array.
    serde_json::from_str::<Map<String, Value>>(text)?;
    Ok(serde_json::from_str(text)?)
}

impl Guard {
    pub const ALL: &[Guard] = <Guard as VariantArray>::VARIANTS;
}

/// The `guards` object. A key that starts with `_` is a comment; any other must name a guard.
#[derive(Default)]
struct Modes(BTreeMap<Guard, Mode>);

impl<'de> Deserialize<'de> for Modes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Modes, D::Error> {
        deserializer.deserialize_map(Modes::default())
    }
}

impl<'de> de::Visitor<'de> for Modes {
    type Value = Modes;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object that gives guards a mode")
    }

    fn visit_map<M: de::MapAccess<'de>>(mut self, mut entries: M) -> Result<Modes, M::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            if key.starts_with('_') {
                entries.next_value::<de::IgnoredAny>()?;
            } else {
                let (guard, written) =
                    (variant::<Guard, M::Error>(&key)?, entries.next_value::<String>()?);
                let mode = match variant::<Mode, M::Error>(&written) {
                    Ok(Mode::Snapshot) | Err(_) if guard != Guard::Destructive => {
                        Err(de::Error::unknown_variant(&written, &["off", "ask", "deny"]))
                    }
                    mode => mode,
                };
                self.0.insert(guard, mode?);
            }
        }
        Ok(self)
    }
}

fn variant<T: FromStr + VariantNames, E: de::Error>(written: &str) -> Result<T, E> {
    let name = written.trim().to_lowercase().replace('-', "_");
    name.parse().map_err(|_| E::unknown_variant(written, T::VARIANTS))
}
