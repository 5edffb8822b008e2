//! VPCs, with their further ranges and their DNS settings.

use std::collections::BTreeSet;

use ipnet::IpNet;
use model::{
    Collection, DhcpOptions, Direction, Facts, Family, InputKind, Known, Peer, Provenance,
    RouteTableId, Rule, SecurityGroup, SecurityGroupId, Traffic, Unknown, Vpc, VpcContents, VpcId,
};

use super::references::{default_network_acl, main_route_table};
use crate::extract::values::{flag, is_unset, items, optional_string, range, string, text};
use crate::extract::view::{Extracted, Item, View};
use crate::value::Value;

/// A configuration with none of these leaves its VPC's routing to another one.
const ROUTING: &[&str] = &[
    "aws_default_route_table",
    "aws_route",
    "aws_route_table",
    "aws_vpc_endpoint",
];

pub fn extract(view: &View<'_>, facts: &mut Extracted) {
    let mut routing = view.instances(ROUTING);
    let declares_routing: bool = routing.any(|instance| !instance.is_data);
    for item in view.all(&["aws_vpc"]).filter(|item| !item.is_read_later()) {
        let vpc: Vpc = if item.instance.is_data {
            looked_up(item)
        } else {
            managed(view, item, declares_routing)
        };
        if item.is_new {
            add_default_security_group(view, item, &mut facts.managed);
        }
        facts
            .of(item)
            .network
            .vpcs
            .insert(VpcId(item.own("id")), vpc);
    }
    let topology = &mut facts.managed.topology;
    view.add_parts(
        &mut topology.vpc_ranges,
        &["aws_vpc_ipv4_cidr_block_association"],
        |item| (view.vpc_of(item), [range_in(item, "cidr_block")]),
    );
    view.add_parts(
        &mut topology.main_tables,
        &["aws_main_route_table_association"],
        |item| {
            (
                view.vpc_of(item),
                [view.named(item, "route_table_id", RouteTableId)],
            )
        },
    );
    view.add_parts(
        &mut topology.dhcp_options,
        &["aws_vpc_dhcp_options_association"],
        |item| (view.vpc_of(item), [dhcp_options(view, item)]),
    );
    topology.with_own_service_names = with_own_service_names(view);
}

fn range_in(item: Item<'_>, argument: &str) -> Known<IpNet> {
    range(item.get(argument)).map_err(|unknown| unknown.in_resource(item.address()))
}

fn managed(view: &View<'_>, item: Item<'_>, declares_routing: bool) -> Vpc {
    let not_declared = Unknown::not_in_inputs(format!(
        "the configuration of {} has no route table",
        item.address()
    ));
    let mut ranges: Collection<Vec<IpNet>> = Collection::default();
    match range_in(item, "cidr_block") {
        Ok(primary) => ranges.known.push(primary),
        Err(unknown) => ranges.unknown.push(unknown),
    }
    ranges.known.extend(range(item.get("ipv6_cidr_block")));
    let is_declared: bool = item.is_new || declares_routing;
    Vpc {
        is_new: item.is_new,
        contents: if is_declared {
            VpcContents::Declared
        } else {
            VpcContents::NotShown(not_declared.clone())
        },
        ranges,
        has_dns_support: flag(item.get("enable_dns_support"), true),
        has_dns_hostnames: flag(item.get("enable_dns_hostnames"), false),
        main_route_table: Ok(main_route_table(item)),
        default_network_acl: Ok(default_network_acl(item)),
        default_security_group: Ok(view.default_security_group(item)),
        ..Vpc::unknown(item.provenance(), &not_declared)
    }
}

fn looked_up(item: Item<'_>) -> Vpc {
    let not_shown = Unknown::not_in_inputs("the VPC is not managed here");
    let setting = |name: &str| item.get(name).as_bool().ok_or_else(|| not_shown.clone());
    let mut vpc = Vpc {
        has_dns_support: setting("enable_dns_support"),
        has_dns_hostnames: setting("enable_dns_hostnames"),
        ..Vpc::unknown(item.provenance(), &not_shown)
    };
    let associations = items(item.get("cidr_block_associations"))
        .into_iter()
        .flatten();
    let further = associations.filter(|block| text(block.get("state")) == Some("associated"));
    for block in [item.value].into_iter().chain(further) {
        let new = range(block.get("cidr_block")).ok();
        vpc.ranges
            .known
            .extend(new.filter(|range| !vpc.ranges.known.contains(range)));
    }
    vpc
}

