//! Refuses a change of mode or entries that would lock someone out.

use analysis::{AdministratorFacts, Loss, already_overridden, has_named_administrator, losses};
use model::{AccessEntry, AuthMode, AwsAuth, Phase, Principal};
use tfplugin::{Diagnostic, Diagnostics};

use super::change::{AccessChange, AwsAuthRead, Observed, RequestedBy};
use crate::lifecycle::Failure;
use crate::sets::words::bullets;

/// `aws_auth_read` is `None` when the change does not depend on aws-auth. Returns what else the verdict
/// rests on.
pub async fn check(
    change: &AccessChange<'_>,
    observed: &Observed,
    aws_auth_read: Option<&AwsAuthRead>,
    diagnostics: &mut Diagnostics,
) -> Result<AdministratorFacts, Failure> {
    let empty = AwsAuth::default();
    let aws_auth: &AwsAuth = aws_auth_read
        .and_then(AwsAuthRead::aws_auth)
        .unwrap_or(&empty);
    let facts: AdministratorFacts = change.administrator_facts(observed, aws_auth).await?;
    let verdict = judge(change, observed, aws_auth_read, &facts, diagnostics);
    tracing::info!(
        "the guard checked {} steps on {}: {}",
        observed.changes.steps().count(),
        change.target(),
        match &verdict {
            Ok(()) => "allowed".to_owned(),
            Err(refusal) => format!("refused. {}", refusal.summary),
        }
    );
    verdict?;
    Ok(facts)
}

fn judge(
    change: &AccessChange<'_>,
    observed: &Observed,
    aws_auth_read: Option<&AwsAuthRead>,
    facts: &AdministratorFacts,
    diagnostics: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    refuse_conflicts(change, observed)?;
    let (cluster, empty) = (change.cluster, AwsAuth::default());
    let leaves_aws_auth = observed.changes.phases.contains_key(&Phase::LeaveAwsAuth);
    match aws_auth_read {
        Some(AwsAuthRead::Unreadable(reason)) if leaves_aws_auth => {
            return Err(refuse_blind_step(change, reason));
        }
        Some(AwsAuthRead::Unreadable(reason))
            if observed.changes.created().next().is_some() && !change.is_of_new_cluster =>
        {
            let detail = format!(
                "aws-auth cannot be read: {reason}.\nA new access entry overrides any aws-auth \
                 mapping for the same principal. These principals may lose permissions that \
                 aws-auth gives them:{}\n\n\
                 To have eksward check this, set aws_auth to the text of the ConfigMap.",
                bullets(observed.changes.created().map(|entry| &entry.principal))
            );
            diagnostics.push(Diagnostic::warning(
                format!(
                    "Cannot compare the new access entries of cluster {cluster:?} with aws-auth"
                ),
                detail,
            ));
        }
        _ => {}
    }

    let aws_auth = aws_auth_read
        .and_then(AwsAuthRead::aws_auth)
        .unwrap_or(&empty);
    let accepted = change.object.get("accept_access_loss");
    let listed = accepted
        .as_items()
        .unwrap_or_default()
        .iter()
        .filter_map(|item| item.as_str());
    let (intended, unintended): (Vec<Loss>, Vec<Loss>) =
        losses(&observed.access, &observed.changes, aws_auth, facts)
            .into_iter()
            .partition(|loss| listed.clone().any(|it| loss.is_accepted_by(it)));
    let (possible, certain): (Vec<Loss>, Vec<Loss>) =
        unintended.into_iter().partition(|loss| match loss {
            _ if !accepted.is_wholly_known() => true,
            Loss::LastAdministrator(_) | Loss::LastVerifiedAdministrator { .. } => {
                !change.set.pending.is_empty()
                    || matches!(aws_auth_read, Some(AwsAuthRead::Pending))
            }
            Loss::Overridden { .. } | Loss::Account(_) => false,
            Loss::NoEntry(_) | Loss::NodeRole(_) => loss
                .principal()
                .is_some_and(|it| change.set.may_declare(&it.key())),
        });
    if !certain.is_empty() {
        return Err(refuse_losses(change, &certain));
    }

    let enables_entries = observed.changes.phases.contains_key(&Phase::EnableEntries);
    let is_settled = change.set.pending.is_empty()
        && !accepted.is_given()
        && !accepted.is_unknown()
        && !matches!(aws_auth_read, Some(AwsAuthRead::Pending));
    if enables_entries
        && change.set.exclusive
        && is_settled
        && !has_named_administrator(&observed.access, &observed.changes, aws_auth)
    {
        let detail = "With exclusive = true, this access set would delete the access entry that \
                      EKS creates for the cluster's creator. eksward knows of no other \
                      administrator. Add an administrator to the entries argument.";
        return Err(Diagnostic::error(
            format!("This change would cut access to cluster {cluster:?}"),
            detail,
        ));
    }

    let mut warn = |summary: &str, detail: &str, lines: String| {
        if !lines.is_empty() {
            diagnostics.push(Diagnostic::warning(
                format!("{summary} cluster {cluster:?}"),
                format!("{detail}{lines}"),
            ));
        }
    };
    warn(
        "Some principals may lose access to",
        "The result depends on values that are not known yet. eksward checks these again before it changes anything:",
        bullets(possible),
    );
    warn(
        "Principals in accept_access_loss will lose access to",
        "accept_access_loss allows these losses:",
        bullets(intended),
    );
    if leaves_aws_auth {
        let overridden = already_overridden(&observed.access, &observed.changes, aws_auth);
        let lines = bullets(overridden.iter().map(|(mapping, lost)| {
            format!(
                "{} (aws-auth line {}) lacks {lost}",
                mapping.principal, mapping.line
            )
        }));
        warn(
            "Some access entries grant less than their aws-auth mappings on",
            "These access entries already override their aws-auth mappings, so the switch to API mode takes nothing more away:",
            lines,
        );
        let voided = aws_auth
            .voided()
            .iter()
            .map(|it| format!("{} (line {}): {}", it.section, it.line, it.reason));
        warn(
            "Part of aws-auth is invalid on",
            "The authenticator discards these sections, so their mappings give nobody access today:",
            bullets(voided),
        );
    }
    let ending = observed
        .changes
        .deleted()
        .chain(observed.changes.created().map(|entry| &entry.principal));
    let unattributed = ending.filter_map(|principal| observed.access.entry_of(&principal.key()));
    let unattributed = unattributed.filter(|live| {
        observed.access.may_be_in_use(live)
            && observed
                .access
                .node_role(&live.entry.principal.key())
                .is_none()
    });
    let lines =
        bullets(unattributed.map(|live| format!("{} ({})", live.entry.principal, live.entry.kind)));
    warn(
        "Nodes may lose access to",
        "The cluster may have nodes whose role EKS does not report. Nodes that use one of these roles will lose access:",
        lines,
    );
    Ok(())
}

