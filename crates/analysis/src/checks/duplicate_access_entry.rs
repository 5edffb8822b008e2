//! `duplicate-access-entry`: a principal has at most one entry, and EKS makes some entries itself.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    Assumption, AuthMode, EntryMaker, EntryRecord, NodePool, PrincipalKey, UnknownPart, Write,
};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix};
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "duplicate-access-entry",
        highest_severity: Severity::Error,
        meaning: "A principal gets two access entries.",
    },
    run,
};

const QUESTION: &str = "the principal of an access entry has another entry";

fn run(whole: &Context<'_>, findings: &mut Findings) {
    for context in &whole.clusters {
        let mut by_principal: BTreeMap<PrincipalKey, Vec<&EntryRecord>> = BTreeMap::new();
        let declared = context.cluster.access.declared_entries.iter();
        // A set takes over an entry that exists, so only `aws_eks_access_entry` can fail.
        for record in declared.filter(|record| record.maker == EntryMaker::Resource) {
            by_principal
                .entry(record.entry.principal.key())
                .or_default()
                .push(record);
        }
        let earlier = context
            .earlier
            .iter()
            .flat_map(|earlier| &earlier.cluster.access.declared_entries);
        let declared_earlier: BTreeSet<PrincipalKey> =
            earlier.map(|record| record.entry.principal.key()).collect();
        for (key, records) in &by_principal {
            match &records[..] {
                [only] if only.write.creates() && !declared_earlier.contains(key) => {
                    check_entries_of_eks(whole, context, only, findings)
                }
                [only] if only.write == Write::CreateBeforeDestroy => {
                    let message = format!(
                        "The plan creates a new access entry for {} before it destroys the old entry. EKS allows only one entry for each principal.",
                        only.entry.principal
                    );
                    let advice = "Remove create_before_destroy from this resource, and from the resources that depend on it.";
                    findings.add(Subject::of(&only.provenance), message, Fix::advice(advice));
                }
                [first, others @ ..] => report_second_entries(first, others, findings),
                [] => {}
            }
        }
        check_unknown_entries(whole, context, findings);
    }
    for entry in whole
        .after
        .access_without_cluster
        .iter()
        .filter(|access| access.may_be_entry())
    {
        findings.add_undetermined(
            Subject::of(&entry.provenance),
            QUESTION,
            [Evidence::Unknown(entry.unknown.clone())],
        );
    }
}

/// An entry that exists comes before those that the plan creates.
fn report_second_entries(first: &EntryRecord, others: &[&EntryRecord], findings: &mut Findings) {
    let Some(subject) = Subject::of_each(others.iter().map(|record| &record.provenance)) else {
        return;
    };
    let message = format!(
        "{} also has an access entry in {}. EKS allows only one entry for each principal.",
        first.entry.principal, first.provenance.address
    );
    findings
        .add(
            subject.affecting([&first.provenance]),
            message,
            Fix::advice("Keep one access entry, and give it the Kubernetes groups and access policies of both."),
        )
        .only_warns_if(!others.iter().any(|record| record.write.creates()));
}

