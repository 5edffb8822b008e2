//! `eksward migrate` on a plan.

use serde_json::json;

use crate::plan::{AWS_AUTH, BOTH, Plan, mapping, role};

fn legacy_cluster() -> Plan {
    let nodes = json!({
        "rolearn": role("nodes"), "username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"],
    });
    let with_path = json!({"name": "ci", "path": "/robots/", "arn": role("robots/ci")});
    let rows = [nodes, mapping("dev", "devs"), mapping("ci", "deployers")];
    Plan::new_cluster()
        .in_mode(BOTH)
        .with_aws_auth(&rows)
        .with("aws_iam_role.ci", with_path)
        .applied()
}

#[test]
fn what_eks_or_the_configuration_manages_is_left_out() {
    let plan = legacy_cluster().with_entry(
        "dev",
        "dev",
        json!({"user_name": "dev", "kubernetes_groups": ["devs"]}),
    );
    let report = plan.run("migrate", &["--format", "json"]).exits(0);
    assert_eq!(report.outcomes(), "converted,shadowed,converted");
    assert_eq!(report.entries(), ["role/robots/ci STANDARD ci deployers -"]);
    report
        .says("so EKS creates and deletes its access entry")
        .says("The access entry aws_eks_access_entry.dev ");
    plan.run("migrate", &["--format", "aws"])
        .says("cluster_name = aws_eks_cluster.main.name")
        .says("Set authentication_mode = \"API\", and apply")
        .omits("and apply only that");
}

#[test]
fn a_planned_entry_that_gives_less_blocks() {
    let plan = legacy_cluster().with_entry("dev", "dev", json!({"user_name": "dev"}));
    plan.run("migrate", &["--format", "module"])
        .exits(1)
        .says("without the Kubernetes group \"devs\"");
}

#[test]
fn a_source_that_cannot_be_migrated_says_what_to_give() {
    let refusal = |plan: Plan| plan.run("migrate", &[]);
    refusal(legacy_cluster().without(AWS_AUTH).applied())
        .assert_refused("--aws-auth aws-auth.yaml");
    refusal(Plan::new_cluster()).assert_refused("the plan creates cluster main");
    refusal(Plan::new_cluster().beside(Plan::new_cluster()).applied())
        .assert_refused("choose one with --cluster: main, other");
    legacy_cluster()
        .run("migrate", &["--format", "module", "--standalone"])
        .assert_refused("cannot stand alone");
}
