//! One launch as an adapter sees it, and the command, variables and hosts that it gives that.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use stepin_actors::boundary::{Entry, Occasion, Outfit};
use stepin_host::protocol::Destination;

use super::arguments::{Arguments, Syntax};
use crate::records::{CallOutcome, Oversight};
use crate::{Bytes, Code, Confinement, Cue, Doing, HostPattern, Name, Period, Refusal, Sign};

/// The timeout that a gate declares to its program, and must answer well within. The program's
/// clock runs on through a freeze, and it runs the tool when the time is up, so this is about as
/// long as a JavaScript timer can hold.
pub const DECLARED_TIMEOUT: Duration = Duration::from_secs(2_000_000);

/// In a worker that an adapter has given hooks: its name, a space, and the way of running.
pub const HOOKS_VARIABLE: &str = "STEPIN_HOOKS";

/// Blocks a worker's call when the gate could not start or was killed, and so could not itself.
const IF_IT_FAILS: &str = concat!(
    r#"sh -c 'test -z "$STEPIN_WORKER" || "#,
    r#"{ echo "stepin: blocked. Its hook failed, so this call did not run." >&2; exit 2; }'"#,
);

/// One launch of an agent's program, and what it has been given so far.
pub struct Setup<'a> {
    pub(super) occasion: &'a Occasion<'a>,
    pub(super) outfit: Outfit,
    stepin: &'a str,
    /// Where the program's own arguments begin, if the command names it.
    start: Option<usize>,
}

/// The shell's line that runs `stepin hook` with these words. One that `gates` fails closed.
pub(in crate::agents) fn hook_command(stepin: &str, words: &str, gates: bool) -> String {
    let quoted = shlex::try_quote(stepin).unwrap_or_default();
    format!(
        "{quoted} hook {words}{}",
        if gates { format!(" || {IF_IT_FAILS}") } else { String::new() }
    )
}

impl<'a> Setup<'a> {
    pub(in crate::agents) fn new(
        occasion: &'a Occasion<'a>,
        stepin: &'a str,
        start: Option<usize>,
    ) -> Self {
        let (argv, first) = (occasion.program.argv.clone(), start.map(|_| Doing::Starting));
        let outfit = Outfit { argv, first, ..Outfit::default() };
        let mut setup = Self { occasion, outfit, stepin, start };
        let agent = occasion.agent_program;
        setup.set(HOOKS_VARIABLE, format!("{} {}", agent.name, agent.oversight));

        // The agent is told to run `stepin`, so that name must lead here.
        let bin = setup.given("bin");
        setup.outfit.entries.push((bin.join("stepin"), Entry::Link(stepin.into())));
        let mut path = bin.into_os_string();
        path.extend([":".as_ref(), setup.variable("PATH").unwrap_or("/usr/bin:/bin".as_ref())]);
        setup.set("PATH", path);

        if let (None, Some(conversation)) = (start, occasion.conversation) {
            setup.remark(format!(
                "Its command does not name the program, so resume the conversation {conversation} \
                 there yourself."
            ));
        }
        if agent.oversight == Oversight::Gate && !setup.is_confined() {
            setup.remark(
                "It is unconfined, so nothing stops it if its hook fails to load, or it goes round that.",
            );
        }
        setup
    }

    pub(in crate::agents) fn finish(self) -> Outfit {
        self.outfit
    }

    /// What is to be done about its tool calls.
    pub fn oversight(&self) -> Oversight {
        self.occasion.agent_program.oversight
    }

    /// How far it is confined.
    pub fn level(&self) -> Confinement {
        self.occasion.level
    }

    /// Whether it is confined at all.
    pub fn is_confined(&self) -> bool {
        self.level() != Confinement::None
    }

