//! `eksward access`: who has access to a cluster, and what only looks as if it granted access.

use std::path::PathBuf;
use std::process::ExitCode;

use analysis::{AccessInputs, Report, Settings};
use anyhow::{Result, bail};
use model::{ApiRequest, PlannedChange};

use crate::input::{AccessFlags, AccessSource, Loader, Member, Reading};
use crate::render::access_listing::Listing;
use crate::render::planned_access::PlannedAccess;
use crate::render::{access_fleet, json::to_json};
use crate::{COULD_NOT_RUN, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: AccessFlags,
    /// Every cluster of each --region and --profile
    #[arg(long, conflicts_with_all = ["input", "cluster", "aws_auth", "rbac", "creator"])]
    all_clusters: bool,
    /// List only the principals who may do this, and what grants it. For example: --can get secrets
    #[arg(long, num_args = 2, value_names = ["VERB", "RESOURCE"], action = clap::ArgAction::Set)]
    can: Vec<String>,
    /// The namespace for --can [default: all namespaces at once]
    #[arg(long, short, value_name = "NS", requires = "can")]
    namespace: Option<String>,
    /// Manifests with the cluster's roles and bindings, to use instead of the live ones. May be repeated
    #[arg(long, value_name = "FILE")]
    rbac: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let request: Option<ApiRequest> = match &args.can[..] {
        [] => None,
        [verb, resource] => Some(rbac::parse_request(
            verb,
            resource,
            args.namespace.as_deref(),
        )?),
        _ => bail!("--can takes a verb and a resource, such as --can get secrets"),
    };
    if args.all_clusters {
        return of_fleet(
            args.flags.fleet().access().await,
            request.as_ref(),
            args.format,
        );
    }
    let loader = Loader {
        rbac: args.rbac,
        ..args.flags.into_loader()?
    };
    let text: String = match loader.access().await? {
        AccessSource::Planned(change) => of_plan(&change, request.as_ref(), args.format)?,
        AccessSource::Current(current) => {
            let listing = Listing::of(&current.inputs, request.as_ref());
            match args.format {
                Format::Text => listing.text(),
                Format::Json => to_json(&listing.to_v1())?,
            }
        }
    };
    output::print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn of_plan(change: &PlannedChange, request: Option<&ApiRequest>, format: Format) -> Result<String> {
    let report: Report = analysis::check(change, &Settings::default());
    let access = PlannedAccess::of(&report, &change.after, request);
    match format {
        Format::Text => Ok(access.text()),
        Format::Json => access.json(),
    }
}

fn of_fleet(
    readings: Vec<(Member, Reading<AccessInputs>)>,
    request: Option<&ApiRequest>,
    format: Format,
) -> Result<ExitCode> {
    output::print(&match format {
        Format::Text => access_fleet::text(&readings, request),
        Format::Json => access_fleet::json(&readings, request)?,
    })?;
    let is_whole: bool =
        (readings.iter()).all(|(_, reading)| !matches!(reading, Reading::Failed(_)));
    Ok(if is_whole {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(COULD_NOT_RUN)
    })
}
