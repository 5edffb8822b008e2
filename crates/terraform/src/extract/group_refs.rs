//! Follows references to security groups, through clusters, node groups and launch templates.

use std::collections::BTreeSet;

use model::{Known, LaunchTemplate, SecurityGroupId, TemplateInterface, Unknown};

use super::values::{is_unset, items, string, text, why};
use super::view::{Item, SECURITY_GROUPS, View};
use crate::relevant_types::CLUSTERS;
use crate::value::Value;

const LAUNCH_TEMPLATES: &[&str] = &["aws_launch_template"];

/// An interface that is given no security group gets its VPC's default one.
pub fn unless_default_group(groups: BTreeSet<SecurityGroupId>) -> Known<BTreeSet<SecurityGroupId>> {
    if groups.is_empty() {
        return Err(Unknown::not_in_inputs(
            "the VPC's default security group applies",
        ));
    }
    Ok(groups)
}

impl<'a> View<'a> {
    pub fn security_group(&self, reference: &'a Value) -> Known<SecurityGroupId> {
        let Value::Symbol(symbol) = reference else {
            // A security group of another account is written ACCOUNT/ID.
            let written: &str = string(reference)?;
            let id: &str = written.rsplit('/').next().unwrap_or(written);
            return Ok(SecurityGroupId(id.to_owned()));
        };
        let found: Item<'a> = self.at(&symbol.address).ok_or_else(|| why(reference))?;
        let (type_name, is_data) = (found.instance.type_name.as_str(), found.instance.is_data);
        if SECURITY_GROUPS.contains(&type_name) && !is_data && symbol.path == "id" {
            return Ok(SecurityGroupId(found.own("id")));
        }
        if type_name == "aws_vpc" && !is_data && symbol.path == "default_security_group_id" {
            return Ok(self.default_security_group(found));
        }
        if !CLUSTERS.contains(&type_name) || !symbol.path.ends_with("cluster_security_group_id") {
            return Err(why(reference));
        }
        // A data source that is read during apply may stand for a cluster that the plan creates.
        let cluster: Option<Item<'a>> = if is_data {
            self.find(CLUSTERS, found.get("name"))
                .filter(|cluster| !cluster.instance.is_data)
        } else {
            Some(found)
        };
        cluster
            .map(|cluster| cluster.cluster_security_group())
            .ok_or_else(|| why(reference))
    }

    pub fn security_groups(&self, list: &'a Value) -> Known<BTreeSet<SecurityGroupId>> {
        items(list)?
            .iter()
            .map(|reference| self.security_group(reference))
            .collect()
    }

    /// Each element of a list of security groups. The outer error is for a list of unknown length.
    pub fn each_security_group(&self, list: &'a Value) -> Known<Vec<Known<SecurityGroupId>>> {
        // A data source that is read during apply shows no launch template, though it may have one.
        let pool: Option<Item<'a>> = self
            .find(&["eksward_node_group", "eksward_fargate_profile"], list)
            .filter(|pool| !pool.instance.is_data);
        match (pool, list) {
            (Some(pool), Value::Symbol(symbol)) if symbol.path == "security_group_ids" => {
                let mut groups: BTreeSet<SecurityGroupId> = self.own_security_groups(pool)?;
                if groups.is_empty() {
                    let cluster: Item<'a> = self.cluster_of(pool).ok_or_else(|| why(list))?;
                    groups.insert(cluster.cluster_security_group());
                }
                Ok(groups.into_iter().map(Ok).collect())
            }
            _ => Ok(items(list)?
                .iter()
                .map(|reference| self.security_group(reference))
                .collect()),
        }
    }

    /// The security groups that a managed node group or Fargate profile reports, or that its launch
    /// template names. The set is empty if it is left to EKS.
    pub fn own_security_groups(&self, pool: Item<'a>) -> Known<BTreeSet<SecurityGroupId>> {
        match self.security_groups(pool.get("security_group_ids")) {
            Ok(reported) if !reported.is_empty() => Ok(reported),
            _ => match pool.value.block("launch_template") {
                unset if is_unset(unset) => Ok(BTreeSet::new()),
                reference => self.template_security_groups(self.launch_template(reference, "")?),
            },
        }
    }

    /// The values of the launch template version that a block picks. The block's `id` and `name`
    /// may start with `prefix`.
    pub fn launch_template(&self, reference: &'a Value, prefix: &str) -> Known<&'a Value> {
        let [id, name] = ["id", "name"].map(|key| reference.get(&format!("{prefix}{key}")));
        let found: Option<Item<'a>> = self
            .find(LAUNCH_TEMPLATES, id)
            .or_else(|| self.find(LAUNCH_TEMPLATES, name));
        let template: Item<'a> = match found {
            Some(template) if !template.is_read_later() => template,
            _ if id.is_unknown() => return Err(why(id)),
            _ => {
                return Err(Unknown::not_in_inputs(
                    "the launch template is not managed here",
                ));
            }
        };
        // Whatever version is named, a new template has only one.
        if template.is_new {
            return Ok(template.value);
        }
        let version: &Value = reference.get("version");
        let is_default: bool = is_unset(version)
            || text(version) == Some("$Default")
            || matches!(version, Value::Symbol(symbol) if symbol.path == "default_version");
        let default_follows_latest: bool =
            template.get("update_default_version").as_bool() == Some(true);
        let number: Option<i64> = if is_default && !default_follows_latest {
            template.get("default_version").as_i64()
        } else {
            version.as_i64()
        };
        match number {
            Some(number) => [Some(template.value), template.instance.before.as_ref()]
                .into_iter()
                .flatten()
                .find(|values| values.get("latest_version").as_i64() == Some(number))
                .ok_or_else(|| {
                    Unknown::not_in_inputs(format!(
                        "version {number} of {} is used, and eksward can see only the latest version",
                        template.address()
                    ))
                }),
            None if matches!(
                version,
                Value::Unknown(_) | Value::Partial(_) | Value::Sensitive(_)
            ) =>
            {
                Err(why(version))
            }
            None => Ok(template.value),
        }
    }

    pub fn template_security_groups(
        &self,
        template: &'a Value,
    ) -> Known<BTreeSet<SecurityGroupId>> {
        if !is_unset(template.get("security_group_names")) {
            return Err(Unknown::unreadable(
                "the launch template gives security groups by name",
            ));
        }
        let interface = |interface: &'a Value| -> Known<TemplateInterface> {
            let index = |key: &str| match interface.get(key) {
                unset if is_unset(unset) => Ok(0),
                index => index.as_i64().ok_or_else(|| why(index)),
            };
            Ok(TemplateInterface {
                device_index: index("device_index")?,
                network_card_index: index("network_card_index")?,
                security_groups: self.security_groups(interface.get("security_groups")),
            })
        };
        let interfaces = items(template.get("network_interfaces"))?
            .iter()
            .map(interface);
        LaunchTemplate {
            security_groups: self.security_groups(template.get("vpc_security_group_ids"))?,
            interfaces: interfaces.collect::<Known<_>>()?,
        }
        .node_security_groups()
    }
}
