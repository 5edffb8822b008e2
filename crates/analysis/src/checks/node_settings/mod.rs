//! `node-settings`: EKS refuses the node group or profile, or its nodes cannot boot.

mod boot;

use model::{Cluster, Known, NodeKind, NodePool, NodeSettings, Unknown, all_hold};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::refusals::{Refusals, cluster, nodes};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "node-settings",
        highest_severity: Severity::Error,
        meaning: "EKS refuses the node group or profile, or its nodes cannot boot.",
    },
    run,
};

const QUESTION: &str = "EKS accepts the settings of the nodes, and the nodes can boot";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for (pool, unknown) in &context.after.pools_without_cluster {
        let mut clusters = context
            .before
            .iter()
            .flat_map(|before| before.clusters.values());
        let earlier = clusters.find_map(|own| own.node_pools.known.get(&pool.provenance.address));
        check_pool(pool, earlier, Err(unknown), findings);
    }
    for own in context.mentioned_clusters() {
        check_auto_mode(own, findings);
        for pool in own.cluster.pools() {
            check_pool(pool, own.earlier_pool(pool), Ok(own.cluster), findings);
        }
    }
}

/// `earlier` is the same pool before the plan.
fn check_pool(
    pool: &NodePool,
    earlier: Option<&NodePool>,
    cluster: Result<&Cluster, &Unknown>,
    findings: &mut Findings,
) {
    let problems =
        |pool: &NodePool| refusals(pool, cluster).and(boot::problems(pool, cluster.ok()));
    // Nodes that run show that EKS accepted them, so only what the plan changes counts.
    let found: Refusals = match earlier {
        _ if pool.is_new => problems(pool),
        Some(earlier) => problems(pool).beyond(&problems(earlier)),
        None => Refusals::default(),
    };
    let lasting: Refusals = if found.found.is_empty() {
        boot::lasting_risks(pool)
    } else {
        Refusals::default()
    };
    findings.add_refusals(&Subject::of(&pool.provenance), found.and(lasting), QUESTION);
}

fn refusals(pool: &NodePool, cluster: Result<&Cluster, &Unknown>) -> Refusals {
    let settings: &NodeSettings = &pool.settings;
    let mut found = Refusals::default();
    match pool.kind {
        NodeKind::ManagedNodeGroup => {
            let version: Known<u32> = match settings.minor_version.value() {
                Ok(Some(own)) => Ok(*own),
                Err(unknown) if !unknown.is_missing_from_input() => Err(unknown),
                _ => cluster
                    .map_err(Clone::clone)
                    .and_then(|own| own.minor_version.clone()),
            };
            if pool.is_new {
                found = nodes::of_conflicts(settings);
            }
            (found.and(nodes::of_arguments(settings)))
                .and(nodes::of_template(settings))
                .and(nodes::of_architecture(settings, true))
                .and(nodes::of_amazon_linux_2(settings, &version))
        }
        NodeKind::AutoScalingGroup => {
            nodes::of_security_groups(settings).and(nodes::of_architecture(settings, false))
        }
        NodeKind::FargateProfile => match found.known(settings.selectors.clone()) {
            Some(selectors) => nodes::of_selectors(&selectors),
            None => found,
        },
        NodeKind::AutoMode | NodeKind::Instances | NodeKind::Pods => found,
    }
}

fn check_auto_mode(context: &ClusterContext<'_>, findings: &mut Findings) {
    let own: &Cluster = context.cluster;
    let refusals: Refusals = match context.earlier {
        _ if own.is_new() => cluster::of_auto_mode(&own.auto_mode, &own.access.mode, false).and(
            cluster::of_default_addons(
                all_hold(own.auto_mode.switches()),
                own.installs_default_addons.clone(),
            ),
        ),
        Some(earlier) if earlier.cluster.auto_mode != own.auto_mode => {
            let had_role: bool = earlier.cluster.auto_mode.has_node_role != Ok(false);
            cluster::of_auto_mode(&own.auto_mode, &own.access.mode, had_role)
        }
        _ => return,
    };
    findings.add_refusals(
        &context.subject(),
        refusals,
        "EKS accepts the settings of Auto Mode",
    );
}
