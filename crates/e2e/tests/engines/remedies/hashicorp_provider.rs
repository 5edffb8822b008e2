//! Configurations of hashicorp/aws. Each is tried as plain resources with OpenTofu, and through a module with Terraform.

use serde_json::json;
use testkit::{MustReplace, role};

use super::{AWS_AUTH, assert_remedies_work, findings, published_module, remedy};
use crate::harness::{Aws, Engine, Workspace};

const CLUSTER: &str = include_str!("cluster.tf");
const HEALTHY: [(&str, &str); 6] = [
    ("default_addons", "true"),
    ("private_access", "true"),
    ("public_access", "true"),
    ("public_ranges", "[\"8.8.8.0/24\"]"),
    ("mode", "\"API\""),
    ("creator_is_admin", "true"),
];

const NODES: &str = r#"
resource "aws_eks_node_group" "main" {
  cluster_name  = aws_eks_cluster.main.name
  node_role_arn = "arn:aws:iam::111122223333:role/nodes"
  subnet_ids    = aws_subnet.main[*].id

  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = 2
  }
  # more
}
"#;

/// Nodes and VPC endpoints whose security groups have no rule, and a webhook.
const CLOSED_GROUPS: &str = r#"
resource "aws_security_group" "nodes" {
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group" "endpoints" {
  count  = 2
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group" "shared" {
  vpc_id = aws_vpc.main.id
}

resource "aws_launch_template" "nodes" {
  vpc_security_group_ids = [aws_security_group.nodes.id, aws_security_group.shared.id]
}

resource "aws_vpc_endpoint" "aws" {
  count               = 2
  vpc_id              = aws_vpc.main.id
  service_name        = "com.amazonaws.us-east-1.${["ecr.api", "logs"][count.index]}"
  vpc_endpoint_type   = "Interface"
  private_dns_enabled = true
  subnet_ids          = aws_subnet.main[*].id
  security_group_ids  = [aws_security_group.endpoints[count.index].id]
}

resource "aws_eks_addon" "metrics" {
  cluster_name = aws_eks_cluster.main.name
  addon_name   = "metrics-server"
}

output "node_security_group_id" {
  value = aws_security_group.nodes.id
}

output "endpoint_security_groups" {
  value = aws_security_group.endpoints
}
"#;

fn nodes_in_closed_groups() -> String {
    let template =
        "launch_template {\n    id      = aws_launch_template.nodes.id\n    version = 1\n  }";
    NODES.must_replace("# more", template) + CLOSED_GROUPS
}

fn with_an_inline_rule(config: &str) -> String {
    let header = "resource \"aws_security_group\" \"nodes\" {";
    let rule = "egress {\nprotocol = \"tcp\"\nfrom_port = 80\nto_port = 80\ncidr_blocks = [\"10.9.0.0/16\"]\n}";
    config.must_replace(header, &format!("{header}\n{rule}"))
}

#[derive(Default)]
struct Case {
    /// The variables that differ from [`HEALTHY`].
    settings: Vec<(&'static str, &'static str)>,
    /// More of the module.
    inside: String,
    /// More of the root module, in which CLUSTER stands for the cluster's name.
    beside: String,
}

