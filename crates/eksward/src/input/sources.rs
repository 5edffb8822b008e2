//! Turns the SOURCE arguments into files: a folder stands for the plans beneath it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use terraform::RootModuleSearch;

use super::files::{cannot_read, is_standard_input, read_source};

const MAX_FILES: usize = 1000;
/// All the files are in memory at once.
const MAX_TOTAL_BYTES: usize = 2 << 30;
/// What Terragrunt writes for each unit under `--out-dir` and `--json-out-dir`. The saved plan comes
/// first, because it holds its configuration.
const PLAN_NAMES: [&str; 2] = ["tfplan.tfplan", "tfplan.json"];
/// These hold copies of units and modules, with any old plans that were in them.
const SKIPPED_FOLDERS: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];

pub struct SourceFile {
    /// `-` for standard input.
    pub path: PathBuf,
    /// For a plan that was found in a folder, the way from that folder to its own.
    pub unit: Option<PathBuf>,
    pub bytes: Vec<u8>,
}

/// The files are sorted by path, and no two have the same content.
pub fn read_all(arguments: &[PathBuf]) -> Result<Vec<SourceFile>> {
    let from_standard_input = arguments.iter().filter(|path| is_standard_input(path));
    ensure!(
        from_standard_input.count() <= 1,
        "standard input can be read only once; give - once, and the other sources as files"
    );
    let mut found: BTreeSet<(PathBuf, Option<PathBuf>)> = BTreeSet::new();
    for argument in arguments {
        if !is_standard_input(argument) && argument.is_dir() {
            found.extend(plans_beneath(argument)?);
        } else {
            found.insert((argument.clone(), None));
        }
    }
    ensure!(
        found.len() <= MAX_FILES,
        "there are {} plans and states, and the limit is {MAX_FILES}; give those of one environment at a time",
        found.len()
    );
    let mut files: Vec<SourceFile> = Vec::new();
    let mut total: usize = 0;
    for (path, unit) in found {
        let bytes: Vec<u8> = read_source(&path)?;
        if files.iter().all(|earlier| earlier.bytes != bytes) {
            total += bytes.len();
            files.push(SourceFile { path, unit, bytes });
        }
        ensure!(
            total <= MAX_TOTAL_BYTES,
            "the sources are larger together than the limit of {} GiB; give those of one environment at a time",
            MAX_TOTAL_BYTES >> 30
        );
    }
    Ok(files)
}

/// Links to folders are not followed, since they may lead in a circle.
fn plans_beneath(top: &Path) -> Result<Vec<(PathBuf, Option<PathBuf>)>> {
    let mut plans: Vec<(PathBuf, Option<PathBuf>)> = Vec::new();
    let mut units: Vec<PathBuf> = vec![PathBuf::new()];
    while let Some(unit) = units.pop() {
        let folder: PathBuf = top.join(&unit);
        let subfolders = || -> std::io::Result<Vec<PathBuf>> {
            let mut found: Vec<PathBuf> = Vec::new();
            for entry in folder.read_dir()? {
                let entry = entry?;
                let name = entry.file_name();
                if entry.file_type()?.is_dir() && SKIPPED_FOLDERS.iter().all(|skip| name != *skip) {
                    found.push(unit.join(name));
                }
            }
            Ok(found)
        };
        units.extend(subfolders().with_context(|| cannot_read(&folder))?);
        let mut files = PLAN_NAMES.iter().map(|name| folder.join(name));
        if let Some(plan) = files.find(|file| file.is_file()) {
            plans.push((plan, Some(unit)));
        }
    }
    ensure!(
        !plans.is_empty(),
        "the folder {} has no tfplan.tfplan or tfplan.json beneath it, outside Terragrunt's cache. eksward reads \
         plans and state, not .tf files alone. Run `tofu plan -out=tfplan` or `terraform plan -out=tfplan`, and give \
         that file. With Terragrunt, run `terragrunt run --all plan --out-dir DIR`, and give DIR",
        top.display()
    );
    Ok(plans)
}

impl SourceFile {
    /// What notes call it.
    pub fn name(&self) -> String {
        if is_standard_input(&self.path) {
            "standard input".to_owned()
        } else {
            self.path.display().to_string()
        }
    }

    /// `given` is `--source`.
    pub fn root_module_search(&self, given: Option<&Path>) -> RootModuleSearch {
        let here: &Path = Path::new(".");
        let own: &Path = (self.path.parent())
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(here);
        let top: &Path = given.unwrap_or(here);
        match &self.unit {
            // Terragrunt lays the plans out as the units are.
            Some(unit) => RootModuleSearch {
                folders: vec![own.to_owned(), top.join(unit)],
                presumed: top.join(unit),
            },
            None => RootModuleSearch {
                folders: vec![own.to_owned(), top.to_owned()],
                presumed: own.to_owned(),
            },
        }
    }
}
