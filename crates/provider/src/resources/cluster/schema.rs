//! The arguments and attributes of `eksward_cluster`.

use analysis::refusals::cluster as rules;
use aws_sdk_eks::types::{
    ControlPlaneEgressModeType, IpFamily, LogType, ProvisionedControlPlaneTier, SupportType,
};
use ipnet::IpNet;
use model::{AuthMode, parse_cidr};
use tfplugin::{Attribute, Block, Nested, Omitted, Schema, Type, Value};

use crate::attributes::{
    check_cluster_name, check_group_id, check_key_arn, check_role_arn, check_subnet_id,
    check_version, region, strings,
};
use crate::refusals::{as_check, known};
use crate::tags;
use crate::timeouts::{self, Timeout, timeout};

pub const CREATE: Timeout = timeout!("create", 30);
pub const UPDATE: Timeout = timeout!("update", 60);
pub const DELETE: Timeout = timeout!("delete", 15);

pub const SUBNETS: &str = "vpc_config.subnet_ids";
pub const SECURITY_GROUPS: &str = "vpc_config.security_group_ids";
pub const PRIVATE_ACCESS: &str = "vpc_config.endpoint_private_access";
pub const PUBLIC_ACCESS: &str = "vpc_config.endpoint_public_access";
pub const PUBLIC_RANGES: &str = "vpc_config.public_access_cidrs";
pub const EGRESS_MODE: &str = "vpc_config.control_plane_egress_mode";
/// The egress mode that a cluster has by default.
pub const AWS_MANAGED: &str = "AWS_MANAGED";
pub const MODE: &str = "access_config.authentication_mode";
pub const AUTO_MODE_FLAGS: [&str; 3] = [
    "compute_config.enabled",
    "kubernetes_network_config.elastic_load_balancing.enabled",
    "storage_config.block_storage.enabled",
];

pub fn mode_of(cluster: &Value) -> Option<AuthMode> {
    cluster.at(MODE).as_str().and_then(AuthMode::parse)
}

pub fn schema() -> Schema {
    let list_of = |name: &str, field: Type| Type::list(Type::object([(name, field)]));
    let reported = |name: &'static str, description: &'static str| {
        Attribute::computed(name, Type::String, description)
    };
    let attributes = [
        Attribute::required("name", Type::String, "The cluster's name.")
            .checked(check_cluster_name)
            .replaces(),
        Attribute::required(
            "role_arn",
            Type::String,
            "The IAM role of the control plane.",
        )
        .checked(check_role_arn)
        .replaces(),
        Attribute::optional_computed(
            "version",
            Type::String,
            "The Kubernetes version. Each apply can change the version by only one minor version.",
        )
        .checked(check_version),
        Attribute::optional(
            "force_update_version",
            Type::Bool,
            "Upgrade even if EKS's upgrade readiness checks report problems.",
        )
        .state_only(),
        Attribute::optional(
            "allow_replacement",
            Type::Bool,
            "Allow a plan to destroy the cluster and create a new one.",
        )
        .state_only(),
        Attribute::optional(
            "allow_disruption",
            Type::Bool,
            "Change `vpc_config` even if the change closes a network path that the cluster needs.",
        )
        .state_only(),
        Attribute::optional(
            "bootstrap_self_managed_addons",
            Type::Bool,
            "Install the VPC CNI, kube-proxy and CoreDNS. For a cluster that is created in Auto Mode, this defaults to false and must be false.",
        )
        .default_to(true)
        .creation_only(),
        Attribute::optional_computed(
            "deletion_protection",
            Type::Bool,
            "EKS refuses to delete the cluster while this is true.",
        ),
        Attribute::optional(
            "enabled_cluster_log_types",
            strings(),
            "Control-plane logs to send to CloudWatch.",
        )
        .one_of(LogType::values())
        .default_empty(),
        region(),
        reported("id", "The cluster's name."),
        reported("arn", "The cluster's ARN."),
        reported("cluster_id", "The id of a local cluster on an Outpost."),
        reported(
            "cluster_security_group_id",
            "The security group that EKS created for the cluster.",
        ),
        reported("created_at", "When the cluster was created, in RFC 3339."),
        reported("endpoint", "The URL of the Kubernetes API."),
        reported("platform_version", "The EKS platform version."),
        reported("status", "The cluster's status, such as `ACTIVE`."),
        Attribute::computed(
            "certificate_authority",
            list_of("data", Type::String),
            "The API's certificate authority, in base64.",
        ),
        Attribute::computed(
            "identity",
            list_of("oidc", list_of("issuer", Type::String)),
            "The OIDC issuer of the cluster's service accounts.",
        ),
    ];
    let block = Block::new(
        "An EKS cluster.",
        attributes.into_iter().chain(tags::attributes()),
    )
    .nest(Nested::once("vpc_config", vpc_config()).required())
    .nest(filled_in("access_config", access_config()))
    .nest(filled_in("kubernetes_network_config", network_config()))
    .nest(Nested::once("encryption_config", encryption_config()))
    .nest(filled_in("compute_config", compute_config()))
    .nest(filled_in(
        "storage_config",
        Block::new("Auto Mode's storage.", [])
            .nest(switch("block_storage", "Auto Mode's EBS volumes.")),
    ))
    .nest(filled_in("control_plane_scaling_config", scaling_config()))
    .nest(filled_in("upgrade_policy", upgrade_policy()))
    .nest(Nested::once("zonal_shift_config", zonal_shift_config()).when_omitted(Omitted::Defaults))
    .nest(Nested::once(
        "remote_network_config",
        remote_network_config(),
    ))
    .nest(Nested::once("outpost_config", outpost_config()).replaces())
    .nest(timeouts::block(&[CREATE, UPDATE, DELETE]));
    Schema {
        version: 0,
        block,
        lenient: true,
    }
}

