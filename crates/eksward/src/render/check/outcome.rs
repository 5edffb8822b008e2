//! A report after suppression, and the wording that every format shares.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use analysis::{
    AccessRow, ClusterCheck, ClusterReport, Coverage, Finding, FindingId, PathChange, Report,
    Severity, Subject, Suppression, SuppressionResult, listed,
};

use crate::input::{Member, Reading};
use crate::render::fleet::{self, FleetRow, RowResult};

/// How many affected resources a report for people lists. The JSON has all of them.
const MAX_AFFECTED: usize = 50;
const NAMES_IN_A_CELL: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    /// Any error
    Error,
    /// Any warning or error
    Warning,
    /// Any finding
    Note,
    /// Any error, or a check that could not be decided
    Undetermined,
    /// No finding makes the exit status 1
    Never,
}

impl FailOn {
    pub fn includes(self, severity: Severity) -> bool {
        match self {
            Self::Error | Self::Undetermined => severity == Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Note => true,
            Self::Never => false,
        }
    }
}

pub struct Outcome {
    /// Without what is suppressed.
    pub report: Report,
    pub suppressed: Vec<Suppression>,
    pub unused: Vec<Suppression>,
    /// How many findings and undetermined items `--only-new` left out.
    pub not_new: usize,
    /// Some for `--all-clusters`.
    pub fleet: Option<Vec<FleetRow>>,
}

/// A titled list at the end of a report. Each item is a subject, which may be empty, and a sentence.
pub struct Appendix {
    pub title: &'static str,
    pub items: Vec<(String, String)>,
}

impl Outcome {
    pub fn of(mut report: Report, suppressions: &[Suppression]) -> Self {
        let SuppressionResult { suppressed, unused } = report.suppress(suppressions);
        Self {
            report,
            suppressed,
            unused,
            not_new: 0,
            fleet: None,
        }
    }

    pub fn of_fleet(
        readings: Vec<(Member, Reading<ClusterCheck>)>,
        suppressions: &[Suppression],
    ) -> Self {
        let (mut rows, mut reports, mut suppressed) = (Vec::new(), Vec::new(), Vec::new());
        let mut unused: Vec<Suppression> = suppressions.to_vec();
        for (member, reading) in readings {
            let result: RowResult = match reading {
                Reading::Read(ClusterCheck { mut report, access }) => {
                    report.label(&member.label);
                    let own = Self::of(report, suppressions);
                    let findings: String = own.tally();
                    unused.retain(|suppression| own.unused.contains(suppression));
                    suppressed.extend(own.suppressed);
                    reports.push(own.report);
                    RowResult::Read { access, findings }
                }
                Reading::NotRunning(status) => RowResult::NotRunning(status),
                Reading::Failed(cause) => RowResult::Failed(cause),
            };
            rows.push(FleetRow { member, result });
        }
        Self {
            report: Report::joined(reports),
            suppressed,
            unused,
            not_new: 0,
            fleet: Some(rows),
        }
    }

    /// How many clusters or regions of a fleet could not be read.
    pub fn unread_count(&self) -> usize {
        self.fleet
            .iter()
            .flatten()
            .filter_map(FleetRow::failure)
            .count()
    }

