//! The arguments and attributes of `eksward_security_group_rules`.

use model::{Direction, KeepPattern};
use tfplugin::{Attribute, Block, Schema, Type};

use crate::attributes::{check_group_id, region, strings};
use crate::sets::common::name_attribute;
use crate::sets::identity::id_attribute;

pub fn schema() -> Schema {
    let flag = |name: &'static str, description: &'static str| {
        Attribute::optional(name, Type::Bool, description)
    };
    let attributes = [
        Attribute::required("security_group_id", Type::String, "The security group's id. If this changes, the rules move to the new security group.").checked(check_group_id),
        name_attribute("The name of this rule set. Each rule set on a security group needs a different name. The set's rules have the name in the tag `eksward:set`."),
        Attribute::optional("rules", Type::Dynamic, "The rules, as a map from a name of your choice to a rule."),
        Attribute::optional("exclusive", strings(), "Directions in which undeclared rules are revoked.").one_of(Direction::NAMES),
        Attribute::optional("keep", strings(), "Patterns for additional rules that `exclusive` must not revoke. A pattern is a rule description, `tag:KEY` or `tag:KEY=VALUE`. `*` and `?` are wildcards.").checked(|text| KeepPattern::parse(text).map(drop).map_err(|problem| problem.0)),
        flag("adopt_existing", "Take over declared rules that already exist. Otherwise the set does not own those rules, and destroying the set does not revoke them."),
        Attribute::optional("reconcile_on", Type::Dynamic, "Any values, such as the cluster's version. When one of these values changes, the rule set is applied again in the same apply."),
        Attribute::optional("rule_quota", Type::Number, "The account's quota of rules per security group, for each direction and address family. Exceeding the quota is an error. If omitted, exceeding 60 rules gives a warning.").within(1..=1000),
        flag("allow_disruption", "Revoke rules even when a live cluster needs the traffic that they allow."),
        region(),
        Attribute::computed("id", Type::String, "The security group's id."),
        id_attribute(),
        Attribute::computed("drift", Type::list(Type::String), "The differences between the security group and this rule set. Empty if there are none."),
    ];
    let description = "Manages a rule set, which is a named set of rules on one security group. The security group can have been created by any tool. This resource never deletes the security group.";
    Schema {
        version: 0,
        block: Block::new(description, attributes),
        lenient: false,
    }
}
