//! Reads the dynamic `rules` value.

use std::cell::RefCell;

use model::{
    Declared, Direction, Family, KeepPattern, Peer, PeerKind, PendingRule, PrefixListId, Protocol,
    Rule, RuleSet, SecurityGroupId, SetIdentity, Traffic, check_description, is_account_id,
    parse_cidr,
};
use tfplugin::{Diagnostic, Value};

use crate::sets::identity::identity_of;
use crate::sets::strict::{Node, Part, Shape};

const RULE: Shape = Shape {
    noun: "A rule",
    keys: &[
        "type",
        "protocol",
        "from_port",
        "to_port",
        "description",
        "cidr_blocks",
        "ipv6_cidr_blocks",
        "prefix_list_ids",
        "security_groups",
        "source_security_group_id",
        "self",
    ],
    synonyms: &[
        ("direction", "type"),
        ("ip_protocol", "protocol"),
        ("port", "from_port"),
        ("ports", "from_port"),
        ("cidr_ipv4", "cidr_blocks"),
        ("cidr_ipv6", "ipv6_cidr_blocks"),
        ("security_group_id", "source_security_group_id"),
        ("referenced_security_group_id", "source_security_group_id"),
        ("source_security_group_ids", "security_groups"),
        ("source_security_groups", "security_groups"),
        ("source_cluster_security_group", "security_groups"),
        ("source_node_security_group", "security_groups"),
    ],
};

const PEER_LISTS: [(&str, PeerKind); 4] = [
    ("cidr_blocks", PeerKind::Cidr(Family::V4)),
    ("ipv6_cidr_blocks", PeerKind::Cidr(Family::V6)),
    ("prefix_list_ids", PeerKind::PrefixList),
    ("security_groups", PeerKind::Group),
];

const PEER_KEYS: &str = "cidr_blocks, ipv6_cidr_blocks, prefix_list_ids, security_groups, source_security_group_id or self";

/// The set that a configuration or a state declares, and everything that is wrong with it.
pub fn rule_set(object: &Value) -> (RuleSet, Vec<Diagnostic>) {
    let listed = |name: &str| {
        object
            .get(name)
            .as_items()
            .unwrap_or_default()
            .iter()
            .filter_map(Value::as_str)
    };
    let mut set = RuleSet {
        identity: identity_of(object),
        exclusive: listed("exclusive").filter_map(Direction::parse).collect(),
        keep: listed("keep")
            .filter_map(|text| KeepPattern::parse(text).ok())
            .collect(),
        adopt_existing: object.get("adopt_existing").is_true(),
        ..Default::default()
    };
    let problems = RefCell::default();
    let rules = Node::root(object, "rules", &problems);
    if rules.value.is_unknown() {
        set.pending.push(PendingRule::default());
    }
    let group = object
        .get("security_group_id")
        .to_text()
        .map(SecurityGroupId);
    for (name, node) in rules
        .named("rule, such as { https = { type = \"ingress\", protocol = \"tcp\", from_port = 443, self = true } }")
    {
        read_rule(name, &node, group.as_ref(), &mut set);
    }
    (set, problems.into_inner())
}

pub fn set_for(identity: SetIdentity, planned: &Value) -> RuleSet {
    RuleSet {
        identity,
        ..rule_set(planned).0
    }
}

/// A peer, and its account if the user named one.
type PeerInAccount = (Peer, Option<String>);

