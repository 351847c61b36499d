//! A request as a script or a test sees it.

use axum::http::HeaderMap;
use serde_json::Value;

/// Claude Code's side requests that carry the conversation's tools: only their prompt tells them.
const SIDE_PROMPTS: [&str; 2] = ["create a detailed summary of", "[SUGGESTION MODE"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// None for a path that asks no model for a reply.
    pub api: Option<Api>,
    pub path: String,
    /// The API key that was presented.
    pub key: Option<String>,
    pub body: Value,
}

impl Request {
    pub(super) fn new(path: &str, headers: &HeaderMap, body: &[u8]) -> Request {
        let api = match path {
            "/v1/messages" => Some(Api::Anthropic),
            "/v1/responses" => Some(Api::Responses),
            "/v1/chat/completions" => Some(Api::Chat),
            _ => path.ends_with("enerateContent").then_some(Api::Gemini),
        };
        let key = ["x-api-key", "x-goog-api-key", "authorization"]
            .iter()
            .find_map(|name| headers.get(*name)?.to_str().ok())
            .map(|key| key.trim_start_matches("Bearer ").to_owned());
        let body = serde_json::from_slice(body).unwrap_or_default();
        Request { api, path: path.to_owned(), key, body }
    }

    pub fn model(&self) -> &str {
        let in_path = || self.path.rsplit('/').next()?.split(':').next();
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    /// The conversation, without the tools' descriptions.
    pub fn messages(&self) -> &[Value] {
        let list =
            ["messages", "input", "contents"].iter().find_map(|key| self.body[key].as_array());
        list.map_or(&[], Vec::as_slice)
    }

    /// Every string of the conversation, in any role, with a line break after each.
    pub fn text(&self) -> String {
        let strings = self.messages().iter().flat_map(descendants).filter_map(Value::as_str);
        strings.flat_map(|string| [string, "\n"]).collect()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.text().contains(text)
    }

    /// How many tool calls the conversation has had answered: where in its script a session is.
    pub fn tool_results(&self) -> usize {
        let is_result = |part: &&Value| {
            part["type"] == "tool_result"
                || part["type"] == "function_call_output"
                || part["role"] == "tool"
                || part["functionResponse"].is_object()
        };
        self.messages().iter().flat_map(descendants).filter(is_result).count()
    }

    pub fn offers_tool(&self, name: &str) -> bool {
        descendants(&self.body["tools"]).iter().any(|part| part["name"] == name)
    }

    /// Whether it is the agent's own request, and not a side job.
    pub fn is_turn(&self) -> bool {
        let has_tools =
            descendants(&self.body["tools"]).iter().any(|part| part["name"].is_string());
        let last = self.messages().iter().rfind(|message| message["role"] == "user");
        let last = last.map(Value::to_string).unwrap_or_default();
        self.api.is_some() && has_tools && !SIDE_PROMPTS.iter().any(|prompt| last.contains(prompt))
    }

    pub(super) fn counts_tokens(&self) -> bool {
        self.path.ends_with("/count_tokens") || self.path.ends_with(":countTokens")
    }

    pub(super) fn streams(&self) -> bool {
        self.body["stream"] == true || self.path.ends_with(":streamGenerateContent")
    }
}

/// `value` and everything inside it.
fn descendants(value: &Value) -> Vec<&Value> {
    let items = value.as_array().into_iter().flatten();
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    std::iter::once(value).chain(items.chain(members).flat_map(descendants)).collect()
}
