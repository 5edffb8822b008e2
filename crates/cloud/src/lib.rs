//! Calls to AWS: sessions, retries and waits, EC2 and EKS, and the live snapshot.
//!
//! Internal to eksward, with no stable interface.

mod credentials;
mod ec2;
mod eks;
mod error;
mod patience;
mod query;
mod session;
mod snapshot;

pub use credentials::AssumeRole;
pub use ec2::{GroupState, LaunchTemplateVersion, NetworkInterface, NewGroup, SecurityGroup};
pub use eks::{UpdateTarget, cluster_issues, node_group_issues, request_token};
pub use error::{Error, Result};
pub use patience::Deadline;
pub use session::{Aws, Endpoints, Session, Settings};
pub use tokio_util::sync::CancellationToken;
