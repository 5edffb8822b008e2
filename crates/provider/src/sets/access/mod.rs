//! `eksward_cluster_access`. A change of mode in `eksward_cluster` uses the same plan and apply.

mod apply;
mod change;
mod data_source;
mod guard;
mod next_step;
mod parse;
mod plan;
mod preconditions;
mod release;
mod removal;
mod schema;
mod shared_state;
mod write_log;
mod writer;

pub use data_source::AccessListing;
pub use shared_state::SharedState;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws::{Aws, Deadline};
use model::{AccessSet, AuthMode, Principal, PrincipalKey, SetIdentity, Tags};
use tfplugin::{Diagnostic, Diagnostics, Schema, Value};

use self::apply::Run;
use self::change::{AccessChange, RequestedBy, target_of};
use self::schema::{CLUSTER, MODE};
use self::write_log::AccessWriteLog;
use crate::attributes::{check_cluster_name, text};
use crate::lifecycle::{Call, Plan, Resource, Result};
use crate::sets::common::{applied_state, tags_for, with_drift};
use crate::sets::identity::{identity_during, identity_of, report_unfinished_tags, with_new_id};
use crate::sets::namesake::Action;
use crate::sets::words::bullets;

/// Long enough for two mode updates, which may have to wait for a cluster upgrade to finish.
const TIME_ALLOWED: Duration = Duration::from_secs(60 * 60);

pub struct Access(pub Arc<SharedState>);

fn access_change<'a>(aws: &Aws, identity: SetIdentity, object: &'a Value) -> AccessChange<'a> {
    let set = AccessSet {
        identity,
        ..parse::access_set(object).0
    };
    AccessChange {
        aws: aws.clone(),
        cluster: text(object, CLUSTER),
        set,
        object,
        requested_by: RequestedBy::AccessSet,
        is_of_new_cluster: false,
    }
}

/// The change that removes everything that the set owns.
fn removal<'a>(aws: &Aws, prior: &'a Value) -> AccessChange<'a> {
    AccessChange {
        set: AccessSet {
            identity: identity_of(prior),
            ..Default::default()
        },
        ..access_change(aws, identity_of(prior), prior)
    }
}

fn mode_change<'a>(aws: &Aws, cluster: &'a str, mode: AuthMode) -> AccessChange<'a> {
    let set = AccessSet {
        mode: Some(mode),
        ..Default::default()
    };
    AccessChange {
        aws: aws.clone(),
        cluster,
        set,
        object: &Value::Null,
        requested_by: RequestedBy::Cluster,
        is_of_new_cluster: false,
    }
}

/// Checks, at plan, a change of mode that `eksward_cluster` asks for.
pub async fn check_mode(
    aws: &Aws,
    cluster: &str,
    mode: AuthMode,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    plan::check(
        &mode_change(aws, cluster, mode),
        &AccessWriteLog::default(),
        &AccessSet::default(),
        Action::Update,
        diagnostics,
    )
    .await
}

/// Applies a change of mode that `eksward_cluster` asks for.
pub async fn raise_mode(
    aws: &Aws,
    shared: &SharedState,
    cluster: &str,
    mode: AuthMode,
    deadline: Deadline,
) -> Result<()> {
    let change = mode_change(aws, cluster, mode);
    Run {
        change,
        last_applied: None,
        shared,
        new_entry_tags: Tags::new(),
        deadline,
    }
    .reconcile()
    .await
}

impl Access {
    /// The change to the set in `planned`, with what this run knows of the cluster.
    async fn change<'a>(
        &self,
        aws: &Aws,
        identity: SetIdentity,
        planned: &'a Value,
    ) -> AccessChange<'a> {
        let mut change: AccessChange<'a> = access_change(aws, identity, planned);
        if self.0.has_created(aws, change.cluster) {
            change.is_of_new_cluster = true;
            change.set.new_creator = aws.caller().await.ok().flatten().map(|caller| caller.key());
        }
        change
    }

    fn run<'a>(&'a self, call: &Call<'_>, prior: &Value, change: AccessChange<'a>) -> Run<'a> {
        // For an unchanged set, an out-of-date read only repeats writes, which is not worth waiting
        // to avoid.
        let applied = (text(prior, CLUSTER) == change.cluster)
            .then(|| access_change(&call.aws, identity_during(prior, prior, CLUSTER), prior).set);
        Run {
            last_applied: applied.filter(|applied| *applied != change.set),
            shared: &self.0,
            new_entry_tags: tags_for(call, &change.set.identity),
            deadline: Deadline::after(TIME_ALLOWED),
            change,
        }
    }

    async fn reconcile(
        &self,
        call: &mut Call<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<Value> {
        // Terraform validates before it applies. This checks again, because an entry that cannot be
        // parsed would otherwise be deleted as undeclared.
        if let Some(problem) = parse::access_set(planned).1.pop() {
            return Err(problem.into());
        }
        let mut identity: SetIdentity = identity_during(prior, planned, CLUSTER);
        let change = self.change(&call.aws, identity.clone(), planned).await;
        self.run(call, prior, change).reconcile().await?;
        if let Some(with_id) = with_new_id(&identity) {
            identity = with_id;
            let change = access_change(&call.aws, identity.clone(), planned);
            let target: String = change.target();
            self.0.sets.record_id(&target, &identity);
            if !change.set.entries.is_empty()
                && let Err(failure) = self.run(call, &Value::Null, change).reconcile().await
            {
                report_unfinished_tags(prior, &target, failure, call.diagnostics)?;
            }
        }
        Ok(applied_state(planned, CLUSTER, &identity))
    }
}

