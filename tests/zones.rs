//! Whose days they are: the machine's for what people read, and UTC for what is converted.

use crate::sandbox::{Run, Sandbox, chat};

/// One session, at noon UTC on 1 March 2026, which is the 2nd in Auckland.
fn at_noon() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.json", chat(1, "Ready?"));
    sandbox
}

#[track_caller]
fn run_in(sandbox: &Sandbox, zone: &str, command: &str) -> Run {
    let run = sandbox.finish(sandbox.command(&command.split(' ').collect::<Vec<_>>()).env("TZ", zone));
    assert_eq!(run.code, 0, "{command}: {}", run.stderr);
    run
}

#[test]
fn what_people_read_is_in_the_machines_zone_and_names_it() {
    let sandbox = at_noon();
    for command in ["list", "usage", "usage --csv", "show", "report -o -"] {
        let run = run_in(&sandbox, "Pacific/Auckland", &format!("{command} in --since 2026-03-02"));
        assert!(run.stdout.contains("2026-03-02"), "{command}: {}", run.stdout);
        assert!((run.stdout + &run.stderr).contains("Pacific/Auckland"), "{command}");

        let run = run_in(&sandbox, "Pacific/Auckland", &format!("{command} in --timezone UTC"));
        assert!(run.stdout.contains("2026-03-01") && !run.stdout.contains("2026-03-02"), "{command}");
    }
    for command in ["list", "usage", "show"] {
        let run = run_in(&sandbox, "Pacific/Auckland", &format!("{command} in --json"));
        assert_eq!(run.json()["timezone"], "Pacific/Auckland", "{command}");
    }
}

#[test]
fn a_written_date_converts_the_same_sessions_on_every_machine() {
    let sandbox = at_noon();
    for command in ["convert", "requests"] {
        let count =
            |flags| run_in(&sandbox, "Pacific/Auckland", &format!("{command} in {flags}")).lines().len();
        assert_eq!(count("--since 2026-03-02"), 0);
        assert_eq!(count("--until 2026-03-01T12:30"), 1);
        assert_eq!(count("--since 2026-03-02 --timezone local"), 1);
    }
}

#[test]
fn today_begins_at_the_machines_midnight() {
    // A zone in which it is about noon, so that the day cannot end meanwhile, and whose midnight is never UTC's.
    let now = jiff::Timestamp::now().as_second();
    let hours_east = 12 - now % 86_400 / 3600;
    let minutes_east = hours_east * 60 + 30;
    let sign = if minutes_east < 0 { '+' } else { '-' };
    let zone = format!("LOC{sign}{}:30", minutes_east.abs() / 60);
    let midnight = now - (now + minutes_east * 60).rem_euclid(86_400);

    let sandbox = Sandbox::new();
    for (name, second) in [("before", midnight - 60), ("after", midnight + 60)] {
        let time = jiff::Timestamp::from_second(second).unwrap().to_string();
        sandbox.write(&format!("in/{name}.json"), chat(1, name).replace("2026-03-01T12:00:00Z", &time));
    }
    run_in(&sandbox, &zone, "convert in --since today").expect(0, &["after"], "");
    run_in(&sandbox, &zone, "convert in --until yesterday").expect(0, &["before"], "");
    assert_eq!(run_in(&sandbox, &zone, "usage in --since today --json").json()["totals"]["llm_calls"], 1);
}

#[test]
fn any_setting_of_tz_gives_a_zone_that_is_named_truly() {
    let sandbox = at_noon();
    let cases = [
        ("", "UTC", "2026-03-01"),
        ("Etc/UTC", "UTC", "2026-03-01"),
        (":Pacific/Auckland", "Pacific/Auckland", "2026-03-02"),
        // POSIX counts westwards.
        ("UTC-13", "+13:00", "2026-03-02"),
        ("NZST-12NZDT,M9.5.0,M4.1.0/3", "+12:00/+13:00", "2026-03-02"),
        ("Mars/Olympus", "UTC", "2026-03-01"),
    ];
    for (setting, name, day) in cases {
        let run = run_in(&sandbox, setting, "usage in --json --since 2026-03-01");
        let usage = run.json();
        assert_eq!((&usage["timezone"], &usage["rows"][0]["day"]), (&name.into(), &day.into()), "{setting}");
        assert_eq!(run.stderr.matches("names no zone").count(), usize::from(setting == "Mars/Olympus"));
    }
    assert!(!run_in(&sandbox, "Mars/Olympus", "convert in --since 2026-03-01").stderr.contains("zone"));
}
