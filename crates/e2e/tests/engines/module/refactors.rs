//! Changes to a call of the module that must not cost a cluster its nodes, its egress or its tags.

use serde_json::{Value, json};

use super::calls::{VARIABLES, call};
use crate::examples::{cluster_group, position};
use crate::harness::{Account, Aws, Engine, role, texts};

under_both_engines!(
    a_replaced_or_renamed_node_group_leaves_no_gap,
    rules_are_adopted_and_egress_waits_for_endpoints
);

/// Supplies the roles and leaves out what hashicorp/aws is slow to create.
fn plain(inputs: &str) -> String {
    let inputs = format!(
        "encryption_config = null\ncreate_cloudwatch_log_group = false\ncreate_iam_role = false\niam_role_arn = \"{}\"\n{inputs}",
        role("cluster")
    );
    VARIABLES.to_owned() + &call("main", &inputs)
}

fn node_role() -> String {
    format!(
        "create_iam_role = false, iam_role_arn = \"{}\"",
        role("nodes")
    )
}

fn a_replaced_or_renamed_node_group_leaves_no_gap(engine: Engine) {
    let config = |key: &str, settings: &str, karpenter: &str| {
        let role = node_role();
        plain(&format!(
            "eks_managed_node_groups = {{ {key} = {{ {role}, min_size = 3, max_size = 20, desired_size = 3, {settings} }} }}\n\
             self_managed_node_groups = {{ own_{key} = {{ {role}, min_size = 0 }} }}\n\
             karpenter = {{ {role}, {karpenter} }}"
        ))
    };
    let account = Account::new();
    let aws = &account.aws;
    let tagged_subnets = || texts(&aws.ec2("DescribeSubnets", ""), "key").len();
    let workspace = account.workspace(engine, &config("a", "", "tag_subnets = true"));
    workspace.apply();
    for (address, name) in [
        ("eksward_security_group_rules.cluster", "rules"),
        ("eksward_security_group_rules.control_plane", "rules"),
        ("eksward_cluster_access.this", "entries"),
    ] {
        let stored: Value = workspace.attribute(address, name)["value"].take();
        assert!(
            stored.is_object() && !stored.to_string().contains("null"),
            "{stored}"
        );
    }
    assert_eq!(tagged_subnets(), 2);

    let name = aws.nodes()["nodegroupName"].as_str().unwrap().to_owned();
    aws.update(
        &format!("/clusters/main/node-groups/{name}/update-config"),
        json!({"scalingConfig": {"desiredSize": 18}}),
    );
    let larger = "instance_types = [\"m7i.large\"], warm_pool_config = { min_size = 1 }";
    let by_name = "subnets_to_tag = { one = var.subnet_ids[0], two = var.subnet_ids[1] }";
    workspace
        .write(&config("a", larger, by_name))
        .apply()
        .says("inherits the current size")
        .omits("already has the prefix");
    assert_eq!(aws.nodes()["scalingConfig"]["desiredSize"], 18);
    assert_eq!(aws.nodes()["warmPoolConfig"]["minSize"], 1);
    assert_eq!(tagged_subnets(), 2);

    let one_subnet = "subnets_to_tag = { two = var.subnet_ids[1] }";
    for (latency, key) in [(0, "b"), (60, "c")] {
        let slow = json!({"latency_millis": latency, "operation_millis": 1500});
        aws.control("settings", slow);
        aws.requests();
        let output = workspace.write(&config(key, larger, one_subnet)).apply();
        if key == "b" {
            output.says("will be deleted with its 18 nodes");
        }
        assert_new_nodes_came_first(&aws.requests(), &output.stdout);
        assert_eq!(aws.all("node_groups").len(), 1);
    }
    assert_eq!(tagged_subnets(), 1);
    aws.control("settings", json!({"latency_millis": 0}));
    workspace.plans_nothing();
}

fn assert_new_nodes_came_first(requests: &[Value], output: &str) {
    assert!(position(requests, "CreateNodegroup", "") < position(requests, "DeleteNodegroup", ""));
    for resource in ["eksward_node_group.this", "aws_autoscaling_group.this"] {
        let line_of = |event: &str| {
            let is_it = |line: &str| line.contains(resource) && line.contains(event);
            output.lines().position(is_it).unwrap()
        };
        assert!(
            line_of("Creation complete") < line_of("Destroying..."),
            "{output}"
        );
    }
}

const ENDPOINT: &str = r#"
resource "aws_vpc_endpoint" "ecr" {
  vpc_id             = var.vpc_id
  service_name       = "com.amazonaws.us-east-1.ecr.api"
  vpc_endpoint_type  = "Interface"
  subnet_ids         = var.subnet_ids
  security_group_ids = ["GROUP"]
}
"#;

fn node_security_group(aws: &Aws) -> String {
    let filter = "Filter.1.Name=tag:Name&Filter.1.Value.1=main-node";
    aws.ec2_value("DescribeSecurityGroups", filter, "groupId")
}

fn rules_are_adopted_and_egress_waits_for_endpoints(engine: Engine) {
    let config = |rest: &str| {
        let role = node_role();
        plain(&format!(
            "adopt_existing = true\neks_managed_node_groups = {{ a = {{ {role} }} }}\n{rest}"
        ))
    };
    let account = Account::new();
    let aws = &account.aws;
    let workspace = account.workspace(engine, &config(""));
    workspace.apply();

    // A rule that another module made is declared, and later dropped.
    let nodes = node_security_group(aws);
    aws.allow(&nodes, 22, "10.9.0.0/16", "");
    let ssh = "node_security_group_additional_rules = { ssh = { from_port = 22, cidr_blocks = [\"10.9.0.0/16\"] } }";
    workspace.write(&config(ssh)).apply();

    let endpoints = aws.create_group_in(&account.vpc, "endpoints");
    aws.allow(&endpoints, 443, "10.0.0.0/16", "");
    let closed = format!(
        "egress_rules = {{ apis = {{ from_port = 443, security_groups = [\"{endpoints}\"] }} }}"
    );
    let is_open = || {
        aws.rules(&cluster_group(aws))
            .contains(&"egress all 0.0.0.0/0".to_owned())
    };
    workspace
        .write(&config(&closed))
        .apply_fails()
        .says("without working HTTPS egress")
        .says("egress_depends_on");
    assert!(is_open());

    aws.requests();
    let ordered = config(&format!(
        "{closed}\negress_depends_on = [aws_vpc_endpoint.ecr]"
    ));
    let output = workspace
        .write(&(ordered + &ENDPOINT.replace("GROUP", &endpoints)))
        .apply();
    let offset_of = |event: &str| output.text.find(event).unwrap();
    assert!(
        offset_of("aws_vpc_endpoint.ecr: Creation complete")
            < offset_of("eksward_security_group_rules.cluster: Modifying")
    );
    assert!(!is_open());
    assert_eq!(aws.rules(&nodes), [""; 0]);
}
