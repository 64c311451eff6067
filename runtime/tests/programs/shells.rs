//! Shells and interpreters, frozen and confined.

use crate::harness::{LANDLOCK, Test, tests};
use crate::support::{Launch, World, keeps_its_jobs};

pub const TESTS: &[Test] = tests![
    bash_keeps_its_jobs_through_a_freeze: [],
    bash_and_python_make_their_temporary_files_while_confined: [LANDLOCK],
];

fn bash_keeps_its_jobs_through_a_freeze() {
    keeps_its_jobs("bash --norc -i");
}

fn bash_and_python_make_their_temporary_files_while_confined() {
    let world = World::new();
    std::fs::create_dir(world.path("work")).unwrap();
    let script = r#"bash -c 'cat <(echo one) - <<< two' &&
        python3 -c 'import tempfile; print(tempfile.TemporaryFile().write(bytes(3)))'"#;
    let ran = world.script("--name a --confine", script).current_dir(world.path("work")).finish();
    // Its temporary directory is outside the world's.
    world.stepin("rm a").exits(0);
    assert_eq!(ran.exits(0).stdout, "one\r\ntwo\r\n3\r\n");
}
