//! From bytes to instances: decodes the input, then explains its unknown values.

use std::panic::{UnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use crate::config::ModuleLoader;
use crate::error::Error;
use crate::eval::resolve_unknowns;
use crate::formats::document::{Document, Record};
use crate::formats::{self, SavedPlan};
use crate::ignore_comments;
use crate::large_stack::on_large_stack;
use crate::limits::MAX_BYTES;
use crate::parsed_plan::{Instance, Kind, Note, NoteKind, ParsedPlan};
use crate::relevant_types::is_relevant;
use crate::root_module::best_match;
use crate::sensitive_names::hide_cluster_names;
use crate::source::Modules;

/// `source_dir` is the root module's folder. Without it, the current folder is tried. A saved plan
/// brings its own source and needs the folder only for the files that the source reads. State needs none.
pub fn load(bytes: &[u8], source_dir: Option<&Path>) -> Result<ParsedPlan, Error> {
    Ok(load_with_modules(bytes, source_dir, None)?.0)
}

/// Also returns the source that was read, for a report to point into. `workspace` is the one that the
/// plan was made in. A saved plan's own record of it comes first.
pub fn load_with_modules(
    bytes: &[u8],
    source_dir: Option<&Path>,
    workspace: Option<&str>,
) -> Result<(ParsedPlan, Modules), Error> {
    guarded(bytes, || read(bytes, source_dir, workspace))
}

/// Also returns the one of `folders` that holds the root module, if any does.
pub fn load_with_source_among(
    bytes: &[u8],
    folders: &[PathBuf],
    workspace: Option<&str>,
) -> Result<((ParsedPlan, Modules), Option<PathBuf>), Error> {
    guarded(bytes, || {
        if bytes.starts_with(b"PK") {
            let saved_plan = SavedPlan::open(bytes)?;
            let document = saved_plan.document()?;
            let folder: Option<&PathBuf> = best_match(&document, folders);
            if let Some(folder) = folder {
                saved_plan.source.find_data_files_below(folder);
            }
            return Ok((
                assemble(document, &saved_plan.source, workspace)?,
                folder.cloned(),
            ));
        }
        let text = formats::json_text(bytes)?;
        let document = formats::read_json(&text)?;
        let folder: Option<&PathBuf> = match document.kind {
            Kind::State => None,
            _ => best_match(&document, folders),
        };
        let source: ModuleLoader = match folder {
            Some(folder) => ModuleLoader::in_folder(folder),
            None => ModuleLoader::without_source(),
        };
        Ok((assemble(document, &source, workspace)?, folder.cloned()))
    })
}

pub fn guarded<T>(
    bytes: &[u8],
    read: impl FnOnce() -> Result<T, Error> + UnwindSafe,
) -> Result<T, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    catch_unwind(|| on_large_stack(read))
        .unwrap_or_else(|_| Err(Error::Internal("eksward failed; please report this".into())))
}

fn read(
    bytes: &[u8],
    source_dir: Option<&Path>,
    workspace: Option<&str>,
) -> Result<(ParsedPlan, Modules), Error> {
    let root: &Path = source_dir.unwrap_or(Path::new("."));
    if bytes.starts_with(b"PK") {
        let saved_plan = SavedPlan::open(bytes)?;
        saved_plan.source.find_data_files_below(root);
        return assemble(saved_plan.document()?, &saved_plan.source, workspace);
    }
    let text = formats::json_text(bytes)?;
    let document = formats::read_json(&text)?;
    if let Some(folder) = source_dir.filter(|folder| !folder.is_dir()) {
        return Err(Error::Source {
            folder: folder.display().to_string(),
            cause: "it is not a folder".into(),
        });
    }
    assemble(document, &ModuleLoader::in_folder(root), workspace)
}