impl Case {
    fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_changed = |name: &str| self.settings.iter().any(|(changed, _)| *changed == name);
        (HEALTHY
            .into_iter()
            .filter(move |(name, _)| !is_changed(name)))
        .chain(self.settings.clone())
    }

    fn plain(&self) -> String {
        let beside: String = self.beside.replace("CLUSTER", "aws_eks_cluster.main.name");
        (self.values()).fold(
            format!("{CLUSTER}{}{beside}", self.inside),
            |config, (name, value)| config.replace(&format!("var.{name}"), value),
        )
    }

    fn module(&self) -> String {
        let variables: String = self
            .values()
            .map(|(name, _)| format!("variable \"{name}\" {{}}\n"))
            .collect();
        format!("{variables}{CLUSTER}{}", self.inside)
    }

    fn call(&self, source: &std::path::Path) -> String {
        let inputs: String = self
            .values()
            .map(|(name, value)| format!("  {name} = {value}\n"))
            .collect();
        let beside: String = self.beside.replace("CLUSTER", "module.eks.cluster_name");
        format!("module \"eks\" {{\n  source = {source:?}\n{inputs}}}\n{beside}")
    }

    #[track_caller]
    fn assert_plain(&self, expected: &[&str]) -> &Self {
        let aws = Aws::sandbox();
        assert_remedies_work(
            &Workspace::new(Engine::OpenTofu, &aws, &self.plain()),
            expected,
        );
        self
    }

    #[track_caller]
    fn assert_through_a_module(&self, expected: &[&str]) {
        let (aws, module) = (Aws::sandbox(), published_module(&self.module()));
        assert_remedies_work(
            &Workspace::new(Engine::Terraform, &aws, &self.call(module.path())),
            expected,
        );
    }

    #[track_caller]
    fn assert_both_ways(&self, expected: &[&str]) {
        self.assert_plain(expected)
            .assert_through_a_module(expected);
    }
}

#[test]
fn closed_paths_no_administrator_and_no_cni() {
    let mut expected = vec![
        "addon-order",
        "api-to-kubelet",
        "api-to-webhook",
        "api-unreachable",
        "cluster-dns",
        "cluster-tag",
        "no-admin",
        "nodes-to-api",
        "nodes-to-aws",
        "nodes-to-endpoints",
    ];
    let case = Case {
        settings: vec![("public_access", "false"), ("default_addons", "false"), ("creator_is_admin", "false")],
        inside: nodes_in_closed_groups(),
        // The name that the first remedy would like is taken.
        beside: "resource \"aws_vpc_security_group_egress_rule\" \"egress_tcp_443\" {\n  count = 0\n  \
                 security_group_id = \"sg-1\"\n  ip_protocol = \"-1\"\n  cidr_ipv4 = \"10.9.0.0/16\"\n}\n"
            .into(),
    };
    case.assert_plain(&expected);
    // The module has no input for the security group's tags.
    expected.retain(|id| *id != "cluster-tag");
    case.assert_through_a_module(&expected);
}

#[test]
fn inline_rules_get_blocks() {
    let case = Case {
        inside: with_an_inline_rule(&nodes_in_closed_groups()),
        ..Case::default()
    };
    case.assert_plain(&[
        "api-to-kubelet",
        "api-to-webhook",
        "cluster-dns",
        "cluster-tag",
        "nodes-to-api",
        "nodes-to-aws",
        "nodes-to-endpoints",
    ]);
}

#[test]
fn what_would_not_be_valid_is_said_in_words() {
    let aws = Aws::sandbox();
    let remedy_of = |workspace: &Workspace, id: &str| -> String {
        let all = findings(workspace);
        remedy(all.iter().find(|finding| finding["id"] == id).unwrap()).to_owned()
    };
    let case = Case {
        inside: nodes_in_closed_groups(),
        ..Case::default()
    };
    // The cluster depends on the nodes' security group, so an inline rule there cannot name the cluster's.
    let cycle: String = with_an_inline_rule(&case.plain()).must_replace(
        "  name                          = \"main\"",
        "  name = \"main\"\n  tags = { nodes = aws_security_group.nodes.id }",
    );
    let workspace = Workspace::new(Engine::OpenTofu, &aws, &cycle);
    let words: String = remedy_of(&workspace, "nodes-to-api");
    assert!(
        words.contains("Allow egress tcp 443 to the security group that EKS makes")
            && !words.contains('\n'),
        "{words}"
    );

    let module = published_module(
        &case
            .module()
            .must_replace("value = aws_security_group.nodes.id", "value = null"),
    );
    workspace.write(&case.call(module.path())).init();
    let words: String = remedy_of(&workspace, "api-to-kubelet");
    assert!(
        words.contains("on module.eks.aws_security_group.nodes.") && !words.contains('\n'),
        "{words}"
    );
}

