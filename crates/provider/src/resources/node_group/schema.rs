//! The arguments and attributes of `eksward_node_group`.

use aws_sdk_eks::types::{
    AmiTypes, CapacityTypes, NodegroupUpdateStrategies, RepairAction, TaintEffect,
};
use tfplugin::{Attribute, Block, Nested, Nesting, Omitted, Schema, Type};

use super::warm_pool::{self, WARM_POOL};
use crate::attributes::{
    NAME_SUFFIX_LENGTH, check_eks_name, check_group_id, check_role_arn, check_subnet_id,
    check_version, strings,
};
use crate::resources::cluster_child;
use crate::timeouts::{self, Timeout, timeout};

pub const CREATE: Timeout = timeout!("create", 60);
pub const UPDATE: Timeout = timeout!("update", 60);
pub const DELETE: Timeout = timeout!("delete", 60);

pub const MIN: &str = "scaling_config.min_size";
pub const MAX: &str = "scaling_config.max_size";
pub const DESIRED: &str = "scaling_config.desired_size";
pub const TEMPLATE_VERSION: &str = "launch_template.version";
pub const INHERIT_SIZE: &str = "inherit_desired_size";

const LONGEST_NAME: usize = 63;

pub fn schema() -> Schema {
    let chosen = |name: &'static str, about: &'static str| {
        Attribute::optional_computed(name, Type::String, about)
    };
    let resources = Type::list(Type::object([
        (
            "autoscaling_groups",
            Type::list(Type::object([("name", Type::String)])),
        ),
        ("remote_access_security_group_id", Type::String),
    ]));
    let attributes = [
        Attribute::required("node_role_arn", Type::String, "The IAM role of the nodes.")
            .checked(check_role_arn)
            .replaces(),
        Attribute::required("subnet_ids", strings(), "The subnets of the nodes.")
            .checked(check_subnet_id)
            .replaces(),
        chosen("node_group_name", "The node group's name. If omitted, a name is generated.")
            .checked(|name| check_eks_name(name, LONGEST_NAME))
            .replaces(),
        chosen("node_group_name_prefix", "The prefix of a generated name.")
            .checked(|name| check_eks_name(name, LONGEST_NAME - NAME_SUFFIX_LENGTH))
            .replaces(),
        chosen("ami_type", "The kind of machine image.")
            .one_of(AmiTypes::values())
            .replaces(),
        chosen("capacity_type", "The purchase option of the instances.")
            .one_of(CapacityTypes::values())
            .replaces(),
        Attribute::optional_computed(
            "disk_size",
            Type::Number,
            "The size of the root disk, in GiB. If you use a launch template, set the size in the launch template.",
        )
        .within(1..=i32::MAX)
        .replaces(),
        Attribute::optional_computed(
            "instance_types",
            Type::list(Type::String),
            "The instance types. Set them either here or in the launch template.",
        )
        .replaces(),
        chosen(
            "version",
            "The Kubernetes version. By default, a new node group gets the cluster's version.",
        )
        .checked(check_version),
        chosen("release_version", "The release of the machine image. If `version` is omitted, a release for a later Kubernetes version upgrades the nodes."),
        Attribute::optional(
            "force_update_version",
            Type::Bool,
            "Replace nodes even when a pod disruption budget stops their pods from draining.",
        )
        .state_only(),
        Attribute::optional(
            "allow_disruption",
            Type::Bool,
            "Change the nodes even when they would lose a network path that they need.",
        )
        .state_only(),
        Attribute::optional(
            INHERIT_SIZE,
            Type::Bool,
            "Create the node group with at least as many nodes as the node group that it \
             replaces, up to `max_size`. eksward takes the size from the newest working node \
             group with the same `node_group_name_prefix`.",
        )
        .creation_only(),
        Attribute::optional(
            "labels",
            Type::map(Type::String),
            "Kubernetes labels of the nodes.",
        )
        .default_empty(),
        Attribute::computed("resources", resources, "The AWS resources that EKS created for the node group."),
        Attribute::computed(
            "security_group_ids",
            strings(),
            "The security groups of the nodes. If the launch template lists security groups, the \
             nodes have those. Otherwise the nodes have the cluster security group, and the \
             remote access security group if there is one.",
        ),
    ];
    let block = Block::new(
        "A managed node group.",
        cluster_child::attributes(attributes),
    )
    .nest(Nested::once("scaling_config", scaling_config()).required())
    .nest(Nested::once("launch_template", launch_template()).replaces())
    .nest(Nested::once("remote_access", remote_access()).replaces())
    .nest(Nested::new("taint", Nesting::Set, taint()).at_most(50))
    .nest(Nested::once("update_config", update_config()).when_omitted(Omitted::Kept))
    .nest(Nested::once("node_repair_config", repair_config()).when_omitted(Omitted::Kept))
    .nest(Nested::once(WARM_POOL, warm_pool::block()))
    .nest(timeouts::block(&[CREATE, UPDATE, DELETE]));
    Schema {
        version: 0,
        block,
        lenient: true,
    }
}

