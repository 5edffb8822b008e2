//! The actions that each part of a cluster needs its role to allow.

use model::{
    Caller, Cluster, EntryType, Family, Iam, Known, NodeKind, NodePool, VPC_CNI, Workload,
    all_hold, any_holds, negated,
};

use super::credentials::{has_addon, has_only, has_other_cni, has_own_credentials, installer};
use super::uses::{RoleUser, uses_irsa};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    /// What the actions are for, to follow "It needs them".
    pub purpose: &'static str,
    /// What to attach, to follow "Attach".
    pub policy: &'static str,
    pub actions: &'static [&'static str],
    /// Those without which failure is certain.
    pub essential: &'static [&'static str],
    pub test: NeedTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NeedTest {
    EveryAction,
    /// As above, but policies usually allow them only for resources with certain tags.
    EveryActionOnOwnResources,
    /// The actions stand for a policy that AWS asks for, and any one of them shows an equal of it.
    AnyAction,
}

const CLUSTER: Need = Need {
    purpose: "to let nodes join and to manage them",
    policy: "AmazonEKSClusterPolicy",
    actions: &[
        "ec2:CreateTags",
        "ec2:DescribeAvailabilityZones",
        "ec2:DescribeDhcpOptions",
        "ec2:DescribeInstances",
        "ec2:DescribeNetworkInterfaces",
        "ec2:DescribeVpcs",
        "kms:DescribeKey",
    ],
    essential: &["ec2:DescribeInstances"],
    test: NeedTest::EveryActionOnOwnResources,
};
const AUTO_MODE: [Need; 4] = [
    on_own_resources(
        "to start Auto Mode's nodes",
        "AmazonEKSComputePolicy",
        &["ec2:CreateFleet", "ec2:RunInstances"],
    ),
    on_own_resources(
        "to give Auto Mode's pods addresses",
        "AmazonEKSNetworkingPolicy",
        &["ec2:AssignPrivateIpAddresses", "ec2:CreateNetworkInterface"],
    ),
    on_own_resources(
        "to create Auto Mode's volumes",
        "AmazonEKSBlockStoragePolicy",
        &["ec2:AttachVolume", "ec2:CreateVolume"],
    ),
    on_own_resources(
        "to create Auto Mode's load balancers",
        "AmazonEKSLoadBalancingPolicy",
        &["elasticloadbalancing:CreateLoadBalancer"],
    ),
];
const WINDOWS: Need = every(
    "to give Windows pods addresses",
    "AmazonEKSVPCResourceController",
    &["ec2:AssignPrivateIpAddresses"],
);
const NODE_NAME: Need = every(
    "for a node to find its own name",
    "AmazonEKSWorkerNodePolicy",
    &["ec2:DescribeInstances"],
);
const WORKER: Need = Need {
    purpose: "because AWS requires them on every node",
    policy: "AmazonEKSWorkerNodePolicy",
    actions: &[
        "ec2:DescribeVpcs",
        "eks-auth:AssumeRoleForPodIdentity",
        "eks:DescribeCluster",
    ],
    essential: &[],
    test: NeedTest::AnyAction,
};
const IMAGES: Need = every(
    "to pull images from ECR, which hosts the images of EKS add-ons",
    "AmazonEC2ContainerRegistryPullOnly",
    &[
        "ecr:BatchGetImage",
        "ecr:GetAuthorizationToken",
        "ecr:GetDownloadUrlForLayer",
    ],
);
const POD_IDENTITY: Need = every(
    "to give pods their Pod Identity credentials",
    "AmazonEKSWorkerNodePolicy",
    &["eks-auth:AssumeRoleForPodIdentity"],
);
const CNI_IPV4: Need = Need {
    purpose: "for the VPC CNI to give pods addresses",
    policy: "AmazonEKS_CNI_Policy",
    actions: &[
        "ec2:AssignPrivateIpAddresses",
        "ec2:AttachNetworkInterface",
        "ec2:CreateNetworkInterface",
        "ec2:DeleteNetworkInterface",
        "ec2:DescribeInstanceTypes",
        "ec2:DescribeNetworkInterfaces",
        "ec2:DetachNetworkInterface",
        "ec2:ModifyNetworkInterfaceAttribute",
        "ec2:UnassignPrivateIpAddresses",
    ],
    essential: &[
        "ec2:AssignPrivateIpAddresses",
        "ec2:DescribeNetworkInterfaces",
    ],
    test: NeedTest::EveryActionOnOwnResources,
};
const CNI_IPV6: Need = Need {
    purpose: "for the VPC CNI to give pods IPv6 addresses",
    policy: "a policy of your own, as AmazonEKS_CNI_Policy covers only IPv4",
    actions: &[
        "ec2:AssignIpv6Addresses",
        "ec2:DescribeInstanceTypes",
        "ec2:DescribeNetworkInterfaces",
    ],
    essential: &["ec2:AssignIpv6Addresses", "ec2:DescribeNetworkInterfaces"],
    test: NeedTest::EveryActionOnOwnResources,
};

