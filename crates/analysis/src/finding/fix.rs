//! What to do about a finding.

use model::{
    AuthMode, Cluster, Direction, GroupRule, InputKind, Manager, Network, Principal, RuleStyle,
    SecurityGroup,
};
use terraform::hcl::Expression;

use super::names::NamedRule;

/// More rules than this are not worth adding one by one.
pub const MAX_RULES_SHOWN: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// Whole sentences from the check. It may be empty if the edit says all.
    pub advice: String,
    pub edit: Option<Edit>,
    /// Set by `Report::point_into`, where the edit can be written as valid text.
    pub paste: Option<Paste>,
}

/// An edit as it is written for one configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paste {
    /// Whole sentences that say where the code goes.
    pub instruction: String,
    /// Configuration, or a command. None if an earlier remedy of the report has all of it.
    pub code: Option<String>,
}

/// A change to the configuration, or a command to run. Resources are given by their addresses, and no
/// principal here is sensitive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    AddRules(Vec<NewRule>),
    Set {
        resource: String,
        settings: Vec<Setting>,
    },
    AddTag {
        resource: String,
        key: String,
        value: &'static str,
    },
    AddAccessEntry {
        cluster: NamedCluster,
        principal: Principal,
    },
    /// Without a principal, the user chooses one.
    AddAdministrator {
        cluster: NamedCluster,
        principal: Option<Principal>,
    },
    AddCni {
        cluster: NamedCluster,
    },
    /// For the add-on that the finding is about.
    CreateCniBeforeCompute,
    SelectKubeSystem {
        profile: String,
    },
    RunMigrate {
        cluster: NamedCluster,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Such as `vpc_config.subnet_ids`.
    pub path: &'static str,
    pub value: Expression,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedCluster {
    pub address: String,
    /// None if it is sensitive or not known yet.
    pub name: Option<String>,
    pub manager: Manager,
    pub is_new: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRule {
    pub rule: NamedRule,
    pub place: RulePlace,
    /// Whether some resource revokes the rules in this direction that it does not list.
    pub is_direction_owned: bool,
}

/// Where a new rule goes, so that it is written as the security group's other rules are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RulePlace {
    /// With the address of an `eksward_security_group_rules`.
    Set(String),
    /// With the address of an `aws_security_group`.
    Inline(String),
    SeparateResource,
}

impl Fix {
    pub fn advice(advice: impl Into<String>) -> Self {
        Self {
            advice: advice.into(),
            edit: None,
            paste: None,
        }
    }

    pub fn edit(advice: impl Into<String>, edit: Edit) -> Self {
        Self {
            advice: advice.into(),
            edit: Some(edit),
            paste: None,
        }
    }
}

impl Edit {
    pub fn set(
        cluster: &Cluster,
        settings: impl IntoIterator<Item = (&'static str, Expression)>,
    ) -> Self {
        Self::Set {
            resource: cluster.provenance.address.clone(),
            settings: (settings.into_iter())
                .map(|(path, value)| Setting { path, value })
                .collect(),
        }
    }

    pub fn set_authentication_mode(cluster: &Cluster, mode: AuthMode) -> Self {
        Self::set(
            cluster,
            [("access_config.authentication_mode", mode.name().into())],
        )
    }

    /// The address of the resource and the path of the argument, for an edit that changes one.
    pub fn changed_argument(&self) -> Option<(&str, &str)> {
        match self {
            Self::Set { resource, settings } => Some((resource, settings.first()?.path)),
            Self::AddTag { resource, .. } => Some((resource, "tags")),
            _ => None,
        }
    }
}

impl NamedCluster {
    pub fn of(cluster: &Cluster) -> Self {
        Self {
            address: cluster.provenance.address.clone(),
            name: cluster.printable_name().map(str::to_owned),
            manager: cluster.manager,
            is_new: cluster.is_new(),
        }
    }
}

impl NewRule {
    pub fn of(network: &Network, rule: &GroupRule) -> Self {
        let group: Option<&SecurityGroup> = network.security_groups.get(&rule.group);
        Self {
            rule: NamedRule::of(network, rule),
            place: group.map_or(RulePlace::SeparateResource, |group| {
                place_on(group, rule.rule.direction)
            }),
            is_direction_owned: group
                .is_some_and(|group| group.owned_directions.contains(&rule.rule.direction)),
        }
    }
}

fn place_on(group: &SecurityGroup, direction: Direction) -> RulePlace {
    let in_style = |style: RuleStyle| {
        group
            .declared_rules
            .iter()
            .filter(move |declared| declared.style == style)
    };
    if let Some(set) = in_style(RuleStyle::Set).next() {
        return RulePlace::Set(set.provenance.address.clone());
    }
    // An inline rule that the plan leaves alone looks like any refreshed rule. It is taken to be
    // inline if the security group has no separate rule resource in its direction.
    let has =
        |style: RuleStyle| in_style(style).any(|declared| declared.rule.direction == direction);
    let is_resource: bool = !group.is_made_by_eks && group.provenance.input != InputKind::Live;
    let has_refreshed_rule: bool = is_resource
        && group
            .existing_rules
            .keys()
            .any(|rule| rule.direction == direction);
    if has(RuleStyle::Inline) || (has_refreshed_rule && !has(RuleStyle::Separate)) {
        RulePlace::Inline(group.provenance.address.clone())
    } else {
        RulePlace::SeparateResource
    }
}
