//! The paths between the control plane and hybrid nodes, which are known only by their ranges.

use ipnet::IpNet;
use model::{Direction, GroupRule, NetworkEndpoint, Peer, Protocol, Rule, Traffic, Verdict};

use super::context::ClusterContext;
use super::findings::Findings;
use crate::finding::fix::{Edit, Fix, NewRule};
use crate::paths::control_plane::through_every_subnet;
use crate::paths::explanation::explain_verdict;
use crate::paths::judge::{Path, PathDestination, PathSource};
use crate::paths::judgement::Judgement;

/// Ingress is from the nodes to the control plane. The nodes may not exist yet, and another stack
/// may open the path when they do, so a blocked one is only a warning.
pub fn check_hybrid_nodes(
    context: &ClusterContext<'_>,
    direction: Direction,
    port: u16,
    harm: &str,
    findings: &mut Findings,
) {
    let (network, cluster, subject) = (context.network, context.cluster, context.subject());
    let ranges = findings.known(
        &cluster.remote_node_ranges,
        &subject,
        "the network allows the traffic of the cluster's hybrid nodes",
    );
    for range in ranges.into_iter().flatten() {
        let judgement: Judgement =
            through_every_subnet(network, cluster, |control_plane: &NetworkEndpoint| {
                let (from, to) = match direction {
                    Direction::Ingress => (
                        PathSource::Addresses(*range),
                        PathDestination::Interfaces(control_plane),
                    ),
                    Direction::Egress => (
                        PathSource::Interfaces(control_plane),
                        PathDestination::Addresses(*range),
                    ),
                };
                Path {
                    from,
                    to,
                    protocol: Protocol::Tcp,
                    port,
                }
                .judge(network, &cluster.family)
            });
        let nodes: String = format!("the hybrid nodes in {range}");
        let ends: [&str; 2] = match direction {
            Direction::Ingress => [&nodes, "the control plane"],
            Direction::Egress => ["the control plane", &nodes],
        };
        let path: String = format!("tcp {port} from {} to {}", ends[0], ends[1]);
        let evidence = explain_verdict(network, &judgement, ends);
        // Their routes always lead beyond the inputs, so only the filters can leave a doubt.
        match (judgement.verdict(), judgement.verdict_of_filters()) {
            (Verdict::Blocked, _) => {
                let fix: Fix = fix(
                    context,
                    &judgement,
                    Traffic::port(Protocol::Tcp, port),
                    *range,
                );
                let message: String = format!("The network blocks {path}. {harm}");
                findings
                    .add(subject.clone(), message, fix)
                    .because(evidence)
                    .only_warns_if(true);
            }
            (_, Verdict::Undetermined) => findings.add_undetermined(
                subject.clone(),
                format!("the network allows {path}"),
                evidence,
            ),
            _ => {}
        }
    }
}

fn fix(context: &ClusterContext<'_>, judgement: &Judgement, traffic: Traffic, range: IpNet) -> Fix {
    let rules = judgement.deciding_hops().filter_map(|hop| {
        let rule = GroupRule {
            group: hop
                .near_groups()
                .min_by_key(|id| context.cluster.security_group.as_ref() == Ok(id))?
                .clone(),
            rule: Rule {
                direction: hop.direction,
                traffic,
                peer: Peer::Cidr(range),
            },
        };
        Some(NewRule::of(context.network, &rule))
    });
    let advice: &str = match judgement.obstacle() {
        Some(_) => {
            "Route the hybrid nodes' range from the cluster's subnets to your VPN or transit gateway. Allow the range in the network ACLs of those subnets."
        }
        None => "",
    };
    match rules.collect::<Vec<NewRule>>() {
        rules if rules.is_empty() => Fix::advice(advice),
        rules => Fix::edit(advice, Edit::AddRules(rules)),
    }
}
