//! Keeps two runs from each removing what the other relies on.
//!
//! Two sets may each hold an administrator, or a rule for the same path. Each can drop its own
//! while the other's stays, but not both at once. They may be in different processes, and AWS has
//! no lock and no conditional write. So before a removal that relies on objects of others, a run:
//!
//! 1. tags what it will remove with a [`LeavingMark`];
//! 2. waits until every reader can see that;
//! 3. reads again, and counts what other runs have marked as gone.
//!
//! Whichever of two runs marks second sees the other's mark or its removal. A mark has a lease, after
//! which its run removes nothing, so a mark from a killed run stops counting. No two clocks are compared.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use aws::{Aws, Error, READ_AFTER_WRITE_LAG};
use model::{LeavingMark, TagChange, Tags};
use tokio::time::{Instant, timeout_at};

use super::identity::random_token;
use crate::lifecycle::{Failure, Result};

const FIRST_LEASE: Duration = Duration::from_secs(30);
/// A removal starts only with this much of its lease left.
const TIME_TO_REMOVE: Duration = Duration::from_secs(10);
/// For a request that was sent as a lease ended to arrive, and then to show in every read.
const AFTER_LEASE: Duration = Duration::from_secs(10).saturating_add(READ_AFTER_WRITE_LAG);
const READ_AGAIN_AFTER: Duration = Duration::from_secs(1);
const TIME_ALLOWED: Duration = Duration::from_secs(10 * 60);
/// How often a set starts again after a removal turns out to be out of date.
const MAX_RESTARTS: u32 = 5;

/// The removal of some rules or entries. An object's id is whatever AWS tags it by.
pub trait Removal {
    type Read;

    /// The ids of the objects to be removed.
    fn leaving(&self) -> Vec<&str>;

    async fn tag(&self, ids: &[&str], change: &TagChange) -> aws::Result<()>;

    async fn read(&self) -> Result<Self::Read>;

    /// The id and the tags of each object that the read shows.
    fn objects(read: &Self::Read) -> impl Iterator<Item = (&str, &Tags)>;

    /// Whether the removal is still wanted, and safe even if the objects in `gone` go too.
    fn is_safe(&self, read: &Self::Read, gone: &BTreeSet<&str>) -> bool;
}

/// How an attempt to make a set's changes has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    Done,
    /// The read that it rested on no longer holds. The set must read and decide anew.
    OutOfDate,
}

/// The right to remove the marked objects, until the lease ends.
pub struct Clearance {
    pub mark: LeavingMark,
    lease_ends: Instant,
}

impl Clearance {
    pub fn has_ended(&self) -> bool {
        Instant::now() >= self.lease_ends
    }

    /// Returns `None` if the lease ended first. The write may then have happened or not.
    pub async fn within_lease<T>(&self, write: impl Future<Output = T>) -> Option<T> {
        if self.has_ended() {
            return None;
        }
        timeout_at(self.lease_ends, write).await.ok()
    }
}

/// What one read says about a removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing<'a> {
    Clear,
    /// It is safe only if what another run has marked stays. This is the lowest of their tokens.
    Contested(&'a str),
    OutOfDate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Move {
    Mark,
    Remove,
    Wait,
    /// Take the mark off, so that a run with a lower token can go first.
    StepBack,
    /// Reading took most of the lease. Take the mark off, and use a longer lease.
    MarkForLonger,
    Abandon,
}

/// `own` is the token of this run's mark, and how much of its lease is left.
fn next_move(standing: Standing<'_>, own: Option<(&str, Duration)>) -> Move {
    match (standing, own) {
        (Standing::OutOfDate, _) => Move::Abandon,
        (Standing::Clear, None) => Move::Mark,
        (Standing::Clear, Some((_, left))) if left >= TIME_TO_REMOVE => Move::Remove,
        (Standing::Clear, Some(_)) => Move::MarkForLonger,
        (Standing::Contested(rival), Some((token, left)))
            if rival < token || left < TIME_TO_REMOVE =>
        {
            Move::StepBack
        }
        (Standing::Contested(_), _) => Move::Wait,
    }
}

/// Returns `None` if the removal is no longer safe or wanted. The set then reads and decides anew.
pub async fn clear<R: Removal>(aws: &Aws, removal: &R) -> Result<Option<Clearance>> {
    let give_up_at: Instant = Instant::now() + TIME_ALLOWED;
    let leaving: Vec<&str> = removal.leaving();
    let mut lease: Duration = FIRST_LEASE;
    // A mark was written before it was first seen, so its lease ends no later than that suggests.
    let mut counts_until: BTreeMap<LeavingMark, Instant> = BTreeMap::new();
    let mut held: Option<Clearance> = Some(mark(aws, removal, lease).await?);
    loop {
        let read_began = Instant::now();
        let read: R::Read = match removal.read().await {
            Ok(read) => read,
            Err(failure) => {
                withdraw(removal, held).await;
                return Err(failure);
            }
        };
        let mut rivals: BTreeMap<LeavingMark, Vec<&str>> = BTreeMap::new();
        for (id, tags) in R::objects(&read).filter(|(id, _)| !leaving.contains(id)) {
            LeavingMark::all_on(tags).for_each(|mark| rivals.entry(mark).or_default().push(id));
        }
        let (live, dead): (BTreeMap<_, _>, BTreeMap<_, _>) =
            rivals.into_iter().partition(|(mark, _)| {
                let until: Instant = Instant::now() + mark.lease + AFTER_LEASE;
                read_began < *counts_until.entry(mark.clone()).or_insert(until)
            });
        for (mark, ids) in &dead {
            tracing::info!(
                "the run that marked {ids:?} as leaving has ended without removing them"
            );
            take_off(removal, ids, mark).await;
        }

        let gone: BTreeSet<&str> = live.values().flatten().copied().collect();
        let standing: Standing<'_> = match live.keys().next() {
            _ if !removal.is_safe(&read, &BTreeSet::new()) => Standing::OutOfDate,
            Some(first) if !removal.is_safe(&read, &gone) => Standing::Contested(&first.token),
            _ => Standing::Clear,
        };
        let own = held.as_ref().map(|held| {
            let left: Duration = held.lease_ends.saturating_duration_since(Instant::now());
            (held.mark.token.as_str(), left)
        });
        let decision: Move = next_move(standing, own);
        tracing::info!(
            "removal of {leaving:?}, while other runs have marked {gone:?}: {decision:?}"
        );
        match decision {
            Move::Remove => return Ok(held),
            Move::Abandon => {
                withdraw(removal, held).await;
                return Ok(None);
            }
            _ if Instant::now() >= give_up_at => {
                withdraw(removal, held).await;
                return Err(keeps_changing());
            }
            Move::Wait => aws.pause(READ_AGAIN_AFTER).await?,
            Move::StepBack => withdraw(removal, held.take()).await,
            Move::MarkForLonger => {
                withdraw(removal, held.take()).await;
                lease = (lease * 2).min(LeavingMark::LONGEST_LEASE);
                held = Some(mark(aws, removal, lease).await?);
            }
            Move::Mark => held = Some(mark(aws, removal, lease).await?),
        }
    }
}

