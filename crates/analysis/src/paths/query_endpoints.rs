//! Finds what a user means by a name for an end of a path.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use model::{
    Cluster, Invalid, Inventory, Network, NetworkEndpoint, NodeKind, NodePool, Placement,
    Provenance, SecurityGroupId, Unknown,
};

use crate::finding::names::GroupName;

pub struct Names<'a> {
    pub inventory: &'a Inventory,
    pub clusters: Vec<&'a Cluster>,
}

/// One of the things that a name stands for.
pub struct QueryEndpoint<'a> {
    pub label: String,
    pub target: Target<'a>,
    pub provenance: Option<&'a Provenance>,
    /// The cluster that it is part of.
    pub cluster: Option<&'a Cluster>,
}

pub enum Target<'a> {
    /// The cluster, and its control plane's interfaces.
    Api(&'a Cluster, NetworkEndpoint),
    Interfaces(NetworkEndpoint),
    Addresses(IpNet),
    Internet,
    AwsService(String),
}

impl<'a> QueryEndpoint<'a> {
    fn new(
        label: impl Into<String>,
        target: Target<'a>,
        provenance: Option<&'a Provenance>,
    ) -> Self {
        Self {
            label: label.into(),
            target,
            provenance,
            cluster: None,
        }
    }
}

impl<'a> Names<'a> {
    pub fn is_part_of_a_cluster(name: &str) -> bool {
        matches!(name, "api" | "nodes" | "fargate") || name.starts_with("nodes/")
    }

    pub fn endpoints(&self, name: &str) -> Result<Vec<QueryEndpoint<'a>>, Invalid> {
        let network: &'a Network = &self.inventory.network;
        let one = |target: Target<'a>| Ok(vec![QueryEndpoint::new(name, target, None)]);
        if let Ok(range) =
            (name.parse::<IpNet>()).or_else(|_| name.parse::<IpAddr>().map(IpNet::from))
        {
            return one(Target::Addresses(range.trunc()));
        }
        if let Some(service) = name
            .strip_prefix("aws/")
            .filter(|service| !service.is_empty())
        {
            return one(Target::AwsService(service.to_owned()));
        }
        match name {
            "internet" => Ok(vec![QueryEndpoint::new(
                "the internet",
                Target::Internet,
                None,
            )]),
            "api" => {
                let cluster: &'a Cluster = self.only_cluster(name)?;
                let target = Target::Api(cluster, network.endpoint(&cluster.control_plane()));
                Ok(vec![QueryEndpoint {
                    cluster: Some(cluster),
                    ..QueryEndpoint::new("the API", target, Some(&cluster.provenance))
                }])
            }
            _ if Self::is_part_of_a_cluster(name) => self.nodes(name),
            _ => (subnet(network, name).or_else(|| host(network, name)))
                .or_else(|| security_group(network, name))
                .map(|found| vec![found])
                .ok_or_else(|| {
                    Invalid(format!(
                        "eksward found nothing called {name:?}; use api, nodes, nodes/NAME, \
                         fargate, internet, aws/SERVICE, an IP address, a CIDR block, or the id \
                         or address of a security group, subnet, database, cache, instance or \
                         load balancer"
                    ))
                }),
        }
    }

    /// `name` is what needs the cluster.
    fn only_cluster(&self, name: &str) -> Result<&'a Cluster, Invalid> {
        match self.clusters[..] {
            [only] => Ok(only),
            [] => Err(Invalid(format!(
                "eksward found no EKS cluster, so {name:?} matches nothing"
            ))),
            _ => {
                let labels: Vec<&str> = self
                    .clusters
                    .iter()
                    .map(|cluster| cluster.label())
                    .collect();
                Err(Invalid(format!(
                    "there are several clusters; choose one with --cluster: {}",
                    labels.join(", ")
                )))
            }
        }
    }

    fn nodes(&self, name: &str) -> Result<Vec<QueryEndpoint<'a>>, Invalid> {
        let cluster: &'a Cluster = self.only_cluster(name)?;
        let network: &Network = &self.inventory.network;
        let is_meant = |pool: &NodePool| match name.strip_prefix("nodes/") {
            Some(wanted) => pool.is_called(wanted),
            None => pool.kind != NodeKind::Pods && pool.is_fargate() == (name == "fargate"),
        };
        let mut found: Vec<QueryEndpoint<'a>> = Vec::new();
        for pool in cluster.pools().filter(|pool| is_meant(pool)) {
            let in_each_subnet: Vec<NetworkEndpoint> = network.node_endpoints(pool);
            let has_several: bool = in_each_subnet.len() > 1;
            for interfaces in in_each_subnet {
                let subnet =
                    (interfaces.subnets.iter().flatten()).find_map(|id| network.subnets.get(id));
                let label: String = match subnet {
                    Some(subnet) if has_several => {
                        format!("{pool} in {}", subnet.provenance.address)
                    }
                    _ => pool.to_string(),
                };
                found.push(QueryEndpoint {
                    cluster: Some(cluster),
                    ..QueryEndpoint::new(
                        label,
                        Target::Interfaces(interfaces),
                        Some(&pool.provenance),
                    )
                });
            }
        }
        // Nodes that cannot be placed, or could not be listed, must keep the answer from being "allowed".
        let without_cluster =
            (self.inventory.pools_without_cluster.iter()).filter(|(pool, _)| is_meant(pool));
        let unplaced = without_cluster.map(|(pool, unknown)| (pool.to_string(), unknown));
        let is_found_by_name: bool = name.starts_with("nodes/") && !found.is_empty();
        let unlisted = (cluster
            .node_pools
            .unknown
            .iter()
            .filter(|_| !is_found_by_name))
        .map(|unknown| ("other nodes".to_owned(), unknown));
        found.extend(unplaced.chain(unlisted).map(|(label, unknown)| {
            let interfaces = NetworkEndpoint::carrying(Err(unknown.clone()), unknown);
            QueryEndpoint::new(
                label,
                Target::Interfaces(interfaces),
                Some(&cluster.provenance),
            )
        }));
        if found.is_empty() {
            let names: Vec<String> = cluster
                .pools()
                .map(|pool| format!("nodes/{}", pool.name))
                .collect();
            let has: String = if names.is_empty() {
                "no nodes".to_owned()
            } else {
                names.join(", ")
            };
            return Err(Invalid(format!(
                "cluster {} has nothing that matches {name:?}; it has {has}",
                cluster.label()
            )));
        }
        Ok(found)
    }
}

