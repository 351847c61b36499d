//! Streamed replies of OpenAI's Responses and Chat Completions APIs.

use serde_json::{Value, json};

use super::{Frames, Reply, frame, new_id};

pub fn response_frames(reply: &Reply) -> Frames {
    let id = new_id("item");
    let mut response = json!({ "id": new_id("resp"), "created_at": 0, "model": reply.model });
    let mut item = match &reply.call {
        Some((name, _)) => json!({
            "type": "function_call", "id": id, "call_id": new_id("call"), "name": name, "arguments": "",
        }),
        None => json!({ "type": "message", "id": id, "role": "assistant", "content": [] }),
    };
    // Here an MCP server is a namespace, where other APIs have it in the tool's name.
    if let Some((server, tool)) = reply.call.as_ref().and_then(|(name, _)| name.rsplit_once("__")) {
        (item["namespace"], item["name"]) = (json!(server), json!(tool));
    }
    let mut content = vec![
        frame(json!({ "type": "response.created", "response": response })),
        frame(json!({ "type": "response.output_item.added", "output_index": 0, "item": item })),
    ];
    content.extend(reply.words().map(|word| {
        frame(json!({
            "type": "response.output_text.delta",
            "item_id": id, "output_index": 0, "content_index": 0, "delta": word,
        }))
    }));
    match &reply.call {
        Some((_, input)) => item["arguments"] = json!(input.to_string()),
        None => {
            item["content"] =
                json!([{ "type": "output_text", "text": reply.text, "annotations": [] }])
        }
    }
    item["status"] = json!("completed");
    response["status"] = json!("completed");
    response["output"] = json!([item]);
    response["usage"] = json!({
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "total_tokens": reply.total_tokens(),
    });
    let ending = [
        json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
        json!({ "type": "response.completed", "response": response }),
    ];
    Frames { content, ending: ending.map(frame).concat() }
}

pub fn chat_frames(reply: &Reply) -> Frames {
    let id = new_id("chat");
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        json!({
            "id": id, "object": "chat.completion.chunk", "model": reply.model, "created": 0,
            "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }],
        })
    };
    let call = reply.call.iter().map(|(name, input)| {
        let function = json!({ "name": name, "arguments": input.to_string() });
        let call =
            json!({ "index": 0, "id": new_id("call"), "type": "function", "function": function });
        json!({ "tool_calls": [call] })
    });
    let words = reply.words().map(|word| json!({ "content": word }));
    let deltas = [json!({ "role": "assistant" })].into_iter().chain(words).chain(call);
    let mut last = chunk(json!({}), Some(if reply.call.is_some() { "tool_calls" } else { "stop" }));
    last["usage"] = json!({
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.total_tokens(),
    });
    Frames {
        content: deltas.map(|delta| frame(chunk(delta, None))).collect(),
        ending: frame(last) + "data: [DONE]\n\n",
    }
}
