//! Which proxy the environment names for a URL. ureq's own choice ignores the URL's scheme, and goes without
//! a proxy when it cannot parse one.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;
use ureq::http::Uri;

use super::variables::{Variable, Variables};

/// The other scheme's variable comes last, so that no proxy is passed by unless `NO_PROXY` says so.
const FOR_HTTPS: &[&str] =
    &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "http_proxy", "HTTP_PROXY"];
const FOR_HTTP: &[&str] =
    &["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "https_proxy", "HTTPS_PROXY"];

pub(super) struct Chosen {
    pub(super) proxy: Proxy,
    /// The name of the variable that it is from.
    pub(super) variable: String,
}

pub(super) fn choose(uri: &Uri, variables: Variables<'_>) -> Result<Option<Chosen>, String> {
    let (names, default_port) =
        if uri.scheme_str() == Some("https") { (FOR_HTTPS, 443) } else { (FOR_HTTP, 80) };
    let Some(Variable { name, value }) = variables.first(names) else { return Ok(None) };

    let host =
        uri.host().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    let port = uri.port_u16().unwrap_or(default_port);
    if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        return Ok(None);
    }
    if let Some(list) = variables.first(&["no_proxy", "NO_PROXY"])
        && list.value.to_ascii_lowercase().split([',', ' ']).any(|entry| exempts(entry, &host, port))
    {
        return Ok(None);
    }
    match Proxy::new(&value) {
        Ok(proxy) if is_whole(&proxy) => Ok(Some(Chosen { proxy, variable: name })),
        _ => Err(format!(
            "{name} is not the URL of an http, https or socks proxy. In a password, write @ / ? # as %40 %2F %3F %23"
        )),
    }
}

/// `Uri` takes a port that is not a number for no port, and a user's name for the host if a `/` follows it.
fn is_whole(proxy: &Proxy) -> bool {
    let uri = proxy.uri();
    let has_valid_port =
        uri.port().is_some() || uri.authority().is_some_and(|it| it.as_str().ends_with(it.host()));
    has_valid_port
        && !proxy.host().is_empty()
        && !uri.path_and_query().is_some_and(|it| it.as_str().contains('@'))
}

/// Whether an entry of `NO_PROXY` covers a host. Both are in lower case.
fn exempts(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    // The last group of a bare IPv6 address is no port.
    let is_address = entry.parse::<IpAddr>().is_ok();
    let entry = if is_address { entry } else { entry.strip_suffix(&format!(":{port}")).unwrap_or(entry) };
    let entry = entry.trim_matches(['[', ']']);
    if let Ok(address) = host.parse::<IpAddr>() {
        return entry.parse() == Ok(address)
            || entry.parse().is_ok_and(|network: IpNet| network.contains(&address))
            || entry.strip_suffix('*').is_some_and(|start| host.starts_with(start));
    }
    let domain = entry.trim_start_matches('*').trim_matches('.');
    !domain.is_empty() && host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The name of the variable that is followed.
    fn chosen(url: &str, set: &[(&str, &str)]) -> Result<Option<String>, String> {
        let value =
            |name: &str| set.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
        Ok(choose(&url.parse().unwrap(), Variables(&value))?.map(|chosen| chosen.variable))
    }

    #[test]
    fn the_variable_of_the_scheme_comes_first_and_any_other_before_none() {
        let set =
            ["https_proxy", "HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"].map(|name| (name, "proxy.test:3128"));
        for (place, (name, _)) in set.iter().enumerate() {
            assert_eq!(chosen("https://otel.test", &set[place..]).unwrap().unwrap(), *name);
        }
        assert_eq!(chosen("http://otel.test", &set).unwrap().unwrap(), "HTTP_PROXY");
        assert_eq!(chosen("http://otel.test", &set[..3]).unwrap().unwrap(), "ALL_PROXY");
        assert_eq!(
            chosen("http://otel.test", &[("http_proxy", " "), set[1]]).unwrap().unwrap(),
            "HTTPS_PROXY"
        );
        assert_eq!(chosen("http://otel.test", &[]), Ok(None));
    }

    #[test]
    fn only_loopback_and_what_no_proxy_lists_go_without() {
        for (url, list, is_direct) in [
            ("http://LOCALHOST:4318", "", true),
            ("http://[::1]", "", true),
            ("http://otel.test", ",.,*.", false),
            ("http://otel.test", "*", true),
            ("http://otel.mill.test", "other.test, MILL.test", true),
            ("http://otel.mill.test.", "*.mill.test", true),
            ("http://mill.test", ".mill.test", true),
            ("http://windmill.test", "mill.test", false),
            ("http://mill.test.other.test", "mill.test", false),
            ("https://otel.test", "otel.test:443", true),
            ("https://otel.test:4318", "otel.test:443", false),
            ("http://192.0.2.7", "192.0.2.0/24", true),
            ("http://192.0.2.7", "192.0.*", true),
            ("http://192.0.2.7", "192.0.2.70,2.7,192.0.2.8/29", false),
            ("http://[2001:db8::80]", "2001:db8::80", true),
            ("http://[2001:db8::1]:4318", "[2001:db8::1]:4318", true),
        ] {
            let found = chosen(url, &[("ALL_PROXY", "socks5h://proxy.test"), ("NO_PROXY", list)]).unwrap();
            assert_eq!(found.is_none(), is_direct, "{url} with {list}");
        }
    }

    #[test]
    fn a_proxy_that_cannot_be_understood_is_an_error() {
        for url in
            ["ftp://proxy.test", "http://", "a b", "http://proxy.test:port", "http://me:12/34@proxy.test"]
        {
            let error = chosen("https://otel.test", &[("HTTPS_PROXY", url), ("ALL_PROXY", "proxy.test")]);
            assert!(error.unwrap_err().starts_with("HTTPS_PROXY is not the URL"), "{url}");
        }
    }
}
