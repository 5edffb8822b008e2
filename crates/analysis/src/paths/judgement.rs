//! The verdict on a path, with what decided it at each hop.

use std::collections::BTreeSet;

use ipnet::IpNet;
use model::{
    Admission, Direction, Family, FarEnd, Flow, GroupRule, Known, Network, NetworkEndpoint, Peer,
    PublicEndpoint, Rule, SecurityGroup, SecurityGroupId, Traffic, Unknown, Verdict,
};

use super::walk::Walk;
use super::walk::step::{Obstacle, Step, StepKind};

/// How many reasons of one kind a hop keeps. The first few tell a user where to look.
const MAX_REASONS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Judgement {
    /// What the two ends themselves admit, the source first.
    pub hops: Vec<Hop>,
    /// What lies between them.
    pub walk: Walk,
    pub reached: Reached,
}

/// What a path leads to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reached {
    /// The interfaces or addresses that were asked about.
    #[default]
    Destination,
    Internet,
    /// With its address.
    VpcEndpoint(String),
    /// Whatever the security groups lead to, which may be a VPC endpoint or a proxy.
    OutsideCluster,
}

/// A place at one end of a path where traffic can be stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hop {
    /// Egress is the source's side of the path, and ingress the destination's.
    pub direction: Direction,
    pub gate: Gate,
    pub verdict: Verdict,
    /// The rules that admit the traffic, or might.
    pub matching_rules: Vec<GroupRule>,
    /// Empty unless the verdict is undetermined.
    pub uncertainties: Vec<Uncertainty>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    SecurityGroups {
        near: Known<BTreeSet<SecurityGroupId>>,
        /// The security groups of the other end. None if that is outside the VPC.
        far: Option<Known<BTreeSet<SecurityGroupId>>>,
    },
    PublicEndpoint {
        endpoint: PublicEndpoint,
        /// The addresses that it sees the source as, if they are known.
        nat_addresses: Vec<IpNet>,
    },
    /// The VPC endpoints and proxies that a way out of the cluster leads to. Whether they admit the
    /// nodes is part of the egress verdict, since any one way out is enough.
    WaysOut,
    /// A setting that decides which way the traffic goes.
    ClusterSetting,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Uncertainty {
    /// The security groups of the source (for egress) or of the destination (for ingress).
    Groups(Direction, Unknown),
    Rules(SecurityGroupId, Unknown),
    /// The rule's ranges may hold the other end's addresses, or only some of them.
    Addresses(GroupRule, Option<Unknown>),
    /// The rule allows HTTPS egress, but perhaps not to anything that serves images.
    WayOut(GroupRule),
    /// With the name of the setting.
    Setting(&'static str, Unknown),
    /// The public endpoint sees a NAT or public address, which no input shows.
    PublicAddress,
}

impl Judgement {
    pub fn unknown_setting(name: &'static str, unknown: &Unknown) -> Self {
        Self {
            hops: vec![Hop {
                direction: Direction::Ingress,
                gate: Gate::ClusterSetting,
                verdict: Verdict::Undetermined,
                matching_rules: Vec::new(),
                uncertainties: vec![Uncertainty::Setting(name, unknown.clone())],
            }],
            ..Self::default()
        }
    }

    /// Traffic gets through only if every hop and every step lets it.
    pub fn verdict(&self) -> Verdict {
        self.verdict_with(|step| !matches!(step.kind, StepKind::NotExamined(..)))
    }

    /// The verdict of the security groups and the network ACLs, wherever the routes lead.
    pub fn verdict_of_filters(&self) -> Verdict {
        self.verdict_with(Step::is_acl)
    }

    /// The verdict of the hops and of the steps that count.
    pub fn verdict_with(&self, counts: impl Fn(&Step) -> bool) -> Verdict {
        let of_steps = self.walk.steps.iter().filter(|step| counts(step));
        (self.hops.iter().map(|hop| hop.verdict))
            .chain(of_steps.map(|step| step.verdict))
            .min()
            .unwrap_or(Verdict::Undetermined)
    }

    pub fn verdict_of(&self, direction: Direction) -> Verdict {
        self.side(direction)
            .map(|hop| hop.verdict)
            .min()
            .unwrap_or(Verdict::Undetermined)
    }

    pub fn matching_rules_of(&self, direction: Direction) -> impl Iterator<Item = &GroupRule> {
        self.side(direction).flat_map(|hop| &hop.matching_rules)
    }

    /// The hops that have the path's own verdict.
    pub fn deciding_hops(&self) -> impl Iterator<Item = &Hop> {
        let verdict: Verdict = self.verdict();
        self.hops.iter().filter(move |hop| hop.verdict == verdict)
    }

    /// The steps that have the path's own verdict.
    pub fn deciding_steps(&self) -> impl Iterator<Item = &Step> {
        let verdict: Verdict = self.verdict();
        self.walk
            .steps
            .iter()
            .filter(move |step| step.verdict == verdict)
    }

    /// What keeps the path from being open between its ends, if anything is known to.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.deciding_steps().find_map(Step::obstacle)
    }

    fn side(&self, direction: Direction) -> impl Iterator<Item = &Hop> {
        self.hops
            .iter()
            .filter(move |hop| hop.direction == direction)
    }
}

