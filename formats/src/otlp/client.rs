//! One POST to the collector, by the route that the settings choose.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use ureq::http::header::{CONTENT_ENCODING, CONTENT_TYPE, HOST, PROXY_AUTHORIZATION};
use ureq::http::{self, HeaderMap, HeaderValue, Method, Request, Response, Uri};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};
use ureq::{Agent, Body, Proxy, ProxyProtocol};

use super::forwarding::Forwarding;
use super::settings::{Settings, basic_authorization};

pub(super) const PROTOBUF: &str = "application/x-protobuf";

pub(super) struct Client {
    agent: Agent,
    /// The collector's, or that of the proxy that forwards to it.
    uri: Uri,
    headers: HeaderMap,
    compresses: bool,
}

impl Client {
    pub(super) fn new(settings: &Settings) -> Result<Self, http::Error> {
        let mut headers = settings.headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(PROTOBUF));
        if settings.compresses {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let config = Agent::config_builder()
            .tls_config(settings.tls.clone())
            .timeout_global(settings.timeout)
            .user_agent(concat!("sessum/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // Neither the headers nor the histories go anywhere that the user did not name.
            .max_redirects(0);

        let mut uri = settings.uri.clone();
        let agent = match settings.proxy.as_ref().map(|chosen| &chosen.proxy) {
            Some(proxy) if forwards(proxy, &uri) => {
                let host = uri.authority().map_or("", |authority| authority.as_str());
                headers.entry(HOST).or_insert(HeaderValue::try_from(host)?);
                if let Some(user) = proxy.username() {
                    let login = format!("{user}:{}", proxy.password().unwrap_or_default());
                    headers.insert(PROXY_AUTHORIZATION, basic_authorization(login.as_bytes())?);
                }
                let connector =
                    DefaultConnector::new().chain(Forwarding { origin: format!("http://{host}") });
                uri = at_proxy(proxy, &uri)?;
                Agent::with_parts(config.proxy(None).build(), connector, DefaultResolver::default())
            }
            proxy => config.proxy(proxy.cloned()).build().new_agent(),
        };
        Ok(Self { agent, uri, headers, compresses: settings.compresses })
    }

    pub(super) fn post(&self, message: &[u8]) -> Result<Response<Body>, ureq::Error> {
        let compressed;
        let mut request = Request::new(message);
        if self.compresses {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(message)?;
            compressed = encoder.finish()?;
            *request.body_mut() = &compressed;
        }
        *request.method_mut() = Method::POST;
        request.uri_mut().clone_from(&self.uri);
        request.headers_mut().clone_from(&self.headers);
        self.agent.run(request)
    }
}

/// Whether the proxy is given the request itself, and not asked for a tunnel.
fn forwards(proxy: &Proxy, uri: &Uri) -> bool {
    uri.scheme_str() == Some("http") && matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)
}

fn at_proxy(proxy: &Proxy, uri: &Uri) -> Result<Uri, http::Error> {
    Uri::builder()
        .scheme(if proxy.protocol() == ProxyProtocol::Https { "https" } else { "http" })
        .authority(format!("{}:{}", proxy.host(), proxy.port()))
        .path_and_query(uri.path_and_query().map_or("/", |path| path.as_str()))
        .build()
}
