//! A quick, seeded share of each workload, through the real command.

mod harness;

use self::harness::harness;

#[test]
fn the_eleven_cuts_leave_what_the_table_says() {
    let (out, count) = harness("cuts");
    assert_eq!(count("cuts"), 11);
    let has = |cut: u8, act: &str| out.contains(&format!("\n{cut:>3}  {act}"));
    for (cut, act) in (1..=11).flat_map(|cut| ["SHAPE", "DRIVE", "STOP"].map(|act| (cut, act))) {
        assert!(has(cut, act), "cut {cut} lacks {act}:\n{out}");
    }
    let carried = [("exec", &[10][..]), ("http", &[3, 10]), ("perform", &[3, 10])];
    for (act, lacks) in carried.into_iter().chain([("request", &[3, 4, 6, 7, 10][..])]) {
        assert!((1..=11).all(|cut| has(cut, act) != lacks.contains(&cut)), "{act}:\n{out}");
    }
}

#[test]
fn nothing_runs_without_authority() {
    let (_, count) = harness("authority --worlds 2");
    let reached =
        "faults effects_run by_person by_grant by_quorum freezes clock_shifts unknown_writes";
    for name in reached.split(' ') {
        assert!(count(name) > 0, "the run had no {name}");
    }
}

#[test]
fn every_call_is_told_the_truth_and_nothing_is_inherited_or_revived() {
    let (_, count) = harness("scenes --blows 1");
    let reached = "unknown_writes ids_of_others withdrawn restarts expired joined contested \
        held_still typed_attached";
    for name in reached.split(' ') {
        assert!(count(name) > 0, "the run had no {name}");
    }
}

#[test]
fn no_kill_loses_a_subscriber_or_leaves_a_stale_status() {
    let (_, count) = harness("subscribers --worlds 1");
    assert_eq!(count("kills"), 60);
    let reached = "killed_terminal_at_work deaths_at_Hearing killed_bracket_at_BeforeSend \
        duties_Hold duties_Expire prompt_library_notices prompt_socket_runs late_socket_snapshots";
    for name in reached.split(' ') {
        assert!(count(name) > 0, "the run had no {name}");
    }
}

#[test]
fn a_home_that_changes_carries_on_or_seals() {
    let (out, count) = harness("homes --one-in 4");
    assert!(count("carried_on") > 0 && count("sealed") >= 2, "{out}");
}

#[test]
fn a_world_agrees_with_the_model() {
    let (_, count) = harness("model --cases 24");
    assert!(count("cases") == 24 && count("faults") > 24);
}

#[test]
fn power_cuts_lose_nothing_and_seal_nothing() {
    let (_, count) = harness("power-cuts --ledger-runs 400 --repair-runs 100 --world-runs 20");
    assert!(count("power_cuts") >= 2 * 520 && count("errors") > 0 && count("acknowledged") > 0);
}

#[test]
fn index_faults_change_no_answer() {
    let (_, count) = harness("index-faults --worlds 2 --flips 16");
    assert_eq!(count("faults"), 2 * 12 + 16);
}

#[test]
fn sigkill_loses_and_repeats_nothing() {
    let (_, count) = harness("soak --kills 25");
    assert_eq!([count("kills"), count("lost"), count("repeated")], [25, 0, 0]);
    assert!(count("acknowledged") > 0 && count("effects_run") > 0 && count("repairs") == 2);
}