const fn every(
    purpose: &'static str,
    policy: &'static str,
    actions: &'static [&'static str],
) -> Need {
    Need {
        purpose,
        policy,
        actions,
        essential: actions,
        test: NeedTest::EveryAction,
    }
}

const fn on_own_resources(
    purpose: &'static str,
    policy: &'static str,
    actions: &'static [&'static str],
) -> Need {
    Need {
        test: NeedTest::EveryActionOnOwnResources,
        ..every(purpose, policy, actions)
    }
}

impl Need {
    pub fn caller(&self) -> Caller {
        match self.test {
            NeedTest::EveryActionOnOwnResources => Caller::Controller,
            NeedTest::EveryAction | NeedTest::AnyAction => Caller::Role,
        }
    }

    fn certain_if(self, is_certain: bool) -> Self {
        Self {
            essential: if is_certain { self.essential } else { &[] },
            ..self
        }
    }

    fn from(self, policy: &'static str) -> Self {
        Self { policy, ..self }
    }
}

/// Each need, with whether it applies.
pub fn needs(user: RoleUser<'_>, cluster: &Cluster, iam: &Iam) -> Vec<(Need, Known<bool>)> {
    match user {
        RoleUser::ControlPlane(_) => of_control_plane(cluster),
        RoleUser::Nodes(pool) => of_nodes(pool, cluster, iam),
        RoleUser::Irsa(addon) => (Workload::of(addon).into_iter())
            .flat_map(|workload| of_workload(workload, cluster, uses_irsa(cluster, addon)))
            .collect(),
        RoleUser::PodIdentity(identity) => (cluster.addons.known.iter().filter_map(Workload::of))
            .filter(|workload| *workload != VPC_CNI)
            .chain([VPC_CNI])
            .map(|workload| (workload, identity.is_for(workload.service_account)))
            .filter(|(_, applies)| *applies != Ok(false))
            .flat_map(|(workload, applies)| of_workload(workload, cluster, applies))
            .collect(),
    }
}

fn of_workload(
    workload: Workload,
    cluster: &Cluster,
    applies: Known<bool>,
) -> Vec<(Need, Known<bool>)> {
    if workload == VPC_CNI {
        return of_cni(cluster, applies, true);
    }
    let need: Need = on_own_resources(workload.purpose, workload.policy, workload.actions);
    vec![(need.certain_if(false), applies)]
}

fn of_control_plane(cluster: &Cluster) -> Vec<(Need, Known<bool>)> {
    let has_windows: bool = (cluster.pools()).any(|pool| pool.entry_type == EntryType::Ec2Windows);
    let [compute, networking, storage, load_balancing] = AUTO_MODE;
    let of_auto_mode = [
        compute,
        networking,
        storage.certain_if(false),
        load_balancing.certain_if(false),
    ];
    // A local cluster's role has a policy of another kind.
    [
        (CLUSTER, negated(cluster.is_on_outpost.clone())),
        (WINDOWS, Ok(has_windows)),
    ]
    .into_iter()
    .chain(of_auto_mode.map(|need| (need, cluster.auto_mode.has_compute.clone())))
    .collect()
}

