//! Gives each cluster its access entries, policies and aws-auth, with those that EKS makes itself.

use std::collections::{BTreeMap, BTreeSet};

use super::cluster_index::ClusterIndex;
use super::{aws_auth, deletions, rbac};
use crate::{
    AccessConfig, AccessEntry, AccessFact, AccessSetFact, AssociatedEntry, AssociationFact,
    AuthMode, AwsAuth, AwsAuthFact, AwsAuthRole, Cluster, ClusterId, ClusterRef, EntryMaker,
    EntryRecord, EntryType, IamChange, InputKind, Inventory, Known, Manager, NewAssociation,
    OfCluster, Principal, PrincipalKey, PrincipalRef, Provenance, RbacExtent, RbacFact, Scope,
    Section, Unknown, UnknownAccess, UnknownPart, UnknownReason, Write, may_make_administrator,
};

/// What bears on a cluster's access from outside the cluster.
pub struct Surroundings<'a> {
    pub iam_changes: &'a BTreeMap<PrincipalKey, (Provenance, IamChange)>,
    pub is_partial: bool,
    pub earlier: Option<&'a Inventory>,
}

/// One cluster's facts, sorted by kind.
#[derive(Clone, Default)]
struct ClusterFacts {
    entries: Vec<EntryRecord>,
    deleted_entries: BTreeMap<PrincipalKey, Provenance>,
    associations: Vec<AssociationFact>,
    deleted_associations: BTreeMap<(PrincipalKey, String), Provenance>,
    sets: Vec<AccessSetFact>,
    aws_auth: Vec<AwsAuthFact>,
    rbac: Vec<RbacFact>,
    unknown: Vec<UnknownAccess>,
}

pub fn resolve(
    inventory: &mut Inventory,
    index: &ClusterIndex,
    facts: Vec<OfCluster<AccessFact>>,
    surroundings: &Surroundings<'_>,
) {
    let mut by_cluster: BTreeMap<ClusterId, ClusterFacts> = BTreeMap::new();
    let mut of_any_cluster = ClusterFacts::default();
    for OfCluster { cluster, fact } in facts {
        match (index.find(&inventory.clusters, &cluster), fact) {
            (Ok(id), fact) => by_cluster.entry(id).or_default().add(fact),
            (Err(_), AccessFact::AwsAuth(file)) if file.role == AwsAuthRole::Supplied => {
                inventory.notes.extend(unused_file("--aws-auth", &cluster));
            }
            (Err(_), AccessFact::Rbac(file)) if file.rbac.extent != RbacExtent::Declared => {
                inventory.notes.extend(unused_file("--rbac", &cluster));
            }
            (Err(unknown), fact) => {
                let eks_may_refuse_it: bool = match &fact {
                    AccessFact::Entry(record) => record.maker == EntryMaker::Resource,
                    AccessFact::Association(association) => association.write.creates(),
                    _ => false,
                };
                of_any_cluster.add_without_cluster(fact, unknown);
                if eks_may_refuse_it {
                    inventory
                        .access_without_cluster
                        .extend(of_any_cluster.unknown.last().cloned());
                }
            }
        }
    }
    if surroundings.is_partial {
        let rest = Provenance::new(InputKind::Plan, "the rest of the configuration");
        let unknown = UnknownAccess::anything(rest, UnknownReason::PartialPlan.into());
        of_any_cluster.unknown.push(unknown);
    }
    // One of each kind is enough to leave a verdict open, and there may be thousands of clusters.
    let mut kinds: BTreeSet<(UnknownPart, bool)> = BTreeSet::new();
    (of_any_cluster.unknown).retain(|unknown| kinds.insert((unknown.part, unknown.may_make_admin)));

    for (id, cluster) in &mut inventory.clusters {
        let mut facts: ClusterFacts = by_cluster.remove(id).unwrap_or_default();
        if cluster.manager != Manager::Unmentioned {
            facts.unknown.extend(of_any_cluster.unknown.iter().cloned());
            facts
                .aws_auth
                .splice(..0, of_any_cluster.aws_auth.iter().cloned());
            facts.rbac.splice(..0, of_any_cluster.rbac.iter().cloned());
        }
        let earlier: Option<&AccessConfig> = match surroundings.earlier {
            Some(earlier) if !cluster.is_new() => earlier.clusters.get(id).map(|was| &was.access),
            _ => None,
        };
        resolve_cluster(
            cluster,
            facts,
            earlier,
            inventory.caller.as_ref(),
            surroundings,
        );
    }
}

