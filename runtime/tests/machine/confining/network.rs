//! The network as an effect.

use std::io::Read;
use std::net::{TcpListener, TcpStream, ToSocketAddrs};

use serde_json::{Value, json};

use super::reach::REACH;
use crate::harness::{CONFINEMENT, Need, Test};
use crate::sites::{Machine, Origin, Site, at_each_level};
use crate::support::{Launch, Window, reference, until};

pub const TESTS: &[Test] = at_each_level![
    an_allowed_host_is_reached_by_tunnel_plainly_and_directly_and_recorded_once: [],
    a_published_port_is_reached_and_one_in_use_is_refused: [],
    a_bad_request_or_a_flood_gets_a_named_refusal: [];
    a_new_host_waits_is_joined_and_lasts_for_that_agent: [CONFINEMENT],
    a_denial_is_a_403_that_says_why_until_the_settings_allow_it: [CONFINEMENT],
    review_keeps_a_host_for_the_project_or_for_all: [CONFINEMENT],
    a_freeze_takes_back_what_was_approved_and_closes_its_connections: [CONFINEMENT],
    without_the_daemon_known_hosts_work_and_a_first_connection_waits: [CONFINEMENT],
    a_name_with_a_local_address_is_asked_about_unless_a_person_gave_it: [CONFINEMENT, LOCAL_NAME],
    the_persons_own_proxy_is_used_and_its_password_is_not_inherited: [CONFINEMENT],
    an_agents_own_json_cannot_pass_for_a_connection: [CONFINEMENT]
];

const LOCAL_NAME: Need =
    Need { what: "another name than localhost for 127.0.0.1", is_met: || local_name().is_some() };

fn local_name() -> Option<String> {
    let hosts = std::fs::read_to_string("/etc/hosts").ok()?;
    let lines = hosts.lines().filter_map(|line| line.strip_prefix("127.0.0.1"));
    let is_one = |name: &&str| {
        (*name, 1).to_socket_addrs().is_ok_and(|it| it.min() == "127.0.0.1:1".parse().ok())
    };
    lines
        .flat_map(str::split_whitespace)
        .filter(|name| *name != "localhost")
        .find(is_one)
        .map(String::from)
}

/// At whichever level this machine has.
fn site() -> (Site, Origin) {
    let site = Site::on(Machine::Full);
    REACH.install(&site);
    let origin = Origin::start(site.path("files"));
    (site, origin)
}

/// Who allowed each attempt so far.
fn deciders(site: &Site) -> Vec<Value> {
    let attempts = site.json("log --all --kind capability-effect-attempt@1");
    attempts.iter().map(|attempt| attempt["decided_by"]["kind"].clone()).collect()
}

fn an_allowed_host_is_reached_by_tunnel_plainly_and_directly_and_recorded_once(site: &Site) {
    REACH.install(site);
    let large = "0123456789abcde\n".repeat(1 << 18);
    std::fs::write(site.path("large"), &large).unwrap();
    let (origin, database) = (Origin::start(site.path("")), Origin::at("127.0.0.1", ""));
    let (at, local) = (origin.address, format!("localhost:{}", database.address.port()));
    let script = format!(
        "can '~/reach tunnel {at}'; can '~/reach plain {at}'; can '~/reach direct {at}'
        can '~/reach tunnel {at} /large >large'; can '~/reach direct {local}'"
    );
    assert_eq!(
        site.run(&format!("--allow-host {at} --allow-host {local}"), &script)
            .matches("hello")
            .count(),
        4
    );
    assert!(site.read("work/large") == large);
    assert!(
        origin.heads()[1].starts_with(&format!("GET / HTTP/1.1\nHost: {at}\n")),
        "{:?}",
        origin.heads()
    );
    assert_eq!(deciders(site), ["terms", "terms"]);
    assert!(!site.stepin("log --all --json").stdout.contains("127.0.0"));
}

fn a_published_port_is_reached_and_one_in_use_is_refused(site: &Site) {
    REACH.install(site);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let (options, script) =
        (format!("--publish {}", address.port()), format!("touch ran; ~/reach serve {address}"));
    let refused =
        site.worker_command("a", &options, &script).finish().refused(125, "program-not-started");
    assert!(
        refused.stdout.contains("cannot be published: Address already in use")
            && !site.path("work/ran").exists(),
        "{refused:?}"
    );
    drop(taken);
    site.begin("a", &options, &script);
    for is_last in [false, true] {
        site.shows("a", "serving");
        let mut answer = String::new();
        TcpStream::connect(address).unwrap().read_to_string(&mut answer).unwrap();
        assert_eq!(answer, "served");
        site.ends_well("a");
        if !is_last {
            site.stepin("restart a").exits(0);
        }
    }
}

