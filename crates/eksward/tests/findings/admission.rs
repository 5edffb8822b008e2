//! `node-not-admitted`, `ineffective-mapping` and `admin-granted`.

use serde_json::{Value, json};

use crate::iam::GROUP;
use crate::plan::{
    ADMIN_ENTRY, ADMIN_POLICY, AWS_AUTH, BOTH, CLUSTER, CREATOR, Plan, UNKNOWN, mapping, role,
};

const LEFT_OUT: &str = "error node-not-admitted aws_autoscaling_group.own";
const MAY_BE_LEFT_OUT: &str = "warning node-not-admitted aws_autoscaling_group.own";
const INEFFECTIVE: &str = "warning ineffective-mapping kubernetes_config_map_v1_data.aws_auth";

fn node_row(arn: &str) -> Value {
    json!({"rolearn": arn, "username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]})
}

fn without_entries(plan: Plan) -> Plan {
    plan.in_mode("CONFIG_MAP")
        .set(CLUSTER, CREATOR, true)
        .without(ADMIN_ENTRY)
        .without(ADMIN_POLICY)
}

#[test]
fn self_managed_nodes_need_an_entry_of_their_type() {
    let plan = Plan::new_cluster().with_self_managed_nodes();
    plan.gives(&[MAY_BE_LEFT_OUT]).says("EC2_LINUX");
    plan.clone()
        .with_entry("own", "own", json!({"type": "EC2_LINUX"}))
        .gives(&[]);
    plan.clone()
        .with_entry("own", "own", json!({}))
        .gives(&[LEFT_OUT])
        .says("its type is STANDARD");
    // EKS admits the role of a managed node group.
    plan.with_node_role("nodes")
        .set("aws_iam_instance_profile.own", "role", "nodes")
        .gives(&[]);
}

#[test]
fn a_row_with_a_path_or_an_instance_profile_admits_nobody() {
    let with = |arn: &str| {
        without_entries(Plan::new_cluster().with_self_managed_nodes())
            .with_aws_auth(&[node_row(&role("nodes")), node_row(arn)])
    };
    with(&role("own")).gives(&[]);
    with(&role("team/own"))
        .gives(&[LEFT_OUT, INEFFECTIVE])
        .says("without their path");
    with("arn:aws:iam::111122223333:instance-profile/own")
        .gives(&[LEFT_OUT, INEFFECTIVE])
        .says("is an instance profile");
}

#[test]
fn an_aws_auth_that_cannot_be_seen_matters_only_for_new_nodes() {
    let plan = Plan::new_cluster().in_mode(BOTH);
    plan.clone().with_self_managed_nodes().applied().gives(&[]);
    (plan.applied().with_self_managed_nodes())
        .gives(&[&format!("undetermined node-not-admitted {GROUP}")])
        .says("--aws-auth");
}

#[test]
fn writing_aws_auth_takes_out_the_row_that_eks_adds() {
    let plan = without_entries(Plan::new_cluster());
    plan.gives(&[]);
    (plan.with_aws_auth(&[mapping("ops", "operators")]))
        .gives(&["warning node-not-admitted aws_eks_node_group.workers"]);
}

#[test]
fn a_role_that_looks_like_karpenters_needs_an_entry() {
    let plan = Plan::new_cluster().with_roles().with_node_role("karpenter");
    plan.gives(&["warning node-not-admitted aws_iam_role.karpenter"]);
    plan.with_entry("karpenter", "karpenter", json!({"type": "EC2_LINUX"}))
        .gives(&[]);
    Plan::new_cluster()
        .with_roles()
        .with_node_role("spare")
        .gives(&[]);
}

#[test]
fn each_way_in_which_a_row_grants_nothing() {
    let with = |rows: &[Value]| Plan::new_cluster().in_mode(BOTH).with_aws_auth(rows);
    let ops = mapping("ops", "operators");
    with(&[ops.clone(), ops.clone()]).gives(&[]);
    with(&[json!([ops])])
        .gives(&[INEFFECTIVE])
        .says("The list item is a list");
    with(&[json!({"roleArn": role("ops"), "group": ["operators"]})])
        .gives(&[INEFFECTIVE])
        .says("was probably meant");
    with(&[ops.clone(), mapping("ops", "viewers")])
        .gives(&[INEFFECTIVE])
        .says("only one of the two mappings takes effect");
    (with(&[]).set(AWS_AUTH, "data", json!({"mapRoles": "rolearn: x"})))
        .gives(&[INEFFECTIVE])
        .says("ignored completely");
    (with(&[]).set(AWS_AUTH, "data", json!({"mapRole": "[]", "mapUsers": "[]"})))
        .gives(&[INEFFECTIVE])
        .says("mapRole");
}

#[test]
fn a_new_row_grants_nothing_in_api_mode() {
    let plan = Plan::new_cluster().with_aws_auth(&[
        mapping("ops", "operators"),
        mapping("admin", "system:masters"),
    ]);
    plan.gives(&[INEFFECTIVE])
        .says("adds arn:aws:iam::111122223333:role/ops to aws-auth");
    plan.applied().gives(&[]);
}

#[test]
fn a_new_administrator_of_a_running_cluster_is_noted() {
    let with_entry = Plan::running_cluster().with_entry("ops", "ops", json!({}));
    with_entry.clone().with_policy("ops", "Admin").gives(&[]);
    with_entry
        .with_policy("ops", "ClusterAdmin")
        .gives(&["note admin-granted aws_eks_access_policy_association.ops"]);

    let mapped = Plan::new_cluster()
        .in_mode(BOTH)
        .with_aws_auth(&[mapping("ops", "system:masters")])
        .applied();
    (mapped.clone().with_aws_auth(&[
        mapping("ops", "system:masters"),
        mapping("dev", "system:masters"),
    ]))
    .gives(&["note admin-granted kubernetes_config_map_v1_data.aws_auth"])
    .says("lets arn:aws:iam::111122223333:role/dev do");
    // A move from aws-auth to an entry makes nobody new.
    (mapped
        .with_entry("ops", "ops", json!({"user_name": "ops"}))
        .with_policy("ops", "ClusterAdmin"))
    .gives(&[]);
}

/// aws-auth maps a new role, whose ARN is known only after apply, with this source for the row.
fn mapping_a_new_role(path: &str, row: &str) -> Plan {
    let source = format!(
        r#"
resource "aws_iam_role" "ops" {{}}
resource "kubernetes_config_map_v1_data" "aws_auth" {{
  data = {{ mapRoles = {row} }}
}}"#
    );
    (Plan::new_cluster()
        .in_mode(BOTH)
        .without(ADMIN_ENTRY)
        .without(ADMIN_POLICY)
        .with_aws_auth(&[]))
    .with(
        "aws_iam_role.ops",
        json!({"arn": UNKNOWN, "id": UNKNOWN, "name": "ops", "path": path}),
    )
    .set(AWS_AUTH, "data", UNKNOWN)
    .with_source(source)
}

#[test]
fn a_row_for_a_new_role_is_read_from_yamlencode_and_from_a_template() {
    let encoded =
        r#"yamlencode([{ rolearn = aws_iam_role.ops.arn, groups = ["system:masters"] }])"#;
    let template = r#""- rolearn: ${aws_iam_role.ops.arn}\n  groups: [system:masters]\n""#;
    for row in [encoded, template] {
        let report = mapping_a_new_role("/", row).gives(&[]).json();
        let rows = report["clusters"][0]["access"].as_array().unwrap();
        assert!(
            rows.iter()
                .any(|row| row["principal"] == "aws_iam_role.ops.arn" && row["admin"] == true),
            "{report}"
        );
        (mapping_a_new_role("/team/", row)
            .gives(&["warning no-admin aws_eks_cluster.main", INEFFECTIVE]))
        .says("has a path");
    }
}
