//! Finds the tags that the old call gave to everything, and lists those that the move changes.
//!
//! A map of tags that is sensitive as a whole is `Value::Unknown`, and so is anything made from it.

use std::collections::BTreeMap;

use tfplugin::Value;

use crate::adoption::listed;
use crate::state::{Instance, Module};

/// The old module gives its input `tags` to every resource of these types.
const TAGGED: [&str; 6] = [
    "aws_cloudwatch_log_group",
    "aws_eks_addon",
    "aws_eks_fargate_profile",
    "aws_eks_node_group",
    "aws_iam_role",
    "aws_security_group",
];

/// The old module puts its own name in this tag, which would no longer be true.
const TAG_OF_OLD_MODULE: &str = "terraform-aws-modules";

fn entries(tags: &Value) -> impl Iterator<Item = (&String, &Value)> {
    tags.as_entries().into_iter().flatten()
}

pub fn filtered(tags: &Value, is_kept: impl Fn(&str, &Value) -> bool) -> Value {
    if tags.is_unknown() {
        return Value::Unknown;
    }
    Value::map(entries(tags).filter(|(key, value)| is_kept(key, value)))
}

pub fn common_to(old: &Module<'_>, cluster: &Instance) -> Value {
    let mut tagged: Vec<&Instance> = old.descendants();
    tagged.retain(|own| TAGGED.contains(&own.type_name.as_str()) && !own.at("tags").is_unknown());
    filtered(cluster.at("tags"), |key, value| {
        key != TAG_OF_OLD_MODULE && tagged.iter().all(|own| own.at("tags").get(key) == value)
    })
}

pub fn beyond(tags: &Value, common: &Value) -> Value {
    if tags.is_unknown() && common.is_unknown() {
        return Value::Null;
    }
    filtered(tags, |key, value| {
        key != TAG_OF_OLD_MODULE && common.get(key) != value
    })
}

/// As `merge` in configuration: a later map wins.
pub fn merged<const N: usize>(maps: [&Value; N]) -> Value {
    if maps.iter().any(|tags| tags.is_unknown()) {
        return Value::Unknown;
    }
    Value::map(maps.into_iter().flat_map(entries))
}

/// The resources that lose each tag, and those on which it is added or changed.
#[derive(Default)]
pub struct TagChanges {
    removed: BTreeMap<String, Vec<String>>,
    set: BTreeMap<String, Vec<String>>,
    sensitive: Vec<String>,
}

impl TagChanges {
    pub fn add(&mut self, address: &str, before: &Value, after: &Value) {
        if before.is_unknown() || after.is_unknown() {
            return self.sensitive.push(address.to_owned());
        }
        for (key, _) in entries(before).filter(|(key, _)| after.get(key).is_null()) {
            (self.removed.entry(key.clone()).or_default()).push(address.to_owned());
        }
        for (key, _) in entries(after).filter(|(key, value)| before.get(key) != *value) {
            (self.set.entry(key.clone()).or_default()).push(address.to_owned());
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let removed = (self.removed.iter()).map(|(key, addresses)| {
            format!("The tag {key:?} is removed from {}.", listed(addresses))
        });
        let set = (self.set.iter())
            .map(|(key, addresses)| format!("The tag {key:?} is set on {}.", listed(addresses)));
        let sensitive = (!self.sensitive.is_empty()).then(|| {
            format!(
                "The tags of {} are sensitive, so only the plan shows whether they change.",
                listed(&self.sensitive)
            )
        });
        removed.chain(set).chain(sensitive).collect()
    }
}
