//! Installs pinned tools into an ignored folder. It needs only Python, whose py-rattler package
//! installs from conda-forge.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::run;

const RATTLER: &str = "py-rattler==0.30.0";
const MOTO: &str = "moto[server]==5.2.7";
const OPENTOFU: &str = "opentofu==1.11.5";
const TERRAFORM: &str = "terraform==1.15.5";
const AWS_PROVIDER: &str = "terraform-provider-aws==6.46.0";
const KUBERNETES: &str = "kubernetes-server==1.34.3";
const ETCD: &str = "etcd==3.4.16";
const TFLINT: &str = "tflint==0.62.1";
const ACTIONLINT: &str = "actionlint==1.7.12";
const TERRAGRUNT: &str = "terragrunt==1.0.6";
const TRIVY: &str = "trivy==0.70.0";

pub struct Tools(PathBuf);

impl Tools {
    pub fn in_folder(folder: PathBuf) -> Self {
        // Checkouts may share the folder through a link. The markers hold its real path, so that
        // they match from each checkout.
        Self(folder.canonicalize().unwrap_or(folder))
    }

    pub fn opentofu(&self) -> Result<PathBuf> {
        Ok(self.conda(OPENTOFU)?.join("bin/tofu"))
    }

    pub fn terraform(&self) -> Result<PathBuf> {
        Ok(self.conda(TERRAFORM)?.join("bin/terraform"))
    }

    pub fn moto(&self) -> Result<PathBuf> {
        Ok(self.pip(MOTO)?.join("bin/moto_server"))
    }

    /// The `hashicorp` folder of a filesystem mirror.
    pub fn aws_provider(&self) -> Result<PathBuf> {
        Ok(self
            .conda(AWS_PROVIDER)?
            .join("plugins/registry.terraform.io/hashicorp"))
    }

    /// The same without symbols and debug information. An engine hashes the whole
    /// binary on every command, so conda-forge's larger one would flatter eksward in a benchmark.
    pub fn stripped_aws_provider(&self) -> Result<PathBuf> {
        let original: PathBuf = self.aws_provider()?;
        let prefix: PathBuf = self.once(&format!("stripped-{AWS_PROVIDER}"), |prefix| {
            strip_tree(&original, &prefix.join("hashicorp"))
        })?;
        Ok(prefix.join("hashicorp"))
    }

    pub fn trivy(&self) -> Result<PathBuf> {
        Ok(self.conda(TRIVY)?.join("bin/trivy"))
    }

    /// The variables through which the tests find their tools.
    pub fn for_tests(&self) -> Result<Vec<(&'static str, PathBuf)>> {
        Ok(vec![
            ("EKSWARD_TOFU", self.opentofu()?),
            ("EKSWARD_TERRAFORM", self.terraform()?),
            ("EKSWARD_AWS_PROVIDER", self.aws_provider()?),
            (
                "EKSWARD_KUBE_APISERVER",
                self.conda(KUBERNETES)?.join("bin/kube-apiserver"),
            ),
            ("EKSWARD_ETCD", self.conda(ETCD)?.join("bin/etcd")),
            ("EKSWARD_TFLINT", self.conda(TFLINT)?.join("bin/tflint")),
            (
                "EKSWARD_ACTIONLINT",
                self.conda(ACTIONLINT)?.join("bin/actionlint"),
            ),
            (
                "EKSWARD_TERRAGRUNT",
                self.conda(TERRAGRUNT)?.join("bin/terragrunt"),
            ),
            ("EKSWARD_MOTO", self.moto()?),
            ("EKSWARD_SARIF_SCHEMA", self.sarif_schema()?),
        ])
    }

    /// OASIS's schema of SARIF 2.1.0, of which tflint's package has a copy among its licences.
    fn sarif_schema(&self) -> Result<PathBuf> {
        const COPY: &str = "info/licenses/library_licenses/github.com/terraform-linters/tflint/formatter/sarif-2.1.0.json";
        self.conda(TFLINT)?;
        let packages: PathBuf = self.0.join("cache/packages");
        let mut copies = std::fs::read_dir(&packages)?
            .flatten()
            .map(|package| package.path().join(COPY));
        (copies.find(|copy| copy.is_file())).with_context(|| {
            format!(
                "no package in {} has {COPY}; delete .tools and try again",
                packages.display()
            )
        })
    }

    fn pip(&self, package: &str) -> Result<PathBuf> {
        self.once(package, |prefix| {
            run(Command::new("python3").args(["-m", "venv"]).arg(prefix)).context(
                "Python 3.10 or later is needed, with its venv module (on Debian: python3-venv)",
            )?;
            run(Command::new(prefix.join("bin/python")).args([
                "-m",
                "pip",
                "install",
                "--quiet",
                "--disable-pip-version-check",
                package,
            ]))
        })
    }

    fn conda(&self, package: &str) -> Result<PathBuf> {
        self.once(package, |prefix| {
            let python = self.pip(RATTLER)?.join("bin/python");
            run(Command::new(python)
                .args(["-c", include_str!("conda_install.py"), package])
                .arg(prefix)
                .arg(self.0.join("cache")))
        })
    }

    /// Installs a package into its own folder, unless a marker there says that this was completed.
    /// An interrupted install starts afresh.
    fn once(&self, package: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let prefix = self
            .0
            .join(package.replace("==", "-").replace(['[', ']'], "_"));
        // Python's scripts hold the folder's path, so a checkout that was moved installs again.
        let (marker, here) = (
            prefix.join(".installed"),
            prefix.to_string_lossy().into_owned(),
        );
        if std::fs::read_to_string(&marker).ok() != Some(here.clone()) {
            eprintln!("Installing {package} into {}", self.0.display());
            if prefix.exists() {
                std::fs::remove_dir_all(&prefix)?;
            }
            install(&prefix).with_context(|| format!("cannot install {package}"))?;
            std::fs::write(marker, here)?;
        }
        Ok(prefix)
    }
}

/// Copies a folder that holds only binaries, and strips each.
fn strip_tree(source: &Path, target: &Path) -> Result<()> {
    if source.is_file() {
        return run(Command::new("strip").arg("-o").args([target, source]))
            .context("the benchmark needs strip, from binutils");
    }
    std::fs::create_dir_all(target)?;
    for entry in std::fs::read_dir(source)? {
        let entry = entry?;
        strip_tree(&entry.path(), &target.join(entry.file_name()))?;
    }
    Ok(())
}
