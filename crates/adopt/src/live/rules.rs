//! Decides which rules of a live security group are the user's.

use std::collections::BTreeMap;

use aws::SecurityGroup;
use model::{CLUSTER_NAME_TAG, Family, GroupFacts, LiveRule, Rule};

use crate::adoption::{Notes, listed};
use crate::writing::{Arguments, FoundRule, free_set_name, rule_set};

/// The AWS Load Balancer Controller and Auto Mode put one of these on the groups that they make.
const CONTROLLER_TAGS: [&str; 2] = ["elbv2.k8s.aws/cluster", "eks:eks-cluster-name"];

pub struct LiveGroup {
    pub details: SecurityGroup,
    pub facts: GroupFacts,
    pub rules: Vec<LiveRule>,
    /// The groups that its rules name, as far as they could be read.
    pub peers: Vec<SecurityGroup>,
}

pub struct AdoptedRules {
    pub arguments: Arguments,
    pub is_empty: bool,
}

/// Why a rule is not declared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Owner<'a> {
    Set(&'a str),
    EksOrController,
    /// Nothing maintains it, but EKS made it and may make it again.
    OpenEgressOfEks,
}

pub fn is_made_by_controller(group: &SecurityGroup) -> bool {
    group.name.starts_with("k8s-elb-")
        || (CONTROLLER_TAGS.iter()).any(|key| group.tags.contains_key(*key))
}

/// A generated name ends in digits that mean nothing, so a `Name` tag is better.
fn short_name(group: &SecurityGroup) -> String {
    match (group.tags.get(CLUSTER_NAME_TAG), group.tags.get("Name")) {
        (Some(cluster), _) => format!("{cluster}_cluster"),
        (None, Some(name)) => name.clone(),
        (None, None) => group.name.clone(),
    }
}

impl LiveGroup {
    pub fn short_name(&self) -> String {
        short_name(&self.details)
    }

    /// A resource would delete the group on destroy, which is not for a VPC's default group, for
    /// EKS's or for another account's.
    pub fn may_be_imported(&self, account: &str) -> bool {
        let owner: &str = self.details.owner_id.as_deref().unwrap_or(account);
        !self.facts.made_by_eks && self.details.name != "default" && owner == account
    }

    fn owner_of<'a>(&self, live: &'a LiveRule) -> Option<Owner<'a>> {
        if let Some(set) = live.owner() {
            Some(Owner::Set(set))
        } else if live.is_maintained_by_others(&self.facts) {
            Some(Owner::EksOrController)
        } else if self.facts.made_by_eks && Family::BOTH.map(Rule::open_egress).contains(&live.rule)
        {
            Some(Owner::OpenEgressOfEks)
        } else {
            None
        }
    }

    pub fn rule_set(&self, notes: &mut Notes) -> AdoptedRules {
        let mut found: Vec<FoundRule> = Vec::new();
        let mut of_others: BTreeMap<Owner<'_>, Vec<&Rule>> = BTreeMap::new();
        for live in &self.rules {
            if let Some(owner) = self.owner_of(live) {
                of_others.entry(owner).or_default().push(&live.rule);
                continue;
            }
            let is_peer = |group: &&SecurityGroup| live.rule.peer.as_group() == Some(&group.id);
            found.push(FoundRule {
                rule: live.rule.clone(),
                description: live.description.clone(),
                name: None,
                peer_name: self.peers.iter().find(is_peer).map(short_name),
                peer_account: None,
            });
        }
        let id = &self.details.id;
        for (owner, rules) in of_others {
            let rules: String = listed(rules);
            notes.left_out.push(match owner {
                Owner::Set(set) => format!("On {id}, the rule set {set:?} owns {rules}."),
                Owner::EksOrController => {
                    format!("On {id}, EKS or a load balancer controller maintains {rules}.")
                }
                Owner::OpenEgressOfEks => format!(
                    "On {id}, EKS created {rules}. To remove this open egress, declare the egress that the nodes need and set exclusive = [\"egress\"]."
                ),
            });
        }
        let set_name: Option<String> = free_set_name(self.rules.iter().filter_map(LiveRule::owner));
        AdoptedRules {
            arguments: rule_set(id, set_name.as_deref(), &found),
            is_empty: found.is_empty(),
        }
    }
}
