//! Makes real plans: OpenTofu and hashicorp/aws, against a sandbox.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use crate::tools::Tools;
use crate::{root, run};

/// How many variables `eksward sandbox` exports.
const EXPORTS: usize = 6;

pub struct Planner {
    tofu: PathBuf,
    scratch: PathBuf,
    sandbox: Child,
    environment: Vec<(String, String)>,
}

/// Links every file, because the engines do not follow links to folders.
fn link_tree(source: &Path, target: &Path) -> Result<()> {
    if source.is_file() {
        return Ok(std::os::unix::fs::symlink(source, target)?);
    }
    std::fs::create_dir_all(target)?;
    for entry in std::fs::read_dir(source)? {
        let entry = entry?;
        link_tree(&entry.path(), &target.join(entry.file_name()))?;
    }
    Ok(())
}

impl Planner {
    pub fn start(tools: &Tools, eksward: &Path, scratch: &Path) -> Result<Self> {
        let (tofu, mirror) = (tools.opentofu()?, scratch.join("mirror"));
        link_tree(&tools.aws_provider()?, &mirror.join("registry.opentofu.org/hashicorp"))?;
        let settings = format!("provider_installation {{\n filesystem_mirror {{\n path = {mirror:?}\n }}\n}}\n");
        std::fs::write(scratch.join("cli.tfrc"), settings)?;

        let mut sandbox = Command::new(eksward).arg("sandbox").stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let exports = sandbox.stdout.take();
        let mut planner = Self { tofu, scratch: scratch.to_owned(), sandbox, environment: Vec::new() };
        let mut lines = BufReader::new(exports.context("the sandbox has no output")?).lines();
        for _ in 0..EXPORTS {
            let line = lines.next().context("the sandbox did not start")??;
            let (name, value) = line.trim_start_matches("export ").split_once('=').context("not an export")?;
            planner.environment.push((name.to_owned(), value.to_owned()));
        }
        Ok(planner)
    }

    /// The JSON of the first plan of a folder of `bench`, beside its source.
    pub fn create_plan(&self, name: &str) -> Result<PathBuf> {
        let folder = self.scratch.join(name);
        link_tree(&root().join("bench").join(name), &folder)?;
        let tofu = |arguments: &[&str]| {
            let mut command = Command::new(&self.tofu);
            command.args(arguments).current_dir(&folder).stdout(Stdio::null());
            command.env_clear().envs(self.environment.iter().cloned());
            command.env("HOME", &self.scratch).env("TF_CLI_CONFIG_FILE", self.scratch.join("cli.tfrc"));
            command
        };
        let plan = folder.join("plan.json");
        run(&mut tofu(&["init"]))?;
        run(&mut tofu(&["plan", "-out=saved", "-var=vpc_id=vpc-00000000000000001"]))?;
        run(tofu(&["show", "-json", "saved"]).stdout(std::fs::File::create(&plan)?))?;
        Ok(plan)
    }
}

impl Drop for Planner {
    fn drop(&mut self) {
        self.sandbox.kill().and_then(|()| self.sandbox.wait()).ok();
    }
}
