//! `access-loss`: an error if the step to `API` or an overriding entry takes access that nobody meant
//! to remove, or if nodes lose theirs. Ordinary offboarding is a warning.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    AccessConfig, Assumption, AuthMode, Creator, EntryMaker, IamChange, Known, Manager, Mapping,
    NodePool, Origin, Principal, PrincipalKey, Provenance, Right, Unknown, UnknownPart, Write,
};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::access::loss::Loss;
use crate::access::table::CREATOR;
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix, NamedCluster};
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "access-loss",
        highest_severity: Severity::Error,
        meaning: "A change takes access from a principal or from nodes.",
    },
    run,
};

/// Losses of one kind at one resource are one finding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LossKind {
    NoEntry,
    Overridden,
    Account,
    NodeRole,
}

/// One cluster that exists before the plan and after it.
struct Change<'c, 'a> {
    whole: &'c Context<'a>,
    context: &'c ClusterContext<'a>,
    before: &'c AccessConfig,
    after: &'c AccessConfig,
    /// The resource that declares each principal's entry, after the plan or else before it.
    entry_resources: BTreeMap<PrincipalKey, &'c Provenance>,
}

fn run(whole: &Context<'_>, findings: &mut Findings) {
    for context in &whole.clusters {
        let Some(earlier) = context.earlier else {
            continue;
        };
        let (before, after) = (&earlier.cluster.access, &context.cluster.access);
        let declared = before
            .declared_entries
            .iter()
            .chain(&after.declared_entries);
        let entry_resources = declared
            .map(|record| (record.entry.principal.key(), &record.provenance))
            .collect();
        let change = Change {
            whole,
            context,
            before,
            after,
            entry_resources,
        };

        change.check_unknown_step(findings);
        change.check_unknown_entries(findings);
        change.check_order_of_step(findings);
        let losses: Vec<Loss> = change.unintended_losses();
        let judged: BTreeSet<PrincipalKey> = losses
            .iter()
            .filter_map(Loss::principal)
            .map(Principal::key)
            .collect();
        change.report_losses(losses, findings);
        change.check_offboarding(&judged, findings);
    }
}

impl Change<'_, '_> {
    /// The step to `API` cannot be judged without aws-auth, nor ruled out without the mode.
    fn check_unknown_step(&self, findings: &mut Findings) {
        let (question, lacking): (&str, Vec<Evidence>) =
            match (&self.before.aws_auth, &self.after.mode) {
                (Err(unknown), _) if self.context.access.leaves_aws_auth() => (
                    "the change to API mode turns off an aws-auth mapping that is still needed",
                    vec![Evidence::Unknown(unknown.clone()), Evidence::SupplyAwsAuth],
                ),
                (_, Err(unknown)) if !unknown.is_missing_from_input() => (
                    "a change of the authentication mode takes access from somebody",
                    vec![Evidence::UnknownSetting {
                        name: "authentication_mode",
                        unknown: unknown.clone(),
                    }],
                ),
                _ => return,
            };
        findings.add_undetermined(self.context.subject(), question, lacking);
    }

    /// A new entry overrides its principal's mapping, whoever that turns out to be.
    fn check_unknown_entries(&self, findings: &mut Findings) {
        let grants = self.context.access.effective_before.grants.iter();
        let mapped: Vec<PrincipalKey> = grants
            .filter(|grant| grant.origin != Origin::Entry)
            .map(|grant| grant.principal.key())
            .collect();
        let new_entries = self
            .after
            .entries
            .unknown
            .iter()
            .filter(|entry| entry.part == UnknownPart::WrittenEntry);
        for entry in new_entries.filter(|entry| mapped.iter().any(|key| entry.may_concern(key))) {
            let question = "a new access entry overrides an aws-auth mapping and grants less";
            findings.add_undetermined(
                Subject::of(&entry.provenance),
                question,
                [Evidence::Unknown(entry.unknown.clone())],
            );
        }
    }

