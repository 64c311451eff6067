//! What a run is to be given: decided before its attempt is recorded, and made ready after that.

use std::io;
use std::path::{Path, PathBuf};

use stepin_host::confine::Support;
use stepin_host::protocol::{Confinement, Start};

use super::run::Run;
use crate::acts::watch::Seen;
use crate::boundary::triggers::Triggers;
use crate::boundary::{SettingsFile, Surroundings, project_of};
use crate::ledger::Ledger;
use crate::model::records::Launch;
use crate::model::{Code, Recipe, Refusal, Terms};
use crate::participants::workers::HostFiles;

/// Each of its methods blocks.
pub(super) struct Plan {
    pub run: Run,
    pub recipe: Recipe,
    pub level: Confinement,
    surroundings: Option<Surroundings>,
}

impl Plan {
    /// For a new run, whose hosts run the program `stepin`.
    pub fn new(
        mut run: Run,
        confined: bool,
        ledger: &Ledger,
        stepin: Option<PathBuf>,
    ) -> Result<Self, Refusal> {
        let real = existing(run.program.directory.as_path())?;
        let (argv, directory) = (run.program.argv.clone(), run.program.directory.clone());
        let mut recipe = Recipe { argv, directory, terms: None, project: None, writable: None };
        if !confined {
            return Ok(Self { run, recipe, level: Confinement::None, surroundings: None });
        }
        let surroundings = Surroundings::of(&run.program, ledger.private_paths(), stepin);
        let project = project_of(&real, surroundings.user_home.as_deref());
        let mut terms = surroundings.check_given(std::mem::take(&mut run.terms))?;
        let settings = SettingsFile::read(&ledger.home())?.of(&project).terms();
        let of_settings =
            |it: Refusal| it.with_detail("it is in the settings, which `stepin project` changes");
        surroundings.check(&settings).map_err(of_settings)?;
        terms.add(&settings);
        surroundings.add_place(&mut terms, &real)?;
        (recipe.directory, recipe.project) = (real.into(), Some(project.into()));
        Self::confined(run, recipe, terms, surroundings, Confinement::Basic)
    }

    /// For a restart of the run `before`, with the environment of `like`.
    pub fn again(
        before: &Launch,
        mut recipe: Recipe,
        mut like: Run,
        ledger: &Ledger,
        stepin: Option<PathBuf>,
    ) -> Result<Self, Refusal> {
        (like.program.argv, like.program.directory) =
            (recipe.argv.clone(), recipe.directory.clone());
        let Some(terms) = recipe.terms.take() else {
            like.terms =
                Terms { writable: recipe.writable.unwrap_or_default(), ..Terms::default() };
            return Self::new(like, before.confined, ledger, stepin);
        };
        let surroundings = Surroundings::of(&like.program, ledger.private_paths(), stepin);
        existing(recipe.directory.as_path())?;
        // A link that the last run has left must not widen this one.
        surroundings.check(&terms)?;
        Self::confined(like, recipe, terms, surroundings, before.confinement)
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
        Ok(Self { run, recipe, level, surroundings: Some(surroundings) })
    }

    /// Makes the files that the run needs, and gives what its host is to start.
    pub fn prepare(self, ledger: &Ledger, launch: &Launch) -> io::Result<Start> {
        let (home, Run { mut program, size, await_viewer, .. }) = (ledger.home(), self.run);
        let files = HostFiles::of(launch, &home);
        program.set_variable("STEPIN_HOME", home.path());
        program.set_variable("STEPIN_WORKER", launch.worker.as_str());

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
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path).into();
        let private = ledger.private_paths().into_iter().map(real).collect();
        Ok(Start { program, size: size.unwrap_or_default(), await_viewer, policy, private })
    }
}

fn existing(directory: &Path) -> Result<PathBuf, Refusal> {
    directory.canonicalize().ok().filter(|it| it.is_dir()).ok_or_else(|| {
        Refusal::new(Code::ProgramNotStarted, "the working directory does not exist")
            .with_detail(directory.display())
    })
}
