//! Finds the cluster that a fact refers to.

use std::collections::BTreeMap;

use crate::{
    Cluster, ClusterId, ClusterName, ClusterRef, InputKind, Known, Manager, Provenance, Unknown,
};

pub struct ClusterIndex {
    /// Clusters of different regions or accounts may share a name.
    by_name: BTreeMap<ClusterName, Vec<ClusterId>>,
    /// Some if a cluster's name is not known, so that any name could be that cluster's.
    unknown_name: Option<Unknown>,
}

impl ClusterIndex {
    /// A cluster that `references` name and `clusters` lack is added, with nothing known about it.
    pub fn build<'a>(
        clusters: &mut BTreeMap<ClusterId, Cluster>,
        references: impl Iterator<Item = &'a ClusterRef>,
    ) -> Self {
        let mut index = Self {
            by_name: BTreeMap::new(),
            unknown_name: None,
        };
        for (id, cluster) in clusters.iter() {
            match &cluster.name {
                Ok(name) => index
                    .by_name
                    .entry(name.clone())
                    .or_default()
                    .push(id.clone()),
                Err(_) => {
                    let address: &str = &cluster.provenance.address;
                    index.unknown_name = Some(Unknown::unreadable(format!(
                        "the cluster may be {address}, whose name is not known"
                    )));
                }
            }
        }
        for reference in references {
            if let ClusterRef::Named { name, region } = reference
                && index.unknown_name.is_none()
                && index
                    .namesakes(clusters, name, region.as_deref())
                    .is_empty()
            {
                let (id, cluster) = only_named(name, region);
                index
                    .by_name
                    .entry(name.clone())
                    .or_default()
                    .push(id.clone());
                clusters.insert(id, cluster);
            }
        }
        index
    }

    pub fn find(
        &self,
        clusters: &BTreeMap<ClusterId, Cluster>,
        reference: &ClusterRef,
    ) -> Known<ClusterId> {
        let mut ids = clusters.keys();
        match reference {
            ClusterRef::Id(id) if clusters.contains_key(id) => Ok(id.clone()),
            ClusterRef::Id(_) => Err(Unknown::not_in_inputs("the cluster is not in the plan")),
            ClusterRef::Named { name, region } => {
                match (
                    &self.namesakes(clusters, name, region.as_deref())[..],
                    &self.unknown_name,
                ) {
                    ([only], _) => Ok((*only).clone()),
                    ([], Some(unknown)) => Err(unknown.clone()),
                    _ => Err(Unknown::unreadable("several clusters have that name")),
                }
            }
            ClusterRef::Chosen(name_or_address) => ids
                .find(|id| clusters[id].is_called(name_or_address))
                .cloned()
                .ok_or_else(|| Unknown::not_in_inputs("the cluster is not in the plan")),
            ClusterRef::Unstated => {
                let mut own = ids.filter(|id| clusters[id].manager != Manager::Unmentioned);
                match (own.next(), own.next()) {
                    (Some(only), None) => Ok(only.clone()),
                    _ => Err(Unknown::unreadable(
                        "the plan or state does not have exactly one cluster",
                    )),
                }
            }
            ClusterRef::Unknown(unknown) => Err(unknown.clone()),
        }
    }

    fn namesakes(
        &self,
        clusters: &BTreeMap<ClusterId, Cluster>,
        name: &ClusterName,
        region: Option<&str>,
    ) -> Vec<&ClusterId> {
        let named = self.by_name.get(name).into_iter().flatten();
        named
            .filter(|id| {
                clusters
                    .get(id)
                    .is_some_and(|cluster| cluster.may_be_in(region))
            })
            .collect()
    }
}

fn only_named(name: &ClusterName, region: &Option<String>) -> (ClusterId, Cluster) {
    let provenance = Provenance::new(InputKind::Assumption, format!("cluster {name}"));
    let unknown = Unknown::not_in_inputs(format!("eksward has only the name of cluster {name}"));
    let cluster = Cluster {
        name: Ok(name.clone()),
        region: region.clone(),
        ..Cluster::unknown(provenance, Manager::Elsewhere, &unknown)
    };
    let id = ClusterId::Named {
        name: name.clone(),
        region: region.clone(),
    };
    (id, cluster)
}
