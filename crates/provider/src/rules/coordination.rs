//! The locks and the record of writes that the rule sets of one run share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

use cloud::{Aws, Deadline, GroupState};
use model::{GroupId, Rule, RuleSet, Snapshot, Step};

use crate::sets::{Announcements, Locks, locked};

/// The engine plans a set again just before it applies it. For this long, that read serves both.
const READ_REUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Coordination {
    pub groups: Locks<LastRead>,
    /// Held from a guard's reads to its removals. A VPC holds every cluster that a group can matter to.
    pub vpcs: Locks,
    pub sets: Announcements<Rule>,
    /// Whether each rule that this run wrote is now there, since EC2's listings lag.
    written: Mutex<BTreeMap<(GroupId, Rule), bool>>,
    revoked_ids: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
pub struct LastRead(Option<(Deadline, RuleSet, GroupState)>);

impl LastRead {
    pub fn store(&mut self, set: &RuleSet, state: &GroupState) {
        self.0 = Some((Deadline::after(READ_REUSE), set.clone(), state.clone()));
    }

    /// Empties it in any case, because the caller is about to write.
    pub fn take(&mut self, set: &RuleSet) -> Option<GroupState> {
        self.0
            .take()
            .filter(|(good_until, read_for, _)| !good_until.has_passed() && read_for == set)
            .map(|(.., state)| state)
    }
}

impl Coordination {
    pub fn record(&self, group: &GroupId, step: &Step) {
        if let Step::Revoke(_, rules) = step {
            locked(&self.revoked_ids).extend(rules.iter().map(|live| live.id.clone()));
        }
        let mut written = locked(&self.written);
        match step {
            Step::Authorize(_, rules) => {
                written.extend(rules.iter().map(|(rule, _)| ((group.clone(), rule.clone()), true)))
            }
            Step::Revoke(_, rules) => {
                written.extend(rules.iter().map(|live| ((group.clone(), live.rule.clone()), false)))
            }
            Step::Tag { .. } | Step::Redescribe(_) => {}
        }
    }

    pub async fn observe(&self, aws: &Aws, group: &GroupId, set: &RuleSet) -> cloud::Result<Option<GroupState>> {
        let mut state = aws.observe_group(group, set).await?;
        let revoked = locked(&self.revoked_ids);
        state.iter_mut().for_each(|state| state.rules.retain(|live| !revoked.contains(&live.id)));
        Ok(state)
    }

    pub fn catch_up(&self, snapshot: &mut Snapshot) {
        for ((group, rule), is_there) in locked(&self.written).iter() {
            match snapshot.network.groups.get_mut(group) {
                Some(group) if *is_there => group.rules.insert(rule.clone()),
                Some(group) => group.rules.remove(rule),
                None => continue,
            };
        }
    }
}
