//! Reads what Codex reports.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use crate::drivers::{absolute, count, items, owned, text, unwrap_shell};
use crate::error::Fault;
use crate::{Action, Change, ErrorClass, Usage};

/// From a user agent such as `trycore/0.177.3 (Debian…)`, where the version is Codex's.
pub fn version(initialized: &Value) -> Option<String> {
    let (_, rest) = text(&initialized["userAgent"]).split_once('/')?;
    rest.split(' ').next().map(str::to_owned)
}

/// Who pays. With nobody to, Codex would go on retrying a 401.
pub fn account(read: &Value) -> Result<Option<String>, Fault> {
    match read["account"]["type"].as_str() {
        None if read["requiresOpenaiAuth"] == true => {
            Err(Fault::new(ErrorClass::Auth, "it is not logged in"))
        }
        Some("chatgpt") => Ok(Some("login".to_owned())),
        other => Ok(other.map(str::to_owned)),
    }
}

pub fn policy(thread: &Value, config: &Value) -> String {
    let servers = config["mcp_servers"].as_object().into_iter().flatten();
    let servers = servers.filter(|(_, server)| server["enabled"] != false);
    let servers = servers.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    format!(
        "approval policy {}, sandbox {}, from our request; MCP servers: {}",
        thread["approvalPolicy"],
        thread["sandbox"]["type"],
        if servers.is_empty() { "none" } else { &servers },
    )
}

pub fn command(holder: &Value) -> Option<Action> {
    Some(Action::Command { command: unwrap_shell(holder["command"].as_str()?) })
}

/// What an item does, if it is a tool call.
pub fn tool_call(item: &Value, folder: &Path) -> Option<Action> {
    match text(&item["type"]) {
        "commandExecution" => command(item),
        "fileChange" => edit(&item["changes"], folder),
        "webSearch" => Some(Action::Web { target: text(&item["query"]).to_owned() }),
        _ => owned(&item["tool"]).map(|title| Action::Other { title }),
    }
}

fn edit(changes: &Value, folder: &Path) -> Option<Action> {
    let named = items(changes).flat_map(|change| [&change["path"], &change["kind"]["move_path"]]);
    let paths: Vec<_> = named.filter_map(|path| Some(absolute(folder, path.as_str()?))).collect();
    let changes = items(changes).map(|one| (absolute(folder, text(&one["path"])), change(one)));
    (!paths.is_empty()).then(|| Action::Edit { paths, changes: changes.collect() })
}

/// The `diff` of a new file is its whole text. A file that is moved leaves its old place.
fn change(one: &Value) -> Change {
    let diff = text(&one["diff"]).to_owned();
    match text(&one["kind"]["type"]) {
        "add" => Change::Write(diff),
        "update" if one["kind"]["move_path"].is_null() => Change::Hunks(diff),
        _ => Change::Delete,
    }
}

/// A thread's `total`, less what it had used `earlier`.
pub fn usage(total: &Value, earlier: Usage) -> Usage {
    let cached = count(&total["cachedInputTokens"]);
    let uncached = count(&total["inputTokens"]).saturating_sub(cached);
    Usage {
        input_tokens: uncached.saturating_sub(earlier.input_tokens),
        cached_tokens: cached.saturating_sub(earlier.cached_tokens),
        output_tokens: count(&total["outputTokens"]).saturating_sub(earlier.output_tokens),
        cost_usd: None,
    }
}

/// When the last of the windows that are used up opens again.
pub fn quota_reset(limits: &Value) -> Option<Timestamp> {
    let windows = [&limits["primary"], &limits["secondary"]].into_iter();
    let spent = windows.filter(|window| count(&window["usedPercent"]) >= 100);
    Timestamp::from_second(spent.filter_map(|window| window["resetsAt"].as_i64()).max()?).ok()
}

/// `codexErrorInfo` is a name, or an object of one member that may hold an HTTP status.
pub fn fault(error: &Value) -> Fault {
    let details = owned(&error["additionalDetails"]);
    let words = details.as_deref().unwrap_or(text(&error["message"]));
    let info = &error["codexErrorInfo"];
    let status = info.as_object().and_then(|info| info.values().next()?["httpStatusCode"].as_u64());
    let class = match text(info) {
        "unauthorized" => ErrorClass::Auth,
        "modelNotFound" => ErrorClass::InvalidModel,
        "internalServerError" | "serverOverloaded" => ErrorClass::Transient,
        name if name.ends_with("LimitExceeded") => ErrorClass::Quota,
        _ => ErrorClass::of_provider(status, words),
    };
    Fault::new(class, words)
}
