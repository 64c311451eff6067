//! The disk must lose all that a real one may, and nothing else.

use std::collections::BTreeSet;
use std::path::Path;

use nix::errno::Errno;
use stepin::storage::{Access, Storage, StoredFile};

use super::inode::SECTOR;
use super::{Mishap, SimulatedDisk};

/// What 200 power cuts leave of a file, after `work` on two synced sectors of `a`.
fn survivors(work: impl Fn(&SimulatedDisk, &dyn StoredFile)) -> BTreeSet<Option<(u8, u8)>> {
    let (home, path) = (Path::new("/home"), Path::new("/home/file"));
    let cut = |seed| {
        let disk = SimulatedDisk::new(seed).mount(home);
        let file = disk.open(path, Access::Create).unwrap();
        file.write_at(0, &[b'a'; 2 * SECTOR]).and_then(|()| file.sync()).unwrap();
        work(&disk, &*file);
        disk.power_cycle();
        disk.files().get(Path::new("file")).map(|bytes| (bytes[0], bytes[SECTOR]))
    };
    (0..200).map(cut).collect()
}

fn overwrite(disk: &SimulatedDisk, file: &dyn StoredFile) {
    disk.sync_dir(Path::new("/home")).unwrap();
    file.write_at(0, &[b'b'; 2 * SECTOR]).unwrap();
}

#[test]
fn a_cut_keeps_any_subset_of_what_is_unsynced_and_all_that_is_synced() {
    assert_eq!(survivors(|_, _| {}), [None, Some((b'a', b'a'))].into());
    assert_eq!(survivors(overwrite).len(), 4);
    let synced = survivors(|disk, file| {
        overwrite(disk, file);
        file.sync().unwrap();
    });
    assert_eq!(synced, [Some((b'b', b'b'))].into());
}

#[test]
fn pages_of_a_failed_sync_read_back_and_a_later_sync_does_not_save_them() {
    let left = survivors(|disk, file| {
        overwrite(disk, file);
        disk.plan(0, Mishap::Error(Errno::EIO));
        assert!(file.sync().is_err() && file.sync().is_ok());
        assert_eq!(disk.files()[Path::new("file")], [b'b'; 2 * SECTOR]);
    });
    assert!(left.contains(&Some((b'a', b'a'))));
}