    /// hashicorp/aws changes the mode when it updates the cluster, and the entries wait for that.
    fn check_order_of_step(&self, findings: &mut Findings) {
        let diff = &self.context.access;
        if self.context.cluster.manager != Manager::AwsProvider
            || self.after.is_mode_raised_by_set
            || diff.before.mode != Some(AuthMode::ApiAndConfigMap)
            || !diff.leaves_aws_auth()
        {
            return;
        }
        let mut late: BTreeMap<PrincipalKey, (&Principal, &Provenance)> = BTreeMap::new();
        for Mapping { principal, .. } in &diff.before.mappings {
            let key: PrincipalKey = principal.key();
            if diff.before.entry_in_force(&key).is_none()
                && let Some(record) = self.after.entries.known.get(&key)
                && record.maker != EntryMaker::Eks
                && matches!(record.write, Write::Create | Write::CreateBeforeDestroy)
            {
                late.insert(key, (principal, &record.provenance));
            }
        }
        if late.is_empty() {
            return;
        }
        let message = format!(
            "The plan changes the mode to API before it creates the access entries that replace \
             aws-auth. That locks out {} until the entries exist. If the apply stops in between, \
             the lock-out remains.",
            listed(
                late.values().map(|(principal, _)| principal),
                NAMES_IN_A_SENTENCE
            )
        );
        let fix = Fix::edit(
            "Apply the access entries first, in the current authentication mode. Change the mode to API in a later apply.",
            Edit::set_authentication_mode(self.context.cluster, AuthMode::ApiAndConfigMap),
        );
        findings
            .add(
                self.context
                    .subject()
                    .affecting(late.values().map(|(_, entry)| *entry)),
                message,
                fix,
            )
            .because(
                late.values()
                    .map(|(principal, _)| Evidence::EntryComesLater((*principal).clone())),
            );
    }

    /// At most one loss for each principal.
    fn unintended_losses(&self) -> Vec<Loss> {
        let diff = &self.context.access;
        let mut losses: Vec<Loss> = diff.lost_mappings();
        // Deleting a role or user is a choice to end its access.
        losses.retain(|loss| {
            let change = loss
                .principal()
                .and_then(|principal| self.whole.after.iam_changes.get(&principal.key()));
            !matches!(change, Some((_, IamChange::Deleted)))
        });
        for role in self.context.running_pools().filter_map(NodePool::node_role) {
            // When its entry goes, a role's aws-auth mapping counts again.
            let key: PrincipalKey = role.principal.key();
            let has_mapping_instead = || {
                diff.after.entry_in_force(&key).is_none() && diff.effective_after.admits_nodes(&key)
            };
            if diff.loses_node_access(&role) && !has_mapping_instead() {
                losses.push(Loss::NodeRole(role));
            }
        }
        let mut seen: BTreeSet<PrincipalKey> = BTreeSet::new();
        losses.retain(|loss| {
            loss.principal()
                .is_none_or(|principal| seen.insert(principal.key()))
        });
        losses
    }

    fn report_losses(&self, losses: Vec<Loss>, findings: &mut Findings) {
        let mut by_cause: BTreeMap<(&Provenance, LossKind), Vec<Loss>> = BTreeMap::new();
        for loss in losses {
            let resource: &Provenance =
                self.resource_of(loss.principal().map(Principal::key).as_ref());
            match (self.is_accepted(&loss), self.what_may_prevent(&loss)) {
                (Ok(true), _) => {}
                (Err(unknown), _) | (_, Some(unknown)) => {
                    findings.add_undetermined(
                        Subject::of(resource),
                        "a principal or a node role loses access",
                        [Evidence::Unknown(unknown)],
                    );
                }
                (Ok(false), None) => by_cause
                    .entry((resource, kind_of(&loss)))
                    .or_default()
                    .push(loss),
            }
        }
        if !by_cause.is_empty() && self.context.access.leaves_aws_auth() {
            findings.assume(Assumption::DeclaredEntriesOnly);
        }
        for ((resource, kind), losses) in by_cause {
            let keys: BTreeSet<PrincipalKey> = losses
                .iter()
                .filter_map(Loss::principal)
                .map(Principal::key)
                .collect();
            let mut pools: Vec<&NodePool> = self.context.running_pools().collect();
            pools.retain(|pool| {
                pool.role
                    .as_ref()
                    .is_ok_and(|role| keys.contains(&role.key()))
            });
            let subject =
                Subject::of(resource).affecting(pools.iter().map(|pool| &pool.provenance));
            let (message, mut evidence) = match &losses[..] {
                [only] => (format!("{only}."), Vec::new()),
                _ => (
                    several_losses(kind, &losses),
                    losses.iter().cloned().map(Evidence::AccessLost).collect(),
                ),
            };
            evidence.extend(keys.iter().filter_map(|key| self.iam_change(key)));
            // A missing entry may be made wherever the cluster is. An override harms in any case.
            let may_have_entry: bool =
                kind == LossKind::NoEntry && self.context.cluster.is_managed_elsewhere();
            findings
                .add(subject, message, self.fix(kind))
                .because(evidence)
                .only_warns_if(may_have_entry);
        }
    }

