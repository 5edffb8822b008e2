//! Reads an argument of type `any`, such as `rules` or `entries`. An unknown key is an error, where
//! Terraform's own type conversion would drop it.

use std::cell::RefCell;

use spelling::likely_spelling;
use tfplugin::{Diagnostic, Type, Value};

/// The result of reading one value.
pub enum Part<T> {
    Absent,
    Unknown,
    /// The value is invalid, and its error has been recorded.
    Bad,
    Known(T),
}

impl<T> Part<T> {
    pub fn known(self) -> Option<T> {
        if let Self::Known(value) = self {
            Some(value)
        } else {
            None
        }
    }
}

/// The keys that an object may have.
pub struct Shape {
    /// What messages call the object, such as "A rule".
    pub noun: &'static str,
    pub keys: &'static [&'static str],
    /// Pairs of a key that other resources or modules use and our key for the same thing. They are
    /// too different to be found as misspellings.
    pub synonyms: &'static [(&'static str, &'static str)],
}

/// A value inside the argument, with the path that errors give for it.
#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    ty: Option<&'a Type>,
    attribute: &'a str,
    path: String,
    problems: &'a RefCell<Vec<Diagnostic>>,
}

impl<'a> Node<'a> {
    pub fn root(
        object: &'a Value,
        attribute: &'a str,
        problems: &'a RefCell<Vec<Diagnostic>>,
    ) -> Self {
        let value = object.get(attribute);
        let ty = if let Value::Dynamic(ty, _) = value {
            Some(ty)
        } else {
            None
        };
        Self {
            value,
            ty,
            attribute,
            path: attribute.to_owned(),
            problems,
        }
    }

    pub fn refuse(&self, detail: impl Into<String>) {
        self.problems
            .borrow_mut()
            .push(Diagnostic::error(format!("Invalid {}", self.path), detail).at(self.attribute));
    }

    pub fn problem_count(&self) -> usize {
        self.problems.borrow().len()
    }

    pub fn field(&self, key: &str) -> Self {
        self.child(key, [&self.path, ".", key].concat())
    }

    fn child(&self, key: &str, path: String) -> Self {
        Self {
            value: self.value.get(key),
            ty: self.ty.and_then(|ty| ty.field(key)),
            path,
            ..*self
        }
    }

    /// An object's type lists its keys even while its value is unknown.
    fn keys(&self) -> Option<Vec<&'a String>> {
        match (self.value.bare(), self.ty) {
            (Value::Map(entries), _) => Some(entries.keys().collect()),
            (Value::Unknown, Some(Type::Object(fields))) => Some(fields.keys().collect()),
            (Value::Null | Value::Unknown, _) => Some(Vec::new()),
            _ => None,
        }
    }

    /// The entries of a map whose keys the user chooses, without the null ones.
    pub fn named(&self, wanted: &str) -> Vec<(&'a String, Self)> {
        let names = self.keys().or_else(|| {
            self.value
                .as_items()
                .filter(|items| items.is_empty())
                .map(|_| Vec::new())
        });
        let names = names
            .ok_or_else(|| self.refuse(format!("The value must be a map of name to {wanted}.")))
            .unwrap_or_default();
        let nodes = names
            .into_iter()
            .map(|name| (name, self.child(name, format!("{}[{name:?}]", self.path))));
        nodes.filter(|(_, node)| !node.value.is_null()).collect()
    }

    /// Whether this is an object with only the allowed keys. If not, an error is recorded and the
    /// caller should stop, because further errors would probably follow from the misspelling.
    pub fn has_shape(&self, shape: &Shape) -> bool {
        let listing = || shape.keys.join(", ");
        let Some(keys) = self.keys() else {
            self.refuse(format!(
                "The value is {}. {} must be an object, in braces, with the keys {}.",
                self.value,
                shape.noun,
                listing()
            ));
            return false;
        };
        let unknown_keys: Vec<&String> = keys
            .into_iter()
            .filter(|key| !shape.keys.contains(&key.as_str()))
            .collect();
        for key in &unknown_keys {
            let synonym = shape
                .synonyms
                .iter()
                .find(|(other, _)| other == key)
                .map(|(_, ours)| *ours);
            let hint = synonym
                .or_else(|| likely_spelling(key, shape.keys))
                .map(|ours| format!(" Did you mean {ours:?}?"));
            self.field(key).refuse(format!(
                "{} has no key {key:?}.{}\nThe valid keys are: {}.",
                shape.noun,
                hint.unwrap_or_default(),
                listing()
            ));
        }
        unknown_keys.is_empty()
    }

    /// Numbers and booleans count as text, since a typed map turns them all into strings.
    pub fn scalar<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Part<T> {
        let parsed = match self.value.bare() {
            Value::Null => return Part::Absent,
            Value::Unknown => return Part::Unknown,
            Value::String(text) => parse(text),
            scalar @ (Value::Number(_) | Value::Bool(_)) => parse(&scalar.to_string()),
            other => Err(format!(
                "{other} is a collection. Give a single value here."
            )),
        };
        parsed
            .map_err(|problem| self.refuse(problem))
            .map_or(Part::Bad, Part::Known)
    }

    /// Reads one of `names`. `wanted` describes them for the error.
    pub fn choice<T>(&self, wanted: &str, names: &[&str], parse: fn(&str) -> Option<T>) -> Part<T> {
        let refusal = |text: &str| {
            let hint = likely_spelling(text, names).map(|name| format!(" Did you mean {name:?}?"));
            format!(
                "{text:?} is not allowed.{} Use {wanted}.",
                hint.unwrap_or_default()
            )
        };
        self.scalar(|text| parse(text).ok_or_else(|| refusal(text)))
    }

    pub fn required(self, wanted: &str) -> Self {
        if self.value.is_null() {
            self.refuse(format!("The value is missing. Use {wanted}."));
        }
        self
    }

    /// Reads a list of single values. A list that is unknown as a whole gives one `Part::Unknown`.
    pub fn list<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Vec<Part<T>> {
        let bad = |detail: String| {
            self.refuse(detail);
            Part::Bad
        };
        let item = |value: &'a Value| match value.bare() {
            Value::Null => {
                bad("The list contains a null. Remove that element, or use compact().".to_owned())
            }
            Value::List(_) | Value::Set(_) => bad(
                "The list contains another list. Remove the outer brackets, or use flatten()."
                    .to_owned(),
            ),
            _ => Self {
                value,
                ..self.clone()
            }
            .scalar(&parse),
        };
        match self.value.bare() {
            Value::Null => Vec::new(),
            Value::Unknown => vec![Part::Unknown],
            Value::List(items) | Value::Set(items) => items.iter().map(item).collect(),
            other => vec![bad(format!(
                "The value must be a list. Write {} = [{other}].",
                self.path.rsplit('.').next().unwrap_or_default()
            ))],
        }
    }
}
