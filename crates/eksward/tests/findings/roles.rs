//! `role-trust` and `role-permissions`.

use serde_json::json;

use crate::iam::{
    CLUSTER_ROLE, CNI, IMAGES, NODE_ROLE, WORKER, allow, attachment, policy, trusting,
    trusting_service_account,
};
use crate::plan::{CLUSTER, NODES, Plan, SENSITIVE, UNKNOWN, role};

const CLUSTER_LACKS: &str = "error role-permissions aws_iam_role.cluster + aws_eks_cluster.main";
const NODES_LACK: &str = "error role-permissions aws_iam_role.nodes + aws_eks_node_group.workers";
const NODES_MAY_LACK: &str =
    "warning role-permissions aws_iam_role.nodes + aws_eks_node_group.workers";
const PULL: [&str; 3] = [
    "ecr:GetAuthorizationToken",
    "ecr:BatchGetImage",
    "ecr:GetDownloadUrlForLayer",
];
const EBS: &str = "aws_eks_addon.aws-ebs-csi-driver";
const EBS_POLICY: &str = "service-role/AmazonEBSCSIDriverPolicy";

fn healthy() -> Plan {
    Plan::new_cluster().with_roles()
}

fn without_images() -> Plan {
    healthy().detaching("nodes", IMAGES)
}

fn iam_coverage(plan: &Plan) -> serde_json::Value {
    let layers = plan.gives(&[]).json()["clusters"][0]["coverage"].clone();
    let mut layers = layers.as_array().unwrap().iter();
    layers
        .find(|layer| layer["layer"] == "iam-roles")
        .unwrap()
        .clone()
}

#[test]
fn roles_that_are_made_elsewhere_are_not_examined() {
    assert_eq!(iam_coverage(&healthy())["examined"], true);
    assert_eq!(iam_coverage(&Plan::new_cluster())["examined"], false);
    let unlisted = iam_coverage(&without_images().attaching("nodes", "AmazonSageMakerFullAccess"));
    assert_eq!(
        unlisted["reason"],
        "eksward cannot see the policy AmazonSageMakerFullAccess"
    );
}

#[test]
fn the_cluster_needs_its_trust_and_its_actions() {
    healthy()
        .set(
            CLUSTER_ROLE,
            "assume_role_policy",
            trusting("ec2", &["sts:AssumeRole"]),
        )
        .gives(&["error role-trust aws_iam_role.cluster + aws_eks_cluster.main"])
        .says("sts:AssumeRole to eks.amazonaws.com");
    let bare = healthy().detaching("cluster", "AmazonEKSClusterPolicy");
    bare.gives(&[CLUSTER_LACKS])
        .says("Attach AmazonEKSClusterPolicy.");
    bare.clone()
        .with_inline_policy(
            "cluster",
            allow(&["ec2:Describe*", "ec2:CreateTags", "kms:DescribeKey"]),
        )
        .gives(&[]);
    bare.with_inline_policy("cluster", allow(&["ec2:Describe*"]))
        .gives(&["warning role-permissions aws_iam_role.cluster + aws_eks_cluster.main"]);
}

#[test]
fn a_local_cluster_is_assumed_by_ec2() {
    healthy()
        .set(
            CLUSTER,
            "outpost_config",
            json!([{"outpost_arns": ["arn"]}]),
        )
        .set(
            CLUSTER_ROLE,
            "assume_role_policy",
            trusting("ec2", &["sts:AssumeRole"]),
        )
        .detaching("cluster", "AmazonEKSClusterPolicy")
        .gives(&[]);
}

