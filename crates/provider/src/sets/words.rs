//! The wording that rule sets and access sets share.

use std::fmt::Display;

use tfplugin::{Diagnostic, Diagnostics};

pub fn bullets(items: impl IntoIterator<Item = impl Display>) -> String {
    items
        .into_iter()
        .map(|item| format!("\n- {item}"))
        .collect()
}

/// `objects` are bullets for what this set declares and another owns.
pub fn warn_of_other_owners(
    target: &str,
    name: &str,
    objects: &str,
    diagnostics: &mut Diagnostics,
) {
    if objects.is_empty() {
        return;
    }
    let detail = format!(
        "This set declares the following, but another set already owns them:{objects}\n\n\
         This set tags them as shared. If the other set stops declaring them in a later apply, \
         this set becomes their owner.\n\n\
         If the other set is this same resource under a former address and name, add a moved \
         block instead. To take ownership now, set adopt_existing = true. adopt_existing takes \
         nothing from a set with the same name."
    );
    diagnostics.push(Diagnostic::warning(
        format!("Set {name:?} relies on another set on {target}"),
        detail,
    ));
}
