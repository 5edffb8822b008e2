//! The function `check_keys`, which finds the keys that a conversion to a variable's type dropped.

use std::collections::BTreeMap;

use spelling::likely_spelling;
use tfplugin::{Function, FunctionError, Parameter, Type, Value};

pub fn function() -> Function {
    let any = |name, description| Parameter {
        name,
        ty: Type::Dynamic,
        description,
        accepts_null_and_unknown: true,
    };
    let name = Parameter {
        name: "name",
        ty: Type::String,
        description: "The name of the input, for error messages. Each key path in the error starts with this name.",
        accepts_null_and_unknown: false,
    };
    Function {
        description: "Checks a value for misspelt keys. Returns true, or fails with an error that names every key which the conversion to an object type dropped.",
        parameters: vec![
            name,
            any(
                "given",
                "The value as the user wrote it, from a variable of type `any`.",
            ),
            any(
                "converted",
                "The same value, from a variable of the intended type.",
            ),
        ],
        returns: Type::Bool,
        call,
    }
}

fn call(arguments: &[Value]) -> Result<Value, FunctionError> {
    let mut dropped = Vec::new();
    if let [name, given, Value::Dynamic(wanted, _)] = arguments {
        Given {
            value: given,
            ty: &Type::Dynamic,
        }
        .compare(wanted, name.as_str().unwrap_or_default(), &mut dropped);
    }
    let text = match dropped.as_slice() {
        [] => return Ok(true.into()),
        [only] => format!("unknown key {only}"),
        several => format!(
            "{} unknown keys:\n- {}",
            several.len(),
            several.join("\n- ")
        ),
    };
    Err(FunctionError {
        text,
        argument: Some(1),
    })
}

/// A part of the user's value. Its type lists an object's keys even while the value is unknown.
#[derive(Clone, Copy)]
struct Given<'a> {
    value: &'a Value,
    ty: &'a Type,
}

impl<'a> Given<'a> {
    /// Adds to `dropped` each key under `path` that the type `wanted` lacks.
    fn compare(self, wanted: &Type, path: &str, dropped: &mut Vec<String>) {
        if let Value::Dynamic(ty, value) = self.value {
            return Given { value, ty }.compare(wanted, path, dropped);
        }
        for (key, entry) in self.entries() {
            let path = path_to(path, key);
            match (wanted.field(key), wanted) {
                (Some(wanted), _) => entry.compare(wanted, &path, dropped),
                (None, Type::Object(fields)) => {
                    dropped.push(format!("{path} ({})", advice(key, fields)))
                }
                (None, _) => {}
            }
        }
        for (index, item) in self.items().into_iter().enumerate() {
            if let Some(wanted) = wanted.element(index) {
                item.compare(wanted, &format!("{path}[{index}]"), dropped);
            }
        }
        // The members of a set or of an unknown collection have no index, so their path gets `[*]`.
        let (members, ty) = match (self.value, self.ty) {
            (Value::Set(members), Type::Set(ty)) => (members.as_slice(), ty),
            (Value::Unknown, Type::List(ty) | Type::Set(ty) | Type::Map(ty)) => {
                (std::slice::from_ref(self.value), ty)
            }
            _ => return,
        };
        if let Type::List(wanted) | Type::Set(wanted) | Type::Map(wanted) = wanted {
            let mut found = Vec::new();
            members.iter().for_each(|value| {
                Given { value, ty }.compare(wanted, &format!("{path}[*]"), &mut found)
            });
            found.sort();
            found.dedup();
            dropped.append(&mut found);
        }
    }

    fn entries(self) -> Vec<(&'a str, Self)> {
        let keys: Vec<&String> = match (self.value, self.ty) {
            (Value::Map(entries), _) => entries.keys().collect(),
            (Value::Unknown, Type::Object(fields)) => fields.keys().collect(),
            _ => Vec::new(),
        };
        let entry = |key| Self {
            value: self.value.get(key),
            ty: self.ty.field(key).unwrap_or(&Type::Dynamic),
        };
        keys.into_iter()
            .map(|key| (key.as_str(), entry(key)))
            .collect()
    }

