//! `eksward adopt` on states that are written here. `crates/e2e` applies what it prints.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::aws::Aws;
use crate::run::{Output, eksward, finish};

const WORKERS: &str = "module.eks.module.eks_managed_node_group[\"workers\"]";

fn resource(module: &str, address: &str, attributes: Value) -> Value {
    let (type_name, name) = address.split_once('.').unwrap();
    json!({"module": module, "mode": "managed", "type": type_name, "name": name, "instances": [{"attributes": attributes}]})
}

/// Marks an attribute of the resource as sensitive.
fn marked(mut resource: Value, attribute: &str) -> Value {
    resource["instances"][0]["sensitive_attributes"] =
        json!([[{"type": "get_attr", "value": attribute}]]);
    resource
}

fn adopt(resources: &[Value], arguments: &[&str]) -> Output {
    let state = json!({"version": 4, "lineage": "test", "resources": resources});
    let mut command = eksward(&[&["adopt", "-"], arguments].concat());
    finish(&mut command, state.to_string().as_bytes())
}

fn cluster(module: &str) -> Value {
    let attributes = json!({
        "name": "main", "version": "1.33", "role_arn": testkit::role("cluster"),
        "arn": "arn:aws:eks:eu-west-1:111122223333:cluster/main",
        "access_config": [{"authentication_mode": "API"}],
        "vpc_config": [{"vpc_id": "vpc-1", "subnet_ids": ["subnet-1"], "cluster_security_group_id": "sg-e", "security_group_ids": ["sg-a"]}],
    });
    resource(module, "aws_eks_cluster.this", attributes)
}

fn rule(name: &str, group: &str, range: &str) -> Value {
    let attributes = json!({"security_group_id": group, "type": "ingress", "protocol": "tcp", "from_port": 22, "to_port": 22, "cidr_blocks": [range]});
    resource("", &format!("aws_security_group_rule.{name}"), attributes)
}

/// A call of the community module with one managed group, whose template has these further attributes.
fn community(template: Value) -> Vec<Value> {
    let group = json!({
        "cluster_name": "main", "node_group_name": "workers", "ami_type": "AL2023_x86_64_STANDARD", "version": "1.33",
        "node_role_arn": testkit::role("nodes"), "subnet_ids": ["subnet-1"],
        "scaling_config": [{"min_size": 1, "max_size": 2, "desired_size": 1}],
        "launch_template": [{"id": "lt-1", "version": "1"}],
    });
    let mut attributes = json!({
        "id": "lt-1", "name_prefix": "workers-", "latest_version": 1,
        "metadata_options": [{"http_tokens": "required", "http_put_response_hop_limit": 2}],
    });
    (attributes.as_object_mut().unwrap()).extend(template.as_object().cloned().unwrap());
    vec![
        cluster("module.eks"),
        resource(WORKERS, "aws_eks_node_group.this", group),
        resource(WORKERS, "aws_launch_template.this", attributes),
    ]
}

fn adopt_module(resources: &[Value]) -> Output {
    adopt(resources, &["--module", "module.eks"]).exits(0)
}

#[test]
fn only_the_security_groups_of_a_cluster_move() {
    let group = |name: &str, id: &str| {
        resource("", &format!("aws_security_group.{name}"), json!({"id": id}))
    };
    let resources = [
        cluster(""),
        group("api", "sg-a"),
        group("database", "sg-d"),
        rule("office", "sg-a", "10.1.0.0/16"),
        rule("backup", "sg-d", "10.2.0.0/16"),
    ];
    adopt(&resources, &["--standalone"])
        .exits(0)
        .says("region = \"eu-west-1\"")
        .says("security_group_id = eksward_security_group.api.id")
        .says("removed { from = aws_security_group_rule.office")
        .omits("database")
        .omits("backup");
}

#[test]
fn a_rule_that_a_group_lists_is_not_inline_if_a_resource_writes_that_direction() {
    let listed = |range: &str| json!([{"protocol": "-1", "cidr_blocks": [range]}]);
    let attributes =
        json!({"id": "sg-a", "ingress": listed("10.7.0.0/16"), "egress": listed("10.8.0.0/16")});
    let resources = [
        cluster(""),
        resource("", "aws_security_group.api", attributes),
        rule("office", "sg-a", "10.1.0.0/16"),
    ];
    adopt(&resources, &[])
        .exits(0)
        .says("10.8.0.0/16")
        .omits("10.7.0.0/16");
}

