//! What EKS asks of the public endpoint's ranges, the service range, and the ranges of hybrid nodes.

use ipnet::IpNet;
use model::{Cluster, Destination, PublicEndpoint, Route, Target, overlaps};

use super::QUESTION;
use crate::checks::context::ClusterContext;
use crate::checks::findings::Findings;
use crate::finding::fix::Fix;
use crate::refusals::{Basis, Refusals, cluster as rules};

const SERVICE_RANGE: &str = "kubernetes_network_config.service_ipv4_cidr";

pub fn check(context: &ClusterContext<'_>, findings: &mut Findings) {
    let cluster: &Cluster = context.cluster;
    let of_vpc: &[IpNet] = context
        .network
        .vpc(&cluster.vpc)
        .map_or(&[], |vpc| &vpc.ranges.known);
    check_endpoints(context, findings);
    let service_range: Option<IpNet> = cluster.service_range.clone().ok().flatten();
    // EKS has accepted the ranges that a cluster already has.
    if cluster.is_new()
        && findings
            .known(&cluster.service_range, &context.subject(), QUESTION)
            .is_some()
    {
        service_range.inspect(|range| check_service_range(context, *range, of_vpc, findings));
    }
    service_range.inspect(|range| check_hidden_routes(context, *range, findings));

    let remote = |cluster: &Cluster| {
        (
            cluster.remote_node_ranges.clone(),
            cluster.remote_pod_ranges.clone(),
        )
    };
    if cluster.is_new()
        || context
            .earlier
            .is_some_and(|earlier| remote(earlier.cluster) != remote(cluster))
    {
        let taken: Vec<IpNet> = of_vpc.iter().copied().chain(service_range).collect();
        check_remote_ranges(context, &taken, findings);
    }
}

fn check_service_range(
    context: &ClusterContext<'_>,
    range: IpNet,
    of_vpc: &[IpNet],
    findings: &mut Findings,
) {
    let mut refusals: Refusals = rules::of_service_range(&range, &context.cluster.family);
    let is_refused: bool = (refusals.found.iter()).any(|own| own.basis == Basis::Documented);
    if !is_refused && let Some(own) = of_vpc.iter().find(|own| overlaps(own, &range)) {
        let message: String = format!(
            "The service range {range} overlaps the VPC's range {own}, which EKS does not allow."
        );
        findings
            .add(
                context.subject(),
                message,
                Fix::advice(rules::SERVICE_RANGE_ADVICE),
            )
            .caused_by(SERVICE_RANGE);
        refusals.found.clear();
    }
    findings.add_refusals(&context.subject(), refusals, QUESTION);
}

fn check_endpoints(context: &ClusterContext<'_>, findings: &mut Findings) {
    let of_cluster = |cluster: &Cluster| {
        let mut refusals = Refusals::default();
        // With nodes, `nodes-to-api` reports that both endpoints are off.
        if context.node_sets.is_empty() {
            refusals = rules::of_endpoints(&cluster.has_private_endpoint, &cluster.public_endpoint);
        }
        let ranges = cluster
            .public_endpoint
            .clone()
            .and_then(|endpoint| match endpoint {
                PublicEndpoint::Off => Ok(Vec::new()),
                PublicEndpoint::From(ranges) => ranges,
            });
        let ranges: Vec<IpNet> = refusals.known(ranges).unwrap_or_default();
        refusals.and(rules::of_public_ranges(&ranges, &cluster.family))
    };
    let refusals: Refusals = match context.earlier {
        Some(earlier) => of_cluster(context.cluster).beyond(&of_cluster(earlier.cluster)),
        None if context.cluster.is_new() => of_cluster(context.cluster),
        None => return,
    };
    findings.add_refusals(&context.subject(), refusals, QUESTION);
}

/// A wider route, such as one for 10.0.0.0/8, does not show that anything has those addresses.
fn check_hidden_routes(context: &ClusterContext<'_>, range: IpNet, findings: &mut Findings) {
    let network = context.network;
    let ids = context
        .node_sets
        .iter()
        .flat_map(|nodes| nodes.endpoint.subnets.iter().flatten());
    let tables = ids.flat_map(|id| network.route_table_of(network.subnet(id)?));
    let hidden = |route: &Route| match (&route.destination, &route.target) {
        (
            Destination::Range(routed),
            Target::Peering(_) | Target::TransitGateway(_) | Target::Other(_),
        ) => (route.unknown.is_none() && routed.prefix_len() >= 16 && overlaps(routed, &range))
            .then_some(*routed),
        _ => None,
    };
    if let Some(routed) = tables.flat_map(|table| &table.routes).find_map(hidden) {
        let message: String = format!(
            "The service range {range} overlaps {routed}, which the nodes route to another network. Pods cannot reach an address in that network if a Service has the same address."
        );
        let fix = Fix::advice(
            "Choose another service_ipv4_cidr. It cannot change once the cluster exists.",
        );
        findings
            .add(context.subject(), message, fix)
            .caused_by(SERVICE_RANGE)
            .only_warns_if(true);
    }
}

/// `taken` are the ranges of the VPC and of Services.
fn check_remote_ranges(context: &ClusterContext<'_>, taken: &[IpNet], findings: &mut Findings) {
    let (cluster, subject) = (context.cluster, context.subject());
    let mut remote: Vec<IpNet> = Vec::new();
    for ranges in [&cluster.remote_node_ranges, &cluster.remote_pod_ranges] {
        remote.extend(
            findings
                .known(ranges, &subject, QUESTION)
                .into_iter()
                .flatten(),
        );
    }
    let refusals: Refusals =
        rules::of_remote_networks(&remote, taken, &cluster.family, &cluster.access.mode);
    findings.add_refusals(&subject, refusals, QUESTION);
}
