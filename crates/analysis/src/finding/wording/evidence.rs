//! Evidence as whole sentences.

use std::fmt;

use ipnet::IpNet;
use model::{Direction, IamChange, Lack, ReplacementCause, Right, RuleStyle, Unknown};

use crate::finding::evidence::{Evidence, Rescue};
use crate::finding::names::{GroupName, GroupOrigin, NamedRule, PeerName};
use crate::finding::record::Undetermined;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

impl fmt::Display for GroupName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            GroupOrigin::Address(address) => f.write_str(address),
            GroupOrigin::MadeByEksFor(address) => {
                write!(f, "the security group that EKS makes for {address}")
            }
        }
    }
}

/// Such as `ingress tcp 443 from aws_security_group.nodes, on aws_security_group.cluster`.
impl fmt::Display for NamedRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (direction, traffic) = (self.rule.direction, self.rule.traffic);
        let towards: &str = if direction == Direction::Ingress {
            "from"
        } else {
            "to"
        };
        write!(
            f,
            "{direction} {traffic} {towards} {}, on {}",
            self.peer, self.group
        )
    }
}

impl fmt::Display for PeerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(group) => group.fmt(f),
            Self::Addresses(peer) => peer.fmt(f),
        }
    }
}

fn all<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    listed(items, usize::MAX)
}

