//! `unused-security-group`: rules meant for a cluster's nodes are on a group that none carries.

use std::collections::BTreeSet;

use model::{
    Cluster, Direction, InputKind, Inventory, Known, NodeKind, NodePool, Protocol, Rule,
    SecurityGroup, SecurityGroupId, Traffic, Unknown,
};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::names::NamedRule;
use crate::finding::subject::Subject;
use crate::paths::required::KUBELET;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "unused-security-group",
        highest_severity: Severity::Warning,
        meaning: "Rules meant for a cluster's nodes are on a security group that no node carries.",
    },
    run,
};

const ADVICE: &str = "Add this security group to vpc_security_group_ids in the nodes' launch \
                      template. EKS then stops attaching the cluster security group, so add that \
                      one too. Or move the rules to a security group that the nodes use.";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for (id, group) in without_members(context.after) {
        for cluster in &context.clusters {
            if let Some(sign) = sign_of_being_for_nodes(cluster, id, group).transpose() {
                report(context, cluster.cluster, group, sign, findings);
            }
        }
    }
}

/// Karpenter's nodes are in no plan, so a security group that it may find is left out.
fn without_members(
    inventory: &Inventory,
) -> impl Iterator<Item = (&SecurityGroupId, &SecurityGroup)> {
    let network = &inventory.network;
    let control_planes: Vec<_> = inventory
        .clusters
        .values()
        .map(Cluster::control_plane)
        .collect();
    let pools = inventory.clusters.values().flat_map(Cluster::pools);
    let members = (pools.map(|pool| &pool.placement))
        .chain(&control_planes)
        .chain(network.hosts.values().map(|host| &host.placement))
        .chain(
            network
                .vpc_endpoints
                .values()
                .map(|endpoint| &endpoint.placement),
        )
        .chain(&network.other_interfaces);
    let carried: BTreeSet<SecurityGroupId> = members
        .flat_map(|member| member.security_groups.iter().flatten())
        .cloned()
        .collect();
    (network.security_groups.iter()).filter(move |(id, group)| {
        !carried.contains(*id) && !group.is_made_by_eks && !group.is_for_karpenter
    })
}

fn sign_of_being_for_nodes(
    context: &ClusterContext<'_>,
    id: &SecurityGroupId,
    group: &SecurityGroup,
) -> Known<Option<Evidence>> {
    let cluster: &Cluster = context.cluster;
    let has_tag: bool =
        matches!((&group.cluster_tags, &cluster.name), (Ok(tags), Ok(name)) if tags.contains(name));
    let is_additional = |peer: &SecurityGroupId| {
        cluster
            .additional_security_groups
            .iter()
            .any(|groups| groups.contains(peer))
    };
    // Nodes carry the security group that EKS makes too, so all traffic from it may be meant for a database.
    let admits_control_plane = |rule: &Rule| {
        rule.traffic.covers(Protocol::Tcp, KUBELET)
            && rule.peer.as_group().is_some_and(|peer| {
                is_additional(peer)
                    || (cluster.security_group.as_ref() == Ok(peer) && rule.traffic != Traffic::ALL)
            })
    };
    let mut ingress = group
        .rules
        .known
        .iter()
        .filter(|rule| rule.direction == Direction::Ingress);
    // Only declared rules count with the tag, which controllers also put on their load balancers' groups.
    let is_tagged_for_nodes: bool = has_tag && group.provenance.input != InputKind::Live;
    let has_ingress: bool = ingress.clone().next().is_some();
    if let Some(rule) = ingress.find(|rule| is_tagged_for_nodes || admits_control_plane(rule)) {
        return Ok(Some(Evidence::WithoutEffect(NamedRule::on(
            context.network,
            id,
            rule,
        ))));
    }
    let mut unknown_rules = group
        .rules
        .unknown
        .iter()
        .filter(|rule| rule.declared_by.is_some());
    match (
        &group.cluster_tags,
        unknown_rules.find(|rule| rule.shape.direction != Some(Direction::Egress)),
    ) {
        (_, Some(rule)) if is_tagged_for_nodes => Err(rule.unknown.clone()),
        (Err(unknown), _) if has_ingress => Err(unknown.clone()),
        _ => Ok(None),
    }
}

fn report(
    context: &Context<'_>,
    cluster: &Cluster,
    group: &SecurityGroup,
    sign: Known<Evidence>,
    findings: &mut Findings,
) {
    let takes_template = |pool: &&NodePool| {
        matches!(
            pool.kind,
            NodeKind::ManagedNodeGroup | NodeKind::AutoScalingGroup
        )
    };
    let pools: Vec<&NodePool> = cluster.pools().filter(takes_template).collect();
    if cluster.is_managed_elsewhere()
        || (pools.is_empty() && !context.may_have_other_nodes(cluster))
    {
        return;
    }
    let subject =
        Subject::of(&group.provenance).affecting(pools.iter().map(|pool| &pool.provenance));
    let unknown: Option<&Unknown> = (cluster
        .pools()
        .filter_map(|pool| pool.placement.security_groups.as_ref().err()))
    .chain(cluster.additional_security_groups.as_ref().err())
    .chain(&cluster.node_pools.unknown)
    .chain(
        context
            .after
            .pools_without_cluster
            .iter()
            .map(|(_, unknown)| unknown),
    )
    .next();
    if let Some(unknown) = unknown {
        let lacking = Evidence::UnknownGroups {
            of: "some nodes".to_owned(),
            unknown: unknown.clone(),
        };
        return findings.add_undetermined(subject, "any node uses this security group", [lacking]);
    }
    let Some(sign) = findings.known(&sign, &subject, "this security group is meant for nodes")
    else {
        return;
    };
    let message: String = format!(
        "This security group has rules for the nodes of cluster {}, but is not attached to any of those nodes.",
        cluster.label()
    );
    findings
        .add(subject, message, Fix::advice(ADVICE))
        .because([sign.clone()]);
}
