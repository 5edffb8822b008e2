//! How many nodes a node group starts with when it takes the place of another.

use aws_sdk_eks::types::Nodegroup;
use tfplugin::{Diagnostic, Value};

use super::schema::{DESIRED, INHERIT_SIZE, MAX, MIN};
use crate::attributes::text;
use crate::lifecycle::Plan;

/// `predecessor` is the newest working node group with the same prefix.
pub fn at_creation(planned: &Value, predecessor: Option<&Nodegroup>) -> Option<i32> {
    let configured: Option<i32> = planned.at(DESIRED).as_i32().or(planned.at(MIN).as_i32());
    let inherited: Option<i32> = predecessor
        .filter(|_| planned.get(INHERIT_SIZE).is_true())
        .and_then(|group| group.scaling_config()?.desired_size())
        .zip(planned.at(MAX).as_i32())
        .map(|(live, most)| live.min(most));
    configured.max(inherited)
}

/// Terraform plans a replacement as an update and then as a create. It shows only the warnings of
/// the first, in which `ignore_changes` has put the live size in place of the configured one.
pub fn describe_replacement(plan: &mut Plan<'_>) {
    let (Some(live), Some(least), Some(most)) = (
        plan.prior.at(DESIRED).as_i32(),
        plan.planned.at(MIN).as_i32(),
        plan.planned.at(MAX).as_i32(),
    ) else {
        return;
    };
    if plan.replace.is_empty() || live <= least {
        return;
    }
    let (config, name) = (plan.config, text(plan.prior, "node_group_name"));
    let asks_to_inherit: bool = config.get(INHERIT_SIZE).is_true();
    let inherits: bool = asks_to_inherit
        && config.get("node_group_name_prefix").is_given()
        && !["node_group_name_prefix", "cluster_name", "region"]
            .iter()
            .any(|path| plan.changes(path));
    let fewer = |start: &str| {
        Diagnostic::warning(
            format!(
                "The node group that replaces {name:?} will not start with the current {live} nodes"
            ),
            format!(
                "The new node group starts at {start}. To keep the capacity, set desired_size = {live} in this change, and make max_size at least {live}."
            ),
        )
    };
    plan.diagnostics.extend(match config.at(DESIRED).as_i32() {
        _ if inherits && live > most => Some(fewer(&format!("max_size, which is {most}"))),
        Some(_) if inherits => Some(Diagnostic::warning(
            format!("The node group that replaces {name:?} inherits the current size"),
            format!(
                "The plan shows the configured desired_size. However, the new node group starts \
                 with at least as many nodes as the old node group has during the apply. The old \
                 node group has {live} nodes now."
            ),
        )),
        None if inherits => None,
        None => Some(fewer(&format!("min_size, which is {least}"))),
        Some(desired) if desired < live => {
            Some(fewer(&format!("desired_size, which is {desired}")))
        }
        Some(desired) if desired == live && asks_to_inherit => Some(Diagnostic::warning(
            format!(
                "The node group that replaces {name:?} will not inherit the current {live} nodes"
            ),
            format!(
                "inherit_desired_size works only if node_group_name_prefix is set, and the \
                 prefix, cluster and region stay the same. The new node group starts at the \
                 configured desired_size, or at min_size if desired_size is omitted. To keep the \
                 capacity, set desired_size = {live} in this change."
            ),
        )),
        Some(_) => None,
    });
}

/// A node group under a new key of the module has a new prefix, so nothing ties it to the old one.
pub fn describe_removal(prior: &Value) -> Option<Diagnostic> {
    let live: i32 = prior.at(DESIRED).as_i32()?;
    if live <= prior.at(MIN).as_i32()? {
        return None;
    }
    Some(Diagnostic::warning(
        format!(
            "Node group {:?} will be deleted with its {live} nodes",
            text(prior, "node_group_name")
        ),
        "A replacement node group with a different name will not start with that many nodes, \
         unless you set its desired_size. If you only changed this resource's address or key, add \
         a moved block and keep the node group's name.",
    ))
}
