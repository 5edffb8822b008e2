//! The network paths without which a cluster does not work.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use model::{
    Cluster, Family, Network, NetworkEndpoint, NodePool, Protocol, PublicEndpoint, Rule, Traffic,
    VpcEndpoint,
};

use super::control_plane::through_every_subnet;
use super::judge::{HTTPS, Path, PathDestination, PathSource};
use super::judgement::Judgement;
use super::node_set::NodeSet;
use crate::words::listed;

pub const KUBELET: u16 = 10250;
const DNS: u16 = 53;
/// Every image comes from these, the CNI's included.
const IMAGE_SERVICES: [&str; 3] = ["ecr.api", "ecr.dkr", "s3"];
/// A node looks its own name up there, and the CNI assigns addresses there.
const EC2: &str = "ec2";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathPurpose {
    NodesToApi,
    ApiToKubelet,
    Dns,
    /// Some HTTPS egress to outside the cluster, for images and AWS's APIs.
    HttpsEgress,
    AwsService,
    Webhook,
    VpcEndpoint,
}

/// What a path joins the nodes to.
#[derive(Clone, Debug)]
pub enum Counterpart<'a> {
    Api,
    /// The control plane's interfaces, to which the `kubernetes` Service sends the calls of pods.
    ApiForPods,
    ControlPlaneCallingKubelet,
    /// With the name of what listens on the nodes.
    ControlPlaneCallingWebhook(String),
    /// Nodes that CoreDNS may run on.
    CoreDns(Rc<NodeSet<'a>>),
    /// A guard's stand-in for all of AWS's services, since it judges only security groups.
    BeyondCluster,
    AwsService(&'static str),
    VpcEndpoint(&'a VpcEndpoint),
}

#[derive(Clone, Debug)]
pub struct RequiredPath<'a> {
    pub nodes: Rc<NodeSet<'a>>,
    pub counterpart: Counterpart<'a>,
    pub protocol: Protocol,
    pub port: u16,
}

/// A quick test that spares a guard its reads for most rules.
pub fn could_carry_a_required_path(rule: &Rule) -> bool {
    [HTTPS, KUBELET, DNS]
        .into_iter()
        .any(|port| rule.traffic.covers(Protocol::Tcp, port))
        || rule.traffic.covers(Protocol::Udp, DNS)
}

/// The paths that every cluster needs. Those of webhooks and VPC endpoints depend on what it has.
pub fn required_paths<'a>(sets: &[Rc<NodeSet<'a>>]) -> Vec<RequiredPath<'a>> {
    [paths_besides_dns(sets), dns_paths(sets)].concat()
}

pub fn paths_besides_dns<'a>(sets: &[Rc<NodeSet<'a>>]) -> Vec<RequiredPath<'a>> {
    let of_set = |nodes: &Rc<NodeSet<'a>>| {
        let mut paths = vec![RequiredPath::tcp(nodes, Counterpart::Api, HTTPS)];
        if !nodes.has_only_pods() {
            paths.extend([
                RequiredPath::tcp(nodes, Counterpart::ControlPlaneCallingKubelet, KUBELET),
                RequiredPath::tcp(nodes, Counterpart::BeyondCluster, HTTPS),
            ]);
        }
        paths
    };
    sets.iter().flat_map(of_set).collect()
}

/// The paths to the services that nodes cannot start without. AWS makes the calls to EC2 for
/// Fargate and Auto Mode.
pub fn service_paths<'a>(sets: &[Rc<NodeSet<'a>>]) -> Vec<RequiredPath<'a>> {
    let of_set = |nodes: &Rc<NodeSet<'a>>| -> Vec<RequiredPath<'a>> {
        let calls_ec2: bool = !nodes.is_fargate && !nodes.has_local_dns();
        let services = calls_ec2.then_some(EC2).into_iter().chain(IMAGE_SERVICES);
        (services.map(|name| RequiredPath::tcp(nodes, Counterpart::AwsService(name), HTTPS)))
            .collect()
    };
    (sets
        .iter()
        .filter(|nodes| !nodes.has_only_pods())
        .flat_map(of_set))
    .collect()
}

/// From each set of nodes to each one that CoreDNS may run on.
pub fn dns_paths<'a>(sets: &[Rc<NodeSet<'a>>]) -> Vec<RequiredPath<'a>> {
    let mut paths: Vec<RequiredPath<'a>> = Vec::new();
    for nodes in sets.iter().filter(|nodes| !nodes.has_local_dns()) {
        for host in sets.iter().filter(|host| host.may_run_dns) {
            let over_tcp = RequiredPath::tcp(nodes, Counterpart::CoreDns(Rc::clone(host)), DNS);
            paths.push(RequiredPath {
                protocol: Protocol::Udp,
                ..over_tcp.clone()
            });
            paths.push(over_tcp);
        }
    }
    paths
}

