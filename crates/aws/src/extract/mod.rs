//! Reads the live account into facts. What the caller may not read becomes an unknown with the
//! denied action as its reason.

mod access;
mod addons;
mod cluster_index;
mod clusters;
mod named;
mod network;
mod node_pools;
mod reader;
mod region;
mod topology;
mod vpc;

use std::collections::BTreeSet;

use aws_sdk_eks::types as eks;
use model::{
    ClusterId, Facts, InputKind, Inputs, Inventory, NodePool, PrefixListId, SecurityGroupId,
    Unknown,
};

pub use self::named::FoundObjects;
use self::reader::Reader;
pub use self::region::RegionClusters;
pub(crate) use self::vpc::ClusterIndexes;
use self::vpc::Scope;
use crate::{Aws, Error, Result};

impl Aws {
    /// A VPC's network, and the clusters whose paths a change to this security group's rules can
    /// affect, with their nodes. `extra_lists` are prefix lists that the change is about to use.
    pub async fn security_group_inventory(
        &self,
        vpc_id: &str,
        group: &SecurityGroupId,
        extra_lists: &BTreeSet<PrefixListId>,
    ) -> Result<Inventory> {
        self.network_inventory(vpc_id, Scope::ClustersAffectedBy(group), extra_lists)
            .await
    }

    /// A VPC's network, and one of its clusters with its nodes.
    pub async fn cluster_inventory(&self, vpc_id: &str, name: &str) -> Result<Inventory> {
        self.network_inventory(vpc_id, Scope::Cluster(name), &BTreeSet::new())
            .await
    }

    /// Access and add-ons are not read.
    async fn network_inventory(
        &self,
        vpc_id: &str,
        scope: Scope<'_>,
        extra_lists: &BTreeSet<PrefixListId>,
    ) -> Result<Inventory> {
        let mut reader: Reader<'_> = self.read_vpc(vpc_id, scope, extra_lists).await?;
        reader.mark_access_as_not_read();
        Ok(Inventory::from_inputs(vec![reader.facts]))
    }

    /// All that `check` judges of one cluster, except IAM and aws-auth.
    pub async fn cluster_facts(&self, cluster: &eks::Cluster) -> Result<Facts> {
        let mut reader: Reader<'_> = self
            .read_vpc(vpc_of(cluster), Scope::EveryCluster, &BTreeSet::new())
            .await?;
        let id: ClusterId = reader.keep_only(cluster).ok_or_else(|| {
            let name: &str = cluster.name().unwrap_or_default();
            Error::Failed(format!(
                "cluster {name:?} has failed or is being deleted, so there is nothing to check"
            ))
        })?;
        reader
            .add_topology(vpc_of(cluster), account_of(cluster))
            .await?;
        reader.add_access(&id, cluster).await?;
        reader.add_addons(&id, cluster).await?;
        reader.facts.notes = notes_of(&reader.facts.denied_reads);
        Ok(reader.facts)
    }

    /// A cluster with only its access entries.
    pub async fn access_facts(&self, cluster: &eks::Cluster) -> Result<Facts> {
        let mut reader = Reader::new(self, Vec::new());
        let id: ClusterId = reader.add_cluster(cluster);
        reader.add_access(&id, cluster).await?;
        Ok(reader.facts)
    }

    /// The roles that the inputs use, and the policies that they name, where no plan has them.
    pub async fn iam_facts(&self, inputs: &Inputs) -> Result<Facts> {
        Ok(Facts {
            iam: (self.read_iam(inputs.roles_to_read(), inputs.policies_to_read())).await?,
            ..Facts::new(InputKind::Live)
        })
    }

    /// A node group's cluster and network, and the node group itself even if its nodes never joined.
    pub async fn node_group_inventory(
        &self,
        cluster: &eks::Cluster,
        group: &eks::Nodegroup,
    ) -> Result<(Inventory, NodePool)> {
        let scope = Scope::Cluster(cluster.name().unwrap_or_default());
        let mut reader: Reader<'_> = self
            .read_vpc(vpc_of(cluster), scope, &BTreeSet::new())
            .await?;
        let pool: NodePool = reader.managed_node_group(cluster, group).await?;
        reader.mark_access_as_not_read();
        Ok((Inventory::from_inputs(vec![reader.facts]), pool))
    }
}

fn notes_of(denied_reads: &BTreeSet<Unknown>) -> Vec<String> {
    let note = |denied: &Unknown| format!("{denied}, so the results are incomplete.");
    denied_reads.iter().map(note).collect()
}

/// The fifth field of an ARN is its account.
pub fn account_of(cluster: &eks::Cluster) -> &str {
    (cluster.arn().and_then(|arn| arn.split(':').nth(4))).unwrap_or_default()
}

fn vpc_of(cluster: &eks::Cluster) -> &str {
    cluster
        .resources_vpc_config()
        .and_then(|vpc| vpc.vpc_id())
        .unwrap_or_default()
}
