//! Reads the dynamic `entries` value.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use model::{AccessEntry, AccessSet, AuthMode, EntryType, Principal, PrincipalKey, Scope};
use tfplugin::{Diagnostic, Value};

use super::schema::MODE;
use crate::sets::identity::identity_of;
use crate::sets::strict::{Node, Part, Shape};

const ENTRY: Shape = Shape {
    noun: "An entry",
    keys: &[
        "principal_arn",
        "type",
        "user_name",
        "kubernetes_groups",
        "policy_associations",
    ],
    synonyms: &[
        ("arn", "principal_arn"),
        ("rolearn", "principal_arn"),
        ("role_arn", "principal_arn"),
        ("userarn", "principal_arn"),
        ("user_arn", "principal_arn"),
        ("groups", "kubernetes_groups"),
        ("policies", "policy_associations"),
        ("access_policies", "policy_associations"),
    ],
};
const ASSOCIATION: Shape = Shape {
    noun: "A policy association",
    keys: &["policy_arn", "access_scope"],
    synonyms: &[("scope", "access_scope")],
};
const SCOPE: Shape = Shape {
    noun: "An access scope",
    keys: &["type", "namespaces"],
    synonyms: &[],
};

/// The set that a configuration or a state declares, and everything that is wrong with it.
pub fn access_set(object: &Value) -> (AccessSet, Vec<Diagnostic>) {
    let mut set = AccessSet {
        identity: identity_of(object),
        mode: object.get(MODE).as_str().and_then(AuthMode::parse),
        exclusive: object.get("exclusive").is_true(),
        adopt_existing: object.get("adopt_existing").is_true(),
        ..Default::default()
    };
    let problems = RefCell::default();
    let entries = Node::root(object, "entries", &problems);
    if entries.value.is_unknown() {
        set.pending.insert(None);
    }
    for (name, node) in entries.named(
        "entry, such as { admin = { principal_arn = \"arn:aws:iam::111122223333:role/admin\" } }",
    ) {
        read_entry(name, &node, &mut set);
    }
    (set, problems.into_inner())
}

fn non_empty(text: &str) -> Result<String, String> {
    if text.is_empty() {
        Err("The list contains an empty name. Remove that element, or use compact().".to_owned())
    } else {
        Ok(text.to_owned())
    }
}

fn names(node: &Node<'_>) -> BTreeSet<String> {
    node.list(non_empty)
        .into_iter()
        .filter_map(Part::known)
        .collect()
}

fn read_entry(name: &str, node: &Node<'_>, set: &mut AccessSet) {
    let problems_before = node.problem_count();
    if !node.has_shape(&ENTRY) {
        return;
    }
    let principal = node
        .field("principal_arn")
        .required("the ARN of an IAM role or user");
    let principal = principal
        .scalar(|text| Principal::parse(text).map_err(|problem| problem.0))
        .known();
    let kind = node.field("type").choice(
        &EntryType::NAMES.join(", "),
        EntryType::NAMES,
        EntryType::parse,
    );
    let user_name = node
        .field("user_name")
        .scalar(|text| Ok(text.to_owned()))
        .known()
        .filter(|text| !text.is_empty());
    let groups = names(&node.field("kubernetes_groups"));
    let policies = read_policies(&node.field("policy_associations"));
    if node.problem_count() > problems_before {
        return;
    }

    let key: Option<PrincipalKey> = principal.as_ref().map(Principal::key);
    let is_kind_known: bool = !matches!(kind, Part::Unknown);
    let kind = kind.known().unwrap_or(EntryType::Standard);
    // The rest of the entry can be checked while its principal is unknown.
    let unnamed: AccessEntry<()> = AccessEntry {
        principal: (),
        kind,
        user_name,
        groups,
        policies,
    };
    if is_kind_known {
        for problem in unnamed.problems_for(principal.as_ref()) {
            node.field(problem.argument).refuse(problem.to_string());
        }
    }
    let entry: Option<AccessEntry> = principal.map(|principal| unnamed.with_principal(principal));

    match (key, entry) {
        (Some(key), Some(entry)) if node.value.is_wholly_known() => {
            let (first, kept) = set
                .entries
                .entry(key)
                .or_insert_with(|| (name.to_owned(), entry.clone()));
            if *kept != entry {
                let detail = format!(
                    "entries[{first:?}] is for the same principal, {}, but has different \
                     settings. EKS allows only one access entry for each principal. Merge the two \
                     entries.",
                    kept.principal
                );
                node.field("principal_arn").refuse(detail);
            }
        }
        (key, _) => _ = set.pending.insert(key),
    }
}

/// Reads the policy associations, leaving out any that is not wholly known yet.
fn read_policies(node: &Node<'_>) -> BTreeMap<String, Scope> {
    let mut policies = BTreeMap::new();
    for (_, association) in
        node.named("association, such as { view = { policy_arn = \"...\", access_scope = { type = \"cluster\" } } }")
    {
        if !association.has_shape(&ASSOCIATION) {
            continue;
        }
        let arn = association.field("policy_arn").required("the ARN of an EKS access policy");
        let scope = association
            .field("access_scope")
            .required("{ type = \"cluster\" } or { type = \"namespace\", namespaces = [...] }");
        if let (Part::Known(policy), Some(scope)) = (arn.scalar(|text| Ok(text.to_owned())), read_scope(&scope))
            && *policies.entry(policy).or_insert_with(|| scope.clone()) != scope
        {
            arn.refuse("The entry has this policy twice, and EKS keeps only the last scope. Merge the two policy associations.");
        }
    }
    policies
}

fn read_scope(node: &Node<'_>) -> Option<Scope> {
    const WANTED: &str = "\"cluster\" or \"namespace\"";
    if node.value.is_null() || !node.has_shape(&SCOPE) {
        return None;
    }
    let is_cluster = |text: &str| match text {
        "cluster" => Some(true),
        "namespace" => Some(false),
        _ => None,
    };
    let is_cluster = node
        .field("type")
        .required(WANTED)
        .choice(WANTED, &["cluster", "namespace"], is_cluster)
        .known();
    let (field, namespaces) = (node.field("namespaces"), names(&node.field("namespaces")));
    if is_cluster? {
        if !namespaces.is_empty() {
            field.refuse("A cluster scope covers every namespace, so this list has no effect. Use type = \"namespace\", or remove the list.");
        }
        return Some(Scope::Cluster);
    }
    field
        .value
        .is_wholly_known()
        .then_some(Scope::Namespaces(namespaces))
}

#[cfg(test)]
mod tests;
