//! What scripts are written against: commands, flags, exit statuses, finding ids, settings and JSON.
//! Each stays compatible with what `fixtures/` froze. See docs/compatibility.md.

use std::path::{Path, PathBuf};

use analysis::FindingId;
use serde_json::{Value, json};
use testkit::client::path_segment;
use testkit::frozen::Format;
use testkit::servers::Sandbox;
use testkit::{Output, finish, isolated, role, samples};

use crate::run::EKSWARD;

/// The JSON fields whose values come from a fixed list, which scripts compare against.
const VOCABULARIES: [&str; 10] = [
    "layer", "leg", "change", "version", "severity", "outcome", "source", "verdict", "level",
    "kind",
];

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/commands/formats/fixtures")
        .join(path)
}

fn sandbox() -> Sandbox {
    Sandbox::start(EKSWARD, &[]).unwrap()
}

fn eksward(aws: &Sandbox, arguments: &[&str]) -> Output {
    let mut command = isolated(EKSWARD, arguments);
    command
        .current_dir(fixture("inputs"))
        .envs(aws.environment.clone());
    finish(&mut command, b"")
}

fn plan() -> String {
    samples::plan("change.tfplan").display().to_string()
}

/// The items under a heading of the short help, each on one line.
fn items(help: &str, heading: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for line in help
        .lines()
        .skip_while(|line| *line != heading)
        .skip(1)
        .take_while(|line| !line.is_empty())
    {
        match items.last_mut().filter(|_| line.starts_with("        ")) {
            Some(item) => item.extend([" ", line.trim()]),
            None => items.push(line.trim().to_owned()),
        }
    }
    items
}

fn add_command(format: &mut Format, command: &str, help: &str) {
    format.name(command);
    let usage = help
        .lines()
        .find(|line| line.starts_with("Usage: "))
        .unwrap();
    let positions = items(help, "Arguments:")
        .into_iter()
        .enumerate()
        .map(|(at, item)| (at.to_string(), item));
    let flag = |item: String| {
        (
            item.split(' ')
                .find(|word| word.starts_with("--"))
                .unwrap()
                .to_owned(),
            item,
        )
    };
    for (word, item) in positions.chain(items(help, "Options:").into_iter().map(flag)) {
        let name = format!("{command}/{word}");
        format.input(
            &name,
            item.starts_with('<') || usage.contains(&format!(" {word} ")),
        );
        if word.starts_with("--") {
            format.promise(
                &name,
                [if item.contains(&format!("{word} <")) {
                    "followed-by-a-value"
                } else {
                    "a-switch"
                }],
            );
        }
        let values = item
            .split_once("[possible values: ")
            .and_then(|(_, rest)| rest.split(']').next());
        values
            .into_iter()
            .flat_map(|it| it.split(", "))
            .for_each(|value| format.name(&format!("{name}/{value}")));
    }
}

#[test]
fn commands_flags_and_exit_statuses_are_kept() {
    let (aws, mut format) = (sandbox(), Format::default());
    for item in items(&eksward(&aws, &["-h"]).exits(0).stdout, "Commands:") {
        let command = item.split(' ').next().unwrap();
        if command != "help" {
            add_command(
                &mut format,
                command,
                &eksward(&aws, &[command, "-h"]).exits(0).stdout,
            );
        }
    }
    format.assert_keeps(&fixture("frozen/commands.txt"));

    for (from, port, status) in [
        ("10.1.2.3", "22", 0),
        ("10.1.2.3", "23", 1),
        ("nobody", "22", 2),
    ] {
        eksward(
            &aws,
            &[
                "reach",
                &plan(),
                "--cluster",
                "theirs",
                "--from",
                from,
                "--to",
                "api",
                "--port",
                port,
            ],
        )
        .exits(status);
    }
}

#[test]
fn finding_ids_are_kept() {
    let mut format = Format::default();
    FindingId::all().for_each(|id| format.promise(id.name, [id.highest_severity.to_string()]));
    format.assert_keeps(&fixture("frozen/findings.txt"));
}

#[test]
fn the_keys_of_the_settings_are_kept() {
    let (aws, folder, mut format) = (sandbox(), tempfile::tempdir().unwrap(), Format::default());
    let file = folder.path().join("eksward.toml");
    for (table, text) in [
        ("", "unheard_of = 1"),
        ("suppress/", "[[suppress]]\nunheard_of = 1"),
        ("path/", "[[path]]\nunheard_of = 1"),
    ] {
        std::fs::write(&file, text).unwrap();
        let refusal = eksward(
            &aws,
            &["check", &plan(), "--config", file.to_str().unwrap()],
        )
        .exits(2)
        .text;
        let keys = refusal
            .split_once("expected")
            .unwrap()
            .1
            .split('`')
            .skip(1)
            .step_by(2);
        keys.for_each(|key| format.name(&format!("{table}{key}")));
    }
    format.assert_keeps(&fixture("frozen/settings.txt"));
    // A key that has changed its type or become required would stop this.
    eksward(&aws, &["check", &plan(), "--config", "eksward.toml"])
        .exits(1)
        .says("Accepted for now.");
}

fn add_json(format: &mut Format, name: &str, json: &Value) {
    let kind = match json {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items
                .iter()
                .for_each(|item| add_json(format, &format!("{name}[]"), item));
            "array"
        }
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(key, field)| add_json(format, &format!("{name}/{key}"), field));
            "object"
        }
    };
    format.promise(name, (kind != "null").then_some(kind));
    if VOCABULARIES.contains(&name.rsplit('/').next().unwrap()) && !name.contains("/driver/") {
        format.promise(name, [json.to_string().replace(' ', "_")]);
    }
}

