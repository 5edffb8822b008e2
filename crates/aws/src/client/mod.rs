//! What the calls to every service share: sessions, credentials, retries, waits and rate limits.

pub(crate) mod adaptive_limit;
mod assume_role;
pub(crate) mod batch;
mod credentials;
mod endpoints;
mod exchange;
mod limits;
pub(crate) mod query;
pub(crate) mod regional;
pub(crate) mod retry;
mod session;
pub(crate) mod transport;
mod wait;
pub(crate) mod xml;

pub use assume_role::AssumeRole;
pub use endpoints::Endpoints;
pub use regional::Aws;
pub use session::{Session, Settings};
pub use wait::{Deadline, READ_AFTER_WRITE_LAG};
