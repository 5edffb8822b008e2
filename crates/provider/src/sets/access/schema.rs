//! The arguments and attributes of `eksward_cluster_access`.

use model::{AuthMode, Principal, is_account_id};
use tfplugin::{Attribute, Block, Schema, Type};

use crate::attributes::{check_cluster_name, region, strings};
use crate::sets::common::name_attribute;
use crate::sets::identity::id_attribute;

pub const CLUSTER: &str = "cluster_name";
pub const MODE: &str = "authentication_mode";

pub fn schema() -> Schema {
    let flag = |name: &'static str, description: &'static str| {
        Attribute::optional(name, Type::Bool, description)
    };
    let attributes = [
        Attribute::required("cluster_name", Type::String, "The cluster's name. If this changes, the access entries move to the new cluster.").checked(check_cluster_name),
        name_attribute("The name of this access set. Each access set on a cluster needs a different name. The set's access entries have the name in the tag `eksward:set`."),
        Attribute::optional(MODE, Type::String, "The authentication mode that the cluster should have. eksward changes the mode one step at a time, and creates the access entries before it switches to `API`.").one_of(AuthMode::NAMES),
        Attribute::optional("entries", Type::Dynamic, "The access entries, as a map from a name of your choice to an entry."),
        flag("exclusive", "Delete access entries that `entries` does not declare. Entries that belong to other sets, to AWS services or to nodes in use are kept."),
        flag("adopt_existing", "Take over declared access entries that already exist. You must set this to change an existing entry that has different permissions."),
        Attribute::optional("aws_auth", Type::String, "The aws-auth ConfigMap as YAML or JSON, for when eksward cannot reach the Kubernetes API. If eksward can read the live ConfigMap, it uses the live ConfigMap instead.")
            .checked(|text| awsauth::read(text.as_bytes()).map(drop).map_err(|error| error.to_string())),
        Attribute::optional("accept_access_loss", strings(), "The ARNs of principals that you allow to lose access. An account id here allows that account's `mapAccounts` mapping to stop working.").checked(check_principal_or_account),
        region(),
        Attribute::computed("id", Type::String, "The cluster's name."),
        id_attribute(),
        Attribute::computed("drift", Type::list(Type::String), "The differences between the cluster and this access set. Empty if there are none."),
    ];
    let description = "Manages a cluster's authentication mode and an access set, which is a named set of access entries. The cluster can have been created by any tool.";
    Schema {
        version: 0,
        block: Block::new(description, attributes),
        lenient: false,
    }
}

fn check_principal_or_account(text: &str) -> Result<(), String> {
    if is_account_id(text) {
        Ok(())
    } else {
        Principal::parse_caller(text)
            .map(drop)
            .map_err(|problem| problem.0)
    }
}
