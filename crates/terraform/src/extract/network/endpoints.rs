//! Interface endpoints and gateway endpoints.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    Collection, Facts, Family, GatewayEndpoint, Known, Placement, PrefixList, PrefixListId,
    RouteTableId, SecurityGroupId, SubnetId, Unknown, VpcEndpoint, VpcEndpointId,
    may_serve_image_layers, region_and_service,
};

use crate::extract::values::{flag, items, optional_string, string, text};
use crate::extract::view::{Item, View};
use crate::value::Value;

/// The resources of one type that each set something on an endpoint, by the endpoint's id.
struct Settings<'a> {
    by_endpoint: BTreeMap<VpcEndpointId, Vec<Item<'a>>>,
    /// Some if one of them could be for any endpoint.
    unknown: Option<Unknown>,
}

impl<'a> Settings<'a> {
    fn new(view: &View<'a>, types: &'static [&'static str]) -> Self {
        let mut settings = Self {
            by_endpoint: BTreeMap::new(),
            unknown: None,
        };
        for item in view.managed(types) {
            match endpoint_of(view, item) {
                Ok(id) => settings.by_endpoint.entry(id).or_default().push(item),
                Err(unknown) => settings.unknown = Some(unknown),
            }
        }
        settings
    }

    fn of(&self, endpoint: Item<'_>) -> Known<&[Item<'a>]> {
        let own = self.by_endpoint.get(&VpcEndpointId(endpoint.own("id")));
        match &self.unknown {
            Some(unknown) => Err(unknown.clone()),
            None => Ok(own.map_or(&[], Vec::as_slice)),
        }
    }

    /// The value of an argument that either the endpoint or a resource of its own may give.
    fn argument(&self, endpoint: Item<'a>, name: &str) -> Known<&'a Value> {
        Ok(self.of(endpoint)?.first().unwrap_or(&endpoint).get(name))
    }
}

fn endpoint_of(view: &View<'_>, item: Item<'_>) -> Known<VpcEndpointId> {
    view.named(item, "vpc_endpoint_id", VpcEndpointId)
}

pub fn extract<'a>(view: &View<'a>, facts: &mut Facts) {
    let groups = Settings::new(view, &["aws_vpc_endpoint_security_group_association"]);
    let private_dns = Settings::new(view, &["aws_vpc_endpoint_private_dns"]);
    let policies = Settings::new(view, &["aws_vpc_endpoint_policy"]);
    for item in view.managed(&["aws_vpc_endpoint"]) {
        let id = VpcEndpointId(item.own("id"));
        let has_private_dns: Known<bool> = match optional_string(item.get("vpc_endpoint_type")) {
            Ok(None | Some("Gateway")) => {
                add_gateway_endpoint(view, item, &policies, facts);
                continue;
            }
            Ok(Some("Interface")) => has_private_dns(item, &private_dns),
            Ok(Some(_)) => continue,
            Err(unknown) => Err(unknown),
        };
        let subnets: Known<BTreeSet<SubnetId>> = items(item.get("subnet_ids")).and_then(|ids| {
            ids.iter()
                .map(|id| view.network_id(id).map(SubnetId))
                .collect()
        });
        let endpoint = VpcEndpoint {
            provenance: item.provenance(),
            service: service(item),
            vpc: view.vpc_of(item),
            placement: Placement {
                security_groups: security_groups(view, item, &groups),
                subnets,
            },
            has_private_dns,
        };
        facts.network.vpc_endpoints.insert(id, endpoint);
    }
    view.add_parts(
        &mut facts.topology.endpoint_tables,
        &["aws_vpc_endpoint_route_table_association"],
        |item| {
            (
                endpoint_of(view, item),
                [view.named(item, "route_table_id", RouteTableId)],
            )
        },
    );
    view.add_parts(
        &mut facts.topology.endpoint_subnets,
        &["aws_vpc_endpoint_subnet_association"],
        |item| {
            (
                endpoint_of(view, item),
                [view.named(item, "subnet_id", SubnetId)],
            )
        },
    );
}

fn has_private_dns<'a>(endpoint: Item<'a>, separate: &Settings<'a>) -> Known<bool> {
    // With this option, only queries from outside the VPC are answered with the endpoint's addresses.
    let options: &Value = endpoint.value.block("dns_options");
    let is_for_outside = options
        .get("private_dns_only_for_inbound_resolver_endpoint")
        .as_bool();
    Ok(
        flag(separate.argument(endpoint, "private_dns_enabled")?, false)?
            && is_for_outside != Some(true),
    )
}

