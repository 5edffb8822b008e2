//! `eksward_pod_identity_association`.

use std::time::Duration;

use async_trait::async_trait;
use aws::{Aws, Deadline, Error, request_token};
use aws_sdk_eks::types::PodIdentityAssociation;
use model::Tags;
use tfplugin::{Attribute, Block, Diagnostics, Schema, Type, Value};

use crate::attributes::{check_namespace, check_role_arn, check_service_account, region, text};
use crate::lifecycle::{Call, Plan, Resource, Result, import_advice, no_longer_exists};
use crate::resources::cluster_child::cluster_name;
use crate::tags;

/// How long to retry a temporary refusal. The calls themselves take effect at once.
const RETRY_TIME: Duration = Duration::from_secs(10 * 60);

const ID: &str = "association_id";
const TARGET: &str = "target_role_arn";
const NO_SESSION_TAGS: &str = "disable_session_tags";

pub struct PodIdentity;

fn attributes(association: &PodIdentityAssociation) -> Value {
    Value::object([
        ("id", association.association_id().into()),
        (ID, association.association_id().into()),
        ("association_arn", association.association_arn().into()),
        ("cluster_name", association.cluster_name().into()),
        ("namespace", association.namespace().into()),
        ("service_account", association.service_account().into()),
        ("role_arn", association.role_arn().into()),
        (
            TARGET,
            association
                .target_role_arn()
                .filter(|arn| !arn.is_empty())
                .into(),
        ),
        (
            NO_SESSION_TAGS,
            association.disable_session_tags().unwrap_or(false).into(),
        ),
        ("external_id", association.external_id().into()),
        (
            "tags_all",
            Value::map(association.tags().into_iter().flatten()),
        ),
    ])
}

fn attributes_of_reply(association: Option<PodIdentityAssociation>) -> Result<Value> {
    let empty = || {
        Error::Failed("EKS's reply does not include the pod identity association. Plan again to see whether the change was made.".to_owned())
    };
    Ok(attributes(&association.ok_or_else(empty)?))
}

/// If EKS refused because the service account already has an association, says whose that is.
async fn explain_refusal(aws: &Aws, planned: &Value, error: Error) -> Error {
    let [cluster, namespace, account] =
        ["cluster_name", "namespace", "service_account"].map(|path| text(planned, path));
    if !error.is("ResourceInUseException") {
        return error;
    }
    let Ok(Some(other)) = aws.find_pod_identity_of(cluster, namespace, account).await else {
        return error;
    };
    let advice = match other.owner_arn() {
        Some(owner) => format!(
            "The existing association belongs to the add-on {owner}. Set the role in that add-on's pod_identity_association block."
        ),
        None => import_advice(
            aws,
            &format!("{cluster},{}", other.association_id().unwrap_or_default()),
        ),
    };
    Error::Failed(format!("{error}\n{advice}"))
}

/// EKS never reuses an association's id, so this cannot delete a newer association by mistake.
pub async fn delete_association(aws: &Aws, cluster: &str, id: &str) -> aws::Result<()> {
    let send = || {
        aws.eks()
            .delete_pod_identity_association()
            .cluster_name(cluster)
            .association_id(id)
            .send()
    };
    match aws
        .eks_write(
            "DeletePodIdentityAssociation",
            Deadline::after(RETRY_TIME),
            send,
        )
        .await
    {
        Err(error) if !error.is_absent_from_eks() => Err(error),
        _ => Ok(()),
    }
}

