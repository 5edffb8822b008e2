//! What EKS asks of the subnets of node groups and Fargate profiles.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    Addresses, EntryType, Family, Known, Network, NodeKind, NodePool, Route, RouteChoice, Subnet,
    Target,
};

use super::{described, names, with_fault};
use crate::checks::context::ClusterContext;
use crate::checks::findings::Findings;
use crate::finding::fix::Fix;
use crate::finding::subject::Subject;
use crate::layer::Layer;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    NoPublicAddresses,
    FargateInPublicSubnet,
    NoIpv6Addresses,
    WindowsWithIpv6,
}

pub fn check(context: &ClusterContext<'_>, findings: &mut Findings) {
    let mut by_fault: BTreeMap<Fault, (Vec<&NodePool>, Vec<&Subnet>)> = BTreeMap::new();
    for pool in context.cluster.pools() {
        let subject = Subject::of(&pool.provenance);
        let subnets: Vec<&Subnet> =
            described(context.network, &pool.placement.subnets, &subject, findings)
                .unwrap_or_default();
        for fault in [
            Fault::NoPublicAddresses,
            Fault::FargateInPublicSubnet,
            Fault::NoIpv6Addresses,
        ] {
            let faulty: Vec<&Subnet> = with_fault(&subnets, &subject, findings, |subnet| {
                has_fault(context, pool, subnet, fault)
            });
            if !faulty.is_empty() {
                let (pools, subnets) = by_fault.entry(fault).or_default();
                pools.push(pool);
                subnets.extend(faulty);
            }
        }
        if context.cluster.family == Ok(Family::V6) && pool.entry_type == EntryType::Ec2Windows {
            by_fault
                .entry(Fault::WindowsWithIpv6)
                .or_default()
                .0
                .push(pool);
        }
    }
    for (fault, (pools, subnets)) in by_fault {
        report(context, fault, &pools, &subnets, findings);
    }
}

fn has_fault(
    context: &ClusterContext<'_>,
    pool: &NodePool,
    subnet: &Subnet,
    fault: Fault,
) -> Known<bool> {
    let not = |setting: &Known<bool>| setting.clone().map(|is_on| !is_on);
    let conditions: Vec<Known<bool>> = match fault {
        Fault::NoPublicAddresses if pool.kind == NodeKind::ManagedNodeGroup => vec![
            is_public(context.network, subnet),
            not(&subnet.gives_public_addresses),
            pool.launch
                .asks_for_public_address
                .clone()
                .map(|asks| asks.is_none()),
        ],
        Fault::FargateInPublicSubnet if pool.is_fargate() => {
            vec![is_public(context.network, subnet)]
        }
        // The cluster's own finding covers a subnet that has no IPv6 range at all.
        Fault::NoIpv6Addresses
            if context.cluster.family == Ok(Family::V6) && pool.kind != NodeKind::Pods =>
        {
            let is_of_cluster: bool = (context.cluster.subnets.iter().flatten()).any(|id| {
                context
                    .network
                    .subnets
                    .get(id)
                    .is_some_and(|own| std::ptr::eq(own, subnet))
            });
            vec![
                not(&subnet.gives_ipv6_addresses),
                Ok(!(is_of_cluster && context.cluster.is_new() && subnet.has_ipv6 == Ok(false))),
            ]
        }
        _ => vec![Ok(false)],
    };
    if conditions.contains(&Ok(false)) {
        return Ok(false);
    }
    conditions
        .into_iter()
        .find(Result::is_err)
        .unwrap_or(Ok(true))
}

/// Whether the subnet's default route leads to an internet gateway.
fn is_public(network: &Network, subnet: &Subnet) -> Known<bool> {
    let table = match network.route_table_of(subnet) {
        Err(unknown) if !Layer::Routes.is_examined_despite(network, &unknown) => return Ok(false),
        table => table?,
    };
    let choice: RouteChoice<'_> = table.choose(network, &Addresses::Internet(Family::V4));
    let targets: BTreeSet<&Target> = choice.routes.iter().map(|route| &route.target).collect();
    match targets.first() {
        Some(Target::Unknown(unknown)) => Err(unknown.clone()),
        Some(target) => Ok(targets.len() == 1 && matches!(target, Target::InternetGateway(_))),
        None => {
            let may_be_default =
                |route: &&Route| matches!(route.target, Target::InternetGateway(_));
            let hidden = table
                .routes
                .iter()
                .filter(may_be_default)
                .find_map(|route| route.unknown.clone());
            hidden.map_or(Ok(false), Err)
        }
    }
}

fn report(
    context: &ClusterContext<'_>,
    fault: Fault,
    pools: &[&NodePool],
    subnets: &[&Subnet],
    findings: &mut Findings,
) {
    let (nodes, subnet_names) = (listed(pools, NAMES_IN_A_SENTENCE), names(subnets));
    let (message, advice): (String, &str) = match fault {
        Fault::NoPublicAddresses => (
            format!(
                "The default route of {subnet_names} leads to an internet gateway, but map_public_ip_on_launch is off. So {nodes} cannot start there."
            ),
            "Put the nodes in private subnets with a NAT gateway, or set map_public_ip_on_launch = true.",
        ),
        Fault::FargateInPublicSubnet => (
            format!(
                "The default route of {subnet_names} leads to an internet gateway. EKS accepts only private subnets for {nodes}."
            ),
            "Give the Fargate profile subnets that route to a NAT gateway, or that have VPC endpoints.",
        ),
        Fault::NoIpv6Addresses => (
            format!(
                "In an IPv6 cluster, {nodes} must get IPv6 addresses. assign_ipv6_address_on_creation is off in {subnet_names}."
            ),
            "Give each subnet an ipv6_cidr_block, and set assign_ipv6_address_on_creation = true.",
        ),
        Fault::WindowsWithIpv6 => (
            format!("An IPv6 cluster cannot have Windows nodes, but {nodes} would run Windows."),
            "Run Windows nodes in an IPv4 cluster.",
        ),
    };
    // A launch template can ask for IPv6 addresses itself, and that is not read.
    let may_ask_itself =
        |pool: &&NodePool| matches!(pool.kind, NodeKind::AutoScalingGroup | NodeKind::Instances);
    let subject: Subject = Subject::of_each(pools.iter().map(|pool| &pool.provenance))
        .unwrap_or_else(|| context.subject());
    findings
        .add(
            subject.affecting(subnets.iter().map(|subnet| &subnet.provenance)),
            message,
            Fix::advice(advice),
        )
        .caused_by(match fault {
            Fault::WindowsWithIpv6 => "ami_type",
            _ => "subnet_ids",
        })
        .only_warns_if(match fault {
            Fault::NoIpv6Addresses => pools.iter().all(may_ask_itself),
            // EKS looks at the routes only when it creates a profile, and endpoints may serve its pods.
            Fault::FargateInPublicSubnet => pools.iter().all(|pool| !pool.is_new),
            Fault::NoPublicAddresses | Fault::WindowsWithIpv6 => false,
        });
}
