//! Where a finding is, for the formats that point into a repository.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use model::{Provenance, SourceSpan};

use crate::input::SourcePaths;

pub struct Place<'a> {
    /// Relative to the current folder where it can be, which in CI is the repository's root.
    pub file: PathBuf,
    /// None if the file is the plan or state.
    pub span: Option<&'a SourceSpan>,
}

impl<'a> Place<'a> {
    /// The plan or state stands in where no line is known, because some viewers drop a result that has no file.
    pub fn of(resource: &'a Provenance, files: &SourcePaths) -> Option<Self> {
        if let Some(span) = &resource.location {
            return Some(Self::of_span(span.in_own_code(), files));
        }
        let input: &PathBuf = (files.by_address.get(&resource.address)).or(files.first.as_ref())?;
        Some(Self {
            file: from_here(input),
            span: None,
        })
    }

    pub fn of_span(span: &'a SourceSpan, files: &SourcePaths) -> Self {
        Self {
            file: from_here(&files.base.join(&span.file)),
            span: Some(span),
        }
    }

    /// The file's path with forward slashes, which viewers expect on Windows too.
    pub fn path(&self) -> String {
        self.file.to_string_lossy().replace(MAIN_SEPARATOR, "/")
    }

    pub fn line(&self) -> usize {
        self.span.map_or(1, |span| span.start.line)
    }
}

fn from_here(file: &Path) -> PathBuf {
    let current: PathBuf = std::env::current_dir().unwrap_or_default();
    let mut path = PathBuf::new();
    for part in file.strip_prefix(current).unwrap_or(file).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}

/// Such as `main.tf:3, inside the module at .terraform/modules/eks/main.tf:40`. `show` words each of the two.
pub fn in_words(span: &SourceSpan, show: impl Fn(&str) -> String) -> String {
    let own: String = show(&span.in_own_code().to_string());
    match span.in_module() {
        Some(inner) => format!("{own}, inside the module at {}", show(&inner.to_string())),
        None => own,
    }
}
