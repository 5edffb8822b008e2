//! Pod Identity associations, as resources and as blocks of an add-on.

use model::{Facts, OfCluster, PodIdentity, Unknown, negated};

use super::addons::EKS_ADDONS;
use super::cluster_refs::ClusterRefs;
use super::values::{flag, items, string};
use super::view::{Item, View};
use crate::value::Value;

const ASSOCIATIONS: &[&str] = &[
    "aws_eks_pod_identity_association",
    "eksward_pod_identity_association",
];

pub fn extract<'a>(view: &View<'a>, clusters: &ClusterRefs<'_, 'a>, facts: &mut Facts) {
    let mut add = |item: Item<'a>, block: &'a Value| {
        facts.pod_identities.push(OfCluster {
            cluster: clusters.named_by(item),
            fact: identity(view, item, block),
        });
    };
    for item in view.managed(ASSOCIATIONS) {
        add(item, item.value);
    }
    for item in view.managed(EKS_ADDONS) {
        let blocks: &Value = item.get("pod_identity_association");
        // Every argument of a value that is not known is unknown in turn.
        for block in items(blocks).unwrap_or(std::slice::from_ref(blocks)) {
            add(item, block);
        }
    }
}

fn identity<'a>(view: &View<'a>, item: Item<'a>, block: &'a Value) -> PodIdentity {
    PodIdentity {
        provenance: item.provenance(),
        is_new: item.is_new,
        namespace: match block.get("namespace") {
            Value::Null => Err(Unknown::not_in_inputs("the add-on chooses the namespace")),
            stated => string(stated).map(str::to_owned),
        },
        service_account: string(block.get("service_account")).map(str::to_owned),
        role: view.role(block.get("role_arn")),
        has_session_tags: negated(flag(block.get("disable_session_tags"), false)),
    }
}
