//! `eksward_identity_provider_config`.

use async_trait::async_trait;
use aws::{Aws, Deadline, Progress, UpdateTarget, oidc_config, request_token};
use aws_sdk_eks::types::{OidcIdentityProviderConfig, OidcIdentityProviderConfigRequest, Update};
use tfplugin::{Attribute, Block, Diagnostic, Diagnostics, Nested, Schema, Type, Value};

use crate::attributes::{check_not_empty, map_as_stored, text};
use crate::lifecycle::{AsyncCreate, Call, Plan, Resource, Result, no_longer_exists};
use crate::resources::cluster_child::{self, await_deletion, explain_taken_name, names};
use crate::timeouts::{self, Timeout, timeout};

const CREATE: Timeout = timeout!("create", 40);
const DELETE: Timeout = timeout!("delete", 40);

const NAME: &str = "identity_provider_config_name";
const CLAIMS: &str = "oidc.required_claims";

pub struct IdentityProvider;

fn check_issuer(url: &str) -> std::result::Result<(), String> {
    if url
        .strip_prefix("https://")
        .is_some_and(|rest| !rest.is_empty() && !rest.contains(['?', '#']))
    {
        return Ok(());
    }
    Err(format!(
        "{url:?} is not an issuer URL. Use the `iss` claim of the OIDC provider's tokens, which is an https:// URL with no query string."
    ))
}

fn oidc_block() -> Block {
    let required =
        |name, about| Attribute::required(name, Type::String, about).checked(check_not_empty);
    let optional =
        |name, about| Attribute::optional(name, Type::String, about).checked(check_not_empty);
    let attributes = [
        required(NAME, "A name for the identity provider config."),
        required(
            "issuer_url",
            "The provider's URL, which EKS must reach over the internet.",
        )
        .checked(check_issuer),
        required("client_id", "The audience of the OIDC provider's tokens."),
        optional(
            "username_claim",
            "The claim that holds the user's name. EKS's default is `sub`.",
        ),
        optional(
            "username_prefix",
            "A prefix for each username. EKS's default prefix is the issuer's URL. `-` turns the prefix off.",
        ),
        optional("groups_claim", "The claim that holds the user's groups."),
        optional("groups_prefix", "A prefix for each Kubernetes group."),
        Attribute::optional(
            "required_claims",
            Type::map(Type::String),
            "Claims that a token must have.",
        )
        .default_empty(),
    ];
    Block::new(
        "The OpenID Connect provider.",
        attributes.map(Attribute::replaces),
    )
}

fn attributes(config: &OidcIdentityProviderConfig, stored: &Value) -> Value {
    let (cluster, name) = (
        config.cluster_name().unwrap_or_default(),
        config.identity_provider_config_name().unwrap_or_default(),
    );
    let given = |text: Option<&str>| Value::from(text.filter(|text| !text.is_empty()));
    let claims = config
        .required_claims()
        .cloned()
        .unwrap_or_default()
        .into_iter()
        .collect();
    let oidc = Value::block([
        (NAME, name.into()),
        ("issuer_url", config.issuer_url().into()),
        ("client_id", config.client_id().into()),
        ("username_claim", given(config.username_claim())),
        ("username_prefix", given(config.username_prefix())),
        ("groups_claim", given(config.groups_claim())),
        ("groups_prefix", given(config.groups_prefix())),
        ("required_claims", map_as_stored(stored.at(CLAIMS), claims)),
    ]);
    Value::object([
        ("id", format!("{cluster}:{name}").into()),
        ("arn", config.identity_provider_config_arn().into()),
        ("cluster_name", cluster.into()),
        (NAME, name.into()),
        ("status", config.stage().into()),
        ("tags_all", Value::map(config.tags().into_iter().flatten())),
        ("oidc", oidc),
    ])
}

fn oidc_request(planned: &Value) -> Option<OidcIdentityProviderConfigRequest> {
    let field = |name: &str| planned.get("oidc").at(name).to_text();
    OidcIdentityProviderConfigRequest::builder()
        .set_identity_provider_config_name(field(NAME))
        .set_issuer_url(field("issuer_url"))
        .set_client_id(field("client_id"))
        .set_username_claim(field("username_claim"))
        .set_username_prefix(field("username_prefix"))
        .set_groups_claim(field("groups_claim"))
        .set_groups_prefix(field("groups_prefix"))
        .set_required_claims(planned.given(CLAIMS).and_then(Value::to_string_map))
        .build()
        .ok()
}

/// hashicorp/aws stores an empty string or a null where we store a null or an empty map.
fn is_blank(value: &Value) -> bool {
    value.as_str() == Some("") || !(value.is_given() || value.is_unknown())
}

/// Waits for the cluster update that adds or removes a config. Only that update reports a failure,
/// because a config's own status has no value for one. If EKS cannot find the update, the caller
/// still watches the config itself.
async fn await_cluster_update(
    aws: &Aws,
    cluster: &str,
    update: Option<Update>,
    deadline: Deadline,
) -> aws::Result<()> {
    match aws
        .wait_for_update(
            UpdateTarget {
                cluster,
                node_group: None,
            },
            update,
            deadline,
        )
        .await
    {
        Err(error) if error.is_absent_from_eks() => Ok(()),
        outcome => outcome,
    }
}

