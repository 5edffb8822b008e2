//! Asks STS whose credentials these are.

use futures_util::future::BoxFuture;
use model::Principal;

use crate::client::regional::CallerIdentity;
use crate::client::retry::Retries;
use crate::{Aws, Error, Result};

impl Aws {
    /// The role or user that the credentials are for. STS does not give a role's path.
    pub async fn caller(&self) -> Result<Option<Principal>> {
        let arn = &self.caller_identity().await?.arn;
        let role = arn.split_once(":assumed-role/").and_then(|(start, rest)| {
            Some(format!(
                "{}:role/{}",
                start.replacen(":sts:", ":iam:", 1),
                rest.split('/').next()?
            ))
        });
        Ok(Principal::parse_caller(role.as_ref().unwrap_or(arn)).ok())
    }

    /// Calls STS the first time, and remembers the answer.
    pub(crate) fn caller_identity(&self) -> BoxFuture<'_, Result<&CallerIdentity>> {
        self.caller_identity_under(&self.retries)
    }

    pub(super) fn caller_identity_under<'a>(
        &'a self,
        retries: &'a Retries,
    ) -> BoxFuture<'a, Result<&'a CallerIdentity>> {
        const ACTION: &str = "sts:GetCallerIdentity";
        let ask = move || async move {
            let request = self.sts.get_caller_identity();
            let send = || async {
                request
                    .clone()
                    .send()
                    .await
                    .map_err(|error| Error::from_sdk(ACTION, error))
            };
            let reply = retries.run(ACTION, send).await?;
            reply
                .account
                .zip(reply.arn)
                .map(|(account, arn)| CallerIdentity { account, arn })
                .ok_or_else(|| Error::unreadable(ACTION, "it contains no caller identity"))
        };
        Box::pin(self.caller.get_or_try_init(ask))
    }
}
