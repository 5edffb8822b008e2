//! The `timeouts` block.

use std::time::Duration;

use aws::Deadline;
use tfplugin::{Attribute, Block, Nested, Nesting, Type, Value};

/// One attribute of the block. Make it with `timeout!`, which keeps the description and the default
/// in step.
#[derive(Clone, Copy)]
pub struct Timeout {
    pub operation: &'static str,
    pub default_minutes: u64,
    pub description: &'static str,
}

macro_rules! timeout {
    ($operation:literal, $minutes:literal) => {
        $crate::timeouts::Timeout {
            operation: $operation,
            default_minutes: $minutes,
            description: concat!("How long to wait. Default `", $minutes, "m`."),
        }
    };
}
pub(crate) use timeout;

impl Timeout {
    pub fn is_set(self, object: &Value) -> bool {
        object.get("timeouts").get(self.operation).is_given()
    }

    pub fn start(self, object: &Value) -> Deadline {
        let given = object
            .get("timeouts")
            .get(self.operation)
            .as_str()
            .and_then(parse_duration);
        Deadline::after(given.unwrap_or(Duration::from_secs(self.default_minutes * 60)))
    }
}

pub fn block(timeouts: &[Timeout]) -> Nested {
    let attributes = timeouts.iter().map(|timeout| {
        Attribute::optional(timeout.operation, Type::String, timeout.description)
            .checked(check_duration)
    });
    Nested::new(
        "timeouts",
        Nesting::Single,
        Block::new(
            "How long to wait for AWS, such as `45m` or `1h30m`.",
            attributes,
        ),
    )
}

pub fn parse_duration(text: &str) -> Option<Duration> {
    text.parse::<jiff::SignedDuration>().ok()?.try_into().ok()
}

pub fn check_duration(text: &str) -> Result<(), String> {
    let problem =
        || format!("{text:?} is not a duration. Use a form such as \"90s\", \"45m\" or \"1h30m\".");
    parse_duration(text).map(drop).ok_or_else(problem)
}
