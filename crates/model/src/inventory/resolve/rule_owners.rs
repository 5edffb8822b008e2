//! Applies the resources that revoke whatever they do not spare, and records whose rules they revoke.

use std::collections::BTreeSet;

use crate::reconcile::live_rule::is_from_controller;
use crate::{
    KeepPattern, Known, OwnerConflict, PendingRule, Rule, RuleOwner, RuleStyle, RuleWriter,
    SecurityGroup, SecurityGroupId, Spares, Tags, Unknown, UnknownRule,
};

/// `writers` are the resources that declare rules on the group.
pub fn apply(
    owner: &RuleOwner,
    id: &SecurityGroupId,
    group: &mut SecurityGroup,
    writers: &[&RuleWriter],
) {
    let separate: Vec<&RuleWriter> = writers
        .iter()
        .filter(|writer| writer.provenance != owner.provenance)
        .copied()
        .collect();
    group.owned_directions.insert(owner.direction);
    match &owner.spares {
        Spares::InlineRules(listed) => {
            record_conflicts(owner, RuleStyle::Inline, group, &separate, |_, rule| {
                Ok(listed.as_ref().map_err(Clone::clone)?.contains(rule?))
            });
        }
        Spares::Patterns(keep) => apply_exclusive_set(owner, keep, id, group, &separate),
        Spares::Ids(listed) => apply_list_of_ids(owner, listed, group, &separate),
        Spares::Unknown(unknown) => apply_perhaps(owner, unknown, group, &separate),
    }
}

/// For an owner whose security group, or whose choice of rules to spare, is not known.
pub fn apply_perhaps(
    owner: &RuleOwner,
    unknown: &Unknown,
    group: &mut SecurityGroup,
    writers: &[&RuleWriter],
) {
    let unknown: Unknown = unknown.clone().in_resource(&owner.provenance.address);
    let in_doubt = group
        .existing_rules
        .extract_if(.., |rule, _| rule.direction == owner.direction);
    group
        .rules
        .unknown
        .extend(in_doubt.map(|(rule, _)| UnknownRule {
            shape: PendingRule::like(&rule),
            is_single: true,
            declared_by: Some(owner.provenance.clone()),
            style: None,
            unknown: unknown.clone(),
        }));
    record_conflicts(
        owner,
        RuleStyle::Separate,
        group,
        writers,
        |writer, _| match writer.style {
            RuleStyle::Set => Ok(true),
            _ => Err(unknown.clone()),
        },
    );
}

fn apply_exclusive_set(
    owner: &RuleOwner,
    keep: &[KeepPattern],
    id: &SecurityGroupId,
    group: &mut SecurityGroup,
    writers: &[&RuleWriter],
) {
    let is_made_by_eks: bool = group.is_made_by_eks;
    let is_kept_by_eks = |rule: &Rule| is_made_by_eks && rule.is_all_traffic_within(id);
    group
        .existing_rules
        .retain(|rule, _| rule.direction != owner.direction || is_kept_by_eks(rule));
    if !keep.is_empty() {
        let unknown = Unknown::unreadable(format!(
            "{} does not revoke the rules that match its keep argument",
            owner.provenance.address
        ));
        group
            .rules
            .unknown
            .push(UnknownRule::made_elsewhere(owner.direction, unknown));
    }

    let of_sets: BTreeSet<Rule> = group
        .declared_rules
        .iter()
        .filter(|declared| declared.style == RuleStyle::Set)
        .map(|declared| declared.rule.clone())
        .collect();
    let unknown_in_set: Vec<UnknownRule> = group
        .rules
        .unknown
        .iter()
        .filter(|rule| rule.declared_by.as_ref() == Some(&owner.provenance))
        .cloned()
        .collect();
    let is_spared = |writer: &RuleWriter, rule: Known<&Rule>| -> Known<bool> {
        if writer.style == RuleStyle::Set {
            return Ok(true);
        }
        let description: Option<String> = writer.description.clone()?;
        let tags: Tags = if keep.is_empty() {
            Tags::new()
        } else {
            writer.tags.clone()?
        };
        let description: Option<&str> = description.as_deref();
        if is_from_controller(description)
            || keep
                .iter()
                .any(|pattern| pattern.matches(description, &tags))
        {
            return Ok(true);
        }
        let rule: &Rule = rule?;
        if of_sets.contains(rule) || is_kept_by_eks(rule) {
            return Ok(true);
        }
        match unknown_in_set
            .iter()
            .find(|unknown| unknown.shape.may_be(rule))
        {
            Some(may_be_the_same) => Err(may_be_the_same.unknown.clone()),
            None => Ok(false),
        }
    };
    record_conflicts(owner, RuleStyle::Set, group, writers, is_spared);
}

fn apply_list_of_ids(
    owner: &RuleOwner,
    listed: &BTreeSet<String>,
    group: &mut SecurityGroup,
    writers: &[&RuleWriter],
) {
    let declared: BTreeSet<&String> = writers.iter().flat_map(|writer| &writer.ids).collect();
    // An id that belongs to no resource here may be that of any rule, so all are taken to stay.
    if !listed.iter().all(|id| declared.contains(id)) {
        return;
    }
    group
        .existing_rules
        .retain(|rule, _| rule.direction != owner.direction);
    group.rules.unknown.retain(|rule| {
        !(rule.unknown.is_missing_from_input() && rule.shape.direction == Some(owner.direction))
    });
    record_conflicts(owner, RuleStyle::Separate, group, writers, |writer, _| {
        Ok(writer.ids.iter().any(|id| listed.contains(id)))
    });
}

/// Records one conflict for each writer that has a rule which the owner revokes, or may.
fn record_conflicts(
    owner: &RuleOwner,
    owner_style: RuleStyle,
    group: &mut SecurityGroup,
    writers: &[&RuleWriter],
    is_spared: impl Fn(&RuleWriter, Known<&Rule>) -> Known<bool>,
) {
    for writer in writers
        .iter()
        .filter(|writer| writer.style != RuleStyle::Inline)
    {
        let known = (writer.rules.known.iter())
            .filter(|(rule, _)| rule.direction == owner.direction)
            .map(|(rule, _)| is_spared(writer, Ok(rule)));
        let unknown = (writer.rules.unknown.iter())
            .filter(|rule| {
                rule.shape
                    .direction
                    .is_none_or(|own| own == owner.direction)
            })
            .map(|rule| {
                match (
                    is_spared(writer, Err(rule.unknown.clone())),
                    rule.shape.direction,
                ) {
                    (Ok(false), None) => Err(rule.unknown.clone()),
                    (outcome, _) => outcome,
                }
            });
        let outcomes: Vec<Known<bool>> = known.chain(unknown).collect();
        let unknown: Option<Unknown> = if outcomes.contains(&Ok(false)) {
            None
        } else {
            match outcomes.into_iter().find_map(Result::err) {
                Some(unknown) => Some(unknown),
                None => continue,
            }
        };
        group.conflicts.push(OwnerConflict {
            owner: owner.provenance.clone(),
            owner_style,
            writer: writer.provenance.clone(),
            direction: owner.direction,
            unknown,
        });
    }
}
