//! Values to and from MessagePack, and from the JSON of stored state.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmp::encode::{
    write_array_len, write_bin, write_bool, write_ext_meta, write_f64, write_map_len, write_nil,
    write_sint, write_str,
};
use rmpv::Value as Pack;
use serde_json::Value as Json;

use crate::{Number, Type, Value, type_spellings};

/// Allows 128 levels of nesting, as stored JSON state does. The decoder counts each level twice,
/// and its default limit would overflow a thread's stack.
const MAX_DEPTH: usize = 2 * 128;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CodecError(String);

type Result<T> = std::result::Result<T, CodecError>;

fn mismatch(expected: &Type) -> CodecError {
    CodecError(format!("a value is not of the expected type {expected}"))
}

fn malformed(error: impl std::fmt::Display) -> CodecError {
    CodecError(format!("a value is malformed: {error}"))
}

pub fn from_msgpack(mut bytes: &[u8], ty: &Type) -> Result<Value> {
    unpack(
        rmpv::decode::read_value_with_max_depth(&mut bytes, MAX_DEPTH).map_err(malformed)?,
        ty,
    )
}

pub fn to_msgpack(value: &Value, ty: &Type) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pack(&mut bytes, value, ty)?;
    Ok(bytes)
}

/// Fields that the type lacks are dropped, and missing ones become null, so that state written
/// under another schema can be read.
pub fn from_json(bytes: &[u8], ty: &Type) -> Result<Value> {
    convert(&serde_json::from_slice(bytes).map_err(malformed)?, ty)
}

fn sequence<T>(
    items: impl IntoIterator<Item = T>,
    ty: &Type,
    decode: fn(T, &Type) -> Result<Value>,
) -> Result<Value> {
    let items = items.into_iter().enumerate();
    let items =
        items.map(|(index, item)| decode(item, ty.element(index).ok_or_else(|| mismatch(ty))?));
    let items = items.collect::<Result<Vec<Value>>>()?;
    Ok(if matches!(ty, Type::Set(_)) {
        Value::set(items)
    } else {
        Value::List(items)
    })
}

fn unpack(pack: Pack, ty: &Type) -> Result<Value> {
    let text = |text: rmpv::Utf8String| {
        text.into_str()
            .ok_or_else(|| malformed("text is not UTF-8"))
    };
    Ok(match (pack, ty) {
        (Pack::Nil, _) => Value::Null,
        // Extension 0 is a plain unknown and 12 a refined one. The protocol says to read any as unknown.
        (Pack::Ext(..), _) => Value::Unknown,
        (Pack::Boolean(flag), Type::Bool) => Value::Bool(flag),
        (Pack::String(string), Type::String) => Value::String(text(string)?),
        (Pack::String(string), Type::Number) => Value::Number(Number::Decimal(text(string)?)),
        (Pack::Integer(number), Type::Number) => Value::Number(
            number
                .as_i64()
                .map_or_else(|| Number::Decimal(number.to_string()), Number::Integer),
        ),
        (Pack::F32(number), Type::Number) => {
            Value::Number(Number::FloatBits(f64::from(number).to_bits()))
        }
        (Pack::F64(number), Type::Number) => Value::Number(Number::FloatBits(number.to_bits())),
        (Pack::Array(pair), Type::Dynamic) => {
            let [spelling, inner] = <[Pack; 2]>::try_from(pair).map_err(|_| mismatch(ty))?;
            let actual: Type = type_spellings::read(spelling.as_slice().unwrap_or_default())
                .ok_or_else(|| malformed("its type cannot be read"))?;
            let inner = unpack(inner, &actual)?;
            Value::Dynamic(actual, Arc::new(inner))
        }
        (Pack::Array(items), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            sequence(items, ty, unpack)?
        }
        (Pack::Map(entries), Type::Map(_) | Type::Object(_)) => {
            let mut fields = BTreeMap::new();
            for (key, item) in entries {
                let key = String::try_from(key).map_err(|_| mismatch(ty))?;
                let item = unpack(item, ty.field(&key).ok_or_else(|| mismatch(ty))?)?;
                fields.insert(key, item);
            }
            Value::Map(fields)
        }
        _ => return Err(mismatch(ty)),
    })
}

