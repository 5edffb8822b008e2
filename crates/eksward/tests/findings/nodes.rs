//! `node-settings`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::iam::{GROUP, OWN_TEMPLATE};
use crate::plan::{CLUSTER, NODE_SG, NODES, Plan, SENSITIVE, TEMPLATE, UNKNOWN};

const REFUSED: &str = "error node-settings aws_eks_node_group.workers";
const RISKY: &str = "warning node-settings aws_eks_node_group.workers";
const AL2023: &str = "resolve:ssm:/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard/recommended/image_id";
const NODE_CONFIG: &str = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n    name: main\n    apiServerEndpoint: https://api\n    certificateAuthority: Y2E=\n    cidr: 10.100.0.0/16\n";

fn template(argument: &str, value: impl Into<Value>) -> Plan {
    Plan::new_cluster().set(TEMPLATE, argument, value)
}

fn group(argument: &str, value: impl Into<Value>) -> Plan {
    Plan::new_cluster().set(NODES, argument, value)
}

fn user_data(text: &str) -> Plan {
    template("user_data", BASE64_STANDARD.encode(text))
}

fn own_image(id: &str, text: &str) -> Plan {
    user_data(text).set(TEMPLATE, "image_id", id)
}

#[test]
fn a_managed_groups_template_leaves_some_things_to_eks() {
    let primary = |key: &str, value: Value| json!([{"security_groups": [NODE_SG], key: value}]);
    let with_interface = |interface| {
        template("network_interfaces", interface).set(TEMPLATE, "vpc_security_group_ids", ())
    };
    with_interface(primary("subnet_id", json!("subnet-1")))
        .gives(&[REFUSED])
        .says("subnet_id");
    with_interface(primary("description", json!("main"))).gives(&[]);
    for (argument, value) in [
        ("iam_instance_profile", json!([{"name": "nodes"}])),
        ("instance_market_options", json!([{"market_type": "spot"}])),
        ("hibernation_options", json!([{"configured": true}])),
        ("instance_initiated_shutdown_behavior", json!("terminate")),
    ] {
        template(argument, value).gives(&[REFUSED]).says(argument);
    }
    template(
        "instance_market_options",
        json!([{"market_type": "capacity-block"}]),
    )
    .gives(&[]);
}

#[test]
fn some_settings_go_in_one_place_only() {
    group("disk_size", 50)
        .gives(&[REFUSED])
        .says("block_device_mappings");
    group(
        "remote_access",
        json!([{"source_security_group_ids": [NODE_SG]}]),
    )
    .gives(&[REFUSED])
    .says("key_name");
    template("instance_type", "m7i.large").gives(&[]);
    template("instance_type", "m7i.large")
        .set(NODES, "instance_types", ["m6i.large"])
        .gives(&[REFUSED]);
    let types = |count: u8| Vec::from_iter((0..count).map(|size| format!("m7i.{size}xlarge")));
    group("instance_types", types(20)).gives(&[]);
    group("instance_types", types(21)).gives(&[REFUSED]);
    template(
        "network_interfaces",
        json!([{"security_groups": [NODE_SG]}]),
    )
    .gives(&[REFUSED])
    .says("both for the instance");
}

#[test]
fn an_own_image_excludes_a_type_a_version_and_a_release() {
    let own = own_image("ami-1", NODE_CONFIG);
    own.clone().set(NODES, "ami_type", "CUSTOM").gives(&[]);
    for (argument, value) in [
        ("ami_type", "AL2023_x86_64_STANDARD"),
        ("version", "1.32"),
        ("release_version", "1.32.0-20260101"),
    ] {
        let plan = own.clone().set(NODES, argument, value);
        plan.gives(&[REFUSED]).says(&format!("refuses {argument}"));
        // EKS fills these in.
        plan.applied().gives(&[]);
    }
}

#[test]
fn an_own_image_needs_user_data_unless_it_holds_its_own() {
    template("image_id", "ami-1").gives(&[RISKY]);
    template("image_id", AL2023).gives(&[REFUSED]);
}

#[test]
fn user_data_that_eks_merges_must_have_the_systems_form() {
    let multipart = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n";
    user_data(multipart).gives(&[]);
    user_data("#!/bin/bash\necho hunter2")
        .gives(&[REFUSED])
        .says("MIME")
        .omits("hunter2");
    let on_bottlerocket =
        |text: &str| user_data(text).set(NODES, "ami_type", "BOTTLEROCKET_x86_64");
    on_bottlerocket("[settings.kubernetes]\nmax-pods = 110").gives(&[]);
    on_bottlerocket(multipart).gives(&[REFUSED]).says("TOML");
    own_image("ami-1", "#!/bin/bash\n/etc/eks/bootstrap.sh main").gives(&[]);
    let open = "undetermined node-settings aws_eks_node_group.workers";
    template("user_data", UNKNOWN).gives(&[open]);
    template("user_data", format!("{SENSITIVE}IyE=")).gives(&[open]);
}

#[test]
fn nodeadm_needs_the_whole_of_its_own_cluster() {
    own_image(AL2023, NODE_CONFIG).gives(&[]);
    for field in ["name", "apiServerEndpoint", "certificateAuthority", "cidr"] {
        own_image(
            "ami-1",
            &NODE_CONFIG.replace(&format!("{field}:"), "other:"),
        )
        .gives(&[REFUSED])
        .says(&format!("with {field} under"));
    }
    own_image("ami-1", &NODE_CONFIG.replace("main", "hunter2"))
        .gives(&[REFUSED])
        .omits("hunter2");
    own_image(AL2023, "#!/bin/bash\necho").gives(&[REFUSED]);
    own_image(AL2023, "#!/bin/bash\nnodeadm init -c file:///etc/own.yaml").gives(&[]);
    own_image(AL2023, "#!/bin/bash\n/etc/eks/bootstrap.sh main")
        .gives(&[RISKY])
        .says("bootstrap.sh");
}