/// It stands for an interface there whose security groups allow everything.
fn subnet<'a>(network: &'a Network, name: &str) -> Option<QueryEndpoint<'a>> {
    let mut subnets = network.subnets.iter();
    let (id, subnet) =
        subnets.find(|(id, subnet)| id.0 == name || subnet.provenance.address == name)?;
    let interfaces = NetworkEndpoint {
        has_public_address: subnet.gives_public_addresses.clone(),
        ..network.endpoint(&Placement {
            security_groups: Ok(BTreeSet::new()),
            subnets: Ok(BTreeSet::from([id.clone()])),
        })
    };
    let provenance: &Provenance = &subnet.provenance;
    Some(QueryEndpoint::new(
        &provenance.address,
        Target::Interfaces(interfaces),
        Some(provenance),
    ))
}

fn host<'a>(network: &'a Network, name: &str) -> Option<QueryEndpoint<'a>> {
    let by_alias = || {
        network
            .hosts
            .values()
            .find(|host| host.aliases.contains(name))
    };
    let host = network.hosts.get(name).or_else(by_alias)?;
    let target = Target::Interfaces(network.host_endpoint(host));
    Some(QueryEndpoint::new(
        &host.provenance.address,
        target,
        Some(&host.provenance),
    ))
}

fn security_group<'a>(network: &'a Network, name: &str) -> Option<QueryEndpoint<'a>> {
    let declared = (network.security_groups.iter()).find(|(id, group)| {
        id.0 == name || (!group.is_made_by_eks && group.provenance.address == name)
    });
    let id: SecurityGroupId = match declared {
        Some((id, _)) => id.clone(),
        None => SecurityGroupId::parse(name).ok()?,
    };
    Some(QueryEndpoint::new(
        GroupName::of(network, &id).to_string(),
        Target::Interfaces(member_of(id)),
        declared.map(|(_, group)| &group.provenance),
    ))
}

/// Some interface that carries only this security group.
pub fn member_of(group: SecurityGroupId) -> NetworkEndpoint {
    let unknown = Unknown::not_in_inputs("a security group has no addresses of its own");
    NetworkEndpoint::carrying(Ok(BTreeSet::from([group])), &unknown)
}
