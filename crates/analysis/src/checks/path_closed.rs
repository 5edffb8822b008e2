//! `path-closed`: the plan closes a path to or from a cluster that is open today.

use model::{Direction, Verdict};

use super::changed_paths::{describe, report_unknown_changes, subject};
use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::{MAX_EVIDENCE, at_most};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::paths::changes::{Change, Outsider, PathChange};
use crate::paths::judgement::Reached;
use crate::paths::required::PathPurpose;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "path-closed",
        highest_severity: Severity::Warning,
        meaning: "The plan closes a path to or from a cluster that is open today.",
    },
    run,
};

const ADVICE: &str = "If something still uses the path, keep the rule or route that allows the \
                      traffic. To get an error when a plan closes the path, declare it as a \
                      [[path]] in eksward.toml.";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let changes = {
            cluster
                .path_changes
                .iter()
                .filter(|change| !is_loss_of_aws(cluster, change))
        };
        for change in changes.filter(|change| change.change == Change::Closed) {
            let message: String = format!("The plan closes {}.", describe(cluster, change));
            findings
                .add(subject(cluster, change), message, Fix::advice(ADVICE))
                .because(at_most(MAX_EVIDENCE, change.evidence.clone()));
        }
        report_unknown_changes(context, cluster, Change::MayBeClosed, findings);
    }
}

/// `nodes-to-aws` already reports the way out that these nodes lose.
fn is_loss_of_aws(context: &ClusterContext<'_>, change: &PathChange) -> bool {
    let mut lost = context.paths_for(PathPurpose::AwsService).filter(|judged| {
        judged.verdict() == Verdict::Blocked
            && !matches!(judged.judgement.reached, Reached::VpcEndpoint(_))
    });
    (change.direction, &change.outsider) == (Direction::Egress, &Outsider::Internet)
        && lost.any(|judged| {
            judged
                .path
                .nodes
                .pools
                .iter()
                .any(|pool| change.resources.contains(&pool.provenance))
        })
}
