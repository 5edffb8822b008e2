//! Takes a packet from a subnet to wherever its routes lead.

use std::ptr;

use ipnet::IpNet;
use model::{
    Addresses, Destination, Direction, Known, Route, RouteChoice, RouteTable, Subnet, Target,
    Unknown, Verdict, is_private, overlaps,
};

use super::step::{Leg, StepKind};
use super::{Arrival, Packet, Walker};
use crate::layer::Layer;

/// A packet that passes more transit gateways than this is going round in a circle.
const MAX_TRANSITS: usize = 8;

/// A packet at a subnet's router.
pub(super) struct Position<'a> {
    pub subnet: &'a Subnet,
    /// How many transit gateways it has passed. With none, its sender is in this subnet.
    pub transits: usize,
}

impl<'a> Walker<'a> {
    pub(super) fn send(&mut self, start: &'a Subnet, packet: &Packet<'_, 'a>) -> Arrival<'a> {
        if packet.to.subnet.is_some_and(|goal| ptr::eq(goal, start)) {
            let name: String = start.provenance.address.clone();
            self.record(packet.leg, Verdict::Allowed, StepKind::SameSubnet(name));
            return Arrival::InSubnet;
        }
        if let (Addresses::Range(to), Addresses::Range(own)) =
            (&packet.to.addresses, start.addresses(self.flow.family))
            && packet.to.subnet.is_none()
            && overlaps(to, &own)
        {
            self.doubt = Some(Unknown::unreadable(format!(
                "{to} includes {} itself, and no network ACL or route applies to traffic inside a subnet",
                start.provenance.address
            )));
        }
        self.filter(start, Direction::Egress, packet);
        let position = Position {
            subnet: start,
            transits: 0,
        };
        self.route(&position, packet)
    }

    pub(super) fn route(&mut self, at: &Position<'a>, packet: &Packet<'_, 'a>) -> Arrival<'a> {
        let is_local: Known<bool> = self.is_local(at.subnet, packet);
        let table: &'a RouteTable = match self.network.route_table_of(at.subnet) {
            Ok(table) => table,
            // Every table has the local route.
            Err(_) if is_local == Ok(true) => return self.arrive(packet),
            Err(unknown) => return self.lose_track(packet, unknown),
        };
        match is_local {
            Ok(true) => return self.route_locally(at, table, packet),
            Err(unknown) => return self.lose_track(packet, unknown),
            Ok(false) => {}
        }
        if let Some(kind) = self.overlap_with_own_vpc(at.subnet, packet) {
            return self.stop(packet.leg, kind);
        }
        if let Some(arrival) = self.through_gateway_endpoint(at, packet) {
            return arrival;
        }
        let route: &'a Route = match self.choose(table, Some(at), packet) {
            Ok(route) => route,
            Err(arrival) => return arrival,
        };
        match &route.target {
            Target::InternetGateway(id) => self.through_internet_gateway(at, id, packet),
            Target::EgressOnlyGateway(id) => self.through_egress_only_gateway(id, packet),
            Target::NatGateway(id) => self.through_nat_gateway(at, id, packet),
            Target::Peering(id) => self.through_peering(at, id, packet),
            Target::TransitGateway(id) if at.transits < MAX_TRANSITS => {
                self.through_transit_gateway(at, id, packet)
            }
            target => self.go_beyond(self.name_of(target), packet),
        }
    }

    /// Records the route that a table gives the packet. Without a usable one, the error is where it ends.
    /// `at` is None for a transit gateway's table.
    pub(super) fn choose(
        &mut self,
        table: &'a RouteTable,
        at: Option<&Position<'a>>,
        packet: &Packet<'_, 'a>,
    ) -> Result<&'a Route, Arrival<'a>> {
        let (name, to) = (
            table.provenance.address.clone(),
            packet.to.addresses.clone(),
        );
        let choice: RouteChoice<'a> = table.choose(self.network, &to);
        self.doubt = self.doubt.take().or(choice.unknown);
        let Some(route) = choice.routes.first().copied() else {
            let used_by = at.map(|at| {
                let nat = self
                    .nat_gateways
                    .last()
                    .filter(|_| packet.leg == Leg::Request && at.transits == 0);
                (
                    at.subnet.provenance.address.clone(),
                    nat.map(|id| self.gateway_name(id)),
                )
            });
            return Err(self.stop(
                packet.leg,
                StepKind::NoRoute {
                    table: name,
                    used_by,
                    to,
                },
            ));
        };
        if !choice.takes_all
            || choice
                .routes
                .iter()
                .any(|other| other.target != route.target)
        {
            self.record(
                packet.leg,
                Verdict::Undetermined,
                StepKind::SplitRoutes { table: name, to },
            );
            return Err(Arrival::Outside);
        }
        self.take(table, route, packet)
    }

