//! Objects that more than one source describes.

use serde_json::{Value, json};
use testkit::MustReplace;

use super::{
    CLUSTER, NAT_ROUTE, NODES, Workspace, assert_one_note, cluster, column, errors,
    lookup_of_cluster, network, state_after,
};
use crate::plan::{Plan, SENSITIVE, role, rule};

#[test]
fn state_of_a_planned_stack_is_left_out() {
    let workspace = Workspace::new()
        .plan("network.json", &network().applied().without(NAT_ROUTE))
        .state("network.tfstate", &network())
        .state("cluster.tfstate", &cluster());
    let output = workspace.check(&["network.json", "network.tfstate", "cluster.tfstate"]);
    assert_eq!(errors(&output), [format!("nodes-to-aws {NODES}")]);
    assert_one_note(&output, "network.tfstate is not used");
}

#[test]
fn what_two_sources_of_one_stack_disagree_about_is_unknown() {
    let without_dns: Plan = network().set("aws_vpc.this", "enable_dns_support", false);
    let public: Plan = network().set("aws_route_table_association.a", "route_table_id", "rtb-2");
    for (broken, address) in [
        (network().without(NAT_ROUTE), NAT_ROUTE),
        (without_dns, "aws_vpc.this"),
        (public, "aws_route_table_association.a"),
    ] {
        let workspace = Workspace::new()
            .plan("cluster.json", &cluster())
            .state("a.tfstate", &network())
            .state("broken.tfstate", &broken)
            .state("c.tfstate", &network())
            .plan("a.json", &network().applied())
            .plan("broken.json", &broken.clone().applied());
        workspace
            .check(&["cluster.json", "broken.tfstate"])
            .exits(1);
        for pair in [
            ["a.tfstate", "broken.tfstate"],
            ["broken.tfstate", "c.tfstate"],
            ["a.json", "broken.json"],
        ] {
            let output = workspace
                .check(&["cluster.json", pair[0], pair[1]])
                .exits(0);
            assert_one_note(&output, &format!("disagree about {address}."));
            assert!(!output.list("undetermined").is_empty(), "{}", output.stdout);
        }
    }
}

#[test]
fn a_deletion_that_only_one_of_two_plans_makes_is_not_certain() {
    let workspace = Workspace::new()
        .state("cluster.tfstate", &cluster())
        .plan("a.json", &network().applied().without(NAT_ROUTE))
        .plan("b.json", &network().applied());
    let output = workspace
        .check(&["cluster.tfstate", "a.json", "b.json"])
        .exits(0);
    assert_one_note(&output, "disagree about aws_route.nat");
}

#[test]
fn what_two_stacks_disagree_about_in_one_object_is_unknown() {
    let association = json!({"subnet_id": "subnet-a1", "route_table_id": "rtb-2"});
    let other: Plan = Plan::default().with("aws_route_table_association.other", association);
    for name in ["a.tfstate", "z.tfstate"] {
        let workspace = Workspace::new()
            .plan("cluster.json", &cluster())
            .state("network.tfstate", &network())
            .state(name, &other);
        let output = workspace
            .check(&["cluster.json", "network.tfstate", name])
            .exits(0);
        assert_one_note(&output, "manage the same objects");
        assert!(!output.list("undetermined").is_empty());
    }
}

#[test]
fn a_node_group_that_two_stacks_manage_appears_once() {
    let other: Plan = Plan::default().with(
        "aws_eks_node_group.moved",
        cluster().resources()[NODES].clone(),
    );
    let workspace = Workspace::new()
        .plan("cluster.json", &cluster().applied())
        .state("network.tfstate", &network())
        .state("nodes.tfstate", &other);
    let paths = |sources: &[&str]| workspace.check(sources).list("clusters")[0]["paths"].clone();
    assert_eq!(
        paths(&["cluster.json", "network.tfstate", "nodes.tfstate"]),
        paths(&["cluster.json", "network.tfstate"])
    );
}

