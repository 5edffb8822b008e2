//! What `tofu apply` does with a provider: one process refreshes and plans, and a second plans again and applies.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::SharedHttpConnector;
use eksward_provider::Eksward;
use serde_json::{Value as Json, json};
use tfplugin::{Change, Diagnostics, Instance, Provider, Severity, Value};
use tokio::task::JoinSet;

use crate::wire::{Ending, Wire};
use crate::world::role;

/// The arguments of each resource, by address.
pub type Config = BTreeMap<&'static str, Json>;
type Errors = Vec<String>;

/// This warning says that the run did not do all that it was to do, so it counts as an error here.
const UNFINISHED: &str = "tagging did not finish";

/// The order in which `depends_on` makes the engine apply the changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Parallel,
    Forwards,
    Backwards,
    /// Each set is in a state of its own, with its own processes, and all run at about the same time.
    Racing,
}

#[derive(Clone)]
pub struct Engine {
    resource: &'static str,
    /// The provider can renew expired credentials only when it assumes a role.
    pub assumes_role: bool,
    state: Arc<Mutex<BTreeMap<&'static str, Instance>>>,
}

pub struct Planned {
    pub address: &'static str,
    change: Change,
}

fn value(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => Value::Number(tfplugin::Number::Integer(number.as_i64().unwrap())),
        Json::String(text) => text.into(),
        Json::Array(items) => Value::list(items.iter().map(value)),
        Json::Object(entries) => Value::map(entries.iter().map(|(key, item)| (key, value(item)))),
    }
}

fn errors_of(diagnostics: &mut Diagnostics) -> Result<(), Errors> {
    let errors = std::mem::take(diagnostics)
        .into_iter()
        .filter(|it| it.severity == Severity::Error || it.summary.contains(UNFINISHED));
    let errors: Errors = errors
        .map(|it| format!("{}: {}", it.summary, it.detail))
        .collect();
    if errors.is_empty() {
        Ok(())
    } else {
        Err(errors)
    }
}

/// Waits for every task, as Terraform and OpenTofu do. A kill ends the wait, and Ctrl-C stops the
/// providers.
async fn finish<T: 'static>(
    mut tasks: JoinSet<Result<T, Errors>>,
    providers: &[Arc<Eksward>],
    wire: &Wire,
) -> Result<Vec<T>, Errors> {
    let (mut done, mut errors) = (Vec::new(), Errors::new());
    loop {
        tokio::select! {
            biased;
            () = wire.cut_off.notified() => match wire.record().ended {
                Some(Ending::Kill) => return Err(vec!["Killed".to_owned()]),
                _ => providers.iter().for_each(|provider| provider.stop()),
            },
            next = tasks.join_next() => match next.map(Result::unwrap) {
                Some(Ok(outcome)) => done.push(outcome),
                Some(Err(more)) => errors.extend(more),
                None if errors.is_empty() => return Ok(done),
                None => return Err(errors),
            },
        }
    }
}

impl Engine {
    pub fn new(resource: &'static str) -> Self {
        Self {
            resource,
            assumes_role: false,
            state: Arc::default(),
        }
    }

    async fn start(&self, wire: &Wire) -> Arc<Eksward> {
        const URL: &str = "http://127.0.0.1";
        let provider = Eksward::with_http_client(SharedHttpConnector::new(wire.clone()));
        let config = json!({
            "region": "us-east-1", "access_key": "sandbox", "secret_key": "sandbox",
            "use_fips_endpoint": false, "use_dualstack_endpoint": false,
            "endpoints": [{"ec2": URL, "eks": URL, "iam": URL, "sts": URL}],
            "assume_role": Vec::from_iter(self.assumes_role.then(|| json!({"role_arn": role("admin")}))),
        });
        let mut diagnostics = Diagnostics::default();
        provider
            .configure(
                provider.schema().config.complete(&value(&config)),
                &mut diagnostics,
            )
            .await;
        errors_of(&mut diagnostics).unwrap();
        Arc::new(provider)
    }

    pub fn has(&self, address: &str) -> bool {
        self.state.lock().unwrap().contains_key(address)
    }

    /// Each resource that is in the configuration or in the state.
    fn resources(&self, config: &Config, provider: &Eksward) -> Vec<Planned> {
        let state = self.state.lock().unwrap();
        let block = &provider.schema().resources[self.resource].block;
        let resource = |address| Planned {
            address,
            change: Change {
                prior: state.get(address).cloned().unwrap_or_default(),
                config: config
                    .get(address)
                    .map_or(Value::Null, |config| block.complete(&value(config))),
            },
        };
        let addresses = BTreeSet::from_iter(config.keys().chain(state.keys()).copied());
        addresses.into_iter().map(resource).collect()
    }

