//! A program's JSON settings file, edited so that the rest of it keeps its bytes.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde::de::IgnoredAny;
use serde_json::Value;
use stepin_host::sys::path::resolve;

const BOM: &str = "\u{feff}";
const EMPTY: &str = "{}\n";

pub struct SettingsFile {
    path: PathBuf,
    bom: &'static str,
    before: String,
    document: CstRootNode,
    pub root: CstObject,
}

impl SettingsFile {
    /// A file that is missing or blank has no settings.
    pub fn open(path: &Path) -> io::Result<Self> {
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text?,
        };
        let (bom, text) = text.strip_prefix(BOM).map_or(("", text.as_str()), |rest| (BOM, rest));
        let before = if text.trim().is_empty() { EMPTY } else { text }.to_owned();
        // The editor takes comments and more, which the programs do not.
        serde_json::from_str::<IgnoredAny>(&before)
            .map_err(|error| io::Error::other(format!("it is not JSON: {error}")))?;
        let document =
            CstRootNode::parse(&before, &ParseOptions::default()).map_err(io::Error::other)?;
        let root =
            document.object_value().ok_or_else(|| io::Error::other("it is not a JSON object"))?;
        Ok(Self { path: path.into(), bom, before, document, root })
    }

    /// Writes it in one step, and says whether it had changed. A file with nothing left is deleted.
    pub fn save(self) -> io::Result<bool> {
        let text = self.document.to_string();
        if text == self.before {
            return Ok(false);
        } else if self.root.properties().is_empty() && !self.path.is_symlink() {
            fs::remove_file(&self.path)?;
            let _ = self.path.parent().map(fs::remove_dir);
            return Ok(true);
        }
        // A link stays a link, and what it leads to is replaced.
        let target = resolve(&self.path)?;
        let directory = target.parent().ok_or_else(|| io::Error::other("it is in no directory"))?;
        let new: Vec<_> = directory.ancestors().take_while(|path| !path.exists()).collect();
        replace(&target, directory, &format!("{}{text}", self.bom))
            .inspect_err(|_| new.iter().for_each(|path| drop(fs::remove_dir(path))))?;
        Ok(true)
    }
}

fn replace(target: &Path, directory: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory)?;
    if let Ok(old) = fs::metadata(target) {
        if old.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

/// Of members with one name, the last, which is the one that counts.
pub fn member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|member| member.decoded_name().as_deref() == Some(name))
}

/// A value as the editor takes it.
pub fn editable(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(editable).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, member)| (key.clone(), editable(member))).collect(),
        ),
    }
}