impl Hop {
    /// Returns None if `near` has no security groups to judge, as a bare address has none.
    pub fn of_interfaces(
        network: &Network,
        near: &NetworkEndpoint,
        direction: Direction,
        far: FarEnd<'_>,
        flow: Flow,
    ) -> Option<Self> {
        if near.security_groups.as_ref().is_ok_and(BTreeSet::is_empty) {
            return None;
        }
        let admission: Admission = network.admits(near, direction, far, flow);
        let far: Option<&NetworkEndpoint> = match far {
            FarEnd::Endpoint(far) => Some(far),
            _ => None,
        };
        Some(Self::through_groups(
            network,
            (near, far),
            direction,
            flow,
            admission,
        ))
    }

    /// A hop through the security groups of `near`. `far` is None if the other end is outside the VPC.
    pub fn through_groups(
        network: &Network,
        (near, far): (&NetworkEndpoint, Option<&NetworkEndpoint>),
        direction: Direction,
        flow: Flow,
        admission: Admission,
    ) -> Self {
        let mut uncertainties: Vec<Uncertainty> = Vec::new();
        if admission.verdict == Verdict::Undetermined {
            let unknown_groups = near.security_groups.clone().err();
            uncertainties
                .extend(unknown_groups.map(|unknown| Uncertainty::Groups(direction, unknown)));
            for id in near.known_groups() {
                let unknowns = unknown_rules(network, id, direction, flow).into_iter();
                uncertainties
                    .extend(unknowns.map(|unknown| Uncertainty::Rules(id.clone(), unknown)));
            }
            let in_doubt = admission.matching_rules.iter().take(MAX_REASONS);
            uncertainties.extend(in_doubt.map(|rule| why_rule_may_match(network, rule, far)));
            uncertainties.dedup();
        }
        Self {
            direction,
            gate: Gate::SecurityGroups {
                near: near.security_groups.clone(),
                far: far.map(|far| far.security_groups.clone()),
            },
            verdict: admission.verdict,
            matching_rules: admission.matching_rules,
            uncertainties,
        }
    }

    /// The security groups that a rule could be added to, to open this hop.
    pub fn near_groups(&self) -> impl Iterator<Item = &SecurityGroupId> {
        let near = match &self.gate {
            Gate::SecurityGroups { near, .. } => near.as_ref().ok(),
            _ => None,
        };
        near.into_iter().flatten()
    }

    pub fn far_groups(&self) -> impl Iterator<Item = &SecurityGroupId> {
        let far = match &self.gate {
            Gate::SecurityGroups { far: Some(far), .. } => far.as_ref().ok(),
            _ => None,
        };
        far.into_iter().flatten()
    }

    /// The narrowest rule on a security group that opens this hop. Where the other end has several
    /// security groups, the peer is the one that `rank` puts highest. Returns None if they are not known.
    pub fn opening_rule<Rank: Ord>(
        &self,
        on: &SecurityGroupId,
        traffic: Traffic,
        rank: impl Fn(&SecurityGroupId) -> Rank,
    ) -> Option<Rule> {
        let peer: Peer = match &self.gate {
            Gate::SecurityGroups { far: None, .. } => Peer::Cidr(Family::V4.every_address()),
            _ => {
                let best = self
                    .far_groups()
                    .min_by_key(|id| std::cmp::Reverse((*id == on, rank(id))));
                Peer::Group(best?.clone())
            }
        };
        Some(Rule {
            direction: self.direction,
            traffic,
            peer,
        })
    }
}

fn unknown_rules(
    network: &Network,
    id: &SecurityGroupId,
    direction: Direction,
    flow: Flow,
) -> Vec<Unknown> {
    let Some(group) = network.security_groups.get(id) else {
        return vec![SecurityGroup::only_named()];
    };
    let may_admit = group
        .rules
        .unknown
        .iter()
        .filter(|rule| rule.shape.may_admit(direction, flow));
    may_admit
        .take(MAX_REASONS)
        .map(|rule| rule.unknown.clone())
        .collect()
}

fn why_rule_may_match(
    network: &Network,
    matching: &GroupRule,
    far: Option<&NetworkEndpoint>,
) -> Uncertainty {
    let unknown_entries = |id| match network.prefix_lists.get(id) {
        Some(list) => list.entries.clone().err(),
        None => Some(Unknown::not_in_inputs(
            "eksward has only the id of the prefix list",
        )),
    };
    let unknown_ranges: Option<Unknown> = far.and_then(|far| far.ranges.clone().err());
    match (&matching.rule.peer, far.map(|far| &far.security_groups)) {
        (Peer::Group(_), Some(Err(unknown))) => {
            Uncertainty::Groups(matching.rule.direction.opposite(), unknown.clone())
        }
        (Peer::PrefixList(id), _) => {
            Uncertainty::Addresses(matching.clone(), unknown_entries(id).or(unknown_ranges))
        }
        _ => Uncertainty::Addresses(matching.clone(), unknown_ranges),
    }
}
