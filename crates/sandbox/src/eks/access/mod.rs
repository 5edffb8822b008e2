//! Access to a cluster's Kubernetes API: entries, their policies, aws-auth, and who gets in as a result.

mod automatic;
mod effective;
mod entry;
mod entry_type;
pub mod policy;
mod token_review;

use std::collections::BTreeMap;

use serde_json::Value;

pub use self::effective::Mapping;
use self::entry::Entry;
pub use self::entry_type::TYPE_NAMES;
use crate::principal::Principal;

pub struct Access {
    /// By principal ARN.
    pub entries: BTreeMap<String, Entry>,
    /// The rows that a test says aws-auth holds, without those that EKS writes.
    pub aws_auth: Vec<Mapping>,
    /// Each state that effective access has been in.
    pub history: Vec<Value>,
    /// Who created the cluster, unless they declined to administer it.
    creator: Option<Principal>,
}

impl Access {
    pub fn new(creator: Option<Principal>) -> Self {
        Self { entries: BTreeMap::new(), aws_auth: Vec::new(), history: Vec::new(), creator }
    }
}
