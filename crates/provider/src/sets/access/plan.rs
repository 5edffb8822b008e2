//! Checks a change to an access set at plan, and warns of what it will take away.

use analysis::needs_aws_auth;
use aws::READ_AFTER_WRITE_LAG;
use model::{
    AccessEntry, AccessSet, AccessStep, AuthMode, EntryType, LiveEntry, Phase, Scope,
    cluster_admin_policy,
};
use tfplugin::{Diagnostic, Diagnostics};

use super::change::{AccessChange, Observed, RequestedBy};
use super::schema::MODE;
use super::write_log::AccessWriteLog;
use super::{guard, preconditions};
use crate::lifecycle::Result;
use crate::sets::namesake::{Action, Namesake};
use crate::sets::words::{bullets, warn_of_other_owners};

/// Reads the cluster, and refuses a name that is taken.
pub async fn check_name(
    change: &AccessChange<'_>,
    writes: &AccessWriteLog,
    action: Action,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Observed>> {
    let mut observed: Option<Observed> = change.observe_current(writes, None).await?;
    let has_namesake = |observed: &Observed| !namesake(change, observed).objects.is_empty();
    if action.needs_a_free_name() && observed.as_ref().is_some_and(has_namesake) {
        // The other set may have been destroyed a moment ago.
        change.aws.pause(READ_AFTER_WRITE_LAG).await?;
        observed = change.observe_current(writes, None).await?;
    }
    if let Some(observed) = &observed {
        namesake(change, observed).judge(action, diagnostics)?;
    }
    Ok(observed)
}

/// `before` is the set as it was last applied. A missing cluster is no error, because this apply
/// may create it. Terraform then plans the set again.
pub async fn check(
    change: &AccessChange<'_>,
    writes: &AccessWriteLog,
    before: &AccessSet,
    action: Action,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let Some(observed) = check_name(change, writes, action, diagnostics).await? else {
        warn_if_creator_may_differ(change, diagnostics).await;
        return Ok(());
    };
    let cluster = change.cluster;
    if let Some(asked) = change.set.mode.filter(|asked| {
        *asked < observed.access.mode && change.requested_by == RequestedBy::AccessSet
    }) {
        let live = observed.access.mode;
        let detail = format!(
            "The cluster is in {live} mode, and EKS cannot change a cluster back to {asked}. Set authentication_mode to \"{live}\", or remove the argument."
        );
        return Err(Diagnostic::invalid(MODE, detail).into());
    }
    // These are only warnings, because an earlier resource of the same apply may put them right.
    let mut errors = Vec::from_iter(preconditions::entries_are_off(change, &observed));
    let missing: Vec<String> = preconditions::missing_principals(change, &observed).await?;
    if !missing.is_empty() {
        errors.push(preconditions::principals_error(change, &missing));
    }
    for error in errors {
        diagnostics.push(Diagnostic::warning(
            error.summary,
            format!(
                "{}\nThe apply will fail unless this is fixed before the apply reaches this resource.",
                error.detail
            ),
        ));
    }
    preconditions::check_policies(change, &observed).await?;
    let aws_auth_read = match needs_aws_auth(&observed.access, &observed.changes) {
        true => Some(change.read_aws_auth(&observed.cluster).await?),
        false => None,
    };
    guard::check(change, &observed, aws_auth_read.as_ref(), diagnostics).await?;

    if observed.changes.mode_after != observed.access.mode {
        diagnostics.push(Diagnostic::warning(
            format!("The authentication mode change of cluster {cluster:?} cannot be undone"),
            describe_mode_change(change, &observed),
        ));
    }
    warn_of_shared_entries(change, &observed, diagnostics);
    warn_of_adopted_entries(change, &observed, diagnostics);
    let removals = removals(&observed);
    if !removals.is_empty() {
        diagnostics.push(Diagnostic::warning(
            format!("Access will be removed from cluster {cluster:?}"),
            removals,
        ));
    }
    warn_of_entries_that_stay(change, before, &observed, diagnostics);
    Ok(())
}

/// The entries that another set of the same name owns, and that this one does not take over.
pub fn namesake<'a>(change: &'a AccessChange<'_>, observed: &Observed) -> Namesake<'a> {
    let set: &AccessSet = &change.set;
    let entries = observed.access.entries.iter();
    let entries = entries.filter(|live| {
        set.identity.is_of_namesake(&live.tags) && is_managed(set, live) != Some(true)
    });
    Namesake {
        aws: &change.aws,
        identity: &set.identity,
        target: change.target(),
        import_id: change.cluster,
        objects: entries
            .map(|live| live.entry.principal.to_string())
            .collect(),
    }
}

/// `None` if the set does not declare the entry.
fn is_managed(set: &AccessSet, live: &LiveEntry) -> Option<bool> {
    let (_, declared) = set.entries.get(&live.entry.principal.key())?;
    Some(set.manages(live, declared))
}

/// For a cluster that does not exist yet. Its creator will be the caller, and EKS may give it an entry.
pub async fn warn_if_creator_may_differ(change: &AccessChange<'_>, diagnostics: &mut Diagnostics) {
    if change.set.adopt_existing || change.set.entries.is_empty() {
        return;
    }
    let Ok(Some(caller)) = change.aws.caller().await else {
        return;
    };
    let Some((name, declared)) = change.set.entries.get(&caller.key()) else {
        return;
    };
    let of_eks = AccessEntry {
        policies: [(cluster_admin_policy(caller.partition()), Scope::Cluster)].into(),
        ..AccessEntry::new(declared.principal.clone(), EntryType::Standard)
    };
    if guard::permissions(declared) == guard::permissions(&of_eks)
        && declared.policies == of_eks.policies
    {
        return;
    }
    let detail = format!(
        "entries[{name:?}] is for the IAM principal that runs this plan. If that principal \
         creates the cluster, EKS also creates a default administrator access entry for it, \
         unless bootstrap_cluster_creator_admin_permissions is false.\n\n\
         This access set updates EKS's entry only if both of these are true:\n- An \
         eksward_cluster resource creates the cluster in this apply.\n- The creator stays an \
         administrator, or the cluster has another administrator.\n\n\
         If the cluster is created any other way, set adopt_existing = true."
    );
    diagnostics.push(
        Diagnostic::warning(
            "The access entry for the cluster's creator differs from the entry that EKS creates",
            detail,
        )
        .at("entries"),
    );
}

fn warn_of_shared_entries(
    change: &AccessChange<'_>,
    observed: &Observed,
    diagnostics: &mut Diagnostics,
) {
    let (set, entries) = (&change.set, observed.access.entries.iter());
    let owned_by_others = entries
        .filter(|live| is_managed(set, live) == Some(false))
        .filter_map(|live| {
            Some(format!(
                "{} (set {:?})",
                live.entry.principal,
                live.owner()?
            ))
        });
    warn_of_other_owners(
        &change.target(),
        &set.identity.name,
        &bullets(owned_by_others),
        diagnostics,
    );
}

fn warn_of_adopted_entries(
    change: &AccessChange<'_>,
    observed: &Observed,
    diagnostics: &mut Diagnostics,
) {
    let (set, entries) = (&change.set, &observed.access.entries);
    let is_changed = |live: &&LiveEntry| {
        !set.owns(live)
            && set
                .entries
                .get(&live.entry.principal.key())
                .is_some_and(|(_, declared)| !live.fulfils(declared))
    };
    let adopted = bullets(entries.iter().filter(is_changed).map(|live| {
        format!(
            "{}, which now has {}",
            live.entry.principal,
            guard::permissions(&live.entry)
        )
    }));
    if !adopted.is_empty() {
        let detail = format!(
            "This access set takes over these access entries, and replaces their permissions with the declared permissions:{adopted}"
        );
        diagnostics.push(Diagnostic::warning(
            format!(
                "Existing access entries of cluster {:?} will change",
                change.cluster
            ),
            detail,
        ));
    }
}

fn describe_mode_change(change: &AccessChange<'_>, observed: &Observed) -> String {
    let modes: Vec<&str> = observed
        .access
        .mode
        .steps_to(observed.changes.mode_after)
        .into_iter()
        .map(AuthMode::name)
        .collect();
    let mut text = format!(
        "The mode changes from {} to {}.",
        observed.access.mode,
        modes.join(" and then to ")
    );
    if observed.changes.phases.contains_key(&Phase::EnableEntries) {
        let roles = observed
            .access
            .node_roles
            .iter()
            .map(|role| format!("{} ({})", role.principal, role.used_by));
        text += &format!(
            "\n\nEKS itself will create access entries for:\n- the cluster's creator, as an administrator (EKS does not report who the creator is){}",
            bullets(roles)
        );
        if change.set.exclusive {
            text += "\n\nWith exclusive = true, this access set deletes the creator's access entry unless the entries argument includes the creator.";
        }
        if change
            .set
            .entries
            .values()
            .any(|(_, entry)| !entry.is_admin() && !entry.kind.is_node())
        {
            text += "\n\nIf the entries argument includes the creator without administrator permissions, the apply stops after the switch to API_AND_CONFIG_MAP.";
        }
    }
    text
}

fn removals(observed: &Observed) -> String {
    let in_words = |step: &AccessStep| match step {
        AccessStep::Delete(principal) => Some(format!("the access entry of {principal}")),
        AccessStep::Recreate { old, new } => Some(format!(
            "the access entry of {old}, which is recreated with type {}",
            new.kind
        )),
        AccessStep::Disassociate { principal, policy } => {
            Some(format!("{policy} from {principal}"))
        }
        AccessStep::Associate {
            principal,
            policy,
            scope: Scope::Namespaces(names),
        } => Some(format!(
            "{policy} from {principal}, except in {:?}",
            Vec::from_iter(names)
        )),
        AccessStep::Update(entry) => {
            let had = &observed
                .access
                .entry_of(&entry.principal.key())?
                .entry
                .groups;
            Some(format!(
                "the Kubernetes groups {:?} from {}",
                Vec::from_iter(had.difference(&entry.groups)),
                entry.principal
            ))
        }
        _ => None,
    };
    let steps = [Phase::Narrow, Phase::Delete]
        .into_iter()
        .filter_map(|phase| observed.changes.phases.get(&phase))
        .flatten();
    let maybe = observed
        .changes
        .delete_unless_pending
        .iter()
        .map(|principal| {
            format!("the access entry of {principal}, unless entries turns out to include this principal (some values are not known yet)")
        });
    let lines = bullets(steps.filter_map(in_words).chain(maybe));
    let mappings_return =
        observed.changes.mode_after != AuthMode::Api && observed.changes.deleted().next().is_some();
    let note = if mappings_return {
        "\n\nA principal that loses its access entry falls back on its aws-auth mapping, if it has one."
    } else {
        ""
    };
    if lines.is_empty() {
        lines
    } else {
        format!("eksward first grants any new access, and then removes:{lines}{note}")
    }
}

pub fn warn_of_entries_that_stay(
    change: &AccessChange<'_>,
    before: &AccessSet,
    observed: &Observed,
    diagnostics: &mut Diagnostics,
) {
    let dropped = before
        .entries
        .keys()
        .filter(|key| !change.set.entries.contains_key(key) && !change.set.may_declare(key));
    let staying = bullets(
        dropped
            .filter_map(|key| observed.changes.entries_after.get(key))
            .map(|entry| &entry.principal),
    );
    if !staying.is_empty() {
        let detail = format!(
            "This access set no longer declares these access entries, but will not delete them. \
             Either this set does not own them, or another set also declares them:{staying}\n\n\
             If another set declares an entry, remove the entry from that set too. To delete any \
             other entry, first apply with the entry still declared and adopt_existing = true, \
             and then remove the entry. Or set exclusive = true."
        );
        diagnostics.push(Diagnostic::warning(
            format!(
                "Access entries removed from the set stay on cluster {:?}",
                change.cluster
            ),
            detail,
        ));
    }
}
