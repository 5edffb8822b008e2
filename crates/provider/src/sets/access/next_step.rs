//! Decides what the apply of an access set does next. Nothing here calls AWS or reads a clock.
//!
//! An apply runs one phase at a time, and reads the cluster again before each. It never starts a
//! phase until EKS shows the one before, because the guard relies on what that read shows.

use std::fmt;

use analysis::needs_aws_auth;
use model::{
    AccessChanges, AccessStep, ClusterAccess, LiveEntry, NodeRole, Phase, Principal, SetIdentity,
};

use super::change::AwsAuthRead;

/// Where the apply stands at the time of a read.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The phase that ran last.
    pub finished: Option<Phase>,
    /// Whether IAM lacks the role or user of an entry that is to be created.
    pub lacks_principals: bool,
    /// Whether there is still time to wait for EKS or IAM to catch up.
    pub may_wait: bool,
    /// EKS makes no entry for a cluster creator that was deleted, so this wait ends sooner.
    pub may_wait_for_creator: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NextStep<'a> {
    /// EKS or IAM does not show a recent change yet.
    ReadAgain,
    Fail(Problem),
    /// Ask the guard, and then run these steps.
    Run {
        phase: Phase,
        steps: &'a [AccessStep],
        is_last: bool,
    },
    /// There is nothing to write. The guard may still refuse a conflict with an existing entry.
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    MissingPrincipals,
    /// A phase that has run still seems to have work left.
    WritesNotShown,
}

pub fn next_step<'a>(
    access: &ClusterAccess,
    changes: &'a AccessChanges,
    progress: Progress,
) -> NextStep<'a> {
    let wait_or_fail = |problem: Problem| {
        if progress.may_wait {
            NextStep::ReadAgain
        } else {
            NextStep::Fail(problem)
        }
    };
    if progress.lacks_principals {
        return wait_or_fail(Problem::MissingPrincipals);
    }
    let next = changes.phases.first_key_value();
    if let (Some((phase, _)), Some(finished)) = (next, progress.finished)
        && *phase <= finished
    {
        return wait_or_fail(Problem::WritesNotShown);
    }
    // If these entries never appear, the apply goes on, and the guard judges the cluster without them.
    if progress.may_wait && awaits_entries_from_eks(access, progress) {
        return NextStep::ReadAgain;
    }
    match next {
        None => NextStep::Finish,
        Some((&phase, steps)) => NextStep::Run {
            phase,
            steps,
            // The entries that EKS makes when it enables them may call for further phases.
            is_last: changes.phases.len() == 1 && phase != Phase::EnableEntries,
        },
    }
}

/// When EKS enables access entries, it makes one for the cluster's creator and one for each node role.
fn awaits_entries_from_eks(access: &ClusterAccess, progress: Progress) -> bool {
    if progress.finished != Some(Phase::EnableEntries) {
        return false;
    }
    let lacks_entry = |role: &NodeRole| access.entry_of(&role.principal.key()).is_none();
    let has_administrator = access.entries.iter().any(|live| live.entry.is_admin());
    access.node_roles.iter().any(lacks_entry)
        || (progress.may_wait_for_creator && !has_administrator)
}

/// aws-auth is read when the guard first needs it. A live ConfigMap is read again just before the
/// step to `API`, because someone may have added a mapping while the earlier phases ran.
pub fn must_read_aws_auth(
    access: &ClusterAccess,
    changes: &AccessChanges,
    earlier: Option<&AwsAuthRead>,
) -> bool {
    let is_due = match earlier {
        None => true,
        Some(AwsAuthRead::Live(_)) => changes.phases.keys().next() == Some(&Phase::LeaveAwsAuth),
        Some(_) => false,
    };
    is_due && needs_aws_auth(access, changes)
}

/// A live read is replaced only by another live read. The earlier phases may have taken away the
/// caller's right to read the ConfigMap.
pub fn best_aws_auth(earlier: Option<AwsAuthRead>, fresh: AwsAuthRead) -> AwsAuthRead {
    match (earlier, fresh) {
        (_, live @ AwsAuthRead::Live(_)) | (Some(live @ AwsAuthRead::Live(_)), _) => live,
        (_, fresh) => fresh,
    }
}

/// Why an entry outlives the set that owns it.
#[derive(Debug, PartialEq, Eq)]
pub enum ReasonToStay {
    LastAdministrator,
    NodeRole { used_by: String },
    NodesMayUseIt,
}

impl fmt::Display for ReasonToStay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LastAdministrator => f.write_str("the last administrator"),
            Self::NodeRole { used_by } => write!(f, "the role of {used_by}"),
            Self::NodesMayUseIt => f.write_str("nodes may be using this role"),
        }
    }
}

/// `changes` deletes all that a destroyed set owns. This makes it tag each entry that must stay as
/// left behind instead, and returns those.
pub fn leave_behind(
    set: &SetIdentity,
    access: &ClusterAccess,
    changes: &mut AccessChanges,
    last_administrator: Option<&Principal>,
) -> Vec<(Principal, ReasonToStay)> {
    let reason = |live: &LiveEntry| reason_to_stay(live, access, last_administrator);
    let left: Vec<(Principal, ReasonToStay)> = changes
        .deleted()
        .filter_map(|principal| access.entry_of(&principal.key()))
        .filter_map(|live| Some((live.entry.principal.clone(), reason(live)?)))
        .collect();
    changes.replace_deletions(access, |live| reason(live).map(|_| set.leave_behind()));
    left
}

fn reason_to_stay(
    live: &LiveEntry,
    access: &ClusterAccess,
    last_administrator: Option<&Principal>,
) -> Option<ReasonToStay> {
    if last_administrator == Some(&live.entry.principal) {
        return Some(ReasonToStay::LastAdministrator);
    }
    if !access.may_be_in_use(live) {
        return None;
    }
    Some(match access.node_role(&live.entry.principal.key()) {
        Some(role) => ReasonToStay::NodeRole {
            used_by: role.used_by.clone(),
        },
        None => ReasonToStay::NodesMayUseIt,
    })
}

#[cfg(test)]
mod tests;
