//! The data sources `eksward_cluster` and `eksward_node_group`, which reuse the schema and the read
//! of the resources of the same names.

use async_trait::async_trait;
use tfplugin::{Attribute, Block, Diagnostic, OnChange, Presence, Type, Value};

use crate::attributes::{region_to_read, strings, text};
use crate::lifecycle::{Call, DataSource, Resource, Result};
use crate::resources::cluster::Cluster;
use crate::resources::node_group::NodeGroup;

/// Attributes and blocks of the resources that the data sources omit, or give in another form.
const LEFT_OUT: [&str; 6] = [
    "region",
    "tags",
    "tags_all",
    "timeouts",
    "node_group_name_prefix",
    "taint",
];

/// Turns a resource's schema into read-only attributes. `keys` identify the object, and become
/// required.
fn read_only(resource: &Block, keys: &[&str]) -> Vec<Attribute> {
    let is_reported = |attribute: &&Attribute| {
        matches!(attribute.on_change, OnChange::Update | OnChange::Replace)
    };
    let attributes = resource
        .attributes
        .iter()
        .filter(is_reported)
        .map(|attribute| match keys.contains(&attribute.name) {
            true => {
                let description = first_sentence(attribute.description);
                Attribute {
                    presence: Presence::Required,
                    on_change: OnChange::Update,
                    description,
                    ..attribute.clone()
                }
            }
            false if attribute.presence == Presence::Computed => attribute.clone(),
            false => Attribute::computed(
                attribute.name,
                attribute.ty.clone(),
                first_sentence(attribute.description),
            ),
        });
    let blocks = resource.blocks.iter();
    let blocks = blocks.map(|nested| {
        Attribute::computed(
            nested.name,
            Type::list(nested.block.value_type()),
            first_sentence(nested.block.description),
        )
    });
    let tags = Attribute::computed(
        "tags",
        Type::map(Type::String),
        "The tags, except those that match the provider's `ignore_tags`.",
    );
    attributes
        .chain(blocks)
        .filter(|attribute| !LEFT_OUT.contains(&attribute.name))
        .chain([region_to_read(), tags])
        .collect()
}

/// The rest of a description is about setting the value, which a data source cannot do.
fn first_sentence(description: &'static str) -> &'static str {
    description
        .split_inclusive(". ")
        .next()
        .unwrap_or(description)
        .trim_end()
}

/// Reads the object as its resource would. If it does not exist, the error points at the attribute
/// `key`.
async fn read(
    resource: &dyn Resource,
    call: &mut Call<'_>,
    id: String,
    key: &str,
) -> Result<Value> {
    let detail = format!(
        "The {} {id:?} does not exist. Check the name, the region and the account.",
        resource.noun()
    );
    let live = resource
        .read(call, &Value::object([("id", id.into())]))
        .await?;
    let mut live = resource
        .schema()
        .block
        .complete(&live.ok_or_else(|| Diagnostic::invalid(key, detail))?);
    live.put("tags", live.get("tags_all").clone());
    Ok(live)
}

pub struct ClusterLookup(pub Cluster);

#[async_trait]
impl DataSource for ClusterLookup {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn schema(&self) -> Block {
        let groups = Attribute::computed(
            "security_group_ids",
            strings(),
            "The control plane's security groups: the cluster security group and any additional security groups.",
        );
        let attributes = read_only(&self.0.schema().block, &["name"])
            .into_iter()
            .chain([groups]);
        Block::new(
            "Reads an existing cluster, including the security groups of its control plane. The cluster can have been created by any tool.",
            attributes,
        )
    }

    async fn read(&self, call: &mut Call<'_>, config: &Value) -> Result<Value> {
        let mut live = read(&self.0, call, text(config, "name").to_owned(), "name").await?;
        let additional = live
            .at("vpc_config.security_group_ids")
            .as_items()
            .unwrap_or_default();
        live.put(
            "security_group_ids",
            Value::set(
                additional
                    .iter()
                    .chain(live.given("cluster_security_group_id")),
            ),
        );
        Ok(self.schema().complete(&live))
    }
}

pub struct NodeGroupLookup;

#[async_trait]
impl DataSource for NodeGroupLookup {
    fn name(&self) -> &'static str {
        NodeGroup::default().name()
    }

    fn schema(&self) -> Block {
        let taint = Type::object([
            ("key", Type::String),
            ("value", Type::String),
            ("effect", Type::String),
        ]);
        let taints = Attribute::computed(
            "taints",
            Type::list(taint),
            "The Kubernetes taints of the nodes.",
        );
        let attributes = read_only(
            &NodeGroup::default().schema().block,
            &["cluster_name", "node_group_name"],
        );
        let description = "Reads an existing managed node group, including the security groups of its nodes. The node group can have been created by any tool.";
        Block::new(description, attributes.into_iter().chain([taints]))
    }

    async fn read(&self, call: &mut Call<'_>, config: &Value) -> Result<Value> {
        let id = format!(
            "{}:{}",
            text(config, "cluster_name"),
            text(config, "node_group_name")
        );
        let mut live = read(&NodeGroup::default(), call, id, "node_group_name").await?;
        live.put(
            "taints",
            Value::list(live.get("taint").as_items().unwrap_or_default()),
        );
        Ok(self.schema().complete(&live))
    }
}
