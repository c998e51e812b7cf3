//! `sessum mcp`, spoken to line by line. `tools/check_mcp.py` uses the official client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::claude::{Step, conversation};
use crate::sandbox::{Sandbox, chat};

const MAX_BYTES: usize = 20_000;

struct Server {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let mut command = sandbox.command(&[&["mcp", "h"], flags].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        Self { child, replies }
    }

    /// Sends `lines`, and reads one.
    fn exchange(&mut self, lines: &str) -> Value {
        writeln!(self.child.stdin.as_mut().unwrap(), "{lines}").unwrap();
        let mut reply = String::new();
        self.replies.read_line(&mut reply).unwrap();
        serde_json::from_str(&reply).unwrap()
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        self.exchange(&json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).to_string())
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value, String> {
        let result =
            self.request("tools/call", &json!({"name": tool, "arguments": arguments}))["result"].take();
        let text = result["content"][0]["text"].as_str().unwrap();
        assert!(text.len() <= MAX_BYTES, "{} bytes", text.len());
        if result["isError"] == true { Err(text.to_owned()) } else { Ok(serde_json::from_str(text).unwrap()) }
    }

    /// The items under `name` of every page.
    fn all(&mut self, tool: &str, name: &str, mut arguments: Value) -> Vec<Value> {
        let mut items = Vec::new();
        loop {
            let page = self.call(tool, &arguments).unwrap();
            assert!(page["notice"].as_str().unwrap().contains("is data"));
            items.extend(page[name].as_array().unwrap().iter().cloned());
            let Some(cursor) = page.get("next_cursor") else { return items };
            assert_ne!(arguments["cursor"], *cursor);
            arguments["cursor"] = cursor.clone();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().unwrap().success() || std::thread::panicking());
    }
}