    fn is_accepted(&self, loss: &Loss) -> Known<bool> {
        let listed: &BTreeSet<String> =
            self.after.accepted_losses.as_ref().map_err(Clone::clone)?;
        Ok(listed.iter().any(|listed| loss.is_accepted_by(listed)))
    }

    /// Something unknown that may give the principal what it seems to lose.
    fn what_may_prevent(&self, loss: &Loss) -> Option<Unknown> {
        let key: PrincipalKey = loss.principal()?.key();
        if let Some(access) = self.after.unknown_for(&key) {
            return Some(access.located());
        }
        if let (Loss::Overridden { lost, .. }, Some(binding)) = (loss, self.after.unknown_binding())
            && lost.lost == BTreeSet::from([Right::Administrator])
        {
            return Some(binding.located());
        }
        // EKS makes the entry of a node group's role itself, and this may be that role.
        let may_be_made_by_eks: bool = match loss {
            Loss::NoEntry(mapping) => mapping.node_type().is_some(),
            Loss::NodeRole(_) => true,
            _ => false,
        };
        self.unknown_node_role().filter(|_| may_be_made_by_eks)
    }

    /// Why the role of some node group of the cluster is not known.
    fn unknown_node_role(&self) -> Option<Unknown> {
        let mut own = self
            .context
            .cluster
            .pools()
            .filter(|pool| pool.kind.gets_entry_from_eks());
        let mut unplaced = self
            .whole
            .after
            .pools_without_cluster
            .iter()
            .filter(|(pool, _)| pool.kind.gets_entry_from_eks());
        own.find_map(|pool| {
            Some(
                pool.role
                    .clone()
                    .err()?
                    .in_resource(&pool.provenance.address),
            )
        })
        .or_else(|| {
            unplaced
                .next()
                .map(|(pool, unknown)| unknown.clone().in_resource(&pool.provenance.address))
        })
    }

    /// Warns of whatever else a principal loses. `judged` are those that have been reported already.
    fn check_offboarding(&self, judged: &BTreeSet<PrincipalKey>, findings: &mut Findings) {
        let mut by_resource: BTreeMap<&Provenance, Vec<Offboarded>> = BTreeMap::new();
        for change in &self.context.access_changes {
            let key: PrincipalKey = change.principal.key();
            // An administrator can do all that it could before.
            if change.loses.is_empty()
                || change.has.contains(&Right::Administrator)
                || judged.contains(&key)
            {
                continue;
            }
            let resource: &Provenance = self.resource_of(Some(&key));
            let is_of_nodes: bool = change
                .loses
                .iter()
                .any(|right| matches!(right, Right::JoinAsNodes(_)));
            let may_stay_administrator: bool = !change.has.is_empty();
            let unknown_role: Option<Unknown> = if is_of_nodes {
                self.unknown_node_role()
            } else {
                None
            };
            match self
                .after
                .unknown_for(&key)
                .or(self
                    .after
                    .unknown_binding()
                    .filter(|_| may_stay_administrator))
                .map(|access| access.located())
                .or(unknown_role)
            {
                Some(unknown) => {
                    findings.add_undetermined(
                        Subject::of(resource),
                        "a principal or a node role loses access",
                        [Evidence::Unknown(unknown)],
                    );
                }
                None => by_resource.entry(resource).or_default().push(Offboarded {
                    principal: change.principal.to_string(),
                    rights: change.loses.clone(),
                    keeps_some: !change.has.is_empty(),
                    iam_change: self.iam_change(&key),
                }),
            }
        }
        let diff = &self.context.access;
        if diff.before.creator != Creator::NoAccess && diff.after.creator == Creator::NoAccess {
            match &self.after.creator_is_admin {
                Ok(_) => by_resource
                    .entry(self.resource_of(None))
                    .or_default()
                    .push(Offboarded {
                        principal: CREATOR.to_owned(),
                        rights: BTreeSet::from([Right::Administrator]),
                        keeps_some: false,
                        iam_change: None,
                    }),
                Err(unknown) => {
                    findings.add_undetermined(
                        self.context.subject(),
                        "the cluster's creator loses access",
                        [Evidence::Unknown(unknown.clone())],
                    );
                }
            }
        }
        for (resource, offboarded) in by_resource {
            report_offboarding(self.context, resource, offboarded, findings);
        }
    }

