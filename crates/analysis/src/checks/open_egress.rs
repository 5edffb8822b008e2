//! `open-egress`: nodes may send anything anywhere.

use model::{Direction, Traffic};

use super::closed_paths::report_unjudged_nodes;
use super::context::Context;
use super::findings::{Check, Findings};
use super::open_rules::{OpenRules, open_rules};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "open-egress",
        highest_severity: Severity::Note,
        meaning: "Nodes may send anything to any address.",
    },
    run,
};

const QUESTION: &str = "nodes may send any traffic to any address";
const ADVICE: &str = "To restrict egress, narrow this rule. `eksward explain open-egress` shows \
                      how.";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let rules: OpenRules<'_> = open_rules(cluster, Direction::Egress, |traffic| {
            traffic == Traffic::ALL
        });
        for (subject, evidence) in rules.open {
            let message = format!(
                "The nodes of cluster {} may send any traffic to any address.",
                cluster.cluster.label()
            );
            findings
                .add(subject, message, Fix::advice(ADVICE))
                .because(evidence);
        }
        if !rules.may_be_open.is_empty() {
            findings.add_undetermined(
                cluster.subject_of_nodes(rules.may_be_open),
                QUESTION,
                rules.lacking,
            );
        }
    }
    report_unjudged_nodes(context, findings, QUESTION);
}
