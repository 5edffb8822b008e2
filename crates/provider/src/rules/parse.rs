//! Reads the dynamic `rules` value strictly. Nothing that a user wrote is ever dropped.

use std::collections::BTreeSet;

use model::{
    Declared, Direction, Family, GroupId, KeepPattern, Peer, PeerKind, PendingRule, PrefixListId, Protocol, Rule,
    RuleSet, Traffic, check_description, parse_cidr,
};
use tfplugin::{Diagnostic, Type, Value, likely_spelling};

use super::schema::DEFAULT_NAME;

const KEYS: [&str; 11] = [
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
];

/// What other resources and modules call the same things. Spelling alone would not find these.
const SYNONYMS: [(&str, &str); 12] = [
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
];

const PEER_KEYS: &str =
    "cidr_blocks, ipv6_cidr_blocks, prefix_list_ids, security_groups, source_security_group_id or self";

/// The set that a configuration or a state declares, and everything that is wrong with it.
pub fn rule_set(object: &Value) -> (RuleSet, Vec<Diagnostic>) {
    let listed = |name: &str| object.get(name).as_items().unwrap_or_default().iter().filter_map(Value::as_str);
    let mut set = RuleSet {
        name: object.get("name").as_str().unwrap_or(DEFAULT_NAME).to_owned(),
        exclusive: listed("exclusive").filter_map(Direction::parse).collect(),
        keep: listed("keep").filter_map(|text| KeepPattern::parse(text).ok()).collect(),
        adopt_existing: object.get("adopt_existing").is_true(),
        ..Default::default()
    };
    let (rules, mut problems) = (object.get("rules"), Vec::new());
    let rules_type = if let Value::Dynamic(ty, _) = rules { ty } else { &Type::Dynamic };
    let names: Vec<&String> = match (rules.bare(), rules_type) {
        (Value::Map(entries), _) => entries.keys().collect(),
        (Value::Unknown, Type::Object(fields)) => fields.keys().collect(),
        (Value::Null | Value::Unknown, _) => Vec::new(),
        (Value::List(items), _) if items.is_empty() => Vec::new(),
        _ => {
            let detail = "It must be a map of name to rule, such as { https = { type = \"ingress\", protocol = \"tcp\", from_port = 443, self = true } }.";
            return (set, vec![Diagnostic::invalid("rules", detail)]);
        }
    };
    if rules.is_unknown() {
        set.pending.push(PendingRule::default());
    }
    let group = object.get("security_group_id").to_text().map(GroupId);
    for name in names {
        let mut reader = Reader { name, value: rules.get(name), problems: &mut problems };
        reader.read(rules_type.field(name), group.as_ref(), &mut set);
    }
    (set, problems)
}

/// A peer, and its account if the user named one.
type PeerInAccount = (Peer, Option<String>);

/// A part of a rule.
enum Part<T> {
    Absent,
    Unknown,
    /// Its problem is already recorded.
    Bad,
    Known(T),
}

struct Reader<'a> {
    name: &'a str,
    value: &'a Value,
    problems: &'a mut Vec<Diagnostic>,
}

