//! OTLP/HTTP: posting batches in order, with the retries and partial success of the specification.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use jiff::fmt::rfc2822::DateTimeParser;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use sessum_core::Text;
use sessum_core::json::{Members, RawJson};
use ureq::Body;
use ureq::http::Response;
use ureq::http::header::RETRY_AFTER;

use super::batch::{self, Batch};
use super::client::{Client, PROTOBUF};
use super::settings::Settings;
use super::tls;
use crate::Error;
use crate::figures::{counted, grouped};

const MAX_TRIES: u32 = 6;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// No try begins later than this many timeouts after a batch's first: two minutes by default.
const PATIENCE_IN_TIMEOUTS: u32 = 12;
const MAX_ANSWER_BYTES: u64 = 4 << 20;
const MAX_QUOTED_CHARS: usize = 300;

pub(super) struct Collector {
    client: Client,
    settings: Settings,
    on_notice: Option<fn(&str)>,
    waiting: Batch,
    delivered: u64,
    rejected: u64,
    /// The first reason given for rejected spans, and the first remark on a batch that was accepted whole.
    rejection: Option<String>,
    warning: Option<String>,
}

/// Why one try failed. The cause is text, so that a broken connection never passes for a closed pipe.
struct Failure {
    cause: String,
    /// The least time to wait before another try; `None` if there must be no other.
    retry_after: Option<Duration>,
}

/// `google.rpc.Status`, the body of a refusal.
#[derive(Message)]
struct Refusal {
    #[prost(string, tag = "2")]
    message: String,
}

impl Collector {
    pub(super) fn new(settings: Settings, on_notice: Option<fn(&str)>) -> Result<Self, Error> {
        let collector = Self {
            client: Client::new(&settings).map_err(|error| Error::Unsuitable(error.to_string()))?,
            settings,
            on_notice,
            waiting: Batch::default(),
            delivered: 0,
            rejected: 0,
            rejection: None,
            warning: None,
        };
        for notice in &collector.settings.notices {
            collector.notify(notice);
        }
        Ok(collector)
    }

    /// Small sessions share a request: in protobuf, two requests end to end are one with the spans of both.
    pub(super) fn add(&mut self, batch: Batch) -> Result<(), Error> {
        if !batch::fits(self.waiting.spans + batch.spans, self.waiting.bytes.len() + batch.bytes.len()) {
            self.flush()?;
        }
        self.waiting.bytes.extend(batch.bytes);
        self.waiting.spans += batch.spans;
        Ok(())
    }

    /// Sends what is left, and fails if any span was rejected.
    pub(super) fn finish(mut self) -> Result<(), Error> {
        self.flush()?;
        if let Some(warning) = &self.warning {
            self.notify(&format!("the collector accepted spans with a warning{warning}"));
        }
        if let Some(rejection) = &self.rejection {
            return Err(self.error(format!("it rejected {}{rejection}", counted(self.rejected, "span"))));
        }
        self.notify(&format!("sent {} to {}", counted(self.delivered, "span"), self.settings.shown));
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        let Batch { bytes, spans } = std::mem::take(&mut self.waiting);
        if spans == 0 {
            return Ok(());
        }
        let answer = self.post_with_retries(&bytes).map_err(|cause| self.error(cause))?;
        let rejected = u64::try_from(answer.rejected_spans).unwrap_or(0).min(spans as u64);
        self.rejected += rejected;
        self.delivered += spans as u64 - rejected;
        let remark = self.quoted(&answer.error_message);
        if rejected > 0 {
            self.rejection.get_or_insert(remark);
        } else if !remark.is_empty() {
            self.warning.get_or_insert(remark);
        }
        Ok(())
    }

