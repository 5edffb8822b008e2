//! `cluster-replaced`: the plan destroys a cluster and creates it again.

use model::{Lifecycle, ReplacementCause};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "cluster-replaced",
        highest_severity: Severity::Error,
        meaning: "The plan destroys the cluster and creates it again.",
    },
    run,
};

const ADVICE: &str = "Undo the change that forces the replacement. If an argument matters only at \
                      creation, list it in ignore_changes. If the resource has a new address, add \
                      a moved block. If the resource is tainted, run untaint.";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for (id, cluster) in &context.after.clusters {
        let Lifecycle::Replaced(replacement) = &cluster.lifecycle else {
            continue;
        };
        let subject = Subject::of(&cluster.provenance)
            .affecting(cluster.pools().map(|pool| &pool.provenance));
        // The change that forces the replacement may be one of the name.
        let old = context
            .before
            .and_then(|before| before.clusters.get(id))
            .unwrap_or(cluster);
        let message = format!(
            "The plan destroys cluster {} with everything in it, and creates it again.",
            old.label()
        );
        let argument: Option<String> = replacement.causes.iter().find_map(|cause| match cause {
            ReplacementCause::Argument(path) => Some(path.clone()),
            ReplacementCause::Engine(_) | ReplacementCause::NewAddress(_) => None,
        });
        let finding = findings.add(subject, message, Fix::advice(ADVICE));
        finding.argument = argument;
        finding
            .because(
                replacement
                    .causes
                    .iter()
                    .cloned()
                    .map(Evidence::Replacement),
            )
            .only_warns_if(replacement.is_allowed != Ok(false));
    }
}
