//! An inventory before and after a plan.

use std::collections::BTreeSet;

use super::merge::merge;
use super::resolve::resolve;
use crate::{
    AccessFact, AwsAuth, ClusterId, ClusterRef, Facts, Invalid, Inventory, PrincipalKey, Provenance,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedChange {
    /// None for state and for a live cluster, which plan nothing.
    pub before: Option<Inventory>,
    pub after: Inventory,
}

/// The inputs of a [`PlannedChange`].
#[derive(Clone, Debug)]
pub struct Inputs {
    pub before: Option<Vec<Facts>>,
    pub after: Vec<Facts>,
}

impl Inventory {
    pub fn from_inputs(inputs: Vec<Facts>) -> Self {
        resolve(merge(inputs), None)
    }
}

impl Inputs {
    /// Adds an input that describes the present. It still holds after a plan, except where the plan
    /// outranks it.
    pub fn add_present(&mut self, facts: Facts) {
        if let Some(before) = &mut self.before {
            before.push(facts.clone());
        }
        self.after.push(facts);
    }

    /// Adds a copy of one cluster's aws-auth as it is now. A plan does not say which cluster a
    /// Kubernetes resource is in, but the only one that holds the same mappings is in this one.
    pub fn add_aws_auth(&mut self, cluster: ClusterRef, copy: AwsAuth) {
        let mappings = |aws_auth: &AwsAuth| -> BTreeSet<(PrincipalKey, BTreeSet<String>)> {
            aws_auth
                .working()
                .into_iter()
                .map(|mapping| (mapping.principal.key(), mapping.groups.clone()))
                .collect()
        };
        let mut holders: Vec<Provenance> = Vec::new();
        for access in self.before.iter().flatten().flat_map(|facts| &facts.access) {
            if let (ClusterRef::Unknown(_), AccessFact::AwsAuth(fact)) =
                (&access.cluster, &access.fact)
                && fact.content.as_ref().is_ok_and(|content| {
                    !content.working().is_empty() && mappings(content) == mappings(&copy)
                })
            {
                holders.push(fact.provenance.clone());
            }
        }
        let sides = self.before.iter_mut().flatten().chain(&mut self.after);
        for access in sides.flat_map(|facts| &mut facts.access) {
            if matches!((&access.fact, &holders[..]), (AccessFact::AwsAuth(fact), [only]) if fact.provenance == *only)
            {
                access.cluster = cluster.clone();
            }
        }
        self.add_present(Facts::of_aws_auth(cluster, Ok(copy)));
    }

    pub fn resolve(self) -> PlannedChange {
        let before: Option<Inventory> = self.before.map(Inventory::from_inputs);
        PlannedChange {
            after: resolve(merge(self.after), before.as_ref()),
            before,
        }
    }
}

impl PlannedChange {
    /// Drops every cluster but those with this name or address. The plan may be deleting it.
    pub fn keep_only(&mut self, name_or_address: &str) -> Result<(), Invalid> {
        let find = |side: &Inventory| side.find_cluster(name_or_address).map(|(id, _)| id.clone());
        let chosen: Option<ClusterId> = find(&self.after).or_else(|| find(self.before.as_ref()?));
        let Some(chosen) = chosen else {
            let labels: Vec<&str> = self
                .after
                .clusters
                .values()
                .map(|cluster| cluster.label())
                .collect();
            let known: String = match labels[..] {
                [] => "none".to_owned(),
                _ => labels.join(", "),
            };
            return Err(Invalid(format!(
                "eksward found no cluster {name_or_address:?}; clusters found: {known}"
            )));
        };
        self.after.clusters.retain(|id, _| *id == chosen);
        if let Some(before) = &mut self.before {
            // A cluster of the same name may be deleted at another address, or be renamed.
            before
                .clusters
                .retain(|id, cluster| *id == chosen || cluster.is_called(name_or_address));
        }
        Ok(())
    }
}
