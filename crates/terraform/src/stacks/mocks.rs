//! Finds the values that Terragrunt's `mock_outputs` put into a plan, in place of the outputs of a
//! stack that is not applied yet. A plan does not mark them, so they are known by their look.

use std::collections::{BTreeSet, HashSet};

use super::Stack;
use super::identity::digits_of_id;
use crate::eval::listed;
use crate::extract::values::{range, text};
use crate::parsed_plan::{Action, Instance, ParsedPlan};
use crate::value::Value;

/// The endings of the arguments that hold ids of EC2, without the `s` of a plural.
const ID_ARGUMENTS: [&str; 12] = [
    "gateway_id",
    "network_acl_id",
    "prefix_list_id",
    "route_table_id",
    "security_group_id",
    "subnet",
    "subnet_id",
    "transit_gateway_attachment_id",
    "vpc_endpoint_id",
    "vpc_id",
    "vpc_peering_connection_id",
    "vpc_zone_identifier",
];
/// What a route's `gateway_id` may hold besides an id.
const NAMED_TARGETS: [&str; 2] = ["local", "VpcLattice"];
const NAME_ARGUMENTS: [&str; 4] = [
    "cluster_name",
    "node_role_arn",
    "pod_execution_role_arn",
    "principal_arn",
];
const MOCK_WORDS: [&str; 4] = ["dummy", "fake", "mock", "placeholder"];
/// Keys in these are the user's own, and so say nothing about their values.
const FREE_FORM: [&str; 5] = ["data", "labels", "tags", "tags_all", "triggers"];
/// A rule that leaves these unknown may have no peer at all.
const SINGLE_PEERS: [&str; 4] = [
    "cidr_ipv4",
    "cidr_ipv6",
    "referenced_security_group_id",
    "source_security_group_id",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    /// AWS would refuse it.
    Malformed,
    /// It could be real, as `sg-12345678` could.
    Placeholder,
}

/// For a plan that is judged alone, whose ids cannot stand for an object in another source.
pub fn note_on_malformed_ids(plan: &ParsedPlan) -> Option<String> {
    let mut ids: BTreeSet<String> = suspects(plan, |look| look == Look::Malformed);
    if !ids.is_empty() {
        let real: HashSet<String> = real_values([plan]);
        ids.retain(|id| !real.contains(id));
    }
    (!ids.is_empty()).then(|| {
        format!(
            "The plan has ids that AWS would refuse, and that look like Terragrunt's mock outputs: \
             {}. Apply the stacks that this stack depends on, and plan again.",
            listed(&ids, ", ")
        )
    })
}

/// A mock may stand for any object, such as one that another plan creates. Returns a note for each
/// plan that has some.
pub fn make_unknown(stacks: &mut [Stack]) -> Vec<String> {
    let mut mocks: Vec<BTreeSet<String>> = (stacks.iter())
        .map(|stack| suspects(&stack.plan, |_| true))
        .collect();
    if mocks.iter().all(BTreeSet::is_empty) {
        return Vec::new();
    }
    let real: HashSet<String> = real_values(stacks.iter().map(|stack| &stack.plan));
    for of_stack in &mut mocks {
        of_stack.retain(|value| !real.contains(value));
    }
    let mut notes: Vec<String> = Vec::new();
    for (stack, mocks) in stacks.iter_mut().zip(mocks) {
        if mocks.is_empty() {
            continue;
        }
        for instance in stack.plan.instances.iter_mut() {
            if is_written(instance) {
                replace_mocks(instance, &mocks);
            }
        }
        notes.push(format!(
            "{} has values that look like Terragrunt's mock outputs: {}. eksward treats those \
             values as unknown, and also the address ranges in the stack's new rules and routes. \
             Apply the stacks that this stack depends on, and plan again.",
            stack.name,
            listed(&mocks, ", ")
        ));
    }
    notes
}

/// AWS has accepted the values of any other.
fn is_written(instance: &Instance) -> bool {
    matches!(
        instance.action,
        Action::Create | Action::Replace | Action::Update
    )
}

