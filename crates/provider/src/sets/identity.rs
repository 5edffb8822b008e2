//! How a set gets the id that tells its objects from those of another set with the same name.
//!
//! A set's first apply has two passes. The first does the work, and tags what it makes as
//! unfinished, so that the next apply carries on if this one fails. The second puts the new id on
//! it, just before the id is saved in the state.

use model::{SetId, SetIdentity};
use tfplugin::{Attribute, Diagnostic, Diagnostics, Type, Value};

use crate::attributes::text;
use crate::lifecycle::{Failure, Plan};

pub const SET_ID: &str = "set_id";

pub fn id_attribute() -> Attribute {
    Attribute::computed(
        SET_ID,
        Type::String,
        "An id that distinguishes this set from other sets with the same name. The rules or \
         access entries that the set owns have this id in the tag `eksward:set-id`.",
    )
}

pub fn random_token() -> String {
    format!("{:016x}", fastrand::u64(..))
}

/// An imported set has no name until its first update. It gets an empty one here, which matches no
/// tag, so it owns nothing.
pub fn identity_of(stored: &Value) -> SetIdentity {
    let id: SetId = match (stored.get(SET_ID).to_text(), stored.get("name").as_str()) {
        _ if stored.is_null() => SetId::New,
        (Some(id), _) => SetId::Stored(id),
        (None, Some(name)) => SetId::from_name(name),
        (None, None) => SetId::Imported,
    };
    SetIdentity {
        id,
        ..SetIdentity::new(text(stored, "name"))
    }
}

/// The identity of a set while it changes from `prior` to `planned`. `target` is the attribute
/// that names its security group or cluster.
pub fn identity_during(prior: &Value, planned: &Value, target: &str) -> SetIdentity {
    let stays: bool = prior.get(target) == planned.get(target);
    SetIdentity {
        name: text(planned, "name").to_owned(),
        former_name: prior.get("name").to_text().filter(|_| stays),
        id: match identity_of(prior).id {
            id if stays => id,
            id => id.moved_to(text(planned, target)),
        },
    }
}

/// The identity for the second pass of a first apply. Any other apply has no second pass.
pub fn with_new_id(identity: &SetIdentity) -> Option<SetIdentity> {
    identity.id.known().is_none().then(|| SetIdentity {
        id: SetId::Stored(random_token()),
        ..identity.clone()
    })
}

/// What to do when the second pass fails.
///
/// A create must save its state even so, since some objects may carry the new id already. An
/// imported set stays imported and takes them over again, so it can fail like any update.
pub fn report_unfinished_tags(
    prior: &Value,
    target: &str,
    failure: Failure,
    diagnostics: &mut Diagnostics,
) -> Result<(), Failure> {
    if !prior.is_null() {
        return Err(failure);
    }
    let cause: Diagnostic = failure.into_diagnostic("");
    diagnostics.push(Diagnostic::warning(
        format!("The set on {target} was applied, but tagging did not finish"),
        format!(
            "{}\n\n\
             Apply again to finish the tagging. Until then, if another set declares the same rule \
             or access entry and stops declaring it, that set deletes it.",
            cause.detail
        ),
    ));
    Ok(())
}

impl Plan<'_> {
    /// Call it only when the set has a change to apply, or the first plan after an upgrade from
    /// version 0.1 would not be empty.
    pub fn plan_set_id(&mut self, target: &str) {
        let identity: SetIdentity = identity_during(self.prior, &self.planned, target);
        let id: Value = match identity.id.known() {
            Some(id) if !self.planned.get(target).is_unknown() => id.into(),
            _ => Value::Unknown,
        };
        self.planned.put(SET_ID, id);
    }
}
