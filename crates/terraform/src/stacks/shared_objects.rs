//! Finds the objects that several stacks manage. Each apply may undo another, so what they disagree
//! about is unknown.

use std::collections::{BTreeMap, BTreeSet};

use super::Stack;
use super::differences::without_contradictions;
use super::identity::identity;
use crate::eval::listed;
use crate::extract::PlanSide;
use crate::parsed_plan::{Action, Instance};
use crate::value::Value;

/// A cluster lists these by address, so it would have one twice. Other objects are keyed by id.
const LISTED_BY_ADDRESS: [&str; 7] = [
    "aws_autoscaling_group",
    "aws_eks_addon",
    "aws_eks_fargate_profile",
    "aws_eks_node_group",
    "eksward_addon",
    "eksward_fargate_profile",
    "eksward_node_group",
];

/// The index of a stack, and that of an instance in it.
type Holder = (usize, usize);

/// Returns a note for each set of stacks that disagree. Plans come before states in `stacks`.
pub fn reconcile(stacks: &mut [Stack]) -> Vec<String> {
    let mut disputes: BTreeMap<BTreeSet<String>, BTreeSet<String>> = BTreeMap::new();
    let mut repeated: BTreeSet<Holder> = BTreeSet::new();
    for side in [PlanSide::Before, PlanSide::After] {
        for mut holders in shared(stacks, side) {
            let is_written = |holder: &Holder| instance(stacks, *holder).action != Action::Keep;
            holders.sort_by_key(|holder| !is_written(holder));
            let is_listed = |holder: &&Holder| {
                LISTED_BY_ADDRESS.contains(&instance(stacks, **holder).type_name.as_str())
            };
            repeated.extend(holders.iter().skip(1).filter(is_listed));
            // State that shows an object as it is before a plan changes it contradicts nothing.
            if side == PlanSide::After && holders.iter().any(is_written) {
                holders.retain(|(stack, _)| !stacks[*stack].is_state());
            }
            let names: BTreeSet<String> = (holders.iter())
                .map(|(stack, _)| stacks[*stack].name.clone())
                .collect();
            let unknown = Value::unknown(format!("{} disagree", listed(&names, " and ")));
            if remove_contradictions(stacks, &holders, side, &unknown) {
                let addresses =
                    (holders.iter()).map(|holder| instance(stacks, *holder).address.clone());
                disputes.entry(names).or_default().extend(addresses);
            }
        }
    }
    for (stack, index) in repeated.into_iter().rev() {
        stacks[stack].plan.instances.remove(index);
    }
    let note = |(names, addresses): (&BTreeSet<String>, &BTreeSet<String>)| {
        format!(
            "{} manage the same objects, and disagree about them: {}. eksward treats the differing values as unknown. Keep each object in one stack.",
            listed(names, " and "),
            listed(addresses, ", ")
        )
    };
    disputes.iter().map(note).collect()
}

fn instance(stacks: &[Stack], (stack, index): Holder) -> &Instance {
    &stacks[stack].plan.instances[index]
}

fn value(instance: &Instance, side: PlanSide) -> Option<&Value> {
    match side {
        PlanSide::Before => instance.before.as_ref(),
        PlanSide::After => instance.after.as_ref(),
    }
}

/// For each object that more than one stack has on this side, the first resource for it in each.
fn shared(stacks: &[Stack], side: PlanSide) -> Vec<Vec<Holder>> {
    let mut by_object: BTreeMap<(&str, String), Vec<Holder>> = BTreeMap::new();
    for (number, stack) in stacks.iter().enumerate() {
        for (index, instance) in stack.plan.instances.iter().enumerate() {
            let type_name: &str = &instance.type_name;
            if !instance.is_data
                && let Some(value) = value(instance, side)
                && let Some(object) = identity(type_name, value)
            {
                let holders: &mut Vec<Holder> = by_object.entry((type_name, object)).or_default();
                if holders.last().is_none_or(|(last, _)| *last != number) {
                    holders.push((number, index));
                }
            }
        }
    }
    let all = by_object.into_values();
    all.filter(|holders| holders.len() > 1).collect()
}

/// Returns whether there were any.
fn remove_contradictions(
    stacks: &mut [Stack],
    holders: &[Holder],
    side: PlanSide,
    unknown: &Value,
) -> bool {
    let stated: Vec<Value> = (holders.iter())
        .filter_map(|holder| value(instance(stacks, *holder), side).cloned())
        .collect();
    let mut has_any: bool = false;
    for (stack, index) in holders {
        let instance: &mut Instance = &mut stacks[*stack].plan.instances[*index];
        let own: Option<&mut Value> = match side {
            PlanSide::Before => instance.before.as_mut(),
            PlanSide::After => instance.after.as_mut(),
        };
        let Some(own) = own else { continue };
        for other in &stated {
            if let Some(common) = without_contradictions(own, other, unknown) {
                (*own, has_any) = (common, true);
            }
        }
    }
    has_any
}
