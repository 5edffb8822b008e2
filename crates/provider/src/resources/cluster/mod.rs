//! `eksward_cluster`.

mod guard;
mod key_alias;
mod plan;
mod requests;
mod schema;
mod state;
mod updates;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws::{Aws, Deadline, Error, UpdateTarget, request_token};
use aws_sdk_eks::types::ClusterStatus;
use model::SecurityGroupId;
use tfplugin::{Diagnostic, Diagnostics, Schema, Value};

use self::schema::{CREATE, DELETE, UPDATE};
use self::updates::{GUARDED, Update, settings_of, updates};
use crate::attributes::{check_cluster_name, text};
use crate::lifecycle::{
    AsyncCreate, Call, Difference, Failure, Plan, Resource, Result, no_longer_exists,
    taken_name_advice, unix_seconds,
};
use crate::resources::security_group::{DeleteWait, delete_group};
use crate::sets::access;

pub struct Cluster(pub Arc<access::SharedState>);

#[async_trait]
impl Resource for Cluster {
    fn name(&self) -> &'static str {
        "eksward_cluster"
    }

    fn noun(&self) -> &'static str {
        "cluster"
    }

    fn schema(&self) -> Schema {
        schema::schema()
    }

    fn moves_from(&self) -> Option<&'static str> {
        Some("aws_eks_cluster")
    }

    fn as_async_create(&self) -> Option<&dyn AsyncCreate> {
        Some(self)
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        check_cluster_name(id)
            .map(|()| Value::object([("name", id.into())]))
            .map_err(|_| "the name of a cluster")
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        plan::validate(config, diagnostics);
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        plan::plan(plan).await
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        let cluster = call.aws.find_cluster(text(stored, "id")).await?;
        Ok(cluster.map(|cluster| {
            let mut live: Value = state::attributes(&cluster);
            key_alias::keep_stored(stored, &mut live);
            live
        }))
    }

    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        let (aws, name, deadline) = (&call.aws, text(planned, "name"), CREATE.start(planned));
        let request = requests::create(aws.eks(), planned).client_request_token(request_token());
        let submit = || async {
            match aws
                .eks_write("CreateCluster", deadline, || request.clone().send())
                .await
            {
                // The name stays taken for a moment after a deletion.
                Err(error) if error.says("already exists") => match aws.find_cluster(name).await? {
                    Some(other) if other.status() != Some(&ClusterStatus::Deleting) => {
                        Err(Error::Failed(format!(
                            "A cluster of that name already exists. {}",
                            taken_name_advice(aws, name)
                        )))
                    }
                    _ => Ok(None),
                },
                accepted => accepted.map(Some),
            }
        };
        aws.wait_for("the cluster's name to become available", deadline, submit)
            .await?;
        call.created_id = Some(name.to_owned());
        self.0.record_creation(&call.aws, name);
        self.await_creation(call, name, planned).await
    }

    async fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        let (name, deadline) = (text(prior, "id"), UPDATE.start(planned));
        let live = self
            .read(call, prior)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), name))?;
        let needed = |live: &Value| {
            updates(&Difference {
                prior,
                planned,
                live,
            })
        };
        let updates: Vec<Update> = needed(&live);
        for (sent, &update) in updates.iter().enumerate() {
            // Each update takes minutes, in which rules and nodes can change.
            if matches!(update, Update::Config(setting) if GUARDED.contains(&setting)) {
                let change = guard::Change {
                    present: &live,
                    planned,
                    settings: settings_of(&updates[sent..]),
                };
                guard::check(&call.aws, &change, call.diagnostics).await?;
            }
            match run_update(&call.aws, &self.0, update, planned, deadline).await {
                // An interrupted run had asked for the same update, and it finished while this
                // request was waiting.
                Err(Failure::Aws(error))
                    if error.is("InvalidParameterException")
                        && self
                            .read(call, prior)
                            .await?
                            .is_some_and(|now| !needed(&now).contains(&update)) => {}
                outcome => outcome?,
            }
        }
        self.read(call, prior)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), name))
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let (aws, name, deadline) = (&call.aws, text(prior, "id"), DELETE.start(prior));
        match aws
            .eks_write("DeleteCluster", deadline, || {
                aws.eks().delete_cluster().name(name).send()
            })
            .await
        {
            Err(error) if error.is_absent_from_eks() => {}
            Err(error) => return Err(explain_refused_deletion(aws, name, error).await.into()),
            Ok(_) => {
                with_health(
                    aws,
                    name,
                    aws.until_gone(deadline, || aws.find_cluster(name)).await,
                )
                .await?
            }
        }
        Ok(())
    }
}

