use std::path::Path;

use analysis::{
    AccessRow, Change, ClusterReport, Coverage, Evidence, Finding, FindingId, Fix, Layer, Outsider,
    Paste, PathChange, PathRow, Report, RouteRow, RowEnd, RowPurpose, Severity, Station,
    StationKind, Subject, Suppression, Undetermined,
};
use model::{
    Assumption, Direction, InputKind, Origin, Position, Provenance, Right, SourceSpan, Traffic,
    Unknown, Verdict,
};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use super::outcome::{FailOn, Outcome};
use super::{gitlab, html, json, junit, markdown, sarif, text};
use crate::input::settings::SettingsFile;

const ODD_NAMES: [&str; 7] = [
    "\u{1b}[2J\r\u{7}\u{9b}\u{202e}",
    "<b>x</b> \"><i> &amp; </svg></pre>",
    "[x](y) ![x](y) *x* _x_ ~~x~~ | $x$",
    "a\n# x\n\n```\n<b>x</b>\n````\n> x",
    "` ``x`` \\` `<b>`",
    "@team #12 www.example.com https://example.com :smile:",
    "{0} é",
];

fn id(name: &str) -> FindingId {
    FindingId::parse(name).unwrap()
}

/// With the name in every place where the source's words can be.
fn outcome_naming(name: &str) -> Outcome {
    let word = || name.to_owned();
    let resource = Provenance::new(InputKind::Plan, name);
    let located = Provenance {
        location: Some(SourceSpan {
            file: word(),
            called_at: None,
            start: Position { line: 7, column: 3 },
            end: Position {
                line: 8,
                column: 20,
            },
        }),
        ..resource.clone()
    };
    let other = Provenance::new(InputKind::Plan, format!("other.{name}"));
    let finding = Finding {
        id: id("nodes-to-api"),
        severity: Severity::Error,
        subject: Subject::of(&located).affecting([&other]),
        message: word(),
        evidence: vec![Evidence::AddonDependsOn(word())],
        argument: None,
        fix: Fix {
            paste: Some(Paste {
                instruction: word(),
                code: Some(format!("eksward migrate --cluster {name}")),
            }),
            ..Fix::advice(format!("Add {name}"))
        },
        has_namesake: false,
    };
    let rights = || [Right::Administrator, Right::KubernetesGroup(word())].into();
    let access = AccessRow {
        principal: word(),
        key: None,
        origin: Origin::AwsAuth { line: 1 },
        has: rights(),
        gains: rights(),
        loses: rights(),
    };
    let path = |verdict| PathRow {
        from: RowEnd::Peer(word()),
        to: RowEnd::Nodes(word()),
        traffic: Traffic::ALL,
        purpose: RowPurpose::Webhook(word()),
        verdict,
    };
    let report = Report {
        findings: vec![
            finding.clone(),
            Finding {
                id: id("open-ssh"),
                ..finding
            },
        ],
        undetermined: vec![Undetermined {
            id: id("nodes-to-api"),
            subject: Subject::of(&resource),
            question: word(),
            evidence: Vec::new(),
        }],
        assumptions: [Assumption::CreatorIsAdministrator(word())].into(),
        notes: vec![word()],
        clusters: vec![ClusterReport {
            id: model::ClusterId::Resource(word()),
            name: word(),
            address: word(),
            mode: None,
            access: vec![access],
            unknown_access: Default::default(),
            paths: [Verdict::Allowed, Verdict::Blocked, Verdict::Undetermined]
                .map(path)
                .into(),
            routes: vec![RouteRow {
                subnet: vec![word(), word()],
                pools: [word()].into(),
                is_inbound: false,
                stations: vec![Station {
                    kind: StationKind::Gateway,
                    name: word(),
                    verdict: Verdict::Blocked,
                }],
                far_end: "internet",
                services: [word()].into(),
                verdict: Verdict::Blocked,
                evidence: [Evidence::NoPrivateDns(word())].into(),
            }],
            path_changes: vec![PathChange {
                change: Change::Closed,
                direction: Direction::Egress,
                outsider: Outsider::Host(word()),
                outside: [RowEnd::Peer(word())].into(),
                inside: [RowEnd::Nodes(word())].into(),
                traffic: vec![Traffic::ALL],
                resources: Default::default(),
                evidence: Default::default(),
            }],
            coverage: vec![Coverage {
                layer: Layer::Routes,
                missing: Some(Unknown::not_in_inputs(word())),
            }],
        }],
    };
    let suppression = |id| Suppression {
        id,
        address: word(),
        reason: word(),
        instances: None,
    };
    Outcome::of(report, &[id("open-ssh"), id("no-admin")].map(suppression))
}

fn as_sarif(outcome: &Outcome) -> String {
    sarif::render(
        outcome,
        &crate::input::SourcePaths {
            base: "./live/prod".into(),
            first: Some("plan.json".into()),
            ..Default::default()
        },
    )
    .unwrap()
}