#[async_trait]
impl Resource for IdentityProvider {
    fn name(&self) -> &'static str {
        "eksward_identity_provider_config"
    }

    fn noun(&self) -> &'static str {
        OidcIdentityProviderConfig::NOUN
    }

    fn schema(&self) -> Schema {
        let attributes = cluster_child::attributes([Attribute::computed(
            NAME,
            Type::String,
            "The name of the identity provider config.",
        )]);
        let block = Block::new(
            "Lets the users of an OpenID Connect provider sign in to a cluster.",
            attributes,
        )
        .nest(Nested::once("oidc", oidc_block()).required().replaces())
        .nest(timeouts::block(&[CREATE, DELETE]));
        Schema {
            version: 0,
            block,
            lenient: false,
        }
    }

    fn moves_from(&self) -> Option<&'static str> {
        Some("aws_eks_identity_provider_config")
    }

    fn as_async_create(&self) -> Option<&dyn AsyncCreate> {
        Some(self)
    }

    fn identify(&self, id: &str) -> std::result::Result<Value, &'static str> {
        cluster_child::identify(id, NAME).ok_or("of the form CLUSTER:CONFIG")
    }

    fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        let fits = |text: &str, longest: usize| (1..=longest).contains(&text.chars().count());
        for (key, value) in config.at(CLAIMS).as_entries().into_iter().flatten() {
            if !fits(key, 63) || value.as_str().is_some_and(|value| !fits(value, 253)) {
                let detail = format!(
                    "EKS refuses the claim {key:?}. Use 1 to 63 characters for a name, and 1 to 253 for a value."
                );
                diagnostics.push(Diagnostic::invalid(CLAIMS, detail));
            }
        }
    }

    async fn plan(&self, plan: &mut Plan<'_>) -> Result<()> {
        plan.replace
            .retain(|path| !(is_blank(plan.prior.at(path)) && is_blank(plan.planned.at(path))));
        Ok(())
    }

    async fn read(&self, call: &mut Call<'_>, stored: &Value) -> Result<Option<Value>> {
        let (cluster, name) = names(text(stored, "id"));
        Ok(call
            .aws
            .find_identity_provider(cluster, name)
            .await?
            .map(|config| attributes(&config, stored)))
    }

    async fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result<Value> {
        let (aws, cluster, name) = (
            &call.aws,
            text(planned, "cluster_name"),
            text(planned.get("oidc"), NAME),
        );
        let (id, deadline) = (format!("{cluster}:{name}"), CREATE.start(planned));
        let request = (aws
            .eks()
            .associate_identity_provider_config()
            .cluster_name(cluster))
        .set_oidc(oidc_request(planned))
        .set_tags(planned.given("tags_all").and_then(Value::to_string_map))
        .client_request_token(request_token());
        let reply = aws
            .eks_write("AssociateIdentityProviderConfig", deadline, || {
                request.clone().send()
            })
            .await;
        let started = explain_taken_name(aws, reply, &id, || {
            aws.find_identity_provider(cluster, name)
        })
        .await?;
        call.created_id = Some(id.clone());
        await_cluster_update(aws, cluster, started.update, deadline).await?;
        self.await_creation(call, &id, planned).await
    }

    async fn update(&self, call: &mut Call<'_>, prior: &Value, _: &Value) -> Result<Value> {
        self.read(call, prior)
            .await?
            .ok_or_else(|| no_longer_exists(self.noun(), text(prior, NAME)))
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result<()> {
        let (aws, (cluster, name), deadline) =
            (&call.aws, names(text(prior, "id")), DELETE.start(prior));
        let request = aws
            .eks()
            .disassociate_identity_provider_config()
            .cluster_name(cluster);
        let request = request
            .set_identity_provider_config(oidc_config(name))
            .client_request_token(request_token());
        let reply = match aws
            .eks_write("DisassociateIdentityProviderConfig", deadline, || {
                request.clone().send()
            })
            .await
        {
            Ok(started) => await_cluster_update(aws, cluster, started.update, deadline).await,
            Err(error) => Err(error),
        };
        await_deletion(aws, reply, deadline, || {
            aws.find_identity_provider(cluster, name)
        })
        .await
    }
}

#[async_trait]
impl AsyncCreate for IdentityProvider {
    fn planned_id(&self, planned: &Value) -> Option<String> {
        cluster_child::planned_id(planned, &format!("oidc.{NAME}"))
    }

    async fn await_creation(
        &self,
        call: &mut Call<'_>,
        id: &str,
        planned: &Value,
    ) -> Result<Value> {
        let (aws, (cluster, name)) = (&call.aws, names(id));
        let config = aws
            .until_active(CREATE.start(planned), || {
                aws.find_identity_provider(cluster, name)
            })
            .await?;
        Ok(attributes(&config, planned))
    }
}
