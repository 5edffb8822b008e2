//! The provider block.

use aws::{AssumeRole, CancellationToken, Endpoints, Session, Settings, SharedHttpConnector};
use std::sync::atomic::AtomicBool;
use tfplugin::{Attribute, Block, Diagnostic, Diagnostics, Nested, Nesting, Type, Value};

use crate::attributes::{check_region, check_role_arn, strings};
use crate::tags::{self, TagPolicy};
use crate::timeouts::{check_duration, parse_duration};

pub fn schema() -> Block {
    let string = |name: &'static str, description: &'static str| {
        Attribute::optional(name, Type::String, description)
    };
    let accounts = |name: &'static str, about: &'static str| {
        Attribute::optional(name, strings(), about).checked(check_account)
    };
    let assume_role = Block::new(
        "An IAM role to assume. With several blocks, the roles are assumed in order, each with the credentials of the previous role.",
        [
            string(
                "role_arn",
                "The ARN of the role. If this is null or empty, the block is ignored.",
            )
            .checked(|arn| {
                if arn.is_empty() {
                    Ok(())
                } else {
                    check_role_arn(arn)
                }
            }),
            string("session_name", "The session's name. Default `eksward`.")
                .checked(check_length::<64>),
            string(
                "external_id",
                "The external id that the role's trust policy asks for.",
            )
            .checked(check_length::<1224>),
            string("duration", "How long the session lasts, such as `1h`.").checked(check_duration),
            string(
                "policy",
                "A JSON policy that restricts the session's permissions.",
            ),
            Attribute::optional(
                "policy_arns",
                strings(),
                "The ARNs of managed policies that restrict the session's permissions.",
            ),
            string("source_identity", "The source identity of the session.")
                .checked(check_length::<64>),
            Attribute::optional("tags", Type::map(Type::String), "Session tags."),
            Attribute::optional(
                "transitive_tag_keys",
                strings(),
                "The keys of the session tags that are passed on to roles assumed later.",
            ),
        ],
    );
    let default_tags = Block::new(
        "Tags for everything that the provider creates. A resource's own tags override these \
         tags. Security group rules get these tags only when the rules are created.",
        [Attribute::optional(
            "tags",
            Type::map(Type::String),
            "The tags.",
        )],
    );
    let ignore_tags = Block::new(
        "Tags that are managed outside this configuration. The provider never shows, changes or removes them.",
        [
            Attribute::optional("keys", strings(), "The exact tag keys to ignore."),
            Attribute::optional(
                "key_prefixes",
                strings(),
                "The prefixes of the tag keys to ignore.",
            ),
        ],
    );
    let endpoints = Block::new(
        "Custom URLs for AWS services. These URLs override `AWS_ENDPOINT_URL_<SERVICE>` and `AWS_ENDPOINT_URL`.",
        [
            string("ec2", "The URL of EC2."),
            string("eks", "The URL of EKS."),
            string("iam", "The URL of IAM."),
            string("sts", "The URL of STS."),
        ],
    );
    Block::new(
        "Creates EKS clusters, and manages their security groups and access entries. Credentials come from the standard AWS credential chain.",
        [
            string("region", "The region. Default: `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile's region.")
                .checked(check_region),
            string(
                "profile",
                "A profile of the shared AWS configuration. A profile that is set here overrides access keys in the environment.",
            ),
            string("access_key", "An access key id, to use instead of the standard credential chain."),
            string("secret_key", "The secret of `access_key`.").sensitive(),
            string("token", "The session token of `access_key`.").sensitive(),
            accounts("allowed_account_ids", "The provider refuses to run in any other account."),
            accounts("forbidden_account_ids", "The provider refuses to run in these accounts."),
            Attribute::optional(
                "max_retries",
                Type::Number,
                "How many times a throttled or failed request is retried. Default 25.",
            )
            .within(0..=i32::MAX),
            Attribute::optional("use_fips_endpoint", Type::Bool, "Use FIPS endpoints."),
            Attribute::optional("use_dualstack_endpoint", Type::Bool, "Use dual-stack endpoints."),
        ],
    )
    .nest(Nested::new("assume_role", Nesting::List, assume_role))
    .nest(Nested::once("default_tags", default_tags))
    .nest(Nested::once("endpoints", endpoints))
    .nest(Nested::once("ignore_tags", ignore_tags))
}

/// An empty string counts as not set.
fn check_length<const LONGEST: usize>(text: &str) -> Result<(), String> {
    match text.chars().count() {
        count if count == 1 || count > LONGEST => Err(format!(
            "The length of the value is {count}. STS accepts 2 to {LONGEST} characters."
        )),
        _ => Ok(()),
    }
}

fn check_account(id: &str) -> Result<(), String> {
    if model::is_account_id(id) {
        Ok(())
    } else {
        Err(format!(
            "{id:?} is not an account id. Use the 12-digit id, in quotes."
        ))
    }
}

pub fn validate(config: &Value, diagnostics: &mut Diagnostics) {
    for (given, needed) in [
        ("access_key", "secret_key"),
        ("secret_key", "access_key"),
        ("token", "access_key"),
    ] {
        if setting(config, given).is_some() && config.get(needed).is_null() {
            diagnostics.push(Diagnostic::invalid(
                given,
                format!("{given} also needs {needed}. Set {needed}, or remove {given}."),
            ));
        }
    }
    tags::validate(config, "default_tags.tags", diagnostics);
}

