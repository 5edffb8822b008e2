//! `eksward reach`.

use crate::plan::{API_SG, CLUSTER, NODES_SECURITY_GROUP, Plan};

fn ask(plan: &Plan, from: &str, to: &str, port: &str) -> testkit::Output {
    plan.run("reach", &["--from", from, "--to", to, "--port", port])
}

#[test]
fn each_answer_has_its_exit_status_and_its_reasons() {
    let plan = Plan::running_cluster();
    ask(&plan, "nodes", "api", "443")
        .exits(0)
        .says("ingress tcp 443 from aws_security_group.nodes")
        .says("network ACLs");
    ask(&plan, "api", "nodes/workers", "15017")
        .exits(1)
        .says("No ingress rule on aws_security_group.nodes allows this traffic");
    ask(&plan, "nodes/absent", "api", "443")
        .exits(2)
        .says("nodes/workers");
    ask(&plan, "10.0.0.1", "10.0.0.2", "443").exits(2);
    ask(&plan, NODES_SECURITY_GROUP, "sg-99", "443")
        .exits(3)
        .says("has only the id of the security group");
    ask(&plan, NODES_SECURITY_GROUP, API_SG, "443").exits(0);
}

#[test]
fn an_address_reaches_the_endpoint_that_serves_it() {
    let private = Plan::running_cluster();
    ask(&private, "10.99.1.1", "api", "443").exits(0);
    ask(&private, "10.98.0.0/16", "api", "443").exits(1);
    ask(&private, "10.0.0.0/8", "api", "443").exits(3);
    ask(&private, "203.0.113.9", "api", "443").exits(1);
    let public = private
        .set(CLUSTER, "vpc_config.endpoint_public_access", true)
        .set(
            CLUSTER,
            "vpc_config.public_access_cidrs",
            ["203.0.113.0/24"],
        );
    ask(&public, "203.0.113.9", "api", "443").exits(0);
    ask(&public, "198.51.100.9", "api", "443").exits(1);
    ask(&public, "10.98.0.1", "api", "443").exits(1);
}

#[test]
fn with_several_clusters_one_must_be_chosen() {
    let plan = Plan::new_cluster().beside(Plan::new_cluster().without_rule("api"));
    let of = |cluster: &str| {
        plan.run(
            "reach",
            &[
                "--from",
                "nodes",
                "--to",
                "api",
                "--port",
                "443",
                "--cluster",
                cluster,
            ],
        )
    };
    ask(&plan, "nodes", "api", "443").exits(2).says("--cluster");
    of("main").exits(0);
    of("other").exits(1);
}
