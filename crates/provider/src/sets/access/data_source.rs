//! The data source `eksward_cluster_access`.

use async_trait::async_trait;
use model::{LiveEntry, Scope};
use tfplugin::{Attribute, Block, Type, Value};

use super::preconditions::no_such_cluster;
use super::schema::{CLUSTER, MODE};
use crate::attributes::{check_cluster_name, region_to_read, text};
use crate::lifecycle::{Call, DataSource, Result};

pub struct AccessListing;

fn entry(live: &LiveEntry) -> Value {
    let policy = |(arn, scope): (&String, &Scope)| {
        let (kind, namespaces) = match scope {
            Scope::Cluster => ("cluster", Value::List(Vec::new())),
            Scope::Namespaces(names) => ("namespace", Value::list(names)),
        };
        Value::object([
            ("policy_arn", arn.into()),
            ("scope", kind.into()),
            ("namespaces", namespaces),
        ])
    };
    Value::object([
        ("principal_arn", live.entry.principal.arn().into()),
        ("type", live.entry.kind.name().into()),
        ("user_name", live.entry.effective_user_name().into()),
        ("kubernetes_groups", Value::list(&live.entry.groups)),
        (
            "policies",
            Value::list(live.entry.policies.iter().map(policy)),
        ),
        ("set", live.owner().into()),
    ])
}

#[async_trait]
impl DataSource for AccessListing {
    fn name(&self) -> &'static str {
        "eksward_cluster_access"
    }

    fn schema(&self) -> Block {
        let names = || Type::list(Type::String);
        let policy = Type::object([
            ("policy_arn", Type::String),
            ("scope", Type::String),
            ("namespaces", names()),
        ]);
        let entry = Type::object([
            ("principal_arn", Type::String),
            ("type", Type::String),
            ("user_name", Type::String),
            ("kubernetes_groups", names()),
            ("policies", Type::list(policy)),
            ("set", Type::String),
        ]);
        Block::new(
            "A cluster's authentication mode, and all its access entries with their policies.",
            [
                Attribute::required(CLUSTER, Type::String, "The cluster's name.")
                    .checked(check_cluster_name),
                region_to_read(),
                Attribute::computed("id", Type::String, "The cluster's name."),
                Attribute::computed(MODE, Type::String, "The cluster's authentication mode."),
                Attribute::computed(
                    "entries",
                    Type::list(entry),
                    "The cluster's access entries, ordered by principal. `set` is the `name` of the `eksward_cluster_access` resource that owns the entry, or null.",
                ),
            ],
        )
    }

    async fn read(&self, call: &mut Call<'_>, config: &Value) -> Result<Value> {
        let name = text(config, CLUSTER);
        let cluster = call.aws.find_cluster(name).await?;
        let cluster = cluster.ok_or_else(|| no_such_cluster(name))?;
        let access = call.aws.cluster_access(&cluster).await?;
        Ok(Value::object([
            (CLUSTER, name.into()),
            ("id", name.into()),
            (MODE, access.mode.name().into()),
            ("entries", Value::list(access.entries.iter().map(entry))),
        ]))
    }
}
