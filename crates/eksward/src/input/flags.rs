//! The flags that say where a command's input is. Commands differ in which they take, and in their help.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use model::Principal;

use super::fleet::Fleet;
use super::loader::Loader;

// Clap would print a doc comment on these structs as the command's description.

// For `check` and `reach`.
#[derive(clap::Args)]
#[group(skip)]
pub struct SourceFlags {
    /// Plan JSON, a saved plan, state, a folder of Terragrunt's plans, or - for standard input. Several are merged
    #[arg(value_name = "SOURCE", required_unless_present = "cluster")]
    input: Vec<PathBuf>,
    /// The root module's folder [default: the saved plan's own copy, or else the current folder]
    #[arg(long, value_name = "DIR", requires = "input")]
    source: Option<PathBuf>,
    /// The workspace that plan JSON was made in [default: TF_WORKSPACE, or else the one selected in the folder]
    #[arg(long, value_name = "NAME", requires = "input")]
    workspace: Option<String>,
    /// Also read from AWS the VPCs that SOURCE refers to, and the clusters in those VPCs
    #[arg(long, requires = "input")]
    live: bool,
    /// A live cluster. With SOURCE, the cluster in SOURCE to report on
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The live cluster's region
    #[arg(long)]
    region: Vec<String>,
    /// The AWS profile for a live cluster
    #[arg(long)]
    profile: Vec<String>,
    /// The aws-auth ConfigMap, for when SOURCE lacks it or the Kubernetes API is out of reach
    #[arg(long, value_name = "FILE")]
    aws_auth: Option<PathBuf>,
}

// For `access` and `migrate`.
#[derive(clap::Args)]
#[group(skip)]
pub struct AccessFlags {
    /// Plan JSON, a saved plan, state, a folder of Terragrunt's plans, the aws-auth ConfigMap, or - for standard
    /// input. Several plans and states are merged
    #[arg(value_name = "SOURCE", conflicts_with_all = ["kubeconfig", "context"])]
    input: Vec<PathBuf>,
    /// For a plan, the root module's folder
    #[arg(long, value_name = "DIR", requires = "input")]
    source: Option<PathBuf>,
    /// The workspace that plan JSON was made in [default: TF_WORKSPACE, or else the one selected in the folder]
    #[arg(long, value_name = "NAME", requires = "input")]
    workspace: Option<String>,
    /// For a plan or state, also read from AWS the access that the file does not show
    #[arg(long, requires = "input")]
    live: bool,
    /// A live cluster. With a plan or state, the cluster in that file to use
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The aws-auth ConfigMap, or - for standard input. With --cluster, replaces reading aws-auth from the cluster
    #[arg(long, value_name = "FILE")]
    aws_auth: Option<PathBuf>,
    /// The cluster's region. With only a file, the region decides the AWS partition
    #[arg(long)]
    region: Vec<String>,
    /// The AWS profile
    #[arg(long)]
    profile: Vec<String>,
    /// Reach the Kubernetes API through this kubeconfig, not with the AWS credentials
    #[arg(
        long,
        value_name = "FILE",
        requires = "cluster",
        conflicts_with = "aws_auth"
    )]
    kubeconfig: Option<PathBuf>,
    /// Reach the Kubernetes API through this context, from --kubeconfig or else from kubectl's default files
    #[arg(
        long,
        value_name = "NAME",
        requires = "cluster",
        conflicts_with = "aws_auth"
    )]
    context: Option<String>,
    /// The IAM role or user that created the cluster. AWS does not show the creator in CONFIG_MAP mode
    #[arg(long, value_name = "ARN", value_parser = Principal::parse)]
    creator: Option<Principal>,
}

impl SourceFlags {
    pub fn into_loader(self) -> Result<Loader> {
        Ok(Loader {
            sources: self.input,
            root_module: self.source,
            workspace: self.workspace,
            live: self.live,
            cluster: self.cluster,
            region: only_one(self.region, "--region")?,
            profile: only_one(self.profile, "--profile")?,
            aws_auth: self.aws_auth,
            ..Loader::default()
        })
    }

    pub fn fleet(self) -> Fleet {
        Fleet {
            regions: self.region,
            profiles: self.profile,
        }
    }
}

impl AccessFlags {
    pub fn into_loader(self) -> Result<Loader> {
        Ok(Loader {
            sources: self.input,
            root_module: self.source,
            workspace: self.workspace,
            live: self.live,
            cluster: self.cluster,
            region: only_one(self.region, "--region")?,
            profile: only_one(self.profile, "--profile")?,
            aws_auth: self.aws_auth,
            kubeconfig: self.kubeconfig,
            context: self.context,
            creator: self.creator,
            ..Loader::default()
        })
    }

    pub fn fleet(self) -> Fleet {
        Fleet {
            regions: self.region,
            profiles: self.profile,
        }
    }
}

fn only_one(mut values: Vec<String>, flag: &str) -> Result<Option<String>> {
    ensure!(
        values.len() <= 1,
        "{flag} is given {} times; only `check` and `access` take several, with --all-clusters",
        values.len()
    );
    Ok(values.pop())
}
