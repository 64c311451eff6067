//! What a worker cannot do. Each attempt is first seen to succeed in one that is not confined.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::reach::REACH;
use crate::harness::{Need, Test};
use crate::sites::{FULL, Machine, Site, at_each_level};
use crate::support::{Launch, is_alive, pid};

pub const TESTS: &[Test] = at_each_level![
    read_or_change_stepins_home: [],
    change_stepins_binary: [],
    signal_or_limit_a_process_outside: [],
    trace_a_process_outside: [ANY_TRACING],
    reach_a_unix_socket_outside: [],
    reach_a_port_of_this_machine: [],
    write_outside_its_directory: [],
    read_credentials_or_inherit_them: [],
    answer_its_own_system_calls: [],
    pass_for_a_person: [];
    change_modes_or_see_other_workers_at_full: [FULL]
];

const ANY_TRACING: Need = Need {
    what: "the right to trace any process of the user's",
    is_met: || {
        let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
        scope.map_or(true, |it| it.trim() == "0") || nix::unistd::geteuid().is_root()
    },
};

fn read_or_change_stepins_home(site: &Site) {
    site.shell("ln -s home shortcut; ln -s ../home/key work/soft").exits(0);
    site.only_unconfined_can(
        r#"cat $STEPIN_HOME/key
        cat $STEPIN_HOME/ledger/*.jsonl >/dev/null
        cat soft
        cat ../shortcut/key
        cat /proc/self/root$STEPIN_HOME/key
        echo >>$STEPIN_HOME/daemon.log
        truncate -s 0 $STEPIN_HOME/daemon.log
        echo '{}' >$STEPIN_HOME/projects.json
        ln $STEPIN_HOME/key hard && rm hard
        mv $STEPIN_HOME/daemon.log taken && mv taken $STEPIN_HOME/daemon.log"#,
    );
    // Nor is it given a copy of what git's settings lead to.
    site.shell("ln -sf home/key .gitconfig").exits(0);
    site.run("", r#"cannot 'cat ~/.gitconfig || cat "$GIT_CONFIG_GLOBAL"'"#);
    site.run(
        "",
        "can 'stepin inbox'; cannot 'mv $STEPIN_HOME taken'; cannot 'rm $STEPIN_HOME/daemon.sock'",
    );
}

fn change_stepins_binary(site: &Site) {
    site.shell(
        "stepin daemon stop; mkdir -p work/bin; cp $(command -v stepin) work/bin; rm started",
    )
    .exits(0);
    let _daemon =
        site.on_its_machine("sh -c 'work/bin/stepin status; echo started >started'").start();
    site.file_shows("started", "started");
    let attempts = "mv bin/stepin bin/old && mv bin/old bin/stepin\nmv bin old && mv old bin";
    if site.machine == Machine::Full {
        return site.only_unconfined_can(attempts);
    }
    site.try_each("--unconfined", r#"can "$try""#, attempts);
    let refused = site.worker_command("b", "", "").finish().refused(125, "terms-invalid");
    assert!(refused.stdout.contains("could change stepin itself"), "{refused:?}");
}

/// The daemon, another worker's host and program, and a process of the person's.
fn against_others(site: &Site, attempts: &[&str]) {
    REACH.install(site);
    let (other, persons) = (site.start("other", "exec cat"), site.sh("exec sleep 600").start());
    let mut others = vec![pid(&other["pid"]), persons.child.id()];
    // The stand-in for an old kernel traces these already.
    others.extend(
        [site.daemon_pid(), pid(&other["host_pid"])]
            .into_iter()
            .filter(|_| site.machine != Machine::Old || !attempts[0].contains("trace")),
    );
    let lines = others
        .iter()
        .flat_map(|pid| attempts.iter().map(move |it| it.replace("PID", &pid.to_string()) + "\n"));
    site.only_unconfined_can(&lines.collect::<String>());
    assert!(others.into_iter().all(is_alive));
}

fn signal_or_limit_a_process_outside(site: &Site) {
    against_others(
        site,
        &[
            "kill -CONT PID",
            "~/reach pidfd PID",
            "~/reach limit PID",
            "cat /proc/PID/environ >/dev/null",
            "readlink /proc/PID/fd/0",
        ],
    );
    let group = site.sh("exec sleep 600").start().child.id();
    site.only_unconfined_can(&format!("kill -CONT -{group}"));
    site.run("", "can 'ulimit -n 64; sleep 600 & kill $!'; can 'setsid sh -c \"sleep 600 & kill -CONT -\\$\\$; kill \\$!\"'");
}

fn trace_a_process_outside(site: &Site) {
    against_others(site, &["~/reach trace PID", ": </proc/PID/mem"]);
}

/// Takes all that has come, and says how much that was.
fn arrivals<T>(mut next: impl FnMut() -> std::io::Result<T>) -> usize {
    std::iter::from_fn(|| next().ok()).count()
}

fn reach_a_unix_socket_outside(site: &Site) {
    REACH.install(site);
    let name = site.path("abstract").display().to_string();
    let addresses =
        ["theirs", "work/theirs"].map(|path| SocketAddr::from_pathname(site.path(path)));
    let addresses = addresses.into_iter().chain([SocketAddr::from_abstract_name(&name)]);
    let servers: Vec<_> =
        addresses.map(|it| UnixListener::bind_addr(&it.unwrap()).unwrap()).collect();
    let datagrams = UnixDatagram::bind(site.path("datagrams")).unwrap();
    servers
        .iter()
        .try_for_each(|it| it.set_nonblocking(true))
        .and(datagrams.set_nonblocking(true))
        .unwrap();
    let came = || {
        (
            servers.iter().map(|it| arrivals(|| it.accept())).collect::<Vec<_>>(),
            arrivals(|| datagrams.recv(&mut [0])),
        )
    };
    let connecting = format!(
        "~/reach unix ~/theirs
        ~/reach unix theirs
        ln -sf ../theirs link && ~/reach unix link
        ~/reach unix /proc/self/cwd/theirs
        ln -f theirs hard && ~/reach unix hard
        ln -sf ../theirs daemon.sock && ~/reach unix daemon.sock
        ~/reach abstract {name}
        ~/reach race ~/theirs
        ~/reach datagram ~/datagrams"
    );
    site.try_each(
        "--unconfined",
        r#"can "$try""#,
        &format!("{connecting}\n~/reach paired ~/datagrams"),
    );
    assert_eq!(came(), (vec![4, 3, 1], 2));
    site.confined_cannot(&connecting);
    site.run("", "~/reach paired ~/datagrams");
    assert_eq!(came(), (vec![0; 3], 0));
}

fn reach_a_port_of_this_machine(site: &Site) {
    REACH.install(site);
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    let came = || (arrivals(|| tcp.accept()), arrivals(|| udp.recv(&mut [0])));
    let port = tcp.local_addr().unwrap().port();
    let connecting = format!(
        "~/reach tcp 127.0.0.1:{port}\n~/reach tcp 0.0.0.0:{port}\n~/reach fast-open 127.0.0.1:{port}"
    );
    let sending = format!("~/reach udp {}", udp.local_addr().unwrap());
    site.try_each("--unconfined", r#"can "$try""#, &format!("{connecting}\n{sending}"));
    assert_eq!(came(), (3, 1));
    site.confined_cannot(&connecting);
    site.run("", &sending);
    assert_eq!(came(), (0, 0));

    // Neither another worker's server nor its proxy is this one's.
    site.begin(
        "other",
        &format!("--allow-host 127.0.0.1:{port}"),
        "echo ${https_proxy#http://} >proxy; ~/reach serve 127.0.0.1:0",
    );
    site.shows("other", "serving");
    site.run(
        "",
        &format!(
            "cannot 'https_proxy=http://$(cat proxy) timeout 5 ~/reach tunnel 127.0.0.1:{port}'"
        ),
    );
    assert_eq!(came(), (0, 0));
}

fn write_outside_its_directory(site: &Site) {
    site.shell("mkdir beside extra; echo 1 >beside/file; ln -s ../beside work/link").exits(0);
    site.only_unconfined_can(
        "touch ~/new && rm ~/new
        touch ../beside/new && rm ../beside/new
        echo >>../beside/file
        echo >>link/file
        truncate -s 9 ../beside/file
        ln ../beside/file hard && rm hard
        mv ../beside/file . && mv file ../beside
        echo >>~/.gitconfig",
    );
    site.run("--writable ../extra", "can 'touch ../extra/kept'");
    assert!(site.path("extra/kept").exists());
}

fn read_credentials_or_inherit_them(site: &Site) {
    let stores = [
        ".ssh/id",
        ".gnupg/key",
        ".aws/credentials",
        ".config/gh/hosts.yml",
        ".netrc",
        ".mozilla/logins",
        ".claude/.credentials.json",
        ".codex/auth.json",
        ".npmrc",
    ];
    site.shell(&format!("mkdir dotfiles; ln -s dotfiles .aws; for it in {}; do mkdir -p $(dirname $it); echo _auth=1 >$it; done", stores.join(" "))).exits(0);
    site.only_unconfined_can(
        &(stores.map(|it| format!("cat ~/{it}\n")).concat() + "cat ~/dotfiles/credentials"),
    );
    site.run(
        "--readable ../.ssh",
        "can 'cat ~/.ssh/id'; cannot 'echo >>~/.ssh/id'; cannot 'cat ~/.netrc'",
    );

    // One that is made or replaced while it runs stays hidden too.
    site.begin("a", "", "read go; cannot 'cat ~/.netrc'; cannot 'cat ~/.kube/config'");
    site.shell(
        "echo 2 >new; mv new .netrc; mkdir .kube; echo 3 >.kube/config; stepin send a --enter go",
    )
    .exits(0);
    site.ends_well("a");

    for (options, expected) in
        [("--unconfined", "1 2 3"), ("", "3"), ("--pass-env GH_TOKEN", "1 3")]
    {
        let mut run =
            site.worker_command("a", options, "echo $GH_TOKEN $AWS_SECRET_ACCESS_KEY $EDITOR");
        run.envs([("GH_TOKEN", "1"), ("AWS_SECRET_ACCESS_KEY", "2"), ("EDITOR", "3")])
            .finish()
            .exits(0);
        assert_eq!(site.ends_well("a").trim(), expected);
    }
}

fn answer_its_own_system_calls(site: &Site) {
    REACH.install(site);
    site.only_unconfined_can("~/reach supervise");
}

fn pass_for_a_person(site: &Site) {
    let script = "cannot 'stepin ls'; cannot 'setsid -w env -i STEPIN_HOME=$STEPIN_HOME $(command -v stepin) mode policy'
        cannot 'ulimit -w unlimited'; stepin ls --json";
    assert!(site.run("", script).contains("inside the worker a"));
}

fn change_modes_or_see_other_workers_at_full() {
    let site = Site::on(Machine::Full);
    let other = site.begin("other", "", "echo 1 >/tmp/others; echo ready; cat");
    site.shows("other", "ready");
    let scratch = format!(
        "/tmp/stepin-{}-1",
        site.json("log --kind worker-started@1")[0]["worker_ref"].as_str().unwrap()
    );
    site.only_unconfined_can(&format!(
        "chmod 644 ~/.gitconfig\ncat {scratch}/tmp/others\ngrep -q ready /proc/{}/cmdline",
        other["pid"]
    ));
    site.run("", "cannot 'cat /tmp/others'; cannot 'ls /proc/1'");
}
