//! Claude Code: `claude -p`, with stream-json both ways and permissions over stdio.

mod launch;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Driver, Effect, Effects, Launch, absolute, change, count, items, owned, text};
use crate::error::Fault;
use crate::{Action, Decision, ErrorClass, Opened, Request, SessionSpec, Stop, Update, Usage};

const UNASKED: &str = "without asking, it reads files in the folder and starts subagents, which \
                       ask as it does; hooks in its settings run";
const HANDSHAKE_ID: &str = "handshake";

pub struct Claude {
    folder: PathBuf,
    shell: Option<PathBuf>,
    session_id: String,
    endpoint: Option<String>,
    /// Until it is sent.
    prompt: Option<String>,
    has_budget: bool,
    is_open: bool,
    /// Whether the text of the block under way has come as deltas.
    streamed: bool,
    /// A background subagent makes one prompt yield several results. The turn is over when the
    /// CLI says that it is idle, if it reports its state at all.
    reports_state: bool,
    has_result: bool,
    /// The CLI's own name for the API error that its result is about to report.
    api_error: String,
    quota_resets_at: Option<Timestamp>,
    cost_before_usd: Option<f64>,
    /// As of the last result.
    settled: Usage,
    /// The tokens streamed since.
    pending: Usage,
}

impl Claude {
    pub fn new(spec: &SessionSpec, prompt: &str, launch: &mut Launch) -> Claude {
        let session_id = spec.resume.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        launch::configure(spec, &session_id, launch);
        Claude {
            folder: spec.folder.clone(),
            shell: spec.shell.clone(),
            session_id,
            endpoint: launch.environment.get("ANTHROPIC_BASE_URL").map(str::to_owned),
            prompt: Some(prompt.to_owned()),
            has_budget: spec.ceiling.usd.is_some(),
            is_open: false,
            streamed: false,
            reports_state: false,
            has_result: false,
            api_error: String::new(),
            quota_resets_at: None,
            cost_before_usd: spec.cost_before_usd(),
            settled: Usage::default(),
            pending: Usage::default(),
        }
    }

    fn greeted(&mut self, response: &Value, effects: &mut Effects) {
        if let Some(version) = owned(&response["response"]["claude_code_version"]) {
            effects.push(Effect::Version(version));
        }
        if let Some(prompt) = self.prompt.take() {
            effects.note(UNASKED);
            effects
                .send(json!({ "type": "user", "message": { "role": "user", "content": prompt } }));
        }
    }

    fn system(&mut self, message: &Value, effects: &mut Effects) {
        match text(&message["subtype"]) {
            "init" if self.is_open => effects.say("\n\n"),
            "init" => self.open(message, effects),
            "session_state_changed" if message["state"] == "idle" && self.has_result => {
                effects.push(Effect::Ended(Stop::Completed));
            }
            "session_state_changed" => self.reports_state = true,
            "api_retry" => {
                let status = message["error_status"].as_u64();
                let heard = status.map_or("no answer".into(), |status| format!("status {status}"));
                let words = format!("{heard} from the provider ({})", text(&message["error"]));
                effects.push(Effect::Retrying(self.api_fault(status, &words)));
            }
            _ => {}
        }
    }

    fn open(&mut self, init: &Value, effects: &mut Effects) {
        self.is_open = true;
        if let Some(version) = owned(&init["claude_code_version"]) {
            effects.push(Effect::Version(version));
        }
        let elsewhere = init["served_by_anthropic"] == false;
        let elsewhere = elsewhere.then(|| "not Anthropic's, by Claude Code's settings".to_owned());
        effects.tell(Update::Opened(Opened {
            session_id: owned(&init["session_id"]).unwrap_or_else(|| self.session_id.clone()),
            model: owned(&init["model"]),
            api_key_source: owned(&init["apiKeySource"])
                .map(|source| if source == "none" { "login".to_owned() } else { source }),
            endpoint: self.endpoint.take().or(elsewhere),
            ..Opened::default()
        }));
        effects.note(format!("permission mode {}, from our flag", text(&init["permissionMode"])));
    }