    fn take(
        &mut self,
        table: &RouteTable,
        route: &'a Route,
        packet: &Packet<'_, 'a>,
    ) -> Result<&'a Route, Arrival<'a>> {
        let (table, destination) = (table.provenance.address.clone(), route.destination.clone());
        let destroyed: Option<String> = route
            .target
            .id()
            .and_then(|id| self.network.deleted.get(id))
            .cloned();
        if route.target == Target::Blackhole || destroyed.is_some() {
            return Err(self.stop(
                packet.leg,
                StepKind::Blackhole {
                    table,
                    destination,
                    destroyed,
                },
            ));
        }
        if let Target::Unknown(unknown) = &route.target {
            self.record(
                packet.leg,
                Verdict::Undetermined,
                StepKind::Unknown(unknown.clone()),
            );
            return Err(Arrival::Outside);
        }
        let kind = StepKind::Route {
            table,
            destination,
            target: self.name_of(&route.target),
            declared_by: route.declared_by.clone(),
        };
        self.record(packet.leg, Verdict::Allowed, kind);
        Ok(route)
    }

    /// A route for the VPC's range, or for one of its subnets, sends local traffic through an appliance.
    fn route_locally(
        &mut self,
        at: &Position<'a>,
        table: &'a RouteTable,
        packet: &Packet<'_, 'a>,
    ) -> Arrival<'a> {
        let diversion = match &packet.to.addresses {
            Addresses::Range(to) => {
                let local: &[IpNet] = self.ranges_of_vpc(at.subnet);
                let diverts = |range: &IpNet| {
                    range == to
                        || (range.contains(to) && local.iter().any(|own| own.contains(range)))
                };
                let diverting = table
                    .routes
                    .iter()
                    .filter_map(|route| match &route.destination {
                        Destination::Range(range) if route.unknown.is_none() && diverts(range) => {
                            Some((range.prefix_len(), route))
                        }
                        _ => None,
                    });
                diverting
                    .max()
                    .filter(|(_, route)| route.target != Target::Local)
            }
            _ => None,
        };
        match diversion.map(|(_, route)| self.take(table, route, packet)) {
            Some(Ok(route)) => self.go_beyond(self.name_of(&route.target), packet),
            Some(Err(arrival)) => arrival,
            None => {
                let table: String = table.provenance.address.clone();
                self.record(packet.leg, Verdict::Allowed, StepKind::LocalRoute { table });
                self.arrive(packet)
            }
        }
    }

    fn is_local(&self, here: &Subnet, packet: &Packet<'_, 'a>) -> Known<bool> {
        match (packet.to.subnet, &packet.to.addresses) {
            (Some(goal), _) => Ok(goal.vpc.clone()? == here.vpc.clone()?),
            (None, Addresses::Range(to)) => {
                if self.ranges_of_vpc(here).iter().any(|own| overlaps(own, to)) {
                    return Ok(true);
                }
                let unknown =
                    self.network
                        .vpc(&here.vpc)
                        .and_then(|vpc| match vpc.ranges.unknown.first() {
                            Some(unknown) => Err(unknown.clone()),
                            None => Ok(false),
                        });
                if is_private(to) { unknown } else { Ok(false) }
            }
            (None, _) => Ok(false),
        }
    }

    fn overlap_with_own_vpc(&self, here: &Subnet, packet: &Packet<'_, 'a>) -> Option<StepKind> {
        let Addresses::Range(to) = &packet.to.addresses else {
            return None;
        };
        let vpc = self.network.vpc(&here.vpc).ok()?;
        (vpc.ranges.known.iter().any(|own| own.contains(to))).then(|| StepKind::Overlap {
            vpc: vpc.provenance.address.clone(),
            to: packet.to.addresses.clone(),
        })
    }

    fn ranges_of_vpc(&self, subnet: &Subnet) -> &'a [IpNet] {
        self.network
            .vpc(&subnet.vpc)
            .map_or(&[], |vpc| &vpc.ranges.known)
    }

    /// The packet is in its destination's VPC.
    pub(super) fn arrive(&mut self, packet: &Packet<'_, 'a>) -> Arrival<'a> {
        let Some(goal) = packet.to.subnet else {
            return Arrival::Outside;
        };
        self.filter(goal, Direction::Ingress, packet);
        Arrival::InSubnet
    }

    /// The inputs do not show where the packet goes from here.
    pub(super) fn lose_track(&mut self, packet: &Packet<'_, 'a>, unknown: Unknown) -> Arrival<'a> {
        self.lacks(packet.leg, Layer::Routes, unknown);
        Arrival::Outside
    }

    pub(super) fn go_beyond(&mut self, name: String, packet: &Packet<'_, 'a>) -> Arrival<'a> {
        self.walk.may_lose_security_groups = true;
        self.record(packet.leg, Verdict::Undetermined, StepKind::Beyond(name));
        Arrival::Outside
    }

    fn name_of(&self, target: &Target) -> String {
        match target {
            Target::InternetGateway(id)
            | Target::EgressOnlyGateway(id)
            | Target::NatGateway(id)
            | Target::Peering(id)
            | Target::TransitGateway(id) => self.gateway_name(id),
            Target::Attachment(id) => match self.network.transit_attachments.get(id) {
                Some(attachment) => attachment.provenance.address.clone(),
                None => id.0.clone(),
            },
            _ => target.id().unwrap_or("the VPC itself").to_owned(),
        }
    }
}
