//! `api-to-webhook`: the control plane cannot reach a port on which an add-on serves it.

use model::{Unknown, UnknownReason, Verdict};

use super::closed_paths::{ClosedPaths, report_unjudged_nodes};
use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::id::{FindingId, Severity};
use crate::paths::required::{PathPurpose, RequiredPath, distinct_sets};
use crate::paths::webhooks::{has_webhooks, possible_webhook_paths};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "api-to-webhook",
        highest_severity: Severity::Warning,
        meaning: "The control plane cannot reach a webhook's port on the nodes.",
    },
    run,
};

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let closed = ClosedPaths::among(cluster, cluster.paths_for(PathPurpose::Webhook));
        closed.report(
            cluster,
            findings,
            "The control plane's requests to that port time out.",
        );
        match &cluster.cluster.webhooks {
            Some(listed) => check_unknown_ports(cluster, &listed.unknown, findings),
            None => check_unknown_addons(cluster, findings),
        }
    }
    let mut clusters = context.after.clusters.values();
    if !context.settings.webhook_ports.is_empty() || clusters.any(has_webhooks) {
        report_unjudged_nodes(
            context,
            findings,
            "the control plane can reach the webhooks on all nodes",
        );
    }
}

fn check_unknown_ports(context: &ClusterContext<'_>, unknown: &[Unknown], findings: &mut Findings) {
    if !unknown.is_empty() {
        findings.add_undetermined(
            context.subject(),
            "the control plane can reach every webhook",
            unknown.iter().cloned().map(Evidence::Unknown),
        );
    }
}

/// An add-on that is not known matters only if a port that it could use is not open. A denied
/// listing is always reported, so that a missing permission does not go unnoticed.
fn check_unknown_addons(context: &ClusterContext<'_>, findings: &mut Findings) {
    const QUESTION: &str = "the cluster has an add-on whose webhook the control plane cannot reach";
    let mut reasons = context
        .cluster
        .addons
        .unknown
        .iter()
        .map(|addon| &addon.unknown);
    if let Some(denied) = reasons.find(|unknown| matches!(unknown.reason, UnknownReason::Denied(_)))
    {
        return findings.add_undetermined(
            context.subject(),
            QUESTION,
            [Evidence::Unknown(denied.clone())],
        );
    }
    let mut possible: Vec<(RequiredPath<'_>, &Unknown)> =
        possible_webhook_paths(context.cluster, &context.node_sets);
    possible.retain(|(path, _)| {
        path.judge(context.network, context.cluster).verdict() != Verdict::Allowed
    });
    if !possible.is_empty() {
        findings.add_undetermined(
            context.subject_of_nodes(distinct_sets(possible.iter().map(|(path, _)| &path.nodes))),
            QUESTION,
            possible
                .iter()
                .map(|(_, unknown)| Evidence::Unknown((*unknown).clone())),
        );
    }
}
