//! What a run is to be given: decided before its attempt is recorded, and made ready after that.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stepin_host::confine::Support;
use stepin_host::protocol::{Confinement, Scrollback, Start};

use super::outfitting::{Outfitted, agent_program_of};
use super::run::Run;
use crate::acts::agent_state::AgentState;
use crate::acts::watch::Seen;
use crate::boundary::triggers::Triggers;
use crate::boundary::{AgentFiles, Outfitter, SettingsFile, Surroundings, project_of};
use crate::ledger::Ledger;
use crate::model::records::{AgentProgram, Launch};
use crate::model::scope::Preset;
use crate::model::{Code, Name, Recipe, Refusal, Terms, WorkerRef, Worktree};
use crate::participants::workers::HostFiles;

/// Each of its methods blocks.
pub(super) struct Plan {
    pub run: Run,
    pub recipe: Recipe,
    pub level: Confinement,
    /// The agent that it is to be.
    pub worker_ref: WorkerRef,
    /// Whether that agent is listed already.
    pub continues: bool,
    /// What a new agent is granted, by the person and by the settings.
    pub presets: BTreeSet<Preset>,
    pub outfitted: Option<Outfitted>,
    surroundings: Option<Surroundings>,
}

/// What plans are made with.
pub(super) struct Means {
    /// The program that hosts run.
    pub stepin: Option<PathBuf>,
    pub outfitter: Option<Arc<dyn Outfitter>>,
}

impl Plan {
    /// For a new agent.
    pub fn new(run: Run, confined: bool, ledger: &Ledger, means: Means) -> Result<Self, Refusal> {
        let agent_program = agent_program_of(&run, means.outfitter.as_deref())?;
        Self::afresh(run, confined, ledger, &means)?.outfitted(agent_program, None, ledger, &means)
    }

    /// With the terms that `run`, the settings and its place give now.
    fn afresh(run: Run, confined: bool, ledger: &Ledger, means: &Means) -> Result<Self, Refusal> {
        let real = existing(run.program.directory.as_path())?;
        let (argv, directory) = (run.program.argv.clone(), run.program.directory.clone());
        let worktree = Worktree::around(&real, &run.program);
        let mut recipe = Recipe { argv, directory, worktree, ..Recipe::default() };
        let file = SettingsFile::read(&ledger.home());
        if !confined {
            let kept = |file: SettingsFile| {
                let user_home = run.program.variable("HOME").map(Path::new);
                file.of(&project_of(&real, user_home)).terms().presets
            };
            // Settings that cannot be read grant nothing, and nothing else of them is needed.
            let presets = &file.map(kept).unwrap_or_default() | &run.terms.presets;
            return Ok(Self { presets, ..Self::unconfined(run, recipe) });
        }
        let around = Surroundings::of(&run.program, ledger.private_paths(), means.stepin.clone());
        let project = project_of(&real, around.user_home.as_deref());
        let mut terms = around.check_given(run.terms.clone())?;
        let settings = file?.of(&project).terms();
        let of_settings =
            |it: Refusal| it.with_detail("it is in the settings, which `stepin project` changes");
        around.check(&settings).map_err(of_settings)?;
        terms.add(&settings);
        around.add_place(&mut terms, &real)?;
        (recipe.directory, recipe.project) = (real.into(), Some(project.into()));
        let presets = std::mem::take(&mut terms.presets);
        Ok(Self { presets, ..Self::confined(run, recipe, terms, around, Confinement::Basic)? })
    }

    /// For a restart of the run `before`, with the environment of `like`.
    pub fn again(
        before: &Launch,
        mut recipe: Recipe,
        mut like: Run,
        ledger: &Ledger,
        means: Means,
    ) -> Result<Self, Refusal> {
        (like.program.argv, like.program.directory) =
            (recipe.argv.clone(), recipe.directory.clone());
        let worktree = recipe.worktree.clone();
        recipe.remarks.clear();
        let listed = ledger.state(|state| state.workers.get(&before.worker)?.conversation.clone());
        let conversation = listed.filter(|_| !like.fresh);
        let plan = if let Some(terms) = recipe.given.take().or(recipe.terms.take()) {
            let around =
                Surroundings::of(&like.program, ledger.private_paths(), means.stepin.clone());
            existing(recipe.directory.as_path())?;
            // A link that the last run has left must not widen this one.
            around.check(&terms)?;
            Self::confined(like, recipe, terms, around, before.confinement)?
        } else {
            like.terms =
                Terms { writable: recipe.writable.unwrap_or_default(), ..Terms::default() };
            Self::afresh(like, before.confined, ledger, &means)?
        };
        let worker_ref = before.worker_ref.clone();
        let mut plan = Self { worker_ref, continues: true, presets: BTreeSet::new(), ..plan };
        plan.recipe.worktree = worktree;
        plan.outfitted(before.agent_program.clone(), conversation, ledger, &means)
    }