    fn post_with_retries(&self, bytes: &[u8]) -> Result<ExportTracePartialSuccess, String> {
        let patience = self.settings.timeout.map_or(Duration::MAX, |limit| limit * PATIENCE_IN_TIMEOUTS);
        let (began, mut tries) = (Instant::now(), 0);
        loop {
            let Failure { cause, retry_after } = match self.post(bytes) {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let Some(asked) = retry_after else { return Err(cause) };
            // The jitter keeps a fleet's nightly runs from coming back together.
            let wait = asked.max((FIRST_BACKOFF * (1 << tries)).mul_f64(0.5 + fastrand::f64() / 2.0));
            tries += 1;
            if tries == MAX_TRIES || began.elapsed().saturating_add(wait) > patience {
                return Err(format!("{cause} (tried {})", counted(u64::from(tries), "time")));
            }
            self.notify(&format!("{}: {cause}; trying again in {wait:.1?}", self.settings.shown));
            std::thread::sleep(wait);
        }
    }

    fn post(&self, bytes: &[u8]) -> Result<ExportTracePartialSuccess, Failure> {
        let mut response = self.client.post(bytes).map_err(|error| self.broken(&error))?;
        let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
        if !response.status().is_success() {
            return Err(self.refused(&response, &body.unwrap_or_default()));
        }
        let body = body.map_err(|error| self.broken(&error))?;
        let answer = ExportTraceServiceResponse::decode(&body[..]);
        match (answer, response.body().mime_type()) {
            (Ok(answer), kind) if kind != Some("text/html") => Ok(answer.partial_success.unwrap_or_default()),
            // Against the specification, some services acknowledge in JSON or with a word.
            (_, Some("application/json" | "text/plain")) => Ok(json_answer(&body).unwrap_or_default()),
            _ => Err(Failure {
                cause: format!("it answered {}, but not as a collector does", response.status()),
                retry_after: None,
            }),
        }
    }

    fn broken(&self, error: &ureq::Error) -> Failure {
        let (cause, may_pass) = match error {
            ureq::Error::Timeout(_) => {
                (format!("no answer within {:?}", self.settings.timeout.unwrap_or_default()), true)
            }
            ureq::Error::Io(error) => match tls::remedy(error) {
                Some(remedy) => (format!("{error}; {remedy}"), false),
                // Any other fault of TLS arrives as invalid data.
                None => (error.to_string(), error.kind() != ErrorKind::InvalidData),
            },
            ureq::Error::ConnectionFailed | ureq::Error::HostNotFound => (error.to_string(), true),
            _ => (self.settings.masked(&error.to_string()), false),
        };
        Failure { cause, retry_after: may_pass.then_some(Duration::ZERO) }
    }

    fn refused(&self, response: &Response<Body>, body: &[u8]) -> Failure {
        let status = response.status();
        let reason = match response.body().mime_type() {
            _ if status.is_redirection() => ", and redirects are not followed".to_owned(),
            Some(PROTOBUF) => self.quoted(&Refusal::decode(body).unwrap_or_default().message),
            Some("text/html") => String::new(),
            _ => self.quoted(&String::from_utf8_lossy(body)),
        };
        let may_pass = matches!(status.as_u16(), 429 | 502 | 503 | 504);
        let asked = response.headers().get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?));
        let asked = if may_pass { asked } else { None };
        let plea = asked.map(|wait| format!(", and asked for a wait of {}s", grouped(wait.as_secs())));
        Failure {
            cause: format!("it answered {status}{reason}{}", plea.unwrap_or_default()),
            retry_after: may_pass.then(|| asked.unwrap_or_default()),
        }
    }

    /// The collector's own words, to end a sentence with.
    fn quoted(&self, words: &str) -> String {
        let words: String = self.settings.masked(words).trim().chars().take(MAX_QUOTED_CHARS).collect();
        if words.is_empty() { words } else { format!(" ({words})") }
    }

    fn error(&self, cause: String) -> Error {
        let mut target = self.settings.shown.clone();
        if let Some(proxy) = &self.settings.proxy {
            target += &format!(" through the proxy in {}", proxy.variable);
        }
        Error::Send { target, cause, delivered: self.delivered }
    }

    fn notify(&self, notice: &str) {
        if let Some(tell) = self.on_notice {
            tell(notice);
        }
    }
}

/// Seconds, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    value.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let then = DateTimeParser::new().parse_timestamp(value.trim()).ok()?;
        jiff::Timestamp::now().duration_until(then).try_into().ok()
    })
}

fn json_answer(body: &[u8]) -> Option<ExportTracePartialSuccess> {
    let answer: Members = Text::from(String::from_utf8_lossy(body)).parse()?;
    let partial: Members = answer.get("partialSuccess")?.parse()?;
    let rejected = partial.get("rejectedSpans").and_then(|it| it.as_str().trim_matches('"').parse().ok());
    Some(ExportTracePartialSuccess {
        rejected_spans: rejected.unwrap_or(0),
        error_message: partial.get("errorMessage").and_then(RawJson::parse).unwrap_or_default(),
    })
}
