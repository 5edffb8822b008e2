//! Stacks with the same addresses or names stay apart in a report.

use serde_json::{Value, json};

use super::{
    CLUSTER, NAT_ROUTE, NODES, Workspace, assert_one_note, cluster, column, errors,
    in_other_account, network,
};
use crate::plan::{Plan, UNKNOWN, rule};

const GROUPS_SOURCE: &str = r#"resource "aws_security_group" "this" {}

resource "aws_security_group_rule" "https" {
  security_group_id = aws_security_group.this.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = ["10.0.0.0/16"]
}
"#;

/// A first plan of [`GROUPS_SOURCE`].
fn new_groups() -> Plan {
    Plan::default()
        .with("aws_security_group.this", json!({"id": UNKNOWN}))
        .with_rule("https", rule(UNKNOWN, "ingress", "tcp", 443, "10.0.0.0/16"))
}

#[test]
fn new_objects_at_one_address_in_two_stacks_stay_apart() {
    let workspace = Workspace::new()
        .plan("dev/plan.json", &new_groups())
        .file("dev/main.tf", GROUPS_SOURCE)
        .plan(
            "prod/plan.json",
            &new_groups().with("aws_eip.only_here", json!({})),
        )
        .file(
            "prod/main.tf",
            format!("{GROUPS_SOURCE}resource \"aws_eip\" \"only_here\" {{}}"),
        );
    let output = workspace
        .check(&["dev/plan.json", "prod/plan.json"])
        .exits(0);
    output.omits("duplicate-rule").omits("source was not read");

    let reach = |to: &str| {
        let path = ["--from", "10.0.0.1", "--to", to, "--port", "443"];
        workspace.run(&[&["reach", "dev/plan.json", "prod/plan.json"], &path[..]].concat())
    };
    reach("aws_security_group.this@prod").exits(0).omits("@dev");
}

#[test]
fn a_finding_points_to_its_own_stacks_file() {
    let again = r#"resource "aws_security_group_rule" "again" {
  security_group_id = aws_security_group.this.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = ["10.0.0.0/16"]
}
"#;
    let twice: Plan =
        new_groups().with_rule("again", rule(UNKNOWN, "ingress", "tcp", 443, "10.0.0.0/16"));
    let workspace = Workspace::new()
        .plan("out/dev/tfplan.json", &new_groups())
        .file("live/dev/main.tf", GROUPS_SOURCE)
        .plan("out/prod/tfplan.json", &twice)
        .file("live/prod/main.tf", format!("{again}{GROUPS_SOURCE}"))
        .plan("out/eks/tfplan.json", &cluster())
        .state("vpc.tfstate", &network().without(NAT_ROUTE));
    let sources = ["out", "vpc.tfstate", "--source", "live"];
    let output = workspace.check(&sources);
    let findings: Vec<Value> = output.list("findings");
    let duplicate = findings
        .iter()
        .find(|one| one["id"] == "duplicate-rule")
        .unwrap();
    assert_eq!(
        json!([duplicate["address"], duplicate["file"], duplicate["line"]]),
        json!([
            "aws_security_group_rule.https@prod",
            "live/prod/main.tf",
            11
        ])
    );
    assert_one_note(
        &output,
        "out/eks/tfplan.json: The root module's source was not read",
    );

    let sarif: Value = workspace
        .run(&[&["check", "--format", "sarif"], &sources[..]].concat())
        .json();
    let uri_of = |id: &str| {
        let mut results = sarif["runs"][0]["results"].as_array().unwrap().iter();
        let result: &Value = results.find(|result| result["ruleId"] == id).unwrap();
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].clone()
    };
    assert_eq!(uri_of("duplicate-rule"), "live/prod/main.tf");
    assert_eq!(uri_of("nodes-to-aws"), "out/eks/tfplan.json");
}

