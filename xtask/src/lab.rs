//! Where the configurations of `bench/` run: OpenTofu, the providers' real binaries and a sandbox.

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use tempfile::TempDir;
use testkit::client::VPC;
use testkit::repository;
use testkit::servers::Sandbox;

use crate::process::run;
use crate::tools::Tools;

pub struct Lab {
    pub sandbox: Sandbox,
    tofu: PathBuf,
    scratch: TempDir,
}

/// Links every file, because the engines do not follow links to folders.
pub fn link_tree(source: &Path, target: &Path) -> Result<()> {
    if source.is_file() {
        return Ok(symlink(source, target)?);
    }
    std::fs::create_dir_all(target)?;
    for entry in std::fs::read_dir(source)? {
        let entry = entry?;
        link_tree(&entry.path(), &target.join(entry.file_name()))?;
    }
    Ok(())
}

/// Writes a CLI configuration under which an engine looks for providers nowhere else.
pub fn only_mirror(mirror: &Path, settings: &Path) -> Result<()> {
    Ok(std::fs::write(
        settings,
        format!("provider_installation {{\n filesystem_mirror {{\n path = {mirror:?}\n }}\n}}\n"),
    )?)
}

impl Lab {
    pub fn start(tools: &Tools, eksward: &Path) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let mirror = scratch.path().join("mirror");
        link_tree(
            &tools.stripped_aws_provider()?,
            &mirror.join("registry.opentofu.org/hashicorp"),
        )?;
        run(Command::new(eksward)
            .args(["install", "--dir"])
            .arg(&mirror)
            .stdout(Stdio::null()))?;
        only_mirror(&mirror, &scratch.path().join("cli.tfrc"))?;
        Ok(Self {
            sandbox: Sandbox::start(eksward, &[])?,
            tofu: tools.opentofu()?,
            scratch,
        })
    }

    /// An initialised copy of a folder of `bench`.
    pub fn check_out(&self, name: &str) -> Result<PathBuf> {
        let folder = self.scratch.path().join(name);
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        link_tree(&repository().join("bench").join(name), &folder)?;
        run(&mut self.tofu(&folder, &["init"]))?;
        Ok(folder)
    }

    pub fn tofu(&self, folder: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.tofu);
        command
            .args(arguments)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command
            .env_clear()
            .envs(self.sandbox.environment.iter().cloned());
        command
            .env("TF_VAR_vpc_id", VPC)
            .env("TF_CLI_CONFIG_FILE", self.scratch.path().join("cli.tfrc"));
        command.env("HOME", self.scratch.path());
        command
    }
}
