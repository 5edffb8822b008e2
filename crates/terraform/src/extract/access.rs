//! Access entries, policy associations and access sets.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    AccessEntry, AccessFact, AccessSetFact, AssociationFact, AssociationRequest, AuthMode,
    EntryMaker, EntryRecord, EntryRequest, EntryType, Facts, Known, PrincipalArgument, Scope,
    Unknown, UnknownAccess, UnknownPart, Write, may_make_administrator,
};

use super::cluster_refs::ClusterRefs;
use super::clusters::mode;
use super::values::{flag, is_unset, optional_string, string, strings, text, why};
use super::view::{Item, View};
use crate::parsed_plan::Action;
use crate::value::Value;

const ENTRIES: &[&str] = &["aws_eks_access_entry"];
const ASSOCIATIONS: &[&str] = &["aws_eks_access_policy_association"];
pub const ACCESS_SETS: &[&str] = &["eksward_cluster_access"];

/// An entry's arguments, as far as they are known.
struct EntryArguments {
    entry: AccessEntry<PrincipalArgument>,
    unknown_type: Option<Unknown>,
    /// For its username, Kubernetes groups or policies.
    unknown_permission: Option<Unknown>,
    has_unknown_policy: bool,
}

pub fn extract<'a>(view: &View<'a>, clusters: &ClusterRefs<'_, 'a>, facts: &mut Facts) {
    let mut add = |item: Item<'a>, found: Vec<AccessFact>| {
        found
            .into_iter()
            .for_each(|fact| facts.add_access(clusters.named_by(item), fact));
    };
    let mut entry_requests: Vec<EntryRequest> = Vec::new();
    let mut association_requests: Vec<AssociationRequest> = Vec::new();
    for item in view.managed(ENTRIES) {
        let arguments: EntryArguments = read_entry(view, item.value);
        if view.is_written(item) {
            entry_requests.push(entry_request(item, &arguments));
        }
        add(
            item,
            entry_facts(item, arguments, EntryMaker::Resource, write(view, item)),
        );
    }
    for item in view.managed(ACCESS_SETS) {
        add(item, set_facts(view, item));
    }
    for item in view.managed(ASSOCIATIONS) {
        let request = AssociationRequest {
            provenance: item.provenance(),
            principal: view.principal(item.get("principal_arn")),
            policy_arn: string(item.get("policy_arn")).map(str::to_owned),
            scope: scope(item.value),
        };
        add(item, vec![association_fact(&request, write(view, item))]);
        if view.is_written(item) {
            association_requests.push(request);
        }
    }
    for item in view
        .destroyed(ENTRIES)
        .filter(|item| !clusters.is_deleted(*item))
    {
        if let Ok(principal) = view.principal(item.get("principal_arn")).to_known() {
            add(
                item,
                vec![AccessFact::DeletedEntry(item.provenance(), principal.key())],
            );
        }
    }
    for item in view
        .destroyed(ASSOCIATIONS)
        .filter(|item| !clusters.is_deleted(*item))
    {
        if let Ok(principal) = view.principal(item.get("principal_arn")).to_known()
            && let Some(policy_arn) = text(item.get("policy_arn"))
        {
            add(
                item,
                vec![AccessFact::DeletedAssociation(
                    item.provenance(),
                    principal.key(),
                    policy_arn.to_owned(),
                )],
            );
        }
    }
    for item in view
        .destroyed(ACCESS_SETS)
        .filter(|item| !clusters.is_deleted(*item))
    {
        if item.instance.action == Action::Delete {
            let unknown = Unknown::unreadable(
                "destroying an eksward_cluster_access resource leaves the last administrator and the nodes' access entries in place",
            );
            add(
                item,
                vec![AccessFact::Unknown(UnknownAccess::anything(
                    item.provenance(),
                    unknown,
                ))],
            );
        }
    }
    facts.requests.entries = entry_requests;
    facts.requests.associations = association_requests;
}

