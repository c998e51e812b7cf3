//! How traces reach a collector: TLS, compression and proxies. Every server is a mock on loopback, and only
//! the mock proxies know the name `collector.test`.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use flate2::read::GzDecoder;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use crate::otlp::{turns, with_history};
use crate::otlp_delivery::assert_ends;
use crate::sandbox::{Run, Sandbox};

const AUTHORITY: &str = "OTEL_EXPORTER_OTLP_CERTIFICATE";
const CLIENT_CERTIFICATE: &str = "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE";
const CLIENT_KEY: &str = "OTEL_EXPORTER_OTLP_CLIENT_KEY";

/// What a server was told: the head of each request, and the number of spans in its body.
type Log = Mutex<Vec<(String, usize)>>;

struct Server {
    address: String,
    log: Arc<Log>,
}

impl Server {
    fn new(serve: impl Fn(&mut TcpStream, &Log) -> io::Result<()> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), log: Arc::default() };
        let log = Arc::clone(&server.log);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                if serve(&mut stream, &log).is_err() {
                    // Closing with unread bytes would reset the connection before the client reads an alert.
                    let _ = io::copy(&mut stream, &mut io::sink());
                }
            }
        });
        server
    }

    fn heads(&self) -> Vec<String> {
        self.log.lock().unwrap().iter().map(|(head, _)| head.clone()).collect()
    }

    fn spans(&self) -> usize {
        self.log.lock().unwrap().iter().map(|(_, spans)| spans).sum()
    }
}

fn read_bytes(stream: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.extend(read_bytes(stream, 1)?);
    }
    Ok(String::from_utf8(head).unwrap())
}

/// Accepts requests until the client hangs up.
fn collect(stream: &mut (impl Read + Write), log: &Log) -> io::Result<()> {
    loop {
        let head = read_head(stream)?;
        let size = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = read_bytes(stream, size.parse().unwrap())?;
        if head.contains("content-encoding: gzip") {
            GzDecoder::new(&std::mem::take(&mut body)[..]).read_to_end(&mut body)?;
        }
        let resources = ExportTraceServiceRequest::decode(&body[..]).unwrap().resource_spans;
        let spans = resources.iter().flat_map(|it| &it.scope_spans).map(|it| it.spans.len()).sum();
        log.lock().unwrap().push((head, spans));
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")?;
        stream.flush()?;
    }
}

fn collect_over_tls(stream: &mut TcpStream, tls: &Arc<ServerConfig>, log: &Log) -> io::Result<()> {
    collect(&mut StreamOwned::new(ServerConnection::new(Arc::clone(tls)).unwrap(), stream), log)
}

/// A history of two spans, the authorities `ours.pem` and `other.pem`, and from the first a `server` and a
/// `client`, each as `.pem` and `.key`.
fn with_certificates() -> Sandbox {
    let sandbox = with_history(&turns(1));
    let authority = |name: &str| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        sandbox.write(&format!("{name}.pem"), issuer.pem());
        issuer
    };
    let ours = authority("ours");
    authority("other");
    for name in ["server", "client"] {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["127.0.0.1", "collector.test"].map(str::to_owned)).unwrap();
        sandbox.write(&format!("{name}.pem"), params.signed_by(&key, &ours).unwrap().pem());
        sandbox.write(&format!("{name}.key"), key.serialize_pem());
    }
    sandbox
}

fn server_tls(sandbox: &Sandbox, asks_for_certificate: bool) -> Arc<ServerConfig> {
    #[allow(deprecated, reason = "it is the provider that sessum is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let certificate = |name| CertificateDer::from_pem_file(sandbox.path(name)).unwrap();
    let mut clients = WebPkiClientVerifier::no_client_auth();
    if asks_for_certificate {
        let mut roots = RootCertStore::empty();
        roots.add(certificate("ours.pem")).unwrap();
        clients =
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
    }
    let key = PrivateKeyDer::from_pem_file(sandbox.path("server.key")).unwrap();
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    config
        .with_client_cert_verifier(clients)
        .with_single_cert(vec![certificate("server.pem")], key)
        .unwrap()
        .into()
}