fn count(name: &'static str, description: &'static str) -> Attribute {
    Attribute::optional(name, Type::Number, description).within(1..=i32::MAX)
}

fn percentage(name: &'static str) -> Attribute {
    Attribute::optional(name, Type::Number, "The same limit, as a percentage.").within(1..=100)
}

fn scaling_config() -> Block {
    Block::new(
        "The number of nodes.",
        [
            Attribute::required("min_size", Type::Number, "The minimum number of nodes.").within(0..=i32::MAX),
            Attribute::required("max_size", Type::Number, "The maximum number of nodes.").within(1..=i32::MAX),
            Attribute::optional_computed("desired_size", Type::Number, "The desired number of nodes. Omit this to let an autoscaler control the size. The node group then starts at `min_size`, and eksward changes the size only to keep it within a new `min_size` or `max_size`.").within(0..=i32::MAX),
        ],
    )
}

fn launch_template() -> Block {
    Block::new(
        "A launch template, by id or by name.",
        [
            Attribute::optional_computed("id", Type::String, "The launch template's id.").replaces(),
            Attribute::optional_computed("name", Type::String, "The launch template's name.").replaces(),
            Attribute::required(
                "version",
                Type::String,
                "A version number, `$Latest` or `$Default`. A change replaces the nodes in a rolling update.",
            )
            .checked(check_template_version),
        ],
    )
}

fn check_template_version(text: &str) -> Result<(), String> {
    let is_version = matches!(text, "$Latest" | "$Default")
        || text.parse::<u64>().is_ok_and(|number| number > 0);
    if is_version {
        Ok(())
    } else {
        Err(format!(
            "{text:?} is not a launch template version. Use a number, \"$Latest\" or \"$Default\"."
        ))
    }
}

fn remote_access() -> Block {
    Block::new(
        "SSH access to the nodes.",
        [
            Attribute::optional("ec2_ssh_key", Type::String, "An EC2 key pair.").replaces(),
            Attribute::optional(
                "source_security_group_ids",
                strings(),
                "The security groups that may connect over SSH. If the list is empty, EKS opens SSH to `0.0.0.0/0`.",
            )
            .checked(check_group_id)
            .default_empty()
            .replaces(),
        ],
    )
}

fn taint() -> Block {
    Block::new(
        "A Kubernetes taint of the nodes.",
        [
            Attribute::required("key", Type::String, "The taint's key."),
            Attribute::optional("value", Type::String, "The taint's value."),
            Attribute::required("effect", Type::String, "The taint's effect.")
                .one_of(TaintEffect::values()),
        ],
    )
}

fn update_config() -> Block {
    Block::new(
        "How nodes are replaced during a rolling update.",
        [
            count(
                "max_unavailable",
                "How many nodes may be unavailable at once.",
            )
            .within(1..=100),
            percentage("max_unavailable_percentage"),
            Attribute::optional_computed(
                "update_strategy",
                Type::String,
                "`MINIMAL` stops old nodes before it starts new ones.",
            )
            .one_of(NodegroupUpdateStrategies::values()),
        ],
    )
}

fn repair_config() -> Block {
    let overrides = Block::new(
        "Overrides the repair action for one node condition and reason.",
        [
            Attribute::required(
                "node_monitoring_condition",
                Type::String,
                "The node condition.",
            ),
            Attribute::required(
                "node_unhealthy_reason",
                Type::String,
                "The reason that the node condition reports.",
            ),
            Attribute::required(
                "min_repair_wait_time_mins",
                Type::Number,
                "Minutes to wait before the repair.",
            )
            .within(1..=i32::MAX),
            Attribute::required("repair_action", Type::String, "The repair action.")
                .one_of(RepairAction::values()),
        ],
    );
    Block::new(
        "Automatic repair of unhealthy nodes.",
        [
            Attribute::optional(
                "enabled",
                Type::Bool,
                "Repair unhealthy nodes automatically.",
            )
            .default_to(false),
            count(
                "max_parallel_nodes_repaired_count",
                "How many nodes are repaired at once.",
            ),
            percentage("max_parallel_nodes_repaired_percentage"),
            count(
                "max_unhealthy_node_threshold_count",
                "Repairs stop when more than this many nodes are unhealthy.",
            ),
            percentage("max_unhealthy_node_threshold_percentage"),
        ],
    )
    .nest(Nested::new(
        "node_repair_config_overrides",
        Nesting::List,
        overrides,
    ))
}