/// Writes straight to the bytes, since a tree in between would copy every key and string.
fn pack(out: &mut Vec<u8>, value: &Value, ty: &Type) -> Result<()> {
    match (value, ty) {
        (Value::Null, _) => write_nil(out).map_err(malformed),
        (Value::Unknown, _) => {
            write_ext_meta(out, 1, 0).map_err(malformed)?;
            out.push(0);
            Ok(())
        }
        (Value::Bool(flag), Type::Bool) => write_bool(out, *flag).map_err(malformed),
        (Value::String(text), Type::String)
        | (Value::Number(Number::Decimal(text)), Type::Number) => {
            write_str(out, text).map_err(malformed)
        }
        (Value::Number(Number::Integer(number)), Type::Number) => {
            write_sint(out, *number).map(drop).map_err(malformed)
        }
        (Value::Number(Number::FloatBits(bits)), Type::Number) => {
            write_f64(out, f64::from_bits(*bits)).map_err(malformed)
        }
        (Value::Dynamic(actual, inner), Type::Dynamic) => {
            write_array_len(out, 2).map_err(malformed)?;
            write_bin(out, &type_spellings::write(actual)).map_err(malformed)?;
            pack(out, inner, actual)
        }
        (Value::List(items) | Value::Set(items), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            write_array_len(out, length(items.len())?).map_err(malformed)?;
            items.iter().enumerate().try_for_each(|(index, item)| {
                pack(out, item, ty.element(index).ok_or_else(|| mismatch(ty))?)
            })
        }
        (Value::Map(entries), Type::Map(element)) => {
            write_map_len(out, length(entries.len())?).map_err(malformed)?;
            entries
                .iter()
                .try_for_each(|(key, item)| pack_entry(out, key, item, element))
        }
        (Value::Map(entries), Type::Object(fields)) => {
            if let Some(stray) = entries.keys().find(|key| !fields.contains_key(*key)) {
                return Err(CodecError(format!("the schema has no attribute {stray:?}")));
            }
            write_map_len(out, length(fields.len())?).map_err(malformed)?;
            fields
                .iter()
                .try_for_each(|(key, field)| pack_entry(out, key, value.get(key), field))
        }
        _ => Err(mismatch(ty)),
    }
}

fn pack_entry(out: &mut Vec<u8>, key: &str, value: &Value, ty: &Type) -> Result<()> {
    write_str(out, key).map_err(malformed)?;
    pack(out, value, ty)
}

fn length(count: usize) -> Result<u32> {
    count.try_into().map_err(malformed)
}

fn convert(json: &Json, ty: &Type) -> Result<Value> {
    let entry = |key: &String, item: &Json, ty: &Type| Ok((key.clone(), convert(item, ty)?));
    Ok(match (json, ty) {
        (Json::Null, _) => Value::Null,
        (Json::Bool(flag), Type::Bool) => Value::Bool(*flag),
        (Json::String(text), Type::String) => Value::String(text.clone()),
        (Json::Number(number), Type::Number) => Value::Number(
            number
                .as_i64()
                .map_or_else(|| Number::Decimal(number.to_string()), Number::Integer),
        ),
        (Json::Object(_), Type::Dynamic) => {
            let actual = Type::from_json(&json["type"]).ok_or_else(|| mismatch(ty))?;
            let inner = convert(&json["value"], &actual)?;
            Value::Dynamic(actual, Arc::new(inner))
        }
        (Json::Array(items), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            sequence(items, ty, convert)?
        }
        (Json::Object(entries), Type::Map(element)) => Value::Map(
            entries
                .iter()
                .map(|(key, item)| entry(key, item, element))
                .collect::<Result<_>>()?,
        ),
        (Json::Object(_), Type::Object(fields)) => Value::Map(
            fields
                .iter()
                .map(|(key, field)| entry(key, &json[key], field))
                .collect::<Result<_>>()?,
        ),
        _ => return Err(mismatch(ty)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dynamic_value_keeps_its_type_and_its_unknowns() {
        let actual = Type::object([
            ("ids", Type::Tuple(vec![Type::String, Type::Dynamic])),
            ("port", Type::Number),
        ]);
        let inner = Value::object([
            ("ids", Value::list([Value::from("a"), Value::Unknown])),
            ("port", 443.into()),
        ]);
        let value = Value::Dynamic(actual, Arc::new(inner));
        assert_eq!(
            from_msgpack(&to_msgpack(&value, &Type::Dynamic).unwrap(), &Type::Dynamic).unwrap(),
            value
        );
    }

    #[test]
    fn the_bytes_are_those_of_the_specification() {
        let ty = Type::Tuple(vec![
            Type::Number,
            Type::Number,
            Type::Bool,
            Type::String,
            Type::map(Type::String),
        ]);
        let value = Value::list([
            443.into(),
            (-1).into(),
            Value::Unknown,
            Value::Null,
            Value::object([("a", "b".into())]),
        ]);
        assert_eq!(
            to_msgpack(&value, &ty).unwrap(),
            b"\x95\xcd\x01\xbb\xff\xd4\x00\x00\xc0\x81\xa1a\xa1b"
        );
    }

    #[test]
    fn a_refined_unknown_is_unknown() {
        assert_eq!(
            from_msgpack(&[0xc7, 3, 12, 0x81, 1, 0xc2], &Type::String).unwrap(),
            Value::Unknown
        );
    }

    #[test]
    fn stored_state_opens_with_fields_added_and_removed() {
        let ty = Type::object([("kept", Type::set(Type::String)), ("added", Type::Bool)]);
        let value = from_json(br#"{"kept": ["b", "a"], "removed": 1}"#, &ty).unwrap();
        assert_eq!(
            value,
            Value::object([("kept", Value::set(["a", "b"])), ("added", Value::Null)])
        );
    }

    #[test]
    fn truncated_and_mistyped_input_is_an_error() {
        assert!(from_msgpack(&[0x92, 0x01], &Type::list(Type::Number)).is_err());
        assert!(from_msgpack(&[0x01], &Type::String).is_err());
        assert!(from_json(b"{", &Type::Dynamic).is_err());
    }
}