fn tls_server(sandbox: &Sandbox, asks_for_certificate: bool) -> (Server, String) {
    let tls = server_tls(sandbox, asks_for_certificate);
    let server = Server::new(move |stream, log| collect_over_tls(stream, &tls, log));
    let url = format!("https://{}", server.address);
    (server, url)
}

fn send(sandbox: &Sandbox, url: &str, variables: &[(&str, &str)]) -> Run {
    sandbox.finish(sandbox.command(&["convert", "in", "-o", url]).envs(variables.iter().copied()))
}

#[test]
fn the_systems_authorities_are_trusted_unless_others_are_named() {
    let sandbox = with_certificates();
    let (server, url) = tls_server(&sandbox, false);
    assert_ends(&send(&sandbox, &url, &[]), 2, AUTHORITY);
    assert_ends(
        &send(&sandbox, &url, &[("SSL_CERT_FILE", "ours.pem"), (AUTHORITY, "other.pem")]),
        2,
        AUTHORITY,
    );
    assert_ends(&send(&sandbox, &url, &[("SSL_CERT_FILE", "absent.pem")]), 2, "authorities cannot be read");
    assert_eq!(server.spans(), 0);
    assert_ends(&send(&sandbox, &url, &[("SSL_CERT_FILE", "ours.pem")]), 0, "sent 2 spans");
    assert_ends(&send(&sandbox, &url, &[(AUTHORITY, "ours.pem")]), 0, "sent 2 spans");
    assert_eq!(server.spans(), 4);
}

#[test]
fn a_client_certificate_is_presented_and_a_wrong_pair_is_refused() {
    let sandbox = with_certificates();
    let (server, url) = tls_server(&sandbox, true);
    for (certificate, key, code, said) in [
        ("", "", 2, "that it trusts in OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE"),
        ("client.pem", "", 2, "needs OTEL_EXPORTER_OTLP_CLIENT_KEY"),
        ("", "client.key", 2, "needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE"),
        ("client.pem", "absent.key", 2, "cannot read the file in OTEL_EXPORTER_OTLP_CLIENT_KEY"),
        ("client.pem", "client.pem", 2, "holds no unencrypted PEM private key"),
        ("client.key", "client.key", 2, "holds no PEM certificate"),
        ("client.pem", "server.key", 2, "cannot be used with"),
        ("client.pem", "client.key", 0, "sent 2 spans"),
    ] {
        let variables = [(AUTHORITY, "ours.pem"), (CLIENT_CERTIFICATE, certificate), (CLIENT_KEY, key)];
        assert_ends(&send(&sandbox, &url, &variables), code, said);
    }
    assert_eq!(server.spans(), 2);
}

#[test]
fn bodies_are_compressed_on_request() {
    let sandbox = with_history(&turns(1));
    for (method, is_compressed, said) in
        [("GZIP", true, "sent"), ("none", false, "sent"), ("zstd", false, "COMPRESSION is not used")]
    {
        let server = Server::new(collect);
        let url = format!("http://{}", server.address);
        assert_ends(&send(&sandbox, &url, &[("OTEL_EXPORTER_OTLP_COMPRESSION", method)]), 0, said);
        assert_eq!((server.heads()[0].contains("content-encoding"), server.spans()), (is_compressed, 2));
    }
}

#[test]
fn a_variable_that_is_not_followed_is_named() {
    let (sandbox, server, other) = (with_history(&turns(1)), Server::new(collect), Server::new(collect));
    let (url, other_url) = (format!("http://{}", server.address), format!("http://{}/s3cret", other.address));
    let (endpoint, protocol) = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_PROTOCOL");
    let run = send(&sandbox, &url, &[(endpoint, &other_url), (protocol, "grpc")]);
    assert_ends(&run, 0, &format!("{endpoint} is not used"));
    assert_ends(&run, 0, &format!("{protocol} is not used"));

    let run = sandbox.finish(sandbox.command(&["convert", "in", "--to", "otlp"]).env(endpoint, &other_url));
    assert_ends(&run, 0, &format!("{endpoint} is not used"));
    let run = send(&sandbox, &url, &[(endpoint, &url), (protocol, "http/protobuf")]);
    assert!(!run.stderr.contains("not used"), "{}", run.stderr);
    assert_eq!((server.spans(), other.spans()), (4, 0));
}

