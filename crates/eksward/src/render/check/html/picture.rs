//! Who can reach what, as SVG. Each destination has a band of its own, so no arrows cross however many there are.

use std::collections::{BTreeMap, BTreeSet};

use analysis::{PathRow, RowEnd, RowPurpose, listed};
use model::{Traffic, Verdict};

use crate::render::check::escape::escape;
use crate::render::check::outcome::to_strings;
use crate::render::text::printable;

const WIDTH: usize = 920;
const BOX_WIDTH: usize = 260;
const LINE: usize = 16;
const GAP: usize = 8;
/// Characters of the monospaced font that fit in a box, and above an arrow.
const BOX_COLUMNS: usize = 31;
const ARROW_COLUMNS: usize = 48;
const POOLS_SHOWN_APART: usize = 3;
const POOLS_IN_A_BOX: usize = 2;

const CAPTION: &str = "<figcaption><span class=\"allowed\">allowed</span><span class=\"blocked\">blocked</span>\
    <span class=\"undetermined\">undetermined</span></figcaption>";

/// The traffic of each verdict and purpose, from one end to another.
type Arrows<'a> = BTreeMap<(Verdict, &'a RowPurpose), Vec<Traffic>>;

pub fn render(paths: &[PathRow]) -> String {
    if paths.is_empty() {
        return "<p class=\"quiet\">No network path is known.</p>\n".to_owned();
    }
    let paths: BTreeSet<PathRow> = with_alike_pools_joined(paths);
    let mut bands: BTreeMap<&RowEnd, BTreeMap<&RowEnd, Arrows>> = BTreeMap::new();
    for path in &paths {
        let arrows: &mut Arrows = bands
            .entry(&path.to)
            .or_default()
            .entry(&path.from)
            .or_default();
        arrows
            .entry((path.verdict, &path.purpose))
            .or_default()
            .push(path.traffic);
    }
    let bands: String = bands
        .iter()
        .map(|(to, sources)| band(to, sources))
        .collect();
    format!("<figure class=\"panel\">\n{bands}{CAPTION}</figure>\n")
}

/// Beyond a few pools, those with the same verdicts share a box, so that one that differs stands out.
fn with_alike_pools_joined(paths: &[PathRow]) -> BTreeSet<PathRow> {
    let any_pool = |end: &RowEnd| match end {
        RowEnd::Nodes(_) => RowEnd::AllNodes,
        other => other.clone(),
    };
    let mut rows_of_pool: BTreeMap<&RowEnd, BTreeSet<(bool, PathRow)>> = BTreeMap::new();
    for path in paths {
        for (is_source, end) in [(true, &path.from), (false, &path.to)] {
            if matches!(end, RowEnd::Nodes(_)) {
                let (from, to) = (any_pool(&path.from), any_pool(&path.to));
                rows_of_pool.entry(end).or_default().insert((
                    is_source,
                    PathRow {
                        from,
                        to,
                        ..path.clone()
                    },
                ));
            }
        }
    }
    let mut alike: BTreeMap<&BTreeSet<(bool, PathRow)>, Vec<&RowEnd>> = BTreeMap::new();
    for (pool, rows) in rows_of_pool
        .iter()
        .filter(|_| rows_of_pool.len() > POOLS_SHOWN_APART)
    {
        alike.entry(rows).or_default().push(pool);
    }
    let mut boxes: BTreeMap<&RowEnd, RowEnd> = BTreeMap::new();
    for pools in alike.values() {
        let shared = RowEnd::Nodes(listed(pools, POOLS_IN_A_BOX));
        boxes.extend(pools.iter().map(|pool| (*pool, shared.clone())));
    }
    let in_box = |end: &RowEnd| boxes.get(end).unwrap_or(end).clone();
    let joined = |path: &PathRow| PathRow {
        from: in_box(&path.from),
        to: in_box(&path.to),
        ..path.clone()
    };
    paths.iter().map(joined).collect()
}

