//! `eksward_fargate_profile`.

use std::collections::BTreeSet;

use analysis::refusals::nodes;
use async_trait::async_trait;
use aws::{Aws, Progress, request_token};
use aws_sdk_eks::types::{self, FargateProfileSelector};
use model::{Selector, Tags};
use tfplugin::{Attribute, Block, Diagnostics, Nested, Nesting, Schema, Type, Value};
use tokio::sync::OwnedMutexGuard;

use crate::attributes::{
    check_eks_name, check_not_empty, check_role_arn, check_subnet_id, strings, text,
};
use crate::lifecycle::{AsyncCreate, Call, Plan, Resource, Result, no_longer_exists};
use crate::locks::Locks;
use crate::refusals::report;
use crate::resources::cluster_child::{self, await_deletion, explain_taken_name, names};
use crate::timeouts::{self, Timeout, timeout};

const CREATE: Timeout = timeout!("create", 10);
const DELETE: Timeout = timeout!("delete", 10);

const NAME: &str = "fargate_profile_name";
const SELECTOR: &str = "selector";

#[derive(Default)]
pub struct FargateProfile {
    clusters: Locks,
}

impl FargateProfile {
    /// EKS creates or deletes one profile of a cluster at a time. Waiting here costs no requests
    /// and does not use up the timeout. A conflict with another run is retried.
    async fn lock_cluster(&self, aws: &Aws, cluster: &str) -> OwnedMutexGuard<()> {
        self.clusters
            .lock(&format!("{}/{cluster}", aws.region()))
            .await
    }
}

/// The selectors in a form for comparing, in which order does not matter and null labels equal
/// empty ones.
fn selectors(object: &Value) -> BTreeSet<(&str, Tags)> {
    let blocks = object.get(SELECTOR).as_items().unwrap_or_default().iter();
    blocks
        .map(|block| {
            (
                text(block, "namespace"),
                block.get("labels").to_string_map().unwrap_or_default(),
            )
        })
        .collect()
}

async fn describe(aws: &Aws, profile: &types::FargateProfile, stored: &Value) -> Result<Value> {
    let (cluster, name) = (
        profile.cluster_name().unwrap_or_default(),
        profile.fargate_profile_name().unwrap_or_default(),
    );
    let selector = |selector: &FargateProfileSelector| {
        let labels = selector
            .labels()
            .filter(|labels| !labels.is_empty())
            .map(Value::map);
        Value::object([
            ("namespace", selector.namespace().into()),
            ("labels", labels.into()),
        ])
    };
    let mut live = Value::object([
        ("id", format!("{cluster}:{name}").into()),
        ("arn", profile.fargate_profile_arn().into()),
        ("cluster_name", cluster.into()),
        (NAME, name.into()),
        (
            "pod_execution_role_arn",
            profile.pod_execution_role_arn().into(),
        ),
        ("subnet_ids", Value::set(profile.subnets())),
        ("status", profile.stage().into()),
        (
            "security_group_ids",
            Value::set(aws.cluster_security_group(cluster).await?),
        ),
        ("tags_all", Value::map(profile.tags().into_iter().flatten())),
        (
            SELECTOR,
            Value::set(profile.selectors().iter().map(selector)),
        ),
    ]);
    if selectors(stored) == selectors(&live) {
        live.put(SELECTOR, stored.get(SELECTOR));
    }
    Ok(live)
}

