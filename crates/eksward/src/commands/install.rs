//! `eksward install`: copies this binary into a filesystem mirror.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use terraform::hcl::Body;

use crate::output;
use crate::render::setup::{mirror_for_eksward, provider_source, required_providers};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where Terraform and OpenTofu keep a user's files on one platform.
struct UserFiles {
    /// The folder that holds the others, as people write it.
    folder: &'static str,
    default_mirror: &'static str,
    cli_configurations: [&'static str; 2],
}

const USER_FILES: UserFiles = if cfg!(windows) {
    UserFiles {
        folder: "%APPDATA%\\",
        default_mirror: "terraform.d\\plugins",
        cli_configurations: ["terraform.rc", "tofu.rc"],
    }
} else {
    UserFiles {
        folder: "~/",
        default_mirror: ".terraform.d/plugins",
        cli_configurations: [".terraformrc", ".tofurc"],
    }
};

fn user_folder() -> Option<PathBuf> {
    if cfg!(windows) {
        std::env::var_os("APPDATA").map(PathBuf::from)
    } else {
        std::env::home_dir()
    }
}

pub fn run(dir: Option<PathBuf>) -> Result<()> {
    let home: Option<PathBuf> = user_folder();
    let default_mirror = home
        .as_ref()
        .map(|home| home.join(USER_FILES.default_mirror));
    let mirror = dir
        .or(default_mirror.clone())
        .context("there is no home folder; set HOME (APPDATA on Windows), or give --dir")?;
    let mirror = std::path::absolute(&mirror)
        .with_context(|| format!("cannot use {mirror:?} as a folder"))?;
    let binary = into_mirror(&mirror)?;

    let mut paragraphs: Vec<String> = vec![
        format!("Installed {}\n", binary.display()),
        "In your configuration:\n".to_owned(),
        indented(&required_providers(provider_source())),
    ];
    if Some(&mirror) != default_mirror.as_ref()
        || home.as_deref().is_some_and(default_mirror_is_off)
    {
        let [terraform, tofu] = USER_FILES
            .cli_configurations
            .map(|name| format!("{}{name}", USER_FILES.folder));
        paragraphs.extend([
            format!("In your CLI configuration ({terraform}, {tofu} or TF_CLI_CONFIG_FILE):\n"),
            indented(&mirror_for_eksward(&mirror)),
        ]);
    }
    paragraphs.push(format!(
        "If a configuration used another build of {VERSION}, delete eksward from its .terraform.lock.hcl and run init again.\n"
    ));
    output::print(&paragraphs.join("\n"))
}

fn indented(code: &Body) -> String {
    code.to_string()
        .lines()
        .map(|line| format!("  {line}\n"))
        .collect()
}

/// Copies the running binary into the mirror as the provider, and returns its path there.
pub fn into_mirror(mirror: &Path) -> Result<PathBuf> {
    let folder = mirror.join(provider::SOURCE).join(VERSION).join(platform());
    let binary = folder.join(format!("terraform-provider-eksward_v{VERSION}{EXE_SUFFIX}"));
    let copy = || -> Result<()> {
        std::fs::create_dir_all(&folder)?;
        // The release archive holds the same files, so one lock file accepts both.
        std::fs::write(folder.join("LICENSE"), include_str!("../../../../LICENSE"))?;
        // Renaming replaces a binary that is running, and never leaves half of one.
        let partial = tempfile::NamedTempFile::new_in(&folder)?.into_temp_path();
        std::fs::copy(std::env::current_exe()?, &partial)?;
        Ok(partial.persist(&binary)?)
    };
    copy().with_context(|| {
        format!(
            "cannot install into {}; give --dir a writable folder",
            mirror.display()
        )
    })?;
    Ok(binary)
}

/// Terraform and OpenTofu search the default mirror only if their CLI configuration has no
/// `provider_installation` block.
fn default_mirror_is_off(home: &Path) -> bool {
    let explicit = std::env::var_os("TF_CLI_CONFIG_FILE").map(PathBuf::from);
    let files = explicit
        .into_iter()
        .chain(USER_FILES.cli_configurations.map(|name| home.join(name)));
    files
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .any(|text| text.contains("provider_installation"))
}

/// The platform as provider mirrors name it, such as `linux_amd64`.
fn platform() -> String {
    let os = if cfg!(target_os = "macos") {
        "darwin"
    } else {
        std::env::consts::OS
    };
    let arch = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{os}_{arch}")
}
