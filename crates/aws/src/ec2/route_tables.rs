//! Reads a VPC's route tables.

use model::{
    Destination, PrefixListId, Provenance, Route, RouteTable, RouteTableId, SubnetId, Target,
    Unknown, parse_cidr,
};

use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Result};

/// The elements that can hold a route's target. A route to an instance names its interface too.
const TARGETS: [&str; 12] = [
    "gatewayId",
    "natGatewayId",
    "egressOnlyInternetGatewayId",
    "transitGatewayId",
    "vpcPeeringConnectionId",
    "instanceId",
    "networkInterfaceId",
    "localGatewayId",
    "carrierGatewayId",
    "coreNetworkArn",
    "odbNetworkArn",
    "ipAddress",
];

#[derive(Clone, Debug)]
pub(crate) struct LiveRouteTable {
    pub id: RouteTableId,
    pub owner_id: Option<String>,
    pub is_main: bool,
    /// The subnets that are associated with it explicitly.
    pub subnets: Vec<SubnetId>,
    /// It has every route, the local ones and those of gateway endpoints too.
    pub table: RouteTable,
}

fn read_route(item: &Xml) -> Option<Route> {
    let range: Option<&str> =
        (item.text("destinationCidrBlock")).or(item.text("destinationIpv6CidrBlock"));
    let destination: Destination = match range {
        Some(range) => Destination::Range(parse_cidr(range).ok()?),
        None => Destination::PrefixList(PrefixListId(item.owned("destinationPrefixListId")?)),
    };
    let state: Option<&str> = item.text("state");
    let target: Target = match TARGETS.iter().find_map(|element| item.text(element)) {
        _ if state == Some("blackhole") => Target::Blackhole,
        Some(id) => Target::from_id(id),
        None => Target::Unknown(Unknown::unreadable(format!(
            "the route to {destination} has a kind of target that eksward does not know"
        ))),
    };
    Some(Route {
        is_propagated: (item.text("origin"))
            .is_some_and(|origin| origin.ends_with("Propagation") || origin == "Advertisement"),
        unknown: (state == Some("filtered")).then(|| {
            Unknown::unreadable(format!(
                "EC2 reports the route to {destination} as filtered"
            ))
        }),
        ..Route::new(destination, target)
    })
}

fn read_table(item: &Xml) -> Option<LiveRouteTable> {
    let id: String = item.owned("routeTableId")?;
    let is_in_force = |association: &&Xml| {
        let state: Option<&Xml> = association.child("associationState");
        matches!(
            state.and_then(|state| state.text("state")),
            None | Some("associated" | "associating")
        )
    };
    let associations = || item.items("associationSet").filter(is_in_force);
    Some(LiveRouteTable {
        owner_id: item.owned("ownerId"),
        is_main: associations().any(|association| association.flag("main")),
        subnets: associations()
            .filter_map(|association| association.owned("subnetId").map(SubnetId))
            .collect(),
        table: RouteTable {
            provenance: Provenance::live(&id),
            routes: (item.items("routeSet").map(read_route)).collect::<Option<_>>()?,
        },
        id: RouteTableId(id),
    })
}

impl Aws {
    pub(crate) async fn route_tables(&self, vpc_id: &str) -> Result<Vec<LiveRouteTable>> {
        let query = Query::new("DescribeRouteTables").filter("vpc-id", [vpc_id]);
        self.ec2_list(query, "routeTableSet", read_table).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(fields: &str) -> Route {
        let text = format!(
            "<item><destinationCidrBlock>10.9.0.0/16</destinationCidrBlock>{fields}</item>"
        );
        read_route(&Xml::parse(&text).unwrap()).unwrap()
    }

    #[test]
    fn a_route_keeps_its_state_and_its_origin() {
        let gone = route("<natGatewayId>nat-1</natGatewayId><state>blackhole</state>");
        assert_eq!(gone.target, Target::Blackhole);
        let learned =
            route("<gatewayId>vgw-1</gatewayId><origin>EnableVgwRoutePropagation</origin>");
        assert!(learned.is_propagated && learned.unknown.is_none());
        assert_eq!(learned.target, Target::Other("vgw-1".to_owned()));
        let filtered = route("<gatewayId>vgw-1</gatewayId><state>filtered</state>");
        assert!(filtered.unknown.is_some());
    }

    #[test]
    fn a_new_kind_of_target_is_unknown() {
        let target: Target = route("<portalId>p-1</portalId><state>active</state>").target;
        assert!(matches!(target, Target::Unknown(_)));
    }
}
