//! `workload-credentials`: an add-on or controller that calls AWS has no credentials.
//!
//! A service account can be annotated in ways that no input shows, so these are only warnings.

use model::{
    Addon, Caller, Cluster, Iam, Known, LOAD_BALANCER_CONTROLLER, NodePool, VPC_CNI, Workload,
    all_hold, any_holds, negated,
};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::roles::credentials::{has_addon, has_only, has_own_credentials, reaches_metadata};
use crate::roles::uses::{RoleUser, uses_irsa};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "workload-credentials",
        highest_severity: Severity::Warning,
        meaning: "An add-on or controller that calls AWS has no credentials.",
    },
    run,
};

const QUESTION: &str = "the add-ons and controllers that call AWS have credentials";
const AGENT: &str = "eks-pod-identity-agent";

fn run(context: &Context<'_>, findings: &mut Findings) {
    let iam: &Iam = &context.after.iam;
    // The inputs show only a part of the nodes and add-ons of a cluster that is made elsewhere.
    for cluster in
        (context.after.clusters.values()).filter(|cluster| !cluster.is_managed_elsewhere())
    {
        let may_call_aws =
            |name: &str| Workload::of_eks_addon(name).is_some_and(|own| own != VPC_CNI);
        let unknown_addons = (cluster.addons.unknown.iter())
            .filter(|addon| addon.name.as_deref().is_none_or(may_call_aws))
            .map(|addon| &addon.unknown);
        for unknown in unknown_addons.chain(&cluster.pod_identities.unknown) {
            findings.add_unknown(unknown, &Subject::of(&cluster.provenance), QUESTION);
        }
        let unplaced: Known<bool> = (context.after.pools_without_cluster.first())
            .map_or(Ok(false), |(_, unknown)| Err(unknown.clone()));
        for addon in &cluster.addons.known {
            if let Some(workload) = Workload::of(addon).filter(|own| *own != VPC_CNI) {
                check_workload(cluster, iam, (addon, &workload), &unplaced, findings);
            }
        }
        check_agent(cluster, findings);
        check_oidc_provider(cluster, iam, findings);
    }
}

/// `has_other_nodes` is about the pools whose cluster is not known.
fn check_workload(
    cluster: &Cluster,
    iam: &Iam,
    (addon, workload): (&Addon, &Workload),
    has_other_nodes: &Known<bool>,
    findings: &mut Findings,
) {
    let subject = Subject::of(&addon.provenance);
    let reaches = |pool: &NodePool| reaches_metadata(pool, &addon.settings.uses_host_network);
    let on_no_node = |test: &dyn Fn(&NodePool) -> Known<bool>| -> Known<bool> {
        has_other_nodes.clone()?;
        all_hold([
            has_only(cluster, |_| true),
            negated(any_holds(cluster.pools().map(test))),
        ])
    };
    let has_no_credentials: Known<bool> = all_hold([
        negated(has_own_credentials(cluster, iam, workload)),
        on_no_node(&|pool| all_hold([reaches(pool), node_role_allows(pool, iam, workload)])),
    ]);
    if findings.known(&has_no_credentials, &subject, QUESTION) == Some(&true) {
        let message: String = format!(
            "eksward found no IAM role for {}, and its pods cannot use the role of their nodes.",
            workload.label
        );
        let advice: String = format!(
            "Give the service account {} an IAM role through Pod Identity or IRSA. Attach {} to that role.",
            workload.service_account, workload.policy
        );
        let why_not = |pool: &NodePool| match reaches(pool) {
            Ok(false) => Evidence::NoMetadataForPods(pool.to_string()),
            _ => Evidence::NodeRoleLacks {
                pool: pool.to_string(),
                actions: workload.actions,
            },
        };
        findings
            .add(subject.clone(), message, Fix::advice(advice))
            .because(cluster.pools().map(why_not));
    }
    let cannot_find_vpc: Known<bool> = all_hold([
        Ok(*workload == LOAD_BALANCER_CONTROLLER),
        negated(addon.settings.names_vpc.clone()),
        on_no_node(&reaches),
    ]);
    if findings.known(&cannot_find_vpc, &subject, QUESTION) == Some(&true) {
        let message = "The AWS Load Balancer Controller is not given its VPC's id, and cannot get the id from the instance metadata service. The controller will not start.";
        findings
            .add(
                subject,
                message,
                Fix::advice("Set vpcId and region in the chart's values."),
            )
            .because(
                cluster
                    .pools()
                    .map(|pool| Evidence::NoMetadataForPods(pool.to_string())),
            );
    }
}

fn node_role_allows(pool: &NodePool, iam: &Iam, workload: &Workload) -> Known<bool> {
    let role = RoleUser::Nodes(pool).role(iam)?;
    let allows = |action: &&str| Ok(iam.lack(role, &Caller::Controller, action)?.is_none());
    all_hold(workload.actions.iter().map(allows))
}

fn check_agent(cluster: &Cluster, findings: &mut Findings) {
    let identities = cluster.pod_identities.known.iter();
    let Some(subject) = Subject::of_each(identities.map(|identity| &identity.provenance)) else {
        return;
    };
    let has_no_auto_mode: Known<bool> = negated(cluster.auto_mode.has_compute.clone());
    // Karpenter itself may run on Fargate, and start nodes that no input shows.
    let has_only_fargate: Known<bool> = all_hold([
        has_no_auto_mode.clone(),
        has_only(cluster, NodePool::is_fargate),
        negated(has_addon(cluster, "karpenter")),
    ]);
    let has_no_agent: Known<bool> =
        all_hold([has_no_auto_mode, negated(has_addon(cluster, AGENT))]);
    if findings.known(&has_only_fargate, &subject, QUESTION) == Some(&true) {
        let message = "The cluster's only known nodes are Fargate profiles, and Pod Identity gives no credentials to pods on Fargate.";
        findings.add(
            subject,
            message,
            Fix::advice("Give those pods their IAM roles through IRSA."),
        );
    } else if findings.known(&has_no_agent, &subject, QUESTION) == Some(&true) {
        let message = "The cluster has Pod Identity associations, but eksward found no Pod Identity agent to give the pods their credentials.";
        findings.add(
            subject,
            message,
            Fix::advice(format!("Add the add-on {AGENT}.")),
        );
    }
}

/// Only a new cluster is certain not to have one from elsewhere.
fn check_oidc_provider(cluster: &Cluster, iam: &Iam, findings: &mut Findings) {
    let with_role =
        (cluster.addons.known.iter()).filter(|addon| uses_irsa(cluster, addon) == Ok(true));
    if cluster.is_new()
        && !iam.has_oidc_provider
        && let Some(subject) = Subject::of_each(with_role.map(|addon| &addon.provenance))
    {
        let message = "An add-on has a service_account_role_arn, but eksward found no IAM OIDC provider. The add-on needs that provider to assume the role.";
        let advice =
            "Add an aws_iam_openid_connect_provider for the cluster's issuer, or use Pod Identity.";
        findings.add(subject, message, Fix::advice(advice));
    }
}
