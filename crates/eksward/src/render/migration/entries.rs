//! What the formats of a migration share: the comments that account for every mapping, and the entries.

use std::collections::BTreeSet;

use analysis::AccessInputs;
use analysis::migration::{Decision, Migration};
use model::{AccessEntry, EntryType, Scope};
use terraform::hcl::{Body, Expression, block};

use super::text::{heading, note, origin, reason, tally};
use crate::render::text::{policy_name, printable, wrapped_for_comment};

pub(super) fn comment(text: &str) -> Body {
    Body::new().comment(&wrapped_for_comment(text, "", ""))
}

/// `instructions` are whole lines that follow the title.
pub(super) fn header(migration: &Migration, instructions: &str) -> Body {
    let title = format!("Written by `eksward migrate`. {}", tally(migration));
    let mut text: String = wrapped_for_comment(&title, "", "") + instructions;
    if !migration.mappings.is_empty() {
        text += "\n";
    }
    for mapping in &migration.mappings {
        text += &format!("{}\n", printable(&heading(mapping)));
        text += &wrapped_for_comment(&reason(mapping), "  ", "  ");
    }
    if !migration.notes.is_empty() {
        text += "\n";
    }
    for remark in &migration.notes {
        text += &wrapped_for_comment(&note(remark, migration.target), "- ", "  ");
    }
    Body::new().comment(&text)
}

pub(super) fn known_cluster_name(inputs: &AccessInputs) -> Option<&str> {
    match &inputs.live {
        Some(live) => Some(&live.cluster_name),
        None => inputs.configuration.as_ref()?.cluster_name.as_deref(),
    }
}

/// The value of `cluster_name`, and the variable that it needs if nothing names the cluster. In a folder
/// of its own, the result cannot refer to the cluster's resource.
pub(super) fn cluster_name(inputs: &AccessInputs, is_standalone: bool) -> (Expression, Body) {
    let address: Option<&str> = (inputs.configuration.as_ref())
        .and_then(|own| own.cluster_address.as_deref())
        .filter(|address| !is_standalone && !address.starts_with("module."));
    match (address, known_cluster_name(inputs)) {
        (Some(address), _) => (
            Expression::raw(format!("{}.name", printable(model::plain_address(address)))),
            Body::new(),
        ),
        (None, Some(name)) => (name.into(), Body::new()),
        (None, None) => {
            let string_type = Body::new().attribute("type", Expression::raw("string"));
            (
                Expression::raw("var.cluster_name"),
                block("variable", &["cluster_name"], string_type),
            )
        }
    }
}

/// The planned entries, and then the drafts for blocked mappings, commented out. `key_of` gives an entry
/// a name, which `declare` gets once it is unique.
pub(super) fn declarations(
    migration: &Migration,
    key_of: fn(&AccessEntry) -> String,
    declare: impl Fn(&str, &AccessEntry) -> Body,
) -> Body {
    let mut used_keys = BTreeSet::<String>::new();
    let mut declare =
        |entry: &AccessEntry| declare(&unique_key(key_of(entry), &mut used_keys), entry);
    let mut parts: Vec<Body> = Vec::new();
    for planned in &migration.entries {
        parts.push(comment(&origin(planned.origin)).append(declare(&planned.entry)));
    }
    for mapping in &migration.mappings {
        if let Decision::Block {
            draft: Some(draft), ..
        } = &mapping.decision
        {
            let why = format!(
                "This entry is blocked; see line {} of aws-auth above.",
                mapping.item.line
            );
            parts.push(comment(&why).comment(&declare(draft).to_string()));
        }
    }
    Body::paragraphs(parts)
}

/// A role and a user, or two accounts' roles, can share a name. The later one gets a number.
fn unique_key(mut key: String, used: &mut BTreeSet<String>) -> String {
    while used.contains(&key) {
        key = format!("{key}_{}", used.len() + 1);
    }
    used.insert(key.clone());
    key
}

/// The map that `eksward_cluster_access` and the community module both take.
pub(super) fn entries_map(migration: &Migration) -> Expression {
    let key_of = |entry: &AccessEntry| entry.principal.name().to_owned();
    Expression::object(declarations(migration, key_of, |key, entry| {
        Body::new().attribute(key, entry_object(entry))
    }))
}

/// Those that `aws_eks_access_entry` has too.
pub(super) fn entry_arguments(entry: &AccessEntry) -> Body {
    let mut body = Body::new().attribute("principal_arn", entry.principal.arn());
    if entry.kind != EntryType::Standard {
        body = body.attribute("type", entry.kind.name());
    }
    body = body.optional("user_name", entry.user_name.as_ref());
    if !entry.groups.is_empty() {
        body = body.attribute("kubernetes_groups", Expression::list(&entry.groups));
    }
    body
}

pub(super) fn scope_arguments(scope: &Scope) -> Vec<(&'static str, Expression)> {
    match scope {
        Scope::Cluster => vec![("type", "cluster".into())],
        Scope::Namespaces(names) => vec![
            ("type", "namespace".into()),
            ("namespaces", Expression::list(names)),
        ],
    }
}

fn entry_object(entry: &AccessEntry) -> Expression {
    let mut body: Body = entry_arguments(entry);
    if !entry.policies.is_empty() {
        let mut policies = Body::new();
        for (arn, scope) in &entry.policies {
            let association = Body::new().attribute("policy_arn", arn).attribute(
                "access_scope",
                Expression::inline_object(scope_arguments(scope)),
            );
            policies = policies.attribute(policy_name(arn), Expression::object(association));
        }
        body = body.attribute("policy_associations", Expression::object(policies));
    }
    Expression::object(body)
}
