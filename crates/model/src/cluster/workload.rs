//! The add-ons and charts that are known to call AWS.

use crate::{Addon, AddonKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    /// What messages call it.
    pub label: &'static str,
    /// Its name as an EKS add-on, if it is one.
    pub addon: Option<&'static str>,
    pub chart: &'static str,
    /// The name of its service account, unless a chart's values or release name change it.
    pub service_account: &'static str,
    /// Actions without which it cannot do its job.
    pub actions: &'static [&'static str],
    /// That job, to follow "It needs them".
    pub purpose: &'static str,
    /// What gives those actions, to follow "Attach".
    pub policy: &'static str,
}

/// Its actions depend on the cluster's address family.
pub const VPC_CNI: Workload = Workload {
    label: "the VPC CNI",
    addon: Some("vpc-cni"),
    chart: "aws-vpc-cni",
    service_account: "aws-node",
    actions: &[],
    purpose: "for the VPC CNI to give pods addresses",
    policy: "AmazonEKS_CNI_Policy",
};

pub const LOAD_BALANCER_CONTROLLER: Workload = Workload {
    label: "the AWS Load Balancer Controller",
    addon: None,
    chart: "aws-load-balancer-controller",
    service_account: "aws-load-balancer-controller",
    actions: &["elasticloadbalancing:RegisterTargets"],
    purpose: "to put pods behind load balancers",
    policy: "the policy that the controller publishes",
};

pub const KARPENTER: Workload = Workload {
    label: "Karpenter",
    addon: None,
    chart: "karpenter",
    service_account: "karpenter",
    actions: &["ec2:CreateFleet", "ec2:RunInstances"],
    purpose: "to start nodes",
    policy: "the policy that Karpenter publishes",
};

pub const WORKLOADS: [Workload; 5] = [
    VPC_CNI,
    LOAD_BALANCER_CONTROLLER,
    KARPENTER,
    Workload {
        label: "the EBS CSI driver",
        addon: Some("aws-ebs-csi-driver"),
        chart: "aws-ebs-csi-driver",
        service_account: "ebs-csi-controller-sa",
        actions: &["ec2:AttachVolume", "ec2:CreateVolume"],
        purpose: "to create and attach volumes",
        policy: "service-role/AmazonEBSCSIDriverPolicy",
    },
    Workload {
        label: "the Cluster Autoscaler",
        addon: None,
        chart: "cluster-autoscaler",
        service_account: "cluster-autoscaler",
        actions: &["autoscaling:SetDesiredCapacity"],
        purpose: "to resize node groups",
        policy: "the policy that the autoscaler publishes",
    },
];

impl Workload {
    pub fn of_eks_addon(name: &str) -> Option<Self> {
        (WORKLOADS.into_iter()).find(|workload| workload.addon == Some(name))
    }

    pub fn of(addon: &Addon) -> Option<Self> {
        let name: &str = addon.name.as_deref().ok()?;
        match addon.kind {
            AddonKind::EksAddon => Self::of_eks_addon(name),
            AddonKind::HelmChart => (WORKLOADS.into_iter()).find(|workload| workload.chart == name),
        }
    }
}
