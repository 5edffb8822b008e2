//! What a node group's configuration and plan must satisfy before anything is written.

use analysis::refusals::{nodes, versions};
use model::{Argument, NodeSettings, minor_version};
use tfplugin::{Diagnostic, Diagnostics, Value};

use super::schema::{DESIRED, MAX, MIN, TEMPLATE_VERSION};
use super::{requests, settings};
use crate::attributes::{forbid_together, require_one_of};
use crate::lifecycle::{Plan, Result};
use crate::refusals::{refuse, report};

const REPAIR_LIMITS: [(&str, &str); 2] = [
    (
        "node_repair_config.max_parallel_nodes_repaired_count",
        "node_repair_config.max_parallel_nodes_repaired_percentage",
    ),
    (
        "node_repair_config.max_unhealthy_node_threshold_count",
        "node_repair_config.max_unhealthy_node_threshold_percentage",
    ),
];

pub fn validate(config: &Value, diagnostics: &mut Diagnostics) {
    let conflicts = [("node_group_name", "node_group_name_prefix")];
    forbid_together(config, &conflicts, diagnostics);
    forbid_together(config, &REPAIR_LIMITS, diagnostics);
    require_one_of(config, "launch_template", ["id", "name"], diagnostics);
    require_one_of(
        config,
        "update_config",
        ["max_unavailable", "max_unavailable_percentage"],
        diagnostics,
    );

    // Only a plan shows whether `desired_size` is under `ignore_changes`.
    let written = NodeSettings {
        desired_size: Argument::Unset,
        ..settings::of(config)
    };
    report(
        nodes::of_arguments(&written).and(nodes::of_conflicts(&written)),
        diagnostics,
    );
    if config
        .get("subnet_ids")
        .as_items()
        .is_some_and(<[Value]>::is_empty)
    {
        diagnostics.push(Diagnostic::invalid(
            "subnet_ids",
            "The list is empty. Add at least one subnet.",
        ));
    }
}

pub fn plan(plan: &mut Plan<'_>) -> Result<()> {
    if plan.creates() || plan.changes(DESIRED) {
        refuse(
            nodes::of_arguments(&settings::of(plan.config)),
            plan.diagnostics,
        )?;
    }
    plan.treat_empty_as_omitted("instance_types");
    if plan.creates() || !plan.replace.is_empty() {
        return Ok(());
    }
    if plan.planned.get("taint").is_wholly_known()
        && requests::taint_changes(plan.prior, &plan.planned).is_none()
    {
        plan.planned.put("taint", plan.prior.get("taint"));
    }
    if plan.changes(MIN) || plan.changes(MAX) {
        plan.recompute(DESIRED);
    }
    if plan.changes(TEMPLATE_VERSION) {
        plan.recompute("security_group_ids");
    }
    if plan.changes("release_version") {
        plan_version_of_release(plan)?;
    }
    if plan.changes("version") || plan.changes(TEMPLATE_VERSION) {
        plan.recompute("release_version");
    }
    let minor = |object: &Value| object.get("version").as_str().and_then(minor_version);
    match minor(plan.prior).zip(minor(&plan.planned)) {
        Some((from, to)) => refuse(versions::of_node_step(from, to), plan.diagnostics),
        None => Ok(()),
    }
}

/// Without a version, EKS judges a release against the one that the nodes have now. So the plan
/// names the version that the release belongs to.
fn plan_version_of_release(plan: &mut Plan<'_>) -> Result<()> {
    let planned: NodeSettings = settings::of(&plan.planned);
    let has_releases_by_version: bool = (planned.ami_type)
        .is_set_and(|own| Ok(own.starts_with("BOTTLEROCKET") || own == "CUSTOM"))
        != Ok(true);
    match (
        planned.minor_version_of_release(),
        plan.config.get("version"),
    ) {
        _ if !has_releases_by_version => {}
        (Err(_), _) => plan.recompute("version"),
        (Ok(Some(minor)), Value::Null) => plan.planned.put("version", format!("1.{minor}")),
        (Ok(Some(_)), Value::String(configured)) => {
            let refusals = versions::of_release(&planned, Ok(minor_version(configured)));
            return refuse(refusals, plan.diagnostics);
        }
        _ => {}
    }
    Ok(())
}
