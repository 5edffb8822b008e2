//! The ephemeral resource `eksward_cluster_auth`.

use async_trait::async_trait;
use tfplugin::{Attribute, Block, Type, Value};

use crate::attributes::{check_cluster_name, region_to_read, text};
use crate::lifecycle::{Call, DataSource, Result};

pub struct ClusterAuth;

#[async_trait]
impl DataSource for ClusterAuth {
    fn name(&self) -> &'static str {
        "eksward_cluster_auth"
    }

    fn schema(&self) -> Block {
        Block::new(
            "A token for a cluster's Kubernetes API. The token is never stored in a plan or in the state.",
            [
                Attribute::required(
                    "name",
                    Type::String,
                    "The cluster's name. For a cluster on an Outpost, use the `cluster_id`.",
                )
                .checked(check_cluster_name),
                region_to_read(),
                Attribute::computed(
                    "token",
                    Type::String,
                    "A bearer token of the provider's identity.",
                )
                .sensitive(),
            ],
        )
    }

    async fn read(&self, call: &mut Call<'_>, config: &Value) -> Result<Value> {
        let name = text(config, "name");
        Ok(Value::object([
            ("name", name.into()),
            ("token", call.aws.cluster_token(name).await?.into()),
        ]))
    }
}
