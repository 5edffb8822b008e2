//! hashicorp/aws on the sandbox, and moving from its resources to eksward's. These tests are slow,
//! because hashicorp/aws has fixed waits.

use serde_json::json;
use testkit::MustReplace;

use crate::addon::addon;
use crate::adopt::{adopt, assert_only_tags_were_written};
use crate::fargate_profile::profile;
use crate::harness::{
    Aws, BASTION, CI, Engine, VPC, Workspace, cluster, node_group, role, rule_set, start_moto,
};
use crate::identity_provider::identity_provider;
use crate::pod_identity::pod_identity;

const ADDRESSES: [(&str, &str); 7] = [
    ("aws_eks_cluster.main", "eksward_cluster.main"),
    ("aws_eks_node_group.workers", "eksward_node_group.workers"),
    (
        "aws_eks_fargate_profile.apps",
        "eksward_fargate_profile.apps",
    ),
    ("aws_eks_addon.this", "eksward_addon.this"),
    (
        "aws_eks_pod_identity_association.web",
        "eksward_pod_identity_association.web",
    ),
    (
        "aws_eks_identity_provider_config.staff",
        "eksward_identity_provider_config.staff",
    ),
    ("aws_security_group.extra", "eksward_security_group.extra"),
];

under_both_engines!(what_it_builds_on_the_sandbox_is_moved_and_imported_unchanged);

/// A configuration of eksward's resources. Only the type names differ from hashicorp/aws's.
fn ours(max_size: u8, public: bool) -> String {
    let group = format!(
        "resource \"eksward_security_group\" \"extra\" {{\n name_prefix = \"extra-\"\n vpc_id = \"{VPC}\"\n tags = {{ size = {max_size} }}\n}}\n"
    );
    let vpc = format!(
        "endpoint_private_access = true\nendpoint_public_access = {public}\nsecurity_group_ids = [\"{BASTION}\", eksward_security_group.extra.id]"
    );
    let body = "bootstrap_self_managed_addons = false\naccess_config {\n authentication_mode = \"API\"\n bootstrap_cluster_creator_admin_permissions = true\n}";
    let nodes = node_group(
        &format!("min_size = 1\ndesired_size = 1\nmax_size = {max_size}"),
        "taint {\n key = \"a\"\n effect = \"NO_SCHEDULE\"\n}",
    );
    let cni = format!(
        "configuration_values = jsonencode({{ env = {{ WARM_IP_TARGET = \"{max_size}\" }} }})\npod_identity_association {{\n service_account = \"aws-node\"\n role_arn = \"{}\"\n}}",
        role("nodes")
    );
    let inside = [
        nodes[..nodes.find("output").unwrap()].to_owned(),
        profile(
            "apps",
            "subnet_ids = [\"subnet-00000000000000001\"]\nselector { namespace = \"apps\" }",
        ),
        addon("vpc-cni", &cni),
        pod_identity(if public { "viewer" } else { "deployer" }, ""),
        identity_provider("groups_claim = \"teams\"", ""),
    ];
    group
        + &cluster(&vpc, body)
        + &inside
            .concat()
            .must_replace("\"main\"", "eksward_cluster.main.name")
}

/// A rule on a security group that the cluster does not use.
fn unrelated_rule(port: u8) -> String {
    format!(
        "resource \"aws_vpc_security_group_ingress_rule\" \"ci\" {{\n security_group_id = \"{CI}\"\n ip_protocol = \"tcp\"\n from_port = {port}\n to_port = {port}\n cidr_ipv4 = \"10.0.0.0/8\"\n}}\n"
    )
}

fn theirs(max_size: u8, public: bool) -> String {
    let renamed = ours(max_size, public)
        .must_replace("eksward_security", "aws_security")
        .must_replace("eksward_", "aws_eks_");
    let entry = format!(
        r#"
resource "aws_eks_access_entry" "ci" {{
  cluster_name      = aws_eks_cluster.main.name
  principal_arn     = "arn:aws:iam::111122223333:role/deployer"
  kubernetes_groups = ["size-{max_size}"]
}}
resource "aws_eks_access_policy_association" "ci" {{
  cluster_name  = aws_eks_access_entry.ci.cluster_name
  principal_arn = aws_eks_access_entry.ci.principal_arn
  policy_arn    = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
  access_scope {{ type = "cluster" }}
}}
"#
    );
    renamed + &unrelated_rule(max_size) + &entry
}

