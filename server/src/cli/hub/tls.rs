//! A served hub's certificate.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use trycore_base::error::{Error, Result};
use trycore_base::files;

pub fn acceptor(certificate_file: &Path, key_file: &Path) -> Result<TlsAcceptor> {
    let not_a = |what: &str, path: &Path, cause: &dyn Display| {
        Error::new(format!("{} is not a PEM {what}: {cause}", path.display()))
    };
    let pem = files::read_text(certificate_file)?;
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    let chain = chain.map_err(|error| not_a("certificate", certificate_file, &error))?;
    let key = PrivateKeyDer::from_pem_slice(files::read_text(key_file)?.as_bytes());
    let key = key.map_err(|error| not_a("private key", key_file, &error))?;

    let provider = CryptoProvider::get_default().ok_or_else(|| Error::new("no TLS provider"))?;
    let builder = ServerConfig::builder_with_provider(provider.clone());
    let builder = builder.with_safe_default_protocol_versions().map_err(Error::new)?;
    let config = builder.with_no_client_auth().with_single_cert(chain, key);
    let config = config.map_err(|error| {
        let (certificate, key) = (certificate_file.display(), key_file.display());
        Error::new(format!("{certificate} and {key} are not a certificate and its key: {error}"))
    })?;
    Ok(TlsAcceptor::from(Arc::new(config)))
}
