//! `role-trust`: a role does not trust the service that must assume it.

use std::collections::BTreeMap;

use model::{
    Addon, Caller, Cluster, Issuer, Known, PrincipalKey, Role, ServiceAccount, Workload, all_hold,
    negated,
};

use super::closed_paths::report_unplaced_nodes;
use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::roles::uses::{RoleUser, role_users, uses_irsa};
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "role-trust",
        highest_severity: Severity::Error,
        meaning: "A role does not trust the service that must assume it.",
    },
    run,
};

const QUESTION: &str = "a role trusts the service that must assume it";
const ASSUME: &str = "sts:AssumeRole";
const TAG: &str = "sts:TagSession";

/// What a role's trust policy must allow.
struct Trust {
    caller: Caller,
    /// Each action, with whether it is needed.
    actions: Vec<(&'static str, Known<bool>)>,
}

/// The users of one role that it fails in the same way.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Fault {
    role: PrincipalKey,
    trusted: String,
    actions: Vec<&'static str>,
    is_certain: bool,
}

fn run(context: &Context<'_>, findings: &mut Findings) {
    let iam = &context.after.iam;
    if iam.roles.is_empty() {
        return;
    }
    report_unplaced_nodes(context, findings, QUESTION);
    let mut faults: BTreeMap<Fault, (&Role, Vec<RoleUser<'_>>)> = BTreeMap::new();
    for cluster in context.after.clusters.values() {
        for unknown in &cluster.pod_identities.unknown {
            findings.add_unknown(unknown, &Subject::of(&cluster.provenance), QUESTION);
        }
        for user in role_users(cluster) {
            let subject = Subject::of(user.provenance());
            if let Some(role) = findings.known(&user.role(iam), &subject, QUESTION).copied()
                && let Some(Some(fault)) = findings
                    .known(&fault(user, cluster, role), &subject, QUESTION)
                    .map(Option::as_ref)
            {
                let entry = faults.entry(fault.clone()).or_insert((role, Vec::new()));
                entry.1.push(user);
            }
        }
    }
    for (fault, (role, users)) in faults {
        let actions: String = listed(&fault.actions, usize::MAX);
        let message: String = format!(
            "{} is the role of {}, but its trust policy does not allow {actions} to {}.",
            role.provenance.address,
            listed(&users, NAMES_IN_A_SENTENCE),
            fault.trusted
        );
        let advice: String = format!(
            "In the role's assume_role_policy, allow {actions} to {}.",
            fault.trusted
        );
        let subject =
            Subject::of(&role.provenance).affecting(users.iter().map(|user| user.provenance()));
        findings
            .add(subject, message, Fix::advice(advice))
            .caused_by("assume_role_policy")
            .only_warns_if(!fault.is_certain);
    }
}

fn fault(user: RoleUser<'_>, cluster: &Cluster, role: &Role) -> Known<Option<Fault>> {
    let Trust { caller, actions } = needed_trust(user, cluster)?;
    let policy = role.trust.as_ref().map_err(Clone::clone)?;
    let is_refused =
        |caller: &Caller, action: &str| negated(policy.decide(caller, action).is_allowed());
    let lacks: Vec<(&str, Known<bool>)> = (actions.into_iter())
        .map(|(action, is_needed)| (action, all_hold([is_needed, is_refused(&caller, action)])))
        .collect();
    let missing: Vec<&'static str> = (lacks.iter())
        .filter(|(_, is_missing)| *is_missing == Ok(true))
        .map(|(action, _)| *action)
        .collect();
    let Some(first) = missing.first() else {
        return lacks
            .into_iter()
            .try_for_each(|(_, is_missing)| is_missing.map(drop))
            .map(|()| None);
    };
    let is_certain: bool = match (&caller, user) {
        // Another stack's plan may hold a placeholder for the issuer until the cluster exists.
        (
            Caller::WebIdentity {
                issuer: Issuer::NotChosenYet,
                account,
            },
            _,
        ) => {
            let of_any_cluster = Caller::WebIdentity {
                issuer: Issuer::NotInInputs,
                account: account.clone(),
            };
            is_refused(&of_any_cluster, first) == Ok(true)
        }
        // AWS does not say whether an association without session tags needs the action.
        (_, RoleUser::PodIdentity(identity)) => {
            *first != TAG || identity.has_session_tags == Ok(true)
        }
        _ => true,
    };
    Ok(Some(Fault {
        role: role.principal.key(),
        trusted: describe(&caller),
        actions: missing,
        is_certain,
    }))
}

fn needed_trust(user: RoleUser<'_>, cluster: &Cluster) -> Known<Trust> {
    let of_service = |service: &'static str| Trust {
        caller: Caller::Service(service),
        actions: vec![(ASSUME, Ok(true))],
    };
    Ok(match user {
        // A local cluster's control plane runs on EC2 instances of the account.
        RoleUser::ControlPlane(_) if cluster.is_on_outpost.clone()? => of_service("ec2"),
        RoleUser::ControlPlane(_) => Trust {
            caller: Caller::Service("eks"),
            actions: vec![
                (ASSUME, Ok(true)),
                (TAG, cluster.auto_mode.has_compute.clone()),
            ],
        },
        RoleUser::Nodes(pool) if pool.is_fargate() => of_service("eks-fargate-pods"),
        RoleUser::Nodes(_) => of_service("ec2"),
        RoleUser::PodIdentity(identity) => Trust {
            caller: Caller::PodIdentity(identity.account()),
            actions: vec![(ASSUME, Ok(true)), (TAG, Ok(true))],
        },
        RoleUser::Irsa(addon) => Trust {
            caller: Caller::WebIdentity {
                issuer: cluster.issuer.clone(),
                account: service_account(addon),
            },
            actions: vec![("sts:AssumeRoleWithWebIdentity", uses_irsa(cluster, addon))],
        },
    })
}

/// Returns None for an add-on that eksward does not know, whose account is then taken to be right.
fn service_account(addon: &Addon) -> Option<ServiceAccount> {
    let workload: Workload = Workload::of(addon)?;
    (addon.settings.has_own_namespace == Ok(false)).then(|| ServiceAccount {
        namespace: "kube-system".to_owned(),
        name: workload.service_account.to_owned(),
    })
}

fn describe(caller: &Caller) -> String {
    match caller {
        Caller::Service(service) => format!("{service}.amazonaws.com"),
        Caller::WebIdentity { account, .. } => {
            let subject = |ServiceAccount { namespace, name }: &ServiceAccount| {
                format!(" and the subject system:serviceaccount:{namespace}:{name}")
            };
            format!(
                "the cluster's OIDC provider, for the audience sts.amazonaws.com{}",
                account.as_ref().map(subject).unwrap_or_default()
            )
        }
        _ => "pods.eks.amazonaws.com".to_owned(),
    }
}
