//! `key-policy`: a KMS key refuses its user, or the plan disables a cluster's key.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    Assumption, Caller, Key, KeyId, Keys, Known, Lack, NodePool, Policy, Provenance, Unknown,
    all_hold, negated,
};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::{Evidence, Rescue};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "key-policy",
        highest_severity: Severity::Error,
        meaning: "A KMS key's policy refuses a role that needs the key, or the plan disables a cluster's key.",
    },
    run,
};

const QUESTION: &str = "the KMS keys can be used";
const CREATOR_ACTIONS: [&str; 2] = ["kms:CreateGrant", "kms:DescribeKey"];
/// No encrypted disk starts without these.
const ESSENTIAL_DISK_ACTIONS: [&str; 2] =
    ["kms:CreateGrant", "kms:GenerateDataKeyWithoutPlaintext"];
const OTHER_DISK_ACTIONS: [&str; 5] = [
    "kms:Decrypt",
    "kms:DescribeKey",
    "kms:Encrypt",
    "kms:ReEncryptFrom",
    "kms:ReEncryptTo",
];

/// The pools whose disks one key encrypts.
#[derive(Default)]
struct Disks<'a> {
    pools: Vec<&'a NodePool>,
    /// False if they get it only as a default, which may be that of another region.
    is_named: bool,
}

fn run(context: &Context<'_>, findings: &mut Findings) {
    let keys: &Keys = &context.after.keys;
    if keys.keys.is_empty() && keys.deleted.is_empty() && keys.policies.is_empty() {
        return;
    }
    for cluster in &context.clusters {
        check_secrets_key(context, cluster, findings);
    }
    let mut by_key: BTreeMap<&KeyId, Disks<'_>> = BTreeMap::new();
    for pool in context.all_pools() {
        let subject = Subject::of(&pool.provenance);
        let template = findings
            .known(&pool.settings.template.value(), &subject, QUESTION)
            .copied();
        for stated in template
            .flatten()
            .into_iter()
            .flat_map(|template| &template.disk_keys)
        {
            let (id, is_named) = match (
                findings.known(stated, &subject, QUESTION),
                &keys.defaults_for_disks[..],
            ) {
                (Some(Some(id)), _) => (id, true),
                (Some(None), [Ok(default)]) => (default, false),
                _ => continue,
            };
            let disks: &mut Disks<'_> = by_key.entry(keys.resolve(id)).or_default();
            disks.is_named |= is_named;
            if disks
                .pools
                .last()
                .is_none_or(|last| last.provenance != pool.provenance)
            {
                disks.pools.push(pool);
            }
        }
    }
    for (id, disks) in by_key {
        check_disk_key(context, id, &disks, findings);
    }
}

fn check_secrets_key(whole: &Context<'_>, context: &ClusterContext<'_>, findings: &mut Findings) {
    let (keys, cluster) = (&whole.after.keys, context.cluster);
    // A cluster keeps the key that it has, wherever its alias comes to point.
    let present: Option<&KeyId> =
        whole
            .before
            .zip(context.earlier)
            .and_then(|(before, earlier)| {
                Some(
                    before
                        .keys
                        .resolve(earlier.cluster.secrets_key.value().ok()??),
                )
            });
    let stated = || {
        let id: Known<Option<&KeyId>> = cluster.secrets_key.value();
        id.map(|id| id.map(|id| keys.resolve(id)))
    };
    let id: Known<Option<&KeyId>> = present.map_or_else(stated, |id| Ok(Some(id)));
    let Some(Some(id)) = findings.known(&id, &context.subject(), QUESTION).copied() else {
        return;
    };
    let on = |resource: &Provenance| Subject::of(resource).affecting([&cluster.provenance]);
    let name: &str = cluster.label();
    if let Some(deleted) = keys.deleted.get(id) {
        let message: String = format!(
            "The plan schedules the deletion of the KMS key that encrypts the Secrets of cluster {name}. The cluster stops working at once, and cannot be recovered after the key is deleted."
        );
        findings.add(
            on(deleted),
            message,
            Fix::advice(
                "Keep the key for as long as the cluster exists. A cluster's key cannot be changed.",
            ),
        );
        return;
    }
    if let Some(key) = keys.keys.get(id) {
        let users: String = format!("the Secrets of cluster {name}");
        check_usable(key, &on(&key.provenance), &users, true, findings);
    }
    let is_being_added: bool = whole.before.is_some() && present.is_none();
    let Some((holder, policy)) = policy_of(keys, id).filter(|_| is_being_added) else {
        return;
    };
    let subject: Subject = on(holder);
    let Some(Some(policy)) = findings.known(&policy, &subject, QUESTION).copied() else {
        return;
    };
    let missing: BTreeSet<&'static str> = refused(
        policy,
        &Caller::ClusterCreator,
        &CREATOR_ACTIONS,
        &subject,
        findings,
    );
    if !missing.is_empty() {
        let message: String = format!(
            "The key policy allows nobody to call {}, so EKS cannot use this key to encrypt the Secrets of cluster {name}.",
            listed(missing, usize::MAX)
        );
        let advice = "Allow those actions for the principal that applies this plan, without a condition on kms:GrantIsForAWSResource.";
        // A policy that is a resource of its own may be put on the key only after the cluster exists.
        findings
            .add(subject, message, Fix::advice(advice))
            .only_warns_if(keys.policies.contains_key(id));
    }
}

