//! `--to otlp`: the traces in a file, and their delivery to a mock collector.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, chat, log};

fn spans(lines: &[Value]) -> Vec<&Value> {
    lines
        .iter()
        .flat_map(|line| line["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap())
        .collect()
}

fn attribute<'a>(span: &'a Value, key: &str) -> Option<&'a str> {
    let found = span["attributes"].as_array().unwrap().iter().find(|attribute| attribute["key"] == key)?;
    found["value"].as_object()?.values().next()?.as_str()
}

fn with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures", "in");
    sandbox
}

pub(crate) fn with_history(history: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/chat.json", history);
    sandbox
}

/// A history of two spans for each turn.
pub(crate) fn turns(count: usize) -> String {
    let mut history: Value = serde_json::from_str(&chat(1, "")).unwrap();
    let turn = |n| {
        [
            json!({"role": "user", "content": format!("Turn {n}")}),
            json!({"role": "assistant", "content": "Aye."}),
        ]
    };
    history["messages"] = (0..count).flat_map(turn).collect();
    history.to_string()
}

#[test]
fn each_session_has_its_tokens_once() {
    let sandbox = with_fixtures();
    let (sessions, lines) = (sandbox.convert(&["in"]), sandbox.convert(&["in", "--to", "otlp"]));
    let spans = spans(&lines);
    assert!(spans.iter().any(|span| span.to_string().contains("sessum.inherited")));
    for session in &sessions {
        let own: Vec<_> =
            spans.iter().filter(|it| attribute(it, "session.id") == session["id"].as_str()).collect();
        let sum = |key| own.iter().filter_map(|it| attribute(it, key)?.parse::<u64>().ok()).sum::<u64>();
        let billed = |name: &str| session["summary"]["usage"][name].as_u64().unwrap_or(0);
        let input = billed("fresh_input") + billed("cache_read") + billed("cache_write");
        if !own.is_empty() {
            assert_eq!(sum("gen_ai.usage.input_tokens"), input);
            assert_eq!(sum("gen_ai.usage.cache_creation.input_tokens"), billed("cache_write"));
            assert_eq!(sum("llm.token_count.total"), input + billed("output"));
        }
    }
}

#[test]
fn calls_and_tools_hang_under_their_agent_and_a_subagent_under_its_tool() {
    let sandbox = Sandbox::new();
    let lines = sandbox.copy("fixtures/claude-code/nested-agents", "in").convert(&["in", "--to", "otlp"]);
    let spans = spans(&lines);
    let kind = |span| attribute(span, "openinference.span.kind").unwrap();
    let parent_kind =
        |span: &Value| spans.iter().find(|it| it["spanId"] == span["parentSpanId"]).map(|it| kind(it));
    let edges: Vec<_> = spans.iter().map(|span| (parent_kind(span), kind(span))).collect();
    assert!(edges.contains(&(Some("TOOL"), "AGENT")) && edges.contains(&(None, "AGENT")));
    assert!(edges.iter().all(|(parent, child)| *child == "AGENT" || *parent == Some("AGENT")), "{edges:?}");
}

