//! Joins an object with those of its parts that are resources of their own.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    AclRule, Collection, DeclaredPart, Direction, InputKind, Known, NetworkAcl, Parts, Route,
    RouteTable, Unknown,
};

/// A part whose owner is not known is tried on every owner. More than this many count as parts that
/// could be anything.
const MAX_PARTS_WITHOUT_OWNER: usize = 32;

/// An object with a list in which each entry has a place of its own.
pub trait List {
    type Entry: Clone + Ord;

    fn input(&self) -> InputKind;
    fn entries(&mut self) -> &mut Vec<Self::Entry>;
    /// Whether the list cannot hold both.
    fn have_same_place(one: &Self::Entry, other: &Self::Entry) -> bool;
    /// False for an entry that may not exist, or may be narrower.
    fn is_certain(entry: &Self::Entry) -> bool;
    fn in_doubt(entry: Self::Entry, unknown: Unknown) -> Self::Entry;
    fn any_entries(unknown: &Unknown) -> Vec<Self::Entry>;
}

impl List for RouteTable {
    type Entry = Route;

    fn input(&self) -> InputKind {
        self.provenance.input
    }

    fn entries(&mut self) -> &mut Vec<Route> {
        &mut self.routes
    }

    fn have_same_place(one: &Route, other: &Route) -> bool {
        one.destination == other.destination && one.is_propagated == other.is_propagated
    }

    fn is_certain(route: &Route) -> bool {
        route.unknown.is_none()
    }

    fn in_doubt(route: Route, unknown: Unknown) -> Route {
        Route {
            unknown: Some(unknown),
            ..route
        }
    }

    fn any_entries(unknown: &Unknown) -> Vec<Route> {
        Route::any(unknown).into()
    }
}

impl List for NetworkAcl {
    type Entry = AclRule;

    fn input(&self) -> InputKind {
        self.provenance.input
    }

    fn entries(&mut self) -> &mut Vec<AclRule> {
        &mut self.rules
    }

    fn have_same_place(one: &AclRule, other: &AclRule) -> bool {
        (one.direction, one.number) == (other.direction, other.number)
    }

    fn is_certain(rule: &AclRule) -> bool {
        rule.unknown.is_none()
    }

    fn in_doubt(rule: AclRule, unknown: Unknown) -> AclRule {
        AclRule {
            unknown: Some(unknown),
            ..rule
        }
    }

    fn any_entries(unknown: &Unknown) -> Vec<AclRule> {
        let directions = Direction::BOTH.into_iter();
        (directions.flat_map(|direction| AclRule::any(direction, unknown))).collect()
    }
}

/// `incomplete` is why the inputs may lack resources.
pub fn add_to_lists<Id: Ord, L: List>(
    lists: &mut BTreeMap<Id, L>,
    parts: Parts<Id, L::Entry>,
    incomplete: Option<&Unknown>,
) {
    let remove = |list: &mut L, gone: &L::Entry| {
        (list.entries()).retain(|entry| !L::have_same_place(entry, gone));
    };
    let mut revoked: BTreeMap<&Id, Vec<&L::Entry>> = BTreeMap::new();
    for (id, entry) in &parts.revoked {
        revoked.entry(id).or_default().push(entry);
    }
    for (id, former) in parts
        .former
        .iter()
        .filter(|(_, entry)| L::is_certain(entry))
    {
        if let Some(list) = lists.get_mut(id) {
            remove(list, former);
        }
    }
    let mut on_any_list: BTreeSet<L::Entry> = BTreeSet::new();
    // The last to be added wins, and that must be the one of highest rank.
    for declared in parts.declared.into_iter().rev() {
        let id: Id = match declared.owner {
            Ok(id) => id,
            Err(unknown) if on_any_list.len() < MAX_PARTS_WITHOUT_OWNER => {
                on_any_list.insert(L::in_doubt(declared.part, unknown));
                continue;
            }
            Err(_) => {
                let unknown = Unknown::unreadable(
                    "many routes or rules belong to a route table or network ACL that is not known",
                );
                on_any_list.extend(L::any_entries(&unknown));
                continue;
            }
        };
        let mut revocations = revoked.get(&id).into_iter().flatten();
        let is_revoked: bool = !declared.is_written
            && revocations.any(|entry| L::have_same_place(entry, &declared.part));
        match lists.get_mut(&id) {
            Some(list) if !is_revoked && declared.input >= list.input().min(InputKind::Live) => {
                if L::is_certain(&declared.part) {
                    remove(list, &declared.part);
                }
                list.entries().push(declared.part);
            }
            // Another stack's state may be newer than a plan that was made without a refresh.
            Some(list) if !is_revoked && list.input() == InputKind::Plan => {
                let mut entries = list.entries().iter();
                if !entries.any(|entry| L::have_same_place(entry, &declared.part)) {
                    list.entries().push(declared.part);
                }
            }
            _ => {}
        }
    }
    on_any_list.extend(incomplete.into_iter().flat_map(L::any_entries));
    for list in lists.values_mut() {
        list.entries().extend(on_any_list.iter().cloned());
        list.entries().sort();
    }
}

