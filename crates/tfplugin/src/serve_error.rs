//! Why the plugin cannot start to serve.

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(
        "this version of Terraform does not offer plugin protocol 6; use OpenTofu, or Terraform 1.8 or later"
    )]
    Protocol,
    #[error(
        "Terraform or OpenTofu sent no usable certificate; the provider needs mutual TLS, so unset TF_DISABLE_PLUGIN_TLS"
    )]
    ClientCertificate,
    #[error("cannot make a server certificate: {0}")]
    ServerCertificate(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error(
        "the provider cannot listen on a Unix socket or on 127.0.0.1: {0}; point TMPDIR at a writable folder with a short path"
    )]
    Io(#[from] std::io::Error),
}
