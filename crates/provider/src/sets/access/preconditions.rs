//! Finds what EKS would refuse in an access set, before anything is written.

use std::collections::BTreeSet;

use model::{AccessEntry, AccessSet, AuthMode, IamLookup};
use spelling::likely_spelling;
use tfplugin::Diagnostic;

use super::change::{AccessChange, Observed};
use super::schema::{CLUSTER, MODE};
use crate::lifecycle::Result;
use crate::sets::words::bullets;

pub fn no_such_cluster(name: &str) -> Diagnostic {
    let detail =
        format!("Cluster {name:?} does not exist. Check the name, the region and the account.");
    Diagnostic::invalid(CLUSTER, detail)
}

/// The error for a set that declares entries and leaves the cluster in `CONFIG_MAP` mode.
pub fn entries_are_off(change: &AccessChange<'_>, observed: &Observed) -> Option<Diagnostic> {
    let is_off = observed.changes.mode_after == AuthMode::ConfigMap
        && !change.set.entries.is_empty()
        && !change.object.get(MODE).is_unknown();
    let detail = "The cluster is in CONFIG_MAP mode. Set authentication_mode to \"API_AND_CONFIG_MAP\" or \"API\".";
    is_off.then(|| {
        Diagnostic::error(
            format!(
                "Cluster {:?} does not accept access entries",
                change.cluster
            ),
            detail,
        )
        .at(MODE)
    })
}

fn name_in<'a>(set: &'a AccessSet, entry: &AccessEntry) -> &'a str {
    set.entries
        .get(&entry.principal.key())
        .map_or("", |(name, _)| name)
}

/// Lists the new entries whose role or user IAM does not have. That may pass, since IAM is eventually
/// consistent. An ARN that can never work is an error instead.
pub async fn missing_principals(
    change: &AccessChange<'_>,
    observed: &Observed,
) -> Result<Vec<String>> {
    let new: Vec<&AccessEntry> = observed.changes.created().collect();
    let lookups = change
        .aws
        .find_principals(new.iter().map(|entry| entry.principal.clone()).collect())
        .await?;
    let account: &str = &observed.access.account;
    let mut missing = Vec::new();
    for (entry, lookup) in new.into_iter().zip(lookups) {
        let (name, principal) = (name_in(&change.set, entry), &entry.principal);
        let detail = match lookup {
            _ if entry.kind.is_node() && !account.is_empty() && account != principal.account() => {
                format!(
                    "An access entry of type {} needs a role in the cluster's own AWS account. Use a role from that account.",
                    entry.kind
                )
            }
            IamLookup::Found(found) if found.principal != *principal => {
                format!(
                    "An access entry needs the ARN exactly as IAM reports it, including the path. Use \"{}\".",
                    found.principal
                )
            }
            IamLookup::Absent => {
                missing.push(format!("{principal} ({name})"));
                continue;
            }
            _ => continue,
        };
        return Err(
            Diagnostic::error(format!("Invalid entries[{name:?}].principal_arn"), detail)
                .at("entries")
                .into(),
        );
    }
    Ok(missing)
}

pub fn principals_error(change: &AccessChange<'_>, missing: &[String]) -> Diagnostic {
    let detail = format!(
        "EKS creates access entries only for principals that exist. Create these IAM roles or users, or remove them from the entries argument:{}",
        bullets(missing)
    );
    let summary = format!(
        "Some IAM principals for cluster {:?} do not exist",
        change.cluster
    );
    Diagnostic::error(summary, detail).at("entries")
}

/// Refuses an access policy that EKS does not offer.
pub async fn check_policies(change: &AccessChange<'_>, observed: &Observed) -> Result<()> {
    let in_use: BTreeSet<&String> = observed
        .access
        .entries
        .iter()
        .flat_map(|live| live.entry.policies.keys())
        .collect();
    let declared = change
        .set
        .entries
        .values()
        .flat_map(|(name, entry)| entry.policies.keys().map(move |policy| (name, policy)));
    let new: Vec<(&String, &String)> = declared
        .filter(|(_, policy)| !in_use.contains(policy))
        .collect();
    if new.is_empty() {
        return Ok(());
    }
    let offered = match change.aws.access_policies().await {
        Err(error) if error.is_denied() => return Ok(()),
        offered => offered?,
    };
    let Some((name, policy)) = new
        .into_iter()
        .find(|(_, policy)| !offered.contains(policy))
    else {
        return Ok(());
    };
    let short = |arn: &'_ str| arn.rsplit('/').next().unwrap_or_default().to_owned();
    let names: Vec<String> = offered.iter().map(|arn| short(arn)).collect();
    let hint = likely_spelling(&short(policy), &names);
    let hint = hint
        .map(|name| format!(" Did you mean {name}?"))
        .unwrap_or_default();
    let detail = format!(
        "EKS has no policy {policy}.{hint} `aws eks list-access-policies` lists the available policies."
    );
    Err(Diagnostic::error(
        format!("Invalid entries[{name:?}].policy_associations"),
        detail,
    )
    .at("entries")
    .into())
}
