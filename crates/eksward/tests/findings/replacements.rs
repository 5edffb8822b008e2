//! `dependency-deleted` and `capacity-drop`.

use serde_json::json;

use crate::iam::{CLUSTER_ROLE, attachment};
use crate::plan::{CLUSTER, NODES, Plan};

fn running(desired: u8) -> Plan {
    (Plan::new_cluster().set(
        NODES,
        "scaling_config",
        json!([{"min_size": 0, "desired_size": desired, "max_size": 20}]),
    ))
    .applied()
}

fn only(id: &str, plan: &Plan) -> Vec<String> {
    let findings = plan.run("check", &["--format", "json"]).list("findings");
    let of_id = findings.iter().filter(|finding| finding["id"] == id);
    of_id
        .map(|finding| format!("{} {}", finding["severity"], finding["affects"]).replace('"', ""))
        .collect()
}

#[test]
fn a_subnet_a_security_group_or_a_role_in_use_is_not_deleted() {
    let deleting = |address: &str| {
        only(
            "dependency-deleted",
            &Plan::running_cluster().without(address),
        )
    };
    assert_eq!(
        deleting("aws_subnet.private"),
        ["error [aws_eks_cluster.main,aws_eks_node_group.workers,aws_subnet.private]"]
    );
    assert_eq!(
        deleting("aws_security_group.api"),
        ["error [aws_eks_cluster.main,aws_security_group.api]"]
    );
    assert_eq!(
        deleting("aws_security_group.nodes"),
        ["error [aws_eks_node_group.workers,aws_security_group.nodes]"]
    );
    (Plan::new_cluster().with_roles().applied())
        .without(CLUSTER_ROLE)
        .without(&attachment("cluster", "AmazonEKSClusterPolicy"))
        .gives(&["error dependency-deleted aws_iam_role.cluster + aws_eks_cluster.main"]);
}

#[test]
fn what_is_forgotten_or_no_longer_used_may_go() {
    Plan::running_cluster()
        .forgetting("aws_subnet.second")
        .gives(&[]);
    let moved_off = (Plan::running_cluster().without("aws_security_group.api")).set(
        CLUSTER,
        "vpc_config.security_group_ids",
        (),
    );
    assert_eq!(only("dependency-deleted", &moved_off), [""; 0]);
    assert_eq!(
        only(
            "dependency-deleted",
            &Plan::running_cluster().destroying_everything()
        ),
        [""; 0]
    );
}

#[test]
fn a_replacement_comes_first_and_is_as_large() {
    let drops = ["warning capacity-drop aws_eks_node_group.workers"];
    running(10)
        .replacing(NODES)
        .gives(&drops)
        .says("the cluster has no nodes");
    running(0).replacing(NODES).gives(&[]);
    let new_first = running(10).replacing_new_one_first(NODES);
    new_first.gives(&[]);
    let smaller = new_first.set(NODES, "scaling_config.desired_size", 2);
    smaller
        .gives(&drops)
        .says("the 10 nodes of node group \\\"workers\\\" with only 2");
    smaller.set(NODES, "inherit_desired_size", true).gives(&[]);
}

#[test]
fn a_new_address_needs_a_moved_block() {
    let renamed =
        |has_moved_block| running(3).renaming(NODES, "aws_eks_node_group.main", has_moved_block);
    renamed(true).gives(&[]);
    renamed(false)
        .gives(&["warning capacity-drop aws_eks_node_group.main + aws_eks_node_group.workers"])
        .says("moved block");
    running(3)
        .with_node_group("batch")
        .applied()
        .without(NODES)
        .gives(&[]);
}
