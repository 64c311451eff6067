//! `hook install` and `hook uninstall`, on settings as people keep them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Inside, Launch, World};

const FILE: &str = ".claude/settings.json";
const THEIRS: &str = r#"{
  "model": "caf\u00e9",
  "permissions": { "allow": ["Bash(ls:*)"], "limit": 1.50 },
  "hooks": {
    "PreToolUse": [
      {
        "matcher": "Bash",
        "hooks": [{ "type": "command", "command": "echo stepin hook claude-code" }]
      }
    ]
  },
  "big": 12345678901234567890123
}
"#;

fn with_settings(text: impl AsRef<[u8]>) -> World {
    let world = World::new();
    fs::create_dir(world.path(".claude")).unwrap();
    fs::write(world.path(FILE), text).unwrap();
    world
}

/// The last handler of an event.
fn handler(world: &World, file: &str, event: &str) -> Value {
    let all: Value = serde_json::from_str(world.read(file).trim_start_matches('\u{feff}')).unwrap();
    all["hooks"][event].as_array().unwrap().last().unwrap()["hooks"][0].clone()
}

#[test]
fn the_rest_of_a_file_keeps_its_bytes_through_install_switch_and_uninstall() {
    let windows = format!("\u{feff}{}", THEIRS.replace('\n', "\r\n"));
    for before in
        [THEIRS, &THEIRS.replace("  ", "\t"), THEIRS.trim_end(), &windows, "{\n    \"a\": 1\n}\n"]
    {
        let world = with_settings(before);
        let changes =
            |words| world.json(&format!("hook {words} claude-code"))[0]["changed"] == true;
        assert!(changes("install") && !changes("install"));
        let plain = world.read(FILE);
        assert_eq!(plain.matches('\r').count() == plain.matches('\n').count(), before == windows);
        assert_eq!(plain.contains("\n "), !before.contains('\t'), "{plain}");
        assert_eq!(
            handler(&world, FILE, "PreToolUse"),
            json!({ "type": "command", "command": "stepin hook claude-code" })
        );

        assert!(changes("install --gate") && !changes("install --gate"));
        let gate = handler(&world, FILE, "PreToolUse");
        assert!(gate["timeout"].as_u64() > Some(86_400) && gate["onFailure"] == "block", "{gate}");
        assert_eq!(
            handler(&world, FILE, "PostToolUseFailure")["command"],
            "stepin hook claude-code"
        );
        assert!(changes("install"));
        assert_eq!(world.read(FILE), plain);
        assert!(changes("uninstall") && !changes("uninstall"));
        assert_eq!(world.read(FILE), before);
    }
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let world = with_settings(THEIRS);
    fs::rename(world.path(FILE), world.path("dotfile")).unwrap();
    fs::set_permissions(world.path("dotfile"), Permissions::from_mode(0o640)).unwrap();
    symlink("../dotfile", world.path(FILE)).unwrap();
    world.stepin("hook install claude-code").exits(0);
    assert!(world.path(FILE).is_symlink() && world.read("dotfile").contains("SessionStart"));
    assert_eq!(fs::metadata(world.path("dotfile")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_file_that_is_not_settings_is_refused_untouched() {
    let files: [&[u8]; 6] = [
        b"{\"a\": 1,}",
        b"// mine\n{}",
        b"[]",
        b"{\"hooks\": 3}",
        b"{\"hooks\": {\"PostToolUse\": {}}}",
        b"\xff\xfe{\0}\0",
    ];
    for before in files {
        let world = with_settings(before);
        assert!(world.stepin("hook install claude-code").exits(1).stderr.contains(FILE));
        assert_eq!(fs::read(world.path(FILE)).unwrap(), before);
    }
}

#[test]
fn each_place_gets_a_new_file_that_uninstall_takes_away() {
    let world = World::new();
    fs::create_dir(world.path("project")).unwrap();
    for (words, file) in [
        ("codex", "project/.codex/hooks.json"),
        ("codex --user", ".codex/hooks.json"),
        ("claude-code --user", FILE),
        ("claude-code --local", "project/.claude/settings.local.json"),
    ] {
        let run = |verb| {
            world
                .command(&format!("hook {verb} {words}"))
                .current_dir(world.path("project"))
                .finish()
        };
        run("install --gate").exits(0);
        let gate = handler(&world, file, "PreToolUse");
        assert_eq!(gate.get("onFailure").is_none(), words.starts_with("codex"), "{gate}");
        run("uninstall").exits(0);
        assert!(!world.path(file).parent().unwrap().exists());
    }
}

#[test]
fn in_a_worker_the_gate_blocks_even_without_its_program_and_cannot_be_uninstalled() {
    let world = World::new();
    world.stepin("hook install codex --gate").exits(0);
    let gate = handler(&world, ".codex/hooks.json", "PreToolUse");
    let command = gate["command"].as_str().unwrap();
    let inside = Inside::start(&world);
    assert!(inside.run(&format!("exec </dev/null; {command}")).exits(0).stdout.contains("deny"));
    let missing = command.replacen("stepin", "./missing", 1);
    assert!(inside.run(&missing).exits(2).stderr.contains("stepin: blocked"));
    world.shell(&missing).exits(0);
    inside.run("stepin --json hook uninstall codex").refused(1, "human-consent-required");
}
