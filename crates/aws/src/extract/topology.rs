//! What lies between the security groups: a VPC's settings, routes, gateways, endpoints and network
//! ACLs. The provider's guards do not read these.
//!
//! A layer that may not be read is not examined. It is not among the denied reads, which leave
//! every path undetermined.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    Collection, Destination, DhcpOptions, Gateway, GatewayId, Known, Network, PrefixList,
    PrefixListId, Provenance, Route, Subnet, Target, Unknown, UnknownReason, Vpc, VpcContents,
    VpcEndpoint, VpcId,
};

use super::reader::{Reader, unless_denied};
use crate::ec2::{EndpointKind, LiveEndpoint, LiveNetworkAcl, LiveRouteTable, VpcDescription};
use crate::{Aws, Error, Result};

/// How a partition, or a stand-in for AWS, refuses an operation that it lacks.
const UNSUPPORTED: [&str; 3] = ["InvalidAction", "UnsupportedOperation", "NotImplemented"];

/// A path is followed through all of these or not at all. With a part of them, a way out that was
/// not read would seem to be missing.
struct Routing {
    tables: Vec<LiveRouteTable>,
    gateways: BTreeMap<GatewayId, Gateway>,
    prefix_lists: BTreeMap<PrefixListId, PrefixList>,
}

pub fn unless_unavailable<T>(read: Result<T>) -> Result<Known<T>> {
    match read {
        Err(Error::Refused { action, code, .. }) if UNSUPPORTED.contains(&code.as_str()) => {
            Ok(Err(UnknownReason::Denied(action).into()))
        }
        other => unless_denied(other),
    }
}

impl Reader<'_> {
    /// Call it last, since it completes the subnets and replaces the endpoints that interfaces
    /// suggested. `account` is the one that is being read.
    pub async fn add_topology(&mut self, vpc_id: &str, account: &str) -> Result<()> {
        let mut vpc: Vpc = settings(self.aws, vpc_id).await?;
        let default_group = self.groups.iter().find(|group| group.name == "default");
        if let Some(group) = default_group {
            vpc.default_security_group = Ok(group.id.clone());
        }
        let mut endpoints = unless_unavailable(self.aws.vpc_endpoints_in_full(vpc_id).await)?;
        let tables = unless_unavailable(self.aws.route_tables(vpc_id).await)?;
        if let Some(unknown) = tables
            .as_ref()
            .ok()
            .and_then(|all| why_hidden(all, account))
        {
            endpoints = Err(unknown);
        }
        // Without the endpoints, nothing shows where a call to AWS goes, so neither routes nor
        // network ACLs can be applied to it.
        let (routing, acls): (Known<Routing>, Known<Vec<LiveNetworkAcl>>) = match &endpoints {
            Ok(_) => (
                match (tables, &self.subnets_denied) {
                    // A VPC whose subnets are hidden must not seem to have none, and so no proxy.
                    (_, Some(denied)) => Err(denied.clone()),
                    (Ok(tables), None) => unless_unavailable(self.routing(vpc_id, tables).await)?,
                    (Err(unknown), None) => Err(unknown),
                },
                unless_unavailable(self.aws.network_acls(vpc_id).await)?,
            ),
            Err(unknown) => (Err(unknown.clone()), Err(unknown.clone())),
        };
        let network: &mut Network = &mut self.facts.network;
        add_acls(network, &mut vpc, acls);
        add_routing(
            network,
            &mut vpc,
            routing,
            endpoints.as_deref().unwrap_or(&[]),
        );
        if let Ok(endpoints) = endpoints {
            add_endpoints(network, &mut vpc, endpoints);
        }
        network.vpcs.insert(VpcId(vpc_id.to_owned()), vpc);
        Ok(())
    }

    async fn routing(&self, vpc_id: &str, tables: Vec<LiveRouteTable>) -> Result<Routing> {
        let gateways: BTreeMap<GatewayId, Gateway> = self.aws.gateways(vpc_id).await?;
        let routes = tables.iter().flat_map(|live| &live.table.routes);
        let mut ids: BTreeSet<PrefixListId> = BTreeSet::new();
        for route in routes {
            if let Destination::PrefixList(id) = &route.destination
                && !self.facts.network.prefix_lists.contains_key(id)
            {
                ids.insert(id.clone());
            }
        }
        let mut prefix_lists: BTreeMap<PrefixListId, PrefixList> =
            self.aws.prefix_lists(&ids).await?;
        for (id, list) in &mut prefix_lists {
            if !list.of_aws_service {
                list.entries = Ok(self.aws.prefix_list_entries(id).await?);
            }
        }
        Ok(Routing {
            tables,
            gateways,
            prefix_lists,
        })
    }
}

/// The VPC's ranges and DNS settings.
async fn settings(aws: &Aws, id: &str) -> Result<Vpc> {
    let not_shown = Unknown::not_in_inputs("the account does not show it");
    let mut vpc = Vpc::unknown(Provenance::live(id), &not_shown);
    let attribute = |name: &'static str| async move {
        unless_unavailable(aws.vpc_attribute(id, name).await).map(Known::flatten)
    };
    vpc.has_dns_support = attribute("enableDnsSupport").await?;
    vpc.has_dns_hostnames = attribute("enableDnsHostnames").await?;
    match unless_unavailable(aws.find_vpc(id).await)? {
        Ok(Some(VpcDescription {
            ranges,
            dhcp_options_id,
        })) => {
            vpc.ranges = Collection::complete(ranges);
            if let Some(id) = dhcp_options_id {
                let found: Known<Option<DhcpOptions>> =
                    unless_unavailable(aws.find_dhcp_options(&id).await)?;
                vpc.dhcp_options = found.and_then(|options| options.ok_or(not_shown));
            }
        }
        Ok(None) => {}
        Err(denied) => {
            vpc.ranges.unknown = vec![denied.clone()];
            vpc.dhcp_options = Err(denied);
        }
    }
    Ok(vpc)
}

