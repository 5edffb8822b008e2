//! What rule sets and access sets have in common.

use model::{SetIdentity, Tags};
use tfplugin::{Attribute, Diagnostic, Type, Value};

use super::identity::SET_ID;
use super::planned_sets::PlannedSets;
use crate::lifecycle::{Call, Plan};

const DEFAULT_NAME: &str = "default";
const MAX_DRIFT_LINES: usize = 10;

pub fn name_attribute(description: &'static str) -> Attribute {
    Attribute::optional("name", Type::String, description)
        .checked(check_name)
        .default_to(DEFAULT_NAME)
}

fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    if is_plain && (1..=128).contains(&name.len()) {
        return Ok(());
    }
    Err(format!(
        "{name:?} is not allowed. Use 1 to 128 letters, digits and the characters - _ . /"
    ))
}

/// The tags of an object that the set creates.
pub fn tags_for(call: &Call<'_>, set: &SetIdentity) -> Tags {
    let mut tags = call.default_tags.clone();
    tags.extend(set.tags());
    tags
}

/// A set's state: its configuration, an `id` copied from the attribute `target_attribute`, and the first
/// lines of drift.
pub fn with_drift(object: &Value, target_attribute: &str, mut drift: Vec<String>) -> Value {
    if drift.len() > MAX_DRIFT_LINES {
        let more = drift.split_off(MAX_DRIFT_LINES).len();
        drift.push(format!("and {more} more"));
    }
    let mut state = object.clone();
    state.put("id", object.get(target_attribute));
    state.put("drift", Value::list(drift));
    state
}

/// The state of a set that has just been applied.
pub fn applied_state(planned: &Value, target_attribute: &str, set: &SetIdentity) -> Value {
    let mut state = with_drift(planned, target_attribute, Vec::new());
    state.put(SET_ID, set.id.known());
    state
}

impl Plan<'_> {
    /// Plans a set's `id`, `set_id` and `drift`, and returns whether the apply has anything to do.
    pub fn plan_computed_attributes(&mut self, target_attribute: &str) -> bool {
        let id = self.planned.get(target_attribute).clone();
        self.planned.put("id", id);
        let must_run = self.planned != *self.prior || self.prior.get("drift").is_given();
        if must_run {
            self.planned.put("drift", Value::Unknown);
            self.plan_set_id(target_attribute);
        }
        must_run
    }

    /// Tells the other sets of this run what this one declares. Refuses a second set with the same
    /// name and target, and one that is to have what a destroyed set removes. Call it after
    /// [`Self::plan_computed_attributes`].
    pub fn register<T: Ord>(
        &self,
        planned_sets: &PlannedSets<T>,
        target: Option<String>,
        identity: &SetIdentity,
        declared: impl Iterator<Item = T>,
    ) -> Result<(), Diagnostic> {
        let (Some(target), Some(name)) = (target, self.planned.get("name").as_str()) else {
            return Ok(());
        };
        if self.is_replacement {
            return Ok(());
        }
        let has_change: bool = self.planned != *self.prior;
        if planned_sets.register(
            &target,
            identity,
            self.config,
            declared.collect(),
            has_change,
        ) {
            return planned_sets.check_succession(&target);
        }
        let detail = format!(
            "Two sets on {target} are both named {name:?}. Each set needs a different name. Change the name argument of one of the two resources."
        );
        Err(Diagnostic::invalid("name", detail))
    }
}