/// A block that EKS fills in when it is left out.
fn filled_in(name: &'static str, block: Block) -> Nested {
    Nested::once(name, block).when_omitted(Omitted::Kept)
}

fn auto_mode_flag() -> Attribute {
    Attribute::optional_computed(
        "enabled",
        Type::Bool,
        "Whether this part of Auto Mode is enabled. Compute, load balancing and block storage must all be enabled or all be disabled.",
    )
}

fn switch(name: &'static str, description: &'static str) -> Nested {
    filled_in(name, Block::new(description, [auto_mode_flag()]))
}

fn vpc_config() -> Block {
    Block::new(
        "The control plane's subnets, security groups and API endpoints.",
        [
            Attribute::required("subnet_ids", strings(), "Subnets in at least two Availability Zones.").checked(check_subnet_id),
            Attribute::optional(
                "security_group_ids",
                strings(),
                "Additional security groups for the control plane. Nodes do not get these security groups.",
            )
            .checked(check_group_id)
            .default_empty(),
            Attribute::optional("endpoint_private_access", Type::Bool, "Serve the API inside the VPC.")
                .default_to(false),
            Attribute::optional("endpoint_public_access", Type::Bool, "Serve the API on the internet.")
                .default_to(true),
            Attribute::optional_computed(
                "public_access_cidrs",
                strings(),
                "The CIDR ranges that may reach the public endpoint. A change is not applied while the public endpoint is off. EKS's default is `0.0.0.0/0`.",
            )
            .checked(|text| network(text).map(drop)),
            Attribute::optional_computed(
                "control_plane_egress_mode",
                Type::String,
                "How the control plane's calls to webhooks and OIDC providers are routed. EKS's \
                 default is `AWS_MANAGED`. EKS cannot change a cluster from `CUSTOMER_ROUTED` \
                 back to `AWS_MANAGED`.",
            )
            .one_of(ControlPlaneEgressModeType::values()),
            Attribute::computed("cluster_security_group_id", Type::String, "The security group that EKS created."),
            Attribute::computed("vpc_id", Type::String, "The VPC of the subnets."),
        ],
    )
}

fn access_config() -> Block {
    Block::new(
        "How IAM principals authenticate to the cluster.",
        [
            Attribute::optional_computed(
                "authentication_mode",
                Type::String,
                "The minimum authentication mode. If the cluster is already in a later mode, the \
                 plan shows no change. eksward refuses to raise the mode unless it can confirm \
                 that no principal loses access. The mode cannot be lowered.",
            )
            .one_of(AuthMode::NAMES),
            Attribute::optional(
                "bootstrap_cluster_creator_admin_permissions",
                Type::Bool,
                "Make the cluster's creator an administrator.",
            )
            .default_to(true)
            .creation_only(),
        ],
    )
}

