//! `eksward check`: will the cluster work, and who loses access?

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use analysis::{ClusterCheck, Report, Settings};
use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use model::{Inventory, PlannedChange};
use terraform::Sources;

use crate::input::ignore_comments::{self, Ignored};
use crate::input::settings::SettingsFile;
use crate::input::{Fleet, Loader, SourceContext, SourceFlags};
use crate::render::check::outcome::{FailOn, Outcome};
use crate::render::check::{gitlab, html, json, junit, markdown, sarif, text};
use crate::{COULD_NOT_RUN, output};

#[derive(clap::Args)]
#[command(mut_arg("input", |input| input.required_unless_present("all_clusters")))]
pub struct Args {
    #[command(flatten)]
    source: SourceFlags,
    /// Every cluster of each --region and --profile
    #[arg(long, conflicts_with_all = ["input", "cluster", "aws_auth", "rbac"])]
    all_clusters: bool,
    /// Manifests with the cluster's roles and bindings, to use instead of the live ones. May be repeated
    #[arg(long, value_name = "FILE")]
    rbac: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// What makes the exit status 1; separate several with commas
    #[arg(
        long,
        value_enum,
        value_name = "WHAT",
        value_delimiter = ',',
        default_value = "error"
    )]
    fail_on: Vec<FailOn>,
    /// Leave out the findings that already apply before the plan
    #[arg(long, conflicts_with = "all_clusters")]
    only_new: bool,
    /// The settings and suppressions [default: eksward.toml in --source, or else in the current folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Markdown,
    Html,
    Junit,
    Gitlab,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let today: Date = today()?;
    let (outcome, context): (Outcome, SourceContext) = if args.all_clusters {
        let settings = SettingsFile::find(args.config.as_deref(), None)?;
        (
            of_fleet(&args.source.fleet(), &settings, today).await,
            SourceContext::default(),
        )
    } else {
        let loader = Loader {
            rbac: args.rbac,
            ..args.source.into_loader()?
        };
        let settings = SettingsFile::find(args.config.as_deref(), loader.root_module.as_deref())?;
        match of_sources(&loader, &settings, today, args.only_new).await {
            Ok(checked) => checked,
            Err(error) => {
                if let Some(terraform::Error::Errored { stopped_at }) = error.downcast_ref()
                    && args.format == Format::Markdown
                {
                    output::print(&markdown::plan_with_errors(stopped_at))?;
                }
                return Err(error);
            }
        }
    };
    let rendered: String = match args.format {
        Format::Text => {
            // A log or a pipe gets no source, because it may be kept where others can read it.
            let sources = Some(&context.sources).filter(|_| std::io::stdout().is_terminal());
            text::render(&outcome, wants_colour(), sources)
        }
        Format::Json => json::render(&outcome)?,
        Format::Sarif => sarif::render(&outcome, &context.paths)?,
        Format::Markdown => markdown::render(&outcome),
        Format::Html => html::render(&outcome),
        Format::Junit => junit::render(&outcome, &args.fail_on, &context.paths),
        Format::Gitlab => gitlab::render(&outcome, &context.paths)?,
    };
    output::print(&rendered)?;
    let fails: bool = args.fail_on.iter().any(|on| outcome.fails(*on));
    Ok(if outcome.unread_count() > 0 {
        ExitCode::from(COULD_NOT_RUN)
    } else if fails {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

async fn of_sources(
    loader: &Loader,
    settings: &SettingsFile,
    today: Date,
    is_only_new: bool,
) -> Result<(Outcome, SourceContext)> {
    let (change, context): (PlannedChange, SourceContext) = loader.change().await?;
    let for_checks: Settings = settings.for_checks(today);
    let ignored: Ignored = ignore_comments::read(&context.ignore_comments, today);
    let mut report: Report = analysis::check(&change, &for_checks);
    report.notes.extend(ignored.notes);
    // Suppressions come first, so that one for an old finding is not called unused.
    let mut outcome = Outcome::of(
        report,
        &[settings.suppressions(), ignored.suppressions].concat(),
    );
    if is_only_new {
        let before: &Inventory = change.before.as_ref().context(
            "--only-new needs a plan, to compare with the state before it, and no source is a plan; give a plan, or remove the flag",
        )?;
        let earlier: Report = analysis::check_without_the_plan(before, &for_checks);
        outcome.not_new = outcome.report.keep_only_new(&earlier);
    }
    outcome.report.point_into(&context.sources);
    Ok((outcome, context))
}

async fn of_fleet(fleet: &Fleet, settings: &SettingsFile, today: Date) -> Outcome {
    let for_checks: Settings = settings.for_checks(today);
    let readings = fleet
        .changes(|change| ClusterCheck::of(change, &for_checks))
        .await;
    let mut outcome = Outcome::of_fleet(readings, &settings.suppressions());
    outcome.report.point_into(&Sources::default());
    outcome
}

/// The variable makes a report repeatable, and shows what a later day will bring.
fn today() -> Result<Date> {
    const VARIABLE: &str = "EKSWARD_TODAY";
    let Some(written) = std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(Timestamp::now().to_zoned(TimeZone::UTC).date());
    };
    (written.to_string_lossy().parse().ok()).with_context(|| {
        format!("{VARIABLE} is {written:?}; give a date such as 2027-03-01, or unset it")
    })
}

fn wants_colour() -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    std::io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}
