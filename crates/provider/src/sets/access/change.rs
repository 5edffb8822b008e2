//! A change to one access set, and the reads of the cluster that it needs.

use std::collections::BTreeSet;

use analysis::{AdministratorFacts, Administrators, needs_rbac};
use aws::{Aws, KubernetesError};
use aws_sdk_eks::types::Cluster;
use model::{
    AccessChanges, AccessSet, AccessStep, AwsAuth, ClusterAccess, IamLookup, Principal,
    PrincipalKey, partition_of_region,
};
use tfplugin::Value;

use super::write_log::AccessWriteLog;
use crate::lifecycle::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestedBy {
    AccessSet,
    /// `eksward_cluster`, which has no `entries`, `aws_auth` or `accept_access_loss`.
    Cluster,
}

pub struct AccessChange<'a> {
    pub aws: Aws,
    pub cluster: &'a str,
    pub set: AccessSet,
    /// The resource's attributes, from which `aws_auth` and `accept_access_loss` are read.
    pub object: &'a Value,
    pub requested_by: RequestedBy,
    /// Whether this run has created the cluster.
    pub is_of_new_cluster: bool,
}

/// One read of a cluster, and the changes that would make it match the set.
pub struct Observed {
    pub cluster: Cluster,
    pub access: ClusterAccess,
    pub changes: AccessChanges,
}

impl Observed {
    /// Whether the set takes an entry from another set, or begins or ceases to share one with it.
    pub fn tells_another_set(&self, set: &AccessSet) -> bool {
        self.changes.steps().any(|step| match step {
            AccessStep::Tag {
                principal, change, ..
            } => self
                .access
                .entry_of(&principal.key())
                .is_some_and(|live| set.identity.concerns_another_set(change, &live.tags)),
            _ => false,
        })
    }
}

/// The result of trying to read the aws-auth ConfigMap.
#[derive(Clone)]
pub enum AwsAuthRead {
    Live(AwsAuth),
    /// From the `aws_auth` argument, because the live ConfigMap could not be read.
    Supplied(AwsAuth),
    /// Holds the reason, for the user.
    Unreadable(String),
    /// `aws_auth` is not known until apply.
    Pending,
}

impl AwsAuthRead {
    pub fn aws_auth(&self) -> Option<&AwsAuth> {
        match self {
            Self::Live(aws_auth) | Self::Supplied(aws_auth) => Some(aws_auth),
            Self::Unreadable(_) | Self::Pending => None,
        }
    }
}

/// Whether the cluster is not as the previous apply left it, through drift or an out-of-date read.
fn differs_from_last_apply(access: &ClusterAccess, last_applied: Option<&AccessSet>) -> bool {
    let Some(set) = last_applied else {
        return false;
    };
    // `drift` ignores an entry that another set owns. But if the previous apply took it over, an
    // out-of-date read still shows the old owner.
    let has_other_owner = |live: &model::LiveEntry| {
        set.entries.contains_key(&live.entry.principal.key())
            && live.owner().is_some()
            && !set.owns(live)
    };
    !set.drift(access).is_empty() || access.entries.iter().any(has_other_owner)
}

/// Names a cluster in messages, locks and logs. Two regions can each have a cluster of the same name.
pub fn target_of(aws: &Aws, cluster: &str) -> String {
    format!("cluster {cluster:?} in {}", aws.region())
}

