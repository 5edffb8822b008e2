//! The list of everything that the provider offers, and the routing of each call to one of them.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use aws::{CancellationToken, Session, SharedHttpConnector};
use tfplugin::{
    Applied, Block, Change, Diagnostic, Diagnostics, Instance, Planned, Provider, ProviderSchema,
    Value,
};
use tracing::{Instrument, Span};

use crate::config::{self, Configured};
use crate::lifecycle::{DataSource, Driver, Resource, Result, async_create, name_of};
use crate::resources::{
    Addon, AddonVersion, Cluster, ClusterAuth, ClusterLookup, FargateProfile, IdentityProvider,
    NodeGroup, NodeGroupLookup, PodIdentity, SecurityGroup,
};
use crate::sets::access::{Access, AccessListing};
use crate::sets::rules::Rules;
use crate::{attributes, check_keys, tags};

pub struct Eksward {
    schema: ProviderSchema,
    resources: Vec<Box<dyn Resource>>,
    data_sources: Vec<Box<dyn DataSource>>,
    ephemerals: Vec<Box<dyn DataSource>>,
    configured: OnceLock<Configured>,
    http_client: Option<SharedHttpConnector>,
    stop: CancellationToken,
}

impl Default for Eksward {
    fn default() -> Self {
        let shared_access = Arc::default();
        let resources: Vec<Box<dyn Resource>> = vec![
            Box::new(Cluster(Arc::clone(&shared_access))),
            Box::new(Access(Arc::clone(&shared_access))),
            Box::new(NodeGroup::default()),
            Box::new(FargateProfile::default()),
            Box::new(Addon),
            Box::new(PodIdentity),
            Box::new(IdentityProvider),
            Box::new(SecurityGroup),
            Box::new(Rules::default()),
        ];
        let data_sources: Vec<Box<dyn DataSource>> = vec![
            Box::new(AccessListing),
            Box::new(AddonVersion),
            Box::new(ClusterLookup(Cluster(shared_access))),
            Box::new(NodeGroupLookup),
        ];
        let ephemerals: Vec<Box<dyn DataSource>> = vec![Box::new(ClusterAuth)];
        let schemas = |sources: &[Box<dyn DataSource>]| {
            sources
                .iter()
                .map(|source| (source.name(), source.schema()))
                .collect()
        };
        let schema = ProviderSchema {
            config: config::schema(),
            resources: resources
                .iter()
                .map(|resource| (resource.name(), resource.schema()))
                .collect(),
            data_sources: schemas(&data_sources),
            ephemerals: schemas(&ephemerals),
            functions: [("check_keys", check_keys::function())].into(),
        };
        Self {
            schema,
            resources,
            data_sources,
            ephemerals,
            configured: OnceLock::new(),
            http_client: None,
            stop: CancellationToken::new(),
        }
    }
}

impl Eksward {
    /// Sends every call to AWS through `client`, so that tests can run without a network.
    pub fn with_http_client(client: SharedHttpConnector) -> Self {
        Self {
            http_client: Some(client),
            ..Self::default()
        }
    }

    /// A provider that is already configured, for a command that reads objects as a plan would.
    pub fn with_session(session: Session) -> Self {
        Self {
            configured: Configured::with_session(session).into(),
            ..Self::default()
        }
    }

    fn find(&self, name: &str) -> Option<(&dyn Resource, &Block)> {
        let resource = self
            .resources
            .iter()
            .find(|resource| resource.name() == name)?;
        Some((resource.as_ref(), &self.schema.resources.get(name)?.block))
    }

    fn driver(&self, name: &str, diagnostics: &mut Diagnostics) -> Option<Driver<'_>> {
        let driver = self.find(name).zip(self.configured.get());
        let driver = driver.map(|((resource, block), provider)| Driver {
            resource,
            block,
            provider,
        });
        diagnostics.record(driver.ok_or_else(not_configured))
    }

    /// Runs an operation that writes nothing, so an interrupt may end it anywhere.
    async fn until_stopped<T>(
        &self,
        span: Span,
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let outcome = self.stop.run_until_cancelled(read.instrument(span)).await;
        outcome.unwrap_or_else(|| Err(aws::Error::Stopped.into()))
    }

    /// Reads a data source or an ephemeral resource. Returns null after recording a failure.
    async fn look_up(
        &self,
        sources: &[Box<dyn DataSource>],
        name: &str,
        config: Value,
        diagnostics: &mut Diagnostics,
    ) -> Value {
        let read = async {
            let source = sources.iter().find(|source| source.name() == name);
            let (source, provider) = source
                .zip(self.configured.get())
                .ok_or_else(not_configured)?;
            let mut call = provider.call(&config, diagnostics).await?;
            let mut state = source.read(&mut call, &config).await?;
            state.put("region", call.aws.region());
            provider.tags.hide_ignored(&mut state);
            Ok(state)
        };
        let state: Result<Value> = self.until_stopped(span("read", name, &config), read).await;
        diagnostics
            .record(state.map_err(|failure| failure.into_diagnostic(format!("Cannot read {name}"))))
            .unwrap_or_default()
    }
}

