//! What a pool's size and launch template say about its nodes' addresses and their way out.

use model::{Argument, Known, NodeLaunch, PoolSize, TemplateSettings, Unknown};

use super::values::{is_unset, items, why};
use crate::value::Value;

/// `launch` is a launch template or a launch configuration, and `settings` were read from it.
pub fn node_launch(launch: &Known<&Value>, settings: &Argument<TemplateSettings>) -> NodeLaunch {
    NodeLaunch {
        asks_for_public_address: launch.clone().and_then(asks_for_public_address),
        uses_proxy: settings.is_set_and(TemplateSettings::sets_proxy),
    }
}

fn asks_for_public_address(launch: &Value) -> Known<Option<bool>> {
    let holders = items(launch.get("network_interfaces"))?
        .iter()
        .chain([launch]);
    let mut stated = holders.map(|holder| holder.get("associate_public_ip_address"));
    (stated.find(|value| !is_unset(value)))
        .map(|value| value.as_bool().ok_or_else(|| why(value)))
        .transpose()
}

/// `desired` names the argument, which differs between a node group and an Auto Scaling group.
pub fn pool_size(holder: &Value, desired: &str) -> Known<PoolSize> {
    if is_unset(holder.get("max_size")) {
        return Err(Unknown::not_in_inputs("the number of nodes is not set"));
    }
    let count = |argument: &str| match holder.get(argument) {
        unset if is_unset(unset) => Ok(0),
        count => {
            (count.as_i64().and_then(|count| u32::try_from(count).ok())).ok_or_else(|| why(count))
        }
    };
    Ok(PoolSize {
        wanted: count("min_size")?.max(count(desired)?),
        maximum: count("max_size")?,
    })
}
