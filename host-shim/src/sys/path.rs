//! Where a path leads on the real disk. Unlike `canonicalize`, this needs nothing to be there yet.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use nix::errno::Errno;

/// As many as Linux follows in one path.
const MAX_LINKS: u32 = 40;

/// One move along a path, which a caller may refuse before it is made.
#[derive(Clone, Copy, Debug)]
pub struct Hop<'a> {
    /// Where the parts before this one have led.
    pub from: &'a Path,
    /// The next part.
    pub part: Component<'a>,
    /// Whether the part is in a link's target, and not in the caller's own path.
    pub is_in_link: bool,
    /// Whether any link has been followed so far.
    pub is_after_link: bool,
}

/// The absolute path that `path` leads to, with each link followed as the kernel would, even one
/// that dangles. From the first part that is missing, the rest stays as it is written.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    resolve_if(Path::new("/"), &std::path::absolute(path)?, |_| true)
}

/// [`resolve`] from `directory`, whose own links are not followed. It fails with
/// `PermissionDenied` at the first hop that `is_allowed` refuses.
pub fn resolve_if(
    directory: &Path,
    path: &Path,
    is_allowed: impl FnMut(Hop<'_>) -> bool,
) -> io::Result<PathBuf> {
    let mut walk = Walk { at: directory.to_owned(), links: 0, is_allowed };
    walk.along(path, false)?;
    Ok(walk.at)
}

struct Walk<F> {
    at: PathBuf,
    links: u32,
    is_allowed: F,
}

impl<F: FnMut(Hop<'_>) -> bool> Walk<F> {
    fn along(&mut self, path: &Path, is_in_link: bool) -> io::Result<()> {
        for part in path.components().filter(|part| *part != Component::CurDir) {
            let hop = Hop { from: &self.at, part, is_in_link, is_after_link: self.links > 0 };
            if !(self.is_allowed)(hop) {
                return Err(ErrorKind::PermissionDenied.into());
            } else if part == Component::ParentDir && self.at.is_dir() {
                self.at.pop();
                continue;
            }
            self.at.push(part);
            match self.at.symlink_metadata() {
                Ok(entry) if entry.is_symlink() => self.follow_link()?,
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn follow_link(&mut self) -> io::Result<()> {
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(Errno::ELOOP.into());
        }
        let target = self.at.read_link()?;
        self.at.pop();
        self.along(&target, true)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    /// A directory with a file, `a/b/file`, and links of each sort, and its real path.
    fn tree() -> (tempfile::TempDir, PathBuf) {
        let directory = tempfile::tempdir().unwrap();
        let top = directory.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("a/b")).unwrap();
        fs::write(top.join("a/b/file"), "").unwrap();
        symlink(top.join("a"), top.join("absolute")).unwrap();
        for (link, target) in
            [("deep", "./a/b"), ("a/up", "../deep"), ("dangling", "deep/new"), ("loop", "loop")]
        {
            symlink(target, top.join(link)).unwrap();
        }
        (directory, top)
    }

    #[test]
    fn it_agrees_with_the_kernel_on_what_exists_and_on_what_cannot() {
        let (_kept, top) = tree();
        let outcome = |path: io::Result<PathBuf>| path.map_err(|error| error.raw_os_error());
        let paths = "a/./b deep/.. deep/../b/file absolute/up/file a/up/../.. loop loop/x \
                     deep/file/x deep/file/..";
        for path in paths.split(' ').map(|path| top.join(path)).chain([".".into(), "/..".into()]) {
            assert_eq!(outcome(resolve(&path)), outcome(path.canonicalize()), "{path:?}");
        }
    }

    #[test]
    fn the_last_parts_need_not_exist() {
        let (_kept, top) = tree();
        for (path, end) in
            [("deep/x/y", "a/b/x/y"), ("dangling", "a/b/new"), ("dangling/../x", "a/b/new/../x")]
        {
            assert_eq!(resolve(&top.join(path)).unwrap(), top.join(end));
        }
    }

    #[test]
    fn it_follows_as_many_links_as_the_kernel() {
        let (_kept, top) = tree();
        fs::create_dir(top.join("0")).unwrap();
        for n in 1..=MAX_LINKS + 1 {
            let link = top.join(n.to_string());
            symlink((n - 1).to_string(), &link).unwrap();
            assert_eq!(resolve(&link).is_ok(), link.exists(), "{n} links");
        }
    }

    #[test]
    fn a_caller_can_refuse_a_hop_of_its_own_path_or_of_a_link() {
        let (_kept, top) = tree();
        let no_climb =
            |hop: Hop<'_>| hop.part != Component::ParentDir || hop.is_in_link || !hop.is_after_link;
        let walk = |path: &str| resolve_if(&top, Path::new(path), no_climb).map_err(|e| e.kind());
        assert_eq!(walk("a/b/../up"), Ok(top.join("a/b")));
        assert_eq!(walk("deep/.."), Err(ErrorKind::PermissionDenied));
        let avoids_b = |hop: Hop<'_>| hop.from.join(hop.part) != top.join("a/b");
        assert!(resolve_if(&top, Path::new("absolute"), avoids_b).is_ok());
        assert!(resolve_if(&top, Path::new("a/up"), avoids_b).is_err());
    }
}
