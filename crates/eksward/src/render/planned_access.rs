//! `eksward access` on a plan or state: who has what afterwards, and who gains and loses.

use std::collections::BTreeSet;

use analysis::{AccessRow, ClusterReport, Report, Way, WhoCan};
use anyhow::Result;
use model::{ApiRequest, Inventory, Origin, Right};
use serde::Serialize;

use crate::render::json::to_json;
use crate::render::text::{printable, wrapped};
use crate::render::who_can::{self, Answer, AnswerV1, ways_text};

const NOT_SHOWN: &str = "Access that is granted outside this configuration is not shown. To see that access, run with --cluster NAME and no plan or state.";

pub struct PlannedAccess<'a> {
    report: &'a Report,
    clusters: Vec<ClusterAccess<'a>>,
}

/// With an answer, it shows only those who may make the request after the plan.
struct ClusterAccess<'a> {
    cluster: &'a ClusterReport,
    answer: Option<Answer<'a>>,
}

#[derive(Serialize)]
struct ReportV1<'a> {
    version: u32,
    clusters: Vec<ClusterV1<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ClusterV1<'a> {
    cluster: &'a str,
    address: &'a str,
    authentication_mode: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    can: Option<AnswerV1<'a>>,
    principals: Vec<PrincipalV1<'a>>,
}

/// Also a row of the access table in the JSON of `eksward check`.
#[derive(Serialize)]
pub struct PrincipalV1<'a> {
    principal: &'a str,
    source: &'static str,
    admin: bool,
    has: Vec<String>,
    gains: Vec<String>,
    loses: Vec<String>,
    /// Only for `--can`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    through: Vec<String>,
}

impl<'a> PrincipalV1<'a> {
    pub fn of(row: &'a AccessRow) -> Self {
        Self {
            principal: &row.principal,
            source: match row.origin {
                Origin::Entry => "entry",
                other => origin_name(other),
            },
            admin: row.is_admin(),
            has: json_values(&row.has),
            gains: json_values(&row.gains),
            loses: json_values(&row.loses),
            through: Vec::new(),
        }
    }
}

pub fn origin_name(origin: Origin) -> &'static str {
    match origin {
        Origin::Entry => "access entry",
        Origin::AwsAuth { .. } => "aws-auth",
        Origin::Creator => "creator",
    }
}

/// In alphabetical order.
fn json_values(rights: &BTreeSet<Right>) -> Vec<String> {
    let mut values: Vec<String> = rights.iter().map(ToString::to_string).collect();
    values.sort();
    values
}

/// For people, in alphabetical order.
pub fn in_words(rights: &BTreeSet<Right>) -> Vec<String> {
    let mut words: Vec<String> = rights.iter().map(Right::in_plain_words).collect();
    words.sort();
    words
}

/// What the checks hold against the change, and what limits the table.
fn notes(report: &Report) -> Vec<String> {
    let findings = report
        .lockout_findings()
        .map(|finding| finding.message.clone());
    let undetermined = report.undetermined_lockouts().map(|item| item.reason());
    let unknown_access = report
        .clusters
        .iter()
        .flat_map(|cluster| &cluster.unknown_access);
    findings
        .chain(undetermined)
        .chain(unknown_access.map(|(resource, unknown)| {
            format!("{} is not fully known: {unknown}.", resource.address)
        }))
        .chain(report.notes.iter().cloned())
        .chain([NOT_SHOWN.to_owned()])
        .collect()
}

impl<'a> PlannedAccess<'a> {
    /// `after` is the inventory that the report is about.
    pub fn of(report: &'a Report, after: &Inventory, request: Option<&'a ApiRequest>) -> Self {
        let of_cluster = |cluster: &'a ClusterReport| ClusterAccess {
            cluster,
            answer: (request.zip(after.clusters.get(&cluster.id))).map(|(request, own)| Answer {
                request,
                who_can: WhoCan::on_cluster(own, request),
            }),
        };
        Self {
            report,
            clusters: report.clusters.iter().map(of_cluster).collect(),
        }
    }

    fn notes(&self) -> Vec<String> {
        let answers = self.clusters.iter().flat_map(|cluster| &cluster.answer);
        let of_answers: BTreeSet<String> = answers.flat_map(Answer::notes).collect();
        of_answers.into_iter().chain(notes(self.report)).collect()
    }

    pub fn json(&self) -> Result<String> {
        to_json(&ReportV1 {
            version: 1,
            clusters: self.clusters.iter().map(ClusterAccess::to_v1).collect(),
            notes: self.notes(),
        })
    }

    pub fn text(&self) -> String {
        let mut blocks: Vec<String> = Vec::new();
        for access in &self.clusters {
            blocks.push(heading(access.cluster));
            blocks.extend(access.answer.as_ref().map(Answer::heading));
            blocks.extend(
                access
                    .rows()
                    .map(|(row, ways)| row_text(row) + &ways_text(&ways)),
            );
            blocks.extend(access.answer.as_ref().and_then(Answer::undetermined_text));
        }
        let notes: String = self
            .notes()
            .iter()
            .map(|note| wrapped(note, "- ", "  "))
            .collect();
        blocks.push(format!("Notes\n{notes}"));
        blocks.join("\n")
    }
}

impl ClusterAccess<'_> {
    /// Each with what lets it make the request.
    fn rows(&self) -> impl Iterator<Item = (&AccessRow, Vec<String>)> {
        self.cluster
            .access
            .iter()
            .filter_map(|row| match (&self.answer, &row.key) {
                (None, _) => Some((row, Vec::new())),
                (Some(answer), Some(key)) => Some((row, answer.ways(key)?)),
                (Some(_), None) => row
                    .is_admin()
                    .then(|| (row, who_can::in_words([&Way::Creator]))),
            })
    }

    fn to_v1(&self) -> ClusterV1<'_> {
        let principal = |(row, through)| PrincipalV1 {
            through,
            ..PrincipalV1::of(row)
        };
        ClusterV1 {
            cluster: &self.cluster.name,
            address: &self.cluster.address,
            authentication_mode: self.cluster.mode.map(|mode| mode.name()),
            can: self.answer.as_ref().map(Answer::to_v1),
            principals: self.rows().map(principal).collect(),
        }
    }
}

fn heading(cluster: &ClusterReport) -> String {
    let mode: &str = cluster.mode.map_or("an unknown", |mode| mode.name());
    format!("Cluster {}, in {mode} mode\n", printable(&cluster.name))
}

fn row_text(row: &AccessRow) -> String {
    let kept: BTreeSet<Right> = &row.has - &row.gains;
    let facts: String = [("has", &kept), ("gains", &row.gains), ("loses", &row.loses)]
        .into_iter()
        .filter(|(_, rights)| !rights.is_empty())
        .map(|(label, rights)| {
            wrapped(
                &in_words(rights).join(", "),
                &format!("  {label:9} "),
                &" ".repeat(12),
            )
        })
        .collect();
    format!(
        "{}\n  from      {}\n{facts}",
        printable(&row.principal),
        origin_name(row.origin)
    )
}
