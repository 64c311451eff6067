//! A user who has one agent program set up for the scripted model, and a project to use it in.

use std::cell::RefCell;
use std::ops::Deref;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use super::drivers::agent::{Agent, Answer, Screens, Setup};
use super::model::{Model, Script};
use super::steps::{Step, Tool};
use crate::sites::{Machine, Site};
use crate::support::{Launch, eventually};

/// Programs take keys that come faster than a person's for a paste, or for strays, and nothing
/// shows when they would no longer.
const BETWEEN_KEYS: Duration = Duration::from_millis(300);

pub struct Lab {
    site: Site,
    pub agent: &'static dyn Agent,
    pub screens: &'static Screens,
    pub model: Model,
    variables: RefCell<Vec<(String, Option<String>)>>,
}

impl Lab {
    pub fn new(agent: &'static dyn Agent, machine: Machine) -> Self {
        let site = Site::on(machine);
        let lab = Self {
            site,
            agent,
            screens: agent.screens(),
            model: Model::start(),
            variables: RefCell::default(),
        };
        let found = lab.shell(&format!("command -v {}", agent.command()));
        assert_eq!(found.status, 0, "{} is not on the PATH", agent.command());
        lab.write_settings(&lab.setup());
        lab
    }

    pub fn setup(&self) -> Setup {
        let model = format!("http://{}", self.model.address);
        Setup { model, work: self.in_work(""), is_trusted: true }
    }

    /// Writes the user's settings anew, as they are before the project is trusted.
    pub fn distrust(&self) {
        self.write_settings(&Setup { is_trusted: false, ..self.setup() });
    }

    fn write_settings(&self, setup: &Setup) {
        self.agent.settings(setup).iter().for_each(|(path, text)| self.write(path, text));
    }

