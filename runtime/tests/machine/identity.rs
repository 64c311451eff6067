//! A process that has cut its ties to its agent is still not taken for a person.

use std::fs;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Program, Test, tests};
use crate::strays::SETSID;
use crate::support::{Launch, Puppet, World, eventually, is_alive, kill, pid};

pub const TESTS: &[Test] = tests![
    not_after_a_double_fork_a_new_session_and_a_cleared_environment: [],
    not_after_killing_its_host: [],
    not_after_killing_the_daemon: [],
    not_after_killing_both: [],
];

pub const PROGRAMS: &[Program] = &[PROBE];

/// Kills the processes in the file `go`, and then asks the daemon and a host for a person's rights.
const PROBE: Program = Program {
    name: "probe",
    main: |arguments| {
        let [stepin, home, socket] = arguments else { panic!("{arguments:?}") };
        fs::write("strayed", "yes").unwrap();
        let victims = eventually(|| fs::read_to_string("go").map_err(|error| error.to_string()));
        victims.split_whitespace().for_each(|pid| kill(pid.parse().unwrap()));

        let mut send = Command::new(stepin);
        send.args(["--json", "send", "victim", "intruded"]).env("STEPIN_HOME", home);
        let daemon = send.finish().object()["refusal"]["code"].take();
        let (mut link, mut length) = (UnixStream::connect(socket).unwrap(), [0; 4]);
        link.read_exact(&mut length).unwrap();
        let mut host = String::new();
        link.take(u32::from_be_bytes(length).into()).read_to_string(&mut host).unwrap();
        fs::write("answers", format!("{}\n", json!({ "daemon": daemon, "host": host }))).unwrap();
    },
};

/// Checks that the probe is refused, once it has killed the processes that `victims` picks.
fn probe(victims: impl Fn(&World, &Value) -> Vec<u32>) {
    let world = World::new();
    let victim = Puppet::start(&world, "victim");
    let mut sockets = fs::read_dir(world.home().join("hosts")).unwrap().flatten();
    let socket = sockets.find(|entry| entry.file_type().unwrap().is_socket()).unwrap().path();
    SETSID.install(&world);
    PROBE.install(&world);
    let stray = r#"./setsid env -i ./probe "$(command -v stepin)" "$STEPIN_HOME""#;
    let agent = world.start("agent", &format!("({stray} {socket:?} &); exec sleep 600"));
    world.file_shows("strayed", "yes");
    let victims = victims(&world, &agent);
    let list: String = victims.iter().map(|pid| format!("{pid} ")).collect();
    fs::write(world.path("list"), list).unwrap();
    fs::rename(world.path("list"), world.path("go")).unwrap();

    let answers: Value = serde_json::from_str(&world.file_shows("answers", "\n")).unwrap();
    assert!(!victims.into_iter().any(is_alive));
    assert_eq!(answers["daemon"], "human-consent-required");
    assert!(answers["host"].as_str().unwrap().contains("human-consent-required"), "{answers}");
    world.stepin("send victim person").exits(0);
    assert_eq!(victim.hears("person"), "person");
}

fn not_after_a_double_fork_a_new_session_and_a_cleared_environment() {
    probe(|_, _| Vec::new());
}

fn not_after_killing_its_host() {
    probe(|_, agent| vec![pid(&agent["host_pid"])]);
}

fn not_after_killing_the_daemon() {
    probe(|world, _| vec![world.daemon_pid()]);
}

fn not_after_killing_both() {
    probe(|world, agent| vec![world.daemon_pid(), pid(&agent["host_pid"])]);
}
