//! `nodes-to-endpoints`: nodes cannot reach a service that they can start without, and that pods call.

use std::rc::Rc;

use model::{AddonKind, Cluster, Known, Verdict, VpcEndpoint};

use super::closed_paths::{ClosedPaths, report_unjudged_nodes};
use super::context::{ClusterContext, Context, JudgedPath};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::paths::judge::HTTPS;
use crate::paths::judgement::Reached;
use crate::paths::required::{Counterpart, PathPurpose, RequiredPath, distinct_sets};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "nodes-to-endpoints",
        highest_severity: Severity::Warning,
        meaning: "Nodes cannot reach a VPC endpoint or a service that their pods call.",
    },
    run,
};

/// The services that the common add-ons call. `nodes-to-aws` has those that nodes need to start.
const SERVICES: [&str; 6] = [
    "autoscaling",
    "eks",
    "eks-auth",
    "elasticloadbalancing",
    "logs",
    "sts",
];

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        check_vpc_endpoints(cluster, findings);
        check_credential_services(cluster, findings);
    }
    let may_be_called = |endpoint: &VpcEndpoint| is_called(endpoint) != Ok(false);
    if context
        .after
        .network
        .vpc_endpoints
        .values()
        .any(may_be_called)
    {
        report_unjudged_nodes(context, findings, "all nodes can reach the VPC endpoints");
    }
}

/// Nodes that start through VPC endpoints alone may lack those from which pods get their credentials.
fn check_credential_services(context: &ClusterContext<'_>, findings: &mut Findings) {
    let mut addons = context.cluster.addons.known.iter();
    let has_pod_identity: bool =
        addons.any(|addon| addon.is(AddonKind::EksAddon, "eks-pod-identity-agent"));
    let (service, harm): (&'static str, &str) = if has_pod_identity {
        (
            "eks-auth",
            "Pods cannot get credentials through Pod Identity.",
        )
    } else {
        (
            "sts",
            "Pods cannot get credentials through IAM roles for service accounts.",
        )
    };
    let can_start = |nodes| {
        let mut own = context
            .paths_for(PathPurpose::AwsService)
            .filter(|judged| Rc::ptr_eq(&judged.path.nodes, nodes));
        own.all(|judged| judged.verdict() == Verdict::Allowed)
    };
    let mut paths: Vec<JudgedPath<'_>> = Vec::new();
    for nodes in context
        .node_sets
        .iter()
        .filter(|nodes| !nodes.has_only_pods() && can_start(nodes))
    {
        let path = RequiredPath::tcp(nodes, Counterpart::AwsService(service), HTTPS);
        paths.push(JudgedPath::new(path, context.network, context.cluster));
    }
    paths.retain(|judged| judged.judgement.reached == Reached::Internet);
    let closed = ClosedPaths::among(context, &paths);
    for cause in &closed.blocked {
        cause.report_blocked(context, findings, harm).fix = Fix::advice(format!(
            "Add an interface VPC endpoint for {service}, with private DNS."
        ));
    }
    closed.report_undetermined(context, findings);
}

fn check_vpc_endpoints(context: &ClusterContext<'_>, findings: &mut Findings) {
    let mut paths: Vec<JudgedPath<'_>> = Vec::new();
    for endpoint in context.network.vpc_endpoints.values() {
        let is_used: Known<bool> = is_used_by(endpoint, context.cluster);
        if is_used == Ok(false) {
            continue;
        }
        let to_endpoint = context.node_sets.iter().map(|nodes| {
            let path = RequiredPath::tcp(nodes, Counterpart::VpcEndpoint(endpoint), HTTPS);
            JudgedPath::new(path, context.network, context.cluster)
        });
        let mut not_open: Vec<JudgedPath<'_>> = to_endpoint
            .filter(|judged| judged.verdict() != Verdict::Allowed)
            .collect();
        match is_used {
            Err(unknown) if !not_open.is_empty() => findings.add_undetermined(
                context.subject_of_nodes(distinct_sets(
                    not_open.iter().map(|judged| &judged.path.nodes),
                )),
                "the nodes' calls go to a VPC endpoint that blocks those calls",
                [Evidence::Unknown(
                    unknown.in_resource(&endpoint.provenance.address),
                )],
            ),
            // The account's interfaces do not show an endpoint's service, which the nodes may never call.
            _ if endpoint.service.is_err() => {
                not_open.retain(|judged| judged.verdict() == Verdict::Blocked);
                paths.extend(not_open);
            }
            _ => paths.extend(not_open),
        }
    }
    ClosedPaths::among(context, &paths).report(
        context,
        findings,
        "Calls to the endpoint's service time out.",
    );
}

/// Whether the cluster's nodes have their calls to a service sent to this endpoint.
fn is_used_by(endpoint: &VpcEndpoint, cluster: &Cluster) -> Known<bool> {
    let is_in_vpc: Known<bool> = match (&endpoint.vpc, &cluster.vpc) {
        (Ok(own), Ok(of_cluster)) => Ok(own == of_cluster),
        (Err(unknown), _) | (_, Err(unknown)) => Err(unknown.clone()),
    };
    // Where only an endpoint's interfaces were read, it is taken to be one that the nodes use.
    let conditions: [Known<bool>; 3] = [
        is_in_vpc,
        true_if_missing(is_called(endpoint)),
        true_if_missing(endpoint.has_private_dns.clone()),
    ];
    if conditions.contains(&Ok(false)) {
        return Ok(false);
    }
    conditions
        .into_iter()
        .find(Result::is_err)
        .unwrap_or(Ok(true))
}

fn is_called(endpoint: &VpcEndpoint) -> Known<bool> {
    (endpoint.service.clone()).map(|service| SERVICES.contains(&service.as_str()))
}

fn true_if_missing(condition: Known<bool>) -> Known<bool> {
    match condition {
        Err(unknown) if unknown.is_missing_from_input() => Ok(true),
        other => other,
    }
}
