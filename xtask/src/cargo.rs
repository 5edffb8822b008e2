//! Runs Cargo in this workspace.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use testkit::repository;

use crate::process::run;

/// Returns the binary that was given, or else makes a release build.
pub fn release_binary(given: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(binary) = given {
        ensure!(
            binary.is_file(),
            "{} is no file; give the path of an eksward binary",
            binary.display()
        );
        return Ok(std::path::absolute(binary)?);
    }
    build_release(None)
}

/// Makes a release build for a target triple, or else for this machine.
pub fn build_release(target: Option<&str>) -> Result<PathBuf> {
    let mut build: Command = cargo();
    build
        .args(["build", "--locked", "--release", "--package", "eksward"])
        .arg("--target-dir")
        .arg(target_folder());
    let mut folder: PathBuf = target_folder();
    if let Some(target) = target {
        build.args(["--target", target]);
        folder.push(target);
    }
    run(&mut build)?;
    Ok(folder.join(format!("release/eksward{EXE_SUFFIX}")))
}

pub fn target_folder() -> PathBuf {
    let chosen =
        std::env::var_os("CARGO_TARGET_DIR").and_then(|folder| std::path::absolute(folder).ok());
    chosen.unwrap_or_else(|| repository().join("target"))
}

pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(repository());
    // Build scripts watch the variables that `cargo run` set for this program, and would all run again.
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
        cargo.env_remove(name);
    }
    cargo
}

/// Builds eksward as `cargo test` does, and returns the path that Cargo reports for it.
pub fn debug_binary() -> Result<PathBuf> {
    let output = cargo()
        .args(["build", "--locked", "--workspace", "--bin", "eksward"])
        // There are no examples. Asking for them turns on the features of dev-dependencies, as
        // `cargo test` does, so the two commands share what they compile.
        .args(["--examples", "--message-format", "json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cannot build eksward");
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        let message: Value = serde_json::from_str(line)?;
        if message["target"]["name"] == "eksward"
            && let Some(path) = message["executable"].as_str()
        {
            return Ok(path.into());
        }
    }
    bail!("cargo did not say where it put eksward")
}
