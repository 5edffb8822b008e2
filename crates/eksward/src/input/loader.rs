//! Where a command's input is. `inventory` and `access` add the methods that load it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use aws::{Aws, EksCluster, Session};
use model::{Principal, Rbac};

use super::account::connect;
use super::files::{AwsAuthFile, read_aws_auth, read_rbac};

/// Every input that a command can be given. A path of `-` stands for standard input.
#[derive(Clone, Default)]
pub struct Loader {
    /// Plans, states and folders of plans. `access` also takes the aws-auth ConfigMap here.
    pub sources: Vec<PathBuf>,
    /// The folder of the configuration that the plan was made from.
    pub root_module: Option<PathBuf>,
    /// The workspace that plan JSON was made in.
    pub workspace: Option<String>,
    /// A live cluster or, with a plan or state, the one cluster in it to report on.
    pub cluster: Option<String>,
    /// Whether to read from the account what the sources only name.
    pub live: bool,
    pub region: Option<String>,
    pub profile: Option<String>,
    pub aws_auth: Option<PathBuf>,
    /// Manifests that stand for the cluster's roles and bindings.
    pub rbac: Vec<PathBuf>,
    pub kubeconfig: Option<PathBuf>,
    /// A context of the kubeconfig.
    pub context: Option<String>,
    /// The principal that created the cluster.
    pub creator: Option<Principal>,
}

impl Loader {
    /// What `--workspace` names, or else the variable that chooses the workspace for both engines.
    pub(super) fn workspace(&self) -> Option<String> {
        let chosen: Option<String> = self
            .workspace
            .clone()
            .or_else(|| std::env::var("TF_WORKSPACE").ok());
        chosen.filter(|name| !name.is_empty())
    }

    /// The file that `--aws-auth` names, if any.
    pub(super) fn aws_auth_file(&self) -> Result<Option<AwsAuthFile>> {
        self.aws_auth.as_deref().map(read_aws_auth).transpose()
    }

    /// What the files of `--rbac` hold together, if there are any.
    pub(super) fn rbac_manifests(&self) -> Result<Option<Rbac>> {
        (!self.rbac.is_empty())
            .then(|| read_rbac(&self.rbac))
            .transpose()
    }

    /// Connects to AWS and describes the cluster.
    pub(super) async fn open_cluster(&self, name: &str) -> Result<(Aws, EksCluster)> {
        let session: Session = connect(self.region.as_deref(), self.profile.as_deref()).await?;
        let aws: Aws = session.in_region(session.region()).await?;
        let cluster: EksCluster = aws.find_cluster(name).await?.with_context(|| {
            format!(
                "there is no cluster {name:?} in {}; check --region and --profile",
                aws.region()
            )
        })?;
        ensure!(
            cluster
                .status()
                .is_none_or(|status| status.as_str() != "DELETING"),
            "cluster {name:?} is being deleted, so there is nothing to check"
        );
        Ok((aws, cluster))
    }
}
