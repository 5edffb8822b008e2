//! Reads a VPC's endpoints.

use std::collections::BTreeSet;

use model::{
    Collection, GatewayEndpoint, Known, Placement, Provenance, RouteTableId, SecurityGroupId,
    SubnetId, VpcEndpoint, VpcEndpointId, VpcId, may_serve_image_layers, region_and_service,
};

use super::types::VpcEndpointState;
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Result};

#[derive(Clone, Debug)]
pub(crate) struct LiveEndpoint {
    pub id: VpcEndpointId,
    /// Whether it is available, or about to be.
    pub is_usable: bool,
    pub kind: EndpointKind,
}

#[derive(Clone, Debug)]
pub(crate) enum EndpointKind {
    Interface(VpcEndpoint),
    Gateway(GatewayEndpoint),
    /// Such as that of a Gateway Load Balancer. It serves none of AWS's APIs.
    Other,
}

fn read_state(item: &Xml) -> Option<VpcEndpointState> {
    Some(VpcEndpointState {
        state: item.owned("state")?,
        groups: item
            .items("groupSet")
            .map(|group| group.owned("groupId").map(SecurityGroupId))
            .collect::<Option<_>>()?,
    })
}

fn ids<Id: Ord>(item: &Xml, list: &str, make: fn(String) -> Id) -> BTreeSet<Id> {
    let texts = item.items(list).map(|id| id.own_text().trim().to_owned());
    texts.map(make).collect()
}

/// An endpoint for a service in another region keeps its whole name, since it serves no local call.
fn service(item: &Xml, region: &str) -> Option<String> {
    let name: &str = item.text("serviceName")?;
    Some(match region_and_service(name) {
        Some((own, service)) if own == region => service.to_owned(),
        _ => name.to_owned(),
    })
}

fn has_private_dns(item: &Xml) -> bool {
    // With this option, only queries from outside the VPC are answered with the endpoint's addresses.
    let is_for_outside: bool = (item.child("dnsOptions"))
        .is_some_and(|options| options.flag("privateDnsOnlyForInboundResolverEndpoint"));
    item.flag("privateDnsEnabled") && !is_for_outside
}

fn read_endpoint(item: &Xml, region: &str) -> Option<LiveEndpoint> {
    let (id, state): (String, VpcEndpointState) = (item.owned("vpcEndpointId")?, read_state(item)?);
    let is_usable: bool = state.is_available() || state.is_pending();
    let vpc: Known<VpcId> = Ok(VpcId(item.owned("vpcId")?));
    let kind: EndpointKind = match item.text("vpcEndpointType") {
        Some("Interface") => EndpointKind::Interface(VpcEndpoint {
            provenance: Provenance::live(&id),
            service: Ok(service(item, region)?),
            vpc,
            placement: Placement {
                security_groups: Ok(state.groups),
                subnets: Ok(ids(item, "subnetIdSet", SubnetId)),
            },
            has_private_dns: Ok(has_private_dns(item)),
        }),
        None | Some("Gateway") => EndpointKind::Gateway(GatewayEndpoint {
            provenance: Provenance::live(&id),
            service: Ok(service(item, region)?),
            vpc,
            route_tables: Collection::complete(ids(item, "routeTableIdSet", RouteTableId)),
            may_serve_image_layers: match item.text("policyDocument") {
                Some(policy) => may_serve_image_layers(policy, region)
                    .map_err(|unknown| unknown.in_resource(&id)),
                None => Ok(true),
            },
        }),
        Some(_) => EndpointKind::Other,
    };
    Some(LiveEndpoint {
        id: VpcEndpointId(id),
        is_usable,
        kind,
    })
}

fn describe(vpc_id: &str) -> Query {
    Query::new("DescribeVpcEndpoints").filter("vpc-id", [vpc_id])
}

impl Aws {
    pub async fn vpc_endpoints(&self, vpc_id: &str) -> Result<Vec<VpcEndpointState>> {
        (self.ec2_list(describe(vpc_id), "vpcEndpointSet", read_state)).await
    }

    pub(crate) async fn vpc_endpoints_in_full(&self, vpc_id: &str) -> Result<Vec<LiveEndpoint>> {
        let read = |item: &Xml| read_endpoint(item, self.region());
        (self.ec2_list(describe(vpc_id), "vpcEndpointSet", read)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(state: &str, name: &str, rest: &str) -> LiveEndpoint {
        let text: String = format!(
            "<item><vpcEndpointId>vpce-1</vpcEndpointId><vpcId>vpc-1</vpcId><state>{state}</state>\
             <vpcEndpointType>Interface</vpcEndpointType><privateDnsEnabled>true</privateDnsEnabled>\
             <serviceName>com.amazonaws.{name}</serviceName>{rest}</item>"
        );
        read_endpoint(&Xml::parse(&text).unwrap(), "eu-west-1").unwrap()
    }

    fn interface(name: &str, rest: &str) -> VpcEndpoint {
        match endpoint("available", name, rest).kind {
            EndpointKind::Interface(endpoint) => endpoint,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn only_an_endpoint_that_works_or_is_being_made_counts() {
        for (state, is_usable) in [
            ("Available", true),
            ("pending", true),
            ("pendingAcceptance", false),
            ("deleting", false),
        ] {
            assert_eq!(endpoint(state, "eu-west-1.s3", "").is_usable, is_usable);
        }
    }

    #[test]
    fn an_endpoint_may_not_serve_the_calls_of_its_own_vpc() {
        let only_inbound = "<dnsOptions><privateDnsOnlyForInboundResolverEndpoint>true</privateDnsOnlyForInboundResolverEndpoint></dnsOptions>";
        assert_eq!(interface("eu-west-1.s3", "").has_private_dns, Ok(true));
        assert_eq!(
            interface("eu-west-1.s3", only_inbound).has_private_dns,
            Ok(false)
        );
        assert_eq!(interface("eu-west-1.s3", "").service.unwrap(), "s3");
        assert_ne!(interface("us-east-1.s3", "").service.unwrap(), "s3");
    }
}
