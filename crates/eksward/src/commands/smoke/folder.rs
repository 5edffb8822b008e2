//! A run's folder, which holds its configuration and state, and the engine that works in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use aws::CancellationToken;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use terraform::hcl::{Body, Expression};
use tokio::process::Command;
use tracing::Instrument;

use super::signals::{interrupt, shield_from_ctrl_c};
use crate::commands::install;
use crate::render::setup::{only_mirrors, provider_source, required_providers};

const PREFIX: &str = "eksward-smoke-";
const RUN_FILE: &str = "smoke-test.auto.tfvars.json";
const LOG_FILE: &str = "engine.log";

/// The variables of main.tf. They are saved in the folder, where `--clean-up` reads them.
#[derive(Deserialize, Serialize)]
pub struct RunSettings {
    pub name: String,
    pub account: String,
    pub region: String,
    pub profile: Option<String>,
}

impl RunSettings {
    pub fn new(account: String, region: String, profile: Option<String>) -> Self {
        let suffix: String = aws::request_token().chars().take(8).collect();
        Self {
            name: format!("{PREFIX}{suffix}"),
            account,
            region,
            profile,
        }
    }
}

pub struct RunFolder {
    pub run: RunSettings,
    pub path: PathBuf,
    engine: PathBuf,
}

pub struct EngineOutput {
    pub status: Option<i32>,
    pub output: String,
}

impl EngineOutput {
    /// The output from the first error on, without the progress lines before it.
    pub fn errors(&self) -> &str {
        self.output[self.output.find("Error: ").unwrap_or(0)..].trim_end()
    }

    fn ensure_success(self) -> Result<Self> {
        ensure!(
            self.status == Some(0),
            "Terraform or OpenTofu failed:\n\n{}",
            self.errors()
        );
        Ok(self)
    }
}

impl RunFolder {
    /// Creates the folder in the current one. A temporary folder might be deleted while the cluster exists.
    pub fn create(run: RunSettings, engine: PathBuf) -> Result<Self> {
        let path = std::path::absolute(&run.name)?;
        fs::create_dir(&path)
            .context("cannot make a folder for the state here; run this in a writable folder")?;
        Ok(Self { run, path, engine })
    }

    /// Opens an earlier run's folder. Any other folder is refused, because its state is about to be destroyed.
    pub fn open(path: &Path, engine: PathBuf) -> Result<Self> {
        let run = fs::read(path.join(RUN_FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<RunSettings>(&bytes).ok());
        let run = run.filter(|run| run.name.starts_with(PREFIX));
        let run = run.with_context(|| {
            format!(
                "{} is not a smoke test's folder; the name of such a folder starts with {PREFIX}",
                path.display()
            )
        })?;
        Ok(Self {
            run,
            path: fs::canonicalize(path)?,
            engine,
        })
    }

    /// Writes the configuration and runs `init`, in two steps. The user's CLI configuration may be the only
    /// way to hashicorp/aws, but it knows nothing of this binary. So hashicorp/aws is downloaded alone with
    /// the user's settings, and the real configuration then finds both providers in local mirrors.
    pub async fn initialise(&self, stop: &CancellationToken) -> Result<()> {
        let aws_source = [
            ("source", "hashicorp/aws".into()),
            ("version", "~> 6.46".into()),
        ];
        let aws_provider = Body::new().attribute("aws", Expression::inline_object(aws_source));
        let [download, mirror] = ["download", "mirror"].map(|name| self.path.join(name));
        fs::create_dir(&download)?;
        fs::write(
            download.join("versions.tf"),
            required_providers(aws_provider.clone()).to_string(),
        )?;
        let mut fetch = self.command(&["init"]);
        let fetching = ["TF_CLI_CONFIG_FILE", "TF_PLUGIN_CACHE_DIR"];
        fetch.current_dir(&download).env_remove(fetching[0]);
        fetch.envs(
            fetching.into_iter().filter_map(|name| {
                Some((name, std::path::absolute(std::env::var_os(name)?).ok()?))
            }),
        );
        self.run_to_end(fetch, stop)
            .await?
            .ensure_success()
            .context("cannot install hashicorp/aws")?;

        install::into_mirror(&mirror)?;
        let mirrors: Body = only_mirrors(&[&mirror, &download.join(".terraform/providers")]);
        let both_providers: Body = required_providers(aws_provider.append(provider_source()));
        for (name, text) in [
            ("cli.tfrc", mirrors.to_string()),
            ("versions.tf", both_providers.to_string()),
            ("main.tf", include_str!("main.tf").to_owned()),
            (RUN_FILE, serde_json::to_string_pretty(&self.run)?),
        ] {
            fs::write(self.path.join(name), text)?;
        }
        self.expect_success(&["init"], stop).await.map(drop)
    }

    /// Keeps the user's environment for its credentials, but drops `TF_` settings, which are meant for other work.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.engine);
        for (name, _) in std::env::vars_os() {
            if name
                .to_str()
                .is_some_and(|name| name.starts_with("TF_") && !name.starts_with("TF_TOKEN_"))
            {
                command.env_remove(name);
            }
        }
        command
            .args(arguments)
            .arg("-no-color")
            .current_dir(&self.path)
            .stdin(Stdio::null());
        command.env("TF_CLI_CONFIG_FILE", self.path.join("cli.tfrc"));
        command.envs([
            ("TF_IN_AUTOMATION", "1"),
            ("TF_INPUT", "0"),
            ("CHECKPOINT_DISABLE", "1"),
        ]);
        command
    }