#[test]
fn a_plan_that_stops_looking_a_cluster_up_does_not_delete_it() {
    let mut plan: Value = Plan::default().to_json();
    let lookup = json!({
        "address": "data.aws_eks_cluster.this", "mode": "data", "type": "aws_eks_cluster", "name": "this",
        "change": {"actions": ["delete"], "before": cluster().resources()[CLUSTER], "after": null},
    });
    plan["resource_changes"] = json!([lookup]);
    let workspace = Workspace::new()
        .file("addons.json", plan)
        .state("cluster.tfstate", &cluster());
    let output = workspace
        .check(&["addons.json", "cluster.tfstate"])
        .exits(0);
    assert_eq!(column(&output, "clusters", "address"), [CLUSTER]);
}

#[test]
fn access_is_judged_with_the_entries_of_every_stack() {
    let team: Plan = lookup_of_cluster()
        .with_entry("ops", "ops", json!({}))
        .with_policy("ops", "ClusterAdmin");
    let leaving: Plan = (team.applied().without("aws_eks_access_entry.ops"))
        .without("aws_eks_access_policy_association.ops");
    let without_admin: Plan = (cluster().without("aws_eks_access_entry.admin"))
        .without("aws_eks_access_policy_association.admin");
    let workspace = Workspace::new()
        .plan("team.json", &leaving)
        .state("cluster.tfstate", &cluster())
        .state("bare.tfstate", &without_admin);
    let output = workspace.check(&["team.json", "cluster.tfstate"]).exits(0);
    output.omits("no-admin");
    let locked_out = workspace.check(&["team.json", "bare.tfstate"]);
    assert!(errors(&locked_out).contains(&format!("no-admin {CLUSTER}")));
    (workspace.run(&["access", "team.json", "cluster.tfstate"]))
        .says("role/admin")
        .says("role/ops");
}

#[test]
fn the_caller_of_another_stack_is_not_the_clusters_creator() {
    let creator = "access_config.bootstrap_cluster_creator_admin_permissions";
    let caller = |plan: Plan| {
        plan.with(
            "data.aws_caller_identity.this",
            json!({"arn": role("admin")}),
        )
    };
    let workspace = Workspace::new()
        .plan("other.json", &cluster().set(CLUSTER, creator, true))
        .plan("same.json", &caller(cluster().set(CLUSTER, creator, true)))
        .state("network.tfstate", &caller(network()));
    workspace.check(&["other.json", "network.tfstate"]).exits(0);
    (workspace.check(&["same.json", "network.tfstate"]).exits(1)).says("duplicate-access-entry");
}

#[test]
fn a_name_that_one_stack_marks_as_sensitive_is_hidden_in_all() {
    let entry: Plan = (Plan::default().with_entry("ops", "ops", json!({}))).set(
        "aws_eks_access_entry.ops",
        "cluster_name",
        format!("{SENSITIVE}hush"),
    );
    let state: String = state_after(&cluster())
        .to_string()
        .must_replace("\"main\",\"version", "\"hush\",\"version");
    let workspace = Workspace::new()
        .plan("team.json", &entry)
        .file("cluster.tfstate", state);
    workspace.check(&["cluster.tfstate"]).says("hush");
    workspace
        .check(&["team.json", "cluster.tfstate"])
        .omits("hush");
}

#[test]
fn a_rule_that_only_another_stacks_state_lists_may_be_gone() {
    let listed = json!([{"protocol": "tcp", "from_port": 443, "to_port": 443, "cidr_blocks": ["10.0.0.0/16"]}]);
    let group: Plan = Plan::default().with(
        "aws_security_group.shared",
        json!({"id": "sg-b0", "ingress": listed}),
    );
    let adding: Plan =
        Plan::default().with_rule("https", rule("sg-b0", "ingress", "tcp", 443, "10.0.0.0/16"));
    let workspace = Workspace::new()
        .state("groups.tfstate", &group)
        .plan("rules.json", &adding);
    (workspace.check(&["groups.tfstate", "rules.json"]).exits(0)).says("duplicate-rule");
}
