//! `duplicate-rule`: EC2 refuses a rule that the security group has already, however it is spelt or described.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    DeclaredRule, InputKind, Network, PendingRule, Provenance, Rule, RuleStyle, SecurityGroup,
    SecurityGroupId, UnknownRule,
};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::names::NamedRule;
use crate::finding::subject::Subject;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "duplicate-rule",
        highest_severity: Severity::Error,
        meaning: "Two resources create the same rule on one security group.",
    },
    run,
};

const NO_DIFFERENCE: &str =
    "Two rules are the same to EC2 even if their descriptions, tags or spelling differ.";

/// The rules of one resource that another resource, or the security group itself, has already.
#[derive(Default)]
struct Duplicates<'a> {
    rules: Vec<&'a Rule>,
    is_certain: bool,
}

fn run(context: &Context<'_>, findings: &mut Findings) {
    let network: &Network = &context.after.network;
    for (id, group) in &network.security_groups {
        for ((resource, original), duplicates) in duplicates(group) {
            report(network, id, resource, original, &duplicates, findings);
        }
        check_unknown_rules(group, findings);
    }
}

/// Keyed by the resource, and by the one that declares the rules first. That is None for rules that
/// exist with no resource.
fn duplicates(
    group: &SecurityGroup,
) -> BTreeMap<(&Provenance, Option<&Provenance>), Duplicates<'_>> {
    // A set takes over an equal rule, so it never fails.
    let mut declared: Vec<&DeclaredRule> = group
        .declared_rules
        .iter()
        .filter(|rule| rule.style != RuleStyle::Set)
        .collect();
    declared.sort_by_key(|rule| {
        (
            rule.is_new,
            rule.style != RuleStyle::Inline,
            &rule.provenance,
        )
    });
    let mut first: BTreeMap<&Rule, &Provenance> = BTreeMap::new();
    let mut found: BTreeMap<(&Provenance, Option<&Provenance>), Duplicates<'_>> = BTreeMap::new();
    for DeclaredRule {
        provenance,
        rule,
        style,
        is_new,
    } in declared
    {
        let original: &Provenance = first.entry(rule).or_insert(provenance);
        let (original, is_certain) = match group.existing_rules.get(rule) {
            _ if original != provenance => (Some(original), *is_new),
            Some(input) if *is_new && *style == RuleStyle::Separate => {
                // In state, a group lists the rule of a deleted resource until its next refresh.
                (None, *input > InputKind::State)
            }
            _ => continue,
        };
        let duplicates: &mut Duplicates<'_> = found.entry((provenance, original)).or_default();
        duplicates.rules.push(rule);
        duplicates.is_certain |= is_certain;
    }
    found
}

fn report(
    network: &Network,
    group: &SecurityGroupId,
    resource: &Provenance,
    original: Option<&Provenance>,
    duplicates: &Duplicates<'_>,
    findings: &mut Findings,
) {
    let rules: BTreeSet<NamedRule> = duplicates
        .rules
        .iter()
        .map(|rule| NamedRule::on(network, group, rule))
        .collect();
    let subject = Subject::of(resource).affecting(original);
    let finding = match original {
        Some(Provenance { address, .. }) => findings
            .add(
                subject,
                format!("{address} declares the same rule, and EC2 refuses a duplicate."),
                Fix::advice("Remove one of the two rules."),
            )
            .because(rules.into_iter().map(|rule| Evidence::AlsoDeclaredBy {
                rule,
                address: address.clone(),
            }))
            .because([Evidence::AwsRule(NO_DIFFERENCE)]),
        None => findings
            .add(
                subject,
                "The security group has this rule already, and EC2 refuses a duplicate.",
                Fix::advice("Remove the rule from the configuration, or import the existing rule."),
            )
            .because(rules.into_iter().map(Evidence::AlreadyExists)),
    };
    finding.only_warns_if(!duplicates.is_certain);
}

/// A rule that is only partly known may turn out to be one that something else has.
fn check_unknown_rules(group: &SecurityGroup, findings: &mut Findings) {
    let written_out =
        |rule: &&UnknownRule| matches!(rule.style, Some(RuleStyle::Inline | RuleStyle::Separate));
    let mut by_shape: BTreeMap<&PendingRule, Vec<(&Provenance, &UnknownRule)>> = BTreeMap::new();
    for rule in group.rules.unknown.iter().filter(written_out) {
        by_shape
            .entry(&rule.shape)
            .or_default()
            .extend(rule.declared_by.as_ref().map(|resource| (resource, rule)));
    }
    for (shape, rules) in by_shape {
        let may_exist: bool = group.existing_rules.keys().any(|rule| shape.may_be(rule));
        let declared = group
            .declared_rules
            .iter()
            .filter(|declared| declared.style != RuleStyle::Set && shape.may_be(&declared.rule));
        let declarers: BTreeSet<&Provenance> = declared
            .map(|declared| &declared.provenance)
            .chain(rules.iter().map(|(resource, _)| *resource))
            .collect();
        for (resource, rule) in rules {
            if declarers.len() > 1 || (may_exist && rule.style == Some(RuleStyle::Separate)) {
                findings.add_undetermined(
                    Subject::of(resource),
                    "a rule duplicates another",
                    [Evidence::Unknown(rule.unknown.clone())],
                );
            }
        }
    }
}
