//! `status`.

use serde_json::json;
use trycore_base::{loose, text};

use super::labels::Sheet;
use super::{Done, Invocation};
use crate::agent::Situation;
use crate::context::Lock;
use crate::proof;
use crate::settings::Mode;
use crate::status::Status;

impl Invocation {
    pub(super) async fn status(&self, refresh: bool) -> Done {
        if refresh && self.prepare_for_hub().await.is_ok() {
            self.try_refresh().await;
        }
        let situation = self.situation();
        let mut sheet = Sheet::new(self.agent.layout());
        sheet.translated(["mode", "modo"], self.mode().to_string());
        if self.mode() != Mode::Legacy {
            self.add_project(&mut sheet, &situation);
            self.add_slice(&mut sheet, &situation);
            self.add_link(&mut sheet, &situation);
        }
        situation.warnings().into_iter().for_each(|warning| sheet.line("warning", warning));
        Ok(self.report(&Status::of(&self.worktrees, &self.agent, &situation), sheet.finish("")))
    }

    fn add_project(&self, sheet: &mut Sheet, situation: &Situation) {
        let credentials = self.agent.credentials().ok().flatten();
        let project = or_dash(credentials.and_then(|credentials| credentials.project_id));
        let key = or_dash(self.agent.owner().agent_key);
        let named = |agent| format!("{project} {agent}: {key}");
        sheet.reworded(["project", "proyecto"], ["agent", "agente"].map(named));
        let facts = &situation.work.project;
        let stated = |applies| {
            format!(
                "scaffold_confirmed={} design_source_confirmed={} ({applies}={}) project_kind={} foundation_done={}",
                facts.scaffold_confirmed,
                facts.design_source_confirmed,
                facts.design_source_applies,
                or_dash(facts.project_kind.clone()),
                facts.foundation_done,
            )
        };
        sheet.reworded(["facts", "hechos"], ["applies", "aplica"].map(stated));
    }

    fn add_slice(&self, sheet: &mut Sheet, situation: &Situation) {
        let Some(slice) = situation.slice() else {
            let none = sheet.words("none claimed", "ninguno reclamado");
            return sheet.line("slice", none);
        };
        let named = format!("{} {} {}", slice.slice_id, slice.epic_code, slice.phase_name());
        sheet.line("slice", named.trim().to_owned());
        sheet.line("gates", json!(slice.gates).to_string());
        sheet.line("wiring", json!(slice.wiring_failing).to_string());
        sheet.line("proof", proof::of(self.agent.layout(), slice).map(|proof| proof.to_string()));
        let [branch, change] = [slice.branch.clone(), slice.openspec_change.clone()].map(or_dash);
        sheet.translated(["branch", "rama"], format!("{branch} change: {change}"));
    }

    fn add_link(&self, sheet: &mut Sheet, situation: &Situation) {
        let (hub, queue) = (&situation.hub, &situation.queue);
        sheet.translated(["context", "contexto"], self.context(situation));
        let graph = hub.context.graph_version.map(|version| format!("v{version}"));
        sheet.translated(["graph", "grafo"], or_dash(graph));
        let mut lease = or_dash(hub.lease.expires_at.clone());
        if situation.lost.is_some() {
            lease += &format!(" {}", sheet.words("lost", "⚠ lease perdido"));
        }
        sheet.line("lease", lease);
        let pending = [text::count(queue.pending, "event"), format!("{} evento(s)", queue.pending)];
        sheet.reworded(["queue", "cola"], pending);
        let refused = |none: &str| match &queue.last_rejection {
            Some(last) => format!("{} ({})", queue.rejected, last.reason),
            None => none.to_owned(),
        };
        sheet.reworded(["refused", "rechazados"], ["none", "ninguno"].map(refused));
        sheet.line("nudges", json!(situation.work.nudges).to_string());
    }

    fn context(&self, situation: &Situation) -> String {
        let (locked, hub) = (Lock::load(self.agent.layout()).manifest_hash, &situation.hub);
        let mark = match loose::text(&hub.context.version) {
            _ if situation.stale.is_some() || locked != hub.context.manifest_hash => "⚠".to_owned(),
            Some(version) => format!("✓ v{version}"),
            None => "✓".to_owned(),
        };
        let age =
            hub.age(self.agent.now()).map(|age| format!(" ({age} s ago)")).unwrap_or_default();
        format!("{} {mark}{age}", locked.as_deref().unwrap_or("-"))
    }
}

fn or_dash(value: Option<String>) -> String {
    value.unwrap_or_else(|| "-".to_owned())
}
