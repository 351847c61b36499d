//! Codex: `codex app-server`.

mod report;

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use trycore_base::process::Secret;

use super::rpc::{Incoming, Peer};
use super::{Driver, Effect, Effects, KEY_VARIABLE, Launch, absolute, owned, text};
use crate::error::Fault;
use crate::{Action, Decision, Opened, Request, SessionSpec, Stop, Update, Usage};

const OPENAI_URL: &str = "https://api.openai.com/v1";
const ELICITATION: &str = "mcpServer/elicitation/request";
const UNASKED: &str = "without asking, it runs what its own execpolicy rules allow, searches the \
                       web if that is on, and calls MCP tools that need no approval";

#[derive(Clone, Copy)]
enum Call {
    Initialize,
    Account,
    Config,
    Thread,
    Turn,
    Interrupt,
}

pub struct Codex {
    spec: SessionSpec,
    prompt: String,
    peer: Peer<Call>,
    api_key_source: Option<String>,
    config: Value,
    thread_id: String,
    turn_id: Option<String>,
    /// A request to approve a file change has no path: it names an item that came before.
    edits: HashMap<String, Action>,
    /// The message that is being streamed, unless a tool call has followed it.
    message_id: Option<String>,
    /// The thread's tokens before this turn.
    earlier: Usage,
    quota_resets_at: Option<Timestamp>,
}

impl Codex {
    pub fn new(spec: &SessionSpec, prompt: &str, launch: &mut Launch) -> Codex {
        if spec.base_url.is_some() || spec.key.is_some() {
            define_provider(spec, launch);
        }
        Codex {
            spec: spec.clone(),
            prompt: prompt.to_owned(),
            peer: Peer::bare(),
            api_key_source: None,
            config: Value::Null,
            thread_id: String::new(),
            turn_id: None,
            edits: HashMap::new(),
            message_id: None,
            earlier: Usage::default(),
            quota_resets_at: None,
        }
    }

    fn answered(&mut self, call: Call, result: &Value, effects: &mut Effects) -> Result<(), Fault> {
        match call {
            Call::Initialize => {
                if let Some(version) = report::version(result) {
                    effects.push(Effect::Version(version));
                }
                effects.send(json!({ "method": "initialized" }));
                effects.send(self.peer.request(Call::Account, "account/read", json!({})));
            }
            Call::Account => {
                self.api_key_source = report::account(result)?;
                let params = json!({ "cwd": self.spec.folder.to_string_lossy() });
                effects.send(self.peer.request(Call::Config, "config/read", params));
            }
            Call::Config => {
                self.config = result["config"].clone();
                effects.send(self.open_thread());
            }
            Call::Thread => self.start_turn(result, effects)?,
            Call::Turn => self.turn_id = owned(&result["turn"]["id"]),
            Call::Interrupt => {}
        }
        Ok(())
    }

    /// It names no `cwd`, which is the process's anyway: given one, Codex would mark the
    /// repository as trusted in the person's `config.toml`.
    fn open_thread(&mut self) -> Value {
        let mut params = json!({
            "approvalPolicy": "untrusted",
            "approvalsReviewer": "user",
            "sandbox": "workspace-write",
            "model": self.spec.model,
        });
        let Some(thread_id) = &self.spec.resume else {
            return self.peer.request(Call::Thread, "thread/start", params);
        };
        params["threadId"] = json!(thread_id);
        params["excludeTurns"] = json!(true);
        self.peer.request(Call::Thread, "thread/resume", params)
    }

    fn start_turn(&mut self, thread: &Value, effects: &mut Effects) -> Result<(), Fault> {
        let no_id = || Fault::protocol("it opened a thread with no id");
        self.thread_id = owned(&thread["thread"]["id"]).ok_or_else(no_id)?;
        let provider = &self.config["model_providers"][text(&thread["modelProvider"])];
        let endpoint = owned(&provider["base_url"])
            .or_else(|| owned(&self.config["openai_base_url"]))
            .or_else(|| self.spec.environment.get("OPENAI_BASE_URL").map(str::to_owned));
        effects.tell(Update::Opened(Opened {
            session_id: self.thread_id.clone(),
            model: owned(&thread["model"]),
            api_key_source: owned(&provider["env_key"]).or(self.api_key_source.take()),
            endpoint: endpoint.filter(|url| url != OPENAI_URL),
            ..Opened::default()
        }));
        effects.note(report::policy(thread, &self.config));
        effects.note(UNASKED);
        let params = json!({
            "threadId": self.thread_id,
            "input": [{ "type": "text", "text": self.prompt }],
            "cwd": self.spec.folder.to_string_lossy(),
            "effort": self.spec.effort,
        });
        effects.send(self.peer.request(Call::Turn, "turn/start", params));
        Ok(())
    }

    fn asked(&mut self, id: &Value, method: &str, params: &Value, effects: &mut Effects) {
        let item = text(&params["itemId"]);
        let (tool, action) = match method {
            "item/commandExecution/requestApproval" => ("command", report::command(params)),
            "item/fileChange/requestApproval" => ("apply_patch", self.edits.remove(item)),
            ELICITATION => ("mcp", owned(&params["message"]).map(|title| Action::Other { title })),
            _ => return effects.send(self.peer.refuse(id, method)),
        };
        let title = owned(&params["reason"]).unwrap_or_else(|| tool.to_owned());
        let request = Request {
            tool: tool.to_owned(),
            action: action.unwrap_or(Action::Other { title }),
            cwd: absolute(&self.spec.folder, text(&params["cwd"])),
        };
        effects.push(Effect::Ask { request, ticket: json!({ "id": id, "method": method }) });
    }

