//! The Agent Client Protocol, version 1, which several CLIs speak themselves.

mod call;
mod choices;
mod gemini;
pub mod opencode;
mod plugin;
mod reading;
mod vendor;

use std::collections::HashMap;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT, ContentBlock,
    PermissionOptionKind, RequestPermissionOutcome, SessionUpdate, StopReason, ToolCallStatus,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::rpc::{Incoming, Peer};
use super::{Driver, Effect, Effects, Launch, owned, text};
use crate::error::Fault;
use crate::{Decision, Dialect, ErrorClass, Opened, SessionSpec, Stop, Update, Usage};
use call::ToolCall;
use choices::{Choices, Setting};
use reading::read;
use vendor::Vendor;

#[derive(Clone, Copy)]
enum Call {
    Initialize,
    Session,
    Set(Setting),
    Prompt,
}

pub struct Acp {
    spec: SessionSpec,
    vendor: Vendor,
    /// Until it is sent. Updates that come before then replay an earlier turn.
    prompt: Option<String>,
    peer: Peer<Call>,
    session_id: String,
    choices: Choices,
    /// Those under way. Each update to one holds only what has changed.
    calls: HashMap<acp::ToolCallId, ToolCall>,
    cost_before_usd: Option<f64>,
    usage: Usage,
}

impl Acp {
    pub fn new(spec: &SessionSpec, prompt: &str, launch: &mut Launch) -> Result<Acp, Fault> {
        Ok(Acp {
            spec: spec.clone(),
            vendor: Vendor::configure(spec, launch)?,
            prompt: Some(prompt.to_owned()),
            peer: Peer::standard(),
            session_id: spec.resume.clone().unwrap_or_default(),
            choices: Choices::default(),
            calls: HashMap::new(),
            cost_before_usd: spec.cost_before_usd(),
            usage: Usage::default(),
        })
    }

    fn request(&mut self, call: Call, method: &str, params: impl Serialize) -> Value {
        // Only a folder whose name is not Unicode could fail, and the agent then refuses the call.
        self.peer.request(call, method, serde_json::to_value(params).unwrap_or_default())
    }

    fn answered(&mut self, call: Call, result: &Value, effects: &mut Effects) -> Result<(), Fault> {
        match call {
            Call::Initialize => self.open_session(read("greeting", result)?, effects),
            Call::Session => {
                if self.spec.resume.is_none() {
                    let session: acp::NewSessionResponse = read("session", result)?;
                    self.session_id = session.session_id.to_string();
                }
                self.choices = Choices::announced(result)?;
                self.set_up(effects)
            }
            Call::Set(setting) => {
                let wanted = self.wanted(setting).unwrap_or_default().to_owned();
                self.choices.confirm(setting, &wanted, result)?;
                self.set_up(effects)
            }
            Call::Prompt => {
                self.end(result, effects);
                Ok(())
            }
        }
    }

    fn open_session(
        &mut self,
        agent: acp::InitializeResponse,
        effects: &mut Effects,
    ) -> Result<(), Fault> {
        if let Some(info) = agent.agent_info {
            effects.push(Effect::Version(info.version));
        }
        if agent.protocol_version != ProtocolVersion::V1 {
            let theirs = agent.protocol_version;
            return Err(Fault::unavailable(format!("it speaks ACP {theirs}, not 1")));
        }
        let (can, folder) = (agent.agent_capabilities, self.spec.folder.clone());
        effects.send(match self.spec.resume.clone() {
            None => {
                self.request(Call::Session, AGENT.session_new, acp::NewSessionRequest::new(folder))
            }
            Some(id) if can.session_capabilities.resume.is_some() => {
                let params = acp::ResumeSessionRequest::new(id, folder);
                self.request(Call::Session, AGENT.session_resume, params)
            }
            Some(id) if can.load_session => {
                let params = acp::LoadSessionRequest::new(id, folder);
                self.request(Call::Session, AGENT.session_load, params)
            }
            Some(_) => {
                let remedy = "Start a new session.";
                return Err(Fault::unavailable("it cannot resume a session").remedy(remedy));
            }
        });
        Ok(())
    }

    fn wanted(&self, setting: Setting) -> Option<&str> {
        match setting {
            Setting::Model => self.vendor.model.as_deref(),
            Setting::Effort => self.spec.effort.as_deref(),
        }
    }

