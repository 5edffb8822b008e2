//! `no-admin`: nobody is known to administer the cluster.

use std::collections::BTreeSet;

use model::{
    AccessConfig, Assumption, AuthMode, Cluster, Creator, Grant, Origin, Principal, Provenance,
    UnknownAccess, UnknownPart,
};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix, NamedCluster};
use crate::finding::id::{FindingId, Severity};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "no-admin",
        highest_severity: Severity::Error,
        meaning: "No known principal administers the cluster.",
    },
    run,
};

fn run(context: &Context<'_>, findings: &mut Findings) {
    context
        .clusters
        .iter()
        .for_each(|cluster| check_cluster(cluster, findings));
}

fn check_cluster(context: &ClusterContext<'_>, findings: &mut Findings) {
    let (cluster, diff) = (context.cluster, &context.access);
    let mut lacking: Vec<Evidence> = Vec::new();
    for grant in diff.effective_after.administrators() {
        match why_it_may_not_count(cluster, grant) {
            Some(evidence) => lacking.push(evidence),
            None => return,
        }
    }
    let former: Vec<&Principal> = match context.earlier {
        Some(_) => diff
            .effective_before
            .administrators()
            .filter_map(|grant| grant.principal.as_arn())
            .collect(),
        None => Vec::new(),
    };
    // A cluster that is made elsewhere probably gets its administrators there.
    if cluster.is_managed_elsewhere() && former.is_empty() {
        return;
    }

    let has_creator: bool = diff.after.creator != Creator::NoAccess;
    lacking.extend(unknown_administrators(context, has_creator));
    if !lacking.is_empty() {
        let question: &str = if has_creator {
            "the cluster has an administrator besides its creator"
        } else {
            "the cluster has an administrator"
        };
        findings.add_undetermined(context.subject(), question, lacking);
    } else if has_creator {
        findings.assume(Assumption::CreatorIsAdministrator(
            cluster.label().to_owned(),
        ));
    } else {
        report(context, &former, findings);
    }
}

/// Returns None if the principal is certain to be an administrator.
fn why_it_may_not_count(cluster: &Cluster, grant: &Grant) -> Option<Evidence> {
    let is_mapping: bool = grant.origin != Origin::Entry;
    // A mapping does not count in API mode, or if its principal has an entry.
    if is_mapping
        && !cluster.is_managed_elsewhere()
        && let Err(unknown) = &cluster.access.mode
    {
        return Some(Evidence::UnknownSetting {
            name: "authentication_mode",
            unknown: unknown.clone(),
        });
    }
    let may_void_it = |unknown: &&UnknownAccess| {
        let is_relevant: bool = if is_mapping {
            unknown.may_be_entry()
        } else {
            unknown.part == UnknownPart::InForce
        };
        is_relevant && unknown.may_concern(&grant.principal.key())
    };
    let unknown: &UnknownAccess = cluster.access.entries.unknown.iter().find(may_void_it)?;
    Some(Evidence::Unknown(unknown.located()))
}

/// What is not known that may give the cluster an administrator.
fn unknown_administrators(context: &ClusterContext<'_>, has_creator: bool) -> Vec<Evidence> {
    let access: &AccessConfig = &context.cluster.access;
    let may_make_admin = access
        .entries
        .unknown
        .iter()
        .filter(|unknown| unknown.may_make_admin);
    let mut lacking: Vec<Evidence> = may_make_admin
        .map(|unknown| Evidence::Unknown(unknown.located()))
        .collect();
    if !has_creator && !context.cluster.is_managed_elsewhere() {
        let settings = [
            ("authentication_mode", access.mode.clone().err()),
            (
                "bootstrap_cluster_creator_admin_permissions",
                access.creator_is_admin.clone().err(),
            ),
        ];
        lacking.extend(settings.into_iter().filter_map(|(name, unknown)| {
            Some(Evidence::UnknownSetting {
                name,
                unknown: unknown?,
            })
        }));
    }
    lacking
}

