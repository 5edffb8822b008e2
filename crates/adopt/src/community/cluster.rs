//! The inputs for the cluster itself, its network, its logs and Auto Mode.

use tfplugin::Value;

use super::roles::{RoleTarget, own_role, supplied_role};
use super::{Move, tags, timeouts};
use crate::error::Result;
use crate::state::{Instance, Module};
use crate::writing::{Argument, Arguments};

/// EKS picks one of these for a cluster that names no range.
const SERVICE_RANGES_OF_EKS: [&str; 2] = ["10.100.0.0/16", "172.20.0.0/16"];

const AUTO_MODE_POLICIES: [&str; 4] = [
    "AmazonEKSBlockStoragePolicy",
    "AmazonEKSComputePolicy",
    "AmazonEKSLoadBalancingPolicy",
    "AmazonEKSNetworkingPolicy",
];

/// State stores a set as a list, in an order that means nothing.
pub fn as_set(list: &Value) -> Value {
    match list.as_items() {
        Some(items) => Value::set(items),
        None => list.clone(),
    }
}

/// The subnets that all compute shares, or else those of the control plane.
pub fn subnets_of_compute(old: &Module<'_>, cluster: &Instance) -> Value {
    let subnets_of = |instance: &Instance| match instance.type_name.as_str() {
        "aws_eks_node_group" | "aws_eks_fargate_profile" => Some(as_set(instance.at("subnet_ids"))),
        "aws_autoscaling_group" => Some(as_set(instance.at("vpc_zone_identifier"))),
        _ => None,
    };
    let mut distinct: Vec<Value> = old
        .descendants()
        .into_iter()
        .filter_map(subnets_of)
        .collect();
    distinct.dedup();
    match &distinct[..] {
        [shared] if shared.is_given() => shared.clone(),
        _ => as_set(cluster.at("vpc_config.subnet_ids")),
    }
}

