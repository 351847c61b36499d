//! The JSON of an agent's record, and of its sessions in the database.

use std::collections::BTreeMap;
use std::path::PathBuf;

use trycore_base::stored::{Document, Mirror, mirror};

use crate::projection::stored::{Projection, Slice};

mirror! {
    #[derive(Default)]
    #[serde(default)]
    struct Record = super::Record {
        root: PathBuf,
        projection: Box<Projection>,
        lost: Option<Slice>,
        // They are kept in the database. Those that are found here are moved there.
        #[serde(skip_serializing)]
        not_applicable: Vec<(String, String)>,
        registration: Option<Registration>,
        route_forms: RouteForms,
        mirrored: Option<(String, String)>,
        claims: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        start: Option<Start>,
    };

    struct Start = super::Start { slice_id: String, base: String, left_at: Option<String>, };

    struct Registration = super::record::Registration {
        hub: String,
        token_fingerprint: String,
        agent_key: Option<String>,
    };

    #[derive(Default)]
    #[serde(default)]
    struct RouteForms = crate::context::RouteForms { files_moved: bool, synced_moved: bool, };

    #[derive(Default)]
    #[serde(default)]
    struct Session = super::Session {
        process: Option<Process>,
        window: Option<u64>,
        handoff_recorded: bool,
        warned: Level,
        told: BTreeMap<String, String>,
    };

    struct Process = trycore_base::platform::Process { pid: u32, started: u64, };

    #[derive(Default)]
    enum Level = super::Level {
        #[default]
        Fine,
        Warning,
        Critical,
    };
}

impl Document for super::Record {
    type Stored = Record;
}

impl Document for super::Session {
    type Stored = Session;
}
