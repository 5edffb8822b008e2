//! The report as a comment on a pull request.

use analysis::{ClusterReport, Finding};

use super::outcome::{
    Appendix, Outcome, PATH_CHANGE_COLUMNS, changed_access, details, path_change_rows,
};
use super::place;
use crate::render::fleet;
use crate::render::planned_access::in_words;
use crate::render::text::{printable, printable_lines};

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_BYTES: usize = 60_000;
const MAX_STOPPED_AT: usize = 20;
/// The resource types that have a guard, and what each guard refuses.
const GUARDS: [(&str, &str); 4] = [
    (
        "eksward_security_group_rules",
        "a change of rules that would close a path which a running cluster needs",
    ),
    (
        "eksward_cluster_access",
        "a change that would lock out the last administrator, nodes, or an aws-auth mapping",
    ),
    (
        "eksward_cluster",
        "to replace a cluster, or to close a path which its nodes need",
    ),
    (
        "eksward_node_group",
        "a change that would cut the nodes off from the cluster",
    ),
];

/// It takes the place of an earlier comment, which might say that there are no errors.
pub fn plan_with_errors(stopped_at: &[String]) -> String {
    let mut text: String = "## eksward check: the plan has errors\n\n\
        Terraform or OpenTofu stopped before the plan was complete, so nothing was checked. \
        The output of `plan` has the errors.\n"
        .to_owned();
    let item = |address: &String| {
        let block: String = terraform::without_keys(address);
        let guarded = GUARDS
            .iter()
            .find(|(type_name, _)| block.rsplit('.').nth(1) == Some(type_name));
        let hint = guarded.map(|(_, refusal)| {
            format!(": eksward's provider refuses {refusal}. If that happened here, the error gives the remedy.")
        });
        format!("- {}{}\n", code(address), hint.unwrap_or_default())
    };
    let more = (stopped_at.len().checked_sub(MAX_STOPPED_AT))
        .filter(|count| *count > 0)
        .map(|count| format!("- {count} more\n"));
    let items = stopped_at.iter().take(MAX_STOPPED_AT).map(item).chain(more);
    text.extend(section("Where planning stopped", items));
    text
}

pub fn render(outcome: &Outcome) -> String {
    let report = &outcome.report;
    let findings = report.findings.iter().map(finding);
    let access = report.clusters.iter().flat_map(access_changes);
    let fleet =
        (outcome.fleet.iter()).flat_map(|rows| table("Clusters", fleet::cells(rows).into_iter()));
    let mut blocks = fleet
        .chain(findings)
        .chain(report.clusters.iter().flat_map(path_changes))
        .chain(access)
        .chain(outcome.brief_appendices().flat_map(appendix));
    let mut text = format!("## eksward check: {}\n", outcome.tally());
    text.extend(
        outcome
            .assumptions_left_out()
            .map(|sentence| format!("\n{}\n", prose(&sentence))),
    );
    let is_cut = blocks.any(|block| {
        let is_full = text.len() + block.len() > MAX_BYTES;
        text += if is_full { "" } else { &block };
        is_full
    });
    text + if is_cut {
        "\n**The rest does not fit in a comment.** Every other format has the whole report.\n"
    } else {
        ""
    }
}

fn finding(finding: &Finding) -> String {
    let at = finding
        .subject
        .provenance
        .location
        .as_ref()
        .map(|it| format!(" at {}", place::in_words(it, code)))
        .unwrap_or_default();
    let mut text = format!(
        "\n### {}: `{}`\n\n{}{at}\n",
        finding.severity,
        finding.id,
        code(finding.subject.address())
    );
    text += &format!("\n{}\n", prose(&finding.message));
    if !details(finding).is_empty() {
        text.push('\n');
        text.extend(
            details(finding)
                .iter()
                .map(|evidence| format!("- {}\n", prose(evidence))),
        );
    }
    let (advice, configuration) = (&finding.fix.sentences(), &finding.fix.code());
    text += &format!("\n**Remedy:** {}\n", prose(advice));
    if let Some(configuration) = configuration {
        let fence = backticks_around(configuration, 3);
        let language: &str = if finding.fix.is_command() {
            "sh"
        } else {
            "hcl"
        };
        text += &format!(
            "\n{fence}{language}\n{}\n{fence}\n",
            printable_lines(configuration)
        );
    }
    text
}

fn path_changes(cluster: &ClusterReport) -> Vec<String> {
    let heading: Vec<String> = PATH_CHANGE_COLUMNS.map(str::to_owned).into();
    let rows = path_change_rows(cluster).into_iter().map(Vec::from);
    table(
        &format!("Paths of {} that change", code(&cluster.name)),
        [heading].into_iter().chain(rows),
    )
}

/// The first line is the heading. A table with no other line is left out.
fn table(title: &str, mut lines: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    // A bar ends a table's cell even inside code, unless it is escaped.
    let line = |cells: &[String]| {
        let cells: Vec<String> = cells
            .iter()
            .map(|cell| prose(cell).replace('|', "\\|"))
            .collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let mut head: Option<String> =
        (lines.next()).map(|cells| format!("{}{}|\n", line(&cells), "|---".repeat(cells.len())));
    section(
        title,
        lines.map(|cells| head.take().unwrap_or_default() + &line(&cells)),
    )
}

fn access_changes(cluster: &ClusterReport) -> Vec<String> {
    let rows = changed_access(cluster).map(|row| {
        let loses = in_words(&row.loses)
            .into_iter()
            .map(|right| format!("  - **loses** {}\n", prose(&right)));
        let gains = in_words(&row.gains)
            .into_iter()
            .map(|right| format!("  - gains {}\n", prose(&right)));
        format!(
            "- {}\n{}",
            code(&row.principal),
            loses.chain(gains).collect::<String>()
        )
    });
    section(&format!("Access to {}", code(&cluster.name)), rows)
}

fn appendix(appendix: Appendix) -> Vec<String> {
    let items = appendix
        .items
        .iter()
        .map(|(subject, sentence)| match subject.as_str() {
            "" => format!("- {}\n", prose(sentence)),
            _ => format!("- {}: {}\n", code(subject), prose(sentence)),
        });
    section(appendix.title, items)
}

/// A block for each item, so that a long list can be cut anywhere. The heading goes with the first.
fn section(title: &str, items: impl Iterator<Item = String>) -> Vec<String> {
    let mut heading = Some(format!("\n### {title}\n\n"));
    items
        .map(|item| heading.take().unwrap_or_default() + &item)
        .collect()
}

fn backticks_around(text: &str, at_least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (ticks, padding) = (
        backticks_around(text, 1),
        if text.is_empty() || text.contains('`') {
            " "
        } else {
            ""
        },
    );
    format!("{ticks}{padding}{}{padding}{ticks}", printable(text))
}

/// Whatever is more than a plain word becomes code. A backslash would not stop a mention or a bare link.
fn prose(text: &str) -> String {
    let word = |word: &str| {
        let rest = word.trim_start_matches('(');
        let core = rest.trim_end_matches([',', '.', ';', ':', ')']);
        let is_plain = core
            .chars()
            .all(|it| it.is_alphanumeric() || "'\"-".contains(it))
            && !core.starts_with('-');
        if is_plain {
            return printable(word);
        }
        let quoted = core.strip_prefix('`').and_then(|it| it.strip_suffix('`'));
        format!(
            "{}{}{}",
            &word[..word.len() - rest.len()],
            code(quoted.unwrap_or(core)),
            &rest[core.len()..]
        )
    };
    text.split(' ')
        .filter(|it| !it.is_empty())
        .map(word)
        .collect::<Vec<_>>()
        .join(" ")
}
