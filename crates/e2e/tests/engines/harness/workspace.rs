//! A configuration's folder and the engine that runs in it.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;
use tempfile::TempDir;
use testkit::{Output, finish, repository};

use super::aws::Aws;
use super::tools::{Engine, eksward, tool};

pub const REQUIRED_PROVIDERS: &str = "terraform {\n required_providers {\n eksward = { source = \"terraform.local/eksward/eksward\" }\n }\n}\n";

/// The only ways in which a plan may differ from its configuration. Each is intended.
const INTENDED_DEPARTURES: [&str; 4] = [
    ".inherit_desired_size: planned value cty.NullVal",
    "block count in plan (1) disagrees with count in config (0)",
    ".bootstrap_self_managed_addons: planned value cty.NullVal",
    ".bootstrap_cluster_creator_admin_permissions: planned value cty.NullVal",
];

/// A filesystem mirror with this build of the provider and with hashicorp/aws.
pub fn mirror() -> &'static Path {
    static MIRROR: OnceLock<PathBuf> = OnceLock::new();
    MIRROR.get_or_init(|| {
        let [installed, mirror] =
            ["installed", "mirror"].map(|name| Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        std::fs::remove_dir_all(&mirror).ok();
        finish(eksward(&["install", "--dir"]).arg(&installed), b"").exits(0);
        write_launchers(&installed, &mirror);
        for registry in ["registry.terraform.io", "registry.opentofu.org"] {
            write_launchers(
                &tool("EKSWARD_AWS_PROVIDER"),
                &mirror.join(registry).join("hashicorp"),
            );
        }
        mirror
    })
}

/// An engine hashes each provider on every command. With binaries this large, that would take
/// longer than the tests do, so the mirror holds scripts that start them.
fn write_launchers(source: &Path, target: &Path) {
    if source.is_file() {
        std::fs::write(target, format!("#!/bin/sh\nexec '{}'\n", source.display())).unwrap();
        return std::fs::set_permissions(target, PermissionsExt::from_mode(0o755)).unwrap();
    }
    std::fs::create_dir_all(target).unwrap();
    for entry in std::fs::read_dir(source).unwrap().map(Result::unwrap) {
        write_launchers(&entry.path(), &target.join(entry.file_name()));
    }
}

pub struct Workspace {
    engine: Engine,
    folder: TempDir,
    pub environment: Vec<(String, String)>,
}

impl Workspace {
    pub fn new(engine: Engine, aws: &Aws, config: &str) -> Self {
        let workspace = Self {
            engine,
            folder: TempDir::new().unwrap(),
            environment: aws.environment.clone(),
        };
        workspace.write_file(
            "cli.tfrc",
            &format!(
                "provider_installation {{\n filesystem_mirror {{\n path = {:?}\n }}\n}}\n",
                mirror()
            ),
        );
        std::os::unix::fs::symlink(repository().join("modules"), workspace.path("modules"))
            .unwrap();
        workspace.write(config).init();
        workspace
    }

    /// Runs `init`, which is needed again when the configuration calls another module.
    pub fn init(&self) -> &Self {
        self.run(&["init"]).exits(0);
        self
    }

    /// A workspace whose configuration has been applied. The request log is empty.
    pub fn applied(engine: Engine, aws: &Aws, config: &str) -> Self {
        let workspace = Self::new(engine, aws, config);
        workspace.apply();
        aws.requests();
        workspace
    }

    pub fn write(&self, config: &str) -> &Self {
        let header = if config.contains("required_providers") {
            ""
        } else {
            REQUIRED_PROVIDERS
        };
        self.write_file(
            "main.tf",
            &format!("{header}{}", config.replace("../../modules/", "./modules/")),
        );
        self
    }

