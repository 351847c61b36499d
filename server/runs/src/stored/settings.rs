//! The settings that a run keeps, and what a launch asks for. Periods are in seconds.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde_json::Value;
use trycore_base::stored::{Mirror, mirror};

use super::parts::Policy;
use crate::run::budget::Usd;
use crate::run::{config, launch};

mirror! {
    struct Config = config::Config {
        commands: BTreeMap<String, String>,
        budget: Budget,
        stages: Stages,
        notify: Option<Value>,
        verify: Option<Value>,
        land: Option<Value>,
        forge: Option<Value>,
        work: Option<Value>,
    };

    struct Budget = config::Budget {
        usd: Option<f64>,
        tokens: Option<NonZeroU64>,
    };

    struct Stages = config::Stages {
        all: StageTable,
        what: StageTable,
        design: StageTable,
        plan: StageTable,
        build: StageTable,
    };

    struct StageTable = config::StageTable {
        gate: Option<Policy>,
        signer: Option<String>,
        usd: Option<f64>,
        tokens: Option<NonZeroU64>,
        turn_usd: Option<f64>,
        turn_tokens: Option<NonZeroU64>,
        turn_timeout: Option<u64>,
        command_timeout: Option<u64>,
        inputs_max_bytes: Option<usize>,
        model: Option<String>,
        effort: Option<String>,
    };

    struct Launch = launch::Launch {
        mode: Mode,
        parallel: u8,
        wait_answers: Option<u64>,
        wait_gates: Option<u64>,
        wait_quota: Option<u64>,
        retry_failed: u8,
        max_usd: Option<f64>,
        notify_every: Option<u64>,
        detached: bool,
        force: bool,
        reattached: bool,
    };

    #[serde(rename_all = "snake_case")]
    enum Mode = launch::Mode { Auto, Resume, Next, Prepare, Commit, Settle, };

    struct Ending = launch::Ending {
        exit: Exit,
        message: String,
        unforeseen: bool,
    };

    #[serde(rename_all = "snake_case")]
    enum Exit = launch::Exit { Done, Refused, Waiting, Failed, Interrupted, Orphaned, };
}

impl Mirror<Usd> for f64 {
    fn of(live: &Usd) -> Self {
        (*live).into()
    }

    fn live(self) -> Result<Usd, String> {
        self.try_into()
    }
}
