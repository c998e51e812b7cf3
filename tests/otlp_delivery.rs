//! What a mock collector gets of the traces, and what comes of its answers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use crate::otlp::{spans, turns, with_history};
use crate::sandbox::{Run, Sandbox, chat};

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
    sandbox.finish(sandbox.command(&["convert", "in", "-o", url]).envs(variables))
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
