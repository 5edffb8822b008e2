//! The facts that a finding rests on, or that a check lacked.

use std::collections::BTreeSet;

use ipnet::IpNet;
use model::{
    Destination, Direction, EntryType, IamChange, Invalid, Lack, Place, Principal,
    ReplacementCause, Right, RuleStyle, Unknown,
};

use super::names::{GroupName, NamedRule};
use crate::access::loss::Loss;
use crate::paths::walk::step::Step;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    RuleRemoved(NamedRule),
    RuleAdded(NamedRule),
    /// What happens to a packet between the ends of a path.
    Step(Step),
    /// What happened to it before the plan.
    Before(Step),
    NoRule {
        direction: Direction,
        groups: Vec<GroupName>,
    },
    AllowedBy(NamedRule),
    /// A rule on a security group that nothing carries.
    WithoutEffect(NamedRule),
    /// The services that have no VPC endpoint.
    NoEndpoint(BTreeSet<&'static str>),
    /// The addresses of the VPC endpoints that the calls go to.
    ThroughEndpoints(BTreeSet<String>),
    /// With the address of an interface endpoint.
    NoPrivateDns(String),
    /// With the address of a gateway endpoint.
    NotOnRouteTable(String),
    OnlyThroughLoadBalancer,
    MayBeRescued(Rescue),
    SubnetAddresses {
        subnet: String,
        count: u32,
        /// False if it counts those in use too.
        are_free: bool,
    },
    PublicEndpointDoesNotServe,
    PublicEndpointAdmits(Vec<IpNet>),
    NatAddresses(Vec<IpNet>),
    /// The ranges in `public_access_cidrs` that together hold every address.
    PublicAccessCidrs(Vec<IpNet>),
    /// No rule admits anything outside the cluster to the private endpoint, on these security groups.
    OnlyClusterAdmitted(Vec<GroupName>),
    ClusterTag {
        group: GroupName,
        is_present: bool,
    },
    RevokesOtherRules {
        owner: String,
        style: RuleStyle,
        direction: Direction,
        group: GroupName,
    },
    AlsoDeclaredBy {
        rule: NamedRule,
        address: String,
    },
    AlreadyExists(NamedRule),
    NoPeerArgument,
    AcceptedKeys(Vec<String>),

    /// With the address of a cluster that sets `bootstrap_self_managed_addons = false`.
    StartsWithoutCni(String),
    /// With the address of a node group that an add-on depends on.
    AddonDependsOn(String),
    Replacement(ReplacementCause),

    AccessLost(Loss),
    RightsLost {
        principal: String,
        rights: BTreeSet<Right>,
    },
    AdministratorLost(Principal),
    /// What the plan does to the IAM role or user at this address.
    PrincipalChanged {
        address: String,
        change: IamChange,
    },
    /// With the address of an access entry that the plan deletes.
    EntryDeleted(String),
    /// A principal whose entry or policy is written only after the mode has changed.
    EntryComesLater(Principal),
    AwsAuthNotSeen,
    /// With the Kubernetes groups of those who can still sign in.
    RbacNotSeen(BTreeSet<String>),
    /// No binding names this Kubernetes group, which these principals are in.
    GroupNotBound {
        group: String,
        principals: BTreeSet<String>,
        /// A group that is bound, and spelt much like it.
        likely: Option<String>,
    },
    Entry {
        kind: EntryType,
        principal: String,
    },
    InvalidPrincipal(Invalid),

    /// `purpose` follows "The role needs those actions".
    ActionsMissing {
        actions: BTreeSet<&'static str>,
        purpose: &'static str,
        lack: Lack,
    },
    /// With the label of a node pool.
    NoMetadataForPods(String),
    NodeRoleLacks {
        pool: String,
        actions: &'static [&'static str],
    },
    /// `reason` is what the reader of aws-auth says of the row.
    RowHasNoEffect {
        place: Place,
        reason: String,
    },
    /// It names a new role whose ARN will have a path.
    RowHasPath(Place),
    RowIsOverridden {
        place: Place,
        by: Place,
    },
    /// What the reader of aws-auth says of a whole section or key.
    AwsAuthRemark(String),

    /// A rule of AWS's that explains the finding.
    AwsRule(&'static str),
    /// This many further pieces of evidence are left out.
    More(usize),

    /// `of` names an end of a path, such as `the nodes`.
    UnknownGroups {
        of: String,
        unknown: Unknown,
    },
    UnknownRules {
        group: GroupName,
        unknown: Unknown,
    },
    UnknownTags {
        group: GroupName,
        unknown: Unknown,
    },
    /// With None, the rule's ranges hold some of the other end's addresses but not all.
    MayInclude {
        rule: NamedRule,
        other_end: String,
        unknown: Option<Unknown>,
    },
    MayLeadOut(NamedRule),
    UnknownPublicAddress {
        of: String,
    },
    /// A setting of the cluster, such as `ip_family`.
    UnknownSetting {
        name: &'static str,
        unknown: Unknown,
    },
    /// The cluster of a node pool.
    UnknownCluster(Unknown),
    /// With the number of sets of nodes between which DNS is judged.
    TooManyNodeSets(usize),
    /// Anything else, with the reason.
    Unknown(Unknown),
    /// The way to supply aws-auth.
    SupplyAwsAuth,
}

/// Something outside the inputs that could make up for what they show as missing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rescue {
    Proxy,
    UnknownUserData(Unknown),
    /// The nodes have a rule for a port on which proxies usually listen.
    ProxyPort(u16),
    OwnDns,
    OtherRoute {
        table: String,
        destination: Destination,
    },
    EndpointsNotShown,
    /// Auto Mode chooses among the subnets, and another of them works.
    OtherSubnet,
    /// The pool is scaled to zero, or its size is not known.
    MayHaveNoNodes,
    /// The nodes joined although the inputs show no way, so something else may have made one.
    AlreadyRunning,
    /// The nodes joined although the inputs show no DNS server that answers.
    DhcpOptionsElsewhere,
    /// The role is known only from state, which may be older than an attachment.
    PolicyElsewhere,
    /// The role's user exists, and the plan takes nothing from it.
    RunsWithout,
    GrantElsewhere,
    EntryElsewhere,
}

/// How many rules a finding about many of them cites.
pub const MAX_EVIDENCE: usize = 8;

/// At most `most` pieces of evidence, followed by a count of the rest.
pub fn at_most(most: usize, evidence: BTreeSet<Evidence>) -> Vec<Evidence> {
    let left_out: usize = evidence.len().saturating_sub(most);
    let more: Option<Evidence> = (left_out > 0).then_some(Evidence::More(left_out));
    evidence.into_iter().take(most).chain(more).collect()
}