    pub fn write_file(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.write_file("engine.log", "");
        Command::new(self.engine.path())
            .args(arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .envs(self.environment.iter().cloned())
            .envs([
                ("TF_IN_AUTOMATION", "1"),
                ("TF_INPUT", "0"),
                ("TF_CLI_ARGS", "-no-color"),
                ("TF_LOG_CORE", "warn"),
            ])
            // The engines and hashicorp/aws spend much of their short lives collecting garbage.
            .env("GOGC", "400")
            .env("HOME", self.folder.path())
            .env("TF_CLI_CONFIG_FILE", self.path("cli.tfrc"))
            .env("TF_LOG_PATH", self.path("engine.log"))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap()
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.finish(self.spawn(arguments))
    }

    /// Runs the command-line tool in this folder.
    pub fn eksward(&self, arguments: &[&str]) -> Output {
        let mut command = eksward(arguments);
        command
            .current_dir(self.folder.path())
            .envs(self.environment.clone());
        finish(&mut command, b"")
    }

    /// Each finding of `eksward check` as its severity and id. Addresses differ by source, so they are left out.
    pub fn verdicts(&self, source: &[&str]) -> BTreeSet<String> {
        let report: Value = self
            .eksward(&[&["check", "--format", "json"], source].concat())
            .json();
        let line = |it: &Value| {
            format!(
                "{} {}",
                it["severity"].as_str().unwrap_or("undetermined"),
                it["id"].as_str().unwrap()
            )
        };
        ["findings", "undetermined"]
            .iter()
            .flat_map(|key| report[key].as_array().unwrap())
            .map(line)
            .collect()
    }

    /// Sends SIGINT to the engine and the provider, as a terminal does on Ctrl-C, and waits for the
    /// end.
    #[track_caller]
    pub fn interrupt(&self, engine: Child) -> Output {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -s INT -- -{}", engine.id())])
                .status()
                .unwrap()
                .success()
        );
        self.finish(engine)
    }

    /// Waits for the engine. Fails if it logged that it tolerated an inconsistent plan or state
    /// from eksward.
    #[track_caller]
    pub fn finish(&self, engine: Child) -> Output {
        let output = Output::of(engine.wait_with_output().unwrap());
        let mut is_ours = false;
        for line in std::fs::read_to_string(self.path("engine.log"))
            .unwrap()
            .lines()
        {
            if !line.starts_with(' ') {
                is_ours = line.contains("tolerating") && line.contains("terraform.local/eksward");
            } else if is_ours && line.trim_start().starts_with("- ") {
                assert!(
                    INTENDED_DEPARTURES.iter().any(|it| line.contains(it)),
                    "the engine tolerated: {line}"
                );
            }
        }
        output
            .omits("failed unexpectedly")
            .omits("bug in the provider");
        output
    }

    #[track_caller]
    pub fn apply(&self) -> Output {
        self.run(&["apply", "-auto-approve"]).exits(0)
    }

    #[track_caller]
    pub fn apply_fails(&self) -> Output {
        self.run(&["apply", "-auto-approve"]).exits(1)
    }

    /// Asserts that the apply fails before any write reaches AWS.
    #[track_caller]
    pub fn is_refused(&self, aws: &Aws) -> Output {
        aws.requests();
        let output = self.apply_fails();
        assert_eq!(aws.writes(), [""; 0], "{}", output.text);
        output
    }

    /// Applies, and checks that nothing is left to do.
    #[track_caller]
    pub fn converges(&self) -> Output {
        let output = self.apply();
        self.plans_nothing();
        output
    }

    #[track_caller]
    pub fn plans_nothing(&self) -> Output {
        self.run(&["plan", "-detailed-exitcode"]).exits(0)
    }

    #[track_caller]
    pub fn plans_a_change(&self) -> Output {
        self.run(&["plan", "-detailed-exitcode"]).exits(2)
    }

    #[track_caller]
    pub fn destroy(&self) -> Output {
        self.run(&["destroy", "-auto-approve"]).exits(0)
    }

    pub fn output(&self, name: &str) -> Value {
        self.state()["outputs"][name]["value"].clone()
    }

    fn state(&self) -> Value {
        serde_json::from_str(
            &std::fs::read_to_string(self.path("terraform.tfstate")).unwrap_or_default(),
        )
        .unwrap_or_default()
    }

    /// The stored instance of `TYPE.NAME`, or null.
    pub fn instance(&self, address: &str) -> Value {
        let resources = self.state()["resources"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        let is_it = |it: &&Value| {
            format!(
                "{}.{}",
                it["type"].as_str().unwrap(),
                it["name"].as_str().unwrap()
            ) == address
        };
        resources
            .iter()
            .find(is_it)
            .map(|resource| resource["instances"][0].clone())
            .unwrap_or_default()
    }

    pub fn attribute(&self, address: &str, name: &str) -> Value {
        self.instance(address)["attributes"][name].clone()
    }

    pub fn id(&self, address: &str) -> String {
        self.attribute(address, "id").as_str().unwrap().to_owned()
    }

    /// Forgets the resource and imports it again.
    pub fn reimport(&self, address: &str) {
        let id = self.id(address);
        self.run(&["state", "rm", address]).exits(0);
        self.run(&["import", address, &id]).exits(0);
    }
}