    /// A second interrupt would make the engine exit without its state. So the engine gets its own
    /// process group, which the terminal's Ctrl-C does not reach, and is sent one interrupt only.
    async fn run_to_end(
        &self,
        mut command: Command,
        stop: &CancellationToken,
    ) -> Result<EngineOutput> {
        ensure!(!stop.is_cancelled(), "interrupted");
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(self.log())?;
        let earlier = log.metadata()?.len() as usize;
        command.stdout(log.try_clone()?).stderr(log);
        shield_from_ctrl_c(&mut command);
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot run {}", self.engine.display()))?;
        if stop.run_until_cancelled(child.wait()).await.is_none()
            && let Some(id) = child.id()
        {
            interrupt(id).await;
        }
        let status = child.wait().await?.code();
        ensure!(status == Some(0) || !stop.is_cancelled(), "interrupted");
        let output =
            String::from_utf8_lossy(fs::read(self.log())?.get(earlier..).unwrap_or_default())
                .into_owned();
        Ok(EngineOutput { status, output })
    }

    pub async fn engine(
        &self,
        arguments: &[&str],
        stop: &CancellationToken,
    ) -> Result<EngineOutput> {
        let waiting_for = format!(
            "Terraform or OpenTofu to finish `{}`",
            arguments.first().unwrap_or(&"run")
        );
        self.run_to_end(self.command(arguments), stop)
            .instrument(tracing::info_span!("engine", waiting_for))
            .await
    }

    pub async fn expect_success(
        &self,
        arguments: &[&str],
        stop: &CancellationToken,
    ) -> Result<EngineOutput> {
        self.engine(arguments, stop).await?.ensure_success()
    }

    pub fn clean_up_command(&self) -> String {
        let quoted =
            |path: &Path| format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
        format!(
            "eksward smoke-test --engine {} --clean-up {}",
            quoted(&self.engine),
            quoted(&self.path)
        )
    }

    pub fn log(&self) -> PathBuf {
        self.path.join(LOG_FILE)
    }

    /// Null until the engine has written one.
    pub fn state(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path.join("terraform.tfstate")).unwrap_or_default())
            .unwrap_or_default()
    }

    pub fn remove(self) -> Result<()> {
        fs::remove_dir_all(&self.path)
            .with_context(|| format!("cannot remove {}", self.path.display()))
    }
}
