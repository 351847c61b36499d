//! TLS to the database. The server's certificate is always checked.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;
use trycore_base::files;

use crate::error::{Error, Result};

pub struct Trust {
    pub roots: Roots,
    /// The hub's own certificate and its key.
    pub identity: Option<(PathBuf, Option<PathBuf>)>,
}

/// Who may vouch for the server.
pub enum Roots {
    /// The system's, or those in `SSL_CERT_FILE`, and those in a file.
    System(Option<PathBuf>),
    Only(PathBuf),
    /// Whatever host the certificate names. The system's roots vouch for anyone, so never with them.
    ForAnyName(PathBuf),
}

impl Trust {
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let provider = CryptoProvider::get_default().ok_or(Error::storage("no TLS provider"))?;
        let trusted = match &self.roots {
            Roots::Only(file) | Roots::ForAnyName(file) => certificates(file)?,
            Roots::System(file) => {
                let more = file.as_deref().map(certificates).transpose()?.unwrap_or_default();
                [rustls_native_certs::load_native_certs().certs, more].concat()
            }
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let algorithms = provider.signature_verification_algorithms;
        let checks_name = !matches!(self.roots, Roots::ForAnyName(_));
        let verifier = Verifier { trusted, roots, algorithms, checks_name };
        let builder = ClientConfig::builder_with_provider(provider.clone());
        let builder = builder.with_safe_default_protocol_versions().map_err(Error::storage)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(MakeRustlsConnect::new(builder.with_no_client_auth()));
        };
        let file = key.as_ref().ok_or_else(|| unusable(certificate, "it needs an sslkey"))?;
        let pem = files::read_text(file).map_err(Error::invalid)?;
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|e| unusable(file, e))?;
        let config = builder.with_client_auth_cert(certificates(certificate)?, key);
        config.map(MakeRustlsConnect::new).map_err(|cause| unusable(certificate, cause))
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let pem = files::read_text(file).map_err(Error::invalid)?;
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or_else(|| unusable(file, "it is no PEM certificate"))
}

fn unusable(file: &Path, cause: impl Display) -> Error {
    Error::invalid(format!("cannot use {} for the database: {cause}", file.display()))
}

#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
    checks_name: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let (parsed, algorithms) = (ParsedCertificate::try_from(own)?, self.algorithms.all);
        let is_root = self.trusted.iter().any(|root| root[..] == own[..]);
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            chain,
            now,
            algorithms,
        ) {
            // PostgreSQL's manual makes a certificate that is its own authority. webpki objects to
            // that, once it has checked the dates.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if is_root => {}
            other => other?,
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