#[test]
fn json_outputs_are_kept() {
    let (aws, mut format) = (sandbox(), Format::default());
    let cluster = json!({
        "name": "main",
        "version": "1.32",
        "resourcesVpcConfig": {"endpointPrivateAccess": true, "endpointPublicAccess": false},
        "accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"},
    });
    aws.client.create_cluster(cluster).unwrap();
    let (entries, viewer) = ("/clusters/main/access-entries", role("viewer"));
    let entry = json!({"principalArn": viewer});
    aws.client.rest("POST", entries, entry).unwrap();
    let policy = json!({
        "policyArn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy",
        "accessScope": {"type": "namespace", "namespaces": ["dev"]},
    });
    let policies = format!("{entries}/{}/access-policies", path_segment(&viewer));
    aws.client.rest("POST", &policies, policy).unwrap();
    let (plan, live) = (plan(), ["--cluster", "main", "--aws-auth", "aws-auth.yaml"]);
    let runs: [(&str, &[&str], &[&str]); 14] = [
        ("check", &["check", "--format", "json"], &["--all-clusters"]),
        (
            "access-of-a-fleet",
            &["access", "--format", "json"],
            &["--all-clusters", "--region", "us-east-1"],
        ),
        (
            "access",
            &[
                "access",
                "--format",
                "json",
                "--can",
                "get",
                "secrets/a/status",
                "-n",
                "dev",
            ],
            &live,
        ),
        (
            "access-of-a-plan",
            &[
                "access",
                "--format",
                "json",
                "--can",
                "get",
                "secrets/a/status",
                "-n",
                "dev",
            ],
            &[&plan],
        ),
        (
            "check",
            &["check", "--format", "json"],
            &["closes-a-path.json"],
        ),
        (
            "reach",
            &[
                "reach", "--format", "json", "--from", "10.0.1.9", "--to", "api", "--port", "443",
            ],
            &["--cluster", "main"],
        ),
        ("check", &["check", "--format", "json"], &[&plan]),
        (
            "check",
            &["check", "--format", "json"],
            &["--cluster", "main"],
        ),
        ("sarif", &["check", "--format", "sarif"], &[&plan]),
        ("gitlab", &["check", "--format", "gitlab"], &[&plan]),
        (
            "sarif",
            &["check", "--format", "sarif"],
            &["--cluster", "main"],
        ),
        ("migrate", &["migrate", "--format", "json"], &live),
        ("access", &["access", "--format", "json"], &live),
        (
            "access-of-a-plan",
            &["access", "--format", "json"],
            &[&plan],
        ),
    ];
    for (name, command, source) in runs {
        let output = eksward(&aws, &[command, source].concat());
        add_json(&mut format, name, &output.json());
    }
    format.assert_keeps(&fixture("frozen/json.txt"));
}

#[test]
fn junit_is_kept() {
    let mut format = Format::default();
    let report = eksward(&sandbox(), &["check", &plan(), "--format", "junit"])
        .exits(1)
        .stdout;
    let document = roxmltree::Document::parse(&report).unwrap();
    for element in document.descendants().filter(roxmltree::Node::is_element) {
        let mut names: Vec<&str> = element
            .ancestors()
            .map(|node| node.tag_name().name())
            .collect();
        names.reverse();
        let path: String = names.join("/");
        format.name(&path);
        element
            .attributes()
            .for_each(|attribute| format.name(&format!("{path}/@{}", attribute.name())));
    }
    format.assert_keeps(&fixture("frozen/junit.txt"));
}

#[test]
fn only_additions_to_json_and_flags_are_compatible() {
    let of_json = |json: Value| {
        let mut format = Format::default();
        add_json(&mut format, "", &json);
        format
    };
    let earlier = of_json(json!({"version": 1, "rows": [{"line": 1}]}));
    for (json, expected) in [
        (
            json!({"version": 1, "rows": [{"line": 2, "file": "a"}], "more": true}),
            &[][..],
        ),
        (
            json!({"version": 1, "rows": [{}]}),
            &["/rows[]/line is gone"],
        ),
        (
            json!({"version": 1, "rows": [{"line": "1"}]}),
            &["/rows[]/line is no longer number"],
        ),
        (
            json!({"version": 2, "rows": [{"line": 1}]}),
            &["/version is no longer 1"],
        ),
    ] {
        assert_eq!(of_json(json).breaks(&earlier), expected);
    }
    let of_help = |usage: &str, options: &str| {
        let mut format = Format::default();
        add_command(
            &mut format,
            "run",
            &format!("Usage: run {usage}\n\nOptions:\n  {options}\n"),
        );
        format
    };
    let earlier = of_help("[OPTIONS]", "--as <AS>  [possible values: a, b]");
    for (usage, options, expected) in [
        (
            "[OPTIONS]",
            "--as <AS>  [possible values: a, b, c]\n  --new",
            &[][..],
        ),
        (
            "[OPTIONS]",
            "--as <AS>  [possible values: a]",
            &["run/--as/b is gone"],
        ),
        (
            "--new <NEW>",
            "--as <AS>  [possible values: a, b]\n  --new <NEW>",
            &["run/--new is new and required"],
        ),
    ] {
        assert_eq!(of_help(usage, options).breaks(&earlier), expected);
    }
}
