//! The output of `show -json`, for a plan or for state.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::left_out::leaves_out_a_resource;
use super::{errored, marks, tfstate};
use crate::address::Key;
use crate::config::outline::ModuleOutline;
use crate::error::Error;
use crate::formats::document::{Document, Record};
use crate::parsed_plan::{Action, Kind};

/// The fields that tell the kind and version of the input. They are read first, because another
/// version may have another shape.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    format_version: Option<Json>,
    version: Json,
    lineage: Option<IgnoredAny>,
    terraform_version: Option<IgnoredAny>,
    encrypted_data: Option<IgnoredAny>,
    planned_values: Option<IgnoredAny>,
    resource_changes: Option<IgnoredAny>,
    provider_schemas: Option<IgnoredAny>,
    diagnostics: Option<IgnoredAny>,
    errored: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan<'a> {
    complete: Option<bool>,
    variables: BTreeMap<String, Json>,
    #[serde(borrow)]
    resource_changes: Option<Vec<Entry<'a>>>,
    #[serde(borrow)]
    prior_state: Option<State<'a>>,
    #[serde(borrow)]
    configuration: Option<Root<ModuleOutline<'a>>>,
}

#[derive(Deserialize)]
struct Root<T> {
    root_module: Option<T>,
}

#[derive(Deserialize)]
struct State<'a> {
    #[serde(borrow)]
    values: Option<Root<StateModule<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateModule<'a> {
    address: String,
    #[serde(borrow)]
    resources: Vec<Entry<'a>>,
    #[serde(borrow)]
    child_modules: Vec<StateModule<'a>>,
}

/// An instance in a plan, which has `change`, or in state, which has `values`.
#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(default)]
    module_address: String,
    mode: String,
    r#type: String,
    name: String,
    #[serde(default)]
    index: Json,
    #[serde(alias = "deposed_key")]
    deposed: Option<String>,
    previous_address: Option<String>,
    action_reason: Option<String>,
    depends_on: Option<Vec<String>>,
    #[serde(borrow)]
    change: Option<Change<'a>>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
    #[serde(borrow)]
    sensitive_values: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Change<'a> {
    actions: Vec<Verb>,
    replace_paths: Option<Vec<Vec<Json>>>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
    #[serde(borrow)]
    after_unknown: Option<&'a RawValue>,
    #[serde(borrow)]
    before_sensitive: Option<&'a RawValue>,
    #[serde(borrow)]
    after_sensitive: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Verb {
    NoOp,
    Create,
    Read,
    Update,
    Delete,
    Forget,
    Open,
}

pub fn read(text: &str) -> Result<Document<'_>, Error> {
    let header: Header = serde_json::from_str(text)?;
    let unsupported = |found: &Json, supported, fix| {
        let found = found
            .as_str()
            .map_or_else(|| found.to_string(), str::to_owned);
        Error::Version {
            found: found.escape_debug().take(20).collect(),
            supported,
            fix,
        }
    };
    let Some(version) = &header.format_version else {
        return match header.version.as_u64() {
            _ if header.encrypted_data.is_some() => Err(Error::Encrypted),
            _ if header.lineage.is_none() && header.terraform_version.is_none() => {
                Err(Error::NotPlanOrState)
            }
            Some(4) => Ok(Document::new(
                Kind::State,
                Vec::new(),
                tfstate::records(text)?,
            )),
            Some(_) => Err(unsupported(
                &header.version,
                "4",
                "give the output of `show -json`",
            )),
            None => Err(Error::NotPlanOrState),
        };
    };
    if !version.as_str().is_some_and(|text| text.starts_with("1.")) {
        return Err(unsupported(
            version,
            "1.x",
            "use Terraform 1.1 or later, OpenTofu, or a newer eksward",
        ));
    }
    if header.errored {
        let plan: Plan<'_> = serde_json::from_str(text)?;
        let changes: Vec<Record<'_>> = plan
            .resource_changes
            .into_iter()
            .flatten()
            .filter_map(record)
            .collect();
        Err(errored::error(&changes, &state_records(plan.prior_state)))
    } else if header.planned_values.is_some() || header.resource_changes.is_some() {
        Ok(plan(serde_json::from_str(text)?))
    } else if header.provider_schemas.is_some() || header.diagnostics.is_some() {
        Err(Error::NotPlanOrState)
    } else {
        Ok(Document::new(
            Kind::State,
            Vec::new(),
            state_records(Some(serde_json::from_str(text)?)),
        ))
    }
}

