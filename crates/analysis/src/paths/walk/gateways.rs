//! A packet at an internet gateway, a NAT gateway, a gateway endpoint or a peering connection.

use std::ptr;

use model::{
    Addresses, Direction, Family, Gateway, GatewayEndpoint, GatewayId, GatewayKind, Known,
    NatGateway, NatLocation, Subnet, Unknown, Verdict, VpcContents, Zone, is_private,
};

use super::forward::Position;
use super::step::{GatewayResult, Leg, StepKind};
use super::{Arrival, Packet, Place, Service, Walker};

impl<'a> Walker<'a> {
    pub(super) fn gateway_name(&self, id: &GatewayId) -> String {
        (self.network.gateways.get(id))
            .map_or(&id.0, |gateway| &gateway.provenance.address)
            .clone()
    }

    fn kind_of(&self, id: &GatewayId) -> Option<&'a GatewayKind> {
        self.network.gateways.get(id).map(|gateway| &gateway.kind)
    }

    /// Records what a gateway does. Returns whether the packet may get through.
    pub(super) fn pass(&mut self, name: String, leg: Leg, result: Known<GatewayResult>) -> bool {
        let (verdict, kind) = match result {
            Ok(result @ GatewayResult::Passes) => {
                (Verdict::Allowed, StepKind::Gateway { name, result })
            }
            Ok(result) => (Verdict::Blocked, StepKind::Gateway { name, result }),
            Err(unknown) => (Verdict::Undetermined, StepKind::Unknown(unknown)),
        };
        self.record(leg, verdict, kind);
        verdict != Verdict::Blocked
    }

    fn leave_by(&mut self, id: &GatewayId, leg: Leg, result: Known<GatewayResult>) -> Arrival<'a> {
        if self.pass(self.gateway_name(id), leg, result) {
            Arrival::Outside
        } else {
            Arrival::Stopped
        }
    }

    pub(super) fn through_internet_gateway(
        &mut self,
        at: &Position<'a>,
        id: &GatewayId,
        packet: &Packet<'_, 'a>,
    ) -> Arrival<'a> {
        let is_ipv6: bool = self.flow.family == Family::V6;
        if is_ipv6 && packet.to.subnet.is_some() {
            return self.go_beyond(self.gateway_name(id), packet);
        }
        let has_public_address: Known<bool> = match at.transits {
            0 if is_ipv6 => Ok(true),
            0 => packet.from.has_public_address.clone(),
            _ => Ok(false),
        };
        let result: Known<GatewayResult> = match (self.kind_of(id), has_public_address) {
            (Some(GatewayKind::Internet(Ok(None))), _) => Ok(GatewayResult::NotAttached),
            _ if is_for_private_addresses(packet) => Ok(GatewayResult::DropsPrivateAddresses),
            (_, Ok(false)) => Ok(match self.nat_gateways.last() {
                Some(nat) if at.transits == 0 => {
                    GatewayResult::DropsPrivateNat(self.gateway_name(nat))
                }
                _ => {
                    let sender: &Subnet = packet.from.subnet.unwrap_or(at.subnet);
                    GatewayResult::NeedsPublicAddress(sender.provenance.address.clone())
                }
            }),
            (Some(GatewayKind::Internet(Err(unknown))), _) => Err(unknown.clone()),
            (_, Err(unknown)) => Err(unknown),
            (_, Ok(true)) => Ok(GatewayResult::Passes),
        };
        self.leave_by(id, packet.leg, result)
    }

    pub(super) fn through_egress_only_gateway(
        &mut self,
        id: &GatewayId,
        packet: &Packet<'_, 'a>,
    ) -> Arrival<'a> {
        match packet.leg {
            _ if packet.to.subnet.is_some() => self.go_beyond(self.gateway_name(id), packet),
            Leg::Request => self.leave_by(id, packet.leg, Ok(GatewayResult::Passes)),
            Leg::Reply => self.leave_by(id, packet.leg, Ok(GatewayResult::CarriesOnlyOutbound)),
        }
    }

    pub(super) fn through_nat_gateway(
        &mut self,
        at: &Position<'a>,
        id: &'a GatewayId,
        packet: &Packet<'_, 'a>,
    ) -> Arrival<'a> {
        if packet.leg == Leg::Reply {
            return self.leave_by(id, packet.leg, Ok(GatewayResult::CarriesOnlyOutbound));
        }
        if self.nat_gateways.contains(&id) {
            return self.leave_by(id, packet.leg, Ok(GatewayResult::Loops));
        }
        self.walk.may_lose_security_groups = true;
        let Some(GatewayKind::Nat(gateway)) = self.kind_of(id) else {
            let unknown = Unknown::not_in_inputs(format!("eksward has only the id of {}", id.0));
            return self.lose_track(packet, unknown);
        };
        self.nat_gateways.push(id);
        self.walk.nat_addresses = Some(gateway.public_addresses.clone());
        let subnet: Known<&'a Subnet> = match &gateway.location {
            Ok(NatLocation::Regional { zones }) => {
                return self.through_regional_nat(at, id, zones, packet);
            }
            Ok(NatLocation::Subnet(subnet)) => self.network.subnet(subnet),
            Err(unknown) => Err(unknown.clone()),
        };
        match subnet {
            Ok(subnet) => self.enter_nat_subnet(at, gateway, subnet, packet),
            Err(unknown) => self.lose_track(packet, unknown),
        }
    }

    fn enter_nat_subnet(
        &mut self,
        at: &Position<'a>,
        gateway: &NatGateway,
        subnet: &'a Subnet,
        packet: &Packet<'_, 'a>,
    ) -> Arrival<'a> {
        if !ptr::eq(subnet, at.subnet) {
            self.filter(subnet, Direction::Ingress, packet);
        }
        Arrival::AtNatGateway(Box::new(Place {
            subnet: Some(subnet),
            addresses: subnet.addresses(self.flow.family),
            has_public_address: gateway.is_public.clone(),
            service: None,
        }))
    }

    fn through_regional_nat(
        &mut self,
        at: &Position<'a>,
        id: &GatewayId,
        zones: &[Zone],
        packet: &Packet<'_, 'a>,
    ) -> Arrival<'a> {
        // Its own table decides the way to other networks and back from them, and that is not read.
        if at.transits > 0 || is_for_private_addresses(packet) {
            return self.go_beyond(self.gateway_name(id), packet);
        }
        let may_serve_vpc = |gateway: &Gateway| match &gateway.kind {
            GatewayKind::Internet(Ok(vpc)) => vpc.as_ref() == at.subnet.vpc.as_ref().ok(),
            GatewayKind::Internet(Err(_)) => true,
            _ => false,
        };
        let vpc = self.network.vpc(&at.subnet.vpc);
        let lacks_internet_gateway: bool = vpc
            .is_ok_and(|vpc| vpc.is_new || vpc.contents == VpcContents::Read)
            && !self.network.gateways.values().any(may_serve_vpc);
        let result: Known<GatewayResult> = match zones {
            _ if lacks_internet_gateway => Ok(GatewayResult::HasNoInternetGateway),
            [] => Ok(GatewayResult::Passes),
            _ => serves_zone(zones.iter(), &at.subnet.zone),
        };
        self.leave_by(id, packet.leg, result)
    }

    /// Returns None if no gateway endpoint has a route for the packet in this subnet's table.
    pub(super) fn through_gateway_endpoint(
        &mut self,
        at: &Position<'a>,
        packet: &Packet<'_, 'a>,
    ) -> Option<Arrival<'a>> {
        let Service {
            name: service,
            is_for_images,
        } = packet.to.service?;
        if self.flow.family == Family::V6 {
            return None;
        }
        let table = self.network.route_table_id(at.subnet).ok()?;
        let may_serve = |endpoint: &&GatewayEndpoint| {
            endpoint
                .service
                .as_deref()
                .map_or(["s3", "dynamodb"].contains(&service), |own| own == service)
                && !matches!((&endpoint.vpc, &at.subnet.vpc), (Ok(own), Ok(here)) if own != here)
        };
        for endpoint in self.network.gateway_endpoints.values().filter(may_serve) {
            let is_on_table: bool = endpoint.route_tables.known.contains(&table);
            let unknown: Option<&Unknown> = match (is_on_table, &endpoint.service) {
                (true, service) => service.as_ref().err(),
                (false, _) => endpoint.route_tables.unknown.first(),
            };
            if let Some(unknown) = unknown {
                self.doubt = Some(unknown.clone());
            } else if is_on_table && at.transits > 0 {
                // AWS does not say whether such a packet is dropped, or takes the next best route.
                let unknown = Unknown::unreadable(
                    "the attachment's route table has a gateway endpoint, but a gateway endpoint does not serve traffic from a transit gateway",
                );
                let name: &String = &endpoint.provenance.address;
                self.pass(name.clone(), packet.leg, Err(unknown.in_resource(name)));
                return Some(Arrival::Outside);
            } else if is_on_table {
                let name: &String = &endpoint.provenance.address;
                self.walk.gateway_endpoint = Some(name.clone());
                let result: Known<GatewayResult> = match &endpoint.may_serve_image_layers {
                    Ok(false) if service == "s3" && is_for_images => {
                        Ok(GatewayResult::RefusesImageLayers)
                    }
                    Err(unknown) if service == "s3" && is_for_images => Err(unknown.clone()),
                    _ => Ok(GatewayResult::Passes),
                };
                self.pass(name.clone(), packet.leg, result);
                return Some(Arrival::Outside);
            }
        }
        None
    }

    pub(super) fn through_peering(
        &mut self,
        at: &Position<'a>,
        id: &GatewayId,
        packet: &Packet<'_, 'a>,
    ) -> Arrival<'a> {
        // A reply that a NAT gateway passes on still has the address of its sender, who may be elsewhere.
        let is_from_here: bool = at.transits == 0
            && packet.from.subnet.is_some_and(|sender| {
                !matches!((&sender.vpc, &at.subnet.vpc), (Ok(own), Ok(here)) if own != here)
            });
        if !is_from_here || matches!(packet.to.addresses, Addresses::Internet(_)) {
            return self.leave_by(id, packet.leg, Ok(GatewayResult::NotTransitive));
        }
        let (Some(GatewayKind::Peering(peering)), Some(goal)) =
            (self.kind_of(id), packet.to.subnet)
        else {
            return self.go_beyond(self.gateway_name(id), packet);
        };
        let result = || -> Known<GatewayResult> {
            if !peering.vpcs.clone()?.contains(&goal.vpc.clone()?) {
                return Ok(GatewayResult::NotTransitive);
            }
            Ok(match peering.is_active.clone()? {
                true => GatewayResult::Passes,
                false => GatewayResult::NotActive,
            })
        };
        if self.pass(self.gateway_name(id), packet.leg, result()) {
            self.arrive(packet)
        } else {
            Arrival::Stopped
        }
    }
}

fn is_for_private_addresses(packet: &Packet<'_, '_>) -> bool {
    packet.to.subnet.is_some()
        || matches!(&packet.to.addresses, Addresses::Range(range) if is_private(range))
}

/// Whether a gateway that is present in these zones takes packets from the sender's.
pub(super) fn serves_zone<'z>(
    zones: impl Iterator<Item = &'z Zone>,
    sender: &Zone,
) -> Known<GatewayResult> {
    let mut result = Ok(GatewayResult::NotInZone(
        sender.label().unwrap_or_default().to_owned(),
    ));
    for zone in zones {
        match zone.is_same_as(sender) {
            Ok(true) => return Ok(GatewayResult::Passes),
            Ok(false) => {}
            Err(unknown) => result = Err(unknown),
        }
    }
    result
}
