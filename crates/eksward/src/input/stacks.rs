//! Reads the facts in one plan or state, or in those of several stacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use model::Inputs;
use terraform::{IgnoreComment, Sources, Stack, Stacks};

use super::files::cannot_read;
use super::labels::labels;
use super::sources::SourceFile;

pub struct SourceFacts {
    pub inputs: Inputs,
    pub context: SourceContext,
    /// Whether the sources were several files or a folder.
    pub is_several: bool,
}

/// What the sources hold for a report, besides facts.
#[derive(Default)]
pub struct SourceContext {
    pub paths: SourcePaths,
    pub ignore_comments: Vec<IgnoreComment>,
    pub sources: Sources,
}

/// Where the files are that a report points to. Each path is relative to the current folder, or absolute.
#[derive(Default)]
pub struct SourcePaths {
    /// What the file of a finding is relative to.
    pub base: PathBuf,
    /// The plan or state that has each address, if there are several.
    pub by_address: BTreeMap<String, PathBuf>,
    /// The first source that is a file.
    pub first: Option<PathBuf>,
}

/// `root_module` is `--source`. `workspace` is for the plans that do not record their own.
pub fn read_facts(
    files: Vec<SourceFile>,
    root_module: Option<&Path>,
    workspace: Option<&str>,
) -> Result<SourceFacts> {
    match &files[..] {
        [only] if only.unit.is_none() => of_one(only, root_module, workspace),
        _ => of_several(files, root_module, workspace),
    }
}

fn of_one(
    file: &SourceFile,
    root_module: Option<&Path>,
    workspace: Option<&str>,
) -> Result<SourceFacts> {
    let (plan, modules) = terraform::load_with_modules(&file.bytes, root_module, workspace)
        .with_context(|| cannot_read(&file.path))?;
    let mut inputs: Inputs = terraform::extract(&plan, &file.bytes, root_module);
    inputs.add_notes(terraform::note_on_malformed_ids(&plan));
    let ignore_comments: Vec<IgnoreComment> = plan.ignore_comments.clone();
    let mut sources = Sources::default();
    sources.add(modules, &plan.instances);
    // A command ends soon after this, and freeing a large plan takes a tenth of its time.
    std::mem::forget(plan);
    Ok(SourceFacts {
        inputs,
        context: SourceContext {
            paths: SourcePaths {
                base: root_module.map(Path::to_owned).unwrap_or_default(),
                by_address: BTreeMap::new(),
                first: Some(file.path.clone()).filter(|path| path.is_file()),
            },
            ignore_comments,
            sources,
        },
        is_several: false,
    })
}

fn of_several(
    files: Vec<SourceFile>,
    root_module: Option<&Path>,
    workspace: Option<&str>,
) -> Result<SourceFacts> {
    if let Some(folder) = root_module {
        ensure!(
            folder.is_dir(),
            "{} is not a folder; --source takes the folder of a root module, or the one above Terragrunt's units",
            folder.display()
        );
    }
    let paths: Vec<&Path> = files.iter().map(|file| file.path.as_path()).collect();
    let labels: Vec<String> = labels(&paths);
    let by_name: BTreeMap<String, PathBuf> = (files.iter())
        .filter(|file| file.path.is_file())
        .map(|file| (file.name(), file.path.clone()))
        .collect();
    let load = |(file, label): (SourceFile, String)| -> Result<Stack> {
        let search = file.root_module_search(root_module);
        Stack::load(file.name(), label, file.bytes, &search, workspace)
            .with_context(|| cannot_read(&file.path))
    };
    let loaded = files.into_iter().zip(labels).map(load);
    let stacks = Stacks::new(loaded.collect::<Result<_>>()?);
    let by_address = (stacks.addresses())
        .filter_map(|(address, name)| Some((address.to_owned(), by_name.get(name)?.clone())));
    Ok(SourceFacts {
        inputs: stacks.extract(),
        context: SourceContext {
            paths: SourcePaths {
                base: PathBuf::new(),
                by_address: by_address.collect(),
                first: by_name.values().next().cloned(),
            },
            ignore_comments: stacks.ignore_comments().cloned().collect(),
            sources: stacks.into_sources(),
        },
        is_several: true,
    })
}
