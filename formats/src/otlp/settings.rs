//! Where and how to send: the URL, and OpenTelemetry's standard variables. No error here quotes a value.

use std::cmp::Reverse;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::header::{AUTHORIZATION, InvalidHeaderValue};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};
use ureq::tls::TlsConfig;

use super::variables::{Variable, Variables};
use super::{proxy, tls};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Settings {
    /// Without the user and password, which are among the headers.
    pub(super) uri: Uri,
    /// The URL for messages. It also lacks the query, where some services take a key.
    pub(super) shown: String,
    pub(super) headers: HeaderMap,
    /// For one try of one batch.
    pub(super) timeout: Option<Duration>,
    /// Whether bodies are sent in gzip.
    pub(super) compresses: bool,
    pub(super) tls: TlsConfig,
    pub(super) proxy: Option<proxy::Chosen>,
    /// What could not be followed, and is no reason to stop.
    pub(super) notices: Vec<String>,
    /// The longest first, since one can hold another.
    secrets: Vec<String>,
}

impl Settings {
    pub(super) fn new(url: &str, variables: Variables<'_>) -> Result<Self, String> {
        let (uri, shown, login) = endpoint(url)
            .ok_or("the collector's URL is not valid. In a password, write @ / ? # as %40 %2F %3F %23")?;
        let mut headers = match variables.option("HEADERS") {
            Some(list) => headers(&list)?,
            None => HeaderMap::new(),
        };
        if let Some(login) = login {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            let pair: Vec<_> = percent_decode_str(&format!("{user}:{password}")).collect();
            let basic = basic_authorization(&pair).map_err(|error| error.to_string())?;
            headers.entry(AUTHORIZATION).or_insert(basic);
        }
        let timeout = match variables.option("TIMEOUT") {
            Some(millis) => timeout(&millis)?,
            None => Some(DEFAULT_TIMEOUT),
        };
        let mut notices = Vec::new();
        let compresses = compresses(variables, &mut notices);
        let tls = tls::config(variables, &mut notices)?;
        let proxy = proxy::choose(&uri, variables)?;
        let secrets = secrets(&uri, login, &headers, proxy.as_ref());
        Ok(Self { uri, shown, headers, timeout, compresses, tls, proxy, notices, secrets })
    }

    /// Text from the other side, without any secret that it repeats.
    pub(super) fn masked(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "…"))
    }
}

/// `login` is `user:password`.
pub(super) fn basic_authorization(login: &[u8]) -> Result<HeaderValue, InvalidHeaderValue> {
    let mut value = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(login)))?;
    value.set_sensitive(true);
    Ok(value)
}

/// The URL to post to, the one to show, and any `user:password`.
fn endpoint(url: &str) -> Option<(Uri, String, Option<&str>)> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    // Then a `/` in a password has ended the authority early, and the user's name would pass for the host.
    if rest.contains('@') {
        return None;
    }
    let (login, host) =
        authority.rsplit_once('@').map_or((None, authority), |(login, host)| (Some(login), host));
    let (path, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let path = if matches!(path, "" | "/") { "/v1/traces" } else { path };
    let shown = format!("{}://{host}{path}", scheme.to_ascii_lowercase());
    let uri: Uri = format!("{shown}{query}").parse().ok()?;
    // `Uri` takes a port that is not a number for no port.
    let is_whole = uri.host().is_some_and(|name| !name.is_empty() && (name == host || uri.port().is_some()));
    is_whole.then_some((uri, shown, login))
}

fn headers(list: &Variable) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (entry, place) in list.value.split(',').filter(|entry| !entry.trim().is_empty()).zip(1..) {
        let Some((name, mut value)) = header(entry) else {
            return Err(format!("entry {place} of {} is not a header as NAME=VALUE", list.name));
        };
        value.set_sensitive(true);
        headers.append(name, value);
    }
    Ok(headers)
}

fn header(entry: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = entry.split_once('=')?;
    let value: Vec<_> = percent_decode_str(value.trim()).collect();
    Some((HeaderName::try_from(name.trim()).ok()?, HeaderValue::try_from(value).ok()?))
}

/// Zero is no limit.
fn timeout(millis: &Variable) -> Result<Option<Duration>, String> {
    match millis.value.parse::<u32>() {
        Ok(0) => Ok(None),
        Ok(millis) => Ok(Some(Duration::from_millis(millis.into()))),
        Err(_) => Err(format!("{} is not a number of milliseconds", millis.name)),
    }
}

/// Other exporters know further methods, and a collector takes a plain body too, so an unknown one is no error.
fn compresses(variables: Variables<'_>, notices: &mut Vec<String>) -> bool {
    let Some(Variable { name, value }) = variables.option("COMPRESSION") else { return false };
    let is_gzip = value.eq_ignore_ascii_case("gzip");
    if !is_gzip && !value.eq_ignore_ascii_case("none") {
        notices.push(format!("{name} is not used: it is neither gzip nor none"));
    }
    is_gzip
}

fn secrets(
    uri: &Uri,
    login: Option<&str>,
    headers: &HeaderMap,
    proxy: Option<&proxy::Chosen>,
) -> Vec<String> {
    let mut secrets = Vec::new();
    for pair in uri.query().unwrap_or_default().split('&') {
        secrets.push(decoded(pair.split_once('=').map_or(pair, |(_, value)| value)));
    }
    if let Some(login) = login {
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        secrets.push(decoded(if password.is_empty() { user } else { password }));
    }
    for value in headers.values() {
        // A server may quote a token without the word `Bearer`.
        let value = String::from_utf8_lossy(value.as_bytes());
        secrets.extend([&*value, value.rsplit(' ').next().unwrap_or_default()].map(str::to_owned));
    }
    if let Some(proxy::Chosen { proxy, .. }) = proxy
        && let (Some(user), Some(password)) = (proxy.username(), proxy.password())
    {
        secrets.extend([password.to_owned(), BASE64_STANDARD.encode(format!("{user}:{password}"))]);
    }
    secrets.retain(|secret| !secret.is_empty());
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::endpoint;

    #[test]
    fn a_url_is_completed_and_shown_without_its_secrets() {
        for (url, posted, shown) in [
            ("HTTP://h:4318", "http://h:4318/v1/traces", "http://h:4318/v1/traces"),
            ("https://u:p@h/?key=k", "https://h/v1/traces?key=k", "https://h/v1/traces"),
            ("http://[::1]/otel", "http://[::1]/otel", "http://[::1]/otel"),
        ] {
            let (uri, name, _) = endpoint(url).unwrap();
            assert_eq!((uri.to_string().as_str(), name.as_str()), (posted, shown));
        }
        for url in ["http://", "http://u:12/34@h", "http://h:port", "http://h:99999", "http://a b"] {
            assert!(endpoint(url).is_none(), "{url}");
        }
    }
}
