//! A git repository in a world's directory.

use super::World;
use super::job::Ran;

/// Where its worktrees are, from the world's directory.
pub const WORKTREES: &str = ".local/share/stepin/worktrees/work";

impl World {
    /// A world with the repository `work`, which has `sub/one` and ignores `target/` and `*.env`.
    pub fn with_repository() -> Self {
        let world = Self::new();
        let script = r"printf '[user]\nname = a\nemail = a@test\n' >.gitconfig; git init -qb main work
            cd work; mkdir sub; seq 5 >sub/one; printf 'target/\n*.env\n' >.gitignore
            git add -A; git commit -qm one";
        world.shell(script).exits(0);
        world
    }

    /// Runs a script in `work`, up to its first failure.
    #[track_caller]
    pub fn in_work(&self, script: &str) -> Ran {
        self.shell(&format!("set -e; cd work; {script}"))
    }

    /// The same in one of its worktrees, where it must succeed.
    #[track_caller]
    pub fn in_worktree(&self, name: &str, script: &str) -> String {
        self.shell(&format!("set -e; cd {WORKTREES}/{name}; {script}")).exits(0).stdout
    }

    /// The repository's branches, and how many worktrees it has besides `work`.
    #[track_caller]
    pub fn branches_and_worktrees(&self) -> (String, usize) {
        let branches = self.in_work("echo $(git branch --format='%(refname:short)')").stdout;
        let worktrees = self.in_work("git worktree list").stdout.lines().count() - 1;
        (branches.trim().into(), worktrees)
    }
}