#[test]
fn no_format_passes_on_a_control_character() {
    let outcome = outcome_naming(ODD_NAMES[0]);
    let json = json::render(&outcome).unwrap();
    for report in [
        text::render(&outcome, false, None),
        markdown::render(&outcome),
        html::render(&outcome),
        as_sarif(&outcome),
        junit::render(&outcome, &[], &Default::default()),
        gitlab::render(&outcome, &Default::default()).unwrap(),
        json,
    ] {
        assert!(
            !report.contains(['\u{1b}', '\r', '\u{7}', '\u{9b}', '\u{202e}']),
            "{report:?}"
        );
    }
}

#[test]
fn colour_adds_only_its_own_codes() {
    let outcome = outcome_naming(ODD_NAMES[0]);
    let coloured = text::render(&outcome, true, None);
    let codes = ["\u{1b}[0m", "\u{1b}[1m", "\u{1b}[31m", "\u{1b}[32m"];
    assert!(coloured.starts_with("\u{1b}[1m\u{1b}[31merror[nodes-to-api]"));
    assert_eq!(
        codes
            .iter()
            .fold(coloured, |text, code| text.replace(code, "")),
        text::render(&outcome, false, None)
    );
}

#[test]
fn json_keeps_every_name_exactly() {
    for name in ODD_NAMES {
        let report: Value =
            serde_json::from_str(&json::render(&outcome_naming(name)).unwrap()).unwrap();
        assert_eq!(report["findings"][0]["address"], name);
        assert_eq!(
            report["undetermined"],
            json!([{"id": "nodes-to-api", "address": name, "affects": [name], "reason": format!("eksward cannot tell whether {name}.")}])
        );
    }
}

#[test]
fn a_name_adds_no_markup_to_markdown() {
    let structure = |name: &str| {
        let (report, mut tags, mut is_code) =
            (markdown::render(&outcome_naming(name)), Vec::new(), false);
        for event in Parser::new_ext(&report, Options::all()) {
            match event {
                Event::Start(tag) => {
                    is_code = matches!(tag, Tag::CodeBlock(_));
                    tags.push(format!("{tag:?}"));
                }
                // What a forge turns into mentions and links.
                Event::Text(text) => {
                    assert!(is_code || !text.contains(['@', '#', '/']) && !text.contains("www."))
                }
                Event::Code(_) | Event::End(_) => {}
                other => panic!("{other:?} in {report}"),
            }
        }
        tags
    };
    for name in ODD_NAMES {
        assert_eq!(structure(name), structure("plain"), "{name:?}");
    }
}

#[test]
fn a_name_adds_no_markup_to_the_page() {
    // The picture has one text element for each line of a name.
    let tags = |name: &str| -> Vec<String> {
        let page = html::render(&outcome_naming(name));
        let tags = page
            .split('<')
            .map(|tag| tag.split([' ', '>']).next().unwrap().to_owned());
        tags.filter(|tag| !tag.ends_with("text")).collect()
    };
    for name in ODD_NAMES {
        assert_eq!(tags(name), tags("plain"), "{name:?}");
    }
    assert!(
        html::render(&outcome_naming("<b>\"&")).contains("<h2>Cluster &lt;b&gt;&quot;&amp;</h2>")
    );
}

#[test]
fn a_name_adds_no_markup_to_junit() {
    let tags = |name: &str| -> Vec<String> {
        let xml = junit::render(&outcome_naming(name), &[FailOn::Error], &Default::default());
        let document = roxmltree::Document::parse(&xml).unwrap();
        let elements = document.descendants().filter(|node| node.is_element());
        elements
            .map(|node| node.tag_name().name().to_owned())
            .collect()
    };
    for name in ODD_NAMES.into_iter().chain(["]]> \u{fffe}\u{ffff}\0"]) {
        assert_eq!(tags(name), tags("plain"), "{name:?}");
    }
}

#[test]
fn the_picture_is_well_formed_and_has_an_arrow_for_each_verdict() {
    for name in ODD_NAMES {
        let page = html::render(&outcome_naming(name));
        let svg = roxmltree::Document::parse(
            &page[page.find("<svg").unwrap()..page.find("<figcaption").unwrap()],
        )
        .unwrap();
        let titles: Vec<_> = svg
            .descendants()
            .filter(|it| it.has_tag_name("title"))
            .filter_map(|it| it.text())
            .collect();
        assert_eq!(titles, ["blocked", "undetermined", "allowed"]);
    }
}

