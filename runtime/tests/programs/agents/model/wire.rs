//! The three formats in which programs talk to a model.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::agents::http::{Request, Response};
use crate::agents::steps::Call;

#[derive(Clone, Copy, Debug)]
pub enum Wire {
    AnthropicMessages,
    OpenAiResponses,
    Gemini,
}

pub enum Reply {
    Text(String),
    Calls(Vec<Call>),
    Error(u16),
}

impl Wire {
    pub fn of(request: &Request) -> Option<Self> {
        let path = request.target.split('?').next()?;
        match path.rsplit(['/', ':']).next()? {
            _ if request.method != "POST" => None,
            "messages" => Some(Self::AnthropicMessages),
            "responses" => Some(Self::OpenAiResponses),
            "generateContent" | "streamGenerateContent" => Some(Self::Gemini),
            _ => None,
        }
    }

    pub fn conversation(self, body: &Value) -> &[Value] {
        items(match self {
            Self::AnthropicMessages => &body["messages"],
            Self::OpenAiResponses => &body["input"],
            Self::Gemini => &body["contents"],
        })
    }

    /// Whether a request is no part of a turn, such as one for a title. Those offer no tools, or
    /// prescribe the form of their answer.
    pub fn is_side_errand(self, body: &Value) -> bool {
        // Codex offers its tools in an item of the conversation.
        let mut places = self.conversation(body).iter().chain([body]);
        places.all(|it| items(&it["tools"]).is_empty()) || body.pointer("/text/format").is_some()
    }

    /// The results of calls that one item of a conversation holds.
    pub fn results(self, item: &Value) -> Vec<&Value> {
        match self {
            Self::AnthropicMessages => {
                let blocks = items(&item["content"]).iter();
                blocks.filter(|it| it["type"] == "tool_result").map(|it| &it["content"]).collect()
            }
            Self::OpenAiResponses => item.get("output").into_iter().collect(),
            Self::Gemini => {
                let parts = items(&item["parts"]).iter();
                parts.filter_map(|part| part.pointer("/functionResponse/response")).collect()
            }
        }
    }

    pub fn respond(self, request: &Request, reply: Reply) -> Response {
        let (text, calls) = match reply {
            Reply::Text(text) => (Some(text), Vec::new()),
            Reply::Calls(calls) => (None, calls),
            Reply::Error(status) => return error(status),
        };
        let text = text.as_deref();
        match self {
            Self::AnthropicMessages => anthropic(request, text, &calls),
            Self::OpenAiResponses => open_ai(text, &calls),
            Self::Gemini => gemini(request, text, &calls),
        }
    }
}

/// Every string within `value`, each on a line of its own.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(all) => all.iter().map(text_of).collect(),
        Value::Object(all) => all.values().map(text_of).collect(),
        _ => String::new(),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn new_id(prefix: &str) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("{prefix}_{:024}", COUNT.fetch_add(1, Ordering::Relaxed))
}

/// One body, in which each format finds its own members.
fn error(status: u16) -> Response {
    let error = json!({"type": "api_error", "code": status, "message": "The model has failed."});
    Response::json(status, &json!({"type": "error", "error": error}))
}

fn anthropic(request: &Request, text: Option<&str>, calls: &[Call]) -> Response {
    let asked = request.json();
    let stop_reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let mut message = json!({"id": new_id("msg"), "type": "message", "role": "assistant",
        "model": asked["model"], "content": [], "usage": usage});
    let said = text.map(|text| json!({"type": "text", "text": text}));
    let used = calls.iter().map(|Call { tool, input }| {
        json!({"type": "tool_use", "id": new_id("toolu"), "name": tool, "input": input})
    });
    let blocks = said.into_iter().chain(used);
    if asked["stream"] != true {
        message["content"] = blocks.collect();
        message["stop_reason"] = stop_reason.into();
        return Response::json(200, &message);
    }

    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, mut block) in blocks.enumerate() {
        // A block starts empty, and its contents follow as a delta.
        let delta = match block.get_mut("input") {
            Some(input) => {
                let input = std::mem::replace(input, json!({}));
                json!({"type": "input_json_delta", "partial_json": input.to_string()})
            }
            None => {
                json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
            }
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": block}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]);
    Response::events(&events)
}

fn open_ai(text: Option<&str>, calls: &[Call]) -> Response {
    let said = text.map(|text| {
        json!({"type": "message", "id": new_id("msg"), "role": "assistant",
            "content": [{"type": "output_text", "text": text}]})
    });
    let used = calls.iter().map(|Call { tool, input }| match input {
        Value::String(_) => json!({"type": "custom_tool_call", "call_id": new_id("call"),
            "name": tool, "input": input}),
        _ => json!({"type": "function_call", "call_id": new_id("call"), "name": tool,
            "arguments": input.to_string()}),
    });
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let response = json!({"id": new_id("resp"),
        "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}});
    let mut events = vec![json!({"type": "response.created", "response": response})];
    events.extend(said.into_iter().chain(used).map(done));
    events.push(json!({"type": "response.completed", "response": response}));
    Response::events(&events)
}

fn gemini(request: &Request, text: Option<&str>, calls: &[Call]) -> Response {
    // A side errand that wants JSON is asked again until it gets some.
    let wants_json = request.json()["generationConfig"]["responseMimeType"] == "application/json";
    let said = text.map(|text| json!({"text": if wants_json { "{}" } else { text }}));
    let used = calls.iter().map(|it| json!({"functionCall": {"name": it.tool, "args": it.input}}));
    let parts: Value = said.into_iter().chain(used).collect();
    let reply = json!({"usageMetadata": {"totalTokenCount": 2},
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]});
    if request.target.contains(":stream") {
        Response::events(&[reply])
    } else {
        Response::json(200, &reply)
    }
}