#[test]
fn another_stacks_source_in_the_current_folder_is_not_used() {
    let workspace = Workspace::new()
        .file("main.tf", GROUPS_SOURCE)
        .plan("groups.json", &new_groups())
        .plan("network.json", &network().applied().without(NAT_ROUTE))
        .state("cluster.tfstate", &cluster());
    let output = workspace.check(&["groups.json", "network.json", "cluster.tfstate"]);
    assert_eq!(errors(&output), [format!("nodes-to-aws {NODES}")]);
    assert_one_note(&output, "source was not read");
}

fn dev_and_prod(prod: &Plan) -> Workspace {
    Workspace::new()
        .plan(
            "out/dev/eks/tfplan.json",
            &in_other_account(&cluster()).applied(),
        )
        .plan(
            "out/dev/vpc/tfplan.json",
            &in_other_account(&network()).applied(),
        )
        .plan("out/prod/eks/tfplan.json", prod)
        .plan(
            "out/prod/vpc/tfplan.json",
            &network().applied().without(NAT_ROUTE),
        )
}

#[test]
fn clusters_of_one_name_in_two_accounts_stay_apart() {
    for prod in [cluster().applied(), cluster()] {
        let workspace = dev_and_prod(&prod);
        let output = workspace.check(&["out"]);
        assert_eq!(errors(&output), [format!("nodes-to-aws {NODES}@prod/eks")]);
        assert_eq!(output.list("undetermined"), Vec::<Value>::new());
        assert_eq!(
            column(&output, "clusters", "address"),
            [format!("{CLUSTER}@dev/eks"), format!("{CLUSTER}@prod/eks")]
        );
        (workspace.check(&["out", "--cluster", "main"]))
            .assert_refused("several clusters are called");
        (workspace.check(&["out", "--cluster", &format!("{CLUSTER}@dev/eks")])).exits(0);
    }
}

#[test]
fn a_suppression_holds_for_every_stack_unless_it_has_a_label() {
    for (label, status) in [("", 0), ("@prod/eks", 0), ("@dev/eks", 1)] {
        let settings = format!(
            "[[suppress]]\nid = \"nodes-to-aws\"\naddress = \"{NODES}{label}\"\nreason = \"A proxy.\""
        );
        let workspace = dev_and_prod(&cluster().applied()).file("eksward.toml", settings);
        workspace.check(&["out"]).exits(status);
    }
}

#[test]
fn text_to_paste_has_no_label_and_no_address_of_another_stack() {
    let template = json!({"id": "lt-1", "latest_version": 1, "vpc_security_group_ids": ["sg-b0"]});
    let with_template: Plan = cluster().with("aws_launch_template.workers", template).set(
        NODES,
        "launch_template",
        json!([{"id": "lt-1", "version": "1"}]),
    );
    let group = |plan: Plan| plan.with("aws_security_group.nodes", json!({"id": "sg-b0"}));
    let lookup: Plan = Plan::default().with("data.aws_eks_cluster.main", json!({}));
    let workspace = Workspace::new()
        .plan("split.json", &with_template.clone().applied())
        .state("groups.tfstate", &group(Plan::default()))
        .plan("together.json", &group(with_template).applied())
        .state("network.tfstate", &network())
        .plan(
            "new.json",
            &lookup.with("aws_security_group.nodes", json!({"id": UNKNOWN})),
        );
    let code = |sources: &[&str]| {
        let remedies: Vec<String> = column(&workspace.check(sources), "findings", "remedy");
        let code = remedies
            .iter()
            .filter_map(|remedy| remedy.split_once("\n\n"));
        code.map(|(_, code)| code).collect::<String>()
    };
    // With new.json, the security group's address has a label.
    for other in ["network.tfstate", "new.json"] {
        let code: String = code(&["together.json", other]);
        assert!(
            code.contains("= aws_security_group.nodes.id") && !code.contains('@'),
            "{code}"
        );
    }
    let code: String = code(&["split.json", "groups.tfstate"]);
    assert!(
        code.contains("\"sg-b0\"") && !code.contains("aws_security_group.nodes"),
        "{code}"
    );
}
