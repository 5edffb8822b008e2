//! From a declared set and a cluster's live access to the steps that reconcile them.

use std::collections::{BTreeMap, BTreeSet};

use super::ownership::owner;
use crate::{
    AccessEntry, AuthMode, EntryType, LiveEntry, NodeRole, Principal, PrincipalKey, Scope,
    SetIdentity, TagChange,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AccessSet {
    pub identity: SetIdentity,
    pub mode: Option<AuthMode>,
    /// Each with its key in the user's map.
    pub entries: BTreeMap<PrincipalKey, (String, AccessEntry)>,
    /// Entries that are not wholly known until apply. `None` could be anybody's.
    pub pending: BTreeSet<Option<PrincipalKey>>,
    pub exclusive: bool,
    pub adopt_existing: bool,
    /// The cluster's creator, if EKS made its entry during this apply. No plan could show that
    /// entry, so the set may change it without `adopt_existing`.
    pub new_creator: Option<PrincipalKey>,
}

/// A cluster's access as EKS reports it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterAccess {
    /// The account that the cluster is in.
    pub account: String,
    pub mode: AuthMode,
    pub entries: Vec<LiveEntry>,
    pub node_roles: Vec<NodeRole>,
    /// The types of entry that running nodes may rely on although their role is not known.
    pub types_perhaps_in_use: BTreeSet<EntryType>,
    /// The roles whose entries EKS made for its Capabilities, such as Argo CD, or may have.
    pub capability_roles: BTreeSet<PrincipalKey>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AccessStep {
    RaiseMode(AuthMode),
    /// With its policies, and nothing in between.
    Create(AccessEntry),
    /// For an entry that is dead or of another type, neither of which EKS can change.
    Recreate {
        old: Principal,
        new: AccessEntry,
    },
    Tag {
        principal: Principal,
        entry_arn: String,
        change: TagChange,
    },
    Associate {
        principal: Principal,
        policy: String,
        scope: Scope,
    },
    /// Sets the username and the groups, which EKS resets unless they come together.
    Update(AccessEntry),
    Disassociate {
        principal: Principal,
        policy: String,
    },
    Delete(Principal),
}

impl AccessStep {
    pub fn tag(live: &LiveEntry, change: TagChange) -> Self {
        Self::Tag {
            principal: live.entry.principal.clone(),
            entry_arn: live.arn.clone(),
            change,
        }
    }

    /// Whose entry the step changes.
    pub fn principal(&self) -> Option<&Principal> {
        match self {
            Self::RaiseMode(_) => None,
            Self::Create(entry) | Self::Update(entry) => Some(&entry.principal),
            Self::Recreate { old: principal, .. }
            | Self::Tag { principal, .. }
            | Self::Associate { principal, .. }
            | Self::Disassociate { principal, .. }
            | Self::Delete(principal) => Some(principal),
        }
    }
}

/// In the order that they run. Deletions come last, because until the step to `API` a deleted
/// entry would bring its aws-auth row back to life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    EnableEntries,
    Grant,
    Narrow,
    LeaveAwsAuth,
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessChanges {
    /// No phase in it is empty.
    pub phases: BTreeMap<Phase, Vec<AccessStep>>,
    pub mode_after: AuthMode,
    /// The entries in force at the end, with those that EKS will make.
    pub entries_after: BTreeMap<PrincipalKey, AccessEntry>,
    /// Declared entries that exist with other permissions and are not this set's to change.
    pub conflicts: Vec<LiveEntry>,
    /// Undeclared entries that go unless a pending one turns out to be theirs.
    pub delete_unless_pending: Vec<Principal>,
}

impl LiveEntry {
    /// The living set that owns it.
    pub fn owner(&self) -> Option<&str> {
        owner(&self.tags)
    }

    /// Whether it gives exactly what is declared. What EKS generates counts for nothing.
    pub fn fulfils(&self, declared: &AccessEntry) -> bool {
        self.can_become(declared)
            && self.entry.policies == declared.policies
            && self.has_identity_of(declared)
    }

    fn can_become(&self, declared: &AccessEntry) -> bool {
        !self.is_dead && self.entry.kind == declared.kind
    }

    fn has_identity_of(&self, declared: &AccessEntry) -> bool {
        let is_generated =
            declared.kind.is_node() && declared.user_name.is_none() && declared.groups.is_empty();
        is_generated
            || (self.entry.effective_user_name() == declared.effective_user_name()
                && self.entry.groups == declared.groups)
    }
}

impl ClusterAccess {
    pub fn entry_of(&self, key: &PrincipalKey) -> Option<&LiveEntry> {
        self.entries
            .iter()
            .find(|live| live.entry.principal.key() == *key)
    }

    pub fn node_role(&self, key: &PrincipalKey) -> Option<&NodeRole> {
        self.node_roles
            .iter()
            .find(|role| role.principal.key() == *key)
    }

    /// Whether nodes or Fargate pods rely on the entry, or may.
    pub fn may_be_in_use(&self, live: &LiveEntry) -> bool {
        !live.is_dead
            && (self.node_role(&live.entry.principal.key()).is_some()
                || live.entry.kind == EntryType::Unknown
                || self.types_perhaps_in_use.contains(&live.entry.kind))
    }

    /// The entries that EKS makes for node roles when entries are enabled. It makes one for the
    /// cluster's creator too, but does not say who that is.
    fn predicted_entries(&self) -> Vec<LiveEntry> {
        let mut by_role = BTreeMap::new();
        for role in &self.node_roles {
            by_role
                .entry(role.principal.key())
                .or_insert_with(|| LiveEntry {
                    entry: AccessEntry::new(role.principal.clone(), role.kind),
                    arn: String::new(),
                    tags: Default::default(),
                    created_at: 0,
                    is_dead: false,
                });
        }
        by_role.into_values().collect()
    }
}

impl AccessSet {
    pub fn owns(&self, live: &LiveEntry) -> bool {
        self.identity.owns(&live.tags)
    }

    /// Whether the set brings this existing entry in line with what it declares.
    pub fn manages(&self, live: &LiveEntry, declared: &AccessEntry) -> bool {
        let is_of_new_creator: bool = self.new_creator == Some(live.entry.principal.key())
            && live.owner().is_none()
            && !live.fulfils(declared);
        self.identity
            .manages(&live.tags, self.adopt_existing || is_of_new_creator)
    }

    /// Whether an entry that is not known yet could be this principal's.
    pub fn may_declare(&self, key: &PrincipalKey) -> bool {
        self.pending.contains(&None) || self.pending.contains(&Some(key.clone()))
    }

    pub fn changes(&self, cluster: &ClusterAccess) -> AccessChanges {
        let mode_after = self
            .mode
            .map_or(cluster.mode, |mode| mode.max(cluster.mode));
        let enables_entries = cluster.mode == AuthMode::ConfigMap && mode_after > cluster.mode;
        let predicted = if enables_entries {
            cluster.predicted_entries()
        } else {
            Vec::new()
        };
        let existing: BTreeMap<PrincipalKey, &LiveEntry> = cluster
            .entries
            .iter()
            .chain(&predicted)
            .map(|live| (live.entry.principal.key(), live))
            .collect();
        let mut changes = AccessChanges {
            phases: BTreeMap::new(),
            mode_after,
            entries_after: existing
                .iter()
                .filter_map(|(key, live)| Some((key.clone(), live.in_force()?.clone())))
                .collect(),
            conflicts: Vec::new(),
            delete_unless_pending: Vec::new(),
        };
        for mode in cluster.mode.steps_to(mode_after) {
            changes.add(
                if mode == AuthMode::Api {
                    Phase::LeaveAwsAuth
                } else {
                    Phase::EnableEntries
                },
                AccessStep::RaiseMode(mode),
            );
        }

        // Entries that already exist go first: one that EKS has just made hides its aws-auth row until it is put right.
        for (key, live) in &existing {
            let (identity, tags) = (&self.identity, &live.tags);
            match self.entries.get(key) {
                Some((_, declared)) if self.manages(live, declared) => {
                    changes.amend(live, declared, identity)
                }
                Some((_, declared)) if !live.fulfils(declared) => {
                    changes.conflicts.push((*live).clone())
                }
                Some(_) => changes.retag(Phase::Grant, live, identity.share(tags)),
                None if !self.owns(live) && !self.excludes(live, cluster) => {
                    changes.retag(Phase::Grant, live, identity.unshare(tags))
                }
                None if identity.hand_over(tags).is_some() => {
                    changes.retag(Phase::Delete, live, identity.hand_over(tags))
                }
                None if self.pending.contains(&Some(key.clone())) => {}
                None if self.may_declare(key) => changes
                    .delete_unless_pending
                    .push(live.entry.principal.clone()),
                None => {
                    changes.add(
                        Phase::Delete,
                        AccessStep::Delete(live.entry.principal.clone()),
                    );
                    changes.entries_after.remove(key);
                }
            }
        }
        for (key, (_, declared)) in self
            .entries
            .iter()
            .filter(|(key, _)| !existing.contains_key(key))
        {
            changes.add(Phase::Grant, AccessStep::Create(declared.clone()));
            changes.entries_after.insert(key.clone(), declared.clone());
        }
        // The administrator who remains may be a row that another of these entries hides.
        if let Some(deletions) = changes.phases.get_mut(&Phase::Delete) {
            let is_admin = |it: &Principal| {
                existing
                    .get(&it.key())
                    .is_some_and(|live| live.entry.is_admin())
            };
            deletions.sort_by_cached_key(
                |step| matches!(step, AccessStep::Delete(principal) if is_admin(principal)),
            );
        }
        changes
    }

    fn excludes(&self, live: &LiveEntry, cluster: &ClusterAccess) -> bool {
        self.exclusive
            && live.owner().is_none()
            && !live.entry.principal.is_service_linked()
            && !cluster.may_be_in_use(live)
            && !cluster
                .capability_roles
                .contains(&live.entry.principal.key())
    }

    /// How the cluster departs from the set, a line for each matter.
    pub fn drift(&self, cluster: &ClusterAccess) -> Vec<String> {
        let changes = self.changes(cluster);
        let mode =
            (changes.mode_after != cluster.mode).then(|| format!("the mode is {}", cluster.mode));
        let declared = self.entries.iter().filter_map(|(key, (name, declared))| {
            let problem = match cluster.entry_of(key) {
                None => "missing",
                Some(live) if live.is_dead => {
                    "no longer works, because its IAM role or user was deleted or recreated"
                }
                Some(live) if !live.fulfils(declared) => "differs",
                Some(_) => return None,
            };
            Some(format!("{problem}: {} ({name})", declared.principal))
        });
        let untagged = changes.steps().filter_map(|step| {
            let AccessStep::Tag {
                principal, change, ..
            } = step
            else {
                return None;
            };
            let live: &LiveEntry = cluster.entry_of(&principal.key())?;
            let problem: &str = self.identity.drift_in_tags(change, &live.tags)?;
            match self.entries.get(&principal.key()) {
                None => Some(format!("{problem}: {principal}")),
                Some((name, declared)) => live
                    .fulfils(declared)
                    .then(|| format!("{problem}: {principal} ({name})")),
            }
        });
        mode.into_iter()
            .chain(declared)
            .chain(untagged)
            .chain(
                changes
                    .deleted()
                    .map(|principal| format!("undeclared: {principal}")),
            )
            .collect()
    }
}

impl AccessChanges {
    pub fn steps(&self) -> impl Iterator<Item = &AccessStep> {
        self.phases.values().flatten()
    }

    pub fn deleted(&self) -> impl Iterator<Item = &Principal> {
        self.steps().filter_map(|step| {
            if let AccessStep::Delete(principal) = step {
                Some(principal)
            } else {
                None
            }
        })
    }

    pub fn created(&self) -> impl Iterator<Item = &AccessEntry> {
        self.steps().filter_map(|step| match step {
            AccessStep::Create(new) | AccessStep::Recreate { new, .. } => Some(new),
            _ => None,
        })
    }

    /// Keeps each entry that would be deleted and for which `instead` gives a change of tags.
    pub fn replace_deletions(
        &mut self,
        cluster: &ClusterAccess,
        instead: impl Fn(&LiveEntry) -> Option<TagChange>,
    ) {
        for step in self.phases.get_mut(&Phase::Delete).into_iter().flatten() {
            if let AccessStep::Delete(principal) = step
                && let Some(live) = cluster.entry_of(&principal.key())
                && let Some(change) = instead(live)
            {
                let kept = live.in_force().map(|it| (principal.key(), it.clone()));
                self.entries_after.extend(kept);
                *step = AccessStep::tag(live, change);
            }
        }
    }

    /// Whether the entry makes an administrator now, and will not after the change.
    pub fn ends_administration(&self, live: &LiveEntry) -> bool {
        let after = self.entries_after.get(&live.entry.principal.key());
        live.in_force().is_some_and(AccessEntry::is_admin)
            && !after.is_some_and(AccessEntry::is_admin)
    }

    fn add(&mut self, phase: Phase, step: AccessStep) {
        self.phases.entry(phase).or_default().push(step);
    }

    fn retag(&mut self, phase: Phase, live: &LiveEntry, change: Option<TagChange>) {
        if let Some(change) = change {
            self.add(phase, AccessStep::tag(live, change));
        }
    }

    fn amend(&mut self, live: &LiveEntry, declared: &AccessEntry, set: &SetIdentity) {
        let (had, principal) = (&live.entry, &live.entry.principal);
        self.entries_after.insert(principal.key(), declared.clone());
        if !live.can_become(declared) {
            let phase = if live.is_dead {
                Phase::Grant
            } else {
                Phase::Narrow
            };
            return self.add(
                phase,
                AccessStep::Recreate {
                    old: principal.clone(),
                    new: declared.clone(),
                },
            );
        }
        let associate = |policy: &String, scope: Scope| AccessStep::Associate {
            principal: principal.clone(),
            policy: policy.clone(),
            scope,
        };
        let mut narrowing = Vec::new();
        for (policy, scope) in &declared.policies {
            // Associating again replaces the scope, so a scope that moves first grows to hold both.
            let both = had
                .policies
                .get(policy)
                .map_or_else(|| scope.clone(), |old| old.joined(scope));
            if had.policies.get(policy) != Some(&both) {
                self.add(Phase::Grant, associate(policy, both.clone()));
            }
            narrowing.extend((both != *scope).then(|| associate(policy, scope.clone())));
        }
        if !live.has_identity_of(declared) {
            let phase = if declared.groups.is_superset(&had.groups) {
                Phase::Grant
            } else {
                Phase::Narrow
            };
            self.add(
                phase,
                AccessStep::Update(AccessEntry {
                    principal: principal.clone(),
                    ..declared.clone()
                }),
            );
        }
        self.retag(Phase::Grant, live, set.claim(&live.tags));
        let dropped = had
            .policies
            .keys()
            .filter(|policy| !declared.policies.contains_key(*policy));
        narrowing.extend(dropped.map(|policy| AccessStep::Disassociate {
            principal: principal.clone(),
            policy: policy.clone(),
        }));
        narrowing
            .into_iter()
            .for_each(|step| self.add(Phase::Narrow, step));
    }
}

impl Scope {
    fn joined(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Namespaces(ours), Self::Namespaces(theirs)) => Self::Namespaces(ours | theirs),
            _ => Self::Cluster,
        }
    }
}
