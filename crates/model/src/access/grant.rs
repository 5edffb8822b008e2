//! What one principal has on a cluster, and what it loses when that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::entry::{generated_user_name, makes_administrator};
use crate::{
    AUTHENTICATED, AccessEntry, AdminBindings, EntryType, MASTERS, Mapping, PolicyRight, Principal,
    PrincipalRef, RbacName, RbacSubject, Right, Scope, SubjectMatch, policy_name,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub principal: PrincipalRef,
    pub origin: Origin,
    pub kind: EntryType,
    /// None if a mapping gives none, or if EKS will generate it from an ARN that is not known yet.
    pub user_name: Option<String>,
    pub groups: BTreeSet<String>,
    pub policies: BTreeMap<String, Scope>,
    pub is_admin: bool,
    /// The ClusterRoleBinding that makes it an administrator, if nothing else does.
    pub admin_binding: Option<RbacName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Entry,
    AwsAuth { line: usize },
    Creator,
}

impl Grant {
    pub fn of_entry(entry: &AccessEntry<PrincipalRef>) -> Self {
        let generated = || Some(generated_user_name(entry.principal.as_arn()?, entry.kind));
        Self {
            principal: entry.principal.clone(),
            origin: Origin::Entry,
            kind: entry.kind,
            user_name: entry.user_name.clone().or_else(generated),
            groups: entry.groups.clone(),
            policies: entry.policies.clone(),
            is_admin: entry.is_admin(),
            admin_binding: None,
        }
    }

    pub fn of_mapping(mapping: &Mapping) -> Self {
        Self {
            principal: mapping.principal.clone().into(),
            origin: Origin::AwsAuth { line: mapping.line },
            kind: mapping.node_type().unwrap_or(EntryType::Standard),
            user_name: mapping.resolved_user_name(),
            groups: mapping.resolved_groups(),
            policies: BTreeMap::new(),
            is_admin: mapping.is_admin(),
            admin_binding: None,
        }
    }

    pub(crate) fn of_creator(creator: &Principal) -> Self {
        Self {
            principal: creator.clone().into(),
            origin: Origin::Creator,
            kind: EntryType::Standard,
            user_name: None,
            groups: BTreeSet::from([MASTERS.to_owned()]),
            policies: BTreeMap::new(),
            is_admin: true,
            admin_binding: None,
        }
    }

    /// Whether a binding to this user or group holds for its principal.
    pub fn is_subject(&self, subject: &RbacSubject) -> SubjectMatch {
        let names: Vec<&str> = match subject {
            RbacSubject::User(_) => self.user_name.as_deref().into_iter().collect(),
            RbacSubject::Group(_) => {
                // EKS reports the groups of a node's entry, and a plan does not.
                let of_type: &[&str] = match self.origin {
                    Origin::Entry if self.groups.is_empty() => {
                        self.kind.node_groups().unwrap_or(&[])
                    }
                    _ => &[],
                };
                let own = self.groups.iter().map(String::as_str);
                own.chain(of_type.iter().copied())
                    .chain([AUTHENTICATED])
                    .collect()
            }
        };
        let matches = names.into_iter().map(|name| subject.matches(name));
        matches.max().unwrap_or(SubjectMatch::No)
    }

    /// Makes it an administrator if RBAC does in every session. Nobody signs in as a node.
    pub fn with_bindings(mut self, bindings: &AdminBindings) -> Self {
        if !self.is_admin && !self.kind.is_node() {
            self.admin_binding = (bindings.iter())
                .find(|(subject, _)| self.is_subject(subject) == SubjectMatch::Always)
                .map(|(_, binding)| binding.clone());
            self.is_admin = self.admin_binding.is_some();
        }
        self
    }

    /// Its rights, without the username and the Kubernetes groups that come with its type.
    pub fn rights(&self) -> BTreeSet<Right> {
        let mut rights: BTreeSet<Right> = self.policy_rights().map(Right::Policy).collect();
        if self.kind.is_node() {
            rights.insert(Right::JoinAsNodes(self.kind));
        } else {
            rights.insert(Right::SignIn);
            if !self.has_generated_user_name() {
                rights.extend(self.user_name.clone().map(Right::UserName));
            }
        }
        if self.is_admin {
            rights.insert(Right::Administrator);
        }
        rights.extend(self.own_groups().cloned().map(Right::KubernetesGroup));
        rights
    }

    /// Its Kubernetes groups, without `system:masters` and those that come with its type.
    pub fn own_groups(&self) -> impl Iterator<Item = &String> {
        self.groups.iter().filter(|group| !self.is_built_in(group))
    }