fn unused_file(flag: &str, cluster: &ClusterRef) -> Option<String> {
    (*cluster == ClusterRef::Unstated).then(|| {
        format!(
            "{flag} is not used, because the plan or state does not have exactly one cluster. Choose a cluster with --cluster NAME."
        )
    })
}

impl ClusterFacts {
    fn add(&mut self, fact: AccessFact) {
        match fact {
            AccessFact::Entry(entry) => self.entries.push(entry),
            AccessFact::DeletedEntry(provenance, key) => {
                self.deleted_entries.insert(key, provenance);
            }
            AccessFact::Association(association) => self.associations.push(association),
            AccessFact::DeletedAssociation(provenance, key, policy) => {
                self.deleted_associations.insert((key, policy), provenance);
            }
            AccessFact::Set(set) => self.sets.push(set),
            AccessFact::AwsAuth(aws_auth) => self.aws_auth.push(aws_auth),
            AccessFact::Rbac(rbac) => self.rbac.push(rbac),
            AccessFact::Unknown(unknown) => self.unknown.push(unknown),
        }
    }

    /// A fact whose cluster is not known may give or change access on any cluster.
    fn add_without_cluster(&mut self, fact: AccessFact, unknown_cluster: Unknown) {
        let (provenance, part, may_make_admin) = match fact {
            AccessFact::Entry(record) if record.write != Write::None => (
                record.provenance,
                UnknownPart::WrittenEntry,
                record.entry.is_admin(),
            ),
            AccessFact::Entry(record) => (
                record.provenance,
                UnknownPart::Entries,
                record.entry.is_admin(),
            ),
            AccessFact::Association(association) => {
                let may_make_admin: bool = association.may_make_admin();
                (
                    association.provenance,
                    UnknownPart::Association,
                    may_make_admin,
                )
            }
            AccessFact::Unknown(unknown) => {
                (unknown.provenance, unknown.part, unknown.may_make_admin)
            }
            AccessFact::AwsAuth(fact) => {
                // A copy of the cluster's aws-auth still holds if the plan changes none.
                let clause = "eksward cannot tell which cluster the resource belongs to";
                let content = Err(match fact.role {
                    AwsAuthRole::Changes => Unknown::unreadable(clause),
                    _ => Unknown::not_in_inputs(clause),
                });
                return self.aws_auth.push(AwsAuthFact { content, ..fact });
            }
            AccessFact::Rbac(fact) => {
                return self.rbac.push(rbac::on_any_cluster(fact, &unknown_cluster));
            }
            AccessFact::DeletedEntry(..)
            | AccessFact::DeletedAssociation(..)
            | AccessFact::Set(_) => return,
        };
        self.unknown.push(UnknownAccess {
            provenance,
            part,
            principal: None,
            may_make_admin,
            unknown: unknown_cluster,
        });
    }
}

impl AssociationFact {
    fn may_make_admin(&self) -> bool {
        may_make_administrator(&self.policy_arn, &self.scope)
    }

    fn to_unknown(&self, unknown: Unknown) -> UnknownAccess {
        UnknownAccess {
            provenance: self.provenance.clone(),
            part: UnknownPart::Association,
            principal: Some(self.principal.key()),
            may_make_admin: self.may_make_admin(),
            unknown,
        }
    }
}

fn resolve_cluster(
    cluster: &mut Cluster,
    facts: ClusterFacts,
    earlier: Option<&AccessConfig>,
    caller: Option<&Principal>,
    surroundings: &Surroundings<'_>,
) {
    // When entries are turned on, EKS makes one for the creator, who was an administrator until then.
    if earlier.is_some_and(|earlier| earlier.mode == Ok(AuthMode::ConfigMap)) {
        cluster.access.creator_is_admin = Ok(true);
    }
    facts
        .sets
        .iter()
        .for_each(|set| apply_set(&mut cluster.access, set));
    cluster.access.entries.unknown = facts.unknown;
    add_declared_entries(&mut cluster.access, facts.entries);
    deletions::apply_to_entries(&mut cluster.access, &facts.deleted_entries);
    // A live cluster's entries were all read, so none needs to be inferred.
    if cluster.manager != Manager::Live {
        add_entries_made_by_eks(cluster, &facts.deleted_entries);
    }
    add_entries_made_elsewhere(&mut cluster.access, earlier, &facts.deleted_entries);
    for association in &facts.associations {
        add_association(cluster, association, &facts.deleted_entries, caller);
    }
    deletions::apply_to_policies(
        &mut cluster.access,
        &facts.associations,
        &facts.deleted_associations,
    );
    add_aws_auth(cluster, &facts.aws_auth, earlier, surroundings.is_partial);
    rbac::add_rbac(&mut cluster.access, &facts.rbac);
    deletions::remove_dead_access(&mut cluster.access, surroundings.iam_changes);
}

