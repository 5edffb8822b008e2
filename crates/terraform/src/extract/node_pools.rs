//! Managed node groups, Auto Scaling groups, Fargate profiles and Auto Mode.

use std::collections::BTreeSet;

use model::{
    Argument, ClusterName, ClusterRef, Direction, EntryType, Facts, Family, InputKind, Known,
    NodeKind, NodeLaunch, NodePool, NodePoolFact, NodeSettings, OfCluster, Peer, PeerKind,
    PendingRule, Placement, PoolSize, PrincipalRef, Protocol, Rollout, Rule, SecurityGroup,
    SecurityGroupId, TemplateSettings, Traffic, Unknown, UnknownRule,
};

use super::cluster_refs::{ClusterRefs, by_address, in_region_of};
use super::group_refs::unless_default_group;
use super::node_launch::{node_launch, pool_size};
use super::node_settings;
use super::values::{
    argument, cluster_name, cluster_tags, flag, is_unset, items, optional_string, string,
    tagged_cluster, text, why,
};
use super::view::{Item, View};
use crate::parsed_plan::Action;
use crate::relevant_types::CLUSTERS;
use crate::value::Value;

pub const MANAGED_NODE_GROUPS: &[&str] = &["aws_eks_node_group", "eksward_node_group"];
pub const FARGATE_PROFILES: &[&str] = &["aws_eks_fargate_profile", "eksward_fargate_profile"];
pub const AUTO_SCALING_GROUPS: &[&str] = &["aws_autoscaling_group"];
const SSH: u16 = 22;

/// What each kind of pool states in a way of its own.
struct PoolArguments<'a> {
    cluster: ClusterRef,
    kind: NodeKind,
    name_key: &'static str,
    security_groups: Known<BTreeSet<SecurityGroupId>>,
    subnets: &'a Value,
    role: Known<PrincipalRef>,
    entry_type: EntryType,
    launch: NodeLaunch,
    size: Known<PoolSize>,
    settings: NodeSettings,
}

pub fn extract<'a>(view: &View<'a>, clusters: &ClusterRefs<'_, 'a>, facts: &mut Facts) {
    for item in view.managed(MANAGED_NODE_GROUPS) {
        let is_windows: bool =
            text(item.get("ami_type")).is_some_and(|ami| ami.starts_with("WINDOWS"));
        let reference: &Value = item.value.block("launch_template");
        let template: Argument<TemplateSettings> = argument(reference, |reference| {
            Ok(node_settings::of_template(
                view,
                view.launch_template(reference, "")?,
            ))
        });
        let arguments = PoolArguments {
            cluster: clusters.named_by(item),
            kind: NodeKind::ManagedNodeGroup,
            name_key: "node_group_name",
            security_groups: view.own_security_groups(item),
            subnets: item.get("subnet_ids"),
            role: view.role(item.get("node_role_arn")),
            entry_type: if is_windows {
                EntryType::Ec2Windows
            } else {
                EntryType::Ec2Linux
            },
            launch: match template {
                Argument::Unset => NodeLaunch::WITHOUT_TEMPLATE,
                _ => node_launch(&view.launch_template(reference, ""), &template),
            },
            settings: node_settings::of_node_group(view, item, template),
            size: pool_size(item.value.block("scaling_config"), "desired_size"),
        };
        let mut pool: OfCluster<NodePoolFact> = pool(view, item, arguments);
        if let Some((id, group)) = remote_access_group(view, item) {
            if let Ok(groups) = &mut pool.fact.pool.placement.security_groups {
                groups.insert(id.clone());
            }
            facts.network.security_groups.insert(id, group);
        }
        facts.node_pools.push(pool);
    }
    for item in view.managed(FARGATE_PROFILES) {
        let arguments = PoolArguments {
            cluster: clusters.named_by(item),
            kind: NodeKind::FargateProfile,
            name_key: "fargate_profile_name",
            security_groups: view.own_security_groups(item),
            subnets: item.get("subnet_ids"),
            role: view.role(item.get("pod_execution_role_arn")),
            entry_type: EntryType::FargateLinux,
            launch: NodeLaunch::FARGATE,
            settings: node_settings::of_fargate_profile(item),
            size: Err(has_no_size()),
        };
        facts.node_pools.push(pool(view, item, arguments));
    }
    facts.node_pools.extend(
        view.managed(CLUSTERS)
            .filter_map(|cluster| auto_mode(view, cluster)),
    );
    let has_clusters: bool = view.all(CLUSTERS).next().is_some() || !facts.node_pools.is_empty();
    for item in view.managed(AUTO_SCALING_GROUPS) {
        facts
            .node_pools
            .extend(self_managed(view, item, has_clusters));
    }
}