#[async_trait]
impl AsyncCreate for Cluster {
    fn known_once_active(&self) -> &'static [&'static str] {
        &[
            "endpoint",
            "certificate_authority",
            "identity",
            "platform_version",
            "cluster_security_group_id",
            "vpc_config.cluster_security_group_id",
            "kubernetes_network_config.service_ipv6_cidr",
        ]
    }

    /// Two clusters of the same name have the same ARN, so the creation time tells them apart.
    fn identity(&self, cluster: &Value) -> Option<String> {
        unix_seconds(text(cluster, "created_at")).map(|second| second.to_string())
    }

    fn planned_id(&self, planned: &Value) -> Option<String> {
        planned.get("name").to_text()
    }

    async fn remove_leftovers(&self, call: &mut Call<'_>, prior: &Value) {
        if let Some(group) = prior
            .at("vpc_config.cluster_security_group_id")
            .to_text()
            .filter(|id| !id.is_empty())
        {
            remove_leftover_group(call, &SecurityGroupId(group)).await;
        }
    }

    async fn await_creation(
        &self,
        call: &mut Call<'_>,
        name: &str,
        planned: &Value,
    ) -> Result<Value> {
        let active = call
            .aws
            .until_active(CREATE.start(planned), || call.aws.find_cluster(name))
            .await;
        Ok(state::attributes(
            &with_health(&call.aws, name, active).await?,
        ))
    }
}

async fn run_update(
    aws: &Aws,
    shared: &access::SharedState,
    update: Update,
    planned: &Value,
    deadline: Deadline,
) -> Result<()> {
    let (eks, name, token) = (aws.eks(), text(planned, "name"), request_token());
    let started = match update {
        Update::Config(setting) => {
            let request = requests::update(eks, setting, planned).client_request_token(token);
            aws.eks_write("UpdateClusterConfig", deadline, || request.clone().send())
                .await?
                .update
        }
        Update::Mode(mode) => return access::raise_mode(aws, shared, name, mode, deadline).await,
        Update::Version => {
            let request = eks
                .update_cluster_version()
                .name(name)
                .version(text(planned, "version"));
            let request = request
                .set_force(planned.get("force_update_version").as_bool())
                .client_request_token(token);
            aws.eks_write("UpdateClusterVersion", deadline, || request.clone().send())
                .await?
                .update
        }
        Update::Encryption => {
            let request = eks
                .associate_encryption_config()
                .cluster_name(name)
                .client_request_token(token);
            let request = request.encryption_config(requests::encryption(planned));
            aws.eks_write("AssociateEncryptionConfig", deadline, || {
                request.clone().send()
            })
            .await?
            .update
        }
    };
    with_health(
        aws,
        name,
        aws.wait_for_update(
            UpdateTarget {
                cluster: name,
                node_group: None,
            },
            started,
            deadline,
        )
        .await,
    )
    .await
}

/// Adds the cluster's health issues to a failed wait.
async fn with_health<T>(aws: &Aws, name: &str, outcome: aws::Result<T>) -> Result<T> {
    Ok(aws.with_issues(outcome, || aws.find_cluster(name)).await?)
}

async fn explain_refused_deletion(aws: &Aws, name: &str, error: Error) -> Error {
    if error.says("protection") {
        return Error::Failed(format!(
            "{error}\nSet deletion_protection = false and apply, then delete the cluster."
        ));
    }
    if !error.is("ResourceInUseException") {
        return error;
    }
    let dependents = [
        ("node groups", aws.node_group_names(name).await),
        ("Fargate profiles", aws.fargate_profile_names(name).await),
    ];
    let advice = dependents.into_iter().filter_map(|(kind, names)| {
        names
            .ok()
            .filter(|names| !names.is_empty())
            .map(|names| format!("\nDelete the cluster's {kind} first: {}.", names.join(", ")))
    });
    Error::Failed(format!("{error}{}", advice.collect::<String>()))
}

/// EKS leaves the cluster security group behind when something refers to it, and it then blocks the
/// VPC's deletion.
async fn remove_leftover_group(call: &mut Call<'_>, group: &SecurityGroupId) {
    if !matches!(call.aws.find_group(group).await, Ok(Some(_))) {
        return;
    }
    let wait = DeleteWait {
        deadline: Deadline::after(Duration::from_secs(60)),
        waits_for_any_dependent: false,
    };
    let detail = match delete_group(call, group, wait).await {
        Ok(()) => return,
        Err(Failure::Aws(error)) => error.to_string(),
        Err(Failure::Diagnostic(diagnostic)) => diagnostic.detail,
    };
    call.diagnostics.push(Diagnostic::warning(
        format!("EKS left the cluster's security group {group} behind"),
        detail,
    ));
}
