//! What EKS refuses of Kubernetes versions, which these functions take by their minor number.

use model::{Known, NodeSettings};

use super::{Basis, Refusals};

/// EKS began with 1.10. A lower one is a number that lost its last zero.
pub const FIRST_VERSION: u32 = 10;

pub fn of_spelling(minor: u32) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        Ok(minor < FIRST_VERSION),
        "version",
        format!("EKS has no Kubernetes 1.{minor}."),
        format!(
            "Write the version in quotes, such as \"1.{minor}0\". Without quotes, the final zero is dropped."
        ),
    );
    refusals
}

pub fn of_cluster_step(from: u32, to: u32) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        Ok(from.abs_diff(to) > 1),
        "version",
        format!("The cluster is at 1.{from} and cannot go to 1.{to}, because EKS moves one minor version at a time."),
        if to > from {
            format!("Apply \"1.{}\" first.", from + 1)
        } else {
            format!("To keep the current version, set version = \"1.{from}\".")
        },
    );
    refusals.add_on(
        Basis::Possible,
        Ok(from.checked_sub(1) == Some(to)),
        "version",
        format!("This rolls the cluster back to 1.{to}. EKS does that only within seven days of an upgrade."),
        format!("To keep the current version, set version = \"1.{from}\"."),
    );
    refusals
}

pub fn of_node_step(from: u32, to: u32) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_on(
        Basis::Possible,
        Ok(to < from),
        "version",
        format!("This rolls the nodes back to 1.{to}, which EKS may refuse."),
        format!("To keep the current version, set version = \"1.{from}\"."),
    );
    refusals
}

/// `version` is the one that the nodes are to have.
pub fn of_release(settings: &NodeSettings, version: Known<Option<u32>>) -> Refusals {
    let mut refusals = Refusals::default();
    if version != Ok(None)
        && let Some(Some(of_release)) = refusals.known(settings.minor_version_of_release())
        && let Some(Some(version)) = refusals.known(version)
    {
        refusals.add_if(
            Ok(of_release != version),
            "release_version",
            format!("release_version names a release for Kubernetes 1.{of_release}, but the nodes will run 1.{version}."),
            "Change release_version or version, so that the two match.",
        );
    }
    refusals
}