fn apply_set(access: &mut AccessConfig, set: &AccessSetFact) {
    match (&set.mode, &access.mode) {
        (Ok(None), _) | (_, Ok(AuthMode::Api)) => {}
        (Ok(Some(least)), Ok(own)) if least <= own => {}
        // The cluster's own mode may be higher still.
        (Ok(Some(least)), Err(unknown))
            if *least != AuthMode::Api && !unknown.is_missing_from_input() => {}
        (least, _) => {
            access.is_mode_raised_by_set = true;
            if let Some(least) = least.clone().transpose() {
                access.mode = least;
            }
        }
    }
    // An exclusive set deletes the entry that EKS made for the creator.
    match &set.is_exclusive {
        Ok(true) => access.creator_is_admin = Ok(false),
        Err(unknown) if access.creator_is_admin != Ok(false) => {
            access.creator_is_admin = Err(unknown.clone());
        }
        _ => {}
    }
    access.accepted_losses = access.accepted_losses.clone().and_then(|mut listed| {
        listed.extend(set.accepted_losses.clone()?);
        Ok(listed)
    });
}

/// Of two entries for one principal, the one that exists counts, because EKS refuses the other.
fn add_declared_entries(access: &mut AccessConfig, mut entries: Vec<EntryRecord>) {
    entries.sort_by_key(|record| record.write.creates());
    for record in &entries {
        let key: PrincipalKey = record.entry.principal.key();
        access
            .entries
            .known
            .entry(key)
            .or_insert_with(|| record.clone());
    }
    entries.retain(|record| record.maker != EntryMaker::Elsewhere);
    access.declared_entries = entries;
}

fn add_entries_made_by_eks(cluster: &mut Cluster, deleted: &BTreeMap<PrincipalKey, Provenance>) {
    let pools = cluster.node_pools.known.values();
    for pool in pools.filter(|pool| pool.kind.gets_entry_from_eks()) {
        let Ok(role) = &pool.role else { continue };
        // Once a resource holds the entry that EKS made, deleting the resource deletes the entry.
        if !pool.is_new && deleted.contains_key(&role.key()) {
            continue;
        }
        let made = || EntryRecord {
            provenance: pool.provenance.clone(),
            entry: AccessEntry::new(role.clone(), pool.entry_type),
            maker: EntryMaker::Eks,
            write: if pool.is_new {
                Write::Create
            } else {
                Write::None
            },
        };
        // EKS refuses a resource's new entry for the role of running nodes, and keeps its own.
        let is_refused = |record: &EntryRecord| {
            !pool.is_new && record.maker == EntryMaker::Resource && record.write.creates()
        };
        let entries = &mut cluster.access.entries.known;
        if entries.get(&role.key()).is_none_or(is_refused) {
            entries.insert(role.key(), made());
        }
    }
}

/// An entry that the inputs showed only through a policy association outlives that association.
fn add_entries_made_elsewhere(
    access: &mut AccessConfig,
    earlier: Option<&AccessConfig>,
    deleted: &BTreeMap<PrincipalKey, Provenance>,
) {
    let earlier_entries = earlier.iter().flat_map(|earlier| &earlier.entries.known);
    for (key, record) in earlier_entries {
        if record.maker == EntryMaker::Elsewhere && !deleted.contains_key(key) {
            access
                .entries
                .known
                .entry(key.clone())
                .or_insert_with(|| made_elsewhere(&record.provenance, &record.entry.principal));
        }
    }
}

fn made_elsewhere(provenance: &Provenance, principal: &PrincipalRef) -> EntryRecord {
    EntryRecord {
        provenance: provenance.clone(),
        entry: AccessEntry::new(principal.clone(), EntryType::Standard),
        maker: EntryMaker::Elsewhere,
        write: Write::None,
    }
}

