//! Replies of Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Frames, Reply, frame, new_id};

pub fn message(reply: &Reply) -> Value {
    let (block, stop_reason) = match &reply.call {
        Some((name, input)) => {
            let id = new_id("toolu");
            (json!({ "type": "tool_use", "id": id, "name": name, "input": input }), "tool_use")
        }
        None => (json!({ "type": "text", "text": reply.text }), "end_turn"),
    };
    json!({
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": [block],
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": { "input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens },
    })
}

pub fn frames(reply: &Reply) -> Frames {
    let mut message = message(reply);
    let mut block = message["content"][0].take();
    message["content"] = json!([]);
    let stop = json!({ "stop_reason": message["stop_reason"].take(), "stop_sequence": null });
    let deltas: Vec<Value> = match &reply.call {
        Some((_, input)) => {
            block["input"] = json!({});
            vec![json!({ "type": "input_json_delta", "partial_json": input.to_string() })]
        }
        None => {
            block["text"] = json!("");
            reply.words().map(|word| json!({ "type": "text_delta", "text": word })).collect()
        }
    };
    let opening = [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
    ];
    let deltas = deltas
        .iter()
        .map(|delta| json!({ "type": "content_block_delta", "index": 0, "delta": delta }));
    let ending = [
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": stop, "usage": message["usage"] }),
        json!({ "type": "message_stop" }),
    ];
    Frames {
        content: opening.into_iter().chain(deltas).map(frame).collect(),
        ending: ending.map(frame).concat(),
    }
}
