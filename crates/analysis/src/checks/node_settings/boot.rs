//! Settings that EKS accepts, but with which nodes do not boot or do not do their job.

use model::{
    Cluster, Image, Known, MetadataAccess, NodeKind, NodePool, NodeSettings, OperatingSystem,
    UserData, UserDataFormat, all_hold, any_holds, has_nvidia_gpu, holds_for, negated,
};

use crate::refusals::nodes::instance_types;
use crate::refusals::{Basis, Refusals};
use crate::words::listed;

const TEMPLATE: &str = "launch_template";

/// `cluster` is None if it is not known.
pub fn problems(pool: &NodePool, cluster: Option<&Cluster>) -> Refusals {
    let mut found = Refusals::default();
    if !matches!(
        pool.kind,
        NodeKind::ManagedNodeGroup | NodeKind::AutoScalingGroup
    ) {
        return found;
    }
    let settings: &NodeSettings = &pool.settings;
    add_bootstrap_problems(pool, cluster, &mut found);
    found.add_on(
        Basis::Possible,
        all_hold([
            holds_for(&instance_types(settings), |types| types.iter().any(|name| has_nvidia_gpu(name))),
            holds_for(&settings.image(), |image| !image.has_gpu_drivers && image.system != OperatingSystem::Windows),
        ]),
        "ami_type",
        "The instances have NVIDIA GPUs, but the image has no drivers for them.",
        "Use an image for NVIDIA, such as AL2023_x86_64_NVIDIA, unless the GPU Operator installs the drivers.",
    );
    found.add_on(
        Basis::Possible,
        settings.template_has(|template| holds_for(&template.metadata, |access| *access == MetadataAccess::Nobody)),
        TEMPLATE,
        "The launch template turns the instance metadata service off. A node needs that service for its identity and credentials.",
        "Set http_endpoint = \"enabled\". To keep pods away from the metadata service, set a hop limit of 1.",
    );
    found
}

/// EKS makes the user data that joins a node only for a managed node group on its own image.
fn add_bootstrap_problems(pool: &NodePool, cluster: Option<&Cluster>, found: &mut Refusals) {
    let settings: &NodeSettings = &pool.settings;
    let joins_itself: Known<bool> = any_holds([
        Ok(pool.kind == NodeKind::AutoScalingGroup),
        settings.has_own_image(),
    ]);
    let has = |test: &dyn Fn(&UserData) -> Known<bool>| {
        settings.template_has(|template| template.user_data_has(test))
    };
    let image: Known<Image> = settings.image();
    let is_al2023: Known<bool> =
        holds_for(&image, |own| own.system == OperatingSystem::AmazonLinux2023);
    let is_empty: Known<bool> = has(&|data| data.is_empty.clone());
    // An image of the user's own may hold whatever is missing here.
    found.add_on(
        if image.is_ok() { Basis::Documented } else { Basis::Possible },
        all_hold([joins_itself.clone(), settings.has_own_image(), is_empty.clone()]),
        TEMPLATE,
        "The launch template names an image and has no user data, so nothing tells the nodes which cluster to join.",
        "Add user data that joins the nodes to the cluster. In terraform-aws-modules/eks, set enable_bootstrap_user_data = true.",
    );
    let calls_script: Known<bool> = has(&|data| data.calls_bootstrap_script.clone());
    found.add_on(
        Basis::Possible,
        all_hold([is_al2023.clone(), calls_script.clone().or(Ok(false))]),
        TEMPLATE,
        "The user data runs /etc/eks/bootstrap.sh, which Amazon Linux 2023 does not have.",
        "Replace the call with a NodeConfig for nodeadm.",
    );
    let needs_node_config: Known<bool> = all_hold([
        joins_itself.clone(),
        negated(is_empty),
        Ok(is_al2023 != Ok(false)),
        has(&|data| Ok(data.format != Ok(UserDataFormat::Toml))),
        any_holds([has(&|data| data.has_node_config.clone()), is_al2023]),
        negated(has(&|data| data.runs_nodeadm.clone())),
        negated(calls_script),
    ]);
    let data: Option<&UserData> =
        (settings.template.value().ok().flatten()).and_then(|own| own.user_data.as_ref().ok());
    let missing: Vec<&str> = data
        .and_then(|data| data.missing_cluster_fields.clone().ok())
        .unwrap_or_default();
    found.add_if(
        all_hold([
            has(&|data| holds_for(&data.missing_cluster_fields, |fields| !fields.is_empty())),
            needs_node_config,
        ]),
        TEMPLATE,
        format!(
            "nodeadm needs a NodeConfig in the user data, with {} under spec.cluster. Otherwise the nodes cannot join.",
            listed(missing, usize::MAX)
        ),
        "Put the cluster's name, endpoint, certificate authority and service range in the NodeConfig. In terraform-aws-modules/eks, set enable_bootstrap_user_data = true.",
    );
    if let Some(named) = data.and_then(|data| data.cluster.as_ref())
        && let Some(cluster) = cluster
    {
        found.add_if(
            holds_for(&cluster.name, |own| own != named),
            TEMPLATE,
            format!("The NodeConfig in the user data names a cluster other than {}, so the nodes cannot authenticate.", cluster.label()),
            "Take spec.cluster.name from the cluster's resource.",
        );
    }
}

/// What is worth a warning for nodes that run already, too.
pub fn lasting_risks(pool: &NodePool) -> Refusals {
    let mut found = Refusals::default();
    let is_al2 = |image: Image| image.system == OperatingSystem::AmazonLinux2;
    let ami_type: Known<bool> =
        (pool.settings.ami_type).is_set_and(|own| Ok(own.starts_with("AL2_")));
    found.add_on(
        Basis::Possible,
        any_holds([ami_type, Ok(pool.settings.image().is_ok_and(is_al2))]),
        "ami_type",
        "The nodes run Amazon Linux 2, for which EKS has published no image since 26 November 2025. The nodes get no security fixes, and cannot move past Kubernetes 1.32.",
        "Move the nodes to AL2023 or Bottlerocket. Both use a different format of user data.",
    );
    found.add_on(
        Basis::Possible,
        Ok(!pool.has_cluster_tag),
        "tag",
        "The nodes of this Auto Scaling group lack the cluster's tag. AWS requires that tag on every self-managed node.",
        "Add the tag kubernetes.io/cluster/NAME = \"owned\", with propagate_at_launch = true.",
    );
    found
}
