//! `cargo xtask bench-check`: `eksward check` against trivy, on plans of up to 100 MB, on many networks and on a fleet.

mod fleet;
mod networks;
mod scale;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::Value;

use self::scale::{Scaled, Shape, Size};
use crate::cargo::release_binary;
use crate::flags::Flags;
use crate::lab::Lab;
use crate::measure::{Cost, median_cost};
use crate::process::run;
use crate::tools::Tools;

const SIZES_MB: [u64; 5] = [1, 10, 25, 50, 100];
const CLUSTERS_FOR_TRIVY: u64 = 10;

const PARTS: [&str; 4] = ["trivy", "sizes", "networks", "fleet"];

/// The first argument may be a binary to measure instead of a new release build.
pub fn bench(tools: &Tools, arguments: &[String]) -> Result<()> {
    let (binary, flags) = match arguments {
        [binary, flags @ ..] if !binary.starts_with("--") => (Some(PathBuf::from(binary)), flags),
        flags => (None, flags),
    };
    let only: Option<String> = Flags::parse(flags, &["--only"])?.one("--only")?;
    ensure!(
        only.as_deref().is_none_or(|part| PARTS.contains(&part)),
        "--only takes one of {}",
        PARTS.join(", ")
    );
    let runs = |part: &str| only.as_deref().is_none_or(|only| only == part);
    let eksward = release_binary(binary)?;
    let (lab, scratch) = (Lab::start(tools, &eksward)?, tempfile::tempdir()?);

    if runs("trivy") {
        let clusters: String = format!("-var=clusters={CLUSTERS_FOR_TRIVY}");
        let plan: PathBuf = create_plan(&lab, Shape::Clusters, &[&clusters])?;
        against_trivy(&eksward, &tools.trivy()?, &plan, scratch.path())?;
    }
    if runs("sizes") {
        for shape in [Shape::PerRule, Shape::Clusters] {
            growth(&eksward, shape, &create_plan(&lab, shape, &[])?)?;
        }
    }
    if runs("networks") {
        networks::compare_sizes(tools, &lab, &eksward)?;
    }
    if runs("fleet") {
        fleet::compare_sizes(&eksward)?;
    }
    Ok(())
}

/// Plans the creation of a configuration, and writes the plan's JSON beside its source.
fn create_plan(lab: &Lab, shape: Shape, variables: &[&str]) -> Result<PathBuf> {
    let folder = lab.check_out(shape.folder())?;
    let plan = folder.join("plan.json");
    run(lab.tofu(&folder, &["plan", "-out=saved"]).args(variables))?;
    export_saved_plan(lab, &folder, &plan)?;
    Ok(plan)
}

fn export_saved_plan(lab: &Lab, folder: &Path, target: &Path) -> Result<()> {
    run(lab
        .tofu(folder, &["show", "-json", "saved"])
        .stdout(std::fs::File::create(target)?))
}

/// `eksward check` runs in the plan's folder, where it finds the source.
fn check(eksward: &Path, plan: &Path) -> Command {
    let mut command = Command::new(eksward);
    command
        .env_clear()
        .current_dir(plan.parent().unwrap_or(plan))
        .arg("check")
        .arg(plan)
        .args(["--format", "json"]);
    command
}

/// Makes sure that `check` examined the whole plan, because a run that gave up would be fast too.
/// Under a low quota, it must report every security group that has about 50 rules. Returns the report.
fn ensure_decided(eksward: &Path, plan: &Path, full_groups: u64) -> Result<String> {
    let settings = plan.with_file_name("low-quota.toml");
    std::fs::write(&settings, "rule_quota = 45")?;
    let output = check(eksward, plan)
        .arg("--config")
        .arg(settings)
        .stderr(Stdio::inherit())
        .output()?;
    // Read as text, since a parsed report would raise this process's peak memory and so its children's.
    let report = String::from_utf8(output.stdout)?;
    ensure!(
        report.contains(r#""undetermined": []"#),
        "check did not decide everything in {}",
        plan.display()
    );
    let found = report.matches(r#""id": "rule-quota""#).count();
    ensure!(
        found as u64 == full_groups,
        "check found {found} of {full_groups} full groups"
    );
    Ok(report)
}

fn against_trivy(eksward: &Path, trivy: &Path, plan: &Path, scratch: &Path) -> Result<()> {
    let mut scan = Command::new(trivy);
    // trivy runs offline, with the checks that are built into it.
    scan.args([
        "config",
        "--skip-check-update",
        "--skip-version-check",
        "--disable-telemetry",
    ]);
    scan.args(["--quiet", "--format", "json"])
        .arg(plan)
        .env_clear()
        .env("HOME", scratch)
        .current_dir(scratch);
    let report: Value = serde_json::from_slice(&scan.output()?.stdout)?;
    ensure!(report["Results"].is_array(), "trivy did not scan the plan");
    ensure_decided(eksward, plan, CLUSTERS_FOR_TRIVY)?;

    let (ours, theirs) = (
        median_cost(&mut check(eksward, plan), 7)?,
        median_cost(&mut scan, 7)?,
    );
    println!(
        "\nThe create plan of bench/clusters with {CLUSTERS_FOR_TRIVY} clusters, {} kB:\n",
        plan.metadata()?.len() / 1000
    );
    println!("| Program | Wall | CPU | Peak memory |\n|---|---|---|---|");
    println!("| eksward check | {ours} |\n| trivy config | {theirs} |");
    let ratio = |of: fn(&Cost) -> f64| of(&theirs) / of(&ours);
    let (wall, cpu, memory) = (
        ratio(|it| it.wall_ms),
        ratio(|it| it.cpu_ms),
        ratio(|it| it.peak_mib),
    );
    println!("| Ratio | {wall:.0} | {cpu:.0} | {memory:.0} |");
    Ok(())
}

fn growth(eksward: &Path, shape: Shape, seed: &Path) -> Result<()> {
    println!("\nPlans of bench/{}:\n", shape.folder());
    println!(
        "| Plan | Resources | Wall | CPU | Peak memory | CPU per MB | Memory per MB |\n|---|---|---|---|---|---|---|"
    );
    let plan = seed.with_file_name("scaled.json");
    for size in SIZES_MB {
        let Scaled {
            resources,
            full_groups,
        } = scale::write(shape, seed, Size::Bytes(size * 1_000_000), &plan)?;
        let megabytes = plan.metadata()?.len() as f64 / 1e6;
        ensure_decided(eksward, &plan, full_groups)?;
        let cost = median_cost(&mut check(eksward, &plan), 3)?;
        let (cpu, memory) = (cost.cpu_ms / megabytes, cost.peak_mib / megabytes);
        println!("| {megabytes:.1} MB | {resources} | {cost} | {cpu:.0} ms | {memory:.1} MiB |");
    }
    Ok(())
}