fn plan(plan: Plan<'_>) -> Document<'_> {
    let changes = plan
        .resource_changes
        .into_iter()
        .flatten()
        .filter_map(record)
        .collect();
    let mut document = Document::new(Kind::PlanJson, changes, state_records(plan.prior_state));
    document.variables = plan
        .variables
        .into_iter()
        .map(|(name, variable)| (name, marks::plain(&variable["value"])))
        .collect();
    document.outline = plan
        .configuration
        .and_then(|configuration| configuration.root_module);
    document.is_complete = document
        .is_complete
        .or(plan.complete)
        .or_else(|| leaves_out_a_resource(&document).then_some(false));
    document
}

fn state_records(state: Option<State<'_>>) -> Vec<Record<'_>> {
    let mut modules = Vec::from_iter(state.and_then(|state| state.values?.root_module));
    let mut records = Vec::new();
    while let Some(module) = modules.pop() {
        let placed = |entry| {
            record(Entry {
                module_address: module.address.clone(),
                ..entry
            })
        };
        records.extend(module.resources.into_iter().filter_map(placed));
        modules.extend(module.child_modules.into_iter().rev());
    }
    records
}

fn record(entry: Entry<'_>) -> Option<Record<'_>> {
    if entry.mode == "ephemeral" {
        return None;
    }
    let action = match entry
        .change
        .as_ref()
        .map_or(&[][..], |change| &change.actions)
    {
        [] | [Verb::NoOp] => Action::Keep,
        [Verb::Create] => Action::Create,
        [Verb::Read | Verb::Open] => Action::Read,
        [Verb::Update] => Action::Update,
        [Verb::Delete] => Action::Delete,
        [Verb::Forget] => Action::Forget,
        [_, _, ..] => Action::Replace,
    };
    let creates_before_destroy: bool = entry
        .change
        .as_ref()
        .is_some_and(|change| matches!(change.actions[..], [Verb::Create, Verb::Delete]));
    let paths = entry
        .change
        .iter()
        .flat_map(|change| change.replace_paths.iter().flatten());
    let replace_paths = paths
        .map(|path| marks::path_text(&Vec::from_iter(path.iter().map(Key::from_json))))
        .collect();
    let (change, values, sensitive_values) = (entry.change, entry.values, entry.sensitive_values);
    let decode = move || {
        let Some(change) = &change else {
            let mut value = marks::plain(&marks::parse(values)?);
            marks::hide_marked(&mut value, &marks::parse(sensitive_values)?);
            return Ok((value.clone(), value));
        };
        let mut before = marks::plain(&marks::parse(change.before)?);
        let mut after = marks::with_unknowns(
            &marks::parse(change.after)?,
            &marks::parse(change.after_unknown)?,
        );
        // A value that is marked only before or only after the change may be the same secret on both sides.
        for marked in [
            marks::parse(change.before_sensitive)?,
            marks::parse(change.after_sensitive)?,
        ] {
            marks::hide_marked(&mut before, &marked);
            marks::hide_marked(&mut after, &marked);
        }
        Ok((before, after))
    };
    Some(Record {
        module: entry.module_address,
        is_data: entry.mode == "data",
        type_name: entry.r#type,
        name: entry.name,
        key: Key::from_json(&entry.index),
        previous_address: entry.previous_address,
        action,
        creates_before_destroy,
        deposed_key: entry.deposed,
        action_reason: entry.action_reason,
        replace_paths,
        dependencies: entry.depends_on,
        decode: Box::new(decode),
    })
}