/// The binding that made the principal an administrator before the plan.
fn former_binding<'a>(
    context: &ClusterContext<'a>,
    principal: &Principal,
) -> Option<&'a Provenance> {
    let mut grants = context.access.effective_before.administrators();
    let grant: &Grant = grants.find(|grant| grant.principal.key() == principal.key())?;
    let bindings = &context.earlier?.cluster.access.rbac.bindings;
    Some(&bindings.get(grant.admin_binding.as_ref()?)?.provenance)
}

fn report(context: &ClusterContext<'_>, former: &[&Principal], findings: &mut Findings) {
    let (cluster, access) = (context.cluster, &context.cluster.access);
    let mut subject = context.subject();
    let mut evidence: Vec<Evidence> = Vec::new();
    for principal in former {
        evidence.push(Evidence::AdministratorLost((*principal).clone()));
        subject = subject.affecting(former_binding(context, principal));
        if let Some((resource, change)) = access.dead_principals.get(&principal.key()) {
            evidence.push(Evidence::PrincipalChanged {
                address: resource.address.clone(),
                change: change.clone(),
            });
            subject = subject.affecting([resource]);
        }
    }
    let is_aws_auth_unseen: bool =
        context.access.after.reads_aws_auth() && access.aws_auth.is_err();
    if is_aws_auth_unseen {
        evidence.push(Evidence::AwsAuthNotSeen);
    }
    let grants = context.access.effective_after.grants.iter();
    let groups: BTreeSet<String> = grants.flat_map(Grant::own_groups).cloned().collect();
    if access.rbac.why_incomplete().is_some() && !groups.is_empty() {
        evidence.push(Evidence::RbacNotSeen(groups));
    }
    let loses_creator: bool =
        context.earlier.is_some() && context.access.before.creator != Creator::NoAccess;
    let is_lock_out: bool = !former.is_empty() || (loses_creator && !is_aws_auth_unseen);
    // What could not be read before the plan, such as a sensitive aws-auth, may have made one.
    let earlier_unknown = context
        .earlier
        .iter()
        .flat_map(|earlier| &earlier.cluster.access.entries.unknown);
    let lacking: Vec<Evidence> = earlier_unknown
        .filter(|unknown| unknown.may_make_admin)
        .map(|unknown| Evidence::Unknown(unknown.located()))
        .collect();
    if !is_lock_out && !lacking.is_empty() {
        findings.add_undetermined(
            context.subject(),
            "the plan removes the cluster's last administrator",
            lacking,
        );
    }
    let message: String = if is_lock_out {
        format!(
            "The plan removes the last known administrator of cluster {}.",
            cluster.label()
        )
    } else {
        format!("Cluster {} has no known administrator.", cluster.label())
    };
    findings
        .add(subject, message, fix(context, former))
        .because(evidence)
        .only_warns_if(!is_lock_out || cluster.is_managed_elsewhere());
}

fn fix(context: &ClusterContext<'_>, former: &[&Principal]) -> Fix {
    let (diff, dead) = (&context.access, &context.cluster.access.dead_principals);
    let principal: Option<&Principal> = (former.iter().copied())
        .find(|principal| !dead.contains_key(&principal.key()) && !principal.is_hidden());
    let has_entry = |principal: &Principal| {
        [&diff.before, &diff.after]
            .iter()
            .any(|state| state.entries.contains_key(&principal.key()))
    };
    match principal {
        _ if diff.after.mode == Some(AuthMode::ConfigMap) => {
            Fix::advice("Keep or add an aws-auth mapping with the Kubernetes group system:masters.")
        }
        // A second resource for the entry would race with the deletion of the first, and could lose.
        Some(principal) if has_entry(principal) => Fix::advice(format!(
            "Keep {principal} an administrator, by putting back what the plan removes or changes. \
             Or make another principal an administrator."
        )),
        _ => Fix::edit(
            "The cluster needs an administrator.",
            Edit::AddAdministrator {
                cluster: NamedCluster::of(context.cluster),
                principal: principal.cloned(),
            },
        ),
    }
}
