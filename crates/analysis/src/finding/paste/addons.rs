//! Remedies for add-ons that cannot start.

use terraform::hcl::{Body, block};
use terraform::{Argument, Site, Sources};

use super::{Provider, Writer, around, paste, resource};
use crate::finding::fix::{NamedCluster, Paste};

impl Writer<'_> {
    pub(super) fn add_cni(&mut self, site: &Site<'_>, cluster: &NamedCluster) -> Option<Paste> {
        let provider: Provider = Provider::for_cluster(site, cluster);
        let arguments: Body = provider
            .arguments_for(site, cluster)?
            .attribute("addon_name", "vpc-cni");
        let type_name: &str = match provider {
            Provider::Aws => "aws_eks_addon",
            Provider::Eksward => "eksward_addon",
        };
        let label: String = self.free_label(site, type_name, "vpc_cni");
        Some(paste(
            "Add this resource.",
            &resource(type_name, &label, arguments),
        ))
    }
}

/// terraform-aws-modules/eks has a second block for the add-ons that its nodes wait for.
pub fn create_before_compute(sources: &Sources, addon: &str) -> Option<Paste> {
    const KEY: &str = "before_compute";
    if !sources.has_neighbour(addon, "aws_eks_addon.before_compute") {
        return None;
    }
    let argument: Argument = sources.key_in_input(addon, KEY)?;
    Some(paste(
        format!("Set this in {}.", around(&argument)),
        &Body::new().attribute(KEY, true),
    ))
}

pub fn select_kube_system(site: &Site<'_>, profile: &str) -> Option<Paste> {
    let selector: Body = block(
        "selector",
        &[],
        Body::new().attribute("namespace", "kube-system"),
    );
    Some(paste(
        format!("Add this block to {}.", site.own_block(profile)?),
        &selector,
    ))
}
