//! `fake-agent SCRIPT`: an ACP agent that follows a script of `agent_clis::fake`.

#![allow(clippy::unwrap_used)]

use std::fs::{self, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::{Act, Fake, Prompt, Prompts};

/// In place of a script, these make it one of the two processes of [`Act::Abandon`].
const PARENT: &str = "--parent";
const ORPHAN: &str = "--orphan";

/// Why a turn ends before its last act.
enum Early {
    Cancelled,
    Failed(Value),
}

struct Agent {
    script: Fake,
    log: Prompts,
    input: Receiver<Value>,
    session_id: String,
    model: String,
    cost_usd: f64,
    calls: u64,
}

fn main() {
    let path = env::args_os().nth(1).expect("usage: fake-agent SCRIPT");
    match path.to_str() {
        Some(PARENT) => return println!("{}", itself(ORPHAN).spawn().map(|o| o.id()).unwrap()),
        Some(ORPHAN) => return thread::sleep(Duration::from_mins(5)),
        _ => {}
    }
    let (sender, input) = mpsc::channel();
    thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            let _ = sender.send(serde_json::from_str(&line).unwrap());
        }
    });
    let mut agent = Agent {
        script: serde_json::from_slice(&fs::read(&path).unwrap()).unwrap(),
        log: Prompts::beside(path.as_ref()),
        input,
        session_id: uuid::Uuid::new_v4().to_string(),
        model: "m1".to_owned(),
        cost_usd: 0.0,
        calls: 0,
    };
    while let Ok(message) = agent.input.recv() {
        let Some(id) = message.get("id").filter(|_| message["method"].is_string()) else {
            continue;
        };
        send(match agent.serve(message["method"].as_str().unwrap(), &message["params"]) {
            Ok(result) => json!({ "id": id, "result": result }),
            Err(Early::Cancelled) => json!({ "id": id, "result": { "stopReason": "cancelled" } }),
            Err(Early::Failed(error)) => json!({ "id": id, "error": error }),
        });
    }
}

impl Agent {
    fn serve(&mut self, method: &str, params: &Value) -> Result<Value, Early> {
        let string = |value: &Value| value.as_str().unwrap().to_owned();
        match method {
            "initialize" => {
                self.script.at_start.clone().iter().try_for_each(|act| self.perform(act))?;
                let version = self.script.version.as_deref().unwrap_or("1.0.0");
                return Ok(json!({
                    "protocolVersion": 1,
                    "agentInfo": { "name": "fake-agent", "version": version },
                    "agentCapabilities": { "sessionCapabilities": { "resume": {} } },
                }));
            }
            "session/prompt" => return self.take_turn(string(&params["prompt"][0]["text"])),
            "session/new" => {}
            "session/resume" => {
                self.session_id = string(&params["sessionId"]);
                self.report_cost();
            }
            "session/set_config_option" => self.model = string(&params["value"]),
            _ => return Err(Early::Failed(json!({ "code": -32601, "message": method }))),
        }
        let model = json!({
            "id": "model", "name": "Model", "category": "model", "type": "select",
            "currentValue": self.model, "options": [{ "value": "m1" }, { "value": "m2" }],
        });
        Ok(json!({ "sessionId": self.session_id, "configOptions": [model] }))
    }

    fn take_turn(&mut self, text: String) -> Result<Value, Early> {
        let rule = self.script.rules.iter().find(|rule| text.contains(&rule.when)).cloned();
        let prompt = Prompt {
            text,
            folder: env::current_dir().unwrap(),
            model: self.model.clone(),
            session_id: self.session_id.clone(),
            pid: process::id(),
        };
        let mut log = OpenOptions::new().create(true).append(true).open(&self.log.0).unwrap();
        log.write_all(format!("{}\n", json!(prompt)).as_bytes()).unwrap();
        rule.iter().flat_map(|rule| &rule.acts).try_for_each(|act| self.perform(act))?;
        let usage = json!({ "inputTokens": 1000, "outputTokens": 100, "totalTokens": 1100 });
        Ok(json!({ "stopReason": "end_turn", "usage": usage }))
    }