/// Only once EKS has made the creator's entry does it show who that is.
pub fn refuse_demoting_the_creator(
    change: &AccessChange<'_>,
    observed: &Observed,
) -> Result<(), Diagnostic> {
    let accepted = change
        .object
        .get("accept_access_loss")
        .to_strings()
        .unwrap_or_default();
    let administrators = observed
        .access
        .entries
        .iter()
        .map(|live| &live.entry)
        .filter(|entry| entry.is_admin());
    let mut demoted = administrators.filter(|entry| {
        change
            .set
            .entries
            .get(&entry.principal.key())
            .is_some_and(|(_, it)| !it.is_admin())
    });
    let is_accepted = |principal: &Principal| {
        accepted
            .iter()
            .any(|it| Principal::parse_caller(it).is_ok_and(|it| it.key() == principal.key()))
    };
    let Some(creator) = demoted
        .find(|entry| !is_accepted(&entry.principal))
        .map(|entry| &entry.principal)
    else {
        return Ok(());
    };
    let detail = format!(
        "{creator} created the cluster, so it has always been an administrator. This access set \
         would give it fewer permissions. The cluster is now in API_AND_CONFIG_MAP mode, and \
         nobody has lost access yet.\n\n\
         Add AmazonEKSClusterAdminPolicy to the creator's access entry. If the loss is intended, \
         set accept_access_loss = [\"{creator}\"]."
    );
    Err(Diagnostic::error(
        format!(
            "This change would demote the creator of cluster {:?}",
            change.cluster
        ),
        detail,
    )
    .at("entries"))
}