#[test]
fn every_call_and_agent_names_a_provider() {
    let sandbox = with_fixtures();
    let lines = sandbox.convert(&["in", "--to", "otlp"]);
    for span in spans(&lines) {
        let kind = attribute(span, "openinference.span.kind").unwrap();
        assert_eq!(
            attribute(span, "gen_ai.provider.name").is_some(),
            matches!(kind, "LLM" | "AGENT"),
            "{span}"
        );
        assert_eq!(attribute(span, "llm.system").is_some(), kind == "LLM", "{span}");
    }

    let on_bedrock = r#""provider":"bedrock","model":"claude-next","mcphost_version""#;
    for (name, history, provider, system) in [
        ("a.jsonl", log("a", 0..2), "anthropic", "anthropic"),
        ("b.json", chat(1, "Hello"), "unknown", "unknown"),
        ("c.json", chat(1, "Hello").replace(r#""mcphost_version""#, on_bedrock), "aws.bedrock", "anthropic"),
    ] {
        let lines = sandbox.write(name, history).convert(&[name, "--to", "otlp"]);
        let [turn, call] = spans(&lines)[..] else { panic!("{lines:?}") };
        assert_eq!(attribute(turn, "gen_ai.provider.name"), Some(provider));
        assert_eq!(attribute(call, "gen_ai.provider.name"), Some(provider));
        assert_eq!(attribute(call, "llm.system"), Some(system));
    }
}

#[test]
fn content_goes_out_only_on_request() {
    let sandbox = with_fixtures();
    let export = |flags: &[&str]| sandbox.convert(&[&["in", "--to", "otlp"], flags].concat());
    let (unasked, none) = (export(&[]), export(&["--content", "none"]));
    assert_eq!(spans(&unasked).len(), spans(&none).len());
    spans(&unasked).iter().zip(spans(&none)).for_each(|(unasked, none)| assert_eq!(*unasked, none));
    let all = export(&["--content", "all"]);
    assert!(spans(&all).iter().any(|span| span["status"]["message"].is_string()));
    assert!(spans(&all).iter().any(|span| attribute(span, "sessum.title").is_some()));
}

#[test]
fn a_call_has_only_its_new_messages() {
    let lines = with_history(&turns(2)).convert(&["in", "--to", "otlp", "--content", "text"]);
    let [_, _, turn, call] = spans(&lines)[..] else { panic!("{lines:?}") };
    assert_eq!(
        (attribute(turn, "input.value"), attribute(turn, "output.value")),
        (Some("Turn 1"), Some("Aye."))
    );
    assert_eq!(
        attribute(call, "gen_ai.input.messages").unwrap(),
        r#"[{"role":"user","parts":[{"type":"text","content":"Turn 1"}]}]"#
    );
    assert_eq!(
        attribute(call, "gen_ai.output.messages").unwrap(),
        r#"[{"role":"assistant","parts":[{"type":"text","content":"Aye."}],"finish_reason":"stop"}]"#
    );
}

#[test]
fn a_huge_text_is_cut_between_characters_and_counted() {
    let run = with_history(&chat(1, &"€".repeat(200_000))).run(&[
        "convert",
        "in",
        "-t",
        "otlp",
        "--content",
        "all",
    ]);
    assert!(attribute(spans(&run.lines())[0], "input.value").unwrap().ends_with("€[cut from 600000 bytes]"));
    assert!(run.stderr.contains("past 512 KiB"), "{}", run.stderr);
}

#[test]
fn a_span_takes_the_time_of_its_session_and_a_session_without_one_is_counted() {
    let sandbox = with_history(&chat(1, "Dated"));
    sandbox.write("in/undated.json", chat(2, "Undated").replace("2026-03-02", "0001-01-01"));
    let run = sandbox.run(&["convert", "in", "--to", "otlp"]);
    let lines = run.lines();
    let starts: Vec<_> = spans(&lines).iter().map(|span| &span["startTimeUnixNano"]).collect();
    assert_eq!(starts, ["1772366400000000000"; 2]);
    assert!(run.code == 0 && run.stderr.contains("sessions without any time"), "{}", run.stderr);
}

#[test]
fn validate_knows_the_rules_of_otlp() {
    let sandbox = with_history(&chat(1, "Hello"));
    let line = sandbox.run(&["convert", "in", "--to", "otlp"]).stdout;
    for (text, fault) in [
        (line.repeat(2), "spans/0/spanId: an earlier span has it"),
        (line.replace("\"parentSpanId\"", "\"parent_span_id\""), "spans/1"),
        (line.replace("\"kind\":3", "\"kind\":\"SPAN_KIND_CLIENT\""), "spans/1/kind"),
        (line.replace("\"endTimeUnixNano\":\"17", "\"endTimeUnixNano\":\"16"), "it is before the start"),
        (line.replace("sessum.seq", "session.id"), "a key is given twice"),
    ] {
        let run = sandbox.write("traces", text).run(&["validate", "traces"]);
        assert!(run.code == 1 && run.stdout.contains(fault), "{fault}: {}{}", run.stdout, run.stderr);
    }
}

#[derive(Clone)]
enum Answer {
    /// A status with any further header lines, and a body.
    Http(String, Vec<u8>),
    HangUp,
    Silence,
}

fn answer(head: &str, body: impl Into<Vec<u8>>) -> Answer {
    Answer::Http(head.to_owned(), body.into())
}

fn partial_success(rejected_spans: i64, message: &str) -> Answer {
    let partial_success =
        Some(ExportTracePartialSuccess { rejected_spans, error_message: message.to_owned() });
    answer("200 OK", ExportTraceServiceResponse { partial_success }.encode_to_vec())
}

/// A request's head, and its spans.
type Received = (String, Vec<Span>);

/// Gives its answers in order, and the last one ever after.
struct Collector {
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Collector {
    fn new(answers: Vec<Answer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let collector =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), received: Arc::default() };
        let received = Arc::clone(&collector.received);
        std::thread::spawn(move || {
            let mut held_open = Vec::new();
            for (place, mut stream) in listener.incoming().flatten().enumerate() {
                match &answers[place.min(answers.len() - 1)] {
                    Answer::Http(head, body) => {
                        received.lock().unwrap().push(receive(&stream));
                        let size = body.len();
                        write!(
                            stream,
                            "HTTP/1.1 {head}\r\nContent-Length: {size}\r\nConnection: close\r\n\r\n"
                        )
                        .unwrap();
                        stream.write_all(body).unwrap();
                    }
                    Answer::HangUp => {}
                    Answer::Silence => held_open.push(stream),
                }
            }
        });
        collector
    }

    fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    fn batch_sizes(&self) -> Vec<usize> {
        self.received().iter().map(|(_, spans)| spans.len()).collect()
    }
}

fn receive(stream: &TcpStream) -> Received {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).unwrap() > "\r\n".len() {}
    let size = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; size.parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    let resources = ExportTraceServiceRequest::decode(&body[..]).unwrap().resource_spans;
    (head, resources.into_iter().flat_map(|it| it.scope_spans).flat_map(|it| it.spans).collect())
}

