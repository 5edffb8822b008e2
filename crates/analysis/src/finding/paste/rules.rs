//! Remedies that add security group rules, each written as the security group's other rules are.

use model::{Direction, Family, Peer, Rule, SecurityGroupId, Traffic, plain_address};
use terraform::hcl::{Body, Expression, block};
use terraform::{Argument, Site, Written};

use super::settings::{add_to_object, has_key, takes_keys};
use super::{Provider, Writer, paste, resource};
use crate::finding::fix::{MAX_RULES_SHOWN, NewRule, Paste, RulePlace};
use crate::finding::names::{GroupName, NamedRule};
use crate::words::listed;

const RULE_SET: &str = "eksward_security_group_rules";
const EGRESS_INPUT: &str = "egress_rules";
/// The inputs of eksward's own module that take rules as a set does.
const RULE_INPUTS: [&str; 3] = [
    "security_group_additional_rules",
    "node_security_group_additional_rules",
    EGRESS_INPUT,
];

/// Where one rule is written.
#[derive(Clone, PartialEq, Eq)]
enum Target {
    /// The `rules` of a set, or the input of a module that goes into them.
    Map(Argument),
    /// With the block of an `aws_security_group`.
    Inline(String),
    NewResource,
}

/// Equal for two rules that the same pasted text would create.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RuleKey {
    Object(SecurityGroupId, Rule),
    /// In a module with several instances, one text creates a rule in each.
    Text {
        folder: Option<String>,
        ends: [Option<String>; 2],
        direction: Direction,
        traffic: Traffic,
    },
}

impl RuleKey {
    fn of(site: &Site<'_>, new: &NewRule) -> Self {
        let NamedRule { group, rule, .. } = &new.rule;
        if !site.is_shared() {
            return Self::Object(group.id.clone(), rule.clone());
        }
        Self::Text {
            folder: site.folder().map(str::to_owned),
            ends: [id_of(site, group, None), peer_of(site, new, None)]
                .map(|end| Some(end?.to_string())),
            direction: rule.direction,
            traffic: rule.traffic,
        }
    }
}

