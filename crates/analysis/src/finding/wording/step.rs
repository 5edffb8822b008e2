//! The steps of a packet as whole sentences.

use std::fmt;

use model::{AclRule, Direction};

use crate::finding::evidence::Evidence;
use crate::paths::walk::step::{AclResult, AclStep, GatewayResult, Leg, Step, StepKind};

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_about_a_packet: bool =
            !matches!(self.kind, StepKind::Unknown(_) | StepKind::NotExamined(..));
        if self.leg == Leg::Reply && is_about_a_packet {
            f.write_str("For the reply, ")?;
        }
        match &self.kind {
            StepKind::Acl(step) => step.fmt(f),
            StepKind::SameSubnet(subnet) => {
                write!(
                    f,
                    "The source and the destination are both in {subnet}, so no route or network ACL applies."
                )
            }
            StepKind::LocalRoute { table } => write!(f, "{table} has the VPC's local route."),
            StepKind::Route {
                table,
                destination,
                target,
                declared_by,
            } => {
                write!(f, "{table} routes {destination} to {target}")?;
                match declared_by {
                    Some(address) => write!(f, ", as declared in {address}."),
                    None => f.write_str("."),
                }
            }
            StepKind::NoRoute { table, used_by, to } => {
                write!(f, "{table} has no route to {to}.")?;
                match used_by {
                    Some((subnet, Some(nat))) => {
                        write!(
                            f,
                            " That is the route table of {subnet}, which contains {nat}."
                        )
                    }
                    Some((subnet, None)) => write!(f, " That is the route table of {subnet}."),
                    None => Ok(()),
                }
            }
            StepKind::SplitRoutes { table, to } => {
                write!(f, "{table} does not route all of {to} the same way.")
            }
            StepKind::Blackhole {
                table,
                destination,
                destroyed: Some(target),
            } => {
                write!(
                    f,
                    "{table} routes {destination} to {target}, which the plan destroys."
                )
            }
            StepKind::Blackhole {
                table,
                destination,
                destroyed: None,
            } => {
                write!(f, "{table} has a blackhole route for {destination}.")
            }
            StepKind::Overlap { vpc, to } => {
                write!(
                    f,
                    "{vpc} has {to} in its own range, so the VPC's local route takes priority."
                )
            }
            StepKind::Gateway { name, result } => write!(f, "{name} {result}."),
            StepKind::Beyond(name) => {
                write!(
                    f,
                    "The traffic goes to {name}, and eksward cannot follow the traffic any further."
                )
            }
            StepKind::Unknown(unknown) => Evidence::Unknown(unknown.clone()).fmt(f),
            StepKind::NotExamined(layer, unknown) => {
                write!(f, "Not examined: {layer}, because {unknown}.")
            }
        }
    }
}

impl fmt::Display for AclStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            acl,
            subnet,
            traffic,
            far,
            ..
        } = self;
        let packets: String = match self.direction {
            Direction::Ingress => format!("{traffic} from {far} into {subnet}"),
            Direction::Egress => format!("{traffic} out of {subnet} to {far}"),
        };
        let by = |rule: &Option<AclRule>| {
            (rule.as_ref()).map_or(String::new(), |rule| format!(", by rule {}", rule.number))
        };
        match &self.result {
            AclResult::AllowedBy(rule) => write!(f, "{acl} allows {packets}{}.", by(rule)),
            AclResult::DeniedBy(None) => write!(f, "{acl} has no rule that allows {packets}."),
            AclResult::DeniedBy(rule) => write!(f, "{acl} denies {packets}{}.", by(rule)),
            AclResult::OnlySomePorts => {
                write!(f, "{acl} allows only some of the ports of {packets}.")
            }
            AclResult::OnlySomeAddresses => write!(
                f,
                "{acl} allows {packets} for only some of those addresses."
            ),
            AclResult::Unknown(unknown) => {
                write!(
                    f,
                    "eksward cannot tell whether {acl} allows {packets}: {unknown}."
                )
            }
        }
    }
}

/// It follows the gateway's name.
impl fmt::Display for GatewayResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passes => f.write_str("forwards the traffic"),
            Self::NotAttached => f.write_str("is not attached to the VPC"),
            Self::NeedsPublicAddress(subnet) => {
                write!(f, "needs the sender to have a public address, and the sender in {subnet} has none")
            }
            Self::DropsPrivateNat(nat) => write!(f, "drops the traffic of {nat}, which is a private NAT gateway"),
            Self::DropsPrivateAddresses => f.write_str("drops traffic to private addresses"),
            Self::CarriesOnlyOutbound => f.write_str("allows only outbound connections"),
            Self::Loops => f.write_str("is in a subnet that routes back to the same gateway, not to an internet gateway"),
            Self::NotInZone(zone) => write!(f, "does not serve {zone}"),
            Self::HasNoInternetGateway => f.write_str("is in a VPC with no internet gateway"),
            Self::NotActive => f.write_str("is not active"),
            Self::NotTransitive => f.write_str("carries only traffic between the addresses of its two VPCs"),
            Self::NoAttachment(vpc) => write!(f, "has no attachment to {vpc}"),
            Self::HasNoRouteTable => f.write_str("is associated with no route table of its transit gateway"),
            Self::RefusesImageLayers => {
                f.write_str("has a policy that refuses s3:GetObject on the bucket that holds ECR's image layers")
            }
        }
    }
}
