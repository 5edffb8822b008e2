//! Says which cluster a resource belongs to.

use std::collections::{BTreeMap, HashMap, HashSet};

use model::{ClusterId, ClusterName, ClusterRef, Unknown};

use super::values::{cluster_name, text, why};
use super::view::{Item, View};
use crate::parsed_plan::Instance;
use crate::relevant_types::CLUSTERS;
use crate::value::Value;

/// A name and a region.
type Identity<'a> = (&'a str, Option<&'a str>);

pub struct ClusterRefs<'v, 'a> {
    view: &'v View<'a>,
    /// Each cluster on either side of the plan once, by address.
    distinct: BTreeMap<&'a str, &'a Instance>,
    /// The clusters that the plan destroys and does not create again at the same address.
    deleted: HashSet<Identity<'a>>,
    /// Clusters of different accounts that share a name and a region.
    namesakes: HashMap<Identity<'a>, Vec<&'a Instance>>,
}

pub fn identity_of<'a>(value: &'a Value, name_key: &str) -> Option<Identity<'a>> {
    Some((
        text(value.get(name_key).revealed())?,
        text(value.get("region")),
    ))
}

impl<'v, 'a> ClusterRefs<'v, 'a> {
    pub fn new(view: &'v View<'a>) -> Self {
        let mut instances: Vec<&Instance> = view.instances(CLUSTERS).collect();
        // Of several that describe one cluster, a resource on this side of the plan stands for it.
        instances.sort_by_key(|instance| (instance.is_data, view.at(&instance.address).is_none()));
        let mut seen: HashSet<Identity<'a>> = HashSet::new();
        instances.retain(|instance| {
            let value: Option<&Value> = instance.after.as_ref().or(instance.before.as_ref());
            match value.and_then(|value| identity_of(value, "name")) {
                Some(identity) => seen.insert(identity),
                None => !instance.is_data,
            }
        });
        let mut namesakes: HashMap<Identity<'a>, Vec<&Instance>> = HashMap::new();
        for cluster in view.managed(CLUSTERS) {
            if let Some(identity) = identity_of(cluster.value, "name") {
                namesakes
                    .entry(identity)
                    .or_default()
                    .push(cluster.instance);
            }
        }
        namesakes.retain(|_, clusters| clusters.len() > 1);
        Self {
            view,
            distinct: instances
                .into_iter()
                .map(|instance| (instance.address.as_str(), instance))
                .collect(),
            deleted: view
                .destroyed(CLUSTERS)
                .filter_map(|old| {
                    let identity: Identity<'a> = identity_of(old.value, "name")?;
                    let successor = view
                        .at(old.address())
                        .and_then(|new| identity_of(new.value, "name"));
                    (successor != Some(identity)).then_some(identity)
                })
                .collect(),
            namesakes,
        }
    }

    /// The cluster in a resource's `cluster_name`.
    pub fn named_by(&self, item: Item<'a>) -> ClusterRef {
        if let Some(cluster) = self.namesake_around(item) {
            return by_address(cluster);
        }
        let mut name: &Value = item.get("cluster_name");
        if name.revealed().is_unknown() {
            match self.view.find(CLUSTERS, name) {
                Some(data_source) if data_source.instance.is_data => name = data_source.get("name"),
                Some(cluster) => return by_address(cluster.instance),
                None => {}
            }
        }
        match cluster_name(name) {
            Ok(name) => in_region_of(item, name),
            Err(_) => ClusterRef::Unknown(why(name.revealed())),
        }
    }

    /// Of several clusters with the name that a resource gives, the only one in its module or around it.
    fn namesake_around(&self, item: Item<'a>) -> Option<&'a Instance> {
        let namesakes = self
            .namesakes
            .get(&identity_of(item.value, "cluster_name")?)?
            .iter();
        let mut around =
            namesakes.filter(|cluster| item.address().starts_with(&format!("{}.", cluster.module)));
        match (around.next(), around.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    }

    /// Whether the plan deletes the cluster in a resource's `cluster_name`.
    pub fn is_deleted(&self, item: Item<'a>) -> bool {
        identity_of(item.value, "cluster_name").is_some_and(|(name, region)| {
            self.deleted.contains(&(name, region)) || self.deleted.contains(&(name, None))
        })
    }

    /// The cluster of a Kubernetes or Helm resource. That is in its provider's settings, so only its
    /// place in the configuration can tell. Returns None if the cluster is not on this side of the plan.
    pub fn around(&self, instance: &Instance) -> Option<ClusterRef> {
        let prefix: String = match self.distinct.len() {
            0 => return Some(ClusterRef::Unstated),
            1 => String::new(),
            _ => format!("{}.", instance.module),
        };
        let mut in_module = (self.distinct.range::<str, _>((
            std::ops::Bound::Included(prefix.as_str()),
            std::ops::Bound::Unbounded,
        )))
        .take_while(|(address, _)| address.starts_with(&prefix))
        .map(|(address, _)| *address);
        let (Some(only), None) = (in_module.next(), in_module.next()) else {
            return Some(ClusterRef::Unknown(Unknown::unreadable(
                "eksward cannot tell which cluster the resource belongs to",
            )));
        };
        let cluster: Item<'a> = self.view.at(only)?;
        Some(match cluster_name(cluster.get("name")) {
            Ok(name) if cluster.instance.is_data => in_region_of(cluster, name),
            _ => by_address(cluster.instance),
        })
    }
}

pub fn by_address(cluster: &Instance) -> ClusterRef {
    ClusterRef::Id(ClusterId::Resource(cluster.address.clone()))
}

pub fn in_region_of(item: Item<'_>, name: ClusterName) -> ClusterRef {
    ClusterRef::Named {
        name,
        region: text(item.get("region")).map(str::to_owned),
    }
}