fn band(to: &RowEnd, sources: &BTreeMap<&RowEnd, Arrows>) -> String {
    let (mut shapes, mut top) = (String::new(), 0);
    for (from, arrows) in sources {
        let mut bottom = top;
        for ((verdict, purpose), traffic) in arrows {
            // A public endpoint that is off is a choice, so it is not drawn as a fault.
            let is_off = (*verdict, *purpose) == (Verdict::Blocked, &RowPurpose::PublicEndpoint);
            let (class, what) = if is_off {
                ("off", "off".to_owned())
            } else {
                (verdict.name(), to_strings(traffic).join(", "))
            };
            let label = lines(&format!("{purpose}: {what}"), ARROW_COLUMNS);
            bottom += label.len() * LINE + GAP;
            shapes += &arrow(*verdict, class, &label, bottom);
            bottom += GAP;
        }
        let height = (bottom - top + GAP).max(least_height(from));
        shapes += &end_box(from, 0, top, height);
        top += height + GAP;
    }
    let height = top.saturating_sub(GAP).max(least_height(to));
    shapes += &end_box(to, WIDTH - BOX_WIDTH, 0, height);
    format!(
        "<svg viewBox=\"-1 -1 {} {}\">\n{shapes}</svg>\n",
        WIDTH + 2,
        height + 2
    )
}

fn least_height(end: &RowEnd) -> usize {
    lines(&end.to_string(), BOX_COLUMNS).len() * LINE + 2 * GAP
}

fn end_box(end: &RowEnd, left: usize, top: usize, height: usize) -> String {
    let (class, name): (&str, &str) = match end {
        RowEnd::Api => ("api", "Kubernetes API"),
        RowEnd::Nodes(_) | RowEnd::AllNodes => ("nodes", &end.to_string()),
        RowEnd::Peer(_) | RowEnd::Internet | RowEnd::VpcEndpoint(_) | RowEnd::Elsewhere => {
            ("other", &end.to_string())
        }
    };
    let name = lines(name, BOX_COLUMNS);
    let text = text(
        &name,
        left + BOX_WIDTH / 2,
        top + (height - name.len() * LINE) / 2,
    );
    format!(
        "<g class=\"{class}\"><rect x=\"{left}\" y=\"{top}\" width=\"{BOX_WIDTH}\" height=\"{height}\" rx=\"8\"/>\
         {text}</g>\n"
    )
}

/// Its end shows the verdict too, for those who cannot tell the colours apart.
fn arrow(verdict: Verdict, class: &str, label: &[String], y: usize) -> String {
    let (start, end) = (BOX_WIDTH, WIDTH - BOX_WIDTH - 2);
    let (short_by, tip) = match verdict {
        Verdict::Allowed => (0, format!("<path d=\"M{end} {y}m-9 -5l9 5l-9 5\"/>")),
        Verdict::Blocked => (
            22,
            format!("<path d=\"M{end} {y}m-17 -6l12 12m0 -12l-12 12\"/>"),
        ),
        Verdict::Undetermined => (
            22,
            format!(
                "<text class=\"mark\" x=\"{}\" y=\"{}\">?</text>",
                end - 11,
                y + 6
            ),
        ),
    };
    let (name, label) = (
        verdict.name(),
        text(label, WIDTH / 2, y - 4 - label.len() * LINE),
    );
    format!(
        "<g class=\"{class}\"><title>{name}</title><path class=\"shaft\" d=\"M{start} {y}H{}\"/>{tip}{label}</g>\n",
        end - short_by
    )
}

fn text(lines: &[String], centre: usize, top: usize) -> String {
    let line = |(row, line): (usize, &String)| {
        format!(
            "<text x=\"{centre}\" y=\"{}\">{}</text>",
            top + (row + 1) * LINE - 4,
            escape(line)
        )
    };
    lines.iter().enumerate().map(line).collect()
}

/// SVG does not wrap text. This breaks after a space, a dot or a bracket where it can.
fn lines(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<Vec<char>> = Vec::new();
    for word in printable(text).split_inclusive([' ', '.', '[']) {
        for piece in word.chars().collect::<Vec<_>>().chunks(columns) {
            match lines
                .last_mut()
                .filter(|line| line.len() + piece.len() <= columns)
            {
                Some(line) => line.extend(piece),
                None => lines.push(piece.to_vec()),
            }
        }
    }
    lines.into_iter().map(String::from_iter).collect()
}
