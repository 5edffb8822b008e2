//! Databases, caches, file systems, instances and load balancers, as ends of paths.

use std::collections::BTreeSet;

use model::{Facts, Host, HostRole, Known, Placement, SubnetId, Unknown};

use crate::extract::group_refs::unless_default_group;
use crate::extract::values::{flag, is_unset, text, why};
use crate::extract::view::{Item, View};
use crate::relevant_types::{CLIENT_HOSTS, SERVER_HOSTS, SUBNET_GROUPS};
use crate::value::Value;

// Each type has one argument of each of these lists.
const SECURITY_GROUPS: [&str; 3] = [
    "vpc_security_group_ids",
    "security_group_ids",
    "security_groups",
];
const SUBNET_LISTS: [&str; 2] = ["subnet_ids", "subnets"];
const SUBNET_GROUP_NAMES: [&str; 4] = [
    "db_subnet_group_name",
    "subnet_group_name",
    "cluster_subnet_group_name",
    "neptune_subnet_group_name",
];
const NAMES: [&str; 4] = ["id", "arn", "identifier", "name"];
/// A part of a resource's type or of its `engine`, with the port that it listens on by default.
const DEFAULT_PORTS: [(&str, u16); 13] = [
    ("docdb", 27017),
    ("efs", 2049),
    ("mariadb", 3306),
    ("memcached", 11211),
    ("memorydb", 6379),
    ("mysql", 3306),
    ("neptune", 8182),
    ("oracle", 1521),
    ("postgres", 5432),
    ("redis", 6379),
    ("redshift", 5439),
    ("sqlserver", 1433),
    ("valkey", 6379),
];

pub fn extract<'a>(view: &View<'a>, facts: &mut Facts) {
    let servers = view
        .managed(SERVER_HOSTS)
        .map(|item| (item, HostRole::Server(port(item))));
    let clients = view
        .managed(CLIENT_HOSTS)
        .map(|item| (item, HostRole::ClientAndServer));
    for (item, role) in servers.chain(clients) {
        let groups: &Value = first_set(item, &SECURITY_GROUPS).unwrap_or(&Value::Null);
        let names = NAMES.iter().filter_map(|argument| text(item.get(argument)));
        let host = Host {
            provenance: item.provenance(),
            aliases: names.map(str::to_owned).collect(),
            placement: Placement {
                security_groups: view.security_groups(groups).and_then(unless_default_group),
                subnets: subnets(view, item),
            },
            has_public_address: has_public_address(view, item),
            role,
        };
        facts.network.hosts.insert(item.address().to_owned(), host);
    }
}

fn first_set<'a>(item: Item<'a>, arguments: &[&str]) -> Option<&'a Value> {
    (arguments.iter().map(|argument| item.get(argument))).find(|value| !is_unset(value))
}

fn subnets<'a>(view: &View<'a>, item: Item<'a>) -> Known<BTreeSet<SubnetId>> {
    if let Some(one) = first_set(item, &["subnet_id"]) {
        return Ok(BTreeSet::from([SubnetId(view.network_id(one)?)]));
    }
    if let Some(list) = first_set(item, &SUBNET_LISTS) {
        return view.subnets(list);
    }
    // Services may give their subnet groups the same name, so the group must be of the host's service.
    let service: &str = match item.instance.type_name.split('_').nth(1) {
        Some("rds") | None => "db",
        Some(service) => service,
    };
    let own_type = SUBNET_GROUPS
        .iter()
        .find(|name| name.split('_').nth(1) == Some(service));
    let group = own_type.and_then(|name| view.find(&[name], first_set(item, &SUBNET_GROUP_NAMES)?));
    match group {
        Some(group) if !group.is_read_later() => view.subnets(group.get("subnet_ids")),
        _ => Err(Unknown::not_in_inputs(
            "the subnet group is not managed here",
        )),
    }
}

fn port(item: Item<'_>) -> Option<u16> {
    if !is_unset(item.get("port")) {
        return item.get("port").as_i64()?.try_into().ok();
    }
    let kind: String = format!(
        "{} {}",
        item.instance.type_name,
        text(item.get("engine")).unwrap_or_default()
    );
    let mut defaults = DEFAULT_PORTS.into_iter();
    defaults.find_map(|(name, port)| kind.contains(name).then_some(port))
}

fn has_public_address<'a>(view: &View<'a>, item: Item<'a>) -> Known<bool> {
    match item.instance.type_name.as_str() {
        "aws_lb" | "aws_alb" => flag(item.get("internal"), false).map(|is_internal| !is_internal),
        "aws_instance" => match item.get("associate_public_ip_address").as_bool() {
            Some(true) => Ok(true),
            // An Elastic IP address may be given to any instance.
            _ if view.managed(&["aws_eip"]).next().is_none() && !item.is_new => Ok(false),
            _ => Err(why(&Value::Computed).in_resource(item.address())),
        },
        _ => flag(item.get("publicly_accessible"), false),
    }
}
