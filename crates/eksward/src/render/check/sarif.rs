//! The report as SARIF 2.1.0, for code scanning.

use analysis::{Finding, FindingId, Undetermined};
use anyhow::Result;
use model::{Provenance, SourceSpan};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::outcome::{Appendix, Outcome, details};
use super::place::Place;
use crate::input::SourcePaths;
use crate::render::json::to_json;
use crate::render::text::{printable, printable_lines};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn render(outcome: &Outcome, files: &SourcePaths) -> Result<String> {
    let findings = outcome.report.findings.iter().map(|it| finding(it, files));
    let open = outcome
        .report
        .undetermined
        .iter()
        .map(|it| undetermined(it, files));
    // As a result, a suppressed finding would still raise an alert in a viewer that ignores `suppressions`.
    let [suppressed, unused] = outcome.suppressions();
    let remarks = [
        ("error", outcome.unread()),
        ("note", suppressed),
        ("warning", unused),
        ("warning", outcome.notes()),
        ("note", outcome.path_changes()),
        ("note", outcome.coverage()),
        ("note", outcome.assumptions()),
    ];
    let notifications: Vec<Value> = remarks
        .iter()
        .flat_map(|(level, it)| notifications(level, it))
        .collect();
    let rules: Vec<Value> = FindingId::all().map(rule).collect();
    to_json(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "eksward", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": outcome.unread_count() == 0, "toolExecutionNotifications": notifications }],
            "columnKind": "unicodeCodePoints",
            "results": findings.chain(open).collect::<Vec<_>>(),
        }],
    }))
}

/// In a message, single braces are placeholders and `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({ "text": printable_lines(text).replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

fn rule(id: FindingId) -> Value {
    json!({
        "id": id.name,
        "shortDescription": message(id.meaning),
        "fullDescription": message(id.meaning),
        "help": message(&format!("{} Run `eksward explain {id}` for more.", id.meaning)),
        "defaultConfiguration": { "level": id.highest_severity.name() },
    })
}

fn finding(finding: &Finding, files: &SourcePaths) -> Value {
    let evidence: String = details(finding)
        .iter()
        .map(|it| format!("\n- {}", printable(it)))
        .collect();
    let (address, what) = (
        printable(finding.subject.address()),
        printable(&finding.message),
    );
    json!({
        "ruleId": finding.id.name,
        "level": finding.severity.name(),
        "message": message(&format!("{address}: {what}{evidence}\n\nRemedy: {}", finding.fix.remedy())),
        "locations": [location(&finding.subject.provenance, files)],
        "relatedLocations": related_locations(&finding.subject.provenance, files),
        "partialFingerprints": { "eksward/v1": finding.fingerprint() },
    })
}

/// The kind `open` is SARIF's word for too little information to decide.
fn undetermined(item: &Undetermined, files: &SourcePaths) -> Value {
    json!({
        "ruleId": item.id.name,
        "kind": "open",
        "level": "none",
        "message": message(&printable(&format!("Undetermined for {}: {}", item.subject.address(), item.reason()))),
        "locations": [location(&item.subject.provenance, files)],
        "relatedLocations": related_locations(&item.subject.provenance, files),
    })
}

fn notifications<'a>(level: &'a str, appendix: &'a Appendix) -> impl Iterator<Item = Value> + 'a {
    appendix.items.iter().map(move |(subject, sentence)| {
        let heading = format!("{} {subject}", appendix.title);
        json!({ "level": level, "message": message(&printable(&format!("{}: {sentence}", heading.trim_end()))) })
    })
}

fn location(resource: &Provenance, files: &SourcePaths) -> Value {
    let mut location = json!({ "logicalLocations": [{ "fullyQualifiedName": resource.address, "kind": "resource" }] });
    if let Some(place) = Place::of(resource, files) {
        location["physicalLocation"] = physical_location(&place);
    }
    location
}

fn related_locations(resource: &Provenance, files: &SourcePaths) -> Vec<Value> {
    let inner: Option<&SourceSpan> = resource.location.as_ref().and_then(SourceSpan::in_module);
    Vec::from_iter(inner.map(|span| {
        json!({
            "message": message("The resource inside the module"),
            "physicalLocation": physical_location(&Place::of_span(span, files)),
        })
    }))
}

fn physical_location(place: &Place<'_>) -> Value {
    let region: Value = match place.span {
        Some(span) => json!({
            "startLine": span.start.line,
            "startColumn": span.start.column,
            "endLine": span.end.line,
            "endColumn": span.end.column,
        }),
        None => json!({ "startLine": 1 }),
    };
    let path: String = place.path();
    let scheme: &str = match (place.file.is_absolute(), path.starts_with('/')) {
        (false, _) => "",
        (true, true) => "file://",
        // It starts with a drive's letter.
        (true, false) => "file:///",
    };
    let path = percent_encode(path.as_bytes(), RESERVED);
    json!({ "artifactLocation": { "uri": format!("{scheme}{path}") }, "region": region })
}
