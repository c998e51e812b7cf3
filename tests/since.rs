//! Which files `--since` leaves unread, by the times when they were last written.

use std::time::{Duration, SystemTime};

use crate::claude::{file, transcript};
use crate::sandbox::Sandbox;

#[test]
fn since_reads_no_family_whose_files_are_all_older_unless_their_times_are_made_up() {
    let sandbox = Sandbox::new();
    // It began on 1 March 2026. Only a file whose time is wrong can show that it was not read.
    let lines = transcript(1, &[1, 2], None).replace("03-01T12:00:02", "03-20T12:00:02");
    let name = format!("in/{}", file(1));
    let sessions_with = |day: u64, command: &str| {
        let first_of_march = SystemTime::UNIX_EPOCH + Duration::from_secs(1_772_366_400);
        let time = if day == 0 {
            SystemTime::UNIX_EPOCH
        } else {
            first_of_march + Duration::from_secs((day - 1) * 86_400)
        };
        sandbox.write(&name, &lines).set_modified(&name, time);
        let answer = sandbox.answer(command);
        answer["totals"]["sessions"].as_u64().unwrap()
    };
    for command in ["usage in --json --since 2026-03-10", "list in --json --since 2026-03-10"] {
        assert_eq!([0, 5, 9, 20].map(|day| sessions_with(day, command)), [1, 0, 1, 1], "{command}");
    }
    assert_eq!(sessions_with(5, "usage in --json --since 2026-03-10 --by block"), 1);
}

#[test]
fn a_total_since_some_time_reads_a_forks_source_and_no_other_old_session_of_its_project() {
    let sandbox = Sandbox::new();
    let fifth_of_march = SystemTime::UNIX_EPOCH + Duration::from_secs(1_772_712_000);
    let torn = |session, turns| transcript(session, turns, None) + "{\"torn\n";
    for (session, text) in [(1, torn(1, &[1, 2])), (2, torn(2, &[3]))] {
        let name = format!("in/{}", file(session));
        sandbox.write(&name, text).set_modified(&name, fifth_of_march);
    }
    let fork = transcript(3, &[1, 2, 4], None).replace("03-01T12:00:04", "03-20T12:00:04");
    sandbox.write(&format!("in/{}", file(3)), fork);
    let run = sandbox.run(&["usage", "in", "--json", "--since", "2026-03-10"]);
    let answer = run.json();
    assert_eq!(answer["totals"]["usage"]["output"], 4);
    assert!(run.stderr.contains("1 error (damaged-record)"), "{}", run.stderr);
}
