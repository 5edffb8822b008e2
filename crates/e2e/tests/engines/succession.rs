//! Replacements under the same name, and the deletion of objects whose creation never succeeded.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use testkit::MustReplace;

use crate::addon::addon;
use crate::fargate_profile::profile;
use crate::harness::{Aws, Engine, Workspace, cluster, node_group, role, wait_until};
use crate::identity_provider::identity_provider;

under_both_engines!(
    a_cluster_being_deleted_spares_its_successor,
    a_failed_cluster_converges,
    failed_children_converge,
    a_destroy_spares_what_was_made_anew,
    a_takeover_that_timed_out_is_never_uninstalled,
    ctrl_c_on_a_degraded_addon_is_waited_for,
    an_empty_role_is_no_role,
    an_update_that_eks_cannot_find_decides_nothing,
);

const CREATE_FIRST: &str = "lifecycle { create_before_destroy = true }";
const ADDON: &str = "eksward_addon.this";

fn fail_next(aws: &Aws, operation: &str) {
    aws.control(
        "fail-next",
        json!({"operation": operation, "code": "InternalFailure", "message": "no luck"}),
    );
}

/// Waits until the cluster is a second old. eksward tells two clusters of one name apart by their
/// creation time in seconds. EKS takes minutes to make a cluster, but the sandbox can make two
/// within a second.
fn let_the_cluster_age(aws: &Aws) {
    let created = aws.cluster()["createdAt"].as_f64().unwrap();
    let now = || {
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap()
            .as_secs_f64()
    };
    wait_until("a second has passed", || now() > created + 1.0);
}

fn statuses(aws: &Aws, kind: &str) -> Value {
    aws.all(kind)
        .iter()
        .map(|it| it["status"].clone())
        .collect()
}

/// For each DeleteAddon request since the last call, whether it left the add-on's software running.
fn preserved(aws: &Aws) -> Vec<bool> {
    let deletions = aws
        .requests()
        .into_iter()
        .filter(|request| request["operation"] == "DeleteAddon");
    deletions
        .map(|request| request["params"]["preserve"].to_string().contains("true"))
        .collect()
}

fn cni(body: &str) -> String {
    let association = format!(
        "service_account = \"aws-node\"\nrole_arn = \"{}\"",
        role("nodes")
    );
    addon(
        "vpc-cni",
        &format!("pod_identity_association {{\n{association}\n}}\n{body}"),
    )
}

fn children(body: &str) -> String {
    node_group("min_size = 1\nmax_size = 2", body)
        + &profile(
            "apps",
            &format!("selector {{ namespace = \"apps\" }}\n{body}"),
        )
        + &cni(body)
}

fn a_cluster_being_deleted_spares_its_successor(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::applied(engine, &aws, &cluster("", CREATE_FIRST));
    let_the_cluster_age(&aws);
    aws.control("settings", json!({"operation_millis": 3_600_000}));
    aws.rest("DELETE", "/clusters/main", Value::Null);
    aws.control("settings", json!({"operation_millis": 50}));
    aws.requests();

    let applying = workspace.spawn(&["apply", "-auto-approve"]);
    wait_until("it asks for the name", || aws.has_seen("CreateCluster"));
    aws.control("finish", json!({}));
    workspace
        .finish(applying)
        .exits(0)
        .says("1 added, 0 changed, 1 destroyed")
        .omits("Warning");
    assert!(!aws.has_seen("DeleteCluster"));
    assert_eq!(statuses(&aws, "clusters"), json!(["ACTIVE"]));
    workspace.plans_nothing();
}

fn a_failed_cluster_converges(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::new(engine, &aws, &cluster("", CREATE_FIRST));
    // The second failure leaves the first cluster deposed, so that the last plan refreshes it.
    for _ in 0..2 {
        fail_next(&aws, "CreateCluster");
        workspace.apply_fails().says("no luck");
        let_the_cluster_age(&aws);
    }
    workspace
        .converges()
        .says("Deleted the failed cluster \"main\"")
        .says("1 added, 0 changed, 1 destroyed");
    assert_eq!(statuses(&aws, "clusters"), json!(["ACTIVE"]));
}

fn failed_children_converge(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let workspace = Workspace::new(engine, &aws, &children(CREATE_FIRST));
    for _ in 0..2 {
        ["CreateNodegroup", "CreateFargateProfile", "CreateAddon"]
            .iter()
            .for_each(|it| fail_next(&aws, it));
        workspace
            .apply_fails()
            .says("no luck")
            .omits("already exists");
    }
    workspace
        .converges()
        .says("3 added, 0 changed, 3 destroyed");
    for kind in ["node_groups", "fargate_profiles", "addons"] {
        assert_eq!(statuses(&aws, kind), json!(["ACTIVE"]), "{kind}");
    }
    assert_eq!(preserved(&aws), [true, true]);
    assert_eq!(aws.all("pod_identity_associations").len(), 1);

    workspace.run(&["taint", ADDON]).exits(0);
    workspace.apply_fails().says("untaint ADDRESS");
    assert!(!aws.has_seen("DeleteAddon"));
}