impl Writer<'_> {
    pub(super) fn add_rules(
        &mut self,
        site: &Site<'_>,
        id: &'static str,
        rules: &[NewRule],
    ) -> Option<Paste> {
        let key = |new: &NewRule| RuleKey::of(site, new);
        // Pasting a rule twice would be an error of its own.
        let (given, missing): (Vec<&NewRule>, Vec<&NewRule>) = rules
            .iter()
            .partition(|new| self.rules.contains_key(&key(new)));
        let mut earlier: Vec<&str> = given.iter().map(|new| self.rules[&key(new)]).collect();
        earlier.sort_unstable();
        earlier.dedup();
        let earlier: String = listed(earlier, usize::MAX);
        if missing.is_empty() {
            return Some(Paste {
                instruction: format!("The remedy of {earlier} in this report adds what is needed."),
                code: None,
            });
        }

        let shown: &[&NewRule] = &missing[..missing.len().min(MAX_RULES_SHOWN)];
        let mut by_target: Vec<(Target, Vec<Body>)> = Vec::new();
        for new in shown {
            let (target, code) = self.add_rule(site, new)?;
            match by_target.iter_mut().find(|(other, _)| *other == target) {
                Some((_, codes)) => codes.push(code),
                None => by_target.push((target, vec![code])),
            }
        }
        let new_maps: Vec<(String, String)> = (by_target.iter())
            .filter_map(|(target, _)| match target {
                Target::Map(map) if map.written == Written::Absent => {
                    Some((map.block.clone(), map.name.clone()))
                }
                _ => None,
            })
            .collect();
        let is_only_target: bool = by_target.len() == 1;
        let pieces: Vec<(String, Body)> = (by_target.into_iter())
            .map(|(target, codes)| target.piece(codes, is_only_target))
            .collect::<Option<_>>()?;
        let mut written: Paste = match &pieces[..] {
            [(instruction, code)] => paste(instruction, code),
            several => {
                let commented = |(instruction, code): &(String, Body)| {
                    Body::new().comment(instruction).append(code.clone())
                };
                paste(
                    "Add these rules, each where its comment says.",
                    &Body::paragraphs(several.iter().map(commented)),
                )
            }
        };
        if shown.len() < missing.len() {
            written.instruction += &format!(
                " These are the first {MAX_RULES_SHOWN} of {} rules. Giving all nodes one security group in common would need fewer.",
                missing.len()
            );
        }
        if !given.is_empty() {
            written.instruction +=
                &format!(" The remedy of {earlier} in this report is needed too.");
        }
        self.rules.extend(shown.iter().map(|new| (key(new), id)));
        self.new_maps.extend(new_maps);
        Some(written)
    }

    fn add_rule(&mut self, site: &Site<'_>, new: &NewRule) -> Option<(Target, Body)> {
        let rule = &new.rule.rule;
        let (from_port, _) = rule.traffic.ports().unwrap_or_default();
        let wanted: String = format!("{}_{}_{from_port}", rule.direction, rule.traffic.protocol());
        if let RulePlace::Inline(address) = &new.place {
            let group: String = site.own_block(address)?;
            let direction: String = rule.direction.to_string();
            // `ingress = [...]` takes no block beside it.
            let present: Argument = self.sources.argument(address, &[&direction])?;
            if present.block != group
                || !matches!(
                    present.written,
                    Written::Absent | Written::Blocks | Written::Unread
                )
            {
                return None;
            }
            let arguments: Vec<(&str, Expression)> = listed_arguments(site, new, Some(&group))?;
            let arguments = (arguments.into_iter()).fold(Body::new(), |body, (name, value)| {
                body.attribute(name, value)
            });
            return Some((Target::Inline(group), block(&direction, &[], arguments)));
        }
        if let Some(mut map) = self.map_of_rules(site, new) {
            if self
                .new_maps
                .contains(&(map.block.clone(), map.name.clone()))
            {
                map.written = Written::Object(Vec::new());
            }
            // A module's inputs and outputs depend on each other one by one, so its call is no cycle.
            let within: Option<&str> =
                Some(&*map.block).filter(|block| !block.starts_with("module."));
            let value: Expression = set_entry(site, new, within)?;
            let key: String = self.free_name(&map.name, &wanted, |key| has_key(&map, key));
            return Some((Target::Map(map), Body::new().attribute(&key, value)));
        }
        // Its owner would revoke a rule that another resource adds.
        if new.is_direction_owned {
            return None;
        }
        Some((Target::NewResource, self.new_resource(site, new, &wanted)?))
    }

    /// The argument at this site through which a set that the security group already has takes more rules.
    fn map_of_rules(&self, site: &Site<'_>, new: &NewRule) -> Option<Argument> {
        let group: &GroupName = &new.rule.group;
        let set: String = match &new.place {
            RulePlace::Set(address) => address.clone(),
            // A set that has no rules yet is not known to the inventory. EKS's security group has two names.
            _ => [attribute_of(group)?, "cluster_security_group_id"]
                .iter()
                .find_map(|attribute| {
                    (self.sources).neighbour_with(
                        group.address(),
                        RULE_SET,
                        "security_group_id",
                        attribute,
                    )
                })?,
        };
        if site.own_block(&set).is_some() {
            let rules: Argument = self.sources.argument(&set, &["rules"])?;
            let is_here: bool = !rules.block.starts_with("module.");
            return Some(rules).filter(|rules| is_here && takes_keys(rules));
        }
        let name: &str = RULE_INPUTS
            .into_iter()
            .find(|name| self.sources.reads_variable(&set, "rules", name))?;
        let input: Argument = self
            .sources
            .input(&set, name)
            .filter(|_| site.calls_module_of(&set))?;
        // Setting that input for the first time would revoke all other egress.
        let limits_egress: bool =
            new.rule.rule.direction == Direction::Egress && input.written != Written::Absent;
        (takes_keys(&input) && (name != EGRESS_INPUT || limits_egress)).then_some(input)
    }

    fn new_resource(&mut self, site: &Site<'_>, new: &NewRule, wanted: &str) -> Option<Body> {
        let (group, rule) = (&new.rule.group, &new.rule.rule);
        let provider = Provider::at(site, self.sources.is_of_eksward(group.address()));
        let arguments: Body = provider
            .placement(site, group.address())?
            .attribute("security_group_id", id_of(site, group, None)?);
        if provider == Provider::Eksward {
            let entry: Expression = set_entry(site, new, None)?;
            let label: String = self.free_label(site, RULE_SET, wanted);
            let rules = Body::new().attribute(
                "rules",
                Expression::object(Body::new().attribute(wanted, entry)),
            );
            return Some(resource(
                RULE_SET,
                &label,
                Body::paragraphs([arguments.attribute("name", &label), rules]),
            ));
        }
        let (from_port, to_port) = rule.traffic.ports().unwrap_or_default();
        let (_, peer_argument) = peer_arguments(&rule.peer);
        let arguments: Body = arguments
            .attribute(peer_argument, peer_of(site, new, None)?)
            .attribute("ip_protocol", rule.traffic.protocol().to_string())
            .attribute("from_port", from_port)
            .attribute("to_port", to_port);
        let type_name: String = format!("aws_vpc_security_group_{}_rule", rule.direction);
        let label: String = self.free_label(site, &type_name, wanted);
        Some(resource(&type_name, &label, arguments))
    }
}

