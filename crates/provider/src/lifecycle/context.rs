//! What the driver hands to a resource: a `Plan` when it plans, and a `Call` when it reads or applies.

use aws::Aws;
use model::Tags;
use tfplugin::{Diagnostic, Diagnostics, Value};

use super::failure::import_advice;
use super::private_state::PrivateState;
use crate::attributes::prefix_of;

/// A plan that the driver has filled in from the schema, and that the resource may adjust.
pub struct Plan<'a> {
    pub prior: &'a Value,
    pub config: &'a Value,
    pub planned: Value,
    /// Dotted paths of the attributes that force a replacement.
    pub replace: Vec<String>,
    pub private: PrivateState,
    /// Whether this creates the new object of a replacement. Terraform plans a replacement twice:
    /// first as an update, and then as a create.
    pub is_replacement: bool,
    /// `None` while the provider's configuration or the region is unknown.
    pub aws: Option<Aws>,
    pub diagnostics: &'a mut Diagnostics,
}

impl Plan<'_> {
    pub fn creates(&self) -> bool {
        self.prior.is_null()
    }

    /// Whether an existing object's value changes. A value that is not known yet counts as a
    /// change.
    pub fn changes(&self, path: &str) -> bool {
        !self.creates() && self.prior.at(path) != self.planned.at(path)
    }

    /// Plans the value as known after apply, unless the configuration sets it.
    pub fn recompute(&mut self, path: &str) {
        if self.config.at(path).is_null() {
            self.planned.put(path, Value::Unknown);
        }
    }

    /// Plans no change for an empty collection in the configuration, where AWS has filled in its
    /// own default.
    pub fn treat_empty_as_omitted(&mut self, path: &str) {
        if self
            .config
            .at(path)
            .as_items()
            .is_some_and(<[Value]>::is_empty)
            && self.prior.at(path).is_given()
        {
            self.planned.put(path, self.prior.at(path));
            self.replace.retain(|other| other != path);
        }
    }
}

/// A run that is killed during a create cannot save the name that it generated. The next run
/// generates another name, so the first object would be left behind unnoticed.
impl Plan<'_> {
    /// The name prefix of an object that is being created, unless it replaces another.
    pub fn new_prefix(&self, attribute: &str) -> Option<String> {
        if !self.creates() || self.is_replacement {
            return None;
        }
        self.planned.get(attribute).to_text()
    }

    /// Warns if the existing object called `name` was generated from `prefix`.
    pub fn warn_if_orphaned(&mut self, prefix: &str, name: &str, import_id: &str) {
        if let Some(aws) = &self.aws
            && prefix_of(name) == Some(prefix)
        {
            let detail = format!(
                "If no resource manages the existing object, a run was killed before it saved that object in the state. This plan would then create a duplicate. {}",
                import_advice(aws, import_id)
            );
            self.diagnostics.push(Diagnostic::warning(
                format!("{name:?} already has the prefix {prefix:?}"),
                detail,
            ));
        }
    }
}

/// What a resource needs during one read or apply.
pub struct Call<'a> {
    pub aws: Aws,
    pub default_tags: Tags,
    pub diagnostics: &'a mut Diagnostics,
    /// Set this as soon as AWS accepts a creation, so that a later failure does not lose the object.
    pub created_id: Option<String>,
}
