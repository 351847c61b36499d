//! Ops that ask the hub directly, and are never queued.

use serde_json::{Value, json};
use trycore_base::{files, loose, text};
use trycore_proto::slice::ReleaseGate;

use super::claim::unqueued;
use super::op::Outcome;
use super::{Code, Done, Invocation, Stop};
use crate::link::{Link, encode};
use crate::settings::Mode;

const MAX_ASSET_CHARS: usize = 200_000;
const MAX_TITLE_CHARS: usize = 300;
const NOT_SENT: &str = "it was not recorded";

impl Invocation {
    pub(super) async fn propose_asset(&mut self, type_key: &str, path: &str, whole: &str) -> Done {
        let content = text::cut(whole, MAX_ASSET_CHARS);
        if content != whole {
            self.notes
                .push(format!("{path} was cut at the hub's limit of {MAX_ASSET_CHARS} characters"));
        }
        self.prepare_for_hub().await?;
        if self.caller.resent {
            return Err(Code::Failed.because("the daemon restarted, so the outcome is unknown. Ask a person whether the hub has the proposal."));
        }
        let link = self.link().await?;
        let project = project_path(&link)?;
        let body = json!({ "path": path, "type_key": type_key, "content": content });
        post(&link, &format!("{project}/context/agent-proposals"), body)
            .await
            .map(|reply| self.report(&reply, files::pretty(&reply)))
    }

    /// The request's id makes it one proposal, however often it is sent.
    pub(super) async fn propose_epic(
        &self,
        title: &str,
        objective: String,
        depends_on: &[String],
    ) -> Done {
        self.prepare_for_hub().await?;
        let link = self.link().await?;
        let body = json!({
            "client_event_id": self.request.id,
            "title": text::line(title, MAX_TITLE_CHARS),
            "objective": objective,
            "layer": "BUSINESS",
            "files_scope": [],
            "depends_on": depends_on,
            "stories": [],
        });
        let path = format!("{}/agent/epic-proposals", project_path(&link)?);
        let reply = post(&link, &path, body).await?;
        let id = loose::text(&reply["id"]).unwrap_or_default();
        Ok(self
            .report(&reply, format!("Proposal {id} waits for a person. Go on with your own work.")))
    }

    /// Never fails: a session goes on with the context that it has.
    pub(super) async fn sync(&mut self) -> String {
        if let Err(stop) = self.prepare_for_hub().await {
            return format!("Not synced. {}", stop.message);
        }
        match self.agent.sync().await {
            Ok(report) => {
                self.notes.extend(report.notes);
                if report.changed.is_empty() && report.from_hash == report.to_hash {
                    return "Context: up to date.".to_owned();
                }
                let [from, to] = [report.from_hash, report.to_hash]
                    .map(|hash| hash.unwrap_or("none".to_owned()));
                format!(
                    "Context: {} changed, from {from} to {to}.",
                    text::count(report.changed.len(), "file")
                )
            }
            Err(error) => {
                self.notes.push(error.to_string());
                "Context: the lock is as it was.".to_owned()
            }
        }
    }

    pub(super) async fn release_verdict(
        &self,
        line: String,
        gate: ReleaseGate,
        result: Outcome,
        evidence: String,
    ) -> Done {
        let Some(link) = self.release_link().await? else { return Ok(unsent()) };
        let status = result.to_string();
        let verdict = status.to_uppercase();
        let body = json!({ "release_line": line, "gate": gate, "status": status, "verdict": verdict, "evidence": evidence });
        let reply = post(&link, &format!("/releases/{}/verdicts", encode(&line)), body).await?;
        let state =
            loose::text(&reply["release_status"]).map(|state| format!(" The release is {state}."));
        let closer = loose::text(&reply["closed_by"]).map(|closer| format!(" Closed by {closer}."));
        Ok(format!(
            "{line}, gate {gate}: {result}.{}{}",
            state.unwrap_or_default(),
            closer.unwrap_or_default()
        ))
    }

    pub(super) async fn front_integration(
        &self,
        id: String,
        merge_status: String,
        resmoke: Option<String>,
        evidence: String,
    ) -> Done {
        let Some(link) = self.release_link().await? else { return Ok(unsent()) };
        let agent_key = link.credentials.agent_key.as_deref();
        let agent_key = agent_key
            .ok_or_else(|| Code::Refused.because("the hub has not told us this agent's key"))?;
        let path = format!("/fronts/{}/members/{}/integration", encode(&id), encode(agent_key));
        let re_smoke = json!({ "status": resmoke.unwrap_or_default(), "evidence": evidence });
        post(&link, &path, json!({ "merge_status": merge_status, "re_smoke": re_smoke })).await?;
        Ok(format!("Front {id}: {merge_status}."))
    }

    /// None in dual mode, which sends no release acts.
    async fn release_link(&self) -> Result<Option<Link>, Stop> {
        self.prepare_for_hub().await?;
        if self.mode() == Mode::Dual { Ok(None) } else { self.link().await.map(Some) }
    }

    async fn link(&self) -> Result<Link, Stop> {
        self.agent.link().await.map_err(|setback| unqueued(NOT_SENT, &setback.into(), &[]))
    }
}

pub(super) fn close_hint(line: &str) -> String {
    format!(
        "An agent does not close {line}. Once its six gates pass, a person closes it at the hub \
         (some hubs do so by themselves)."
    )
}

fn project_path(link: &Link) -> Result<String, Stop> {
    link.project_path()
        .ok_or_else(|| Code::Refused.because("the hub has not told us the project's id"))
}

async fn post(link: &Link, path: &str, body: Value) -> Result<Value, Stop> {
    link.post(path, body).await.map_err(|fault| unqueued(NOT_SENT, &fault, &[409, 422]))
}

fn unsent() -> String {
    "In dual mode this is not sent: build-state.json decides.".to_owned()
}
