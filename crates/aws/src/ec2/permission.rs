//! A rule in the form that EC2's API calls an `IpPermission`.

use ipnet::IpNet;
use model::{Declared, Peer, Protocol, Rule, Traffic};

use crate::client::query::Query;
use crate::client::xml::Xml;

pub(super) fn traffic(item: &Xml) -> Option<Traffic> {
    Some(Traffic::reported(
        Protocol::parse(item.text("ipProtocol")?)?,
        item.number("fromPort"),
        item.number("toPort"),
    ))
}

pub(super) fn with_permission(
    query: Query,
    number: usize,
    rule: &Rule,
    declared: &Declared,
) -> Query {
    let prefix = format!("IpPermissions.{number}");
    let (list, field) = match rule.peer {
        Peer::Cidr(IpNet::V4(_)) => ("IpRanges", "CidrIp"),
        Peer::Cidr(IpNet::V6(_)) => ("Ipv6Ranges", "CidrIpv6"),
        Peer::PrefixList(_) => ("PrefixListIds", "PrefixListId"),
        Peer::Group(_) => ("Groups", "GroupId"),
    };
    query
        .with(format!("{prefix}.IpProtocol"), rule.traffic.protocol())
        .with_some(
            format!("{prefix}.FromPort"),
            rule.traffic.ports().map(|(from, _)| from),
        )
        .with_some(
            format!("{prefix}.ToPort"),
            rule.traffic.ports().map(|(_, to)| to),
        )
        .with(format!("{prefix}.{list}.1.{field}"), &rule.peer)
        .with_some(
            format!("{prefix}.{list}.1.UserId"),
            declared.peer_account.as_ref(),
        )
        .with_some(
            format!("{prefix}.{list}.1.Description"),
            declared.description.as_ref(),
        )
}
