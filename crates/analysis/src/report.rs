//! Runs every check, and gathers what they conclude.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use model::{Assumption, AuthMode, ClusterId, PlannedChange, Provenance, Unknown, Verdict};

use crate::access::table::{AccessRow, access_table};
use crate::checks::context::{ClusterContext, Context};
use crate::checks::findings::Findings;
use crate::checks::registry::{CHECKS, is_about_lockout};
use crate::coverage::{Coverage, coverage};
use crate::finding::names::PeerName;
use crate::finding::record::{Finding, Undetermined, mark_namesakes};
use crate::paths::api_clients::{api_clients, verdict_of_client};
use crate::paths::changes::{Change, PathChange};
use crate::paths::required::PathPurpose;
use crate::paths::route_map::{RouteRow, route_map};
use crate::paths::table::{PathRow, path_table};
use crate::settings::Settings;

/// It holds names from the inputs as they are, and never a sensitive value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The most severe come first.
    pub findings: Vec<Finding>,
    pub undetermined: Vec<Undetermined>,
    pub assumptions: BTreeSet<Assumption>,
    /// Sentences about the inputs themselves, such as that the plan is targeted.
    pub notes: Vec<String>,
    pub clusters: Vec<ClusterReport>,
}

/// A cluster after the plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterReport {
    pub id: ClusterId,
    /// Its address, if its name is sensitive or not known yet.
    pub name: String,
    pub address: String,
    /// None if it is not known.
    pub mode: Option<AuthMode>,
    pub access: Vec<AccessRow>,
    /// The resources whose access could not be read, so that the rows may be incomplete.
    pub unknown_access: BTreeSet<(Provenance, Unknown)>,
    pub paths: Vec<PathRow>,
    pub routes: Vec<RouteRow>,
    /// The paths that the plan is known to close or open.
    pub path_changes: Vec<PathChange>,
    pub coverage: Vec<Coverage>,
}

pub fn check(change: &PlannedChange, settings: &Settings) -> Report {
    let context = Context::new(change, settings);
    let mut report = Report {
        assumptions: change.after.assumptions.clone(),
        notes: change.after.notes.clone(),
        ..Report::default()
    };
    for check in CHECKS {
        let mut findings = Findings::new(check.id);
        (check.run)(&context, &mut findings);
        let (found, undetermined, assumptions) = findings.into_sorted();
        report.findings.extend(found);
        report.undetermined.extend(undetermined);
        report.assumptions.extend(assumptions);
    }
    report
        .findings
        .sort_by_key(|finding| Reverse(finding.severity));
    mark_namesakes(&mut report.findings);

    let had_clusters: bool = context
        .before
        .is_some_and(|before| !before.clusters.is_empty());
    if context.clusters.is_empty() && !had_clusters {
        report.notes.push("eksward found no EKS cluster. Only security group rules and access entries were checked, if there are any.".to_owned());
    }
    for cluster in &context.clusters {
        report.add_cluster(&context, cluster);
    }
    report
}

impl Report {
    /// The findings that say that somebody may be locked out. Ordinary offboarding is not among them.
    pub fn lockout_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(|finding| is_about_lockout(finding.id, finding.severity))
    }

    pub fn undetermined_lockouts(&self) -> impl Iterator<Item = &Undetermined> {
        self.undetermined
            .iter()
            .filter(|item| is_about_lockout(item.id, item.id.highest_severity))
    }

    fn add_cluster(&mut self, whole: &Context<'_>, context: &ClusterContext<'_>) {
        let cluster = context.cluster;
        if context.node_sets.is_empty()
            && !whole.may_have_other_nodes(cluster)
            && !cluster.is_managed_elsewhere()
        {
            self.notes.push(format!(
                "eksward found no nodes for cluster {}, so no network path of its nodes was checked.",
                cluster.label()
            ));
        }
        let paths = context
            .paths
            .iter()
            .map(|judged| match judged.path.purpose() {
                // The row is about all nodes, and only some of them were judged.
                PathPurpose::Dns if context.is_dns_in_batches() => (
                    &judged.path,
                    &judged.judgement.reached,
                    judged.verdict().min(Verdict::Undetermined),
                ),
                _ => (&judged.path, &judged.judgement.reached, judged.verdict()),
            });
        let clients = api_clients(context.network, cluster).into_iter();
        let clients = clients.map(|peer| {
            (
                PeerName::of(context.network, peer).to_string(),
                verdict_of_client(context.network, cluster, peer),
            )
        });
        let unknown_access = cluster.access.entries.unknown.iter();
        self.clusters.push(ClusterReport {
            id: context.id.clone(),
            name: cluster.label().to_owned(),
            address: cluster.provenance.address.clone(),
            mode: context.access.after.mode,
            access: access_table(&context.access, &context.access_changes, &cluster.access),
            unknown_access: unknown_access
                .map(|access| (access.provenance.clone(), access.unknown.clone()))
                .collect(),
            paths: path_table(cluster, paths, clients.collect()),
            routes: route_map(
                context.network,
                context
                    .paths
                    .iter()
                    .map(|judged| (&judged.path, &judged.judgement)),
            ),
            path_changes: (context.path_changes.iter())
                .filter(|change| matches!(change.change, Change::Closed | Change::Opened))
                .cloned()
                .collect(),
            coverage: coverage(
                whole.after,
                cluster,
                context
                    .paths
                    .iter()
                    .flat_map(|judged| &judged.judgement.walk.steps),
            ),
        });
    }
}
