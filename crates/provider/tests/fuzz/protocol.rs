//! The plugin protocol's types and values, and the validation that they reach.

use std::sync::LazyLock;

use eksward_provider::Eksward;
use serde_json::{Value as Json, json};
use testkit::fuzz::Case;
use testkit::fuzz::mutate::{self, WORDS};
use tfplugin::{Diagnostics, Number, Provider, Type, Value, from_json, from_msgpack, to_msgpack};

testkit::fuzz_targets!(values_survive_the_wire: 1500, stored_state_opens_as_written: 1000, any_configuration_is_judged: 600);

fn any_type(case: &mut Case, depth: u32) -> Type {
    let inner = |case: &mut Case| any_type(case, depth - 1);
    match case.rng.u8(..if depth == 0 { 4 } else { 10 }) {
        0 => Type::Bool,
        1 => Type::Number,
        2 => Type::String,
        3 => Type::Dynamic,
        4 => Type::list(inner(case)),
        5 => Type::set(inner(case)),
        6 => Type::map(inner(case)),
        7 => Type::Tuple((0..case.rng.u8(..4)).map(|_| inner(case)).collect()),
        _ => Type::Object(
            (0..case.rng.u8(..4))
                .map(|_| (case.pick(WORDS).to_string(), inner(case)))
                .collect::<std::collections::BTreeMap<_, _>>()
                .into(),
        ),
    }
}

/// Generates a value of the type. With `is_stored`, it has no unknown parts and only whole numbers,
/// so that it survives being written as JSON.
fn any_value(case: &mut Case, ty: &Type, is_stored: bool) -> Value {
    let inner = |case: &mut Case, ty: &Type| any_value(case, ty, is_stored);
    let count = case.rng.u8(..3);
    match ty {
        _ if case.one_in(10) => Value::Null,
        _ if case.one_in(15) && !is_stored => Value::Unknown,
        Type::Bool => case.rng.bool().into(),
        Type::String => (*case.pick(WORDS)).into(),
        Type::Number => Value::Number(match case.rng.u8(..if is_stored { 1 } else { 3 }) {
            0 => Number::Integer(case.rng.i64(..) >> case.rng.u8(..64)),
            1 => Number::FloatBits(case.rng.u64(..)),
            _ => Number::Decimal(format!("{}.5", case.rng.u128(..))),
        }),
        Type::Dynamic => {
            let actual = any_type(case, 1);
            let value = inner(case, &actual);
            Value::Dynamic(actual, value.into())
        }
        Type::List(element) => Value::list((0..count).map(|_| inner(case, element))),
        Type::Set(element) => Value::set((0..count).map(|_| inner(case, element))),
        Type::Map(element) => {
            Value::map((0..count).map(|_| (*case.pick(WORDS), inner(case, element))))
        }
        Type::Tuple(elements) => Value::list(elements.iter().map(|it| inner(case, it))),
        Type::Object(fields) => Value::map(fields.iter().map(|(name, it)| (name, inner(case, it)))),
    }
}

/// Asserts that a decoded value can be encoded again, and then decodes the same every time.
fn assert_is_stable(value: &Value, ty: &Type) {
    let sent = from_msgpack(&to_msgpack(value, ty).unwrap(), ty).unwrap();
    assert_eq!(
        from_msgpack(&to_msgpack(&sent, ty).unwrap(), ty).unwrap(),
        sent,
        "{value} as {ty}"
    );
}

fn values_survive_the_wire(case: &mut Case) {
    let ty = any_type(case, 3);
    let mut spelling = ty.to_json();
    assert_eq!(Type::from_json(&spelling).unwrap(), ty);
    let value = any_value(case, &ty, false);
    let mut bytes = to_msgpack(&value, &ty).unwrap();
    assert_eq!(from_msgpack(&bytes, &ty).unwrap(), value);

    match case.one_in(4) {
        true => mutate::json(case, &mut spelling),
        false => (0..case.rng.u8(1..4)).for_each(|_| mutate::bytes(case, &mut bytes)),
    }
    case.keep(
        "input",
        [format!("{spelling}\n").as_bytes(), &bytes].concat(),
    );
    if let Some(ty) = Type::from_json(&spelling)
        && let Ok(value) = from_msgpack(&bytes, &ty)
    {
        assert_is_stable(&value, &ty);
    }
}

