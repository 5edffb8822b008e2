//! What the sets of one run know of each other. The engine plans and applies them in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cloud::{Deadline, GroupState};
use model::{GroupId, Rule, RuleSet, Snapshot, Step};
use tfplugin::Value;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

/// The engine plans a set again just before it applies it. For this long, that read serves both.
const READ_REUSE: Duration = Duration::from_secs(5);

/// A set's configuration, and the rules in it.
type Announced = (Value, BTreeSet<Rule>);

#[derive(Default)]
pub struct Coordination {
    groups: Mutex<BTreeMap<GroupId, Arc<AsyncMutex<LastRead>>>>,
    vpcs: Mutex<BTreeMap<String, Arc<AsyncMutex<()>>>>,
    planned: Mutex<BTreeMap<(GroupId, String), Announced>>,
    /// Whether each rule that this run wrote is now there, since EC2's listings lag.
    written: Mutex<BTreeMap<(GroupId, Rule), bool>>,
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

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Coordination {
    pub async fn lock_group(&self, group: &GroupId) -> OwnedMutexGuard<LastRead> {
        let lock = locked(&self.groups).entry(group.clone()).or_default().clone();
        lock.lock_owned().await
    }

    /// Held from a guard's reads to its removals. It covers every cluster that a group can matter to.
    pub async fn lock_vpc(&self, vpc_id: &str) -> OwnedMutexGuard<()> {
        let lock = locked(&self.vpcs).entry(vpc_id.to_owned()).or_default().clone();
        lock.lock_owned().await
    }

    /// Returns false when another resource has planned a different set under the same name.
    pub fn announce(&self, group: &GroupId, set: &RuleSet, config: &Value) -> bool {
        let mut planned = locked(&self.planned);
        let first = planned.entry((group.clone(), set.name.clone()));
        first.or_insert_with(|| (config.clone(), set.rules.keys().cloned().collect())).0 == *config
    }

    pub fn is_announced(&self, group: &GroupId, name: &str) -> bool {
        locked(&self.planned).contains_key(&(group.clone(), name.to_owned()))
    }

    /// Another set of this run that declares the rule.
    pub fn heir(&self, group: &GroupId, rule: &Rule, of_set: &str) -> Option<String> {
        let planned = locked(&self.planned);
        let mut sets = planned.range((group.clone(), String::new())..).take_while(|((on, _), _)| on == group);
        sets.find(|((_, name), (_, rules))| name != of_set && rules.contains(rule)).map(|((_, name), _)| name.clone())
    }

    pub fn record(&self, group: &GroupId, step: &Step) {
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