    /// Its working directory.
    pub fn directory(&self) -> &'a Path {
        self.occasion.program.directory.as_path()
    }

    /// The top of its repository's main checkout, or else its directory.
    pub fn project(&self) -> PathBuf {
        self.occasion.project()
    }

    /// The conversation that it is to continue.
    pub fn conversation(&self) -> Option<&'a Name> {
        self.occasion.conversation
    }

    /// The path of the `stepin` that its hooks run.
    pub fn stepin(&self) -> &'a str {
        self.stepin
    }

    /// The words that follow `stepin hook`.
    pub fn hook_words(&self) -> String {
        let name = &self.occasion.agent_program.name;
        format!("{name} --launch {} --level {}", self.oversight(), self.level())
    }

    /// The shell's line for a hook. One that comes `before_a_tool` fails closed if that is gated.
    pub fn hook_command(&self, before_a_tool: bool) -> String {
        let gates = before_a_tool && self.oversight() == Oversight::Gate;
        hook_command(self.stepin, &self.hook_words(), gates)
    }

    /// The program's own arguments, unless a wrapper or a shell is to start it.
    pub fn arguments(&self, syntax: Syntax) -> Option<Arguments> {
        Some(Arguments::read(&self.occasion.program.argv[self.start?..], syntax))
    }

    /// Gives it these in their place.
    pub fn set_arguments(&mut self, arguments: Arguments) {
        self.outfit
            .argv
            .splice(self.start.unwrap_or(self.outfit.argv.len()).., arguments.into_words());
    }

    /// The refusal of something that would take the agent's work past stepin.
    pub fn defeated_by(what: impl std::fmt::Display, which: &str) -> Refusal {
        Refusal::new(Code::RequestInvalid, format!("{what} {which}, so stepin cannot run it so"))
    }

    /// One of the person's variables, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<&'a OsStr> {
        self.occasion.program.variable(name).filter(|value| !value.is_empty())
    }

    /// Where `variable` leads, or else `usual` in the person's home.
    pub fn persons(&self, variable: &str, usual: &str) -> PathBuf {
        let moved = self.variable(variable).map(|path| self.directory().join(path));
        moved.unwrap_or_else(|| self.occasion.user_home.join(usual))
    }

    /// Sets one of its variables.
    pub fn set(&mut self, name: &str, value: impl Into<Bytes>) {
        self.outfit.variables.push((name.into(), Some(value.into())));
    }

    /// Keeps these variables from it.
    pub fn unset(&mut self, names: &str) {
        self.outfit.variables.extend(names.split_whitespace().map(|name| (name.into(), None)));
    }

    /// Lets it inherit these variables, which hold its own keys.
    pub fn pass(&mut self, names: &str) {
        let there =
            Vec::from_iter(names.split_whitespace().filter(|it| self.variable(it).is_some()));
        self.outfit.terms.passed.extend(there.into_iter().map(Bytes::from));
    }

    /// Lets it reach a host, given as a URL or as a name for HTTPS.
    pub fn allow(&mut self, host: &str) -> Result<(), Refusal> {
        self.outfit.terms.hosts.insert(pattern(host)?);
        Ok(())
    }

    /// Keeps a host from it, if it is gated, until its hook has checked in.
    pub fn hold(&mut self, host: &str) -> Result<(), Refusal> {
        self.outfit.model_hosts.push(pattern(host)?);
        Ok(())
    }

    /// Both of those, for its model service.
    pub fn model_service(&mut self, host: &str) -> Result<(), Refusal> {
        self.allow(host).and_then(|()| self.hold(host))
    }

    /// Has its connections to a host turned away unasked before its first prompt, when they are
    /// the program's own errands. The terms and the settings still allow it.
    pub fn decline_at_first(&mut self, host: &str) -> Result<(), Refusal> {
        self.outfit.errand_hosts.push(pattern(host)?);
        Ok(())
    }

    /// Has all these `texts` on its screen mean something.
    pub fn screen_sign(&mut self, texts: &[&str], during: Period, means: Doing) {
        let cue = Cue::Screen(texts.iter().copied().map(String::from).collect());
        self.outfit.signs.push(Sign { cue, during, means });
    }

    /// Has `text` in its title mean something.
    pub fn title_sign(&mut self, text: &str, during: Period, means: Doing) {
        self.outfit.signs.push(Sign { cue: Cue::Title(text.into()), during, means });
    }

    /// Has the calls that are still open, when a sign ends a turn, end so.
    pub fn end_calls_left_open(&mut self, outcome: CallOutcome) {
        self.outfit.left_open = Some(outcome);
    }

    /// Has it say nothing of its activity at first, as for a subcommand that is no conversation.
    pub fn start_silent(&mut self) {
        self.outfit.first = None;
    }

    /// Has `run` say this sentence.
    pub fn remark(&mut self, sentence: impl Into<String>) {
        self.outfit.remarks.push(sentence.into());
    }
}

fn pattern(host: &str) -> Result<HostPattern, Refusal> {
    let (scheme, rest) = host.split_once("://").unwrap_or(("https", host));
    let place = rest.split(['/', '?', '#']).next().and_then(|it| it.rsplit('@').next());
    let (place, port) = (place.unwrap_or_default(), if scheme == "http" { 80 } else { 443 });
    let found = if place.starts_with('*') {
        place.parse()
    } else {
        Destination::parse(place, Some(port)).map(|it| HostPattern::from(&it))
    };
    found
        .map_err(|why| Refusal::new(Code::TermsInvalid, format!("its model's host {place}: {why}")))
}
