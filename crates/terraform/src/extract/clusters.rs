//! `aws_eks_cluster` and `eksward_cluster`.

use std::collections::HashMap;

use ipnet::IpNet;
use model::{
    AccessConfig, Argument, AuthMode, AutoMode, Cluster, ClusterId, Collection, Family, Issuer,
    Known, Lifecycle, Manager, PublicEndpoint, Replacement, ReplacementCause, Unknown, VpcId,
};

use super::cluster_refs::identity_of;
use super::values::{
    argument, cluster_name, flag, identity, is_set, is_unset, items, optional_string, range,
    string, text, why,
};
use super::view::{Extracted, Item, SECURITY_GROUPS, View};
use crate::parsed_plan::Action;
use crate::relevant_types::CLUSTERS;
use crate::value::Value;

pub fn extract(view: &View<'_>, facts: &mut Extracted) {
    let deleted: HashMap<(&str, Option<&str>), &str> = view
        .destroyed(CLUSTERS)
        .filter(|cluster| cluster.instance.action == Action::Delete)
        .filter_map(|cluster| Some((identity_of(cluster.value, "name")?, cluster.address())))
        .collect();
    for item in view.all(CLUSTERS).filter(|item| !item.is_read_later()) {
        let deleted_namesake: Option<&str> =
            identity_of(item.value, "name").and_then(|identity| deleted.get(&identity).copied());
        let id = ClusterId::Resource(item.address().to_owned());
        facts
            .of(item)
            .clusters
            .insert(id, cluster(view, item, deleted_namesake));
    }
}

fn cluster<'a>(view: &View<'a>, item: Item<'a>, deleted_namesake: Option<&str>) -> Cluster {
    let vpc_config: &Value = item.value.block("vpc_config");
    let manager: Manager = if item.instance.is_data {
        Manager::Elsewhere
    } else if item.is_eksward() {
        Manager::Eksward
    } else {
        Manager::AwsProvider
    };
    Cluster {
        provenance: item.provenance(),
        name: cluster_name(item.get("name")),
        region: text(item.get("region")).map(str::to_owned),
        manager,
        lifecycle: lifecycle(item, deleted_namesake),
        minor_version: minor_version(item.get("version")),
        family: optional_string(
            item.value
                .block("kubernetes_network_config")
                .get("ip_family"),
        )
        .map(|family| {
            if family == Some("ipv6") {
                Family::V6
            } else {
                Family::V4
            }
        }),
        vpc: vpc(view, vpc_config),
        security_group: Ok(item.cluster_security_group()),
        additional_security_groups: view.security_groups(vpc_config.get("security_group_ids")),
        subnets: view.subnets(vpc_config.get("subnet_ids")),
        has_private_endpoint: flag(vpc_config.get("endpoint_private_access"), false),
        public_endpoint: public_endpoint(vpc_config),
        service_range: service_range(item),
        remote_node_ranges: remote_ranges(item, "remote_node_networks"),
        remote_pod_ranges: remote_ranges(item, "remote_pod_networks"),
        installs_default_addons: flag(item.get("bootstrap_self_managed_addons"), true),
        role: view.role(item.get("role_arn")),
        issuer: issuer(item),
        secrets_key: if item.instance.is_data {
            Argument::Unknown(Unknown::not_in_inputs(
                "a data source does not show the cluster's KMS key",
            ))
        } else {
            let provider: &Value = item.value.block("encryption_config").block("provider");
            argument(provider.get("key_arn"), |arn| view.key_id(arn))
        },
        auto_mode: auto_mode(item.value),
        is_on_outpost: is_set(item.get("outpost_config")),
        node_pools: Collection::default(),
        addons: Collection::default(),
        pod_identities: Collection::default(),
        webhooks: None,
        access: AccessConfig::new(mode(item), creator_is_admin(item, manager)),
    }
}

fn issuer(cluster: Item<'_>) -> Issuer {
    match text(cluster.value.block("identity").block("oidc").get("issuer")) {
        Some(url) => Issuer::of_url(url),
        None if cluster.is_new => Issuer::NotChosenYet,
        None => Issuer::NotInInputs,
    }
}

