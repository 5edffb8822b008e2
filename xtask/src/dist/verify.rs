//! Does what a new user does with a release, each time in an empty home folder outside the checkout.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::client::Client;
use testkit::repository;
use testkit::servers::{Moto, Sandbox};
use testkit::xml::first_text;

use super::archive::{Release, SOURCE, has_its_checksums};
use crate::cargo::{cargo, target_folder};
use crate::lab::{link_tree, only_mirror};
use crate::process::run;
use crate::tools::Tools;

const EXAMPLE: &str = "examples/minimal";
const LOCAL_SOURCE: &str = "\"../../modules/eks\"";

struct Home {
    folder: TempDir,
    environment: Vec<(String, String)>,
}

impl Home {
    fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        std::fs::create_dir(folder.path().join("bin"))?;
        Ok(Self {
            folder,
            environment: Vec::new(),
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs a program that inherits only PATH, which it needs to find git. Its output is shown only
    /// on failure.
    fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Result<String> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(
            [self.path("bin")]
                .into_iter()
                .chain(std::env::split_paths(&inherited)),
        )?;
        let mut command = Command::new(&program);
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("HOME", self.folder.path())
            .env("PATH", path)
            .env("CHECKPOINT_DISABLE", "1");
        let name = format!("{} {}", program.as_ref().display(), arguments.join(" "));
        let output = command
            .envs(self.environment.iter().cloned())
            .output()
            .context(format!("cannot run {name}"))?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(
            output.status.success(),
            "`{name}` ended with {}:\n{text}",
            output.status
        );
        Ok(text)
    }

    fn with_archive(archive: &Path) -> Result<Self> {
        let home = Self::new()?;
        let mut zip = zip::ZipArchive::new(File::open(archive)?)?;
        zip.extract(home.path("unpacked"))?;
        let mut files = std::fs::read_dir(home.path("unpacked"))?.flatten();
        let binary = files.find(|file| {
            file.file_name()
                .to_string_lossy()
                .starts_with("terraform-provider-eksward_v")
        });
        std::fs::rename(
            binary.context("the archive holds no provider")?.path(),
            home.path("bin/eksward"),
        )?;
        Ok(home)
    }

    /// Cargo keeps its own home and the build folder, or it would fetch and compile every dependency again.
    fn with_cargo_install() -> Result<Self> {
        let home = Self::new()?;
        // Cargo would confuse the crates built from the working tree with those built from the
        // commit, so they are cleaned before and after.
        let forget_our_crates = || {
            run(cargo()
                .args(["clean", "--release", "--workspace", "--target-dir"])
                .arg(target_folder()))
        };
        forget_our_crates()?;
        let mut install = cargo();
        // As docs/releasing.md says to, because `--git` ignores .cargo/config.toml.
        install.env("AWS_LC_SYS_NO_JITTER_ENTROPY", "1");
        install
            .args([
                "install",
                "--locked",
                "--git",
                &repository_url(),
                "eksward",
                "--root",
            ])
            .arg(home.folder.path());
        run(install
            .arg("--target-dir")
            .arg(target_folder())
            .current_dir(home.folder.path()))
        .and(forget_our_crates())?;
        Ok(home)
    }

    fn install_and_demo(&self, engine: &Path) -> Result<()> {
        link_tree(
            engine,
            &self
                .path("bin")
                .join(engine.file_name().unwrap_or_default()),
        )?;
        self.run("eksward", &["install"])?;
        self.run(
            "eksward",
            &[
                "demo",
                "--engine",
                &engine.file_name().unwrap_or_default().to_string_lossy(),
            ],
        )?;
        println!(
            "  ok: eksward install, and eksward demo with {}",
            engine.display()
        );
        Ok(())
    }

    /// There is no CLI configuration, so the engine must find the provider where `eksward install` put it.
    fn module_by_its_git_url(mut self, tools: &Tools, engine: &Path) -> Result<()> {
        let mirror = self.path(".terraform.d/plugins");
        for registry in ["registry.opentofu.org", "registry.terraform.io"] {
            link_tree(
                &tools.aws_provider()?,
                &mirror.join(registry).join("hashicorp"),
            )?;
        }
        let source = format!("\"git::{}//modules/eks\"", repository_url());
        let mut uses = 0;
        for file in std::fs::read_dir(repository().join(EXAMPLE))? {
            let file = file?;
            if file
                .path()
                .extension()
                .is_some_and(|extension| extension == "tf")
            {
                let text = std::fs::read_to_string(file.path())?;
                uses += text.matches(LOCAL_SOURCE).count();
                std::fs::write(
                    self.folder.path().join(file.file_name()),
                    text.replace(LOCAL_SOURCE, &source),
                )?;
            }
        }
        ensure!(uses > 0, "{EXAMPLE} does not use {LOCAL_SOURCE}");

        let moto = Moto::start(&tools.moto()?, &[Moto::MANAGED_POLICIES])?;
        let sandbox = Sandbox::start(self.path("bin/eksward"), &["--upstream", &moto.client.url])?;
        self.environment.clone_from(&sandbox.environment);
        std::fs::write(
            self.path("terraform.tfvars.json"),
            example_inputs(&sandbox.client)?.to_string(),
        )?;
        let clusters = || {
            anyhow::Ok(
                sandbox.client.get("/clusters")?["clusters"]
                    .as_array()
                    .map(Vec::len),
            )
        };
        self.run(engine, &["init"])?;
        self.run(engine, &["apply", "-auto-approve"])?;
        ensure!(clusters()? == Some(1), "the module made no cluster");
        self.run(engine, &["plan", "-detailed-exitcode"])?;
        self.run(engine, &["destroy", "-auto-approve"])?;
        ensure!(clusters()? == Some(0), "the cluster is still there");
        println!("  ok: {EXAMPLE} with {source} applies, plans nothing more, and is destroyed");
        Ok(())
    }
}

/// Makes the network and the administrator that the example takes as given.
fn example_inputs(sandbox: &Client) -> Result<Value> {
    let create = |service: &str, action: &str, params: &str, id: &str| {
        anyhow::Ok(first_text(&sandbox.query(service, action, params)?, id))
    };
    let vpc = create("ec2", "CreateVpc", "CidrBlock=10.0.0.0/16", "vpcId")?;
    let subnet = |number: u8, zone: &str| {
        let params = format!("VpcId={vpc}&CidrBlock=10.0.{number}.0/24&AvailabilityZone={zone}");
        create("ec2", "CreateSubnet", &params, "subnetId")
    };
    let role = "RoleName=platform&AssumeRolePolicyDocument=%7B%7D";
    Ok(json!({
        "vpc_id": vpc,
        "subnet_ids": [subnet(1, "us-east-1a")?, subnet(2, "us-east-1b")?],
        "administrator_arn": create("iam", "CreateRole", role, "Arn")?,
    }))
}

/// Git serves what is committed, not the working tree.
fn repository_url() -> String {
    format!("file://{}", repository().display())
}

/// Checks that the engine installs the archive, and then accepts the unpacked provider under the
/// same lock file.
pub fn engine_takes_either_form(engine: &Path, archive: &Path, unpacked: &Path) -> Result<()> {
    let mut home = Home::new()?;
    let (packed, settings) = (home.path("packed"), home.path("cli.tfrc"));
    home.environment.push((
        "TF_CLI_CONFIG_FILE".to_owned(),
        settings.to_string_lossy().into_owned(),
    ));
    std::fs::create_dir_all(packed.join(SOURCE))?;
    std::fs::copy(
        archive,
        packed
            .join(SOURCE)
            .join(archive.file_name().unwrap_or_default()),
    )?;
    let config = format!(
        "terraform {{\n required_providers {{\n eksward = {{ source = {SOURCE:?} }}\n }}\n}}\n"
    );
    std::fs::write(home.path("main.tf"), config)?;

    only_mirror(&packed, &settings)?;
    home.run(engine, &["init"])?;
    std::fs::remove_dir_all(home.path(".terraform"))?;
    only_mirror(unpacked, &settings)?;
    home.run(engine, &["init", "-lockfile=readonly"]).map(drop)
}

/// Tries the archive with OpenTofu, and `cargo install` with Terraform.
pub fn as_a_new_user(tools: &Tools, release: &Release) -> Result<()> {
    let (tofu, terraform) = (tools.opentofu()?, tools.terraform()?);
    println!("From the archive:");
    has_its_checksums(release)?;
    let home = Home::with_archive(&release.archive)?;
    home.install_and_demo(&tofu)?;
    for engine in [&tofu, &terraform] {
        engine_takes_either_form(engine, &release.archive, &home.path(".terraform.d/plugins"))?;
    }
    println!(
        "  ok: the checksums match, and both engines lock the archive and the installed provider alike"
    );
    home.module_by_its_git_url(tools, &tofu)?;

    println!("From cargo install --git {}:", repository_url());
    let home = Home::with_cargo_install()?;
    home.install_and_demo(&terraform)?;
    home.module_by_its_git_url(tools, &terraform)
}
