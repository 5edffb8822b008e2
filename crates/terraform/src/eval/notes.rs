//! Words what kept the source from being used.
//!
//! A note gives the detail and the remedy once. The reason of an unknown value is repeated in every
//! item that depends on it, so it is short and names no module.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::ModuleError;
use crate::parsed_plan::{Kind, Note, NoteKind};

const GIVE_SOURCE: &str = "give the saved plan, or the root module's folder with --source";
const RUN_INIT: &str = "`terraform init` or `tofu init` in the root module's folder";
const MAX_LISTED: usize = 5;

pub const STALE_REASON: &str = "the source does not match the plan";

pub fn no_source_reason() -> String {
    format!("the plan alone does not show what an unknown value refers to; {GIVE_SOURCE}")
}

pub fn unread_module_reason(error: &ModuleError) -> &'static str {
    match error {
        ModuleError::NotInstalled | ModuleError::NoFolder(_) => "a module is not installed",
        ModuleError::Unreadable(_) => "a module's source was not read",
    }
}

pub fn no_source(error: &ModuleError) -> Note {
    Note {
        kind: NoteKind::NoSource,
        message: format!(
            "The root module's source was not read: {error}. To see what unknown values refer to, {GIVE_SOURCE}."
        ),
    }
}

/// Gives one note for each cause, whatever the number of modules that it affects.
pub fn unread_modules(modules: &BTreeMap<ModuleError, BTreeSet<String>>) -> Vec<Note> {
    let note = |(error, names): (&ModuleError, &BTreeSet<String>)| {
        let (verb, pronoun) = if names.len() == 1 {
            ("is", "it")
        } else {
            ("are", "them")
        };
        let names: String = listed(names, ", ");
        let message: String = match error {
            ModuleError::NotInstalled => format!(
                "{names} {verb} not installed, so values that depend on {pronoun} are unknown. Run {RUN_INIT}."
            ),
            ModuleError::NoFolder(folder) => format!(
                "The folder {folder} does not exist, so values that depend on {names} are unknown. Restore the folder, then run {RUN_INIT}."
            ),
            ModuleError::Unreadable(cause) => format!(
                "The source of {names} was not read, so values that depend on {pronoun} are unknown: {cause}."
            ),
        };
        Note {
            kind: NoteKind::MissingModule,
            message,
        }
    };
    modules.iter().map(note).collect()
}

/// Each difference is a clause, such as `aws_vpc.main has other instances`.
pub fn stale_source(kind: Kind, differences: &BTreeSet<String>) -> Note {
    let differences: String = listed(differences, "; ");
    // A saved plan holds the source that it was made from, so there the evaluation is at fault.
    let message: String = if kind == Kind::SavedPlan {
        format!(
            "Part of the source was not used, because eksward evaluates it differently from the plan: {differences}. Please report this."
        )
    } else {
        format!(
            "Part of the source does not match the plan, so that part was not used: {differences}. If the plan is current, {GIVE_SOURCE}."
        )
    };
    Note {
        kind: NoteKind::StaleSource,
        message,
    }
}

pub fn limit_reached(limit: &str) -> Note {
    Note {
        kind: NoteKind::Limit,
        message: format!("Evaluating the source reached its limit of {limit}."),
    }
}

pub fn listed(items: &BTreeSet<String>, separator: &str) -> String {
    let shown: Vec<&str> = items.iter().take(MAX_LISTED).map(String::as_str).collect();
    match items.len() - shown.len() {
        0 => shown.join(separator),
        more => format!("{}{separator}and {more} more", shown.join(separator)),
    }
}