impl<'a> RequiredPath<'a> {
    pub fn tcp(nodes: &Rc<NodeSet<'a>>, counterpart: Counterpart<'a>, port: u16) -> Self {
        Self {
            nodes: Rc::clone(nodes),
            counterpart,
            protocol: Protocol::Tcp,
            port,
        }
    }

    pub fn purpose(&self) -> PathPurpose {
        match self.counterpart {
            Counterpart::Api | Counterpart::ApiForPods => PathPurpose::NodesToApi,
            Counterpart::ControlPlaneCallingKubelet => PathPurpose::ApiToKubelet,
            Counterpart::ControlPlaneCallingWebhook(_) => PathPurpose::Webhook,
            Counterpart::CoreDns(_) => PathPurpose::Dns,
            Counterpart::BeyondCluster => PathPurpose::HttpsEgress,
            Counterpart::AwsService(_) => PathPurpose::AwsService,
            Counterpart::VpcEndpoint(_) => PathPurpose::VpcEndpoint,
        }
    }

    pub fn traffic(&self) -> Traffic {
        Traffic::port(self.protocol, self.port)
    }

    pub fn dns_host(&self) -> Option<&Rc<NodeSet<'a>>> {
        match &self.counterpart {
            Counterpart::CoreDns(host) => Some(host),
            _ => None,
        }
    }

    /// For a guard, which must also protect a path that only some of the control plane's subnets
    /// have. The network and the cluster may be those before a change or after it.
    pub fn judge(&self, network: &Network, cluster: &Cluster) -> Judgement {
        let control_plane: NetworkEndpoint = network.endpoint(&cluster.control_plane());
        self.between(cluster, &control_plane)
            .judge(network, &cluster.family)
    }

    /// For a report, in which one subnet of the control plane that lacks the path blocks it.
    pub fn judge_every_subnet(&self, network: &Network, cluster: &Cluster) -> Judgement {
        let judge = |control_plane: &NetworkEndpoint| {
            self.between(cluster, control_plane)
                .judge(network, &cluster.family)
        };
        match self.purpose() {
            PathPurpose::NodesToApi | PathPurpose::ApiToKubelet | PathPurpose::Webhook => {
                through_every_subnet(network, cluster, judge)
            }
            // The control plane is at neither end.
            _ => judge(&self.nodes.endpoint),
        }
    }

    pub fn judge_over(&self, network: &Network, cluster: &Cluster, family: Family) -> Judgement {
        let control_plane: NetworkEndpoint = network.endpoint(&cluster.control_plane());
        self.between(cluster, &control_plane)
            .judge_over(network, family)
    }

    fn between<'p>(&'p self, cluster: &'p Cluster, control_plane: &'p NetworkEndpoint) -> Path<'p> {
        let nodes: &NetworkEndpoint = &self.nodes.endpoint;
        let (from, to): (&NetworkEndpoint, PathDestination<'p>) = match &self.counterpart {
            Counterpart::Api => (nodes, PathDestination::Api(cluster, control_plane)),
            Counterpart::ApiForPods => (nodes, PathDestination::Interfaces(control_plane)),
            Counterpart::ControlPlaneCallingKubelet
            | Counterpart::ControlPlaneCallingWebhook(_) => {
                (control_plane, PathDestination::Interfaces(nodes))
            }
            Counterpart::CoreDns(host) => (nodes, PathDestination::Interfaces(&host.endpoint)),
            Counterpart::BeyondCluster => (nodes, PathDestination::BeyondCluster(cluster)),
            Counterpart::AwsService(name) => {
                (nodes, PathDestination::AwsService(name, Some(cluster)))
            }
            Counterpart::VpcEndpoint(endpoint) => (nodes, PathDestination::VpcEndpoint(endpoint)),
        };
        Path {
            from: PathSource::Interfaces(from),
            to,
            protocol: self.protocol,
            port: self.port,
        }
    }

    /// What to call the source and the destination when explaining a verdict.
    pub fn end_names(&self) -> [&'static str; 2] {
        const NODES: &str = "the nodes";
        const CONTROL_PLANE: &str = "the control plane";
        match self.purpose() {
            PathPurpose::NodesToApi => [NODES, CONTROL_PLANE],
            PathPurpose::ApiToKubelet | PathPurpose::Webhook => [CONTROL_PLANE, NODES],
            PathPurpose::Dns => [NODES, "the nodes that may run CoreDNS"],
            PathPurpose::HttpsEgress => [NODES, "the internet"],
            PathPurpose::AwsService => [NODES, "AWS's services"],
            PathPurpose::VpcEndpoint => [NODES, "the VPC endpoint"],
        }
    }
}

