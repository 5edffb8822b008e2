//! What the sets of one run know about each other. Terraform plans and applies them in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use model::SetIdentity;
use tfplugin::{Diagnostic, Value};

use crate::locks::locked;

struct PlannedSet<T> {
    identity: SetIdentity,
    config: Value,
    declared: BTreeSet<T>,
    has_change: bool,
}

/// By target, and then by the set's name.
type BySet<V> = Mutex<BTreeMap<String, BTreeMap<String, V>>>;

/// The sets planned so far.
pub struct PlannedSets<T> {
    living: BySet<PlannedSet<T>>,
    /// What each set that is to be destroyed will remove.
    destroyed: BySet<BTreeSet<T>>,
}

impl<T> Default for PlannedSets<T> {
    fn default() -> Self {
        Self {
            living: Mutex::default(),
            destroyed: Mutex::default(),
        }
    }
}

impl<T: Ord> PlannedSets<T> {
    /// Returns false if another resource has already planned a different set with this name and
    /// target.
    pub fn register(
        &self,
        target: &str,
        identity: &SetIdentity,
        config: &Value,
        declared: BTreeSet<T>,
        has_change: bool,
    ) -> bool {
        let mut targets = locked(&self.living);
        let sets = targets.entry(target.to_owned()).or_default();
        let first = sets
            .entry(identity.name.clone())
            .or_insert_with(|| PlannedSet {
                identity: identity.clone(),
                config: config.clone(),
                declared,
                has_change,
            });
        first.config == *config
    }

    /// Refuses the destroy if another set of this plan is to have what it removes.
    pub fn register_destroy(
        &self,
        target: &str,
        name: &str,
        removed: BTreeSet<T>,
    ) -> Result<(), Diagnostic> {
        locked(&self.destroyed)
            .entry(target.to_owned())
            .or_default()
            .insert(name.to_owned(), removed);
        self.check_succession(target)
    }

    /// A set whose address and name both change is a destroy and an unrelated create, which the
    /// engine runs in any order. Whichever is planned second is refused.
    pub fn check_succession(&self, target: &str) -> Result<(), Diagnostic> {
        let (living, destroyed) = (locked(&self.living), locked(&self.destroyed));
        for (old, removed) in destroyed.get(target).into_iter().flatten() {
            let mut sets = living.get(target).into_iter().flatten();
            let Some((new, _)) = sets.find(|(name, set)| {
                set.has_change && *name != old && !set.declared.is_disjoint(removed)
            }) else {
                continue;
            };
            let detail = format!(
                "Terraform or OpenTofu may destroy the old set before it applies the new set. The \
                 rules or access entries would be missing in between. If you only changed one \
                 set's address and name, add:\
                 \n  moved {{\n    from = FORMER_ADDRESS\n    to   = NEW_ADDRESS\n  }}\n\n\
                 Otherwise keep set {old:?} for this apply, and remove it in a second apply."
            );
            let summary = format!(
                "This plan destroys set {old:?} on {target}, and set {new:?} declares some of the same rules or access entries"
            );
            return Err(Diagnostic::error(summary, detail));
        }
        Ok(())
    }

    /// Records the id that a set has been given in its first apply.
    pub fn record_id(&self, target: &str, identity: &SetIdentity) {
        let mut targets = locked(&self.living);
        let sets = targets.get_mut(target);
        if let Some(set) = sets.and_then(|sets| sets.get_mut(&identity.name)) {
            set.identity = identity.clone();
        }
    }

    /// Another set that declares `item`, which `current_owner` is giving up.
    pub fn next_owner(
        &self,
        target: &str,
        current_owner: &SetIdentity,
        item: &T,
    ) -> Option<SetIdentity> {
        let targets = locked(&self.living);
        let mut sets = targets.get(target)?.values();
        sets.find(|set| set.identity != *current_owner && set.declared.contains(item))
            .map(|set| set.identity.clone())
    }
}