    /// Whether it has this right, or a wider one.
    pub fn includes(&self, right: &Right) -> bool {
        match right {
            Right::JoinAsNodes(kind) => self.kind.serves(*kind),
            Right::UserName(name) => self.user_name.as_ref() == Some(name),
            Right::Administrator => self.is_admin,
            Right::KubernetesGroup(group) => self.groups.contains(group),
            Right::Policy(policy) => {
                self.is_admin || self.policy_rights().any(|own| own.includes(policy))
            }
            Right::SignIn => true,
        }
    }

    /// The rights that its principal loses if it has `other` in its place.
    pub fn lost_to(&self, other: &Self) -> BTreeSet<Right> {
        let mut rights: BTreeSet<Right> = self.rights();
        if !self.kind.is_node() {
            // The username that EKS generates holds the role's name.
            let is_secret: bool = self.has_generated_user_name()
                && self.principal.as_arn().is_some_and(Principal::is_hidden);
            rights.extend(
                self.user_name
                    .clone()
                    .filter(|_| !is_secret)
                    .map(Right::UserName),
            );
        }
        rights.retain(|right| !other.includes(right));
        rights
    }

    /// Whether it keeps all that `mapping` gives. An entry replaces its principal's mapping, and
    /// the two are not merged.
    pub fn covers(&self, mapping: &Mapping) -> Result<(), Shortfall> {
        let mapped = Self::of_mapping(mapping);
        let lost: BTreeSet<Right> = if self.principal.key() == mapped.principal.key() {
            mapped.lost_to(self)
        } else {
            BTreeSet::from([Right::SignIn])
        };
        if lost.is_empty() {
            return Ok(());
        }
        Err(Shortfall {
            lost,
            kind: self.kind,
            user_name: self.user_name.clone(),
        })
    }

    /// Whether it is all that `mapping` needs but for the administrator's policy, as an apply that
    /// was killed between the two calls leaves it.
    pub fn is_half_of(&self, mapping: &Mapping) -> bool {
        let lacks_only_the_policy =
            |shortfall: Shortfall| shortfall.lost == BTreeSet::from([Right::Administrator]);
        self.policies.is_empty() && self.covers(mapping).is_err_and(lacks_only_the_policy)
    }

    fn has_generated_user_name(&self) -> bool {
        let principal: Option<&Principal> = self.principal.as_arn();
        self.origin == Origin::Entry
            && self.user_name
                == principal.map(|principal| generated_user_name(principal, self.kind))
    }

    fn is_built_in(&self, group: &str) -> bool {
        match self.kind.node_groups() {
            _ if group == MASTERS => true,
            Some(of_type) => of_type.contains(&group),
            // Nobody but EKS can put an entry in such a group.
            None => self.kind.is_node() && group.starts_with("system:"),
        }
    }

    fn policy_rights(&self) -> impl Iterator<Item = PolicyRight> {
        let policies = self.policies.iter();
        let lesser = policies.filter(|(arn, scope)| !makes_administrator(arn, scope));
        lesser.flat_map(|(arn, scope)| {
            let namespaces: Vec<Option<String>> = match scope {
                Scope::Cluster => vec![None],
                Scope::Namespaces(names) => names.iter().cloned().map(Some).collect(),
            };
            namespaces.into_iter().map(|namespace| PolicyRight {
                name: policy_name(arn).to_owned(),
                namespace,
            })
        })
    }
}

impl AccessEntry {
    pub fn to_planned(&self) -> AccessEntry<PrincipalRef> {
        self.with_principal(self.principal.clone().into())
    }

    /// See [`Grant::covers`].
    pub fn covers(&self, mapping: &Mapping) -> Result<(), Shortfall> {
        Grant::of_entry(&self.to_planned()).covers(mapping)
    }
}

/// What an access entry lacks of an aws-auth mapping.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shortfall {
    pub lost: BTreeSet<Right>,
    /// The entry's type.
    pub kind: EntryType,
    /// The entry's username.
    pub user_name: Option<String>,
}

/// Such as `the username "ops" (it becomes "dev") and the Kubernetes group "oncall"`.
impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |right: &Right| match (right, &self.user_name) {
            (Right::JoinAsNodes(needed), _) => format!(
                "the right to join as a node (the type must be {needed}, not {})",
                self.kind
            ),
            (Right::UserName(old), Some(new)) => {
                format!("the username {old:?} (it becomes {new:?})")
            }
            (Right::UserName(old), None) => format!("the username {old:?}"),
            (Right::Administrator, _) => format!(
                "administrator access ({MASTERS}, or AmazonEKSClusterAdminPolicy on the cluster)"
            ),
            (Right::KubernetesGroup(group), _) => format!("the Kubernetes group {group:?}"),
            (Right::Policy(_), _) => right.to_string(),
            (Right::SignIn, _) => "all access".to_owned(),
        };
        let parts: Vec<String> = self.lost.iter().map(describe).collect();
        f.write_str(&parts.join(" and "))
    }
}
