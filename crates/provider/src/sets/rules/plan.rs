//! Checks a change to a rule set at plan, against the quota and the guard, and lists what it will
//! revoke.

use std::collections::BTreeMap;

use aws::{Aws, GroupState, READ_AFTER_WRITE_LAG};
use model::{
    DEFAULT_RULE_QUOTA, LiveRule, PrefixList, PrefixListId, QuotaUse, Rule, RuleChanges, RuleSet,
    SecurityGroupId, SetIdentity, quota_use,
};
use tfplugin::{Diagnostic, Diagnostics, Value};

use super::guard;
use super::parse::{self, set_for};
use super::shared_state::SharedState;
use crate::lifecycle::{Plan, Result};
use crate::sets::namesake::{Action, Namesake};
use crate::sets::words::{bullets, warn_of_other_owners};

pub async fn check(plan: &mut Plan<'_>, identity: SetIdentity, shared: &SharedState) -> Result<()> {
    let (planned, action) = (&plan.planned, Action::of(plan, "security_group_id"));
    let moves = plan.changes("security_group_id") || !plan.replace.is_empty();
    let prior = if moves { &Value::Null } else { plan.prior };
    let set = set_for(identity, planned);
    let group = planned
        .get("security_group_id")
        .to_text()
        .map(SecurityGroupId);
    let (Some(aws), Some(group)) = (&plan.aws, &group) else {
        return check_unseen_group(&set, planned, plan.diagnostics);
    };
    // Until these are known, the set cannot tell which rules it owns. Terraform plans again just
    // before it applies.
    let is_known = |name: &str| planned.get(name).is_wholly_known();
    let is_settled: bool = ["name", "exclusive", "keep"].into_iter().all(is_known);
    if !is_settled {
        let detail = "name, exclusive or keep is not known until apply, so the rules to be revoked cannot be listed yet.";
        plan.diagnostics.push(Diagnostic::warning(
            format!("Rules may be revoked from {group}"),
            detail,
        ));
    }
    if !is_known("name") {
        return Ok(());
    }

    let read = || async {
        let mut last_read = shared.groups.lock(&group.0).await;
        let state = shared.observe_current(aws, group, &set, None).await;
        state.map(|state| state.inspect(|state| last_read.store(&set, state)))
    };
    let mut state: Option<GroupState> = read().await?;
    let has_namesake = |state: &GroupState| !namesake(aws, state, &set).objects.is_empty();
    if action.needs_a_free_name() && state.as_ref().is_some_and(has_namesake) {
        // The other set may have been destroyed a moment ago.
        aws.pause(READ_AFTER_WRITE_LAG).await?;
        state = read().await?;
    }
    let Some(state) = state else {
        let detail = "The apply will fail unless the security group exists by then. Check security_group_id, the region and the account.";
        plan.diagnostics.push(
            Diagnostic::warning(format!("Security group {group} does not exist"), detail)
                .at("security_group_id"),
        );
        return check_unseen_group(&set, planned, plan.diagnostics);
    };
    namesake(aws, &state, &set).judge(action, plan.diagnostics)?;
    if !is_settled {
        return Ok(());
    }
    let changes = set.changes(&state.facts, &state.rules);
    let lists = prefix_lists(aws, &state.rules, &changes).await?;
    check_quota(
        quota_use_of(&state.rules, &changes, &lists),
        planned,
        plan.diagnostics,
    )?;

    let removed = [&changes.revoke[..], &changes.revoke_unless_pending].concat();
    let may_disrupt =
        planned.get("allow_disruption").is_true() || planned.get("allow_disruption").is_unknown();
    if !may_disrupt && let Some(vpc_id) = guard::vpc_at_stake(&state, &removed) {
        let before = guard::inventory(aws, shared, vpc_id, &state, &set).await?;
        guard::judge(&before, &state, &set, &removed, plan.diagnostics)?;
    }
    let not_managed = state.rules.iter().filter(|live| {
        set.rules.contains_key(&live.rule) && !set.identity.manages(&live.tags, set.adopt_existing)
    });
    let owned_by_others =
        not_managed.filter_map(|live| Some(format!("{} (set {:?})", live.rule, live.owner()?)));
    warn_of_other_owners(
        &group.0,
        &set.identity.name,
        &bullets(owned_by_others),
        plan.diagnostics,
    );
    list_removals(group, &changes, plan.diagnostics);
    warn_of_rules_that_stay(
        &state,
        &parse::rule_set(prior).0,
        &set,
        &removed,
        plan.diagnostics,
    );
    Ok(())
}

/// The rules that another set of the same name owns, and that this one does not take over.
pub fn namesake<'a>(aws: &'a Aws, state: &'a GroupState, set: &'a RuleSet) -> Namesake<'a> {
    let identity: &SetIdentity = &set.identity;
    let is_taken_over =
        |live: &LiveRule| set.rules.contains_key(&live.rule) && identity.manages(&live.tags, false);
    let rules = state.rules.iter();
    let rules = rules.filter(|live| identity.is_of_namesake(&live.tags) && !is_taken_over(live));
    Namesake {
        aws,
        identity,
        target: state.facts.id.to_string(),
        import_id: &state.facts.id.0,
        objects: rules.map(ToString::to_string).collect(),
    }
}

/// A security group that does not exist yet will have the set's rules, and perhaps more.
fn check_unseen_group(set: &RuleSet, planned: &Value, diagnostics: &mut Diagnostics) -> Result<()> {
    let added: Vec<&Rule> = set.rules.keys().collect();
    check_quota(
        quota_use(&[], &added, &[], &BTreeMap::new()),
        planned,
        diagnostics,
    )
}