fn read_rule(name: &str, node: &Node<'_>, group: Option<&SecurityGroupId>, set: &mut RuleSet) {
    const DIRECTIONS: &str = "\"ingress\" or \"egress\"";
    const PROTOCOLS: &str =
        "\"tcp\", \"udp\", \"icmp\", \"icmpv6\", a protocol number, or \"-1\" for all";
    let problems_before = node.problem_count();
    if !node.has_shape(&RULE) {
        return;
    }
    let direction = node
        .field("type")
        .required(DIRECTIONS)
        .choice(DIRECTIONS, Direction::NAMES, Direction::parse)
        .known();
    let protocol = node
        .field("protocol")
        .required(PROTOCOLS)
        .choice(PROTOCOLS, Protocol::NAMES, Protocol::parse)
        .known();
    let traffic = read_traffic(node, protocol);
    let description = node.field("description").scalar(|text| {
        check_description(text)
            .map(|()| text.to_owned())
            .map_err(|problem| problem.0)
    });
    let description = description.known().filter(|text| !text.is_empty());
    let peers = read_peers(node, group);
    if node.problem_count() > problems_before {
        return;
    }
    if peers.is_empty() {
        return node.refuse(format!(
            "The rule has no source or destination, so EC2 would accept the rule and create nothing. Set {PEER_KEYS}."
        ));
    }
    for (kind, peer) in peers {
        match (direction, traffic, peer) {
            (Some(direction), Some(traffic), Part::Known((peer, peer_account))) => {
                let declared = Declared {
                    name: name.to_owned(),
                    description: description.clone(),
                    peer_account,
                };
                set.declare(
                    Rule {
                        direction,
                        traffic,
                        peer,
                    },
                    declared,
                );
            }
            _ => set.pending.push(PendingRule {
                direction,
                traffic,
                peer: Some(kind),
            }),
        }
    }
}

fn read_traffic(node: &Node<'_>, protocol: Option<Protocol>) -> Option<Traffic> {
    let port = |text: &str| {
        text.parse()
            .map_err(|_| format!("{text:?} is not a port. Use a whole number from 0 to 65535."))
    };
    let [from, to] = ["from_port", "to_port"].map(|key| node.field(key).scalar(port));
    if [&from, &to]
        .iter()
        .any(|part| matches!(part, Part::Unknown | Part::Bad))
    {
        return None;
    }
    Traffic::declared(protocol?, from.known(), to.known())
        .map_err(|error| {
            node.field(error.key)
                .refuse(format!("The value {}", error.reason))
        })
        .ok()
}

fn read_peers(
    node: &Node<'_>,
    group: Option<&SecurityGroupId>,
) -> Vec<(PeerKind, Part<PeerInAccount>)> {
    let mut peers = Vec::new();
    for (key, kind) in PEER_LISTS {
        peers.extend(
            node.field(key)
                .list(|text| peer(kind, text))
                .into_iter()
                .map(|part| (kind, part)),
        );
    }
    let source = node
        .field("source_security_group_id")
        .scalar(|text| peer(PeerKind::Group, text));
    let flag = |text: &str| {
        text.parse()
            .map_err(|_| format!("{text:?} is not allowed. Use true or false."))
    };
    let itself = match (node.field("self").scalar(flag), group) {
        (Part::Known(true), Some(group)) => Part::Known((Peer::Group(group.clone()), None)),
        (Part::Known(true) | Part::Unknown, _) => Part::Unknown,
        _ => Part::Absent,
    };
    peers.extend(
        [source, itself]
            .into_iter()
            .filter(|part| !matches!(part, Part::Absent))
            .map(|part| (PeerKind::Group, part)),
    );
    peers
}

fn peer(kind: PeerKind, text: &str) -> Result<PeerInAccount, String> {
    let (account, text) = match text.split_once('/') {
        Some((account, id)) if kind == PeerKind::Group && is_account_id(account) => {
            (Some(account.to_owned()), id)
        }
        _ => (None, text),
    };
    let [cidr, list, group] = [
        parse_cidr(text).map(Peer::Cidr),
        PrefixListId::parse(text).map(Peer::PrefixList),
        SecurityGroupId::parse(text).map(Peer::Group),
    ];
    let understood = [&cidr, &list, &group].into_iter().flatten().next().cloned();
    match understood {
        Some(peer) if peer.kind() == kind => Ok((peer, account)),
        Some(peer) => {
            let home = PEER_LISTS
                .iter()
                .find(|(_, kind)| *kind == peer.kind())
                .map_or("", |(key, _)| key);
            Err(format!(
                "{text:?} is the wrong kind of source or destination for this key. Move it to {home}."
            ))
        }
        None => match kind {
            PeerKind::Cidr(_) => cidr,
            PeerKind::PrefixList => list,
            PeerKind::Group => group,
        }
        .map(|peer| (peer, account))
        .map_err(|problem| problem.0),
    }
}

#[cfg(test)]
mod tests;
