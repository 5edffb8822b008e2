//! `eksward_node_group`.

mod diagnosis;
mod plan;
mod requests;
mod schema;
mod state;

use async_trait::async_trait;
use aws_sdk_eks::types::{Nodegroup, NodegroupStatus};
use cloud::{Aws, Deadline, Error, UpdateTarget, request_token};
use tfplugin::{Diagnostic, Diagnostics, Schema, Value};

use self::diagnosis::explain;
use crate::attributes::name_or_generated;
use crate::resource::{Call, Difference, Plan, Resource, Result, import_advice, text, vanished};
use crate::timeouts::{Timeout, timeout};

const CREATE: Timeout = timeout!("create", 60);
const UPDATE: Timeout = timeout!("update", 60);
const DELETE: Timeout = timeout!("delete", 60);

const MIN: &str = "scaling_config.min_size";
const MAX: &str = "scaling_config.max_size";
const DESIRED: &str = "scaling_config.desired_size";
const TEMPLATE_VERSION: &str = "launch_template.version";

pub struct NodeGroup;

/// The cluster's name and the group's.
fn names(stored: &Value) -> (&str, &str) {
    text(stored, "id").split_once(':').unwrap_or_default()
}

#[async_trait]
impl Resource for NodeGroup {
    fn name(&self) -> &'static str {
        "eksward_node_group"
    }

    fn noun(&self) -> &'static str {
        "node group"
    }

    fn schema(&self) -> Schema {
        schema::schema()
    }

    fn namesake(&self) -> Option<&'static str> {
        Some("aws_eks_node_group")
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        let parts = id.split_once(':').filter(|(cluster, name)| !cluster.is_empty() && !name.is_empty());
        let (cluster, name) = parts.ok_or("of the form CLUSTER:NODE_GROUP")?;
        Ok(Value::object([("cluster_name", cluster.into()), ("node_group_name", name.into())]))
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        plan::validate(config, diagnostics);
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        plan::plan(plan)
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        let (cluster, name) = names(stored);
        match call.aws.find_node_group(cluster, name).await? {
            Some(group) => Ok(Some(describe(call, &group, stored).await?)),
            None => Ok(None),
        }
    }

    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        let (aws, cluster, deadline) = (&call.aws, text(planned, "cluster_name"), CREATE.start(planned));
        let name = &name_or_generated(planned, "node_group_name", "node_group_name_prefix");
        let id = format!("{cluster}:{name}");
        let request = requests::create(aws.eks(), planned, name).client_request_token(request_token());
        match aws.eks_write("CreateNodegroup", deadline, || request.clone().send()).await {
            Err(error) if error.says("already exists") => {
                Err(Error::Failed(format!("{error}\n{}", import_advice(&id))))
            }
            accepted => accepted,
        }?;
        call.created_id = Some(id);

        let look = || async {
            let Some(group) = aws.find_node_group(cluster, name).await? else { return Ok(None) };
            match group.status() {
                Some(NodegroupStatus::Active | NodegroupStatus::Updating) => Ok(Some(group)),
                None | Some(NodegroupStatus::Creating) => Ok(None),
                Some(status) => Err(Error::Failed(format!("Its status is {status}."))),
            }
        };
        match aws.wait_for("the node group to become ACTIVE", deadline, look).await {
            Ok(group) => describe(call, &group, planned).await,
            Err(error) => Err(explain(aws, cluster, name, Some(planned), error).await.into()),
        }
    }

    async fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        let ((cluster, name), deadline) = (names(prior), UPDATE.start(planned));
        // Read with the planned spellings, so that an alias for the running template version is no change.
        let live = self.read(call, planned).await?.ok_or_else(|| vanished(self.noun(), name))?;
        if let Err(error) = run_updates(&call.aws, &Difference { prior, planned, live: &live }, deadline).await {
            return Err(explain(&call.aws, cluster, name, Some(planned), error).await.into());
        }
        self.read(call, planned).await?.ok_or_else(|| vanished(self.noun(), name))
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let (aws, (cluster, name), deadline) = (&call.aws, names(prior), DELETE.start(prior));
        let send = || aws.eks().delete_nodegroup().cluster_name(cluster).nodegroup_name(name).send();
        match aws.eks_write("DeleteNodegroup", deadline, send).await {
            Err(error) if error.is_absent_from_eks() => return Ok(()),
            accepted => accepted?,
        };
        let look = || async {
            match aws.find_node_group(cluster, name).await? {
                Some(group) if group.status() == Some(&NodegroupStatus::DeleteFailed) => {
                    Err(Error::Failed("Its status is DELETE_FAILED.".to_owned()))
                }
                group => Ok(group.is_none().then_some(())),
            }
        };
        match aws.wait_for("the node group to go", deadline, look).await {
            Ok(()) => Ok(()),
            Err(error) => Err(explain(aws, cluster, name, None, error).await.into()),
        }
    }
}

/// Settings go first, so that a roll of the nodes follows the new limits and labels.
async fn run_updates(aws: &Aws, difference: &Difference<'_>, deadline: Deadline) -> cloud::Result<()> {
    let (cluster, name) = names(difference.prior);
    let target = UpdateTarget { cluster, node_group: Some(name) };
    if let Some(request) = requests::update_config_request(aws.eks(), difference) {
        let request = request.client_request_token(request_token());
        let started = aws.eks_write("UpdateNodegroupConfig", deadline, || request.clone().send()).await?;
        aws.wait_for_update(target, started.update, deadline).await?;
    }
    if let Some(request) = requests::update_version(aws.eks(), difference) {
        let request = request.client_request_token(request_token());
        let started = aws.eks_write("UpdateNodegroupVersion", deadline, || request.clone().send()).await?;
        aws.wait_for_update(target, started.update, deadline).await?;
    }
    Ok(())
}

/// Its attributes, with those that take further look-ups.
async fn describe(call: &mut Call<'_>, group: &Nodegroup, stored: &Value) -> Result<Value> {
    let aws = &call.aws;
    let mut seen = state::attributes(group, stored);
    let cluster = aws.find_cluster(group.cluster_name().unwrap_or_default()).await?;
    let cluster_group =
        cluster.as_ref().and_then(|cluster| cluster.resources_vpc_config()?.cluster_security_group_id());

    let unreadable = match aws.node_security_groups(group, cluster_group).await {
        Ok(Some(groups)) => {
            seen.put("security_group_ids", Value::set(groups.into_iter().map(|id| id.0)));
            None
        }
        Ok(None) => Some("Its launch template version no longer exists.".to_owned()),
        Err(error) if error.is_denied() => Some(error.to_string()),
        Err(error) => return Err(error.into()),
    };
    if let Some(reason) = unreadable {
        seen.put("security_group_ids", stored.get("security_group_ids").resolved_by(&Value::Null));
        let summary = format!("Cannot tell which security groups node group {:?} has", text(&seen, "node_group_name"));
        call.diagnostics
            .push(Diagnostic::warning(summary, format!("{reason}\nsecurity_group_ids keeps its last known value.")));
        return Ok(seen);
    }

    // EKS reports a number. The user's alias stands for as long as it names that number.
    if let Some(template) = group.launch_template()
        && let Some(alias) = stored.at(TEMPLATE_VERSION).as_str().filter(|version| version.starts_with('$'))
        && let Some(named) = aws.find_launch_template_version(template.id(), template.name(), alias).await?
        && template.version() == Some(&named.number)
    {
        seen.put(TEMPLATE_VERSION, alias);
    }
    Ok(seen)
}