fn a_destroy_spares_what_was_made_anew(engine: Engine) {
    let aws = Aws::sandbox();
    let first = Workspace::applied(engine, &aws, &cluster("", ""));
    let all = cluster("", "")
        + &(children("") + &identity_provider("", ""))
            .must_replace("\"main\"", "eksward_cluster.main.id");
    first.write(&all).apply();
    let state = || std::fs::read_to_string(first.path("terraform.tfstate")).unwrap();
    let stale = Workspace::new(engine, &aws, &all);
    stale.write_file("terraform.tfstate", &state());
    let_the_cluster_age(&aws);
    first.destroy();
    first.apply();

    aws.requests();
    stale
        .run(&["destroy", "-auto-approve", "-refresh=false"])
        .exits(0)
        .says("Another cluster now has the name");
    assert_eq!(aws.writes(), [""; 0]);

    // Older versions of hashicorp/aws wrote the creation time in another format.
    let created = first
        .attribute("eksward_cluster.main", "created_at")
        .as_str()
        .unwrap()
        .to_owned();
    let respelt = created
        .must_replace("T", " ")
        .must_replace("Z", ".123 +0000 UTC");
    first.write_file(
        "terraform.tfstate",
        &state().must_replace(&created, &respelt),
    );
    first
        .run(&["destroy", "-auto-approve", "-refresh=false"])
        .exits(0);
    aws.assert_is_as_new();
}

fn a_takeover_that_timed_out_is_never_uninstalled(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let workspace = Workspace::new(
        engine,
        &aws,
        &addon("coredns", "timeouts { create = \"1s\" }"),
    );
    workspace.apply_fails().says("Gave up");
    workspace.apply_fails().says("Gave up");
    aws.create_nodes(json!({}));
    workspace
        .write(&addon("coredns", ""))
        .converges()
        .says("1 added, 0 changed, 1 destroyed");
    workspace.destroy();
    assert_eq!(preserved(&aws), [true, true, false]);

    fail_next(&aws, "CreateAddon");
    workspace.write(&cni("")).apply_fails().says("no luck");
    workspace.destroy();
    assert_eq!(preserved(&aws), [true]);
    assert!(aws.all("pod_identity_associations").is_empty());
}

fn ctrl_c_on_a_degraded_addon_is_waited_for(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let mut workspace = Workspace::new(engine, &aws, &addon("coredns", ""));
    workspace
        .environment
        .push(("TF_LOG_PROVIDER".into(), "warn".into()));
    let apply_until_it_waits = || {
        let mut applying = workspace.spawn(&["apply", "-auto-approve"]);
        let log = || std::fs::read_to_string(workspace.path("engine.log")).unwrap();
        wait_until("it waits", || {
            applying.try_wait().unwrap().is_some() || log().contains("waiting for add-on")
        });
        applying
    };
    workspace
        .interrupt(apply_until_it_waits())
        .says("The next apply waits for EKS");
    assert_eq!(workspace.attribute(ADDON, "status"), "DEGRADED");
    workspace
        .write(&addon("coredns", "timeouts { create = \"1s\" }"))
        .apply_fails()
        .says("Gave up");

    workspace.write(&addon(
        "coredns",
        "configuration_values = jsonencode({ replicaCount = 1 })",
    ));
    let applying = apply_until_it_waits();
    wait_until("the settings are sent", || aws.has_seen("UpdateAddon"));
    aws.create_nodes(json!({}));
    workspace
        .finish(applying)
        .exits(0)
        .says("0 added, 1 changed, 0 destroyed");
    workspace.plans_nothing();
    workspace.destroy();
    assert_eq!(preserved(&aws), [false]);
}

fn an_empty_role_is_no_role(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let with_role = |arn: &str| addon("vpc-cni", &format!("service_account_role_arn = \"{arn}\""));
    let workspace = Workspace::new(engine, &aws, &with_role(""));
    workspace.converges();
    workspace.write(&addon("vpc-cni", "")).plans_nothing();
    workspace.write(&with_role(&role("nodes"))).apply();
    workspace.write(&with_role("")).converges();
    assert_eq!(aws.all("addons")[0]["serviceAccountRoleArn"], Value::Null);
}

fn an_update_that_eks_cannot_find_decides_nothing(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    aws.fault(
        "DescribeUpdate",
        1000,
        404,
        "ResourceNotFoundException",
        "No update found",
    );
    let workspace = Workspace::applied(
        engine,
        &aws,
        &identity_provider("", "timeouts { delete = \"1s\" }"),
    );
    assert_eq!(
        statuses(&aws, "identity_provider_configs"),
        json!(["ACTIVE"])
    );

    aws.control("settings", json!({"operation_millis": 3_600_000}));
    workspace
        .run(&["destroy", "-auto-approve"])
        .exits(1)
        .says("Gave up");
    assert_eq!(
        workspace.attribute("eksward_identity_provider_config.staff", "status"),
        "DELETING"
    );
}
