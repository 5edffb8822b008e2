//! `api-unreachable`: the endpoint is private, and it admits only the cluster itself.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};
use model::{
    Cluster, Direction, GroupRule, Network, Peer, Protocol, PublicEndpoint, Rule, SecurityGroup,
    SecurityGroupId, Traffic, Unknown,
};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix, NewRule};
use crate::finding::id::{FindingId, Severity};
use crate::finding::names::GroupName;
use crate::paths::api_clients::api_clients;
use crate::paths::judge::HTTPS;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "api-unreachable",
        highest_severity: Severity::Warning,
        meaning: "Only the cluster itself can reach its private endpoint.",
    },
    run,
};

/// A range that is reserved for documentation.
const EXAMPLE_RANGE: IpNet = IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(192, 0, 2, 0), 24));

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        if may_be_private_only(cluster.cluster) {
            check_cluster(context, cluster, findings);
        }
    }
}

fn may_be_private_only(cluster: &Cluster) -> bool {
    !cluster.is_managed_elsewhere()
        && cluster.has_private_endpoint != Ok(false)
        && !matches!(cluster.public_endpoint, Ok(PublicEndpoint::From(_)))
}

fn check_cluster(whole: &Context<'_>, context: &ClusterContext<'_>, findings: &mut Findings) {
    let (cluster, network) = (context.cluster, context.network);
    let clients: BTreeSet<&Peer> = api_clients(network, cluster);
    let mut lacking: Vec<Evidence> = unknown_nodes(whole, cluster);
    // A security group that seems to be a client's may be that of nodes which are not known.
    if clients
        .iter()
        .any(|client| client.as_group().is_none() || lacking.is_empty())
    {
        return;
    }
    if clients.is_empty() {
        lacking.clear();
    }
    let unknown_endpoint: Option<&Unknown> = cluster
        .has_private_endpoint
        .as_ref()
        .err()
        .or(cluster.public_endpoint.as_ref().err());
    lacking.extend(unknown_endpoint.map(|unknown| Evidence::UnknownSetting {
        name: "endpoint access",
        unknown: unknown.clone(),
    }));
    let groups: BTreeSet<SecurityGroupId> =
        cluster
            .control_plane()
            .security_groups
            .unwrap_or_else(|unknown| {
                lacking.push(Evidence::UnknownGroups {
                    of: "the control plane".to_owned(),
                    unknown,
                });
                BTreeSet::new()
            });
    lacking.extend(
        groups
            .iter()
            .filter_map(|id| unknown_https_rule(network, id)),
    );
    if !lacking.is_empty() {
        return findings.add_undetermined(
            context.subject(),
            "anything outside the cluster can reach its API",
            lacking,
        );
    }

    let Some(group) = groups
        .iter()
        .min_by_key(|id| cluster.security_group.as_ref() == Ok(id))
    else {
        return;
    };
    let example = GroupRule {
        group: group.clone(),
        rule: Rule {
            direction: Direction::Ingress,
            traffic: Traffic::port(Protocol::Tcp, HTTPS),
            peer: Peer::Cidr(EXAMPLE_RANGE),
        },
    };
    let fix = Fix::edit(
        "Allow the address range of your VPN, bastion or CI runners. Replace the example 192.0.2.0/24 with that range.",
        Edit::AddRules(vec![NewRule::of(network, &example)]),
    );
    let message = "The public endpoint is off, and the private endpoint accepts traffic only from the cluster itself. kubectl, Helm and CI cannot reach the Kubernetes API.";
    let names = groups.iter().map(|id| GroupName::of(network, id));
    findings
        .add(context.subject(), message, fix)
        .because([Evidence::OnlyClusterAdmitted(names.collect())]);
}

fn unknown_nodes(context: &Context<'_>, cluster: &Cluster) -> Vec<Evidence> {
    let unplaced = context
        .after
        .pools_without_cluster
        .iter()
        .take(1)
        .map(|(_, unknown)| unknown);
    let unknown_groups = cluster
        .pools()
        .filter_map(|pool| pool.placement.security_groups.as_ref().err());
    unplaced
        .chain(&cluster.node_pools.unknown)
        .chain(unknown_groups)
        .map(|unknown| Evidence::UnknownGroups {
            of: "some nodes".to_owned(),
            unknown: unknown.clone(),
        })
        .collect()
}

fn unknown_https_rule(network: &Network, id: &SecurityGroupId) -> Option<Evidence> {
    let unknown: Unknown = match network.security_groups.get(id) {
        None => SecurityGroup::only_named(),
        Some(group) => {
            let mut rules = group.rules.unknown.iter();
            rules
                .find(|rule| {
                    rule.shape
                        .may_cover(Direction::Ingress, Protocol::Tcp, HTTPS)
                })?
                .unknown
                .clone()
        }
    };
    Some(Evidence::UnknownRules {
        group: GroupName::of(network, id),
        unknown,
    })
}