fn a_bad_request_or_a_flood_gets_a_named_refusal(site: &Site) {
    REACH.install(site);
    let count = if site.machine == Machine::Old { 1000 } else { 10_000 };
    let script = format!(
        "~/reach raw 'nonsense||' 1; ~/reach raw 'CONNECT a_b!:1 HTTP/1.1||' 1; ~/reach raw 'GET ' 1000000; ~/reach raw x 1000000
        ~/reach flood {count} ''; until ~/reach raw '||x|' 1 | grep -q ' 400 '; do :; done
        ~/reach flood 1000 'CONNECT host-#.invalid:1 HTTP/1.1||'"
    );
    let screen = site.run("", &script);
    for said in [
        "400 stepin: request-invalid: this is an HTTP proxy",
        "400 stepin: request-invalid: a host is a name",
        "431 stepin: input-too-large",
        &format!(
            "{} x HTTP/1.1 503 stepin: overloaded: this worker has 512 connections",
            count - 600
        ),
        "400 x HTTP/1.1 429 stepin: too-many-pending: 64 new hosts",
    ] {
        assert!(screen.contains(said), "no {said:?} in {screen}");
    }
    assert!(site.json("pending").len() <= 64);
}

fn a_new_host_waits_is_joined_and_lasts_for_that_agent() {
    let (site, origin) = site();
    let script = format!("for n in 1 2 3; do ~/reach tunnel {} & done; wait", origin.address);
    site.begin("a", "", &script);
    let request = site.pending();
    assert_eq!(
        (&request["class"], &request["summary"]),
        (&json!("network"), &json!(origin.address.to_string()))
    );
    assert!(
        site.show(&request)["text"]
            .as_str()
            .unwrap()
            .contains(&format!("host: 127.0.0.2\n▌ port: {}\n", origin.address.port()))
    );
    assert_eq!(origin.heads().len(), 0);
    site.approve(&request);
    assert_eq!(site.ends_well("a").matches("hello").count(), 3);
    site.stepin("restart a").exits(0);
    assert_eq!(site.ends_well("a").matches("hello").count(), 3);
    assert_eq!(deciders(&site), ["person", "earlier-approval"]);

    site.begin("a", "", &script);
    assert_eq!((site.pending()["actor"].as_str(), origin.heads().len()), (Some("a"), 6));
}

fn a_denial_is_a_403_that_says_why_until_the_settings_allow_it() {
    let (site, origin) = site();
    let at = origin.address;
    site.begin("a", "", &format!("cannot '~/reach tunnel {at}'; ~/reach plain {at}; echo again; read go; can '~/reach tunnel {at}'"));
    site.command(&format!("deny {} --reason", reference(&site.pending())))
        .arg("not\r\nX: today")
        .finish()
        .exits(0);
    let screen = site.shows("a", "again");
    assert!(
        screen.contains(&format!(
            "403 stepin: approval-denied: {at}: a person denied the request: notX: today"
        )),
        "{screen}"
    );
    assert_eq!(
        (origin.heads().len(), site.json("log --kind capability-effect-request@1").len()),
        (0, 1)
    );
    site.shell(&format!("cd work; stepin project --allow-host {at}; stepin send a --enter go"))
        .exits(0);
    site.ends_well("a");
    assert_eq!(deciders(&site), ["settings"]);
}

fn review_keeps_a_host_for_the_project_or_for_all() {
    let (site, origin) = site();
    site.shell("mkdir other; cd work; git worktree add -q ../linked").exits(0);
    let begin = |name: &str| {
        let script = format!("can '~/reach tunnel {}'", origin.address);
        site.worker_command(name, "", &script).current_dir(site.path(name)).finish().exits(0);
        until("it asks", || site.json("pending").iter().any(|it| it["actor"] == name));
    };
    ["work", "linked", "other"].into_iter().for_each(begin);
    let window = Window::open(&site, 30, 80, "stepin review");
    for (key, does, asked) in
        [("p", "every worker in this project", 3), ("e", "every worker in every project", 1)]
    {
        window.shows(&format!("1 of {asked} request"));
        window.shows("y this worker");
        window.press(key);
        window.shows(does);
        window.press("y");
        until("it is kept", || site.json("pending").len() < asked);
    }
    ["work", "linked", "other"].into_iter().for_each(|name| drop(site.ends_well(name)));
    assert_eq!(deciders(&site), ["person", "settings", "person"]);
    let settings = site.shell("cd linked; stepin project --json").exits(0).object();
    let kept = json!({ "kept_hosts": [origin.address] });
    assert_eq!(settings, json!({ "project": site.path("work"), "here": kept, "everywhere": kept }));
}

