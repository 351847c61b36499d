//! Replies of the Gemini API.

use serde_json::{Value, json};

use super::{Frames, Reply, frame};

pub fn whole(reply: &Reply) -> Value {
    last(reply, &reply.text)
}

pub fn frames(reply: &Reply) -> Frames {
    Frames {
        content: reply.words().map(|word| frame(holding(json!({ "text": word })))).collect(),
        ending: frame(last(reply, "")),
    }
}

fn last(reply: &Reply, text: &str) -> Value {
    let mut response = holding(match &reply.call {
        Some((name, input)) => json!({ "functionCall": { "name": name, "args": input } }),
        None => json!({ "text": text }),
    });
    response["candidates"][0]["finishReason"] = json!("STOP");
    response["usageMetadata"] = json!({
        "promptTokenCount": reply.input_tokens,
        "cachedContentTokenCount": reply.cached_tokens,
        "candidatesTokenCount": reply.output_tokens,
        "totalTokenCount": reply.total_tokens(),
    });
    response
}

fn holding(part: Value) -> Value {
    json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] })
}
