//! A real file system that fills up.

use std::path::Path;
use std::process::Command;

use crate::harness::{Need, Program, ROOT, Test, tests};
use crate::support::World;

pub const TESTS: &[Test] =
    tests![a_person_can_freeze_on_a_full_disk_that_compresses: [ROOT, BTRFS]];

pub const PROGRAMS: &[Program] = &[];

const BTRFS: Need = Need {
    what: "btrfs, mkfs.btrfs and a loop device",
    is_met: || {
        let mkfs = Command::new("mkfs.btrfs").arg("--version").output();
        let known = std::fs::read_to_string("/proc/filesystems").unwrap_or_default();
        mkfs.is_ok() && known.contains("btrfs") && Path::new("/dev/loop-control").exists()
    },
};

/// Takes the disk away again, whatever still uses it.
struct Mounted<'a>(&'a World);

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        self.0.shell("umount -l home");
    }
}

fn a_person_can_freeze_on_a_full_disk_that_compresses() {
    let world = World::new();
    let mount = "truncate -s 64M disk && mkfs.btrfs -q --mixed disk && mkdir home && mount -o loop,compress-force=zstd disk home";
    world.shell(mount).exits(0);
    let _mounted = Mounted(&world);
    world.start("agent", "cat");
    let fill = "sync -f home; for size in 1M 64K 4K 4K; do dd if=/dev/urandom bs=$size oflag=append,sync conv=notrunc of=home/full; sync -f home; done";
    assert!(world.shell(fill).stderr.contains("No space left"));

    // Enough to use up whatever small gaps the file system had left.
    for _ in 0..10 {
        assert_eq!(world.json("freeze")[0]["outcome"], "APPLIED");
        world.stepin("thaw").exits(0);
    }
    assert_eq!(world.json("status")[0]["reserve_held"], false);
}
