//! `eksward_node_group`.

mod diagnosis;
mod guard;
mod new_address;
mod plan;
mod requests;
mod schema;
mod settings;
mod size;
mod state;
mod warm_pool;

use async_trait::async_trait;
use aws::{Aws, Deadline, UpdateTarget, request_token};
use aws_sdk_eks::types::Nodegroup;
use tfplugin::{Diagnostic, Diagnostics, Schema, Value};

use self::diagnosis::explain;
use self::new_address::PlannedNames;
use self::schema::{CREATE, DELETE, INHERIT_SIZE, TEMPLATE_VERSION, UPDATE};
use crate::attributes::{name_or_generated, text};
use crate::lifecycle::{
    AsyncCreate, Call, Difference, Failure, Plan, Resource, Result, changes_settings,
    no_longer_exists,
};
use crate::resources::cluster_child::{self, explain_taken_name};

#[derive(Default)]
pub struct NodeGroup(PlannedNames);

/// The cluster's name and the node group's name.
fn names(stored: &Value) -> (&str, &str) {
    cluster_child::names(text(stored, "id"))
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

    fn moves_from(&self) -> Option<&'static str> {
        Some("aws_eks_node_group")
    }

    fn as_async_create(&self) -> Option<&dyn AsyncCreate> {
        Some(self)
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        cluster_child::identify(id, "node_group_name").ok_or("of the form CLUSTER:NODE_GROUP")
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        plan::validate(config, diagnostics);
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        plan::plan(plan)?;
        settings::check_launch(plan).await?;
        size::describe_replacement(plan);
        new_address::check_creation(plan, &self.0).await?;
        guard::check_plan(plan).await
    }

    async fn plan_destroy(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        // This error must stop the plan, and one that is returned becomes a warning. It cannot block
        // a whole destroy, which plans no create.
        if let Err(Failure::Diagnostic(refusal)) = self.0.add_destruction(&call.aws, prior) {
            call.diagnostics.push(refusal);
        } else if !self.0.is_applying() {
            call.diagnostics.extend(size::describe_removal(prior));
        }
        Ok(())
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        let (cluster, name) = names(stored);
        match call.aws.find_node_group(cluster, name).await? {
            Some(group) => Ok(Some(describe(call, &group, stored).await?)),
            None => Ok(None),
        }
    }

    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        self.0.start_applying();
        let (aws, cluster, deadline) = (
            &call.aws,
            text(planned, "cluster_name"),
            CREATE.start(planned),
        );
        let name = &name_or_generated(planned, "node_group_name", "node_group_name_prefix");
        let id = format!("{cluster}:{name}");
        let predecessor = find_predecessor(aws, planned).await?;
        if let Some(predecessor) = &predecessor {
            guard::check(aws, predecessor, planned, call.diagnostics).await?;
        }
        let size = size::at_creation(planned, predecessor.as_ref());
        let request =
            requests::create(aws.eks(), planned, name, size).client_request_token(request_token());
        let reply = aws
            .eks_write("CreateNodegroup", deadline, || request.clone().send())
            .await;
        aws.forget_node_groups_of(cluster).await;
        explain_taken_name(aws, reply, &id, || aws.find_node_group(cluster, name)).await?;
        call.created_id = Some(id.clone());
        self.await_creation(call, &id, planned).await
    }

    async fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        let ((cluster, name), deadline) = (names(prior), UPDATE.start(planned));
        if changes_settings(prior, planned) {
            call.aws
                .until_idle(deadline, || call.aws.find_node_group(cluster, name))
                .await?;
        }
        // Read against the plan, so that `$Latest` or `$Default` is no change if it names the
        // running template version.
        let live = self
            .read(call, planned)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), name))?;
        let difference = Difference {
            prior,
            planned,
            live: &live,
        };
        if difference.needs_update(&[TEMPLATE_VERSION])
            && let Some(group) = call.aws.find_node_group(cluster, name).await?
        {
            guard::check(&call.aws, &group, planned, call.diagnostics).await?;
        }
        if let Err(error) = run_updates(&call.aws, &difference, deadline).await {
            return Err(explain(&call.aws, cluster, name, Some(planned), error)
                .await
                .into());
        }
        self.read(call, planned)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), name))
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let (aws, (cluster, name), deadline) = (&call.aws, names(prior), DELETE.start(prior));
        let send = || {
            aws.eks()
                .delete_nodegroup()
                .cluster_name(cluster)
                .nodegroup_name(name)
                .send()
        };
        let reply = aws.eks_write("DeleteNodegroup", deadline, send).await;
        cluster_child::await_deletion(aws, reply, deadline, || aws.find_node_group(cluster, name))
            .await
    }
}

