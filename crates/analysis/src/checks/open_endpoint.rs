//! `open-endpoint`: the public endpoint admits every address.

use ipnet::IpNet;
use model::{Cluster, Family, Manager, PublicEndpoint, is_covered};
use terraform::hcl::Expression;

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix};
use crate::finding::id::{FindingId, Severity};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "open-endpoint",
        highest_severity: Severity::Warning,
        meaning: "The public endpoint admits every address.",
    },
    run,
};

const RANGES: &str = "vpc_config.public_access_cidrs";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in context
        .clusters
        .iter()
        .filter(|cluster| !cluster.cluster.is_managed_elsewhere())
    {
        let (name, unknown) = match &cluster.cluster.public_endpoint {
            Ok(PublicEndpoint::Off) => continue,
            Ok(PublicEndpoint::From(Ok(ranges))) => {
                check_ranges(cluster, ranges, findings);
                continue;
            }
            Ok(PublicEndpoint::From(Err(unknown))) => ("public_access_cidrs", unknown.clone()),
            Err(unknown) => ("endpoint_public_access", unknown.clone()),
        };
        let question = "the Kubernetes API is open to the whole internet";
        findings.add_undetermined(
            cluster.subject(),
            question,
            [Evidence::UnknownSetting { name, unknown }],
        );
    }
}

fn check_ranges(context: &ClusterContext<'_>, ranges: &[IpNet], findings: &mut Findings) {
    let is_open = |family: Family| is_covered(&family.every_address(), ranges);
    let open_families: Vec<Family> = Family::BOTH
        .into_iter()
        .filter(|family| is_open(*family))
        .collect();
    if open_families.is_empty() {
        return;
    }
    let mut written: Vec<IpNet> = ranges.to_vec();
    written.retain(|range| open_families.contains(&Family::of(range)));
    written.sort();
    findings
        .add(
            context.subject(),
            "The Kubernetes API is open to the whole internet.",
            fix(context.cluster),
        )
        .caused_by(RANGES)
        .because([Evidence::PublicAccessCidrs(written)]);
}

fn fix(cluster: &Cluster) -> Fix {
    // eksward's provider refuses the example range, and any other range would be somebody's.
    if cluster.manager == Manager::Eksward {
        return Fix::advice(
            "Set public_access_cidrs to your own address ranges, and set endpoint_private_access = true for the nodes.",
        );
    }
    let advice = "Allow only your own addresses, and turn on the private endpoint for the nodes. Replace the example 192.0.2.0/24 with your range.";
    let settings = [
        (RANGES, Expression::list(["192.0.2.0/24"])),
        ("vpc_config.endpoint_private_access", true.into()),
    ];
    Fix::edit(advice, Edit::set(cluster, settings))
}