/// `settings` are the ends of the names of OpenTelemetry's variables, with their values.
fn send(sandbox: &Sandbox, url: &str, settings: &[(&str, &str)]) -> Run {
    let variables = settings.iter().map(|(name, value)| (format!("OTEL_EXPORTER_OTLP_{name}"), value));
    let output = sandbox.command(&["convert", "in", "-o", url]).envs(variables).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[track_caller]
pub(crate) fn assert_ends(run: &Run, code: i32, said: &str) {
    assert!(run.code == code && run.stderr.contains(said), "{}: {}", run.code, run.stderr);
    assert!(!run.stderr.contains("s3cret"), "{}", run.stderr);
}

#[test]
fn a_collector_gets_the_spans_of_the_file_in_bounded_batches() {
    let (sandbox, collector) = (with_history(&turns(300)), Collector::new(vec![answer("200 OK", "")]));
    sandbox.write("in/later.json", chat(2, "Hello"));
    let headers = [("HEADERS", "x-general=1"), ("TRACES_HEADERS", "x-key = a%20s3cret=, x-team=blue")];
    assert_ends(&send(&sandbox, &collector.url, &headers), 0, "sent 602 spans to http://127.0.0.1:");
    let received = collector.received();
    assert!(received.len() <= 3 && collector.batch_sizes().contains(&512), "{:?}", collector.batch_sizes());
    let head = &received[0].0;
    for line in
        ["POST /v1/traces ", "content-type: application/x-protobuf", "x-key: a s3cret=\r", "x-team: blue"]
    {
        assert!(head.contains(line) && !head.contains("x-general"), "{head}");
    }
    let hex = |span: &Span| span.span_id.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let sent: Vec<_> = received.iter().flat_map(|(_, spans)| spans).map(hex).collect();
    let lines = sandbox.convert(&["in", "--to", "otlp"]);
    assert_eq!(sent, spans(&lines).iter().map(|span| span["spanId"].as_str().unwrap()).collect::<Vec<_>>());
}

#[test]
fn a_passing_fault_is_tried_again() {
    let busy = answer("429 Too Many Requests\r\nRetry-After: 1", "");
    let collector = Collector::new(vec![busy, Answer::HangUp, answer("200 OK", "")]);
    let run = send(&with_history(&turns(1)), &collector.url, &[]);
    assert_ends(&run, 0, "trying again in 1.0s");
    assert_eq!(collector.batch_sizes(), [2, 2]);
}

#[test]
fn a_refusal_ends_the_run_and_says_what_was_delivered_without_any_secret() {
    let refusal = answer("401 Unauthorized\r\nContent-Type: text/plain", "bad: s3cret1 s3cret2 s3cret3");
    let collector = Collector::new(vec![answer("200 OK", ""), refusal]);
    let url = collector.url.replace("//", "//me:s3cret1@") + "/otel?key=s3cret2";
    let run = send(&with_history(&turns(600)), &url, &[("HEADERS", "x-key=Bearer%20s3cret3")]);
    assert_ends(&run, 2, "/otel: it answered 401 Unauthorized (bad: … … …). Spans delivered: 512");
    assert_eq!(collector.batch_sizes(), [512, 512]);
    let head = &collector.received()[0].0;
    assert!(head.contains("POST /otel?key=s3cret2 ") && head.contains("Basic bWU6czNjcmV0MQ=="), "{head}");
}

#[test]
fn rejected_spans_are_not_sent_again_and_fail_the_run_at_its_end() {
    let collector = Collector::new(vec![partial_success(12, "too old"), partial_success(0, "slow down")]);
    let run = send(&with_history(&turns(300)), &collector.url, &[]);
    assert_ends(&run, 2, "it rejected 12 spans (too old). Spans delivered: 588");
    assert_ends(&run, 2, "with a warning (slow down)");
    assert_eq!(collector.batch_sizes(), [512, 88]);
}

#[test]
fn a_collector_that_is_broken_or_slow_or_none_at_all_is_an_error() {
    let elsewhere = Collector::new(vec![answer("200 OK", "")]);
    let json = r#"{"partialSuccess": {"rejectedSpans": "2"}}"#;
    for (answer, timeout, said) in [
        (Answer::HangUp, "50", "(tried "),
        (Answer::Silence, "50", "no answer within 50ms"),
        (answer("503 Busy\r\nRetry-After: Fri, 01 Jan 2100 00:00:00 GMT", ""), "", "(tried 1 time)"),
        (answer("200 OK\r\nContent-Type: text/html", "<p>Log in"), "", "not as a collector does"),
        (answer("200 OK\r\nContent-Type: application/json", json), "", "rejected 2 spans"),
        (answer("400 Bad\r\nContent-Type: application/x-protobuf", "\x08\x03\x12\x02no"), "", "Request (no)"),
        (answer(&format!("307 Moved\r\nLocation: {}", elsewhere.url), ""), "", "redirects are not followed"),
    ] {
        let run = send(&with_history(&turns(1)), &Collector::new(vec![answer]).url, &[("TIMEOUT", timeout)]);
        assert_ends(&run, 2, said);
        assert_ends(&run, 2, "Spans delivered: 0");
    }
    assert!(elsewhere.received().is_empty());
}

#[test]
fn a_wrong_setting_or_format_is_refused_before_anything_is_sent() {
    let (sandbox, collector) = (with_history(&turns(1)), Collector::new(vec![answer("200 OK", "")]));
    let url = collector.url.replace("//", "//me:s3cret@");
    assert_ends(
        &send(&sandbox, &url, &[("HEADERS", "a=b,s3cret")]),
        2,
        "entry 2 of OTEL_EXPORTER_OTLP_HEADERS",
    );
    assert_ends(&send(&sandbox, &url, &[("TIMEOUT", "5s")]), 2, "not a number of milliseconds");
    assert_ends(&send(&sandbox, &url, &[("CERTIFICATE", "in/chat.json")]), 2, "holds no PEM certificate");
    assert_ends(&sandbox.run(&["convert", "in", "-t", "jsonl", "-o", &url]), 2, "cannot be sent to a URL");
    assert_ends(
        &sandbox.run(&["convert", "in", "-t", "otlp", "-o", &url.replace("http", "grpc")]),
        2,
        "only to http",
    );
    assert!(collector.received().is_empty());
}
