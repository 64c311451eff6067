//! Where the home is, and the settings in its `config.toml`.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt};

use bytesize::ByteSize;
use serde::Deserialize;
use stepin::viewer::Key;
use stepin::{Assurance, Builder, Code, Home, PAYLOAD_QUOTA, Refusal, Scrollback, Validity, World};

/// The settings. Each has a default, and so the file is optional.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub detach_key: DetachKey,
    overview_key: Option<Shortcut>,
    next_key: Option<Shortcut>,
    pub notify_command: Option<NotifyCommand>,
    pub log_level: LogLevel,
    pub hook_deadline: Option<Time>,
    confine: Option<bool>,
    scrollback: Scrollback,
    root_file: Option<PathBuf>,
    root_assurance: Assurance,
    approval_expiry: Option<Time>,
    report_due: Option<Time>,
    payload_quota: Option<ByteSize>,
}

/// A length of time, written with its unit.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Time(pub Duration);

/// A control character, written as `ctrl-\`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct DetachKey(pub u8);

/// A control character or a function key, or `none`.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Shortcut(pub Option<Key>);

/// The keys that take an attached person elsewhere.
#[derive(Clone, Copy)]
pub struct Shortcuts {
    pub detach: Shortcut,
    pub overview: Shortcut,
    pub next: Shortcut,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected a shell command, or a list of a program and its arguments")]
pub enum NotifyCommand {
    Shell(String),
    Argv(Vec<String>),
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
    Trace,
}

pub fn home() -> Result<Home, Refusal> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let state = || {
        set("XDG_STATE_HOME")
            .filter(|path| path.is_absolute())
            .or_else(|| Some(env::home_dir()?.join(".local/state")))
    };
    let path = set("STEPIN_HOME").or_else(|| Some(state()?.join("stepin")));
    path.map(Home::new).ok_or_else(|| {
        Refusal::new(Code::HomeUnusable, "none of STEPIN_HOME, XDG_STATE_HOME and HOME is set")
    })
}

impl Config {
    pub fn load(home: &Home) -> Result<Self, Refusal> {
        let invalid = |what: String| {
            Refusal::new(Code::ConfigInvalid, what).with_detail(home.config().display())
        };
        let text = match std::fs::read_to_string(home.config()) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Ok(Self::default());
            }
            text => {
                text.map_err(|error| invalid(format!("config.toml cannot be read: {error}")))?
            }
        };
        let config: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            invalid(format!(
                "config.toml, line {}: {}",
                before.matches('\n').count() + 1,
                error.message().trim_end()
            ))
        })?;
        let Shortcuts { detach, overview, next } = config.shortcuts();
        let is_shared = |key: Shortcut, other| key.0.is_some() && key == other;
        if is_shared(detach, overview) || is_shared(detach, next) || is_shared(overview, next) {
            return Err(invalid("detach_key, overview_key and next_key must differ".into()));
        }
        Ok(config)
    }

    /// The agent programs, vim and readline between them take every control character and every
    /// other function key, but for F10 and F11, which terminals keep.
    pub fn shortcuts(&self) -> Shortcuts {
        Shortcuts {
            detach: Shortcut(Some(Key::Control(self.detach_key.0))),
            overview: self.overview_key.unwrap_or(Shortcut(Some(Key::Function(5)))),
            next: self.next_key.unwrap_or(Shortcut(Some(Key::Shifted(5)))),
        }
    }

    /// Whether a worker is confined, unless its `run` says.
    pub fn confines(&self) -> bool {
        self.confine.unwrap_or(true)
    }

    /// Where the root's file is. A relative path starts at the home.
    pub fn root_file(&self, home: &Home) -> PathBuf {
        self.root_file.as_ref().map_or_else(|| home.root(), |path| home.path().join(path))
    }

    /// A builder for the world, as these settings have it.
    pub fn builder(&self, home: &Home) -> Builder {
        let usual = Validity::default();
        let approval = self.approval_expiry.map_or(usual.approval, |time| time.0);
        let validity =
            Validity { approval, report: self.report_due.map_or(usual.report, |time| time.0) };
        World::builder(home.path())
            .confine(self.confines())
            .scrollback(self.scrollback)
            .validity(validity)
            .payload_quota(self.payload_quota.map_or(PAYLOAD_QUOTA, |quota| quota.as_u64()))
            .root_file(self.root_file(home))
            .demand(self.root_assurance)
    }
}

impl Default for DetachKey {
    fn default() -> Self {
        Self(0x1c)
    }
}

impl TryFrom<String> for DetachKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.to_ascii_lowercase();
        match ["ctrl-", "ctrl+", "c-", "^"]
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix))
            .map(str::as_bytes)
        {
            Some(b"space") => Ok(Self(0)),
            Some(b"[" | b"i" | b"j" | b"m") => {
                Err("that key is the same byte as Escape, Tab or Enter")
            }
            Some(&[key @ (b'a'..=b'z' | b'\\' | b']' | b'^' | b'_')]) => Ok(Self(key & 0x1f)),
            _ => {
                Err(r#"detach_key is "ctrl-" and a letter, \, ], ^, _ or space, such as "ctrl-]""#)
            }
        }
    }
}

impl TryFrom<String> for Shortcut {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.to_ascii_lowercase();
        let number = |prefix| text.strip_prefix(prefix)?.parse().ok();
        let key = match (number("f"), number("shift-f")) {
            _ if text == "none" => return Ok(Self(None)),
            (Some(nth @ 1..=12), _) => Ok(Key::Function(nth)),
            // Many terminals send Shift-F3 as they do a report of the cursor's position.
            (_, Some(nth @ (1 | 2 | 4..=12))) => Ok(Key::Shifted(nth)),
            _ => DetachKey::try_from(text).map(|key| Key::Control(key.0)),
        };
        let forms = r#"a key is "f1" to "f12", those but F3 after "shift-", "none", or one such as "ctrl-]""#;
        key.map(|key| Self(Some(key))).map_err(|_| forms)
    }
}

impl fmt::Display for Shortcut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            None => f.write_str("no key"),
            Some(Key::Function(nth)) => write!(f, "F{nth}"),
            Some(Key::Shifted(nth)) => write!(f, "Shift-F{nth}"),
            Some(Key::Control(0)) => f.write_str("Ctrl-Space"),
            Some(Key::Control(byte)) => write!(f, "Ctrl-{}", char::from(byte | 0x40)),
        }
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        super::input::parse_time(&text).map(Self)
    }
}