    fn perform(&mut self, act: &Act) -> Result<(), Early> {
        match act {
            Act::Say(text) => self.say(text),
            Act::SayVariable(name) => {
                self.say(&format!("{name}={};", env::var(name).unwrap_or_default()));
            }
            Act::Write { path, content } => self.write(path, content)?,
            Act::Run(command) => self.run(command)?,
            Act::Abandon => {
                let mut parent = itself(PARENT).stdout(Stdio::piped()).spawn().unwrap();
                let pid = BufReader::new(parent.stdout.take().unwrap()).lines().next();
                parent.wait().unwrap();
                self.say(&format!("orphan={};", pid.unwrap().unwrap()));
            }
            Act::Cost(usd) => {
                self.cost_usd += usd;
                self.report_cost();
            }
            Act::Fail { status, message } => {
                return Err(Early::Failed(json!({ "code": status, "message": message })));
            }
            Act::Pause(time) => thread::sleep(*time),
            Act::AwaitFile(path) => self.wait_until(|| path.exists())?,
            Act::Hang => self.wait_until(|| false)?,
            Act::Freeze => loop {
                thread::park();
            },
            Act::Die(words) => {
                eprintln!("{words}");
                process::exit(3);
            }
            Act::Garbage(line) => println!("{line}"),
            Act::Flood => repeat(&format!("{}\n", self.chunk(&"flood ".repeat(10_000)))),
            Act::EndlessLine => repeat(&"x".repeat(1 << 16)),
        }
        Ok(())
    }

    fn write(&mut self, path: &str, content: &str) -> Result<(), Early> {
        let folder = env::current_dir().unwrap();
        let path =
            folder.join(path.replace("{folder}", &folder.file_name().unwrap().to_string_lossy()));
        let diff = json!({ "type": "diff", "path": path, "newText": content });
        self.call(json!({ "kind": "edit", "title": path, "content": [diff] }), || {
            fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| fs::write(&path, content))
                .is_ok()
        })
    }

    fn run(&mut self, command: &str) -> Result<(), Early> {
        let call =
            json!({ "kind": "execute", "title": command, "rawInput": { "command": command } });
        self.call(call, || {
            let mut shell = Command::new("sh");
            shell.args(["-c", command]).stdin(Stdio::null()).stdout(Stdio::null());
            shell.status().is_ok_and(|status| status.success())
        })
    }

    /// Asks for permission and, given it, does the work.
    fn call(&mut self, mut call: Value, work: impl FnOnce() -> bool) -> Result<(), Early> {
        self.calls += 1;
        let id = format!("call-{}", self.calls);
        call["toolCallId"] = json!(id);
        let options = ["allow_once", "reject_once"]
            .map(|kind| json!({ "optionId": kind, "name": kind, "kind": kind }));
        let params = json!({ "sessionId": self.session_id, "toolCall": call, "options": options });
        send(json!({ "id": self.calls, "method": "session/request_permission", "params": params }));
        let reply = self.input.recv().map_err(|_| Early::Cancelled)?;
        let choice = reply["result"]["outcome"]["optionId"].as_str().ok_or(Early::Cancelled)?;
        let status = if choice == "allow_once" && work() { "completed" } else { "failed" };
        let update =
            json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": status });
        send(self.update(update));
        Ok(())
    }

    fn wait_until(&self, holds: impl Fn() -> bool) -> Result<(), Early> {
        while !holds() {
            // In the middle of a turn a client says nothing but "cancel".
            if self.input.recv_timeout(Duration::from_millis(20)) != Err(RecvTimeoutError::Timeout)
            {
                return Err(Early::Cancelled);
            }
        }
        Ok(())
    }

    fn report_cost(&self) {
        let cost = json!({ "amount": self.cost_usd, "currency": "USD" });
        let usage = json!({ "sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": cost });
        send(self.update(usage));
    }

    fn say(&self, text: &str) {
        send(self.chunk(text));
    }

    fn chunk(&self, text: &str) -> Value {
        let content = json!({ "type": "text", "text": text });
        self.update(json!({ "sessionUpdate": "agent_message_chunk", "content": content }))
    }

    fn update(&self, update: Value) -> Value {
        let params = json!({ "sessionId": self.session_id, "update": update });
        json!({ "jsonrpc": "2.0", "method": "session/update", "params": params })
    }
}

fn itself(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg(role).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn send(mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    let _ = writeln!(io::stdout(), "{message}");
}

fn repeat(text: &str) {
    while io::stdout().write_all(text.as_bytes()).is_ok() {}
}
