//! `.trycore/config.toml`: the settings that a run is created with.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trycore_base::period::Period;
use trycore_base::process::Argv;
pub use trycore_delivery::settings::CONFIG_FILE;
use trycore_delivery::settings::{Settings, Verify};

use crate::error::{Result, usage};
use crate::run::budget::{Ceiling, Usd};
use crate::run::notifier::Notifier;
use crate::run::{Policy, StageName};

/// What `init` writes there: every setting, commented out.
pub const STARTER_CONFIG: &str = include_str!("starter.toml");

const RUN_CEILING: Ceiling = Ceiling { usd: 50.0, tokens: 50_000_000 };
const STAGE_CEILING: Ceiling = Ceiling { usd: 15.0, tokens: 15_000_000 };
const TURN_CEILING: Ceiling = Ceiling { usd: 10.0, tokens: 10_000_000 };

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub commands: BTreeMap<String, Argv>,
    pub(crate) budget: Budget,
    pub(crate) stages: Stages,
    /// Read on use, so that a mistake in it stops notices and nothing else.
    pub(crate) notify: Option<Value>,
    /// These have readers of their own.
    pub(crate) verify: Option<Value>,
    pub(crate) land: Option<Value>,
    pub(crate) forge: Option<Value>,
    pub(crate) work: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Budget {
    pub(crate) usd: Option<Usd>,
    pub(crate) tokens: Option<NonZeroU64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Stages {
    pub(crate) all: StageTable,
    pub(crate) what: StageTable,
    pub(crate) design: StageTable,
    pub(crate) plan: StageTable,
    pub(crate) build: StageTable,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct StageTable {
    pub(crate) gate: Option<Policy>,
    pub(crate) signer: Option<String>,
    pub(crate) usd: Option<Usd>,
    pub(crate) tokens: Option<NonZeroU64>,
    pub(crate) turn_usd: Option<Usd>,
    pub(crate) turn_tokens: Option<NonZeroU64>,
    pub(crate) turn_timeout: Option<Period>,
    pub(crate) command_timeout: Option<Period>,
    pub(crate) inputs_max_bytes: Option<usize>,
    pub(crate) model: Option<String>,
    pub(crate) effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct Work {
    #[serde(default)]
    review: bool,
}

/// What holds in one stage, with the defaults filled in.
#[derive(Clone, Debug)]
pub struct StageSettings {
    pub gate: Option<Policy>,
    pub signer: Option<String>,
    pub turn_ceiling: Ceiling,
    pub turn_timeout: Period,
    pub command_timeout: Period,
    pub inputs_max_bytes: usize,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Config> {
        let invalid = |error| usage!("{CONFIG_FILE} is not valid: {error}");
        let config: Config = toml::from_str(text).map_err(invalid)?;
        config.checks().map(|_| config)
    }

    /// What the verifier is to do in a run. Unless proof is required, only `test` decides.
    pub fn checks(&self) -> Result<Settings> {
        let invalid = |error| usage!("[verify] in {CONFIG_FILE} is not valid: {error}");
        let verify = self.verify.as_ref().map(Verify::deserialize).transpose().map_err(invalid)?;
        let mut settings = Settings::new(self.commands.clone(), verify.unwrap_or_default());
        settings.validate().map_err(|error| usage!("{error}"))?;
        let own = self.get(StageName::Build, |table| &table.command_timeout);
        settings.verify.timeout = own.or(settings.verify.timeout);
        Ok(if settings.verify.required { settings } else { settings.only_test() })
    }

    /// For a run of the backlog: every check of `judging` decides.
    pub fn for_a_backlog(self, judging: Settings) -> Config {
        let verify = Some(serde_json::json!(Verify { required: true, ..judging.verify }));
        Config { commands: judging.commands, verify, ..self }
    }

    /// Whether a second agent reviews each epic of a backlog.
    pub fn reviews(&self) -> Result<bool> {
        let invalid = |error| usage!("[work] in {CONFIG_FILE} is not valid: {error}");
        let work = self.work.as_ref().map(Work::deserialize).transpose().map_err(invalid)?;
        Ok(work.is_some_and(|work| work.review))
    }

    pub fn command(&self, name: &str) -> Option<&Argv> {
        self.commands.get(name)
    }

    /// None if there is no `[notify]`; an error if it is malformed.
    pub fn notifier(&self) -> Result<Option<Notifier>> {
        let malformed = |error| usage!("[notify] in {CONFIG_FILE} is not valid: {error}");
        self.notify.as_ref().map(Notifier::deserialize).transpose().map_err(malformed)
    }

    pub fn stage(&self, stage: StageName) -> StageSettings {
        let (usd, tokens) = (self.get(stage, |t| &t.turn_usd), self.get(stage, |t| &t.turn_tokens));
        StageSettings {
            gate: self.get(stage, |t| &t.gate),
            signer: self.get(stage, |t| &t.signer),
            turn_ceiling: TURN_CEILING.with(usd, tokens),
            turn_timeout: self.get(stage, |t| &t.turn_timeout).unwrap_or(Period::minutes(45)),
            command_timeout: self.get(stage, |t| &t.command_timeout).unwrap_or(Period::minutes(15)),
            inputs_max_bytes: self.get(stage, |t| &t.inputs_max_bytes).unwrap_or(200_000),
            model: self.get(stage, |t| &t.model),
            effort: self.get(stage, |t| &t.effort),
        }
    }

    pub(crate) fn run_ceiling(&self) -> Ceiling {
        RUN_CEILING.with(self.budget.usd, self.budget.tokens)
    }

    /// Building may use all that the run has, unless it was given a ceiling of its own.
    pub(crate) fn stage_ceiling(&self, stage: StageName, run: Ceiling) -> Ceiling {
        let default = if stage == StageName::Build { run } else { STAGE_CEILING };
        default.with(self.get(stage, |t| &t.usd), self.get(stage, |t| &t.tokens))
    }

    fn get<T: Clone>(&self, stage: StageName, key: fn(&StageTable) -> &Option<T>) -> Option<T> {
        let own = match stage {
            StageName::What => &self.stages.what,
            StageName::Design => &self.stages.design,
            StageName::Plan => &self.stages.plan,
            StageName::Build => &self.stages.build,
        };
        key(own).as_ref().or(key(&self.stages.all).as_ref()).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_starter_states_the_real_defaults() {
        assert_eq!(Config::parse(STARTER_CONFIG).unwrap(), Config::default());
        let is_setting = |line: &&str| line.starts_with('[') || line.contains(" = ");
        let lines = STARTER_CONFIG.lines().map(|line| line.trim_start_matches("# "));
        let written = Config::parse(&crate::text::join(lines.filter(is_setting), "\n")).unwrap();
        let limits = |config: &Config| {
            let (stage, run) = (config.stage(StageName::Plan), config.run_ceiling());
            let ceilings = [run, config.stage_ceiling(StageName::Plan, run), stage.turn_ceiling];
            (ceilings, stage.turn_timeout, stage.command_timeout, stage.inputs_max_bytes)
        };
        assert_eq!(limits(&written), limits(&Config::default()));
        assert!(written.notifier().unwrap().is_some());
    }

    #[test]
    fn a_stage_outranks_all_stages() {
        let config =
            Config::parse("[stages.all]\nmodel = 'a'\n[stages.plan]\nmodel = 'b'").unwrap();
        assert_eq!(config.stage(StageName::What).model.as_deref(), Some("a"));
        assert_eq!(config.stage(StageName::Plan).model.as_deref(), Some("b"));
    }

    #[test]
    fn a_malformed_notify_spoils_nothing_else() {
        let text = "[commands]\ntest = 'make'\n[notify]\ncommand = 'x'\nevents = ['gate.asked']";
        let config = Config::parse(text).unwrap();
        assert!(config.command("test").is_some());
        assert!(config.notifier().unwrap_err().to_string().contains("gate.asked"));
    }
}
