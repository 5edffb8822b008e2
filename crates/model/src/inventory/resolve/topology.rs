//! Gives each subnet its route table and network ACL, and each of those its entries.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use super::parts::{PartIndex, add_to_lists, add_to_set};
use super::transit;
use crate::{
    Assumption, Collection, DhcpOptions, InputKind, Inventory, Known, Network, NetworkAcl,
    Provenance, RouteTable, SecurityGroupId, SubnetId, TopologyFacts, Unknown, Vpc, VpcContents,
    VpcId,
};

/// `incomplete` is why the inputs may lack resources.
pub fn resolve(inventory: &mut Inventory, facts: TopologyFacts, incomplete: Option<&Unknown>) {
    let network: &mut Network = &mut inventory.network;
    let is_declared = |vpc: &Vpc| vpc.contents == VpcContents::Declared;
    if network.vpcs.values().any(is_declared) {
        inventory
            .assumptions
            .insert(Assumption::DeclaredNetworkOnly);
    }
    add_what_a_vpc_starts_with(network);
    resolve_vpcs(network, &facts, incomplete);
    resolve_subnets(network, &facts, incomplete);
    resolve_endpoints(network, &facts, incomplete);
    transit::add_default_tables(network);
    add_to_lists(&mut network.route_tables, facts.routes, incomplete);
    add_to_lists(&mut network.network_acls, facts.acl_rules, incomplete);
    transit::resolve(network, &facts.attachment_tables, &facts.propagations);
}

/// No resource stands for the main route table and the default network ACL, unless one adopts them.
fn add_what_a_vpc_starts_with(network: &mut Network) {
    for vpc in network.vpcs.values() {
        if vpc.contents != VpcContents::Declared {
            continue;
        }
        if let Ok(id) = &vpc.main_route_table {
            let address: String = format!("{}'s main route table", vpc.provenance.address);
            (network.route_tables.entry(id.clone())).or_insert_with(|| RouteTable {
                provenance: Provenance::new(InputKind::Assumption, address),
                routes: Vec::new(),
            });
        }
        if let Ok(id) = &vpc.default_network_acl {
            (network.network_acls.entry(id.clone()))
                .or_insert_with(|| NetworkAcl::default_of(&vpc.provenance));
        }
    }
}

fn resolve_vpcs(network: &mut Network, facts: &TopologyFacts, incomplete: Option<&Unknown>) {
    let main_tables = PartIndex::of(&facts.main_tables, None);
    let ranges = PartIndex::of(&facts.vpc_ranges, incomplete);
    let dhcp_options = PartIndex::of(&facts.dhcp_options, None);
    let with_own_names: &BTreeSet<Known<VpcId>> = &facts.with_own_service_names;
    let in_any_vpc: Option<&Unknown> = with_own_names.iter().find_map(|vpc| vpc.as_ref().err());
    for (id, vpc) in &mut network.vpcs {
        let is_declared: bool = vpc.contents == VpcContents::Declared;
        let main_table = main_tables.association(id, vpc.main_route_table.clone().map(Some));
        vpc.main_route_table = main_table.and_then(|table| {
            table
                .ok_or_else(|| Unknown::unreadable("the plan restores an earlier main route table"))
        });

        let mut all_ranges: Collection<BTreeSet<IpNet>> = Collection {
            known: vpc.ranges.known.iter().copied().collect(),
            unknown: std::mem::take(&mut vpc.ranges.unknown),
        };
        add_to_set(id, &mut all_ranges, &ranges);
        vpc.ranges
            .known
            .retain(|range| all_ranges.known.remove(range));
        vpc.ranges.known.extend(all_ranges.known);
        vpc.ranges.unknown = all_ranges.unknown;

        // Options that only the account shows are not known to be the ones that a plan takes away.
        let has_former_options: bool = facts.dhcp_options.former.iter().any(|(of, _)| of == id);
        let shown: Known<Option<DhcpOptions>> = match &vpc.dhcp_options {
            _ if has_former_options => Ok(None),
            Err(unknown) if is_declared && unknown.is_missing_from_input() => Ok(None),
            options => options.clone().map(Some),
        };
        vpc.dhcp_options = (dhcp_options.association(id, shown))
            .map(|options| options.unwrap_or_else(DhcpOptions::of_new_vpc));

        if with_own_names.contains(&Ok(id.clone())) {
            vpc.overrides_service_names = Ok(true);
        } else if let Some(unknown) = in_any_vpc {
            vpc.overrides_service_names = Err(unknown.clone());
        } else if is_declared {
            vpc.overrides_service_names = Ok(false);
        }
    }
}

fn resolve_subnets(network: &mut Network, facts: &TopologyFacts, incomplete: Option<&Unknown>) {
    let tables = PartIndex::of(&facts.subnet_tables, incomplete);
    let acls = PartIndex::of(&facts.subnet_acls, incomplete);
    for (id, subnet) in &mut network.subnets {
        let vpc: Option<&Vpc> = subnet.vpc.as_ref().ok().and_then(|id| network.vpcs.get(id));
        let has_only_declared_associations: bool = subnet.is_declared
            && (subnet.vpc.is_err()
                || vpc.is_some_and(|vpc| vpc.contents >= VpcContents::Declared));
        subnet.route_table = tables.association(
            id,
            or_default(subnet.route_table.clone(), has_only_declared_associations),
        );
        subnet.network_acl = acls.association(
            id,
            or_default(subnet.network_acl.clone(), has_only_declared_associations),
        );
    }
}

fn or_default<Id>(shown: Known<Option<Id>>, uses_default: bool) -> Known<Option<Id>> {
    match shown {
        Err(unknown) if uses_default && unknown.is_missing_from_input() => Ok(None),
        other => other,
    }
}

fn resolve_endpoints(network: &mut Network, facts: &TopologyFacts, incomplete: Option<&Unknown>) {
    let tables = PartIndex::of(&facts.endpoint_tables, incomplete);
    for (id, endpoint) in &mut network.gateway_endpoints {
        add_to_set(id, &mut endpoint.route_tables, &tables);
    }
    let subnets = PartIndex::of(&facts.endpoint_subnets, None);
    for (id, endpoint) in &mut network.vpc_endpoints {
        if let Ok(shown) = &mut endpoint.placement.subnets {
            let mut all: Collection<BTreeSet<SubnetId>> =
                Collection::complete(std::mem::take(shown));
            add_to_set(id, &mut all, &subnets);
            endpoint.placement.subnets = match all.unknown.pop() {
                Some(unknown) => Err(unknown),
                None if all.known.is_empty() => {
                    Err(Unknown::not_in_inputs("no subnets are listed"))
                }
                None => Ok(all.known),
            };
        }
        if (endpoint.placement.security_groups.as_ref()).is_ok_and(BTreeSet::is_empty) {
            endpoint.placement.security_groups = default_group(&network.vpcs, &endpoint.vpc);
        }
    }
}

fn default_group(
    vpcs: &BTreeMap<VpcId, Vpc>,
    vpc: &Known<VpcId>,
) -> Known<BTreeSet<SecurityGroupId>> {
    let vpc: Option<&Vpc> = vpc.as_ref().ok().and_then(|id| vpcs.get(id));
    let group: Option<SecurityGroupId> =
        vpc.and_then(|vpc| vpc.default_security_group.clone().ok());
    (group.map(|id| BTreeSet::from([id])))
        .ok_or_else(|| Unknown::not_in_inputs("the VPC's default security group applies"))
}
