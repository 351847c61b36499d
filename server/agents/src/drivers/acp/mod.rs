//! The Agent Client Protocol, version 1, which several CLIs speak themselves.

mod call;
mod choices;
pub mod opencode;
mod vendor;

use std::collections::HashMap;

use serde_json::{Value, json};

use super::rpc::{Incoming, Peer, client_info};
use super::{Driver, Effect, Effects, Launch, count, items, owned, text};
use crate::error::Fault;
use crate::{Decision, Dialect, ErrorClass, Opened, SessionSpec, Stop, Update, Usage};
use call::ToolCall;
use choices::{Choices, Setting};
use vendor::Vendor;

const PROTOCOL_VERSION: u64 = 1;
const AUTH_REQUIRED: i64 = -32000;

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
    calls: HashMap<String, ToolCall>,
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

    fn answered(&mut self, call: Call, result: &Value, effects: &mut Effects) -> Result<(), Fault> {
        match call {
            Call::Initialize => self.open_session(result, effects),
            Call::Session => {
                self.session_id = owned(&result["sessionId"])
                    .or(self.spec.resume.clone())
                    .ok_or_else(|| Fault::protocol("it opened a session with no id"))?;
                self.choices = Choices::announced(result);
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

    fn open_session(&mut self, agent: &Value, effects: &mut Effects) -> Result<(), Fault> {
        if let Some(version) = owned(&agent["agentInfo"]["version"]) {
            effects.push(Effect::Version(version));
        }
        if agent["protocolVersion"] != PROTOCOL_VERSION {
            let theirs = &agent["protocolVersion"];
            return Err(Fault::unavailable(format!(
                "it speaks ACP {theirs}, not {PROTOCOL_VERSION}"
            )));
        }
        let can = &agent["agentCapabilities"];
        let method = match &self.spec.resume {
            None => "session/new",
            Some(_) if can["sessionCapabilities"]["resume"].is_object() => "session/resume",
            Some(_) if can["loadSession"] == true => "session/load",
            Some(_) => {
                let remedy = "Start a new session.";
                return Err(Fault::unavailable("it cannot resume a session").remedy(remedy));
            }
        };
        let mut params = json!({ "cwd": self.spec.folder.to_string_lossy(), "mcpServers": [] });
        if let Some(id) = &self.spec.resume {
            params["sessionId"] = json!(id);
        }
        effects.send(self.peer.request(Call::Session, method, params));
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
            if let Some((method, mut params)) = self.choices.change(setting, wanted)? {
                params["sessionId"] = json!(self.session_id);
                effects.send(self.peer.request(Call::Set(setting), method, params));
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
        let prompt = json!([{ "type": "text", "text": self.prompt.take() }]);
        let params = json!({ "sessionId": self.session_id, "prompt": prompt });
        effects.send(self.peer.request(Call::Prompt, "session/prompt", params));
        Ok(())
    }

    fn updated(&mut self, update: &Value, effects: &mut Effects) {
        match text(&update["sessionUpdate"]) {
            "usage_update" => self.priced(update, effects),
            _ if self.prompt.is_some() => {}
            "agent_message_chunk" => effects.say(text(&update["content"]["text"])),
            "tool_call" | "tool_call_update" => {
                let status = text(&update["status"]);
                self.track(update, status != "pending", effects);
                if matches!(status, "completed" | "failed") {
                    let id = text(&update["toolCallId"]).to_owned();
                    self.calls.remove(&id);
                    effects.tell(Update::ToolEnded { id, failed: status == "failed" });
                }
            }
            _ => {}
        }
    }

    /// A call is announced once it `has_begun`: until then its input may still be streaming.
    fn track(&mut self, update: &Value, has_begun: bool, effects: &mut Effects) -> &ToolCall {
        let id = text(&update["toolCallId"]).to_owned();
        let call = self.calls.entry(id.clone()).or_default();
        call.absorb(update);
        if has_begun && !std::mem::replace(&mut call.is_announced, true) {
            effects.tell(Update::Tool { id, title: call.request(&self.spec).action.to_string() });
        }
        call
    }

    /// The cost is the whole session's.
    fn priced(&mut self, update: &Value, effects: &mut Effects) {
        let cost = &update["cost"];
        let Some(total) = cost["amount"].as_f64().filter(|_| cost["currency"] == "USD") else {
            return;
        };
        // OpenCode reports 0 for a model whose price it does not know.
        let is_unpriced = total == 0.0 && count(&update["used"]) > 0;
        if self.prompt.is_some() {
            self.cost_before_usd = Some(total);
        } else if !(is_unpriced && self.spec.agent.dialect == Dialect::OpenCode) {
            self.usage.cost_usd = self.cost_before_usd.map(|before| (total - before).max(0.0));
            effects.tell(Update::Usage(self.usage));
        }
    }

    fn asked(&mut self, id: &Value, params: &Value, effects: &mut Effects) {
        // Never an "always": the agent would stop asking.
        let option = |kind: &str| {
            items(&params["options"]).find(|option| option["kind"] == kind).map(|o| &o["optionId"])
        };
        let ticket =
            json!({ "id": id, "allow": option("allow_once"), "deny": option("reject_once") });
        let request = self.track(&params["toolCall"], true, effects).clone().request(&self.spec);
        effects.push(Effect::Ask { request, ticket });
    }

    fn end(&mut self, result: &Value, effects: &mut Effects) {
        let usage = &result["usage"];
        self.usage.input_tokens = count(&usage["inputTokens"]);
        self.usage.cached_tokens = count(&usage["cachedReadTokens"]);
        self.usage.output_tokens = count(&usage["outputTokens"]);
        effects.tell(Update::Usage(self.usage));
        effects.push(Effect::Ended(match text(&result["stopReason"]) {
            "end_turn" => Stop::Completed,
            "cancelled" => Stop::Cancelled,
            _ => Stop::CutShort,
        }));
    }

    fn outcome(&self, ticket: &Value, option: &Value) -> Value {
        let outcome = match option {
            Value::Null => json!({ "outcome": "cancelled" }),
            option => json!({ "outcome": "selected", "optionId": option }),
        };
        self.peer.reply(&ticket["id"], json!({ "outcome": outcome }))
    }
}

impl Driver for Acp {
    fn begin(&mut self, effects: &mut Effects) {
        let params = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {},
            "clientInfo": client_info(),
        });
        effects.send(self.peer.request(Call::Initialize, "initialize", params));
    }

    fn receive(&mut self, message: &Value, effects: &mut Effects) -> Result<(), Fault> {
        match self.peer.sort(message)? {
            Incoming::Result(call, result) => self.answered(call, result, effects)?,
            Incoming::Error(call, error) => return Err(fault(call, error)),
            Incoming::Request { id, method: "session/request_permission", params } => {
                self.asked(id, params, effects);
            }
            // OpenCode asks us to write a file though we never offered to, then writes it itself.
            Incoming::Request { id, method, .. } => effects.send(self.peer.refuse(id, method)),
            Incoming::Notification { method: "session/update", params } => {
                self.updated(&params["update"], effects);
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
        let cancel =
            json!({ "method": "session/cancel", "params": { "sessionId": self.session_id } });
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
        _ if error["code"] == AUTH_REQUIRED => Fault::new(ErrorClass::Auth, words),
        Call::Initialize => Fault::protocol(words),
        Call::Session => Fault::unopened(words),
        Call::Set(setting) => setting.refusal(words),
        // Gemini CLI gives the HTTP status as the code. OpenCode gives only the provider's words.
        Call::Prompt => Fault::provider(error["code"].as_u64(), &words),
    }
}
