//! `status`, under the labels that the harness's skills read.

use serde_json::json;
use trycore_base::loose;
use trycore_base::text::labelled;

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
        let mut text = labelled([("modo", Some(self.mode().to_string()))]);
        if self.mode() != Mode::Legacy {
            text += &self.details(&situation);
        }
        text +=
            &labelled(situation.warnings().into_iter().map(|warning| ("warning", Some(warning))));
        Ok(self.report(&Status::of(&self.worktrees, &self.agent, &situation), text))
    }

    fn details(&self, situation: &Situation) -> String {
        let or_dash = |value: Option<String>| value.unwrap_or_else(|| "-".to_owned());
        let project_id =
            self.agent.credentials().ok().flatten().and_then(|credentials| credentials.project_id);
        let (facts, slice, queue) = (&situation.work.project, situation.slice(), &situation.queue);
        let facts = format!(
            "scaffold_confirmed={} design_source_confirmed={} (aplica={}) project_kind={} foundation_done={}",
            facts.scaffold_confirmed,
            facts.design_source_confirmed,
            facts.design_source_applies,
            or_dash(facts.project_kind.clone()),
            facts.foundation_done,
        );
        let named = slice
            .map(|slice| format!("{} {} {}", slice.slice_id, slice.epic_code, slice.phase_name()));
        let branch = slice.map(|slice| {
            format!(
                "{} change: {}",
                or_dash(slice.branch.clone()),
                or_dash(slice.openspec_change.clone())
            )
        });
        let lost = if situation.lost.is_some() { " ⚠ lease perdido" } else { "" };
        let refused = queue
            .last_rejection
            .as_ref()
            .map(|last| format!("{} ({})", queue.rejected, last.reason));
        labelled([
            (
                "proyecto",
                Some(format!(
                    "{} agente: {}",
                    or_dash(project_id),
                    or_dash(self.agent.owner().agent_key)
                )),
            ),
            ("hechos", Some(facts)),
            ("slice", Some(named.as_deref().map_or("ninguno reclamado", str::trim).to_owned())),
            ("gates", slice.map(|slice| json!(slice.gates).to_string())),
            ("wiring", slice.map(|slice| json!(slice.wiring_failing).to_string())),
            (
                "proof",
                slice.and_then(|slice| Some(proof::of(self.agent.layout(), slice)?.to_string())),
            ),
            ("rama", branch),
            ("contexto", Some(self.context(situation))),
            (
                "grafo",
                Some(or_dash(
                    situation.hub.context.graph_version.map(|version| format!("v{version}")),
                )),
            ),
            ("lease", Some(or_dash(situation.hub.lease.expires_at.clone()) + lost)),
            ("cola", Some(format!("{} evento(s)", queue.pending))),
            ("rechazados", refused.or(Some("ninguno".to_owned()))),
            ("nudges", Some(json!(situation.work.nudges).to_string())),
        ])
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