/// Returns once every reader can see the mark.
async fn mark(aws: &Aws, removal: &impl Removal, lease: Duration) -> Result<Clearance> {
    let clearance = Clearance {
        mark: LeavingMark {
            token: random_token(),
            lease,
        },
        lease_ends: Instant::now() + lease,
    };
    let leaving: Vec<&str> = removal.leaving();
    tracing::info!("marking {leaving:?} as leaving, and waiting until other runs can see that");
    if let Err(error) = removal.tag(&leaving, &clearance.mark.put_on()).await {
        withdraw(removal, Some(clearance)).await;
        return Err(error.into());
    }
    aws.pause(READ_AFTER_WRITE_LAG).await?;
    Ok(clearance)
}

/// Only for a removal that has certainly not happened. After one that may have, the mark must stay.
pub async fn withdraw(removal: &impl Removal, held: Option<Clearance>) {
    if let Some(held) = held {
        take_off(removal, &removal.leaving(), &held.mark).await;
    }
}

/// A mark that cannot be taken off only makes another run wait for its lease to end.
pub async fn take_off(removal: &impl Removal, ids: &[&str], mark: &LeavingMark) {
    if let Err(error) = removal.tag(ids, &mark.take_off()).await {
        tracing::warn!("cannot remove the eksward:leaving tag from {ids:?}: {error}");
    }
}

/// Counts the times that a set has had to read and decide anew.
#[derive(Default)]
pub struct Restarts(u32);

impl Restarts {
    pub fn count(&mut self) -> Result<()> {
        self.0 += 1;
        if self.0 > MAX_RESTARTS {
            return Err(keeps_changing());
        }
        Ok(())
    }
}

fn keeps_changing() -> Failure {
    let text = "eksward cannot confirm that this removal is safe. Either another run keeps changing the rules or access entries that the removal relies on, or AWS is responding too slowly. Apply again when any other run has ended.";
    Error::Failed(text.to_owned()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLENTY: Duration = Duration::from_secs(20);
    const LITTLE: Duration = Duration::from_secs(9);

    #[test]
    fn only_a_clear_read_under_a_lasting_mark_allows_the_removal() {
        assert_eq!(next_move(Standing::Clear, None), Move::Mark);
        assert_eq!(
            next_move(Standing::Clear, Some(("b", PLENTY))),
            Move::Remove
        );
        assert_eq!(
            next_move(Standing::Clear, Some(("b", LITTLE))),
            Move::MarkForLonger
        );
        for own in [None, Some(("b", PLENTY))] {
            assert_eq!(next_move(Standing::OutOfDate, own), Move::Abandon);
        }
    }

    #[test]
    fn of_two_runs_in_each_others_way_exactly_one_steps_back() {
        assert_eq!(
            next_move(Standing::Contested("b"), Some(("a", PLENTY))),
            Move::Wait
        );
        assert_eq!(
            next_move(Standing::Contested("a"), Some(("b", PLENTY))),
            Move::StepBack
        );
        assert_eq!(next_move(Standing::Contested("a"), None), Move::Wait);
    }

    #[test]
    fn a_run_does_not_hold_a_mark_that_it_can_no_longer_use() {
        assert_eq!(
            next_move(Standing::Contested("b"), Some(("a", LITTLE))),
            Move::StepBack
        );
    }
}
