//! `path-opened`: the plan opens a path to or from a running cluster.

use model::{Direction, Protocol, Traffic};

use super::changed_paths::{describe, report_unknown_changes, subject};
use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::{MAX_EVIDENCE, at_most};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::paths::changes::{Change, Outsider, PathChange};
use crate::paths::table::RowEnd;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "path-opened",
        highest_severity: Severity::Warning,
        meaning: "The plan opens a path to or from a running cluster.",
    },
    run,
};

const SSH: u16 = 22;

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let changes = {
            cluster
                .path_changes
                .iter()
                .filter(|change| !has_finding_of_its_own(change))
        };
        for change in changes.filter(|change| change.change == Change::Opened) {
            let message: String = format!("The plan opens {}.", describe(cluster, change));
            let advice: &str = if is_from_internet(change) {
                "Allow only the load balancer's security group, or the address ranges that need these ports."
            } else {
                "Nothing needs to change if that is intended."
            };
            let finding = findings
                .add(subject(cluster, change), message, Fix::advice(advice))
                .because(at_most(MAX_EVIDENCE, change.evidence.clone()));
            if !is_from_internet(change) {
                finding.severity = Severity::Note;
            }
        }
        report_unknown_changes(context, cluster, Change::MayBeOpened, findings);
    }
}

fn is_from_internet(change: &PathChange) -> bool {
    (change.direction, &change.outsider) == (Direction::Ingress, &Outsider::Internet)
}

/// `open-endpoint` and `open-ssh` report these.
fn has_finding_of_its_own(change: &PathChange) -> bool {
    is_from_internet(change)
        && (change.inside.contains(&RowEnd::Api)
            || change.traffic == [Traffic::port(Protocol::Tcp, SSH)])
}