fn network_config() -> Block {
    Block::new(
        "The addresses of pods and services.",
        [
            Attribute::optional_computed("ip_family", Type::String, "The address family.")
                .one_of(IpFamily::values())
                .replaces(),
            Attribute::optional_computed(
                "service_ipv4_cidr",
                Type::String,
                "A range from /12 to /24 for services, within `10.0.0.0/8`, `172.16.0.0/12` or `192.168.0.0/16`.",
            )
            .checked(check_service_range)
            .replaces(),
            Attribute::computed(
                "service_ipv6_cidr",
                Type::String,
                "The range of services in an IPv6 cluster.",
            ),
        ],
    )
    .nest(switch(
        "elastic_load_balancing",
        "Auto Mode's load balancers.",
    ))
}

fn encryption_config() -> Block {
    let key = Attribute::required(
        "key_arn",
        Type::String,
        "The ARN of the KMS key, or of an alias for it.",
    )
    .checked(check_key_arn)
    .replaces();
    Block::new(
        "Encryption with your own KMS key. You can add this block to an existing cluster. Removing the block replaces the cluster.",
        [Attribute::required("resources", strings(), "What to encrypt.").one_of(&["secrets"])],
    )
    .nest(Nested::once("provider", Block::new("The key.", [key])).required())
}

fn compute_config() -> Block {
    Block::new(
        "Auto Mode's nodes.",
        [
            auto_mode_flag(),
            Attribute::optional("node_pools", strings(), "Built-in node pools.")
                .one_of(&["general-purpose", "system"])
                .default_empty(),
            Attribute::optional_computed(
                "node_role_arn",
                Type::String,
                "The IAM role of the nodes in the built-in node pools. Once the role is set, changing it replaces the cluster.",
            )
            .checked(check_role_arn),
        ],
    )
}

fn scaling_config() -> Block {
    let tier = Attribute::optional_computed("tier", Type::String, "The tier.")
        .one_of(ProvisionedControlPlaneTier::values());
    Block::new("The capacity of the control plane.", [tier])
}

fn upgrade_policy() -> Block {
    let support = Attribute::optional_computed(
        "support_type",
        Type::String,
        "With `STANDARD`, EKS upgrades the cluster when standard support ends.",
    );
    Block::new(
        "What happens when standard support for the Kubernetes version ends.",
        [support.one_of(SupportType::values())],
    )
}

fn zonal_shift_config() -> Block {
    Block::new(
        "Zonal shift, which moves traffic out of an impaired Availability Zone.",
        [Attribute::optional("enabled", Type::Bool, "Allow zonal shifts.").default_to(false)],
    )
}

fn remote_network_config() -> Block {
    let ranges = |description: &'static str| {
        Block::new(
            description,
            [
                Attribute::optional("cidrs", strings(), "Private IPv4 ranges.")
                    .checked(check_remote_range)
                    .default_empty(),
            ],
        )
    };
    Block::new("Networks of hybrid nodes.", [])
        .nest(
            Nested::once(
                "remote_node_networks",
                ranges("The networks of the hybrid nodes."),
            )
            .required(),
        )
        .nest(
            Nested::once(
                "remote_pod_networks",
                ranges("The networks of the pods on hybrid nodes."),
            )
            .when_omitted(Omitted::Defaults),
        )
}

fn outpost_config() -> Block {
    let group = Attribute::required("group_name", Type::String, "A placement group.").replaces();
    Block::new(
        "A local cluster on an Outpost.",
        [
            Attribute::required("outpost_arns", strings(), "The Outpost.").replaces(),
            Attribute::required(
                "control_plane_instance_type",
                Type::String,
                "The control plane's instance type.",
            )
            .replaces(),
        ],
    )
    .nest(
        Nested::once(
            "control_plane_placement",
            Block::new("The placement of the control plane's instances.", [group]),
        )
        .replaces(),
    )
}

/// Accepts a CIDR only in the form in which EKS reports it, so that it never shows as drift.
fn network(text: &str) -> Result<IpNet, String> {
    match parse_cidr(text).map_err(|problem| problem.0)? {
        range if range.to_string() == text => Ok(range),
        range => Err(format!(
            "{text:?} is not the canonical form of this CIDR range. Use \"{range}\"."
        )),
    }
}

fn check_remote_range(text: &str) -> Result<(), String> {
    as_check(rules::of_remote_networks(
        &[network(text)?],
        &[],
        &known(None),
        &known(None),
    ))
}

fn check_service_range(text: &str) -> Result<(), String> {
    as_check(rules::of_service_range(&network(text)?, &known(None)))
}
