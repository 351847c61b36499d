//! `trycore doctor`: checks, each with a remedy.

mod hook;
mod hub;
mod local;
mod proof;
mod runs;

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub use self::hook::installed_hooks;
pub use self::hub::examine;
pub use self::local::{files_and_settings, versions};
pub use self::proof::proof;
pub use self::runs::run_settings;

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    pub remedy: Option<String>,
}

impl Check {
    pub fn pass(name: &str, detail: impl Display) -> Check {
        Check { name: name.to_owned(), ok: true, detail: detail.to_string(), remedy: None }
    }

    pub fn fail(name: &str, detail: impl Display, remedy: impl Display) -> Check {
        Check { ok: false, remedy: Some(remedy.to_string()), ..Check::pass(name, detail) }
    }

    /// Passes, and says what would be better.
    fn advise(name: &str, detail: impl Display, remedy: impl Display) -> Check {
        Check { ok: true, ..Check::fail(name, detail, remedy) }
    }

    /// Passes with `fine` if there are no `faults`, and otherwise lists them.
    fn unless(name: &str, faults: &[String], fine: &str, remedy: &str) -> Check {
        if faults.is_empty() {
            Check::pass(name, fine)
        } else {
            Check::fail(name, faults.join("; "), remedy)
        }
    }
}
