//! Terraform's values. Null, unknown and known stay distinct at every depth.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::Type;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    /// Not known until apply.
    Unknown,
    Bool(bool),
    Number(Number),
    String(String),
    /// A list or a tuple.
    List(Vec<Value>),
    /// Sorted, so that equal sets compare equal. Build it with [`Value::set`].
    Set(Vec<Value>),
    /// A map or an object.
    Map(BTreeMap<String, Value>),
    /// The value of an attribute that takes any type, with the type that it came in.
    Dynamic(Type, Arc<Value>),
}

/// A number in the form that Terraform sent, so that it is sent back without rounding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Number {
    Integer(i64),
    FloatBits(u64),
    Decimal(String),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(f),
            Self::FloatBits(bits) => f64::from_bits(*bits).fmt(f),
            Self::Decimal(text) => f.write_str(text),
        }
    }
}

static NULL: Value = Value::Null;

impl Value {
    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn set<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        let mut items: Vec<Value> = items.into_iter().map(Into::into).collect();
        items.sort();
        items.dedup_by(|a, b| a == b && a.is_wholly_known());
        Self::Set(items)
    }

    pub fn map<K: Into<String>, T: Into<Value>>(entries: impl IntoIterator<Item = (K, T)>) -> Self {
        Self::Map(
            entries
                .into_iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        )
    }

    pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Self {
        Self::map(fields)
    }

    /// A list of one object, which is how a block that appears once is stored.
    pub fn block<const N: usize>(fields: [(&str, Value); N]) -> Self {
        Self::List(vec![Self::object(fields)])
    }

    /// The value without its dynamic wrapper.
    pub fn bare(&self) -> &Value {
        match self {
            Self::Dynamic(_, inner) => inner.bare(),
            other => other,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.bare(), Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.bare(), Self::Unknown)
    }

    pub fn is_wholly_known(&self) -> bool {
        match self.bare() {
            Self::Unknown => false,
            Self::List(items) | Self::Set(items) => items.iter().all(Self::is_wholly_known),
            Self::Map(entries) => entries.values().all(Self::is_wholly_known),
            _ => true,
        }
    }

    /// Whether the value is set: not null, not unknown, and not an empty collection.
    pub fn is_given(&self) -> bool {
        match self.bare() {
            Self::Null | Self::Unknown => false,
            Self::List(items) | Self::Set(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
            _ => true,
        }
    }

    /// One field of an object or map. A field of an unknown value is unknown, and a missing field
    /// is null.
    pub fn get(&self, name: &str) -> &Value {
        match self.bare() {
            Self::Map(entries) => entries.get(name).unwrap_or(&NULL),
            unknown @ Self::Unknown => unknown,
            _ => &NULL,
        }
    }

    /// The value at a dotted path, stepping into blocks that appear once.
    pub fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, name| match value {
            Self::List(items) => items.first().unwrap_or(&NULL).get(name),
            other => other.get(name),
        })
    }

    /// The value at a dotted path, if [`Self::is_given`] holds for it.
    pub fn given(&self, path: &str) -> Option<&Value> {
        Some(self.at(path)).filter(|value| value.is_given())
    }

    /// Stores a value at a dotted path. Nothing happens when a block on the way is absent or unknown.
    pub fn put(&mut self, path: &str, value: impl Into<Value>) {
        match (self, path.split_once('.')) {
            (Self::List(items), _) => {
                if let Some(first) = items.first_mut() {
                    first.put(path, value);
                }
            }
            (Self::Map(entries), None) => {
                entries.insert(path.to_owned(), value.into());
            }
            (Self::Map(entries), Some((name, rest))) => {
                if let Some(inner) = entries.get_mut(name) {
                    inner.put(rest, value);
                }
            }
            _ => {}
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.bare() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn to_text(&self) -> Option<String> {
        self.as_str().map(str::to_owned)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.bare() {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    pub fn as_i32(&self) -> Option<i32> {
        match self.bare() {
            Self::Number(Number::Integer(number)) => i32::try_from(*number).ok(),
            _ => None,
        }
    }

    /// The elements of a known list, tuple or set.
    pub fn as_items(&self) -> Option<&[Value]> {
        match self.bare() {
            Self::List(items) | Self::Set(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_entries(&self) -> Option<&BTreeMap<String, Value>> {
        match self.bare() {
            Self::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// A collection of strings, unless it is null or any part of it is unknown.
    pub fn to_strings(&self) -> Option<Vec<String>> {
        self.as_items()?
            .iter()
            .filter(|item| !item.is_null())
            .map(Self::to_text)
            .collect()
    }

    /// A map of strings without its null entries, unless it is null or any part of it is unknown.
    pub fn to_string_map<M: FromIterator<(String, String)>>(&self) -> Option<M> {
        let entries = self
            .as_entries()?
            .iter()
            .filter(|(_, value)| !value.is_null());
        entries
            .map(|(key, value)| Some((key.clone(), value.to_text()?)))
            .collect()
    }

    /// This value with each unknown part taken from `actual`, or null where that has none.
    pub fn resolved_by(&self, actual: &Value) -> Value {
        match self {
            known if known.is_wholly_known() => known.clone(),
            Self::List(items) => {
                let actual = actual.as_items().unwrap_or_default();
                Self::list(
                    items
                        .iter()
                        .enumerate()
                        .map(|(i, item)| item.resolved_by(actual.get(i).unwrap_or(&NULL))),
                )
            }
            Self::Map(entries) => Self::map(
                entries
                    .iter()
                    .map(|(key, item)| (key, item.resolved_by(actual.get(key)))),
            ),
            _ => actual.clone(),
        }
    }
}

/// Writes the value for a message, roughly as in configuration.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Unknown => f.write_str("(known after apply)"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::String(text) => write!(f, "{text:?}"),
            Self::List(items) | Self::Set(items) => {
                write!(
                    f,
                    "[{}]",
                    items
                        .iter()
                        .map(Self::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
            Self::Map(entries) => {
                let entries: Vec<String> = entries
                    .iter()
                    .map(|(key, value)| format!("{key} = {value}"))
                    .collect();
                write!(f, "{{ {} }}", entries.join(", "))
            }
            Self::Dynamic(_, inner) => inner.fmt(f),
        }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Self {
        Self::Number(Number::Integer(number.into()))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        Self::String(text.clone())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_through_an_unknown_block_is_unknown_and_through_an_absent_one_null() {
        let value = Value::object([("later", Value::Unknown), ("absent", Value::List(vec![]))]);
        assert_eq!(value.at("later.id"), &Value::Unknown);
        assert_eq!(value.at("absent.id"), &Value::Null);
    }

    #[test]
    fn a_collection_with_an_unknown_element_has_no_strings() {
        assert_eq!(
            Value::list([Value::from("a"), Value::Unknown]).to_strings(),
            None
        );
    }

    #[test]
    fn sets_ignore_order_but_never_merge_unknowns() {
        assert_eq!(Value::set(["b", "a", "b"]), Value::set(["a", "b"]));
        assert_eq!(
            Value::set([Value::Unknown, Value::Unknown])
                .as_items()
                .unwrap()
                .len(),
            2
        );
    }

    #[test]
    fn resolving_keeps_what_was_planned_and_fills_the_rest() {
        let planned = Value::block([
            ("a", "planned".into()),
            ("b", Value::Unknown),
            ("c", Value::Unknown),
        ]);
        let actual = Value::block([("a", "stale".into()), ("b", "new".into())]);
        let expected = Value::block([
            ("a", "planned".into()),
            ("b", "new".into()),
            ("c", Value::Null),
        ]);
        assert_eq!(planned.resolved_by(&actual), expected);
    }
}
