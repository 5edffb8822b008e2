//! Reads VPCs, their DNS settings and their subnets, and finds the VPC that an object is in.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use model::{
    DhcpOptions, Family, Known, Provenance, Subnet, SubnetId, Unknown, VpcId, VpcPart, Zone,
    parse_cidr,
};

use super::call::MAX_FILTER_VALUES;
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Error, Result};

/// EC2 reports this in place of an id for a VPC that has no DHCP options.
const NO_DHCP_OPTIONS: &str = "default";

#[derive(Clone, Debug)]
pub(crate) struct VpcDescription {
    /// The primary IPv4 range comes first.
    pub ranges: Vec<IpNet>,
    pub dhcp_options_id: Option<String>,
}

/// `range` is the element that holds the range in each association of `list`. EC2 goes on listing
/// a range for a while after it is removed.
fn associated<'x>(item: &'x Xml, list: &str, range: &str) -> Vec<&'x str> {
    let is_in_use = |association: &&Xml| {
        let state: Option<&Xml> = association.child(&format!("{range}State"));
        matches!(
            state.and_then(|state| state.text("state")),
            None | Some("associated" | "associating")
        )
    };
    let in_use = item.items(list).filter(is_in_use);
    in_use
        .filter_map(|association| association.text(range))
        .collect()
}

/// The ranges of a VPC or a subnet, the primary one first.
fn ranges(item: &Xml) -> Option<Vec<IpNet>> {
    let texts = (item.text("cidrBlock").into_iter())
        .chain(associated(item, "cidrBlockAssociationSet", "cidrBlock"))
        .chain(associated(
            item,
            "ipv6CidrBlockAssociationSet",
            "ipv6CidrBlock",
        ));
    let mut ranges: Vec<IpNet> = Vec::new();
    for text in texts {
        let range: IpNet = parse_cidr(text).ok()?;
        if !ranges.contains(&range) {
            ranges.push(range);
        }
    }
    Some(ranges)
}

fn not_reported(field: &str) -> Unknown {
    Unknown::not_in_inputs(format!("EC2 does not report its {field}"))
}

/// The zone of a subnet, or of a regional NAT gateway's address.
pub(super) fn zone(item: &Xml) -> Zone {
    let part = |field: &str| item.owned(field).ok_or_else(|| not_reported(field));
    Zone {
        name: part("availabilityZone"),
        id: part("availabilityZoneId"),
    }
}

fn read_subnet(item: &Xml) -> Option<(SubnetId, Subnet)> {
    let id: String = item.owned("subnetId")?;
    let ranges: Vec<IpNet> = ranges(item)?;
    let subnet = Subnet {
        provenance: Provenance::live(&id),
        is_declared: false,
        vpc: Ok(VpcId(item.owned("vpcId")?)),
        has_ipv6: Ok(ranges.iter().any(|range| Family::of(range) == Family::V6)),
        ranges: Ok(ranges),
        zone: zone(item),
        is_on_outpost: Ok(item.text("outpostArn").is_some()),
        gives_public_addresses: Ok(item.flag("mapPublicIpOnLaunch")),
        gives_ipv6_addresses: Ok(item.flag("assignIpv6AddressOnCreation")),
        free_addresses: (item.number("availableIpAddressCount"))
            .ok_or_else(|| not_reported("free addresses")),
        route_table: Err(Unknown::not_in_inputs("its route table was not read")),
        network_acl: Err(Unknown::not_in_inputs("its network ACL was not read")),
    };
    Some((SubnetId(id), subnet))
}

fn read_vpc(item: &Xml) -> Option<VpcDescription> {
    Some(VpcDescription {
        ranges: ranges(item)?,
        dhcp_options_id: (item.owned("dhcpOptionsId")).filter(|id| id != NO_DHCP_OPTIONS),
    })
}

