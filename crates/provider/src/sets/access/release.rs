//! Destroys an access set: deletes its entries, except those that the cluster cannot do without.

use std::collections::BTreeSet;

use analysis::{AdministratorFacts, Administrators, needs_aws_auth};
use aws::READ_AFTER_WRITE_LAG;
use model::{AwsAuth, Phase, Principal};
use tfplugin::{Diagnostic, Diagnostics};

use super::apply::Run;
use super::change::Observed;
use super::next_step::{ReasonToStay, leave_behind};
use super::removal::Grounds;
use crate::lifecycle::Result;
use crate::sets::leaving::{Attempt, Restarts};
use crate::sets::words::bullets;

impl Run<'_> {
    pub async fn release(&self, diagnostics: &mut Diagnostics) -> Result<()> {
        let change = &self.change;
        let _one_set_at_a_time = self.shared.clusters.lock(&change.target()).await;
        let mut last_applied = self.last_applied.as_ref();
        let mut restarts = Restarts::default();
        let mut has_waited: bool = false;
        loop {
            let Some(mut observed) = change
                .observe_current(&self.shared.writes, last_applied.take())
                .await?
            else {
                return Ok(());
            };
            self.hand_over(&mut observed);
            let stops_sharing: bool = observed.tells_another_set(&change.set);
            match self.release_once(observed, diagnostics).await {
                // The owner of a shared entry may be handing it to this set at this moment.
                Ok(Attempt::Done) if stops_sharing && !has_waited => {
                    change.aws.pause(READ_AFTER_WRITE_LAG).await?;
                    has_waited = true;
                }
                Ok(Attempt::Done) => return Ok(()),
                Ok(Attempt::OutOfDate) => restarts.count()?,
                Err(failure) => self.wait_after_collision(failure, &mut restarts).await?,
            }
        }
    }

    async fn release_once(
        &self,
        mut observed: Observed,
        diagnostics: &mut Diagnostics,
    ) -> Result<Attempt> {
        let change = &self.change;
        let mut aws_auth = AwsAuth::default();
        if needs_aws_auth(&observed.access, &observed.changes) {
            let read = change.read_aws_auth(&observed.cluster).await?;
            aws_auth = read.aws_auth().cloned().unwrap_or_default();
        }
        let facts: AdministratorFacts = self.facts_for_release(&observed, &aws_auth).await?;
        let grounds = Grounds {
            aws_auth: &aws_auth,
            facts: &facts,
        };
        let administrator: Option<Principal> =
            self.one_of(grounds.administrators(&observed).last()).await;
        let left: Vec<(Principal, ReasonToStay)> = leave_behind(
            &change.set.identity,
            &observed.access,
            &mut observed.changes,
            administrator.as_ref(),
        );

        let phase = |phase: Phase| {
            observed
                .changes
                .phases
                .get(&phase)
                .map_or(&[][..], Vec::as_slice)
        };
        let writer = self.writer();
        writer.write(phase(Phase::Grant)).await?;
        let attempt: Attempt = writer
            .write_removals(phase(Phase::Delete), &observed, &grounds, &BTreeSet::new())
            .await?;
        if attempt == Attempt::Done && !left.is_empty() {
            self.report(&left, &observed, diagnostics);
        }
        Ok(attempt)
    }

    /// The same destroy may be deleting the bindings, so RBAC counts only if nothing else makes an administrator.
    async fn facts_for_release(
        &self,
        observed: &Observed,
        aws_auth: &AwsAuth,
    ) -> Result<AdministratorFacts> {
        let mut facts = AdministratorFacts::default();
        if (Administrators::of(&observed.access, &observed.changes, aws_auth, &facts))
            .has_any_today()
        {
            facts.unconfirmed = (self
                .change
                .unconfirmed_administrators(observed, aws_auth, &facts))
            .await?;
            return Ok(facts);
        }
        Ok(self.change.administrator_facts(observed, aws_auth).await?)
    }

    /// The caller is preferred, because it may need the cluster for the rest of the destroy.
    async fn one_of(&self, mut administrators: Vec<Principal>) -> Option<Principal> {
        if administrators.len() > 1
            && let Ok(Some(caller)) = self.change.aws.caller().await
        {
            administrators.sort_by_key(|administrator| administrator.key() != caller.key());
        }
        administrators.into_iter().next()
    }

    fn report(
        &self,
        left: &[(Principal, ReasonToStay)],
        observed: &Observed,
        diagnostics: &mut Diagnostics,
    ) {
        let cluster: &str = self.change.cluster;
        let entries: String = bullets(
            left.iter()
                .map(|(principal, reason)| format!("{principal}: {reason}")),
        );
        tracing::info!(
            "cluster {cluster:?} needs these access entries, so they were not deleted:{entries}"
        );
        // Every destroy of a whole cluster comes here, once its nodes have gone.
        let mut reasons = left.iter().map(|(_, reason)| reason);
        if observed.access.node_roles.is_empty()
            && reasons.all(|it| *it == ReasonToStay::LastAdministrator)
        {
            return;
        }
        diagnostics.push(Diagnostic::warning(
            format!("Access entries were left on cluster {cluster:?}"),
            format!("The cluster still needs these access entries, so eksward did not delete them:{entries}\n\nEKS deletes the entries when the cluster is deleted."),
        ));
    }
}
