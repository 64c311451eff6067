//! An embedder that is an agent program's hook, with an adapter and an agent's handle.

use serde_json::{Value, json};
use stepin::agents::{ADAPTERS, Adapter, ClaudeCode, Codex, GateDecision, HookEvent};
use stepin::{Agent, Class, Outcome};

use crate::support::{self, *};

/// Runs the hook for one event of the call `id`, and gives what the program would read.
async fn hook(adapter: &dyn Adapter, agent: &Agent, event: &str, id: &str) -> Option<Value> {
    let bytes = json!({
        "hook_event_name": event, "cwd": "/srv", "tool_use_id": id,
        "tool_name": "Bash", "tool_input": { "command": format!("make {id}") },
    });
    let bytes = bytes.to_string();
    let input = adapter.read(bytes.as_bytes()).unwrap();
    if let Some(account) = adapter.account(&input) {
        agent.report(account).await.unwrap();
    }
    let news = agent.news().await.unwrap();
    let decision = if input.event == HookEvent::PreToolUse && adapter.is_gated(&input) {
        agent.request(adapter.proposal(&input).unwrap()).await.into()
    } else {
        GateDecision::Abstain
    };
    let stdout = adapter.reply(input.event, &decision, &news).stdout;
    (!stdout.is_empty()).then(|| support::json(&stdout)["hookSpecificOutput"].take())
}

#[test]
fn a_tool_call_is_approved_reported_and_never_allowed_twice() {
    in_world(async |rig| {
        let agent = rig.buyer();
        let programs: [(&dyn Adapter, _); 2] =
            [(&ClaudeCode, Some(json!("allow"))), (&Codex, None)];
        for (adapter, allowed) in programs {
            let id = adapter.name();
            let approve = async {
                let request = rig.listed(id).await;
                rig.allow(&request).await;
                request
            };
            let (reply, request) = tokio::join!(hook(adapter, &agent, "PreToolUse", id), approve);
            assert_eq!(request.class, Class::Command);
            assert_eq!(reply.map(|reply| reply["permissionDecision"].clone()), allowed);

            assert_eq!(hook(adapter, &agent, "PostToolUse", id).await, None);
            let result = rig.person.show(request.reference).await.unwrap().result.unwrap();
            assert_eq!(result.outcome, Outcome::Applied);

            let again = hook(adapter, &agent, "PreToolUse", id).await.unwrap();
            assert_eq!(again["permissionDecision"], "deny");
        }
    });
}

#[test]
fn a_denial_gives_its_reason_and_the_news() {
    in_world(async |rig| {
        let worker = rig.cat("buyer").await;
        applied(rig.person.drive(worker.aim(), "x").await);
        let deny = async {
            let request = rig.listed("clean").await;
            rig.person.deny(request.reference, Some("not today")).await.unwrap();
        };
        let agent = rig.buyer();
        let (reply, ()) = tokio::join!(hook(&Codex, &agent, "PreToolUse", "clean"), deny);
        let reason = reply.unwrap()["permissionDecisionReason"].to_string();
        assert!(reason.contains("not today") && reason.contains("a person typed"), "{reason}");
    });
}

#[test]
fn each_adapter_installs_its_hook_and_leaves_the_file_as_it_was() {
    assert!(!ADAPTERS.is_empty());
    for adapter in ADAPTERS {
        let directory = tempfile::tempdir().unwrap();
        let (file, before) = (directory.path().join("settings.json"), "{\n  \"model\": \"m\"\n}\n");
        std::fs::write(&file, before).unwrap();

        assert!(adapter.install(&file, "/opt/stepin", true).unwrap());
        let settings = support::json(&std::fs::read_to_string(&file).unwrap());
        let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        assert!(command.starts_with(&format!("/opt/stepin hook {} --gate", adapter.name())));
        assert!(!adapter.install(&file, "/opt/stepin", true).unwrap());

        assert!(adapter.uninstall(&file, "/opt/stepin").unwrap());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), before);
    }
}
