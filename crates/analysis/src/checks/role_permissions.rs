//! `role-permissions`: a role lacks an action that it needs.

use std::collections::{BTreeMap, BTreeSet};

use model::{Assumption, Iam, InputKind, Known, Lack, PrincipalKey, Provenance, Role};

use super::closed_paths::report_unplaced_nodes;
use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::{Evidence, Rescue};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::roles::needs::{Need, NeedTest, needs};
use crate::roles::uses::{RoleUser, role_users};
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "role-permissions",
        highest_severity: Severity::Error,
        meaning: "A role lacks an action that it needs.",
    },
    run,
};

const QUESTION: &str = "a role allows the actions that it needs";

/// All that one role lacks, for all who use it.
#[derive(Default)]
struct Shortfall<'a> {
    users: BTreeMap<&'a Provenance, String>,
    /// The actions, by what they are for and why they are missing.
    actions: BTreeMap<(&'static str, Lack), BTreeSet<&'static str>>,
    policies: BTreeSet<&'static str>,
    is_certain: bool,
    rescues: BTreeSet<Rescue>,
}

fn run(context: &Context<'_>, findings: &mut Findings) {
    let iam: &Iam = &context.after.iam;
    if iam.roles.is_empty() {
        return;
    }
    report_unplaced_nodes(context, findings, QUESTION);
    let mut shortfalls: BTreeMap<PrincipalKey, (&Role, Shortfall<'_>)> = BTreeMap::new();
    for cluster in &context.clusters {
        for unknown in &cluster.cluster.pod_identities.unknown {
            findings.add_unknown(unknown, &cluster.subject(), QUESTION);
        }
        for user in role_users(cluster.cluster) {
            let subject = Subject::of(user.provenance());
            let needs: Vec<(Need, Known<bool>)> = needs(user, cluster.cluster, iam);
            if needs.is_empty() {
                continue;
            }
            let Some(role) = findings.known(&user.role(iam), &subject, QUESTION).copied() else {
                continue;
            };
            for (need, applies) in needs
                .into_iter()
                .filter(|(_, applies)| *applies != Ok(false))
            {
                let missing = missing_actions(iam, role, &need, &subject, findings);
                if missing.is_empty() || findings.known(&applies, &subject, QUESTION).is_none() {
                    continue;
                }
                let (_, shortfall) = (shortfalls.entry(role.principal.key()))
                    .or_insert_with(|| (role, Shortfall::default()));
                shortfall.users.insert(user.provenance(), user.to_string());
                for (action, lack) in missing {
                    let rescue: Option<Rescue> =
                        rescue(context, cluster, user, &need, action, (role, &lack));
                    shortfall.add(&need, action, lack, rescue);
                }
            }
        }
    }
    for (role, shortfall) in shortfalls.into_values() {
        report(role, shortfall, findings);
    }
}

fn missing_actions(
    iam: &Iam,
    role: &Role,
    need: &Need,
    subject: &Subject,
    findings: &mut Findings,
) -> Vec<(&'static str, Lack)> {
    let answers: Vec<(&'static str, Known<Option<Lack>>)> = (need.actions.iter())
        .map(|action| (*action, iam.lack(role, &need.caller(), action)))
        .collect();
    let is_missing = |answer: &Known<Option<Lack>>| matches!(answer, Ok(Some(_)));
    if need.test == NeedTest::AnyAction && !answers.iter().all(|(_, answer)| is_missing(answer)) {
        return Vec::new();
    }
    (answers.iter())
        .filter_map(|(action, answer)| {
            Some((*action, findings.known(answer, subject, QUESTION)?.clone()?))
        })
        .collect()
}

/// Why an essential action that the inputs show as missing may do no harm after all.
fn rescue(
    whole: &Context<'_>,
    context: &ClusterContext<'_>,
    user: RoleUser<'_>,
    need: &Need,
    action: &str,
    (role, lack): (&Role, &Lack),
) -> Option<Rescue> {
    if role.provenance.input == InputKind::State && *lack == Lack::NoPolicyAllows {
        return Some(Rescue::PolicyElsewhere);
    }
    let (Some(before), false) = (whole.before, user.is_new()) else {
        return (!user.is_new()).then_some(Rescue::RunsWithout);
    };
    let had_this_role: bool = (context.earlier.into_iter())
        .flat_map(|earlier| role_users(earlier.cluster))
        .any(|earlier| user.continues(earlier));
    let was_allowed: bool = (before.iam.role(&role.principal))
        .is_some_and(|old| before.iam.lack(old, &need.caller(), action) == Ok(None));
    (had_this_role && !was_allowed).then_some(Rescue::RunsWithout)
}

impl Shortfall<'_> {
    fn add(&mut self, need: &Need, action: &'static str, lack: Lack, rescue: Option<Rescue>) {
        if need.essential.contains(&action) {
            self.is_certain |= rescue.is_none();
            self.rescues.extend(rescue);
        }
        if lack == Lack::NoPolicyAllows {
            self.policies.insert(need.policy);
        }
        self.actions
            .entry((need.purpose, lack))
            .or_default()
            .insert(action);
    }
}

fn report(role: &Role, shortfall: Shortfall<'_>, findings: &mut Findings) {
    let message: String = format!(
        "{} is the role of {}, but lacks required IAM actions.",
        role.provenance.address,
        listed(shortfall.users.values(), NAMES_IN_A_SENTENCE)
    );
    let mut advice: Vec<String> = (shortfall.policies.iter())
        .map(|policy| format!("Attach {policy}."))
        .collect();
    if (shortfall.actions.keys()).any(|(_, lack)| *lack != Lack::NoPolicyAllows) {
        advice.push("Change the policy that blocks those actions.".to_owned());
    } else {
        advice.push("Your own policy with the same actions also works.".to_owned());
    }
    if role.provenance.input == InputKind::Plan && role.principal.as_arn().is_none() {
        findings.assume(Assumption::DeclaredPoliciesOnly);
    }
    let evidence = (shortfall.actions.into_iter()).map(|((purpose, lack), actions)| {
        Evidence::ActionsMissing {
            actions,
            purpose,
            lack,
        }
    });
    let rescues = shortfall
        .rescues
        .into_iter()
        .filter(|_| !shortfall.is_certain);
    let subject = Subject::of(&role.provenance).affecting(shortfall.users.into_keys());
    findings
        .add(subject, message, Fix::advice(advice.join(" ")))
        .because(evidence)
        .because(rescues.map(Evidence::MayBeRescued))
        .only_warns_if(!shortfall.is_certain);
}
