//! `nodes-to-api`: nodes cannot reach the Kubernetes API.

use model::{Direction, GroupRule, Peer, PublicEndpoint, Unknown};

use super::closed_paths::{ClosedPaths, report_unjudged_nodes};
use super::context::{ClusterContext, Context, JudgedPath};
use super::findings::{Check, Findings};
use super::hybrid_nodes::check_hybrid_nodes;
use super::path_causes::{causes, removed_rules};
use crate::finding::fix::{Edit, Fix};
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::paths::judge::HTTPS;
use crate::paths::judgement::{Hop, Uncertainty};
use crate::paths::required::{Counterpart, PathPurpose, RequiredPath};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "nodes-to-api",
        highest_severity: Severity::Error,
        meaning: "Nodes cannot reach the Kubernetes API.",
    },
    run,
};

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let has_no_endpoint: bool = cluster.cluster.has_private_endpoint == Ok(false)
            && cluster.cluster.public_endpoint == Ok(PublicEndpoint::Off);
        if !has_no_endpoint {
            check_paths(cluster, findings);
            check_pods(cluster, findings);
            let harm: &str = match cluster.cluster.has_private_endpoint {
                Ok(false) => "Pods on those nodes cannot call the Kubernetes API.",
                _ => {
                    "Those nodes cannot join through the private endpoint, and their pods cannot call the Kubernetes API."
                }
            };
            check_hybrid_nodes(cluster, Direction::Ingress, HTTPS, harm, findings);
        } else if !cluster.node_sets.is_empty() {
            findings.add(
                cluster_and_nodes(cluster),
                "The public and the private endpoint are both off, which EKS refuses.",
                use_private_endpoint(cluster),
            );
        }
    }
    report_unjudged_nodes(context, findings, "all nodes can reach the Kubernetes API");
}

fn check_paths(context: &ClusterContext<'_>, findings: &mut Findings) {
    let closed = ClosedPaths::among(context, context.paths_for(PathPurpose::NodesToApi));
    for cause in &closed.blocked {
        let finding = cause.report_blocked(
            context,
            findings,
            "The nodes cannot join the cluster, or stay in it.",
        );
        if cause.is_public_endpoint() {
            finding.fix = use_private_endpoint(context);
        }
    }
    for cause in &closed.weakened {
        let is_certain: bool = cause
            .paths
            .iter()
            .any(|judged| has_only_older_ranges(context, judged));
        cause
            .report_weakened(context, findings)
            .only_warns_if(!is_certain);
    }
    closed.report_undetermined(context, findings);

    let mut unchanged: Vec<&JudgedPath<'_>> = closed.undetermined;
    unchanged.retain(|judged| removed_rules(context, judged).is_empty());
    if unchanged
        .iter()
        .flat_map(|judged| at_the_api(judged))
        .any(|why| *why == Uncertainty::PublicAddress)
    {
        let message = "The private endpoint is off, and the public endpoint allows only some \
                       addresses. Nodes cannot join unless public_access_cidrs includes their \
                       public or NAT addresses.";
        findings
            .add(
                cluster_and_nodes(context),
                message,
                use_private_endpoint(context),
            )
            .only_warns_if(true);
    }
    unchanged.retain(|judged| {
        at_the_api(judged).next().is_some() && at_the_api(judged).all(is_about_addresses)
    });
    for cause in causes(context, &unchanged) {
        let message: String = format!(
            "No rule for {} names the nodes' security groups. The nodes cannot join unless their subnets are in an address range that a rule allows.",
            cause.describe(context)
        );
        cause.report(context, findings, message).only_warns_if(true);
    }
}

/// Kubelets use the public endpoint if it is the only one. Reports say that the `kubernetes` Service
/// still leads to the control plane's interfaces, but AWS does not confirm it.
fn check_pods(context: &ClusterContext<'_>, findings: &mut Findings) {
    if context.cluster.has_private_endpoint != Ok(false) {
        return;
    }
    let from = |nodes| {
        JudgedPath::new(
            RequiredPath::tcp(nodes, Counterpart::ApiForPods, HTTPS),
            context.network,
            context.cluster,
        )
    };
    let paths: Vec<JudgedPath<'_>> = context.node_sets.iter().map(from).collect();
    let closed = ClosedPaths::among(context, &paths);
    for cause in &closed.blocked {
        let harm = "Pods that call the API through the kubernetes Service, as CoreDNS does, probably time out.";
        cause
            .report_blocked(context, findings, harm)
            .only_warns_if(true);
    }
    closed.report_uncertain(context, findings);
}

fn cluster_and_nodes(context: &ClusterContext<'_>) -> Subject {
    context
        .subject()
        .affecting(context.cluster.pools().map(|pool| &pool.provenance))
}

fn use_private_endpoint(context: &ClusterContext<'_>) -> Fix {
    Fix::edit(
        "Turn on the cluster's private endpoint.",
        Edit::set(
            context.cluster,
            [("vpc_config.endpoint_private_access", true.into())],
        ),
    )
}

/// Why it is not known whether the API's side of the path admits the nodes.
fn at_the_api<'j>(judged: &'j JudgedPath<'_>) -> impl Iterator<Item = &'j Uncertainty> {
    let ingress = judged
        .judgement
        .hops
        .iter()
        .filter(|hop| hop.direction == Direction::Ingress);
    ingress.flat_map(|hop| &hop.uncertainties)
}

fn is_about_addresses(uncertainty: &Uncertainty) -> bool {
    matches!(uncertainty, Uncertainty::Addresses(..))
}

/// Ranges that stood beside the nodes' own rule were written for other callers, such as a VPN. So
/// when nothing takes that rule's place, subnets that are in another configuration do not excuse it.
fn has_only_older_ranges(context: &ClusterContext<'_>, judged: &JudgedPath<'_>) -> bool {
    let Some(earlier) = context.earlier else {
        return false;
    };
    let is_older_range = |matching: &GroupRule| {
        let group = earlier.network.security_groups.get(&matching.group);
        matches!(matching.rule.peer, Peer::Cidr(_))
            && group.is_some_and(|group| group.rules.known.contains(&matching.rule))
    };
    let rests_on_older_ranges = |hop: &Hop| {
        hop.uncertainties.iter().all(is_about_addresses)
            && hop.matching_rules.iter().all(is_older_range)
    };
    judged
        .path
        .nodes
        .endpoint
        .ranges
        .as_ref()
        .is_err_and(Unknown::is_missing_from_input)
        && judged.judgement.deciding_hops().all(rests_on_older_ranges)
}
