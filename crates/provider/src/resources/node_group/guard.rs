//! Refuses to give a node group's nodes security groups or subnets in which they would lack a path
//! that they have now.

use analysis::{BrokenPath, Certainty, paths_broken_by_move};
use aws::{Aws, Error};
use aws_sdk_eks::types::{Nodegroup, NodegroupStatus};
use model::{GroupRule, NodeKind};
use tfplugin::{Diagnostic, Diagnostics, Value};

use super::requests;
use super::schema::TEMPLATE_VERSION;
use crate::attributes::text;
use crate::lifecycle::{Plan, Result};
use crate::sets::bullets;

/// Whether the node group has, or may scale to, nodes that serve the cluster.
pub fn is_working(group: &Nodegroup) -> bool {
    matches!(
        group.status(),
        Some(NodegroupStatus::Active | NodegroupStatus::Updating | NodegroupStatus::Degraded)
    )
}

pub async fn check_plan(plan: &mut Plan<'_>) -> Result<()> {
    let stays_in_its_cluster: bool = !plan.changes("cluster_name") && !plan.changes("region");
    let moves_nodes: bool = plan.changes("launch_template") || plan.changes("subnet_ids");
    let Some(aws) = plan
        .aws
        .as_ref()
        .filter(|_| stays_in_its_cluster && moves_nodes)
    else {
        return Ok(());
    };
    let (cluster, name) = super::names(plan.prior);
    // The plan keeps the old template's id when only its name is configured, and the reverse.
    let mut next: Value = plan.planned.clone();
    for path in ["launch_template.id", "launch_template.name"] {
        next.put(path, plan.config.at(path));
    }
    let is_known: bool = ["launch_template", "subnet_ids", "allow_disruption"]
        .iter()
        .all(|name| next.get(name).is_wholly_known());
    if !is_known {
        tracing::info!(
            node_group = name,
            "the path guard cannot run yet, because some values are not known until apply"
        );
        warn_if_never_judged(plan);
        return Ok(());
    }
    match aws.find_node_group(cluster, name).await? {
        Some(live) => check(aws, &live, &next, plan.diagnostics).await,
        None => Ok(()),
    }
}

/// An update is judged at apply. A replacement is too, but only a shared prefix leads from the new
/// node group to the old one.
fn warn_if_never_judged(plan: &mut Plan<'_>) {
    let keeps_prefix: bool = plan.config.get("node_group_name_prefix").is_given()
        && !plan.changes("node_group_name_prefix");
    if plan.replace.is_empty() || keeps_prefix || plan.planned.get("allow_disruption").is_true() {
        return;
    }
    let summary = format!(
        "Cannot check the network paths of the node group that replaces {:?}",
        text(plan.prior, "node_group_name")
    );
    let detail = "The new node group's launch template or subnets are not known until apply. To \
                  have eksward check the network paths, create the launch template and subnets in \
                  an earlier apply, or use node_group_name_prefix with create_before_destroy.";
    plan.diagnostics.push(Diagnostic::warning(summary, detail));
}

