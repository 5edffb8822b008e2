//! `eksward adopt`: prints configuration that takes over what already exists. It changes nothing.

use std::path::PathBuf;

use adopt::Adoption;
use anyhow::{Context, Result, bail};
use clap::ArgGroup;
use model::SecurityGroupId;

use crate::input::{cannot_read, connect, read_source};
use crate::output;
use crate::render::adoption;
use crate::render::setup::ProviderSettings;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["state", "cluster", "security_group"])))]
pub struct Args {
    /// A state with resources of hashicorp/aws, or - for standard input
    #[arg(value_name = "STATE")]
    state: Option<PathBuf>,
    /// With STATE, the module to move, such as a call of terraform-aws-modules/eks [default: the root module]
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["cluster", "security_group"])]
    module: Option<String>,
    /// A live cluster, with its compute, add-ons, identities, rules and access
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// A live security group. Only its rules are adopted
    #[arg(long, value_name = "ID", value_parser = SecurityGroupId::parse)]
    security_group: Option<SecurityGroupId>,
    /// The region of the cluster or the security group
    #[arg(long)]
    region: Option<String>,
    /// The AWS profile
    #[arg(long)]
    profile: Option<String>,
    /// Add the terraform and provider blocks, for a folder that has none
    #[arg(long)]
    standalone: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let (region, profile) = (args.region.as_deref(), args.profile.as_deref());
    let adoption: Adoption = match (&args.state, &args.cluster, &args.security_group) {
        (Some(path), ..) => {
            let instances =
                terraform::load_state(&read_source(path)?).with_context(|| cannot_read(path))?;
            adopt::from_state(instances, args.module.as_deref())?
        }
        (_, Some(name), _) => adopt::from_cluster(connect(region, profile).await?, name).await?,
        (_, _, Some(id)) => adopt::from_security_group(connect(region, profile).await?, id).await?,
        _ => bail!("give a state, --cluster NAME or --security-group ID"),
    };
    let standalone: Option<ProviderSettings<'_>> = args.standalone.then_some(ProviderSettings {
        region: adoption.region.as_deref().or(region),
        profile,
    });
    output::print(&adoption::configuration(&adoption, standalone))?;
    output::print_to_stderr(&adoption::summary(&adoption));
    Ok(())
}
