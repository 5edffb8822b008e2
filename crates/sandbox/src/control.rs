//! The control API under `/_sandbox/`: inspection, settings and injected failures.

use std::num::NonZeroUsize;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::eks::Failure;
use crate::error::{ApiError, Envelope, Result};
use crate::server::World;

pub struct Settings {
    pub operation_time: Duration,
    pub page_size: usize,
    pub rule_quota: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { operation_time: Duration::from_millis(150), page_size: usize::MAX, rule_quota: 60 }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsChange {
    operation_millis: Option<u64>,
    page_size: Option<NonZeroUsize>,
    rule_quota: Option<usize>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    operation: String,
    #[serde(default)]
    skip: u64,
    #[serde(default = "once")]
    times: u64,
    #[serde(default = "bad_request")]
    status: u16,
    code: String,
    #[serde(default = "injected")]
    message: String,
    #[serde(default)]
    pub after_effect: bool,
}

fn once() -> u64 {
    1
}

fn bad_request() -> u16 {
    400
}

fn injected() -> String {
    "Injected by the sandbox.".to_owned()
}

impl Fault {
    pub fn error(self) -> ApiError {
        ApiError::new(self.code, self.message).with_status(self.status)
    }
}

#[derive(Default)]
pub struct Faults(Vec<Fault>);

impl Faults {
    /// Counts one call. Faults on the same operation take their turns in the order they were added.
    pub fn take(&mut self, operation: &str) -> Option<Fault> {
        let fault = self.0.iter_mut().find(|fault| fault.operation == operation && fault.times > 0)?;
        if fault.skip > 0 {
            fault.skip -= 1;
            return None;
        }
        fault.times -= 1;
        Some(fault.clone())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BackgroundUpdate {
    cluster: String,
    millis: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FailNext {
    operation: String,
    code: String,
    #[serde(default = "injected")]
    message: String,
}

pub fn answer(world: &mut World, method: &str, path: &str, body: &[u8]) -> Response {
    match run(world, method, path, body) {
        Ok(answer) => axum::Json(answer).into_response(),
        Err(error) => error.respond(Envelope::Json),
    }
}

fn run(world: &mut World, method: &str, path: &str, body: &[u8]) -> Result<Value> {
    match (method, path) {
        ("GET", "state") => return Ok(Value::from_iter(world.eks.state().into_iter().chain(world.ec2.state()))),
        ("GET", "requests") => return Ok(json!(world.requests)),
        ("DELETE", "requests") => world.requests.clear(),
        ("POST", "faults") => {
            let fault: Fault = parse(body)?;
            if !(400..600).contains(&fault.status) {
                return Err(bad_control_request("status must be from 400 to 599"));
            }
            world.faults.0.push(fault);
        }
        ("DELETE", "faults") => world.faults.0.clear(),
        ("POST", "settings") => {
            let (change, settings) = (parse::<SettingsChange>(body)?, &mut world.settings);
            settings.operation_time = change.operation_millis.map_or(settings.operation_time, Duration::from_millis);
            settings.page_size = change.page_size.map_or(settings.page_size, NonZeroUsize::get);
            settings.rule_quota = change.rule_quota.unwrap_or(settings.rule_quota);
        }
        ("POST", "background-update") => {
            let update: BackgroundUpdate = parse(body)?;
            let duration = update.millis.map_or(world.settings.operation_time, Duration::from_millis);
            return world.eks.start_platform_update(&update.cluster, duration);
        }
        ("POST", "fail-next") => {
            let FailNext { operation, code, message } = parse(body)?;
            world.eks.fail_next(&operation, Failure { code, message }).map_err(bad_control_request)?;
        }
        _ => return Err(bad_control_request(format!("there is no {method} /_sandbox/{path}")).with_status(404)),
    }
    Ok(json!({}))
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| bad_control_request(error.to_string()))
}

fn bad_control_request(message: impl Into<String>) -> ApiError {
    ApiError::new("BadControlRequest", message)
}
