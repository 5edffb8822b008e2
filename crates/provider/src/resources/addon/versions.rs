//! The versions that EKS offers of an add-on, and the data source `eksward_addon_version`.

use async_trait::async_trait;
use aws::Aws;
use aws_sdk_eks::types::AddonVersionInfo;
use spelling::likely_spelling;
use tfplugin::{Attribute, Block, Diagnostic, Type, Value};

use super::schema::NAME;
use crate::attributes::{check_not_empty, check_version, region_to_read, text};
use crate::lifecycle::{Call, DataSource, Result};

/// The versions of one add-on for one Kubernetes version.
pub struct AvailableVersions {
    pub kubernetes: String,
    /// Oldest first, and never empty.
    pub versions: Vec<String>,
    default: Option<String>,
}

/// The sort key of a version. EKS promises no order, and as text `eksbuild.10` would sort before
/// `eksbuild.9`.
fn numbers(version: &str) -> Vec<u64> {
    version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

impl AvailableVersions {
    fn new(kubernetes: &str, offered: &[AddonVersionInfo]) -> Self {
        let is_default = |version: &&AddonVersionInfo| {
            version.compatibilities().iter().any(|compatibility| {
                compatibility.default_version()
                    && compatibility.cluster_version() == Some(kubernetes)
            })
        };
        let mut versions: Vec<String> = offered
            .iter()
            .filter_map(|info| info.addon_version.clone())
            .collect();
        versions.sort_by_key(|version| numbers(version));
        let default = offered
            .iter()
            .find(is_default)
            .and_then(|info| info.addon_version.clone());
        Self {
            kubernetes: kubernetes.to_owned(),
            versions,
            default,
        }
    }

    pub async fn find(aws: &Aws, name: &str, kubernetes: &str) -> Result<Self> {
        let addons = aws.addon_offers(kubernetes, Some(name)).await?;
        let offered: Vec<AddonVersionInfo> = addons
            .into_iter()
            .filter_map(|addon| addon.addon_versions)
            .flatten()
            .collect();
        let available = Self::new(kubernetes, &offered);
        if !available.versions.is_empty() {
            return Ok(available);
        }
        let all = aws.addon_offers(kubernetes, None).await?;
        let names: Vec<&str> = all
            .iter()
            .filter_map(|addon| addon.addon_name())
            .filter(|other| *other != name)
            .collect();
        let hint = match likely_spelling(name, &names) {
            Some(other) => format!("Did you mean {other:?}?"),
            None => format!(
                "List the available add-ons with: aws eks describe-addon-versions --kubernetes-version {kubernetes}"
            ),
        };
        Err(Diagnostic::invalid(
            NAME,
            format!("EKS has no add-on {name:?} for Kubernetes {kubernetes}. {hint}"),
        )
        .into())
    }

    /// `None` while the cluster does not exist.
    pub async fn for_cluster(aws: &Aws, name: &str, cluster: &str) -> Result<Option<Self>> {
        let Some(kubernetes) = aws
            .find_cluster(cluster)
            .await?
            .and_then(|cluster| cluster.version)
        else {
            return Ok(None);
        };
        Self::find(aws, name, &kubernetes).await.map(Some)
    }

    pub fn newest(&self) -> &str {
        self.versions.last().map_or("", String::as_str)
    }

    /// Some add-ons mark none of their versions as the default.
    pub fn default_or_newest(&self) -> &str {
        self.default.as_deref().unwrap_or(self.newest())
    }
}

pub struct AddonVersion;

#[async_trait]
impl DataSource for AddonVersion {
    fn name(&self) -> &'static str {
        "eksward_addon_version"
    }

    fn schema(&self) -> Block {
        Block::new(
            "The default or the newest version of an add-on for a Kubernetes version.",
            [
                Attribute::required(NAME, Type::String, "The add-on, such as `coredns`.")
                    .checked(check_not_empty),
                Attribute::required("kubernetes_version", Type::String, "The cluster's version.")
                    .checked(check_version),
                Attribute::optional(
                    "most_recent",
                    Type::Bool,
                    "Return the newest version instead of the default version.",
                ),
                region_to_read(),
                Attribute::computed("id", Type::String, "The add-on's name."),
                Attribute::computed(
                    "version",
                    Type::String,
                    "The add-on's version. If EKS marks no version as the default, this is the newest version.",
                ),
            ],
        )
    }

    async fn read(&self, call: &mut Call<'_>, config: &Value) -> Result<Value> {
        let available = AvailableVersions::find(
            &call.aws,
            text(config, NAME),
            text(config, "kubernetes_version"),
        )
        .await?;
        let mut state = config.clone();
        state.put("id", config.get(NAME));
        state.put(
            "version",
            if config.get("most_recent").is_true() {
                available.newest()
            } else {
                available.default_or_newest()
            },
        );
        Ok(state)
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_eks::types::Compatibility;

    use super::*;

    #[test]
    fn the_newest_is_found_by_number_and_the_default_by_kubernetes_version() {
        let offered = [
            ("v1.9.0-eksbuild.20", "1.32"),
            ("v1.10.0-eksbuild.10", "1.31"),
            ("v1.10.0-eksbuild.9", "1.33"),
        ];
        let offered = offered.map(|(version, default_for)| {
            let compatibility = Compatibility::builder()
                .cluster_version(default_for)
                .default_version(true)
                .build();
            AddonVersionInfo::builder()
                .addon_version(version)
                .compatibilities(compatibility)
                .build()
        });
        assert_eq!(
            AvailableVersions::new("1.33", &offered).newest(),
            "v1.10.0-eksbuild.10"
        );
        assert_eq!(
            AvailableVersions::new("1.33", &offered).default_or_newest(),
            "v1.10.0-eksbuild.9"
        );
        assert_eq!(
            AvailableVersions::new("1.34", &offered).default_or_newest(),
            "v1.10.0-eksbuild.10"
        );
    }
}
