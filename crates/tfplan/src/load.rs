//! From bytes to instances.

use std::collections::HashMap;
use std::path::Path;

use crate::document::Document;
use crate::references::References;
use crate::{Error, Instance, Loaded, MAX_BYTES, Note, NoteKind, Value, address, formats, is_relevant};

/// `source_dir` is the root module's folder. Without it, the current folder is tried.
pub fn load(bytes: &[u8], _source_dir: Option<&Path>) -> Result<Loaded, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let text = formats::json_text(bytes)?;
    assemble(&formats::read_json(&text)?)
}

fn assemble(document: &Document) -> Result<Loaded, Error> {
    let references = References { document, unknown: Value::unknown("only the source says what this refers to") };
    let mut calls = HashMap::new();
    let mut instances = Vec::new();
    for record in document.records.iter().filter(|record| is_relevant(&record.type_name)) {
        let (before, mut after) = (record.decode)()?;
        if after.has_unknowns() {
            if !calls.contains_key(&record.module) {
                calls.insert(&record.module, address::module_calls(&record.module)?);
            }
            after = references.fill(record, &calls[&record.module], &after);
        }
        instances.push(Instance {
            address: record.address(),
            module: record.module.clone(),
            is_data: record.is_data,
            type_name: record.type_name.clone(),
            name: record.name.clone(),
            action: record.action,
            action_reason: record.action_reason.clone(),
            replace_paths: record.replace_paths.clone(),
            before: record.exists_before().then_some(before),
            after: record.exists_after().then_some(after),
            location: None,
        });
    }
    let partial = Note { kind: NoteKind::PartialPlan, message: "The plan covers part of the configuration.".into() };
    let notes = Vec::from_iter(document.is_partial().then_some(partial));
    Ok(Loaded { kind: document.kind, instances, ignored_inputs: Vec::new(), notes, is_partial: document.is_partial() })
}