impl Target {
    /// The instruction and the code for all rules that go here.
    fn piece(self, codes: Vec<Body>, is_only_target: bool) -> Option<(String, Body)> {
        let these = |noun: &str| match codes.len() {
            1 => format!("this {noun}"),
            _ => format!("these {noun}s"),
        };
        match self {
            Self::Map(map) => {
                add_to_object(&map, codes.into_iter().fold(Body::new(), Body::append))
            }
            Self::Inline(group) => Some((
                format!("Add {} to {group}.", these("block")),
                Body::paragraphs(codes),
            )),
            Self::NewResource => Some((
                format!(
                    "Add {}.",
                    these(if is_only_target { "rule" } else { "resource" })
                ),
                Body::paragraphs(codes),
            )),
        }
    }
}

/// The attribute of the resource at the security group's address that gives its id.
fn attribute_of(group: &GroupName) -> Option<&str> {
    let expression: &str = group.expression.as_deref()?;
    expression
        .strip_prefix(plain_address(group.address()))?
        .strip_prefix('.')
}

/// A reference, or else the id itself. `within` is the block that the text goes into, if that exists.
fn id_of(site: &Site<'_>, group: &GroupName, within: Option<&str>) -> Option<Expression> {
    let attribute: Option<&str> = attribute_of(group);
    let short_form = attribute.and_then(|long| long.strip_prefix("vpc_config[0]."));
    let reference: Option<String> = (attribute
        .and_then(|name| site.reference(group.address(), name)))
    // eksward's module gives out the shorter of the two names that its cluster has for the id.
    .or_else(|| {
        site.reference(group.address(), short_form?)
            .filter(|text| text.starts_with("module."))
    })
    .filter(|text| !within.is_some_and(|block| site.could_be_cycle(block, text)));
    let exists: bool = SecurityGroupId::parse(&group.id.0).is_ok();
    (reference.map(Expression::raw))
        .or_else(|| (exists && !site.is_shared()).then(|| (&group.id.0).into()))
}

fn peer_of(site: &Site<'_>, new: &NewRule, within: Option<&str>) -> Option<Expression> {
    match new.rule.peer.as_group() {
        Some(group) => id_of(site, group, within),
        None => Some(new.rule.rule.peer.to_string().into()),
    }
}

/// The argument that takes a list of such peers, and the one that takes a single peer.
fn peer_arguments(peer: &Peer) -> (&'static str, &'static str) {
    match peer {
        Peer::Group(_) => ("security_groups", "referenced_security_group_id"),
        Peer::PrefixList(_) => ("prefix_list_ids", "prefix_list_id"),
        Peer::Cidr(range) if Family::of(range) == Family::V4 => ("cidr_blocks", "cidr_ipv4"),
        Peer::Cidr(_) => ("ipv6_cidr_blocks", "cidr_ipv6"),
    }
}

/// The arguments that an inline block and an entry of a set have in common.
fn listed_arguments(
    site: &Site<'_>,
    new: &NewRule,
    within: Option<&str>,
) -> Option<Vec<(&'static str, Expression)>> {
    let rule = &new.rule.rule;
    let (from_port, to_port) = rule.traffic.ports().unwrap_or_default();
    // A security group cannot refer to its own id from inside its own resource.
    let peer: (&str, Expression) = if rule.peer.as_group() == Some(&new.rule.group.id) {
        ("self", true.into())
    } else {
        (
            peer_arguments(&rule.peer).0,
            Expression::list([peer_of(site, new, within)?]),
        )
    };
    Some(vec![
        ("protocol", rule.traffic.protocol().to_string().into()),
        ("from_port", from_port.into()),
        ("to_port", to_port.into()),
        peer,
    ])
}

fn set_entry(site: &Site<'_>, new: &NewRule, within: Option<&str>) -> Option<Expression> {
    let rule = &new.rule.rule;
    let (from_port, to_port) = rule.traffic.ports().unwrap_or_default();
    let mut arguments = vec![("type", rule.direction.to_string().into())];
    arguments.extend(listed_arguments(site, new, within)?);
    arguments.retain(|(name, _)| *name != "to_port" || to_port != from_port);
    Some(Expression::inline_object(arguments))
}
