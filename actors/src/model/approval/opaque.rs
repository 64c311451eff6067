//! Shows any JSON whole.

use serde_json::Value;

use super::glyph::Style;
use super::layout::{BAR, Layout, lines};

/// Deeper values stay on one line, so that indentation cannot multiply the text's size.
const MAX_INDENT: usize = 6;

pub(super) fn show(layout: &mut Layout, value: &Value) {
    entry(layout, None, value, 1, "");
}

/// Puts a value on lines of its own. `comma` parts it from the next.
fn entry(layout: &mut Layout, key: Option<&str>, value: &Value, depth: usize, comma: &str) {
    let indent = "  ".repeat(depth);
    label(layout.line(&indent), key);
    if depth == MAX_INDENT || fits_a_line(value) {
        inline(layout, value).words(comma);
    } else if let Value::String(text) = value {
        layout.note(format_args!("{} lines", lines(text).count())).words(comma);
        layout.block(&format!("{indent}{BAR}"), lines(text), Style::Exact);
    } else {
        let (open, close) = brackets(value);
        layout.words(open);
        let mut children = children(value).peekable();
        while let Some((key, child)) = children.next() {
            let comma = children.peek().map_or("", |_| ",");
            entry(layout, key, child, depth + 1, comma);
        }
        layout.line(&indent).words(close).words(comma);
    }
}

fn fits_a_line(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.contains('\n'),
        Value::Array(items) => items.iter().all(|item| !item.is_array() && fits_a_line(item)),
        Value::Object(members) => members.is_empty(),
        _ => true,
    }
}

/// Adds a value to the current line.
pub(super) fn inline<'a>(layout: &'a mut Layout, value: &Value) -> &'a mut Layout {
    match value {
        Value::String(text) => quoted(layout, text),
        Value::Array(_) | Value::Object(_) => {
            let (open, close) = brackets(value);
            layout.words(open);
            for (index, (key, child)) in children(value).enumerate() {
                label(layout.words(if index == 0 { "" } else { ", " }), key);
                inline(layout, child);
            }
            layout.words(close)
        }
        // Numbers as RFC 8785 writes them: serde_json's own spelling has changed between versions.
        _ => layout.words(&serde_json_canonicalizer::to_string(value).expect("a value is finite")),
    }
}

fn label(layout: &mut Layout, key: Option<&str>) {
    if let Some(key) = key {
        quoted(layout, key).words(": ");
    }
}

fn quoted<'a>(layout: &'a mut Layout, text: &str) -> &'a mut Layout {
    let text = text.replace('\\', r"\\").replace('"', "\\\"");
    layout.words("\"").value(&text, Style::Exact).words("\"")
}

fn brackets(container: &Value) -> (&'static str, &'static str) {
    if container.is_array() { ("[", "]") } else { ("{", "}") }
}

fn children(container: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let items = container.as_array().into_iter().flatten();
    let members = container.as_object().into_iter().flatten();
    let members = members.map(|(key, member)| (Some(key.as_str()), member));
    items.map(|item| (None, item)).chain(members)
}
