//! `rule-owners`: one resource revokes the rules that another creates.

use std::collections::BTreeMap;

use model::{Direction, Network, OwnerConflict, Provenance, RuleStyle, SecurityGroupId, Unknown};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::names::GroupName;
use crate::finding::subject::Subject;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "rule-owners",
        highest_severity: Severity::Error,
        meaning: "One resource revokes the rules that another creates.",
    },
    run,
};

fn run(context: &Context<'_>, findings: &mut Findings) {
    let network: &Network = &context.after.network;
    let mut undetermined = |writer: &Provenance, unknown: &Unknown| {
        findings.add_undetermined(
            Subject::of(writer),
            "another resource revokes a rule",
            [Evidence::Unknown(unknown.clone())],
        );
    };
    let mut by_owner: BTreeMap<(&SecurityGroupId, &Provenance, Direction), Vec<&OwnerConflict>> =
        BTreeMap::new();
    for (id, group) in &network.security_groups {
        for conflict in &group.conflicts {
            match &conflict.unknown {
                Some(unknown) => undetermined(&conflict.writer, unknown),
                None => by_owner
                    .entry((id, &conflict.owner, conflict.direction))
                    .or_default()
                    .push(conflict),
            }
        }
    }
    // A rule whose security group is not known may be on one that has an owner.
    let has_owner = |direction: Direction| {
        network
            .security_groups
            .values()
            .any(|group| group.owned_directions.contains(&direction))
    };
    let owned: Vec<Direction> = Direction::BOTH
        .into_iter()
        .filter(|direction| has_owner(*direction))
        .collect();
    for rule in &context.after.rules_without_group {
        if let Some(writer) = &rule.declared_by
            && owned
                .iter()
                .any(|direction| rule.shape.direction.is_none_or(|own| own == *direction))
        {
            undetermined(writer, &rule.unknown);
        }
    }
    for ((id, ..), conflicts) in by_owner {
        report(GroupName::of(network, id), &conflicts, findings);
    }
}

/// The conflicts have one owner and one direction.
fn report(group: GroupName, conflicts: &[&OwnerConflict], findings: &mut Findings) {
    let subject: Option<Subject> =
        Subject::of_each(conflicts.iter().map(|conflict| &conflict.writer));
    let (
        Some(subject),
        Some(OwnerConflict {
            owner,
            owner_style,
            direction,
            ..
        }),
    ) = (subject, conflicts.first())
    else {
        return;
    };
    let advice: String = match owner_style {
        RuleStyle::Inline => {
            "Write all of the security group's rules as separate resources, or all inline."
                .to_owned()
        }
        RuleStyle::Set => "Move the rule into the eksward_security_group_rules resource, or match the rule in that resource's keep argument.".to_owned(),
        RuleStyle::Separate => format!("Add the rule's id to {direction}_rule_ids."),
    };
    let message: String = match conflicts.len() {
        1 => format!(
            "{} revokes this rule, and a later apply creates the rule again. The traffic is allowed after some applies and blocked after others.",
            owner.address
        ),
        count => format!(
            "{} revokes the rules of {count} resources, and a later apply creates the rules again. The traffic is allowed after some applies and blocked after others.",
            owner.address
        ),
    };
    let evidence = Evidence::RevokesOtherRules {
        owner: owner.address.clone(),
        style: *owner_style,
        direction: *direction,
        group,
    };
    findings
        .add(subject, message, Fix::advice(advice))
        .because([evidence]);
}
