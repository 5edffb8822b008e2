//! The lifecycle that every resource shares.

use std::sync::atomic::Ordering;

use tfplugin::{Block, Change, Diagnostic, Diagnostics, Instance, Planned, Value};

use super::context::{Call, Plan};
use super::failure::{Failure, Result};
use super::private_state::PrivateState;
use super::resource::Resource;
use super::{async_create, name_reuse, null_keys};
use crate::attributes::text;
use crate::config::Configured;
use crate::tags;

/// Messages name an object by the first of these attributes that it has.
const NAMING_ATTRIBUTES: [&str; 9] = [
    "node_group_name",
    "fargate_profile_name",
    "addon_name",
    "service_account",
    "oidc.identity_provider_config_name",
    "cluster_name",
    "security_group_id",
    "name",
    "id",
];

pub fn name_of(object: &Value) -> Option<&str> {
    NAMING_ATTRIBUTES
        .iter()
        .find_map(|path| object.at(path).as_str())
}

/// One resource type under a configured provider.
pub struct Driver<'a> {
    pub resource: &'a dyn Resource,
    pub block: &'a Block,
    pub provider: &'a Configured,
}

impl Configured {
    /// Prepares a call in the object's own region, or else in the provider's.
    pub async fn call<'d>(
        &self,
        object: &Value,
        diagnostics: &'d mut Diagnostics,
    ) -> Result<Call<'d>> {
        let session = self.session()?;
        let aws = session
            .in_region(object.get("region").as_str().unwrap_or(session.region()))
            .await?;
        Ok(Call {
            aws,
            default_tags: self.tags.defaults(),
            diagnostics,
            created_id: None,
        })
    }
}

/// A destroy starts with an ordinary plan, which the provider cannot tell from any other.
fn with_destroy_hint(failure: Failure) -> Failure {
    let Failure::Diagnostic(mut refusal) = failure else {
        return failure;
    };
    refusal.detail += "\n\nIf this error blocks a destroy, run the destroy with -refresh=false.";
    refusal.into()
}

