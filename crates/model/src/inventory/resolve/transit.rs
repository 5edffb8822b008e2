//! Gives each attachment of a transit gateway its table, and each table its propagated routes.

use std::collections::{BTreeMap, BTreeSet};

use super::parts::PartIndex;
use crate::{
    AttachmentId, Destination, Gateway, GatewayId, GatewayKind, InputKind, Known, Network, Parts,
    Provenance, Route, RouteTable, RouteTableId, Target, TransitAttachment, TransitGateway,
    Unknown,
};

/// No resource stands for the table that EC2 makes with a transit gateway.
pub fn add_default_tables(network: &mut Network) {
    for gateway in network.gateways.values() {
        let GatewayKind::Transit(transit) = &gateway.kind else {
            continue;
        };
        let ids = [&transit.default_association, &transit.default_propagation];
        for id in ids.into_iter().flatten().flatten() {
            let address: String = format!("{}'s default table", gateway.provenance.address);
            (network.route_tables.entry(id.clone())).or_insert_with(|| RouteTable {
                provenance: Provenance::new(InputKind::Assumption, address),
                routes: Vec::new(),
            });
        }
    }
}

pub fn resolve(
    network: &mut Network,
    associations: &Parts<AttachmentId, Known<RouteTableId>>,
    propagations: &Parts<RouteTableId, Known<AttachmentId>>,
) {
    let associations = PartIndex::of(associations, None);
    let mut propagated: Vec<(Known<RouteTableId>, Known<AttachmentId>)> = (propagations.declared)
        .iter()
        .map(|declared| (declared.owner.clone(), declared.part.clone()))
        .collect();
    // Other stacks and accounts attach to a gateway that exists, and add their own routes to it.
    let mut shared_tables: BTreeSet<RouteTableId> = BTreeSet::new();
    for (id, attachment) in &mut network.transit_attachments {
        let gateway: Known<&TransitGateway> = gateway_of(&network.gateways, attachment);
        let is_new: bool = gateway.as_ref().is_ok_and(|gateway| gateway.is_new);
        let default =
            |uses_it: &Known<bool>, pick: fn(&TransitGateway) -> &Known<Option<RouteTableId>>| {
                if uses_it.clone()? {
                    pick(gateway.clone()?).clone()
                } else {
                    Ok(None)
                }
            };
        let by_default = default(&attachment.uses_default_association, |gateway| {
            &gateway.default_association
        });
        attachment.table = match associations.association(id, by_default) {
            Ok(None) if !is_new => Err(Unknown::not_in_inputs(
                "eksward cannot see which route table the transit gateway attachment uses",
            )),
            table => table,
        };
        if !is_new {
            shared_tables.extend(attachment.table.iter().flatten().cloned());
        }
        let to_default = default(&attachment.uses_default_propagation, |gateway| {
            &gateway.default_propagation
        });
        if let Some(table) = to_default.transpose() {
            propagated.push((table, Ok(id.clone())));
        }
    }

    let mut in_any_table: Option<Unknown> = None;
    for (table, attachment) in propagated {
        let routes: Vec<Route> = propagated_routes(network, attachment);
        match table {
            Ok(id) => (network.route_tables.get_mut(&id).into_iter())
                .for_each(|table| table.routes.extend(routes.iter().cloned())),
            Err(unknown) if unknown.is_missing_from_input() => {}
            Err(unknown) => in_any_table = Some(unknown),
        }
    }
    let elsewhere = Unknown::unreadable("other configurations may add routes to a transit gateway");
    let attachments = network.transit_attachments.values();
    let used: BTreeSet<&RouteTableId> = (attachments.flat_map(|attachment| &attachment.table))
        .flatten()
        .collect();
    for id in used {
        let shared: Option<&Unknown> = shared_tables.contains(id).then_some(&elsewhere);
        if let (Some(table), Some(unknown)) = (
            network.route_tables.get_mut(id),
            in_any_table.as_ref().or(shared),
        ) {
            table.routes.extend(Route::any_propagated(unknown));
        }
    }
}

fn gateway_of<'a>(
    gateways: &'a BTreeMap<GatewayId, Gateway>,
    attachment: &TransitAttachment,
) -> Known<&'a TransitGateway> {
    let gateway: Option<&Gateway> = gateways.get(&attachment.gateway.clone()?);
    match gateway.map(|gateway| &gateway.kind) {
        Some(GatewayKind::Transit(transit)) => Ok(transit),
        _ => Err(Unknown::not_in_inputs(
            "eksward has only the id of the transit gateway",
        )),
    }
}

/// A VPC propagates its ranges. A VPN or another kind of attachment may propagate anything.
fn propagated_routes(network: &Network, attachment: Known<AttachmentId>) -> Vec<Route> {
    let of_vpc = |id: AttachmentId| -> Known<Vec<Route>> {
        let attachment: &TransitAttachment = (network.transit_attachments.get(&id))
            .ok_or_else(|| Unknown::unreadable(format!("the routes of {} are not known", id.0)))?;
        let ranges = &network.vpc(&attachment.vpc)?.ranges;
        let known = ranges.known.iter().map(|range| Route {
            is_propagated: true,
            ..Route::new(Destination::Range(*range), Target::Attachment(id.clone()))
        });
        let unknown = ranges
            .unknown
            .iter()
            .take(1)
            .flat_map(Route::any_propagated);
        Ok(known.chain(unknown).collect())
    };
    (attachment.and_then(of_vpc)).unwrap_or_else(|unknown| Route::any_propagated(&unknown).into())
}
