//! What the checks look at: the inventories, and for each cluster its judged paths and access diff.

use std::collections::BTreeSet;
use std::rc::Rc;

use model::{
    AccessState, Cluster, ClusterId, Inventory, Manager, Network, NodePool, PlannedChange,
    Provenance, Verdict,
};

use crate::access::diff::{AccessDiff, PrincipalChange};
use crate::finding::subject::Subject;
use crate::paths::changes::{Both, NetworkDiff, PathChange, path_changes};
use crate::paths::judgement::Judgement;
use crate::paths::node_set::{NodeSet, node_sets, node_sets_by_groups};
use crate::paths::required::{
    PathPurpose, RequiredPath, dns_paths, paths_besides_dns, service_paths,
};
use crate::paths::webhooks::webhook_paths;
use crate::settings::Settings;

/// DNS is judged between every two sets of nodes, so the work is bounded by batches of this size.
pub const NODE_SETS_IN_A_BATCH: usize = 64;

pub struct Context<'a> {
    /// None for state and for a live cluster, which plan nothing.
    pub before: Option<&'a Inventory>,
    pub after: &'a Inventory,
    pub settings: &'a Settings,
    /// The clusters after the plan.
    pub clusters: Vec<ClusterContext<'a>>,
}

pub struct ClusterContext<'a> {
    pub id: &'a ClusterId,
    pub cluster: &'a Cluster,
    pub network: &'a Network,
    /// None unless the cluster exists before a plan and is not replaced by it.
    pub earlier: Option<Earlier<'a>>,
    pub node_sets: Vec<Rc<NodeSet<'a>>>,
    /// The sets between which DNS is judged. They are coarser than `node_sets` if those are many.
    pub dns_sets: Vec<Rc<NodeSet<'a>>>,
    pub paths: Vec<JudgedPath<'a>>,
    /// Empty unless the cluster runs before a plan and after it.
    pub path_changes: Vec<PathChange>,
    pub access: AccessDiff,
    pub access_changes: Vec<PrincipalChange>,
}

/// A cluster and its network before the plan.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub cluster: &'a Cluster,
    pub network: &'a Network,
}

pub struct JudgedPath<'a> {
    pub path: RequiredPath<'a>,
    pub judgement: Judgement,
}

impl<'a> Context<'a> {
    pub fn new(change: &'a PlannedChange, settings: &'a Settings) -> Self {
        let clusters = change.after.clusters.iter();
        let diff: Option<NetworkDiff<'_>> = (change.before.as_ref())
            .filter(|before| !before.clusters.is_empty())
            .map(|before| NetworkDiff::new(&before.network, &change.after.network));
        Self {
            before: change.before.as_ref(),
            after: &change.after,
            settings,
            clusters: clusters
                .map(|(id, cluster)| {
                    ClusterContext::new(change, diff.as_ref(), id, cluster, settings)
                })
                .collect(),
        }
    }
}

