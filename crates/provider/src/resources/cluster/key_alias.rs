//! EKS takes the ARN of a KMS alias, resolves it once, and from then on reports the key's own ARN.

use tfplugin::{Diagnostic, Value};

use super::state;
use crate::attributes::text;
use crate::lifecycle::{Plan, Result};

const KEY: &str = "encryption_config.provider.key_arn";

fn has_alias(cluster: &Value) -> bool {
    let resource: Option<&str> = text(cluster, KEY).splitn(6, ':').nth(5);
    resource.is_some_and(|resource| resource.starts_with("alias/"))
}

/// Keeps the user's alias in the state. A cluster's key never changes, so this hides no drift.
pub fn keep_stored(stored: &Value, live: &mut Value) {
    if has_alias(stored) {
        live.put(KEY, stored.at(KEY));
    }
}

/// Takes back the replacement that a change of `key_arn` plans, where it may name the same key.
pub async fn plan(plan: &mut Plan<'_>) -> Result<()> {
    let involves_alias: bool = has_alias(plan.prior) || has_alias(&plan.planned);
    let (true, Some(aws)) = (involves_alias, &plan.aws) else {
        return Ok(());
    };
    if !plan.replace.iter().any(|path| path == KEY) {
        return Ok(());
    }
    let Some(cluster) = aws.find_cluster(text(plan.prior, "id")).await? else {
        return Ok(());
    };
    let live: Value = state::attributes(&cluster);
    if has_alias(&plan.planned) {
        let detail = format!(
            "eksward does not look up KMS aliases. It assumes that {} points to the cluster's \
             current key, {}. This plan only saves the alias in the state. To replace the cluster \
             with a cluster that uses another key, set key_arn to the ARN of that key, not of an \
             alias.",
            plan.planned.at(KEY),
            live.at(KEY)
        );
        plan.diagnostics
            .push(Diagnostic::warning("The cluster keeps its current KMS key", detail).at(KEY));
    } else if plan.planned.at(KEY) != live.at(KEY) {
        return Ok(());
    }
    plan.replace.retain(|path| path != KEY);
    Ok(())
}