/// Warns of what happens to the entries when the set leaves its cluster. Returns those that it may delete.
async fn preview_release(
    aws: &Aws,
    prior: &Value,
    diagnostics: &mut Diagnostics,
) -> Result<BTreeSet<PrincipalKey>> {
    let change = removal(aws, prior);
    let Some(observed) = change.observe().await? else {
        return Ok(BTreeSet::new());
    };
    let owned = bullets(observed.changes.deleted());
    if !owned.is_empty() {
        let detail = format!(
            "The authentication mode does not change. The last administrator and the roles of \
             nodes in use keep their access entries. Apart from those, the access entries of \
             these principals will be deleted:{owned}"
        );
        diagnostics.push(Diagnostic::warning(
            format!(
                "Access entries of set {:?} will be deleted from cluster {:?}",
                change.set.identity.name, change.cluster
            ),
            detail,
        ));
    }
    plan::warn_of_entries_that_stay(&change, &parse::access_set(prior).0, &observed, diagnostics);
    Ok(observed.changes.deleted().map(Principal::key).collect())
}

#[async_trait]
impl Resource for Access {
    fn name(&self) -> &'static str {
        "eksward_cluster_access"
    }

    fn noun(&self) -> &'static str {
        "the access set of"
    }

    fn schema(&self) -> Schema {
        schema::schema()
    }

    fn moves_from(&self) -> Option<&'static str> {
        None
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        check_cluster_name(id)
            .map(|()| Value::object([(CLUSTER, id.into())]))
            .map_err(|_| "the name of a cluster")
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        let (set, problems) = parse::access_set(config);
        diagnostics.extend(problems);
        if set.mode == Some(AuthMode::ConfigMap)
            && config.get("entries").is_given()
            && !set.entries.is_empty()
        {
            diagnostics.push(Diagnostic::invalid(
                MODE,
                "CONFIG_MAP mode has no access entries. Use \"API_AND_CONFIG_MAP\" or \"API\".",
            ));
        }
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        let must_run = plan.plan_computed_attributes(CLUSTER);
        let identity: SetIdentity = identity_during(plan.prior, &plan.planned, CLUSTER);
        let Some(aws) = plan.aws.clone() else {
            return Ok(());
        };
        if must_run
            && plan.changes(CLUSTER)
            && plan.planned.get(CLUSTER).is_given()
            && plan.replace.is_empty()
        {
            preview_release(&aws, plan.prior, plan.diagnostics).await?;
        }
        if plan.creates()
            && plan.planned.get(CLUSTER).is_unknown()
            && !plan.planned.get("adopt_existing").is_unknown()
        {
            let change = access_change(&aws, identity, &plan.planned);
            plan::warn_if_creator_may_differ(&change, plan.diagnostics).await;
            return Ok(());
        }
        // Until these are known, the set cannot tell which entries it owns. Terraform plans again
        // just before it applies.
        let is_unknown = |name: &str| plan.planned.get(name).is_unknown();
        if is_unknown(CLUSTER) || is_unknown("name") {
            return Ok(());
        }
        let is_settled: bool = !is_unknown("exclusive") && !is_unknown("adopt_existing");
        let prior = if plan.changes(CLUSTER) || !plan.replace.is_empty() {
            &Value::Null
        } else {
            plan.prior
        };
        let change = self.change(&aws, identity, &plan.planned).await;
        plan.register(
            &self.0.sets,
            Some(change.target()),
            &change.set.identity,
            change.set.entries.keys().cloned(),
        )?;
        let (writes, action) = (&self.0.writes, Action::of(plan, CLUSTER));
        if must_run && is_settled {
            let before: AccessSet = parse::access_set(prior).0;
            plan::check(&change, writes, &before, action, plan.diagnostics).await?;
        } else if must_run {
            plan::check_name(&change, writes, action, plan.diagnostics).await?;
        }
        Ok(())
    }

    async fn plan_destroy(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let removed = preview_release(&call.aws, prior, call.diagnostics).await?;
        let target: String = target_of(&call.aws, text(prior, CLUSTER));
        // This error must stop the plan, and one that is returned becomes a warning.
        let refusal = self
            .0
            .sets
            .register_destroy(&target, text(prior, "name"), removed);
        call.diagnostics.extend(refusal.err());
        Ok(())
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        let change = access_change(&call.aws, identity_of(stored), stored);
        Ok(change
            .observe()
            .await?
            .map(|observed| with_drift(stored, CLUSTER, change.set.drift(&observed.access))))
    }

    /// Saves no state on failure. Terraform would replace a tainted set, and deleting its entries
    /// would lock people out.
    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        self.reconcile(call, &Value::Null, planned).await
    }

    /// A move to another cluster is an update too. If it were a replacement, a cluster name that is
    /// only unknown at plan would delete the entries.
    async fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        let state = self.reconcile(call, prior, planned).await?;
        if prior.get(CLUSTER) != planned.get(CLUSTER) {
            self.delete(call, prior).await?;
        }
        Ok(state)
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        self.run(call, prior, removal(&call.aws, prior))
            .release(call.diagnostics)
            .await
    }
}
