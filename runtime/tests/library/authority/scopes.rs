//! What a scope reaches, on a real disk. The agent only asks, so nothing here is carried out.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

/// Grants `scope`, and checks that `inside` goes ahead and that `outside` waits for a person.
fn reaches(
    (class, scope): (Class, &str),
    meanwhile: impl FnOnce(),
    payload: impl Fn(&str) -> Value,
    inside: &[&str],
    outside: &[&str],
) {
    in_verified_world(async |rig| {
        raise(rig, Mode::Policy).await;
        rig.person.grant(Granting::new(["a"], 99, HOUR).scope(class, scope)).await.unwrap();
        meanwhile();
        for (nth, case) in inside.iter().chain(outside).enumerate() {
            let asked = ask_for(rig, "a", &nth.to_string(), payload(case)).await;
            assert_eq!(asked.request.is_none(), nth < inside.len(), "{case}");
        }
        assert_eq!(rig.person.pending().await.unwrap().len(), outside.len());
    });
}

#[test]
fn a_directory_is_not_left_by_dots_links_or_a_longer_name() {
    let disk = tempfile::tempdir().unwrap();
    let top = disk.path().canonicalize().unwrap();
    let at = |path: &str| top.join(path);
    ["work/a/b", "work2", "out"].iter().for_each(|path| fs::create_dir_all(at(path)).unwrap());
    ["work/old", "out/secret"].iter().for_each(|path| fs::write(at(path), "").unwrap());
    fs::hard_link(at("out/secret"), at("work/hard")).unwrap();
    nix::unistd::mkfifo(&at("work/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    for (link, target) in [
        ("work/away", "../out"),
        ("work/file", "../out/secret"),
        ("work/dangling", "../out/new"),
        ("work/loop", "loop"),
        ("work/deep", "a/b"),
        ("work/own", "/proc/self/root"),
        ("door", "work"),
    ] {
        symlink(target, at(link)).unwrap();
    }
    // The reader's own root is the same as the agent's here, as its directory would not be.
    let by_link = format!("work/own{}/work/new", top.display());
    let by_dots = format!("/usr/../proc/self/root{}/work/new", top.display());
    reaches(
        (Class::FileChange, at("door").to_str().unwrap()),
        || (),
        |file| json!({ "file": at(file), "content": "x" }),
        &["work/old", "work/new/new", "work/a/../new", "work/deep/new", "door/new"],
        &[
            "work",
            "work2/new",
            "work/../out/new",
            "work/new/../../out/new",
            "work/old/../new",
            "work/away/new",
            "work/away/../new",
            "work/deep/../../new",
            "work/file",
            "work/dangling",
            "work/loop",
            "work/hard",
            "work/pipe",
            &by_link,
            &by_dots,
        ],
    );
}

#[test]
fn a_link_in_the_directorys_place_does_not_move_the_grant() {
    let disk = tempfile::tempdir().unwrap();
    let work = disk.path().join("work");
    let moved = disk.path().join("moved");
    fs::create_dir(&work).unwrap();
    reaches(
        (Class::FileChange, work.to_str().unwrap()),
        || fs::rename(&work, &moved).and_then(|()| symlink(&moved, &work)).unwrap(),
        |file| json!({ "file": disk.path().join(file), "content": "x" }),
        &[],
        &["work/new", "moved/new"],
    );
}

#[test]
fn a_url_prefix_is_whole_segments_on_one_origin() {
    reaches(
        (Class::Http, "https://api.test/v1"),
        || (),
        |url| json!({ "method": "GET", "url": url }),
        &["https://api.test/v1", "https://API.test:443/v1/x?y=1"],
        &[
            "https://api.test.other.test/v1",
            "https://api.test@other.test/v1",
            "https://api.test:444/v1",
            "http://api.test/v1",
            "https://api.test/v10",
            "https://api.test/v1/../admin",
            "https://api.test/v1/%2e%2e/admin",
            "https://api.test/v1/..;/admin",
        ],
    );
}

#[test]
fn a_command_matches_only_as_plain_words() {
    reaches(
        (Class::Command, "git status"),
        || (),
        |line| json!({ "command": line }),
        &["git status", "git 'status' -s && git status | git status '$x'"],
        &[
            "git",
            "git statusx",
            "git status; date",
            "git status\ndate",
            "git status & date",
            "git status |& git status",
            "git status $(date)",
            "git status \"`date`\"",
            "git status $HOME",
            "git status ~",
            "git status *",
            "git status {a,b}",
            "git status > file",
            "git status <(date)",
            "X=1 git status",
            "git status '",
        ],
    );
}
