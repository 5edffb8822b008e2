//! Refuses a revocation that would close a path which a live cluster needs.

use std::collections::BTreeSet;

use analysis::{BrokenPath, Certainty, PathPurpose, broken_paths, could_carry_a_required_path};
use aws::{Aws, GroupState};
use model::{GroupRule, Inventory, LiveRule, Rule, RuleSet};
use tfplugin::{Diagnostic, Diagnostics};

use super::shared_state::SharedState;
use crate::lifecycle::Result;
use crate::sets::words::bullets;

/// The VPC to look at, unless none of the rules could matter to a cluster.
pub fn vpc_at_stake<'a>(state: &'a GroupState, removed: &[LiveRule]) -> Option<&'a str> {
    state.details.as_ref()?.vpc_id.as_deref().filter(|_| {
        removed
            .iter()
            .any(|live| could_carry_a_required_path(&live.rule))
    })
}

/// The VPC as it is, with this group's rules as the set just read them.
pub async fn inventory(
    aws: &Aws,
    shared: &SharedState,
    vpc_id: &str,
    state: &GroupState,
    set: &RuleSet,
) -> Result<Inventory> {
    let lists = set
        .rules
        .keys()
        .filter_map(|rule| rule.peer.as_prefix_list())
        .cloned()
        .collect();
    let mut inventory = aws
        .security_group_inventory(vpc_id, &state.facts.id, &lists)
        .await?;
    shared.catch_up(&mut inventory);
    Ok(inventory.with_rules(
        &state.facts.id,
        state.rules.iter().map(|live| live.rule.clone()),
        &[],
    ))
}

/// Judges the group as it will be once the set's rules are in and `removed` are out.
pub fn judge(
    before: &Inventory,
    state: &GroupState,
    set: &RuleSet,
    removed: &[LiveRule],
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let group = &state.facts.id;
    let removed_ids: BTreeSet<&str> = removed.iter().map(|live| live.id.as_str()).collect();
    let kept = state
        .rules
        .iter()
        .filter(|live| !removed_ids.contains(live.id.as_str()))
        .map(|live| &live.rule);
    let after = before.with_rules(
        group,
        kept.chain(set.rules.keys()).cloned().collect::<Vec<Rule>>(),
        &set.pending,
    );
    let found = broken_paths(before, &after);
    let listed = |certainty: Certainty| {
        let of_certainty = found.iter().filter(|path| path.certainty == certainty);
        let lines: BTreeSet<(PathPurpose, String)> = of_certainty
            .map(|path| (path.purpose, line(path)))
            .collect();
        Some(bullets(lines.into_iter().map(|(_, line)| line))).filter(|text| !text.is_empty())
    };

    let decision: Option<Certainty> = found.iter().map(|path| path.certainty).min();
    tracing::info!(
        "the guard checked the revocation of {} rules from {group}: {}",
        removed.len(),
        match decision {
            None => "it closes no needed path",
            Some(Certainty::Certain) => "refused, because it closes a needed path",
            Some(Certainty::Possible) => "allowed, though it may close a needed path",
            Some(Certainty::NoNodesYet) => "allowed, because the cluster has no nodes",
        }
    );
    if let Some(paths) = listed(Certainty::Certain) {
        let detail = format!(
            "Revoking these rules:{}\n\n\
             would close these network paths:{paths}\n\n\
             To keep the paths open, add the suggested rules to this rule set. If another \
             resource will allow the traffic, apply that resource first and remove these rules in \
             a second apply. If the nodes are being retired, remove the nodes first, and remove \
             these rules in a second apply. To close the paths anyway, set allow_disruption = \
             true.",
            bullets(
                removed
                    .iter()
                    .filter(|live| could_carry_a_required_path(&live.rule))
            )
        );
        return Err(Diagnostic::error(
            format!("This change to {group} would break a live cluster"),
            detail,
        )
        .at("rules")
        .into());
    }
    let mut warn = |summary: String, detail: String| {
        diagnostics.push(Diagnostic::warning(summary, detail).at("rules"))
    };
    if let Some(paths) = listed(Certainty::Possible) {
        let detail = format!(
            "eksward cannot tell whether these network paths stay open:{paths}\n\neksward checks again before it revokes any rule, when more values may be known."
        );
        warn(
            format!("This change to {group} may close a network path that a cluster needs"),
            detail,
        );
    }
    if let Some(paths) = listed(Certainty::NoNodesYet) {
        let detail = format!(
            "The cluster has no nodes yet. Future nodes that have only this security group will not have these network paths:{paths}"
        );
        warn(
            format!("This change to {group} closes a network path that nodes will need"),
            detail,
        );
    }
    if !before.denied_reads.is_empty() {
        let detail = format!(
            "eksward cannot tell whether a cluster needs the rules that this change revokes, because:{}",
            bullets(&before.denied_reads)
        );
        warn(format!("Cannot fully check the change to {group}"), detail);
    }
    Ok(())
}

fn line(broken: &BrokenPath) -> String {
    let path = format!("cluster {:?}: {}", broken.cluster, broken.description);
    let Some(GroupRule { group, rule }) = &broken.keeping_rule else {
        return path;
    };
    let narrower = if broken.purpose == PathPurpose::HttpsEgress {
        "\n  or allow the same egress to both the S3 prefix list and VPC endpoints that accept traffic from the nodes"
    } else {
        ""
    };
    format!(
        "{path}\n  To keep it open: {}{narrower}",
        rule.to_hcl(group)
    )
}