fn add_association(
    cluster: &mut Cluster,
    association: &AssociationFact,
    deleted: &BTreeMap<PrincipalKey, Provenance>,
    caller: Option<&Principal>,
) {
    let is_new: bool = association.write.creates();
    let key: PrincipalKey = entry_key(&cluster.access, &association.principal);
    // EKS deletes an entry's associations with it, and the engine notices only in the next plan.
    if !is_new && deleted.contains_key(&key) {
        return;
    }
    let is_for_creator: bool = cluster.access.creator_is_admin == Ok(true)
        && caller.is_some_and(|caller| caller.key() == key);
    let is_managed_elsewhere: bool = cluster.is_managed_elsewhere();
    let access: &mut AccessConfig = &mut cluster.access;
    // An association cannot exist without an entry, so one that exists shows that there is one.
    if !is_new || (is_for_creator && !deleted.contains_key(&key)) {
        let record = || made_elsewhere(&association.provenance, &association.principal);
        access
            .entries
            .known
            .entry(key.clone())
            .or_insert_with(record);
    }
    let mut unknown_entries = access.entries.unknown.iter();
    let entry: AssociatedEntry = if let Some(record) = access.entries.known.get(&key) {
        AssociatedEntry::Exists(record.entry.kind)
    } else if let Some(possible) =
        unknown_entries.find(|rest| rest.may_be_entry() && rest.may_concern(&key))
    {
        AssociatedEntry::Unknown(possible.located())
    } else if let Some(resource) = deleted.get(&key) {
        AssociatedEntry::Deleted(resource.address.clone())
    } else if is_managed_elsewhere {
        AssociatedEntry::Unknown(Unknown::not_in_inputs("the cluster is not managed here"))
    } else {
        AssociatedEntry::Missing
    };

    let policy: Known<(String, Scope)> =
        (association.policy_arn.clone()).and_then(|arn| Ok((arn, association.scope.clone()?)));
    match (&entry, policy) {
        // EKS refuses it, so it makes nobody an administrator.
        (AssociatedEntry::Exists(kind), _) if is_new && !kind.takes_policies() => {}
        (AssociatedEntry::Exists(_), Ok((arn, scope))) => {
            access.entries.known.entry(key).and_modify(|record| {
                record.entry.policies.insert(arn, scope);
            });
        }
        (AssociatedEntry::Exists(_), Err(unknown)) => {
            access.entries.unknown.push(association.to_unknown(unknown));
        }
        (AssociatedEntry::Unknown(unknown), _) => {
            access
                .entries
                .unknown
                .push(association.to_unknown(unknown.clone()));
        }
        (AssociatedEntry::Deleted(_) | AssociatedEntry::Missing, _) => {}
    }
    if is_new {
        access.new_associations.push(NewAssociation {
            provenance: association.provenance.clone(),
            principal: association.principal.clone(),
            policy_arn: association.policy_arn.clone(),
            write: association.write,
            entry,
        });
    }
}

/// A configuration may refer to a new role in its entry, and spell out its ARN in the association.
fn entry_key(access: &AccessConfig, principal: &PrincipalRef) -> PrincipalKey {
    let key: PrincipalKey = principal.key();
    if access.entries.known.contains_key(&key) {
        return key;
    }
    let mut entries = access.entries.known.iter();
    entries
        .find(|(_, record)| record.entry.principal.is_planned_twin_of(principal))
        .map_or(key, |(twin, _)| twin.clone())
}

fn add_aws_auth(
    cluster: &mut Cluster,
    facts: &[AwsAuthFact],
    earlier: Option<&AccessConfig>,
    is_partial: bool,
) {
    let starts_empty: bool = cluster.is_new() && !is_partial;
    let access: &mut AccessConfig = &mut cluster.access;
    let deciding: BTreeMap<Section, &AwsAuthFact> = aws_auth::deciding_facts(facts);
    access.aws_auth_sources = (deciding.iter())
        .map(|(section, fact)| (*section, fact.provenance.clone()))
        .collect();
    let combined = (!facts.is_empty()).then(|| aws_auth::combine(&deciding));
    match (combined, earlier) {
        (Some(Ok(content)), _) => {
            if access.mode != Ok(AuthMode::Api) {
                (access.entries.unknown).extend(aws_auth::unknown_rows(&content, &deciding));
            }
            access.aws_auth = Ok(content);
        }
        (Some(Err((provenance, unknown))), _) => {
            access.aws_auth = Err(unknown.clone().in_resource(&provenance.address));
            let has_effect = |access: &AccessConfig| access.mode != Ok(AuthMode::Api);
            if has_effect(access) || earlier.is_some_and(has_effect) {
                access.entries.unknown.push(UnknownAccess {
                    provenance: provenance.clone(),
                    part: UnknownPart::AwsAuth,
                    principal: None,
                    may_make_admin: has_effect(access),
                    unknown: unknown.clone(),
                });
            }
        }
        // A data source that is no longer read changes nothing in the cluster.
        (None, Some(earlier)) => access.aws_auth = earlier.aws_auth.clone(),
        (None, None) if starts_empty => access.aws_auth = Ok(AwsAuth::default()),
        (None, None) => {}
    }
}