#[async_trait]
impl Resource for PodIdentity {
    fn name(&self) -> &'static str {
        "eksward_pod_identity_association"
    }

    fn noun(&self) -> &'static str {
        "pod identity association"
    }

    fn schema(&self) -> Schema {
        let required = |name, about| Attribute::required(name, Type::String, about);
        let reported = |name, about| Attribute::computed(name, Type::String, about);
        let attributes = [
            cluster_name(),
            required("namespace", "The service account's namespace.")
                .checked(check_namespace)
                .replaces(),
            required(
                "service_account",
                "The service account. It need not exist yet.",
            )
            .checked(check_service_account)
            .replaces(),
            required(
                "role_arn",
                "The IAM role that the service account's pods assume. The role must be in the cluster's account.",
            )
            .checked(check_role_arn),
            Attribute::optional(
                TARGET,
                Type::String,
                "A second role, in any account, that the role in `role_arn` then assumes.",
            )
            .checked(check_role_arn),
            Attribute::optional(
                NO_SESSION_TAGS,
                Type::Bool,
                "Stop EKS from adding session tags when a pod assumes the role.",
            )
            .default_to(false),
            region(),
            reported("id", "The same as `association_id`."),
            reported(ID, "The association's id."),
            reported("association_arn", "The association's ARN."),
            reported(
                "external_id",
                "The value of `sts:ExternalId` for the target role's trust policy.",
            ),
        ];
        let description =
            "Gives the pods of a Kubernetes service account an IAM role, through EKS Pod Identity.";
        let block = Block::new(
            description,
            attributes.into_iter().chain(tags::attributes()),
        );
        Schema {
            version: 0,
            block,
            lenient: false,
        }
    }

    fn moves_from(&self) -> Option<&'static str> {
        Some("aws_eks_pod_identity_association")
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        let parts = id
            .split_once(',')
            .filter(|(cluster, id)| !cluster.is_empty() && !id.is_empty());
        let (cluster, id) = parts.ok_or("of the form CLUSTER,ASSOCIATION_ID")?;
        Ok(Value::object([
            ("cluster_name", cluster.into()),
            (ID, id.into()),
        ]))
    }

    fn validate(&self, _: &Value, _: &mut Diagnostics) {}

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        // An existing external id never changes. It stays known, because the target role's trust
        // policy may be built from it.
        if plan.changes(TARGET) && plan.prior.get("external_id").is_null() {
            plan.recompute("external_id");
        }
        Ok(())
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        Ok(call
            .aws
            .find_pod_identity(text(stored, "cluster_name"), text(stored, ID))
            .await?
            .as_ref()
            .map(attributes))
    }

    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        let aws = &call.aws;
        let request = (aws
            .eks()
            .create_pod_identity_association()
            .cluster_name(text(planned, "cluster_name")))
        .namespace(text(planned, "namespace"))
        .service_account(text(planned, "service_account"))
        .role_arn(text(planned, "role_arn"))
        .set_target_role_arn(planned.get(TARGET).to_text())
        .set_disable_session_tags(planned.get(NO_SESSION_TAGS).as_bool())
        .set_tags(planned.given("tags_all").and_then(Value::to_string_map))
        .client_request_token(request_token());
        let send = || request.clone().send();
        match aws
            .eks_write(
                "CreatePodIdentityAssociation",
                Deadline::after(RETRY_TIME),
                send,
            )
            .await
        {
            Ok(reply) => attributes_of_reply(reply.association),
            Err(error) => Err(explain_refusal(aws, planned, error).await.into()),
        }
    }

    async fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        let (aws, cluster, id) = (&call.aws, text(prior, "cluster_name"), text(prior, ID));
        let association = aws
            .find_pod_identity(cluster, id)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), id))?;
        if ["role_arn", TARGET, NO_SESSION_TAGS]
            .iter()
            .all(|path| prior.get(path) == planned.get(path))
        {
            return Ok(attributes(&association));
        }
        // An empty string removes the target role. A session policy that someone else set is sent
        // back, so that the update keeps it.
        let target = planned
            .get(TARGET)
            .to_text()
            .or(prior.get(TARGET).is_given().then(String::new));
        let request = (aws
            .eks()
            .update_pod_identity_association()
            .cluster_name(cluster)
            .association_id(id))
        .role_arn(text(planned, "role_arn"))
        .set_target_role_arn(target)
        .set_disable_session_tags(planned.get(NO_SESSION_TAGS).as_bool())
        .set_policy(association.policy.filter(|policy| !policy.is_empty()))
        .client_request_token(request_token());
        let send = || request.clone().send();
        attributes_of_reply(
            aws.eks_write(
                "UpdatePodIdentityAssociation",
                Deadline::after(RETRY_TIME),
                send,
            )
            .await?
            .association,
        )
    }

    async fn retag(
        &self,
        aws: &Aws,
        stored: &Value,
        set: &Tags,
        remove: &[String],
    ) -> aws::Result<()> {
        aws.tag_eks(text(stored, "association_arn"), set, remove)
            .await
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        Ok(delete_association(&call.aws, text(prior, "cluster_name"), text(prior, ID)).await?)
    }
}
