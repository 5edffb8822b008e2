//! Moves the security groups that a cluster uses, and puts their rules into sets.

use std::collections::{BTreeMap, BTreeSet};

use model::{CLUSTER_TAG_PREFIX, Direction, SecurityGroupId};
use tfplugin::Value;

use super::{Move, SECURITY_GROUP};
use crate::state::rules::{RuleResource, listed_rules};
use crate::state::{Instance, Module};
use crate::writing::{FoundRule, RULE_SET, free_set_name, rule_set};

type RulesByGroup = BTreeMap<SecurityGroupId, Vec<FoundRule>>;

/// The groups of the state's clusters and of their nodes. It is `None` if the state shows none, as
/// one that holds only the network does. Every group then counts.
fn groups_of_clusters(module: &Module<'_>) -> Option<BTreeSet<String>> {
    let of_type = |suffix: &'static str| {
        let is_eks = move |own: &&Instance| {
            [format!("aws_eks_{suffix}"), format!("eksward_{suffix}")].contains(&own.type_name)
        };
        module.state.iter().filter(is_eks)
    };
    let mut lists: Vec<&Value> = Vec::new();
    for cluster in of_type("cluster") {
        lists.push(cluster.at("vpc_config.security_group_ids"));
        lists.push(cluster.at("vpc_config.cluster_security_group_id"));
    }
    for template in module.anywhere("aws_launch_template") {
        let uses_it = |group: &Instance| {
            group.at("launch_template.id") == template.at("id")
                || group.at("launch_template.name") == template.at("name")
        };
        if of_type("node_group").any(uses_it) {
            lists.push(template.at("vpc_security_group_ids"));
            lists.push(template.at("network_interfaces.security_groups"));
        }
    }
    if lists.is_empty() {
        return None;
    }
    for group in module.anywhere(SECURITY_GROUP) {
        let mut keys = group.at("tags").as_entries().into_iter().flatten();
        if keys.any(|(key, _)| key.starts_with(CLUSTER_TAG_PREFIX)) {
            lists.push(group.at("id"));
        }
    }
    let ids = lists.into_iter().flat_map(|value| match value.as_items() {
        Some(items) => items,
        None => std::slice::from_ref(value),
    });
    Some(ids.filter_map(Value::to_text).collect())
}

impl Move<'_> {
    pub(super) fn move_security_groups(&mut self) {
        let wanted: Option<BTreeSet<String>> = groups_of_clusters(self.module);
        let mut moved: BTreeSet<String> = BTreeSet::new();
        let mut rules = RulesByGroup::new();
        let is_wanted = |id: &str| wanted.as_ref().is_none_or(|wanted| wanted.contains(id));
        let id_of = |group: &&Instance| group.at("id").to_text();
        for (block, groups) in self.by_block(self.module.of_type(SECURITY_GROUP)) {
            if !groups.iter().filter_map(id_of).any(|id| is_wanted(&id)) {
                continue;
            }
            let inline: Option<RulesByGroup> =
                (groups.iter().map(|group| self.inline_rules(group))).collect();
            let Some(inline) = inline else {
                self.note_sensitive(&block);
                continue;
            };
            if inline.values().any(|found| !found.is_empty()) {
                self.notes.steps.push(format!(
                    "Delete any ingress and egress blocks of {block}. Its \
                     eksward_security_group_rules resource below has every rule that the state \
                     lists in those blocks. Remove any rule that is managed elsewhere."
                ));
            }
            self.rename(&groups);
            moved.extend(groups.iter().filter_map(id_of));
            rules.extend(inline);
        }
        for (block, instances) in self.by_block(self.module.resources()) {
            let resources: Vec<RuleResource<'_>> =
                instances.into_iter().filter_map(RuleResource::of).collect();
            let mut groups = resources.iter().filter_map(|own| own.group.as_ref());
            if !groups.any(|group| is_wanted(&group.0) || moved.contains(&group.0)) {
                continue;
            }
            let read = |resource: &RuleResource<'_>| resource.group.clone().zip(resource.rules());
            let Some(read) = resources.iter().map(read).collect::<Option<Vec<_>>>() else {
                self.note_sensitive(&block);
                continue;
            };
            for (group, found) in read {
                rules.entry(group).or_default().extend(found);
            }
            self.configuration.forget(block);
        }
        for (group, found) in rules.iter().filter(|(_, found)| !found.is_empty()) {
            let set_name: Option<String> = free_set_name(self.module.set_names(RULE_SET, &group.0));
            let address: String = (self.configuration).new_address(RULE_SET, &self.label_of(group));
            (self.configuration).resource(&address, rule_set(group, set_name.as_deref(), found));
            self.has_sets = true;
        }
    }

    /// The group's inline rules, or `None` if one is sensitive. Inline rules would revoke those of any
    /// other resource, so a direction that has such a resource has none.
    fn inline_rules(&self, group: &Instance) -> Option<(SecurityGroupId, Vec<FoundRule>)> {
        let id: &str = group.at("id").as_str()?;
        let has_set: bool = !self.module.set_names(RULE_SET, id).is_empty();
        let mut found: Vec<FoundRule> = Vec::new();
        for direction in Direction::BOTH {
            let has_resource: bool = (self.module.state.iter())
                .filter_map(RuleResource::of)
                .any(|own| own.is_on(id) && own.direction.is_none_or(|way| way == direction));
            if !has_set && !has_resource {
                found.extend(listed_rules(group, direction)?);
            }
        }
        Some((SecurityGroupId(id.to_owned()), found))
    }

    /// A set is labelled as its security group or its cluster is.
    fn label_of(&self, group: &SecurityGroupId) -> String {
        let id: Value = (&group.0).into();
        let label = |own: &Instance| {
            if own.at("vpc_config.cluster_security_group_id") == &id {
                Some(format!("{}_cluster", own.own_name()))
            } else {
                let is_group: bool = own.type_name.ends_with("_security_group");
                (is_group && own.at("id") == &id).then(|| own.own_name().to_owned())
            }
        };
        (self.module.state.iter().find_map(label)).unwrap_or_else(|| group.0.clone())
    }

    pub(super) fn note_sensitive(&mut self, block: &str) {
        self.notes.left_out.push(format!(
            "{block} stays with hashicorp/aws, because one of its values is sensitive, or is not supported by eksward's rule sets and access sets."
        ));
    }
}
