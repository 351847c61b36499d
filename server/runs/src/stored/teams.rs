//! The topology. People write exports by hand too, so a key may be missing but not misspelt.

use std::collections::BTreeMap;
use trycore_base::stored::{Mirror, mirror};

use crate::topology as live;

mirror! {
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    struct Topology = live::Topology {
        workspaces: BTreeMap<String, Workspace>,
        profiles: BTreeMap<String, Profile>,
        agents: BTreeMap<String, Persona>,
        teams: BTreeMap<String, Team>,
    };

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    struct Workspace = live::Workspace {
        display_name: Option<String>,
        focus: Option<String>,
        profile: Option<String>,
        disabled: bool,
    };

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    struct Profile = live::Profile {
        base_url: Option<String>,
        model: Option<String>,
        key: KeySource,
    };

    #[derive(Default)]
    #[serde(rename_all = "snake_case")]
    enum KeySource = live::KeySource {
        #[default]
        Login,
        Env(name: String),
        Command(line: String),
    };

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    struct Persona = live::Persona {
        profile: Option<String>,
        role: Option<String>,
        model: Option<String>,
        prompt: Option<String>,
        capabilities: Vec<String>,
        autonomy: Autonomy,
        tools: Option<Vec<String>>,
        orchestrator: bool,
        disabled: bool,
    };

    #[derive(Default)]
    #[serde(rename_all = "kebab-case")]
    enum Autonomy = live::Autonomy {
        ReadOnly,
        #[default]
        Standard,
        Sandboxed,
        Full,
    };

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    struct Team = live::Team {
        description: Option<String>,
        orchestrator: Option<String>,
        domains: Vec<Domain>,
        disabled: bool,
    };

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    struct Domain = live::Domain {
        name: String,
        lead: String,
        orchestrator: Option<String>,
        members: Vec<Member>,
        paths: Vec<String>,
        optional: bool,
        auto: bool,
    };

    #[serde(deny_unknown_fields)]
    struct Member = live::Member {
        agent: String,
        duty: Option<String>,
    };
}
