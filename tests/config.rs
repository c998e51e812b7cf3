//! `config.toml`.

use serde_json::Value;

use crate::claude::{file, id, transcript};
use crate::sandbox::{Sandbox, chat, names, repository};

const CONFIG: &str = "home/.config/sessum/config.toml";

fn answer(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.answer(&format!("{command} --json"))
}

#[test]
fn the_zone_and_prices_apply_and_flags_win() {
    let sandbox = Sandbox::new();
    let prices = |rate: u64| {
        format!(
            r#"{{"claude-sonnet-4-5": {{"input": 0, "output": {rate}000000}}, "other": {{"as": "gpt-5"}}}}"#
        )
    };
    sandbox.write(&format!("home/.claude/{}", file(1)), transcript(1, &[1], None));
    sandbox.write("home/.config/sessum/ours.json", prices(2)).write("ours.json", prices(3));
    sandbox.write(CONFIG, "timezone = 'Pacific/Auckland'\nprices = 'ours.json'\n");
    let day_and_cost = |command| {
        let row = &answer(&sandbox, command)["rows"][0];
        format!("{} {}", row["day"].as_str().unwrap(), row["cost_usd"].as_f64().unwrap().floor())
    };
    assert_eq!(day_and_cost("usage"), "2026-03-02 2");
    assert_eq!(day_and_cost("usage --timezone local --prices ours.json"), "2026-03-01 3");
    assert_eq!(day_and_cost("usage --no-config"), "2026-03-01 0");
    assert_eq!(answer(&sandbox, "overview")["timezone"], "Pacific/Auckland");
    assert_eq!(sandbox.convert(&["--since", "2026-03-02"]).len(), 1);
    assert!(!sandbox.run(&["usage"]).stderr.contains("no model"));
}

#[test]
fn further_paths_add_to_the_usual_places_and_give_way_to_a_path() {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("home/.claude/{}", file(1)), transcript(1, &[1], None));
    sandbox
        .write("home/old/a.json", chat(1, "One?"))
        .write("home/.config/sessum/near/b.json", chat(2, "Two?"));
    sandbox.write("near/c.json", chat(3, "Three?")).write("home/bare/notes.txt", "");
    sandbox.write(CONFIG, "paths = ['~/old', 'near', '~/.claude', '~/bare', '~/unplugged']");
    let run = sandbox.run(&["convert", "--strict"]);
    let sessions = run.lines();
    let mut found = names(&sessions);
    found.sort_unstable();
    assert_eq!((run.code, found), (0, vec![&*id(1), "a", "b"]));
    assert!(run.stderr.ends_with("passed over home/unplugged: see `sessum check`\n"), "{}", run.stderr);
    assert_eq!(names(&sandbox.convert(&["near"])), ["c"]);
    let counts = answer(&sandbox, "adapters")["further_paths"].as_array().unwrap().clone();
    assert_eq!(counts.iter().map(|it| it["sessions"].as_u64().unwrap()).collect::<Vec<_>>(), [1, 1, 1, 0, 0]);
}

#[test]
fn an_export_keeps_the_sessions_of_a_further_path_that_is_out_of_reach() {
    let sandbox = Sandbox::new();
    sandbox.write("home/disk/a.json", chat(1, "One?")).write("home/here/b.json", chat(2, "Two?"));
    sandbox.write(CONFIG, "paths = ['~/disk', '~/here']").succeed("convert -o all.jsonl");
    std::fs::remove_dir_all(sandbox.path("home/disk")).unwrap();
    sandbox.succeed("convert -o all.jsonl");
    assert_eq!(sandbox.convert(&["all.jsonl"]).len(), 2);
}

#[test]
fn redaction_patterns_always_apply_and_a_flag_adds_to_them() {
    let sandbox = Sandbox::new();
    let key = format!("ghp_{}", "b2".repeat(18));
    sandbox.write("a.json", chat(1, &format!("Heron Osprey {key}")));
    let left = |command: &str| {
        let output = sandbox.succeed(command);
        ["Osprey", "Heron", &key].map(|word| output.contains(word))
    };
    sandbox.write(CONFIG, r"redact_patterns = ['Osp\w+']");
    for command in ["convert", "show", "list", "overview", "search Heron"] {
        assert_eq!(left(&format!("{command} a.json")), [false, true, false], "{command}");
    }
    assert_eq!(left("convert a.json --redact-pattern Heron"), [false; 3]);
    assert_eq!(left("convert a.json --no-config"), [true; 3]);
    sandbox.write(CONFIG, "redact = true");
    assert_eq!(left("convert a.json"), [true, true, false]);
}

#[cfg(unix)]
#[test]
fn a_plugin_is_started_from_the_folder_of_the_file() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples/kit/samples", "in").write(CONFIG, "plugins = ['kit.py']");
    let kit = repository("examples/kit/kit.py");
    std::fs::copy(&kit, sandbox.path("home/.config/sessum/kit.py")).unwrap();
    let run = |flags: &[&str]| {
        sandbox.finish(&mut sandbox.command_for_plugins(&[&["convert", "in"], flags].concat()))
    };
    assert_eq!(run(&[]).lines()[0]["harness"], "kit");
    // Two plugins for one harness would be refused.
    assert_eq!(run(&["--plugin", kit.to_str().unwrap()]).code, 0);
    assert_eq!(run(&["--no-config"]).code, 1);
}

