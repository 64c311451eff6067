//! Lays out the approval text of each kind, and the one-line summary.

use serde_json::Value;

use super::escape::excerpt;
use super::glyph::Style;
use super::layout::{Layout, lines};
use super::structure::{FieldType, Structure, patched, strings};
use super::{diff, opaque};
use crate::model::Digest;

/// The latest version of the renderer. A text's first line names the earliest that gives it.
pub const TEXT_VERSION: u32 = 2;

pub(super) fn render(structure: Structure, hash: Digest, value: &Value) -> String {
    let class = structure.class().as_str();
    let is_opaque = matches!(structure, Structure::Http | Structure::ToolCall | Structure::Unknown);
    let mut layout = Layout::default();
    layout.line(&format!("stepin approval text v{}", structure.since()));
    layout.line("class: ").words(class);
    layout.line("kind: ").words(if is_opaque { "opaque" } else { class });
    layout.line(&format!("payload_hash: {hash}"));
    layout.line("");

    let names = structure.fields().iter().map(|(name, _)| *name);
    let absent: Vec<_> = names.filter(|name| value.get(name).is_none()).collect();
    if !absent.is_empty() && structure.since() == 1 {
        layout.line("").note("absent").words(" ").words(&absent.join(", "));
    }
    if is_opaque {
        opaque::show(layout.line("json:"), value);
    } else {
        for (name, ty) in structure.fields() {
            if let Some(member) = value.get(name) {
                field(&mut layout, name, *ty, member);
            }
        }
    }
    if matches!(structure, Structure::FileChange | Structure::DescribedChange) {
        change(&mut layout, value);
    } else if structure == Structure::Patch {
        patch(&mut layout, value);
    }
    if let Some(meaning) = meaning(structure, value) {
        layout.line("").line(meaning);
    }
    layout.line("").note("end");
    layout.finish()
}

pub(super) fn summary(structure: Structure, value: &Value, canonical: &[u8]) -> String {
    let text = |name: &str| match &value[name] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let line = match structure {
        Structure::Command if value["command"].is_string() => text("command"),
        Structure::Command | Structure::Exec | Structure::Outside => {
            command_line(&value["argv"]).unwrap_or_else(|| text("argv"))
        }
        Structure::Network if value["address"].is_string() => {
            format!("{}:{} at {}", text("host"), text("port"), text("address"))
        }
        Structure::Network => format!("{}:{}", text("host"), text("port")),
        Structure::FileChange | Structure::DescribedChange if value["content"].is_string() => {
            format!("write {}", text("file"))
        }
        Structure::FileChange | Structure::DescribedChange => format!("edit {}", text("file")),
        Structure::Patch => {
            let changes = patched(value).into_iter();
            Vec::from_iter(changes.map(|(it, path)| format!("{} {path}", it.as_str()))).join(", ")
        }
        Structure::Email => format!("to {}: {}", text("to"), text("subject")),
        Structure::Http => format!("{} {}", text("method"), text("url")),
        Structure::ToolCall => format!("{} {}", text("tool"), text("input")),
        Structure::Unknown => String::from_utf8_lossy(canonical).into_owned(),
    };
    excerpt(&line, Style::Exact)
}

/// What an approval hands over, where the fields alone would not tell.
fn meaning(structure: Structure, value: &Value) -> Option<&'static str> {
    match structure {
        Structure::Outside => Some("It runs with your files, your keys and your network."),
        Structure::Network if value["address"].is_string() => {
            Some("The name leads to this machine, or into its own network.")
        }
        Structure::Network => Some("The worker could send it anything that it can read."),
        _ => None,
    }
}

fn field(layout: &mut Layout, name: &str, ty: FieldType, value: &Value) {
    match (ty, value) {
        (FieldType::Side, _) => {}
        (FieldType::Prose, Value::String(text)) => string(layout, name, text, Style::Prose),
        (_, Value::String(text)) => string(layout, name, text, Style::Exact),
        (FieldType::Argv, _) => match command_line(value) {
            Some(line) => string(layout, name, &line, Style::Exact),
            None => list(layout, name, value),
        },
        (_, Value::Array(items)) if !items.is_empty() => list(layout, name, value),
        (_, Value::Array(_)) => {
            layout.line(name).words(": ").note("empty list");
        }
        _ => {
            opaque::inline(layout.line(name).words(": "), value);
        }
    }
}

fn string(layout: &mut Layout, name: &str, text: &str, style: Style) {
    layout.line(name).words(": ");
    if text.is_empty() {
        layout.note("empty");
    } else if text.contains('\n') {
        layout.block("  ", lines(text), style);
    } else {
        layout.value(text, style);
    }
}

fn list(layout: &mut Layout, name: &str, items: &Value) {
    for (index, item) in strings(items).enumerate() {
        string(layout, &format!("{name}[{index}]"), item, Style::Exact);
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

/// The files come first, since a heading is easily missed in a long patch.
fn patch(layout: &mut Layout, value: &Value) {
    for (change, path) in patched(value) {
        string(layout, change.as_str(), path, Style::Exact);
    }
    string(layout, "patch", value["patch"].as_str().unwrap_or_default(), Style::Prose);
}

fn change(layout: &mut Layout, value: &Value) {
    let side = |name| value[name].as_str().unwrap_or_default();
    let (heading, before, after) = match value["content"].as_str() {
        Some(content) => ("content, in place of all that the file holds: ", "", content),
        None => ("before (-) and after (+): ", side("before"), side("after")),
    };
    layout.line(heading);
    if before.is_empty() && after.is_empty() {
        layout.note("empty");
    }
    diff::show(layout, before, after);
}