#[async_trait]
impl AsyncCreate for NodeGroup {
    fn known_once_active(&self) -> &'static [&'static str] {
        &["resources", "security_group_ids"]
    }

    fn planned_id(&self, planned: &Value) -> Option<String> {
        cluster_child::planned_id(planned, "node_group_name")
    }

    async fn await_creation(
        &self,
        call: &mut Call<'_>,
        id: &str,
        planned: &Value,
    ) -> Result<Value> {
        let (aws, (cluster, name)) = (&call.aws, cluster_child::names(id));
        match aws
            .until_active(CREATE.start(planned), || aws.find_node_group(cluster, name))
            .await
        {
            Ok(group) => describe(call, &group, planned).await,
            Err(error) => Err(explain(aws, cluster, name, Some(planned), error)
                .await
                .into()),
        }
    }
}

/// The node group that a new one probably replaces: the newest working one with its prefix.
/// Terraform does not tell a create what it replaces.
async fn find_predecessor(aws: &Aws, planned: &Value) -> aws::Result<Option<Nodegroup>> {
    let Some(prefix) = planned.get("node_group_name_prefix").as_str() else {
        return Ok(None);
    };
    match new_address::with_prefix(aws, text(planned, "cluster_name"), prefix).await {
        // The plan has warned of the denial, but promised nothing that rests on the answer.
        Err(error) if error.is_denied() && !planned.get(INHERIT_SIZE).is_true() => Ok(None),
        groups => Ok(groups?.into_iter().rfind(guard::is_working)),
    }
}

/// Settings are updated before the version, so that replacement nodes get the new limits and
/// labels.
async fn run_updates(
    aws: &Aws,
    difference: &Difference<'_>,
    deadline: Deadline,
) -> aws::Result<()> {
    let (cluster, name) = names(difference.prior);
    let target = UpdateTarget {
        cluster,
        node_group: Some(name),
    };
    if let Some(request) = requests::update_config_request(aws.eks(), difference) {
        let request = request.client_request_token(request_token());
        let started = aws
            .start_node_group_update("UpdateNodegroupConfig", (cluster, name), deadline, || {
                request.clone().send()
            })
            .await?;
        aws.wait_for_update(target, started.update, deadline)
            .await?;
    }
    if let Some(request) = requests::update_version(aws.eks(), difference) {
        let request = request.client_request_token(request_token());
        let started = aws
            .start_node_group_update("UpdateNodegroupVersion", (cluster, name), deadline, || {
                request.clone().send()
            })
            .await?;
        aws.wait_for_update(target, started.update, deadline)
            .await?;
        aws.forget_node_groups_of(cluster).await;
    }
    Ok(())
}

/// The node group's attributes, including those that need further calls to EKS and EC2.
async fn describe(call: &mut Call<'_>, group: &Nodegroup, stored: &Value) -> Result<Value> {
    let aws = &call.aws;
    let mut live = state::attributes(group, stored);
    let cluster_group = aws
        .cluster_security_group(group.cluster_name().unwrap_or_default())
        .await?;

    let unreadable = match aws
        .node_security_groups(group, cluster_group.as_deref())
        .await
    {
        Ok(Ok(groups)) => {
            live.put(
                "security_group_ids",
                Value::set(groups.into_iter().map(|id| id.0)),
            );
            None
        }
        Ok(Err(unknown)) => Some(format!(
            "eksward cannot read the security groups, because {unknown}."
        )),
        Err(error) if error.is_denied() => Some(error.to_string()),
        Err(error) => return Err(error.into()),
    };
    if let Some(reason) = unreadable {
        live.put(
            "security_group_ids",
            stored.get("security_group_ids").resolved_by(&Value::Null),
        );
        let summary = format!(
            "Cannot tell which security groups node group {:?} has",
            text(&live, "node_group_name")
        );
        call.diagnostics.push(Diagnostic::warning(
            summary,
            format!("{reason}\nsecurity_group_ids keeps its last known value."),
        ));
        return Ok(live);
    }

    // EKS reports the template version as a number. `$Latest` or `$Default` is kept for as long as
    // it names that number.
    if let Some(template) = group.launch_template()
        && let Some(alias) = stored
            .at(TEMPLATE_VERSION)
            .as_str()
            .filter(|version| version.starts_with('$'))
        && let Some(named) = aws
            .find_launch_template_version(template.id(), template.name(), alias)
            .await?
        && template.version() == Some(&named.number)
    {
        live.put(TEMPLATE_VERSION, alias);
    }
    Ok(live)
}
