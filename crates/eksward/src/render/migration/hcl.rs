//! The migration as an `eksward_cluster_access` resource.

use analysis::AccessInputs;
use analysis::migration::{Migration, set_name};
use awsauth::ConfigMap;
use model::{AuthMode, Principal, Section};
use terraform::hcl::{Body, Expression, block, is_identifier};

use super::entries::{cluster_name, comment, entries_map, header, known_cluster_name};
use crate::render::setup::{ProviderSettings, provider_source, required_providers};

/// `file` is the ConfigMap if the provider could not read it in the same way. The resource then gets a copy.
pub fn render(
    migration: &Migration,
    inputs: &AccessInputs,
    file: Option<&ConfigMap>,
    standalone: Option<ProviderSettings<'_>>,
) -> String {
    let mut parts: Vec<Body> = match &standalone {
        Some(settings) => vec![
            header(migration, ""),
            required_providers(provider_source()),
            settings.block("eksward"),
        ],
        None => vec![header(
            migration,
            &format!("required_providers needs: {}", provider_source()),
        )],
    };
    let (cluster, variable) = cluster_name(inputs, standalone.is_some());
    let label: &str = set_name(inputs)
        .or(known_cluster_name(inputs).filter(|name| is_identifier(name)))
        .unwrap_or("this");
    parts.push(variable);
    parts.push(block(
        "resource",
        &["eksward_cluster_access", label],
        arguments(migration, inputs, cluster, file),
    ));
    Body::paragraphs(parts).to_string()
}

fn arguments(
    migration: &Migration,
    inputs: &AccessInputs,
    cluster: Expression,
    file: Option<&ConfigMap>,
) -> Body {
    let advice: Body = if migration.is_blocked() {
        comment(
            "Raise the mode to \"API\" once no mapping is blocked. That change cannot be undone.",
        )
    } else {
        Body::new()
    };
    let mut parts: Vec<Body> = vec![
        advice
            .attribute("cluster_name", cluster)
            .optional("name", set_name(inputs))
            .attribute("authentication_mode", migration.mode.name()),
        comment(
            "EKS creates some access entries itself, such as the entry of the cluster's creator.",
        )
        .attribute("adopt_existing", true),
    ];
    if !migration.absent_principals.is_empty() {
        let principals =
            Expression::multiline_list(migration.absent_principals.iter().map(Principal::arn));
        parts.push(
            comment("IAM has no such principals.").attribute("accept_access_loss", principals),
        );
    }
    parts.push(Body::new().attribute("entries", entries_map(migration)));
    if let Some(file) = file
        && inputs.mode() != AuthMode::Api
    {
        let purpose = "The provider uses this copy of aws-auth to check for lock-outs if it cannot reach the Kubernetes API. Remove the copy once the mode is API.";
        parts.push(
            comment(purpose)
                .attribute("aws_auth", Expression::call("jsonencode", config_map(file))),
        );
    }
    Body::paragraphs(parts)
}

/// Only the sections are copied, so that the configuration needs no other file and holds no stale annotation.
fn config_map(file: &ConfigMap) -> Expression {
    let sections = Section::ALL.map(|section| {
        let text = file.text_of(section).map(Expression::multiline_string);
        Body::new().optional(section.name(), text)
    });
    Expression::object(Body::paragraphs([
        Body::new().attribute("kind", "ConfigMap").attribute(
            "metadata",
            Expression::inline_object([("name", "aws-auth".into())]),
        ),
        Body::new().attribute("data", Expression::object(Body::paragraphs(sections))),
    ]))
}
