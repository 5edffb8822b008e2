//! Which line a finding points at, what a terminal shows of it, and that SARIF says it validly.

use serde_json::{Value, json};
use testkit::{MustReplace, assert_says, samples};

use super::{findings, published_module};
use crate::harness::{Aws, Engine, Workspace, eksward, on_a_terminal, python, tool};

const MODULE: &str = r#"
variable "ranges" {}
variable "release" {}
variable "entries" {}

resource "aws_eks_cluster" "main" {
  name     = "main"
  role_arn = "arn:aws:iam::111122223333:role/cluster"
  version  = var.release

  vpc_config {
    subnet_ids          = ["subnet-00000000000000001", "subnet-00000000000000002"]
    public_access_cidrs = var.ranges
  }

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }
}

resource "aws_eks_access_entry" "each" {
  for_each          = var.entries
  cluster_name      = aws_eks_cluster.main.name
  principal_arn     = "arn:aws:iam::111122223333:role/${each.key}"
  type              = try(each.value.type, null)
  kubernetes_groups = try(each.value.kubernetes_groups, null)
}
"#;

const CALL: &str = r#"
module "eks" {
  source  = SOURCE
  ranges  = ["0.0.0.0/0"] # hunter1
  release = "1.31"

  entries = {
    nodes = {
      type              = "EC2_LINUX"
      kubernetes_groups = ["workers"]
    }
  }
}
"#;

const AGAINST_THE_SCHEMA: &str = r#"
import json, sys, jsonschema
schema, report = (json.load(open(path)) for path in sys.argv[1:])
print(json.dumps([error.message for error in jsonschema.Draft7Validator(schema).iter_errors(report)]))
"#;

/// The report, with one space for each run of white space.
fn report_on_a_terminal(workspace: &Workspace) -> String {
    let mut check = eksward(&["check", "saved"]);
    check
        .current_dir(workspace.path(""))
        .env("NO_COLOR", "1")
        .env("EKSWARD_TODAY", "2026-12-01");
    let (_, shown) = on_a_terminal(&check, "stdout");
    Vec::from_iter(shown.split_whitespace()).join(" ")
}

/// The text of the line that the finding with this id points at.
fn line_of(workspace: &Workspace, findings: &[Value], id: &str) -> String {
    let finding: &Value = findings.iter().find(|finding| finding["id"] == id).unwrap();
    let file = std::fs::read_to_string(workspace.path(finding["file"].as_str().unwrap())).unwrap();
    let line: &str = file
        .lines()
        .nth(finding["line"].as_u64().unwrap() as usize - 1)
        .unwrap();
    line.trim().to_owned()
}

fn schema_errors(workspace: &Workspace, report: &Value) -> Value {
    workspace.write_file("report.sarif", &report.to_string());
    let paths = [tool("EKSWARD_SARIF_SCHEMA"), workspace.path("report.sarif")];
    python(
        AGAINST_THE_SCHEMA,
        &paths.each_ref().map(|path| path.to_str().unwrap()),
    )
}

#[test]
fn a_finding_points_at_the_input_or_key_and_a_terminal_shows_no_secret() {
    let (aws, module) = (Aws::sandbox(), published_module(MODULE));
    let call: String = CALL.replace("SOURCE", &format!("{:?}", module.path()));
    let workspace = Workspace::new(Engine::OpenTofu, &aws, &call);
    let found: Vec<Value> = findings(&workspace);
    assert_says(&line_of(&workspace, &found, "open-endpoint"), "ranges  = [");
    assert_eq!(
        line_of(&workspace, &found, "invalid-access-entry"),
        "kubernetes_groups = [\"workers\"]"
    );

    let shown: String = report_on_a_terminal(&workspace);
    assert_says(
        &shown,
        "| ranges = [\"0.0.0.0/0\"] ... | ^^^^^^^^^^^^^^^^^^^^^^^ ",
    );
    assert_says(&shown, "| release = \"1.31\" | ^^^^^^^^^^^^^^^^ ");
    assert!(!shown.contains("hunter1"), "{shown}");
    workspace.eksward(&["check", "saved"]).omits("^^^");

    let mut sarif: Value = workspace
        .eksward(&["check", "saved", "--format", "sarif"])
        .json();
    assert_eq!(schema_errors(&workspace, &sarif), json!([]));
    // This shows that the schema is applied.
    sarif["runs"][0]["results"][0]["level"] = json!("grave");
    assert_says(&schema_errors(&workspace, &sarif).to_string(), "grave");

    // The call marks values of the cluster and of the entry as sensitive.
    let marked: String = call
        .must_replace("[\"workers\"]", "[\"workers\", sensitive(\"hunter2\")]")
        .must_replace("\"0.0.0.0/0\"", "\"0.0.0.0/0\", sensitive(\"9.9.9.9/32\")");
    findings(workspace.write(&marked));
    let shown: String = report_on_a_terminal(&workspace);
    assert_says(&shown, "| release = ... |");
    assert!(
        !shown.contains("hunter2") && !shown.contains("9.9.9.9"),
        "{shown}"
    );

    // The module marks an input, and the plan does not show it.
    let unmarking: String = MODULE
        .must_replace("\"release\" {}", "\"release\" { sensitive = true }")
        .must_replace("var.release", "nonsensitive(var.release)");
    std::fs::write(module.path().join("main.tf"), unmarking).unwrap();
    findings(workspace.write(&call));
    assert_says(&report_on_a_terminal(&workspace), "| release = ... |");
}

#[test]
fn a_deleted_resource_and_a_module_that_is_not_installed_point_at_the_call() {
    let (aws, module) = (Aws::sandbox(), published_module(MODULE));
    let call: String = (CALL.replace("SOURCE", &format!("{:?}", module.path())))
        .replace("\"EC2_LINUX\"", "\"STANDARD\"")
        .replace("1.31", "1.34");
    let workspace = Workspace::applied(Engine::Terraform, &aws, &call);
    let (before_entries, _) = call.split_once("  entries = {").unwrap();
    let found: Vec<Value> =
        findings(workspace.write(&format!("{before_entries}  entries = {{}}\n}}\n")));
    assert_eq!(line_of(&workspace, &found, "access-loss"), "entries = {}");

    workspace.write_file(
        "plan.json",
        &workspace.run(&["show", "-json", "saved"]).stdout,
    );
    std::fs::remove_dir_all(workspace.path(".terraform")).unwrap();
    let found: Vec<Value> = workspace
        .eksward(&["check", "plan.json", "--format", "json"])
        .list("findings");
    assert_eq!(
        line_of(&workspace, &found, "open-endpoint"),
        "module \"eks\" {"
    );
}

#[test]
fn sarif_of_every_kind_of_source_follows_its_schema() {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let workspace = Workspace::new(Engine::OpenTofu, &aws, "");
    let suppression =
        "[[suppress]]\nid = \"open-endpoint\"\naddress = \"*\"\nreason = \"Accepted {for now}.\"\n";
    workspace.write_file("eksward.toml", suppression);
    let samples = ["change.tfplan", "first.json", "state.json"]
        .map(|name| samples::plan(name).display().to_string());
    for source in samples
        .iter()
        .map(String::as_str)
        .chain(["--cluster=main", "--all-clusters"])
    {
        let sarif: Value = workspace
            .eksward(&["check", source, "--format", "sarif"])
            .json();
        assert_eq!(schema_errors(&workspace, &sarif), json!([]), "{source}");
    }
}