fn read_dhcp_options(item: &Xml) -> Option<DhcpOptions> {
    let values = |key: &str| -> Vec<String> {
        (item.items("dhcpConfigurationSet"))
            .filter(|option| option.text("key") == Some(key))
            .flat_map(|option| option.items("valueSet"))
            .filter_map(|value| value.text("value"))
            // One value may hold several, as it was sent.
            .flat_map(|text| text.split(','))
            .map(|value| value.trim().to_owned())
            .collect()
    };
    Some(DhcpOptions {
        provenance: Some(Provenance::live(item.text("dhcpOptionsId")?)),
        has_domain_name: Ok(!values("domain-name").is_empty()),
        name_servers: Ok(values("domain-name-servers")),
    })
}

impl Aws {
    pub(crate) async fn find_vpc(&self, id: &str) -> Result<Option<VpcDescription>> {
        let query = Query::new("DescribeVpcs").filter("vpc-id", [id]);
        Ok(self.ec2_list(query, "vpcSet", read_vpc).await?.pop())
    }

    /// `attribute` is `enableDnsSupport` or `enableDnsHostnames`.
    pub(crate) async fn vpc_attribute(&self, id: &str, attribute: &str) -> Result<Known<bool>> {
        let query = Query::new("DescribeVpcAttribute")
            .with("VpcId", id)
            .with("Attribute", attribute);
        let reply: Xml = match self.ec2_call(&query).await {
            Err(error) if error.is("InvalidVpcID.NotFound") => {
                return Ok(Err(not_reported(attribute)));
            }
            reply => reply?,
        };
        match reply.child(attribute) {
            Some(setting) if setting.text("value").is_some() => Ok(Ok(setting.flag("value"))),
            _ => Err(Error::unreadable(
                &self.ec2.action(&query),
                format!("it lacks {attribute}"),
            )),
        }
    }

    pub(crate) async fn find_dhcp_options(&self, id: &str) -> Result<Option<DhcpOptions>> {
        let query = Query::new("DescribeDhcpOptions").filter("dhcp-options-id", [id]);
        let mut found = (self.ec2_list(query, "dhcpOptionsSet", read_dhcp_options)).await?;
        Ok(found.pop())
    }

    pub(crate) async fn subnets(&self, vpc_id: &str) -> Result<Vec<(SubnetId, Subnet)>> {
        let query = Query::new("DescribeSubnets").filter("vpc-id", [vpc_id]);
        self.ec2_list(query, "subnetSet", read_subnet).await
    }

    /// The VPC of each of the objects that exists. A filter, unlike a list of ids, passes over the others.
    pub(crate) async fn vpcs_of(
        &self,
        kind: VpcPart,
        ids: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, VpcId>> {
        let filtered = |action: &'static str, filter: &str| -> Vec<Query> {
            let ids: Vec<&String> = ids.iter().collect();
            let chunks = ids.chunks(MAX_FILTER_VALUES);
            (chunks.map(|ids| Query::new(action).filter(filter, ids))).collect()
        };
        let (queries, list, element): (Vec<Query>, &str, &str) = match kind {
            VpcPart::Vpc => (filtered("DescribeVpcs", "vpc-id"), "vpcSet", "vpcId"),
            VpcPart::Subnet => (
                filtered("DescribeSubnets", "subnet-id"),
                "subnetSet",
                "subnetId",
            ),
            VpcPart::SecurityGroup => (
                filtered("DescribeSecurityGroups", "group-id"),
                "securityGroupInfo",
                "groupId",
            ),
            VpcPart::RouteTable => (
                filtered("DescribeRouteTables", "route-table-id"),
                "routeTableSet",
                "routeTableId",
            ),
            // A region has few of these, and moto lacks the filter for their ids.
            VpcPart::NetworkAcl => (
                vec![Query::new("DescribeNetworkAcls")],
                "networkAclSet",
                "networkAclId",
            ),
        };
        let read = |item: &Xml| Some((item.owned(element)?, VpcId(item.owned("vpcId")?)));
        let mut found: BTreeMap<String, VpcId> = BTreeMap::new();
        for query in queries {
            found.extend(self.ec2_list(query, list, read).await?);
        }
        found.retain(|id, _| ids.contains(id));
        Ok(found)
    }
}
