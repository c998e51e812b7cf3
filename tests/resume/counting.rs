//! A copy adds nothing to the totals until it goes on.

use serde_json::{Value, json};

use super::{ID, TARGETS, exchange, read_back, said, text_of, totals, with_session, write};
use crate::claude::user;
use crate::sandbox::{contents_below, log};

#[test]
fn a_copy_names_its_source_and_adds_nothing_and_changes_no_file() {
    let sandbox = with_session(exchange());
    let source = sandbox.convert(&[]).remove(0);
    for target in TARGETS.into_iter().chain(TARGETS) {
        let before = contents_below(&sandbox.path("home"));
        let written = write(&sandbox, target, &[]);
        let after = contents_below(&sandbox.path("home"));
        assert!(before.iter().all(|file| after.contains(file)), "{target}");
        assert_eq!(after.len(), before.len() + written["files"].as_array().unwrap().len(), "{target}");

        let copy = read_back(&sandbox, &written);
        assert_eq!(said(&copy), said(&source), "{target}");
        let parent = json!({"relation": "import", "id": source["id"], "harness": "claude-code", "harness_session_id": ID});
        assert_eq!((&copy["harness"], &copy["parent"]), (&json!(target), &parent));
        assert!(copy["spans"].as_array().unwrap().iter().all(|span| span["inherited"] == true), "{target}");
        sandbox.write("out.json", written.to_string()).succeed("validate --schema resume out.json");
    }
    assert_eq!(totals(&sandbox, "home"), [2, 1, 20]);
}

#[test]
fn what_is_said_after_the_copies_counts() {
    let sandbox = with_session(exchange());
    let written = write(&sandbox, "claude-code", &[]);
    let (file, id) = (written["files"][0].as_str().unwrap(), written["harness_session_id"].as_str().unwrap());
    sandbox.write(file, text_of(&sandbox, &written) + &log(id, 0..2));
    assert_eq!(totals(&sandbox, "home"), [3, 1, 20]);

    // MCPHost saves only what it knows, with new ids.
    let written = write(&sandbox, "mcphost", &[]);
    let old: Value = serde_json::from_str(&text_of(&sandbox, &written)).unwrap();
    let mut messages = vec![json!({"role": "system", "content": "Be brief."})];
    messages.extend(old["messages"].as_array().unwrap().iter().cloned());
    messages.extend([
        json!({"role": "user", "content": "And now?"}),
        json!({"role": "assistant", "content": "Moor."}),
    ]);
    let saved = json!({"created_at": old["created_at"], "metadata": old["metadata"], "messages": messages});
    sandbox.write(written["files"][0].as_str().unwrap(), saved.to_string());
    assert_eq!(totals(&sandbox, "home"), [4, 1, 20]);
}

#[test]
fn a_copy_of_only_a_summary_is_a_session_in_an_archive_too() {
    let mut summary = user("This session is being continued from a previous conversation. All is moored.");
    summary["isCompactSummary"] = json!(true);
    let sandbox = with_session([exchange(), vec![summary]].concat());
    for target in TARGETS {
        assert!(
            said(&read_back(&sandbox, &write(&sandbox, target, &[])))[0].contains("All is moored."),
            "{target}"
        );
    }
    sandbox.succeed("convert home -o archive.db");
    assert_eq!(sandbox.convert(&["archive.db"]).len(), 1 + TARGETS.len());
    assert_eq!(totals(&sandbox, "archive.db home"), [2, 1, 20]);
}

#[test]
fn a_trajectory_that_went_on_adds_its_new_calls_to_its_original() {
    let sandbox = with_session(exchange());
    let source = sandbox.convert(&[]).remove(0);
    let mut trajectory = sandbox.answer("convert --to atif");
    let steps = trajectory["steps"].as_array_mut().unwrap();
    // One is written afresh, and one from a copy of the step before.
    let mut copied = steps.last().unwrap().clone();
    copied["step_id"] = json!(5);
    steps.push(
        json!({"step_id": 4, "source": "agent", "message": "Moor.", "metrics": {"completion_tokens": 7}}),
    );
    steps.push(copied);
    sandbox.write("later/trajectory.json", trajectory.to_string());

    assert_eq!(totals(&sandbox, "later"), [4, 1, 37]);
    assert_eq!(totals(&sandbox, "later home"), [4, 1, 37]);
    let both = sandbox.convert(&["later", "home"]);
    assert_eq!((&both[0]["id"], &both[1]["parent"]["id"]), (&source["id"], &source["id"]));
    assert_eq!(both[1]["summary"]["llm_calls"], 2);
    assert_eq!(sandbox.convert(&["later", "home", "-s", source["id"].as_str().unwrap()]).len(), 1);

    // In either order, and when the two were never read together.
    for (archive, paths) in [("a.db", ["home", "later"]), ("b.db", ["later", "home"])] {
        for path in paths {
            sandbox.succeed(&format!("convert {path} -o {archive}"));
            sandbox.succeed(&format!("convert {path} -o {path}.jsonl"));
        }
        assert_eq!(totals(&sandbox, archive), [4, 1, 37], "{archive}");
    }
    assert_eq!(totals(&sandbox, "home.jsonl later.jsonl"), [4, 1, 37]);
}
