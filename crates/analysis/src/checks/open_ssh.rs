//! `open-ssh`: nodes admit SSH from every address.

use model::{Direction, Protocol};

use super::closed_paths::report_unjudged_nodes;
use super::context::Context;
use super::findings::{Check, Findings};
use super::open_rules::{OpenRules, open_rules};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "open-ssh",
        highest_severity: Severity::Warning,
        meaning: "Nodes admit SSH from every address.",
    },
    run,
};

const SSH: u16 = 22;
const QUESTION: &str = "nodes accept SSH from every address";
const ADVICE: &str = "Name a bastion's security group as the source, or remove the rule and use Session Manager. \
                      For a node group's remote_access, set source_security_group_ids.";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let rules: OpenRules<'_> = open_rules(cluster, Direction::Ingress, |traffic| {
            traffic.covers(Protocol::Tcp, SSH)
        });
        for (subject, evidence) in rules.open {
            let message = format!(
                "The nodes of cluster {} accept SSH from every address.",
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
