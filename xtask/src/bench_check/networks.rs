//! Checks that ten times as many clusters, subnets and rules take at most twelve times as long.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;
use testkit::servers::Moto;

use super::scale::{self, Shape, Size};
use super::{check, create_plan, ensure_decided, export_saved_plan};
use crate::lab::Lab;
use crate::measure::{Cost, cost};
use crate::process::run;
use crate::tools::Tools;

/// Each has 6 subnets and 100 security group rules.
const CLUSTERS: [u64; 2] = [5, 50];
const MAX_RATIO: f64 = 12.0;
const RUNS: usize = 7;

pub fn compare_sizes(tools: &Tools, lab: &Lab, eksward: &Path) -> Result<()> {
    let create: PathBuf = create_plan(lab, Shape::Networks, &[])?;
    let update: PathBuf = update_plan(tools, lab, &create)?;
    println!("\nPlans of bench/networks:\n");
    println!(
        "| Plan | Clusters | Resources | Wall | CPU | Peak memory |\n|---|---|---|---|---|---|"
    );
    let ratios: [f64; 2] = [
        ratio(eksward, "Create", &create, 0)?,
        ratio(eksward, "Update", &update, 1)?,
    ];
    ensure!(
        ratios.iter().all(|ratio| *ratio <= MAX_RATIO),
        "the larger plan takes more than {MAX_RATIO} times as long"
    );
    Ok(())
}

/// Applies the configuration, and plans a change that closes a path of its cluster. It uses moto,
/// because the sandbox has no file systems.
fn update_plan(tools: &Tools, lab: &Lab, create_plan: &Path) -> Result<PathBuf> {
    let moto = Moto::start(&tools.moto()?, &[])?;
    let folder: &Path = create_plan.parent().unwrap_or(create_plan);
    for arguments in [
        ["apply", "-auto-approve", "-var=closes_storage=false"],
        ["plan", "-out=saved", "-var=closes_storage=true"],
    ] {
        run(lab
            .tofu(folder, &arguments)
            .env("AWS_ENDPOINT_URL", &moto.client.url))?;
    }
    let plan: PathBuf = folder.join("update.json");
    export_saved_plan(lab, folder, &plan)?;
    Ok(plan)
}

/// Prints the rows of one plan, and returns how many times as much CPU time its larger size takes.
fn ratio(eksward: &Path, name: &str, seed: &Path, closed_per_cluster: u64) -> Result<f64> {
    let plan = |clusters: u64| seed.with_file_name(format!("{name}-{clusters}.json"));
    let mut sizes: Vec<(u64, u64, Vec<Cost>)> = Vec::new();
    for clusters in CLUSTERS {
        let scaled = scale::write(
            Shape::Networks,
            seed,
            Size::Copies(clusters),
            &plan(clusters),
        )?;
        let report: String = ensure_decided(eksward, &plan(clusters), scaled.full_groups)?;
        ensure_followed_paths(&report, clusters * closed_per_cluster)?;
        sizes.push((clusters, scaled.resources, Vec::new()));
    }
    // The sizes take turns, so that other work on the machine slows both alike.
    for _ in 0..RUNS {
        for (clusters, _, costs) in &mut sizes {
            costs.push(cost(&mut check(eksward, &plan(*clusters)))?);
        }
    }
    let mut cpu_ms: Vec<f64> = Vec::new();
    for (clusters, resources, costs) in &sizes {
        let cost = Cost::median_of(costs);
        println!("| {name} | {clusters} | {resources} | {cost} |");
        cpu_ms.push(cost.cpu_ms);
    }
    let ratio: f64 = cpu_ms[1] / cpu_ms[0];
    println!("| {name}, ratio | | | | {ratio:.1} | |");
    Ok(ratio)
}

/// A run that skipped the routes or the path changes would be fast too.
fn ensure_followed_paths(report: &str, closed_paths: u64) -> Result<()> {
    let parsed: Value = serde_json::from_str(report)?;
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let layers: Vec<Value> = (each(&parsed["clusters"]).iter())
        .flat_map(|cluster| each(&cluster["coverage"]))
        // The plans only name their roles.
        .filter(|layer| layer["layer"] != "iam-roles")
        .collect();
    ensure!(
        !layers.is_empty() && layers.iter().all(|layer| layer["examined"] == true),
        "check did not examine every layer of the network"
    );
    let found = report.matches(r#""id": "path-closed""#).count();
    ensure!(
        found as u64 == closed_paths,
        "check found {found} of {closed_paths} closed paths"
    );
    Ok(())
}
