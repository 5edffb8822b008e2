//! `ignored-input`: a module drops a key of a rule or an access entry.

use model::DroppedKey;

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "ignored-input",
        highest_severity: Severity::Error,
        meaning: "A module drops a key of a rule or an access entry.",
    },
    run,
};

/// Dropping one of these changes neither traffic nor access.
const HARMLESS: [&str; 4] = ["comment", "description", "name", "tags"];

fn run(context: &Context<'_>, findings: &mut Findings) {
    for DroppedKey {
        provenance,
        module,
        input,
        key,
        accepted,
        likely,
    } in &context.after.requests.dropped_keys
    {
        let module: &str = if module.is_empty() {
            "The root module"
        } else {
            module
        };
        let message =
            format!("{module} drops the key {key:?} of {input}, so the key has no effect.");
        let advice: String = match likely {
            Some(likely) => {
                format!("Use {likely} instead, and check which type of value that key takes.")
            }
            None => "Remove the key, or use one of the keys that the module accepts.".to_owned(),
        };
        let is_harmless: bool = likely
            .iter()
            .chain([key])
            .any(|key| HARMLESS.contains(&key.as_str()));
        findings
            .add(Subject::of(provenance), message, Fix::advice(advice))
            .because((!accepted.is_empty()).then(|| Evidence::AcceptedKeys(accepted.clone())))
            .only_warns_if(is_harmless);
    }
}