impl<'a> ClusterContext<'a> {
    fn new(
        change: &'a PlannedChange,
        diff: Option<&NetworkDiff<'_>>,
        id: &'a ClusterId,
        cluster: &'a Cluster,
        settings: &Settings,
    ) -> Self {
        let network: &Network = &change.after.network;
        let earlier: Option<Earlier<'a>> = match &change.before {
            Some(before) if !cluster.is_new() => before.clusters.get(id).map(|cluster| Earlier {
                cluster,
                network: &before.network,
            }),
            _ => None,
        };
        let node_sets: Vec<Rc<NodeSet<'a>>> = node_sets(network, cluster.pools());
        let dns_sets: Vec<Rc<NodeSet<'a>>> = if node_sets.len() > NODE_SETS_IN_A_BATCH {
            node_sets_by_groups(network, cluster)
        } else {
            node_sets.clone()
        };
        let paths = paths_besides_dns(&node_sets)
            .into_iter()
            .filter(|path| path.purpose() != PathPurpose::HttpsEgress)
            .chain(service_paths(&node_sets))
            .chain(dns_sets.chunks(NODE_SETS_IN_A_BATCH).flat_map(dns_paths))
            .chain(webhook_paths(cluster, &settings.webhook_ports, &node_sets))
            .map(|path| JudgedPath::new(path, network, cluster))
            .collect();
        let path_changes: Vec<PathChange> = match (diff, earlier) {
            (Some(diff), Some(earlier)) => path_changes(
                diff,
                Both {
                    before: earlier.cluster,
                    after: cluster,
                },
            ),
            _ => Vec::new(),
        };
        let access_before: AccessState = match earlier {
            Some(earlier) => earlier.cluster.access.known_state(),
            None if cluster.is_new() => AccessState::nobody(),
            None => cluster.access.known_state(),
        };
        let access = AccessDiff::new(access_before, cluster.access.known_state());
        Self {
            id,
            cluster,
            network,
            earlier,
            node_sets,
            dns_sets,
            paths,
            path_changes,
            access_changes: access.principals(),
            access,
        }
    }

    /// Whether there are too many sets of nodes for DNS to be judged between every two.
    pub fn is_dns_in_batches(&self) -> bool {
        self.dns_sets.len() > NODE_SETS_IN_A_BATCH
    }

    /// The cluster itself.
    pub fn subject(&self) -> Subject {
        Subject::of(&self.cluster.provenance)
    }

    /// The node pools of these sets, or the cluster if there are none.
    pub fn subject_of_nodes<'s>(&self, sets: impl IntoIterator<Item = &'s NodeSet<'s>>) -> Subject {
        let pools = |set: &NodeSet<'_>| -> BTreeSet<Provenance> {
            set.pools
                .iter()
                .map(|pool| pool.provenance.clone())
                .collect()
        };
        Subject::of_parts(sets.into_iter().map(pools)).unwrap_or_else(|| self.subject())
    }

    pub fn paths_for(&self, purpose: PathPurpose) -> impl Iterator<Item = &JudgedPath<'a>> {
        self.paths
            .iter()
            .filter(move |judged| judged.path.purpose() == purpose)
    }

    /// Returns None unless the cluster runs before a plan.
    pub fn before_the_plan(&self, judged: &JudgedPath<'_>) -> Option<Judgement> {
        let Earlier { network, cluster } = self.earlier?;
        Some(judged.path.judge_every_subnet(network, cluster))
    }

    /// Whether nodes that run have the path before the plan.
    pub fn was_allowed(&self, judged: &JudgedPath<'_>) -> bool {
        judged.path.nodes.pools.iter().any(|pool| !pool.is_new)
            && self
                .before_the_plan(judged)
                .is_some_and(|was| was.verdict() == Verdict::Allowed)
    }

    pub fn ec2_node_sets(&self) -> impl Iterator<Item = &NodeSet<'a>> {
        self.node_sets
            .iter()
            .map(|set| &**set)
            .filter(|set| !set.is_fargate)
    }

    /// The pool that had this one's address before the plan.
    pub fn earlier_pool(&self, pool: &NodePool) -> Option<&'a NodePool> {
        (self.earlier?.cluster.node_pools.known).get(&pool.provenance.address)
    }

    /// The node pools that run before the plan and after it.
    pub fn running_pools(&self) -> impl Iterator<Item = &'a NodePool> {
        self.cluster.pools().filter(|pool| !pool.is_new)
    }
}

impl<'a> JudgedPath<'a> {
    pub fn new(path: RequiredPath<'a>, network: &Network, cluster: &Cluster) -> Self {
        Self {
            judgement: path.judge_every_subnet(network, cluster),
            path,
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict()
    }
}

impl<'a> Context<'a> {
    /// All but the clusters that were read only because they share a VPC with the sources.
    pub fn mentioned_clusters(&self) -> impl Iterator<Item = &ClusterContext<'a>> {
        (self.clusters.iter()).filter(|own| own.cluster.manager != Manager::Unmentioned)
    }

    /// The node pools after the plan, whether or not their cluster is known.
    pub fn all_pools(&self) -> impl Iterator<Item = &'a NodePool> + use<'a> {
        let unplaced = self
            .after
            .pools_without_cluster
            .iter()
            .map(|(pool, _)| pool);
        (self.after.clusters.values().flat_map(Cluster::pools)).chain(unplaced)
    }

    /// Whether the cluster may have nodes that the inputs show or list, but that could not be judged.
    pub fn may_have_other_nodes(&self, cluster: &Cluster) -> bool {
        !cluster.node_pools.is_complete() || !self.after.pools_without_cluster.is_empty()
    }
}