fn suspects(plan: &ParsedPlan, counts: impl Fn(Look) -> bool) -> BTreeSet<String> {
    let mut found: BTreeSet<String> = BTreeSet::new();
    let written = plan.instances.iter().filter(|one| is_written(one));
    let arguments = written.filter_map(|one| one.after.as_ref()?.as_map());
    for (name, argument) in arguments.flatten() {
        if FREE_FORM.contains(&name.as_str()) {
            continue;
        }
        argument.visit_as(name, &mut |key: &str, value: &Value| {
            found.extend(
                text(value)
                    .filter(|text| look(key, text).is_some_and(&counts))
                    .map(str::to_owned),
            );
        });
    }
    found
}

/// None if the value looks real.
fn look(argument: &str, value: &str) -> Option<Look> {
    let has_mock_word = || {
        let lowercase: String = value.to_ascii_lowercase();
        MOCK_WORDS.iter().any(|word| lowercase.contains(word))
    };
    let singular: &str = argument.strip_suffix('s').unwrap_or(argument);
    // `security_groups` may hold names too.
    let is_name: bool = NAME_ARGUMENTS.contains(&argument)
        || (argument == "security_groups" && !value.contains("sg-"));
    if is_name {
        return has_mock_word().then_some(Look::Placeholder);
    }
    let holds_ids: bool =
        argument == "security_groups" || ID_ARGUMENTS.iter().any(|end| singular.ends_with(end));
    if !holds_ids || NAMED_TARGETS.contains(&value) {
        return None;
    }
    // A security group of another account is written ACCOUNT/ID.
    match digits_of_id(value.rsplit('/').next().unwrap_or(value)) {
        None => Some(Look::Malformed),
        Some(digits) => is_made_up(digits).then_some(Look::Placeholder),
    }
}

fn is_made_up(digits: &str) -> bool {
    let is_one_digit_repeated: bool =
        digits.len() > 4 && digits.as_bytes().windows(2).all(|two| two[0] == two[1]);
    // Local imitations of AWS count their ids of 17 digits up from zero.
    let is_short_count: bool = digits.len() == 8 && digits.starts_with("000000");
    let has_run: bool = ["12345", "abcdef", "deadbeef"]
        .iter()
        .any(|run| digits.contains(run));
    is_one_digit_repeated || is_short_count || has_run
}

/// Whatever an object in AWS holds, and what a new object is called.
fn real_values<'a>(plans: impl IntoIterator<Item = &'a ParsedPlan>) -> HashSet<String> {
    let mut real: HashSet<String> = HashSet::new();
    for instance in plans.into_iter().flat_map(|plan| &plan.instances) {
        if let Some(before) = &instance.before {
            before.visit(&mut |_, value: &Value| real.extend(text(value).map(str::to_owned)));
        }
        if let Some(after) = &instance.after {
            let of_cluster: &Value = after.block("vpc_config").get("cluster_security_group_id");
            let own = ["id", "name", "arn"].map(|key| after.get(key));
            let own = own.into_iter().chain([of_cluster]).filter_map(text);
            real.extend(own.map(str::to_owned));
        }
    }
    real
}

fn replace_mocks(instance: &mut Instance, mocks: &BTreeSet<String>) {
    let Some(after) = &mut instance.after else {
        return;
    };
    let is_mock = |value: &Value| text(value).is_some_and(|text| mocks.contains(text));
    // A network's own range comes from another stack only if its VPC does.
    let has_own_range: bool = ["aws_vpc", "aws_subnet"].contains(&instance.type_name.as_str())
        && !is_mock(after.get("vpc_id"));
    let mut accepted: HashSet<String> = HashSet::new();
    if let Some(before) = &instance.before {
        before.visit(&mut |_, value: &Value| accepted.extend(text(value).map(str::to_owned)));
    }
    after.rewrite(&mut |key: &str, value: &Value| {
        let written: &str = text(value)?;
        // A mock range looks like any other, but nobody mocks the whole internet.
        let may_be_mock_range: bool = key.contains("cidr")
            && !has_own_range
            && !accepted.contains(written)
            && range(value).is_ok_and(|range| range.prefix_len() > 0);
        let is_mock_id: bool = is_mock(value) && look(key, written).is_some();
        (is_mock_id || may_be_mock_range).then(|| {
            if SINGLE_PEERS.contains(&key) {
                Value::symbol("dependency", "outputs")
            } else {
                Value::unknown(format!("{written} may be a mock output"))
            }
        })
    });
}
