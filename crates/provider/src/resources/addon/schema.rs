//! The arguments and attributes of `eksward_addon`.

use aws_sdk_eks::types::ResolveConflicts;
use tfplugin::{Attribute, Block, Nested, Nesting, Omitted, Schema, Type, Value};

use crate::attributes::{check_namespace, check_not_empty, check_role_arn, check_service_account};
use crate::resources::cluster_child;
use crate::timeouts::{self, Timeout, timeout};

pub const CREATE: Timeout = timeout!("create", 20);
pub const UPDATE: Timeout = timeout!("update", 20);
pub const DELETE: Timeout = timeout!("delete", 40);

pub const NAME: &str = "addon_name";
pub const VERSION: &str = "addon_version";
pub const CONFIGURATION: &str = "configuration_values";
pub const ROLE: &str = "service_account_role_arn";
pub const ASSOCIATIONS: &str = "pod_identity_association";
pub const ON_CREATE: &str = "resolve_conflicts_on_create";
pub const ON_UPDATE: &str = "resolve_conflicts_on_update";
/// This is an attribute and not private state, because Terraform does not pass the old object's
/// private state to the delete of a replacement.
pub const UNFINISHED: &str = "creation_unfinished";

fn check_addon_version(text: &str) -> Result<(), String> {
    let release = text
        .strip_prefix('v')
        .and_then(|rest| rest.split(['-', '+']).next())
        .unwrap_or_default();
    if release.split('.').count() == 3
        && release
            .split('.')
            .all(|number| number.parse::<u64>().is_ok())
    {
        return Ok(());
    }
    Err(format!(
        "{text:?} is not the version of an add-on. Use a form such as \"v1.19.2-eksbuild.1\", or the data source eksward_addon_version."
    ))
}

pub fn schema() -> Schema {
    let optional = |name, about| Attribute::optional(name, Type::String, about);
    let attributes = [
        Attribute::required(NAME, Type::String, "The add-on, such as `vpc-cni`.").checked(check_not_empty).replaces(),
        Attribute::optional_computed(
            VERSION,
            Type::String,
            "The add-on's version. If omitted, the add-on is created at the default version for the cluster's Kubernetes version, and is not upgraded later.",
        )
        .checked(check_addon_version),
        Attribute::optional_computed(
            CONFIGURATION,
            Type::String,
            "The add-on's settings, as JSON or YAML. If omitted, the add-on keeps its current settings. `\"{}\"` resets the settings.",
        ),
        optional(ROLE, "An IAM role for the add-on's service account, through the cluster's OIDC provider. `\"\"` means no role.")
            .checked(|arn| if arn.is_empty() { Ok(()) } else { check_role_arn(arn) })
            .default_to(Value::Null),
        optional(ON_CREATE, "How to resolve conflicts with the settings of a self-managed copy of the add-on that the cluster already runs.")
            .one_of(&["NONE", "OVERWRITE"])
            .state_only(),
        optional(ON_UPDATE, "How an update resolves conflicts with settings that were changed through the Kubernetes API.")
            .one_of(ResolveConflicts::values())
            .state_only(),
        Attribute::optional("preserve", Type::Bool, "On destroy, leave the add-on's software running in the cluster.").state_only(),
        Attribute::computed(
            UNFINISHED,
            Type::Bool,
            "Whether the add-on's creation failed or was interrupted, and no later apply has finished the creation.",
        ),
        Attribute::computed("created_at", Type::String, "When the add-on was created."),
        Attribute::computed("modified_at", Type::String, "When the add-on was last changed."),
    ];
    let namespace = Attribute::optional_computed("namespace", Type::String, "The namespace.");
    let namespace = Block::new(
        "The namespace in which the add-on is installed.",
        [namespace.checked(check_namespace).replaces()],
    );
    let association = Block::new(
        "An IAM role for one of the add-on's service accounts, through EKS Pod Identity.",
        [
            Attribute::required("service_account", Type::String, "The service account.")
                .checked(check_service_account),
            Attribute::required("role_arn", Type::String, "The role.").checked(check_role_arn),
        ],
    );
    let block = Block::new(
        "Software that EKS installs in a cluster.",
        cluster_child::attributes(attributes),
    )
    .nest(Nested::once("namespace_config", namespace).when_omitted(Omitted::Kept))
    .nest(Nested::new(ASSOCIATIONS, Nesting::Set, association))
    .nest(timeouts::block(&[CREATE, UPDATE, DELETE]));
    Schema {
        version: 0,
        block,
        lenient: true,
    }
}
