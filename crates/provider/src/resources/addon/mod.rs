//! `eksward_addon`.

mod health;
mod schema;
mod state;
mod versions;

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws::{Aws, Error, Progress, request_token};
use aws_sdk_eks::types::{self, AddonNamespaceConfigRequest, AddonPodIdentityAssociations};
use tfplugin::{Diagnostic, Diagnostics, Schema, Value};

use self::health::HealthWatch;
use self::schema::{
    ASSOCIATIONS, CONFIGURATION, CREATE, DELETE, NAME, ON_CREATE, ON_UPDATE, ROLE, UNFINISHED,
    UPDATE, VERSION,
};
pub use self::versions::AddonVersion;
use self::versions::AvailableVersions;
use crate::attributes::text;
use crate::lifecycle::{
    AsyncCreate, Call, Difference, Failure, Plan, Resource, Result, changes_settings,
    no_longer_exists,
};
use crate::resources::cluster_child::{self, await_deletion, explain_taken_name, names};
use crate::resources::pod_identity::delete_association;

const UPDATABLE: [&str; 4] = [VERSION, CONFIGURATION, ROLE, ASSOCIATIONS];

pub struct Addon;

fn role(planned: &Value) -> Option<String> {
    planned.get(ROLE).to_text().filter(|arn| !arn.is_empty())
}

fn associations(planned: &Value) -> Vec<AddonPodIdentityAssociations> {
    let association = |block: &Value| {
        let builder =
            AddonPodIdentityAssociations::builder().service_account(text(block, "service_account"));
        builder.role_arn(text(block, "role_arn")).build().ok()
    };
    planned
        .get(ASSOCIATIONS)
        .as_items()
        .unwrap_or_default()
        .iter()
        .filter_map(association)
        .collect()
}

/// The versions that EKS offers for the add-on's cluster. Returns `None` if the cluster does not
/// exist yet, or the caller may not read them.
async fn available_versions(aws: &Aws, planned: &Value) -> Result<Option<AvailableVersions>> {
    match AvailableVersions::for_cluster(aws, text(planned, NAME), text(planned, "cluster_name"))
        .await
    {
        Err(Failure::Aws(error)) if error.is_denied() => Ok(None),
        available => available,
    }
}

/// EKS refuses a name or a version without saying which ones it accepts, so this adds them.
async fn explain_refusal(aws: &Aws, planned: &Value, error: Error) -> Failure {
    if !error.is("InvalidParameterException") {
        return error.into();
    }
    match (
        available_versions(aws, planned).await,
        planned.get(VERSION).to_text(),
    ) {
        (Err(misspelt @ Failure::Diagnostic(_)), _) => misspelt,
        (
            Ok(Some(AvailableVersions {
                kubernetes,
                versions,
                ..
            })),
            Some(version),
        ) if !versions.contains(&version) => Error::Failed(format!(
            "{error}\nFor Kubernetes {kubernetes}, use one of: {}.",
            versions.join(", ")
        ))
        .into(),
        _ => error.into(),
    }
}

/// Shows the default version in a warning. The plan cannot hold it, because a cluster upgrade in
/// the same apply would change it, and Terraform refuses an apply that differs from its plan.
async fn warn_of_default_version(plan: &mut Plan<'_>) -> Result<()> {
    let is_known = [NAME, "cluster_name"]
        .iter()
        .all(|path| plan.planned.get(path).is_given());
    let Some(aws) = &plan.aws else {
        return Ok(());
    };
    if !is_known {
        return Ok(());
    }
    let warning = match available_versions(aws, &plan.planned).await {
        Ok(None) => return Ok(()),
        Ok(Some(available)) => Diagnostic::warning(
            format!(
                "Add-on {:?} gets version {}",
                text(&plan.planned, NAME),
                available.default_or_newest()
            ),
            format!(
                "This version is the default for Kubernetes {}, which the cluster runs now. To choose another version, set {VERSION}.",
                available.kubernetes
            ),
        ),
        Err(Failure::Diagnostic(error)) => {
            Diagnostic::warning("EKS may refuse this add-on", error.detail).at(NAME)
        }
        Err(failure) => return Err(failure),
    };
    plan.diagnostics.push(warning);
    Ok(())
}