    /// Writes a file, by its path from the user's home, and makes its directories.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn in_work(&self, path: &str) -> String {
        self.path("work").join(path).components().as_path().to_str().unwrap().into()
    }

    /// Any program as the user runs it: in `work`, with the agent's variables.
    pub fn as_user(&self, program: &str) -> Command {
        let mut command = self.program(program);
        command.envs(self.agent.environment(&self.setup())).current_dir(self.path("work"));
        for (name, value) in &*self.variables.borrow() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Sets or unsets one of the user's variables from now on.
    pub fn set(&self, name: &str, value: Option<&str>) {
        self.variables.borrow_mut().push((name.into(), value.map(String::from)));
    }

    /// `stepin run`, confined by default. Further arguments are its command.
    pub fn run_any(&self, name: &str, options: &str) -> Command {
        let mut command = self.as_user("stepin");
        command.args(["run", "--json", "--detach", "--size", "40x120", "--name", name]);
        command.args(options.split_whitespace()).arg("--");
        command
    }

    /// The same for the agent program. Further arguments are the program's.
    pub fn run_command(&self, name: &str, options: &str) -> Command {
        let mut command = self.run_any(name, options);
        command.arg(self.agent.command());
        command
    }

    /// Starts it as a worker, and waits until it takes a prompt.
    #[track_caller]
    pub fn launch(&self, name: &str, options: &str) -> Value {
        let worker = self.run_command(name, options).finish().exits(0).object();
        self.comes_to(name, "idle");
        worker
    }

    /// Waits for an activity, which is written as `idle`, or as `waiting:trust` with its reason.
    #[track_caller]
    pub fn comes_to(&self, name: &str, activity: &str) {
        let mut parts = activity.split(':');
        let (activity, need) = (parts.next().unwrap(), parts.next());
        eventually(|| match self.worker(name) {
            it if it["activity"] == activity && it["waiting_for"] == json!(need) => Ok(()),
            it => Err(format!("{it} is not {activity}:\n{}", self.screen(name))),
        });
    }

    /// Waits for a request of a worker's, and gives it.
    #[track_caller]
    pub fn request_of(&self, name: &str) -> Value {
        eventually(|| {
            let found = self.json("pending").into_iter().find(|it| it["actor"] == name);
            found.ok_or_else(|| format!("{name} asks for nothing:\n{}", self.screen(name)))
        })
    }

    /// The ledger's records of one kind, which is given without its version.
    #[track_caller]
    pub fn records(&self, kind: &str) -> Vec<Value> {
        let is_of_it = |it: &Value| it["kind"].as_str().unwrap().split('@').next() == Some(kind);
        self.json("log --all").into_iter().filter(is_of_it).collect()
    }

    /// Each request so far, but for connections, as `show` gives it.
    #[track_caller]
    pub fn requests(&self) -> Vec<Value> {
        let all = self.records("capability-effect-request").into_iter();
        let asked = all.filter(|it| it["class"] != "network");
        asked.map(|it| self.show(&json!({"ref": it["effect_ref"]}))).collect()
    }

    /// Each tool call that nobody had to decide, oldest first, as `show` gives it.
    #[track_caller]
    pub fn calls(&self) -> Vec<Value> {
        let show = |it: &Value| self.json(&format!("show {}", it["call_ref"].as_str().unwrap()));
        self.records("tool-call").iter().flat_map(show).collect()
    }

    /// Waits for the last such call that has `text` to end, and gives it.
    #[track_caller]
    pub fn end_of(&self, text: &str) -> Value {
        eventually(|| {
            let calls = self.calls();
            let call = calls.iter().rfind(|it| it["text"].to_string().contains(text));
            let end = call.filter(|it| !it["outcome"].is_null()).cloned();
            end.ok_or_else(|| format!("no call with {text:?} has ended: {calls:#?}"))
        })
    }

    /// Gives the model a script, which waits for its prompt.
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) -> Script {
        let call = |mut tool| {
            if let Tool::Read { path } | Tool::Write { path, .. } | Tool::Edit { path, .. } =
                &mut tool
            {
                *path = self.in_work(path);
            }
            self.agent.call(tool)
        };
        self.model.script(steps.into_iter().map(|step| step.translate(call)))
    }

    /// Gives the model a script, and the worker its prompt.
    #[track_caller]
    pub fn play(&self, name: &str, steps: impl IntoIterator<Item = Step>) -> Script {
        let script = self.script(steps);
        self.submit(name, &script.prompt);
        script
    }

    /// Waits for the model's last reply, and gives what it was told of each call.
    #[track_caller]
    pub fn ends(&self, name: &str, script: &Script) -> Vec<String> {
        eventually(|| {
            let stuck = || format!("the script has not ended:\n{}", self.screen(name));
            script.has_ended().then(|| script.results()).ok_or_else(stuck)
        })
    }

    #[track_caller]
    pub fn screen(&self, name: &str) -> String {
        self.stepin(&format!("screen {name}")).exits(0).stdout
    }

    #[track_caller]
    pub fn submit(&self, name: &str, prompt: &str) {
        self.command(&format!("send {name} --enter --")).arg(prompt).finish().exits(0);
    }

    /// Plays a script to the end of its turn, and gives what the model was told of each call.
    #[track_caller]
    pub fn turn(&self, name: &str, steps: impl IntoIterator<Item = Step>) -> Vec<String> {
        let results = self.ends(name, &self.play(name, steps));
        self.comes_to(name, "idle");
        results
    }

    /// Has the program quit, as a person does.
    #[track_caller]
    pub fn quit(&self, name: &str) {
        self.submit(name, self.screens.quit);
        self.ends_well(name);
    }

    /// Waits for one of the program's own questions, and answers it.
    #[track_caller]
    pub fn answer(&self, name: &str, answer: Answer) {
        self.shows(name, answer.shown);
        self.press(name, answer.keys);
    }

    /// Says yes to each of the program's own prompts meanwhile.
    #[track_caller]
    pub fn allow_until(&self, name: &str, holds: impl Fn() -> bool) {
        eventually(|| {
            let screen = self.screen(name);
            if screen.contains(self.screens.allow.shown) {
                self.press(name, self.screens.allow.keys);
            }
            holds().then_some(()).ok_or(screen)
        });
    }

    #[track_caller]
    pub fn press(&self, name: &str, keys: &[&str]) {
        for key in keys {
            thread::sleep(BETWEEN_KEYS);
            self.command(&format!("send {name} --")).arg(key).finish().exits(0);
        }
    }
}

impl Deref for Lab {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}
