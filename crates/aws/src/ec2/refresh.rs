//! Batched reads for Terraform's refresh. They may be seconds old, so never use one to decide on a write.

use std::collections::BTreeSet;

use model::{RuleSet, SecurityGroupId};

use super::types::{GroupState, SecurityGroup};
use crate::{Aws, Result};

impl Aws {
    /// [`Aws::find_group`], in a request shared with other resources.
    pub async fn refresh_group(&self, id: &SecurityGroupId) -> Result<Option<SecurityGroup>> {
        if self.refresh.is_over() {
            return self.find_group(id).await;
        }
        let fetch = |ids: BTreeSet<SecurityGroupId>| async move {
            Ok(self
                .find_groups(&ids)
                .await?
                .into_iter()
                .map(|group| (group.id.clone(), group))
                .collect())
        };
        let group = self.refresh.groups.get(id, fetch).await?;
        // Terraform refreshes the group's rule sets next, often one at a time, so they would not batch.
        // It first decodes their state, which hides the time that this request takes.
        if group.as_ref().is_some_and(|group| !group.rules.is_empty()) {
            self.refresh.rules.prefetch(id.clone());
            let aws: Aws = self.clone();
            tokio::spawn(async move {
                let aws: &Aws = &aws;
                let fetch = |ids| async move { aws.rules_by_group(&ids).await };
                aws.refresh.rules.read_ahead(fetch).await;
            });
        }
        Ok(group)
    }

    /// [`Aws::observe_group`], in a request shared with other resources.
    pub async fn refresh_rules(
        &self,
        id: &SecurityGroupId,
        set: &RuleSet,
    ) -> Result<Option<GroupState>> {
        if self.refresh.is_over() {
            return self.observe_group(id, set).await;
        }
        let rules = self
            .refresh
            .rules
            .get(id, |ids| async move { self.rules_by_group(&ids).await })
            .await?;
        self.group_state(id, set, rules.unwrap_or_default()).await
    }
}
