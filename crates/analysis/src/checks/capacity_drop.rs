//! `capacity-drop`: a replaced or renamed node group leaves fewer nodes, or none for a time.

use model::{Known, NodeKind, NodePool, PoolSize};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "capacity-drop",
        highest_severity: Severity::Warning,
        meaning: "A replaced or renamed node group leaves fewer nodes, or none for a time.",
    },
    run,
};

const QUESTION: &str = "there will be as many new nodes as old nodes";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let Some(earlier) = cluster.earlier else {
            continue;
        };
        let has_size = |pool: &&NodePool| {
            matches!(
                pool.kind,
                NodeKind::ManagedNodeGroup | NodeKind::AutoScalingGroup
            )
        };
        let mut added: Vec<&NodePool> = Vec::new();
        for pool in cluster
            .cluster
            .pools()
            .filter(has_size)
            .filter(|pool| pool.is_new)
        {
            match cluster.earlier_pool(pool) {
                Some(old) => check_succession(cluster, &[old], &[pool], findings),
                None => added.push(pool),
            }
        }
        let is_gone = |old: &&NodePool| {
            !(cluster.cluster.node_pools.known).contains_key(&old.provenance.address)
        };
        let gone: Vec<&NodePool> = earlier
            .cluster
            .pools()
            .filter(has_size)
            .filter(is_gone)
            .collect();
        if gone.is_empty() {
            continue;
        }
        let mut unplaced = context.after.pools_without_cluster.iter();
        if let Some((pool, unknown)) = unplaced.find(|(pool, _)| pool.is_new) {
            findings.add_undetermined(
                Subject::of(&pool.provenance),
                QUESTION,
                [Evidence::UnknownCluster(unknown.clone())],
            );
        } else {
            check_succession(cluster, &gone, &added, findings);
        }
    }
}

/// Nodes that the plan only removes are plain to see in it, so `new` must have some.
fn check_succession(
    context: &ClusterContext<'_>,
    old: &[&NodePool],
    new: &[&NodePool],
    findings: &mut Findings,
) {
    let Some(subject) = Subject::of_each(new.iter().map(|pool| &pool.provenance)) else {
        return;
    };
    let subject: Subject = subject.affecting(old.iter().map(|pool| &pool.provenance));
    let Some(&running) = findings.known(&total(old, |_, size| size.wanted), &subject, QUESTION)
    else {
        return;
    };
    let is_replacement: bool =
        matches!((old, new), ([old], [new]) if old.provenance.address == new.provenance.address);
    let names: String = listed(old, NAMES_IN_A_SENTENCE);
    if running > 0 && !new.iter().all(|pool| pool.rollout.comes_first) {
        let has_others: bool = context.running_pools().any(|pool| !pool.is_fargate());
        let left: &str = if has_others {
            "those nodes are missing"
        } else {
            "the cluster has no nodes"
        };
        let (message, advice): (String, &str) = if is_replacement {
            (
                format!(
                    "The plan destroys {names} before it creates the replacement, so for a time {left}."
                ),
                "Use a name prefix instead of a fixed name, and set create_before_destroy = true in the resource's lifecycle block.",
            )
        } else {
            (
                format!(
                    "The plan destroys {names} without waiting for the new nodes, so for a time {left}."
                ),
                "If only the resource's address changes, add a moved block. Otherwise add the new nodes in one apply, and remove the old nodes in the next.",
            )
        };
        findings.add(subject, message, Fix::advice(advice));
        return;
    }
    let at_start =
        |pool: &NodePool, size: &PoolSize| match pool.rollout.inherits_size && is_replacement {
            true => size.wanted.max(running.min(size.maximum)),
            false => size.wanted,
        };
    if let Some(&starting) = findings.known(&total(new, at_start), &subject, QUESTION)
        && starting < running
    {
        let message: String = format!(
            "The plan replaces the {running} nodes of {names} with only {starting}. Pods stay pending until an autoscaler adds more nodes."
        );
        let advice: String = format!(
            "Start the new nodes at a desired size of {running}, and let the autoscaler scale down afterwards."
        );
        findings.add(subject, message, Fix::advice(advice));
    }
}

fn total(pools: &[&NodePool], count: impl Fn(&NodePool, &PoolSize) -> u32) -> Known<u32> {
    (pools.iter()).try_fold(0_u32, |sum, pool| {
        Ok(sum.saturating_add(count(pool, &pool.size.clone()?)))
    })
}
