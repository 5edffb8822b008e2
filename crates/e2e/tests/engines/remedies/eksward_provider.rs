//! Configurations of eksward's provider and of its module get remedies for those.

use serde_json::Value;

use super::{assert_remedies_work, published_module, remedy};
use crate::harness::{Account, Aws, Engine, REQUIRED_PROVIDERS, Workspace, repository};

under_both_engines!(plain_resources_get_resources_of_eksward);

const CONFIG: &str = r#"
resource "eksward_cluster" "main" {
  name                          = "main"
  role_arn                      = "arn:aws:iam::111122223333:role/cluster"
  bootstrap_self_managed_addons = false

  vpc_config {
    subnet_ids              = ["subnet-00000000000000001", "subnet-00000000000000002"]
    endpoint_private_access = true
    endpoint_public_access  = false
  }

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = false
  }
}

resource "eksward_security_group" "nodes" {
  name   = "nodes"
  vpc_id = "vpc-00000000000000001"
  tags = {
    team = "platform"
  }
}

resource "eksward_security_group_rules" "nodes" {
  security_group_id = eksward_security_group.nodes.id
  exclusive         = ["ingress", "egress"]

  rules = {
    egress_tcp_443 = { type = "egress", protocol = "tcp", from_port = 80, cidr_blocks = ["10.9.0.0/16"] }
  }
}

resource "eksward_security_group" "shared" {
  name   = "shared"
  vpc_id = "vpc-00000000000000001"
}

resource "aws_launch_template" "nodes" {
  vpc_security_group_ids = [eksward_security_group.nodes.id, eksward_security_group.shared.id]
}

resource "eksward_node_group" "main" {
  cluster_name    = eksward_cluster.main.name
  node_group_name = "main"
  node_role_arn   = "arn:aws:iam::111122223333:role/nodes"
  subnet_ids      = ["subnet-00000000000000001", "subnet-00000000000000002"]

  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = 2
  }

  launch_template {
    id      = aws_launch_template.nodes.id
    version = "1"
  }
}
"#;

#[track_caller]
fn assert_offers_no_resource_of_hashicorp(findings: &[Value]) {
    for finding in findings {
        assert!(!remedy(finding).contains("resource \"aws_"), "{finding:#}");
    }
}

fn plain_resources_get_resources_of_eksward(engine: Engine) {
    let aws = Aws::sandbox();
    let expected = [
        "addon-order",
        "api-to-kubelet",
        "api-unreachable",
        "cluster-dns",
        "cluster-tag",
        "no-admin",
        "nodes-to-api",
        "nodes-to-aws",
    ];
    assert_offers_no_resource_of_hashicorp(&assert_remedies_work(
        &Workspace::new(engine, &aws, CONFIG),
        &expected,
    ));
}

#[test]
fn the_module_gets_inputs() {
    let call: String = format!(
        r#"
variable "vpc_id" {{}}
variable "subnet_ids" {{ type = list(string) }}

module "eks" {{
  source             = "{}//eks"
  name               = "main"
  kubernetes_version = "1.36"
  vpc_id             = var.vpc_id
  subnet_ids         = var.subnet_ids

  eks_managed_node_groups = {{
    workers = {{ min_size = 1, max_size = 2 }}
  }}
}}
"#,
        repository().join("modules").display()
    );
    let account = Account::new();
    let workspace: Workspace = account.workspace(Engine::OpenTofu, &call);
    assert_offers_no_resource_of_hashicorp(&assert_remedies_work(
        &workspace,
        &["api-unreachable", "no-admin"],
    ));
}

/// Two findings need rules in an input that the call does not set yet.
#[test]
fn a_new_input_is_given_once() {
    let (resources, rest) = CONFIG.split_once("  rules = {").unwrap();
    let (_, rest) = rest.split_once("\n  }\n").unwrap();
    let module = published_module(&format!(
        "{REQUIRED_PROVIDERS}variable \"node_security_group_additional_rules\" {{ default = {{}} }}\n\
         {resources}  rules = var.node_security_group_additional_rules\n{rest}\n\
         output \"primary\" {{ value = eksward_cluster.main.cluster_security_group_id }}\n\
         output \"nodes\" {{ value = eksward_security_group.nodes.id }}\n"
    ));
    let aws = Aws::sandbox();
    let call: String = format!("module \"eks\" {{\n  source = {:?}\n}}\n", module.path());
    let expected = [
        "api-to-kubelet",
        "api-unreachable",
        "cluster-dns",
        "nodes-to-api",
        "nodes-to-aws",
    ];
    assert_remedies_work(&Workspace::new(Engine::Terraform, &aws, &call), &expected);
}
