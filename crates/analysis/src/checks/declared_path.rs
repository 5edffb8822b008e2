//! `declared-path`: a path in `eksward.toml` is not as declared.

use std::collections::BTreeSet;

use model::{Cluster, InputKind, Invalid, Inventory, Provenance, Traffic, Verdict};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::evidence::{Evidence, MAX_EVIDENCE, at_most};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::paths::explanation::ExplainedHop;
use crate::paths::query::{Answer, PairResult, ReachQuery};
use crate::settings::DeclaredPath;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "declared-path",
        highest_severity: Severity::Error,
        meaning: "A path in eksward.toml is not as declared.",
    },
    run,
};

fn run(context: &Context<'_>, findings: &mut Findings) {
    for declared in &context.settings.paths {
        let query = ReachQuery {
            from: &declared.from,
            to: &declared.to,
            protocol: declared.protocol,
            port: declared.port,
        };
        let answers: Vec<Result<Answer, Invalid>> =
            answer_for_each_cluster(&query, declared, context.after);
        let pairs: Vec<&PairResult> = answers
            .iter()
            .flatten()
            .flat_map(|answer| &answer.pairs)
            .collect();
        match answers.iter().find_map(|answer| answer.as_ref().err()) {
            Some(invalid) if pairs.is_empty() => {
                let earlier = context
                    .before
                    .map(|before| answer_for_each_cluster(&query, declared, before));
                let had_both_ends: bool = earlier.iter().flatten().any(Result::is_ok);
                report_missing_end(declared, invalid, had_both_ends, findings);
            }
            _ => report(declared, &pairs, findings),
        }
    }
}

/// Without a `cluster`, a name such as `nodes` stands for those of every cluster that has them.
fn answer_for_each_cluster(
    query: &ReachQuery<'_>,
    declared: &DeclaredPath,
    inventory: &Inventory,
) -> Vec<Result<Answer, Invalid>> {
    let is_meant = |cluster: &&Cluster| {
        declared
            .cluster
            .as_ref()
            .is_none_or(|name| cluster.is_called(name))
    };
    let clusters: Vec<&Cluster> = inventory.clusters.values().filter(is_meant).collect();
    match &declared.cluster {
        Some(name) if clusters.is_empty() => {
            vec![Err(Invalid(format!("eksward found no cluster {name:?}")))]
        }
        _ if clusters.is_empty() || !query.names_a_cluster() => {
            vec![query.answer_among(inventory, Vec::new())]
        }
        _ => (clusters
            .into_iter()
            .map(|cluster| query.answer_among(inventory, vec![cluster])))
        .collect(),
    }
}

fn report(declared: &DeclaredPath, pairs: &[&PairResult], findings: &mut Findings) {
    let with = |verdict: Verdict| -> Vec<&PairResult> {
        pairs
            .iter()
            .copied()
            .filter(|pair| pair.verdict == verdict)
            .collect()
    };
    let (expected, opposite, advice) = if declared.is_allowed {
        (
            Verdict::Allowed,
            Verdict::Blocked,
            "Change the rule or route that blocks the traffic, or change the path in eksward.toml.",
        )
    } else {
        (
            Verdict::Blocked,
            Verdict::Allowed,
            "Remove a rule that allows the traffic, or change the path in eksward.toml.",
        )
    };
    let wrong: Vec<&PairResult> = with(opposite);
    if !wrong.is_empty() {
        let message: String = format!(
            "eksward.toml declares that {} is {}, but it is {}.",
            describe(declared),
            expected.name(),
            opposite.name()
        );
        // Routes decide whether the internet reaches anything at all.
        let rests_on_missing_layer = |pair: &&PairResult| {
            opposite == Verdict::Allowed
                && [&declared.from, &declared.to].contains(&&"internet".to_owned())
                && pair.hops.iter().any(|hop| hop.verdict.is_none())
        };
        findings
            .add(subject(declared, &wrong), message, Fix::advice(advice))
            .because(at_most(MAX_EVIDENCE, evidence(&wrong)))
            .only_warns_if(wrong.iter().all(rests_on_missing_layer));
    }
    let in_doubt: Vec<&PairResult> = with(Verdict::Undetermined);
    if !in_doubt.is_empty() {
        let question: String = format!("{} is {}", describe(declared), expected.name());
        findings.add_undetermined(subject(declared, &in_doubt), question, evidence(&in_doubt));
    }
}

/// A name that means nothing may be misspelt, or be for another stack that shares the settings.
fn report_missing_end(
    declared: &DeclaredPath,
    invalid: &Invalid,
    had_both_ends: bool,
    findings: &mut Findings,
) {
    let subject = Subject::of(&declaration(declared));
    if !had_both_ends {
        let message: String = format!(
            "eksward.toml declares {}, which eksward cannot check: {invalid}.",
            describe(declared)
        );
        let fix =
            Fix::advice("Correct the name, or also pass the plan or state that has the resource.");
        findings.add(subject, message, fix).only_warns_if(true);
    } else if declared.is_allowed {
        let message: String = format!(
            "eksward.toml declares that {} is allowed, but the plan removes the source or the destination.",
            describe(declared)
        );
        findings.add(
            subject,
            message,
            Fix::advice("If that is intended, remove the path from eksward.toml."),
        );
    }
}

fn describe(declared: &DeclaredPath) -> String {
    let traffic = Traffic::port(declared.protocol, declared.port);
    format!("{traffic} from {} to {}", declared.from, declared.to)
}

fn declaration(declared: &DeclaredPath) -> Provenance {
    Provenance::new(
        InputKind::Assumption,
        format!("path {}", describe(declared)),
    )
}

fn subject(declared: &DeclaredPath, pairs: &[&PairResult]) -> Subject {
    Subject::of(&declaration(declared)).affecting(pairs.iter().flat_map(|pair| &pair.resources))
}

fn evidence(pairs: &[&PairResult]) -> BTreeSet<Evidence> {
    let deciding = |pair: &&PairResult| {
        let has_verdict = |hop: &&ExplainedHop| hop.verdict.is_none_or(|own| own == pair.verdict);
        (pair
            .hops
            .iter()
            .filter(has_verdict)
            .flat_map(|hop| hop.evidence.clone()))
        .collect::<Vec<Evidence>>()
    };
    pairs.iter().flat_map(deciding).collect()
}
