//! `node-not-admitted`: a node role has neither an access entry nor an aws-auth mapping.
//!
//! `access-loss` reports running nodes from which a plan takes that away.

use std::collections::BTreeMap;

use model::{
    AccessConfig, AuthMode, Caller, Effect, EffectiveAccess, Grant, InputKind, KARPENTER, Known,
    Manager, NodeKind, NodePool, Origin, PrincipalKey, PrincipalRef, Provenance, Role, Section,
    Unknown, all_hold, any_holds, negated,
};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::{Evidence, Rescue};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::roles::credentials::installer;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "node-not-admitted",
        highest_severity: Severity::Error,
        meaning: "A node role has neither an access entry nor an aws-auth mapping.",
    },
    run,
};

const ADD_ENTRY: &str =
    "Give the role an access entry of type EC2_LINUX, or EC2_WINDOWS for Windows.";
const QUESTION: &str = "the IAM role of the nodes is allowed to join the cluster";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for (pool, unknown) in &context.after.pools_without_cluster {
        if (context.clusters.iter()).any(|cluster| must_be_declared(cluster, pool)) {
            findings.add_undetermined(
                Subject::of(&pool.provenance),
                QUESTION,
                [Evidence::UnknownCluster(unknown.clone())],
            );
        }
    }
    // A cluster that is made elsewhere probably gets its entries there.
    for cluster in (context.clusters.iter()).filter(|own| !own.cluster.is_managed_elsewhere()) {
        if writer_of_roles(&cluster.cluster.access).is_some() {
            findings.known(&cluster.cluster.access.mode, &cluster.subject(), QUESTION);
        }
        let mut by_role: BTreeMap<PrincipalKey, (&PrincipalRef, Vec<&NodePool>)> = BTreeMap::new();
        for pool in cluster
            .cluster
            .pools()
            .filter(|pool| must_be_declared(cluster, pool))
        {
            if let Some(role) = findings.known(&pool.role, &Subject::of(&pool.provenance), QUESTION)
            {
                by_role
                    .entry(role.key())
                    .or_insert((role, Vec::new()))
                    .1
                    .push(pool);
            }
        }
        for (role, pools) in by_role.into_values() {
            check_role(cluster, role, &pools, findings);
        }
    }
    check_karpenter(context, findings);
}

/// EKS admits the nodes that it manages. But without access entries it does that in aws-auth, and a
/// resource that writes `mapRoles` takes its row out again.
fn must_be_declared(context: &ClusterContext<'_>, pool: &NodePool) -> bool {
    let access: &AccessConfig = &context.cluster.access;
    pool.kind == NodeKind::AutoScalingGroup
        || (pool.kind.gets_entry_from_eks()
            && access.mode == Ok(AuthMode::ConfigMap)
            && writer_of_roles(access).is_some())
}

fn writer_of_roles(access: &AccessConfig) -> Option<&Provenance> {
    (access.aws_auth_sources.get(&Section::Roles)).filter(|source| source.input != InputKind::Live)
}

fn grant_of<'a>(access: &'a EffectiveAccess, role: &PrincipalRef) -> Option<&'a Grant> {
    access
        .grants
        .iter()
        .find(|grant| grant.principal.is_same_as(role))
}

/// A mapping with an unusual username may still serve, so its group decides.
fn is_for_nodes(grant: &Grant) -> bool {
    grant.kind.is_node() || grant.groups.contains("system:nodes")
}

fn is_admitted(context: &ClusterContext<'_>, role: &PrincipalRef) -> Known<bool> {
    let access: &AccessConfig = &context.cluster.access;
    let grant: Option<&Grant> = grant_of(&context.access.effective_after, role);
    let is_mapped_by_eks: Known<bool> = any_holds(
        (context.cluster.pools())
            .filter(|pool| pool.kind.gets_entry_from_eks() && !must_be_declared(context, pool))
            .map(|pool| pool.role.clone().map(|own| own.is_same_as(role))),
    );
    let in_unseen_aws_auth: Known<bool> = match (&access.mode, &access.aws_auth, grant) {
        (Ok(AuthMode::Api), ..) => Ok(false),
        (Err(unknown), ..) => Err(unknown.clone()),
        (_, Err(unknown), None) => Err(unknown.clone()),
        _ => Ok(false),
    };
    any_holds([
        Ok(grant.is_some_and(is_for_nodes)),
        (access.unknown_for(&role.key())).map_or(Ok(false), |unknown| Err(unknown.located())),
        in_unseen_aws_auth,
        is_mapped_by_eks,
    ])
}

