//! What EKS refuses in a cluster's settings.

use ipnet::IpNet;
use model::{
    AuthMode, AutoMode, Family, Known, PublicEndpoint, all_hold, any_holds, holds_for,
    is_for_documentation, is_private, is_rfc_1918, negated, parse_cidr,
};

use super::{Basis, Refusals};

const MAX_ADDITIONAL_SECURITY_GROUPS: usize = 5;
const MODE: &str = "access_config.authentication_mode";
const NODE_ROLE: &str = "compute_config.node_role_arn";
const PUBLIC_RANGES: &str = "vpc_config.public_access_cidrs";

pub fn of_subnet_count(subnets: Known<usize>, is_on_outpost: Known<bool>) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        any_holds([
            holds_for(&subnets, |count| *count == 0),
            all_hold([
                holds_for(&subnets, |count| *count == 1),
                negated(is_on_outpost),
            ]),
        ]),
        "vpc_config.subnet_ids",
        "EKS needs subnets in at least two availability zones.",
        "Add a subnet in another zone.",
    );
    refusals
}

pub fn of_security_group_count(groups: usize) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        Ok(groups > MAX_ADDITIONAL_SECURITY_GROUPS),
        "vpc_config.security_group_ids",
        format!("EKS takes at most {MAX_ADDITIONAL_SECURITY_GROUPS} additional security groups for a cluster."),
        "Merge the rules into fewer security groups.",
    );
    refusals
}

pub fn of_endpoints(has_private: &Known<bool>, public: &Known<PublicEndpoint>) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        all_hold([
            negated(has_private.clone()),
            holds_for(public, |public| *public == PublicEndpoint::Off),
        ]),
        "vpc_config.endpoint_private_access",
        "The public and the private endpoint are both off, so nothing could reach the Kubernetes API.",
        "Set endpoint_private_access = true.",
    );
    refusals
}

pub fn of_public_ranges(ranges: &[IpNet], family: &Known<Family>) -> Refusals {
    let mut refusals = Refusals::default();
    for range in ranges {
        refusals.add_if(
            Ok(is_private(range)),
            PUBLIC_RANGES,
            format!("{range} in public_access_cidrs is private, and the public endpoint sees only public addresses."),
            "For callers inside the network, set endpoint_private_access = true and give the cluster's security group an ingress rule for TCP 443.",
        );
        refusals.add_on(
            Basis::Reported,
            Ok(is_for_documentation(range)),
            PUBLIC_RANGES,
            format!("{range} in public_access_cidrs is reserved for documentation. No traffic comes from that range, and EKS is reported to refuse it."),
            "Replace the range with your own public addresses.",
        );
        refusals.add_if(
            all_hold([
                Ok(Family::of(range) == Family::V6),
                holds_for(family, |family| *family == Family::V4),
            ]),
            PUBLIC_RANGES,
            format!("{range} in public_access_cidrs is an IPv6 range, which EKS refuses for an IPv4 cluster."),
            "Remove the range.",
        );
    }
    refusals
}

fn is_carrier_grade_nat(range: &IpNet) -> bool {
    parse_cidr("100.64.0.0/10").is_ok_and(|shared| shared.contains(range))
}

pub fn of_service_range(range: &IpNet, family: &Known<Family>) -> Refusals {
    let (problem, basis): (&str, Basis) = if *family == Ok(Family::V6) {
        ("is set for an IPv6 cluster", Basis::Documented)
    } else if !(12..=24).contains(&range.prefix_len()) {
        ("is not between /12 and /24", Basis::Documented)
    } else if is_rfc_1918(range) {
        return Refusals::default();
    } else {
        // EKS's API model rules out 100.64.0.0/10, but people report that it works.
        let basis: Basis = if is_carrier_grade_nat(range) {
            Basis::Possible
        } else {
            Basis::Documented
        };
        (
            "is outside 10.0.0.0/8, 172.16.0.0/12 and 192.168.0.0/16",
            basis,
        )
    };
    let mut refusals = Refusals::default();
    refusals.add_on(
        basis,
        Ok(true),
        "kubernetes_network_config.service_ipv4_cidr",
        format!("The service range {range} {problem}, which EKS does not allow."),
        SERVICE_RANGE_ADVICE,
    );
    refusals
}

pub const SERVICE_RANGE_ADVICE: &str = "Leave service_ipv4_cidr out, or use a private range of /12 to /24 that no connected network uses.";