#[test]
fn a_setting_that_would_change_other_clusters_too_is_said_in_words() {
    let case = Case {
        settings: vec![("public_ranges", "[each.value]")],
        ..Case::default()
    };
    let (aws, module) = (Aws::sandbox(), published_module(&case.module()));
    let for_each = "  for_each = { open = \"0.0.0.0/0\", narrow = \"8.8.8.0/24\" }\n  source";
    let workspace = Workspace::new(
        Engine::OpenTofu,
        &aws,
        &case.call(module.path()).must_replace("  source", for_each),
    );
    let all = findings(&workspace);
    let words: &str = remedy(
        all.iter()
            .find(|finding| finding["id"] == "open-endpoint")
            .unwrap(),
    );
    assert!(
        words.contains(
            "For module.eks[\"open\"].aws_eks_cluster.main, set vpc_config.public_access_cidrs"
        ) && !words.contains('\n'),
        "{words}"
    );
}

#[test]
fn a_new_resource_gets_the_provider_and_region_of_its_cluster() {
    let case = Case {
        settings: vec![("creator_is_admin", "false")],
        beside: "provider \"aws\" {\n  alias = \"other\"\n}\n".into(),
        ..Case::default()
    };
    let header = "resource \"aws_eks_cluster\" \"main\" {";
    let config: String = (case.plain()).must_replace(
        header,
        &format!("{header}\n  provider = aws.other\n  region = \"us-east-1\""),
    );
    let aws = Aws::sandbox();
    let all = assert_remedies_work(
        &Workspace::new(Engine::OpenTofu, &aws, &config),
        &["no-admin"],
    );
    let code: &str = remedy(&all[0]);
    assert_eq!(
        [" = aws.other\n", " = \"us-east-1\"\n"].map(|value| code.matches(value).count()),
        [2, 2],
        "{code}"
    );
}

/// The nodes are in a module of the user's own, which gets the cluster's security group as a variable.
#[test]
fn in_the_users_own_module_a_remedy_uses_its_variables() {
    let nodes: String = nodes_in_closed_groups();
    let (nodes, _) = nodes.split_once("resource \"aws_vpc_endpoint\"").unwrap();
    let inputs = [
        ("cluster_name", "aws_eks_cluster.main.name"),
        ("subnet_ids", "aws_subnet.main[*].id"),
        ("vpc_id", "aws_vpc.main.id"),
        (
            "cluster_group",
            "aws_eks_cluster.main.vpc_config[0].cluster_security_group_id",
        ),
    ];
    let module: String = inputs.iter().fold(nodes.to_owned(), |text, (name, value)| {
        format!(
            "variable \"{name}\" {{}}\n{}",
            text.replace(value, &format!("var.{name}"))
        )
    });
    let arguments: String = inputs
        .map(|(name, value)| format!("  {name} = {value}\n"))
        .concat();
    let aws = Aws::sandbox();
    let workspace = Workspace::new(Engine::OpenTofu, &aws, "");
    std::fs::create_dir(workspace.path("nodes")).unwrap();
    workspace.write_file("nodes/main.tf", &module);
    let call: String = format!("module \"nodes\" {{\n  source = \"./nodes\"\n{arguments}}}\n");
    workspace.write(&(Case::default().plain() + &call)).init();
    let expected = [
        "api-to-kubelet",
        "cluster-dns",
        "cluster-tag",
        "nodes-to-api",
        "nodes-to-aws",
    ];
    let all = assert_remedies_work(&workspace, &expected);
    assert!(
        all[0]["file"] == "nodes/main.tf" && remedy(&all[0]).contains("= var.cluster_group\n"),
        "{:#}",
        all[0]
    );

    // An inline rule cannot use that variable if the cluster depends on the module's security group.
    let output = "output \"group\" {\n  value = aws_security_group.nodes.id\n}\n";
    workspace.write_file("nodes/main.tf", &(with_an_inline_rule(&module) + output));
    let header = "resource \"aws_eks_cluster\" \"main\" {";
    let cluster: String = (Case::default().plain()).must_replace(
        header,
        &format!("{header}\n  tags = {{ nodes = module.nodes.group }}"),
    );
    let all = findings(workspace.write(&(cluster + &call)));
    assert!(
        all[0]["id"] == "nodes-to-api" && !remedy(&all[0]).contains('\n'),
        "{:#}",
        all[0]
    );
}