/// Names paths that have one purpose, such as `DNS (udp 53) within node group "workers"`.
/// Each list in it shows at most `most` names.
pub fn describe(cluster: &Cluster, paths: &[&RequiredPath<'_>], most: usize) -> String {
    let traffic: BTreeSet<Traffic> = paths.iter().map(|path| path.traffic()).collect();
    let traffic: String = listed(traffic, most);
    let nodes: String = pool_labels(&distinct_sets(paths.iter().map(|path| &path.nodes)), most);
    let counterparts = paths.iter().filter_map(|path| match &path.counterpart {
        Counterpart::ControlPlaneCallingWebhook(name) => Some(name.as_str()),
        Counterpart::AwsService(name) => Some(*name),
        Counterpart::VpcEndpoint(endpoint) => Some(endpoint.provenance.address.as_str()),
        _ => None,
    });
    let counterparts: String = listed(counterparts.collect::<BTreeSet<&str>>(), most);
    let is_public: bool = cluster.has_private_endpoint == Ok(false)
        && cluster.public_endpoint != Ok(PublicEndpoint::Off);
    let is_from_pods: bool = paths
        .iter()
        .all(|path| matches!(path.counterpart, Counterpart::ApiForPods));
    let stays_in_each_set: bool = (paths.iter()).all(|path| {
        path.dns_host().is_none_or(|host| {
            pool_labels(&[host], usize::MAX) == pool_labels(&[&path.nodes], usize::MAX)
        })
    });
    match paths.first().map(|path| path.purpose()) {
        None => String::new(),
        Some(PathPurpose::NodesToApi) if is_from_pods => {
            format!(
                "the path from pods on {nodes} to the control plane's network interfaces ({traffic})"
            )
        }
        Some(PathPurpose::NodesToApi) if is_public => {
            format!(
                "the path from {nodes} to the Kubernetes API ({traffic} to the public endpoint)"
            )
        }
        Some(PathPurpose::NodesToApi) => {
            format!("the path from {nodes} to the Kubernetes API ({traffic})")
        }
        Some(PathPurpose::ApiToKubelet) => {
            format!("the path from the control plane to the kubelets of {nodes} ({traffic})")
        }
        Some(PathPurpose::Dns) => match pool_labels(
            &distinct_sets(paths.iter().filter_map(|path| path.dns_host())),
            most,
        ) {
            hosts if hosts == nodes && stays_in_each_set => {
                format!("DNS ({traffic}) within {nodes}")
            }
            hosts if hosts == nodes => format!("DNS ({traffic}) between {nodes}"),
            hosts => format!("DNS ({traffic}) from {nodes} to {hosts}"),
        },
        Some(PathPurpose::HttpsEgress) => {
            format!("HTTPS egress from {nodes} to image registries and AWS APIs ({traffic})")
        }
        Some(PathPurpose::AwsService) => {
            format!("the path from {nodes} to AWS services ({traffic} to {counterparts})")
        }
        Some(PathPurpose::Webhook) => {
            format!("the path from the control plane to {counterparts} on {nodes} ({traffic})")
        }
        Some(PathPurpose::VpcEndpoint) => {
            format!("the path from {nodes} to a VPC endpoint ({traffic} to {counterparts})")
        }
    }
}

/// Each set once, in the order first given. Many paths share a set.
pub fn distinct_sets<'s, 'a>(
    sets: impl Iterator<Item = &'s Rc<NodeSet<'a>>>,
) -> Vec<&'s NodeSet<'a>> {
    let mut seen: BTreeSet<*const NodeSet<'a>> = BTreeSet::new();
    sets.filter(|set| seen.insert(Rc::as_ptr(set)))
        .map(|set| &**set)
        .collect()
}

/// Names the pools of these sets, each once. It shows at most `most` names.
pub fn pool_labels(sets: &[&NodeSet<'_>], most: usize) -> String {
    let pools = sets.iter().flat_map(|set| &set.pools);
    let by_address: BTreeMap<&str, &NodePool> = pools
        .map(|pool| (pool.provenance.address.as_str(), *pool))
        .collect();
    if by_address.is_empty() {
        return "future nodes".to_owned();
    }
    listed(by_address.into_values(), most)
}
