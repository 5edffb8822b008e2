//! Runs the steps that change a cluster's authentication mode and access entries.

use std::time::Duration;

use aws_sdk_eks::types::{AccessScope, AccessScopeType, UpdateAccessConfigRequest};
use model::{
    AccessEntry, AccessStep, AuthMode, EntryType, Principal, SET_TAG, Scope, TagChange, Tags,
    cluster_admin_policy,
};

use super::access_entries::ENTRY_LAG;
use super::call::request_token;
use super::updates::UpdateTarget;
use crate::{Aws, Deadline, Error, Result};

impl Error {
    /// Whether a write failed because the entries are not as the last read showed them.
    pub fn is_stale_view_of_entries(&self) -> bool {
        (self.is("ResourceInUseException") && self.says("access entry"))
            || (self.is_absent_from_eks() && !self.says("policyArn"))
            // The calls that change tags have a code of their own for a missing object.
            || self.is("NotFoundException")
    }
}

impl Aws {
    /// `new_entry_tags` go on an entry that the step creates. Removing what is already gone succeeds.
    pub async fn run_access_step(
        &self,
        cluster: &str,
        step: &AccessStep,
        new_entry_tags: &Tags,
        deadline: Deadline,
    ) -> Result<()> {
        self.check_not_stopped()?;
        match step {
            AccessStep::RaiseMode(mode) => self.raise_mode(cluster, *mode, deadline).await,
            AccessStep::Create(entry) => {
                self.create_entry(cluster, entry, new_entry_tags, deadline)
                    .await
            }
            AccessStep::Recreate { old, new } => {
                self.uninterruptible()
                    .recreate_entry(cluster, old, new, new_entry_tags, deadline)
                    .await
            }
            AccessStep::Tag {
                entry_arn, change, ..
            } => self.tag_entry(entry_arn, change).await,
            AccessStep::Associate {
                principal,
                policy,
                scope,
            } => {
                self.associate(cluster, principal, policy, scope, deadline)
                    .await
            }
            AccessStep::Update(entry) => {
                let request = self
                    .eks
                    .update_access_entry()
                    .cluster_name(cluster)
                    .principal_arn(entry.principal.arn());
                let request = request
                    .set_username(custom_user_name(entry))
                    .set_kubernetes_groups(Some(entry.groups.iter().cloned().collect()));
                let request = request.client_request_token(request_token());
                self.eks_write("UpdateAccessEntry", deadline, || request.clone().send())
                    .await
                    .map(drop)
            }
            AccessStep::Disassociate { principal, policy } => {
                let request = self
                    .eks
                    .disassociate_access_policy()
                    .cluster_name(cluster)
                    .principal_arn(principal.arn())
                    .policy_arn(policy);
                ignore_absent(
                    self.eks_write("DisassociateAccessPolicy", deadline, || {
                        request.clone().send()
                    })
                    .await,
                )
            }
            AccessStep::Delete(principal) => self.delete_entry(cluster, principal, deadline).await,
        }
    }

    /// A policy written for version 0.1 does not allow removing tags from entries. They are then emptied.
    pub async fn tag_entry(&self, arn: &str, change: &TagChange) -> Result<()> {
        match self.tag_eks(arn, &change.set, &change.remove).await {
            Err(error) if error.is_denied() && !change.remove.is_empty() => {
                self.tag_eks(arn, &change.with_removed_tags_emptied(), &[])
                    .await
            }
            outcome => outcome,
        }
    }

    async fn raise_mode(&self, cluster: &str, mode: AuthMode, deadline: Deadline) -> Result<()> {
        let config = UpdateAccessConfigRequest::builder()
            .authentication_mode(mode.name().into())
            .build();
        let request = self
            .eks
            .update_cluster_config()
            .name(cluster)
            .access_config(config)
            .client_request_token(request_token());
        match self
            .eks_write("UpdateClusterConfig", deadline, || request.clone().send())
            .await
        {
            // An earlier run started the same change, and it finished while this request was being retried.
            Err(error)
                if [mode, AuthMode::Api]
                    .iter()
                    .any(|now| error.says(&format!("from {now} to {mode}"))) =>
            {
                Ok(())
            }
            started => {
                self.wait_for_update(
                    UpdateTarget {
                        cluster,
                        node_group: None,
                    },
                    started?.update,
                    deadline,
                )
                .await
            }
        }
    }

    /// Deletes the entry and creates the new one. If that fails, it restores the old entry, unless the old
    /// one's principal is gone or its type is unknown to this version.
    async fn recreate_entry(
        &self,
        cluster: &str,
        principal: &Principal,
        new: &AccessEntry,
        tags: &Tags,
        deadline: Deadline,
    ) -> Result<()> {
        let old = match self.find_access_entry(cluster, principal.arn()).await? {
            Some(old)
                if old.entry.kind != EntryType::Unknown
                    && self.is_dead(&old).await? != Some(true) =>
            {
                Some(old)
            }
            _ => None,
        };
        self.delete_entry(cluster, principal, deadline).await?;
        let created = self.create_entry(cluster, new, tags, deadline).await;
        let (Err(error), Some(old)) = (&created, &old) else {
            return created;
        };
        let outcome = match self
            .create_entry(cluster, &old.as_declared(), &old.tags, deadline)
            .await
        {
            Ok(()) => format!(
                "The previous {} access entry of {principal} was restored.",
                old.entry.kind
            ),
            Err(second_error) => format!(
                "{principal} now has no access entry, because restoring the previous entry also failed: {second_error}"
            ),
        };
        Err(Error::Failed(format!("{error}\n{outcome}")))
    }