/// Each cluster has its own findings, but one pasted rule serves both.
#[test]
fn a_module_with_two_instances_gets_each_rule_once() {
    let case = Case {
        settings: vec![
            ("name", "each.key"),
            ("for_each", "{ blue = 1, green = 2 }"),
        ],
        inside: nodes_in_closed_groups(),
        ..Case::default()
    };
    let module: String = (case.module().must_replace("variable \"for_each\" {}\n", ""))
        .must_replace("= \"main\"", "= var.name");
    let aws = Aws::sandbox();
    let workspace = Workspace::new(Engine::OpenTofu, &aws, "");
    std::fs::create_dir(workspace.path("cell")).unwrap();
    workspace.write_file("cell/main.tf", &module);
    workspace.write(&case.call("./cell".as_ref())).init();
    let expected = [
        "api-to-kubelet",
        "api-to-webhook",
        "cluster-dns",
        "nodes-to-api",
        "nodes-to-aws",
        "nodes-to-endpoints",
    ];
    assert_remedies_work(&workspace, &expected);
}

#[test]
fn an_open_endpoint_and_a_mode_that_eks_refuses() {
    let case = Case {
        settings: vec![
            ("public_ranges", "[\"0.0.0.0/0\"]"),
            ("mode", "\"CONFIG_MAP\""),
            ("creator_is_admin", "false"),
        ],
        ..Case::default()
    };
    case.assert_both_ways(&["auth-mode-step", "open-endpoint"]);
}

fn entry(principal: &str) -> String {
    format!(
        "resource \"aws_eks_access_entry\" \"entry\" {{\n  cluster_name = CLUSTER\n  principal_arn = {principal}\n}}\n"
    )
}

#[test]
fn no_private_endpoint_and_entries_that_are_off() {
    let case = Case {
        settings: vec![("private_access", "false"), ("mode", "\"CONFIG_MAP\"")],
        inside: NODES.into(),
        beside: entry(&format!("{:?}", role("ci"))),
    };
    case.assert_both_ways(&["invalid-access-entry", "nodes-to-api"]);
}

#[test]
fn the_creators_second_entry_and_an_association_without_one() {
    let association = |label: &str, principal: &str| {
        format!(
            "resource \"aws_eks_access_policy_association\" \"{label}\" {{\n  cluster_name = CLUSTER\n  principal_arn = {principal}\n  \
             policy_arn = \"arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy\"\n  access_scope {{\n    type = \"cluster\"\n  }}\n}}\n"
        )
    };
    let beside: [String; 4] = [
        "data \"aws_caller_identity\" \"me\" {}\n".into(),
        entry(
            "replace(data.aws_caller_identity.me.arn, \"/:sts:(.*)assumed-role(.*)\\\\/.*/\", \":iam:$${1}role$${2}\")",
        ),
        association("me", "aws_eks_access_entry.entry.principal_arn"),
        association("ci", &format!("{:?}", role("ci"))),
    ];
    let case = Case {
        beside: beside.concat(),
        ..Case::default()
    };
    case.assert_both_ways(&["duplicate-access-entry", "invalid-access-entry"]);
}

#[test]
fn coredns_with_nowhere_to_run() {
    let inside = r#"
resource "aws_subnet" "private" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.9.0/24"
}

resource "aws_nat_gateway" "main" {
  subnet_id     = aws_subnet.main[0].id
  allocation_id = "eipalloc-1"
}