impl Move<'_> {
    pub(super) fn has_auto_mode(&self) -> bool {
        self.cluster.at("compute_config.enabled").is_true()
    }

    pub(super) fn is_ipv6(&self) -> bool {
        self.cluster
            .at("kubernetes_network_config.ip_family")
            .as_str()
            == Some("ipv6")
    }

    pub(super) fn cluster_inputs(&mut self) -> Result<Arguments> {
        let cluster: &Instance = self.cluster;
        let tags: Value = tags::merged([&self.tags, &self.own_tags(cluster.at("tags"))]);
        self.move_in(cluster, "eksward_cluster.this", &tags);
        // An object with one key, unless that has its default.
        let single = |block: &str, key: &str, default: Value| {
            let inner = Arguments::new().set_unless(key, cluster.at(block).at(key), default);
            Arguments::new().object(block, inner)
        };
        let settings = Arguments::new()
            .set("name", self.cluster_name)
            .set("kubernetes_version", cluster.required_text("version")?)
            .set_unless(
                "force_update_version",
                cluster.at("force_update_version"),
                false,
            )
            .set_unless(
                "deletion_protection",
                cluster.at("deletion_protection"),
                false,
            )
            .append(single("upgrade_policy", "support_type", "EXTENDED".into()))
            .append(single("zonal_shift_config", "enabled", false.into()))
            .append(single(
                "control_plane_scaling_config",
                "tier",
                "standard".into(),
            ));
        Ok(settings
            .append(timeouts(cluster))
            .paragraph(self.network()?))
    }

    fn network(&mut self) -> Result<Arguments> {
        let cluster: &Instance = self.cluster;
        let vpc = |name: &str| cluster.at("vpc_config").at(name);
        let service_range: &Value = cluster.at("kubernetes_network_config.service_ipv4_cidr");
        let mut network = Arguments::new()
            .set("vpc_id", vpc("vpc_id"))
            .set("subnet_ids", &self.subnet_ids)
            .set_unless(
                "control_plane_subnet_ids",
                as_set(vpc("subnet_ids")),
                &self.subnet_ids,
            )
            .set("ip_family", self.is_ipv6().then_some("ipv6"));
        if !SERVICE_RANGES_OF_EKS
            .map(Value::from)
            .contains(service_range)
        {
            network = network.set("service_ipv4_cidr", service_range);
        }
        network = network
            .set_unless(
                "endpoint_private_access",
                vpc("endpoint_private_access"),
                true,
            )
            .set_unless(
                "endpoint_public_access",
                vpc("endpoint_public_access"),
                false,
            );
        if vpc("endpoint_public_access").as_bool() != Some(false) {
            let (ranges, everyone) = (vpc("public_access_cidrs"), Value::list(["0.0.0.0/0"]));
            network = network.set_unless("endpoint_public_access_cidrs", ranges, everyone);
        }
        let mut remote = Arguments::new();
        for kind in ["remote_node_networks", "remote_pod_networks"] {
            let ranges: &Value = cluster.at("remote_network_config").at(kind).at("cidrs");
            remote = remote.object(kind, Arguments::new().set("cidrs", ranges));
        }
        if !remote.is_empty() {
            self.notes.changes.push(
                "The security group that EKS created gains rules for all traffic from and to the hybrid networks."
                    .to_owned(),
            );
        }
        Ok(network.object("remote_network_config", remote))
    }

    pub(super) fn control_plane_role(&mut self) -> Result<Arguments> {
        let mut policies: Vec<&str> = vec!["AmazonEKSClusterPolicy"];
        if self.has_auto_mode() {
            policies.extend(AUTO_MODE_POLICIES);
        }
        let target = RoleTarget {
            module: "module.cluster_role[0]".to_owned(),
            input: "iam_role_",
            default_name: format!("{}-cluster", self.cluster_name),
            policies,
            tags: self.tags.clone(),
        };
        let (old, arn) = (self.old.clone(), self.cluster.at("role_arn"));
        let Some(role) = own_role(&old, arn) else {
            return Ok(supplied_role(arn));
        };
        if self.cluster.at("encryption_config").is_given() {
            (self.role_changes).gains("the inline policy \"secrets\"", self.short(role));
        }
        if self.has_auto_mode() {
            (self.role_changes).gains("the inline policy \"auto-mode-tags\"", self.short(role));
        }
        self.move_role(&old, role, target)
    }

    pub(super) fn auto_mode(&mut self) -> Result<Arguments> {
        if !self.has_auto_mode() {
            return Ok(Arguments::new());
        }
        let pools: &Value = self.cluster.readable("compute_config.node_pools")?;
        let pools = Value::set(pools.as_items().unwrap_or_default());
        self.has_nodes_for_dns |= pools.is_given();
        let mut config = Arguments::new().set("enabled", true);
        if pools != Value::set(["general-purpose", "system"]) {
            config = config.with("node_pools", Argument::Value(pools.clone()));
        }
        if !pools.is_given() {
            self.notes.changes.push(
                "The role of Auto Mode's nodes gets an access entry of type EC2, if it has none."
                    .to_owned(),
            );
        }
        let (old, arn) = (
            self.old.clone(),
            self.cluster.text("compute_config.node_role_arn")?,
        );
        let is_in_use = |role: &&Instance| arn.is_empty() || role.at("arn").as_str() == Some(arn);
        let role: Arguments = match old.one("aws_iam_role", "eks_auto").filter(is_in_use) {
            Some(role) => {
                let target = RoleTarget {
                    module: "module.auto_role[0]".to_owned(),
                    input: "node_iam_role_",
                    default_name: format!("{}-eks-auto", self.cluster_name),
                    policies: vec![
                        "AmazonEC2ContainerRegistryPullOnly",
                        "AmazonEKSWorkerNodeMinimalPolicy",
                    ],
                    tags: self.tags.clone(),
                };
                self.move_role(&old, role, target)?
            }
            None if arn.is_empty() => {
                (self.notes.changes).push("A role for Auto Mode's nodes is created.".to_owned());
                Arguments::new()
            }
            None => {
                config = config.set("node_role_arn", arn);
                Arguments::new().set("create_node_iam_role", false)
            }
        };
        Ok(Arguments::new()
            .object("compute_config", config)
            .append(role))
    }

    pub(super) fn logs(&mut self) -> Result<Arguments> {
        let mut inputs = Arguments::new();
        let types = Value::set(self.cluster.items("enabled_cluster_log_types")?);
        if types != Value::set(["api", "audit", "authenticator"]) {
            inputs = inputs.with("enabled_log_types", Argument::Value(types));
        }
        let Some(group) = self.old.one("aws_cloudwatch_log_group", "this") else {
            return Ok(inputs.set("create_cloudwatch_log_group", false));
        };
        self.move_in(
            group,
            "aws_cloudwatch_log_group.this[0]",
            &self.tags.clone(),
        );
        let days: &Value = group.at("retention_in_days");
        Ok(inputs
            .set_unless("cloudwatch_log_group_retention_in_days", days, 90)
            .set("cloudwatch_log_group_kms_key_id", group.at("kms_key_id")))
    }
}
