//! Finds the OpenTofu or Terraform binary, the engine, that `demo` and `smoke-test` run.

use std::env::consts::EXE_EXTENSION;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// `given` is a path, or a name to look for on PATH.
pub fn find_engine(given: Option<PathBuf>) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &PathBuf| {
        std::env::split_paths(&path)
            .flat_map(|dir| {
                [
                    dir.join(name),
                    dir.join(name).with_added_extension(EXE_EXTENSION),
                ]
            })
            .find(|file| file.is_file())
    };
    let found = match given {
        Some(file) if file.is_file() => file,
        Some(name) => on_path(&name).with_context(|| {
            format!(
                "{} is not a file; give --engine the path of tofu or terraform",
                name.display()
            )
        })?,
        None => ["tofu", "terraform"]
            .map(PathBuf::from)
            .iter()
            .find_map(on_path)
            .context(
                "neither tofu nor terraform is on PATH; install one, give --engine, or use \
             `cargo xtask` in a checkout",
            )?,
    };
    Ok(std::path::absolute(found)?)
}