#[test]
fn an_entry_keeps_a_policy_that_another_module_associates() {
    let of_viewer = |rest: Value| {
        let mut attributes =
            json!({"cluster_name": "main", "principal_arn": testkit::role("viewer")});
        (attributes.as_object_mut().unwrap()).extend(rest.as_object().cloned().unwrap());
        attributes
    };
    let policy = json!({"policy_arn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy", "access_scope": [{"type": "cluster"}]});
    let resources = [
        resource("", "aws_eks_access_entry.viewer", of_viewer(json!({}))),
        resource(
            "module.team",
            "aws_eks_access_policy_association.view",
            of_viewer(policy),
        ),
    ];
    adopt(&resources, &[])
        .exits(0)
        .says("AmazonEKSViewPolicy")
        .omits("from = module.team");
}

#[test]
fn a_sensitive_rule_stays_where_it_is() {
    let resources = [
        cluster(""),
        marked(rule("partner", "sg-e", "203.0.113.0/24"), "cidr_blocks"),
    ];
    adopt(&resources, &[])
        .exits(0)
        .says("aws_security_group_rule.partner stays with hashicorp/aws")
        .omits("removed {")
        .omits("203.0.113");
}

#[test]
fn a_sensitive_input_and_its_copies_become_variables() {
    let addon = json!({"addon_name": "adot", "configuration_values": "token-of-the-team"});
    let policy = json!({"arn": "arn:aws:iam::111122223333:policy/p", "policy": "{\"Sid\":\"token-of-the-team\"}"});
    let mut resources: Vec<Value> = community(json!({}));
    resources.extend([
        marked(
            resource("module.eks", "aws_eks_addon.this", addon),
            "configuration_values",
        ),
        resource("module.eks", "aws_iam_policy.custom", policy),
    ]);
    adopt_module(&resources)
        .says("configuration_values = var.addons_adot_configuration_values")
        .says("policy = var.aws_iam_policy_eks_custom_policy")
        .omits("token-of");
}

#[test]
fn two_sensitive_values_are_never_taken_for_equal() {
    let mut resources: Vec<Value> = community(json!({}));
    resources[1] = marked(resources[1].clone(), "subnet_ids");
    adopt_module(&resources)
        .says("control_plane_subnet_ids = [var.")
        .says("subnet_ids = var.eks_managed_node_groups_workers_subnet_ids")
        .omits("subnet-1");
}

#[test]
fn user_data_that_was_rendered_from_a_secret_is_not_printed_in_any_form() {
    let encoded: String = BASE64_STANDARD.encode("join --token hunter2");
    let rendered = json!({"rendered": encoded, "part": [{"content": "join --token hunter2"}]});
    let mut source: Value = marked(
        resource(WORKERS, "cloudinit_config.al2023", rendered),
        "part",
    );
    source["mode"] = "data".into();
    let mut resources: Vec<Value> = community(json!({"user_data": encoded}));
    resources.push(source);
    adopt_module(&resources)
        .says("user_data = var.")
        .omits("hunter2")
        .omits(&encoded);
}

#[test]
fn a_node_group_that_the_module_would_change_is_written_beside_it() {
    adopt_module(&community(json!({})))
        .says("http_put_response_hop_limit = 2")
        .says("to = module.eks.eksward_node_group.this[\"workers\"]");
    let closed = resource("", "aws_security_group.closed", json!({"id": "sg-c"}));
    for (template, reason) in [
        (
            json!({"placement": [{"tenancy": "dedicated"}]}),
            "placement.tenancy",
        ),
        (json!({"name_prefix": "other-"}), "would rename"),
        (json!({"latest_version": 2}), "newest version"),
        (json!({"image_id": "ami-1"}), "same user data"),
        (
            json!({"vpc_security_group_ids": ["sg-c"]}),
            "no open egress",
        ),
    ] {
        let mut resources: Vec<Value> = community(template);
        resources.push(closed.clone());
        let output: Output = adopt_module(&resources);
        testkit::assert_says(&output.text.replace(" # ", " "), reason);
        output
            .says("to = eksward_node_group.eks_workers")
            .says("id = aws_launch_template.eks_workers.id");
    }
}

