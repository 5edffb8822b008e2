//! `eksward_security_group_rules`.

mod apply;
mod guard;
mod left_behind;
mod next_step;
mod parse;
mod plan;
mod removal;
mod schema;
mod shared_state;
mod way_out;

use std::collections::BTreeSet;

use async_trait::async_trait;
use model::{Rule, RuleSet, SecurityGroupId, SetIdentity};
use tfplugin::{Diagnostic, Diagnostics, Schema, Value};

use self::apply::Run;
use self::next_step::Goal;
use self::parse::set_for;
use self::shared_state::SharedState;
use crate::attributes::text;
use crate::lifecycle::{Call, Plan, Resource, Result};
use crate::sets::common::{applied_state, with_drift};
use crate::sets::identity::{identity_during, identity_of, report_unfinished_tags, with_new_id};
use crate::sets::words::bullets;

const GROUP: &str = "security_group_id";

#[derive(Default)]
pub struct Rules(SharedState);

fn group_of(object: &Value) -> SecurityGroupId {
    SecurityGroupId(text(object, GROUP).to_owned())
}

/// What the previous apply declared, unless it is the same as `set`. For an unchanged set, an
/// out-of-date read only repeats writes, which is not worth waiting to avoid.
fn last_applied(prior: &Value, group: &SecurityGroupId, set: &RuleSet) -> Option<RuleSet> {
    if group_of(prior) != *group {
        return None;
    }
    Some(set_for(identity_during(prior, prior, GROUP), prior)).filter(|applied| applied != set)
}

/// The set with no rules declared, so that everything it owns is to be removed.
fn empty_set(prior: &Value) -> RuleSet {
    RuleSet {
        identity: identity_of(prior),
        ..Default::default()
    }
}

impl Rules {
    async fn reconcile(
        &self,
        call: &mut Call<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<Value> {
        // Terraform validates before it applies. This checks again, because a rule that cannot be
        // parsed would otherwise be revoked as undeclared.
        if let Some(problem) = parse::rule_set(planned).1.pop() {
            return Err(problem.into());
        }
        let goal = Goal::Reconcile {
            allow_disruption: planned.get("allow_disruption").is_true(),
        };
        let group: &SecurityGroupId = &group_of(planned);
        let mut set: RuleSet = set_for(identity_during(prior, planned, GROUP), planned);
        self.run(call, prior, group, &set).apply(goal).await?;
        if let Some(identity) = with_new_id(&set.identity) {
            self.0.sets.record_id(&group.0, &identity);
            set.identity = identity;
            if !set.rules.is_empty()
                && let Err(failure) = self.run(call, &Value::Null, group, &set).apply(goal).await
            {
                report_unfinished_tags(prior, &group.0, failure, call.diagnostics)?;
            }
        }
        Ok(applied_state(planned, GROUP, &set.identity))
    }

    fn run<'a, 'd>(
        &'a self,
        call: &'a mut Call<'d>,
        prior: &Value,
        group: &'a SecurityGroupId,
        set: &'a RuleSet,
    ) -> Run<'a, 'd> {
        Run {
            call,
            shared: &self.0,
            group,
            set,
            last_applied: last_applied(prior, group, set),
            has_told_another_set: false,
            was_closed_to_internet: group_of(prior) == *group
                && way_out::keeps_internet_closed(&parse::rule_set(prior).0),
            adopted: BTreeSet::new(),
        }
    }

    /// Warns of what happens to the rules when the set leaves its security group. Returns those that
    /// it may revoke.
    async fn preview_release(
        &self,
        aws: &aws::Aws,
        prior: &Value,
        diagnostics: &mut Diagnostics,
    ) -> Result<BTreeSet<Rule>> {
        let (set, group) = (empty_set(prior), group_of(prior));
        let Some(state) = aws.observe_group(&group, &set).await? else {
            return Ok(BTreeSet::new());
        };
        let owned = set.changes(&state.facts, &state.rules).revoke;
        if !owned.is_empty() {
            let detail = format!(
                "This rule set owns the rules below. eksward keeps any rule that a cluster still needs at apply, and revokes the rest:{}",
                bullets(&owned)
            );
            diagnostics.push(Diagnostic::warning(
                format!(
                    "Rules of set {:?} will be revoked from {group}",
                    set.identity.name
                ),
                detail,
            ));
        }
        plan::warn_of_rules_that_stay(&state, &parse::rule_set(prior).0, &set, &owned, diagnostics);
        Ok(owned.into_iter().map(|live| live.rule).collect())
    }
}

#[async_trait]
impl Resource for Rules {
    fn name(&self) -> &'static str {
        "eksward_security_group_rules"
    }

    fn noun(&self) -> &'static str {
        "the rule set of"
    }

    fn schema(&self) -> Schema {
        schema::schema()
    }

    fn moves_from(&self) -> Option<&'static str> {
        None
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        let id = SecurityGroupId::parse(id)
            .map_err(|_| "the id of a security group, such as sg-0123456789abcdef0")?;
        Ok(Value::object([(GROUP, id.0.into())]))
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        diagnostics.extend(parse::rule_set(config).1);
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        let must_run: bool = plan.plan_computed_attributes(GROUP);
        let declared = parse::rule_set(&plan.planned).0.rules.into_keys();
        let identity: SetIdentity = identity_during(plan.prior, &plan.planned, GROUP);
        plan.register(
            &self.0.sets,
            plan.planned.get(GROUP).to_text(),
            &identity,
            declared,
        )?;
        if !must_run {
            return Ok(());
        }
        if let Some(aws) = &plan.aws
            && plan.changes(GROUP)
            && plan.planned.get(GROUP).is_given()
            && plan.replace.is_empty()
        {
            self.preview_release(aws, plan.prior, plan.diagnostics)
                .await?;
        }
        plan::check(plan, identity, &self.0).await
    }

    async fn plan_destroy(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let removed = self
            .preview_release(&call.aws, prior, call.diagnostics)
            .await?;
        // This error must stop the plan, and one that is returned becomes a warning.
        let refusal =
            self.0
                .sets
                .register_destroy(text(prior, GROUP), text(prior, "name"), removed);
        call.diagnostics.extend(refusal.err());
        Ok(())
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        let set = parse::rule_set(stored).0;
        let state = call.aws.refresh_rules(&group_of(stored), &set).await?;
        Ok(state.map(|state| {
            with_drift(
                stored,
                GROUP,
                set.drift(&set.changes(&state.facts, &state.rules)),
            )
        }))
    }

    /// Saves no state on failure. Terraform would replace a tainted set, and revoking its rules
    /// would cause an outage.
    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        self.reconcile(call, &Value::Null, planned).await
    }

    /// A move to another security group is an update too. If it were a replacement, an id that is
    /// only unknown at plan would revoke the rules.
    async fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        let state: Value = self.reconcile(call, prior, planned).await?;
        if group_of(prior) != group_of(planned) {
            self.delete(call, prior).await?;
        }
        Ok(state)
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let (group, set) = (&group_of(prior), &empty_set(prior));
        self.run(call, prior, group, set).apply(Goal::Release).await
    }
}
