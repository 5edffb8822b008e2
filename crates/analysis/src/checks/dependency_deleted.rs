//! `dependency-deleted`: the plan deletes a subnet, security group or role that a remaining cluster uses.

use std::collections::{BTreeMap, BTreeSet};

use model::{IamChange, Inventory, Known, NodeKind, Placement, PrincipalRef, Provenance};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::roles::uses::{RoleUser, role_users};
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "dependency-deleted",
        highest_severity: Severity::Error,
        meaning: "The plan deletes a subnet, security group or role that a remaining cluster uses.",
    },
    run,
};

const QUESTION: &str = "the plan deletes something that a cluster still uses";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Subnet,
    SecurityGroup,
    Role,
}

/// Who uses each object that the plan deletes.
type Users<'a> = BTreeMap<(&'a Provenance, Kind), BTreeMap<&'a Provenance, String>>;

fn run(context: &Context<'_>, findings: &mut Findings) {
    let Some(before) = context.before else {
        return;
    };
    let after: &Inventory = context.after;
    let mut users: Users<'_> = BTreeMap::new();
    let mut add = |user: RoleUser<'_>, own, (kind, deleted): (Kind, Known<Vec<_>>)| {
        for object in findings
            .known(&deleted, &Subject::of(own), QUESTION)
            .into_iter()
            .flatten()
        {
            users
                .entry((*object, kind))
                .or_default()
                .insert(own, user.to_string());
        }
    };
    let control_planes = after
        .clusters
        .values()
        .map(|own| (RoleUser::ControlPlane(own), own.control_plane()));
    // Pods on secondary interfaces belong to nodes that are listed too.
    let pools = (context
        .all_pools()
        .filter(|pool| pool.kind != NodeKind::Pods))
    .map(|pool| (RoleUser::Nodes(pool), pool.placement.clone()));
    for (user, placement) in control_planes.chain(pools) {
        for deleted in deleted_parts(before, after, &placement) {
            add(user, user.provenance(), deleted);
        }
    }
    let unplaced = after
        .pools_without_cluster
        .iter()
        .map(|(pool, _)| RoleUser::Nodes(pool));
    for user in after.clusters.values().flat_map(role_users).chain(unplaced) {
        add(
            user,
            user.provenance(),
            (Kind::Role, deleted_role(after, user.principal())),
        );
    }
    for ((object, kind), users) in users {
        let harm: &str = match kind {
            Kind::Subnet => {
                "EC2 refuses to delete a subnet that is in use. If EC2 does delete the subnet, later updates and new nodes will not work."
            }
            Kind::SecurityGroup => {
                "EC2 refuses to delete a security group that is attached to a network interface. If EC2 does delete the security group, later updates and new nodes will not work."
            }
            Kind::Role => "Whatever depends on that role stops working.",
        };
        let message: String = format!(
            "The plan deletes {}, which is still used by {}. {harm}",
            object.address,
            listed(users.values(), NAMES_IN_A_SENTENCE)
        );
        let fix = Fix::advice(
            "Stop using the resource in an earlier apply. If only its address changes, add a moved block.",
        );
        findings.add(
            Subject::of(object).affecting(users.into_keys()),
            message,
            fix,
        );
    }
}

fn deleted_parts<'a>(
    before: &'a Inventory,
    after: &Inventory,
    placement: &Placement,
) -> [(Kind, Known<Vec<&'a Provenance>>); 2] {
    fn among<'a, Id: Ord>(
        used: &Known<BTreeSet<Id>>,
        deleted: BTreeMap<Id, &'a Provenance>,
    ) -> Known<Vec<&'a Provenance>> {
        if deleted.is_empty() {
            return Ok(Vec::new());
        }
        let used = used.as_ref().map_err(Clone::clone)?.iter();
        Ok(used.filter_map(|id| deleted.get(id).copied()).collect())
    }
    let ids = || after.network.deleted.keys().cloned();
    let subnets = (ids().map(model::SubnetId))
        .filter_map(|id| Some((id.clone(), &before.network.subnets.get(&id)?.provenance)));
    let groups = (ids().map(model::SecurityGroupId)).filter_map(|id| {
        Some((
            id.clone(),
            &before.network.security_groups.get(&id)?.provenance,
        ))
    });
    [
        (Kind::Subnet, among(&placement.subnets, subnets.collect())),
        (
            Kind::SecurityGroup,
            among(&placement.security_groups, groups.collect()),
        ),
    ]
}

fn deleted_role<'a>(
    after: &'a Inventory,
    role: Known<&PrincipalRef>,
) -> Known<Vec<&'a Provenance>> {
    let is_deleted = |(_, change): &&(Provenance, IamChange)| *change == IamChange::Deleted;
    if !after.iam_changes.values().any(|change| is_deleted(&change)) {
        return Ok(Vec::new());
    }
    let change = after.iam_changes.get(&role?.key()).filter(is_deleted);
    Ok(change.map(|(resource, _)| resource).into_iter().collect())
}