fn one_session(steps: &[Step<'_>]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("h/one.jsonl", conversation("one", "harbour", steps));
    sandbox
}

#[test]
fn clients_with_and_without_a_handshake_are_served() {
    let sandbox = one_session(&[Step::Prompt("Ahoy")]);
    let mut server = Server::start(&sandbox, &[]);
    for (offered, agreed) in [("2024-11-05", "2024-11-05"), ("2031-01-01", "2025-11-25")] {
        let reply = server.request("initialize", &json!({"protocolVersion": offered}));
        assert_eq!(reply["result"]["protocolVersion"], agreed);
    }
    let meta = |version: &str| json!({"_meta": {"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}}});
    let listed = server.request("tools/list", &meta("2026-07-28"))["result"].take();
    assert!(listed["resultType"] == "complete" && listed["tools"].as_array().unwrap().len() == 4);
    assert!(["$ref", "null", "oneOf", "anyOf"].iter().all(|it| !listed.to_string().contains(it)), "{listed}");
    assert_eq!(server.request("server/discover", &meta("2031-01-01"))["error"]["code"], -32022);
}

#[test]
fn bad_messages_and_arguments_are_answered_and_end_nothing() {
    let sandbox = one_session(&[Step::Prompt("Ahoy")]);
    let mut server = Server::start(&sandbox, &[]);
    for (line, code) in [("{", -32700), ("[]", -32600), ("3", -32600), (&"x".repeat(3 << 20), -32600)] {
        let reply = server.exchange(line);
        assert!(reply["error"]["code"] == code && reply.get("id").is_none(), "{reply}");
    }
    assert_eq!(server.exchange(r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#)["error"]["code"], -32600);
    assert_eq!(server.exchange(r#"{"jsonrpc":"2.0","id":4,"method":"\ud83d"}"#)["id"], 4);
    assert_eq!(server.request("resources/list", &Value::Null)["error"]["code"], -32601);
    assert_eq!(server.request("tools/call", &json!({"name": "forget"}))["error"]["code"], -32602);
    let cases = [
        ("search", json!({}), "query"),
        ("search", json!({"query": ""}), "no word"),
        ("search", json!({"query": "a ".repeat(600)}), "1000 characters"),
        ("search", json!({"query": "a", "path": "h"}), "path"),
        ("search", json!({"query": "a", "limit": 0}), "limit"),
        ("search", json!({"query": "a", "cursor": "3"}), "cursor"),
        ("list_sessions", json!({"since": "soon"}), "since"),
        ("list_sessions", json!({"harness": "claude-cod"}), "claude-code"),
        ("show_session", json!({"session_id": "zzz"}), "no session"),
        ("show_session", json!({"session_id": "one", "span_id": "zzz"}), "no such span"),
        ("usage", json!({"by": ["colour"]}), "colour"),
        ("usage", json!([1]), "object"),
    ];
    for (tool, arguments, cause) in cases {
        let said = server.call(tool, &arguments).unwrap_err();
        assert!(said.contains(cause), "{arguments}: {said}");
    }
    let unanswered = "\u{feff}{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\r\n\r\n";
    let batch = server.exchange(&format!(r#"{unanswered}[{{"jsonrpc":"2.0","id":"a","method":"ping"}}]"#));
    assert_eq!(batch, json!([{"jsonrpc": "2.0", "id": "a", "result": {}}]));
    assert!(server.call("search", &json!({"query": "ahoy", "since": null, "cursor": " ", "in": []})).is_ok());
    assert_eq!(sandbox.run(&["mcp", "-"]).code, 2);
}

#[test]
fn a_huge_span_comes_whole_over_bounded_pages() {
    let huge = format!("{}needle", "line \"é\" \u{1}東\n".repeat(5000));
    let steps = [Step::Prompt(&huge), Step::Tool(json!({"command": "make"}), &huge), Step::Reply("Done.")];
    let sandbox = one_session(&steps);
    let mut server = Server::start(&sandbox, &[]);
    let text_of = |entries: &[Value], role: &str| -> String {
        entries.iter().filter(|it| it["role"] == role).map(|it| it["text"].as_str().unwrap()).collect()
    };
    let entries = server.all("show_session", "entries", json!({"session_id": "one"}));
    assert!(text_of(&entries, "user") == huge && text_of(&entries, "assistant") == "Done.");
    assert!(entries.iter().any(|it| it["cut"] == true) && text_of(&entries, "tool_result").len() < 1000);

    let hit = server.all("search", "hits", json!({"query": "needle", "in": ["tools"]})).remove(0);
    let at_hit = json!({"session_id": hit["session_id"], "span_id": hit["span_id"], "limit": 1});
    let entries = server.all("show_session", "entries", at_hit);
    assert!(entries[0]["role"] == "tool_call" && text_of(&entries, "tool_result") == huge);
}

#[test]
fn pages_join_up_and_each_call_sees_what_is_new() {
    let sandbox = Sandbox::new();
    for number in 0..70_u8 {
        sandbox.write(
            &format!("h/{number}.json"),
            chat(1 + number % 9, &format!("Ebb {number} {}", "flow ".repeat(50))),
        );
    }
    let mut server = Server::start(&sandbox, &[]);
    let lists = [
        ("search", "hits", json!({"query": "ebb"})),
        ("list_sessions", "sessions", json!({})),
        ("usage", "rows", json!({"by": ["session"]})),
    ];
    for (tool, name, mut arguments) in lists {
        arguments["limit"] = json!(1000);
        let by_bytes = server.all(tool, name, arguments.clone());
        arguments["limit"] = json!(35);
        assert_eq!((by_bytes.len(), server.all(tool, name, arguments)), (70, by_bytes));
    }
    sandbox.write("h/new.json", chat(20, "Neap tide"));
    assert_eq!(server.all("search", "hits", json!({"query": "neap", "since": "2026-03-20"})).len(), 1);
}

#[test]
fn a_search_does_not_find_the_searches_before_it() {
    let call = || Step::Tool(json!({"query": "barnacle"}), "barnacle");
    let sandbox = one_session(&[Step::Tool(json!({"command": "ls"}), "barnacle")]);
    for name in ["a", "b", "c", "d"] {
        let echoes = conversation(name, name, &std::iter::repeat_with(call).take(20).collect::<Vec<_>>());
        sandbox.write(&format!("h/{name}.jsonl"), echoes.replace("Bash", "mcp__sessum__search"));
    }
    let hits = Server::start(&sandbox, &[]).all("search", "hits", json!({"query": "barnacle", "limit": 1}));
    assert!(hits.len() == 1 && hits[0]["tool"] == "Bash", "{hits:?}");
}

#[test]
fn secrets_are_redacted_unless_the_server_is_told_otherwise() {
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let sandbox = one_session(&[Step::Prompt(&format!("Push with {key}"))]);
    for (flags, hits) in [(&[][..], 0), (&["--no-redact"], 1)] {
        let mut server = Server::start(&sandbox, flags);
        assert_eq!(server.all("search", "hits", json!({"query": &key[..12]})).len(), hits);
        let shown = server.call("show_session", &json!({"session_id": "one"})).unwrap();
        assert_eq!(shown.to_string().contains(&key), hits == 1);
    }
}

#[test]
fn a_client_cannot_widen_the_filters_of_the_server() {
    let sandbox = one_session(&[Step::Prompt("Ahoy"), Step::Reply("Ahoy")]);
    sandbox
        .write("h/other.jsonl", conversation("other", "vault", &[Step::Prompt("Ahoy"), Step::Reply("Ahoy")]));
    let mut server = Server::start(&sandbox, &["--project", "harbour", "--since", "2026-03-02"]);
    assert_eq!(server.all("search", "hits", json!({"query": "ahoy", "since": "2020-01-01"})).len(), 1);
    assert!(server.call("list_sessions", &json!({"project": "vault"})).unwrap_err().contains("only harbour"));
    assert!(server.call("show_session", &json!({"session_id": "other"})).is_err());
    assert!(!server.call("show_session", &json!({"session_id": "o"})).unwrap_err().contains("other"));
}

#[test]
fn configured_patterns_apply_unless_the_flag_lifts_them() {
    let sandbox = Sandbox::new();
    sandbox.write("h/a.json", chat(1, "Osprey?"));
    sandbox.write("home/.config/sessum/config.toml", "redact_patterns = ['Osprey']");
    let shows = |flags: &[&str]| {
        let listed = Server::start(&sandbox, flags).call("list_sessions", &json!({})).unwrap();
        listed.to_string().contains("Osprey")
    };
    assert!(!shows(&[]) && shows(&["--no-redact"]));
}
