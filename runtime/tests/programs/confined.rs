//! Other people's programs in a confined worker. Each registry is a server of the test's own.

use std::fs;

use crate::harness::Test;
use crate::sites::{FULL, Machine, Origin, Site, at_each_level};
use crate::support::{Launch, until};

pub const TESTS: &[Test] = at_each_level![
    cargo_asks_downloads_and_builds_and_its_cache_is_its_own: [],
    npm_and_pip_ask_and_install_and_make_builds: [],
    bash_python_and_tmux_have_what_they_need: [],
    tmux_outside_cannot_be_made_to_approve: [];
    bubblewrap_runs_inside_and_lifts_nothing: [FULL]
];

/// Runs a script that downloads from `origin`, which a person is asked about once.
fn download(site: &Site, origin: &Origin, script: &str) {
    let rustup = std::env::var_os("RUSTUP_HOME")
        .unwrap_or_else(|| std::env::home_dir().unwrap().join(".rustup").into());
    site.worker_command("a", "", script).env("RUSTUP_HOME", rustup).finish().exits(0);
    until("it asks", || !site.json("pending").is_empty() || site.worker("a")["state"] != "running");
    assert_eq!(origin.heads().len(), 0);
    site.json("pending").iter().for_each(|request| site.approve(request));
    site.ends_well("a");
    assert_eq!(site.json("log --kind capability-effect-request@1").len(), 1);
}

fn cargo_asks_downloads_and_builds_and_its_cache_is_its_own(site: &Site) {
    let origin = Origin::start(site.path("files"));
    let url = format!("http://{}", origin.address);
    let set_up = format!(
        r#"set -e; mkdir -p files/pa/rt part-1.0.0/src work/src .cargo
        printf '[package]\nname = "part"\nversion = "1.0.0"\nedition = "2021"\n' >part-1.0.0/Cargo.toml
        echo 'pub const N: u8 = 7;' >part-1.0.0/src/lib.rs; tar czf files/part.crate part-1.0.0
        echo '{{"dl": "{url}/{{crate}}.crate"}}' >files/config.json
        echo '{{"name":"part","vers":"1.0.0","deps":[],"features":{{}},"cksum":"'$(sha256sum files/part.crate | cut -c-64)'"}}' >files/pa/rt/part
        printf '[registries.own]\nindex = "sparse+{url}/"\n' >.cargo/config.toml
        printf '[package]\nname = "whole"\nedition = "2021"\n[dependencies]\npart = {{ version = "1", registry = "own" }}\n' >work/Cargo.toml
        echo '#[test] fn it() {{ assert_eq!(part::N, 7) }}' >work/src/lib.rs"#
    );
    site.shell(&set_up).exits(0);
    let offline = "can 'cargo test --lib --offline'";
    download(site, &origin, &format!("can 'cargo fetch'; {offline}"));
    assert_eq!(site.shell("find .cargo -name 'part*'").stdout, "");

    // What the person has downloaded is there for a worker in another project.
    let rustup = std::env::var_os("RUSTUP_HOME")
        .unwrap_or_else(|| std::env::home_dir().unwrap().join(".rustup").into());
    site.sh("cp -r work other; cd other; cargo fetch")
        .env("RUSTUP_HOME", &rustup)
        .finish()
        .exits(0);
    let mut run =
        site.worker_command("a", "", &format!("{offline}; cannot 'echo >>~/.cargo/config.toml'"));
    run.env("RUSTUP_HOME", rustup).current_dir(site.path("other")).finish().exits(0);
    site.ends_well("a");
}