fn what_it_builds_on_the_sandbox_is_moved_and_imported_unchanged(engine: Engine) {
    let aws = Aws::sandbox();
    aws.control("settings", json!({"self_installed_cni": true}));
    let original = Workspace::applied(engine, &aws, &theirs(2, true));
    let stored = std::fs::read_to_string(original.path("terraform.tfstate")).unwrap();
    let before = aws.get("/_sandbox/state");

    let mut state: serde_json::Value = serde_json::from_str(&stored).unwrap();
    state["resources"]
        .as_array_mut()
        .unwrap()
        .retain(|resource| resource["name"] != "ci");
    let moves: String = ADDRESSES
        .iter()
        .map(|(from, to)| format!("moved {{\n from = {from}\n to = {to}\n}}\n"))
        .collect();
    let moved = Workspace::new(engine, &aws, &(ours(2, true) + &moves));
    moved.write_file("terraform.tfstate", &state.to_string());
    moved.run(&["init"]).exits(0);
    moved
        .apply()
        .says("has moved to eksward_cluster.main")
        .says("0 added, 0 changed, 0 destroyed");
    moved.plans_nothing();
    assert_eq!(
        moved.attribute("eksward_node_group.workers", "security_group_ids"),
        json!([aws.cluster()["resourcesVpcConfig"]["clusterSecurityGroupId"]])
    );

    let imports: String = ADDRESSES
        .iter()
        .map(|(from, to)| {
            format!(
                "import {{\n to = {to}\n id = \"{}\"\n}}\n",
                original.import_id(from)
            )
        })
        .collect();
    Workspace::new(engine, &aws, &(ours(2, true) + &imports))
        .converges()
        .says("7 imported, 0 added, 0 changed, 0 destroyed");
    assert_eq!(aws.writes(), [""; 0]);
    assert_eq!(aws.get("/_sandbox/state"), before);

    original
        .write(&theirs(3, false))
        .apply()
        .says("0 added, 7 changed, 0 destroyed");
    assert_eq!(
        aws.cluster()["resourcesVpcConfig"]["endpointPublicAccess"],
        false
    );
    assert_eq!(aws.nodes()["scalingConfig"]["maxSize"], 3);
    assert!(
        aws.rules(CI)
            .contains(&"ingress tcp 3 10.0.0.0/8".to_owned())
    );
    let access = aws.access_of("deployer");
    assert_eq!(
        (
            &access["groups"],
            access["policies"].as_array().unwrap().len()
        ),
        (&json!(["size-3"]), 1)
    );
    assert_adopt_takes_over(engine, &aws, &original);
    original.destroy();
    aws.assert_is_as_new();
}

/// Both from the account and from the state. Each uses a workspace of its own, and the original can
/// still destroy everything afterwards.
fn assert_adopt_takes_over(engine: Engine, aws: &Aws, original: &Workspace) {
    let from_state = Workspace::new(engine, aws, &(ours(3, false) + &unrelated_rule(3)));
    let stored = std::fs::read_to_string(original.path("terraform.tfstate")).unwrap();
    from_state.write_file("terraform.tfstate", &stored);
    aws.requests();
    adopt(&from_state, &["terraform.tfstate"]);
    from_state
        .init()
        .converges()
        .says("1 added, 0 changed, 0 destroyed");
    assert_only_tags_were_written(aws);
    assert_eq!(aws.entry_of("deployer")["tags"]["eksward:set"], "default");

    let from_account = Workspace::new(engine, aws, "");
    let adopted: String = adopt(&from_account, &["--cluster", "main"]);
    testkit::assert_says(
        &adopted,
        "The access set \"default\" owns the entries of deployer.",
    );
    from_account
        .converges()
        .says("8 imported, 2 added, 0 changed, 0 destroyed");
    assert_only_tags_were_written(aws);
}

#[test]
fn the_sandbox_makes_a_clusters_group_in_moto_and_the_guard_reads_it_there() {
    let moto = start_moto(&[]);
    let aws = Aws::sandbox_before(&moto);
    let vpc = aws.ec2_value("CreateVpc", "CidrBlock=10.0.0.0/16", "vpcId");
    let subnet = |n: u8, zone: char| {
        aws.ec2_value(
            "CreateSubnet",
            &format!("VpcId={vpc}&CidrBlock=10.0.{n}.0/24&AvailabilityZone=us-east-1{zone}"),
            "subnetId",
        )
    };
    let subnets = [subnet(1, 'a'), subnet(2, 'b')];
    for role in ["cluster", "nodes"] {
        aws.query(
            "iam",
            "CreateRole",
            &format!("RoleName={role}&AssumeRolePolicyDocument=%7B%7D"),
        );
    }
    let config = |rules: &[&str]| {
        let nodes = node_group(
            "min_size = 1\nmax_size = 2",
            "depends_on = [eksward_security_group_rules.main]",
        );
        let set = rule_set(
            "main",
            "${eksward_cluster.main.cluster_security_group_id}",
            "exclusive = [\"ingress\", \"egress\"]",
            rules,
        );
        (cluster("endpoint_private_access = true", "version = \"1.32\"") + &set + &nodes)
            .must_replace("subnet-00000000000000001", &subnets[0])
            .must_replace("subnet-00000000000000002", &subnets[1])
    };
    let https = "https = { type = \"egress\", protocol = \"tcp\", from_port = 443, cidr_blocks = [\"10.0.0.0/16\"] }";
    let workspace = Workspace::new(
        Engine::OpenTofu,
        &aws,
        &config(&[
            https,
            "inside = { type = \"egress\", protocol = \"-1\", self = true }",
        ]),
    );
    workspace.converges();
    let group = workspace.id("eksward_security_group_rules.main");
    assert_eq!(
        Aws::only(&moto).rules(&group),
        [
            "egress all self",
            "egress tcp 443 10.0.0.0/16",
            "ingress all self"
        ]
    );
    workspace
        .write(&config(&[https]))
        .is_refused(&aws)
        .says("the path from the control plane to the kubelets");
    workspace
        .run(&["destroy", "-auto-approve", "-refresh=false"])
        .exits(0);
    assert!(!aws.ec2("DescribeSecurityGroups", "").contains(&group));
}
