//! What the module refuses at plan. Starting hashicorp/aws is slow, so each plan holds many cases.

use std::collections::BTreeSet;

use super::calls::{VARIABLES, call};
use super::reference;
use crate::harness::{Aws, Engine, Output, Workspace};

under_both_engines!(
    a_misspelt_key_in_any_input_is_named,
    what_cannot_work_is_refused_and_its_neighbour_is_not
);

const NODES: &str = "eks_managed_node_groups = { a = {} }";

/// The input, its value, and the path that the error must give.
/// `terraform_data.later.id` is not known at plan time.
const CHECKED_FIRST: [(&str, &str, &str); 13] = [
    (
        "upgrade_policy",
        r#"{ suport_type = "STANDARD" }"#,
        "upgrade_policy.suport_type",
    ),
    (
        "zonal_shift_config",
        "{ enable = true }",
        "zonal_shift_config.enable",
    ),
    (
        "control_plane_scaling_config",
        r#"{ teir = "standard" }"#,
        "control_plane_scaling_config.teir",
    ),
    ("timeouts", r#"{ creat = "1h" }"#, "timeouts.creat"),
    (
        "remote_network_config",
        "{ remote_node_networks = { cidr = [] } }",
        "remote_node_networks.cidr",
    ),
    (
        "encryption_config",
        "{ key_arn = terraform_data.later.id }",
        "encryption_config.key_arn",
    ),
    (
        "compute_config",
        "{ enabled = true, node_pool = [] }",
        "compute_config.node_pool",
    ),
    (
        "identity_providers",
        r#"{ a = { clientid = "x" } }"#,
        "identity_providers.a.clientid",
    ),
    (
        "eks_managed_node_groups",
        r#"{ a = {}, b = { taints = { c = { key = terraform_data.later.id, efect = "NO_SCHEDULE" } } } }"#,
        "eks_managed_node_groups.b.taints.c.efect",
    ),
    (
        "self_managed_node_groups",
        "{ a = { block_device_mappings = { b = { ebs = { size = 1 } } } } }",
        "block_device_mappings.b.ebs.size",
    ),
    (
        "fargate_profiles",
        r#"{ a = { selectors = [{ namespace = "a" }, { namespaces = "b" }] } }"#,
        "selectors[1].namespaces",
    ),
    ("karpenter", "{ tag_subnet = true }", "karpenter.tag_subnet"),
    (
        "pod_identity_associations",
        "{ a = { role = terraform_data.later.id } }",
        "pod_identity_associations.a.role",
    ),
];

/// The module checks these inputs only after those of `CHECKED_FIRST` have passed.
const CHECKED_NEXT: [(&str, &str, &str); 5] = [
    (
        "addons",
        "{ vpc-cni = { before_compute = true } }",
        "before_compute",
    ),
    (
        "egress_rules",
        "{ a = { from_port = 443, security_group = [terraform_data.later.id] } }",
        r#"egress_rules.a"].security_group"#,
    ),
    (
        "security_group_additional_rules",
        "{ a = { from_port = 1, slef = true } }",
        r#""security_group_additional_rules.a"].slef"#,
    ),
    (
        "node_security_group_additional_rules",
        "{ a = { from_prot = 1, self = true } }",
        r#"node_security_group_additional_rules.a"].from_prot"#,
    ),
    (
        "access_entries",
        "{ a = { principal_arn = terraform_data.later.id, policy_associations = { b = { access_scope = { namespace = [] } } } } }",
        "access_scope.namespace",
    ),
];

fn plan(workspace: &Workspace, calls: &[String]) -> Output {
    let config = format!(
        "{VARIABLES}\nresource \"terraform_data\" \"later\" {{}}\n{}",
        calls.concat()
    );
    workspace.write(&config).init().run(&["plan"])
}

fn a_misspelt_key_in_any_input_is_named(engine: Engine) {
    let tried: BTreeSet<String> = CHECKED_FIRST
        .iter()
        .chain(&CHECKED_NEXT)
        .map(|(input, ..)| input.to_string())
        .collect();
    let mut with_keys: BTreeSet<String> = reference::inputs_that_hold_objects();
    // The module never reads this one's value.
    with_keys.remove("egress_depends_on");
    assert_eq!(tried, with_keys);

    let aws = Aws::sandbox();
    let workspace = Workspace::new(engine, &aws, "");
    for (cases, rest) in [(&CHECKED_FIRST[..], ""), (&CHECKED_NEXT[..], NODES)] {
        let inputs: String = cases
            .iter()
            .map(|(input, value, _)| format!("{input} = {value}\n"))
            .collect();
        let output = plan(&workspace, &[call("main", &(inputs + rest))]).exits(1);
        cases.iter().for_each(|(_, _, path)| _ = output.says(path));
    }
    assert_eq!(aws.writes(), [""; 0]);
}

/// Inputs with sensitive values, unknown values, and a role that depends on the cluster. They must
/// be the third accepted case, because they refer to `module.case2`.
const SENSITIVE_AND_CIRCULAR: &str = r#"
addons = {
  vpc-cni    = { service_account_role_arn = "${module.case2.oidc_provider_arn}-role" }
  kube-proxy = {}
  coredns    = { configuration_values = sensitive("{}") }
}
create_kms_key          = false
encryption_config       = { provider_key_arn = sensitive("arn:aws:kms:us-east-1:111122223333:key/1") }
karpenter               = { create_iam_role = false, iam_role_arn = sensitive("arn:aws:iam::111122223333:role/karpenter") }
egress_rules            = { a = { from_port = 443, cidr_blocks = [sensitive("10.0.0.0/8")], security_groups = [terraform_data.later.id] } }
api_access_cidrs        = [terraform_data.later.id]
remote_network_config   = { remote_node_networks = { cidrs = ["172.16.0.0/16"] } }
eks_managed_node_groups = {
  a = { ami_id = sensitive("ami-00000000000000001"), cloudinit_pre_nodeadm = [{ content = sensitive("echo") }] }
  b = { ami_id = terraform_data.later.id, subnet_ids = [terraform_data.later.id], create_iam_role = false, iam_role_arn = terraform_data.later.id }
}
"#;

const NO_DNS: &str = "The coredns add-on has nowhere to run";
const ROLE: &str =
    r#"create_iam_role = false, iam_role_arn = "arn:aws:iam::111122223333:role/nodes""#;

fn what_cannot_work_is_refused_and_its_neighbour_is_not(engine: Engine) {
    let tainted = |key: &str| {
        format!(
            r#"eks_managed_node_groups = {{ a = {{ taints = {{ t = {{ key = "{key}", effect = "NO_SCHEDULE" }} }} }} }}"#
        )
    };
    let fargate = |selector: &str| {
        format!("fargate_profiles = {{ a = {{ {ROLE}, selectors = [{selector}] }} }}")
    };
    let refused = [
        (format!("{NODES}\naddons = {{ coredns = {{}}, kube-proxy = {{}} }}"), "addons lacks vpc-cni,"),
        ("addons = {}".to_owned(), "addons lacks vpc-cni and kube-proxy"),
        ("karpenter = {}".to_owned(), NO_DNS),
        (tainted("gpu"), NO_DNS),
        ("self_managed_node_groups = { a = { min_size = 0 } }".to_owned(), NO_DNS),
        (fargate(r#"{ namespace = "apps" }, { namespace = "kube-system", labels = { app = "other" } }"#), NO_DNS),
        (format!("{NODES}\negress_rules = {{ a = {{ from_port = 80, self = true }} }}"), "allows no outbound HTTPS"),
        (
            format!("eks_managed_node_groups = {{ a = {{ {ROLE} }} }}\n{}", fargate(r#"{ namespace = "a" }"#)),
            "eks_managed_node_groups.a needs EC2_LINUX, fargate_profiles.a needs FARGATE_LINUX",
        ),
        (
            r#"eks_managed_node_groups = { a = { iam_role_arn = "arn" } }"#.to_owned(),
            "eks_managed_node_groups.a: to use an existing role",
        ),
        (
            r#"eks_managed_node_groups = { a = { bootstrap_extra_args = "x" } }"#.to_owned(),
            "user data that its ami_type would ignore",
        ),
        (format!("{NODES}\nencryption_config = {{ provider_key_arn = \"arn\" }}"), "To use an existing KMS key"),
        (format!("eks_managed_node_groups = {{ a = {{ {ROLE}, iam_role_additional_policies = {{ a = \"arn\" }} }} }}"), "does not change an existing role that you supply"),
        (r#"self_managed_node_groups = { a = { ami_type = "BOTTLEROCKET_x86_64", bootstrap_extra_args = "[settings.kubernetes]" } }"#.to_owned(), "would produce invalid TOML"),
    ];
    let accepted = [
        format!("{NODES}\naddons = {{ coredns = {{}} }}\nexternal_networking = true"),
        "external_compute = true".to_owned(),
        SENSITIVE_AND_CIRCULAR.to_owned(),
        "external_compute = true\nkms_key_policy = jsonencode({ Role = module.case3.cluster_iam_role_arn })".to_owned(),
        tainted("CriticalAddonsOnly"),
        format!(
            r#"{}{}"#,
            tainted("gpu"),
            "\naddons = { vpc-cni = {}, kube-proxy = {}, coredns = { configuration_values = \"tolerations: [{operator: Exists}]\" } }"
        ),
        fargate(r#"{ namespace = "kube-*", labels = { k8s-app = "kube-dn?" } }"#),
    ];
    let calls = |inputs: Vec<&String>| -> Vec<String> {
        inputs
            .iter()
            .enumerate()
            .map(|(at, inputs)| call(&format!("case{at}"), inputs))
            .collect()
    };

    let aws = Aws::sandbox();
    let workspace = Workspace::new(engine, &aws, "");
    let output = plan(
        &workspace,
        &calls(refused.iter().map(|(inputs, _)| inputs).collect()),
    )
    .exits(1);
    for (_, message) in &refused {
        let expected = refused.iter().filter(|(_, other)| other == message).count();
        assert_eq!(
            output.text.matches(message).count(),
            expected,
            "{message}: {}",
            output.text
        );
    }
    plan(&workspace, &calls(accepted.iter().collect())).exits(0);
}