fn pool<'a>(
    view: &View<'a>,
    item: Item<'a>,
    arguments: PoolArguments<'a>,
) -> OfCluster<NodePoolFact> {
    let kind: NodeKind = arguments.kind;
    let mut names: Vec<String> = names(item, arguments.name_key);
    let fact = NodePoolFact {
        gets_cluster_security_group: arguments
            .security_groups
            .as_ref()
            .is_ok_and(BTreeSet::is_empty),
        pool: NodePool {
            provenance: item.provenance(),
            kind,
            name: names.remove(0),
            aliases: names,
            is_name_shared: false,
            is_new: item.is_new,
            placement: Placement {
                security_groups: arguments.security_groups,
                subnets: view.subnets(arguments.subnets),
            },
            role: arguments.role,
            entry_type: arguments.entry_type,
            launch: arguments.launch,
            size: arguments.size,
            settings: arguments.settings,
            rollout: rollout(view, item),
            has_cluster_tag: true,
            may_run_dns: if kind == NodeKind::FargateProfile {
                selects_core_dns(item)
            } else {
                Ok(true)
            },
        },
    };
    OfCluster {
        cluster: arguments.cluster,
        fact,
    }
}

fn rollout(view: &View<'_>, item: Item<'_>) -> Rollout {
    // eksward's module has this data source so that a renamed group outlives its successor's creation.
    let orders_it = |source: Item<'_>| {
        source.instance.name == "after_node_groups"
            && source.instance.module == item.instance.module
    };
    Rollout {
        comes_first: item.instance.creates_before_destroy
            || (item.instance.action == Action::Create
                && view.all(&["aws_partition"]).any(orders_it)),
        inherits_size: flag(item.get("inherit_desired_size"), false) == Ok(true),
    }
}

fn has_no_size() -> Unknown {
    Unknown::not_in_inputs("the number of nodes depends on the pods")
}

/// What a user may call a pool, the best name first. The last two are always there.
fn names(item: Item<'_>, name_key: &str) -> Vec<String> {
    let prefix: &Value = item.get(&format!("{name_key}_prefix"));
    let mut names: Vec<&str> = Vec::new();
    // A name that the provider generates from a sensitive prefix is not marked as sensitive.
    if !prefix.is_sensitive() {
        names.extend(text(prefix).map(|prefix| prefix.trim_end_matches('-')));
        names.extend(text(item.get(name_key)));
    }
    let last_key = item.address().rsplit_once("[\"");
    names.extend(last_key.and_then(|(_, rest)| rest.split('"').next()));
    names.extend([item.instance.name.as_str(), item.address()]);
    names.into_iter().map(str::to_owned).collect()
}

fn selects_core_dns(profile: Item<'_>) -> Known<bool> {
    let mut selects: Known<bool> = Ok(false);
    for selector in items(profile.get("selector"))? {
        match string(selector.get("namespace")) {
            Ok(namespace) if model::selector_may_run_dns(namespace) => {
                return Ok(true);
            }
            Ok(_) => {}
            Err(unknown) => selects = Err(unknown),
        }
    }
    selects
}