    fn items(self) -> Vec<Self> {
        match (self.value, self.ty) {
            (Value::List(items), ty) => {
                let item = |(index, value)| Self {
                    value,
                    ty: ty.element(index).unwrap_or(&Type::Dynamic),
                };
                items.iter().enumerate().map(item).collect()
            }
            (Value::Unknown, Type::Tuple(types)) => {
                types.iter().map(|ty| Self { ty, ..self }).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn path_to(parent: &str, key: &str) -> String {
    let is_identifier = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    if is_identifier {
        format!("{parent}.{key}")
    } else {
        format!("{parent}[{key:?}]")
    }
}

fn advice(key: &str, fields: &BTreeMap<String, Type>) -> String {
    let valid: Vec<&str> = fields.keys().map(String::as_str).collect();
    match likely_spelling(key, &valid) {
        Some(name) => format!("did you mean {name:?}?"),
        None if valid.is_empty() => "no key is valid here".to_owned(),
        None => format!("the valid keys are: {}", valid.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taint(key: &str) -> Type {
        Type::object([("key", Type::String), (key, Type::String)])
    }

    fn verdict(ty: Type, given: Value, wanted: Type) -> Result<Value, String> {
        let arguments = [
            "input".into(),
            Value::Dynamic(ty, given.into()),
            Value::Dynamic(wanted, Value::Unknown.into()),
        ];
        call(&arguments).map_err(|error| error.text)
    }

    #[test]
    fn every_stray_key_is_named_with_its_path_and_no_value() {
        let item = |key| Value::object([("key", "secret".into()), (key, Value::Unknown)]);
        let ty = Type::object([(
            "a.b",
            Type::Tuple(vec![taint("effect"), taint("efect"), taint("zzz")]),
        )]);
        let given = Value::object([("a.b", Value::list(["effect", "efect", "zzz"].map(item)))]);
        assert_eq!(
            verdict(ty, given, Type::map(Type::set(taint("effect")))).unwrap_err(),
            "2 unknown keys:\n- input[\"a.b\"][1].efect (did you mean \"effect\"?)\n\
             - input[\"a.b\"][2].zzz (the valid keys are: effect, key)"
        );
    }

    #[test]
    fn an_unknown_value_is_judged_by_its_type() {
        let wanted = || Type::map(Type::list(taint("effect")));
        let ty = |key| Type::map(Type::Tuple(vec![taint(key)]));
        assert_eq!(
            verdict(ty("effect"), Value::Unknown, wanted()),
            Ok(true.into())
        );
        assert!(
            verdict(ty("efect"), Value::Unknown, wanted())
                .unwrap_err()
                .contains("input[*][0].efect")
        );
    }

    #[test]
    fn a_map_given_for_an_object_is_judged_by_its_keys() {
        let given = Value::set([
            Value::map([("efect", "a")]),
            Value::map([("efect", "b"), ("key", "c")]),
        ]);
        assert_eq!(
            verdict(
                Type::set(Type::map(Type::String)),
                given,
                Type::list(taint("effect"))
            )
            .unwrap_err(),
            "unknown key input[*].efect (did you mean \"effect\"?)"
        );
    }

    #[test]
    fn nothing_is_dropped_from_what_is_null_empty_or_free_form() {
        let wanted = || Type::list(taint("effect"));
        assert_eq!(
            verdict(
                Type::list(taint("efect")),
                Value::List(Vec::new()),
                wanted()
            ),
            Ok(true.into())
        );
        assert_eq!(
            verdict(Type::list(taint("efect")), Value::Null, wanted()),
            Ok(true.into())
        );
        assert_eq!(
            verdict(taint("efect"), Value::Unknown, Type::Dynamic),
            Ok(true.into())
        );
        assert_eq!(
            call(&["input".into(), Value::Unknown, Value::Null]),
            Ok(true.into())
        );
    }
}
