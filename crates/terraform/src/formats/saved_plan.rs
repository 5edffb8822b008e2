//! A saved plan: a zip of the changes in protobuf, the prior state and every module's source.
//!
//! Its values are in MessagePack, which names its own keys, so no provider schema is needed.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use prost::Message;
use rmpv::Value as Packed;

use super::{marks, tfstate};
use crate::address::{self, Key};
use crate::config::{Files, ModuleLoader, ModuleStore};
use crate::error::Error;
use crate::formats::document::{Document, Record};
use crate::limits::{MAX_BYTES, MAX_NESTING};
use crate::parsed_plan::{Action, Kind};
use crate::value::Value;

const CREATE_THEN_DELETE: i32 = 7;
const FORMAT_VERSION: u64 = 3;

/// Terraform and OpenTofu give these fields the same numbers.
#[derive(Message)]
struct Plan {
    #[prost(uint64, tag = "1")]
    version: u64,
    #[prost(map = "string, message", tag = "2")]
    variables: HashMap<String, Dynamic>,
    #[prost(message, repeated, tag = "3")]
    changes: Vec<InstanceChange>,
    #[prost(string, repeated, tag = "5")]
    targets: Vec<String>,
    /// OpenTofu's only.
    #[prost(string, repeated, tag = "6")]
    exclusions: Vec<String>,
    #[prost(message, optional, tag = "13")]
    backend: Option<Backend>,
    #[prost(bool, tag = "20")]
    errored: bool,
    /// Terraform's only.
    #[prost(bytes = "vec", repeated, tag = "27")]
    deferred: Vec<Vec<u8>>,
}

#[derive(Message)]
struct Backend {
    #[prost(string, tag = "3")]
    workspace: String,
}

#[derive(Message)]
struct InstanceChange {
    #[prost(string, tag = "7")]
    deposed_key: String,
    #[prost(message, required, tag = "9")]
    change: Change,
    #[prost(message, repeated, tag = "11")]
    replace_paths: Vec<Path>,
    #[prost(int32, tag = "12")]
    reason: i32,
    #[prost(string, tag = "13")]
    address: String,
    /// Empty, or the same as `address`, unless the instance moves.
    #[prost(string, tag = "14")]
    previous_address: String,
}

#[derive(Message)]
struct Change {
    #[prost(int32, tag = "1")]
    action: i32,
    /// The values before and after. A creation, a deletion or an unchanged instance has only one.
    #[prost(message, repeated, tag = "2")]
    values: Vec<Dynamic>,
    #[prost(message, repeated, tag = "3")]
    sensitive_before: Vec<Path>,
    #[prost(message, repeated, tag = "4")]
    sensitive_after: Vec<Path>,
}

#[derive(PartialEq, Message)]
struct Dynamic {
    #[prost(bytes = "vec", tag = "1")]
    packed: Vec<u8>,
}

#[derive(Message)]
struct Path {
    #[prost(message, repeated, tag = "1")]
    steps: Vec<PathStep>,
}

#[derive(Message)]
struct PathStep {
    #[prost(string, tag = "1")]
    attribute: String,
    #[prost(message, optional, tag = "2")]
    element: Option<Dynamic>,
}

pub struct SavedPlan {
    plan: Plan,
    state: String,
    pub source: ModuleLoader,
}

fn unreadable(cause: impl ToString) -> Error {
    Error::SavedPlan(cause.to_string())
}

impl SavedPlan {
    pub fn open(bytes: &[u8]) -> Result<Self, Error> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        if archive
            .decompressed_size()
            .is_some_and(|size| size > MAX_BYTES as u128)
        {
            return Err(Error::TooLarge);
        }
        let (mut members, mut modules) = (HashMap::new(), HashMap::<String, Files>::new());
        let mut room = MAX_BYTES;
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(unreadable)?;
            let (name, mut content) = (
                String::from_utf8_lossy(member.name_raw()).into_owned(),
                Vec::new(),
            );
            let size = member
                .take(room as u64 + 1)
                .read_to_end(&mut content)
                .map_err(unreadable)?;
            room = room.checked_sub(size).ok_or(Error::TooLarge)?;
            match name
                .strip_prefix("tfconfig/m-")
                .and_then(|path| path.split_once('/'))
            {
                Some((key, file)) => modules
                    .entry(key.into())
                    .or_default()
                    .push((file.into(), content)),
                None => _ = members.insert(name, content),
            }
        }
        let mut take = |name: &str| {
            members
                .remove(name)
                .ok_or_else(|| unreadable(format!("it holds no {name}")))
        };
        let plan = Plan::decode(&take("tfplan")?[..]).map_err(unreadable)?;
        if plan.version != FORMAT_VERSION {
            let fix = "give the output of `show -json`";
            return Err(Error::Version {
                found: plan.version.to_string(),
                supported: "3",
                fix,
            });
        }
        let state =
            String::from_utf8(take("tfstate")?).map_err(|_| unreadable("its state is not text"))?;
        let installed = serde_json::from_slice(&take("tfconfig/modules.json")?)?;
        Ok(Self {
            plan,
            state,
            source: ModuleLoader::new(ModuleStore::Saved(modules), installed),
        })
    }

    pub fn document(&self) -> Result<Document<'_>, Error> {
        let plan = &self.plan;

        let changes = plan
            .changes
            .iter()
            .filter_map(|change| record(change).transpose());
        let changes: Vec<Record<'_>> = changes.collect::<Result<_, _>>()?;
        let prior: Vec<Record<'_>> = tfstate::records(&self.state)?;
        if plan.errored {
            return Err(super::errored::error(&changes, &prior));
        }
        let mut document = Document::new(Kind::SavedPlan, changes, prior);
        for (name, value) in &plan.variables {
            document
                .variables
                .insert(name.clone(), value.decode_value()?);
        }
        let workspace = plan.backend.as_ref().map(|backend| &backend.workspace);
        document.workspace = workspace.filter(|name| !name.is_empty()).cloned();
        let is_whole =
            plan.targets.is_empty() && plan.exclusions.is_empty() && plan.deferred.is_empty();
        document.is_complete = document.is_complete.or(Some(is_whole));
        Ok(document)
    }
}

