//! A cluster's roles and bindings, as far as the inputs show them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::access_policies::{ADMIN_POLICY, EDIT_POLICY, VIEW_POLICY, access_policy_rules};
use super::rule::{ApiRequest, RbacRule};
use super::subject::RbacSubject;
use crate::access::entry::CLUSTER_ADMIN_POLICY;
use crate::{Collection, Known, MASTERS, Provenance, Unknown, all_hold, any_holds, holds_for};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rbac {
    pub roles: BTreeMap<RbacName, RbacRole>,
    pub bindings: BTreeMap<RbacName, RbacBinding>,
    pub extent: RbacExtent,
}

/// How much of a cluster's RBAC is there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RbacExtent {
    /// Only what a configuration declares, which may be nothing.
    #[default]
    Declared,
    /// The same, and the cluster's own could not be read.
    Unread(Unknown),
    /// Every binding, by the user's word. The roles that Kubernetes makes may be missing.
    Manifests,
    /// Every role and binding.
    Cluster,
}

/// With no namespace, it names a ClusterRole or a ClusterRoleBinding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RbacName {
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RbacRole {
    pub rules: Collection<Vec<RbacRule>>,
    pub labels: BTreeMap<String, String>,
    /// It gets the rules of the ClusterRoles that any of these selects.
    pub aggregates: Vec<LabelSelector>,
    pub is_from_cluster: bool,
}

/// It selects what meets all of its requirements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelSelector(pub Vec<LabelRequirement>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelRequirement {
    pub key: String,
    /// None for any value.
    pub values: Option<BTreeSet<String>>,
    pub is_negated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RbacBinding {
    pub provenance: Provenance,
    /// The namespace in which it holds, or None for all. It is not known if its cluster is not.
    pub scope: Known<Option<String>>,
    pub role: Known<RbacName>,
    pub subjects: Collection<BTreeSet<RbacSubject>>,
}

/// The users and groups that a ClusterRoleBinding lets do anything, each with that binding's name.
pub type AdminBindings = BTreeMap<RbacSubject, RbacName>;

impl RbacName {
    pub fn new(namespace: Option<&str>, name: &str) -> Self {
        Self {
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
        }
    }

    /// Such as `ClusterRole view` or `Role shop/reader`.
    pub fn as_role(&self) -> String {
        self.with_kind("Role")
    }

    pub fn as_binding(&self) -> String {
        self.with_kind("RoleBinding")
    }

    fn with_kind(&self, kind: &str) -> String {
        match self.namespace {
            Some(_) => format!("{kind} {self}"),
            None => format!("Cluster{kind} {self}"),
        }
    }
}

impl fmt::Display for RbacName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl LabelRequirement {
    pub fn equal(key: &str, value: &str) -> Self {
        Self {
            key: key.to_owned(),
            values: Some(BTreeSet::from([value.to_owned()])),
            is_negated: false,
        }
    }

    /// One of `matchExpressions`. Returns None for an operator that Kubernetes does not have.
    pub fn of_expression(key: &str, operator: &str, values: BTreeSet<String>) -> Option<Self> {
        let (values, is_negated) = match operator {
            "In" => (Some(values), false),
            "NotIn" => (Some(values), true),
            "Exists" => (None, false),
            "DoesNotExist" => (None, true),
            _ => return None,
        };
        Some(Self {
            key: key.to_owned(),
            values,
            is_negated,
        })
    }
}

impl LabelSelector {
    fn selects(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|required| {
            let is_listed =
                |value: &String| (required.values.as_ref()).is_none_or(|own| own.contains(value));
            labels.get(&required.key).is_some_and(is_listed) != required.is_negated
        })
    }
}

impl Rbac {
    pub fn unread(unknown: Unknown) -> Self {
        Self {
            extent: RbacExtent::Unread(unknown),
            ..Self::default()
        }
    }

    /// Why the cluster may have further bindings. None if it has no others.
    pub fn why_incomplete(&self) -> Option<Unknown> {
        match &self.extent {
            RbacExtent::Cluster | RbacExtent::Manifests => None,
            RbacExtent::Unread(unknown) => Some(unknown.clone()),
            RbacExtent::Declared => Some(Unknown::not_in_inputs(
                "the cluster's own RBAC bindings were not read",
            )),
        }
    }