fn check_role(
    context: &ClusterContext<'_>,
    role: &PrincipalRef,
    pools: &[&NodePool],
    findings: &mut Findings,
) {
    let access: &AccessConfig = &context.cluster.access;
    let is_any_new: bool = pools.iter().any(|pool| pool.is_new);
    let was_admitted: bool =
        grant_of(&context.access.effective_before, role).is_some_and(is_for_nodes);
    let Some(subject) =
        Subject::of_parts([pools.iter().map(|pool| pool.provenance.clone()).collect()])
    else {
        return;
    };
    match is_admitted(context, role) {
        Ok(true) => return,
        _ if was_admitted && pools.iter().any(|pool| !pool.is_new) => return,
        Err(unknown) if unknown.is_missing_from_input() && !is_any_new => return,
        Err(unknown) => {
            let supply = (access.aws_auth.as_ref().err() == Some(&unknown)
                && unknown.is_missing_from_input())
            .then_some(Evidence::SupplyAwsAuth);
            let lacking = [Evidence::Unknown(unknown)].into_iter().chain(supply);
            return findings.add_undetermined(subject, QUESTION, lacking);
        }
        Ok(false) => {}
    }
    let grant: Option<&Grant> = grant_of(&context.access.effective_after, role);
    let mut evidence: Vec<Evidence> = near_misses(access, role);
    evidence.extend(grant.map(|grant| match grant.origin {
        Origin::Entry => Evidence::Entry {
            kind: grant.kind,
            principal: role.to_string(),
        },
        _ => Evidence::AwsRule(
            "The role's aws-auth mapping lacks the Kubernetes group system:nodes.",
        ),
    }));
    // No other stack can add a second entry, or a row to a section that a resource here overwrites.
    let is_certain: bool = grant.is_some_and(|grant| grant.origin == Origin::Entry)
        || context.cluster.manager == Manager::Live
        || (access.mode == Ok(AuthMode::ConfigMap)
            && writer_of_roles(access).is_some()
            && pools
                .iter()
                .any(|pool| pool.kind == NodeKind::AutoScalingGroup));
    if !is_certain
        && pools
            .iter()
            .all(|pool| pool.kind == NodeKind::AutoScalingGroup)
    {
        evidence.push(Evidence::MayBeRescued(Rescue::EntryElsewhere));
    }
    let message: String = format!(
        "Cluster {} does not accept {role} as a node role, so {} cannot join the cluster.",
        context.cluster.label(),
        listed(pools, NAMES_IN_A_SENTENCE)
    );
    findings
        .add(subject, message, fix(access))
        .because(evidence)
        .only_warns_if(!is_certain);
}

/// The rows that were meant for the role, and match nobody.
fn near_misses(access: &AccessConfig, role: &PrincipalRef) -> Vec<Evidence> {
    let Ok(aws_auth) = &access.aws_auth else {
        return Vec::new();
    };
    let has_its_name = |subject: &str| subject.rsplit('/').next() == role.name();
    let written = aws_auth.rows().filter_map(|(row, effect)| match effect {
        Effect::Inert(reason) if has_its_name(&row.subject) => Some(Evidence::RowHasNoEffect {
            place: row.place(),
            reason: reason.clone(),
        }),
        _ => None,
    });
    let planned = (aws_auth.planned_rows().iter())
        .filter(|row| row.has_path && row.principal.as_ref() == Ok(role))
        .map(|row| Evidence::RowHasPath(row.place));
    written.chain(planned).collect()
}

fn fix(access: &AccessConfig) -> Fix {
    Fix::advice(match access.mode {
        Ok(AuthMode::ConfigMap) => {
            "Add the role to mapRoles, without its path, with the username system:node:{{EC2PrivateDNSName}} and the groups system:bootstrappers and system:nodes."
        }
        _ => ADD_ENTRY,
    })
}

/// Karpenter's node classes are not in a plan, so its nodes' role is known only by its looks.
fn check_karpenter(context: &Context<'_>, findings: &mut Findings) {
    let iam = &context.after.iam;
    let clusters: &[ClusterContext<'_>] = &context.clusters;
    if clusters
        .iter()
        .all(|own| own.cluster.is_managed_elsewhere())
    {
        return;
    }
    let has_karpenter: bool =
        (clusters.iter()).any(|own| installer(own.cluster, &KARPENTER).is_some());
    let is_of_a_pool = |role: &Role| {
        any_holds(context.all_pools().map(|pool| match &pool.role {
            Err(unknown) if unknown.is_missing_from_input() => Ok(false),
            own => own.clone().map(|own| own.is_same_as(&role.principal)),
        }))
    };
    for role in iam.roles.values() {
        let mut names = role
            .principal
            .name()
            .into_iter()
            .chain([role.provenance.address.as_str()]);
        if !has_karpenter && !names.any(|name| name.to_lowercase().contains("karpenter")) {
            continue;
        }
        let allows = |action: &str| Ok(iam.lack(role, &Caller::Role, action)?.is_none());
        let trusts_ec2: Known<bool> =
            (role.trust.as_ref().map_err(Unknown::clone)).and_then(|trust| {
                trust
                    .decide(&Caller::Service("ec2"), "sts:AssumeRole")
                    .is_allowed()
            });
        let is_left_out: Known<bool> = all_hold([
            trusts_ec2,
            allows("ecr:BatchGetImage"),
            allows("eks:DescribeCluster"),
            negated(is_of_a_pool(role)),
            negated(any_holds(
                clusters.iter().map(|own| is_admitted(own, &role.principal)),
            )),
        ]);
        let subject = Subject::of(&role.provenance);
        if findings.known(&is_left_out, &subject, QUESTION) == Some(&true) {
            let message: String = format!(
                "{} looks like the role of Karpenter's nodes, but no known cluster accepts it as a node role. Nodes with this role would never join.",
                role.provenance.address
            );
            let rows =
                (clusters.iter()).flat_map(|own| near_misses(&own.cluster.access, &role.principal));
            findings
                .add(subject, message, Fix::advice(ADD_ENTRY))
                .because(rows)
                .only_warns_if(true);
        }
    }
}
