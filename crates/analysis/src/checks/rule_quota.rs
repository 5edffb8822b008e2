//! `rule-quota`: a security group has more rules than EC2 allows. Only a configured quota makes that certain.

use model::{
    DEFAULT_RULE_QUOTA, Direction, Family, PeerKind, SecurityGroup, SecurityGroupId, UnknownRule,
    quota_count,
};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::names::GroupName;
use crate::finding::subject::Subject;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "rule-quota",
        highest_severity: Severity::Error,
        meaning: "A security group has more rules than the quota allows.",
    },
    run,
};

const ADVICE: &str = "Merge address ranges, or move rules to another security group. If AWS has raised the account's quota, set rule_quota in eksward.toml.";
const HOW_RULES_COUNT: &str = "IPv4 and IPv6 rules are counted separately. A rule that names a security group counts for both. A rule that names a prefix list counts as the list's maximum size.";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for (id, group) in &context.after.network.security_groups {
        for direction in Direction::BOTH {
            check_direction(context, id, group, direction, findings);
        }
    }
}

fn check_direction(
    context: &Context<'_>,
    id: &SecurityGroupId,
    group: &SecurityGroup,
    direction: Direction,
    findings: &mut Findings,
) {
    let network = &context.after.network;
    let configured: Option<u32> = group.rule_quota.or(context.settings.rule_quota);
    let quota: u32 = configured.unwrap_or(DEFAULT_RULE_QUOTA);
    let [ipv4, ipv6] = Family::BOTH
        .map(|family| quota_count(&group.rules.known, direction, family, &network.prefix_lists));
    let count: u32 = ipv4.max(ipv6);
    if count <= quota {
        return check_unknown_rules(group, direction, quota - count, findings);
    }
    // Rules that are in place already show that EC2 allows them.
    let grows: bool = context.before.is_some_and(|before| {
        let earlier: Option<&SecurityGroup> = before.network.security_groups.get(id);
        let mut rules = group
            .rules
            .known
            .iter()
            .filter(|rule| rule.direction == direction);
        rules.any(|rule| earlier.is_none_or(|earlier| !earlier.rules.known.contains(rule)))
    });
    let message = format!(
        "The {direction} rules of {} count as {count}, and {} is {quota}.",
        GroupName::of(network, id),
        if configured.is_some() {
            "the configured quota"
        } else {
            "AWS's default quota"
        }
    );
    findings
        .add(Subject::of(&group.provenance), message, Fix::advice(ADVICE))
        .because([Evidence::AwsRule(HOW_RULES_COUNT)])
        .only_warns_if(configured.is_none() || !grows);
}

/// `room` is how many more rules the quota allows.
fn check_unknown_rules(
    group: &SecurityGroup,
    direction: Direction,
    room: u32,
    findings: &mut Findings,
) {
    let declared = group
        .rules
        .unknown
        .iter()
        .filter(|rule| rule.style.is_some());
    let unknown: Vec<&UnknownRule> = declared
        .filter(|rule| rule.shape.direction.is_none_or(|own| own == direction))
        .collect();
    let counts_as_one = |rule: &&UnknownRule| {
        rule.is_single && matches!(rule.shape.peer, Some(PeerKind::Cidr(_) | PeerKind::Group))
    };
    if unknown.len() > room as usize || !unknown.iter().all(counts_as_one) {
        let lacking = unknown
            .iter()
            .map(|rule| Evidence::Unknown(rule.unknown.clone()));
        findings.add_undetermined(
            Subject::of(&group.provenance),
            "a security group's rules fit in the quota",
            lacking,
        );
    }
}
