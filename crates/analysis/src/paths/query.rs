//! Answers `eksward reach` and the paths of `eksward.toml`: whether one thing reaches another, with
//! every hop on the way.

use std::collections::BTreeSet;

use model::{
    Cluster, Family, Invalid, Inventory, Known, NetworkEndpoint, Protocol, Provenance, Verdict,
};

use super::control_plane::through_every_subnet;
use super::explanation::{ExplainedHop, explain_each};
use super::judge::{Path, PathDestination, PathSource};
use super::judgement::Judgement;
use super::query_endpoints::{Names, QueryEndpoint, Target};

pub struct ReachQuery<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub protocol: Protocol,
    pub port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The worst verdict of its pairs.
    pub verdict: Verdict,
    pub pairs: Vec<PairResult>,
}

/// The verdict for one source and one destination.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PairResult {
    pub from: String,
    pub to: String,
    pub verdict: Verdict,
    pub hops: Vec<ExplainedHop>,
    /// The resources at its ends.
    pub resources: BTreeSet<Provenance>,
}

impl ReachQuery<'_> {
    /// Whether an end is a part of a cluster, such as `nodes`.
    pub(crate) fn names_a_cluster(&self) -> bool {
        [self.from, self.to]
            .into_iter()
            .any(Names::is_part_of_a_cluster)
    }

    pub fn answer(&self, inventory: &Inventory) -> Result<Answer, Invalid> {
        self.answer_among(inventory, inventory.clusters.values().collect())
    }

    /// `clusters` are those that a name such as `nodes` may stand for.
    pub(crate) fn answer_among(
        &self,
        inventory: &Inventory,
        clusters: Vec<&Cluster>,
    ) -> Result<Answer, Invalid> {
        let names = Names {
            inventory,
            clusters,
        };
        let (sources, destinations) = (names.endpoints(self.from)?, names.endpoints(self.to)?);
        let mut pairs: BTreeSet<PairResult> = BTreeSet::new();
        for from in &sources {
            for to in &destinations {
                pairs.insert(self.judge_pair(&names, from, to)?);
            }
        }
        Ok(Answer {
            verdict: pairs
                .iter()
                .map(|pair| pair.verdict)
                .min()
                .unwrap_or(Verdict::Undetermined),
            pairs: pairs.into_iter().collect(),
        })
    }

    fn judge_pair(
        &self,
        names: &Names<'_>,
        from: &QueryEndpoint<'_>,
        to: &QueryEndpoint<'_>,
    ) -> Result<PairResult, Invalid> {
        let network = &names.inventory.network;
        refuse_meaningless(names, &from.target, &to.target)?;
        let family: Known<Family> = match names.clusters[..] {
            [only] if self.names_a_cluster() => only.family.clone(),
            _ => Ok(Family::V4),
        };
        // `control_plane` stands in for an end that is the API.
        let judge = |control_plane: Option<&NetworkEndpoint>| {
            let path = Path {
                from: match &from.target {
                    Target::Api(_, all) => PathSource::Interfaces(control_plane.unwrap_or(all)),
                    Target::Interfaces(interfaces) => PathSource::Interfaces(interfaces),
                    Target::Addresses(range) => PathSource::Addresses(*range),
                    Target::Internet | Target::AwsService(_) => PathSource::Internet,
                },
                to: match &to.target {
                    Target::Api(cluster, all) => {
                        PathDestination::Api(cluster, control_plane.unwrap_or(all))
                    }
                    Target::Interfaces(interfaces) => PathDestination::Interfaces(interfaces),
                    Target::Addresses(range) => PathDestination::Addresses(*range),
                    Target::Internet => PathDestination::Internet,
                    Target::AwsService(name) => PathDestination::AwsService(name, from.cluster),
                },
                protocol: self.protocol,
                port: self.port,
            };
            if from.cluster.is_some() && to.cluster.is_some() {
                path.judge(network, &family)
            } else {
                path.judge_with_outsider(network, &family)
            }
        };
        let judgement: Judgement = match (&from.target, &to.target) {
            (Target::Api(cluster, _), _) | (_, Target::Api(cluster, _)) => {
                through_every_subnet(network, cluster, |control_plane| judge(Some(control_plane)))
            }
            _ => judge(None),
        };
        Ok(PairResult {
            from: from.label.clone(),
            to: to.label.clone(),
            verdict: judgement.verdict(),
            hops: explain_each(network, &judgement, [&from.label, &to.label]),
            resources: [from, to]
                .into_iter()
                .filter_map(|end| end.provenance.cloned())
                .collect(),
        })
    }
}

fn refuse_meaningless(
    names: &Names<'_>,
    from: &Target<'_>,
    to: &Target<'_>,
) -> Result<(), Invalid> {
    let is_outside = |target: &Target<'_>| match target {
        Target::Addresses(range) => {
            let mut subnets = names.inventory.network.subnets.values();
            !subnets.any(|subnet| {
                subnet
                    .ranges
                    .iter()
                    .flatten()
                    .any(|own| own.contains(range))
            })
        }
        Target::Internet | Target::AwsService(_) => true,
        Target::Api(..) | Target::Interfaces(_) => false,
    };
    if matches!(from, Target::AwsService(_)) {
        return Err(Invalid(
            "an AWS service does not start connections; give the service as the destination".into(),
        ));
    }
    if is_outside(from) && is_outside(to) {
        return Err(Invalid(
            "both ends are addresses outside the known subnets, so no known rule or route applies; for one end, give nodes, api, a subnet or a security group".into(),
        ));
    }
    Ok(())
}