/// It admits only its own members. That of an older VPC may have been changed, so it stays unknown.
fn add_default_security_group(view: &View<'_>, vpc: Item<'_>, facts: &mut Facts) {
    let id: SecurityGroupId = view.default_security_group(vpc);
    let from_members = Rule {
        direction: Direction::Ingress,
        traffic: Traffic::ALL,
        peer: Peer::Group(id.clone()),
    };
    let rules: [Rule; 2] = [from_members, Rule::open_egress(Family::V4)];
    let provenance = Provenance {
        address: format!("{}'s default security group", vpc.address()),
        ..vpc.provenance()
    };
    let group = SecurityGroup {
        expression: Some(vpc.expression("default_security_group_id")),
        existing_rules: rules.map(|rule| (rule, InputKind::Plan)).into(),
        ..SecurityGroup::empty(provenance)
    };
    // `aws_default_security_group` is read later, and takes its place.
    facts.network.security_groups.insert(id, group);
}

fn dhcp_options<'a>(view: &View<'a>, association: Item<'a>) -> Known<DhcpOptions> {
    let reference: &Value = association.get("dhcp_options_id");
    let options: Item<'a> = (view.find(&["aws_vpc_dhcp_options"], reference))
        .filter(|options| !options.is_read_later())
        .ok_or_else(|| {
            Unknown::not_in_inputs("the DHCP options are not managed here")
                .in_resource(association.address())
        })?;
    let servers = items(options.get("domain_name_servers")).and_then(|servers| {
        (servers
            .iter()
            .map(|server| string(server).map(str::to_owned)))
        .collect()
    });
    Ok(DhcpOptions {
        provenance: Some(options.provenance()),
        has_domain_name: optional_string(options.get("domain_name")).map(|name| name.is_some()),
        name_servers: servers,
    })
}

/// A zone or rule that is only named by its id may be for any domain, so it counts.
fn with_own_service_names(view: &View<'_>) -> BTreeSet<Known<VpcId>> {
    let may_be_for_aws = |domain: &Value| {
        let domain: Option<&str> = text(domain).map(|name| name.trim_end_matches('.'));
        domain.is_none_or(|name| name.is_empty() || name.contains("amazonaws.com"))
    };
    let mut vpcs: BTreeSet<Known<VpcId>> = BTreeSet::new();
    for zone in view.managed(&["aws_route53_zone"]) {
        if may_be_for_aws(zone.get("name")) && !is_unset(zone.get("vpc")) {
            match items(zone.get("vpc")) {
                Ok(blocks) => vpcs.extend(
                    (blocks.iter()).map(|block| view.network_id(block.get("vpc_id")).map(VpcId)),
                ),
                Err(unknown) => _ = vpcs.insert(Err(unknown.in_resource(zone.address()))),
            }
        }
    }
    for association in view.managed(&["aws_route53_zone_association"]) {
        let zone = view.find(&["aws_route53_zone"], association.get("zone_id"));
        if zone.is_none_or(|zone| may_be_for_aws(zone.get("name"))) {
            vpcs.insert(view.vpc_of(association));
        }
    }
    for association in view.managed(&["aws_route53_resolver_rule_association"]) {
        let rule = view.find(
            &["aws_route53_resolver_rule"],
            association.get("resolver_rule_id"),
        );
        if rule.is_none_or(|rule| may_be_for_aws(rule.get("domain_name"))) {
            vpcs.insert(view.vpc_of(association));
        }
    }
    let profiles = view.managed(&["aws_route53profiles_association"]);
    vpcs.extend(profiles.map(|association| view.named(association, "resource_id", VpcId)));
    vpcs
}
