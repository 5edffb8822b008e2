//! Finds aws-auth among the objects of a YAML or JSON file.

use std::collections::BTreeSet;

use crate::data_entry::{DataEntry, section_named};
use crate::error::{EXPORT_COMMAND, Error};
use crate::yaml::{self, Node, Value};

const CONFIG_MAP_KEYS: [&str; 6] = [
    "apiVersion",
    "kind",
    "metadata",
    "data",
    "binaryData",
    "immutable",
];

pub(crate) fn data(text: &str) -> Result<Vec<DataEntry>, Error> {
    let (documents, error) = yaml::documents(text);
    if let Some(error) = error {
        let kind = if error.is_limit {
            ""
        } else {
            "this is not valid YAML or JSON: "
        };
        return Err(Error::at(error.line, format!("{kind}{}", error.cause)));
    }
    let objects: Vec<&Node> = documents
        .iter()
        .filter(|document| !document.is_null())
        .flat_map(items)
        .collect();
    match objects
        .iter()
        .filter(|object| is_aws_auth(object))
        .collect::<Vec<_>>()[..]
    {
        [object] => data_of(object),
        [first, second, ..] => Err(Error::at(
            second.line,
            format!(
                "aws-auth is defined both here and on line {}; keep only one definition",
                first.line
            ),
        )),
        [] => Err(not_found_error(&objects)),
    }
}

fn items(document: &Node) -> &[Node] {
    match document.get("items").map(|items| &*items.value) {
        Some(Value::List(items)) if !items.is_empty() => items,
        _ => std::slice::from_ref(document),
    }
}

fn metadata<'a>(object: &'a Node, key: &str) -> Option<&'a str> {
    object.get("metadata")?.get(key)?.text()
}

fn section_line(node: &Node) -> Option<usize> {
    node.fields()
        .iter()
        .find(|field| section_named(&field.key).is_some())
        .map(|field| field.line)
}

/// Whether the object is only the ConfigMap's `data`, or a patch of it. Those have no name to check.
fn is_bare_data(object: &Node) -> bool {
    ["apiVersion", "kind", "metadata"]
        .iter()
        .all(|key| object.get(key).is_none())
        && section_line(object.get("data").unwrap_or(object)).is_some()
}

fn is_aws_auth(object: &Node) -> bool {
    // The items of the API's own lists have no kind.
    let is_named = metadata(object, "name") == Some("aws-auth")
        && metadata(object, "namespace").is_none_or(|namespace| namespace == "kube-system")
        && object
            .get("kind")
            .is_none_or(|kind| kind.text() == Some("ConfigMap"));
    is_named || is_bare_data(object)
}

fn not_found_error(objects: &[&Node]) -> Error {
    let Some(first) = objects.first() else {
        return Error::Empty;
    };
    if first.get("terraform_version").is_some() || first.get("format_version").is_some() {
        return Error::PlanOrState;
    }
    let found = match (
        first.get("kind").and_then(Node::text),
        metadata(first, "name"),
    ) {
        (Some(kind), Some(name)) => match metadata(first, "namespace") {
            Some(namespace) => format!("the {kind:?} named {name:?} in {namespace:?}"),
            None => format!("the {kind:?} named {name:?}"),
        },
        _ if first.fields().is_empty() => first.describe(),
        _ => "an object without a kind or name".to_owned(),
    };
    let more = if objects.len() > 1 {
        format!(" and {} more", objects.len() - 1)
    } else {
        String::new()
    };
    let cause = format!(
        "found no ConfigMap aws-auth in kube-system, only {found}{more}; `{EXPORT_COMMAND}` prints the ConfigMap"
    );
    Error::at(first.line, cause)
}

/// Refuses a manifest that Kubernetes would refuse or partly drop, because the cluster cannot hold what
/// such a file shows.
fn data_of(object: &Node) -> Result<Vec<DataEntry>, Error> {
    if is_bare_data(object) && object.get("data").is_none() {
        return data_entries(object);
    }
    refuse_duplicate_keys(object)?;
    if let Some(stray) = object
        .fields()
        .iter()
        .find(|field| !CONFIG_MAP_KEYS.contains(&&*field.key))
    {
        return Err(Error::at(
            stray.line,
            format!(
                "a ConfigMap has no key {:?}; sections go under `data`",
                stray.key
            ),
        ));
    }
    let others = object.fields().iter().filter(|field| field.key != "data");
    if let Some(line) = others.filter_map(|field| section_line(&field.node)).next() {
        return Err(Error::at(line, "this section is not under `data`"));
    }
    match object.get("data").filter(|data| !data.is_null()) {
        None => Ok(Vec::new()),
        Some(data) if matches!(*data.value, Value::Map(_)) => data_entries(data),
        Some(data) => Err(Error::at(
            data.line,
            format!("`data` is {}, and must be a map", data.describe()),
        )),
    }
}

fn data_entries(data: &Node) -> Result<Vec<DataEntry>, Error> {
    refuse_duplicate_keys(data)?;
    let entry = |field: &yaml::Field| {
        let (key, node) = (field.key.clone(), &field.node);
        let (text, keeps_lines) = match &*node.value {
            Value::Text { text, is_block } => (text.clone(), *is_block),
            Value::Null => (String::new(), false),
            _ => {
                let cause = format!(
                    "{key:?} is {}, and must be a string; put | after its colon",
                    node.describe()
                );
                return Err(Error::at(field.line, cause));
            }
        };
        Ok(DataEntry {
            key,
            text,
            first_line: node.line,
            keeps_lines,
        })
    };
    data.fields().iter().map(entry).collect()
}

fn refuse_duplicate_keys(map: &Node) -> Result<(), Error> {
    let mut seen = BTreeSet::new();
    match map.fields().iter().find(|field| !seen.insert(&field.key)) {
        Some(again) => Err(Error::at(
            again.line,
            format!("{:?} appears twice; keep one", again.key),
        )),
        None => Ok(()),
    }
}
