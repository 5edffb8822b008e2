//! Where the demo runs: a sandbox, a scratch folder, and an engine that is cut off from the user's settings.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use sandbox::{Options, Sandbox};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;
use tracing::Instrument;

use crate::commands::engine::find_engine;
use crate::commands::install;
use crate::output;
use crate::render::setup::only_mirrors;

pub struct Demo {
    engine: PathBuf,
    sandbox: Sandbox,
    home: TempDir,
}

/// The folder of one example configuration, in which the engine runs.
pub struct Example<'a> {
    demo: &'a Demo,
    pub folder: PathBuf,
}

impl Demo {
    pub async fn set_up(engine: Option<PathBuf>) -> Result<Self> {
        let engine = find_engine(engine)?;
        let home = tempfile::Builder::new()
            .prefix("eksward-demo")
            .tempdir()
            .context("cannot make a scratch folder; check TMPDIR")?;
        let mirror = home.path().join("mirror");
        install::into_mirror(&mirror)?;
        std::fs::write(
            home.path().join("cli.tfrc"),
            only_mirrors(&[&mirror]).to_string(),
        )?;
        Ok(Self {
            engine,
            sandbox: Sandbox::start(Options::default()).await?,
            home,
        })
    }

    pub fn engine_name(&self) -> String {
        self.engine
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn url(&self) -> &str {
        self.sandbox.url()
    }

    pub fn say(&self, text: &str) -> Result<()> {
        output::print(&format!("{text}\n"))
    }

    pub fn heading(&self, title: &str) -> Result<()> {
        self.say(&format!("\n== {title}\n"))
    }

    /// Prints the lines indented.
    pub fn quote(&self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        lines
            .into_iter()
            .try_for_each(|line| self.say(format!("    {}", line.as_ref()).trim_end()))
    }

    /// Asks the sandbox directly, not through the provider. A body makes it a POST.
    pub async fn ask_sandbox(&self, path: &str, body: Option<Value>) -> Result<Value> {
        let url = format!("{}{path}", self.url());
        let send = move || -> Result<Value> {
            let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
            let mut reply = match body {
                Some(body) => agent
                    .post(url)
                    .content_type("application/json")
                    .send(body.to_string())?,
                None => agent.get(url).call()?,
            };
            Ok(serde_json::from_str(&reply.body_mut().read_to_string()?).unwrap_or_default())
        };
        tokio::task::spawn_blocking(send).await?
    }

    /// Writes the files into a new folder.
    pub fn folder(&self, name: &str, files: &[(&str, &str)]) -> Result<Example<'_>> {
        let example = Example {
            demo: self,
            folder: self.home.path().join(name),
        };
        std::fs::create_dir(&example.folder)?;
        files
            .iter()
            .try_for_each(|(file, text)| example.write(file, text))?;
        Ok(example)
    }

    /// The same, and runs `init` there.
    pub async fn example(&self, name: &str, files: &[(&str, &str)]) -> Result<Example<'_>> {
        let example = self.folder(name, files)?;
        example.expect_success(&["init"]).await?;
        Ok(example)
    }
}

/// The only variables that the demo's programs inherit. Windows cannot open a socket without SYSTEMROOT.
fn inherited_variables() -> impl Iterator<Item = (&'static str, OsString)> {
    ["PATH", "SYSTEMROOT"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)))
}

impl Example<'_> {
    pub fn write(&self, file: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.folder.join(file), text)?)
    }

    /// Returns whether the engine succeeded, and its output.
    /// The environment starts empty, so no credential, profile, endpoint or proxy of the user's gets in.
    async fn run(&self, arguments: &[&str]) -> Result<(bool, String)> {
        let Demo {
            engine,
            sandbox,
            home,
        } = self.demo;
        let waiting_for = format!(
            "Terraform or OpenTofu to finish `{}`",
            arguments.first().unwrap_or(&"run")
        );
        let output = Command::new(engine)
            .args(arguments)
            .arg("-no-color")
            .current_dir(&self.folder)
            .env_clear()
            .envs(inherited_variables())
            .envs(sandbox.environment())
            .envs(["HOME", "TMPDIR", "USERPROFILE", "TMP"].map(|name| (name, home.path())))
            .env("TF_CLI_CONFIG_FILE", home.path().join("cli.tfrc"))
            .envs([("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")])
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .instrument(tracing::info_span!("engine", waiting_for))
            .await
            .with_context(|| format!("cannot run {}", engine.display()))?;
        Ok((
            output.status.success(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        ))
    }

    pub async fn expect_success(&self, arguments: &[&str]) -> Result<String> {
        let (succeeded, output) = self.run(arguments).await?;
        ensure!(
            succeeded,
            "`{} {}` failed:\n{output}",
            self.demo.engine_name(),
            arguments.join(" ")
        );
        Ok(output)
    }

    /// Runs `eksward check` here, with the sandbox as its only account, and prints its report.
    pub async fn check(&self, arguments: &[&str], expected_status: i32) -> Result<()> {
        let demo: &Demo = self.demo;
        demo.say(&format!(
            "\n`eksward check {}` says:\n",
            arguments.join(" ")
        ))?;
        let output = Command::new(std::env::current_exe()?)
            .arg("check")
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(inherited_variables())
            .envs(demo.sandbox.environment())
            .envs(["HOME", "USERPROFILE"].map(|name| (name, demo.home.path())))
            .kill_on_drop(true)
            .output()
            .await
            .context("cannot run eksward check")?;
        demo.quote(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).lines())?;
        ensure!(
            output.status.code() == Some(expected_status),
            "the check ended with {}",
            output.status
        );
        Ok(())
    }

    /// Runs the engine, and prints its summary line.
    pub async fn run_and_show_summary(&self, arguments: &[&str]) -> Result<()> {
        let output = self.expect_success(arguments).await?;
        self.demo.quote(
            output
                .lines()
                .filter(|line| line.contains(" complete! ") || line.starts_with("No changes.")),
        )
    }

    /// Runs an apply that must fail. Prints its error, and checks that it wrote nothing to the sandbox.
    pub async fn expect_refusal(&self, arguments: &[&str]) -> Result<()> {
        let writes = || async {
            let requests = self.demo.ask_sandbox("/_sandbox/requests", None).await?;
            anyhow::Ok(
                requests
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|request| request["write"] == true)
                    .count(),
            )
        };
        let before = writes().await?;
        let (succeeded, output) = self.run(arguments).await?;
        let (false, Some(start)) = (succeeded, output.find("Error: ")) else {
            bail!("this should have been refused:\n{output}")
        };
        ensure!(
            writes().await? == before,
            "the refused change wrote to the sandbox"
        );
        // Between the summary and the detail, the engine quotes the source.
        let paragraphs = output[start..]
            .trim_end()
            .split("\n\n")
            .filter(|paragraph| !paragraph.starts_with("  with "));
        self.demo
            .quote(paragraphs.collect::<Vec<_>>().join("\n\n").lines())?;
        self.demo.say("\nNothing was written.")
    }
}