fn security_groups<'a>(
    view: &View<'a>,
    endpoint: Item<'a>,
    associations: &Settings<'a>,
) -> Known<BTreeSet<SecurityGroupId>> {
    let own = view.each_security_group(endpoint.get("security_group_ids"))?;
    let mut groups: BTreeSet<SecurityGroupId> = own.into_iter().collect::<Known<_>>()?;
    // The endpoint's own list lags an association that the plan deletes.
    for former in view.superseded(&["aws_vpc_endpoint_security_group_association"]) {
        if endpoint_of(view, former) == Ok(VpcEndpointId(endpoint.own("id"))) {
            groups.remove(&view.security_group(former.get("security_group_id"))?);
        }
    }
    let added: &[Item<'a>] = associations.of(endpoint)?;
    let keeps_default = |association: &Item<'a>| {
        association.get("replace_default_association").as_bool() != Some(true)
    };
    if groups.is_empty() && !added.is_empty() && added.iter().all(keeps_default) {
        let vpc: Item<'a> = (view.find(&["aws_vpc"], endpoint.get("vpc_id")))
            .filter(|vpc| !vpc.instance.is_data)
            .ok_or_else(|| {
                Unknown::not_in_inputs("the VPC endpoint also has the VPC's default security group")
            })?;
        groups.insert(view.default_security_group(vpc));
    }
    for association in added {
        groups.insert(view.security_group(association.get("security_group_id"))?);
    }
    Ok(groups)
}

fn add_gateway_endpoint<'a>(
    view: &View<'a>,
    item: Item<'a>,
    policies: &Settings<'a>,
    facts: &mut Facts,
) {
    let in_endpoint = |unknown: Unknown| unknown.in_resource(item.address());
    let mut route_tables: Collection<BTreeSet<RouteTableId>> = Collection::default();
    match items(item.get("route_table_ids")) {
        Ok(ids) => ids.iter().for_each(|id| match view.network_id(id) {
            Ok(id) => _ = route_tables.known.insert(RouteTableId(id)),
            Err(unknown) => route_tables.unknown.push(in_endpoint(unknown)),
        }),
        Err(unknown) => route_tables.unknown.push(in_endpoint(unknown)),
    }
    let region: Option<&str> = text(item.get("service_name"))
        .and_then(region_and_service)
        .unzip()
        .0;
    let may_serve_layers: Known<bool> = (policies
        .argument(item, "policy")
        .and_then(optional_string))
    .and_then(|policy| match (policy, region) {
        (Some(policy), Some(region)) => may_serve_image_layers(policy, region),
        _ => Ok(true),
    });
    let endpoint = GatewayEndpoint {
        provenance: item.provenance(),
        service: service(item),
        vpc: view.vpc_of(item),
        route_tables,
        may_serve_image_layers: may_serve_layers.map_err(in_endpoint),
    };
    let list = PrefixList {
        family: Family::V4,
        weight: 1,
        of_aws_service: true,
        service: endpoint.service.clone().ok(),
        entries: Err(Unknown::not_in_inputs(
            "AWS manages the entries of the prefix list",
        )),
    };
    facts
        .network
        .prefix_lists
        .insert(PrefixListId(item.own("prefix_list_id")), list);
    facts
        .network
        .gateway_endpoints
        .insert(VpcEndpointId(item.own("id")), endpoint);
}

/// An endpoint for a service in another region keeps its whole name, since it serves no local call.
fn service(endpoint: Item<'_>) -> Known<String> {
    let name: &str = string(endpoint.get("service_name"))?;
    Ok(
        match (region_and_service(name), text(endpoint.get("region"))) {
            (Some((region, service)), own) if own.is_none_or(|own| own == region) => {
                service.to_owned()
            }
            _ => name.to_owned(),
        },
    )
}
