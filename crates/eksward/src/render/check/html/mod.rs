//! The report as one page, which loads nothing and runs no script.

mod picture;
mod routes;

use analysis::{AccessRow, ClusterReport, Finding, Severity};

use super::escape::escape;
use super::outcome::{Appendix, Outcome, PATH_CHANGE_COLUMNS, details, path_change_rows};
use crate::render::fleet::{self, FleetRow};
use crate::render::planned_access::{in_words, origin_name};

const STYLE: &str = include_str!("style.css");
const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"#;

fn list(class: &str, items: &[String]) -> String {
    let items: String = items
        .iter()
        .map(|item| format!("<li>{}</li>", escape(item)))
        .collect();
    if items.is_empty() {
        items
    } else {
        format!(r#"<ul class="{class}">{items}</ul>"#)
    }
}

pub fn render(outcome: &Outcome) -> String {
    let report = &outcome.report;
    let mut page = format!(
        "{HEAD}<title>eksward check: {}</title>\n<style>\n{STYLE}</style>\n",
        outcome.tally()
    );
    page += &header(outcome);
    page += "<main>\n";
    page.extend(outcome.fleet.as_deref().map(clusters));
    page += "<section id=\"findings\">\n<h2>Findings</h2>\n";
    page.extend(report.findings.iter().map(finding));
    page += if report.findings.is_empty() {
        "<p class=\"quiet\">None.</p>\n</section>\n"
    } else {
        "</section>\n"
    };
    page.extend(
        report
            .clusters
            .iter()
            .enumerate()
            .map(|(position, it)| cluster(position, it)),
    );
    page.extend(outcome.appendices().map(|it| appendix(&it)));
    page + &format!(
        "</main>\n<footer>eksward {}</footer>\n</html>\n",
        env!("CARGO_PKG_VERSION")
    )
}

fn header(outcome: &Outcome) -> String {
    let report = &outcome.report;
    let (class, verdict) = match (outcome.count(Severity::Error), report.undetermined.len()) {
        (0, _) if outcome.unread_count() > 0 => (
            "warning",
            "No errors found, but some clusters were not read",
        ),
        (0, 0) if report.clusters.is_empty() => ("note", "No errors found, and no cluster"),
        (0, 0) => ("fine", "No errors found"),
        (0, _) => (
            "warning",
            "No errors found, but some checks are undetermined",
        ),
        _ => ("error", "Something will fail or do harm"),
    };
    let mut links = r##"<a href="#findings">Findings</a>"##.to_owned();
    for (position, cluster) in report.clusters.iter().enumerate() {
        links += &format!(
            r##"<a href="#cluster-{position}">Cluster {}</a>"##,
            escape(&cluster.name)
        );
    }
    links.extend(
        outcome
            .appendices()
            .map(|it| format!(r##"<a href="#{}">{}</a>"##, anchor(&it), it.title)),
    );
    format!(
        "<header class=\"{class}\">\n<p class=\"quiet\">eksward check</p>\n<h1>{verdict}</h1>\n\
         <p class=\"tally\">{}</p>\n<nav>{links}</nav>\n</header>\n",
        outcome.tally()
    )
}

fn clusters(rows: &[FleetRow]) -> String {
    let line = |(position, cells): (usize, Vec<String>)| {
        let tag: &str = if position == 0 { "th" } else { "td" };
        let cells = cells
            .iter()
            .map(|cell| format!("<{tag}>{}</{tag}>", escape(cell)));
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    format!(
        "<section id=\"clusters\">\n<h2>Clusters</h2>\n<div class=\"panel\"><table>\n{}</table></div>\n</section>\n",
        fleet::cells(rows)
            .into_iter()
            .enumerate()
            .map(line)
            .collect::<String>()
    )
}

fn finding(finding: &Finding) -> String {
    let Finding { id, severity, .. } = finding;
    let at = finding
        .subject
        .provenance
        .location
        .as_ref()
        .map(|it| format!(" <span>at {}</span>", super::place::in_words(it, escape)));
    let (advice, code) = (&finding.fix.sentences(), &finding.fix.code());
    let code = code.as_ref().map(|code| {
        format!(
            "<pre>{}</pre>",
            code.lines().map(escape).collect::<Vec<_>>().join("\n")
        )
    });
    format!(
        "<article class=\"{severity}\">\n<h3><span class=\"badge\">{severity}</span> {id}</h3>\n\
         <p class=\"address\">{}{}</p>\n<p>{}</p>\n{}<p><b>Remedy:</b> {}</p>{}\n</article>\n",
        escape(finding.subject.address()),
        at.unwrap_or_default(),
        escape(&finding.message),
        list("evidence", &details(finding)),
        escape(advice),
        code.unwrap_or_default(),
    )
}

fn cluster(position: usize, cluster: &ClusterReport) -> String {
    format!(
        "<section id=\"cluster-{position}\">\n<h2>Cluster {}</h2>\n<p class=\"address\">{}</p>\n\
         {}<h3>Who can reach what</h3>\n{}{}<h3>Who has access <small>authentication mode: {}</small></h3>\n{}</section>\n",
        escape(&cluster.name),
        escape(&cluster.address),
        path_changes(cluster),
        picture::render(&cluster.paths),
        routes::render(&cluster.routes),
        cluster.mode.map_or("unknown", |mode| mode.name()),
        access_table(&cluster.access),
    )
}

fn path_changes(cluster: &ClusterReport) -> String {
    let row = |cells: [String; 4]| {
        format!(
            "<tr><td>{}</td></tr>\n",
            cells.map(|cell| escape(&cell)).join("</td><td>")
        )
    };
    let rows: String = path_change_rows(cluster).into_iter().map(row).collect();
    if rows.is_empty() {
        return rows;
    }
    format!(
        "<h3>Paths that change</h3>\n<div class=\"panel\"><table class=\"changes\">\n<tr><th>{}</th></tr>\n{rows}</table></div>\n",
        PATH_CHANGE_COLUMNS.join("</th><th>")
    )
}

fn access_table(rows: &[AccessRow]) -> String {
    if rows.is_empty() {
        return "<p class=\"quiet\">No principal is known.</p>\n".to_owned();
    }
    let row = |row: &AccessRow| {
        let badge = if row.is_admin() {
            r#" <span class="badge">administrator</span>"#
        } else {
            ""
        };
        let has = if row.has.is_empty() {
            "nothing".to_owned()
        } else {
            list("", &in_words(&row.has))
        };
        let change = list("loses", &in_words(&row.loses)) + &list("gains", &in_words(&row.gains));
        format!(
            "<tr><td><code>{}</code>{badge}</td><td>{}</td><td>{has}</td><td>{}</td></tr>\n",
            escape(&row.principal),
            origin_name(row.origin),
            if change.is_empty() {
                r#"<span class="quiet">none</span>"#
            } else {
                &change
            },
        )
    };
    format!(
        "<div class=\"panel\"><table>\n<tr><th>Principal</th><th>Through</th><th>Has</th><th>Change</th></tr>\n{}\
         </table></div>\n",
        rows.iter().map(row).collect::<String>()
    )
}

fn anchor(appendix: &Appendix) -> String {
    appendix.title.to_lowercase().replace(' ', "-")
}

fn appendix(appendix: &Appendix) -> String {
    let item = |(subject, sentence): &(String, String)| match subject.as_str() {
        "" => format!("<li>{}</li>\n", escape(sentence)),
        _ => format!(
            "<li><code>{}</code><br>{}</li>\n",
            escape(subject),
            escape(sentence)
        ),
    };
    let items: String = appendix.items.iter().map(item).collect();
    format!(
        "<section id=\"{}\">\n<h2>{}</h2>\n<ul>\n{items}</ul>\n</section>\n",
        anchor(appendix),
        appendix.title
    )
}
