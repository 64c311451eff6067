//! Where credentials are usually kept: the stores that are hidden, and the variables held back.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use stepin_host::protocol::Program;

use super::repository::text_of;

/// Below a home directory.
#[rustfmt::skip]
const STORES: &[&str] = &[
    // Keys and passwords.
    ".ssh", ".gnupg", ".password-store", ".netrc", ".pgpass", ".my.cnf", ".vault-token", ".pki",
    ".local/share/keyrings", ".local/share/kwalletd", ".config/op", ".config/1Password",
    ".config/Bitwarden", ".config/Bitwarden CLI", ".config/sops", ".config/age", ".Xauthority",
    // Commands that were typed hold them too.
    ".bash_history", ".zsh_history", ".local/share/fish", ".local/share/atuin",
    // Clouds.
    ".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".config/containers/auth.json", ".oci",
    ".config/doctl", ".config/hcloud", ".config/rclone", ".s3cfg", ".boto", ".fly", ".terraformrc",
    ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".config/.wrangler",
    // Forges and registries.
    ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".config/hub",
    ".cargo/credentials", ".cargo/credentials.toml", ".pypirc", ".gem/credentials",
    ".cache/huggingface/token", ".cache/huggingface/stored_tokens",
    // Browsers and mail.
    ".mozilla", ".config/mozilla", ".thunderbird", ".librewolf", ".config/google-chrome",
    ".config/chromium", ".config/BraveSoftware", ".config/microsoft-edge", ".config/vivaldi",
    ".var/app", "snap",
    // Agents, and the usual home of stepin, should this world's be another.
    ".claude", ".claude.json", ".claude.json.backup", ".codex", ".gemini", ".local/share/opencode",
    ".config/github-copilot", ".local/state/stepin",
];

/// These mostly hold settings that a build needs, and are hidden only if they have one of the
/// words.
const MIXED: &[(&str, &[&str])] = &[
    (".npmrc", &["_auth", "_password"]),
    (".yarnrc.yml", &["npmAuth"]),
    (".m2/settings.xml", &["<password>"]),
    (".gradle/gradle.properties", &["assword", "oken"]),
];

/// The variables that move a store, and what lies below their value.
const MOVED_BY: &[(&str, &str)] = &[
    ("GNUPGHOME", ""),
    ("PASSWORD_STORE_DIR", ""),
    ("XAUTHORITY", ""),
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("CLOUDSDK_CONFIG", ""),
    ("KUBECONFIG", ""),
    ("DOCKER_CONFIG", ""),
    ("GH_CONFIG_DIR", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("CLAUDE_CONFIG_DIR", ""),
    ("CODEX_HOME", ""),
    ("XDG_RUNTIME_DIR", ""),
];

/// The variables that move a whole directory of the home.
const BASES: [(&str, &str); 3] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// A variable is a credential if a part of its name, between underscores, is one of these.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "PASS", "CREDENTIAL",
    "CREDENTIALS", "APIKEY", "AUTH", "AUTHTOKEN", "PAT", "PGPASSWORD", "DSN",
];
const ENDINGS: &[&str] = &["_KEY", "_KEY_ID", "_PWD", "_SESSION_KEY", "BW_SESSION"];

/// The stores of the users with these `homes`, for a `program` with their environment.
pub(super) fn stores(homes: &[PathBuf], program: &Program) -> Vec<PathBuf> {
    let variable = |name: &str| program.variable(name).map(Path::new).filter(|it| it.is_absolute());
    let mut stores = Vec::new();
    for home in homes {
        stores.extend(STORES.iter().map(|name| home.join(name)));
        let holds_one =
            |file: &Path, words: &[&str]| words.iter().any(|word| text_of(file).contains(word));
        stores.extend(
            MIXED.iter().filter_map(|(name, words)| {
                Some(home.join(name)).filter(|it| holds_one(it, words))
            }),
        );
    }
    stores.extend(
        MOVED_BY
            .iter()
            .filter_map(|(name, below)| Some(variable(name)?.join(below).components().collect())),
    );
    for (base, usual) in BASES.iter().filter_map(|(name, usual)| Some((variable(name)?, usual))) {
        stores.extend(
            STORES.iter().filter_map(|it| Some(base.join(Path::new(it).strip_prefix(usual).ok()?))),
        );
    }
    stores
}

/// Whether a confined worker is kept from inheriting this variable, unless its terms name it.
///
/// That goes by its name, or by a password in a URL. The proxy's variables are replaced instead.
pub fn is_credential(name: &OsStr, value: &OsStr) -> bool {
    let (name, value) = (name.to_string_lossy().to_ascii_uppercase(), value.to_string_lossy());
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let has_password =
        authority.and_then(|it| it.rsplit_once('@')).is_some_and(|(user, _)| user.contains(':'));
    name.split('_').any(|part| WORDS.contains(&part))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.starts_with("OP_SESSION_")
        || has_password && !name.ends_with("_PROXY")
}

#[cfg(test)]
mod tests {
    #[test]
    fn credentials_are_known_by_their_names_and_their_neighbours_are_not() {
        let is_one = |text: &&str| {
            let (name, value) = text.split_once('=').unwrap_or((text, "x"));
            super::is_credential(name.as_ref(), value.as_ref())
        };
        let credentials = "GITHUB_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID OPENAI_API_KEY PGPASSWORD \
                           SSH_AUTH_SOCK npm_config__authToken DATABASE_URL=postgres://a:b@c/d";
        assert_eq!(credentials.split(' ').find(|it| !is_one(it)), None);
        let others = "PATH PWD OLDPWD GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM GIT_CONFIG_KEY_0 \
                      DATABASE_URL=postgres://a@c:1/d https_proxy=http://a:b@c";
        assert_eq!(others.split(' ').find(is_one), None);
    }
}