    fn stream_event(&mut self, event: &Value, effects: &mut Effects) {
        let usage = &event["usage"];
        if let Some(delta) = event["delta"]["text"].as_str() {
            self.streamed = true;
            effects.say(delta);
        } else if usage.is_object() {
            let input = count(&usage["input_tokens"]);
            let reply = Usage {
                input_tokens: input.saturating_add(count(&usage["cache_creation_input_tokens"])),
                cached_tokens: count(&usage["cache_read_input_tokens"]),
                output_tokens: count(&usage["output_tokens"]),
                cost_usd: None,
            };
            self.pending = self.pending + reply;
            effects.tell(Update::Usage(self.settled + self.pending));
        }
    }

    fn content(&mut self, message: &Value, effects: &mut Effects) {
        if let Some(error) = owned(&message["error"]) {
            // Its text is the error's, which the result repeats.
            self.api_error = error;
            return;
        }
        let is_answer = message["type"] == "assistant" && message["parent_tool_use_id"].is_null();
        for block in items(&message["message"]["content"]) {
            match text(&block["type"]) {
                "text" if is_answer && !std::mem::take(&mut self.streamed) => {
                    effects.say(text(&block["text"]));
                }
                "tool_use" => effects.tell(Update::Tool {
                    id: text(&block["id"]).to_owned(),
                    title: action(&self.folder, text(&block["name"]), &block["input"]).to_string(),
                }),
                "tool_result" => effects.tell(Update::ToolEnded {
                    id: text(&block["tool_use_id"]).to_owned(),
                    failed: block["is_error"] == true,
                }),
                _ => {}
            }
        }
    }

    fn control(&self, message: &Value, effects: &mut Effects) {
        let (id, request) = (&message["request_id"], &message["request"]);
        if request["subtype"] != "can_use_tool" {
            let error = json!({ "subtype": "error", "request_id": id, "error": "not offered" });
            return effects.send(json!({ "type": "control_response", "response": error }));
        }
        let tool = text(&request["tool_name"]);
        let action = action(&self.folder, tool, &request["input"]);
        let input = self.shell.as_ref().and_then(|shell| launch::through(shell, &action, request));
        let request = Request { tool: tool.to_owned(), action, cwd: self.folder.clone() };
        effects.push(Effect::Ask { request, ticket: json!({ "id": id, "input": input }) });
    }

    fn result(&mut self, result: &Value, effects: &mut Effects) -> Result<(), Fault> {
        self.settle_usage(result);
        effects.tell(Update::Usage(self.settled));
        let stop = match (text(&result["subtype"]), text(&result["terminal_reason"])) {
            ("error_max_budget_usd", _) => Stop::Ceiling,
            (_, reason) if reason.starts_with("aborted") => Stop::Cancelled,
            ("error_max_turns", _) | (_, "hook_stopped") => Stop::CutShort,
            // An API error has the subtype "success" too.
            _ if result["is_error"] == true => return Err(self.failure(result)),
            _ if self.reports_state => {
                self.has_result = true;
                return Ok(());
            }
            _ => Stop::Completed,
        };
        effects.push(Effect::Ended(stop));
        Ok(())
    }

    /// `total_cost_usd` includes earlier processes of the session, so it is the second choice.
    fn settle_usage(&mut self, result: &Value) {
        let streamed = std::mem::take(&mut self.pending);
        let Some(models) = result["model_usage_since_last_result"].as_object() else {
            let cost = result["total_cost_usd"].as_f64().zip(self.cost_before_usd);
            let cost_usd = cost.map(|(total, before)| total - before);
            self.settled = Usage { cost_usd, ..self.settled + streamed };
            return;
        };
        self.settled.cost_usd.get_or_insert(0.0);
        for model in models.values() {
            let input = count(&model["inputTokens"]);
            let spent = Usage {
                input_tokens: input.saturating_add(count(&model["cacheCreationInputTokens"])),
                cached_tokens: count(&model["cacheReadInputTokens"]),
                output_tokens: count(&model["outputTokens"]),
                cost_usd: model["costUSD"].as_f64(),
            };
            self.settled = self.settled + spent;
        }
    }

