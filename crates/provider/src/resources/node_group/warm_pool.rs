//! The block `warm_pool_config`. As in hashicorp/aws, a node group has a warm pool while it has the block.

use aws_sdk_eks::types::{Nodegroup, WarmPoolConfig, WarmPoolState};
use tfplugin::{Attribute, Block, Type, Value};

pub const WARM_POOL: &str = "warm_pool_config";

pub fn block() -> Block {
    Block::new(
        "A warm pool of pre-initialized instances, which lets the node group scale out faster. Removing the block deletes the warm pool.",
        [
            Attribute::optional(
                "min_size",
                Type::Number,
                "The minimum number of instances in the warm pool.",
            )
            .within(0..=i32::MAX)
            .default_to(0),
            Attribute::optional_computed(
                "max_group_prepared_capacity",
                Type::Number,
                "The maximum number of instances in the node group and its warm pool together.",
            )
            .within(-1..=i32::MAX),
            Attribute::optional(
                "pool_state",
                Type::String,
                "The state of the instances in the warm pool.",
            )
            .one_of(WarmPoolState::values())
            .default_to(WarmPoolState::Stopped.as_str()),
            Attribute::optional(
                "reuse_on_scale_in",
                Type::Bool,
                "Return instances to the warm pool when the node group shrinks.",
            )
            .default_to(false),
        ],
    )
}

/// Without the block, it is the request that removes the warm pool.
pub fn request(planned: &Value) -> WarmPoolConfig {
    let block: &Value = planned.get(WARM_POOL);
    WarmPoolConfig::builder()
        .enabled(block.is_given())
        .set_min_size(block.at("min_size").as_i32())
        .set_max_group_prepared_capacity(block.at("max_group_prepared_capacity").as_i32())
        .set_pool_state(block.at("pool_state").as_str().map(Into::into))
        .set_reuse_on_scale_in(block.at("reuse_on_scale_in").as_bool())
        .build()
}

/// What EKS leaves out has the default that its API model gives.
pub fn attributes(group: &Nodegroup) -> Value {
    let enabled = group
        .warm_pool_config()
        .filter(|pool| pool.enabled() == Some(true));
    Value::list(enabled.map(|pool| {
        let state: &WarmPoolState = pool.pool_state().unwrap_or(&WarmPoolState::Stopped);
        Value::object([
            ("min_size", pool.min_size().unwrap_or(0).into()),
            (
                "max_group_prepared_capacity",
                pool.max_group_prepared_capacity().into(),
            ),
            ("pool_state", state.as_str().into()),
            (
                "reuse_on_scale_in",
                pool.reuse_on_scale_in().unwrap_or(false).into(),
            ),
        ])
    }))
}
