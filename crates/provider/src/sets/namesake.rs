//! What a set does about another set of the same name on its security group or cluster.

use aws::Aws;
use model::{SetId, SetIdentity, Tags};
use tfplugin::{Diagnostic, Diagnostics};

use super::words::bullets;
use crate::lifecycle::Plan;

/// How many of a namesake's objects a message lists.
const MAX_LISTED: usize = 5;

/// Whether a read is worth repeating once it cannot lag, before a set without an id acts on it.
/// A namesake may just have been destroyed, and an unfinished object may just have got its id.
pub fn needs_settled_read<'a>(
    identity: &SetIdentity,
    mut objects: impl Iterator<Item = &'a Tags>,
) -> bool {
    identity.id.known().is_none()
        && objects.any(|tags| identity.is_of_namesake(tags) || identity.is_unfinished(tags))
}

/// What a plan does to a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Replace,
    /// The set gets another name, or moves to another security group or cluster.
    Rename,
    Update,
}

impl Action {
    /// `target` is the attribute that names the set's security group or cluster.
    pub fn of(plan: &Plan<'_>, target: &str) -> Self {
        let is_imported: bool = plan.prior.get("name").is_null();
        match (plan.creates(), plan.is_replacement) {
            (true, false) => Self::Create,
            (true, true) => Self::Replace,
            _ if !is_imported && (plan.changes("name") || plan.changes(target)) => Self::Rename,
            _ => Self::Update,
        }
    }

    /// Whether a namesake stops it, and so is worth a second read: it may just have been destroyed.
    pub fn needs_a_free_name(self) -> bool {
        matches!(self, Self::Create | Self::Rename)
    }
}

/// The objects on one security group or cluster that belong to another set of the same name.
pub struct Namesake<'a> {
    pub aws: &'a Aws,
    pub identity: &'a SetIdentity,
    /// The security group or cluster, as messages call it.
    pub target: String,
    pub import_id: &'a str,
    pub objects: Vec<String>,
}

impl Namesake<'_> {
    pub fn judge(&self, action: Action, diagnostics: &mut Diagnostics) -> Result<(), Diagnostic> {
        match action {
            _ if self.objects.is_empty() => {}
            Action::Create => self.refuse_new_set()?,
            Action::Replace => return Err(self.replacement_error()),
            Action::Rename => {
                let detail = format!(
                    "The existing set owns:{}\n\nGive this set another name, or remove the existing set first.",
                    self.listed()
                );
                return Err(self.name_is_taken(detail));
            }
            Action::Update if self.identity.id == SetId::Imported => {
                self.warn_of_what_stays(diagnostics)
            }
            Action::Update => {}
        }
        Ok(())
    }

    /// Only the first plan shows that a create is half of a replacement. During the apply it looks
    /// like any other, and a refusal there would leave the old set to be destroyed by the next apply.
    fn replacement_error(&self) -> Diagnostic {
        let detail = format!(
            "Replacing the set would delete and then recreate:{}\n\n\
             A set never needs replacing, because every apply corrects drift in place. Do not use \
             -replace or replace_triggered_by on a set. To make a rule set apply again when a \
             value changes, use reconcile_on.",
            self.listed()
        );
        let summary = format!(
            "Set {:?} on {} cannot be replaced",
            self.identity.name, self.target
        );
        Diagnostic::error(summary, detail)
    }

    /// A new set cannot tell another configuration's set from its own at a former address, which the
    /// same apply would destroy.
    pub fn refuse_new_set(&self) -> Result<(), Diagnostic> {
        if self.objects.is_empty() {
            return Ok(());
        }
        tracing::info!(
            "refusing a new set: {} has one named {:?}",
            self.target,
            self.identity.name
        );
        let detail = format!(
            r#"This set is new, but an existing set with the same name owns:{}

If the existing set belongs to another configuration, give this set another name.

If you only changed this resource's address, add:
  moved {{
    from = FORMER_ADDRESS
    to   = THIS_ADDRESS
  }}

If the set is moving here from another state, or its state was lost, add:
  import {{
    to = THIS_ADDRESS
    id = "{}@{}"
  }}

If this resource is tainted, untaint it. A set never needs replacing."#,
            self.listed(),
            self.import_id,
            self.aws.region(),
        );
        Err(self.name_is_taken(detail))
    }

    fn name_is_taken(&self, detail: String) -> Diagnostic {
        let summary = format!(
            "There is already a set named {:?} on {}",
            self.identity.name, self.target
        );
        Diagnostic::error(summary, detail).at("name")
    }

    /// For an imported set. `objects` are those that it does not declare.
    fn warn_of_what_stays(&self, diagnostics: &mut Diagnostics) {
        let detail = format!(
            "The imported set takes over only what it declares. The other set still owns the following, which stay in effect until that set removes them:{}",
            self.listed()
        );
        let summary = format!(
            "Another set named {:?} stays on {}",
            self.identity.name, self.target
        );
        diagnostics.push(Diagnostic::warning(summary, detail));
    }

    fn listed(&self) -> String {
        let more: usize = self.objects.len().saturating_sub(MAX_LISTED);
        let first = self.objects.iter().take(MAX_LISTED).cloned();
        bullets(first.chain((more > 0).then(|| format!("and {more} more"))))
    }
}
