//! Keeps a node group from being deleted because its resource got a new address without a `moved`
//! block. Terraform plans that as a destroy and an unrelated create, and runs them in any order.

use std::collections::BTreeMap;
use std::sync::Mutex;

use aws::Aws;
use aws_sdk_eks::types::Nodegroup;
use tfplugin::{Diagnostic, Value};

use super::guard::is_working;
use super::{schema, state};
use crate::attributes::{DEFAULT_NAME_PREFIX, prefix_of, text};
use crate::lifecycle::{Failure, Plan, Result, import_advice};
use crate::locks::locked;

const MOVED_BLOCK: &str = "moved {\n  from = OLD_ADDRESS\n  to   = NEW_ADDRESS\n}";

/// The node groups whose names were generated from this prefix, oldest first.
pub async fn with_prefix(aws: &Aws, cluster: &str, prefix: &str) -> aws::Result<Vec<Nodegroup>> {
    let mut names: Vec<String> = match aws.node_group_names(cluster).await {
        Err(error) if error.is_absent_from_eks() => Vec::new(),
        names => names?,
    };
    // The generated part starts with the time.
    names.sort();
    let mut groups: Vec<Nodegroup> = Vec::new();
    for name in names.iter().filter(|name| prefix_of(name) == Some(prefix)) {
        groups.extend(aws.find_node_group(cluster, name).await?);
    }
    Ok(groups)
}

/// Checks the plan of a node group that is new to Terraform against those that exist.
pub async fn check_creation(plan: &mut Plan<'_>, run: &PlannedNames) -> Result<()> {
    let is_new: bool = plan.creates() && !plan.is_replacement;
    let (true, Some(aws), Some(cluster)) = (
        is_new,
        plan.aws.clone(),
        plan.planned.get("cluster_name").to_text(),
    ) else {
        return Ok(());
    };
    let config: &Value = plan.config;
    let (name, prefix) = (
        config.get("node_group_name"),
        config.get("node_group_name_prefix"),
    );
    let outcome: Result<()> = match (name.as_str(), prefix.as_str()) {
        (Some(name), _) => refuse_taken_name(&aws, &cluster, name).await,
        (None, Some(prefix)) => check_prefix(plan, &aws, run, &cluster, prefix).await,
        (None, None) if name.is_null() && prefix.is_null() => {
            check_prefix(plan, &aws, run, &cluster, DEFAULT_NAME_PREFIX).await
        }
        (None, None) => Ok(()),
    };
    match outcome {
        Err(Failure::Aws(error)) if error.is_denied() => {
            let summary = format!(
                "Cannot check whether this node group already exists in cluster {cluster:?}"
            );
            let detail = format!(
                "{error}\nIf you only changed the resource's address, add a moved block. Without the moved block, the apply deletes the existing nodes."
            );
            plan.diagnostics.push(Diagnostic::warning(summary, detail));
            Ok(())
        }
        outcome => outcome,
    }
}

/// EKS would refuse the create, but by then the destroy of the old address may have begun.
async fn refuse_taken_name(aws: &Aws, cluster: &str, name: &str) -> Result<()> {
    let live: Option<Nodegroup> = aws.find_node_group(cluster, name).await?;
    if !live.as_ref().is_some_and(is_working) {
        return Ok(());
    }
    tracing::info!(
        node_group = name,
        "the plan is refused, because a working node group already has this name"
    );
    let detail = format!(
        "If you only changed the resource's address, this plan would delete the existing nodes. \
         To keep them, add:\n\n\
         {MOVED_BLOCK}\n\n\
         The node group may instead be missing from the state. {}\n\n\
         If this resource already manages the node group and is tainted, run: tofu untaint \
         ADDRESS. To replace the node group after that, plan with -replace=ADDRESS. With \
         create_before_destroy, the replacement needs a different name or node_group_name_prefix.",
        import_advice(aws, &format!("{cluster}:{name}"))
    );
    let summary = format!("Node group {name:?} already exists in cluster {cluster:?}");
    Err(Diagnostic::error(summary, detail)
        .at("node_group_name")
        .into())
}

