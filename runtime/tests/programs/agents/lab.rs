//! A user who has one agent program set up for the scripted model, and a project to use it in.

use std::ops::Deref;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use super::agent::{Agent, Answer, ENTER, Screens, Setup};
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
}

impl Lab {
    pub fn new(agent: &'static dyn Agent, machine: Machine) -> Self {
        let site = Site::on(machine);
        let lab = Self { site, agent, screens: agent.screens(), model: Model::start() };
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
        command
    }

    /// `stepin run` for the agent program, confined by default. Further arguments are the program's.
    pub fn run_command(&self, name: &str, options: &str) -> Command {
        let mut command = self.as_user("stepin");
        command.args(["run", "--json", "--detach", "--size", "40x120", "--name", name]);
        command.args(options.split_whitespace()).args(["--", self.agent.command()]);
        command
    }

    /// Starts it as a worker, and waits until it takes a prompt.
    #[track_caller]
    pub fn launch(&self, name: &str, options: &str) -> Value {
        let worker = self.run_command(name, options).finish().exits(0).object();
        self.shows(name, self.screens.ready);
        worker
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

    /// Types a prompt of one short line, as a person does.
    #[track_caller]
    pub fn submit(&self, name: &str, prompt: &str) {
        self.press(name, &[prompt]);
        self.answer_when(name, prompt, &[ENTER]);
    }

    /// Waits for one of the program's own questions, and answers it.
    #[track_caller]
    pub fn answer(&self, name: &str, answer: Answer) {
        self.answer_when(name, answer.shown, answer.keys);
    }

    #[track_caller]
    fn answer_when(&self, name: &str, shown: &str, keys: &[&str]) {
        self.shows(name, shown);
        self.press(name, keys);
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