/// Some if empty listings would not show that the VPC has no NAT gateway and no endpoint.
fn why_hidden(tables: &[LiveRouteTable], account: &str) -> Option<Unknown> {
    let mut owners = tables.iter().filter_map(|table| table.owner_id.as_deref());
    if let Some(owner) = owners.find(|owner| *owner != account) {
        return Some(Unknown::not_in_inputs(format!(
            "the VPC is shared by account {owner}, which alone can list its NAT gateways and endpoints"
        )));
    }
    // Every VPC has a main table.
    (tables.is_empty())
        .then(|| Unknown::not_in_inputs("the account shows no route table of the VPC"))
}

fn add_acls(network: &mut Network, vpc: &mut Vpc, acls: Known<Vec<LiveNetworkAcl>>) {
    let acls: Vec<LiveNetworkAcl> = match acls {
        Ok(acls) => acls,
        Err(unknown) => {
            let mark = |subnet: &mut Subnet| subnet.network_acl = Err(unknown.clone());
            network.subnets.values_mut().for_each(mark);
            vpc.default_network_acl = Err(unknown);
            return;
        }
    };
    for live in acls {
        if live.is_default {
            vpc.default_network_acl = Ok(live.id.clone());
        }
        // EC2 lists the subnets of the default ACL too.
        for id in &live.subnets {
            if let Some(subnet) = network.subnets.get_mut(id) {
                subnet.network_acl = Ok((!live.is_default).then(|| live.id.clone()));
            }
        }
        network.network_acls.insert(live.id, live.acl);
    }
}

fn add_routing(
    network: &mut Network,
    vpc: &mut Vpc,
    routing: Known<Routing>,
    endpoints: &[LiveEndpoint],
) {
    for subnet in network.subnets.values_mut() {
        subnet.route_table = routing.as_ref().map(|_| None).map_err(Clone::clone);
    }
    let routing: Routing = match routing {
        Ok(routing) => routing,
        Err(unknown) => {
            vpc.main_route_table = Err(unknown.clone());
            vpc.contents = VpcContents::NotShown(unknown);
            return;
        }
    };
    let gateway_endpoints: BTreeSet<&str> = (endpoints.iter())
        .filter(|endpoint| matches!(endpoint.kind, EndpointKind::Gateway(_)))
        .map(|endpoint| endpoint.id.0.as_str())
        .collect();
    let is_listed_in_model = |route: &Route| {
        route.target != Target::Local
            && (route.target.id()).is_none_or(|id| !gateway_endpoints.contains(id))
    };
    for mut live in routing.tables {
        if live.is_main {
            vpc.main_route_table = Ok(live.id.clone());
        }
        for id in &live.subnets {
            if let Some(subnet) = network.subnets.get_mut(id) {
                subnet.route_table = Ok(Some(live.id.clone()));
            }
        }
        live.table.routes.retain(is_listed_in_model);
        network.route_tables.insert(live.id, live.table);
    }
    network.gateways = routing.gateways;
    network.prefix_lists.extend(routing.prefix_lists);
    vpc.contents = VpcContents::Read;
}

fn add_endpoints(network: &mut Network, vpc: &mut Vpc, endpoints: Vec<LiveEndpoint>) {
    network.vpc_endpoints.clear();
    for live in endpoints.into_iter().filter(|live| live.is_usable) {
        match live.kind {
            EndpointKind::Interface(endpoint) => {
                network.vpc_endpoints.insert(live.id, endpoint);
            }
            EndpointKind::Gateway(endpoint) => {
                network.gateway_endpoints.insert(live.id, endpoint);
            }
            EndpointKind::Other => {}
        }
    }
    if let Some(endpoint) = network.vpc_endpoints.values().find(may_have_hosted_zone) {
        vpc.overrides_service_names = Err(Unknown::unreadable(format!(
            "a hosted zone may replace the private DNS of {}, and eksward does not read Route 53",
            endpoint.provenance.address
        )));
    }
}

/// An endpoint without private DNS is of little use unless a hosted zone points at it. That is
/// not so for S3, which has names of its own for endpoints, or for a service that is not AWS's.
fn may_have_hosted_zone(endpoint: &&VpcEndpoint) -> bool {
    endpoint.has_private_dns == Ok(false)
        && (endpoint.service.as_deref())
            .is_ok_and(|name| name != "s3" && !name.contains("vpce-svc-"))
}

#[cfg(test)]
mod tests {
    use model::{RouteTable, RouteTableId};

    use super::*;

    #[test]
    fn only_its_owner_sees_all_of_a_vpc() {
        let tables = [LiveRouteTable {
            id: RouteTableId("rtb-1".to_owned()),
            owner_id: Some("111122223333".to_owned()),
            is_main: true,
            subnets: Vec::new(),
            table: RouteTable {
                provenance: Provenance::live("rtb-1"),
                routes: Vec::new(),
            },
        }];
        assert_eq!(why_hidden(&tables, "111122223333"), None);
        let shared: Unknown = why_hidden(&tables, "444455556666").unwrap();
        assert!(shared.is_missing_from_input());
        assert!(why_hidden(&[], "111122223333").is_some());
    }
}
