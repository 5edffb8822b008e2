//! Makes the finding for paths that are closed for one cause: its message, evidence and fix.

use std::collections::BTreeSet;

use model::{Family, Verdict};

use super::context::{ClusterContext, JudgedPath};
use super::findings::Findings;
use super::path_causes::Cause;
use super::rescues::rescues_of;
use crate::finding::evidence::{Evidence, MAX_EVIDENCE, Rescue, at_most};
use crate::finding::fix::{Edit, Fix, NewRule};
use crate::finding::names::NamedRule;
use crate::finding::record::Finding;
use crate::finding::subject::Subject;
use crate::paths::explanation::{explain, explain_verdict};
use crate::paths::judgement::{Gate, Reached};
use crate::paths::required::{RequiredPath, describe, distinct_sets};
use crate::paths::walk::step::{Obstacle, Step, StepKind};
use crate::words::NAMES_IN_A_SENTENCE;

impl<'a> Cause<'_, 'a> {
    pub fn report_blocked<'f>(
        &self,
        context: &ClusterContext<'a>,
        findings: &'f mut Findings,
        harm: &str,
    ) -> &'f mut Finding {
        let blocker: &str = match self.obstacle {
            None if self.is_public_endpoint() => "The cluster's public_access_cidrs block",
            None => "Security groups block",
            Some(Obstacle::Acl) => "A network ACL blocks",
            Some(Obstacle::Routing) => "There is no working route for",
            Some(Obstacle::NoPublicAddress) => "The nodes have no public address, which blocks",
            Some(Obstacle::EndpointPolicy) => "A VPC endpoint's policy blocks",
        };
        let cut_off: String = match self.obstacle {
            Some(_)
                if findings.can_be_errors()
                    && self.paths.iter().any(|judged| context.was_allowed(judged)) =>
            {
                format!("The plan cuts off cluster {}. ", context.cluster.label())
            }
            _ => String::new(),
        };
        let message: String = format!("{cut_off}{blocker} {}. {harm}", self.describe(context));
        let of_each_pool: Vec<BTreeSet<Rescue>> = self
            .paths
            .iter()
            .flat_map(|judged| rescues_of(context, judged))
            .collect();
        let rescues: BTreeSet<Rescue> = match of_each_pool.iter().any(BTreeSet::is_empty) {
            true => BTreeSet::new(),
            false => of_each_pool.into_iter().flatten().collect(),
        };
        let may_use_ipv4: bool = self
            .paths
            .iter()
            .all(|judged| is_open_over_ipv4(context, &judged.path));
        self.report(context, findings, message)
            .only_warns_if(may_use_ipv4 || !rescues.is_empty())
            .because(
                rescues
                    .into_iter()
                    .take(MAX_EVIDENCE)
                    .map(Evidence::MayBeRescued),
            )
    }

    pub fn report_weakened<'f>(
        &self,
        context: &ClusterContext<'a>,
        findings: &'f mut Findings,
    ) -> &'f mut Finding {
        let message: String = format!(
            "The plan removes the only rule that is known to allow {}. eksward cannot tell whether the remaining rules allow this traffic.",
            self.describe(context)
        );
        self.report(context, findings, message)
    }

    /// Whether the public endpoint alone stands in the way.
    pub fn is_public_endpoint(&self) -> bool {
        let mut hops = self
            .paths
            .iter()
            .flat_map(|judged| judged.judgement.deciding_hops());
        self.obstacle.is_none() && hops.all(|hop| matches!(hop.gate, Gate::PublicEndpoint { .. }))
    }

    pub fn describe(&self, context: &ClusterContext<'a>) -> String {
        description(context, &self.paths)
    }

    pub fn report<'f>(
        &self,
        context: &ClusterContext<'a>,
        findings: &'f mut Findings,
        message: String,
    ) -> &'f mut Finding {
        let removed = self
            .removed_rules
            .iter()
            .map(|rule| Evidence::RuleRemoved(NamedRule::of(context.network, rule)));
        let of_hops = self
            .paths
            .iter()
            .flat_map(|judged| evidence_of(context, judged));
        let evidence: BTreeSet<Evidence> = removed.chain(of_hops).collect();
        findings
            .add(subject(context, &self.paths), message, self.fix(context))
            .because(at_most(MAX_EVIDENCE, evidence))
    }

    fn fix(&self, context: &ClusterContext<'a>) -> Fix {
        let advice: &str = match self.obstacle {
            None => "",
            Some(Obstacle::Acl) => {
                "A network ACL is stateless. Allow the port in one direction, and the replies in the other. Ports 1024 to 65535 cover the replies to every client."
            }
            Some(Obstacle::Routing) => {
                if self
                    .paths
                    .iter()
                    .all(|judged| judged.judgement.reached == Reached::Internet)
                {
                    "Turn on the private endpoint, or give the nodes a route to the internet through a NAT gateway."
                } else {
                    "Give each subnet on the path a route to the destination, and a route back for the replies."
                }
            }
            Some(Obstacle::NoPublicAddress) => {
                "Put the nodes in private subnets with a NAT gateway, or give them public addresses."
            }
            Some(Obstacle::EndpointPolicy) => {
                "Allow s3:GetObject on arn:aws:s3:::prod-REGION-starport-layer-bucket/* in the endpoint's policy."
            }
        };
        if self.opening_rules.is_empty() {
            return Fix::advice(if advice.is_empty() {
                "Add a security group rule that allows this traffic."
            } else {
                advice
            });
        }
        let rules = self
            .opening_rules
            .iter()
            .map(|rule| NewRule::of(context.network, rule));
        Fix::edit(advice, Edit::AddRules(rules.collect()))
    }
}

pub fn subject(context: &ClusterContext<'_>, paths: &[&JudgedPath<'_>]) -> Subject {
    context.subject_of_nodes(distinct_sets(paths.iter().map(|judged| &judged.path.nodes)))
}

pub fn description(context: &ClusterContext<'_>, paths: &[&JudgedPath<'_>]) -> String {
    let paths: Vec<&RequiredPath<'_>> = paths.iter().map(|judged| &judged.path).collect();
    describe(context.cluster, &paths, NAMES_IN_A_SENTENCE)
}

/// What stops the path. With it come the rules at its other end, or the routes that it had before the plan.
fn evidence_of(context: &ClusterContext<'_>, judged: &JudgedPath<'_>) -> Vec<Evidence> {
    let (network, judgement, ends) = (context.network, &judged.judgement, judged.path.end_names());
    if judgement.obstacle().is_none() {
        return judgement
            .hops
            .iter()
            .flat_map(|hop| explain(network, hop, ends))
            .collect();
    }
    let is_lost_route = |step: &Step| {
        matches!(step.kind, StepKind::Route { .. }) && !judgement.walk.steps.contains(step)
    };
    let former_steps = context
        .before_the_plan(judged)
        .into_iter()
        .flat_map(|was| was.walk.steps);
    let lost: Option<Step> = former_steps
        .filter(|_| judgement.obstacle() == Some(Obstacle::Routing))
        .find(is_lost_route);
    (explain_verdict(network, judgement, ends)
        .into_iter()
        .chain(lost.map(Evidence::Before)))
    .collect()
}

/// The nodes of an IPv6 cluster have IPv4 addresses too, and some of their traffic uses those.
fn is_open_over_ipv4(context: &ClusterContext<'_>, path: &RequiredPath<'_>) -> bool {
    context.cluster.family == Ok(Family::V6)
        && path
            .judge_over(context.network, context.cluster, Family::V4)
            .verdict()
            != Verdict::Blocked
}