#[test]
fn auto_mode_needs_session_tags_further_policies_and_a_node_role_that_pulls_images() {
    let policies = ["Compute", "Networking", "BlockStorage", "LoadBalancing"];
    let attached = (policies.iter()).fold(healthy().in_auto_mode(), |plan, name| {
        plan.attaching("cluster", &format!("AmazonEKS{name}Policy"))
    });
    attached
        .gives(&["error role-trust aws_iam_role.cluster + aws_eks_cluster.main"])
        .says("sts:TagSession");
    let auto = attached.set(
        CLUSTER_ROLE,
        "assume_role_policy",
        trusting("eks", &["sts:AssumeRole", "sts:TagSession"]),
    );
    auto.gives(&[]);
    auto.clone()
        .detaching("cluster", "AmazonEKSComputePolicy")
        .gives(&[CLUSTER_LACKS])
        .says("ec2:CreateFleet");

    let with_pools = (auto.without(NODES))
        .set(CLUSTER, "compute_config.node_pools", ["system"])
        .set(CLUSTER, "compute_config.node_role_arn", role("auto"))
        .with_role_of(
            "auto",
            &trusting("ec2", &["sts:AssumeRole"]),
            &["AmazonEKSWorkerNodeMinimalPolicy", IMAGES],
        );
    with_pools.gives(&["note open-egress aws_eks_cluster.main"]);
    with_pools.detaching("auto", IMAGES).gives(&[
        "warning role-permissions aws_iam_role.auto + aws_eks_cluster.main",
        "note open-egress aws_eks_cluster.main",
    ]);
}

#[test]
fn nodes_need_their_trust_their_name_and_images() {
    healthy()
        .with_node_group("batch")
        .set(NODE_ROLE, "assume_role_policy", trusting("eks", &["sts:AssumeRole"]))
        .gives(&["error role-trust aws_iam_role.nodes + aws_eks_node_group.batch aws_eks_node_group.workers"]);
    without_images()
        .gives(&[NODES_LACK])
        .says("ecr:BatchGetImage");
    // The CNI's policy has the one action of the worker's that nodes cannot start without.
    healthy()
        .detaching("nodes", WORKER)
        .gives(&[NODES_MAY_LACK]);
    healthy()
        .detaching("nodes", WORKER)
        .detaching("nodes", CNI)
        .gives(&[NODES_LACK]);
    healthy()
        .set(NODES, "node_role_arn", role("cluster"))
        .gives(&[
            "error role-trust aws_iam_role.cluster + aws_eks_node_group.workers",
            "error role-permissions aws_iam_role.cluster + aws_eks_node_group.workers",
        ]);
}

#[test]
fn a_policy_counts_however_it_is_attached() {
    let arn = "arn:aws:iam::111122223333:policy/team/pull";
    let document = policy(allow(&PULL));
    let managed = || {
        without_images().with(
            "aws_iam_policy.pull",
            json!({"arn": arn, "name": "pull", "policy": document}),
        )
    };
    let of_aws = format!("arn:aws:iam::aws:policy/{IMAGES}");
    managed().gives(&[NODES_LACK]);
    for plan in [
        without_images().with_inline_policy("nodes", allow(&["ECR:*"])),
        without_images().with_inline_policy(
            "nodes",
            json!({"Effect": "Allow", "NotAction": "iam:*", "Resource": "*"}),
        ),
        without_images().attaching("nodes", "AdministratorAccess"),
        without_images().set(
            NODE_ROLE,
            "inline_policy",
            json!([{"name": "pull", "policy": document}]),
        ),
        without_images().set(NODE_ROLE, "managed_policy_arns", [of_aws.as_str()]),
        managed().with(
            "aws_iam_role_policy_attachment.pull",
            json!({"role": "nodes", "policy_arn": arn}),
        ),
        managed().with(
            "aws_iam_policy_attachment.pull",
            json!({"roles": ["other", "nodes"], "policy_arn": arn}),
        ),
        managed().with(
            "aws_iam_role_policy_attachments_exclusive.all",
            json!({"role_name": "nodes", "policy_arns": [arn]}),
        ),
        // The ARN of a new policy is spelt out.
        (managed().set("aws_iam_policy.pull", "arn", UNKNOWN)).with(
            "aws_iam_role_policy_attachment.pull",
            json!({"role": "nodes", "policy_arn": arn}),
        ),
    ] {
        assert_eq!(iam_coverage(&plan)["examined"], true);
    }
}

