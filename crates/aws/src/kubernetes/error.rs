//! Why something could not be read from the Kubernetes API.

use crate::Error;
use crate::error::redacted;

/// It is displayed as a clause, to which the provider or the command adds its own advice.
#[derive(Clone, Debug, thiserror::Error)]
pub enum KubernetesError {
    #[error("the Kubernetes API at {server} is out of reach ({})", redacted(cause))]
    Unreachable { server: String, cause: String },
    #[error("the Kubernetes API at {server} does not accept the caller's credentials")]
    Unauthorized { server: String },
    #[error("the Kubernetes API denies the request ({})", redacted(.0))]
    Forbidden(String),
    #[error("{}", redacted(.0))]
    Settings(String),
    #[error("the ConfigMap cannot be parsed: {0}")]
    Unreadable(awsauth::Error),
    #[error(transparent)]
    Aws(#[from] Error),
}

pub(super) type Result<T> = std::result::Result<T, KubernetesError>;