    /// Refreshes and plans. Returns the resources that have a change to apply.
    pub async fn plan(&self, config: &Config, wire: &Wire) -> Result<Vec<Planned>, Errors> {
        let provider = self.start(wire).await;
        let mut tasks = JoinSet::new();
        for resource in self.resources(config, &provider) {
            tasks.spawn(refresh_and_plan(
                Arc::clone(&provider),
                self.resource,
                resource,
            ));
        }
        let mut planned = finish(tasks, &[provider], wire).await?;
        planned
            .iter()
            .for_each(|(it, _)| self.save(it.address, it.change.prior.clone()));
        planned.sort_by_key(|(it, _)| it.address);
        Ok(planned
            .into_iter()
            .filter(|(_, differs)| *differs)
            .map(|(it, _)| it)
            .collect())
    }

    pub async fn apply(&self, config: &Config, order: Order, wire: &Wire) -> Result<(), Errors> {
        if order == Order::Racing {
            return self.race(config, wire).await;
        }
        let planned = self.plan(config, wire).await?;
        if wire.record().ended.is_some() {
            return Err(vec!["Interrupted".to_owned()]);
        }
        let waves: Vec<Vec<Planned>> = match order {
            Order::Parallel | Order::Racing => vec![planned],
            Order::Forwards => planned.into_iter().map(|it| vec![it]).collect(),
            Order::Backwards => planned.into_iter().rev().map(|it| vec![it]).collect(),
        };
        let provider = self.start(wire).await;
        for wave in waves {
            let tasks = wave
                .into_iter()
                .map(|it| self.clone().apply_one(Arc::clone(&provider), it))
                .collect();
            finish(tasks, &[Arc::clone(&provider)], wire).await?;
        }
        Ok(())
    }

    async fn race(&self, config: &Config, wire: &Wire) -> Result<(), Errors> {
        let (mut tasks, mut providers) = (JoinSet::new(), Vec::new());
        for resource in self.resources(config, &*self.start(wire).await) {
            let (planner, applier) = (self.start(wire).await, self.start(wire).await);
            providers.extend([Arc::clone(&planner), Arc::clone(&applier)]);
            let engine = self.clone();
            let longest_delay = fastrand::choice([1, 100, 2_000, 8_000]).unwrap();
            tasks.spawn(async move {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(..longest_delay))).await;
                let (it, differs) = refresh_and_plan(planner, engine.resource, resource).await?;
                engine.save(it.address, it.change.prior.clone());
                if differs {
                    engine.apply_one(applier, it).await?;
                }
                Ok(())
            });
        }
        finish(tasks, &providers, wire).await.map(drop)
    }

    /// Imports each resource of the configuration that the state lacks.
    pub async fn import_missing(&self, config: &Config, wire: &Wire) {
        let provider = self.start(wire).await;
        let block = &provider.schema().resources[self.resource].block;
        for (address, config) in config.iter().filter(|(address, _)| !self.has(address)) {
            let id = config["security_group_id"]
                .as_str()
                .or(config["cluster_name"].as_str());
            let state = provider.import(self.resource, id.unwrap(), &mut Diagnostics::default());
            let imported = Instance {
                state: block.complete(&state.unwrap()),
                private: Vec::new(),
            };
            self.save(address, imported);
        }
    }

    async fn apply_one(
        self,
        provider: Arc<Eksward>,
        Planned {
            address,
            mut change,
        }: Planned,
    ) -> Result<(), Errors> {
        let (mut diagnostics, mut planned) = (Diagnostics::default(), Instance::default());
        if !change.config.is_null() {
            planned = provider
                .plan(self.resource, change.clone(), &mut diagnostics)
                .await
                .instance;
            errors_of(&mut diagnostics)?;
        }
        let creates = change.prior.state.is_null();
        change.prior.private = planned.private;
        let applied = provider
            .apply(self.resource, change, planned.state, &mut diagnostics)
            .await;
        assert!(
            applied.state.is_wholly_known(),
            "the state holds an unknown value: {}",
            applied.state
        );
        assert!(
            !(creates && diagnostics.has_errors()) || applied.state.is_null(),
            "the set would be tainted"
        );
        self.save(address, applied);
        errors_of(&mut diagnostics)
    }

    fn save(&self, address: &'static str, instance: Instance) {
        let mut state = self.state.lock().unwrap();
        state.insert(address, instance);
        state.retain(|_, instance| !instance.state.is_null());
    }
}

/// Returns the resource with its refreshed state, and whether its plan differs from that state.
async fn refresh_and_plan(
    provider: Arc<Eksward>,
    resource: &str,
    mut it: Planned,
) -> Result<(Planned, bool), Errors> {
    let mut diagnostics = Diagnostics::default();
    if !it.change.config.is_null() {
        provider.validate(resource, &it.change.config, &mut diagnostics);
    }
    if !it.change.prior.state.is_null() {
        it.change.prior = provider
            .read(resource, it.change.prior, &mut diagnostics)
            .await;
    }
    errors_of(&mut diagnostics)?;
    if it.change.config.is_null() && it.change.prior.state.is_null() {
        return Ok((it, false));
    }
    let planned = provider
        .plan(resource, it.change.clone(), &mut diagnostics)
        .await;
    errors_of(&mut diagnostics)?;
    assert!(planned.replace.is_empty(), "the set would be replaced");
    let differs = planned.instance.state != it.change.prior.state;
    Ok((it, differs))
}