    fn failure(&self, result: &Value) -> Fault {
        let errors = || items(&result["errors"]).map(text).collect::<Vec<_>>().join("; ");
        let words = owned(&result["result"]).unwrap_or_else(errors);
        match self.is_open {
            true => self.api_fault(result["api_error_status"].as_u64(), &words),
            false => Fault::unopened(words),
        }
    }

    fn api_fault(&self, status: Option<u64>, words: &str) -> Fault {
        let class = match self.api_error.as_str() {
            "authentication_failed" => ErrorClass::Auth,
            "rate_limit" | "billing_error" => ErrorClass::Quota,
            "model_not_found" => ErrorClass::InvalidModel,
            _ => ErrorClass::of_provider(status, words),
        };
        Fault::new(class, words).resetting_at(self.quota_resets_at)
    }
}

impl Driver for Claude {
    fn begin(&mut self, effects: &mut Effects) {
        // The answer has the version, which is then known before anything is spent.
        effects.send(control_request(HANDSHAKE_ID, "initialize"));
    }

    fn receive(&mut self, message: &Value, effects: &mut Effects) -> Result<(), Fault> {
        match message["type"].as_str() {
            Some("control_response") if message["response"]["request_id"] == HANDSHAKE_ID => {
                self.greeted(&message["response"], effects);
            }
            Some("system") => self.system(message, effects),
            Some("stream_event") if message["parent_tool_use_id"].is_null() => {
                self.stream_event(&message["event"], effects);
            }
            Some("assistant" | "user") => self.content(message, effects),
            Some("control_request") => self.control(message, effects),
            Some("rate_limit_event") if message["rate_limit_info"]["status"] == "rejected" => {
                let second = message["rate_limit_info"]["resetsAt"].as_i64();
                self.quota_resets_at = second.and_then(|at| Timestamp::from_second(at).ok());
            }
            Some("result") => self.result(message, effects)?,
            Some(_) => {}
            None => return Err(Fault::protocol(format!("a message has no type: {message}"))),
        }
        Ok(())
    }

    fn answer(&self, ticket: &Value, decision: &Decision) -> Value {
        let verdict = match decision {
            Decision::Allow { .. } if ticket["input"].is_object() => {
                json!({ "behavior": "allow", "updatedInput": ticket["input"] })
            }
            Decision::Allow { .. } => json!({ "behavior": "allow" }),
            Decision::Deny { reason, .. } => json!({ "behavior": "deny", "message": reason }),
        };
        control_response(ticket, verdict)
    }

    fn withdraw(&self, ticket: &Value) -> Value {
        control_response(ticket, json!({ "behavior": "deny", "message": "The turn is cancelled." }))
    }

    fn interrupt(&mut self) -> Option<Value> {
        self.prompt.is_none().then(|| control_request("interrupt", "interrupt"))
    }

    fn enforces_ceiling(&self) -> bool {
        self.has_budget
    }
}

fn action(folder: &Path, tool: &str, input: &Value) -> Action {
    let first = |keys: &[&str]| keys.iter().find_map(|key| owned(&input[key]));
    let paths = || Some(vec![absolute(folder, &first(&["file_path", "notebook_path", "path"])?)]);
    let known = match tool {
        "Bash" | "PowerShell" | "Monitor" => {
            first(&["command"]).map(|command| Action::Command { command })
        }
        "Edit" | "Write" | "NotebookEdit" => paths().map(|paths| {
            let changes = paths.iter().cloned().zip(change(input)).collect();
            Action::Edit { paths, changes }
        }),
        "Read" | "Grep" | "Glob" => paths().map(|paths| Action::Read { paths }),
        "WebFetch" | "WebSearch" => first(&["url", "query"]).map(|target| Action::Web { target }),
        _ => None,
    };
    known.unwrap_or_else(|| Action::Other { title: tool.to_owned() })
}

fn control_request(id: &str, subtype: &str) -> Value {
    json!({ "type": "control_request", "request_id": id, "request": { "subtype": subtype } })
}

fn control_response(ticket: &Value, response: Value) -> Value {
    let response =
        json!({ "subtype": "success", "request_id": ticket["id"], "response": response });
    json!({ "type": "control_response", "response": response })
}
