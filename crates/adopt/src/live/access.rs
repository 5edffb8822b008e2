//! Decides which access entries of a live cluster are the user's.

use std::collections::BTreeMap;

use model::{AuthMode, ClusterAccess, EntryType, LiveEntry, Principal, PrincipalKey};

use crate::adoption::{Notes, listed};
use crate::writing::{Arguments, NamedEntry, access_set, free_set_name, slug};

/// Why an entry is not declared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Exclusion<'a> {
    MadeByEks,
    OwnedBySet(&'a str),
    /// A set would make it anew, which would give the access back.
    Dead,
    Undeclarable,
}

fn exclusion<'a>(access: &ClusterAccess, live: &'a LiveEntry) -> Option<Exclusion<'a>> {
    let key: PrincipalKey = live.entry.principal.key();
    let is_of_compute: bool =
        (access.node_role(&key)).is_some_and(|role| role.kind == live.entry.kind);
    if let Some(set) = live.owner() {
        Some(Exclusion::OwnedBySet(set))
    } else if is_of_compute
        || live.entry.principal.is_service_linked()
        || access.capability_roles.contains(&key)
    {
        Some(Exclusion::MadeByEks)
    } else if live.is_dead {
        Some(Exclusion::Dead)
    } else if live.entry.kind == EntryType::Unknown || !live.as_declared().problems().is_empty() {
        Some(Exclusion::Undeclarable)
    } else {
        None
    }
}

/// Returns `None` if there is no entry to declare.
pub fn adopted_entries(
    cluster: &str,
    access: &ClusterAccess,
    notes: &mut Notes,
) -> Option<Arguments> {
    let mut entries: Vec<NamedEntry> = Vec::new();
    let mut excluded: BTreeMap<Exclusion<'_>, Vec<&Principal>> = BTreeMap::new();
    for live in &access.entries {
        match exclusion(access, live) {
            Some(reason) => (excluded.entry(reason).or_default()).push(&live.entry.principal),
            None => entries.push(NamedEntry {
                name: slug(live.entry.principal.name()),
                entry: live.as_declared(),
            }),
        }
    }
    for (reason, principals) in excluded {
        let names: String = listed(principals.into_iter().map(Principal::name));
        notes.left_out.push(match reason {
            Exclusion::MadeByEks => format!("EKS creates the access entries of {names}."),
            Exclusion::OwnedBySet(set) => {
                format!("The access set {set:?} owns the entries of {names}.")
            }
            Exclusion::Dead => format!(
                "The access entries of {names} no longer work, because the IAM role or user was deleted or recreated."
            ),
            Exclusion::Undeclarable => format!(
                "The access entries of {names} have a type or a setting that eksward_cluster_access does not support."
            ),
        });
    }
    if access.mode != AuthMode::Api {
        notes.left_out.push(format!(
            "The cluster is in {} mode, so aws-auth grants access too. `eksward migrate` converts the aws-auth mappings to access entries.",
            access.mode
        ));
    }
    let set_name: Option<String> =
        free_set_name(access.entries.iter().filter_map(LiveEntry::owner));
    (!entries.is_empty()).then(|| access_set(cluster, set_name.as_deref(), &entries))
}