    /// Where a principal's loss is reported: at its entry, or else at the cluster.
    fn resource_of(&self, key: Option<&PrincipalKey>) -> &Provenance {
        key.and_then(|key| self.entry_resources.get(key))
            .copied()
            .unwrap_or(&self.context.cluster.provenance)
    }

    fn iam_change(&self, key: &PrincipalKey) -> Option<Evidence> {
        let (resource, change) = self.after.dead_principals.get(key)?;
        Some(Evidence::PrincipalChanged {
            address: resource.address.clone(),
            change: change.clone(),
        })
    }

    fn fix(&self, kind: LossKind) -> Fix {
        let migrate = Edit::RunMigrate {
            cluster: NamedCluster::of(self.context.cluster),
        };
        match kind {
            LossKind::NoEntry => Fix::edit(
                "Create the missing access entries first, or remove the aws-auth mappings in an earlier apply.",
                migrate,
            ),
            LossKind::Overridden => Fix::edit(
                "Give the access entry the username and groups of the aws-auth mapping. EKS does not merge the two.",
                migrate,
            ),
            LossKind::Account => Fix::advice(
                "Create an access entry for each principal of the account that needs access. Remove the account from mapAccounts in an earlier apply.",
            ),
            LossKind::NodeRole => Fix::advice(
                "Keep the IAM role, and its aws-auth mapping or access entry, for as long as nodes use the role.",
            ),
        }
    }
}

/// A principal that loses rights which the plan may well mean to take.
struct Offboarded {
    principal: String,
    rights: BTreeSet<Right>,
    keeps_some: bool,
    iam_change: Option<Evidence>,
}

fn report_offboarding(
    context: &ClusterContext<'_>,
    resource: &Provenance,
    offboarded: Vec<Offboarded>,
    findings: &mut Findings,
) {
    let message = format!(
        "{} {} {} access to cluster {}.",
        listed(
            offboarded.iter().map(|one| &one.principal),
            NAMES_IN_A_SENTENCE
        ),
        if offboarded.len() == 1 {
            "loses"
        } else {
            "lose"
        },
        if offboarded.iter().any(|one| one.keeps_some) {
            "some"
        } else {
            "all"
        },
        context.cluster.label()
    );
    let advice = "If that is intended, there is nothing to do. Otherwise keep the access entry, its access policies or the aws-auth mapping.";
    let evidence = offboarded.into_iter().flat_map(|one| {
        [Evidence::RightsLost {
            principal: one.principal,
            rights: one.rights,
        }]
        .into_iter()
        .chain(one.iam_change)
    });
    findings
        .add(Subject::of(resource), message, Fix::advice(advice))
        .because(evidence)
        .only_warns_if(true);
}

fn kind_of(loss: &Loss) -> LossKind {
    match loss {
        Loss::NoEntry(_) | Loss::LastAdministrator(_) | Loss::LastVerifiedAdministrator { .. } => {
            LossKind::NoEntry
        }
        Loss::Overridden { .. } => LossKind::Overridden,
        Loss::Account(_) => LossKind::Account,
        Loss::NodeRole(_) => LossKind::NodeRole,
    }
}

fn several_losses(kind: LossKind, losses: &[Loss]) -> String {
    let name = |loss: &Loss| {
        loss.principal()
            .map_or_else(|| loss.subject().to_owned(), Principal::to_string)
    };
    let names: String = listed(losses.iter().map(name), NAMES_IN_A_SENTENCE);
    match kind {
        LossKind::NoEntry => format!(
            "{names} have aws-auth mappings but no access entries, and lose all access in API mode."
        ),
        LossKind::Overridden => {
            format!(
                "{names} have access entries that override their aws-auth mappings and grant less."
            )
        }
        LossKind::Account => format!(
            "The accounts {names} are in mapAccounts, which has no equivalent in access entries. Their principals that are not mapped by name lose access."
        ),
        LossKind::NodeRole => format!(
            "{names} are the roles of running nodes, and lose the access that those nodes need."
        ),
    }
}
