//! Reads a VPC's internet gateway, NAT gateways and peering connections.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;
use model::{
    Gateway, GatewayId, GatewayKind, Known, NatGateway, NatLocation, Peering, Provenance, SubnetId,
    Unknown, VpcId, Zone,
};

use super::vpcs::zone;
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Result};

fn gateway(id: String, kind: GatewayKind) -> (GatewayId, Gateway) {
    let provenance = Provenance::live(&id);
    (GatewayId(id), Gateway { provenance, kind })
}

fn read_internet_gateway(item: &Xml) -> Option<(GatewayId, Gateway)> {
    // EC2 reports an attachment that works as `available`, which its API model does not list.
    let vpc: Option<VpcId> = (item.items("attachmentSet"))
        .filter(|attachment| !matches!(attachment.text("state"), Some("detaching" | "detached")))
        .find_map(|attachment| attachment.owned("vpcId").map(VpcId));
    let id: String = item.owned("internetGatewayId")?;
    Some(gateway(id, GatewayKind::Internet(Ok(vpc))))
}

fn nat_gateway(item: &Xml) -> Option<NatGateway> {
    let is_in_use = |address: &&Xml| {
        !matches!(
            address.text("status"),
            Some("failed" | "disassociating" | "unassigning")
        )
    };
    let addresses = || item.items("natGatewayAddressSet").filter(is_in_use);
    let location: NatLocation = match (
        item.text("availabilityMode"),
        item.text("autoProvisionZones"),
    ) {
        (Some("regional"), Some("disabled")) => NatLocation::Regional {
            zones: Vec::from_iter(addresses().map(zone).collect::<BTreeSet<Zone>>()),
        },
        (Some("regional"), _) => NatLocation::Regional { zones: Vec::new() },
        _ => NatLocation::Subnet(SubnetId(item.owned("subnetId")?)),
    };
    let public: Vec<IpNet> = addresses()
        .filter_map(|address| address.text("publicIp"))
        .map(|text| text.parse::<IpAddr>().ok().map(IpNet::from))
        .collect::<Option<_>>()?;
    let public_addresses: Known<Vec<IpNet>> = if public.is_empty() {
        Err(Unknown::not_in_inputs(
            "EC2 reports no public address for the NAT gateway",
        ))
    } else {
        Ok(public)
    };
    Some(NatGateway {
        location: Ok(location),
        is_public: Ok(item.text("connectivityType") != Some("private")),
        public_addresses,
    })
}

fn read_nat_gateway(item: &Xml) -> Option<(GatewayId, Gateway)> {
    let kind = GatewayKind::Nat(nat_gateway(item)?);
    Some(gateway(item.owned("natGatewayId")?, kind))
}

fn read_peering(item: &Xml) -> Option<(GatewayId, Gateway)> {
    let vpc = |side: &str| item.child(side)?.owned("vpcId").map(VpcId);
    let peering = Peering {
        vpcs: (vpc("requesterVpcInfo").zip(vpc("accepterVpcInfo")))
            .map(<[VpcId; 2]>::from)
            .ok_or_else(|| Unknown::unreadable("EC2 does not report both VPCs of the connection")),
        is_active: Ok(item.child("status")?.text("code")? == "active"),
    };
    let id: String = item.owned("vpcPeeringConnectionId")?;
    Some(gateway(id, GatewayKind::Peering(peering)))
}

impl Aws {
    pub(crate) async fn gateways(&self, vpc_id: &str) -> Result<BTreeMap<GatewayId, Gateway>> {
        let mut found: BTreeMap<GatewayId, Gateway> = BTreeMap::new();
        let query = Query::new("DescribeInternetGateways").filter("attachment.vpc-id", [vpc_id]);
        found.extend((self.ec2_list(query, "internetGatewaySet", read_internet_gateway)).await?);
        // EC2 lists a deleted or failed NAT gateway for about an hour.
        let query = Query::new("DescribeNatGateways")
            .filter("vpc-id", [vpc_id])
            .filter("state", ["pending", "available"]);
        found.extend((self.ec2_list(query, "natGatewaySet", read_nat_gateway)).await?);
        for side in ["requester-vpc-info.vpc-id", "accepter-vpc-info.vpc-id"] {
            let query = Query::new("DescribeVpcPeeringConnections").filter(side, [vpc_id]);
            found.extend((self.ec2_list(query, "vpcPeeringConnectionSet", read_peering)).await?);
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn regional(zones: &str) -> NatGateway {
        let address = |zone: &str, ip: &str, status: &str| {
            format!(
                "<item><availabilityZone>{zone}</availabilityZone><publicIp>{ip}</publicIp><status>{status}</status></item>"
            )
        };
        let text: String = format!(
            "<item><availabilityMode>regional</availabilityMode><autoProvisionZones>{zones}</autoProvisionZones>\
             <natGatewayAddressSet>{}{}</natGatewayAddressSet></item>",
            address("us-east-1a", "192.0.2.1", "succeeded"),
            address("us-east-1b", "192.0.2.2", "failed"),
        );
        nat_gateway(&Xml::parse(&text).unwrap()).unwrap()
    }

    #[test]
    fn a_regional_nat_gateway_is_limited_to_its_zones_only_in_manual_mode() {
        let automatic: NatGateway = regional("enabled");
        assert_eq!(
            automatic.location,
            Ok(NatLocation::Regional { zones: Vec::new() })
        );
        assert_eq!(
            automatic.public_addresses,
            Ok(vec!["192.0.2.1/32".parse().unwrap()])
        );
        let Ok(NatLocation::Regional { zones }) = regional("disabled").location else {
            panic!("it is not regional");
        };
        let labels: Vec<Option<&str>> = zones.iter().map(Zone::label).collect();
        assert_eq!(labels, [Some("us-east-1a")]);
    }
}
