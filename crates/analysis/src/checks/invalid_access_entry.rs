//! `invalid-access-entry`: EKS refuses an access entry or a policy association.

use std::collections::BTreeMap;

use model::{
    AssociatedEntry, AssociationRequest, AuthMode, EntryProblem, EntryRequest, NewAssociation,
    PrincipalArgument, PrincipalKey, Unknown, UnknownPart, policy_problem,
};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix, NamedCluster};
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "invalid-access-entry",
        highest_severity: Severity::Error,
        meaning: "EKS refuses this access entry or policy association.",
    },
    run,
};

const ENTRY_QUESTION: &str = "EKS accepts the access entry";
const ASSOCIATION_QUESTION: &str = "EKS accepts the policy association";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for request in &context.after.requests.entries {
        check_entry(request, findings);
    }
    for request in &context.after.requests.associations {
        check_association(request, findings);
    }
    for access in &context.after.access_without_cluster {
        let question: &str = match access.part {
            UnknownPart::WrittenEntry => ENTRY_QUESTION,
            UnknownPart::Association => ASSOCIATION_QUESTION,
            UnknownPart::Entries
            | UnknownPart::AwsAuth
            | UnknownPart::Binding
            | UnknownPart::InForce => continue,
        };
        findings.add_undetermined(
            Subject::of(&access.provenance),
            question,
            [Evidence::Unknown(access.unknown.clone())],
        );
    }
    for cluster in &context.clusters {
        if cluster.cluster.access.mode != Ok(AuthMode::ConfigMap) {
            check_entries_of_associations(cluster, findings);
        }
        check_mode(cluster, findings);
    }
}

fn check_entry(request: &EntryRequest, findings: &mut Findings) {
    let subject = || Subject::of(&request.provenance);
    let entry = &request.entry;
    if let PrincipalArgument::Invalid(invalid) = &entry.principal {
        let fix = Fix::advice("Give the ARN of an IAM role or user.");
        findings
            .add(
                subject(),
                "EKS refuses this access entry's principal_arn.",
                fix,
            )
            .caused_by("principal_arn")
            .because([Evidence::InvalidPrincipal(invalid.clone())]);
    }
    for EntryProblem {
        argument,
        cause,
        fix,
    } in entry.problems_for(entry.principal.as_arn())
    {
        let principal = entry.principal.to_known().ok();
        findings
            .add(
                subject(),
                format!("EKS refuses this access entry's {argument}. {cause}"),
                Fix::advice(fix),
            )
            .caused_by(argument)
            .because(principal.map(|principal| Evidence::Entry {
                kind: entry.kind,
                principal: principal.to_string(),
            }));
    }
    if let Some(unknown) = &request.unknown {
        findings.add_undetermined(
            subject(),
            ENTRY_QUESTION,
            [Evidence::Unknown(unknown.clone())],
        );
    }
}

fn check_association(request: &AssociationRequest, findings: &mut Findings) {
    let subject = || Subject::of(&request.provenance);
    let problem: Option<EntryProblem> = match &request.policy_arn {
        Ok(arn) => policy_problem(arn, request.scope.as_ref().ok(), request.principal.as_arn()),
        Err(_) => None,
    };
    let unknown_principal: Option<&Unknown> = match &request.principal {
        PrincipalArgument::Unknown(unknown) if !unknown.is_missing_from_input() => Some(unknown),
        _ => None,
    };
    if let Some(EntryProblem {
        argument,
        cause,
        fix,
    }) = problem
    {
        findings
            .add(
                subject(),
                format!("EKS refuses this policy association. {cause}"),
                Fix::advice(fix),
            )
            .caused_by(argument);
    } else if let Some(unknown) = request
        .policy_arn
        .as_ref()
        .err()
        .or(request.scope.as_ref().err())
        .or(unknown_principal)
    {
        findings.add_undetermined(
            subject(),
            ASSOCIATION_QUESTION,
            [Evidence::Unknown(unknown.clone())],
        );
    }
}

/// A policy can be associated only with an entry that exists, and not with one for nodes.
fn check_entries_of_associations(context: &ClusterContext<'_>, findings: &mut Findings) {
    let mut by_principal: BTreeMap<PrincipalKey, Vec<&NewAssociation>> = BTreeMap::new();
    for association in &context.cluster.access.new_associations {
        by_principal
            .entry(association.principal.key())
            .or_default()
            .push(association);
    }
    for associations in by_principal.into_values() {
        let subject: Option<Subject> = Subject::of_each(
            associations
                .iter()
                .map(|association| &association.provenance),
        );
        if let (Some(subject), Some(first)) = (subject, associations.first()) {
            check_entry_of(context, first, subject, findings);
        }
    }
}