    /// Creates the entry and associates its policies. A new entry overrides its aws-auth mapping at once, so
    /// it must not be left without them. An interrupt therefore waits for the associations, and if one
    /// fails the entry is deleted, which puts the mapping back in force.
    async fn create_entry(
        &self,
        cluster: &str,
        entry: &AccessEntry,
        tags: &Tags,
        deadline: Deadline,
    ) -> Result<()> {
        let (aws, principal) = (self.uninterruptible(), &entry.principal);
        let request = self
            .eks
            .create_access_entry()
            .cluster_name(cluster)
            .principal_arn(principal.arn())
            .r#type(entry.kind.name())
            .set_username(custom_user_name(entry))
            .set_kubernetes_groups(
                (!entry.groups.is_empty()).then(|| entry.groups.iter().cloned().collect()),
            )
            .set_tags((!tags.is_empty()).then(|| tags.clone().into_iter().collect()))
            .client_request_token(request_token());
        if let Err(error) = aws
            .eks_write("CreateAccessEntry", deadline, || request.clone().send())
            .await
        {
            // The entry may exist even so, if a reply was lost. After a transient error it may take time to
            // show. After a refusal, one read is enough.
            let lookup_deadline = deadline.at_most(if error.is_transient() {
                ENTRY_LAG
            } else {
                Duration::ZERO
            });
            match aws
                .wait_for("the entry", lookup_deadline, || {
                    aws.find_access_entry(cluster, principal.arn())
                })
                .await
            {
                Ok(live)
                    if live.tags.get(SET_TAG) == tags.get(SET_TAG)
                        && live.entry.policies.is_empty() => {}
                Ok(_) | Err(Error::TimedOut { .. }) => return Err(error),
                Err(_) => {
                    return Err(Error::Failed(format!(
                        "{error}\nThe access entry of {principal} may exist without its policies. Apply again now."
                    )));
                }
            }
        }
        let admin = cluster_admin_policy(principal.partition());
        let mut policies: Vec<(&String, &Scope)> = entry.policies.iter().collect();
        // The admin policy goes first, to keep the time without an administrator short.
        policies.sort_by_key(|(policy, _)| **policy != admin);
        for (policy, scope) in policies {
            let not_visible_yet = |error: &Error| error.is_absent_from_eks();
            let associate = || aws.associate(cluster, principal, policy, scope, deadline);
            if let Err(error) = aws
                .retry_while(deadline.at_most(ENTRY_LAG), not_visible_yet, associate)
                .await
            {
                let outcome = match aws.delete_entry(cluster, principal, deadline).await {
                    Ok(()) => format!(
                        "eksward deleted the new access entry of {principal} again. If this principal has an aws-auth mapping, that mapping is back in effect."
                    ),
                    Err(second_error) => format!(
                        "The new access entry of {principal} lacks its policies, and overrides \
                         any aws-auth mapping for this principal. Apply again now. eksward tried \
                         to delete the entry, but that also failed: {second_error}"
                    ),
                };
                return Err(Error::Failed(format!("{error}\n{outcome}")));
            }
        }
        Ok(())
    }

    async fn associate(
        &self,
        cluster: &str,
        principal: &Principal,
        policy: &str,
        scope: &Scope,
        deadline: Deadline,
    ) -> Result<()> {
        let scope = match scope {
            Scope::Cluster => AccessScope::builder().r#type(AccessScopeType::Cluster),
            Scope::Namespaces(names) => AccessScope::builder()
                .r#type(AccessScopeType::Namespace)
                .set_namespaces(Some(names.iter().cloned().collect())),
        };
        let request = self
            .eks
            .associate_access_policy()
            .cluster_name(cluster)
            .principal_arn(principal.arn());
        let request = request.policy_arn(policy).access_scope(scope.build());
        self.eks_write("AssociateAccessPolicy", deadline, || request.clone().send())
            .await
            .map(drop)
    }

    async fn delete_entry(
        &self,
        cluster: &str,
        principal: &Principal,
        deadline: Deadline,
    ) -> Result<()> {
        let request = self
            .eks
            .delete_access_entry()
            .cluster_name(cluster)
            .principal_arn(principal.arn());
        ignore_absent(
            self.eks_write("DeleteAccessEntry", deadline, || request.clone().send())
                .await,
        )
    }
}

/// The entry's username, unless it is the one that EKS generates. That one is left out of requests.
fn custom_user_name(entry: &AccessEntry) -> Option<String> {
    let generated = AccessEntry::new(entry.principal.clone(), entry.kind).effective_user_name();
    entry.user_name.clone().filter(|name| *name != generated)
}

fn ignore_absent<T>(outcome: Result<T>) -> Result<()> {
    match outcome {
        Err(error) if !error.is_absent_from_eks() => Err(error),
        _ => Ok(()),
    }
}