    /// Changes the next setting that differs, and with none left sends the prompt. The model
    /// goes first, since it decides which efforts there are.
    fn set_up(&mut self, effects: &mut Effects) -> Result<(), Fault> {
        for setting in [Setting::Model, Setting::Effort] {
            let Some(wanted) = self.wanted(setting) else { continue };
            if let Some((method, params)) =
                self.choices.change(&self.session_id, setting, wanted)?
            {
                effects.send(self.request(Call::Set(setting), method, params));
                return Ok(());
            }
        }
        let model = self.choices.current(Setting::Model).map(str::to_owned);
        effects.tell(Update::Opened(Opened {
            session_id: self.session_id.clone(),
            api_key_source: self.vendor.key_source(&self.spec, model.as_deref()),
            endpoint: self.vendor.endpoint(&self.spec, model.as_deref()),
            model,
            ..Opened::default()
        }));
        if self.spec.effort.is_some() && self.choices.current(Setting::Effort).is_none() {
            effects.note("this model has no effort to set");
        }
        effects.note(self.choices.describe_modes());
        effects.note(&self.vendor.unasked);
        let prompt = self.prompt.take().into_iter().map(ContentBlock::from).collect();
        let params = acp::PromptRequest::new(self.session_id.clone(), prompt);
        effects.send(self.request(Call::Prompt, AGENT.session_prompt, params));
        Ok(())
    }

    fn updated(&mut self, update: SessionUpdate, effects: &mut Effects) {
        match update {
            SessionUpdate::UsageUpdate(usage) => self.priced(usage, effects),
            _ if self.prompt.is_some() => {}
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(content) = chunk.content {
                    effects.say(&content.text);
                }
            }
            SessionUpdate::ToolCall(call) => self.progressed(&call.into(), effects),
            SessionUpdate::ToolCallUpdate(update) => self.progressed(&update, effects),
            _ => {}
        }
    }

    fn progressed(&mut self, update: &acp::ToolCallUpdate, effects: &mut Effects) {
        let (id, status) = (&update.tool_call_id, update.fields.status);
        self.track(update, status != Some(ToolCallStatus::Pending), effects);
        if let Some(end @ (ToolCallStatus::Completed | ToolCallStatus::Failed)) = status {
            self.calls.remove(id);
            let failed = end == ToolCallStatus::Failed;
            effects.tell(Update::ToolEnded { id: id.to_string(), failed });
        }
    }

    /// A call is announced once it `has_begun`: until then its input may still be streaming.
    fn track(
        &mut self,
        update: &acp::ToolCallUpdate,
        has_begun: bool,
        effects: &mut Effects,
    ) -> &ToolCall {
        let id = &update.tool_call_id;
        let call = self.calls.entry(id.clone()).or_default();
        call.absorb(&update.fields);
        if has_begun && !std::mem::replace(&mut call.is_announced, true) {
            let title = call.request(&self.spec).action.to_string();
            effects.tell(Update::Tool { id: id.to_string(), title });
        }
        call
    }

    /// The cost is the whole session's.
    fn priced(&mut self, usage: acp::UsageUpdate, effects: &mut Effects) {
        let Some(cost) = usage.cost.filter(|cost| cost.currency == "USD") else { return };
        // OpenCode reports 0 for a model whose price it does not know.
        let is_unpriced = cost.amount == 0.0 && usage.used > 0;
        if self.prompt.is_some() {
            self.cost_before_usd = Some(cost.amount);
        } else if !(is_unpriced && self.spec.agent.dialect == Dialect::OpenCode) {
            self.usage.cost_usd =
                self.cost_before_usd.map(|before| (cost.amount - before).max(0.0));
            effects.tell(Update::Usage(self.usage));
        }
    }

    fn asked(&mut self, id: &Value, asked: &acp::RequestPermissionRequest, effects: &mut Effects) {
        // Never an "always": the agent would stop asking.
        let kinds = [PermissionOptionKind::AllowOnce, PermissionOptionKind::RejectOnce];
        let [allow, deny] = kinds.map(|kind| {
            asked.options.iter().find(|option| option.kind == kind).map(|option| &option.option_id)
        });
        let ticket = json!({ "id": id, "allow": allow, "deny": deny });
        let request = self.track(&asked.tool_call, true, effects).clone().request(&self.spec);
        effects.push(Effect::Ask { request, ticket });
    }

    /// Read member by member, so that a reason which the protocol lacks does not lose the usage.
    fn end(&mut self, result: &Value, effects: &mut Effects) {
        if let Ok(usage) = read::<acp::Usage>("usage", &result["usage"]) {
            let cached = usage.cached_read_tokens.unwrap_or_default();
            // Gemini CLI counts the cached tokens among its input.
            let twice = if self.spec.agent.dialect == Dialect::Gemini { cached } else { 0 };
            self.usage.input_tokens = usage.input_tokens.saturating_sub(twice);
            self.usage.cached_tokens = cached;
            self.usage.output_tokens = usage.output_tokens;
        }
        effects.tell(Update::Usage(self.usage));
        effects.push(Effect::Ended(match read("reason", &result["stopReason"]) {
            Ok(StopReason::EndTurn) => Stop::Completed,
            Ok(StopReason::Cancelled) => Stop::Cancelled,
            _ => Stop::CutShort,
        }));
    }

    fn outcome(&self, ticket: &Value, option: &Value) -> Value {
        let chosen = owned(option).map(acp::SelectedPermissionOutcome::new);
        let outcome =
            chosen.map_or(RequestPermissionOutcome::Cancelled, RequestPermissionOutcome::Selected);
        self.peer.reply(&ticket["id"], json!(acp::RequestPermissionResponse::new(outcome)))
    }
}