fn auto_mode<'a>(view: &View<'a>, cluster: Item<'a>) -> Option<OfCluster<NodePoolFact>> {
    let compute: &Value = cluster.value.block("compute_config");
    if compute.get("enabled").as_bool() != Some(true) || is_unset(compute.get("node_pools")) {
        return None;
    }
    let arguments = PoolArguments {
        cluster: by_address(cluster.instance),
        kind: NodeKind::AutoMode,
        name_key: "name",
        security_groups: Ok(BTreeSet::new()),
        subnets: cluster.value.block("vpc_config").get("subnet_ids"),
        role: view.role(compute.get("node_role_arn")),
        entry_type: EntryType::Ec2,
        launch: NodeLaunch::WITHOUT_TEMPLATE,
        settings: NodeSettings::UNSET,
        size: Err(has_no_size()),
    };
    Some(pool(view, cluster, arguments))
}

/// The security group that EKS adds for `remote_access`. With no source groups, it admits SSH from
/// every address.
fn remote_access_group<'a>(
    view: &View<'a>,
    nodes: Item<'a>,
) -> Option<(SecurityGroupId, SecurityGroup)> {
    let access: &Value = nodes.value.block("remote_access");
    if is_unset(access) || is_unset(access.get("ec2_ssh_key")) {
        return None;
    }
    const ATTRIBUTE: &str = "remote_access_security_group_id";
    let expression: String = format!("{}.resources[0].{ATTRIBUTE}", nodes.address());
    let id: &str = text(nodes.value.block("resources").get(ATTRIBUTE)).unwrap_or(&expression);
    let id = SecurityGroupId(id.to_owned());
    let mut group = SecurityGroup {
        is_made_by_eks: true,
        expression: Some(nodes.expression(&format!("resources[0].{ATTRIBUTE}"))),
        ..SecurityGroup::empty(nodes.provenance())
    };

    let ssh = Traffic::port(Protocol::Tcp, SSH);
    let unknown_source = |peer: Option<PeerKind>, unknown: Unknown| UnknownRule {
        shape: PendingRule {
            direction: Some(Direction::Ingress),
            traffic: Some(ssh),
            peer,
        },
        is_single: true,
        declared_by: Some(nodes.provenance()),
        style: None,
        unknown: unknown.in_resource(nodes.address()),
    };
    let mut peers: Vec<Peer> = Vec::new();
    match view.each_security_group(access.get("source_security_group_ids")) {
        Ok(sources) if sources.is_empty() => peers.push(Peer::Cidr(Family::V4.every_address())),
        Ok(sources) => {
            for source in sources {
                match source {
                    Ok(id) => peers.push(Peer::Group(id)),
                    Err(unknown) => group
                        .rules
                        .unknown
                        .push(unknown_source(Some(PeerKind::Group), unknown)),
                }
            }
        }
        Err(unknown) => group.rules.unknown.push(unknown_source(None, unknown)),
    }
    let ingress = peers.into_iter().map(|peer| Rule {
        direction: Direction::Ingress,
        traffic: ssh,
        peer,
    });
    // Like any new security group, it starts with open egress.
    let rules = ingress.chain([Rule::open_egress(Family::V4)]);
    group.existing_rules = rules.map(|rule| (rule, InputKind::Assumption)).collect();
    Some((id, group))
}