#[test]
fn a_fault_is_refused_with_its_line() {
    let cases = [
        ("# Mine\n\nzone = 'UTC'", "line 3: unknown key `zone`, expected one of `timezone`"),
        ("redact = true\r\n[privacy]\r\n", "line 2: unknown key `privacy`"),
        ("\ntimezone = 'Mars/Olympus'", "line 2: there is no such zone"),
        ("redact_patterns = [\n'a',\n'(',\n]", "line 3: "),
        ("\npaths = 'one'", "line 2: invalid type"),
        ("redact = true\nredact = false", "line 2: duplicate key"),
        ("\n\npaths = ['one", "line 3: "),
    ];
    for (text, said) in cases {
        let sandbox = Sandbox::new();
        for command in [&[][..], &["convert"], &["adapters"]] {
            sandbox.write(CONFIG, text).run(command).expect(2, &[], &format!("sessum: {CONFIG}, {said}"));
        }
        for command in ["--no-config", "--help", "completions bash", "schema", "sync --print-timer"] {
            sandbox.succeed(command);
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{CONFIG}/inner"), "").run(&[]).expect(2, &[], "config.toml: it is not a file");
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_not_taken_for_no_settings() {
    for link in [CONFIG, "home/.config/sessum"] {
        let sandbox = Sandbox::new();
        std::fs::create_dir_all(sandbox.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink("absent", sandbox.path(link)).unwrap();
        sandbox.run(&["convert"]).expect(2, &[], &format!("cannot read {CONFIG}"));
    }
}

#[test]
fn it_reads_as_editors_save_it() {
    let text = "\u{feff}# Zürich\r\ntimezone = \"Europe/Zurich\"\r\npaths = [\r\n]\r\n";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), utf16] {
        assert_eq!(answer(Sandbox::new().write(CONFIG, bytes), "usage")["timezone"], "Europe/Zurich");
    }
    assert_eq!(answer(Sandbox::new().write(CONFIG, ""), "usage")["timezone"], "UTC");
}

#[test]
fn it_is_never_read_from_the_working_directory() {
    let sandbox = Sandbox::new();
    for near in ["", "sessum/", ".config/sessum/", "xdg/sessum/"] {
        sandbox.write(&format!("{near}config.toml"), "timezone = 'Asia/Tokyo'");
    }
    sandbox.write(CONFIG, "timezone = 'Europe/Oslo'");
    let zone = |variable: &str, value: &str| {
        let run = sandbox.finish(sandbox.command(&["usage", "--json"]).env(variable, value));
        run.json()["timezone"].clone()
    };
    for relative in ["", ".", "xdg"] {
        assert_eq!(zone("XDG_CONFIG_HOME", relative), "Europe/Oslo");
    }
    assert_eq!(zone("HOME", "."), "UTC");
    assert_eq!(zone("XDG_CONFIG_HOME", sandbox.path("xdg").to_str().unwrap()), "Asia/Tokyo");
}

#[test]
fn further_paths_are_kept_in_the_personal_archive() {
    let sandbox = Sandbox::new();
    sandbox.write("home/disk/a.json", chat(1, "One?")).write(CONFIG, "paths = ['~/disk']").succeed("sync");
    std::fs::remove_dir_all(sandbox.path("home/disk")).unwrap();
    assert_eq!(names(&sandbox.convert(&[])), ["a"]);
    sandbox.write("home/disk/b.json", chat(2, "Two?"));
    assert_eq!(sandbox.convert(&[]).len(), 2);
}

#[test]
fn the_personal_archive_is_redacted_only_by_a_flag() {
    let sandbox = Sandbox::new();
    sandbox.write("home/Osprey/a.json", chat(1, "Heron Osprey"));
    sandbox.write(CONFIG, "paths = ['~/Osprey']\nredact_patterns = ['Osprey']").succeed("sync");
    assert!(!sandbox.succeed("check --json").contains("Osprey"));
    std::fs::remove_dir_all(sandbox.path("home/Osprey")).unwrap();
    assert!(!sandbox.succeed("convert").contains("Osprey"));
    assert!(sandbox.succeed("convert --no-config").contains("Heron Osprey"));
    sandbox.succeed("sync --redact");
    assert!(!sandbox.succeed("convert --no-config").contains("Heron Osprey"));
}

#[test]
fn its_prices_give_way_to_an_archives_own_and_are_not_remembered() {
    let sandbox = Sandbox::new();
    let prices = |rate: u64| format!(r#"{{"claude-sonnet-4-5": {{"input": 0, "output": {rate}000000}}}}"#);
    let cost = |command| answer(&sandbox, command)["totals"]["cost_usd"].as_f64().unwrap().floor();
    sandbox.write(&format!("home/.claude/{}", file(1)), transcript(1, &[1], None));
    sandbox.write("home/mine.json", prices(2)).write("team.json", prices(3));
    sandbox.write(CONFIG, "prices = '~/mine.json'").succeed("sync");
    assert_eq!([cost("usage"), cost("usage --no-config")], [2.0, 0.0]);
    sandbox.succeed("sync --prices team.json");
    sandbox.succeed("sync");
    assert_eq!(cost("usage"), 3.0);
}