pub fn permissions(entry: &AccessEntry) -> String {
    let policies: Vec<&str> = entry
        .policies
        .keys()
        .filter_map(|arn| arn.rsplit('/').next())
        .collect();
    let (name, groups) = (entry.effective_user_name(), Vec::from_iter(&entry.groups));
    format!(
        "type {}, username {name:?}, Kubernetes groups {groups:?} and policies {policies:?}",
        entry.kind
    )
}

fn refuse_conflicts(change: &AccessChange<'_>, observed: &Observed) -> Result<(), Diagnostic> {
    let lines = bullets(observed.changes.conflicts.iter().map(|live| {
        let whose = match live.owner() {
            _ if live.is_dead => {
                "no longer works (its IAM role or user was deleted or recreated)".to_owned()
            }
            Some(_) if change.set.identity.is_of_namesake(&live.tags) => {
                "belongs to another set of the same name (only an import can take the entry over)"
                    .to_owned()
            }
            Some(set) => format!("belongs to set {set:?}"),
            None if observed.access.mode == AuthMode::ConfigMap => {
                "will be created by EKS".to_owned()
            }
            None => "was created outside this access set".to_owned(),
        };
        format!(
            "{}: the access entry {whose}. It has {}",
            live.entry.principal,
            permissions(&live.entry)
        )
    }));
    if lines.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "These principals have access entries whose permissions differ from this access \
         set:{lines}\n\n\
         Change the entries argument to match the existing access entries, or set adopt_existing \
         = true to take them over and change them."
    );
    Err(Diagnostic::error(
        format!(
            "Cluster {:?} has access entries that this set does not own",
            change.cluster
        ),
        detail,
    )
    .at("entries"))
}

fn pointer_to_access_set(change: &AccessChange<'_>) -> String {
    format!(
        "Leave authentication_mode unchanged on this resource. Change the mode with an \
         eksward_cluster_access resource, which creates the access entries first. `eksward \
         migrate --cluster {}` writes that resource for you.",
        change.cluster
    )
}

fn refuse_blind_step(change: &AccessChange<'_>, reason: &str) -> Diagnostic {
    let ways = match change.requested_by {
        RequestedBy::Cluster => pointer_to_access_set(change),
        RequestedBy::AccessSet => format!(
            "Run Terraform or OpenTofu from a machine that can reach the Kubernetes API, as a \
             principal that may read the ConfigMap. Or save the ConfigMap with\n  {} > \
             aws-auth.yaml\nand set aws_auth = file(\"aws-auth.yaml\").",
            awsauth::EXPORT_COMMAND
        ),
    };
    let detail = format!(
        "The switch to API mode cannot be undone, and it locks out every principal that has only \
         an aws-auth mapping. eksward cannot check for such principals, because aws-auth cannot \
         be read: {reason}.\n\n\
         {ways}"
    );
    Diagnostic::error(
        format!(
            "Cannot confirm that API mode is safe for cluster {:?}",
            change.cluster
        ),
        detail,
    )
}

fn refuse_losses(change: &AccessChange<'_>, losses: &[Loss]) -> Diagnostic {
    let mut names: Vec<String> = losses
        .iter()
        .map(|loss| format!("{:?}", loss.subject()))
        .collect();
    names.sort();
    names.dedup();
    let retiring: &str = match losses.iter().any(|loss| matches!(loss, Loss::NodeRole(_))) {
        true => {
            " If the nodes are being retired, remove the nodes first, and remove their access entry in a second apply."
        }
        false => "",
    };
    let ways = match change.requested_by {
        RequestedBy::Cluster => pointer_to_access_set(change),
        RequestedBy::AccessSet => format!(
            "Give each of these principals an access entry that keeps its permissions. If another \
             resource will create the access entry, apply that resource first and make this \
             change in a second apply.{retiring} If the loss is intended, or an access entry \
             cannot express the aws-auth mapping, set this for one apply:\n  accept_access_loss = \
             [{}]",
            names.join(", ")
        ),
    };
    Diagnostic::error(
        format!(
            "This change would cut access to cluster {:?}",
            change.cluster
        ),
        format!("{}\n\n{ways}", bullets(losses).trim_start()),
    )
}