    fn notified(
        &mut self,
        method: &str,
        params: &Value,
        effects: &mut Effects,
    ) -> Result<(), Fault> {
        // Subagents have threads of their own.
        let is_ours = params["threadId"] == self.thread_id.as_str();
        match method {
            "item/started" => self.item_started(&params["item"], effects),
            "item/completed" => self.item_completed(&params["item"], effects),
            "warning" => effects.note(text(&params["message"])),
            "account/rateLimits/updated" => {
                self.quota_resets_at = report::quota_reset(&params["rateLimits"]);
            }
            _ if !is_ours => {}
            "turn/started" => self.turn_id = owned(&params["turn"]["id"]),
            "item/agentMessage/delta" => {
                let id = text(&params["itemId"]);
                if self.message_id.replace(id.to_owned()).is_some_and(|last| last != id) {
                    effects.say("\n\n");
                }
                effects.say(text(&params["delta"]));
            }
            // Its `last` is repeated after an interrupt, so only `total` can be trusted.
            "thread/tokenUsage/updated" => {
                let total = &params["tokenUsage"]["total"];
                match owned(&params["turnId"]) == self.turn_id {
                    true => effects.tell(Update::Usage(report::usage(total, self.earlier))),
                    false => self.earlier = report::usage(total, Usage::default()),
                }
            }
            "error" if params["willRetry"] == true => {
                effects.push(Effect::Retrying(self.fault(&params["error"])));
            }
            "turn/completed" => {
                effects.push(Effect::Ended(match text(&params["turn"]["status"]) {
                    "completed" => Stop::Completed,
                    "interrupted" => Stop::Cancelled,
                    _ => return Err(self.fault(&params["turn"]["error"])),
                }))
            }
            _ => {}
        }
        Ok(())
    }

    fn item_started(&mut self, item: &Value, effects: &mut Effects) {
        let Some(action) = self.action(item) else { return };
        let id = text(&item["id"]).to_owned();
        self.message_id = None;
        effects.tell(Update::Tool { id: id.clone(), title: action.to_string() });
        if matches!(action, Action::Edit { .. }) {
            self.edits.insert(id, action);
        }
    }

    fn item_completed(&mut self, item: &Value, effects: &mut Effects) {
        if self.action(item).is_some() {
            let id = text(&item["id"]).to_owned();
            self.edits.remove(&id);
            let failed = matches!(text(&item["status"]), "failed" | "declined");
            effects.tell(Update::ToolEnded { id, failed });
        }
    }

    fn action(&self, item: &Value) -> Option<Action> {
        report::tool_call(item, &self.spec.folder)
    }

    fn fault(&self, error: &Value) -> Fault {
        report::fault(error).resetting_at(self.quota_resets_at)
    }

    fn verdict(&self, ticket: &Value, verdict: &str) -> Value {
        let member = if ticket["method"] == ELICITATION { "action" } else { "decision" };
        self.peer.reply(&ticket["id"], json!({ member: verdict }))
    }
}

impl Driver for Codex {
    fn begin(&mut self, effects: &mut Effects) {
        // A command's output would otherwise come twice, and count twice as a flood.
        let unwanted = ["item/commandExecution/outputDelta", "turn/diff/updated"];
        let capabilities = json!({ "optOutNotificationMethods": unwanted });
        let client = json!({ "name": "trycore", "version": env!("CARGO_PKG_VERSION") });
        let params = json!({ "clientInfo": client, "capabilities": capabilities });
        effects.send(self.peer.request(Call::Initialize, "initialize", params));
    }

    fn receive(&mut self, message: &Value, effects: &mut Effects) -> Result<(), Fault> {
        match self.peer.sort(message)? {
            Incoming::Result(call, result) => self.answered(call, result, effects),
            // The first two only inform the log, and a turn may end just before its interrupt.
            Incoming::Error(call @ (Call::Account | Call::Config | Call::Interrupt), _) => {
                self.answered(call, &Value::Null, effects)
            }
            Incoming::Error(Call::Thread, error) => Err(Fault::unopened(text(&error["message"]))),
            Incoming::Error(_, error) => Err(Fault::protocol(text(&error["message"]))),
            Incoming::Request { id, method, params } => {
                self.asked(id, method, params, effects);
                Ok(())
            }
            Incoming::Notification { method, params } => self.notified(method, params, effects),
        }
    }

    fn answer(&self, ticket: &Value, decision: &Decision) -> Value {
        self.verdict(ticket, if decision.allows() { "accept" } else { "decline" })
    }

    fn withdraw(&self, ticket: &Value) -> Value {
        self.verdict(ticket, "cancel")
    }

    fn interrupt(&mut self) -> Option<Value> {
        let params = json!({ "threadId": self.thread_id, "turnId": self.turn_id.as_ref()? });
        Some(self.peer.request(Call::Interrupt, "turn/interrupt", params))
    }
}

fn define_provider(spec: &SessionSpec, launch: &mut Launch) {
    let settings = [
        ("model_provider", Some("trycore")),
        ("model_providers.trycore.name", Some("trycore")),
        ("model_providers.trycore.base_url", spec.base_url.as_deref().or(Some(OPENAI_URL))),
        ("model_providers.trycore.env_key", spec.key.as_ref().map(|_| KEY_VARIABLE)),
    ];
    for (name, value) in settings {
        // A JSON string is a TOML string too.
        launch.flag("config", value.map(|value| format!("{name}={}", json!(value))));
    }
    launch.variable(KEY_VARIABLE, spec.key.as_ref().map(Secret::expose));
}