impl Driver for Acp {
    fn begin(&mut self, effects: &mut Effects) {
        let client = acp::Implementation::new("trycore", env!("CARGO_PKG_VERSION"));
        let params = acp::InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        effects.send(self.request(Call::Initialize, AGENT.initialize, params));
    }

    fn receive(&mut self, message: &Value, effects: &mut Effects) -> Result<(), Fault> {
        match self.peer.sort(message)? {
            Incoming::Result(call, result) => self.answered(call, result, effects)?,
            Incoming::Error(call, error) => return Err(fault(call, error)),
            Incoming::Request { id, method, params }
                if method == CLIENT.session_request_permission =>
            {
                self.asked(id, &read("question", params)?, effects);
            }
            // OpenCode asks us to write a file though we never offered to, then writes it itself.
            Incoming::Request { id, method, .. } => effects.send(self.peer.refuse(id, method)),
            Incoming::Notification { method, params } if method == CLIENT.session_update => {
                // The protocol gains kinds of update, and agents have their own.
                if let Ok(news) = read::<acp::SessionNotification>("update", params) {
                    self.updated(news.update, effects);
                }
            }
            Incoming::Notification { .. } => {}
        }
        Ok(())
    }

    fn answer(&self, ticket: &Value, decision: &Decision) -> Value {
        self.outcome(ticket, &ticket[if decision.allows() { "allow" } else { "deny" }])
    }

    fn withdraw(&self, ticket: &Value) -> Value {
        self.outcome(ticket, &Value::Null)
    }

    fn interrupt(&mut self) -> Option<Value> {
        let params = acp::CancelNotification::new(self.session_id.clone());
        let cancel = json!({ "method": AGENT.session_cancel, "params": params });
        self.prompt.is_none().then(|| self.peer.envelop(cancel))
    }
}

fn fault(call: Call, error: &Value) -> Fault {
    let message = text(&error["message"]).trim_start_matches("Internal error: ");
    let words = match owned(&error["data"]["details"]) {
        Some(details) => format!("{message}: {details}"),
        None => message.to_owned(),
    };
    match call {
        _ if error["code"] == i32::from(acp::ErrorCode::AuthRequired) => {
            Fault::new(ErrorClass::Auth, words)
        }
        Call::Initialize => Fault::protocol(words),
        Call::Session => Fault::unopened(words),
        Call::Set(setting) => setting.refusal(words),
        // Gemini CLI gives the HTTP status as the code. OpenCode gives only the provider's words.
        Call::Prompt => Fault::provider(error["code"].as_u64(), &words),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Catalogue, Environment};

    #[test]
    fn cached_tokens_count_once_and_outlive_an_unknown_reason() {
        for (id, uncached) in [("gemini", 100), ("kilo", 1000)] {
            let cli = Catalogue::built_in().get(id).unwrap().clone();
            let spec = SessionSpec::new(cli, "/".into(), Environment::default());
            let mut launch = Launch { args: Vec::new(), environment: Environment::default() };
            let mut acp = Acp::new(&spec, "", &mut launch).unwrap();
            let usage = json!({ "inputTokens": 1000, "cachedReadTokens": 900, "outputTokens": 1 });
            acp.end(&json!({ "stopReason": "tired", "usage": usage }), &mut Effects::default());
            assert_eq!((acp.usage.input_tokens, acp.usage.cached_tokens), (uncached, 900));
        }
    }
}
