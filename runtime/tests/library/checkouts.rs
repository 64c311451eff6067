//! The work in a worker's checkout.

use std::process::Command;
use std::time::Duration;

use stepin::{Code, Deadlines, Run};

use crate::support::*;

#[test]
fn work_is_counted_within_a_time_and_nothing_is_recorded() {
    let [witness, participant, host] = [500, 1400, 1500].map(Duration::from_millis);
    let deadlines = Deadlines { witness, participant, host, ..generous() };
    let body = async |rig: &mut Rig| {
        let place = tempfile::tempdir().unwrap();
        let sh = |script| {
            let mut sh = Command::new("sh");
            assert!(sh.args(["-ec", script]).current_dir(&place).status().unwrap().success());
        };
        rig.person.run(Run::new(["cat"]).directory(&place).unconfined()).await.unwrap();
        assert_eq!(rig.person.work("cat").await, Ok(None));

        sh("git init -qb first; seq 3 >new");
        let records = rig.verified_lines().len();
        let work = rig.person.work("cat").await.unwrap().unwrap();
        assert_eq!((&*work.branch, work.added, work.removed), ("first", 3, 0));
        assert_eq!(rig.verified_lines().len(), records);

        // Git waits for a writer there.
        sh("git config include.path stalled; mkfifo .git/stalled");
        let refusal = rig.person.work("cat").await.unwrap_err();
        assert_eq!(
            (refusal.code, &*refusal.message),
            (Code::GitFailed, "git did not finish within 1.5s")
        );
    };
    in_world_with(|builder| builder.deadlines(deadlines), body);
}