impl Driver<'_> {
    pub fn diagnostic(&self, failure: Failure, verb: &str, object: &Value) -> Diagnostic {
        let name = name_of(object)
            .map(|name| format!(" {name:?}"))
            .unwrap_or_default();
        failure.into_diagnostic(format!("Cannot {verb} {}{name}", self.resource.noun()))
    }

    /// Turns what a resource read from AWS into state. `stored` supplies what AWS does not report.
    fn state_from(&self, stored: &Value, mut live: Value) -> Value {
        live.put(
            "region",
            if stored.get("region").is_null() {
                self.provider.region()
            } else {
                stored.get("region").clone()
            },
        );
        self.provider.tags.split(stored, &mut live);
        let mut state = self.block.complete(&live);
        self.block.copy_unreported(stored, &mut state);
        state
    }

    pub async fn read(&self, stored: &Value, diagnostics: &mut Diagnostics) -> Result<Value> {
        let mut call = self.provider.call(stored, diagnostics).await?;
        let live = self.resource.read(&mut call, stored).await?;
        let live = live.filter(|live| !name_reuse::is_name_reused(self.resource, stored, live));
        Ok(live.map_or(Value::Null, |live| self.state_from(stored, live)))
    }

    pub async fn plan(&self, change: &Change, diagnostics: &mut Diagnostics) -> Result<Planned> {
        let (prior, config) = (&change.prior.state, &change.config);
        let mut planned = self.block.plan(prior, config);
        if config.get("region").is_null() {
            planned.put("region", self.provider.region());
        }
        self.provider.tags.plan(&mut planned);
        // An apply plans again, and must then keep the keys that its plan showed.
        let kept: Vec<&str> = if self.provider.has_refreshed.load(Ordering::Relaxed) {
            null_keys::keep_stored(self.block, prior, &mut planned)
        } else {
            Vec::new()
        };
        let aws = match (self.provider.session(), planned.get("region").as_str()) {
            (Ok(session), Some(region)) => Some(session.in_region(region).await?),
            _ => None,
        };
        let mut plan = Plan {
            replace: if prior.is_null() {
                Vec::new()
            } else {
                self.block.replacements(prior, &planned)
            },
            is_replacement: prior.is_null() && !change.prior.private.is_empty(),
            private: PrivateState::from_bytes(&change.prior.private),
            prior,
            config,
            planned,
            aws,
            diagnostics,
        };
        self.resource
            .plan(&mut plan)
            .await
            .map_err(with_destroy_hint)?;
        if let Some(async_resource) = self.resource.as_async_create() {
            async_create::plan(async_resource, &mut plan);
        }
        if plan.planned != *prior {
            for name in kept {
                plan.planned.put(name, config.get(name));
            }
        }
        let replace = plan
            .replace
            .iter()
            .map(|path| path.as_str().into())
            .collect();
        Ok(Planned {
            instance: Instance {
                state: plan.planned,
                private: plan.private.to_bytes(),
            },
            replace,
        })
    }

    /// Gives only warnings, because an error here would block the destroy.
    pub async fn plan_destroy(&self, prior: &Value, diagnostics: &mut Diagnostics) {
        let Ok(mut call) = self.provider.call(prior, diagnostics).await else {
            return;
        };
        if let Err(failure) = self.resource.plan_destroy(&mut call, prior).await {
            let error = self.diagnostic(failure, "preview the removal of", prior);
            diagnostics.push(Diagnostic::warning(error.summary, error.detail));
        }
    }

    /// Returns what exists afterwards, even if the operation failed.
    pub async fn apply(
        &self,
        stored: Instance,
        planned: &Value,
        diagnostics: &mut Diagnostics,
    ) -> Instance {
        let Instance {
            state: prior,
            private,
        } = stored;
        let prior = &prior;
        let (verb, object) = match (prior.is_null(), planned.is_null()) {
            (true, _) => ("create", planned),
            (_, true) => ("delete", prior),
            _ => ("update", prior),
        };
        let (outcome, created_id) = match self.provider.call(object, diagnostics).await {
            Ok(mut call) => (
                self.change(&mut call, prior, planned).await,
                call.created_id,
            ),
            Err(failure) => (Err(failure), None),
        };
        let failure = match outcome {
            Ok(state) => return Instance { state, private },
            Err(failure) => failure,
        };
        let was_interrupted = created_id.is_some()
            && self.resource.as_async_create().is_some()
            && matches!(failure, Failure::Aws(aws::Error::Stopped));
        let mut last_known = prior.clone();
        if let Some(id) = created_id {
            last_known = planned.resolved_by(&Value::Null);
            last_known.put("id", id);
            if let Some(async_resource) = self.resource.as_async_create() {
                async_resource.mark_unfinished(&mut last_known);
            }
        }
        if was_interrupted {
            let summary = format!(
                "Interrupted while EKS was creating {} {:?}",
                self.resource.noun(),
                text(&last_known, "id")
            );
            diagnostics.push(Diagnostic::warning(
                summary,
                "The resource is saved in the state. The next apply waits for EKS to finish creating it.",
            ));
            let state = planned.resolved_by(&self.reread(last_known, diagnostics).await);
            return async_create::mark_interrupted(Instance { state, private });
        }
        diagnostics.push(self.diagnostic(failure, verb, object));
        Instance {
            state: self.reread(last_known, &mut Diagnostics::default()).await,
            private,
        }
    }

    /// Reads the object after an operation that did not finish. If the read fails, or finds nothing
    /// because it lags, `last_known` is kept.
    async fn reread(&self, last_known: Value, diagnostics: &mut Diagnostics) -> Value {
        if last_known.is_null() {
            return last_known;
        }
        self.read(&last_known, diagnostics)
            .await
            .ok()
            .filter(|state| !state.is_null())
            .unwrap_or(last_known)
    }

    async fn change(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result<Value> {
        call.aws.check_not_stopped()?;
        if planned.is_null() {
            return name_reuse::delete(self.resource, call, prior)
                .await
                .map(|()| Value::Null);
        }
        let live = if prior.is_null() {
            name_reuse::create(self.resource, call, planned).await?
        } else {
            if let Some(async_resource) = self.resource.as_async_create()
                && async_create::is_being_created(prior)
            {
                async_resource
                    .await_creation(call, text(prior, "id"), planned)
                    .await?;
            }
            let (set, remove) = tags::changes(prior.get("tags_all"), planned.get("tags_all"));
            if !set.is_empty() || !remove.is_empty() {
                self.resource.retag(&call.aws, prior, &set, &remove).await?;
            }
            self.resource.update(call, prior, planned).await?
        };
        // AWS's reads lag its writes, so the read fills in only the values that the plan left
        // unknown.
        Ok(planned.resolved_by(&self.state_from(planned, live)))
    }
}