#[test]
fn karpenter_keeps_the_tag_by_which_it_finds_the_node_security_group() {
    let group = json!({"id": "sg-b", "name_prefix": "main-node-", "tags": {"karpenter.sh/discovery": "main"}});
    let role =
        json!({"arn": testkit::role("karpenter"), "assume_role_policy": "ec2.amazonaws.com"});
    let mut resources: Vec<Value> = community(json!({}));
    resources.push(resource("module.eks", "aws_security_group.node", group));
    adopt_module(&resources).says("will lose the tag karpenter.sh/discovery");
    resources.extend([
        resource("module.karpenter", "aws_iam_role.node", role),
        resource("module.karpenter", "aws_eks_access_entry.node", json!({})),
    ]);
    adopt_module(&resources)
        .says("karpenter = { create_iam_role = false")
        .says("`state rm` on module.karpenter.aws_eks_access_entry.node")
        .omits("will lose the tag");
}

#[test]
fn text_from_a_state_never_becomes_code() {
    let hostile: &str = "${file(\"x\")}\n}\nresource";
    let mut resources: Vec<Value> = community(json!({"tags": {hostile: "a"}, "key_name": hostile}));
    let mut unknown: Value = resource("module.eks", "aws_kms_grant.this", json!({}));
    unknown["instances"][0]["index_key"] = hostile.into();
    resources.push(unknown);
    let output: Output = adopt_module(&resources);
    output.says("key_name = \"$${file(\\\"x\\\")}\\n}\\nresource\"");
    assert!(!output.stdout.contains("\nresource"), "{}", output.stdout);

    let beside: Output = adopt_module(&community(json!({hostile: [{"a": "b"}]})));
    assert!(
        !beside.stdout.contains("\n  }\n  resource"),
        "{}",
        beside.stdout
    );

    let named = resource("", "aws_eks_addon.a\n}\nb", json!({}));
    adopt(&[named], &[]).assert_refused("is not the address of a resource");
}

#[test]
fn what_cannot_be_adopted_is_refused_with_its_cause() {
    let call: Vec<Value> = community(json!({}));
    adopt(&call, &[]).assert_refused("--module takes a module that has a cluster: module.eks");
    adopt(&call, &["--module", "eks"]).assert_refused("no resources in \"eks\"");
    let two = [cluster("module.eks[0]"), cluster("module.eks[1]")];
    adopt(&two, &["--module", "module.eks[0]"]).assert_refused("has several instances");
    let secret_name = [marked(call[0].clone(), "name"), call[1].clone()];
    adopt(&secret_name, &["--module", "module.eks"])
        .assert_refused("name of module.eks.aws_eks_cluster.this is sensitive");
    for input in ["", r#"{"format_version": "1.2", "resource_changes": []}"#] {
        finish(&mut eksward(&["adopt", "-"]), input.as_bytes()).assert_refused("not a state");
    }
    let run = |arguments: &[&str]| finish(&mut eksward(arguments), b"");
    run(&["adopt"]).assert_refused("required");
    run(&["adopt", "--cluster", "a", "--module", "b"]).assert_refused("cannot be used with");
    run(&["adopt", "--security-group", "web"]).assert_refused("not the id of a security group");

    let aws = Aws::with_cluster("API");
    let live = |arguments: &[&str]| finish(&mut aws.command_without_cluster(arguments), b"");
    live(&["adopt", "--cluster", "other"]).assert_refused("there is no cluster \"other\"");
    live(&["adopt", "--security-group", "sg-f"]).assert_refused("there is no security group");
}

#[test]
fn a_read_that_is_denied_fails_rather_than_leaving_something_out() {
    let aws = Aws::with_cluster("API");
    let fault = json!({"operation": "ListAddons", "times": 1, "status": 403, "code": "AccessDeniedException", "message": "no"});
    aws.post("/_sandbox/faults", fault);
    finish(&mut aws.command(&["adopt"]), b"").assert_refused("eks:ListAddons");
}

#[test]
fn an_entry_whose_role_is_gone_is_not_declared() {
    let aws = Aws::with_cluster("API");
    aws.create_role("/", "former");
    aws.create_entry("former", json!({}));
    aws.iam("DeleteRole", &[("RoleName", "former")]);
    finish(&mut aws.command(&["adopt"]), b"")
        .exits(0)
        .says("The access entries of former no longer work")
        .says("role/admin")
        .omits("role/former");
}