fn write<'a>(view: &View<'a>, item: Item<'a>) -> Write {
    if !item.is_new {
        return if view.is_written(item) {
            Write::Update
        } else {
            Write::None
        };
    }
    if item.instance.creates_before_destroy {
        return Write::CreateBeforeDestroy;
    }
    // The order matters only when the mode changes, so the dependency graph is read only then.
    let changes_mode = |cluster: &Item<'a>| {
        view.as_before(cluster.instance)
            .is_some_and(|before| mode(before) != mode(*cluster))
    };
    match view.cluster_of(item).filter(changes_mode) {
        Some(cluster) if view.graph.depends_on(cluster.address(), item.address()) => {
            Write::CreateBeforeCluster
        }
        _ => Write::Create,
    }
}

fn read_entry<'a>(view: &View<'a>, value: &'a Value) -> EntryArguments {
    let kind: Known<EntryType> = optional_string(value.get("type")).and_then(|name| match name {
        None => Ok(EntryType::Standard),
        Some(name) => EntryType::parse(name).ok_or_else(|| why(value.get("type"))),
    });
    // What EKS refuses in a STANDARD entry it refuses in every type, so an entry of unknown type
    // can be validated as one. It grants nothing here.
    let mut entry = AccessEntry::new(
        entry_principal(view, value.get("principal_arn")),
        kind.clone().unwrap_or(EntryType::Standard),
    );
    let user_name: Known<Option<&str>> = optional_string(value.get("user_name"));
    let groups: Known<BTreeSet<String>> = strings(value.get("kubernetes_groups"));
    let (policies, unknown_policy) = policies(value.get("policy_associations"));
    let unknown_permission: Option<Unknown> = [
        user_name.as_ref().err(),
        groups.as_ref().err(),
        unknown_policy.as_ref(),
    ]
    .into_iter()
    .flatten()
    .next()
    .cloned();
    entry.user_name = user_name.ok().flatten().map(str::to_owned);
    entry.groups = groups.unwrap_or_default();
    entry.policies = policies;
    EntryArguments {
        entry,
        unknown_type: kind.err(),
        unknown_permission,
        has_unknown_policy: unknown_policy.is_some(),
    }
}

/// What STS itself calls the caller is no typing mistake, unless it is a role's session.
fn entry_principal<'a>(view: &View<'a>, arn: &'a Value) -> PrincipalArgument {
    let is_callers = |arn: &str| {
        !arn.contains(":assumed-role/") && view.caller_arns().any(|caller| caller == arn)
    };
    match view.principal(arn) {
        PrincipalArgument::Invalid(_) if text(arn).is_some_and(is_callers) => {
            PrincipalArgument::Unknown(Unknown::not_in_inputs(
                "the principal is the caller, whose ARN is not that of an IAM role or user",
            ))
        }
        principal => principal,
    }
}

/// The policies of a set's entry that are known, and why there may be more.
fn policies(associations: &Value) -> (BTreeMap<String, Scope>, Option<Unknown>) {
    let mut known: BTreeMap<String, Scope> = BTreeMap::new();
    let Some(named) = associations.as_map() else {
        return (known, (!is_unset(associations)).then(|| why(associations)));
    };
    let mut first_unknown: Option<Unknown> = None;
    for association in named.values().filter(|association| !association.is_null()) {
        match string(association.get("policy_arn")).and_then(|arn| Ok((arn, scope(association)?))) {
            Ok((arn, scope)) => {
                known.insert(arn.to_owned(), scope);
            }
            Err(unknown) => first_unknown = first_unknown.or(Some(unknown)),
        }
    }
    (known, first_unknown)
}

fn scope(association: &Value) -> Known<Scope> {
    let scope: &Value = association.block("access_scope");
    match text(scope.get("type")) {
        Some("cluster") => Ok(Scope::Cluster),
        Some("namespace") => strings(scope.get("namespaces")).map(Scope::Namespaces),
        _ => Err(why(scope.get("type"))),
    }
}