#[async_trait]
impl Resource for FargateProfile {
    fn name(&self) -> &'static str {
        "eksward_fargate_profile"
    }

    fn noun(&self) -> &'static str {
        types::FargateProfile::NOUN
    }

    fn schema(&self) -> Schema {
        let attributes = [
            Attribute::required(NAME, Type::String, "The Fargate profile's name.")
                .checked(|name| check_eks_name(name, 100))
                .replaces(),
            Attribute::required(
                "pod_execution_role_arn",
                Type::String,
                "The IAM role that pulls the pods' images.",
            )
            .checked(check_role_arn)
            .replaces(),
            Attribute::optional_computed(
                "subnet_ids",
                strings(),
                "Private subnets for the pods. If omitted, EKS chooses the subnets.",
            )
            .checked(check_subnet_id)
            .replaces(),
            Attribute::computed(
                "security_group_ids",
                strings(),
                "The security groups of the profile's pods. Pods use the cluster security group, unless a `SecurityGroupPolicy` selects other security groups.",
            ),
        ];
        let selector = Block::new(
            "Selects the pods that run on Fargate. A profile can have at most five selectors. Changing a selector replaces the profile.",
            [
                Attribute::required(
                    "namespace",
                    Type::String,
                    "The pods' namespace. `*` and `?` are wildcards.",
                )
                .checked(check_not_empty),
                Attribute::optional(
                    "labels",
                    Type::map(Type::String),
                    "Up to five labels. A pod must have all of these labels.",
                ),
            ],
        );
        let block = Block::new(
            "A Fargate profile, which runs the selected pods on Fargate.",
            cluster_child::attributes(attributes),
        )
        .nest(Nested::new(SELECTOR, Nesting::Set, selector).required())
        .nest(timeouts::block(&[CREATE, DELETE]));
        Schema {
            version: 0,
            block,
            lenient: false,
        }
    }

    fn moves_from(&self) -> Option<&'static str> {
        Some("aws_eks_fargate_profile")
    }

    fn as_async_create(&self) -> Option<&dyn AsyncCreate> {
        Some(self)
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        cluster_child::identify(id, NAME).ok_or("of the form CLUSTER:PROFILE")
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        // Selectors that are not known yet may turn out to be equal, and then count as one.
        if config.get(SELECTOR).is_wholly_known() {
            let selector = |(namespace, labels): (&str, Tags)| Selector {
                has_namespace: Ok(!namespace.is_empty()),
                labels: Ok(labels.len()),
            };
            let distinct: Vec<Selector> = selectors(config).into_iter().map(selector).collect();
            report(nodes::of_selectors(&distinct), diagnostics);
        }
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        plan.treat_empty_as_omitted("subnet_ids");
        if !plan.changes(SELECTOR) {
            return Ok(());
        }
        if !plan.planned.get(SELECTOR).is_wholly_known()
            || selectors(plan.prior) != selectors(&plan.planned)
        {
            plan.replace.push(SELECTOR.to_owned());
        } else if plan.prior.get(SELECTOR).as_items().map(<[_]>::len)
            == plan.planned.get(SELECTOR).as_items().map(<[_]>::len)
        {
            plan.planned.put(SELECTOR, plan.prior.get(SELECTOR));
        }
        Ok(())
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        let (cluster, name) = names(text(stored, "id"));
        let Some(profile) = call.aws.find_fargate_profile(cluster, name).await? else {
            return Ok(None);
        };
        describe(&call.aws, &profile, stored).await.map(Some)
    }

    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        let (aws, cluster, name) = (
            &call.aws,
            text(planned, "cluster_name"),
            text(planned, NAME),
        );
        let id = format!("{cluster}:{name}");
        let selector = |(namespace, labels): (&str, Tags)| {
            let labels = (!labels.is_empty()).then(|| labels.into_iter().collect());
            FargateProfileSelector::builder()
                .namespace(namespace)
                .set_labels(labels)
                .build()
        };
        let request = (aws
            .eks()
            .create_fargate_profile()
            .cluster_name(cluster)
            .fargate_profile_name(name))
        .pod_execution_role_arn(text(planned, "pod_execution_role_arn"))
        .set_subnets(planned.given("subnet_ids").and_then(Value::to_strings))
        .set_selectors(Some(selectors(planned).into_iter().map(selector).collect()))
        .set_tags(planned.given("tags_all").and_then(Value::to_string_map))
        .client_request_token(request_token());
        let _one_at_a_time = self.lock_cluster(aws, cluster).await;
        let reply = aws
            .eks_write("CreateFargateProfile", CREATE.start(planned), || {
                request.clone().send()
            })
            .await;
        explain_taken_name(aws, reply, &id, || aws.find_fargate_profile(cluster, name)).await?;
        call.created_id = Some(id.clone());
        self.await_creation(call, &id, planned).await
    }

    async fn update(&self, call: &mut Call<'_>, prior: &Value, _: &Value) -> Result<Value> {
        self.read(call, prior)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), text(prior, NAME)))
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let (aws, (cluster, name)) = (&call.aws, names(text(prior, "id")));
        let _one_at_a_time = self.lock_cluster(aws, cluster).await;
        let deadline = DELETE.start(prior);
        let send = || {
            aws.eks()
                .delete_fargate_profile()
                .cluster_name(cluster)
                .fargate_profile_name(name)
                .send()
        };
        let reply = aws.eks_write("DeleteFargateProfile", deadline, send).await;
        await_deletion(aws, reply, deadline, || {
            aws.find_fargate_profile(cluster, name)
        })
        .await
    }
}

#[async_trait]
impl AsyncCreate for FargateProfile {
    fn planned_id(&self, planned: &Value) -> Option<String> {
        cluster_child::planned_id(planned, NAME)
    }

    async fn await_creation(
        &self,
        call: &mut Call<'_>,
        id: &str,
        planned: &Value,
    ) -> Result<Value> {
        let (aws, (cluster, name)) = (&call.aws, names(id));
        let find = || aws.find_fargate_profile(cluster, name);
        let profile = aws
            .with_issues(aws.until_active(CREATE.start(planned), find).await, find)
            .await?;
        describe(aws, &profile, planned).await
    }
}
