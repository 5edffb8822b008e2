//! Everything in the network, keyed by id. What a map lacks is unknown, not absent.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use crate::{
    Addresses, AttachmentId, Family, Gateway, GatewayEndpoint, GatewayId, Host, Known, NetworkAcl,
    NetworkAclId, NetworkEndpoint, NodePool, Placement, PrefixListId, RouteTable, RouteTableId,
    SecurityGroup, SecurityGroupId, Subnet, SubnetId, TransitAttachment, Unknown, Vpc, VpcEndpoint,
    VpcEndpointId, VpcId,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Network {
    pub vpcs: BTreeMap<VpcId, Vpc>,
    pub subnets: BTreeMap<SubnetId, Subnet>,
    pub route_tables: BTreeMap<RouteTableId, RouteTable>,
    pub network_acls: BTreeMap<NetworkAclId, NetworkAcl>,
    pub gateways: BTreeMap<GatewayId, Gateway>,
    pub transit_attachments: BTreeMap<AttachmentId, TransitAttachment>,
    pub security_groups: BTreeMap<SecurityGroupId, SecurityGroup>,
    pub prefix_lists: BTreeMap<PrefixListId, PrefixList>,
    pub vpc_endpoints: BTreeMap<VpcEndpointId, VpcEndpoint>,
    pub gateway_endpoints: BTreeMap<VpcEndpointId, GatewayEndpoint>,
    /// Keyed by address.
    pub hosts: BTreeMap<String, Host>,
    /// Live interfaces that belong to no cluster and to no VPC endpoint, such as a proxy's or a bastion's.
    pub other_interfaces: BTreeSet<Placement>,
    /// The ids of the objects that the plan destroys, each with its address.
    pub deleted: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrefixList {
    pub family: Family,
    /// How many rules a reference to it counts as.
    pub weight: u32,
    /// AWS's own lists hold the addresses of services such as S3, never those of a cluster.
    pub of_aws_service: bool,
    /// The service of one of AWS's own lists, such as `s3`, if it is known.
    pub service: Option<String>,
    pub entries: Known<Vec<IpNet>>,
}

impl Network {
    /// All of the interfaces as one end of a path.
    pub fn endpoint(&self, placement: &Placement) -> NetworkEndpoint {
        let subnets: Known<Vec<(&SubnetId, &Subnet)>> = match &placement.subnets {
            Ok(ids) => ids.iter().map(|id| Ok((id, self.subnet(id)?))).collect(),
            Err(unknown) => Err(unknown.clone()),
        };
        let ranges = subnets.clone().and_then(|subnets| {
            let of_each = subnets.iter().map(|(_, subnet)| subnet.ranges.clone());
            Ok(of_each.collect::<Known<Vec<Vec<IpNet>>>>()?.concat())
        });
        NetworkEndpoint {
            security_groups: placement.security_groups.clone(),
            ranges,
            subnets: subnets.map(|subnets| subnets.into_iter().map(|(id, _)| id.clone()).collect()),
            has_public_address: Ok(false),
        }
    }

    /// One end for each subnet, because a rule or a route may serve some subnets and not others.
    pub fn endpoints_by_subnet(&self, placement: &Placement) -> Vec<NetworkEndpoint> {
        let in_subnet = |id: &SubnetId| {
            self.endpoint(&Placement {
                security_groups: placement.security_groups.clone(),
                subnets: Ok(BTreeSet::from([id.clone()])),
            })
        };
        match &placement.subnets {
            Ok(subnets) if !subnets.is_empty() => subnets.iter().map(in_subnet).collect(),
            _ => vec![self.endpoint(placement)],
        }
    }

    /// The same for a pool's nodes, which have public addresses if their template or subnet says so.
    pub fn node_endpoints(&self, pool: &NodePool) -> Vec<NetworkEndpoint> {
        let mut endpoints: Vec<NetworkEndpoint> = self.endpoints_by_subnet(&pool.placement);
        for endpoint in &mut endpoints {
            // Where the subnet is not known, a public address decides nothing.
            let mut ids = endpoint.subnets.iter().flatten();
            if let Some(subnet) = ids.find_map(|id| self.subnets.get(id)) {
                endpoint.has_public_address = match &pool.launch.asks_for_public_address {
                    Ok(None) => subnet.gives_public_addresses.clone(),
                    Ok(Some(asks)) => Ok(*asks),
                    Err(unknown) => Err(unknown.clone()),
                };
            }
        }
        endpoints
    }

    pub fn host_endpoint(&self, host: &Host) -> NetworkEndpoint {
        NetworkEndpoint {
            has_public_address: host.has_public_address.clone(),
            ..self.endpoint(&host.placement)
        }
    }

    pub fn subnet(&self, id: &SubnetId) -> Known<&Subnet> {
        let missing = || self.why_missing(&id.0, "eksward has only the ids of the subnets");
        self.subnets.get(id).ok_or_else(missing)
    }

    pub fn vpc(&self, id: &Known<VpcId>) -> Known<&Vpc> {
        let id: &VpcId = id.as_ref().map_err(Clone::clone)?;
        let missing = || self.why_missing(&id.0, "eksward has only the id of the VPC");
        self.vpcs.get(id).ok_or_else(missing)
    }

    pub fn route_table_id(&self, subnet: &Subnet) -> Known<RouteTableId> {
        match subnet.route_table.clone()? {
            Some(id) => Ok(id),
            None => self.vpc(&subnet.vpc)?.main_route_table.clone(),
        }
    }

    pub fn route_table(&self, id: &RouteTableId) -> Known<&RouteTable> {
        let missing = || self.why_missing(&id.0, "eksward has only the id of the route table");
        self.route_tables.get(id).ok_or_else(missing)
    }

    pub fn route_table_of(&self, subnet: &Subnet) -> Known<&RouteTable> {
        self.route_table(&self.route_table_id(subnet)?)
    }

    pub fn network_acl_of(&self, subnet: &Subnet) -> Known<&NetworkAcl> {
        let id: NetworkAclId = match subnet.network_acl.clone()? {
            Some(id) => id,
            None => self.vpc(&subnet.vpc)?.default_network_acl.clone()?,
        };
        let missing = || self.why_missing(&id.0, "eksward has only the id of the network ACL");
        self.network_acls.get(&id).ok_or_else(missing)
    }

    /// The ranges of a prefix list that may hold some of these addresses.
    pub(crate) fn prefix_list_ranges(&self, id: &PrefixListId, of: &Addresses) -> Known<&[IpNet]> {
        let is_internet: bool = matches!(of, Addresses::Internet(_));
        match self.prefix_lists.get(id) {
            Some(list) if list.family != of.family() => Ok(&[]),
            Some(list) if list.of_aws_service && !is_internet => Ok(&[]),
            Some(list) if !list.of_aws_service => list.entries.as_deref().map_err(Clone::clone),
            _ => Err(Unknown::unreadable(format!(
                "the ranges of {id} are not known"
            ))),
        }
    }

    fn why_missing(&self, id: &str, only_named: &str) -> Unknown {
        match self.deleted.get(id) {
            Some(address) => Unknown::unreadable(format!("the plan destroys {address}")),
            None => Unknown::not_in_inputs(only_named),
        }
    }
}
