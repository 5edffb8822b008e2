//! What `path-closed` and `path-opened` share.

use std::collections::BTreeSet;

use model::{Cluster, Network, PublicEndpoint, SecurityGroupId, Unknown, VpcEndpoint};

use super::context::{ClusterContext, Context, Earlier};
use super::findings::Findings;
use crate::finding::evidence::Evidence;
use crate::finding::subject::Subject;
use crate::paths::changes::{Change, Outsider, PathChange};
use crate::paths::table::RowEnd;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

/// Such as `tcp 5432 from node group "workers" of cluster prod to aws_db_instance.orders`.
pub fn describe(context: &ClusterContext<'_>, change: &PathChange) -> String {
    let inside: String = match change.inside.first() {
        Some(RowEnd::Api) => "the API".to_owned(),
        _ => listed(&change.inside, NAMES_IN_A_SENTENCE),
    };
    let inside: String = format!("{inside} of cluster {}", context.cluster.label());
    let outside: String = listed(&change.outside, NAMES_IN_A_SENTENCE);
    let outside: String = match change.outsider {
        Outsider::Internet => "the internet".to_owned(),
        Outsider::Members(_) => format!("anything that uses {outside}"),
        Outsider::Host(_) | Outsider::Range(_) => outside,
    };
    let (from, to) = change.ends(inside, outside);
    format!(
        "{} from {from} to {to}",
        listed(&change.traffic, NAMES_IN_A_SENTENCE)
    )
}

pub fn subject(context: &ClusterContext<'_>, change: &PathChange) -> Subject {
    let host = match &change.outsider {
        Outsider::Host(address) => context.network.hosts.get(address),
        _ => None,
    };
    (Subject::of_parts([change.resources.clone()]).unwrap_or_else(|| context.subject()))
        .affecting(host.map(|host| &host.provenance))
}

/// `change` is `MayBeClosed` or `MayBeOpened`. Where the plan itself brings an unknown value, it is
/// not even known which paths to compare, so one item stands for all.
pub fn report_unknown_changes(
    whole: &Context<'_>,
    context: &ClusterContext<'_>,
    change: Change,
    findings: &mut Findings,
) {
    let Some(earlier) = context.earlier else {
        return;
    };
    let (verb, unknowns): (&str, BTreeSet<Unknown>) = match change {
        Change::MayBeOpened => (
            "opens",
            &new_unknown_settings(whole, context, earlier) | &new_unknown_rules(context, earlier),
        ),
        _ => ("closes", new_unknown_settings(whole, context, earlier)),
    };
    if !unknowns.is_empty() {
        let question: String = format!(
            "the plan {verb} a path of cluster {}",
            context.cluster.label()
        );
        return findings.add_undetermined(
            context.subject(),
            question,
            unknowns.into_iter().map(Evidence::Unknown),
        );
    }
    let in_doubt: Vec<&PathChange> = context
        .path_changes
        .iter()
        .filter(|path| path.change == change)
        .collect();
    let subjects = in_doubt.iter().map(|path| subject(context, path));
    let all = subjects.reduce(|mut all, next| {
        all.merge(next);
        all
    });
    if let Some(subject) = all {
        let paths: String = listed(in_doubt.iter().map(|path| describe(context, path)), 1);
        let lacking = in_doubt
            .iter()
            .flat_map(|path| path.evidence.iter().cloned());
        findings.add_undetermined(subject, format!("the plan {verb} {paths}"), lacking);
    }
}

/// What the plan makes unknown of the cluster's endpoints, of where its interfaces are, and of its
/// routes and VPC endpoints.
fn new_unknown_settings(
    whole: &Context<'_>,
    context: &ClusterContext<'_>,
    earlier: Earlier<'_>,
) -> BTreeSet<Unknown> {
    let was_running = |address: &String| earlier.cluster.node_pools.known.contains_key(address);
    let of_cluster = |cluster: &Cluster| -> BTreeSet<Unknown> {
        let running = cluster
            .pools()
            .filter(|pool| was_running(&pool.provenance.address));
        let placements = running
            .map(|pool| pool.placement.clone())
            .chain([cluster.control_plane()]);
        let of_placements = placements
            .flat_map(|placement| [placement.security_groups.err(), placement.subnets.err()]);
        let of_public_endpoint: Option<Unknown> = match &cluster.public_endpoint {
            Err(unknown) | Ok(PublicEndpoint::From(Err(unknown))) => Some(unknown.clone()),
            Ok(_) => None,
        };
        (of_placements
            .chain([
                of_public_endpoint,
                cluster.has_private_endpoint.clone().err(),
            ])
            .flatten())
        .collect()
    };
    let unplaced = (whole.after.pools_without_cluster.iter())
        .filter(|(pool, _)| was_running(&pool.provenance.address));
    let mut unknowns: BTreeSet<Unknown> =
        &of_cluster(context.cluster) - &of_cluster(earlier.cluster);
    let of_routes = |network: &Network| -> BTreeSet<Unknown> {
        let ids = context
            .node_sets
            .iter()
            .flat_map(|nodes| nodes.endpoint.subnets.iter().flatten());
        let tables = ids.flat_map(|id| network.route_table_of(network.subnet(id)?));
        tables
            .flat_map(|table| &table.routes)
            .filter_map(|route| route.unknown.clone())
            .collect()
    };
    unknowns.extend(&of_routes(context.network) - &of_routes(earlier.network));
    let of_endpoints = |network: &Network| -> BTreeSet<Unknown> {
        let may_be_here = |own: &&VpcEndpoint| own.vpc.is_err() || own.vpc == context.cluster.vpc;
        let settings = |own: &VpcEndpoint| {
            [
                own.service.clone().err(),
                own.vpc.clone().err(),
                own.has_private_dns.clone().err(),
            ]
        };
        let endpoints = network.vpc_endpoints.values().filter(may_be_here);
        endpoints.flat_map(settings).flatten().collect()
    };
    unknowns.extend(&of_endpoints(context.network) - &of_endpoints(earlier.network));
    unknowns.extend(unplaced.map(|(_, unknown)| unknown.clone()));
    unknowns
}

fn new_unknown_rules(context: &ClusterContext<'_>, earlier: Earlier<'_>) -> BTreeSet<Unknown> {
    let control_plane = context.cluster.control_plane();
    let placements = context
        .running_pools()
        .map(|pool| &pool.placement)
        .chain([&control_plane]);
    let ids: BTreeSet<&SecurityGroupId> = placements
        .flat_map(|placement| placement.security_groups.iter().flatten())
        .collect();
    let declared = |network: &Network| -> BTreeSet<Unknown> {
        let groups = ids.iter().filter_map(|id| network.security_groups.get(*id));
        let rules = groups.flat_map(|group| &group.rules.unknown);
        rules
            .filter(|rule| rule.declared_by.is_some())
            .map(|rule| rule.unknown.clone())
            .collect()
    };
    &declared(context.network) - &declared(earlier.network)
}
