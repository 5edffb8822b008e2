//! `rule-without-peer`: EC2 accepts a rule with no source or destination, and creates nothing.

use model::{RuleStyle, RuleWithoutPeer};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "rule-without-peer",
        highest_severity: Severity::Error,
        meaning: "A security group rule names no source or destination.",
    },
    run,
};

fn run(context: &Context<'_>, findings: &mut Findings) {
    for rule in &context.after.requests.rules_without_peer {
        let subject = Subject::of(&rule.provenance);
        if let Some(unknown) = &rule.unknown {
            findings.add_undetermined(
                subject,
                "a rule has a source or destination",
                [Evidence::Unknown(unknown.clone())],
            );
            continue;
        }
        let outcome: &str = match rule.style {
            RuleStyle::Separate => "the apply fails after waiting for the rule",
            RuleStyle::Inline | RuleStyle::Set => "the traffic stays blocked",
        };
        let for_groups: &str = match rule.style {
            RuleStyle::Separate => "source_security_group_id",
            RuleStyle::Inline | RuleStyle::Set => "security_groups",
        };
        let message = format!(
            "{} has no source or destination. EC2 creates nothing, and {outcome}.",
            describe(rule)
        );
        findings
            .add(
                subject,
                message,
                Fix::advice(format!("Give the rule a source or destination: cidr_blocks, prefix_list_ids, self or {for_groups}.")),
            )
            .because([Evidence::NoPeerArgument]);
    }
}

fn describe(rule: &RuleWithoutPeer) -> String {
    match (&rule.direction, &rule.traffic) {
        (Ok(direction), Ok(traffic)) => format!("The rule for {direction} {traffic}"),
        (Ok(direction), Err(_)) => format!("An {direction} rule"),
        (Err(_), Ok(traffic)) => format!("The rule for {traffic}"),
        (Err(_), Err(_)) => "A rule".to_owned(),
    }
}