fn check_entries_of_eks(
    whole: &Context<'_>,
    context: &ClusterContext<'_>,
    record: &EntryRecord,
    findings: &mut Findings,
) {
    let (cluster, principal) = (context.cluster, &record.entry.principal);
    // In CONFIG_MAP mode EKS makes no entries, and `invalid-access-entry` reports this one.
    if cluster.access.mode == Ok(AuthMode::ConfigMap) {
        return;
    }
    let may_be_config_map: bool = cluster
        .access
        .mode
        .as_ref()
        .is_err_and(|unknown| !unknown.is_missing_from_input());
    let subject = Subject::of(&record.provenance);
    let served_by_eks = || {
        cluster
            .pools()
            .filter(|pool| pool.kind.gets_entry_from_eks())
    };
    let key: PrincipalKey = principal.key();
    let pools: Vec<&NodePool> = served_by_eks()
        .filter(|pool| pool.role.as_ref().is_ok_and(|role| role.key() == key))
        .collect();
    let is_creator: bool = cluster.is_new()
        && whole
            .after
            .caller
            .as_ref()
            .is_some_and(|caller| caller.key() == key);
    let exists: bool = !cluster.is_new()
        && (cluster.access.entries.known.get(&key))
            .is_some_and(|existing| existing.maker == EntryMaker::Elsewhere);
    if !pools.is_empty() {
        let message = format!(
            "EKS itself creates the access entry of {principal}, for {}. EKS allows only one entry for each principal.",
            listed(&pools, NAMES_IN_A_SENTENCE)
        );
        let fix = Fix::advice("Remove this access entry, or import the entry that EKS created.");
        // With new nodes, it depends on which of the two comes first.
        let is_race: bool = pools.iter().all(|pool| pool.is_new);
        findings
            .add(
                subject.affecting(pools.iter().map(|pool| &pool.provenance)),
                message,
                fix,
            )
            .only_warns_if(is_race || may_be_config_map);
    } else if exists {
        let message = format!(
            "{principal} has an access entry already. EKS allows only one entry for each principal."
        );
        let fix = Fix::advice("Remove this access entry, or import the existing entry.");
        // EKS deletes its own entry with the last nodes that have the role, which may come first.
        let may_go: bool = (context.earlier.iter())
            .flat_map(|earlier| earlier.cluster.pools())
            .filter(|pool| pool.kind.gets_entry_from_eks())
            .any(|pool| (pool.role.as_ref()).map_or(true, |role| role.key() == key));
        findings.add(subject, message, fix).only_warns_if(may_go);
    } else if is_creator && cluster.access.creator_is_admin == Ok(true) {
        let message = format!(
            "{principal} creates the cluster, so EKS itself creates an access entry for that principal. EKS allows only one entry for each principal."
        );
        findings
            .add(
                subject,
                message,
                Fix::edit(
                    "Tell EKS not to create an access entry for the cluster's creator.",
                    Edit::set(
                        cluster,
                        [(
                            "access_config.bootstrap_cluster_creator_admin_permissions",
                            false.into(),
                        )],
                    ),
                ),
            )
            .only_warns_if(may_be_config_map);
        findings.assume(Assumption::CallerApplies);
    } else if is_creator && let Err(unknown) = &cluster.access.creator_is_admin {
        let name = "bootstrap_cluster_creator_admin_permissions";
        findings.add_undetermined(
            subject,
            QUESTION,
            [Evidence::UnknownSetting {
                name,
                unknown: unknown.clone(),
            }],
        );
    } else {
        let unknown_roles =
            served_by_eks().filter_map(|pool| Some((pool, pool.role.as_ref().err()?)));
        let unplaced = whole
            .after
            .pools_without_cluster
            .iter()
            .map(|(pool, unknown)| (pool, unknown));
        if let Some((pool, unknown)) = unknown_roles
            .chain(unplaced)
            .find(|(pool, _)| pool.kind.gets_entry_from_eks())
        {
            findings.add_undetermined(
                subject,
                QUESTION,
                [Evidence::Unknown(
                    unknown.clone().in_resource(&pool.provenance.address),
                )],
            );
        }
    }
}

/// A new entry whose principal, type or cluster is not known may be for anybody who has one.
fn check_unknown_entries(
    whole: &Context<'_>,
    context: &ClusterContext<'_>,
    findings: &mut Findings,
) {
    let access = &context.cluster.access;
    let may_be_for_creator: bool = context.cluster.is_new()
        && whole.after.caller.is_some()
        && access.creator_is_admin != Ok(false);
    let unknown_entries = || {
        access
            .entries
            .unknown
            .iter()
            .filter(|entry| entry.may_be_entry() && !entry.unknown.is_missing_from_input())
    };
    let has_several: bool = unknown_entries().nth(1).is_some();
    let has_new_entry: bool = access
        .declared_entries
        .iter()
        .any(|record| record.maker == EntryMaker::Resource && record.write.creates());
    for entry in
        unknown_entries().filter(|entry| entry.part == UnknownPart::WrittenEntry || has_new_entry)
    {
        let may_have_another: bool = match &entry.principal {
            Some(key) => access
                .entries
                .known
                .get(key)
                .is_some_and(|record| record.provenance != entry.provenance),
            None => has_several || may_be_for_creator || !access.entries.known.is_empty(),
        };
        if may_have_another {
            findings.add_undetermined(
                Subject::of(&entry.provenance),
                QUESTION,
                [Evidence::Unknown(entry.unknown.clone())],
            );
        }
    }
}