#[test]
fn a_deny_or_a_boundary_takes_an_action_away() {
    healthy()
        .with_inline_policy(
            "nodes",
            json!({"Effect": "Deny", "Action": "ecr:Get*", "Resource": "*"}),
        )
        .gives(&[NODES_LACK])
        .says("in an inline policy of aws_iam_role_policy.nodes");
    let arn = "arn:aws:iam::111122223333:policy/boundary";
    let bounded = healthy().set(NODE_ROLE, "permissions_boundary", arn);
    assert_eq!(iam_coverage(&bounded)["examined"], false);
    let within = |actions: &[&str]| {
        (bounded.clone()).with(
            "aws_iam_policy.boundary",
            json!({"arn": arn, "policy": policy(allow(actions))}),
        )
    };
    within(&["ec2:*", "ecr:*", "eks*"]).gives(&[]);
    within(&["ec2:*", "eks*"])
        .gives(&[NODES_LACK])
        .says("permissions boundary");
}

#[test]
fn what_cannot_be_decided_is_undetermined() {
    let open = "undetermined role-permissions aws_eks_node_group.workers";
    let mut conditional = allow(&PULL);
    conditional["Condition"] = json!({"StringEquals": {"aws:SourceVpc": "vpc-1"}});
    without_images()
        .with_inline_policy("nodes", conditional)
        .gives(&[open])
        .says("aws:sourcevpc");
    let images = attachment("nodes", IMAGES);
    healthy().set(&images, "policy_arn", UNKNOWN).gives(&[open]);
    healthy().set(&images, "role", UNKNOWN).gives(&[open]);
    healthy()
        .set(
            NODE_ROLE,
            "assume_role_policy",
            format!("{SENSITIVE}{}", trusting("hunter2", &["sts:AssumeRole"])),
        )
        .gives(&["undetermined role-trust aws_eks_node_group.workers"])
        .omits("hunter2");
}

#[test]
fn a_plan_that_detaches_a_policy_is_an_error_and_one_that_was_never_there_a_warning() {
    let refreshed = [WORKER, IMAGES, CNI].map(|name| format!("arn:aws:iam::aws:policy/{name}"));
    let running = healthy()
        .set(NODE_ROLE, "managed_policy_arns", refreshed.clone())
        .applied();
    running
        .clone()
        .detaching("nodes", IMAGES)
        .gives(&[NODES_LACK]);
    let by_hand = without_images()
        .set(NODE_ROLE, "managed_policy_arns", refreshed)
        .applied();
    by_hand.gives(&[]);
    by_hand
        .with(
            "aws_iam_role_policy_attachments_exclusive.all",
            json!({"role_name": "nodes", "policy_arns": []}),
        )
        .gives(&[NODES_LACK]);
    without_images()
        .applied()
        .gives(&[NODES_MAY_LACK])
        .says("no plan removes these actions");
}

#[test]
fn the_cni_gets_its_actions_from_the_node_role_irsa_or_pod_identity() {
    let bare = healthy().detaching("nodes", CNI);
    bare.gives(&[NODES_MAY_LACK]);
    bare.clone().with_chart("cilium").gives(&[]);
    let declared = bare.with_addon("vpc-cni");
    declared
        .gives(&[NODES_LACK])
        .says("Attach AmazonEKS_CNI_Policy.");

    declared
        .clone()
        .with_pod_identity("aws-node", &[CNI])
        .gives(&[]);
    (declared.clone().with_pod_identity("aws-node", &[])).gives(&[
        "error role-permissions aws_iam_role.workload + aws_eks_pod_identity_association.main",
    ]);
    let with_role = |policies: &[&str]| {
        declared.clone().with_oidc_provider().with_role_of(
            "cni",
            &trusting_service_account("aws-node"),
            policies,
        )
    };
    // The service account is annotated in some other way.
    with_role(&[CNI]).gives(&[]);
    (with_role(&[]).set(
        "aws_eks_addon.vpc-cni",
        "service_account_role_arn",
        role("cni"),
    ))
    .gives(&["error role-permissions aws_iam_role.cni + aws_eks_addon.vpc-cni"]);
}

#[test]
fn the_managed_cni_policy_does_not_cover_ipv6() {
    let reports = |plan: Plan| {
        let findings = plan.run("check", &["--format", "json"]).list("findings");
        findings.iter().any(|finding| {
            finding["id"] == "role-permissions"
                && finding.to_string().contains("ec2:AssignIpv6Addresses")
        })
    };
    let ipv6 = healthy().set(
        CLUSTER,
        "kubernetes_network_config",
        json!([{"ip_family": "ipv6"}]),
    );
    assert!(reports(ipv6.clone()));
    assert!(!reports(ipv6.with_inline_policy(
        "nodes",
        allow(&["ec2:AssignIpv6Addresses"])
    )));
}