    pub fn unread(&self) -> Appendix {
        Appendix {
            title: "Not read",
            items: fleet::failures(self.fleet.as_deref().unwrap_or_default()),
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.report
            .findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    pub fn fails(&self, on: FailOn) -> bool {
        (self.report.findings.iter()).any(|finding| on.includes(finding.severity))
            || (on == FailOn::Undetermined && !self.report.undetermined.is_empty())
    }

    /// Such as `1 error, 2 warnings, 3 undetermined`.
    pub fn tally(&self) -> String {
        let findings = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
            match self.count(severity) {
                0 => (severity == Severity::Error).then(|| "no errors".to_owned()),
                1 => Some(format!("1 {severity}")),
                count => Some(format!("{count} {severity}s")),
            }
        });
        let others = [
            (self.report.undetermined.len(), "undetermined"),
            (self.suppressed.len(), "suppressed"),
            (self.not_new, "left out as not new"),
            (self.unread_count(), "not read"),
        ];
        let others = others.map(|(count, what)| (count > 0).then(|| format!("{count} {what}")));
        findings
            .into_iter()
            .chain(others)
            .flatten()
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn undetermined(&self) -> Appendix {
        let items = self.report.undetermined.iter().map(|open| {
            let sentences: Vec<String> = [open.reason()]
                .into_iter()
                .chain(also_affected(&open.subject))
                .collect();
            item(open.id, open.subject.address(), &sentences.join(" "))
        });
        Appendix {
            title: "Undetermined",
            items: items.collect(),
        }
    }

    pub fn suppressions(&self) -> [Appendix; 2] {
        let suppressed = self
            .suppressed
            .iter()
            .map(|used| item(used.id, &used.address, &used.reason));
        let advice = "This suppression matches nothing. Correct it, or remove it.";
        let unused = self
            .unused
            .iter()
            .map(|unused| item(unused.id, &unused.address, advice));
        [
            Appendix {
                title: "Suppressed",
                items: suppressed.collect(),
            },
            Appendix {
                title: "Unused suppressions",
                items: unused.collect(),
            },
        ]
    }

    /// The table of changed paths, for a format that has no tables.
    pub fn path_changes(&self) -> Appendix {
        let of_cluster = |cluster: &ClusterReport| {
            let name: String = cluster.name.clone();
            (path_change_rows(cluster).into_iter()).map(move |[change, from, to, traffic]| {
                (
                    name.clone(),
                    format!("{change}: {traffic} from {from} to {to}"),
                )
            })
        };
        Appendix {
            title: "Paths that change",
            items: self.report.clusters.iter().flat_map(of_cluster).collect(),
        }
    }

    /// Which layers of each cluster's surroundings were examined.
    pub fn coverage(&self) -> Appendix {
        self.by_cluster("Coverage", |coverage| {
            let examined = coverage.iter().filter(|layer| layer.missing.is_none());
            let names: String = listed(examined.map(|layer| layer.layer), usize::MAX);
            format!("Examined: {names}. {}", gaps_in(coverage))
                .trim_end()
                .to_owned()
        })
    }

    /// Clusters that get the same sentences share an item, and those that get none have no item.
    fn by_cluster(
        &self,
        title: &'static str,
        sentences: impl Fn(&[Coverage]) -> String,
    ) -> Appendix {
        let mut alike: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for cluster in &self.report.clusters {
            alike
                .entry(sentences(&cluster.coverage))
                .or_default()
                .push(&cluster.name);
        }
        let items = alike
            .into_iter()
            .filter(|(sentences, _)| !sentences.is_empty())
            .map(|(sentences, clusters)| (listed(clusters, MAX_AFFECTED), sentences));
        Appendix {
            title,
            items: items.collect(),
        }
    }

    pub fn notes(&self) -> Appendix {
        sentences("About the source", &self.report.notes)
    }

    pub fn assumptions(&self) -> Appendix {
        sentences("Assumptions", &to_strings(&self.report.assumptions))
    }

    /// All of them that hold something.
    pub fn appendices(&self) -> impl Iterator<Item = Appendix> {
        self.appendices_with(self.coverage(), Some(self.assumptions()))
    }

    /// The same, but a clean report has only what limits its result.
    pub fn brief_appendices(&self) -> impl Iterator<Item = Appendix> {
        if self.is_clean() {
            self.appendices_with(self.by_cluster("Coverage", gaps_in), None)
        } else {
            self.appendices_with(self.coverage(), Some(self.assumptions()))
        }
    }

    /// A sentence in place of the assumptions, if [`Self::brief_appendices`] leaves them out.
    pub fn assumptions_left_out(&self) -> Option<String> {
        let assumptions: String = match self.report.assumptions.len() {
            0 => return None,
            1 => "1 assumption".to_owned(),
            count => format!("{count} assumptions"),
        };
        self.is_clean().then(|| {
            format!("The result rests on {assumptions}, which the HTML and JSON reports list.")
        })
    }

    /// Whether it has nothing but notes.
    fn is_clean(&self) -> bool {
        !self.fails(FailOn::Warning) && self.report.undetermined.is_empty()
    }

    fn appendices_with(
        &self,
        coverage: Appendix,
        assumptions: Option<Appendix>,
    ) -> impl Iterator<Item = Appendix> + use<> {
        let [suppressed, unused] = self.suppressions();
        let all = [
            self.unread(),
            self.undetermined(),
            suppressed,
            unused,
            coverage,
            self.notes(),
        ];
        (all.into_iter().chain(assumptions)).filter(|appendix| !appendix.items.is_empty())
    }
}

/// Sentences on the layers that were not examined.
fn gaps_in(coverage: &[Coverage]) -> String {
    let missing: Vec<&Coverage> = coverage
        .iter()
        .filter(|layer| layer.missing.is_some())
        .collect();
    let names = |layers: &[&Coverage]| listed(layers.iter().map(|layer| layer.layer), usize::MAX);
    let mut sentences: Vec<String> = Vec::new();
    // The layers of the network are usually missing for one reason, and the others each for their own.
    let (network, others): (Vec<&Coverage>, Vec<&Coverage>) = missing
        .iter()
        .partition(|layer| layer.layer.is_of_network());
    for layers in [network.as_slice()].into_iter().chain(others.chunks(1)) {
        if let Some(reason) = layers.first().and_then(|layer| layer.missing.as_ref()) {
            sentences.push(format!(
                "Not examined: {}, because {reason}.",
                names(layers)
            ));
            let remedies: BTreeSet<String> = layers
                .iter()
                .filter_map(|layer| layer.how_to_supply())
                .collect();
            sentences.extend(remedies);
        }
    }
    sentences.join(" ")
}

pub const PATH_CHANGE_COLUMNS: [&str; 4] = ["Change", "From", "To", "Traffic"];

/// A row for each path that the plan closes or opens, under [`PATH_CHANGE_COLUMNS`].
pub fn path_change_rows(cluster: &ClusterReport) -> Vec<[String; 4]> {
    let row = |change: &PathChange| {
        let (from, to) = change.ends(
            listed(&change.inside, NAMES_IN_A_CELL),
            listed(&change.outside, NAMES_IN_A_CELL),
        );
        [
            change.change.name().to_owned(),
            from,
            to,
            to_strings(&change.traffic).join(", "),
        ]
    };
    cluster.path_changes.iter().map(row).collect()
}

fn item(id: FindingId, address: &str, sentence: &str) -> (String, String) {
    (format!("{id} {address}"), sentence.to_owned())
}

fn sentences(title: &'static str, sentences: &[String]) -> Appendix {
    Appendix {
        title,
        items: sentences
            .iter()
            .map(|sentence| (String::new(), sentence.clone()))
            .collect(),
    }
}

pub fn to_strings<T: Display>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// A sentence that names what is affected besides the subject's own address, if anything is.
pub fn also_affected(subject: &Subject) -> Option<String> {
    subject.others().next()?;
    Some(format!(
        "Also affected: {}.",
        listed(subject.others(), MAX_AFFECTED)
    ))
}

/// The evidence, and what else is affected.
pub fn details(finding: &Finding) -> Vec<String> {
    let mut sentences: Vec<String> = to_strings(&finding.evidence);
    sentences.extend(also_affected(&finding.subject));
    sentences
}

pub fn changed_access(cluster: &ClusterReport) -> impl Iterator<Item = &AccessRow> {
    cluster
        .access
        .iter()
        .filter(|row| !row.gains.is_empty() || !row.loses.is_empty())
}