fn assemble(
    mut document: Document,
    loader: &ModuleLoader,
    workspace: Option<&str>,
) -> Result<(ParsedPlan, Modules), Error> {
    if document.workspace.is_none() {
        document.workspace = workspace
            .map(String::from)
            .or_else(|| loader.selected_workspace());
    }
    let document: &Document = &document;
    let records: Vec<&Record> = document
        .records
        .iter()
        .filter(|record| is_relevant(&record.type_name))
        .collect();
    let mut plan = ParsedPlan {
        kind: document.kind,
        instances: records
            .iter()
            .map(|record| instance(record, document.kind))
            .collect::<Result<_, _>>()?,
        ignored_inputs: Vec::new(),
        ignore_comments: Vec::new(),
        notes: Vec::new(),
        is_partial: document.is_partial(),
    };
    if document.kind != Kind::State && !records.is_empty() {
        resolve_unknowns(document, loader, &records, &mut plan)?;
    }
    for record in document
        .deposed
        .iter()
        .filter(|record| is_relevant(&record.type_name))
    {
        let address = format!(
            "{} (deposed {})",
            record.address(),
            record.deposed_key.as_deref().unwrap_or_default()
        );
        plan.instances.push(Instance {
            address,
            ..instance(record, document.kind)?
        });
    }
    plan.instances
        .sort_by(|one, other| one.address.cmp(&other.address));
    hide_cluster_names(&mut plan.instances);
    plan.ignore_comments = ignore_comments::of(loader, &plan.instances);
    if plan.is_partial {
        let message = "The plan covers only part of the configuration, as happens with -target, \
                       -exclude, -refresh-only or -destroy. eksward takes the other resources \
                       from the prior state.";
        plan.notes.push(Note {
            kind: NoteKind::PartialPlan,
            message: message.into(),
        });
    }
    Ok((plan, Modules::new(loader.read_modules())))
}

fn instance(record: &Record, kind: Kind) -> Result<Instance, Error> {
    let (mut before, mut after) = (record.decode)()?;
    formats::hide_copied_tags(&mut before);
    formats::hide_copied_tags(&mut after);
    Ok(Instance {
        address: record.address(),
        previous_address: record.previous_address.clone(),
        module: record.module.clone(),
        is_data: record.is_data,
        type_name: record.type_name.clone(),
        name: record.name.clone(),
        action: record.action,
        creates_before_destroy: record.creates_before_destroy,
        action_reason: record.action_reason.clone(),
        replace_paths: record.replace_paths.clone(),
        // A plan refreshes its prior state, so nothing there is left over.
        dependencies: record.dependencies.clone().filter(|_| kind == Kind::State),
        before: record.exists_before().then_some(before),
        after: record.exists_after().then_some(after),
        location: None,
        is_source_stale: false,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Value;

    /// The `cluster_name` of a node group, which the plan marks as sensitive on both sides.
    fn sensitive_cluster_name(planned: Option<&str>, expression: &str) -> Value {
        let folder = tempfile::tempdir().unwrap();
        let source = format!(
            "resource \"aws_eks_cluster\" \"main\" {{}}\n\
             resource \"aws_eks_node_group\" \"main\" {{ cluster_name = {expression} }}"
        );
        std::fs::write(folder.path().join("main.tf"), source).unwrap();
        let marks = json!({ "cluster_name": true });
        let plan = json!({ "format_version": "1.2", "resource_changes": [
            { "mode": "managed", "type": "aws_eks_cluster", "name": "main", "change": {
                "actions": ["create"], "after": {}, "after_unknown": { "id": true },
            }},
            { "mode": "managed", "type": "aws_eks_node_group", "name": "main", "change": {
                "actions": ["create"],
                "after": { "cluster_name": planned },
                "after_unknown": { "cluster_name": planned.is_none() },
                "before_sensitive": marks,
                "after_sensitive": marks,
            }},
        ]});
        let plan = load(plan.to_string().as_bytes(), Some(folder.path())).unwrap();
        let name: &Value = plan.instances[1]
            .after
            .as_ref()
            .unwrap()
            .get("cluster_name");
        assert!(name.is_sensitive() && name.is_unknown() && name.as_str().is_none());
        assert_eq!(format!("{name:?}"), "Sensitive(Secret)");
        name.clone()
    }

    #[test]
    fn a_sensitive_value_keeps_its_content_for_joins() {
        let name = sensitive_cluster_name(Some("prod"), r#"sensitive("prod")"#);
        assert_eq!(name.revealed(), &Value::string("prod"));
    }

    #[test]
    fn a_sensitive_reference_is_resolved_from_the_source() {
        let name = sensitive_cluster_name(None, "sensitive(aws_eks_cluster.main.id)");
        assert_eq!(
            name.revealed(),
            &Value::symbol("aws_eks_cluster.main", "id")
        );
    }

    #[test]
    fn a_value_computed_from_a_secret_does_not_take_its_content() {
        for expression in [
            "upper(sensitive(aws_eks_cluster.main.id))",
            r#""${sensitive(aws_eks_cluster.main.id)}-b""#,
        ] {
            let name = sensitive_cluster_name(None, expression);
            assert!(matches!(name.revealed(), Value::Unknown(_)), "{expression}");
        }
    }
}
