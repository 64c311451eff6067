//! Gemini CLI. No flag or variable gives it hooks, so it gets a home of its own that has them.
//!
//! | File | Job |
//! |---|---|
//! | `home` | what that home has of the person's: files, sign-ins, trust and conversations |
//! | `settings` | the person's settings, with stepin's hooks and tools added |
//! | `policy` | the rules that lift its own prompts |
//! | `hosts` | its model service, and its errands |
//! | `events` | what its hooks say |
//! | `calls` | its tool calls, and how each has ended |
//! | `transcript` | what only its record of the conversation says |

mod calls;
mod events;
mod home;
mod hosts;
mod policy;
mod settings;
mod transcript;

use serde_json::json;

use self::home::{Home, NAME};
use self::settings::Settings;
use self::transcript::Transcript;
use crate::agents::adapter::Adapter;
use crate::agents::hook::{GateDecision, HookEvent, HookReply, parse};
use crate::agents::setup::{Arguments, Setup, Syntax};
use crate::records::CallOutcome;
use crate::{Doing, Need, Period, Refusal};

const SYNTAX: Syntax = Syntax {
    one: "-m --model -p --prompt -i --prompt-interactive --approval-mode --policy --admin-policy \
        --allowed-mcp-server-names --allowed-tools -e --extensions --session-file --session-id \
        --include-directories -o --output-format --fake-responses --record-responses",
    optional: "-r --resume -w --worktree --delete-session",
    many: "",
};
const NO_CONVERSATION: &str = "mcp extensions extension skills skill hooks hook gemma models";

/// The adapter for Gemini CLI.
#[derive(Clone, Copy, Debug)]
pub struct Gemini;

impl Adapter for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn command(&self) -> &'static str {
        "gemini"
    }

    fn package(&self) -> &'static str {
        "@google/gemini-cli"
    }

    fn set_up(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        let home = Home::of(setup);
        let settings = Settings::read(setup, &home)?;
        home.give(setup)?;
        policy::give(setup, &home)?;
        if setup.is_confined() {
            hosts::give(setup, &home, &settings)?;
        }
        settings.give(setup, &home)?;
        match setup.arguments(SYNTAX) {
            Some(arguments) if arguments.subcommand(NO_CONVERSATION).is_some() => {
                setup.start_silent();
            }
            Some(arguments) => give_arguments(setup, arguments)?,
            None => {}
        }
        give_signs(setup);
        Ok(())
    }

    fn read(&self, bytes: &[u8]) -> Result<HookEvent, Refusal> {
        events::read(bytes)
    }

    /// It is never empty, since silence refuses a gated call.
    fn reply(&self, _: &HookEvent, decision: &GateDecision, context: Option<&str>) -> HookReply {
        match (decision, context) {
            (GateDecision::Block(block), _) => {
                let reason = block.in_words();
                HookReply::of(&json!({ "decision": "deny", "reason": reason }), Some(reason))
            }
            (_, Some(text)) => {
                HookReply::of(&json!({ "hookSpecificOutput": { "additionalContext": text } }), None)
            }
            // No answer of a hook's lifts its prompt. Only the policy does.
            (_, None) => HookReply::of(&json!({}), None),
        }
    }

    fn watch_call(&self, bytes: &[u8]) -> Option<Box<dyn FnMut() -> bool + Send>> {
        let mut transcript: Transcript = parse(bytes).ok()?;
        Some(Box::new(move || transcript.is_cancelled()))
    }
}

fn give_arguments(setup: &mut Setup<'_>, mut arguments: Arguments) -> Result<(), Refusal> {
    if let Some(option) = arguments.find("--acp --experimental-acp") {
        return Err(Setup::defeated_by(option, "runs its tools past its hooks"));
    } else if let Some(option) = arguments.find("-s --sandbox")
        && arguments.values("-s --sandbox") != ["false"]
    {
        return Err(Setup::defeated_by(option, settings::LEAVES));
    } else if let Some(option) = arguments.find("-w --worktree") {
        let advice = "moves it to a directory that a restart would not find (start it in a \
            `git worktree` instead)";
        return Err(Setup::defeated_by(option, advice));
    }
    // Each of these options stands in place of a list that has stepin's part in it.
    if arguments.find("-e --extensions").is_some() {
        arguments.prepend(["--extensions", NAME]);
    }
    if arguments.find("--policy").is_some() {
        let theirs = arguments.values("--policy").join(",");
        arguments.remove("--policy");
        arguments.prepend([
            "--policy".into(),
            theirs.into(),
            "--policy".into(),
            policy::file(setup),
        ]);
    }
    // A run that only prints has nothing to go on with but its prompt.
    if let Some(conversation) =
        setup.conversation().filter(|_| arguments.find("-p --prompt").is_none())
    {
        arguments.remove_plain_words();
        arguments.remove("-i --prompt-interactive -r --resume --session-id --session-file");
        arguments.prepend(["--resume", conversation.as_str()]);
    }
    setup.set_arguments(arguments);
    Ok(())
}

fn give_signs(setup: &mut Setup<'_>) {
    for (texts, during, need) in [
        (&["Do you trust the f"][..], Period::Opening, Need::Trust),
        (&["How would you like to authenticate for"], Period::Always, Need::SignIn),
        (&["Enter Gemini API Key"], Period::Opening, Need::SignIn),
        (&["Enter the authorization code"], Period::Opening, Need::SignIn),
        (&["Waiting for authentication..."], Period::Opening, Need::SignIn),
        (&["to Gemini CLI?", "1. Yes"], Period::Opening, Need::Setup),
        (&["New Agents Discovered"], Period::Opening, Need::Setup),
        (&["Answer Questions", "Esc to cancel"], Period::Turn, Need::Question),
        (&["1. Allow once", "No, suggest changes"], Period::Turn, Need::Permission),
        (&["1. Keep trying"], Period::Turn, Need::Question),
        (&["A potential loop was detected", "Keep loop detection"], Period::Always, Need::Question),
    ] {
        setup.screen_sign(texts, during, Doing::Waiting(need));
    }
    // No hook tells of Esc, or of an answer at its prompt. Its title for a prompt is of no use,
    // since a command that is quiet for a while gets the same.
    setup.title_sign("◇ Ready", Period::Turn, Doing::Idle);
    // Only within a turn, since one that fails at once is over before this is seen.
    setup.title_sign("✦", Period::Turn, Doing::Working);
    // A call that has begun to run always has its event, and before the title changes.
    setup.end_calls_left_open(CallOutcome::Refused);
}