#[async_trait]
impl Resource for Addon {
    fn name(&self) -> &'static str {
        "eksward_addon"
    }

    fn noun(&self) -> &'static str {
        types::Addon::NOUN
    }

    fn schema(&self) -> Schema {
        schema::schema()
    }

    fn moves_from(&self) -> Option<&'static str> {
        Some("aws_eks_addon")
    }

    fn as_async_create(&self) -> Option<&dyn AsyncCreate> {
        Some(self)
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        cluster_child::identify(id, NAME).ok_or("of the form CLUSTER:ADDON")
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        let mut seen = BTreeSet::new();
        let accounts = config
            .get(ASSOCIATIONS)
            .as_items()
            .unwrap_or_default()
            .iter();
        for account in accounts
            .filter_map(|block| block.get("service_account").as_str())
            .filter(|account| !seen.insert(*account))
        {
            let detail = format!(
                "The service account {account:?} has two roles. Keep only one pod_identity_association block for this service account."
            );
            diagnostics.push(Diagnostic::invalid(ASSOCIATIONS, detail));
        }
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        if plan.creates() {
            return if plan.config.get(VERSION).is_null() {
                warn_of_default_version(plan).await
            } else {
                Ok(())
            };
        }
        let texts = plan
            .prior
            .get(CONFIGURATION)
            .as_str()
            .zip(plan.planned.get(CONFIGURATION).as_str());
        if texts.is_some_and(|(prior, planned)| state::same_configuration(prior, planned)) {
            plan.planned
                .put(CONFIGURATION, plan.prior.get(CONFIGURATION));
        }
        if plan.config.get(ROLE).is_null() && plan.prior.get(ROLE).as_str() == Some("") {
            plan.planned.put(ROLE, "");
        }
        // A tainted add-on is planned as a create and never gets here, so the user has chosen to
        // keep this one.
        let finishes =
            plan.prior.get(UNFINISHED).is_true() && text(plan.prior, "status") != "CREATE_FAILED";
        if finishes {
            plan.planned.put(UNFINISHED, false);
        }
        if finishes || UPDATABLE.iter().any(|path| plan.changes(path)) {
            plan.recompute("modified_at");
            plan.recompute("status");
        }
        Ok(())
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        let (cluster, name) = names(text(stored, "id"));
        let Some(addon) = call.aws.find_addon(cluster, name).await? else {
            return Ok(None);
        };
        call.diagnostics.extend(health::warning(&addon));
        state::attributes(&call.aws, &addon, stored).await.map(Some)
    }

    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        let (aws, cluster, name) = (
            &call.aws,
            text(planned, "cluster_name"),
            text(planned, NAME),
        );
        let id = format!("{cluster}:{name}");
        let version = match planned.get(VERSION).to_text() {
            None => available_versions(aws, planned)
                .await?
                .map(|available| available.default_or_newest().to_owned()),
            given => given,
        };
        let namespace = planned.at("namespace_config.namespace").as_str();
        let request = (aws
            .eks()
            .create_addon()
            .cluster_name(cluster)
            .addon_name(name))
        .set_addon_version(version)
        .set_configuration_values(
            planned
                .get(CONFIGURATION)
                .to_text()
                .filter(|text| !text.is_empty()),
        )
        .set_service_account_role_arn(role(planned))
        .set_pod_identity_associations(planned.given(ASSOCIATIONS).map(|_| associations(planned)))
        .set_namespace_config(namespace.map(|namespace| {
            AddonNamespaceConfigRequest::builder()
                .namespace(namespace)
                .build()
        }))
        .set_resolve_conflicts(planned.get(ON_CREATE).as_str().map(Into::into))
        .set_tags(planned.given("tags_all").and_then(Value::to_string_map))
        .client_request_token(request_token());
        let reply = aws
            .eks_write("CreateAddon", CREATE.start(planned), || {
                request.clone().send()
            })
            .await;
        if let Err(error) =
            explain_taken_name(aws, reply, &id, || aws.find_addon(cluster, name)).await
        {
            return Err(explain_refusal(aws, planned, error).await);
        }
        call.created_id = Some(id.clone());
        self.await_creation(call, &id, planned).await
    }

    async fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        // The settings go first, since they may be what a DEGRADED add-on lacks.
        let live = Box::pin(self.change_settings(call, prior, planned)).await?;
        match prior.get(UNFINISHED).is_true() && text(&live, "status") == "DEGRADED" {
            true => self.await_creation(call, text(prior, "id"), planned).await,
            false => Ok(live),
        }
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let (aws, (cluster, name), deadline) =
            (&call.aws, names(text(prior, "id")), DELETE.start(prior));
        let find = || aws.find_addon(cluster, name);
        let live = find().await?;
        let stage = live.as_ref().and_then(Progress::stage);
        if stage == Some("DELETING") {
            // A second delete request might undo the `preserve` of the first.
            return await_deletion(aws, Ok(()), deadline, find).await;
        }
        // An add-on that failed to take over the cluster's self-managed copy is tainted. Replacing
        // it must not uninstall the CNI or the DNS that the cluster is running on.
        let never_created =
            prior.get(UNFINISHED).is_true() || matches!(stage, Some("CREATING" | "CREATE_FAILED"));
        if never_created && let Some(addon) = &live {
            // `preserve` would keep these associations, and they would then block the next create.
            for id in state::association_ids(addon) {
                delete_association(aws, cluster, id).await?;
            }
        }
        let request = aws
            .eks()
            .delete_addon()
            .cluster_name(cluster)
            .addon_name(name);
        let request = request.preserve(never_created || prior.get("preserve").is_true());
        let reply = aws
            .eks_write("DeleteAddon", deadline, || request.clone().send())
            .await;
        await_deletion(aws, reply, deadline, find).await
    }
}