    fn unconfined(run: Run, recipe: Recipe) -> Self {
        Self {
            run,
            recipe,
            level: Confinement::None,
            worker_ref: WorkerRef::mint(crate::entropy()),
            continues: false,
            presets: BTreeSet::new(),
            outfitted: None,
            surroundings: None,
        }
    }

    fn confined(
        mut run: Run,
        mut recipe: Recipe,
        mut terms: Terms,
        surroundings: Surroundings,
        least: Confinement,
    ) -> Result<Self, Refusal> {
        let Support { level, obstacles, .. } = Support::at_best();
        if level < least {
            let causes: Vec<_> =
                obstacles.iter().map(|it| format!("for `{}`, {}", it.level, it.cause)).collect();
            let message =
                format!("this machine cannot confine it at `{least}`: {}", causes.join("; "));
            return Err(Refusal::new(Code::ConfinementUnavailable, message));
        }
        surroundings.protect_stepin(&mut terms, level)?;
        (run.program.directory, recipe.terms) = (recipe.directory.clone(), Some(terms));
        Ok(Self { level, surroundings: Some(surroundings), ..Self::unconfined(run, recipe) })
    }

    fn outfitted(
        mut self,
        agent_program: Option<AgentProgram>,
        conversation: Option<Name>,
        ledger: &Ledger,
        means: &Means,
    ) -> Result<Self, Refusal> {
        let Some(agent_program) = agent_program else { return Ok(self) };
        let program = &self.run.program;
        let around = match &self.surroundings {
            Some(around) => around,
            None => &Surroundings::of(program, ledger.private_paths(), None),
        };
        self.outfitted = Some(Outfitted::new(
            means.outfitter.as_deref(),
            (agent_program, conversation),
            (program, self.level, around),
            AgentFiles::of(&self.worker_ref, &ledger.home()),
            &mut self.recipe,
        )?);
        Ok(self)
    }

    /// Makes the files that the run needs, and gives what its host is to start.
    pub fn prepare(
        self,
        state: &AgentState,
        launch: &Launch,
        scrollback: Scrollback,
    ) -> io::Result<Start> {
        let ledger = &state.ledger;
        let (home, Run { mut program, caller, size, await_viewer, .. }) = (ledger.home(), self.run);
        let files = HostFiles::of(launch, &home);
        // Some programs believe this, and the person who asks may be in another directory.
        if (self.continues || self.recipe.worktree.is_some()) && program.variable("PWD").is_some() {
            program.set_variable("PWD", program.directory.clone());
        }
        program.set_variable("STEPIN_HOME", home.path());
        program.set_variable("STEPIN_WORKER", launch.worker.as_str());

        if let Some(outfitted) = &self.outfitted {
            HostFiles::make_directory(&home)?;
            outfitted.lay_out(state, &files.said)?;
        }
        let mut policy = None;
        if let (Some(around), Some(terms), Some(project), Some(scratch)) =
            (self.surroundings, self.recipe.terms, self.recipe.project, &files.scratch)
        {
            let made = around.policy(
                (self.level, &terms, project.as_path()),
                &program,
                scratch,
                home.socket(),
            )?;
            let protected = made.protected.iter().map(|it| it.path.as_path().to_owned());
            HostFiles::make_directory(&home)?;
            Seen::at_launch(Triggers::of(protected).found).write(&files.seen)?;
            policy = Some(made);
        }
        let agent = self.outfitted.map(|it| it.dress(&mut program, policy.as_mut()));
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path).into();
        let private = ledger.private_paths().into_iter().map(real).collect();
        let size = size.unwrap_or_default();
        Ok(Start { program, size, await_viewer, policy, private, agent, caller, scrollback })
    }
}

fn existing(directory: &Path) -> Result<PathBuf, Refusal> {
    directory.canonicalize().ok().filter(|it| it.is_dir()).ok_or_else(|| {
        Refusal::new(Code::ProgramNotStarted, "the working directory does not exist")
            .with_detail(directory.display())
    })
}
