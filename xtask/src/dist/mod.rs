//! `cargo xtask dist`: the release archive, and the proof that a new user can work from it.

mod archive;
mod verify;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, bail};

pub use self::archive::pack;
pub use self::verify::engine_takes_either_form;
use crate::cargo::{build_release, release_binary, target_folder};
use crate::flags::Flags;
use crate::process::run;
use crate::tools::Tools;

pub fn dist(tools: &Tools, arguments: &[String]) -> Result<()> {
    let (verify, rest): (Vec<String>, Vec<String>) =
        arguments.iter().cloned().partition(|it| it == "--verify");
    let flags = Flags::parse(&rest, &["--binary", "--target", "--verify"])?;
    let target: Option<String> = flags.one("--target")?;
    let eksward: PathBuf = match (flags.one("--binary")?, target) {
        (Some(_), Some(_)) => bail!("give --binary or --target, not both"),
        (None, Some(target)) => build_release(Some(&target))?,
        (binary, None) => release_binary(binary)?,
    };
    let mirror = tempfile::tempdir()?;
    run(Command::new(eksward)
        .args(["install", "--dir"])
        .arg(mirror.path())
        .stdout(Stdio::null()))?;
    let release = pack(mirror.path(), &target_folder().join("dist"))?;
    print!(
        "{}:\n{}",
        release.checksums.display(),
        std::fs::read_to_string(&release.checksums)?
    );
    if verify.is_empty() {
        Ok(())
    } else {
        verify::as_a_new_user(tools, &release)
    }
}
