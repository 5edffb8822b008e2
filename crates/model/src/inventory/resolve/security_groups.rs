//! Works out the rules that each security group has, from every resource that has a say in them.

use std::collections::{BTreeMap, BTreeSet};

use super::rule_owners;
use crate::{
    Assumption, Cluster, ClusterName, DeclaredRule, Direction, Family, FormerHolder, FormerRules,
    InputKind, Inventory, Known, Manager, Peer, PendingRule, Provenance, Rule, RuleFacts,
    RuleWriter, SecurityGroup, SecurityGroupId, Traffic, Unknown, UnknownReason, UnknownRule,
    plain_address,
};

/// A rule whose security group is not known is tried on every group. More than this many count as
/// one that could be anything.
const MAX_RULES_WITHOUT_GROUP: usize = 64;
/// From this minor version of Kubernetes, EKS also lets its security group send to itself.
const SELF_EGRESS_SINCE: u32 = 33;

type Groups = BTreeMap<SecurityGroupId, SecurityGroup>;

pub fn resolve(inventory: &mut Inventory, facts: RuleFacts, is_partial: bool) {
    let groups: &mut Groups = &mut inventory.network.security_groups;
    let is_declared =
        |group: &SecurityGroup| group.provenance.input != InputKind::Live && !group.is_made_by_eks;
    if groups
        .values()
        .any(|group| is_declared(group) && group.rules.is_complete())
    {
        inventory.assumptions.insert(Assumption::DeclaredRulesOnly);
    }
    for cluster in inventory.clusters.values() {
        inventory
            .assumptions
            .extend(add_cluster_group(groups, cluster));
    }
    add_cluster_tags(groups, facts.cluster_tags);
    for former in &facts.former_rules {
        if let Some(group) = groups.get_mut(&former.group) {
            take_out_former_rules(group, former);
        }
    }
    let mut writers_by_group: BTreeMap<&SecurityGroupId, Vec<&RuleWriter>> = BTreeMap::new();
    for writer in &facts.writers {
        match &writer.group {
            Ok(id) => {
                add_writer(group_or_stub(groups, id), writer);
                writers_by_group.entry(id).or_default().push(writer);
            }
            Err(unknown) => inventory
                .rules_without_group
                .extend(rules_without_group(writer, unknown)),
        }
    }
    let writers_on = |id: &SecurityGroupId| writers_by_group.get(id).map_or(&[][..], Vec::as_slice);
    // An owner of an unknown group may own any. One in each direction is enough to show that.
    let mut directions_in_doubt: BTreeSet<Direction> = BTreeSet::new();
    for owner in &facts.owners {
        match &owner.group {
            Ok(id) => rule_owners::apply(owner, id, group_or_stub(groups, id), writers_on(id)),
            Err(unknown) if directions_in_doubt.insert(owner.direction) => {
                for (id, group) in groups.iter_mut() {
                    rule_owners::apply_perhaps(owner, unknown, group, writers_on(id));
                }
            }
            Err(_) => {}
        }
    }

    let on_any_group: Vec<UnknownRule> = on_any_group(&inventory.rules_without_group, is_partial);
    for group in groups.values_mut() {
        let declared = group.declared_rules.iter().map(|declared| &declared.rule);
        group.rules.known = group
            .existing_rules
            .keys()
            .chain(declared)
            .cloned()
            .collect();
        group.rules.unknown.extend(on_any_group.iter().cloned());
    }
}

fn group_or_stub<'a>(groups: &'a mut Groups, id: &SecurityGroupId) -> &'a mut SecurityGroup {
    groups.entry(id.clone()).or_insert_with(|| {
        SecurityGroup::managed_elsewhere(Provenance::new(InputKind::Assumption, &id.0))
    })
}