/// Judges the nodes of `live` as they would be with the launch template and subnets of `planned`.
pub async fn check(
    aws: &Aws,
    live: &Nodegroup,
    planned: &Value,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let name: &str = live.nodegroup_name().unwrap_or_default();
    if !is_working(live) {
        return Ok(());
    }
    if planned.get("allow_disruption").is_true() {
        tracing::info!(
            node_group = name,
            "allow_disruption overrides the path guard"
        );
        return Ok(());
    }
    let found: Found = match find_broken_paths(aws, live, &with_placement(live, planned)).await {
        Err(error) if error.is_denied() => Found {
            unread: vec![error.to_string()],
            ..Found::default()
        },
        found => found?,
    };
    let attribute = if planned.at(TEMPLATE_VERSION).is_null() {
        "subnet_ids"
    } else {
        "launch_template"
    };
    let (certain, possible) = (
        found.listed(Certainty::Certain),
        found.listed(Certainty::Possible),
    );
    if !certain.is_empty() {
        tracing::info!(node_group = name, "the path guard refuses the change");
        let detail = format!(
            "With their new security groups or subnets, the nodes would lose these network \
             paths:{certain}\n\n\
             Add the missing rules first, in a separate apply, or keep the nodes' current \
             security groups. To go ahead anyway, set allow_disruption = true."
        );
        let summary = format!("This change to node group {name:?} would break a live cluster");
        return Err(Diagnostic::error(summary, detail).at(attribute).into());
    }
    tracing::info!(
        node_group = name,
        is_undetermined = !possible.is_empty() || !found.unread.is_empty(),
        "the path guard allows the change"
    );
    if !possible.is_empty() {
        let summary = format!(
            "This change to node group {name:?} may close a network path that the nodes need"
        );
        let detail =
            format!("eksward cannot tell whether these network paths stay open:{possible}");
        diagnostics.push(Diagnostic::warning(summary, detail).at(attribute));
    }
    if !found.unread.is_empty() {
        let summary = format!("Cannot fully check the change to node group {name:?}");
        let detail = format!(
            "eksward cannot tell whether the nodes keep their network paths, because:{}",
            bullets(&found.unread)
        );
        diagnostics.push(Diagnostic::warning(summary, detail).at(attribute));
    }
    Ok(())
}

fn with_placement(live: &Nodegroup, planned: &Value) -> Nodegroup {
    let mut next: Nodegroup = live.clone();
    next.launch_template = requests::launch_template(planned);
    next.subnets = planned.get("subnet_ids").to_strings();
    // With remote access, the present security group for it stands for the one that EKS will make.
    if planned.given("remote_access").is_none() {
        next.resources = None;
    }
    next
}

#[derive(Default)]
struct Found {
    broken: Vec<BrokenPath>,
    /// Why the answer is incomplete.
    unread: Vec<String>,
}

impl Found {
    fn listed(&self, certainty: Certainty) -> String {
        let line = |path: &BrokenPath| match &path.keeping_rule {
            Some(GroupRule { group, rule }) => format!(
                "{}\n  To keep it open, add to {group}: {}",
                path.description,
                rule.to_hcl(group)
            ),
            None => path.description.clone(),
        };
        let of_certainty = self
            .broken
            .iter()
            .filter(|path| path.certainty == certainty);
        bullets(of_certainty.map(line))
    }
}

async fn find_broken_paths(
    aws: &Aws,
    live: &Nodegroup,
    next: &Nodegroup,
) -> std::result::Result<Found, Error> {
    let cluster_name: &str = live.cluster_name().unwrap_or_default();
    let Some(live_cluster) = aws.find_cluster(cluster_name).await? else {
        return Ok(Found::default());
    };
    // Most new template versions keep the security groups, so the VPC need not be read.
    let cluster_group: Option<&str> = live_cluster
        .resources_vpc_config()
        .and_then(|vpc| vpc.cluster_security_group_id());
    let groups = aws.node_security_groups(next, cluster_group).await?;
    if groups.is_ok()
        && Value::set(live.subnets()) == Value::set(next.subnets())
        && groups == aws.node_security_groups(live, cluster_group).await?
    {
        return Ok(Found::default());
    }

    let (inventory, next_pool) = aws.node_group_inventory(&live_cluster, next).await?;
    let mut found = Found {
        unread: inventory
            .denied_reads
            .iter()
            .map(ToString::to_string)
            .collect(),
        ..Found::default()
    };
    if let Some((_, cluster)) = inventory.find_cluster(cluster_name)
        && let Some(present) = cluster
            .pools()
            .find(|pool| pool.kind == NodeKind::ManagedNodeGroup && pool.name == next_pool.name)
    {
        found.broken = paths_broken_by_move(&inventory.network, cluster, present, &next_pool);
    }
    Ok(found)
}
