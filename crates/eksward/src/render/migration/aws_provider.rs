//! The migration for hashicorp/aws: as its resources, or as an input of terraform-aws-modules/eks.

use analysis::AccessInputs;
use analysis::migration::Migration;
use model::AccessEntry;
use terraform::hcl::{Body, Expression, block};

use super::entries::{
    cluster_name, declarations, entries_map, entry_arguments, header, scope_arguments,
};
use super::text::steps;
use crate::render::setup::ProviderSettings;
use crate::render::setup::required_providers;
use crate::render::text::{policy_name, wrapped_for_comment};

pub fn module_input(migration: &Migration, inputs: &AccessInputs) -> String {
    let place = "Add access_entries to the module's call, or merge it with the existing access_entries. The module must be version 20 or later.";
    Body::paragraphs([
        header(migration, &instructions(migration, inputs, place)),
        Body::new().attribute("access_entries", entries_map(migration)),
    ])
    .to_string()
}

pub fn resources(
    migration: &Migration,
    inputs: &AccessInputs,
    standalone: Option<ProviderSettings<'_>>,
) -> String {
    let place = "Add these resources to the configuration.";
    let mut parts: Vec<Body> = vec![header(migration, &instructions(migration, inputs, place))];
    if let Some(settings) = &standalone {
        let source = Expression::inline_object([("source", "hashicorp/aws".into())]);
        parts.push(required_providers(Body::new().attribute("aws", source)));
        parts.push(settings.block("aws"));
    }
    let (cluster, variable) = cluster_name(inputs, standalone.is_some());
    parts.push(variable);
    parts.push(declarations(migration, label_of, |label, entry| {
        entry_resources(label, entry, &cluster)
    }));
    Body::paragraphs(parts).to_string()
}

fn instructions(migration: &Migration, inputs: &AccessInputs, place: &str) -> String {
    let mut text = String::from("\n");
    for (first, paragraph) in steps(migration, inputs, place) {
        text += &wrapped_for_comment(&paragraph, &first, &" ".repeat(first.len()));
    }
    text
}

/// The principal's name as a resource's label. The prefix keeps it from one that the configuration has.
fn label_of(entry: &AccessEntry) -> String {
    let name: String = (entry.principal.name().to_ascii_lowercase())
        .replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    format!("aws_auth_{name}")
}

fn entry_resources(label: &str, entry: &AccessEntry, cluster: &Expression) -> Body {
    let of_entry = |name: &str| Expression::raw(format!("aws_eks_access_entry.{label}.{name}"));
    let arguments = Body::new().attribute("cluster_name", cluster.clone());
    let mut blocks: Vec<Body> = vec![block(
        "resource",
        &["aws_eks_access_entry", label],
        arguments.append(entry_arguments(entry)),
    )];
    for (arn, scope) in &entry.policies {
        let arguments = Body::new()
            .attribute("cluster_name", of_entry("cluster_name"))
            .attribute("principal_arn", of_entry("principal_arn"))
            .attribute("policy_arn", arn);
        let scope: Body = (scope_arguments(scope).into_iter())
            .fold(Body::new(), |body, (name, value)| {
                body.attribute(name, value)
            });
        let own_label: String = match entry.policies.len() {
            1 => label.to_owned(),
            _ => format!("{label}_{}", policy_name(arn)),
        };
        blocks.push(block(
            "resource",
            &["aws_eks_access_policy_association", &own_label],
            Body::paragraphs([arguments, block("access_scope", &[], scope)]),
        ));
    }
    Body::paragraphs(blocks)
}
