//! `nodes-to-aws`: nodes have no way to a service that they need to start.

use std::collections::BTreeSet;

use model::{Family, Known, Verdict, VpcId};

use super::closed_paths::{ClosedPaths, report_unjudged_nodes};
use super::context::{ClusterContext, Context, JudgedPath};
use super::findings::{Check, Findings};
use super::path_causes::Cause;
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::paths::aws_service::is_endpoint_for;
use crate::paths::ends::vpc_of;
use crate::paths::judgement::{Judgement, Reached};
use crate::paths::required::{Counterpart, PathPurpose, distinct_sets};
use crate::paths::walk::step::{Leg, Obstacle};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "nodes-to-aws",
        highest_severity: Severity::Error,
        meaning: "Nodes have no way to an AWS service that they need to start.",
    },
    run,
};

const ADVICE: &str = "Route 0.0.0.0/0 from the nodes' subnets to a NAT gateway in a public subnet. \
                      Or add interface endpoints with private DNS for ec2, ecr.api and ecr.dkr, \
                      and put a gateway endpoint for s3 on the nodes' route tables.";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let closed = ClosedPaths::among(cluster, cluster.paths_for(PathPurpose::AwsService));
        for cause in &closed.blocked {
            let finding = cause.report_blocked(
                cluster,
                findings,
                "New nodes cannot start, and no node can pull an image.",
            );
            finding.because(endpoints_used(cause));
            if cause.obstacle == Some(Obstacle::Routing) {
                let missing: BTreeSet<Evidence> = missing_endpoints(cluster, cause);
                finding.fix = Fix::advice(advice_on_routes(cause, &missing));
                finding.because(missing);
            }
        }
        closed.report_uncertain(cluster, findings);
        check_ipv4(cluster, findings);
    }
    report_unjudged_nodes(
        context,
        findings,
        "all nodes can reach registries and AWS's APIs",
    );
}

fn endpoints_used(cause: &Cause<'_, '_>) -> Option<Evidence> {
    let used = cause
        .paths
        .iter()
        .filter_map(|judged| match &judged.judgement.reached {
            Reached::VpcEndpoint(address) => Some(address.clone()),
            _ => None,
        });
    Some(used.collect::<BTreeSet<String>>())
        .filter(|used| !used.is_empty())
        .map(Evidence::ThroughEndpoints)
}

/// Mending what is nearly there is less work than building a way out.
fn advice_on_routes(cause: &Cause<'_, '_>, missing: &BTreeSet<Evidence>) -> &'static str {
    let judgements = || cause.paths.iter().map(|judged| &judged.judgement);
    let has = |is_meant: fn(&Evidence) -> bool| missing.iter().any(is_meant);
    if judgements()
        .flat_map(Judgement::deciding_steps)
        .all(|step| step.leg == Leg::Reply)
    {
        "Add a route back to the nodes' range."
    } else if judgements().all(|judgement| judgement.walk.nat_addresses.is_some()) {
        "The NAT gateway must be public, and its own subnet must route 0.0.0.0/0 to an internet gateway that is attached to the VPC."
    } else if has(|evidence| matches!(evidence, Evidence::NoEndpoint(_))) {
        ADVICE
    } else if has(|evidence| matches!(evidence, Evidence::NoPrivateDns(_))) {
        "Set private_dns_enabled = true on the interface endpoints, and put the gateway endpoint for s3 on the nodes' route tables."
    } else {
        "Add the nodes' route tables to the route_table_ids of the gateway endpoint."
    }
}

/// Why no VPC endpoint takes the place of the route.
fn missing_endpoints(context: &ClusterContext<'_>, cause: &Cause<'_, '_>) -> BTreeSet<Evidence> {
    let network = context.network;
    let mut evidence: BTreeSet<Evidence> = BTreeSet::new();
    let mut without_endpoint: BTreeSet<&'static str> = BTreeSet::new();
    for judged in cause
        .paths
        .iter()
        .filter(|judged| judged.judgement.reached == Reached::Internet)
    {
        let Counterpart::AwsService(service) = judged.path.counterpart else {
            continue;
        };
        let vpc: Known<VpcId> = vpc_of(network, &judged.path.nodes.endpoint, Some(context.cluster));
        let interfaces = (network.vpc_endpoints.values())
            .filter(|endpoint| is_endpoint_for(endpoint, service, &vpc) == Ok(true))
            .map(|endpoint| Evidence::NoPrivateDns(endpoint.provenance.address.clone()));
        let gateways = (network.gateway_endpoints.values())
            .filter(|endpoint| endpoint.service.as_deref() == Ok(service) && endpoint.vpc == vpc)
            .map(|endpoint| Evidence::NotOnRouteTable(endpoint.provenance.address.clone()));
        let unused: Vec<Evidence> = interfaces.chain(gateways).collect();
        if unused.is_empty() {
            without_endpoint.insert(service);
        }
        evidence.extend(unused);
    }
    evidence
        .extend((!without_endpoint.is_empty()).then_some(Evidence::NoEndpoint(without_endpoint)));
    evidence
}

/// The usual names of most services have no IPv6 address, so an IPv6 way out alone may not do.
fn check_ipv4(context: &ClusterContext<'_>, findings: &mut Findings) {
    if context.cluster.family != Ok(Family::V6) {
        return;
    }
    let has_only_ipv6 = |judged: &&JudgedPath<'_>| {
        judged.verdict() == Verdict::Allowed
            && judged
                .path
                .judge_over(context.network, context.cluster, Family::V4)
                .verdict()
                == Verdict::Blocked
    };
    let paths = context
        .paths_for(PathPurpose::AwsService)
        .filter(has_only_ipv6);
    let sets = distinct_sets(paths.map(|judged| &judged.path.nodes));
    if !sets.is_empty() {
        let message = "The nodes reach AWS services over IPv6 only, but the default endpoints of \
                       most services have only IPv4 addresses. The nodes cannot start unless they \
                       use dual-stack endpoints.";
        findings
            .add(context.subject_of_nodes(sets), message, Fix::advice(ADVICE))
            .only_warns_if(true);
    }
}
