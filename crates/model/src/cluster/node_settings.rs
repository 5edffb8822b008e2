//! What a node pool and its launch template ask of EKS and EC2, apart from the network.

use crate::{
    Argument, Image, KeyId, Known, OperatingSystem, Unknown, UserData, minor_version_of_release,
};

/// An argument that a kind of pool does not have is unset. Once a node group exists, EKS has filled
/// in those that were left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSettings {
    pub ami_type: Argument<String>,
    /// For an Auto Scaling group, those that override its template's.
    pub instance_types: Known<Vec<String>>,
    pub minor_version: Argument<u32>,
    pub release_version: Argument<String>,
    pub has_disk_size: Known<bool>,
    pub has_remote_access: Known<bool>,
    pub template: Argument<TemplateSettings>,
    pub minimum_size: Argument<i64>,
    pub desired_size: Argument<i64>,
    pub maximum_size: Argument<i64>,
    /// The key and effect of each taint whose key and effect are known.
    pub taints: Vec<(String, String)>,
    pub warm_pool: Argument<WarmPool>,
    pub selectors: Known<Vec<Selector>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateSettings {
    /// Its value is known only for one of AWS's images for EKS.
    pub image: Argument<Image>,
    pub instance_type: Argument<String>,
    pub has_subnet: Known<bool>,
    pub has_instance_profile: Known<bool>,
    pub asks_for_spot: Known<bool>,
    pub hibernates: Known<bool>,
    pub has_shutdown_behavior: Known<bool>,
    /// Whether it names security groups both for the instance and for an interface.
    pub has_security_groups_twice: Known<bool>,
    pub user_data: Known<UserData>,
    pub metadata: Known<MetadataAccess>,
    /// The key of each disk that is encrypted. None for the region's default key.
    pub disk_keys: Vec<Known<Option<KeyId>>>,
}

/// Who can get the node role's credentials from the instance metadata service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataAccess {
    Pods,
    /// Tokens are required and travel one hop, so they reach only pods on the host's network.
    HostOnly,
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WarmPool {
    pub hibernates: Known<bool>,
    pub takes_nodes_back: Known<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    pub has_namespace: Known<bool>,
    pub labels: Known<usize>,
}

impl MetadataAccess {
    /// Takes the values of a template's `metadata_options`.
    pub fn of(endpoint: Option<&str>, tokens: Option<&str>, hop_limit: Option<i64>) -> Self {
        match (endpoint, tokens, hop_limit) {
            (Some("disabled"), ..) => Self::Nobody,
            (_, Some("required"), Some(1)) => Self::HostOnly,
            _ => Self::Pods,
        }
    }
}

impl TemplateSettings {
    /// Whether its user data passes the test.
    pub fn user_data_has(&self, test: impl FnOnce(&UserData) -> Known<bool>) -> Known<bool> {
        self.user_data.as_ref().map_err(Clone::clone).and_then(test)
    }

    pub fn sets_proxy(&self) -> Known<bool> {
        self.user_data_has(|data| data.sets_proxy.clone())
    }
}

impl NodeSettings {
    pub const UNSET: Self = Self {
        ami_type: Argument::Unset,
        instance_types: Ok(Vec::new()),
        minor_version: Argument::Unset,
        release_version: Argument::Unset,
        has_disk_size: Ok(false),
        has_remote_access: Ok(false),
        template: Argument::Unset,
        minimum_size: Argument::Unset,
        desired_size: Argument::Unset,
        maximum_size: Argument::Unset,
        taints: Vec::new(),
        warm_pool: Argument::Unset,
        selectors: Ok(Vec::new()),
    };

    /// Whether it has a launch template that passes the test.
    pub fn template_has(&self, test: impl FnOnce(&TemplateSettings) -> Known<bool>) -> Known<bool> {
        self.template.is_set_and(test)
    }

    pub fn has_own_image(&self) -> Known<bool> {
        self.template_has(|template| template.image.is_set())
    }

    /// The image that the nodes start from, if it is one of AWS's.
    pub fn image(&self) -> Known<Image> {
        let named: Known<Option<Image>> = (self.template.value())
            .and_then(|template| template.map_or(Ok(None), |template| template.image.value()))
            .map(Option::<&Image>::copied);
        let ami_type: &str = match (named, self.ami_type.value()) {
            (Ok(Some(image)), _) => return Ok(image),
            // EKS refuses such a type beside an image, so the template does not matter.
            (_, Ok(Some(ami_type))) if self.has_own_image() != Ok(true) => ami_type,
            (Ok(None), Ok(_)) => Image::DEFAULT_TYPE,
            (Err(unknown), _) | (_, Err(unknown)) => return Err(unknown),
        };
        Image::of_ami_type(ami_type)
            .ok_or_else(|| Unknown::not_in_inputs("the nodes' image is not one of AWS's"))
    }

    /// The Kubernetes version that its `release_version` belongs to.
    pub fn minor_version_of_release(&self) -> Known<Option<u32>> {
        let Some(release) = self.release_version.value()? else {
            return Ok(None);
        };
        // Bottlerocket's releases have numbers of their own.
        let is_bottlerocket: bool = (self.ami_type.value()?)
            .and_then(|ami_type| Image::of_ami_type(ami_type))
            .is_some_and(|image| image.system == OperatingSystem::Bottlerocket);
        Ok(minor_version_of_release(release).filter(|_| !is_bottlerocket))
    }

    /// The version of the nodes' kubelet. None if nothing states it.
    pub fn kubelet_version(&self) -> Known<Option<u32>> {
        let of_image: Option<u32> = self.image().ok().and_then(|image| image.minor_version);
        match of_image {
            Some(_) => Ok(of_image),
            // EKS reports the cluster's version for a group with its own image, whatever that runs.
            None if self.has_own_image() == Ok(true) => Ok(None),
            None => match self.minor_version.value()? {
                Some(stated) => Ok(Some(*stated)),
                None => self.minor_version_of_release(),
            },
        }
    }
}
