//! An agent's descendants are never taken for a person.

use std::fs;
use std::os::unix::fs::FileTypeExt;

use serde_json::{Value, json};

use crate::support::{Launch, Puppet, World, is_alive, pid};

/// Asks the daemon and a host for a person's rights, from a process that has cut its ties.
const PROBE: &str = r#"
import json, os, socket, struct, subprocess, sys, time
stepin, home = sys.argv[1], os.environ["STEPIN_HOME"]
if os.fork():
    time.sleep(600)
os.setsid()
if os.fork():
    os._exit(0)
os.environ.clear()
def is_alive(pid):
    try:
        return open(f"/proc/{pid}/stat").read().split()[2] != "Z"
    except OSError:
        return False
def wait_for(condition):
    while not condition():
        time.sleep(0.01)
wait_for(lambda: os.path.exists("go"))
for pid in map(int, open("go").read().split()):
    os.kill(pid, 9)
    wait_for(lambda: not is_alive(pid))
def daemon():
    command = [stepin, "--json", "send", "victim", "intruded"]
    ran = subprocess.run(
        command, env={"STEPIN_HOME": home}, stdin=subprocess.DEVNULL, capture_output=True)
    return json.loads(ran.stdout)["refusal"]["code"]
def host(path):
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(path)
        length, = struct.unpack(">I", link.recv(4))
        return link.recv(length).decode()
answers = {"daemon": daemon(), "host": host(open("socket").read())}
open("answers", "w").write(json.dumps(answers) + "\n")
"#;

/// Checks that the probe is refused, once it has killed the processes that `victims` picks.
fn probe(victims: impl Fn(&World, &Value) -> Vec<u32>) {
    let world = World::new();
    let victim = Puppet::start(&world, "victim");
    let mut sockets = fs::read_dir(world.home().join("hosts")).unwrap().flatten();
    let socket = sockets.find(|entry| entry.file_type().unwrap().is_socket()).unwrap();
    fs::write(world.path("socket"), socket.path().to_str().unwrap()).unwrap();
    fs::write(world.path("probe.py"), PROBE).unwrap();
    let agent = world.start("agent", "exec python3 probe.py $(command -v stepin)");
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

#[test]
fn not_after_a_double_fork_a_new_session_and_a_cleared_environment() {
    probe(|_, _| Vec::new());
}

#[test]
fn not_after_killing_its_host() {
    probe(|_, agent| vec![pid(&agent["host_pid"])]);
}

#[test]
fn not_after_killing_the_daemon() {
    probe(|world, _| vec![world.daemon_pid()]);
}

#[test]
fn not_after_killing_both() {
    probe(|world, agent| vec![world.daemon_pid(), pid(&agent["host_pid"])]);
}

#[test]
fn an_agent_is_known_from_its_very_first_call() {
    let world = World::new();
    let jobs: Vec<_> = (0..16).map(|_| world.command("run -- stepin inbox").start()).collect();
    jobs.into_iter().for_each(|job| drop(job.finish().exits(0)));
}

#[test]
fn an_agent_is_refused_a_persons_commands_and_status_shows_that_it_tried() {
    let world = World::new();
    let other = Puppet::start(&world, "other");
    let daemon = world.daemon_pid();
    let commands = [
        ("send agent x", 1),
        ("send other x", 1),
        ("resize other 9 9", 1),
        ("stop other", 1),
        ("screen other", 1),
        ("ack --all", 1),
        ("log", 1),
        ("attach other", 125),
        ("run -- true", 125),
        ("daemon stop", 1),
        ("daemon restart", 1),
    ];
    let script = commands.map(|(words, _)| format!("stepin --json {words}; echo $?; ")).concat();
    world.start("agent", &format!("({script}) >told; stepin ls"));
    assert!(world.shows("agent", "terminal").contains("If you are a person"));
    let told = world.read("told");
    let told: Vec<Value> = told.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(told.len(), 2 * commands.len());
    for (told, (words, status)) in told.chunks(2).zip(commands) {
        assert_eq!(told[0]["refusal"]["code"], "human-consent-required", "{words}");
        assert_eq!(told[1], status, "{words}");
    }

    let refusals = world.json("status")[0]["refusals"].as_array().unwrap().clone();
    let sends = refusals.iter().filter(|refused| refused["call"] == "send");
    assert_eq!(sends.map(|refused| &refused["actor"]).collect::<Vec<_>>(), [&json!("agent"); 2]);
    assert!(world.stepin("status").stdout.contains("human-consent-required"));
    assert_eq!(world.daemon_pid(), daemon);
    world.stepin("send other person").exits(0);
    assert_eq!((other.hears("person"), world.interventions("DRIVE").len()), ("person".into(), 1));
}
