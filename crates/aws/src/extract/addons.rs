//! A cluster's add-ons and Pod Identity associations.

use aws_sdk_eks::types as eks;
use model::{
    Addon, AddonKind, AddonSettings, Argument, ClusterId, ClusterRef, Known, OfCluster,
    PodIdentity, Provenance, Unknown, UnknownAddon, WORKLOADS,
};

use super::clusters::role_of;
use super::reader::{Reader, unless_denied};
use crate::Result;

impl Reader<'_> {
    pub async fn add_addons(&mut self, id: &ClusterId, cluster: &eks::Cluster) -> Result<()> {
        let cluster_name: &str = cluster.name().unwrap_or_default();
        let names: Known<Vec<String>> = unless_denied(self.aws.addon_names(cluster_name).await)?;
        if let Err(denied) = &names {
            self.add_unknown_addons(id, denied.clone());
        }
        for name in names.unwrap_or_default() {
            let settings: AddonSettings =
                match unless_denied(self.aws.find_addon(cluster_name, &name).await)? {
                    Ok(Some(addon)) => settings(&addon),
                    Ok(None) => continue,
                    Err(denied) => AddonSettings::unknown(&denied),
                };
            let fact = Addon {
                provenance: Provenance::live(format!("add-on {name}")),
                kind: AddonKind::EksAddon,
                name: Ok(name),
                is_new: false,
                order: Err(Unknown::not_in_inputs("the add-on exists already")),
                settings,
            };
            let cluster = ClusterRef::Id(id.clone());
            self.facts.addons.push(OfCluster { cluster, fact });
        }
        self.add_pod_identities(id, cluster_name).await
    }

    async fn add_pod_identities(&mut self, id: &ClusterId, cluster_name: &str) -> Result<()> {
        let listed = unless_denied(self.aws.pod_identities(cluster_name, None).await)?;
        if let (Err(denied), Some(cluster)) = (&listed, self.facts.clusters.get_mut(id)) {
            cluster.pod_identities.unknown.push(denied.clone());
        }
        for summary in listed.unwrap_or_default() {
            let [namespace, account, association] = [
                summary.namespace(),
                summary.service_account(),
                summary.association_id(),
            ]
            .map(Option::unwrap_or_default);
            // A cluster may have hundreds, and each role takes several calls to IAM.
            let unread = Unknown::not_in_inputs(
                "eksward reads only the roles of well-known controllers from the account",
            );
            let mut fact = PodIdentity {
                provenance: Provenance::live(format!(
                    "Pod Identity association {namespace}/{account}"
                )),
                is_new: false,
                namespace: Ok(namespace.to_owned()),
                service_account: Ok(account.to_owned()),
                role: Err(unread.clone()),
                has_session_tags: Err(unread),
            };
            if (WORKLOADS.iter()).any(|workload| fact.is_for(workload.service_account) == Ok(true))
            {
                match unless_denied(self.aws.find_pod_identity(cluster_name, association).await)? {
                    Ok(Some(found)) => {
                        fact.role = role_of(found.role_arn());
                        fact.has_session_tags = Ok(found.disable_session_tags() != Some(true));
                    }
                    Ok(None) => continue,
                    Err(denied) => fact.role = Err(denied),
                }
            }
            let cluster = ClusterRef::Id(id.clone());
            self.facts.pod_identities.push(OfCluster { cluster, fact });
        }
        Ok(())
    }

    pub fn add_unknown_addons(&mut self, id: &ClusterId, unknown: Unknown) {
        if let Some(cluster) = self.facts.clusters.get_mut(id) {
            cluster.addons.unknown.push(UnknownAddon {
                kind: AddonKind::EksAddon,
                name: None,
                unknown,
            });
        }
    }
}

fn settings(addon: &eks::Addon) -> AddonSettings {
    let namespace: Option<&str> = addon
        .namespace_config()
        .and_then(|config| config.namespace());
    AddonSettings {
        version: addon.addon_version().map(str::to_owned).into(),
        role: match addon.service_account_role_arn() {
            None | Some("") => Argument::Unset,
            arn => Argument::Set(role_of(arn)),
        },
        has_own_namespace: Ok(namespace.is_some_and(|own| own != "kube-system")),
        ..AddonSettings::of_values(addon.configuration_values().unwrap_or_default(), None)
    }
}