#[test]
fn plain_http_is_handed_to_the_proxy_as_a_request() {
    let sandbox = with_certificates();
    sandbox.write("in/chat.json", turns(300));
    for (scheme, proxy) in [("http", Server::new(collect)), ("https", tls_server(&sandbox, false).0)] {
        let address = format!("{scheme}://me:s3cret@{}", proxy.address);
        let variables = [("HTTP_PROXY", address.as_str()), (AUTHORITY, "ours.pem")];
        assert_ends(&send(&sandbox, "http://collector.test:4318?team=a", &variables), 0, "sent 600 spans");
        assert_eq!((proxy.heads().len(), proxy.spans()), (2, 600));
        for head in proxy.heads() {
            assert!(
                head.starts_with("POST http://collector.test:4318/v1/traces?team=a HTTP/1.1\r\n"),
                "{head}"
            );
            assert!(head.contains("\nhost: collector.test:4318\r"), "{head}");
            assert!(head.contains("\nproxy-authorization: Basic bWU6czNjcmV0\r"), "{head}");
        }
    }
}

#[test]
fn https_goes_through_a_tunnel_and_the_proxys_password_does_not() {
    let sandbox = with_certificates();
    let tls = server_tls(&sandbox, false);
    let proxy = Server::new(move |stream, log| {
        let head = read_head(stream)?;
        log.lock().unwrap().push((head, 0));
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        collect_over_tls(stream, &tls, log)
    });
    let address = format!("http://me:s3cret@{}", proxy.address);
    let run = send(&sandbox, "https://collector.test", &[("https_proxy", &address), (AUTHORITY, "ours.pem")]);
    assert_ends(&run, 0, "sent 2 spans");
    let [tunnel, request] = &proxy.heads()[..] else { panic!("{:?}", proxy.heads()) };
    assert!(tunnel.starts_with("CONNECT collector.test:443 ") && tunnel.contains("bWU6czNjcmV0"), "{tunnel}");
    assert!(request.starts_with("POST /v1/traces ") && !request.contains("bWU6czNjcmV0"), "{request}");
}

#[test]
fn a_socks_proxy_is_used() {
    let proxy = Server::new(|stream, log| {
        assert_eq!(read_bytes(stream, 3)?, [5, 1, 0]);
        stream.write_all(&[5, 0])?;
        let request = b"\x05\x01\x00\x03\x0ecollector.test\x00\x50";
        assert_eq!(read_bytes(stream, request.len())?, request);
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        collect(stream, log)
    });
    let address = format!("socks5h://{}", proxy.address);
    let run = send(&with_history(&turns(1)), "http://collector.test", &[("ALL_PROXY", &address)]);
    assert_ends(&run, 0, "sent 2 spans");
    assert_eq!(proxy.spans(), 2);
}

#[test]
fn a_proxy_that_refuses_is_named_and_loopback_needs_none() {
    let sandbox = with_history(&turns(1));
    let proxy = Server::new(|stream, _| {
        read_head(stream)?;
        stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
    });
    let address = format!("http://me:s3cret@{}", proxy.address);
    let run = send(&sandbox, "https://collector.test", &[("ALL_PROXY", &address)]);
    assert_ends(&run, 2, "/v1/traces through the proxy in ALL_PROXY: ");
    assert_ends(&run, 2, "403");

    let server = Server::new(collect);
    let run = send(&sandbox, &format!("http://{}", server.address), &[("ALL_PROXY", &address)]);
    assert_ends(&run, 0, "sent 2 spans");
}
