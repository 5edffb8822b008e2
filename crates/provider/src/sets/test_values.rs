//! Values for the parsers' tests.

use serde_json::Value as Json;
use tfplugin::Value;

/// The string "?" stands for an unknown value.
pub fn value(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => Value::Number(tfplugin::Number::Decimal(number.to_string())),
        Json::String(text) if text == "?" => Value::Unknown,
        Json::String(text) => text.into(),
        Json::Array(items) => Value::list(items.iter().map(value)),
        Json::Object(entries) => Value::map(entries.iter().map(|(key, item)| (key, value(item)))),
    }
}
