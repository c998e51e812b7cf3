//! Whom to trust, and how to prove who is sending.

use std::io;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{AlertDescription, CertificateError, RootCertStore};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::variables::{Variable, Variables};

/// What is wrong with the system's authorities is added to `notices`, since the others may be enough.
pub(super) fn config(variables: Variables<'_>, notices: &mut Vec<String>) -> Result<TlsConfig, String> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far lighter to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let authorities = match variables.option("CERTIFICATE") {
        Some(file) => named_authorities(&file)?,
        None => usual_authorities(notices),
    };
    let identity = match (variables.option("CLIENT_CERTIFICATE"), variables.option("CLIENT_KEY")) {
        (Some(chain), Some(key)) => Some(identity(&chain, &key, &provider)?),
        (Some(chain), None) => return Err(format!("{} needs OTEL_EXPORTER_OTLP_CLIENT_KEY too", chain.name)),
        (None, Some(key)) => {
            return Err(format!("{} needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE too", key.name));
        }
        (None, None) => None,
    };
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(RootCerts::new_with_certs(&for_ureq(&authorities)))
        .client_cert(identity)
        .build())
}

/// Which variable can mend a failed handshake.
pub(super) fn remedy(error: &io::Error) -> Option<&'static str> {
    match error.get_ref()?.downcast_ref()? {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            Some("name its authority's PEM file in OTEL_EXPORTER_OTLP_CERTIFICATE")
        }
        rustls::Error::AlertReceived(
            AlertDescription::CertificateRequired
            | AlertDescription::BadCertificate
            | AlertDescription::UnknownCA,
        ) => Some("it wants a certificate that it trusts in OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE"),
        _ => None,
    }
}

/// The system's, and Mozilla's for a container that has none.
fn usual_authorities(notices: &mut Vec<String>) -> Vec<CertificateDer<'static>> {
    let system = rustls_native_certs::load_native_certs();
    if let Some(error) = system.errors.first() {
        notices.push(format!("some of the system's certificate authorities cannot be read: {error}"));
    }
    [&system.certs, webpki_root_certs::TLS_SERVER_ROOT_CERTS].concat()
}

fn named_authorities(file: &Variable) -> Result<Vec<CertificateDer<'static>>, String> {
    let authorities = certificates(file)?;
    let (usable, _) = RootCertStore::empty().add_parsable_certificates(authorities.clone());
    if usable == 0 {
        return Err(format!("the file in {} holds no valid certificate", file.name));
    }
    Ok(authorities)
}

fn identity(chain: &Variable, key: &Variable, provider: &CryptoProvider) -> Result<ClientCert, String> {
    let certificates = certificates(chain)?;
    let pem = read(key)?;
    let (Ok(der), Ok(private_key)) = (PrivateKeyDer::from_pem_slice(&pem), PrivateKey::from_pem(&pem)) else {
        return Err(format!("the file in {} holds no unencrypted PEM private key", key.name));
    };
    let identity = ClientCert::new_with_certs(&for_ureq(&certificates), private_key);
    // ureq panics on a pair that rustls refuses.
    match CertifiedKey::from_der(certificates, der, provider) {
        Ok(_) => Ok(identity),
        Err(error) => Err(format!("the key in {} cannot be used with {}: {error}", key.name, chain.name)),
    }
}

fn certificates(file: &Variable) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(&read(file)?).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        Ok(_) => Err(format!("the file in {} holds no PEM certificate", file.name)),
        Err(_) => Err(format!("the file in {} is damaged PEM", file.name)),
    }
}

fn read(file: &Variable) -> Result<Vec<u8>, String> {
    std::fs::read(&file.value).map_err(|error| format!("cannot read the file in {}: {error}", file.name))
}

fn for_ureq(certificates: &[CertificateDer<'_>]) -> Vec<Certificate<'static>> {
    certificates.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}
