//! `eksward_security_group_rules`.

mod apply;
mod coordination;
mod guard;
mod parse;
mod review;
mod schema;

pub use coordination::Coordination;

use std::fmt::Display;
use std::sync::Arc;

use async_trait::async_trait;
use model::{GroupId, RuleSet};
use tfplugin::{Diagnostic, Diagnostics, Schema, Value};

use self::apply::{Goal, Run};
use crate::resource::{Call, Plan, Resource, Result, text};

const MAX_DRIFT_LINES: usize = 10;

pub struct Rules(pub Arc<Coordination>);

fn bullets(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| format!("\n- {item}")).collect()
}

fn group_of(object: &Value) -> GroupId {
    GroupId(text(object, "security_group_id").to_owned())
}

/// The planned set, which also owns what carries its former name.
fn set_for(prior: &Value, planned: &Value) -> RuleSet {
    RuleSet { former_name: prior.get("name").to_text(), ..parse::rule_set(planned).0 }
}

/// The set with nothing declared, so that all it owns is to go. A set that was only imported has no
/// name and owns nothing.
fn emptied(prior: &Value) -> Option<RuleSet> {
    Some(RuleSet { name: prior.get("name").to_text()?, ..Default::default() })
}

fn with_drift(object: &Value, mut drift: Vec<String>) -> Value {
    if drift.len() > MAX_DRIFT_LINES {
        let more = drift.split_off(MAX_DRIFT_LINES).len();
        drift.push(format!("and {more} more"));
    }
    let mut state = object.clone();
    state.put("id", object.get("security_group_id"));
    state.put("drift", Value::list(drift));
    state
}

impl Rules {
    async fn reconcile(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        // The engine validates before it applies. Even so, a rule that cannot be read must never count as removed.
        if let Some(problem) = parse::rule_set(planned).1.pop() {
            return Err(problem.into());
        }
        let goal = Goal::Reconcile { allow_disruption: planned.get("allow_disruption").is_true() };
        Run { call, others: &self.0, group: &group_of(planned), set: &set_for(prior, planned) }.pursue(goal).await?;
        Ok(with_drift(planned, Vec::new()))
    }

    async fn preview_release(&self, aws: &cloud::Aws, prior: &Value, diagnostics: &mut Diagnostics) -> Result<()> {
        let (Some(set), group) = (emptied(prior), group_of(prior)) else { return Ok(()) };
        let Some(state) = aws.observe_group(&group, &set).await? else { return Ok(()) };
        let owned = set.changes(&state.facts, &state.rules).revoke;
        if !owned.is_empty() {
            let detail = format!(
                "The set owns these rules. Any that a living cluster needs will stay, and the rest will be revoked:{}",
                bullets(&owned)
            );
            diagnostics
                .push(Diagnostic::warning(format!("Rules of set {:?} will be revoked from {group}", set.name), detail));
        }
        review::warn_of_rules_that_stay(&state, &parse::rule_set(prior).0, &set, &owned, diagnostics);
        Ok(())
    }
}

#[async_trait]
impl Resource for Rules {
    fn name(&self) -> &'static str {
        "eksward_security_group_rules"
    }

    fn noun(&self) -> &'static str {
        "rule set"
    }

    fn schema(&self) -> Schema {
        schema::schema()
    }

    fn namesake(&self) -> Option<&'static str> {
        None
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        let id = GroupId::parse(id).map_err(|_| "the id of a security group, such as sg-0123456789abcdef0")?;
        Ok(Value::object([("security_group_id", id.0.into())]))
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        diagnostics.extend(parse::rule_set(config).1);
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        let (set, group) = (parse::rule_set(&plan.planned).0, plan.planned.get("security_group_id").clone());
        if let Some(id) = group.to_text().filter(|_| !plan.is_replacement && plan.planned.get("name").is_given())
            && !self.0.announce(&GroupId(id.clone()), &set, plan.config)
        {
            let detail = format!(
                "Two rule sets on {id} are both named {:?}, so each would revoke the other's rules. Give one of them another name.",
                set.name
            );
            return Err(Diagnostic::invalid("name", detail).into());
        }
        plan.planned.put("id", group);
        if plan.planned == *plan.prior && !plan.prior.get("drift").is_given() {
            return Ok(());
        }
        plan.planned.put("drift", Value::Unknown);
        if let Some(aws) = plan.aws.as_ref().filter(|_| plan.changes("security_group_id") && plan.replace.is_empty()) {
            self.preview_release(aws, plan.prior, plan.diagnostics).await?;
        }
        review::review(plan, &self.0).await
    }

    async fn plan_destroy(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        self.preview_release(&call.aws, prior, call.diagnostics).await
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        // No tag holds an empty name, so an imported set finds nothing of its own.
        let set = RuleSet { name: text(stored, "name").to_owned(), ..parse::rule_set(stored).0 };
        let state = call.aws.observe_group(&group_of(stored), &set).await?;
        Ok(state.map(|state| with_drift(stored, set.drift(&set.changes(&state.facts, &state.rules)))))
    }

    /// Records nothing on failure. A tainted set would be replaced, and that is an outage.
    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        self.reconcile(call, &Value::Null, planned).await
    }

    /// A new group is an update too, so an id that is merely unknown at plan never costs the rules.
    async fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        if group_of(prior) == group_of(planned) {
            return self.reconcile(call, prior, planned).await;
        }
        let moved = self.reconcile(call, &Value::Null, planned).await?;
        self.delete(call, prior).await?;
        Ok(moved)
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let group = &group_of(prior);
        // Under create_before_destroy, or after a change of address, a successor already holds the rules.
        match emptied(prior).filter(|set| !self.0.is_announced(group, &set.name)) {
            Some(set) => Run { call, others: &self.0, group, set: &set }.pursue(Goal::Release).await,
            None => Ok(()),
        }
    }
}
