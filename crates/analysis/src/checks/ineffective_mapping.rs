//! `ineffective-mapping`: an aws-auth mapping, or a Kubernetes group, grants nothing.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    AccessConfig, AuthMode, AwsAuth, Effect, Grant, InputKind, Origin, Provenance, RbacSubject,
    Section, SubjectMatch,
};
use spelling::likely_spelling;

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::{Evidence, MAX_EVIDENCE, at_most};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "ineffective-mapping",
        highest_severity: Severity::Warning,
        meaning: "An aws-auth mapping, or a Kubernetes group of an access entry, grants nothing.",
    },
    run,
};

const QUESTION: &str = "every aws-auth mapping grants something";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let access: &AccessConfig = &cluster.cluster.access;
        check_groups(cluster, findings);
        let mut sources = access.aws_auth_sources.values();
        match (&access.aws_auth, &access.mode) {
            (Ok(aws_auth), Ok(AuthMode::Api)) => check_unread(cluster, aws_auth, findings),
            (Ok(aws_auth), _) => check_rows(access, aws_auth, findings),
            // The report's notes say why the cluster's own copy could not be read.
            (Err(_), _) => {
                if let Some(source) = sources.find(|source| source.input != InputKind::Live) {
                    findings.known(&access.aws_auth, &Subject::of(source), QUESTION);
                }
            }
        }
    }
}

/// Only all of a cluster's bindings can show that none names a group. An administrator needs none, and
/// may be in a group for the sake of an admission policy.
fn check_groups(context: &ClusterContext<'_>, findings: &mut Findings) {
    let access: &AccessConfig = &context.cluster.access;
    if access.rbac.why_incomplete().is_some() {
        return;
    }
    let subjects = || {
        access
            .rbac
            .bindings
            .values()
            .map(|binding| &binding.subjects)
    };
    let bound: BTreeSet<&RbacSubject> = (subjects().flat_map(|subjects| &subjects.known))
        .filter(|subject| matches!(subject, RbacSubject::Group(_)))
        .collect();
    let mut unbound: BTreeMap<&String, Vec<&Grant>> = BTreeMap::new();
    for grant in (context.access.effective_after.grants.iter()).filter(|grant| !grant.is_admin) {
        for group in grant.own_groups() {
            // Kubernetes and EKS bind their own groups, which a user's manifests need not show.
            let is_reserved: bool = group.starts_with("system:") || group.starts_with("eks:");
            if !is_reserved
                && bound
                    .iter()
                    .all(|own| own.matches(group) == SubjectMatch::No)
            {
                unbound.entry(group).or_default().push(grant);
            }
        }
    }
    let bound_names: Vec<&str> = bound.iter().map(|subject| subject.name()).collect();
    for (group, grants) in unbound {
        let subject: Subject =
            Subject::of_each(grants.iter().filter_map(|grant| source_of(access, grant)))
                .unwrap_or_else(|| context.subject());
        if let Some(unknown) = subjects().find_map(|subjects| subjects.unknown.first()) {
            findings.add_unknown(
                unknown,
                &subject,
                "every Kubernetes group is bound to a role",
            );
            continue;
        }
        let message: String = format!(
            "The Kubernetes group {group:?} grants nothing in cluster {}.",
            context.cluster.label()
        );
        let advice = "Bind the Kubernetes group to a Role or ClusterRole, correct the group's name, or use an access policy instead. A Kubernetes group is not an IAM group or the name of a role.";
        findings
            .add(subject, message, Fix::advice(advice))
            .because([Evidence::GroupNotBound {
                group: group.clone(),
                principals: grants
                    .iter()
                    .map(|grant| grant.principal.to_string())
                    .collect(),
                likely: likely_spelling(group, &bound_names).map(str::to_owned),
            }]);
    }
}