/// Such as `a or b`, for a sentence that says "no".
fn any<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" or ")
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RuleRemoved(rule) => write!(f, "The plan removes {rule}."),
            Self::RuleAdded(rule) => write!(f, "The plan adds {rule}."),
            Self::Step(step) => step.fmt(f),
            Self::Before(step) => write!(f, "Before the plan: {step}"),
            Self::WithoutEffect(rule) => write!(f, "The rule for {rule} has no effect."),
            Self::NoEndpoint(services) => write!(f, "eksward found no VPC endpoint for {}.", all(services)),
            Self::ThroughEndpoints(endpoints) => write!(f, "The calls go to {}, and not to the internet.", all(endpoints)),
            Self::NoPrivateDns(endpoint) => write!(f, "{endpoint} has private DNS off, so the nodes do not use it."),
            Self::NotOnRouteTable(endpoint) => write!(f, "{endpoint} is not on the nodes' route table."),
            Self::OnlyThroughLoadBalancer => f.write_str(
                "There is no direct route, but a load balancer can pass this traffic on with its clients' addresses.",
            ),
            Self::MayBeRescued(rescue) => rescue.fmt(f),
            Self::SubnetAddresses { subnet, count, are_free: true } => write!(f, "{subnet} has {count} free addresses."),
            Self::SubnetAddresses { subnet, count, are_free: false } => write!(f, "{subnet} has {count} addresses."),
            Self::NatAddresses(addresses) => {
                write!(f, "The NAT gateway sends traffic from {}.", all(addresses.iter().map(IpNet::addr)))
            }
            Self::NoRule { direction, groups } => {
                write!(f, "No {direction} rule on {} allows this traffic.", any(groups))
            }
            Self::AllowedBy(rule) => write!(f, "The {} is allowed by this rule: {rule}.", rule.rule.direction),
            Self::PublicEndpointDoesNotServe => {
                f.write_str("The path leads to the public endpoint, which does not accept this traffic.")
            }
            Self::PublicEndpointAdmits(ranges) => {
                write!(
                    f,
                    "The path leads to the public endpoint, which allows the public addresses {}.",
                    all(ranges)
                )
            }
            Self::PublicAccessCidrs(ranges) => {
                write!(f, "public_access_cidrs includes {}.", all(ranges))
            }
            Self::OnlyClusterAdmitted(groups) => write!(
                f,
                "No rule on {} allows tcp 443 from outside the cluster.",
                any(groups)
            ),
            Self::ClusterTag {
                group,
                is_present: true,
            } => write!(f, "The tag is on {group}."),
            Self::ClusterTag {
                group,
                is_present: false,
            } => write!(f, "The tag is not on {group}."),
            Self::RevokesOtherRules {
                owner,
                style,
                direction,
                group,
            } => {
                let how: String = match style {
                    RuleStyle::Inline => format!("has inline {direction} rules"),
                    RuleStyle::Set => format!("is exclusive for {direction}"),
                    RuleStyle::Separate => format!("lists the {direction} rules by id"),
                };
                write!(
                    f,
                    "{owner} {how}, so it removes every other {direction} rule of {group}."
                )
            }
            Self::AlsoDeclaredBy { rule, address } => write!(f, "{address} also declares {rule}."),
            Self::AlreadyExists(rule) => write!(f, "There is already a rule for {rule}."),
            Self::NoPeerArgument => f.write_str(
                "The rule names no address range, prefix list or security group, and self is not true.",
            ),
            Self::AcceptedKeys(keys) => write!(f, "The module accepts these keys: {}.", keys.join(", ")),
            Self::StartsWithoutCni(cluster) => {
                write!(
                    f,
                    "{cluster} has bootstrap_self_managed_addons = false, so it starts with no CNI."
                )
            }
            Self::AddonDependsOn(nodes) => write!(f, "The add-on depends on {nodes}."),
            Self::Replacement(ReplacementCause::Argument(path)) => {
                write!(f, "A change of {path} forces the replacement.")
            }
            Self::Replacement(ReplacementCause::Engine(reason)) => {
                write!(f, "Terraform or OpenTofu gives the reason {reason}.")
            }
            Self::Replacement(ReplacementCause::NewAddress(old)) => {
                write!(f, "The plan deletes {old}, which has the same name.")
            }
            Self::AccessLost(loss) => write!(f, "{loss}."),
            Self::RightsLost { principal, rights } => {
                write!(f, "{principal} loses {}.", all(rights.iter().map(Right::in_plain_words)))
            }
            Self::AdministratorLost(principal) => {
                write!(f, "{principal} stops being an administrator.")
            }
            Self::PrincipalChanged {
                address,
                change: IamChange::Deleted,
            } => write!(f, "The plan deletes {address}."),
            Self::PrincipalChanged {
                address,
                change: IamChange::Recreated,
            } => write!(
                f,
                "The plan recreates {address}. The ARN stays the same, but the access entry matches only the old role or user."
            ),
            Self::EntryDeleted(address) => {
                write!(f, "The plan deletes the principal's access entry, {address}.")
            }
            Self::EntryComesLater(principal) => write!(
                f,
                "{principal} has access only through aws-auth until its access entry is applied."
            ),
            Self::RbacNotSeen(groups) => write!(
                f,
                "eksward has not read the cluster's RBAC bindings, which may give administrator access to the members of {}. Pass the bindings with --rbac FILE.",
                listed(groups, NAMES_IN_A_SENTENCE)
            ),
            Self::GroupNotBound { group, principals, likely } => {
                let principals: String = listed(principals, NAMES_IN_A_SENTENCE);
                write!(f, "No RBAC binding names the Kubernetes group {group:?}, which is given to {principals}.")?;
                likely.iter().try_for_each(|likely| write!(f, " Did you mean {likely:?}?"))
            }
            Self::AwsAuthNotSeen => {
                f.write_str("eksward cannot see aws-auth, which may name an administrator.")
            }
            Self::Entry { kind, principal } => {
                write!(f, "The access entry is for {principal}, and its type is {kind}.")
            }
            Self::InvalidPrincipal(invalid) => invalid.fmt(f),
            Self::ActionsMissing { actions, purpose, lack } => {
                let (names, them) = (all(actions), if actions.len() == 1 { "that action" } else { "those actions" });
                match lack {
                    Lack::NoPolicyAllows => write!(f, "No policy allows {names}."),
                    Lack::DeniedBy(policy) => write!(f, "There is a Deny for {names} in {policy}."),
                    Lack::OutsideBoundary(policy) => write!(f, "The permissions boundary {policy} does not allow {names}."),
                }?;
                write!(f, " The role needs {them} {purpose}.")
            }
            Self::NoMetadataForPods(pool) => write!(f, "Pods on {pool} cannot reach the instance metadata service."),
            Self::NodeRoleLacks { pool, actions } => write!(f, "The role of {pool} does not allow {}.", all(*actions)),
            Self::RowHasNoEffect { place, reason } => write!(f, "{place} has no effect. {reason}"),
            Self::RowHasPath(place) => write!(f, "{place} names a role by an ARN that has a path. aws-auth compares role ARNs without their path, so the mapping never matches."),
            Self::RowIsOverridden { place, by } => write!(f, "{place} and {by} map the same principal differently, and only one of the two mappings takes effect."),
            Self::AwsAuthRemark(remark) => f.write_str(remark),
            Self::AwsRule(rule) => f.write_str(rule),
            Self::More(count) => write!(f, "There are {count} more like these."),
            Self::UnknownGroups { of, unknown } => {
                write!(f, "The security groups of {of} are not known: {unknown}.")
            }
            Self::UnknownRules { group, unknown } => {
                write!(f, "The rules of {group} are not all known: {unknown}.")
            }
            Self::UnknownTags { group, unknown } => {
                write!(f, "The tags of {group} are not known: {unknown}.")
            }
            Self::MayInclude {
                rule,
                other_end,
                unknown: Some(unknown),
            } => {
                write!(
                    f,
                    "There is a rule for {rule}, but eksward cannot tell whether the rule includes {other_end}: {unknown}."
                )
            }
            Self::MayInclude {
                rule,
                other_end,
                unknown: None,
            } => {
                write!(
                    f,
                    "There is a rule for {rule}, but the rule may not include every address of {other_end}."
                )
            }
            Self::MayLeadOut(rule) => {
                write!(
                    f,
                    "There is a rule for {rule}, but eksward cannot tell whether the rule lets the nodes reach registries and AWS APIs."
                )
            }
            Self::UnknownPublicAddress { of } => {
                write!(f, "The public or NAT address of {of} is not known.")
            }
            Self::UnknownSetting { name, unknown } => {
                write!(f, "The cluster's {name} is not known: {unknown}.")
            }
            Self::UnknownCluster(unknown) => {
                write!(f, "eksward cannot tell which cluster some nodes belong to: {unknown}.")
            }
            Self::Unknown(Unknown {
                origin: Some(address),
                reason,
            }) => write!(f, "In {address}, {reason}."),
            Self::Unknown(unknown) => write!(f, "Reason: {unknown}."),
            Self::TooManyNodeSets(most) => write!(
                f,
                "The nodes have more than {most} different sets of security groups, so eksward checks DNS only within batches of {most} sets."
            ),
            Self::SupplyAwsAuth => f.write_str("Pass the aws-auth ConfigMap with --aws-auth FILE."),
        }
    }
}

