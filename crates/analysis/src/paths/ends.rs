//! Finds where the two ends of a path are, and judges what lies between them and their security groups.

use std::collections::BTreeSet;

use ipnet::IpNet;
use model::{
    Addresses, Cluster, Direction, FarEnd, Flow, Known, Network, NetworkEndpoint, Subnet, SubnetId,
    Unknown, Verdict, VpcId,
};

use super::judgement::{Hop, Judgement, Reached};
use super::walk::{End, Walk, walk};

/// The VPC of the caller's subnet, or else of its cluster.
pub fn vpc_of(
    network: &Network,
    caller: &NetworkEndpoint,
    cluster: Option<&Cluster>,
) -> Known<VpcId> {
    let subnet: Option<&Subnet> =
        (caller.subnets.iter().flatten()).find_map(|id| network.subnets.get(id));
    match (subnet.map(|subnet| &subnet.vpc), cluster) {
        (Some(Ok(vpc)), _) => Ok(vpc.clone()),
        (_, Some(cluster)) => cluster.vpc.clone(),
        (Some(Err(unknown)), None) => Err(unknown.clone()),
        (None, None) => Err(Unknown::not_in_inputs("the caller's VPC is not known")),
    }
}

/// An end of a path, once it is known where its addresses lie.
pub enum Party {
    Interfaces(NetworkEndpoint),
    /// Addresses that lie in no one subnet of the inputs, as security groups and as routes see them.
    Outside(NetworkEndpoint, Addresses),
    Internet,
}

impl Party {
    /// VPCs may have the same ranges, so a subnet in that of the path's other end is preferred.
    pub fn at(network: &Network, range: IpNet, other_end: Option<&NetworkEndpoint>) -> Self {
        let holds_it = |(_, subnet): &(&SubnetId, &Subnet)| {
            subnet
                .ranges
                .iter()
                .flatten()
                .any(|own| own.contains(&range))
        };
        let holders: Vec<(&SubnetId, &Subnet)> = network.subnets.iter().filter(holds_it).collect();
        let near_vpc = other_end.and_then(|other| vpc_of(network, other, None).ok());
        let is_near = |(_, subnet): &&(&SubnetId, &Subnet)| {
            near_vpc.is_some() && subnet.vpc.as_ref().ok() == near_vpc.as_ref()
        };
        let is_local: bool = (near_vpc.as_ref().and_then(|id| network.vpcs.get(id)))
            .is_some_and(|vpc| vpc.ranges.known.iter().any(|own| own.contains(&range)));
        let found = match (holders.iter().find(is_near), &holders[..]) {
            (Some(near), _) => Some(near),
            (None, [only]) if !is_local => Some(only),
            _ => None,
        };
        let mut endpoint = NetworkEndpoint {
            ranges: Ok(vec![range]),
            ..NetworkEndpoint::carrying(
                Ok(BTreeSet::new()),
                &Unknown::not_in_inputs("only an IP address or range was given"),
            )
        };
        let Some((id, subnet)) = found else {
            return Self::Outside(endpoint, Addresses::Range(range));
        };
        endpoint.subnets = Ok(BTreeSet::from([(*id).clone()]));
        endpoint.has_public_address = subnet.gives_public_addresses.clone();
        Self::Interfaces(endpoint)
    }

    fn endpoint(&self) -> Option<&NetworkEndpoint> {
        match self {
            Self::Interfaces(endpoint) | Self::Outside(endpoint, _) => Some(endpoint),
            Self::Internet => None,
        }
    }

    fn end<'a>(&'a self, internet: &'a Addresses) -> End<'a> {
        match self {
            Self::Interfaces(endpoint) => End::Interfaces(endpoint),
            Self::Outside(_, addresses) => End::Outside(addresses),
            Self::Internet => End::Outside(internet),
        }
    }
}

pub fn between(network: &Network, source: &Party, destination: &Party, flow: Flow) -> Judgement {
    let internet = Addresses::Internet(flow.family);
    let walk: Walk = walk(
        network,
        source.end(&internet),
        destination.end(&internet),
        flow,
    );
    with_security_groups(
        network,
        source.endpoint(),
        destination.endpoint(),
        walk,
        flow,
    )
}

pub fn between_interfaces(
    network: &Network,
    source: &NetworkEndpoint,
    destination: &NetworkEndpoint,
    flow: Flow,
) -> Judgement {
    let walk: Walk = walk(
        network,
        End::Interfaces(source),
        End::Interfaces(destination),
        flow,
    );
    with_security_groups(network, Some(source), Some(destination), walk, flow)
}

/// An end that is None is the internet.
fn with_security_groups(
    network: &Network,
    source: Option<&NetworkEndpoint>,
    destination: Option<&NetworkEndpoint>,
    walk: Walk,
    flow: Flow,
) -> Judgement {
    let hop = |near: Option<&NetworkEndpoint>,
               direction: Direction,
               far: Option<&NetworkEndpoint>| {
        let judge = |far: Option<&NetworkEndpoint>| {
            Hop::of_interfaces(
                network,
                near?,
                direction,
                far.map_or(FarEnd::Internet, FarEnd::Endpoint),
                flow,
            )
        };
        let direct: Hop = judge(far)?;
        match far {
            Some(far) if walk.may_lose_security_groups && direct.verdict == Verdict::Allowed => {
                let security_groups = Err(Unknown::unreadable(
                    "a rule that names a security group may not match traffic that crosses a NAT gateway, a transit gateway or an appliance",
                ));
                judge(Some(&NetworkEndpoint {
                    security_groups,
                    ..far.clone()
                }))
            }
            _ => Some(direct),
        }
    };
    let hops = [
        hop(source, Direction::Egress, destination),
        hop(destination, Direction::Ingress, source),
    ];
    Judgement {
        hops: hops.into_iter().flatten().collect(),
        reached: if destination.is_some() {
            Reached::Destination
        } else {
            Reached::Internet
        },
        walk,
    }
}