impl Reader<'_> {
    fn refuse(&mut self, key: &str, detail: impl Into<String>) {
        let dot = if key.is_empty() { "" } else { "." };
        self.problems.push(Diagnostic::error(format!("Invalid rules[{:?}]{dot}{key}", self.name), detail).at("rules"));
    }

    fn read(&mut self, ty: Option<&Type>, group: Option<&GroupId>, set: &mut RuleSet) {
        // The type shows the keys even while the value is unknown.
        let keys: Vec<&String> = match (self.value.bare(), ty) {
            (Value::Null, _) => return,
            (Value::Map(entries), _) => entries.keys().collect(),
            (Value::Unknown, Some(Type::Object(fields))) => fields.keys().collect(),
            (Value::Unknown, _) => Vec::new(),
            (other, _) => {
                let detail = format!(
                    "It is {other}, but each entry of rules is a whole rule. Write rules = {{ NAME = {{ type = ..., protocol = ..., ... }} }}."
                );
                return self.refuse("", detail);
            }
        };
        let problems_before = self.problems.len();
        keys.into_iter().filter(|key| !KEYS.contains(&key.as_str())).for_each(|key| self.refuse_key(key));
        // Whatever else looks wrong probably follows from the misspelling.
        if self.problems.len() > problems_before {
            return;
        }

        let direction = self.required("type", "\"ingress\" or \"egress\"", Direction::NAMES, Direction::parse);
        let protocol = self.required(
            "protocol",
            "\"tcp\", \"udp\", \"icmp\", \"icmpv6\", a protocol number, or \"-1\" for all",
            Protocol::NAMES,
            Protocol::parse,
        );
        let traffic = self.traffic(protocol);
        let description = match self
            .text("description", |text| check_description(text).map(|()| text.to_owned()).map_err(|it| it.0))
        {
            Part::Known(text) if !text.is_empty() => Some(text),
            _ => None,
        };
        let (peers, unknown_peers) = self.peers(group);
        if self.problems.len() > problems_before {
            return;
        }
        if peers.is_empty() && unknown_peers.is_empty() {
            return self.refuse(
                "",
                format!("The rule has no peer, so EC2 would accept it and create nothing. Give it {PEER_KEYS}."),
            );
        }

        set.pending.extend(unknown_peers.into_iter().map(|kind| PendingRule { direction, traffic, peer: Some(kind) }));
        for (peer, peer_account) in peers {
            match direction.zip(traffic) {
                Some((direction, traffic)) => {
                    let declared =
                        Declared { name: self.name.to_owned(), description: description.clone(), peer_account };
                    set.declare(Rule { direction, traffic, peer }, declared);
                }
                None => set.pending.push(PendingRule { direction, traffic, peer: Some(peer.kind()) }),
            }
        }
    }

    fn refuse_key(&mut self, key: &str) {
        let synonym = SYNONYMS.iter().find(|(other, _)| *other == key).map(|(_, ours)| *ours);
        let hint = synonym.or_else(|| likely_spelling(key, &KEYS)).map(|ours| format!(" Did you mean {ours:?}?"));
        self.refuse(
            key,
            format!("A rule has no key {key:?}.{}\nIts keys are: {}.", hint.unwrap_or_default(), KEYS.join(", ")),
        );
    }

    /// Numbers and booleans count as text, since a typed map turns them all into strings.
    fn scalar<T>(&mut self, key: &str, value: &Value, parse: impl Fn(&str) -> Result<T, String>) -> Part<T> {
        let parsed = match value.bare() {
            Value::Null => return Part::Absent,
            Value::Unknown => return Part::Unknown,
            Value::String(text) => parse(text),
            scalar @ (Value::Number(_) | Value::Bool(_)) => parse(&scalar.to_string()),
            other => Err(format!("{other} is a collection. Give a single value here.")),
        };
        parsed.map_or_else(
            |problem| {
                self.refuse(key, problem);
                Part::Bad
            },
            Part::Known,
        )
    }

    fn text<T>(&mut self, key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Part<T> {
        self.scalar(key, self.value.get(key), parse)
    }

    fn required<T>(&mut self, key: &str, wanted: &str, names: &[&str], parse: fn(&str) -> Option<T>) -> Option<T> {
        let refusal = |text: &str| {
            let hint = likely_spelling(text, names).map(|name| format!(" Did you mean {name:?}?"));
            format!("{text:?} is not allowed.{} Use {wanted}.", hint.unwrap_or_default())
        };
        match self.text(key, |text| parse(text).ok_or_else(|| refusal(text))) {
            Part::Known(value) => return Some(value),
            Part::Absent => self.refuse(key, format!("It is missing. Use {wanted}.")),
            Part::Unknown | Part::Bad => {}
        }
        None
    }

    fn traffic(&mut self, protocol: Option<Protocol>) -> Option<Traffic> {
        let [from, to] = ["from_port", "to_port"].map(|key| {
            match self.text(key, |text| {
                text.parse().map_err(|_| format!("{text:?} is not a port. Use a whole number from 0 to 65535."))
            }) {
                Part::Absent => Some(None),
                Part::Known(port) => Some(Some(port)),
                Part::Unknown | Part::Bad => None,
            }
        });
        Traffic::declared(protocol?, from?, to?)
            .map_err(|error| self.refuse(error.key, format!("It {}", error.reason)))
            .ok()
    }

    /// The known peers with their accounts, and the kinds of those that are not known yet.
    fn peers(&mut self, group: Option<&GroupId>) -> (Vec<PeerInAccount>, BTreeSet<PeerKind>) {
        let (mut known, mut unknown) = (Vec::new(), BTreeSet::new());
        let lists = [
            ("cidr_blocks", PeerKind::Cidr(Family::V4)),
            ("ipv6_cidr_blocks", PeerKind::Cidr(Family::V6)),
            ("prefix_list_ids", PeerKind::PrefixList),
            ("security_groups", PeerKind::Group),
        ];
        let mut parts: Vec<(PeerKind, Part<PeerInAccount>)> = Vec::new();
        for (key, kind) in lists {
            match self.value.get(key).bare() {
                Value::Null => {}
                Value::Unknown => parts.push((kind, Part::Unknown)),
                Value::List(items) | Value::Set(items) => {
                    for item in items {
                        match item.bare() {
                            Value::Null => self.refuse(key, "It holds a null. Remove that element, or use compact()."),
                            Value::List(_) | Value::Set(_) => {
                                self.refuse(key, "It holds another list. Remove the outer brackets, or use flatten().")
                            }
                            _ => parts.push((kind, self.scalar(key, item, |text| peer(kind, text)))),
                        }
                    }
                }
                other => self.refuse(key, format!("It must be a list. Write {key} = [{other}].")),
            }
        }
        parts.push((PeerKind::Group, self.text("source_security_group_id", |text| peer(PeerKind::Group, text))));
        match (
            self.text("self", |text| text.parse().map_err(|_| format!("{text:?} is not allowed. Use true or false."))),
            group,
        ) {
            (Part::Known(true), Some(group)) => known.push((Peer::Group(group.clone()), None)),
            (Part::Known(true) | Part::Unknown, _) => parts.push((PeerKind::Group, Part::Unknown)),
            _ => {}
        }
        for (kind, part) in parts {
            match part {
                Part::Known(peer) => known.push(peer),
                Part::Unknown => drop(unknown.insert(kind)),
                Part::Absent | Part::Bad => {}
            }
        }
        (known, unknown)
    }
}

fn peer(kind: PeerKind, text: &str) -> Result<PeerInAccount, String> {
    let is_account = |digits: &str| digits.len() == 12 && digits.bytes().all(|byte| byte.is_ascii_digit());
    let (account, text) = match text.split_once('/') {
        Some((account, id)) if kind == PeerKind::Group && is_account(account) => (Some(account.to_owned()), id),
        _ => (None, text),
    };
    let [cidr, list, group] = [
        parse_cidr(text).map(Peer::Cidr),
        PrefixListId::parse(text).map(Peer::PrefixList),
        GroupId::parse(text).map(Peer::Group),
    ];
    let understood = [&cidr, &list, &group].into_iter().flatten().next().cloned();
    match understood {
        Some(peer) if peer.kind() == kind => Ok((peer, account)),
        Some(peer) => {
            let home = match peer.kind() {
                PeerKind::Cidr(Family::V4) => "cidr_blocks",
                PeerKind::Cidr(Family::V6) => "ipv6_cidr_blocks",
                PeerKind::PrefixList => "prefix_list_ids",
                PeerKind::Group => "security_groups",
            };
            Err(format!("{text:?} is another kind of peer. Move it to {home}."))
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
