//! Internet gateways, NAT gateways and peering connections.

use ipnet::IpNet;
use model::{
    Facts, Gateway, GatewayId, GatewayKind, Known, NatGateway, NatLocation, Peering, SubnetId,
    Unknown, VpcId,
};

use super::subnets::zone;
use crate::extract::values::{is_unset, items, optional_string, string, text, why};
use crate::extract::view::{Item, View};
use crate::value::Value;

const ATTACHMENTS: &[&str] = &["aws_internet_gateway_attachment"];

pub fn extract<'a>(view: &View<'a>, facts: &mut Facts) {
    let mut add = |types: &'static [&'static str], kind: &dyn Fn(Item<'a>) -> GatewayKind| {
        for item in view.managed(types) {
            let gateway = Gateway {
                provenance: item.provenance(),
                kind: kind(item),
            };
            facts
                .network
                .gateways
                .insert(GatewayId(item.own("id")), gateway);
        }
    };
    add(&["aws_internet_gateway"], &|item| {
        GatewayKind::Internet(attached_vpc(view, item))
    });
    add(&["aws_egress_only_internet_gateway"], &|_| {
        GatewayKind::EgressOnly
    });
    add(&["aws_nat_gateway"], &|item| {
        GatewayKind::Nat(nat_gateway(view, item))
    });
    add(&["aws_vpc_peering_connection"], &|item| {
        GatewayKind::Peering(peering(view, item))
    });
}

/// A gateway's own `vpc_id` lags the resource that attaches it.
fn attached_vpc<'a>(view: &View<'a>, gateway: Item<'a>) -> Known<Option<VpcId>> {
    let id: String = gateway.own("id");
    let attaches_it = |attachment: Item<'a>| -> Known<bool> {
        Ok(view.network_id(attachment.get("internet_gateway_id"))? == id)
    };
    for attachment in view.managed(ATTACHMENTS) {
        if attaches_it(attachment)? {
            return view.vpc_of(attachment).map(Some);
        }
    }
    let mut removed = view.superseded(ATTACHMENTS);
    if is_unset(gateway.get("vpc_id")) || removed.any(|old| attaches_it(old) == Ok(true)) {
        return Ok(None);
    }
    view.vpc_of(gateway).map(Some)
}

fn nat_gateway<'a>(view: &View<'a>, item: Item<'a>) -> NatGateway {
    let in_gateway = |unknown: Unknown| unknown.in_resource(item.address());
    let location: Known<NatLocation> = match optional_string(item.get("availability_mode")) {
        Ok(Some("regional")) => items(item.get("availability_zone_address"))
            .map(|blocks| NatLocation::Regional {
                zones: blocks.iter().map(zone).collect(),
            })
            .map_err(in_gateway),
        _ => view
            .named(item, "subnet_id", SubnetId)
            .map(NatLocation::Subnet),
    };
    NatGateway {
        location,
        is_public: optional_string(item.get("connectivity_type"))
            .map(|kind| kind != Some("private"))
            .map_err(in_gateway),
        public_addresses: public_addresses(view, item).map_err(in_gateway),
    }
}

/// A regional gateway takes more addresses as it grows, and has no `public_ip`.
fn public_addresses<'a>(view: &View<'a>, gateway: Item<'a>) -> Known<Vec<IpNet>> {
    let address = |value: &Value| {
        let address: std::net::IpAddr = string(value)?.parse().map_err(|_| why(value))?;
        Ok(IpNet::from(address))
    };
    let allocated = |allocation: &'a Value| match view.find(&["aws_eip"], allocation) {
        Some(elastic) => address(elastic.get("public_ip")),
        None => Err(Unknown::not_in_inputs(
            "the NAT gateway's Elastic IP address is not managed here",
        )),
    };
    let primary =
        address(gateway.get("public_ip")).or_else(|_| allocated(gateway.get("allocation_id")));
    let secondary = items(gateway.get("secondary_allocation_ids"))?
        .iter()
        .map(allocated);
    [primary].into_iter().chain(secondary).collect()
}

fn peering<'a>(view: &View<'a>, item: Item<'a>) -> Peering {
    let id: Known<String> = Ok(item.own("id"));
    let mut accepters = view.managed(&["aws_vpc_peering_connection_accepter"]);
    let accepter =
        accepters.find(|accepter| view.network_id(accepter.get("vpc_peering_connection_id")) == id);
    let accepts = |side: &Item<'a>| {
        side.get("auto_accept").as_bool() == Some(true)
            || text(side.get("accept_status")) == Some("active")
    };
    let is_active: Known<bool> = match text(item.get("accept_status")) {
        Some("rejected" | "expired" | "failed" | "deleted") => Ok(false),
        _ if [item].iter().chain(&accepter).any(accepts) => Ok(true),
        _ => Err(
            Unknown::unreadable("eksward found nothing that accepts the peering connection")
                .in_resource(item.address()),
        ),
    };
    let vpcs = view
        .vpc_of(item)
        .and_then(|own| Ok([own, view.named(item, "peer_vpc_id", VpcId)?]));
    Peering { vpcs, is_active }
}