fn a_freeze_takes_back_what_was_approved_and_closes_its_connections() {
    let (site, approved) = site();
    let given = Origin::start("");
    let script = format!(
        "(~/reach tunnel {0} /hold; echo lost) & cannot '~/reach tunnel {1} /hold'; can '~/reach tunnel {0}'; can '~/reach tunnel {1}'",
        given.address, approved.address
    );
    site.begin("a", &format!("--allow-host {}", given.address), &script);
    site.approve(&site.pending());
    until("both are held", || given.heads().len() + approved.heads().len() == 2);
    site.shell("stepin freeze a && stepin thaw a").exits(0);
    site.approve(&site.pending());
    assert!(!site.ends_well("a").contains("lost"));
    assert_eq!(deciders(&site), ["terms", "person", "person"]);
}

fn without_the_daemon_known_hosts_work_and_a_first_connection_waits() {
    let (site, known) = site();
    let new = Origin::start("");
    let script = format!(
        "~/reach tunnel {0}; until test -e go; do sleep 0.01; done; ~/reach tunnel {1} & ~/reach tunnel {0}; ~/reach tunnel {0} >again; wait",
        known.address, new.address
    );
    site.begin(
        "a",
        &format!("--allow-host {} --allow-host {}", known.address, new.address),
        &script,
    );
    site.shows("a", "hello");
    site.crash_daemon();
    site.shell("touch work/go").exits(0);
    site.file_shows("work/again", "hello");
    assert_eq!(new.heads().len(), 0);
    assert_eq!(site.ends_well("a").matches("hello").count(), 3);
}

fn a_name_with_a_local_address_is_asked_about_unless_a_person_gave_it() {
    let (site, _) = site();
    let origin = Origin::at("127.0.0.1", "");
    let host = format!("{}:{}", local_name().unwrap(), origin.address.port());
    for (script, first) in [
        (format!("~/reach tunnel {host}"), "network"),
        (format!("stepin http --id 1 GET http://{host}/"), "http"),
    ] {
        site.begin("a", "", &format!("can '{script}'"));
        let (request, before) = (site.pending(), origin.heads().len());
        assert_eq!(request["class"], first);
        site.approve(&request);
        let request = site.pending();
        assert_eq!(
            (&request["summary"], origin.heads().len()),
            (&json!(format!("{host} at 127.0.0.1")), before)
        );
        site.approve(&request);
        assert!(site.ends_well("a").contains("hello"));
    }
    site.begin("a", &format!("--allow-host {host}"), &format!("can '~/reach tunnel {host}'"));
    site.ends_well("a");
}

fn the_persons_own_proxy_is_used_and_its_password_is_not_inherited() {
    let (site, upstream) = site();
    let script = "can '~/reach tunnel a.example.invalid:443'; can '~/reach plain b.example.invalid'; cannot 'env | grep p%40ss'";
    let url = format!("http://me:p%40ss@{}", upstream.address);
    site.worker_command("a", "--allow-host *.example.invalid", script)
        .envs([("HTTPS_PROXY", &url), ("http_proxy", &url)])
        .finish()
        .exits(0);
    site.ends_well("a");
    let heads = upstream.heads();
    assert!(
        heads[0].starts_with("CONNECT a.example.invalid:443 ")
            && heads[2].starts_with("GET http://b.example.invalid/ "),
        "{heads:?}"
    );
    assert!(
        [0, 2].iter().all(|nth| heads[*nth].contains("Proxy-Authorization: Basic bWU6cEBzcw==")),
        "{heads:?}"
    );
}

fn an_agents_own_json_cannot_pass_for_a_connection() {
    let (site, origin) = site();
    let payload = json!({ "host": "127.0.0.2", "port": origin.address.port() });
    site.begin(
        "a",
        "",
        &format!("echo '{payload}' | stepin request --id one; ~/reach tunnel {}", origin.address),
    );
    for class in ["other", "network"] {
        let request = site.pending();
        assert_eq!((request["class"].as_str(), origin.heads().len()), (Some(class), 0));
        site.approve(&request);
    }
    site.ends_well("a");
}
