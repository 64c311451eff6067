//! The home that the program is given in place of the person's.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use stepin_actors::boundary::SignIn;

use crate::agents::setup::{Setup, json_in};
use crate::records::Oversight;
use crate::{Digest, Refusal};

pub(super) const VARIABLE: &str = "GEMINI_CLI_HOME";
/// That of stepin's extension, of its hooks and of its MCP server.
pub(super) const NAME: &str = "stepin";

const SIGN_INS: &str = "google_accounts.json gemini-credentials.json mcp-oauth-tokens.json";
pub(super) const GOOGLE_SIGN_IN: &str = "oauth_creds.json";
/// It rewrites these, and some say what may run, so it has copies.
const COPIED: &str = "state.json trusted_hooks.json acknowledgments/agents.json";
/// These are made for it, or by it.
const PRIVATE: &str = "settings.json trustedFolders.json projects.json projects.json.lock \
    state.json.bak acknowledgments extensions history tmp";
const ENABLEMENT: &str = "extension-enablement.json";
/// In the directory of a project's files, this holds the project's path.
const MARKER: &str = ".project_root";

/// The two directories named `.gemini`.
pub(super) struct Home {
    /// The person's.
    pub real: PathBuf,
    /// The agent's.
    pub own: PathBuf,
}

impl Home {
    pub fn of(setup: &Setup<'_>) -> Self {
        Self { real: setup.persons(VARIABLE, "").join(".gemini"), own: setup.own("gemini/.gemini") }
    }

    pub fn give(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        let Self { real, own } = self;
        // A `~` in its settings stands for this directory.
        let top = setup.own("gemini");
        setup.link_entries(&top, &setup.persons(VARIABLE, ""), ".gemini");
        setup.set(VARIABLE, &top);

        setup.let_read(real);
        setup.link_entries(own, real, &[SIGN_INS, GOOGLE_SIGN_IN, COPIED, PRIVATE].join(" "));
        setup.copy(own, real, COPIED)?;
        let [extensions, real_extensions] = [own, real].map(|it| it.join("extensions"));
        setup.link_entries(&extensions, &real_extensions, &[super::NAME, ENABLEMENT].join(" "));
        let enabled = Setup::read(&real_extensions.join(ENABLEMENT))?;
        setup.write(&extensions.join(ENABLEMENT), enabled.unwrap_or_else(|| "{}".into()));

        let sign_in = |name| SignIn::new(&real.join(name), &own.join(name));
        SIGN_INS.split_whitespace().for_each(|name| setup.share_sign_in(sign_in(name)));
        // With a `type` it can name any file, and a URL to which the person's program posts that.
        setup.share_sign_in(sign_in(GOOGLE_SIGN_IN).keeping_back_any_with("type"));

        self.give_trust(setup)?;
        self.give_conversations(setup)
    }

    fn give_trust(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        const MOVED: &str = "GEMINI_CLI_TRUSTED_FOLDERS_PATH";
        let [copy, usual] = [&self.own, &self.real].map(|it| it.join("trustedFolders.json"));
        let real = setup.variable(MOVED).map_or(usual, |path| setup.directory().join(path));
        let mut answers = json_in(&setup.own_or_persons(&copy, &real)?.unwrap_or_default(), &real)?;
        let is_refused = |path: &Path| answers[&*path.to_string_lossy()] == "DO_NOT_TRUST";
        if setup.oversight() == Oversight::Auto && !setup.directory().ancestors().any(is_refused) {
            answers[&*setup.directory().to_string_lossy()] = "TRUST_FOLDER".into();
        }
        setup.write(&copy, answers.to_string());
        setup.unset(MOVED);
        Ok(())
    }

    /// Of this project's files only the conversations are shared. Others hold calls to be replayed.
    fn give_conversations(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        const OWN_NAME: &str = "project";
        let project = setup.directory().to_string_lossy();
        let (own, real) = (self.own.join("tmp").join(OWN_NAME), self.files_of(&project));
        let registry = json!({ "projects": { &*project: OWN_NAME } });
        setup.write(&self.own.join("projects.json"), registry.to_string());
        setup.make_persons(&real.join(MARKER), project.as_bytes());
        setup.share(&own, &real, "chats/")?;

        // Its tools would refuse to follow a link there.
        let [own, real] = [own, real].map(|it| it.join("memory"));
        let mut notes = real.read_dir().into_iter().flatten().flatten();
        notes.try_for_each(|note| setup.copy(&own, &real, &note.file_name().to_string_lossy()))
    }

    /// Where the person's own program keeps a project's files, or will find them.
    fn files_of(&self, project: &str) -> PathBuf {
        let all = self.real.join("tmp");
        let registry = Setup::read_json(&self.real.join("projects.json")).unwrap_or(Value::Null);
        let listed = registry["projects"][project].as_str().map(|name| all.join(name));
        let others = all.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_its = |place: &PathBuf| {
            let owner = Setup::read(&place.join(MARKER)).ok().flatten();
            owner.is_some_and(|owner| owner.trim_ascii() == project.as_bytes())
        };
        listed.into_iter().chain(others).find(is_its).unwrap_or_else(|| {
            all.join(format!("project-{:.12}", Digest::of(project.as_bytes()).to_string()))
        })
    }
}