impl fmt::Display for Rescue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proxy => f.write_str("The nodes' user data sets a proxy, and eksward does not follow traffic through a proxy."),
            Self::UnknownUserData(unknown) => write!(f, "The nodes' user data may set a proxy: {unknown}."),
            Self::ProxyPort(port) => write!(f, "The nodes are allowed to send to tcp {port}, where there may be a proxy."),
            Self::OwnDns => f.write_str("The VPC's own DNS setup may send the calls to VPC endpoints elsewhere."),
            Self::OtherRoute { table, destination } => {
                write!(f, "{table} has a route to {destination}, where there may be endpoints or a proxy.")
            }
            Self::OtherSubnet => f.write_str("Auto Mode might start its nodes only in the other subnets, where the path works."),
            Self::MayHaveNoNodes => f.write_str("The nodes may be scaled to zero. In that case nothing breaks until they scale up."),
            Self::EndpointsNotShown => f.write_str("eksward cannot see the VPC, which may have VPC endpoints."),
            Self::PolicyElsewhere => f.write_str("eksward knows the role only from state, and more policies may have been attached since. --live would show those policies."),
            Self::RunsWithout => f.write_str("The role is in use already and no plan removes these actions, so the actions may not be needed."),
            Self::GrantElsewhere => f.write_str("The key exists already, and may have a grant that eksward cannot see."),
            Self::EntryElsewhere => f.write_str("Another configuration may give the role an access entry or an aws-auth mapping."),
            Self::DhcpOptionsElsewhere => f.write_str("Nodes already exist with this setting, so another configuration may give the VPC DHCP options with other DNS servers. --live would show them."),
            Self::AlreadyRunning => f.write_str(
                "Nodes already exist in that subnet, so another configuration may provide a route or VPC endpoints. --live would show them.",
            ),
        }
    }
}

impl Undetermined {
    pub fn reason(&self) -> String {
        let lacking: String = self
            .evidence
            .iter()
            .map(|evidence| format!(" {evidence}"))
            .collect();
        format!("eksward cannot tell whether {}.{lacking}", self.question)
    }
}