/// Modules often pass an empty string for "not set".
fn setting(config: &Value, path: &str) -> Option<String> {
    config.at(path).to_text().filter(|text| !text.is_empty())
}

fn settings(config: &Value, http_client: Option<SharedHttpConnector>) -> Settings {
    let role = |block: &Value| {
        Some(AssumeRole {
            role_arn: setting(block, "role_arn")?,
            session_name: setting(block, "session_name"),
            external_id: setting(block, "external_id"),
            duration: block.get("duration").as_str().and_then(parse_duration),
            policy: setting(block, "policy"),
            policy_arns: block.get("policy_arns").to_strings(),
            source_identity: setting(block, "source_identity"),
            tags: block.get("tags").to_string_map(),
            transitive_tag_keys: block.get("transitive_tag_keys").to_strings(),
        })
    };
    Settings {
        region: setting(config, "region"),
        profile: setting(config, "profile"),
        access_key: setting(config, "access_key"),
        secret_key: setting(config, "secret_key"),
        token: setting(config, "token"),
        assume_roles: config
            .get("assume_role")
            .as_items()
            .unwrap_or_default()
            .iter()
            .filter_map(role)
            .collect(),
        endpoints: Endpoints {
            ec2: setting(config, "endpoints.ec2"),
            eks: setting(config, "endpoints.eks"),
            iam: setting(config, "endpoints.iam"),
            sts: setting(config, "endpoints.sts"),
        },
        max_retries: config
            .get("max_retries")
            .as_i32()
            .and_then(|count| count.try_into().ok()),
        fails_fast: false,
        use_fips: config.get("use_fips_endpoint").as_bool(),
        use_dual_stack: config.get("use_dualstack_endpoint").as_bool(),
        http_client,
    }
}

/// The provider once its block has been read.
pub struct Configured {
    /// The error is the name of a setting that is not known until apply. Guessing its value could
    /// mean using the wrong account.
    session: Result<Session, String>,
    pub tags: TagPolicy,
    /// Terraform refreshes only while it makes a plan, and starts the provider anew for the apply.
    pub has_refreshed: AtomicBool,
}

impl Configured {
    pub async fn new(
        config: &Value,
        http_client: Option<SharedHttpConnector>,
        stop: CancellationToken,
    ) -> Result<Self, Diagnostic> {
        let tags = TagPolicy::new(config);
        let mut entries = config.as_entries().into_iter().flatten();
        if let Some((name, _)) =
            entries.find(|(name, value)| *name != "default_tags" && !value.is_wholly_known())
        {
            return Ok(Self {
                session: Err(name.clone()),
                tags,
                has_refreshed: AtomicBool::new(false),
            });
        }
        let failed = |error: aws::Error| {
            Diagnostic::error("Cannot configure the provider", error.to_string())
        };
        let session = Session::new(settings(config, http_client), stop)
            .await
            .map_err(failed)?;

        let listed = |name: &str| config.get(name).to_strings().unwrap_or_default();
        let (allowed, forbidden) = (
            listed("allowed_account_ids"),
            listed("forbidden_account_ids"),
        );
        if !allowed.is_empty() || !forbidden.is_empty() {
            let account = session.account_id().await.map_err(failed)?;
            let wrong = |list: &str, verb: &str| {
                let detail = format!(
                    "The credentials belong to account {account}, which {list} {verb}. Use other credentials, or change the list."
                );
                Err(Diagnostic::error("Wrong AWS account", detail).at(list))
            };
            if forbidden.contains(&account) {
                return wrong("forbidden_account_ids", "lists");
            }
            if !allowed.is_empty() && !allowed.contains(&account) {
                return wrong("allowed_account_ids", "does not list");
            }
        }
        Ok(Self {
            session: Ok(session),
            tags,
            has_refreshed: AtomicBool::new(false),
        })
    }

    /// As after an empty provider block, but with a session that the caller has made.
    pub fn with_session(session: Session) -> Self {
        Self {
            session: Ok(session),
            tags: TagPolicy::new(&Value::Null),
            has_refreshed: AtomicBool::new(false),
        }
    }

    pub fn session(&self) -> aws::Result<&Session> {
        self.session.as_ref().map_err(|name| {
            aws::Error::Settings(format!(
                "The provider's `{name}` is not known until apply, so the provider cannot call \
                 AWS yet. First use -target to apply the resources that `{name}` depends on."
            ))
        })
    }

    pub fn region(&self) -> Value {
        self.session
            .as_ref()
            .map_or(Value::Unknown, |session| session.region().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_external_id_that_sts_would_refuse_is_refused_first() {
        let is_refused = |id: &str| {
            let mut diagnostics = Diagnostics::default();
            let config =
                Value::object([("assume_role", Value::block([("external_id", id.into())]))]);
            schema().validate(&config, &mut diagnostics);
            diagnostics.has_errors()
        };
        assert_eq!(
            ["", "x", "xy", &"x".repeat(1225)].map(is_refused),
            [false, true, false, true]
        );
    }
}