fn source_of<'a>(access: &'a AccessConfig, grant: &Grant) -> Option<&'a Provenance> {
    match grant.origin {
        Origin::Entry => Some(&access.entries.known.get(&grant.principal.key())?.provenance),
        _ => access.aws_auth_source_of(&grant.principal),
    }
}

fn check_rows(access: &AccessConfig, aws_auth: &AwsAuth, findings: &mut Findings) {
    let mut by_source: BTreeMap<&Provenance, BTreeSet<Evidence>> = BTreeMap::new();
    let mut add = |section: Section, evidence: Evidence| {
        if let Some(source) = access.aws_auth_sources.get(&section) {
            by_source.entry(source).or_default().insert(evidence);
        }
    };
    for (row, effect) in aws_auth.rows() {
        let place = row.place();
        let reason: Option<String> = match effect {
            Effect::Inert(reason) => Some(reason.clone()),
            Effect::Maps(mapping) if mapping.groups.is_empty() && !row.remarks.is_empty() => {
                Some("The mapping has no Kubernetes group.".to_owned())
            }
            Effect::Shadowed { by } if aws_auth.gives_more(row, *by) => {
                add(row.section, Evidence::RowIsOverridden { place, by: *by });
                None
            }
            Effect::Contested { rival, .. } => {
                add(row.section, Evidence::RowIsOverridden { place, by: *rival });
                None
            }
            Effect::Maps(_) | Effect::AdmitsAccount | Effect::Shadowed { .. } => None,
        };
        if let Some(reason) = reason {
            let reason: String = [std::slice::from_ref(&reason), &row.remarks]
                .concat()
                .join(" ");
            add(row.section, Evidence::RowHasNoEffect { place, reason });
        }
    }
    for row in aws_auth.planned_rows().iter().filter(|row| row.has_path) {
        add(row.place.section, Evidence::RowHasPath(row.place));
    }
    for voided in aws_auth.voided() {
        add(
            voided.section,
            Evidence::AwsAuthRemark(voided.reason.clone()),
        );
    }
    for remark in aws_auth.remarks() {
        let section: Option<Section> = access.aws_auth_sources.keys().next().copied();
        add(
            section.unwrap_or(Section::Roles),
            Evidence::AwsAuthRemark(remark.clone()),
        );
    }
    for (source, evidence) in by_source {
        let message = "Parts of aws-auth grant nothing, and EKS reports no error for them.";
        let advice = "Fix or remove those parts. Each section must be one flat list. Each mapping has rolearn or userarn, username and groups.";
        findings
            .add(Subject::of(source), message, Fix::advice(advice))
            .because(at_most(MAX_EVIDENCE, evidence));
    }
}

/// The mappings that a cluster had before it went to API mode are a matter for `access-loss`.
fn check_unread(context: &ClusterContext<'_>, aws_auth: &AwsAuth, findings: &mut Findings) {
    let (before, after) = (&context.access.before, &context.access.after);
    let Some(source) = (context.cluster.access.aws_auth_sources.values())
        .find(|source| source.input == InputKind::Plan)
    else {
        return;
    };
    let written = (aws_auth.working().into_iter())
        .filter(|mapping| {
            !before
                .mappings
                .iter()
                .any(|old| old.principal == mapping.principal)
        })
        .map(|mapping| mapping.principal.clone().into());
    let planned = after
        .planned_mappings
        .iter()
        .map(|grant| grant.principal.clone());
    let unread: Vec<model::PrincipalRef> = (written.chain(planned))
        .filter(|principal| {
            !after
                .entries
                .values()
                .any(|entry| entry.principal.is_same_as(principal))
        })
        .collect();
    if !unread.is_empty() {
        let message: String = format!(
            "The plan adds {} to aws-auth, which cluster {} does not read in API mode.",
            listed(unread, NAMES_IN_A_SENTENCE),
            context.cluster.label()
        );
        findings.add(
            Subject::of(source),
            message,
            Fix::advice("Create an access entry for each of these principals instead."),
        );
    }
}