#[test]
fn a_value_that_is_nested_without_end_is_an_error() {
    assert!(from_msgpack(&[0x91; 5000], &Type::Dynamic).is_err());
}

/// Writes a value as Terraform and OpenTofu write it in state.
fn stored(value: &Value) -> Json {
    match value {
        Value::Null | Value::Unknown => Json::Null,
        Value::Bool(flag) => json!(flag),
        Value::Number(number) => number.to_string().parse().unwrap(),
        Value::String(text) => json!(text),
        Value::List(items) | Value::Set(items) => items.iter().map(stored).collect(),
        Value::Map(entries) => entries.iter().map(|(key, it)| (key, stored(it))).collect(),
        Value::Dynamic(ty, inner) => json!({"type": ty.to_json(), "value": stored(inner)}),
    }
}

fn stored_state_opens_as_written(case: &mut Case) {
    let ty = any_type(case, 3);
    let value = any_value(case, &ty, true);
    let mut json = stored(&value);
    assert_eq!(from_json(json.to_string().as_bytes(), &ty).unwrap(), value);

    mutate::json(case, &mut json);
    case.keep("input", format!("{}\n{json}", ty.to_json()));
    if let Ok(value) = from_json(json.to_string().as_bytes(), &ty) {
        assert_is_stable(&value, &ty);
    }
}

/// Returns the type and value that Terraform or OpenTofu sends for a literal. An empty string
/// stands for an unknown one.
fn literal(json: &Json) -> (Type, Value) {
    match json {
        Json::Null => (Type::Dynamic, Value::Null),
        Json::Bool(flag) => (Type::Bool, (*flag).into()),
        Json::Number(_) => (
            Type::Number,
            from_json(json.to_string().as_bytes(), &Type::Number).unwrap(),
        ),
        Json::String(text) if text.is_empty() => (Type::String, Value::Unknown),
        Json::String(text) => (Type::String, text.into()),
        Json::Array(items) => {
            let (types, values) = items.iter().map(literal).unzip();
            (Type::Tuple(types), Value::List(values))
        }
        Json::Object(fields) => {
            let field = |(key, it): (&String, _)| {
                let (ty, value) = literal(it);
                ((key.clone(), ty), (key.clone(), value))
            };
            let (types, values) = fields.iter().map(field).unzip();
            (Type::Object(std::sync::Arc::new(types)), Value::Map(values))
        }
    }
}

fn any_configuration_is_judged(case: &mut Case) {
    static PROVIDER: LazyLock<Eksward> = LazyLock::new(Eksward::default);
    let policy = json!({
        "policy_arn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy",
        "access_scope": {"type": "namespace", "namespaces": ["dev-*"]},
    });
    let sets = [
        (
            "rules",
            json!({"a": {
                "type": "ingress", "protocol": "tcp", "from_port": 1, "to_port": 2, "description": "a", "self": true,
                "cidr_blocks": ["10.0.0.0/8"], "ipv6_cidr_blocks": ["::/0"], "security_groups": ["sg-00000000000000001"],
            }}),
        ),
        (
            "entries",
            json!({"a": {
                "principal_arn": "arn:aws:iam::111122223333:role/a", "type": "STANDARD", "user_name": "a:{{SessionName}}",
                "kubernetes_groups": ["a"], "policy_associations": {"view": policy},
            }}),
        ),
    ];
    let (name, schema) = case.rng.choice(&PROVIDER.schema().resources).unwrap();
    let ty = schema.block.value_type();
    let mut config = any_value(case, &ty, false);
    for (attribute, mut json) in sets
        .into_iter()
        .filter(|(attribute, _)| ty.field(attribute).is_some())
    {
        (0..case.rng.u8(..4)).for_each(|_| mutate::json(case, &mut json));
        let (actual, value) = literal(&json);
        config.put(attribute, Value::Dynamic(actual, value.into()));
    }
    let settings = any_value(case, &PROVIDER.schema().config.value_type(), false);
    case.keep("input", format!("{name}\n{config}\n{settings}"));
    PROVIDER.validate(name, &config, &mut Diagnostics::default());
    PROVIDER.validate_config(&settings, &mut Diagnostics::default());
}