#[test]
fn pod_identity_needs_session_tags_and_an_action_of_the_node_role() {
    let plan = healthy().with_pod_identity("web", &[]);
    plan.gives(&[]);
    let untagged = (plan.clone()).set(
        "aws_iam_role.workload",
        "assume_role_policy",
        trusting("pods.eks", &["sts:AssumeRole"]),
    );
    untagged
        .gives(&["error role-trust aws_iam_role.workload + aws_eks_pod_identity_association.main"]);
    (untagged.set(
        "aws_eks_pod_identity_association.main",
        "disable_session_tags",
        true,
    ))
    .gives(&["warning role-trust aws_iam_role.workload + aws_eks_pod_identity_association.main"]);
    plan.detaching("nodes", WORKER)
        .with_inline_policy("nodes", allow(&["eks:DescribeCluster"]))
        .gives(&[NODES_LACK])
        .says("eks-auth:AssumeRoleForPodIdentity");
}

#[test]
fn irsa_needs_the_clusters_issuer_and_the_add_ons_service_account() {
    let with = |trust: &str, policies: &[&str]| {
        (healthy()
            .with_oidc_provider()
            .with_addon("aws-ebs-csi-driver"))
        .set(EBS, "service_account_role_arn", role("ebs"))
        .with_role_of("ebs", trust, policies)
    };
    let right = trusting_service_account("ebs-csi-controller-sa");
    let refused = "error role-trust aws_iam_role.ebs + aws_eks_addon.aws-ebs-csi-driver";
    with(&right, &[EBS_POLICY]).gives(&[]);
    with(&trusting_service_account("ebs-csi"), &[EBS_POLICY])
        .gives(&[refused])
        .says("kube-system:ebs-csi-controller-sa");
    with(&right.replace("0A1B", "FFFF"), &[EBS_POLICY]).gives(&[refused]);
    with(
        &right.replace("\"sts.amazonaws.com", "\"sts"),
        &[EBS_POLICY],
    )
    .gives(&[refused]);
    with(&right, &[])
        .gives(&["warning role-permissions aws_iam_role.ebs + aws_eks_addon.aws-ebs-csi-driver"]);
    // Pod Identity comes first, so the role is never assumed by IRSA.
    (with(&trusting("pods.eks", &["sts:AssumeRole"]), &[])
        .with_pod_identity("ebs-csi-controller-sa", &[EBS_POLICY]))
    .gives(&[]);
    // The trust names an issuer, although the cluster has none yet.
    (with(&right, &[EBS_POLICY]).set(CLUSTER, "identity", UNKNOWN))
        .gives(&["warning role-trust aws_iam_role.ebs + aws_eks_addon.aws-ebs-csi-driver"]);
}

#[test]
fn fargate_needs_its_trust_and_images() {
    let with = |service: &str, policies: &[&str]| {
        (healthy().without(NODES).with_fargate("kube-system")).with_role_of(
            "pods",
            &trusting(service, &["sts:AssumeRole"]),
            policies,
        )
    };
    let execution = ["AmazonEKSFargatePodExecutionRolePolicy"];
    with("eks-fargate-pods", &execution).gives(&[]);
    with("eks", &execution)
        .gives(&["error role-trust aws_iam_role.pods + aws_eks_fargate_profile.pods"]);
    with("eks-fargate-pods", &[])
        .gives(&["error role-permissions aws_iam_role.pods + aws_eks_fargate_profile.pods"]);
}

#[test]
fn windows_nodes_need_the_vpc_resource_controller() {
    let windows = healthy().set(NODES, "ami_type", "WINDOWS_CORE_2022_x86_64");
    windows
        .gives(&[CLUSTER_LACKS])
        .says("AmazonEKSVPCResourceController");
    windows
        .attaching("cluster", "AmazonEKSVPCResourceController")
        .gives(&[]);
}