#[test]
fn sarif_has_no_placeholder_or_link_and_finds_the_file() {
    let log: Value =
        serde_json::from_str(&as_sarif(&outcome_naming("../a b/{0}[x](y).tf"))).unwrap();
    let [finding, open] = log["runs"][0]["results"].as_array().unwrap().as_slice() else {
        panic!("{log}")
    };
    assert!(
        finding["message"]["text"]
            .as_str()
            .unwrap()
            .starts_with("../a b/{{0}}[x] (y).tf: ")
    );
    let place =
        |uri: &str, region: Value| json!({"artifactLocation": {"uri": uri}, "region": region});
    let span = json!({"startLine": 7, "startColumn": 3, "endLine": 8, "endColumn": 20});
    assert_eq!(
        finding["locations"][0]["physicalLocation"],
        place("live/a%20b/%7B0%7D%5Bx%5D%28y%29.tf", span)
    );
    assert_eq!(
        open["locations"][0]["physicalLocation"],
        place("plan.json", json!({"startLine": 1}))
    );
    assert_eq!(
        [&finding["level"], &open["kind"], &open["level"]],
        ["error", "open", "none"]
    );
}

#[test]
fn markdown_fits_in_a_comment_and_says_when_it_is_cut() {
    let mut outcome = outcome_naming("plain");
    assert!(!markdown::render(&outcome).contains("does not fit"));
    outcome.report.findings = vec![outcome.report.findings[0].clone(); 2000];
    let comment = markdown::render(&outcome);
    assert!(
        comment.len() < 65_536
            && comment.contains("2000 errors")
            && comment.contains("does not fit")
    );
}

#[test]
fn each_threshold_fails_on_its_own_level_and_worse() {
    let thresholds = [
        FailOn::Error,
        FailOn::Warning,
        FailOn::Note,
        FailOn::Undetermined,
        FailOn::Never,
    ];
    for (severity, is_decided, expected) in [
        (Severity::Error, true, [true, true, true, true, false]),
        (Severity::Warning, true, [false, true, true, false, false]),
        (Severity::Note, true, [false, false, true, false, false]),
        (Severity::Note, false, [false, false, true, true, false]),
    ] {
        let mut outcome = outcome_naming("plain");
        outcome.report.findings[0].severity = severity;
        outcome.report.undetermined.retain(|_| !is_decided);
        assert_eq!(
            thresholds.map(|on| outcome.fails(on)),
            expected,
            "{severity}"
        );
    }
}

#[test]
fn a_suppression_needs_both_its_id_and_its_address() {
    let covers = |pattern: &str, of_finding, address: &str| {
        Suppression {
            id: id("open-ssh"),
            address: pattern.to_owned(),
            reason: String::new(),
            instances: None,
        }
        .covers(of_finding, address)
    };
    assert!(covers("module.a.x[0]", id("open-ssh"), "module.a.x[0]"));
    assert!(covers("module.a.*", id("open-ssh"), "module.a.x[0]"));
    assert!(!covers("module.a.*", id("open-egress"), "module.a.x[0]"));
    assert!(!covers("module.a", id("open-ssh"), "module.a.x[0]"));
    assert!(!covers("x[?]", id("open-ssh"), "x[0]"));
}

#[test]
fn a_mistake_in_the_settings_is_named_with_its_line() {
    let suppress = "[[suppress]]\naddress = 'a'\n";
    for (text, line, cause) in [
        (
            "rule_qouta = 60".to_owned(),
            1,
            "unknown field `rule_qouta`, expected one of `rule_quota`",
        ),
        ("rule_quota = 0".to_owned(), 1, "nonzero"),
        ("[webhook_ports]\nistio = 70000".to_owned(), 2, "70000"),
        (
            format!("{suppress}id = 'open-ssh'"),
            1,
            "missing field `reason`",
        ),
        (
            format!("{suppress}id = 'open-ssh'\nreason = ' '"),
            4,
            "needs an address and a reason",
        ),
        (
            format!("{suppress}id = 'open_ssh'\nreason = 'r'"),
            3,
            "did you mean \"open-ssh\"",
        ),
        (
            format!("{suppress}id = 'open-ssh'\nreason = 'r'\nuntil = 1"),
            5,
            "unknown field `until`",
        ),
    ] {
        let error = toml::from_str::<SettingsFile>(&text)
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains(cause) && error.contains(&format!("line {line},")),
            "{error}"
        );
    }
}

#[test]
fn every_finding_has_a_page_and_a_row_in_the_index() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/findings");
    let read = |name: &str| std::fs::read_to_string(folder.join(format!("{name}.md"))).expect(name);
    for id in FindingId::all() {
        assert!(
            read(id.name).starts_with(&format!("# {id}\n\n{}", id.meaning)),
            "{id}"
        );
        let row = format!(
            "| [`{id}`]({id}.md) | {} | {} |",
            id.highest_severity, id.meaning
        );
        assert!(read("README").contains(&row), "{row}");
    }
    assert_eq!(
        folder.read_dir().unwrap().count(),
        FindingId::all().count() + 1
    );
}
