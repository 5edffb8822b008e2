//! Takes away the access that a plan's deletions end, although the configuration still declares it.
//!
//! EKS knows an entry by its principal, and an association by its principal and policy. Destroying
//! one resource therefore also deletes what another resource declares for the same ones.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    AccessConfig, AssociationFact, AwsAuth, EntryMaker, EntryRecord, IamChange, PrincipalKey,
    Provenance, Unknown, UnknownAccess, UnknownPart, Write,
};

/// What becomes of an object that one resource deletes while a resource still declares it.
enum Outcome {
    Stays,
    Deleted,
    /// Nothing orders the deletion and the write.
    Race,
}

fn outcome(deleted_by: &Provenance, declared_by: &Provenance, write: Write) -> Outcome {
    match write {
        Write::None | Write::CreateBeforeDestroy => Outcome::Deleted,
        _ if deleted_by == declared_by => Outcome::Stays,
        _ => Outcome::Race,
    }
}

fn race(deleted_by: &Provenance, declared_by: &Provenance, record: &EntryRecord) -> UnknownAccess {
    UnknownAccess {
        provenance: declared_by.clone(),
        part: UnknownPart::InForce,
        principal: Some(record.entry.principal.key()),
        may_make_admin: record.entry.is_admin(),
        unknown: Unknown::unreadable(format!(
            "deleting {} removes the same access, and may happen after this access is created; a moved or removed block avoids that",
            deleted_by.address
        )),
    }
}

pub fn apply_to_entries(access: &mut AccessConfig, deleted: &BTreeMap<PrincipalKey, Provenance>) {
    for (key, deleted_by) in deleted {
        let Some(record) = access.entries.known.get(key) else {
            continue;
        };
        match outcome(deleted_by, &record.provenance, record.write) {
            Outcome::Stays => {}
            // EKS refuses the second entry, so the apply stops before it deletes the first.
            Outcome::Deleted if record.write == Write::CreateBeforeDestroy => {}
            Outcome::Deleted => {
                access.entries.known.remove(key);
            }
            Outcome::Race => {
                access
                    .entries
                    .unknown
                    .push(race(deleted_by, &record.provenance, record))
            }
        }
    }
}

pub fn apply_to_policies(
    access: &mut AccessConfig,
    associations: &[AssociationFact],
    deleted: &BTreeMap<(PrincipalKey, String), Provenance>,
) {
    if deleted.is_empty() {
        return;
    }
    let by_policy: BTreeMap<(PrincipalKey, String), &AssociationFact> = associations
        .iter()
        .filter_map(|association| {
            Some((
                (
                    association.principal.key(),
                    association.policy_arn.clone().ok()?,
                ),
                association,
            ))
        })
        .collect();
    for (association @ (key, policy), deleted_by) in deleted {
        let Some(record) = access
            .entries
            .known
            .get_mut(key)
            .filter(|record| record.entry.policies.contains_key(policy))
        else {
            continue;
        };
        // A set declares its policies in its entries.
        let (declared_by, write): (Provenance, Write) = match by_policy.get(association) {
            Some(fact) => (fact.provenance.clone(), fact.write),
            None if record.maker == EntryMaker::Set => (record.provenance.clone(), record.write),
            None => (record.provenance.clone(), Write::None),
        };
        match outcome(deleted_by, &declared_by, write) {
            Outcome::Stays => {}
            Outcome::Deleted => {
                record.entry.policies.remove(policy);
            }
            Outcome::Race => access
                .entries
                .unknown
                .push(race(deleted_by, &declared_by, record)),
        }
    }
}

/// An entry holds the unique id of its role or user, so it dies when that is deleted, even if
/// another takes its name. It lives again only if it is written again.
pub fn remove_dead_access(
    access: &mut AccessConfig,
    iam_changes: &BTreeMap<PrincipalKey, (Provenance, IamChange)>,
) {
    let mapped = access.aws_auth.iter().flat_map(AwsAuth::working);
    let principals: BTreeSet<PrincipalKey> = mapped
        .map(|mapping| mapping.principal.key())
        .chain(access.entries.known.keys().cloned())
        .collect();
    for key in principals {
        let Some((provenance, change)) = iam_changes.get(&key) else {
            continue;
        };
        let is_renewed = |record: &EntryRecord| match record.maker {
            EntryMaker::Set => record.write != Write::None,
            _ => record.write.creates(),
        };
        let entry: Option<&EntryRecord> = access.entries.known.get(&key);
        if *change == IamChange::Deleted || entry.is_some_and(|record| !is_renewed(record)) {
            access.entries.known.remove(&key);
            access
                .dead_principals
                .insert(key, (provenance.clone(), change.clone()));
        }
    }
}
