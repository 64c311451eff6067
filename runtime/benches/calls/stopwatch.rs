//! Times a call in the library, and the command that does the same.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use stepin::{Refusal, Run};

use crate::stage::Stage;
use crate::support::{Fallible, STEPIN, Samples, run};

const RUNS: usize = 15;
/// A slow call gets fewer runs.
const ENOUGH: Duration = Duration::from_secs(1);
const AGENTS_COMMANDS: [&str; 7] =
    ["inbox", "receipts", "hook", "exec", "http", "request", "report"];
const DEPUTY: &str = "deputy.sock";

pub struct Stopwatch {
    home: PathBuf,
    files: PathBuf,
    /// This same program, as a worker. It runs and times an agent's commands.
    deputy: BufReader<UnixStream>,
    figures: Map<String, Value>,
}

impl Stopwatch {
    pub async fn start(stage: &Stage, agent: &str) -> Fallible<Self> {
        let files = stage.files.path().to_owned();
        let listener = UnixListener::bind(files.join(DEPUTY))?;
        // It takes its orders from a socket outside.
        let deputy = Run::new([std::env::current_exe()?, DEPUTY.into()]).unconfined();
        let deputy = stage.person.run(deputy.name(agent).directory(&files)).await?;
        stage.resize(&deputy, 25).await?;
        Ok(Self {
            home: stage.world.home().path().into(),
            files,
            deputy: BufReader::new(listener.accept()?.0),
            figures: Map::new(),
        })
    }

    /// Times `library`, and the command `line`.
    pub async fn call<T>(
        &mut self,
        line: &str,
        library: impl AsyncFn() -> Result<T, Refusal>,
    ) -> Fallible {
        self.after(line, async || Ok(()), async |()| library().await, |()| line.into()).await
    }

    /// [`Self::call`], where each run uses up what `prepare` gives.
    pub async fn after<P, T>(
        &mut self,
        name: &str,
        prepare: impl AsyncFn() -> Result<P, Refusal>,
        library: impl AsyncFn(P) -> Result<T, Refusal>,
        line: impl Fn(P) -> String,
    ) -> Fallible {
        let in_library = median(async || {
            let prepared = prepare().await?;
            let began = Instant::now();
            library(prepared).await?;
            Ok(began.elapsed())
        });
        let in_library = in_library.await?;
        let as_command = median(async || self.command(&line(prepare().await?))).await?;
        println!("{name:40} {in_library:10.2} {as_command:10.2}");
        self.figures.insert(name.into(), json!([in_library, as_command]));
        Ok(())
    }

    /// Each call's two medians, in milliseconds.
    pub fn figures(self) -> Value {
        self.figures.into()
    }

    fn command(&mut self, line: &str) -> Fallible<Duration> {
        if !AGENTS_COMMANDS.iter().any(|name| line.starts_with(name)) {
            return time(line, &self.home, &self.files);
        }
        writeln!(self.deputy.get_mut(), "{line}")?;
        let nanoseconds = (&mut self.deputy).lines().next().ok_or("the command failed")??;
        Ok(Duration::from_nanos(nanoseconds.parse()?))
    }
}

/// Serves the stopwatch and exits, if that started this process.
pub fn run_if_deputy() {
    let serve = || -> Fallible {
        let stream = UnixStream::connect(DEPUTY)?;
        let home = std::env::var("STEPIN_HOME")?;
        for line in BufReader::new(&stream).lines() {
            writeln!(&stream, "{}", time(&line?, home.as_ref(), ".".as_ref())?.as_nanos())?;
        }
        Ok(())
    };
    if std::env::args().any(|argument| argument == DEPUTY) {
        std::process::exit(serve().is_err().into());
    }
}

async fn median(mut once: impl AsyncFnMut() -> Fallible<Duration>) -> Fallible<f64> {
    let mut samples = Samples::default();
    while samples.0.len() < RUNS && samples.0.iter().sum::<Duration>() < ENOUGH {
        samples.0.push(once().await?);
    }
    Ok(samples.p50_ms())
}

/// Runs `stepin` with the words of `line`, which may end in `< FILE`.
fn time(line: &str, home: &Path, files: &Path) -> Fallible<Duration> {
    let (words, input) = line.split_once(" < ").unwrap_or((line, "/dev/null"));
    let mut command = Command::new(STEPIN);
    command.args(words.split(' ')).current_dir(files).env("STEPIN_HOME", home);
    command.stdin(File::open(files.join(input))?);
    let began = Instant::now();
    run(&mut command);
    Ok(began.elapsed())
}
