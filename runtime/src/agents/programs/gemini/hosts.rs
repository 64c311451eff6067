//! The hosts that a confined program needs.

use std::ffi::OsStr;

use super::home::Home;
use super::settings::Settings;
use crate::Refusal;
use crate::agents::setup::Setup;
use crate::records::Oversight;

/// For the account's name, its statistics, and updates of itself and of extensions.
const ERRANDS: &str =
    "www.googleapis.com play.googleapis.com registry.npmjs.org github.com api.github.com";

pub(super) fn give(setup: &mut Setup<'_>, home: &Home, settings: &Settings) -> Result<(), Refusal> {
    // A project's `.env` is left out, since the agent can write that.
    let file = Setup::read(&home.real.join(".env"))?.unwrap_or_default();
    let file = String::from_utf8_lossy(&file);
    let given = |name| setup.variable(name).and_then(OsStr::to_str).or(value_in(&file, name));
    let [gemini, vertex, code_assist, location, uses_vertex] = [
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_VERTEX_BASE_URL",
        "CODE_ASSIST_ENDPOINT",
        "GOOGLE_CLOUD_LOCATION",
        "GOOGLE_GENAI_USE_VERTEXAI",
    ]
    .map(given);
    setup.model_service(gemini.unwrap_or("generativelanguage.googleapis.com"))?;

    let method = settings.sign_in_method();
    if method == Some("vertex-ai") || uses_vertex == Some("true") {
        let regional = match location {
            None | Some("global") => "aiplatform.googleapis.com".into(),
            Some(region @ ("us" | "eu")) => format!("aiplatform.{region}.rep.googleapis.com"),
            Some(region) => format!("{region}-aiplatform.googleapis.com"),
        };
        setup.model_service(vertex.unwrap_or(&regional))?;
        setup.allow("oauth2.googleapis.com")?;
    } else if method != Some("gemini-api-key") {
        setup.allow(code_assist.unwrap_or("cloudcode-pa.googleapis.com"))?;
        setup.allow("oauth2.googleapis.com")?;
        if setup.oversight() == Oversight::Gate {
            setup.remark(
                "Signed in with Google, it needs its model service before any hook runs, so that \
                 service is not held until the gate has checked in.",
            );
        }
    }
    ERRANDS.split_whitespace().try_for_each(|host| setup.decline_at_first(host))?;
    setup.pass(
        "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_ACCESS_TOKEN GEMINI_API_KEY_AUTH_MECHANISM \
         GEMINI_DEFAULT_AUTH_TYPE",
    );
    // No browser could reach it, so it asks for a code instead.
    setup.set("NO_BROWSER", "true");
    Ok(())
}

/// The value that the text of a `.env` gives to a variable, if that is one word.
fn value_in<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let value = text.lines().rev().find_map(|line| {
        let (named, value) = line.split_once('=')?;
        (named.trim().trim_start_matches("export ") == name).then_some(value)
    });
    Some(value?.split_whitespace().next()?.trim_matches(['"', '\''])).filter(|it| !it.is_empty())
}
