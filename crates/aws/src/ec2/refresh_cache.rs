//! The security groups and rules that a refresh has read in batches.

use std::sync::atomic::{AtomicBool, Ordering};

use model::{LiveRule, SecurityGroupId};

use super::types::SecurityGroup;
use crate::client::batch::Batch;

/// The engines refresh ten resources at a time by default, so a request with ten has no other to wait for.
const GROUPS_AT_ONCE: usize = 10;
/// At the default quota, this many groups have about a thousand rules, which bounds the size of a reply.
const RULE_LISTS_AT_ONCE: usize = 16;

#[derive(Debug)]
pub(crate) struct RefreshCache {
    pub groups: Batch<SecurityGroupId, SecurityGroup>,
    pub rules: Batch<SecurityGroupId, Vec<LiveRule>>,
    /// Set by the first write, which may have made the prefetched answers stale.
    is_over: AtomicBool,
}

impl Default for RefreshCache {
    fn default() -> Self {
        Self {
            groups: Batch::of_at_most(GROUPS_AT_ONCE),
            rules: Batch::of_at_most(RULE_LISTS_AT_ONCE),
            is_over: AtomicBool::new(false),
        }
    }
}

impl RefreshCache {
    pub fn end(&self) {
        self.is_over.store(true, Ordering::SeqCst);
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::SeqCst)
    }
}