resource "aws_route_table" "private" {
  vpc_id = aws_vpc.main.id

  route {
    cidr_block     = "0.0.0.0/0"
    nat_gateway_id = aws_nat_gateway.main.id
  }
}

resource "aws_route_table_association" "private" {
  subnet_id      = aws_subnet.private.id
  route_table_id = aws_route_table.private.id
}

resource "aws_eks_fargate_profile" "shop" {
  cluster_name           = aws_eks_cluster.main.name
  fargate_profile_name   = "shop"
  pod_execution_role_arn = "arn:aws:iam::111122223333:role/fargate"
  subnet_ids             = [aws_subnet.private.id]

  selector {
    namespace = "shop"
  }
}

resource "aws_eks_addon" "dns" {
  cluster_name = aws_eks_cluster.main.name
  addon_name   = "coredns"
  depends_on   = [aws_eks_fargate_profile.shop]
}
"#;
    let case = Case {
        inside: inside.into(),
        ..Case::default()
    };
    case.assert_plain(&["addon-order"]);
}

/// The module orders its add-ons as terraform-aws-modules/eks does.
#[test]
fn a_cni_that_waits_for_the_nodes() {
    let addons = r#"
resource "aws_eks_addon" "this" {
  for_each     = { for name, addon in var.addons : name => addon if !try(addon.before_compute, false) }
  cluster_name = aws_eks_cluster.main.name
  addon_name   = each.key
  depends_on   = [aws_eks_node_group.main]
}

resource "aws_eks_addon" "before_compute" {
  for_each     = { for name, addon in var.addons : name => addon if try(addon.before_compute, false) }
  cluster_name = aws_eks_cluster.main.name
  addon_name   = each.key
}
"#;
    let case = Case {
        settings: vec![
            ("default_addons", "false"),
            ("addons", "{\n    vpc-cni = {\n    }\n  }"),
        ],
        inside: format!("{NODES}{addons}"),
        ..Case::default()
    };
    case.assert_through_a_module(&["addon-order"]);
}

#[test]
fn steps_of_a_running_clusters_mode() {
    let cluster = r#"
resource "aws_eks_cluster" "main" {
  name     = "main"
  role_arn = "arn:aws:iam::111122223333:role/cluster"

  vpc_config {
    subnet_ids          = ["subnet-00000000000000001", "subnet-00000000000000002"]
    public_access_cidrs = ["8.8.8.0/24"]
  }

  access_config {
    authentication_mode                         = var.mode
    bootstrap_cluster_creator_admin_permissions = true
  }
}

output "cluster_name" {
  value = aws_eks_cluster.main.name
}
"#;
    let module = published_module(&format!("variable \"mode\" {{}}\n{cluster}"));
    let plain = |mode: &str| cluster.replace("var.mode", &format!("{mode:?}"));
    let call = |mode: &str| {
        format!(
            "module \"eks\" {{\n  source = {:?}\n  mode = {mode:?}\n}}\n",
            module.path()
        )
    };
    let ways = [
        (
            Engine::OpenTofu,
            &plain as &dyn Fn(&str) -> String,
            "aws_eks_cluster.main.name",
        ),
        (Engine::Terraform, &call, "module.eks.cluster_name"),
    ];
    for (engine, config, name) in ways {
        let aws = Aws::sandbox();
        let workspace = Workspace::applied(engine, &aws, &config("CONFIG_MAP"));
        assert_remedies_work(workspace.write(&config("API")), &["auth-mode-step"]);
        workspace.apply();

        // The entry that replaces a mapping would be created only after the step to API.
        let rows = json!([{"rolearn": role("ci"), "username": "ci"}]).to_string();
        let aws_auth = json!({"data": {"mapRoles": rows}});
        workspace.write_file(AWS_AUTH, &aws_auth.to_string());
        let late: String =
            entry(&format!("{:?}\n  user_name = \"ci\"", role("ci"))).replace("CLUSTER", name);
        assert_remedies_work(workspace.write(&(config("API") + &late)), &["access-loss"]);
    }
}
