//! A security group: its rules, how complete they are, and which resources write them.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    ClusterName, Collection, Direction, InputKind, Known, PendingRule, Provenance, Rule, Unknown,
};

pub const KARPENTER_TAG: &str = "karpenter.sh/discovery";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecurityGroup {
    /// For a group that EKS makes, this is its cluster or node group.
    pub provenance: Provenance,
    pub is_made_by_eks: bool,
    /// How the configuration refers to its id. None if only the id itself will do.
    pub expression: Option<String>,
    /// The clusters whose `kubernetes.io/cluster/` tag it has.
    pub cluster_tags: Known<BTreeSet<ClusterName>>,
    /// Whether it has the tag by which Karpenter finds the security groups for its nodes.
    pub is_for_karpenter: bool,
    /// Every rule that is in force.
    pub rules: Collection<BTreeSet<Rule>, UnknownRule>,
    /// The rules that a resource declares. A rule is here twice if two resources declare it.
    pub declared_rules: Vec<DeclaredRule>,
    /// The rules that exist whatever the configuration declares, and which input shows that.
    pub existing_rules: BTreeMap<Rule, InputKind>,
    /// The directions in which some resource revokes the rules that it does not list.
    pub owned_directions: BTreeSet<Direction>,
    pub conflicts: Vec<OwnerConflict>,
    /// The quota that a rule set on it states.
    pub rule_quota: Option<u32>,
}

/// One or more rules that a group may have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnknownRule {
    /// The parts that are known.
    pub shape: PendingRule,
    /// False if it stands for any number of rules, as a list that is wholly unknown does.
    pub is_single: bool,
    /// None if it stands for rules that something outside the inputs may have made.
    pub declared_by: Option<Provenance>,
    /// None unless it is written out as a rule.
    pub style: Option<RuleStyle>,
    pub unknown: Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredRule {
    pub provenance: Provenance,
    pub rule: Rule,
    pub style: RuleStyle,
    /// Whether the plan will ask EC2 to create it.
    pub is_new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleStyle {
    /// An `ingress` or `egress` block of `aws_security_group`.
    Inline,
    /// A resource of hashicorp/aws that holds one rule.
    Separate,
    /// `eksward_security_group_rules`.
    Set,
}

/// `owner` revokes the rules that it does not list, and `writer` creates such a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnerConflict {
    pub owner: Provenance,
    pub owner_style: RuleStyle,
    pub writer: Provenance,
    pub direction: Direction,
    /// Some if the owner may turn out to spare the rule.
    pub unknown: Option<Unknown>,
}

impl UnknownRule {
    /// Any number of rules in one direction that no resource of the inputs declares.
    pub fn made_elsewhere(direction: Direction, unknown: Unknown) -> Self {
        Self {
            shape: PendingRule {
                direction: Some(direction),
                ..PendingRule::default()
            },
            is_single: false,
            declared_by: None,
            style: None,
            unknown,
        }
    }
}

impl SecurityGroup {
    /// A group with no rules and no cluster's tag.
    pub fn empty(provenance: Provenance) -> Self {
        Self {
            provenance,
            is_made_by_eks: false,
            expression: None,
            cluster_tags: Ok(BTreeSet::new()),
            is_for_karpenter: false,
            rules: Collection::default(),
            declared_rules: Vec::new(),
            existing_rules: BTreeMap::new(),
            owned_directions: BTreeSet::new(),
            conflicts: Vec::new(),
            rule_quota: None,
        }
    }

    /// A group whose rules and tags no input shows.
    pub fn managed_elsewhere(provenance: Provenance) -> Self {
        let unknown = Unknown::not_in_inputs("the security group is not managed here");
        let mut group = Self::empty(provenance);
        group.rules.unknown = Direction::BOTH
            .map(|direction| UnknownRule::made_elsewhere(direction, unknown.clone()))
            .into();
        group.cluster_tags = Err(unknown);
        group
    }

    /// The reason why nothing is known of a group that the network lacks.
    pub fn only_named() -> Unknown {
        Unknown::not_in_inputs("eksward has only the id of the security group")
    }
}
