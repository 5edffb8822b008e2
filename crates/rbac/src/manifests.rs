//! Finds the roles and bindings among the objects of a YAML or JSON file.

use model::{Invalid, Rbac};
use serde_json::Value;
use spelling::likely_spelling;

use crate::object::{Kind, Object};

pub const MAX_BYTES: usize = 32 << 20;
/// Several times as many as the largest file holds without aliases.
const MAX_VALUES: usize = 5_000_000;
const API_GROUP: &str = "rbac.authorization.k8s.io";

/// The command that prints a cluster's RBAC.
pub const EXPORT_COMMAND: &str =
    "kubectl get clusterroles,clusterrolebindings,roles,rolebindings -A -o yaml";

/// The keys that Kubernetes knows in each part of an object. A misspelt one would change who may do what.
#[rustfmt::skip]
const KEYS: [(&str, &[&str]); 4] = [
    ("rules", &["verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs"]),
    ("subjects", &["kind", "name", "namespace", "apiGroup"]),
    ("aggregationRule", &["clusterRoleSelectors"]),
    ("clusterRoleSelectors", &["matchLabels", "matchExpressions"]),
];
const ROLE_KEYS: &[&str] = &["apiVersion", "kind", "metadata", "rules", "aggregationRule"];
const BINDING_KEYS: &[&str] = &["apiVersion", "kind", "metadata", "roleRef", "subjects"];

/// Adds the file's roles and bindings, and passes over objects of other kinds. An error follows the
/// file's name and a colon.
pub fn add_manifests(rbac: &mut Rbac, bytes: &[u8]) -> Result<(), Invalid> {
    let documents: Vec<Value> = documents(bytes)?;
    let mut is_empty: bool = true;
    for (kind, object) in documents.iter().flat_map(objects) {
        let described = |cause: Invalid| {
            let name: &str = object["metadata"]["name"].as_str().unwrap_or_default();
            Invalid(format!(
                "{} {name:?}: {cause}",
                kind.unwrap_or("the object")
            ))
        };
        if let Some(kind) = rbac_kind(kind, object).map_err(described)? {
            let keys = if kind.is_binding() {
                BINDING_KEYS
            } else {
                ROLE_KEYS
            };
            refuse_unknown_keys(object, keys)
                .and_then(|()| Object::parse(object)?.add_to(rbac, kind, false))
                .map_err(described)?;
            is_empty = false;
        }
    }
    if is_empty {
        return Err(Invalid(format!(
            "it has no role or binding; `{EXPORT_COMMAND}` prints them"
        )));
    }
    Ok(())
}

fn documents(bytes: &[u8]) -> Result<Vec<Value>, Invalid> {
    if bytes.len() > MAX_BYTES {
        let limit: usize = MAX_BYTES >> 20;
        return Err(Invalid(format!(
            "it is larger than the limit of {limit} MiB"
        )));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let cause =
            "it is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8";
        return Err(Invalid(cause.to_owned()));
    }
    // The file may hold Secrets too, so an error must not quote its lines.
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_documents: MAX_VALUES,
            max_nodes: MAX_VALUES,
            max_events: MAX_VALUES,
        },
    };
    serde_saphyr::from_multiple_with_options(&text, options)
        .map_err(|error| Invalid(format!("it is not valid YAML or JSON: {error}")))
}

/// Each with its kind. The items of the API's own lists have theirs only in the list's.
fn objects(document: &Value) -> Vec<(Option<&str>, &Value)> {
    let kind: Option<&str> = document["kind"].as_str();
    match document["items"].as_array().or(document.as_array()) {
        Some(items) => {
            let of_list: Option<&str> = kind.and_then(|kind| kind.strip_suffix("List"));
            let of_list: Option<&str> = of_list.filter(|kind| !kind.is_empty());
            (items
                .iter()
                .map(|item| (item["kind"].as_str().or(of_list), item)))
            .collect()
        }
        None => vec![(kind, document)],
    }
}

/// Returns None for an object that is not RBAC. Other APIs have kinds called `Role` too.
fn rbac_kind(kind: Option<&str>, object: &Value) -> Result<Option<Kind>, Invalid> {
    let group: Option<&str> = (object["apiVersion"].as_str()).and_then(|own| own.split('/').next());
    let found: Option<Kind> = Kind::ALL.into_iter().find(|own| Some(own.name()) == kind);
    let looks_like_rbac: bool =
        object.get("roleRef").is_some() || object["rules"][0]["verbs"].is_array();
    match (group, found) {
        (None | Some(API_GROUP), Some(kind)) => Ok(Some(kind)),
        (Some(API_GROUP), None) => Err(Invalid(
            "its kind must be Role, ClusterRole, RoleBinding or ClusterRoleBinding".to_owned(),
        )),
        (Some(_), Some(_)) if looks_like_rbac => {
            Err(Invalid(format!("its apiVersion must be {API_GROUP}/v1")))
        }
        (None, None) if looks_like_rbac => {
            Err(Invalid("it needs an apiVersion and a kind".to_owned()))
        }
        _ => Ok(None),
    }
}

fn refuse_unknown_keys(value: &Value, known: &[&str]) -> Result<(), Invalid> {
    if let Some(items) = value.as_array() {
        return (items.iter()).try_for_each(|item| refuse_unknown_keys(item, known));
    }
    for (key, part) in value.as_object().into_iter().flatten() {
        if !known.contains(&key.as_str()) {
            return Err(Invalid(match likely_spelling(key, known) {
                Some(likely) => {
                    format!("Kubernetes has no key {key:?} there; did you mean {likely:?}?")
                }
                None => format!(
                    "Kubernetes has no key {key:?} there, only {}",
                    known.join(", ")
                ),
            }));
        }
        if let Some((_, keys)) = KEYS.iter().find(|(own, _)| own == key) {
            refuse_unknown_keys(part, keys)?;
        }
    }
    Ok(())
}