impl Addon {
    async fn change_settings(
        &self,
        call: &mut Call<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<Value> {
        let (aws, (cluster, name), deadline) =
            (&call.aws, names(text(prior, "id")), UPDATE.start(planned));
        let watch = HealthWatch::new(aws, cluster, name);
        let addon = match changes_settings(prior, planned) {
            true => aws.until_idle(deadline, || watch.read()).await?,
            false => watch.read().await?,
        };
        let addon = addon.ok_or_else(|| no_longer_exists(self.noun(), name))?;
        let live = state::attributes(aws, &addon, planned).await?;
        let difference = Difference {
            prior,
            planned,
            live: &live,
        };
        if !difference.needs_update(&UPDATABLE) {
            return Ok(live);
        }
        let changed = |path: &str| {
            difference
                .needs_update(&[path])
                .then(|| text(planned, path))
        };
        let request = (aws
            .eks()
            .update_addon()
            .cluster_name(cluster)
            .addon_name(name))
        .set_addon_version(changed(VERSION).map(Into::into))
        .set_configuration_values(
            changed(CONFIGURATION)
                .map(|values| if values.is_empty() { "{}" } else { values }.into()),
        )
        .set_pod_identity_associations(changed(ASSOCIATIONS).map(|_| associations(planned)))
        // Always send the role: unlike the other fields, EKS removes it when it is left out. EKS
        // refuses an empty one.
        .set_service_account_role_arn(role(planned))
        .set_resolve_conflicts(planned.get(ON_UPDATE).as_str().map(Into::into))
        .client_request_token(request_token());
        let started = match aws
            .eks_write("UpdateAddon", deadline, || request.clone().send())
            .await
        {
            Ok(reply) => reply.update,
            Err(error) => return Err(explain_refusal(aws, planned, error).await),
        };
        watch
            .explain(
                aws.wait_for_addon_update(cluster, name, started, deadline)
                    .await,
                ON_UPDATE,
            )
            .await?;
        self.read(call, planned)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), name))
    }
}

#[async_trait]
impl AsyncCreate for Addon {
    fn known_once_active(&self) -> &'static [&'static str] {
        &["modified_at"]
    }

    fn mark_unfinished(&self, state: &mut Value) {
        state.put(UNFINISHED, true);
    }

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
        let watch = HealthWatch::new(aws, cluster, name);
        let addon = watch
            .explain(
                aws.until_active(CREATE.start(planned), || watch.read())
                    .await,
                ON_CREATE,
            )
            .await?;
        call.diagnostics.extend(watch.past_issues_warning());
        state::attributes(aws, &addon, planned).await
    }
}
