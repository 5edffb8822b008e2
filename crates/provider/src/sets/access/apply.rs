//! Carries out the steps that `next_step` chooses for an access set.

use std::collections::BTreeSet;
use std::time::Duration;

use analysis::AdministratorFacts;
use aws::{Deadline, Error, READ_AFTER_WRITE_LAG};
use model::{AccessSet, AccessStep, AwsAuth, Phase, PrincipalKey, SetId, Tags};
use tfplugin::Diagnostics;

use super::change::{AccessChange, AwsAuthRead, Observed, RequestedBy};
use super::next_step::{NextStep, Problem, Progress, best_aws_auth, must_read_aws_auth, next_step};
use super::removal::Grounds;
use super::shared_state::SharedState;
use super::writer::Writer;
use super::{guard, plan, preconditions};
use crate::lifecycle::{Failure, Result};
use crate::sets::leaving::{Attempt, Restarts};
use crate::sets::namesake::needs_settled_read;
use crate::sets::words::bullets;

/// How long to wait, before each phase, for EKS or IAM to show a recent change.
const SETTLING_TIME: Duration = Duration::from_secs(30);
const READ_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// One apply of one access set.
pub struct Run<'a> {
    pub change: AccessChange<'a>,
    /// What the previous apply declared for this cluster, if that differs from the new set.
    pub last_applied: Option<AccessSet>,
    pub shared: &'a SharedState,
    pub new_entry_tags: Tags,
    pub deadline: Deadline,
}

