//! A real file system that fills up, or has much to do.

use std::fs;
use std::path::PathBuf;

use crate::harness::{CONFINEMENT, Need, Program, ROOT, Test, tests};
use crate::support::World;

pub const TESTS: &[Test] = tests![a_person_can_freeze_on_a_full_disk_that_compresses: [ROOT, BTRFS], removing_a_worker_with_many_files_holds_up_no_other_call: [CONFINEMENT]];

pub const PROGRAMS: &[Program] = &[];

const BTRFS: Need = Need {
    what: "mkfs.btrfs, and a loop device to mount",
    is_met: || Mounted::as_home(&World::new()).is_some(),
};

/// Takes the disk away again, whatever still uses it.
struct Mounted<'a>(&'a World);

impl<'a> Mounted<'a> {
    fn as_home(world: &'a World) -> Option<Self> {
        let mount = "truncate -s 128M disk && mkfs.btrfs -q disk && mkdir home &&
            mount -o loop,compress-force=zstd disk home";
        (world.shell(mount).status == 0).then(|| Self(world))
    }
}

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        self.0.shell("umount -l home");
    }
}

fn a_person_can_freeze_on_a_full_disk_that_compresses() {
    let world = World::new();
    let _mounted = Mounted::as_home(&world).unwrap();
    world.start("agent", "cat");
    let fill = "sync -f home; for size in 1M 64K 4K 4K; do
        dd if=/dev/urandom bs=$size oflag=append,sync conv=notrunc of=home/full; sync -f home
    done";
    assert!(world.shell(fill).stderr.contains("No space left"));

    for _ in 0..3 {
        assert_eq!(world.json("freeze")[0]["outcome"], "APPLIED");
        world.stepin("thaw").exits(0);
    }
    assert_eq!(world.json("status")[0]["reserve_held"], false);
}

/// The runtime has one thread, which could not look while it was deleting.
fn removing_a_worker_with_many_files_holds_up_no_other_call() {
    let (home, directory) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let world = stepin::World::builder(&home).confine(false).start().await.unwrap();
        let person = world.person();
        let script = r#": >"$TMPDIR/0""#;
        let run = stepin::Run::new(["sh", "-c", script]).name("job").directory(&directory);
        person.run(run.confine([""; 0])).await.unwrap();
        person.wait("job").await.unwrap();
        let records = person.records(stepin::Query::newest()).await.unwrap().items;
        let launch = records.iter().find_map(|record| match &*record.body {
            stepin::records::Body::WorkerStarted(launch) => Some(launch),
            _ => None,
        });
        let launch = launch.unwrap();
        let scratch = PathBuf::from(format!("/tmp/stepin-{}-1/tmp", launch.worker_ref));
        for nth in 1..50_000 {
            fs::hard_link(scratch.join("0"), scratch.join(nth.to_string())).unwrap();
        }
        let first = fs::read_dir(&scratch).unwrap().next().unwrap().unwrap().path();

        let remover = person.clone();
        let removal = tokio::spawn(async move { remover.remove("job").await });
        while first.exists() {
            tokio::task::yield_now().await;
        }
        assert!(scratch.exists(), "nothing else ran until all of it was deleted");
        removal.await.unwrap().unwrap();
        assert!(!scratch.exists());
        world.shutdown().await;
    });
}
