//! `subnet-capacity`: a subnet has too few addresses for the control plane or for its nodes.

use std::collections::{BTreeMap, BTreeSet};

use model::{Cluster, Family, Known, Network, NodePool, Subnet, SubnetId};

use super::closed_paths::report_unplaced_nodes;
use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "subnet-capacity",
        highest_severity: Severity::Error,
        meaning: "A subnet has too few addresses for the control plane or the nodes.",
    },
    run,
};

/// EKS asks for this many free addresses in each of a cluster's subnets.
const FOR_THE_CONTROL_PLANE: u32 = 6;
/// An upgrade takes up to this many, in two of the subnets.
const FOR_AN_UPGRADE: u32 = 5;
/// The VPC CNI fills a node's first interface at once. On `t3.medium`, the default, that takes this many.
const FOR_A_SMALL_NODE: u64 = 6;
const QUESTION: &str = "the subnets have enough addresses for the nodes";

fn run(context: &Context<'_>, findings: &mut Findings) {
    if !context.after.network.subnets.is_empty() {
        report_unplaced_nodes(context, findings, QUESTION);
    }
    for cluster in &context.clusters {
        check_control_plane(cluster, findings);
        let mut by_subnets: BTreeMap<&BTreeSet<SubnetId>, Vec<&NodePool>> = BTreeMap::new();
        for pool in cluster.cluster.pools() {
            // Without the subnets in the inputs, the size decides nothing.
            let subject = Subject::of(&pool.provenance);
            if pool.size.is_ok()
                && !cluster.network.subnets.is_empty()
                && let Some(subnets) = findings.known(&pool.placement.subnets, &subject, QUESTION)
            {
                by_subnets.entry(subnets).or_default().push(pool);
            } else if pool
                .placement
                .subnets
                .iter()
                .flatten()
                .any(|id| cluster.network.subnets.contains_key(id))
            {
                findings.known(&pool.size, &subject, QUESTION);
            }
        }
        for (subnets, pools) in by_subnets {
            check_nodes(cluster, subnets, &pools, findings);
        }
    }
}

fn check_control_plane(context: &ClusterContext<'_>, findings: &mut Findings) {
    let cluster: &Cluster = context.cluster;
    let is_upgraded: bool = context.earlier.is_some_and(|earlier| {
        matches!((&earlier.cluster.minor_version, &cluster.minor_version), (Ok(old), Ok(new)) if old != new)
    });
    let subnets = cluster
        .subnets
        .iter()
        .flatten()
        .flat_map(|id| context.network.subnet(id));
    let short: Vec<(&Subnet, u32)> = subnets
        .filter_map(|subnet| Some((subnet, subnet.free_addresses.clone().ok()?)))
        .filter(|(_, free)| *free < FOR_THE_CONTROL_PLANE)
        .collect();
    if short.is_empty() {
        return;
    }
    let too_full: usize = short
        .iter()
        .filter(|(_, free)| *free < FOR_AN_UPGRADE)
        .count();
    let with_room: usize = cluster.subnets.as_ref().map_or(0, BTreeSet::len) - too_full;
    let is_refused: bool = cluster.is_new() || (is_upgraded && with_room < 2);
    let message: String = format!(
        "EKS needs {FOR_THE_CONTROL_PLANE} free addresses in each subnet of cluster {}, to create or upgrade the cluster.",
        cluster.label()
    );
    let evidence = short
        .iter()
        .map(|(subnet, free)| Evidence::SubnetAddresses {
            subnet: subnet.provenance.address.clone(),
            count: *free,
            are_free: true,
        });
    let fix =
        Fix::advice("Free some addresses, or give the control plane small subnets of its own.");
    findings
        .add(context.subject(), message, fix)
        .caused_by("vpc_config.subnet_ids")
        .because(evidence)
        .only_warns_if(!is_refused);
}

/// `pools` are those that have exactly these subnets.
fn check_nodes(
    context: &ClusterContext<'_>,
    ids: &BTreeSet<SubnetId>,
    pools: &[&NodePool],
    findings: &mut Findings,
) {
    let Some(subject) =
        Subject::of_parts([pools.iter().map(|pool| pool.provenance.clone()).collect()])
    else {
        return;
    };
    let are_all_new: bool = pools.iter().all(|pool| pool.is_new) && context.cluster.is_new();
    let room: Known<Vec<(&Subnet, u32, bool)>> = ids
        .iter()
        .map(|id| room_in(context.network, id, are_all_new))
        .collect();
    let Some(room) = findings.known(&room, &subject, QUESTION) else {
        return;
    };
    let addresses: u64 = room.iter().map(|(_, count, _)| u64::from(*count)).sum();
    let sizes = || pools.iter().flat_map(|pool| &pool.size);
    let wanted: u64 = sizes().map(|size| u64::from(size.wanted)).sum();
    let maximum: u64 = sizes().map(|size| u64::from(size.maximum)).sum();
    let nodes: String = listed(pools, NAMES_IN_A_SENTENCE);
    // The pods of an IPv6 cluster take no IPv4 address of the subnet.
    let message: String = if wanted > addresses {
        format!("The subnets of {nodes} have {addresses} addresses, too few for {wanted} nodes.")
    } else if context.cluster.family != Ok(Family::V6) && wanted * FOR_A_SMALL_NODE > addresses {
        format!(
            "The subnets of {nodes} have {addresses} addresses for {wanted} nodes. The VPC CNI \
             takes about {FOR_A_SMALL_NODE} or more for each node, so pods will lack addresses \
             unless they have subnets of their own."
        )
    } else if maximum > addresses {
        format!(
            "The subnets of {nodes} have {addresses} addresses, too few to scale up to {maximum} nodes."
        )
    } else {
        return;
    };
    let evidence = room
        .iter()
        .map(|(subnet, count, are_free)| Evidence::SubnetAddresses {
            subnet: subnet.provenance.address.clone(),
            count: *count,
            are_free: *are_free,
        });
    let fix = Fix::advice(
        "Use larger subnets or fewer nodes. If the VPC is full, add a secondary CIDR block.",
    );
    findings
        .add(subject, message, fix)
        .because(evidence)
        .only_warns_if(wanted <= addresses);
}

/// The subnet, its addresses for the nodes, and whether those are only the free ones. Nodes that
/// exist, or that a plan replaces, already hold some of the others.
fn room_in<'n>(
    network: &'n Network,
    id: &SubnetId,
    are_all_new: bool,
) -> Known<(&'n Subnet, u32, bool)> {
    let subnet: &Subnet = network.subnet(id)?;
    match subnet.free_addresses {
        Ok(free) if are_all_new => Ok((subnet, free, true)),
        _ => Ok((subnet, subnet.capacity()?, false)),
    }
}
