//! Keystrokes and output are kept nowhere.

use stepin::Digest;

use crate::support::{Launch, World};

#[test]
fn no_file_holds_a_secret_or_its_hash() {
    let world = World::new();
    world.configure("log_level = \"trace\"");
    let script = r#"echo ready; read a; stty -echo; echo quiet; read b; read c; read d; read e
        printf '\033]2;%s\007' "$b"
        printf '%s\n' "$c" "$b" "$d" "$e" | tr -d '\033'; echo all; cat"#;
    let mut run = world.script("--detach --name w", script);
    run.env("TOKEN", "hunter2-inherited").finish().exits(0);
    let secrets = ["echoed", "hidden", "pasted", "sent", "piped", "inherited"];
    let secrets = secrets.map(|how| format!("hunter2-{how}"));
    let mut terminal = world.attach("w");
    terminal.press(format!("{}\r", secrets[0]));
    terminal.shows("quiet");
    terminal.press(format!("{}\r\x1b[200~{}\x1b[201~\r", secrets[1], secrets[2]));
    terminal.detach();
    world.stepin(&format!("send w {} --enter --id first", secrets[3])).exits(0);
    world.command("send w --enter").feed(secrets[4].as_bytes()).finish().exits(0);
    world.stepin(&format!("send nobody {}", secrets[3])).exits(1);
    let screen = world.shows("w", "all");
    assert!(secrets[..5].iter().all(|secret| screen.contains(secret)), "{screen}");
    let status = world.stepin("status --json").stdout;
    world.stepin("stop w").exits(0);
    world.stepin("daemon stop").exits(0);

    let kept = world.every_file() + &status;
    assert!(kept.contains("bytes_at_most") && kept.contains("serving"));
    // The second is how the wire spells the start of each.
    assert!(!kept.contains("hunter2") && !kept.contains("aHVudGVy"));
    for secret in secrets {
        for end in ["", "\r", "\n"] {
            assert!(!kept.contains(&Digest::of(format!("{secret}{end}").as_bytes()).to_string()));
        }
    }
}
