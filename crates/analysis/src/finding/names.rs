//! Security groups and rules under the names that a user knows, so that a finding needs no inventory.

use model::{GroupRule, Network, Peer, Rule, SecurityGroupId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupName {
    pub id: SecurityGroupId,
    pub origin: GroupOrigin,
    /// How the configuration refers to its id. None if only the id itself will do.
    pub expression: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GroupOrigin {
    /// With the address of its resource or data source, or with its id.
    Address(String),
    /// With the address of its cluster or node group.
    MadeByEksFor(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NamedRule {
    pub group: GroupName,
    pub rule: Rule,
    pub peer: PeerName,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PeerName {
    Group(GroupName),
    /// A range or a prefix list.
    Addresses(Peer),
}

impl PeerName {
    pub fn of(network: &Network, peer: &Peer) -> Self {
        match peer {
            Peer::Group(id) => Self::Group(GroupName::of(network, id)),
            Peer::Cidr(_) | Peer::PrefixList(_) => Self::Addresses(peer.clone()),
        }
    }

    pub fn as_group(&self) -> Option<&GroupName> {
        match self {
            Self::Group(group) => Some(group),
            Self::Addresses(_) => None,
        }
    }
}

impl GroupName {
    /// That of its resource, or of the resource that EKS makes it for. It is the id if there is neither.
    pub fn address(&self) -> &str {
        let (GroupOrigin::Address(address) | GroupOrigin::MadeByEksFor(address)) = &self.origin;
        address
    }

    pub fn of(network: &Network, id: &SecurityGroupId) -> Self {
        let group = network.security_groups.get(id);
        Self {
            id: id.clone(),
            origin: match group {
                Some(group) if group.is_made_by_eks => {
                    GroupOrigin::MadeByEksFor(group.provenance.address.clone())
                }
                Some(group) => GroupOrigin::Address(group.provenance.address.clone()),
                None => GroupOrigin::Address(id.to_string()),
            },
            expression: group.and_then(|group| group.expression.clone()),
        }
    }
}

impl NamedRule {
    pub fn of(network: &Network, rule: &GroupRule) -> Self {
        Self::on(network, &rule.group, &rule.rule)
    }

    pub fn on(network: &Network, group: &SecurityGroupId, rule: &Rule) -> Self {
        Self {
            group: GroupName::of(network, group),
            rule: rule.clone(),
            peer: PeerName::of(network, &rule.peer),
        }
    }
}
