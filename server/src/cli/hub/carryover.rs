//! Giving a hub what the harness's state file knows, for `import` and `hub cutover`.

use serde::Serialize;
use serde_json::Value;
use trycore_backlog::{Past, Reading};
use trycore_base::error::Result;
use trycore_base::layout::{self, Layout};
use trycore_base::process::Environment;
use trycore_base::text;
use trycore_delivery::Repository;
use trycore_hub::requests::Carryover;
use trycore_hub::views::Carried;

use super::Admin;
use crate::cli::{daemon, output};

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    carried: Carried,
    /// The branch on which the finished epics count as landed.
    branch: Option<String>,
    dry_run: bool,
    notes: Vec<String>,
}

/// The harness merged its slices by itself, so their work is taken to be on the default branch.
pub async fn send(admin: &Admin, past: Past, dry_run: bool) -> Result<Report> {
    let Past { carryover, mut notes } = past;
    let default = match daemon::current_worktree() {
        Ok(here) => Repository::new(&here).branches(&Environment::of_this_process()).await?.default,
        Err(_) => None,
    };
    let (branch, commit) = default.map(|branch| (branch.name, branch.tip)).unzip();
    let request = Carryover { commit, dry_run, ..carryover };
    let carried: Carried = admin.post(&["carryover"]).body(&request).send().await?;
    notes.extend(carried.held.iter().map(|code| {
        format!(
            "{code} is finished in the file, but an agent holds it; \
             to end that, run `trycore hub epic release {code}` and import again"
        )
    }));
    notes.extend(carried.facts_kept.iter().map(|(name, value)| {
        format!("{name} stays {}, as the hub has it; `trycore hub fact` changes it", word(value))
    }));
    notes.iter().for_each(output::warn);
    Ok(Report { carried, branch, dry_run, notes })
}

/// Sends this clone's state file, if it has one and the hub is its own. A failure is only told,
/// since an import can make up for it at any time.
pub async fn send_own(admin: &Admin) -> Option<Report> {
    let layout = Layout::new(daemon::current_worktree().ok()?);
    let file = layout.first_existing(layout::BUILD_STATE)?;
    let sent = async {
        match trycore_backlog::read(&file, layout.root())? {
            Reading::Past(past) if admin.is_hub_of(&layout) => {
                send(admin, past, false).await.map(Some)
            }
            _ => Result::Ok(None),
        }
    };
    let sent = sent.await.map_err(output::warn).ok().flatten();
    if sent.is_none() {
        output::warn(format!(
            "the hub was not given the finished epics and the facts; `trycore import {}` does that",
            text::shell_word(&file.to_string_lossy())
        ));
    }
    sent
}

impl Report {
    pub fn print(&self) {
        let Carried { finished, facts, .. } = &self.carried;
        for epic in finished {
            output::print(format!("finish {}  {}", epic.code, epic.title));
        }
        for (name, value) in facts {
            output::print(format!("state  {name} {}", word(value)));
        }
        let landed = self.branch.as_ref().filter(|_| !finished.is_empty());
        output::print(format!(
            "{} {} and {}.{}",
            if self.dry_run { "Would carry over" } else { "Carried over" },
            text::count(finished.len(), "finished epic"),
            text::count(facts.len(), "fact"),
            landed.map(|it| format!(" Their work counts as landed on {it}.")).unwrap_or_default(),
        ));
    }
}

fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
