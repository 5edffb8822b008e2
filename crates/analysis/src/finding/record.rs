//! What a check concludes: a finding, or that it could not decide.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::evidence::Evidence;
use super::fix::Fix;
use super::id::{FindingId, Severity};
use super::subject::Subject;

/// It holds names from the inputs as they are, and never a sensitive value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub id: FindingId,
    pub severity: Severity,
    pub subject: Subject,
    /// The path of the subject's argument that caused it, such as `vpc_config.subnet_ids`, if a single one did.
    pub argument: Option<String>,
    /// What is wrong and what follows from it, in the check's own words.
    pub message: String,
    pub evidence: Vec<Evidence>,
    pub fix: Fix,
    /// Whether another finding in the report has the same id and address.
    pub has_namesake: bool,
}

/// A check that could be neither passed nor failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Undetermined {
    pub id: FindingId,
    pub subject: Subject,
    /// What could not be decided, as a clause that can follow "whether".
    pub question: String,
    /// What was lacking.
    pub evidence: Vec<Evidence>,
}

pub(crate) fn mark_namesakes(findings: &mut [Finding]) {
    let key = |finding: &Finding| (finding.id, finding.subject.address().to_owned());
    let mut counts: BTreeMap<(FindingId, String), usize> = BTreeMap::new();
    for finding in findings.iter() {
        *counts.entry(key(finding)).or_default() += 1;
    }
    for finding in findings {
        finding.has_namesake = counts.get(&key(finding)) > Some(&1);
    }
}

impl Finding {
    /// Tells it from the others in a report. Code scanning remembers alerts by it, so the formula never changes.
    pub fn fingerprint(&self) -> String {
        let mut identity: Vec<String> =
            vec![self.id.to_string(), self.subject.address().to_owned()];
        // Numbering them instead would hand a dismissed alert to a new finding that sorts before it.
        if self.has_namesake {
            identity.push(self.message.clone());
            identity.extend(self.evidence.iter().map(ToString::to_string));
            identity.extend(self.subject.affects.iter().cloned());
        }
        hex::encode(&Sha256::digest(identity.join("\n"))[..16])
    }

    pub(crate) fn because(&mut self, evidence: impl IntoIterator<Item = Evidence>) -> &mut Self {
        self.evidence.extend(evidence);
        self
    }

    pub(crate) fn caused_by(&mut self, argument: &str) -> &mut Self {
        self.argument = Some(argument.to_owned());
        self
    }

    /// An error is for certain harm only.
    pub(crate) fn only_warns_if(&mut self, is_uncertain: bool) -> &mut Self {
        if is_uncertain {
            self.severity = self.severity.min(Severity::Warning);
        }
        self
    }
}
