//! An embedder that is an agent program's hook, with an adapter and an agent's handle.

use serde_json::{Value, json};
use stepin::agents::{ADAPTERS, Adapter, ClaudeCode, Codex, GateDecision, Verdict, context};
use stepin::records::Oversight;
use stepin::{Agent, Attestation, Class, Outcome};

use crate::support::{self, *};

/// Runs the hook for one event of the call `id`, and gives what the program would read.
async fn hook(adapter: &dyn Adapter, agent: &Agent, event: &str, id: &str) -> Option<Value> {
    let bytes = json!({
        "hook_event_name": event, "cwd": "/srv", "tool_use_id": id,
        "tool_name": "Bash", "tool_input": { "command": format!("make {id}") },
    });
    let bytes = bytes.to_string();
    let mut event = adapter.read(bytes.as_bytes()).unwrap();
    let (events, verdict) = event.under(Oversight::Gate);
    agent.attest(Attestation::new(events)).await.unwrap();
    let news = if event.takes_news() { agent.news().await.unwrap() } else { Default::default() };
    let decision = match verdict {
        Verdict::Given(decision) => decision,
        Verdict::Ask(_, proposal) => GateDecision::from(agent.request(proposal).await),
    };
    let stdout = adapter.reply(&event, &decision, context(&event, &news).as_deref()).stdout;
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
fn a_denial_is_told_once_with_its_reason() {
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
        assert!(reason.contains("not today"), "{reason}");
        let told = hook(&Codex, &agent, "PostToolUse", "other").await.unwrap().to_string();
        assert!(told.contains("a person typed") && !told.contains("denied"), "{told}");
    });
}

#[test]
fn each_adapter_installs_its_hook_and_leaves_the_file_as_it_was() {
    let installations =
        Vec::from_iter(ADAPTERS.iter().filter_map(|it| Some((it, it.installation()?))));
    assert!(!installations.is_empty());
    for (adapter, installation) in installations {
        let directory = tempfile::tempdir().unwrap();
        let (file, before) = (directory.path().join("settings.json"), "{\n  \"model\": \"m\"\n}\n");
        std::fs::write(&file, before).unwrap();

        assert!(installation.install(&file, "/opt/stepin", true).unwrap());
        let settings = support::json(&std::fs::read_to_string(&file).unwrap());
        let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        assert!(command.starts_with(&format!("/opt/stepin hook {} --gate", adapter.name())));
        assert!(!installation.install(&file, "/opt/stepin", true).unwrap());

        assert!(installation.uninstall(&file, "/opt/stepin").unwrap());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), before);
    }
}