fn auto_mode(cluster: &Value) -> AutoMode {
    let is_on = |block: &Value| flag(block.get("enabled"), false);
    let compute: &Value = cluster.block("compute_config");
    // A plan has an empty list for a block that is left out, and null only if its provider lacks it.
    let recorded = |block: &str, is_on: Known<bool>| match cluster.get(block) {
        Value::Null => Err(Unknown::not_in_inputs(
            "the cluster's provider does not record Auto Mode",
        )),
        _ => is_on,
    };
    let network: &Value = cluster.block("kubernetes_network_config");
    AutoMode {
        has_compute: is_on(compute),
        has_load_balancing: recorded(
            "kubernetes_network_config",
            is_on(network.block("elastic_load_balancing")),
        ),
        has_block_storage: recorded(
            "storage_config",
            is_on(cluster.block("storage_config").block("block_storage")),
        ),
        has_built_in_pools: is_set(compute.get("node_pools")),
        has_node_role: is_set(compute.get("node_role_arn")),
    }
}

fn lifecycle(item: Item<'_>, deleted_namesake: Option<&str>) -> Lifecycle {
    let instance = item.instance;
    let causes: Vec<ReplacementCause> = match (instance.action, deleted_namesake) {
        _ if !item.is_new => return Lifecycle::Existing,
        (Action::Replace, _) if instance.replace_paths.is_empty() => instance
            .action_reason
            .iter()
            .cloned()
            .map(ReplacementCause::Engine)
            .collect(),
        (Action::Replace, _) => instance
            .replace_paths
            .iter()
            .cloned()
            .map(ReplacementCause::Argument)
            .collect(),
        (_, Some(address)) => vec![ReplacementCause::NewAddress(address.to_owned())],
        (_, None) => return Lifecycle::New,
    };
    Lifecycle::Replaced(Replacement {
        causes,
        is_allowed: flag(item.get("allow_replacement"), false),
    })
}

fn minor_version(version: &Value) -> Known<u32> {
    let written: &str =
        optional_string(version)?.ok_or_else(|| Unknown::not_in_inputs("no version is set"))?;
    model::minor_version(written).ok_or_else(|| why(version))
}

/// A new cluster's VPC is known only after apply, but it is that of its security groups.
fn vpc<'a>(view: &View<'a>, vpc_config: &'a Value) -> Known<VpcId> {
    let of_groups = |unknown: Unknown| {
        let mut groups = items(vpc_config.get("security_group_ids"))?.iter();
        groups
            .find_map(|id| identity(view.find(SECURITY_GROUPS, id)?.get("vpc_id")).ok())
            .ok_or(unknown)
    };
    string(vpc_config.get("vpc_id"))
        .map(str::to_owned)
        .or_else(of_groups)
        .map(VpcId)
}

fn service_range(cluster: Item<'_>) -> Known<Option<IpNet>> {
    match cluster
        .value
        .block("kubernetes_network_config")
        .get("service_ipv4_cidr")
    {
        unset if is_unset(unset) => Ok(None),
        stated => range(stated).map(Some),
    }
}

fn remote_ranges(cluster: Item<'_>, block: &str) -> Known<Vec<IpNet>> {
    let networks: &Value = cluster.value.block("remote_network_config").block(block);
    items(networks.get("cidrs"))?.iter().map(range).collect()
}

fn public_endpoint(vpc_config: &Value) -> Known<PublicEndpoint> {
    if !flag(vpc_config.get("endpoint_public_access"), true)? {
        return Ok(PublicEndpoint::Off);
    }
    let ranges = items(vpc_config.get("public_access_cidrs")).and_then(|listed| match listed {
        [] => Ok(vec![Family::V4.every_address()]),
        _ => listed.iter().map(range).collect(),
    });
    Ok(PublicEndpoint::From(ranges))
}

pub fn mode(cluster: Item<'_>) -> Known<AuthMode> {
    let mode: &Value = cluster
        .value
        .block("access_config")
        .get("authentication_mode");
    // CONFIG_MAP is the API's default, and providers that are older than access entries record no mode.
    if is_unset(mode) && (cluster.is_new || !mode.is_unknown()) {
        return Ok(AuthMode::ConfigMap);
    }
    text(mode)
        .and_then(AuthMode::parse)
        .ok_or_else(|| why(mode))
}

fn creator_is_admin(cluster: Item<'_>, manager: Manager) -> Known<bool> {
    let access_config: &Value = cluster.value.block("access_config");
    let default: bool = match manager {
        Manager::Elsewhere | Manager::Unmentioned => {
            return Err(Unknown::not_in_inputs("the cluster is not managed here"));
        }
        // EKS's default is true. But given the block, hashicorp/aws sends false for a flag left out.
        Manager::AwsProvider => is_unset(access_config),
        Manager::Eksward | Manager::Live => true,
    };
    flag(
        access_config.get("bootstrap_cluster_creator_admin_permissions"),
        default,
    )
}
