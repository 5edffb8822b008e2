//! Waits for the objects that EKS creates and deletes asynchronously, and reports their health issues.

use std::time::Duration;

use aws_sdk_eks::types::{Addon, Cluster, FargateProfile, Nodegroup, OidcIdentityProviderConfig};

use crate::{Aws, Deadline, Error, Result};

/// How long a new object may be missing from reads.
const NEW_OBJECT_LAG: Duration = Duration::from_secs(60);

/// An EKS object that has a status to wait on.
pub trait Progress {
    /// What messages call the object.
    const NOUN: &str;
    /// Whether a new object can go from DEGRADED to ACTIVE, so that a wait should go on.
    const RECOVERS: bool = false;

    /// Its status as EKS spells it, such as `ACTIVE`.
    fn stage(&self) -> Option<&str>;

    /// Its health issues, each on a new line.
    fn issues(&self) -> String {
        String::new()
    }
}

pub(super) fn issue_line(
    code: Option<&str>,
    message: Option<&str>,
    resources: &[String],
) -> String {
    let about = if resources.is_empty() {
        String::new()
    } else {
        format!(" ({})", resources.join(", "))
    };
    format!(
        "\n- {}: {}{about}",
        code.unwrap_or("Unknown"),
        message.unwrap_or("no reason given")
    )
}

/// The SDK gives each kind of object its own types, of the same shape.
macro_rules! stage_and_issues {
    () => {
        fn stage(&self) -> Option<&str> {
            self.status().map(|status| status.as_str())
        }

        fn issues(&self) -> String {
            let issues = self.health().into_iter().flat_map(|health| health.issues());
            issues
                .map(|issue| {
                    issue_line(
                        issue.code().map(|code| code.as_str()),
                        issue.message(),
                        issue.resource_ids(),
                    )
                })
                .collect()
        }
    };
}

impl Progress for Cluster {
    const NOUN: &str = "cluster";
    stage_and_issues!();
}

impl Progress for Nodegroup {
    const NOUN: &str = "node group";
    stage_and_issues!();
}

impl Progress for FargateProfile {
    const NOUN: &str = "Fargate profile";
    stage_and_issues!();
}

impl Progress for Addon {
    const NOUN: &str = "add-on";
    const RECOVERS: bool = true;
    stage_and_issues!();
}

impl Progress for OidcIdentityProviderConfig {
    const NOUN: &str = "identity provider config";

    fn stage(&self) -> Option<&str> {
        self.status().map(|status| status.as_str())
    }
}

impl Aws {
    pub async fn until_active<T: Progress, F>(
        &self,
        deadline: Deadline,
        find: impl Fn() -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let lag = Deadline::after(NEW_OBJECT_LAG);
        let poll = || async {
            let Some(object) = find().await? else {
                let gone = || {
                    Error::Failed(format!(
                        "The {} no longer exists. Plan again to create a new one.",
                        T::NOUN
                    ))
                };
                return if lag.has_passed() {
                    Err(gone())
                } else {
                    Ok(None)
                };
            };
            match object.stage() {
                Some("ACTIVE" | "UPDATING") => Ok(Some(object)),
                None | Some("CREATING" | "PENDING") => Ok(None),
                Some("DEGRADED") if T::RECOVERS => Ok(None),
                Some(status) => Err(Error::Failed(format!("Its status is {status}."))),
            }
        };
        Box::pin(self.wait_for(&format!("the {} to become ACTIVE", T::NOUN), deadline, poll)).await
    }

    /// Waits until the object is not UPDATING, as it may be after an interrupted run. Returns `None` if it
    /// does not exist.
    pub async fn until_idle<T: Progress, F>(
        &self,
        deadline: Deadline,
        find: impl Fn() -> F,
    ) -> Result<Option<T>>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let poll = || async {
            let object: Option<T> = find().await?;
            if object.as_ref().and_then(T::stage) == Some("UPDATING") {
                return Ok(None);
            }
            Ok(Some(object))
        };
        Box::pin(self.wait_for(
            &format!("an earlier update of the {}", T::NOUN),
            deadline,
            poll,
        ))
        .await
    }

    pub async fn until_gone<T: Progress, F>(
        &self,
        deadline: Deadline,
        find: impl Fn() -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let poll = || async {
            match find().await? {
                Some(object) if object.stage() == Some("DELETE_FAILED") => {
                    Err(Error::Failed("Its status is DELETE_FAILED.".to_owned()))
                }
                object => Ok(object.is_none().then_some(())),
            }
        };
        Box::pin(self.wait_for(&format!("the {} to be deleted", T::NOUN), deadline, poll)).await
    }

    /// Adds the object's health issues to a failed wait.
    pub async fn with_issues<R, T: Progress, F>(
        &self,
        outcome: Result<R>,
        find: impl Fn() -> F,
    ) -> Result<R>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        if let Err(error @ (Error::Failed(_) | Error::TimedOut { .. })) = &outcome
            && let Ok(Some(object)) = find().await
            && let issues = object.issues()
            && !issues.is_empty()
        {
            return Err(Error::Failed(format!("{error}\n\nEKS reports:{issues}")));
        }
        outcome
    }
}