fn check_entry_of(
    context: &ClusterContext<'_>,
    association: &NewAssociation,
    subject: Subject,
    findings: &mut Findings,
) {
    let (cluster, principal) = (context.cluster, &association.principal);
    let add_entry = |advice: &str| match principal.as_arn().filter(|arn| !arn.is_hidden()) {
        Some(principal) => Fix::edit(
            advice,
            Edit::AddAccessEntry {
                cluster: NamedCluster::of(cluster),
                principal: principal.clone(),
            },
        ),
        None => Fix::advice(format!(
            "{advice} Make the policy association depend on the entry."
        )),
    };
    let key: PrincipalKey = principal.key();
    let mut unknown_entries = cluster.access.entries.unknown.iter();
    let may_have_another_entry: bool =
        unknown_entries.any(|entry| entry.may_be_entry() && entry.may_concern(&key));
    match &association.entry {
        AssociatedEntry::Exists(kind) if kind.takes_policies() => {}
        AssociatedEntry::Exists(kind) => {
            let message = format!(
                "EKS refuses this policy association. An entry of type {kind} takes no access policies."
            );
            findings
                .add(subject, message, Fix::advice("Remove the association."))
                .because([Evidence::Entry {
                    kind: *kind,
                    principal: principal.to_string(),
                }])
                .only_warns_if(may_have_another_entry);
        }
        AssociatedEntry::Deleted(address) => {
            let message = format!(
                "EKS refuses this policy association, because {principal} has no access entry after the plan."
            );
            let fix = Fix::advice("Keep the access entry, or remove the policy association too.");
            findings
                .add(subject, message, fix)
                .because([Evidence::EntryDeleted(address.clone())]);
        }
        // A new cluster has no entries but those in the plan, and perhaps its creator's.
        AssociatedEntry::Missing
            if cluster.is_new()
                && (cluster.access.creator_is_admin == Ok(false)
                    || principal.as_arn().is_none()) =>
        {
            let message = format!(
                "EKS refuses this policy association, because {principal} has no access entry."
            );
            findings.add(
                subject,
                message,
                add_entry("The principal needs an access entry."),
            );
        }
        AssociatedEntry::Missing => {
            let message = format!(
                "eksward found no access entry for {principal}. EKS refuses this policy association unless the entry exists already."
            );
            findings
                .add(
                    subject,
                    message,
                    add_entry("If the principal has no access entry, add one."),
                )
                .only_warns_if(true);
        }
        AssociatedEntry::Unknown(unknown) => {
            findings.add_undetermined(
                subject,
                "the principal of the policy association has an access entry",
                [Evidence::Unknown(unknown.clone())],
            );
        }
    }
}

fn check_mode(context: &ClusterContext<'_>, findings: &mut Findings) {
    let (cluster, access) = (context.cluster, &context.cluster.access);
    let entries = access
        .declared_entries
        .iter()
        .filter(|record| record.write.creates())
        .map(|record| &record.provenance);
    let associations = access
        .new_associations
        .iter()
        .map(|association| &association.provenance);
    let Some(subject) =
        Subject::of_each(entries).or_else(|| Subject::of_each(associations.clone()))
    else {
        return;
    };
    match &access.mode {
        Ok(AuthMode::ConfigMap) => {
            let message = format!(
                "EKS refuses access entries while cluster {} is in CONFIG_MAP mode.",
                cluster.label()
            );
            let edit = Edit::set_authentication_mode(cluster, AuthMode::ApiAndConfigMap);
            findings
                .add(
                    subject.affecting(associations),
                    message,
                    Fix::edit(
                        "Use an authentication mode that supports access entries.",
                        edit,
                    ),
                )
                .only_warns_if(cluster.is_managed_elsewhere());
        }
        Err(unknown) if !unknown.is_missing_from_input() => {
            let lacking = Evidence::UnknownSetting {
                name: "authentication_mode",
                unknown: unknown.clone(),
            };
            findings.add_undetermined(subject, ENTRY_QUESTION, [lacking]);
        }
        _ => {}
    }
}
