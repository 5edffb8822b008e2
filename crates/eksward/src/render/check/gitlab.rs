//! The findings as a GitLab Code Quality report, which a merge request shows beside its lines.

use analysis::{Finding, Severity};
use anyhow::Result;
use serde_json::{Value, json};

use super::outcome::Outcome;
use super::place::Place;
use crate::input::SourcePaths;
use crate::render::json::to_json;
use crate::render::text::printable;

pub fn render(outcome: &Outcome, files: &SourcePaths) -> Result<String> {
    let findings = outcome.report.findings.iter();
    to_json(&Vec::from_iter(findings.map(|one| issue(one, files))))
}

fn issue(finding: &Finding, files: &SourcePaths) -> Value {
    let address: &str = finding.subject.address();
    // GitLab drops an issue that has no path, and a live cluster has no file.
    let (path, line): (String, usize) = match Place::of(&finding.subject.provenance, files) {
        Some(place) => (place.path(), place.line()),
        None => (address.to_owned(), 1),
    };
    json!({
        "check_name": finding.id.name,
        "description": printable(&format!("{address}: {} Remedy: {}", finding.message, finding.fix.without_code())),
        "fingerprint": finding.fingerprint(),
        "severity": match finding.severity {
            Severity::Error => "critical",
            Severity::Warning => "minor",
            Severity::Note => "info",
        },
        "location": { "path": path, "lines": { "begin": line } },
    })
}
