//! What a plan or state says of the one cluster that is to leave aws-auth.

use std::collections::BTreeMap;

use model::{
    AuthMode, AwsAuth, Cluster, EntryMaker, EntryRecord, Invalid, Known, NodePool, NodeRole,
    PlannedChange, Principal, PrincipalKey,
};

#[derive(Clone, Debug)]
pub struct Configuration {
    /// None if it is sensitive or not known.
    pub cluster_name: Option<String>,
    /// None unless a resource manages the cluster.
    pub cluster_address: Option<String>,
    pub region: Option<String>,
    /// The mode today, before any plan. None if the source does not show it.
    pub mode: Option<AuthMode>,
    pub aws_auth: Known<AwsAuth>,
    /// The entries that its resources declare.
    pub entries: BTreeMap<PrincipalKey, EntryRecord>,
    /// The roles whose entries EKS makes. None if those of some nodes are not shown.
    pub node_roles: Option<Vec<NodeRole>>,
    /// Its IAM roles, with their paths.
    pub roles: BTreeMap<PrincipalKey, Principal>,
}

impl Configuration {
    pub fn of(change: &PlannedChange) -> Result<Self, Invalid> {
        let clusters: Vec<_> = change.after.clusters.iter().collect();
        let (id, cluster) = match clusters[..] {
            [only] => only,
            [] => {
                let advice = "the plan or state has no cluster; give the plan or state that manages the cluster, or only --cluster NAME";
                return Err(Invalid(advice.to_owned()));
            }
            _ => {
                let labels: Vec<&str> = clusters
                    .iter()
                    .map(|(_, cluster)| cluster.label())
                    .collect();
                return Err(Invalid(format!(
                    "the plan or state has several clusters; choose one with --cluster: {}",
                    labels.join(", ")
                )));
            }
        };
        if cluster.is_new() {
            return Err(Invalid(format!(
                "the plan creates cluster {}, so there is no aws-auth ConfigMap to migrate yet",
                cluster.label()
            )));
        }
        let today: &Cluster = (change.before.as_ref())
            .and_then(|before| before.clusters.get(id))
            .unwrap_or(cluster);
        let roles = change
            .after
            .iam
            .roles
            .values()
            .filter_map(|role| role.principal.as_arn());
        Ok(Self {
            cluster_name: cluster.printable_name().map(str::to_owned),
            cluster_address: (!cluster.is_managed_elsewhere())
                .then(|| cluster.provenance.address.clone()),
            region: cluster.region.clone(),
            mode: today.access.mode.clone().ok(),
            aws_auth: today.access.aws_auth.clone(),
            // The resolved entries have their policies too.
            entries: (cluster.access.entries.known.iter())
                .filter(|(_, record)| {
                    matches!(record.maker, EntryMaker::Resource | EntryMaker::Set)
                })
                .map(|(key, record)| (key.clone(), record.clone()))
                .collect(),
            node_roles: node_roles(today),
            roles: (roles.filter(|role| !role.is_hidden()))
                .map(|role| (role.key(), role.clone()))
                .collect(),
        })
    }

    pub fn has_access_set(&self) -> bool {
        self.entries
            .values()
            .any(|record| record.maker == EntryMaker::Set)
    }
}

fn node_roles(cluster: &Cluster) -> Option<Vec<NodeRole>> {
    let pools = cluster
        .pools()
        .filter(|pool| pool.kind.gets_entry_from_eks());
    let roles: Vec<NodeRole> = pools.map(NodePool::node_role).collect::<Option<_>>()?;
    (!roles.is_empty() || !cluster.is_managed_elsewhere()).then_some(roles)
}
