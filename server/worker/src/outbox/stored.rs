//! The JSON in the outbox's columns.

use std::time::Duration;

use jiff::Timestamp;
use trycore_base::stored::{Document, Mirror, mirror};

mirror! {
    #[serde(tag = "channel", rename_all = "snake_case")]
    enum Channel = super::Channel {
        Events,
        Mirror { epic_code: String },
        Direct(request: Direct),
        Nowhere,
    };

    struct Direct = super::Direct {
        method: String,
        path: String,
        stamp_graph_version: bool,
        graph_409: u32,
        graph_409_at_version: Option<i64>,
    };

    struct Backoff = super::Backoff {
        failures: usize,
        cause: String,
        since: Timestamp,
        wait: Duration,
        asked_by_hub: Duration,
    };
}

impl Document for super::Channel {
    type Stored = Channel;
}

impl Document for super::Backoff {
    type Stored = Backoff;
}