/// `remote` are the ranges of hybrid nodes and their pods. `taken` are those of the VPC and of Services.
pub fn of_remote_networks(
    remote: &[IpNet],
    taken: &[IpNet],
    family: &Known<Family>,
    mode: &Known<AuthMode>,
) -> Refusals {
    const BLOCK: &str = "remote_network_config";
    const ADVICE: &str =
        "Use private ranges that overlap neither each other, nor the VPC, nor the service range.";
    let mut refusals = Refusals::default();
    for (position, range) in remote.iter().enumerate() {
        let mut others = taken.iter().chain(&remote[..position]);
        let problem: String = if !is_rfc_1918(range) && !is_carrier_grade_nat(range) {
            "is not a private range".to_owned()
        } else if let Some(other) = others.find(|other| model::overlaps(other, range)) {
            format!("overlaps {other}")
        } else {
            continue;
        };
        let cause: String = format!("The remote network {range} {problem}, which EKS refuses.");
        refusals.add_if(Ok(true), BLOCK, cause, ADVICE);
    }
    if !remote.is_empty() {
        refusals.add_if(
            holds_for(family, |family| *family == Family::V6),
            BLOCK,
            "An IPv6 cluster cannot have hybrid nodes.",
            "Remove remote_network_config, or use IPv4.",
        );
        refusals.add_if(
            holds_for(mode, |mode| *mode == AuthMode::ConfigMap),
            MODE,
            "Hybrid nodes need access entries, so EKS refuses remote networks in CONFIG_MAP mode.",
            "Set authentication_mode to API or API_AND_CONFIG_MAP.",
        );
    }
    refusals
}

/// For a cluster that is being created.
pub fn of_creator(mode: &Known<AuthMode>, creator_is_admin: &Known<bool>) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        all_hold([
            holds_for(mode, |mode| *mode == AuthMode::ConfigMap),
            negated(creator_is_admin.clone()),
        ]),
        "access_config.bootstrap_cluster_creator_admin_permissions",
        "EKS refuses to create a cluster in CONFIG_MAP mode with bootstrap_cluster_creator_admin_permissions = false.",
        "Set authentication_mode to API or API_AND_CONFIG_MAP.",
    );
    refusals
}

/// `had_node_role` is true for a cluster that has one already, since that cannot be taken away.
pub fn of_auto_mode(auto: &AutoMode, mode: &Known<AuthMode>, had_node_role: bool) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        all_hold([any_holds(auto.switches()), negated(all_hold(auto.switches()))]),
        "compute_config.enabled",
        "Auto Mode's compute, load balancing and block storage must be all on or all off.",
        "Give the same value to compute_config.enabled, kubernetes_network_config.elastic_load_balancing.enabled and storage_config.block_storage.enabled.",
    );
    refusals.add_if(
        all_hold([
            auto.has_compute.clone(),
            holds_for(mode, |mode| *mode == AuthMode::ConfigMap),
        ]),
        MODE,
        "Auto Mode needs access entries.",
        "Use the authentication mode \"API\" or \"API_AND_CONFIG_MAP\".",
    );
    refusals.add_if(
        all_hold([
            auto.has_built_in_pools.clone(),
            negated(auto.has_compute.clone()),
        ]),
        "compute_config.node_pools",
        "Auto Mode is off, so the cluster cannot have Auto Mode node pools.",
        "Remove node_pools, or set enabled = true.",
    );
    if !had_node_role {
        refusals.add_if(
            all_hold([
                auto.has_compute.clone(),
                auto.has_built_in_pools.clone(),
                negated(auto.has_node_role.clone()),
            ]),
            NODE_ROLE,
            "Auto Mode's built-in node pools need a role.",
            "Set node_role_arn, or remove node_pools.",
        );
        refusals.add_if(
            all_hold([
                auto.has_node_role.clone(),
                negated(auto.has_built_in_pools.clone()),
            ]),
            NODE_ROLE,
            "EKS accepts node_role_arn only together with Auto Mode's built-in node pools.",
            "Set node_pools, or remove node_role_arn.",
        );
    }
    refusals
}

/// For a cluster that is being created. Auto Mode has its own networking.
pub fn of_default_addons(has_auto_mode: Known<bool>, installs_them: Known<bool>) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        all_hold([has_auto_mode, installs_them]),
        "bootstrap_self_managed_addons",
        "EKS does not install the self-managed add-ons in a cluster that is created in Auto Mode.",
        "Set bootstrap_self_managed_addons = false. If other nodes need those add-ons, declare each as an EKS add-on.",
    );
    refusals
}
