//! One cache of credentials for every client.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use tracing::Instrument;

use crate::error::causes;
use crate::{Error, Result};

/// Credentials are fetched again this long before they expire.
const RENEWAL_MARGIN: Duration = Duration::from_secs(120);

/// Where new credentials come from: the SDK's providers, or a role that is assumed.
pub(crate) trait CredentialSource: Debug + Send + Sync {
    fn fetch(&self) -> BoxFuture<'_, Result<Credentials>>;
}

/// One of the SDK's providers, whose errors do not say which profile it looked for.
#[derive(Debug)]
pub(crate) struct FromSdk {
    pub provider: SharedCredentialsProvider,
    pub profile: Option<String>,
}

impl CredentialSource for FromSdk {
    fn fetch(&self) -> BoxFuture<'_, Result<Credentials>> {
        Box::pin(async {
            self.provider
                .provide_credentials()
                .instrument(tracing::debug_span!("call", action = "fetch credentials"))
                .await
                .map_err(|error| Error::NoCredentials {
                    cause: match &self.profile {
                        Some(name) => format!(
                            "the profile {name:?} provided no credentials: {}",
                            causes(&error)
                        ),
                        None => causes(&error),
                    },
                })
        })
    }
}

/// Clones share the cached credentials.
#[derive(Clone, Debug)]
pub(crate) struct CredentialCache {
    source: Arc<dyn CredentialSource>,
    cached: Arc<Mutex<Option<Credentials>>>,
}

impl CredentialCache {
    pub fn new(source: impl CredentialSource + 'static) -> Self {
        Self {
            source: Arc::new(source),
            cached: Arc::default(),
        }
    }

    pub async fn get(&self) -> Result<Credentials> {
        let mut cached = self.cached.lock().await;
        if let Some(credentials) = cached.as_ref()
            && !expires_soon(credentials)
        {
            return Ok(credentials.clone());
        }
        Ok(cached.insert(self.source.fetch().await?).clone())
    }

    /// Fetches credentials again after AWS has rejected `expired`. Returns whether the new ones differ.
    pub async fn renew(&self, expired: &Credentials) -> Result<bool> {
        let is_same = |other: &Credentials| {
            other.access_key_id() == expired.access_key_id()
                && other.session_token() == expired.session_token()
        };
        self.cached.lock().await.take_if(|cached| is_same(cached));
        Ok(!is_same(&self.get().await?))
    }
}

fn expires_soon(credentials: &Credentials) -> bool {
    credentials
        .expiry()
        .is_some_and(|expiry| expiry <= SystemTime::now() + RENEWAL_MARGIN)
}

impl ProvideCredentials for CredentialCache {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            self.get().await.map_err(CredentialsError::provider_error)
        })
    }
}
