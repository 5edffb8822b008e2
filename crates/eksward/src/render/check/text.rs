//! The report for a terminal.

use analysis::{ClusterReport, Finding, Severity};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use clap::builder::styling::{AnsiColor, Style};
use terraform::{Excerpt, Sources};

use super::outcome::{Appendix, Outcome, changed_access, details, path_change_rows};
use super::place;
use crate::render::fleet;
use crate::render::planned_access::in_words;
use crate::render::text::{printable, wrapped};

const BOLD: Style = Style::new().bold();

#[derive(Clone, Copy)]
struct Pen {
    has_colour: bool,
}

impl Pen {
    fn paint(self, style: Style, text: &str) -> String {
        let style = if self.has_colour { style } else { Style::new() };
        format!("{style}{}{style:#}", printable(text))
    }
}

fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Note => AnsiColor::Cyan.on_default().bold(),
    }
}

/// With `sources`, each finding shows its line.
pub fn render(outcome: &Outcome, has_colour: bool, sources: Option<&Sources>) -> String {
    let (report, pen) = (&outcome.report, Pen { has_colour });
    let mut blocks: Vec<String> = Vec::from_iter(outcome.fleet.as_deref().map(fleet::table));
    blocks.extend(report.findings.iter().map(|it| finding(it, pen, sources)));
    blocks.extend(
        report
            .clusters
            .iter()
            .filter_map(|cluster| path_changes(cluster, pen)),
    );
    blocks.extend(
        report
            .clusters
            .iter()
            .filter_map(|cluster| access_changes(cluster, pen)),
    );
    blocks.extend(outcome.brief_appendices().map(|it| appendix(&it, pen)));
    blocks.extend(
        outcome
            .assumptions_left_out()
            .map(|sentence| sentence + "\n"),
    );
    let checked = match report.clusters.as_slice() {
        [] => "Checked, with no cluster".to_owned(),
        [only] => format!("Checked cluster {}", only.name),
        several => format!("Checked {} clusters", several.len()),
    };
    let style = if outcome.count(Severity::Error) > 0 {
        style_of(Severity::Error)
    } else {
        BOLD
    };
    blocks.push(format!(
        "{}: {}.\n",
        printable(&checked),
        pen.paint(style, &outcome.tally())
    ));
    blocks.join("\n")
}

/// One finding, as the terminal shows it without colour.
pub fn plain_finding(one: &Finding) -> String {
    finding(one, Pen { has_colour: false }, None)
}

fn finding(finding: &Finding, pen: Pen, sources: Option<&Sources>) -> String {
    let label = pen.paint(
        style_of(finding.severity),
        &format!("{}[{}]", finding.severity, finding.id),
    );
    let mut text = format!("{label} {}\n", pen.paint(BOLD, finding.subject.address()));
    if let Some(location) = &finding.subject.provenance.location {
        text += &format!(
            "  at {}
",
            place::in_words(location, printable)
        );
        let excerpt: Option<Excerpt> = sources.and_then(|all| all.excerpt(location.in_own_code()));
        text.extend(excerpt.map(|excerpt| snippet(&excerpt, finding.severity, pen)));
    }
    text += &wrapped(&finding.message, "  ", "  ");
    text.extend(
        details(finding)
            .iter()
            .map(|evidence| wrapped(evidence, "  - ", "    ")),
    );
    let (advice, code) = (&finding.fix.sentences(), &finding.fix.code());
    text += &wrapped(advice, "  Remedy: ", "  ");
    if let Some(code) = code {
        text.push('\n');
        text.extend(
            code.lines()
                .map(|line| format!("    {}", printable(line)).trim_end().to_owned() + "\n"),
        );
    }
    text
}

fn snippet(excerpt: &Excerpt, severity: Severity, pen: Pen) -> String {
    let [before, marked, after] = [&excerpt.before, &excerpt.marked, &excerpt.after]
        .map(|piece| printable(&piece.replace('\t', "  ")));
    let line = Snippet::source(format!("{before}{marked}{after}"))
        .line_start(excerpt.line)
        .annotation(AnnotationKind::Primary.span(before.len()..before.len() + marked.len()));
    let level: Level<'_> = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let renderer: Renderer = if pen.has_colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    let drawn: String = renderer.render(&[Group::with_level(level).element(line)]);
    drawn.lines().map(|line| format!("  {line}\n")).collect()
}

fn path_changes(cluster: &ClusterReport, pen: Pen) -> Option<String> {
    let line = |[change, from, to, traffic]: [String; 4]| {
        wrapped(
            &format!("{from} to {to}: {traffic}"),
            &format!("  {change}  "),
            "          ",
        )
    };
    let rows: String = path_change_rows(cluster).into_iter().map(line).collect();
    (!rows.is_empty()).then(|| {
        format!(
            "{}\n{rows}",
            pen.paint(BOLD, &format!("Paths of {} that change", cluster.name))
        )
    })
}

fn access_changes(cluster: &ClusterReport, pen: Pen) -> Option<String> {
    let mut rows = String::new();
    for row in changed_access(cluster) {
        rows += &format!("  {}\n", printable(&row.principal));
        for (verb, colour, items) in [
            ("loses", AnsiColor::Red, &in_words(&row.loses)),
            ("gains", AnsiColor::Green, &in_words(&row.gains)),
        ] {
            let verb = pen.paint(colour.on_default(), verb);
            rows.extend(
                items
                    .iter()
                    .map(|item| format!("    {verb} {}\n", printable(item))),
            );
        }
    }
    (!rows.is_empty()).then(|| {
        format!(
            "{}\n{rows}",
            pen.paint(BOLD, &format!("Access to {}", cluster.name))
        )
    })
}

fn appendix(appendix: &Appendix, pen: Pen) -> String {
    let item = |(subject, sentence): &(String, String)| match subject.as_str() {
        "" => wrapped(sentence, "- ", "  "),
        _ => format!(
            "- {}\n{}",
            printable(subject),
            wrapped(sentence, "  ", "  ")
        ),
    };
    format!(
        "{}\n{}",
        pen.paint(BOLD, appendix.title),
        appendix.items.iter().map(item).collect::<String>()
    )
}