/// Adds members to sets, such as route tables to a gateway endpoint.
pub fn add_to_set<Owner: Ord, Member: Clone + Ord>(
    owner: &Owner,
    set: &mut Collection<BTreeSet<Member>>,
    index: &PartIndex<'_, Owner, Member>,
) {
    for former in index.former.get(owner).into_iter().flatten() {
        set.known.remove(former);
    }
    for declared in index.declared.get(owner).into_iter().flatten() {
        match &declared.part {
            Ok(member) => _ = set.known.insert(member.clone()),
            Err(unknown) => set.unknown.push(unknown.clone()),
        }
    }
    set.unknown.extend(index.unknown_owner.cloned());
}

/// Parts that are single values, by their owners.
pub struct PartIndex<'a, Owner, Value> {
    declared: BTreeMap<&'a Owner, Vec<&'a DeclaredPart<Owner, Known<Value>>>>,
    former: BTreeMap<&'a Owner, Vec<&'a Value>>,
    /// Some if a part could belong to any owner.
    unknown_owner: Option<&'a Unknown>,
}

impl<'a, Owner: Ord, Value: Clone + PartialEq> PartIndex<'a, Owner, Value> {
    pub fn of(parts: &'a Parts<Owner, Known<Value>>, incomplete: Option<&'a Unknown>) -> Self {
        let mut index = Self {
            declared: BTreeMap::new(),
            former: BTreeMap::new(),
            unknown_owner: incomplete,
        };
        for declared in &parts.declared {
            match &declared.owner {
                Ok(owner) => index.declared.entry(owner).or_default().push(declared),
                Err(unknown) => index.unknown_owner = Some(unknown),
            }
        }
        for (owner, value) in &parts.former {
            index.former.entry(owner).or_default().extend(value);
        }
        index
    }

    /// For an association of which an owner has at most one. `shown` is what the owner itself says.
    /// The result is None if an association has ended and no other takes its place.
    pub fn association(&self, owner: &Owner, shown: Known<Option<Value>>) -> Known<Option<Value>> {
        let declared = || self.declared.get(owner).into_iter().flatten();
        let has_ended = |value: &Value| self.former(owner).any(|former| former == value);
        let planned = declared().find(|declared| declared.is_written);
        let standing = declared().find(|declared| !declared.part.as_ref().is_ok_and(has_ended));
        match (planned, standing, shown) {
            (Some(planned), ..) => planned.part.clone().map(Some),
            // The account outranks state.
            (_, Some(standing), Ok(Some(value)))
                if standing.input == InputKind::State && !has_ended(&value) =>
            {
                Ok(Some(value))
            }
            (_, Some(standing), _) => standing.part.clone().map(Some),
            (.., Ok(Some(value))) if !has_ended(&value) => Ok(Some(value)),
            (.., shown) => match self.unknown_owner {
                Some(unknown) => Err(unknown.clone()),
                None if self.former(owner).next().is_some() => Ok(None),
                None => shown,
            },
        }
    }

    fn former(&self, owner: &Owner) -> impl Iterator<Item = &'a Value> {
        self.former.get(owner).into_iter().flatten().copied()
    }
}