    /// Whether the binding lets its subjects make this request.
    pub fn allows(&self, binding: &RbacBinding, request: &ApiRequest) -> Known<bool> {
        let is_in_scope = |scope: &Option<String>| scope.is_none() || *scope == request.namespace;
        all_hold([
            holds_for(&binding.scope, is_in_scope),
            self.gives_rule(binding, &|rule| rule.allows(request)),
        ])
    }

    /// Whether the binding lets its subjects do anything anywhere.
    pub fn makes_administrators(&self, name: &RbacName, binding: &RbacBinding) -> Known<bool> {
        if name.namespace.is_some() {
            return Ok(false);
        }
        all_hold([
            self.gives_rule(binding, &RbacRule::allows_everything),
            holds_for(&binding.scope, Option::is_none),
        ])
    }

    /// The subjects that every cluster binds are left out: `system:masters`, and EKS's own users.
    pub fn admin_bindings(&self) -> AdminBindings {
        let mut found = AdminBindings::new();
        for (name, binding) in &self.bindings {
            if self.makes_administrators(name, binding) == Ok(true) {
                let subjects = (binding.subjects.known.iter()).filter(|subject| {
                    subject.name() != MASTERS && !subject.name().starts_with("eks:")
                });
                for subject in subjects {
                    found.entry(subject.clone()).or_insert_with(|| name.clone());
                }
            }
        }
        found
    }

    fn gives_rule(&self, binding: &RbacBinding, test: &dyn Fn(&RbacRule) -> bool) -> Known<bool> {
        let name: &RbacName = binding.role.as_ref().map_err(Clone::clone)?;
        let has_rule = |rules: &Collection<Vec<RbacRule>>| {
            let unknown = rules.unknown.iter().cloned().map(Err);
            any_holds(unknown.chain([Ok(rules.known.iter().any(test))]))
        };
        match self.roles.get_key_value(name) {
            Some(role) => any_holds(self.with_aggregated(role).map(|role| has_rule(&role.rules))),
            None => has_rule(&self.rules_of_missing_role(name)),
        }
    }

    /// The role, and those whose rules Kubernetes copies into it. Between two roles that were read from
    /// the cluster it has done so already.
    fn with_aggregated<'a>(
        &'a self,
        (name, role): (&'a RbacName, &'a RbacRole),
    ) -> impl Iterator<Item = &'a RbacRole> {
        let mut found: BTreeMap<&RbacName, &RbacRole> = BTreeMap::from([(name, role)]);
        let mut pending: Vec<&RbacRole> = vec![role];
        while let Some(role) = pending.pop() {
            for selector in &role.aggregates {
                for (name, other) in &self.roles {
                    if name.namespace.is_none()
                        && !(role.is_from_cluster && other.is_from_cluster)
                        && selector.selects(&other.labels)
                        && found.insert(name, other).is_none()
                    {
                        pending.push(other);
                    }
                }
            }
        }
        found.into_values()
    }

    /// Kubernetes's `admin`, `edit` and `view` have at least the rules of the access policies that are
    /// modelled on them. Any chart may add to those three.
    fn rules_of_missing_role(&self, name: &RbacName) -> Collection<Vec<RbacRule>> {
        if self.extent == RbacExtent::Cluster {
            return Collection::default();
        }
        let policy: Option<&str> = match (&name.namespace, name.name.as_str()) {
            (None, "cluster-admin") => Some(CLUSTER_ADMIN_POLICY),
            (None, "admin") => Some(ADMIN_POLICY),
            (None, "edit") => Some(EDIT_POLICY),
            (None, "view") => Some(VIEW_POLICY),
            _ => None,
        };
        Collection {
            known: policy.and_then(access_policy_rules).unwrap_or_default(),
            unknown: vec![Unknown::not_in_inputs(format!(
                "eksward cannot see {}",
                name.as_role()
            ))],
        }
    }
}
