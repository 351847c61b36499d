//! What ACP leaves to each CLI: how it is given a key, a base URL and a policy.

use serde_json::Value;
use tempfile::TempDir;
use trycore_base::process::Secret;

use super::{gemini, opencode};
use crate::drivers::Launch;
use crate::error::Fault;
use crate::{Dialect, SessionSpec};

const GEMINI_KEY: &str = "GEMINI_API_KEY";
const GEMINI_URL: &str = "GOOGLE_GEMINI_BASE_URL";

pub struct Vendor {
    /// The wanted model, by the agent's name for it.
    pub model: Option<String>,
    /// What it can do without asking, for the log.
    pub unasked: String,
    /// OpenCode's, as far as it comes from us and from the environment.
    config: Value,
    /// Files that the CLI reads, removed when the turn ends.
    _files: Option<TempDir>,
}

impl Vendor {
    pub fn configure(spec: &SessionSpec, launch: &mut Launch) -> Result<Vendor, Fault> {
        let plain = |unasked: &str| Vendor {
            model: spec.model.clone(),
            unasked: unasked.to_owned(),
            config: Value::Null,
            _files: None,
        };
        match spec.agent.dialect {
            Dialect::OpenCode => {
                let opencode::Configured { config, model, plugin } =
                    opencode::configure(spec, launch)?;
                Ok(Vendor { model, unasked: opencode::unasked(&config), config, _files: plugin })
            }
            Dialect::Gemini => {
                gemini::inherit_trust(&spec.folder, launch);
                launch.flag("approval-mode", Some("default"));
                launch.flag("model", spec.model.as_ref());
                launch.variable(GEMINI_URL, spec.base_url.as_deref());
                launch.variable(GEMINI_KEY, spec.key.as_ref().map(Secret::expose));
                Ok(plain("without asking, it reads files and does what its own policies allow"))
            }
            _ if spec.base_url.is_some() || spec.key.is_some() => {
                Err(Fault::unavailable("trycore cannot give this CLI a base URL or a key")
                    .remedy("Set them in the CLI itself, and use a profile with neither."))
            }
            _ => Ok(plain("its own settings decide what it does without asking: we do not know")),
        }
    }

    pub fn endpoint(&self, spec: &SessionSpec, model: Option<&str>) -> Option<String> {
        spec.base_url.clone().or_else(|| match spec.agent.dialect {
            Dialect::OpenCode => opencode::endpoint_in(&self.config, &spec.environment, model?),
            Dialect::Gemini => spec.environment.get(GEMINI_URL).map(str::to_owned),
            _ => None,
        })
    }

    pub fn key_source(&self, spec: &SessionSpec, model: Option<&str>) -> Option<String> {
        let source = match spec.agent.dialect {
            _ if spec.key.is_some() => Some("the profile"),
            Dialect::OpenCode => opencode::key_source(&self.config, model?),
            Dialect::Gemini => spec.environment.get(GEMINI_KEY).map(|_| GEMINI_KEY),
            _ => None,
        };
        source.map(str::to_owned)
    }
}
