//! Terragrunt's mock outputs, which stand in for another stack's ids.

use serde_json::json;

use super::{NAT_ROUTE, NODES, Workspace, assert_one_note, cluster, network};
use crate::plan::{Plan, role, rule};

#[test]
fn a_route_on_a_mock_table_may_be_the_real_tables_way_out() {
    for (table, is_mock) in [
        ("rtb-mock", true),
        ("temporary-dummy-id", true),
        ("rtb-00000000", true),
        ("rtb-12345678", true),
        ("rtb-0123456789abcdef0", true),
        ("rtb-00000000000000001", false),
        ("rtb-0c7e91d4b2a86f350", false),
        ("rtb-9", false),
    ] {
        let route = json!({"route_table_id": table, "destination_cidr_block": "0.0.0.0/0", "nat_gateway_id": "nat-1"});
        let workspace = Workspace::new()
            .plan("out/eks/tfplan.json", &cluster())
            .plan("out/vpc/tfplan.json", &network().without(NAT_ROUTE))
            .plan(
                "out/routes/tfplan.json",
                &Plan::default().with(NAT_ROUTE, route),
            );
        let output = workspace.check(&["out"]).exits(i32::from(!is_mock));
        if is_mock {
            assert_one_note(&output, &format!("mock outputs: {table}."));
        } else {
            output.omits("mock");
        }
    }
}

#[test]
fn an_id_that_a_source_defines_is_no_mock() {
    let renamed = |plan: Plan| plan.with_every("subnet-a1", "subnet-12345678");
    let workspace = Workspace::new()
        .plan("cluster.json", &renamed(cluster()))
        .state("network.tfstate", &renamed(network().without(NAT_ROUTE)));
    workspace
        .check(&["cluster.json", "network.tfstate"])
        .exits(1)
        .omits("mock");
}

#[test]
fn mocks_in_two_stacks_are_no_duplicates_and_a_mock_peer_is_a_peer() {
    let unit = |name: &str| {
        Plan::default()
            .with_rule(
                name,
                rule("sg-12345678", "ingress", "tcp", 443, "10.0.0.0/16"),
            )
            .with_rule(
                &format!("{name}_peer"),
                rule("sg-e0", "ingress", "tcp", 443, "sg-mock"),
            )
            .with(
                &format!("aws_eks_access_entry.{name}"),
                json!({"cluster_name": "mock-cluster", "principal_arn": role("ops")}),
            )
    };
    let workspace = Workspace::new()
        .plan("out/a/tfplan.json", &unit("a"))
        .plan("out/b/tfplan.json", &unit("b"));
    let output = workspace.check(&["out"]).exits(0);
    assert_one_note(&output, "out/a/tfplan.json has values that look like");
    output.omits("rule-without-peer");
}

#[test]
fn a_range_beside_mock_ids_may_be_a_mock_too() {
    let template = json!({"id": "lt-1", "latest_version": 1, "vpc_security_group_ids": ["sg-b0"]});
    let in_vpc = |vpc: &str| {
        let mut plan: Plan = cluster()
            .with("aws_launch_template.workers", template.clone())
            .set(
                NODES,
                "launch_template",
                json!([{"id": "lt-1", "version": "1"}]),
            )
            .with(
                "aws_security_group.nodes",
                json!({"id": "sg-b0", "vpc_id": vpc}),
            )
            .with_rule("out", rule("sg-b0", "egress", "-1", 0, "0.0.0.0/0"));
        for (name, group) in [("nodes", "sg-b0"), ("api", "sg-e0")] {
            plan = plan.with_rule(name, rule(group, "ingress", "-1", 0, "10.99.0.0/16"));
        }
        plan
    };
    let workspace = Workspace::new()
        .plan("real.json", &in_vpc("vpc-1"))
        .plan("mocked.json", &in_vpc("vpc-mock"))
        .state("network.tfstate", &network());
    workspace.check(&["real.json", "network.tfstate"]).exits(1);
    workspace
        .check(&["mocked.json", "network.tfstate"])
        .exits(0);
}

#[test]
fn a_cluster_in_mock_subnets_gets_a_note_and_no_error() {
    let in_subnet = |id: &str| {
        let plan: Plan = cluster().with_every("subnet-a1", id);
        plan.with_every("subnet-b1", id)
    };
    let workspace = Workspace::new()
        .plan("malformed.json", &in_subnet("subnet-mock"))
        .plan("placeholder.json", &in_subnet("subnet-00000000"))
        .plan("network.json", &network());
    assert_one_note(
        &workspace.check(&["malformed.json"]).exits(0),
        "mock outputs: subnet-mock.",
    );
    workspace.check(&["placeholder.json"]).omits("mock");
    for plan in ["malformed.json", "placeholder.json"] {
        assert_one_note(
            &workspace.check(&[plan, "network.json"]).exits(0),
            "mock outputs",
        );
    }
}
