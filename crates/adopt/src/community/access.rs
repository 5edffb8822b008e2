//! The inputs for the authentication mode and the access entries.

use model::{AccessEntry, AuthMode, EntryType};
use tfplugin::Value;

use super::Move;
use crate::state::Instance;
use crate::state::entries::{ASSOCIATION, ENTRY, OTHER_STATES, declared_entry, is_association_of};
use crate::writing::{Arguments, NamedEntry, entries};

/// Whether the entry is just what `administrator_arns` makes.
fn is_plain_administrator(entry: &AccessEntry) -> bool {
    entry.kind == EntryType::Standard
        && entry.is_admin()
        && entry.policies.len() == 1
        && entry.groups.is_empty()
        && entry.user_name.is_none()
}

impl Move<'_> {
    /// An entry that is sensitive is not claimed, so it is listed as left out.
    pub(super) fn access(&mut self) -> Arguments {
        let all: Vec<&Instance> = self.old.descendants();
        let of_type = |name: &'static str| all.iter().filter(move |own| own.type_name == name);
        let mut declared: Vec<NamedEntry> = Vec::new();
        for instance in of_type(ENTRY) {
            if !self.is_claimed(instance)
                && let Some(entry) = declared_entry(&self.old, instance)
            {
                declared.push(entry);
                self.forget(instance);
                for association in of_type(ASSOCIATION) {
                    if is_association_of(association, instance) {
                        self.forget(association);
                    }
                }
            }
        }
        if !declared.is_empty() {
            self.notes.steps.push(OTHER_STATES.to_owned());
        }
        if self.mode != AuthMode::Api {
            self.notes.left_out.push(format!(
                "The cluster stays in {} mode, and the module never writes aws-auth. `eksward migrate` converts the aws-auth mappings to access entries.",
                self.mode
            ));
        }
        let (administrators, others): (Vec<NamedEntry>, Vec<NamedEntry>) =
            (declared.into_iter()).partition(|named| is_plain_administrator(&named.entry));
        let arns = administrators
            .iter()
            .map(|named| named.entry.principal.arn());
        Arguments::new()
            .set("adopt_existing", true)
            .set_unless(
                "authentication_mode",
                self.mode.name(),
                AuthMode::Api.name(),
            )
            .set("administrator_arns", Value::list(arns))
            .object("access_entries", entries(&others))
    }
}