fn quota_use_of(
    live: &[LiveRule],
    changes: &RuleChanges,
    lists: &BTreeMap<PrefixListId, PrefixList>,
) -> Vec<QuotaUse> {
    let present: Vec<&Rule> = live.iter().map(|live| &live.rule).collect();
    let added: Vec<&Rule> = changes.add.iter().map(|(rule, _)| rule).collect();
    let removed = changes.revoke.iter().chain(&changes.revoke_unless_pending);
    let removed: Vec<&Rule> = removed.map(|live| &live.rule).collect();
    quota_use(&present, &added, &removed, lists)
}

/// Reads the prefix lists, since each counts against the quota as its maximum size. Only the
/// directions that gain a rule matter.
async fn prefix_lists(
    aws: &Aws,
    live: &[LiveRule],
    changes: &RuleChanges,
) -> Result<BTreeMap<PrefixListId, PrefixList>> {
    let grows = |live: &&LiveRule| {
        changes
            .add
            .iter()
            .any(|(rule, _)| rule.direction == live.rule.direction)
    };
    let on_lists = live
        .iter()
        .filter(|live| live.rule.peer.as_prefix_list().is_some());
    let rules = on_lists
        .filter(grows)
        .map(|live| &live.rule)
        .chain(changes.add.iter().map(|(rule, _)| rule));
    match aws
        .prefix_lists(
            &rules
                .filter_map(|rule| rule.peer.as_prefix_list())
                .cloned()
                .collect(),
        )
        .await
    {
        Err(error) if error.is_denied() => Ok(BTreeMap::new()),
        lists => Ok(lists?),
    }
}

fn check_quota(uses: Vec<QuotaUse>, planned: &Value, diagnostics: &mut Diagnostics) -> Result<()> {
    let configured = planned
        .get("rule_quota")
        .as_i32()
        .and_then(|quota| u32::try_from(quota).ok());
    let quota = configured.unwrap_or(DEFAULT_RULE_QUOTA);
    let Some(over) = uses
        .into_iter()
        .filter(|usage| usage.peak > quota)
        .max_by_key(|usage| usage.after)
    else {
        return Ok(());
    };
    let counted = format!("{} {} rules", over.family, over.direction);
    let problem = if over.after > quota {
        format!(
            "The security group would have {} {counted}, and the quota is {quota}. A rule that \
             refers to a security group counts toward both the IPv4 and the IPv6 quota. A rule \
             that refers to a prefix list counts as the list's maximum number of entries. Use \
             wider CIDR ranges, or move rules to a second security group.",
            over.after
        )
    } else {
        format!(
            "eksward adds new rules before it revokes old rules, so the security group would have \
             a peak of {} {counted}, and the quota is {quota}. Remove the old rules in one apply \
             and add the new rules in a second apply.",
            over.peak
        )
    };
    if configured.is_some() {
        return Err(Diagnostic::error("The rules exceed rule_quota", problem)
            .at("rule_quota")
            .into());
    }
    let detail = format!(
        "{problem}\nIf the account's quota is higher than the default, set rule_quota to the account's quota."
    );
    diagnostics
        .push(Diagnostic::warning("The rules may exceed the account's quota", detail).at("rules"));
    Ok(())
}

fn list_removals(group: &SecurityGroupId, changes: &RuleChanges, diagnostics: &mut Diagnostics) {
    let sections = [
        (
            "These rules will be revoked, after any new ones are in place:",
            &changes.revoke,
        ),
        (
            "Some values are not known yet. These rules will be revoked unless the rule set turns out to declare them:",
            &changes.revoke_unless_pending,
        ),
    ];
    let sections = sections
        .iter()
        .filter(|(_, rules)| !rules.is_empty())
        .map(|(title, rules)| format!("{title}{}", bullets(*rules)));
    let detail = sections.collect::<Vec<String>>().join("\n\n");
    if !detail.is_empty() {
        // Terraform merges warnings that have the same summary, so each names its security group.
        diagnostics.push(Diagnostic::warning(
            format!("Rules will be revoked from {group}"),
            detail,
        ));
    }
}

pub fn warn_of_rules_that_stay(
    state: &GroupState,
    before: &RuleSet,
    after: &RuleSet,
    removed: &[LiveRule],
    diagnostics: &mut Diagnostics,
) {
    let is_dropped = |live: &&LiveRule| {
        before.rules.contains_key(&live.rule)
            && !after.rules.contains_key(&live.rule)
            && !after
                .pending
                .iter()
                .any(|pending| pending.may_be(&live.rule))
    };
    let staying = bullets(
        state
            .rules
            .iter()
            .filter(is_dropped)
            .filter(|live| !removed.contains(live)),
    );
    if !staying.is_empty() {
        let detail = format!(
            "This rule set no longer declares these rules, but will not revoke them. Either this \
             set does not own them, or another set also declares them:{staying}\n\n\
             If another set declares a rule, remove the rule from that set too. To revoke any \
             other rule, first apply with the rule still declared and adopt_existing = true, and \
             then remove the rule. Or use exclusive. Neither option revokes rules that EKS or a \
             load balancer controller maintains."
        );
        diagnostics.push(Diagnostic::warning(
            format!("Rules removed from the set stay on {}", state.facts.id),
            detail,
        ));
    }
}