impl Run<'_> {
    /// Makes the cluster's mode and entries match the set.
    pub async fn reconcile(mut self) -> Result<()> {
        let _one_set_at_a_time = self.shared.clusters.lock(&self.change.target()).await;
        let observed: Observed = self.first_read().await?;
        let (set, access) = (&self.change.set, &observed.access);
        // An entry that the set only now adopts is not among these, because its former owner may
        // not have seen that yet.
        let is_own = |key: &&PrincipalKey| {
            access
                .entry_of(key)
                .is_none_or(|live| set.owns(live) && live.owner().is_some())
        };
        let own: BTreeSet<PrincipalKey> = set.entries.keys().filter(is_own).cloned().collect();
        let tells_another_set: bool = observed.tells_another_set(set);

        self.converge(observed, &own).await?;
        if tells_another_set {
            // The other set's next run must not act on an older read. What a run of it has done
            // meanwhile is put right, if it shows by then.
            self.change.aws.pause(READ_AFTER_WRITE_LAG).await?;
            let observed: Observed = self.read_cluster(None).await?;
            self.converge(observed, &own).await?;
        }
        Ok(())
    }

    /// Refuses a new set whose name is taken.
    async fn first_read(&self) -> Result<Observed> {
        let (change, identity) = (&self.change, &self.change.set.identity);
        // Only this read is compared with the last apply, since our own writes then depart from it.
        let mut observed: Observed = self.read_cluster(self.last_applied.as_ref()).await?;
        if change.requested_by == RequestedBy::Cluster {
            return Ok(observed);
        }
        if needs_settled_read(
            identity,
            observed.access.entries.iter().map(|live| &live.tags),
        ) {
            change.aws.pause(READ_AFTER_WRITE_LAG).await?;
            observed = self.read_cluster(None).await?;
        }
        if identity.id == SetId::New {
            plan::namesake(change, &observed).refuse_new_set()?;
        }
        Ok(observed)
    }

    /// `own` are the principals whose entries no other run removes.
    async fn converge(
        &mut self,
        mut observed: Observed,
        own: &BTreeSet<PrincipalKey>,
    ) -> Result<()> {
        let mut aws_auth: Option<AwsAuthRead> = None;
        let mut finished: Option<Phase> = None;
        let mut wait_until = Deadline::after(SETTLING_TIME);
        let mut wait_for_creator_until = Deadline::now();
        let mut read_at = Deadline::now();
        let mut restarts = Restarts::default();
        loop {
            if finished == Some(Phase::EnableEntries) {
                self.notice_creator(&mut observed);
            }
            self.hand_over(&mut observed);
            let (change, aws) = (&self.change, &self.change.aws);
            let missing: Vec<String> = match finished {
                None => preconditions::missing_principals(change, &observed).await?,
                Some(_) => Vec::new(),
            };
            let progress = Progress {
                finished,
                lacks_principals: !missing.is_empty(),
                may_wait: !wait_until.has_passed(),
                may_wait_for_creator: read_at.is_before(wait_for_creator_until),
            };
            match next_step(&observed.access, &observed.changes, progress) {
                NextStep::ReadAgain => aws.pause(READ_AGAIN_AFTER).await?,
                NextStep::Fail(Problem::MissingPrincipals) => {
                    return Err(preconditions::principals_error(change, &missing).into());
                }
                NextStep::Fail(Problem::WritesNotShown) => {
                    return Err(self.writes_not_shown(&observed));
                }
                NextStep::Finish => {
                    return self
                        .ask_guard(&observed, finished, &mut aws_auth)
                        .await
                        .map(drop);
                }
                NextStep::Run {
                    phase,
                    steps,
                    is_last,
                } => {
                    let facts = self.ask_guard(&observed, finished, &mut aws_auth).await?;
                    let none = AwsAuth::default();
                    let grounds = Grounds {
                        aws_auth: aws_auth
                            .as_ref()
                            .and_then(AwsAuthRead::aws_auth)
                            .unwrap_or(&none),
                        facts: &facts,
                    };
                    match self.write(phase, steps, &observed, &grounds, own).await {
                        Ok(Attempt::Done) if is_last => return Ok(()),
                        Ok(Attempt::Done) => {
                            finished = Some(phase);
                            wait_until = Deadline::after(SETTLING_TIME);
                            wait_for_creator_until = Deadline::after(READ_AFTER_WRITE_LAG);
                        }
                        Ok(Attempt::OutOfDate) => {
                            // Another run has changed the entries, so any phase may have work again.
                            restarts.count()?;
                            finished = None;
                            wait_until = Deadline::after(SETTLING_TIME);
                        }
                        Err(failure) => self.wait_after_collision(failure, &mut restarts).await?,
                    }
                }
            }
            read_at = Deadline::now();
            observed = self.read_cluster(None).await?;
        }
    }

    async fn write(
        &self,
        phase: Phase,
        steps: &[AccessStep],
        observed: &Observed,
        grounds: &Grounds<'_>,
        own: &BTreeSet<PrincipalKey>,
    ) -> Result<Attempt> {
        if matches!(phase, Phase::Narrow | Phase::Delete) {
            return self
                .writer()
                .write_removals(steps, observed, grounds, own)
                .await;
        }
        self.writer().write(steps).await?;
        Ok(Attempt::Done)
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer {
            change: &self.change,
            writes: &self.shared.writes,
            new_entry_tags: &self.new_entry_tags,
            deadline: self.deadline,
        }
    }

    /// Fails with `failure`, unless it means that the read was out of date, or that somebody else
    /// is writing too.
    pub async fn wait_after_collision(
        &self,
        failure: Failure,
        restarts: &mut Restarts,
    ) -> Result<()> {
        let is_collision =
            matches!(&failure, Failure::Aws(error) if error.is_stale_view_of_entries());
        if !is_collision || restarts.count().is_err() {
            return Err(failure);
        }
        Ok(self.change.aws.pause(READ_AFTER_WRITE_LAG).await?)
    }

    /// An entry that another set of this run declares gets that set's tags instead of being
    /// deleted, so that its principal is never without access.
    pub fn hand_over(&self, observed: &mut Observed) {
        let (target, identity) = (self.change.target(), &self.change.set.identity);
        observed
            .changes
            .replace_deletions(&observed.access, |live| {
                let key: PrincipalKey = live.entry.principal.key();
                let next_owner = self.shared.sets.next_owner(&target, identity, &key)?;
                Some(next_owner.inherit(&live.tags))
            });
    }

    /// Just after EKS has enabled entries, the only administrator among them is the cluster's creator.
    fn notice_creator(&mut self, observed: &mut Observed) {
        let mut entries = observed.access.entries.iter();
        let creator = entries.find(|live| live.entry.is_admin() && live.owner().is_none());
        if let Some(creator) = creator {
            self.change.set.new_creator = Some(creator.entry.principal.key());
            observed.changes = self.change.set.changes(&observed.access);
        }
    }

    /// Fails if the cluster does not exist, or its mode will not allow the set's entries.
    async fn read_cluster(&self, last_applied: Option<&AccessSet>) -> Result<Observed> {
        let change = &self.change;
        let observed = change
            .observe_current(&self.shared.writes, last_applied)
            .await?
            .ok_or_else(|| preconditions::no_such_cluster(change.cluster))?;
        match preconditions::entries_are_off(change, &observed) {
            Some(error) => Err(error.into()),
            None => Ok(observed),
        }
    }

    fn writes_not_shown(&self, observed: &Observed) -> Failure {
        let lines = bullets(self.change.set.drift(&observed.access));
        Error::Failed(format!(
            "EKS does not show the changes that eksward just made, so eksward stopped before the next step. Apply again.{lines}"
        ))
        .into()
    }

    /// Fails if the rest of the change would lock someone out. `aws_auth` is kept between phases.
    /// Returns what else the verdict rests on.
    async fn ask_guard(
        &self,
        observed: &Observed,
        finished: Option<Phase>,
        aws_auth: &mut Option<AwsAuthRead>,
    ) -> Result<AdministratorFacts> {
        let change = &self.change;
        if must_read_aws_auth(&observed.access, &observed.changes, aws_auth.as_ref()) {
            let fresh = change.read_aws_auth(&observed.cluster).await?;
            *aws_auth = Some(best_aws_auth(aws_auth.take(), fresh));
        }
        if finished == Some(Phase::EnableEntries) {
            self.shared
                .writes
                .record_entries(&change.target(), &observed.access.entries);
            guard::refuse_demoting_the_creator(change, observed)?;
        }
        // The plan has already shown the guard's warnings.
        guard::check(
            change,
            observed,
            aws_auth.as_ref(),
            &mut Diagnostics::default(),
        )
        .await
    }
}
