//! `eksward_security_group`.

mod delete;

pub use delete::{DeleteWait, delete_group};

use async_trait::async_trait;
use aws::{Aws, Error, NewGroup};
use model::{Family, Rule, SecurityGroupId, Tags, check_description};
use tfplugin::{Attribute, Block, Diagnostics, Schema, Type, Value};

use crate::attributes::{
    NAME_SUFFIX_LENGTH, check_vpc_id, forbid_together, name_or_generated, prefix_of, region, text,
};
use crate::lifecycle::{Call, Plan, Resource, Result, import_advice, no_longer_exists};
use crate::timeouts::{Timeout, timeout};
use crate::{tags, timeouts};

const CREATE: Timeout = timeout!("create", 10);
const DELETE: Timeout = timeout!("delete", 15);

pub struct SecurityGroup;

fn check_text(text: &str) -> std::result::Result<(), String> {
    check_description(text).map_err(|problem| problem.0)?;
    if text.is_empty() || text.trim() != text {
        return Err(
            "The value is empty, or starts or ends with a space. Use text with no space at either end.".to_owned(),
        );
    }
    Ok(())
}

fn check_name(name: &str) -> std::result::Result<(), String> {
    if name.to_lowercase().starts_with("sg-") {
        return Err(format!(
            "{name:?} starts with \"sg-\", which EC2 reserves for security group ids. Choose a name that starts differently."
        ));
    }
    check_text(name)
}

fn check_prefix(prefix: &str) -> std::result::Result<(), String> {
    check_name(&format!("{prefix}{}", "0".repeat(NAME_SUFFIX_LENGTH)))
}

fn id_of(stored: &Value) -> SecurityGroupId {
    SecurityGroupId(text(stored, "id").to_owned())
}

fn attributes(group: aws::SecurityGroup) -> Value {
    Value::object([
        ("id", group.id.0.into()),
        ("arn", group.arn.into()),
        ("name_prefix", prefix_of(&group.name).into()),
        ("name", group.name.into()),
        ("description", group.description.into()),
        ("vpc_id", group.vpc_id.into()),
        ("owner_id", group.owner_id.into()),
        ("tags_all", Value::map(group.tags)),
    ])
}

/// Says how to import a security group. If a run was killed just after creating it, it still has
/// EC2's default egress rule, and the advice says so.
fn adoption_advice(aws: &Aws, group: &aws::SecurityGroup) -> String {
    let mut advice = import_advice(aws, &group.id.0);
    if Family::BOTH
        .into_iter()
        .any(|family| group.rules.contains(&Rule::open_egress(family)))
    {
        advice += "\nThe existing security group allows all egress, and an import keeps that rule. To remove the rule, add an eksward_security_group_rules resource with exclusive = [\"egress\"].";
    }
    advice
}

#[async_trait]
impl Resource for SecurityGroup {
    fn name(&self) -> &'static str {
        "eksward_security_group"
    }

    fn noun(&self) -> &'static str {
        "security group"
    }

    fn schema(&self) -> Schema {
        let chosen = |name: &'static str, about: &'static str| {
            Attribute::optional_computed(name, Type::String, about).replaces()
        };
        let attributes = [
            chosen(
                "name",
                "The security group's name, which must be unique in the VPC. If omitted, a name is generated.",
            )
            .checked(check_name),
            chosen("name_prefix", "The prefix of a generated name.").checked(check_prefix),
            chosen(
                "description",
                "The security group's description. If omitted, a new security group gets `Managed by Terraform`.",
            )
            .checked(check_text),
            chosen("vpc_id", "The security group's VPC. Default: the region's default VPC.").checked(check_vpc_id),
            region(),
            Attribute::computed("id", Type::String, "The security group's id."),
            Attribute::computed("arn", Type::String, "The security group's ARN."),
            Attribute::computed("owner_id", Type::String, "The account that owns the security group."),
        ];
        let description = "A security group that starts with no rules at all, not even the default egress rule. Add rules with `eksward_security_group_rules`.";
        let block = Block::new(
            description,
            attributes.into_iter().chain(tags::attributes()),
        );
        Schema {
            version: 0,
            block: block.nest(timeouts::block(&[CREATE, DELETE])),
            lenient: false,
        }
    }

    fn moves_from(&self) -> Option<&'static str> {
        Some("aws_security_group")
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        SecurityGroupId::parse(id)
            .map(|_| Value::object([]))
            .map_err(|_| "the id of a security group, such as sg-0123456789abcdef0")
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        forbid_together(config, &[("name", "name_prefix")], diagnostics);
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        let (vpc_id, prefix) = (
            plan.planned.get("vpc_id").to_text(),
            plan.new_prefix("name_prefix"),
        );
        if let (Some(aws), Some(vpc_id), Some(prefix)) = (plan.aws.clone(), vpc_id, prefix) {
            for group in aws.groups_in_vpc(&vpc_id).await.unwrap_or_default() {
                plan.warn_if_orphaned(&prefix, &group.name, &group.id.0);
            }
        }
        Ok(())
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        Ok(call
            .aws
            .refresh_group(&id_of(stored))
            .await?
            .map(attributes))
    }

    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        let aws = &call.aws;
        let new = NewGroup {
            name: name_or_generated(planned, "name", "name_prefix"),
            description: planned
                .get("description")
                .as_str()
                .unwrap_or("Managed by Terraform")
                .to_owned(),
            vpc_id: planned.get("vpc_id").to_text(),
            tags: planned.get("tags_all").to_string_map().unwrap_or_default(),
        };
        let id = match aws.create_group(&new).await {
            Err(error) if error.is("InvalidGroup.Duplicate") => {
                let other = aws
                    .find_group_named(&new.name, new.vpc_id.as_deref())
                    .await?;
                let advice = other
                    .map(|other| adoption_advice(aws, &other))
                    .unwrap_or_default();
                Err(Error::Failed(format!(
                    "{error}\nChoose another name. {advice}"
                )))
            }
            created => created,
        }?;
        call.created_id = Some(id.0.clone());
        aws.revoke_default_egress(&id).await?;
        Ok(attributes(
            aws.wait_for(
                "EC2 to list the new security group",
                CREATE.start(planned),
                || aws.find_group(&id),
            )
            .await?,
        ))
    }

    async fn update(&self, call: &mut Call<'_>, prior: &Value, _: &Value) -> Result<Value> {
        self.read(call, prior)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), text(prior, "id")))
    }

    async fn retag(
        &self,
        aws: &Aws,
        stored: &Value,
        set: &Tags,
        remove: &[String],
    ) -> aws::Result<()> {
        aws.tag_ec2(&[text(stored, "id")], set, remove).await
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let wait = DeleteWait {
            deadline: DELETE.start(prior),
            waits_for_any_dependent: DELETE.is_set(prior),
        };
        delete_group(call, &id_of(prior), wait).await
    }
}