/// `users` follows "encrypts". Returns false if the key cannot be used at all.
fn check_usable(
    key: &Key,
    subject: &Subject,
    users: &str,
    is_certain: bool,
    findings: &mut Findings,
) -> bool {
    let faults = [
        (&key.is_enabled, "is disabled", "Set is_enabled = true."),
        (
            &key.can_encrypt,
            "is not a symmetric encryption key",
            "Use a key with the default customer_master_key_spec and key_usage.",
        ),
    ];
    let mut is_usable: bool = true;
    for (is_fine, fault, advice) in faults {
        if findings.known(is_fine, subject, QUESTION) == Some(&false) {
            let message: String =
                format!("The KMS key for {users} {fault}, so the key cannot be used.");
            findings
                .add(subject.clone(), message, Fix::advice(advice))
                .only_warns_if(!is_certain);
            is_usable = false;
        }
    }
    is_usable
}

/// The resource that holds the key's policy, and that policy. It is None for KMS's default.
fn policy_of<'k>(
    keys: &'k Keys,
    id: &KeyId,
) -> Option<(&'k Provenance, Known<Option<&'k Policy>>)> {
    if let Some((holder, policy)) = keys.policies.get(id) {
        return Some((holder, policy.as_ref().map(Some).map_err(Unknown::clone)));
    }
    let key: &Key = keys.keys.get(id)?;
    Some((
        &key.provenance,
        key.policy
            .as_ref()
            .map(Option::as_ref)
            .map_err(Unknown::clone),
    ))
}

fn refused(
    policy: &Policy,
    caller: &Caller,
    actions: &[&'static str],
    subject: &Subject,
    findings: &mut Findings,
) -> BTreeSet<&'static str> {
    let is_refused = |action: &&'static str| {
        findings.known(
            &policy.decide(caller, action).is_allowed(),
            subject,
            QUESTION,
        ) == Some(&false)
    };
    actions.iter().copied().filter(is_refused).collect()
}

/// Whether neither the key's policy nor a grant lets Auto Scaling take the action.
fn refuses_auto_scaling(keys: &Keys, id: &KeyId, action: &str) -> Known<bool> {
    let is_allowed: Known<bool> = match policy_of(keys, id) {
        None => Err(Unknown::not_in_inputs("the key is not managed here")),
        Some((_, policy)) => policy.and_then(|policy| {
            policy.map_or(Ok(false), |own| {
                own.decide(&Caller::AutoScaling, action).is_allowed()
            })
        }),
    };
    all_hold([
        negated(is_allowed),
        negated(keys.has_grant_for_auto_scaling(id)),
    ])
}

fn check_disk_key(context: &Context<'_>, id: &KeyId, disks: &Disks<'_>, findings: &mut Findings) {
    let keys: &Keys = &context.after.keys;
    let pools = || disks.pools.iter().map(|pool| &pool.provenance);
    let users: String = format!("the disks of {}", listed(&disks.pools, NAMES_IN_A_SENTENCE));
    if let Some(deleted) = keys.deleted.get(id) {
        let message: String = format!(
            "The plan schedules the deletion of the KMS key that encrypts {users}, so no new node can start."
        );
        let fix = Fix::advice("Move the nodes to another key first.");
        findings
            .add(Subject::of(deleted).affecting(pools()), message, fix)
            .only_warns_if(!disks.is_named);
        return;
    }
    let key: Option<&Key> = keys.keys.get(id);
    if let Some(key) = key
        && !check_usable(
            key,
            &Subject::of(&key.provenance).affecting(pools()),
            &users,
            disks.is_named,
            findings,
        )
    {
        return;
    }
    let Some((holder, _)) = policy_of(keys, id) else {
        return;
    };
    let subject = Subject::of(holder).affecting(pools());
    let is_refused = |action: &&'static str| {
        findings.known(&refuses_auto_scaling(keys, id, action), &subject, QUESTION) == Some(&true)
    };
    let actions = ESSENTIAL_DISK_ACTIONS.into_iter().chain(OTHER_DISK_ACTIONS);
    let missing: BTreeSet<&'static str> = actions.filter(is_refused).collect();
    if missing.is_empty() {
        return;
    }
    // A key that exists may have grants that no input shows, unless it is its policy that works today.
    let is_new: bool = key.is_some_and(|key| key.is_new);
    let is_lost = |action: &&str| {
        (context.before)
            .is_some_and(|before| refuses_auto_scaling(&before.keys, id, action) == Ok(false))
    };
    let mut essential = ESSENTIAL_DISK_ACTIONS
        .iter()
        .filter(|action| missing.contains(*action));
    let is_fatal: bool = essential.clone().next().is_some();
    let may_have_grant: bool = !is_new && !essential.any(is_lost);
    if is_new {
        findings.assume(Assumption::DeclaredPoliciesOnly);
    }
    let message: String = format!(
        "Auto Scaling starts the nodes, but its service-linked role may not use the KMS key that encrypts {users}. New instances terminate with InvalidKMSKey.InvalidState."
    );
    let advice = "In the key policy, allow those actions for the role aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling, or give that role a grant. Allowing the account's root is not enough.";
    findings
        .add(subject, message, Fix::advice(advice))
        .because([Evidence::ActionsMissing {
            actions: missing,
            purpose: "to encrypt a new node's disks",
            lack: Lack::NoPolicyAllows,
        }])
        .because(may_have_grant.then_some(Evidence::MayBeRescued(Rescue::GrantElsewhere)))
        .only_warns_if(!is_fatal || may_have_grant || !disks.is_named);
}
