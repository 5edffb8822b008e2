//! Reads an access entry of hashicorp/aws, with the policy associations that the state has for it.

use std::collections::BTreeMap;

use model::{AccessEntry, EntryType, LiveEntry, Principal, Scope, Tags};

use super::instance::Instance;
use super::module::Module;
use crate::writing::{NamedEntry, slug};

pub const ENTRY: &str = "aws_eks_access_entry";
pub const ASSOCIATION: &str = "aws_eks_access_policy_association";

/// A state does not show an association that another state has.
pub const OTHER_STATES: &str = "eksward_cluster_access removes any access policy that is associated with one of its access entries but is not listed below. If another state associates a policy with one of these entries, add that policy to the entry.";

pub fn is_association_of(association: &Instance, entry: &Instance) -> bool {
    let key_of = |instance: &Instance| {
        let principal = Principal::parse(instance.at("principal_arn").as_str()?);
        principal.ok().map(|principal| principal.key())
    };
    let cluster = association.at("cluster_name");
    key_of(association).is_some_and(|key| Some(key) == key_of(entry))
        && (cluster.is_unknown() || cluster == entry.at("cluster_name"))
}

/// Returns `None` if a part of it is sensitive, or if an access set would refuse it.
pub fn declared_entry(module: &Module<'_>, instance: &Instance) -> Option<NamedEntry> {
    let mut policies: BTreeMap<String, Scope> = BTreeMap::new();
    for association in module.anywhere(ASSOCIATION) {
        if is_association_of(association, instance) {
            let arn: &str = association.required_text("policy_arn").ok()?;
            policies.insert(arn.to_owned(), scope_of(association)?);
        }
    }
    let groups: Option<Vec<String>> = instance.readable("kubernetes_groups").ok()?.to_strings();
    let user_name: &str = instance.text("user_name").ok()?;
    let as_reported = LiveEntry {
        entry: AccessEntry {
            principal: Principal::parse(instance.text("principal_arn").ok()?).ok()?,
            kind: match instance.text("type").ok()? {
                "" => EntryType::Standard,
                kind => EntryType::parse(kind)?,
            },
            user_name: (!user_name.is_empty()).then(|| user_name.to_owned()),
            groups: groups.into_iter().flatten().collect(),
            policies,
        },
        arn: String::new(),
        tags: Tags::new(),
        created_at: 0,
        is_dead: false,
    };
    let entry: AccessEntry = as_reported.as_declared();
    let name: String =
        (instance.telling_name()).map_or_else(|| slug(entry.principal.name()), str::to_owned);
    (entry.problems().is_empty()).then_some(NamedEntry { name, entry })
}

fn scope_of(association: &Instance) -> Option<Scope> {
    match association.text("access_scope.type").ok()? {
        "cluster" => Some(Scope::Cluster),
        "namespace" => {
            let names = association.readable("access_scope.namespaces").ok()?;
            Some(Scope::Namespaces(names.to_strings()?.into_iter().collect()))
        }
        _ => None,
    }
}
