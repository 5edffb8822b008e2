//! `cluster-dns`: pods cannot reach CoreDNS on other nodes.

use std::collections::BTreeSet;
use std::rc::Rc;

use model::{Protocol, Verdict};

use super::closed_paths::{ClosedPaths, report_unjudged_nodes};
use super::context::{ClusterContext, Context, JudgedPath, NODE_SETS_IN_A_BATCH};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::id::{FindingId, Severity};
use crate::paths::node_set::NodeSet;
use crate::paths::required::{PathPurpose, distinct_sets};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "cluster-dns",
        highest_severity: Severity::Error,
        meaning: "Pods cannot reach the cluster's DNS.",
    },
    run,
};

const QUESTION: &str = "the pods on all nodes can reach CoreDNS";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let closed = ClosedPaths::among(cluster, cluster.paths_for(PathPurpose::Dns));
        // CoreDNS may be pinned to some nodes, so failure is certain only if no place for it will do.
        let has_no_place: bool = !closed.blocked.is_empty()
            && !cluster.cluster.is_managed_elsewhere()
            && !context.may_have_other_nodes(cluster.cluster)
            && is_every_host_cut_off(cluster);
        for cause in &closed.blocked {
            let harm: &str = if cause
                .paths
                .iter()
                .any(|judged| judged.path.protocol == Protocol::Udp)
            {
                "The affected pods cannot resolve names through CoreDNS."
            } else {
                "Pods cannot get DNS answers that are too long for UDP."
            };
            let stopped = cause
                .paths
                .iter()
                .filter(|judged| has_no_place && stops_lookups(judged));
            let without_dns: Vec<&NodeSet<'_>> =
                distinct_sets(stopped.map(|judged| &judged.path.nodes));
            let finding = cause
                .report_blocked(cluster, findings, harm)
                .only_warns_if(without_dns.is_empty());
            if !without_dns.is_empty() {
                finding.subject = finding
                    .subject
                    .clone()
                    .led_by(cluster.subject_of_nodes(without_dns));
            }
        }
        for cause in &closed.weakened {
            cause.report_weakened(cluster, findings).only_warns_if(true);
        }
        closed.report_undetermined(cluster, findings);
        if cluster.is_dns_in_batches() {
            findings.add_undetermined(
                cluster.subject(),
                QUESTION,
                [Evidence::TooManyNodeSets(NODE_SETS_IN_A_BATCH)],
            );
        }
    }
    report_unjudged_nodes(context, findings, QUESTION);
}

/// Fargate pods may be given other security groups from inside Kubernetes, so they prove nothing.
fn stops_lookups(judged: &JudgedPath<'_>) -> bool {
    let path = &judged.path;
    path.protocol == Protocol::Udp
        && judged.verdict() == Verdict::Blocked
        && !path.nodes.is_fargate
        && path.dns_host().is_some_and(|host| !host.is_fargate)
}

/// Whether, wherever CoreDNS runs, some nodes cannot reach it.
fn is_every_host_cut_off(context: &ClusterContext<'_>) -> bool {
    let stopped = context
        .paths_for(PathPurpose::Dns)
        .filter(|judged| stops_lookups(judged));
    let cut_off: BTreeSet<*const NodeSet<'_>> = stopped
        .filter_map(|judged| judged.path.dns_host())
        .map(Rc::as_ptr)
        .collect();
    let mut hosts = context.dns_sets.iter().filter(|set| set.may_run_dns);
    hosts.all(|host| cut_off.contains(&Rc::as_ptr(host)))
}