impl AccessChange<'_> {
    pub fn target(&self) -> String {
        target_of(&self.aws, self.cluster)
    }

    /// Reads the cluster until it shows this run's writes, and `last_applied` if that is given.
    pub async fn observe_current(
        &self,
        writes: &AccessWriteLog,
        last_applied: Option<&AccessSet>,
    ) -> aws::Result<Option<Observed>> {
        writes
            .read_until_current(
                &self.aws,
                || self.observe(),
                |observed, started| {
                    writes.is_missing_from(&self.target(), &observed.access, started)
                },
                |observed| differs_from_last_apply(&observed.access, last_applied),
            )
            .await
    }

    /// Reads the cluster once. Returns `None` if it does not exist.
    pub async fn observe(&self) -> aws::Result<Option<Observed>> {
        let Some(cluster) = self.aws.find_cluster(self.cluster).await? else {
            return Ok(None);
        };
        let mut access = match self.aws.cluster_access(&cluster).await {
            Err(error) if error.is_absent_from_eks() => return Ok(None),
            access => access?,
        };
        let is_declared =
            |live: &model::LiveEntry| self.set.entries.contains_key(&live.entry.principal.key());
        access.entries.sort_by_key(|live| !is_declared(live));
        let declared = access.entries.partition_point(is_declared);
        self.aws.mark_dead(&mut access.entries[..declared]).await?;

        // Undeclared entries and node roles cost further calls, and matter only if the change can
        // take access away.
        let provisional = self.set.changes(&access);
        let is_harmless = |step: &AccessStep| matches!(step, AccessStep::Tag { .. });
        if !provisional.steps().all(is_harmless) || !provisional.delete_unless_pending.is_empty() {
            self.aws.mark_dead(&mut access.entries[declared..]).await?;
            self.aws.add_node_roles(&cluster, &mut access).await?;
        }
        Ok(Some(Observed {
            changes: self.set.changes(&access),
            cluster,
            access,
        }))
    }

    /// What IAM and RBAC say of the administrators. RBAC that cannot be read makes none.
    pub async fn administrator_facts(
        &self,
        observed: &Observed,
        aws_auth: &AwsAuth,
    ) -> aws::Result<AdministratorFacts> {
        let mut facts = AdministratorFacts::default();
        facts.unconfirmed = self
            .unconfirmed_administrators(observed, aws_auth, &facts)
            .await?;
        if !needs_rbac(&observed.access, &observed.changes, aws_auth, &facts) {
            return Ok(facts);
        }
        match self.aws.live_rbac(&observed.cluster).await {
            Ok(rbac) => facts.bindings = rbac.admin_bindings(),
            Err(KubernetesError::Aws(error)) => return Err(error),
            Err(error) => {
                tracing::info!("administrators through RBAC are not counted, because {error}")
            }
        }
        if !facts.bindings.is_empty() {
            let entries = observed.access.entries.iter();
            let of_others = entries.filter(|live| live.owner().is_some() && !self.set.owns(live));
            facts.of_other_sets = of_others.map(|live| live.entry.principal.key()).collect();
            facts.unconfirmed = self
                .unconfirmed_administrators(observed, aws_auth, &facts)
                .await?;
        }
        Ok(facts)
    }

    /// The administrators in aws-auth that IAM lacks, or cannot be asked about. They are looked up only if the change keeps
    /// no administrator without them.
    pub async fn unconfirmed_administrators(
        &self,
        observed: &Observed,
        aws_auth: &AwsAuth,
        facts: &AdministratorFacts,
    ) -> aws::Result<BTreeSet<PrincipalKey>> {
        let (access, changes) = (&observed.access, &observed.changes);
        let with = |aws_auth: &AwsAuth| Administrators::of(access, changes, aws_auth, facts);
        if with(&AwsAuth::default()).last().is_empty() {
            return Ok(BTreeSet::new());
        }
        let has_entry = |key: PrincipalKey| {
            changes.entries_after.contains_key(&key)
                || access.entry_of(&key).is_some_and(|live| !live.is_dead)
        };
        let mapped: Vec<Principal> = with(aws_auth)
            .remaining()
            .filter(|principal| !principal.is_root() && !has_entry(principal.key()))
            .cloned()
            .collect();
        let lookups: Vec<IamLookup> = self.aws.find_principals(mapped.clone()).await?;
        let looked_up = mapped.iter().zip(lookups);
        let unconfirmed = looked_up.filter(|(_, lookup)| !matches!(lookup, IamLookup::Found(_)));
        Ok(unconfirmed.map(|(principal, _)| principal.key()).collect())
    }

    /// Reads the live ConfigMap, and falls back on the `aws_auth` argument.
    pub async fn read_aws_auth(&self, cluster: &Cluster) -> Result<AwsAuthRead> {
        let why_not_live = match self.aws.live_aws_auth(cluster).await {
            Ok(aws_auth) => return Ok(AwsAuthRead::Live(aws_auth)),
            Err(KubernetesError::Aws(error)) => return Err(error.into()),
            Err(error) => error.to_string(),
        };
        let supplied = self.object.get("aws_auth");
        let Some(text) = supplied.as_str() else {
            return Ok(if supplied.is_unknown() {
                AwsAuthRead::Pending
            } else {
                AwsAuthRead::Unreadable(why_not_live)
            });
        };
        let aws_auth = awsauth::read(text.as_bytes())
            .map(|read| read.in_partition(partition_of_region(self.aws.region())));
        Ok(match aws_auth.as_ref().map(AwsAuth::voided) {
            Err(error) => AwsAuthRead::Unreadable(format!(
                "{why_not_live}, and the aws_auth argument cannot be used: {error}"
            )),
            // A syntax error in the user's copy does not show that the live ConfigMap has one, so
            // its mappings may still work.
            Ok([voided, ..]) => AwsAuthRead::Unreadable(format!(
                "{why_not_live}, and in the aws_auth argument, {} has a syntax error at line {} ({}), so the mappings in that section are not known",
                voided.section, voided.line, voided.reason
            )),
            Ok([]) => AwsAuthRead::Supplied(aws_auth.unwrap_or_default()),
        })
    }
}