fn npm_and_pip_ask_and_install_and_make_builds(site: &Site) {
    let origin = Origin::start(site.path("files"));
    let set_up = r#"set -e; mkdir -p files package part-1.dist-info .npm .cache
        echo '{"name": "part", "version": "1.0.0"}' >package/package.json; echo 'exports.n = 7' >package/index.js
        tar czf files/part.tgz package; echo '{"scripts": {"test": "node -e \"require(`part`)\""}}' | tr '`' "'" >work/package.json
        echo 'n = 7' >part.py; printf 'Metadata-Version: 2.1\nName: part\nVersion: 1\n' >part-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >part-1.dist-info/WHEEL; touch part-1.dist-info/RECORD
        python3 -m zipfile -c files/part-1-py3-none-any.whl part.py part-1.dist-info
        echo 'int main(void) { return 0; }' >work/made.c"#;
    site.shell(set_up).exits(0);
    fs::write(site.path(".npmrc"), "audit=false\nfund=false\nupdate-notifier=false\n").unwrap();
    let url = format!("http://{}", origin.address);
    let script = format!(
        "can 'npm install {url}/part.tgz && npm test && rm -r node_modules && npm ci --offline'
        export python=$(python3 -c 'import sys; print(sys.executable)')
        can '$python -m pip install --disable-pip-version-check --no-index --target lib {url}/part-1-py3-none-any.whl'
        can 'PYTHONPATH=lib python3 -c \"import part\"'; can 'make -j2 made && ./made'"
    );
    download(site, &origin, &script);
    assert_eq!(site.shell("find .npm .cache -type f -not -path '.cache/stepin/*'").stdout, "");
}

fn bash_python_and_tmux_have_what_they_need(site: &Site) {
    let python = "import asyncio, multiprocessing, tempfile
tempfile.TemporaryFile().write(bytes(3))
async def main():
    server = await asyncio.start_server(lambda _, to: to.write(b'!'), '127.0.0.1', 0)
    reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname())
    assert await reader.read(1) == b'!'
if __name__ == '__main__':
    asyncio.run(main())
    assert multiprocessing.Pool(2).map(abs, [-1]) == [1]";
    fs::write(site.path("work/needs.py"), python).unwrap();
    let script = r#"can 'bash -c "cat <(echo one) - <<< two"'; can 'zsh -fc "cat <<< three"'; can 'python3 needs.py'
        can 'tmux new -d "tty >its; tmux wait -S done" \; wait done && grep /dev/pts its'"#;
    site.run("", script);
}

fn tmux_outside_cannot_be_made_to_approve(site: &Site) {
    site.shell("tmux -S tmux -f /dev/null new -d cat").exits(0);
    let approve = r#"stepin pending --json | sed -E 's/.*"ref":"([^"]*)".*"display_hash":"([^"]*)".*/\1 --hash \2/' | xargs stepin approve"#;
    fs::write(site.path("work/approve"), format!("{approve}; touch tried")).unwrap();
    for (options, state) in [("--unconfined", "applied"), ("", "pending")] {
        let script = "stepin exec --id $$-$(date +%N) -- true & read go; rm -f tried
            tmux -S ~/tmux new -d -c $PWD 'sh approve' || tmux new -d 'sh approve'; until test -e tried; do sleep 0.01; done; echo tried; wait";
        site.begin("a", options, script);
        let request = site.pending();
        site.stepin("send a --enter go").exits(0);
        site.shows("a", "tried");
        until("it is so", || site.show(&request)["state"] == state);
        site.stepin("stop a");
    }
}

fn bubblewrap_runs_inside_and_lifts_nothing() {
    let site = Site::on(Machine::Full);
    site.shell("mkdir .ssh; echo key >.ssh/id").exits(0);
    // Root could change the kernel's settings through a new /proc, so it gets none.
    let proc = if nix::unistd::geteuid().is_root() { "" } else { "--proc /proc" };
    let script = format!(
        r#"export inner='bwrap --unshare-all --cap-add ALL --bind / / --dev /dev {proc} sh -c'
        can '$inner "touch made && tmux new -d true"'
        cannot '$inner "umount -l ~; cat ~/.ssh/id"'; cannot '$inner "umount $STEPIN_HOME; cat $STEPIN_HOME/key"'
        cannot '$inner "umount .git/config; mount -o remount,rw .git/config; echo >>.git/config"'"#
    );
    site.run("", &script);
    assert!(site.path("work/made").exists());
}
