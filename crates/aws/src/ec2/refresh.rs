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
            self.read_rules_ahead(&ids);
            Ok(self
                .find_groups(&ids)
                .await?
                .into_iter()
                .map(|group| (group.id.clone(), group))
                .collect())
        };
        self.refresh.groups.get(id, fetch).await
    }

    /// Terraform refreshes a group's rule sets only after the group, and often one at a time. Asking for
    /// the rules alongside the groups saves those round trips.
    fn read_rules_ahead(&self, ids: &BTreeSet<SecurityGroupId>) {
        for id in ids {
            self.refresh.rules.prefetch(id.clone());
        }
        let aws: Aws = self.clone();
        tokio::spawn(async move {
            let aws: &Aws = &aws;
            let fetch = |ids| async move { aws.rules_by_group(&ids).await };
            aws.refresh.rules.read_ahead(fetch).await;
        });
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
