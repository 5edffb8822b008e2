//! Which of EKS's refusals the provider waits out, and how it stops waiting for an endpoint.

use std::time::{Duration, Instant};

use serde_json::json;
use testkit::servers::silent_endpoint;

use crate::harness::{Aws, Engine, Workspace, access_set, admin_entry, node_group, wait_until};

under_both_engines!(
    a_cluster_that_is_not_active_is_waited_for_unless_it_has_failed,
    a_node_group_that_is_not_active_is_waited_for_unless_it_has_failed,
    an_access_set_needs_no_iam,
    ctrl_c_ends_a_read_within_two_seconds
);

const BOUNDS: &str = "min_size = 1\nmax_size = 2";

fn count(aws: &Aws, operation: &str) -> usize {
    aws.requests()
        .iter()
        .filter(|request| request["operation"] == operation)
        .count()
}

fn fail_next(aws: &Aws, operation: &str, code: &str) {
    aws.control(
        "fail-next",
        json!({"operation": operation, "code": code, "message": "It failed."}),
    );
}

fn a_cluster_that_is_not_active_is_waited_for_unless_it_has_failed(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let refusal = "Cluster 'main' is not in ACTIVE status";
    aws.fault(
        "CreateNodegroup",
        2,
        400,
        "InvalidRequestException",
        refusal,
    );
    Workspace::new(engine, &aws, &node_group(BOUNDS, "")).apply();
    assert_eq!(count(&aws, "CreateNodegroup"), 3);

    let aws = Aws::sandbox();
    fail_next(&aws, "CreateCluster", "InternalFailure");
    let subnets = ["subnet-00000000000000001", "subnet-00000000000000002"];
    let cluster = json!({"name": "main", "roleArn": "arn:aws:iam::111122223333:role/cluster", "resourcesVpcConfig": {"subnetIds": subnets}});
    aws.rest("POST", "/clusters", cluster);
    wait_until("the cluster has failed", || {
        aws.cluster()["status"] == "FAILED"
    });
    Workspace::new(
        engine,
        &aws,
        &node_group(BOUNDS, "timeouts { create = \"30s\" }"),
    )
    .apply_fails()
    .says(refusal);
    assert_eq!(count(&aws, "CreateNodegroup"), 1);
}

fn a_node_group_that_is_not_active_is_waited_for_unless_it_has_failed(engine: Engine) {
    let refusal = "Nodegroup cannot be updated as it is currently not in Active State";
    let labelled = node_group(
        BOUNDS,
        "labels = { team = \"a\" }\ntimeouts { update = \"30s\" }",
    );
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let workspace = Workspace::applied(engine, &aws, &node_group(BOUNDS, ""));
    aws.fault(
        "UpdateNodegroupConfig",
        2,
        409,
        "ResourceInUseException",
        refusal,
    );
    workspace.write(&labelled).apply();
    assert_eq!(count(&aws, "UpdateNodegroupConfig"), 3);

    workspace.destroy();
    fail_next(&aws, "CreateNodegroup", "NodeCreationFailure");
    workspace.write(&node_group(BOUNDS, "")).apply_fails();
    workspace
        .run(&["untaint", "eksward_node_group.workers"])
        .exits(0);
    workspace
        .write(&labelled)
        .apply_fails()
        .says(refusal)
        .says("The node group's status is CREATE_FAILED")
        .says("NodeCreationFailure");
    assert_eq!(count(&aws, "UpdateNodegroupConfig"), 1);
}

fn an_access_set_needs_no_iam(engine: Engine) {
    let aws = Aws::with_cluster_in("API", true);
    aws.fault(
        "GetRole",
        999,
        403,
        "InvalidClientTokenId",
        "The security token is invalid",
    );
    let mut workspace = Workspace::new(
        engine,
        &aws,
        &access_set("main", "", &[&admin_entry("platform")]),
    );
    workspace.apply();
    assert_eq!(aws.access_of("platform")["admin"], true);

    let closed: String = silent_endpoint().unwrap().0;
    workspace
        .environment
        .push(("AWS_ENDPOINT_URL_IAM".into(), closed));
    workspace.plans_nothing();
}

fn ctrl_c_ends_a_read_within_two_seconds(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let config: String = node_group(BOUNDS, "");
    let mut workspace = Workspace::applied(engine, &aws, &config);
    let interrupt = |workspace: &Workspace, running| {
        let start = Instant::now();
        workspace.interrupt(running).exits(1).says("Interrupted");
        assert!(
            start.elapsed() < Duration::from_secs(2),
            "it took {:?}",
            start.elapsed()
        );
    };

    // In an apply, the read that waits for the update.
    aws.control(
        "faults",
        json!({"operation": "DescribeUpdate", "times": 99, "delay_millis": 3_600_000}),
    );
    let applying = workspace
        .write(&node_group(BOUNDS, "labels = { team = \"a\" }"))
        .spawn(&["apply", "-auto-approve"]);
    wait_until("the provider waits", || aws.has_seen("DescribeUpdate"));
    aws.control(
        "faults",
        json!({"operation": "DescribeNodegroup", "times": 99, "delay_millis": 3_600_000}),
    );
    interrupt(&workspace, applying);
    assert_eq!(workspace.id("eksward_node_group.workers"), "main:workers");

    // In a refresh, and then in the provider's configuration.
    for provider in [
        "",
        "provider \"eksward\" { allowed_account_ids = [\"111122223333\"] }",
    ] {
        let (silent, listener) = silent_endpoint().unwrap();
        workspace
            .environment
            .push(("AWS_ENDPOINT_URL".into(), silent));
        let planning = workspace
            .write(&format!("{config}{provider}"))
            .spawn(&["plan"]);
        let _connection = listener.accept().unwrap();
        interrupt(&workspace, planning);
    }
}