fn entry_request(item: Item<'_>, arguments: &EntryArguments) -> EntryRequest {
    let mut entry: AccessEntry<PrincipalArgument> = arguments.entry.clone();
    // State holds what EKS generated, which would be refused if it were sent.
    if let Some(before) = &item.instance.before
        && !item.is_new
    {
        if before.get("user_name") == item.get("user_name") {
            entry.user_name = None;
        }
        if before.get("kubernetes_groups") == item.get("kubernetes_groups") {
            entry.groups.clear();
        }
    }
    let unknown_principal: Option<Unknown> = match &entry.principal {
        PrincipalArgument::Unknown(unknown) if !unknown.is_missing_from_input() => {
            Some(unknown.clone())
        }
        _ => None,
    };
    EntryRequest {
        provenance: item.provenance(),
        entry,
        unknown: unknown_principal
            .or(arguments.unknown_type.clone())
            .or(arguments.unknown_permission.clone()),
    }
}

fn entry_facts(
    item: Item<'_>,
    arguments: EntryArguments,
    maker: EntryMaker,
    write: Write,
) -> Vec<AccessFact> {
    let entry: AccessEntry<PrincipalArgument> = arguments.entry;
    let principal = entry.principal.to_known();
    let unknown_fact = |unknown: Unknown| {
        AccessFact::Unknown(UnknownAccess {
            provenance: item.provenance(),
            part: match maker {
                EntryMaker::Resource if write != Write::None => UnknownPart::WrittenEntry,
                _ => UnknownPart::Entries,
            },
            principal: principal.as_ref().ok().map(|principal| principal.key()),
            may_make_admin: arguments.has_unknown_policy || entry.is_admin(),
            unknown,
        })
    };
    match (&principal, arguments.unknown_type) {
        // EKS refuses it, so it grants nothing.
        _ if matches!(entry.principal, PrincipalArgument::Invalid(_)) => Vec::new(),
        (Err(unknown), _) => vec![unknown_fact(unknown.clone())],
        (Ok(_), Some(unknown)) => vec![unknown_fact(unknown)],
        (Ok(principal), None) => {
            let record = EntryRecord {
                provenance: item.provenance(),
                entry: entry.with_principal(principal.clone()),
                maker,
                write,
            };
            [AccessFact::Entry(record)]
                .into_iter()
                .chain(arguments.unknown_permission.map(unknown_fact))
                .collect()
        }
    }
}

/// The provider has validated a set's entries, so they make no requests to be judged here.
fn set_facts<'a>(view: &View<'a>, set: Item<'a>) -> Vec<AccessFact> {
    let mode: &Value = set.get("authentication_mode");
    let mut facts: Vec<AccessFact> = vec![AccessFact::Set(AccessSetFact {
        mode: optional_string(mode).and_then(|name| {
            name.map(|name| AuthMode::parse(name).ok_or_else(|| why(mode)))
                .transpose()
        }),
        is_exclusive: flag(set.get("exclusive"), false),
        accepted_losses: strings(set.get("accept_access_loss")),
    })];
    let write: Write = write(view, set);
    match set.get("entries") {
        Value::Map(entries) => {
            for value in entries.values().filter(|value| !value.is_null()) {
                facts.extend(entry_facts(
                    set,
                    read_entry(view, value),
                    EntryMaker::Set,
                    write,
                ));
            }
        }
        unset if is_unset(unset) => {}
        unknown => facts.push(AccessFact::Unknown(UnknownAccess::anything(
            set.provenance(),
            why(unknown),
        ))),
    }
    facts
}

fn association_fact(request: &AssociationRequest, write: Write) -> AccessFact {
    match request.principal.to_known() {
        Ok(principal) => AccessFact::Association(AssociationFact {
            provenance: request.provenance.clone(),
            principal,
            policy_arn: request.policy_arn.clone(),
            scope: request.scope.clone(),
            write,
        }),
        Err(unknown) => AccessFact::Unknown(UnknownAccess {
            provenance: request.provenance.clone(),
            part: UnknownPart::Association,
            principal: None,
            may_make_admin: may_make_administrator(&request.policy_arn, &request.scope),
            unknown,
        }),
    }
}
