//! Subnets.

use ipnet::IpNet;
use model::{Known, Subnet, SubnetId, Unknown, Zone};

use crate::extract::values::{flag, is_set, optional_string, range};
use crate::extract::view::{Extracted, Item, View};
use crate::value::Value;

pub fn extract(view: &View<'_>, facts: &mut Extracted) {
    for item in view.all(&["aws_subnet"]) {
        let subnets = &mut facts.of(item).network.subnets;
        subnets.insert(SubnetId(item.own("id")), subnet(view, item));
    }
}

fn subnet(view: &View<'_>, item: Item<'_>) -> Subnet {
    let not_shown = Unknown::not_in_inputs(format!(
        "eksward cannot see the route table and network ACL of {}",
        item.address()
    ));
    let ranges: Known<Vec<IpNet>> = range(item.get("cidr_block")).map(|ipv4| {
        [ipv4]
            .into_iter()
            .chain(range(item.get("ipv6_cidr_block")))
            .collect()
    });
    let stated = Subnet {
        vpc: view.vpc_of(item),
        ranges,
        is_declared: !item.instance.is_data,
        ..Subnet::unknown(item.provenance(), &not_shown)
    };
    if item.is_read_later() {
        return stated;
    }
    let gives_ipv6_addresses: Known<bool> =
        flag(item.get("assign_ipv6_address_on_creation"), false);
    let has_ipv6: Known<bool> = match is_set(item.get("ipv6_ipam_pool_id")) {
        // EC2 refuses that setting for a subnet with no IPv6 range, which a new VPC's plan cannot show.
        _ if gives_ipv6_addresses == Ok(true) && item.get("ipv6_cidr_block").is_unknown() => {
            Ok(true)
        }
        Ok(false) => is_set(item.get("ipv6_cidr_block")),
        from_pool => from_pool,
    };
    let free: Option<i64> = item.get("available_ip_address_count").as_i64();
    Subnet {
        has_ipv6,
        zone: zone(item.value),
        is_on_outpost: is_set(item.get("outpost_arn")),
        gives_public_addresses: flag(item.get("map_public_ip_on_launch"), false),
        gives_ipv6_addresses,
        free_addresses: (free.and_then(|count| count.try_into().ok())).ok_or_else(|| {
            Unknown::not_in_inputs(
                "only the live account shows how many of a subnet's addresses are free",
            )
        }),
        ..stated
    }
}

/// From the `availability_zone` and `availability_zone_id` of a resource or block.
pub fn zone(holder: &Value) -> Zone {
    let part = |argument: &str| {
        let stated: Option<&str> = optional_string(holder.get(argument))?;
        (stated.map(str::to_owned))
            .ok_or_else(|| Unknown::not_in_inputs(format!("{argument} is not set")))
    };
    Zone {
        name: part("availability_zone"),
        id: part("availability_zone_id"),
    }
}
