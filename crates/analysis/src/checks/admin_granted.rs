//! `admin-granted`: the plan makes a new administrator of a cluster that exists.

use std::collections::BTreeMap;

use model::{AccessConfig, Origin, PrincipalRef, Provenance, Right, UnknownPart};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::access::diff::PrincipalChange;
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "admin-granted",
        highest_severity: Severity::Note,
        meaning: "The plan makes a new administrator.",
    },
    run,
};

const QUESTION: &str = "the plan makes a new administrator";

/// Every administrator of a new cluster is new, and the table of access lists them.
fn run(context: &Context<'_>, findings: &mut Findings) {
    let is_plan: bool = context.before.is_some();
    for cluster in (context.clusters.iter()).filter(|own| is_plan && !own.cluster.is_new()) {
        let access: &AccessConfig = &cluster.cluster.access;
        let was_unknown = cluster
            .earlier
            .map_or(&[][..], |earlier| &earlier.cluster.access.entries.unknown);
        for unknown in &access.entries.unknown {
            if unknown.may_make_admin
                && unknown.part != UnknownPart::InForce
                && !was_unknown
                    .iter()
                    .any(|old| old.provenance.address == unknown.provenance.address)
            {
                findings.add_undetermined(
                    Subject::of(&unknown.provenance),
                    QUESTION,
                    [Evidence::Unknown(unknown.unknown.clone())],
                );
            }
        }
        let mut by_resource: BTreeMap<&Provenance, Vec<&PrincipalRef>> = BTreeMap::new();
        for change in &cluster.access_changes {
            // A cluster that the inputs name only after the plan has nothing to compare with.
            let rights = if cluster.earlier.is_some() {
                &change.gains
            } else {
                &change.has
            };
            if rights.contains(&Right::Administrator) {
                by_resource
                    .entry(granting_resource(cluster, change))
                    .or_default()
                    .push(&change.principal);
            }
        }
        for (resource, principals) in by_resource {
            let message: String = format!(
                "The plan lets {} do anything in cluster {}.",
                listed(principals, NAMES_IN_A_SENTENCE),
                cluster.cluster.label()
            );
            let advice = "If that is intended, there is nothing to do. Otherwise use a narrower access policy, or limit the policy to namespaces.";
            findings.add(Subject::of(resource), message, Fix::advice(advice));
        }
    }
}

fn granting_resource<'a>(context: &ClusterContext<'a>, change: &PrincipalChange) -> &'a Provenance {
    let access: &AccessConfig = &context.cluster.access;
    let mut grants = context.access.effective_after.grants.iter();
    let grant = grants.find(|grant| grant.principal.key() == change.principal.key());
    if let Some(name) = grant.and_then(|grant| grant.admin_binding.as_ref())
        && let Some(binding) = access.rbac.bindings.get(name)
        && context
            .earlier
            .is_some_and(|earlier| earlier.cluster.access.rbac.bindings.get(name) != Some(binding))
    {
        return &binding.provenance;
    }
    let found: Option<&Provenance> = match change.origin {
        Origin::Entry => {
            let mut associations = access.new_associations.iter();
            let association = associations.find(|new| new.principal.is_same_as(&change.principal));
            let entry = access.entries.known.get(&change.principal.key());
            (association.map(|new| &new.provenance)).or(entry.map(|record| &record.provenance))
        }
        Origin::AwsAuth { .. } => access.aws_auth_source_of(&change.principal),
        Origin::Creator => None,
    };
    found.unwrap_or(&context.cluster.provenance)
}