#[test]
fn the_image_and_the_instances_share_an_architecture() {
    let with = |ami_type: &str, types: &[&str]| {
        group("ami_type", ami_type).set(NODES, "instance_types", types)
    };
    with("AL2023_ARM_64_STANDARD", &["m7g.large", "c6gn.large"]).gives(&[]);
    with("AL2023_x86_64_STANDARD", &["m7i.large", "m7g.large"])
        .gives(&[REFUSED])
        .says("on m7g.large,");
    with("BOTTLEROCKET_ARM_64", &[])
        .gives(&[REFUSED])
        .says("on t3.medium");
    template("instance_type", "t4g.small").gives(&[REFUSED]);
    own_image("ami-1", NODE_CONFIG)
        .set(NODES, "instance_types", ["m7g.large"])
        .gives(&[]);
    (own_image("ami-1", NODE_CONFIG).set(NODES, "instance_types", ["m7g.large"]))
        .with(
            "data.aws_ami.nodes",
            json!({"id": "ami-1", "name": "amazon-eks-node-al2023-x86_64-standard-1.32-v20260101"}),
        )
        .gives(&[REFUSED]);
}

#[test]
fn amazon_linux_2_ends_with_1_32() {
    let old = group("ami_type", "AL2_x86_64");
    old.gives(&[RISKY]);
    old.clone()
        .set(CLUSTER, "version", "1.33")
        .gives(&[REFUSED]);
    let upgraded = old
        .set(NODES, "version", "1.32")
        .applied()
        .set(CLUSTER, "version", "1.33");
    upgraded.gives(&[RISKY]);
    upgraded.set(NODES, "version", "1.33").gives(&[REFUSED]);
}

#[test]
fn gpus_need_drivers_and_nodes_need_metadata() {
    let gpu = group("instance_types", ["g6.xlarge"]);
    gpu.gives(&[RISKY]).says("NVIDIA");
    gpu.set(NODES, "ami_type", "AL2023_x86_64_NVIDIA")
        .gives(&[]);
    template("metadata_options", json!([{"http_endpoint": "disabled"}])).gives(&[RISKY]);
}

#[test]
fn self_managed_nodes_are_judged_by_their_template() {
    let plan = (Plan::new_cluster().with_self_managed_nodes())
        .with_entry("own", "own", json!({"type": "EC2_LINUX"}))
        .set(OWN_TEMPLATE, "image_id", AL2023)
        .set(OWN_TEMPLATE, "instance_type", "m7i.large")
        .set(
            OWN_TEMPLATE,
            "user_data",
            BASE64_STANDARD.encode(NODE_CONFIG),
        );
    plan.gives(&[]);
    plan.clone()
        .set(OWN_TEMPLATE, "instance_type", "m7g.large")
        .gives(&["error node-settings aws_autoscaling_group.own"]);
    plan.set(GROUP, "tag", ())
        .gives(&["warning node-settings aws_autoscaling_group.own"])
        .says("kubernetes.io/cluster/");
}

#[test]
fn a_fargate_profile_has_up_to_five_selectors_each_with_a_namespace() {
    let with = |selectors: Vec<Value>| {
        (Plan::new_cluster().without(NODES).with_fargate("x")).set(
            "aws_eks_fargate_profile.pods",
            "selector",
            selectors,
        )
    };
    let some =
        |count: u8| Vec::from_iter((0..count).map(|at| json!({"namespace": format!("team-{at}")})));
    let refused = ["error node-settings aws_eks_fargate_profile.pods"];
    with(some(5)).gives(&[]);
    with(some(6)).gives(&refused);
    with(vec![json!({"namespace": ""})]).gives(&refused);
}

#[test]
fn sizes_are_in_order_also_when_the_desired_one_is_ignored() {
    let running = group(
        "scaling_config",
        json!([{"min_size": 1, "desired_size": 2, "max_size": 4}]),
    )
    .applied();
    running
        .clone()
        .set(NODES, "scaling_config.min_size", 2)
        .gives(&[]);
    running
        .set(NODES, "scaling_config.min_size", 3)
        .gives(&[REFUSED])
        .says("above scaling_config.desired_size of 2");
}

#[test]
fn only_what_a_plan_changes_in_a_running_groups_template_counts() {
    let running = Plan::running_cluster();
    let changed = |plan: Plan| {
        plan.set(TEMPLATE, "latest_version", 2)
            .set(NODES, "launch_template.version", "2")
    };
    let with_profile = running.set(TEMPLATE, "iam_instance_profile", json!([{"name": "nodes"}]));
    changed(with_profile.clone()).gives(&[REFUSED]);
    with_profile.applied().gives(&[]);
}

#[test]
fn auto_mode_is_switched_as_a_whole_and_without_the_default_add_ons() {
    let auto = Plan::new_cluster().in_auto_mode();
    let refused = ["error node-settings aws_eks_cluster.main"];
    auto.gives(&[]);
    auto.clone()
        .set(CLUSTER, "storage_config", json!([]))
        .gives(&refused)
        .says("all on or all off");
    auto.clone()
        .set(CLUSTER, "bootstrap_self_managed_addons", true)
        .gives(&refused);
    auto.set(
        CLUSTER,
        "compute_config.node_role_arn",
        "arn:aws:iam::111122223333:role/auto",
    )
    .gives(&refused);
}
