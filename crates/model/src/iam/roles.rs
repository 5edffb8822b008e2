//! IAM roles with their policies, and whether a role may take an action.

use std::collections::BTreeMap;
use std::fmt;

use super::managed_policies::{is_in_table, managed_policy_allows};
use crate::{
    Caller, Collection, Decision, Known, Policy, PrincipalKey, PrincipalRef, Provenance, Unknown,
    any_holds,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Iam {
    /// A role that is not here is made elsewhere.
    pub roles: BTreeMap<PrincipalKey, Role>,
    /// The managed policies whose documents an input holds.
    pub policies: BTreeMap<PolicyId, Known<Policy>>,
    /// The policies that could be on any role, each with the reason.
    pub policies_without_role: Vec<(RolePolicy, Unknown)>,
    /// Whether an input has an OIDC provider, without which no pod gets a role by IRSA.
    pub has_oidc_provider: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    pub provenance: Provenance,
    pub principal: PrincipalRef,
    pub trust: Known<Policy>,
    pub boundary: Known<Option<PolicyId>>,
    pub policies: Collection<Vec<RolePolicy>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PolicyId {
    /// The path and name of one of AWS's policies, which are the same in every partition.
    Aws(String),
    /// The ARN of a customer's policy, or the expression for it.
    Customer(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RolePolicy {
    Attached(Known<PolicyId>),
    Inline {
        /// None if it is not known yet.
        name: Option<String>,
        /// The address of the resource that holds it.
        declared_by: String,
        policy: Known<Policy>,
    },
}

/// Why a role may not take an action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    NoPolicyAllows,
    /// With what a user knows the policy by.
    DeniedBy(String),
    OutsideBoundary(PolicyId),
}

impl PolicyId {
    /// The end of an ARN is enough for one of AWS's policies.
    pub fn of_arn(arn: &str) -> Self {
        match arn.split_once(":aws:policy/") {
            Some((_, name)) => Self::Aws(name.to_owned()),
            None => Self::Customer(arn.to_owned()),
        }
    }

    /// Whether eksward knows what it allows without its document.
    pub fn is_built_in(&self) -> bool {
        matches!(self, Self::Aws(name) if is_in_table(name))
    }
}

impl fmt::Display for PolicyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Aws(text) | Self::Customer(text)) = self;
        f.write_str(text)
    }
}

impl Role {
    /// Those that are known to be attached, and its boundary.
    pub fn managed_policies(&self) -> impl Iterator<Item = &PolicyId> {
        let attached = self.policies.known.iter().filter_map(RolePolicy::attached);
        attached.chain(self.boundary.iter().flatten())
    }
}

impl RolePolicy {
    /// Returns None for an inline policy, and for one that is not known.
    pub fn attached(&self) -> Option<&PolicyId> {
        match self {
            Self::Attached(id) => id.as_ref().ok(),
            Self::Inline { .. } => None,
        }
    }

    fn label(&self) -> String {
        match self {
            Self::Attached(Ok(id)) => id.to_string(),
            Self::Attached(Err(_)) => "an attached policy".to_owned(),
            Self::Inline { declared_by, .. } => format!("an inline policy of {declared_by}"),
        }
    }
}

impl Iam {
    /// A configuration may spell out the ARN of a role that it is about to create.
    pub fn role(&self, principal: &PrincipalRef) -> Option<&Role> {
        let twin = || {
            let mut roles = self.roles.values();
            roles.find(|role| role.principal.is_planned_twin_of(principal))
        };
        self.roles.get(&principal.key()).or_else(twin)
    }

    /// Gives None if the role may take the action, as far as its own policies go.
    pub fn lack(&self, role: &Role, caller: &Caller, action: &str) -> Known<Option<Lack>> {
        let decide = |policy: &RolePolicy| self.decide(policy, caller, action);
        let mut decisions: Vec<Decision> = Vec::new();
        for policy in &role.policies.known {
            match decide(policy) {
                Decision::Denies => return Ok(Some(Lack::DeniedBy(policy.label()))),
                other => decisions.push(other),
            }
        }
        let unlisted = role.policies.unknown.iter().cloned().map(Err);
        let unplaced = (self.policies_without_role.iter())
            .filter(|(policy, _)| decide(policy).has_allow() != Ok(false))
            .map(|(_, unknown)| Err(unknown.clone()));
        let allows = decisions.iter().map(Decision::has_allow);
        let is_allowed: Known<bool> = any_holds(allows.chain(unlisted).chain(unplaced));
        if is_allowed == Ok(false) {
            return Ok(Some(Lack::NoPolicyAllows));
        }
        if let Some(boundary) = role.boundary.clone()?
            && !(self.decide_by_id(&boundary, caller, action)).is_allowed()?
        {
            return Ok(Some(Lack::OutsideBoundary(boundary)));
        }
        is_allowed?;
        for decision in decisions {
            if let Decision::MayDeny { unknown, .. } = decision {
                return Err(unknown);
            }
        }
        Ok(None)
    }

    /// Returns None if it is known what the policy allows.
    pub fn why_unread(&self, id: &PolicyId) -> Option<Unknown> {
        match self.policies.get(id) {
            _ if id.is_built_in() => None,
            Some(policy) => policy.as_ref().err().cloned(),
            None => Some(not_in_inputs(id)),
        }
    }

    fn decide(&self, policy: &RolePolicy, caller: &Caller, action: &str) -> Decision {
        match policy {
            RolePolicy::Attached(Ok(id)) => self.decide_by_id(id, caller, action),
            RolePolicy::Attached(Err(unknown)) => Decision::MayAllow(unknown.clone()),
            RolePolicy::Inline { policy, .. } => decide_if_known(policy, caller, action),
        }
    }

    fn decide_by_id(&self, id: &PolicyId, caller: &Caller, action: &str) -> Decision {
        let in_table: Option<bool> = match id {
            PolicyId::Aws(name) => managed_policy_allows(name, action),
            PolicyId::Customer(_) => None,
        };
        match (in_table, self.policies.get(id)) {
            (Some(true), ..) => Decision::Allows,
            (Some(false), ..) => Decision::Silent,
            (None, Some(policy)) => decide_if_known(policy, caller, action),
            (None, None) => Decision::MayAllow(not_in_inputs(id)),
        }
    }
}

fn not_in_inputs(id: &PolicyId) -> Unknown {
    Unknown::not_in_inputs(format!("eksward cannot see the policy {id}"))
}

fn decide_if_known(policy: &Known<Policy>, caller: &Caller, action: &str) -> Decision {
    match policy {
        Ok(policy) => policy.decide(caller, action),
        Err(unknown) => Decision::MayAllow(unknown.clone()),
    }
}
