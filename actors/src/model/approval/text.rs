//! Lays out the approval text of each kind, and the one-line summary.

use serde_json::Value;

use super::escape::excerpt;
use super::glyph::Style;
use super::page::{Page, lines};
use super::shape::{Shape, Type, strings};
use super::{Digest, TEXT_VERSION, diff, opaque};

pub(super) fn render(shape: Shape, hash: Digest, value: &Value) -> String {
    let class = shape.class().as_str();
    let is_opaque = matches!(shape, Shape::Http | Shape::ToolCall | Shape::Unknown);
    let mut page = Page::default();
    page.line(&format!("stepin approval text v{TEXT_VERSION}"));
    page.line("class: ").words(class);
    page.line("kind: ").words(if is_opaque { "opaque" } else { class });
    page.line(&format!("payload_hash: {hash}"));
    page.line("");

    let names = shape.fields().iter().map(|(name, _)| *name);
    let absent: Vec<_> = names.filter(|name| value.get(name).is_none()).collect();
    if !absent.is_empty() {
        page.line("").note("absent").words(" ").words(&absent.join(", "));
    }
    if is_opaque {
        opaque::show(page.line("json:"), value);
    } else {
        for (name, ty) in shape.fields() {
            if let Some(member) = value.get(name) {
                field(&mut page, name, *ty, member);
            }
        }
    }
    if shape == Shape::FileChange {
        change(&mut page, value);
    }
    page.line("").note("end");
    page.finish()
}

pub(super) fn summary(shape: Shape, value: &Value, canonical: &[u8]) -> String {
    let text = |name: &str| match &value[name] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let line = match shape {
        Shape::Command if value["command"].is_string() => text("command"),
        Shape::Command => command_line(&value["argv"]).unwrap_or_else(|| text("argv")),
        Shape::FileChange if value["content"].is_string() => format!("write {}", text("file")),
        Shape::FileChange => format!("edit {}", text("file")),
        Shape::Email => format!("to {}: {}", text("to"), text("subject")),
        Shape::Http => format!("{} {}", text("method"), text("url")),
        Shape::ToolCall => format!("{} {}", text("tool"), text("input")),
        Shape::Unknown => String::from_utf8_lossy(canonical).into_owned(),
    };
    excerpt(&line, Style::Exact)
}

fn field(page: &mut Page, name: &str, ty: Type, value: &Value) {
    match (ty, value) {
        (Type::Side, _) => {}
        (Type::Prose, Value::String(text)) => string(page, name, text, Style::Prose),
        (_, Value::String(text)) => string(page, name, text, Style::Exact),
        (Type::Argv, _) => match command_line(value) {
            Some(line) => string(page, name, &line, Style::Exact),
            None => list(page, name, value),
        },
        (_, Value::Array(items)) if !items.is_empty() => list(page, name, value),
        (_, Value::Array(_)) => {
            page.line(name).words(": ").note("empty list");
        }
        _ => {
            opaque::inline(page.line(name).words(": "), value);
        }
    }
}

fn string(page: &mut Page, name: &str, text: &str, style: Style) {
    page.line(name).words(": ");
    if text.is_empty() {
        page.note("empty");
    } else if text.contains('\n') {
        page.block("  ", lines(text), style);
    } else {
        page.value(text, style);
    }
}

fn list(page: &mut Page, name: &str, items: &Value) {
    for (index, item) in strings(items).enumerate() {
        string(page, &format!("{name}[{index}]"), item, Style::Exact);
    }
}

/// The arguments as one would type them, unless it takes more than single quotes to part them.
fn command_line(argv: &Value) -> Option<String> {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_./:=,+@%".contains(c);
    let words = strings(argv).map(|word| match word {
        _ if word.contains(['\'', '\n']) => None,
        _ if !word.is_empty() && word.chars().all(is_bare) => Some(word.to_owned()),
        _ => Some(format!("'{word}'")),
    });
    Some(words.collect::<Option<Vec<_>>>()?.join(" "))
}

fn change(page: &mut Page, value: &Value) {
    let side = |name| value[name].as_str().unwrap_or_default();
    let (heading, before, after) = match value["content"].as_str() {
        Some(content) => ("content, in place of all that the file holds: ", "", content),
        None => ("before (-) and after (+): ", side("before"), side("after")),
    };
    page.line(heading);
    if before.is_empty() && after.is_empty() {
        page.note("empty");
    }
    diff::show(page, before, after);
}