async fn check_prefix(
    plan: &mut Plan<'_>,
    aws: &Aws,
    run: &PlannedNames,
    cluster: &str,
    prefix: &str,
) -> Result<()> {
    let groups: Vec<Nodegroup> = with_prefix(aws, cluster, prefix).await?;
    // After a failed replacement, Terraform plans the tainted node group as a create and the deposed
    // one as a destroy, and orders the two itself.
    if groups.iter().all(is_working) && !plan.planned.get("allow_disruption").is_true() {
        run.add_creation(aws, cluster, prefix)?;
    }
    for group in &groups {
        let name: &str = group.nodegroup_name().unwrap_or_default();
        // A killed run leaves a node group that fits the configuration. One that is being replaced
        // does not fit it.
        if fits(group, &plan.planned) {
            let detail = format!(
                "The existing node group also has the same settings as this resource. If you only \
                 changed the resource's address, add:\n\n\
                 {MOVED_BLOCK}\n\n\
                 If no resource manages the existing node group, an earlier run ended before it \
                 saved that node group in the state. This plan would then create a duplicate. \
                 {}\n\n\
                 If you asked to replace the node group, or you want both node groups, ignore \
                 this warning.",
                import_advice(aws, &format!("{cluster}:{name}"))
            );
            let summary = format!("{name:?} already has the prefix {prefix:?}");
            plan.diagnostics.push(Diagnostic::warning(summary, detail));
        }
    }
    Ok(())
}

/// Whether the planned resource could hold this node group without replacing it.
fn fits(group: &Nodegroup, planned: &Value) -> bool {
    let block = schema::schema().block;
    let mut live: Value = block.complete(&state::attributes(group, planned));
    live.put("region", planned.get("region"));
    block
        .replacements(&live, &planned.resolved_by(&live))
        .is_empty()
}

/// The creates and destroys of one plan, by prefix. A generated name is never taken, so only the
/// pair shows a new address. Whichever half is planned second is refused, so their order is of no
/// account.
#[derive(Default)]
pub struct PlannedNames(Mutex<Planned>);

#[derive(Default)]
struct Planned {
    by_prefix: BTreeMap<[String; 3], Halves>,
    /// An apply plans again, and then shows every `create_before_destroy` as such a pair.
    is_applying: bool,
}

#[derive(Default)]
struct Halves {
    is_created: bool,
    destroyed: Option<String>,
}

impl PlannedNames {
    pub fn start_applying(&self) {
        locked(&self.0).is_applying = true;
    }

    pub fn is_applying(&self) -> bool {
        locked(&self.0).is_applying
    }

    fn add_creation(&self, aws: &Aws, cluster: &str, prefix: &str) -> Result<()> {
        self.add([aws.region(), cluster, prefix], |halves| {
            halves.is_created = true;
        })
    }

    pub fn add_destruction(&self, aws: &Aws, prior: &Value) -> Result<()> {
        let (cluster, name) = super::names(prior);
        match (prefix_of(name), text(prior, "status")) {
            (Some(prefix), "ACTIVE" | "UPDATING" | "DEGRADED") => {
                self.add([aws.region(), cluster, prefix], |halves| {
                    halves.destroyed = Some(name.to_owned());
                })
            }
            _ => Ok(()),
        }
    }

    fn add(&self, key: [&str; 3], record: impl FnOnce(&mut Halves)) -> Result<()> {
        let mut planned = locked(&self.0);
        if planned.is_applying {
            return Ok(());
        }
        let halves: &mut Halves = planned.by_prefix.entry(key.map(str::to_owned)).or_default();
        record(halves);
        let (true, Some(name)) = (halves.is_created, &halves.destroyed) else {
            return Ok(());
        };
        tracing::info!(
            node_group = name,
            "the plan is refused, because it deletes a node group and creates another with the same name prefix"
        );
        let detail = format!(
            "The old nodes may be deleted before the new nodes exist. If you only changed the \
             resource's address, add:\n\n\
             {MOVED_BLOCK}\n\n\
             Otherwise add the new node group in one apply, and remove the old node group in a \
             second apply. To go ahead anyway, set allow_disruption = true on the new node group."
        );
        let summary = format!(
            "This plan deletes node group {name:?} and creates another with the same name prefix"
        );
        Err(Diagnostic::error(summary, detail).into())
    }
}