/// Resources are worked on in parallel, so each line of the log says which one it is about. The protocol
/// does not tell a provider a resource's address.
fn span(operation: &str, resource_type: &str, object: &Value) -> Span {
    tracing::info_span!(
        "resource",
        operation,
        tf_resource_type = resource_type,
        name = name_of(object)
    )
}

fn not_configured() -> Diagnostic {
    Diagnostic::error(
        "The provider is not configured",
        "Fix the errors in the provider block.",
    )
}

#[async_trait]
impl Provider for Eksward {
    fn schema(&self) -> &ProviderSchema {
        &self.schema
    }

    fn validate_config(&self, config: &Value, diagnostics: &mut Diagnostics) {
        self.schema.config.validate(config, diagnostics);
        config::validate(config, diagnostics);
    }

    async fn configure(&self, config: Value, diagnostics: &mut Diagnostics) {
        self.validate_config(&config, diagnostics);
        if !diagnostics.has_errors()
            && let Some(configured) = diagnostics
                .record(Configured::new(&config, self.http_client.clone(), self.stop.clone()).await)
        {
            self.configured.get_or_init(|| configured);
        }
    }

    fn validate(&self, name: &str, config: &Value, diagnostics: &mut Diagnostics) {
        if let Some((resource, block)) = self.find(name) {
            block.validate(config, diagnostics);
            tags::validate(config, "tags", diagnostics);
            resource.validate(config, diagnostics);
        }
    }

    fn accepts_move(&self, name: &str, source_type: &str, diagnostics: &mut Diagnostics) -> bool {
        let detail = match self
            .find(name)
            .and_then(|(resource, _)| resource.moves_from())
        {
            Some(moves_from) if moves_from == source_type => return true,
            Some(moves_from) => {
                format!(
                    "Only an {moves_from} can be moved to an {name}. Correct the `moved` block."
                )
            }
            None => format!(
                "{name} does not support moves from other resource types. Use a `removed` block \
                 to take the old resource out of the state without destroying it, and set \
                 `adopt_existing = true` on the new resource."
            ),
        };
        diagnostics.push(Diagnostic::error(
            format!("Cannot move {source_type} to {name}"),
            detail,
        ));
        false
    }

    async fn read(&self, name: &str, stored: Instance, diagnostics: &mut Diagnostics) -> Instance {
        let Some(driver) = self.driver(name, diagnostics) else {
            return stored;
        };
        driver.provider.has_refreshed.store(true, Ordering::Relaxed);
        let read = driver.read(&stored.state, diagnostics);
        let fresh = self
            .until_stopped(span("read", name, &stored.state), read)
            .await;
        match diagnostics
            .record(fresh.map_err(|failure| driver.diagnostic(failure, "read", &stored.state)))
        {
            Some(state) => async_create::unmark_if_active(Instance { state, ..stored }),
            None => stored,
        }
    }

    async fn plan(&self, name: &str, change: Change, diagnostics: &mut Diagnostics) -> Planned {
        let Some(driver) = self.driver(name, diagnostics) else {
            return Planned::default();
        };
        if change.config.is_null() {
            driver
                .plan_destroy(&change.prior.state, diagnostics)
                .instrument(span("plan", name, &change.prior.state))
                .await;
            return Planned {
                instance: Instance {
                    state: Value::Null,
                    ..change.prior
                },
                replace: Vec::new(),
            };
        }
        let plan = driver.plan(&change, diagnostics);
        let planned = self
            .until_stopped(span("plan", name, &change.config), plan)
            .await;
        diagnostics
            .record(planned.map_err(|failure| driver.diagnostic(failure, "plan", &change.config)))
            .unwrap_or_default()
    }

    async fn apply(
        &self,
        name: &str,
        change: Change,
        planned: Value,
        diagnostics: &mut Diagnostics,
    ) -> Applied {
        let Some(driver) = self.driver(name, diagnostics) else {
            return change.prior;
        };
        let object: &Value = if change.prior.state.is_null() {
            &planned
        } else {
            &change.prior.state
        };
        let span = span("apply", name, object);
        let apply = driver.apply(change.prior, &planned, diagnostics);
        async_create::unmark_if_active(apply.instrument(span).await)
    }

    fn import(&self, name: &str, id: &str, diagnostics: &mut Diagnostics) -> Option<Value> {
        let (resource, _) = self.find(name)?;
        let (id, region) = id
            .rsplit_once('@')
            .map_or((id, None), |(id, region)| (id, Some(region)));
        let identified = match region.map(attributes::check_region) {
            Some(Err(problem)) => Err(problem),
            _ => resource
                .identify(id)
                .map_err(|form| format!("{id:?} is not {form}. Add @REGION for another region.")),
        };
        let mut state = diagnostics
            .record(identified.map_err(|detail| Diagnostic::error("Invalid import id", detail)))?;
        state.put("id", id);
        state.put("region", region);
        Some(state)
    }

    async fn read_data(&self, name: &str, config: Value, diagnostics: &mut Diagnostics) -> Value {
        self.look_up(&self.data_sources, name, config, diagnostics)
            .await
    }

    async fn open_ephemeral(
        &self,
        name: &str,
        config: Value,
        diagnostics: &mut Diagnostics,
    ) -> Value {
        self.look_up(&self.ephemerals, name, config, diagnostics)
            .await
    }

    fn stop(&self) {
        self.stop.cancel();
    }
}