fn of_nodes(pool: &NodePool, cluster: &Cluster, iam: &Iam) -> Vec<(Need, Known<bool>)> {
    if pool.is_fargate() {
        let images: Need = IMAGES.from("AmazonEKSFargatePodExecutionRolePolicy");
        return vec![(images.certain_if(pool.may_run_dns == Ok(true)), Ok(true))];
    }
    let identities = &cluster.pod_identities;
    let has_pod_identities: Known<bool> = any_holds(
        (identities.unknown.iter().cloned().map(Err)).chain([Ok(!identities.known.is_empty())]),
    );
    let is_only_role: bool = has_only(cluster, |other| {
        other.is_fargate() || other.role == pool.role
    }) == Ok(true);
    let pod_identity: Need = POD_IDENTITY.certain_if(is_only_role);
    if pool.is_in_auto_mode() {
        return vec![
            (IMAGES.certain_if(false), Ok(true)),
            (
                pod_identity.from("AmazonEKSWorkerNodeMinimalPolicy"),
                has_pod_identities,
            ),
        ];
    }
    let runs_cni: Known<bool> = runs_vpc_cni(cluster);
    let mut found: Vec<(Need, Known<bool>)> = vec![
        (NODE_NAME, Ok(true)),
        (WORKER, Ok(true)),
        (IMAGES.certain_if(runs_cni == Ok(true)), Ok(true)),
        (pod_identity, has_pod_identities),
    ];
    if pool.entry_type != EntryType::Ec2Windows {
        let uses_node_role: Known<bool> = all_hold([
            runs_cni,
            negated(has_own_credentials(cluster, iam, &VPC_CNI)),
        ]);
        // Another stack could give the CNI a role, but not before a new cluster's first nodes time out.
        let is_certain: bool = cluster.is_new()
            && pool.kind == NodeKind::ManagedNodeGroup
            && installer(cluster, &VPC_CNI).is_some()
            && !has_other_cni(cluster);
        found.extend(of_cni(cluster, uses_node_role, is_certain));
    }
    found
}

fn runs_vpc_cni(cluster: &Cluster) -> Known<bool> {
    any_holds([
        has_addon(cluster, "vpc-cni"),
        has_addon(cluster, VPC_CNI.chart),
        all_hold([
            cluster.installs_default_addons.clone(),
            Ok(!has_other_cni(cluster)),
        ]),
    ])
}

fn of_cni(cluster: &Cluster, applies: Known<bool>, is_certain: bool) -> Vec<(Need, Known<bool>)> {
    let of_family = |(need, family): (Need, Family)| {
        let is_family: Known<bool> = cluster.family.clone().map(|own| own == family);
        (
            need.certain_if(is_certain),
            all_hold([applies.clone(), is_family]),
        )
    };
    [(CNI_IPV4, Family::V4), (CNI_IPV6, Family::V6)]
        .map(of_family)
        .into()
}

#[cfg(test)]
mod tests {
    use model::{TESTED_ACTIONS, WORKLOADS, managed_policy_allows};

    use super::*;

    #[test]
    fn the_policy_that_a_need_names_meets_it() {
        let of_workloads =
            WORKLOADS.map(|own| on_own_resources(own.purpose, own.policy, own.actions));
        let others = [
            CLUSTER,
            WINDOWS,
            NODE_NAME,
            WORKER,
            IMAGES,
            POD_IDENTITY,
            CNI_IPV4,
            CNI_IPV6,
        ];
        for need in AUTO_MODE.into_iter().chain(others).chain(of_workloads) {
            for action in need.actions {
                assert!(TESTED_ACTIONS.contains(action), "{action}");
                assert_ne!(
                    managed_policy_allows(need.policy, action),
                    Some(false),
                    "{need:?}"
                );
            }
            assert!(
                need.essential
                    .iter()
                    .all(|action| need.actions.contains(action))
            );
        }
    }
}
