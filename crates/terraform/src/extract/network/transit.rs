//! Transit gateways, with their attachments and route tables.

use model::{
    AttachmentId, Facts, Gateway, GatewayId, GatewayKind, Known, RouteTable, RouteTableId, Target,
    TransitAttachment, TransitGateway, Unknown,
};

use super::references::default_transit_table;
use super::routes::{DestinationArguments, declared_by, routes_to};
use crate::extract::values::{flag, optional_string};
use crate::extract::view::{Item, View};

const DESTINATIONS: DestinationArguments = [
    "destination_cidr_block",
    "destination_cidr_block",
    "prefix_list_id",
];

pub fn extract<'a>(view: &View<'a>, facts: &mut Facts) {
    for item in view.managed(&["aws_ec2_transit_gateway"]) {
        let transit = TransitGateway {
            default_association: default_table(view, item, "association"),
            default_propagation: default_table(view, item, "propagation"),
            is_new: item.is_new,
        };
        let gateway = Gateway {
            provenance: item.provenance(),
            kind: GatewayKind::Transit(transit),
        };
        facts
            .network
            .gateways
            .insert(GatewayId(item.own("id")), gateway);
    }
    for item in view.managed(&["aws_ec2_transit_gateway_route_table"]) {
        let table = RouteTable {
            provenance: item.provenance(),
            routes: Vec::new(),
        };
        facts
            .network
            .route_tables
            .insert(RouteTableId(item.own("id")), table);
    }
    for item in view.managed(&["aws_ec2_transit_gateway_vpc_attachment"]) {
        let attachment = TransitAttachment {
            provenance: item.provenance(),
            gateway: view.named(item, "transit_gateway_id", GatewayId),
            vpc: view.vpc_of(item),
            subnets: view.subnets(item.get("subnet_ids")),
            uses_default_association: flag(
                item.get("transit_gateway_default_route_table_association"),
                true,
            ),
            uses_default_propagation: flag(
                item.get("transit_gateway_default_route_table_propagation"),
                true,
            ),
            table: Err(Unknown::not_in_inputs(
                "the attachment's route table is not known",
            )),
        };
        facts
            .network
            .transit_attachments
            .insert(AttachmentId(item.own("id")), attachment);
    }

    let table_of =
        |item: Item<'a>| view.named(item, "transit_gateway_route_table_id", RouteTableId);
    let attachment_of =
        |item: Item<'a>| view.named(item, "transit_gateway_attachment_id", AttachmentId);
    view.add_parts(
        &mut facts.topology.attachment_tables,
        &["aws_ec2_transit_gateway_route_table_association"],
        |item| (attachment_of(item), [table_of(item)]),
    );
    view.add_parts(
        &mut facts.topology.propagations,
        &["aws_ec2_transit_gateway_route_table_propagation"],
        |item| (table_of(item), [attachment_of(item)]),
    );
    view.add_parts(
        &mut facts.topology.routes,
        &[
            "aws_ec2_transit_gateway_route",
            "aws_ec2_transit_gateway_prefix_list_reference",
        ],
        |item| {
            let target: Target = match flag(item.get("blackhole"), false) {
                Ok(true) => Target::Blackhole,
                Ok(false) => attachment_of(item).map_or_else(Target::Unknown, Target::Attachment),
                Err(unknown) => Target::Unknown(unknown.in_resource(item.address())),
            };
            let routes = routes_to(view, item, item.value, DESTINATIONS, target);
            (table_of(item), declared_by(item, routes))
        },
    );
}

/// `purpose` is `association` or `propagation`.
fn default_table<'a>(
    view: &View<'a>,
    gateway: Item<'a>,
    purpose: &str,
) -> Known<Option<RouteTableId>> {
    let overrides: &'static [&'static str] = match purpose {
        "association" => &["aws_ec2_transit_gateway_default_route_table_association"],
        _ => &["aws_ec2_transit_gateway_default_route_table_propagation"],
    };
    // It holds for the attachments that are made after it, and a plan does not say which those are.
    if let Some(other) = view.managed(overrides).next() {
        return Err(
            Unknown::unreadable("the default route table of a transit gateway is changed")
                .in_resource(other.address()),
        );
    }
    let is_off: bool =
        optional_string(gateway.get(&format!("default_route_table_{purpose}")))? == Some("disable");
    Ok((!is_off)
        .then(|| default_transit_table(gateway, &format!("{purpose}_default_route_table_id"))))
}