/// An Auto Scaling group holds nodes if it, or its launch template, gives them a cluster's tag. One
/// that lacks the tag is meant to if its user data names a cluster of the same plan.
fn self_managed<'a>(
    view: &View<'a>,
    item: Item<'a>,
    has_clusters: bool,
) -> Option<OfCluster<NodePoolFact>> {
    let mixed: &Value = item
        .value
        .block("mixed_instances_policy")
        .block("launch_template")
        .block("launch_template_specification");
    let launch: Known<&Value> = match view.find(
        &["aws_launch_configuration"],
        item.get("launch_configuration"),
    ) {
        Some(configuration) => Ok(configuration.value),
        None if is_unset(mixed) => view.launch_template(item.value.block("launch_template"), ""),
        None => view.launch_template(mixed, "launch_template_"),
    };
    let of_template = || {
        let specifications: &[Value] = launch.as_ref().ok()?.get("tag_specifications").as_list()?;
        specifications
            .iter()
            .filter_map(|tags| cluster_tags(tags).ok())
            .flatten()
            .next()
    };
    let template: Known<TemplateSettings> =
        (launch.clone()).map(|launch| node_settings::of_template(view, launch));
    let (cluster, has_cluster_tag): (ClusterRef, bool) =
        match (own_cluster_tag(item), of_template()) {
            (Ok(Some(name)), _) | (_, Some(name)) => (in_region_of(item, name), true),
            (Err(unknown), None) if has_clusters => (ClusterRef::Unknown(unknown), true),
            (_, None) => (cluster_in_user_data(view, template.as_ref().ok()?)?, false),
        };
    let settings: NodeSettings = node_settings::of_auto_scaling_group(item, template);
    let groups_of = |launch: &'a Value| {
        let of_configuration: BTreeSet<SecurityGroupId> =
            view.security_groups(launch.get("security_groups"))?;
        unless_default_group(&view.template_security_groups(launch)? | &of_configuration)
    };
    let security_groups = launch.clone().and_then(groups_of).and_then(|groups| {
        let policy: &Value = item
            .value
            .block("mixed_instances_policy")
            .block("launch_template");
        for choice in items(policy.get("override"))? {
            let template: &Value = choice.block("launch_template_specification");
            if !is_unset(template)
                && groups_of(view.launch_template(template, "launch_template_")?)? != groups
            {
                return Err(Unknown::unreadable(
                    "the launch templates have different security groups",
                ));
            }
        }
        Ok(groups)
    });
    let arguments = PoolArguments {
        cluster,
        kind: NodeKind::AutoScalingGroup,
        name_key: "name",
        security_groups,
        subnets: item.get("vpc_zone_identifier"),
        launch: node_launch(&launch, &settings.template),
        settings,
        size: pool_size(item.value, "desired_capacity"),
        role: launch.and_then(|launch| instance_role(view, launch)),
        entry_type: EntryType::Ec2Linux,
    };
    let mut found: OfCluster<NodePoolFact> = pool(view, item, arguments);
    found.fact.pool.has_cluster_tag = has_cluster_tag;
    Some(found)
}

fn cluster_in_user_data(view: &View<'_>, template: &TemplateSettings) -> Option<ClusterRef> {
    let named: &ClusterName = template.user_data.as_ref().ok()?.cluster.as_ref()?;
    let is_it = |cluster: &Item<'_>| cluster_name(cluster.get("name")).as_ref() == Ok(named);
    Some(by_address(view.managed(CLUSTERS).find(is_it)?.instance))
}

fn own_cluster_tag(group: Item<'_>) -> Known<Option<ClusterName>> {
    let tags: &Value = group.get("tag");
    let mut found: Known<Option<ClusterName>> = Ok(None);
    for tag in items(tags.revealed())? {
        let key: &Value = tag.revealed().get("key");
        let is_sensitive: bool = [tags, tag, key].into_iter().any(Value::is_sensitive);
        match optional_string(key.revealed()).map(|key| tagged_cluster(key?, is_sensitive)) {
            Ok(Some(name)) => return Ok(Some(name)),
            Ok(None) => {}
            Err(_) => found = Err(why(key)),
        }
    }
    found
}

fn instance_role<'a>(view: &View<'a>, launch: &'a Value) -> Known<PrincipalRef> {
    let reference: &Value = launch.block("iam_instance_profile");
    let handles: [&Value; 3] = [reference, reference.get("arn"), reference.get("name")];
    let not_found = |handles: &[&Value]| {
        let is_unread = |handle: &&&Value| matches!(handle, Value::Unknown(_) | Value::Partial(_));
        match handles.iter().find(is_unread) {
            Some(unread) => why(unread),
            None => Unknown::not_in_inputs("the role of the instance profile is not managed here"),
        }
    };
    let profile: Item<'a> = (handles.iter())
        .find_map(|handle| view.find(&["aws_iam_instance_profile"], handle))
        .ok_or_else(|| not_found(&handles))?;
    let name: &Value = profile.get("role");
    let role: Item<'a> = (view.find(&["aws_iam_role"], name)).ok_or_else(|| not_found(&[name]))?;
    view.principal_of(role).to_known()
}
