//! Finds the sources that show the same stack, and leaves one for each.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Stack;
use super::differences::{in_doubt, without_contradictions};
use super::identity::identity;
use crate::eval::listed;
use crate::parsed_plan::{Action, Instance, Kind};
use crate::value::Value;

/// The objects that a source manages, each by its address before the plan and its identity.
type Objects = HashSet<(String, String)>;

/// Returns the sources that stay, and a note for each of the others.
pub fn keep_one_source_of_each(mut sources: Vec<Stack>) -> (Vec<Stack>, Vec<String>) {
    // A plan holds its state, and a saved plan also holds its configuration.
    sources.sort_by_key(|source| (source.is_state(), source.plan.kind != Kind::SavedPlan));
    let mut kept: Vec<(Stack, Objects)> = Vec::new();
    let mut notes: Vec<String> = Vec::new();
    for source in sources {
        let objects: Objects = objects(&source);
        let same = kept.iter_mut().find(|(other, of_other)| {
            share_most((other, of_other), (&source, &objects)) || is_json_of(other, &source)
        });
        match same {
            None => kept.push((source, objects)),
            Some((plan, _)) if source.is_state() && !plan.is_state() => notes.push(format!(
                "{} is not used, because it is state of the same stack as the plan {}. A plan includes its own state.",
                source.name, plan.name
            )),
            Some((saved, _)) if is_json_of(saved, &source) => notes.push(agreement(&saved.name, &source.name)),
            Some((first, _)) => notes.push(join(first, source)),
        }
    }
    (kept.into_iter().map(|(stack, _)| stack).collect(), notes)
}

fn objects(source: &Stack) -> Objects {
    let object = |resource: &Instance| {
        let address: &String = (resource.previous_address.as_ref()).unwrap_or(&resource.address);
        let id: String = identity(&resource.type_name, resource.before.as_ref()?)?;
        Some((address.clone(), id))
    };
    source.resources().filter_map(object).collect()
}

/// One object in common is not enough: two stacks may both adopt a VPC's default security group.
fn share_most(kept: (&Stack, &Objects), new: (&Stack, &Objects)) -> bool {
    let shared: usize = kept.1.intersection(new.1).count();
    let is_most_of = |objects: &Objects| 2 * shared > objects.len();
    is_most_of(new.1) && (is_most_of(kept.1) || kept.0.is_state() != new.0.is_state())
}

/// A first plan has no ids, so its two forms are known by their agreement.
fn is_json_of(saved: &Stack, json: &Stack) -> bool {
    // The source may turn a reference into its value, where the JSON alone does not.
    let as_planned = |resource: &Value| {
        let mut planned: Value = resource.clone();
        planned.rewrite(&mut |_, value: &Value| {
            matches!(value, Value::Symbol(_))
                .then(|| Value::unknown("it is known only after apply"))
        });
        planned
    };
    let agree = |(one, other): (&Instance, &Instance)| {
        (&one.address, one.action) == (&other.address, other.action)
            && (one.after.iter().zip(&other.after)).all(|(one, other)| {
                without_contradictions(one, &as_planned(other), &Value::Null).is_none()
            })
    };
    (saved.plan.kind, json.plan.kind) == (Kind::SavedPlan, Kind::PlanJson)
        && saved.resources().next().is_some()
        && saved.resources().count() == json.resources().count()
        && saved.resources().zip(json.resources()).all(agree)
}

fn agreement(kept: &str, other: &str) -> String {
    format!("{other} is not used, because it shows the same stack as {kept} and agrees with it.")
}

/// Nothing says which of the two is the later one, so what differs becomes unknown in `first`.
fn join(first: &mut Stack, second: Stack) -> String {
    let unknown = Value::unknown(format!("{} and {} disagree", first.name, second.name));
    let mut pairs: BTreeMap<String, [Option<Instance>; 2]> = BTreeMap::new();
    let both = [
        std::mem::take(&mut first.plan.instances),
        second.plan.instances,
    ];
    for (index, instances) in both.into_iter().enumerate() {
        for instance in instances {
            let pair: &mut [Option<Instance>; 2] =
                pairs.entry(instance.address.clone()).or_default();
            pair[index] = Some(instance);
        }
    }
    let mut differing: BTreeSet<String> = BTreeSet::new();
    for (address, pair) in pairs {
        let (mut own, other) = match pair {
            [Some(own), other] => (own, other),
            [None, Some(only)] => (only, None),
            [None, None] => continue,
        };
        if !own.is_data && keep_what_both_say(&mut own, other.as_ref(), &unknown) {
            differing.insert(address);
        }
        first.plan.instances.push(own);
    }
    first.plan.is_partial |= second.plan.is_partial;
    if differing.is_empty() {
        return agreement(&first.name, &second.name);
    }
    format!(
        "{} and {} show the same stack, but disagree about {}. eksward treats the differing values as unknown. Give only the current file.",
        first.name,
        second.name,
        listed(&differing, ", ")
    )
}

/// Returns whether the two differ. `other` is None if the other source lacks the resource.
fn keep_what_both_say(own: &mut Instance, other: Option<&Instance>, unknown: &Value) -> bool {
    let mut differs: bool = false;
    for (ours, theirs) in [
        (
            &mut own.before,
            other.and_then(|other| other.before.as_ref()),
        ),
        (&mut own.after, other.and_then(|other| other.after.as_ref())),
    ] {
        let common: Option<Value> = match (ours.as_ref(), theirs) {
            (Some(ours), Some(theirs)) => without_contradictions(ours, theirs, unknown),
            (Some(only), None) | (None, Some(only)) => {
                Some(in_doubt(&own.type_name, only, unknown))
            }
            (None, None) => None,
        };
        if common.is_some() {
            (*ours, differs) = (common, true);
        }
    }
    // Neither a deletion nor a replacement is certain unless both plans have it.
    if other.is_some_and(|other| other.action != own.action) {
        differs = true;
        if own.before.is_some() && own.after.is_some() {
            own.action = Action::Update;
        }
    }
    differs
}
