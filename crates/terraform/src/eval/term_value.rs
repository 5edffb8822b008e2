//! Converts between terms and the values of a plan.

use std::sync::Arc;

use super::term::Term;
use crate::value::{Symbol, Value};

impl Term {
    /// `at` is the attribute that has this value. Each computed part becomes a symbol with a path below it.
    pub fn from_value(value: &Value, at: &Symbol) -> Self {
        let below = |step: String| Symbol {
            address: at.address.clone(),
            path: format!("{}{step}", at.path),
        };
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(*number),
            Value::String(text) => Self::String(text.clone()),
            Value::List(items) => {
                let item = |(index, item)| Self::from_value(item, &below(format!("[{index}]")));
                Self::sequence(items.iter().enumerate().map(item), |items| {
                    // A constant has no address, and is never a set.
                    if at.address.is_empty() {
                        Self::List(items)
                    } else {
                        Self::planned_list(items, at.path.rsplit('.').next().unwrap_or_default())
                    }
                })
            }
            Value::Map(map) => {
                let field = |(key, value): (&String, _)| {
                    (
                        key.clone(),
                        Self::from_value(value, &below(format!(".{key}"))),
                    )
                };
                Self::object(map.iter().map(field), Vec::new())
            }
            Value::Sensitive(_) => Self::from_value(value.revealed(), at).to_sensitive(),
            Value::Symbol(symbol) => Self::Symbol(symbol.clone()),
            Value::Partial(partial) => Self::Partial(partial.clone()),
            Value::Computed => Self::Symbol(Arc::new(at.clone())),
            Value::Unknown(reason) => Self::Unknown(reason.clone()),
        }
    }

    /// For a value that is no attribute of a resource, and so has no computed part.
    pub fn constant(value: &Value) -> Self {
        Self::from_value(
            value,
            &Symbol {
                address: String::new(),
                path: String::new(),
            },
        )
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(number) => Value::Number(*number),
            Self::String(text) => Value::String(text.clone()),
            Self::List(items) | Self::Set(items) => Value::list(items.iter().map(Self::to_value)),
            Self::PartialList(items, reason) => Value::list(
                items
                    .iter()
                    .map(Self::to_value)
                    .chain([Value::Unknown(reason.clone())]),
            ),
            Self::Object(object) => Value::map(
                object
                    .fields
                    .iter()
                    .map(|(key, field)| (key.clone(), field.to_value())),
            ),
            Self::Sensitive(secret) => Value::Sensitive(secret.clone()),
            Self::Symbol(symbol) => Value::Symbol(symbol.clone()),
            Self::Partial(partial) => Value::Partial(partial.clone()),
            Self::PartialObject(..) => Value::Unknown(self.why_unknown().unwrap_or_default()),
            Self::Unknown(reason) => Value::Unknown(reason.clone()),
            Self::Instance(_) | Self::Module(_) => {
                Value::unknown("the value is a whole resource or module")
            }
        }
    }
}