/// No resource stands for the security group that EKS makes, so unless the account was read, it is
/// taken to have the rules that EKS gives it.
fn add_cluster_group(groups: &mut Groups, cluster: &Cluster) -> Option<Assumption> {
    let id: &SecurityGroupId = cluster.security_group.as_ref().ok()?;
    let group: &mut SecurityGroup = group_or_stub(groups, id);
    if cluster.manager == Manager::Live {
        return None;
    }
    let is_read: bool = group.rules.is_complete();
    // A configuration can take this group over, with `aws_security_group` and an import.
    if !is_read {
        group.provenance = cluster.provenance.clone();
        group.is_made_by_eks = true;
        group.expression = Some(format!(
            "{}.vpc_config[0].cluster_security_group_id",
            plain_address(&cluster.provenance.address)
        ));
        group.cluster_tags = cluster.name.clone().map(|name| BTreeSet::from([name]));
    }
    if is_read || cluster.is_managed_elsewhere() {
        return None;
    }
    let within = |direction: Direction| Rule {
        direction,
        traffic: Traffic::ALL,
        peer: Peer::Group(id.clone()),
    };
    let is_v6: Known<bool> = cluster.family.clone().map(|family| family == Family::V6);
    let has_self_egress: Known<bool> = match &cluster.minor_version {
        // Without a version, EKS takes a recent one.
        Err(unknown) if unknown.is_missing_from_input() => Ok(true),
        version => version.clone().map(|minor| minor >= SELF_EGRESS_SINCE),
    };
    // A group that the plan creates surely has these rules. An older one may have lost them.
    let input = if cluster.is_new() {
        InputKind::Plan
    } else {
        InputKind::Assumption
    };
    group.rules.unknown.clear();
    for (rule, applies) in [
        (within(Direction::Ingress), Ok(true)),
        (Rule::open_egress(Family::V4), Ok(true)),
        (Rule::open_egress(Family::V6), is_v6),
        (within(Direction::Egress), has_self_egress),
    ] {
        match applies {
            Ok(true) => {
                group.existing_rules.insert(rule, input);
            }
            Ok(false) => {}
            Err(unknown) => group.rules.unknown.push(UnknownRule {
                shape: PendingRule::like(&rule),
                is_single: true,
                declared_by: Some(cluster.provenance.clone()),
                style: None,
                unknown: unknown.in_resource(&cluster.provenance.address),
            }),
        }
    }
    Some(Assumption::DefaultClusterRules)
}

fn add_cluster_tags(groups: &mut Groups, tags: Vec<(Known<SecurityGroupId>, Known<ClusterName>)>) {
    // A tag on a resource that is not known is most often on a subnet, so it spoils no group.
    for (id, name) in tags {
        let Some(group) = id.ok().and_then(|id| groups.get_mut(&id)) else {
            continue;
        };
        group.cluster_tags = group.cluster_tags.clone().and_then(|mut names| {
            names.insert(name?);
            Ok(names)
        });
    }
}

fn take_out_former_rules(group: &mut SecurityGroup, former: &FormerRules) {
    for rule in &former.rules {
        let was_its_own: bool = match former.holder {
            FormerHolder::SeparateResource => true,
            // A set owns a rule that EKS made only if it adopts it, and never adopts a self rule.
            FormerHolder::Set {
                adopts_existing, ..
            } => {
                !group.is_made_by_eks
                    || (adopts_existing && rule.peer.as_group() != Some(&former.group))
            }
        };
        if was_its_own {
            group.existing_rules.remove(rule);
        }
        if let FormerHolder::Set {
            is_destroyed: true, ..
        } = former.holder
        {
            group.rules.unknown.push(UnknownRule {
                shape: PendingRule::like(rule),
                is_single: true,
                declared_by: None,
                style: None,
                unknown: Unknown::unreadable(format!(
                    "{} leaves in place the rules that a running cluster needs",
                    former.provenance.address
                )),
            });
        }
    }
}

fn add_writer(group: &mut SecurityGroup, writer: &RuleWriter) {
    let declared = writer
        .rules
        .known
        .iter()
        .map(|(rule, is_new)| DeclaredRule {
            provenance: writer.provenance.clone(),
            rule: rule.clone(),
            style: writer.style,
            is_new: *is_new,
        });
    group.declared_rules.extend(declared);
    group
        .rules
        .unknown
        .extend(writer.rules.unknown.iter().cloned());
    group.rule_quota = group.rule_quota.or(writer.rule_quota);
}

fn rules_without_group(writer: &RuleWriter, unknown_group: &Unknown) -> Vec<UnknownRule> {
    let known = writer
        .rules
        .known
        .iter()
        .map(|(rule, _)| (PendingRule::like(rule), true));
    let unknown = writer
        .rules
        .unknown
        .iter()
        .map(|rule| (rule.shape.clone(), rule.is_single));
    known
        .chain(unknown)
        .map(|(shape, is_single)| UnknownRule {
            shape,
            is_single,
            declared_by: Some(writer.provenance.clone()),
            style: Some(writer.style),
            unknown: unknown_group
                .clone()
                .in_resource(&writer.provenance.address),
        })
        .collect()
}

/// The unknown rules that every security group may have, one for each shape.
fn on_any_group(rules_without_group: &[UnknownRule], is_partial: bool) -> Vec<UnknownRule> {
    let anything = |unknown: Unknown| {
        Direction::BOTH
            .map(|direction| UnknownRule::made_elsewhere(direction, unknown.clone()))
            .to_vec()
    };
    if is_partial {
        return anything(UnknownReason::PartialPlan.into());
    }
    let mut by_shape: BTreeMap<&PendingRule, UnknownRule> = BTreeMap::new();
    for rule in rules_without_group {
        by_shape
            .entry(&rule.shape)
            .and_modify(|first| first.is_single = false)
            .or_insert_with(|| rule.clone());
    }
    match rules_without_group.first() {
        Some(first) if by_shape.len() > MAX_RULES_WITHOUT_GROUP => vec![UnknownRule {
            shape: PendingRule::default(),
            is_single: false,
            ..first.clone()
        }],
        _ => by_shape.into_values().collect(),
    }
}