fn record(instance: &InstanceChange) -> Result<Option<Record<'_>>, Error> {
    let steps = address::steps(&instance.address)?;
    let (mut module, mut rest) = (String::new(), &steps[..]);
    while let [kind, call, inside @ ..] = rest
        && kind.name == "module"
    {
        module = address::within(&module, format_args!("module.{}{}", call.name, call.key));
        rest = inside;
    }
    let (is_data, type_name, name) = match rest {
        [type_name, name] => (false, type_name, name),
        [mode, type_name, name] if mode.name == "data" => (true, type_name, name),
        [mode, _, _] if mode.name == "ephemeral" => return Ok(None),
        _ => return Err(Error::Address(instance.address.clone())),
    };
    let change = &instance.change;
    let action = match change.action {
        0 => Action::Keep,
        1 => Action::Create,
        2 => Action::Read,
        3 => Action::Update,
        5 => Action::Delete,
        6 | CREATE_THEN_DELETE | 9 | 10 => Action::Replace,
        8 => Action::Forget,
        other => return Err(unreadable(format!("action {other} is unknown"))),
    };
    let reason = match instance.reason {
        1 => Some("replace_because_tainted"),
        2 => Some("replace_by_request"),
        3 => Some("replace_because_cannot_update"),
        9 => Some("replace_by_triggers"),
        _ => None,
    };
    let side = |value: Option<&Dynamic>| {
        let mut value = value.map_or(Ok(Value::Null), Dynamic::decode_value)?;
        change
            .sensitive_before
            .iter()
            .chain(&change.sensitive_after)
            .for_each(|path| marks::hide_path(&mut value, &path.keys()));
        Ok::<_, Error>(value)
    };
    let is_moved: bool =
        !instance.previous_address.is_empty() && instance.previous_address != instance.address;
    Ok(Some(Record {
        module,
        is_data,
        type_name: type_name.name.clone(),
        name: name.name.clone(),
        key: name.key.clone(),
        previous_address: is_moved.then(|| instance.previous_address.clone()),
        action,
        creates_before_destroy: change.action == CREATE_THEN_DELETE,
        deposed_key: (!instance.deposed_key.is_empty()).then(|| instance.deposed_key.clone()),
        dependencies: None,
        action_reason: reason.map(String::from),
        replace_paths: instance
            .replace_paths
            .iter()
            .map(|path| marks::path_text(&path.keys()))
            .collect(),
        decode: Box::new(move || Ok((side(change.values.first())?, side(change.values.last())?))),
    }))
}

impl Path {
    fn keys(&self) -> Vec<Key> {
        let key = |step: &PathStep| match step.element.as_ref().map(Dynamic::decode_value) {
            None => Key::Name(step.attribute.clone()),
            Some(Ok(Value::String(name))) => Key::Name(name.to_string()),
            Some(Ok(Value::Number(index))) => Key::Index(index as usize),
            Some(_) => Key::None,
        };
        self.steps.iter().map(key).collect()
    }
}

impl Dynamic {
    fn decode_value(&self) -> Result<Value, Error> {
        // The decoder counts two levels for each of the value's.
        let packed =
            rmpv::decode::read_value_with_max_depth(&mut &self.packed[..], 2 * MAX_NESTING);
        Ok(unpack(&packed.map_err(unreadable)?))
    }
}

fn unpack(packed: &Packed) -> Value {
    match packed {
        Packed::Nil => Value::Null,
        Packed::Boolean(flag) => Value::Bool(*flag),
        Packed::String(text) => text.as_str().map_or_else(marks::after_apply, Value::string),
        Packed::Array(items) => match &items[..] {
            // A dynamically typed value is a pair of its type, in binary, and the value itself.
            [Packed::Binary(_), value] => unpack(value),
            _ => Value::list(items.iter().map(unpack)),
        },
        Packed::Map(entries) => Value::map(
            entries
                .iter()
                .filter_map(|(key, field)| Some((key.as_str()?.into(), unpack(field)))),
        ),
        _ => packed
            .as_f64()
            .map_or_else(marks::after_apply, Value::Number),
    }
}
