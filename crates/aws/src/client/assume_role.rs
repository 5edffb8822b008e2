//! Credentials from a role that is assumed with other credentials.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sdk_sts::types::{PolicyDescriptorType, Tag};
use futures_util::future::BoxFuture;

use super::credentials::{CredentialCache, CredentialSource};
use super::retry::Retries;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct AssumeRole {
    pub role_arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
    pub duration: Option<Duration>,
    pub policy: Option<String>,
    pub policy_arns: Option<Vec<String>>,
    pub source_identity: Option<String>,
    pub tags: Option<BTreeMap<String, String>>,
    pub transitive_tag_keys: Option<Vec<String>>,
}

#[derive(Debug)]
pub(super) struct RoleCredentials {
    pub role: AssumeRole,
    pub sts: aws_sdk_sts::Client,
    /// The credentials that assume the role.
    pub caller: CredentialCache,
    pub retries: Retries,
}

impl CredentialSource for RoleCredentials {
    fn fetch(&self) -> BoxFuture<'_, Result<Credentials>> {
        Box::pin(async {
            // If the caller has no credentials, the error should say so and not blame the role.
            self.caller.get().await?;
            assume(&self.role, &self.sts, &self.retries)
                .await
                .map_err(|error| {
                    Error::Settings(format!("Cannot assume {}: {error}", self.role.role_arn))
                })
        })
    }
}

async fn assume(
    role: &AssumeRole,
    sts: &aws_sdk_sts::Client,
    retries: &Retries,
) -> Result<Credentials> {
    const ACTION: &str = "sts:AssumeRole";
    let policy = |arn: &String| PolicyDescriptorType::builder().arn(arn).build();
    let tag = |(key, value): (&String, &String)| Tag::builder().key(key).value(value).build().ok();
    let request = sts
        .assume_role()
        .role_arn(&role.role_arn)
        .role_session_name(role.session_name.as_deref().unwrap_or("eksward"))
        .set_external_id(role.external_id.clone())
        .set_duration_seconds(
            role.duration
                .and_then(|duration| duration.as_secs().try_into().ok()),
        )
        .set_policy(role.policy.clone())
        .set_policy_arns(
            role.policy_arns
                .as_ref()
                .map(|arns| arns.iter().map(policy).collect()),
        )
        .set_source_identity(role.source_identity.clone())
        .set_tags(
            role.tags
                .as_ref()
                .map(|tags| tags.iter().filter_map(tag).collect()),
        )
        .set_transitive_tag_keys(role.transitive_tag_keys.clone());
    let send = || async {
        request
            .clone()
            .send()
            .await
            .map_err(|error| Error::from_sdk(ACTION, error))
    };
    let granted = retries.run(ACTION, send).await?.credentials;
    let granted = granted.ok_or_else(|| Error::unreadable(ACTION, "it contains no credentials"))?;
    let expiry = SystemTime::try_from(granted.expiration).ok();
    Ok(Credentials::new(
        granted.access_key_id,
        granted.secret_access_key,
        Some(granted.session_token),
        expiry,
        "assume_role",
    ))
}
