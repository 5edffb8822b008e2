//! `auth-mode-step`: the authentication mode moves only forward, one step at a time.

use model::{AccessConfig, AuthMode, Manager};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix};
use crate::finding::id::{FindingId, Severity};
use crate::refusals::{Refusals, cluster};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "auth-mode-step",
        highest_severity: Severity::Error,
        meaning: "EKS refuses this change of authentication mode.",
    },
    run,
};

const QUESTION: &str = "EKS accepts the authentication mode";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        // eksward's own resources take the steps one by one, and refuse the way back themselves.
        let is_sent_as_written: bool = cluster.cluster.manager == Manager::AwsProvider
            && !cluster.cluster.access.is_mode_raised_by_set;
        match cluster.earlier {
            None if cluster.cluster.is_new() => check_creation(cluster, findings),
            Some(earlier) if is_sent_as_written => {
                check_step(cluster, &earlier.cluster.access, findings)
            }
            _ => {}
        }
    }
}

fn check_creation(context: &ClusterContext<'_>, findings: &mut Findings) {
    let access: &AccessConfig = &context.cluster.access;
    let refusals: Refusals = cluster::of_creator(&access.mode, &access.creator_is_admin);
    for refusal in refusals.found {
        let fix = Fix::edit(
            refusal.advice,
            Edit::set_authentication_mode(context.cluster, AuthMode::Api),
        );
        findings.add(context.subject(), refusal.cause, fix);
    }
    let name: &str = match access.mode {
        Ok(_) => "bootstrap_cluster_creator_admin_permissions",
        Err(_) => "authentication_mode",
    };
    for unknown in refusals.unknown {
        findings.add_undetermined(
            context.subject(),
            QUESTION,
            [Evidence::UnknownSetting { name, unknown }],
        );
    }
}

fn check_step(context: &ClusterContext<'_>, earlier: &AccessConfig, findings: &mut Findings) {
    let (from, to): (AuthMode, AuthMode) = match (&earlier.mode, &context.cluster.access.mode) {
        (Ok(from), Ok(to)) => (*from, *to),
        (_, Err(unknown)) | (Err(unknown), _) => {
            let lacking = Evidence::UnknownSetting {
                name: "authentication_mode",
                unknown: unknown.clone(),
            };
            return findings.add_undetermined(context.subject(), QUESTION, [lacking]);
        }
    };
    let fix: Fix = match from.steps_to(to)[..] {
        [next, _] => Fix::edit(
            "Change to API_AND_CONFIG_MAP now, and create the access entries. Change to API in a later apply.",
            Edit::set_authentication_mode(context.cluster, next),
        ),
        [] if to < from => Fix::edit(
            "Keep the current mode. EKS cannot go back to an earlier mode.",
            Edit::set_authentication_mode(context.cluster, from),
        ),
        _ => return,
    };
    findings
        .add(
            context.subject(),
            format!("EKS refuses to change the authentication mode from {from} to {to}."),
            fix,
        )
        .because([Evidence::AwsRule(
            "EKS allows only two changes: from CONFIG_MAP to API_AND_CONFIG_MAP, and from API_AND_CONFIG_MAP to API.",
        )]);
}
