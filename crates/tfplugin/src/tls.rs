//! Mutual TLS with Terraform: each side trusts exactly the certificate that the other announced.

use std::sync::Arc;

use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::aws_lc_rs::kx_group;
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, ServerConfig,
    SignatureScheme,
};
use tokio_rustls::TlsAcceptor;

use crate::ServeError;

/// An acceptor that admits only this client, and the new server certificate to announce.
pub fn acceptor(client_pem: &str) -> Result<(TlsAcceptor, CertificateDer<'static>), ServeError> {
    let client = CertificateDer::from_pem_slice(client_pem.as_bytes())
        .map_err(|_| ServeError::ClientCertificate)?;
    // Both sides have fast code for P-256, and not for P-384, which rcgen would choose. An engine starts
    // the provider three times for one plan.
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let certificate = CertificateParams::new(["localhost".to_owned()])?.self_signed(&key)?;
    let certificate = certificate.der().clone();
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());

    // Terraform's certificates use P-521, which the `ring` crate does not support.
    let mut crypto = aws_lc_rs::default_provider();
    // The engines send an X25519 key at once. rustls would rather ask for a P-384 key or use ML-KEM.
    // Both are slower, and this connection never leaves the machine. TLS 1.3 requires P-256 of every
    // client.
    crypto.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
    let crypto = Arc::new(crypto);
    let verifier = PinnedClient {
        client,
        algorithms: crypto.signature_verification_algorithms,
    };
    let mut config = ServerConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(Arc::new(verifier))
        .with_single_cert(vec![certificate.clone()], key.into())?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    // An engine never resumes a session.
    config.send_tls13_tickets = 0;
    Ok((Arc::new(config).into(), certificate))
}

/// Accepts one certificate only. The usual verifier refuses Terraform's, because it is marked as a
/// certificate authority.
#[derive(Debug)]
struct PinnedClient {
    client: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for PinnedClient {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        offered: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if *offered == self.client {
            Ok(ClientCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::*;
    use rcgen::CertifiedKey;

    use super::*;

    fn identity() -> CertifiedKey<KeyPair> {
        rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap()
    }

    async fn admits(
        announced: &CertifiedKey<KeyPair>,
        offered: Option<&CertifiedKey<KeyPair>>,
    ) -> bool {
        let body = BASE64_STANDARD.encode(announced.cert.der());
        let (acceptor, server) = acceptor(&format!(
            "-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n"
        ))
        .unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(server).unwrap();
        let builder =
            rustls::ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let builder = builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots);
        let config = match offered {
            Some(client) => {
                let key = PrivatePkcs8KeyDer::from(client.signing_key.serialize_der());
                builder
                    .with_client_auth_cert(vec![client.cert.der().clone()], key.into())
                    .unwrap()
            }
            None => builder.with_no_client_auth(),
        };
        let (near, far) = tokio::io::duplex(1 << 16);
        let client = tokio_rustls::TlsConnector::from(Arc::new(config))
            .connect("localhost".try_into().unwrap(), near);
        tokio::join!(acceptor.accept(far), client).0.is_ok()
    }

    #[tokio::test]
    async fn only_the_announced_client_gets_in() {
        let engine = identity();
        assert!(admits(&engine, Some(&engine)).await);
        assert!(!admits(&engine, Some(&identity())).await);
        assert!(!admits(&engine, None).await);
    }
}
