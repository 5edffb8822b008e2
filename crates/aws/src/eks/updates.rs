//! Waits for an update of a cluster, node group or add-on, by its id.

use aws_sdk_eks::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_eks::operation::describe_update::builders::DescribeUpdateFluentBuilder;
use aws_sdk_eks::types::{Update, UpdateStatus};

use super::progress::{Progress, issue_line};
use crate::{Aws, Deadline, Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct UpdateTarget<'a> {
    pub cluster: &'a str,
    pub node_group: Option<&'a str>,
}

impl Aws {
    /// As [`Aws::eks_write`], for an update of a node group. It waits for a node group that is being
    /// created or updated, and fails at once for one that waiting would not make ACTIVE.
    pub async fn start_node_group_update<T, E, F>(
        &self,
        operation: &str,
        (cluster, name): (&str, &str),
        deadline: Deadline,
        send: impl Fn() -> F,
    ) -> Result<T>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = std::result::Result<T, SdkError<E>>>,
    {
        let attempt = || async {
            let error = match self.eks_write(operation, deadline, &send).await {
                Err(error) if error.is_about_inactive_node_group() => error,
                outcome => return outcome,
            };
            let group = self.find_node_group(cluster, name).await?;
            match group.as_ref().and_then(Progress::stage) {
                None | Some("ACTIVE" | "CREATING" | "UPDATING") => Err(error),
                Some(status) => Err(Error::Failed(format!(
                    "{error}\nThe node group's status is {status}, so EKS will not update it. \
                     Replace the node group, or fix its health issues and wait until it is ACTIVE."
                ))),
            }
        };
        Box::pin(self.retry_while(deadline, Error::is_about_inactive_node_group, attempt)).await
    }

    /// Polls the update and not the cluster. The cluster's status changes late, and is ACTIVE again after a
    /// failed update too.
    pub async fn wait_for_update(
        &self,
        target: UpdateTarget<'_>,
        update: Option<Update>,
        deadline: Deadline,
    ) -> Result<()> {
        let request = self.eks.describe_update().name(target.cluster);
        self.follow_update(
            request.set_nodegroup_name(target.node_group.map(str::to_owned)),
            update,
            deadline,
        )
        .await
    }

    pub async fn wait_for_addon_update(
        &self,
        cluster: &str,
        addon: &str,
        update: Option<Update>,
        deadline: Deadline,
    ) -> Result<()> {
        self.follow_update(
            self.eks.describe_update().name(cluster).addon_name(addon),
            update,
            deadline,
        )
        .await
    }

    async fn follow_update(
        &self,
        request: DescribeUpdateFluentBuilder,
        update: Option<Update>,
        deadline: Deadline,
    ) -> Result<()> {
        let update = update.unwrap_or_else(|| Update::builder().build());
        let id = update
            .id()
            .ok_or_else(|| Error::unreadable("the update", "it has no id"))?;
        let what = format!(
            "{} {id}",
            update.r#type().map_or("update", |kind| kind.as_str())
        );
        let request = request.update_id(id);
        let poll = || async {
            let update = self
                .eks_call("DescribeUpdate", || request.clone().send())
                .await?
                .update;
            let Some(update) = update else {
                return Ok(None);
            };
            match update.status() {
                Some(UpdateStatus::Successful) => Ok(Some(())),
                Some(status @ (UpdateStatus::Failed | UpdateStatus::Cancelled)) => {
                    let errors = update.errors().iter();
                    let errors = errors.map(|detail| {
                        issue_line(
                            detail.error_code().map(|code| code.as_str()),
                            detail.error_message(),
                            detail.resource_ids(),
                        )
                    });
                    Err(Error::Failed(format!(
                        "{what} ended as {status}.{}",
                        errors.collect::<String>()
                    )))
                }
                _ => Ok(None),
            }
        };
        self.wait_for(&what, deadline, poll).await
    }
}
