//! Which files and folders count as sources.

use testkit::samples;

use super::{NAT_ROUTE, Workspace, assert_one_note, cluster, column, network};

#[test]
fn one_source_may_be_standard_input() {
    let workspace = Workspace::new().state("cluster.tfstate", &cluster());
    let cut: String = network().applied().without(NAT_ROUTE).to_json().to_string();
    (workspace.run_with_input(&["check", "cluster.tfstate", "-"], &cut))
        .exits(1)
        .says("standard input: ");
    (workspace.run_with_input(&["check", "-", "-"], &cut)).assert_refused("give - once");
}

#[test]
fn the_same_file_twice_changes_nothing() {
    let workspace = Workspace::new()
        .plan("plan.json", &cluster())
        .plan("copy.json", &cluster());
    let once: String = workspace.check(&["plan.json"]).stdout;
    for other in ["plan.json", "./plan.json", "copy.json"] {
        assert_eq!(workspace.check(&["plan.json", other]).stdout, once);
    }
}

#[test]
fn a_source_that_cannot_be_used_is_named() {
    let workspace = Workspace::new()
        .plan("plan.json", &cluster())
        .state("network.tfstate", &network())
        .file("broken.json", "{\"format_version\":")
        .file("aws-auth.yaml", "kind: ConfigMap\nmetadata: {name: aws-auth, namespace: kube-system}\ndata: {mapRoles: '[]'}\n");
    for (other, cause) in [
        (
            "broken.json",
            "cannot read broken.json: the JSON is truncated",
        ),
        ("absent.json", "cannot read absent.json"),
    ] {
        workspace.check(&["plan.json", other]).assert_refused(cause);
    }
    (workspace.check(&["plan.json", "network.tfstate", "--source", "absent"]))
        .assert_refused("absent is not a folder");
    (workspace.run(&["access", "plan.json", "aws-auth.yaml"])).assert_refused("with --aws-auth");
}

#[test]
fn a_folder_stands_for_the_plans_of_its_units_but_not_for_cached_copies() {
    let workspace = Workspace::new()
        .plan(
            "out/prod/vpc/tfplan.json",
            &network().applied().without(NAT_ROUTE),
        )
        .plan(
            "out/.terragrunt-stack/eks/tfplan.json",
            &cluster().applied(),
        )
        .file("out/prod/vpc/.terragrunt-cache/a/b/tfplan.json", "old")
        .file("out/prod/vpc/.terraform/modules/a/tfplan.json", "old")
        .file("out/prod/vpc/inputs.json", "{}");
    workspace
        .check(&["out"])
        .exits(1)
        .says("cuts off cluster main");
}

#[test]
fn of_a_units_two_plans_the_saved_one_is_read() {
    let workspace = Workspace::new()
        .plan("out/eks/tfplan.json", &cluster())
        .file("out/eks/tfplan.tfplan", "PK damaged");
    (workspace.check(&["out"])).assert_refused("cannot read out/eks/tfplan.tfplan");
}

#[test]
fn a_saved_plan_and_its_json_are_one_stack() {
    for name in ["first", "change"] {
        let paths = ["tfplan", "json"].map(|form| samples::plan(&format!("{name}.{form}")));
        let [saved, json] = paths.each_ref().map(|path| path.to_str().unwrap());
        let workspace = Workspace::new();
        let (alone, both) = (workspace.check(&[saved]), workspace.check(&[json, saved]));
        assert_one_note(&both, "shows the same stack as");
        assert_eq!(both.list("clusters"), alone.list("clusters"));
        assert_eq!(
            column(&both, "findings", "address"),
            column(&alone, "findings", "address")
        );
    }
}

#[test]
fn a_folder_with_no_plan_or_too_many_is_refused() {
    let mut workspace = Workspace::new().file("out/.terragrunt-cache/a/tfplan.json", "{}");
    (workspace.check(&["out"]))
        .assert_refused("the folder out has no tfplan.tfplan or tfplan.json");
    (workspace.check(&["."])).assert_refused("`terraform plan -out=tfplan`, and give that file");
    for unit in 0..=1000 {
        workspace = workspace.file(&format!("out/{unit}/tfplan.json"), "{}");
    }
    (workspace.check(&["out"])).assert_refused("1001 plans and states, and the limit is 1000");
}
