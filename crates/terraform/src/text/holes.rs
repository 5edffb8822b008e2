//! Lets an ordinary parser read a partial string: each unknown part becomes a numbered mark, and the
//! marks in the parsed scalars become unknown parts again.

use super::partial::TextPart;
use crate::value::Value;

/// Characters for private use, which JSON and YAML allow in any scalar.
pub const MARK_START: char = '\u{f6f0}';
pub const MARK_END: char = '\u{f6f1}';

pub struct Holes {
    pub text: String,
    values: Vec<Value>,
}

impl Holes {
    /// `None` if no part is known, or if the known text could be taken for a mark.
    pub fn mark(parts: Vec<TextPart>) -> Option<Self> {
        let is_known = |part: &TextPart| matches!(part, TextPart::Known(_));
        if !parts.iter().any(is_known) {
            return None;
        }
        let has_holes: bool = parts.len() > 1;
        let (mut text, mut values): (String, Vec<Value>) = Default::default();
        for part in parts {
            match part {
                TextPart::Known(known) if has_holes && known.contains([MARK_START, MARK_END]) => {
                    return None;
                }
                TextPart::Known(known) => text += &known,
                TextPart::Unknown(value) => {
                    text += &format!("{MARK_START}{}{MARK_END}", values.len());
                    values.push(value);
                }
            }
        }
        Some(Self { text, values })
    }

    pub fn are_in(&self, scalar: &str) -> bool {
        !self.values.is_empty() && scalar.contains(MARK_START)
    }

    /// The unknown value that the text inside a mark stands for.
    pub fn value(&self, number: &str) -> Option<&Value> {
        self.values.get(number.parse::<usize>().ok()?)
    }

    /// The value of a scalar that is certainly a string.
    pub fn quoted(&self, scalar: &str) -> Value {
        if !self.are_in(scalar) {
            return Value::string(scalar);
        }
        let mut pieces = scalar.split(MARK_START);
        let mut parts: Vec<TextPart> = vec![TextPart::Known(pieces.next().unwrap_or("").into())];
        for piece in pieces {
            let (number, rest): (&str, &str) = piece.split_once(MARK_END).unwrap_or(("", piece));
            parts.push(match self.value(number) {
                Some(value) => TextPart::Unknown(value.clone()),
                None => TextPart::Unknown(Value::unknown(
                    "the text has a Unicode private-use character",
                )),
            });
            parts.push(TextPart::Known(rest.into()));
        }
        Value::from_text_parts(parts)
    }

    /// The value of a scalar without quotes. Unless it is an id or the like, a symbol there may hold
    /// the text of a list or object.
    pub fn bare(&self, scalar: &str) -> Value {
        match self.quoted(scalar) {
            Value::Symbol(symbol) if !symbol.is_identifier() => Value::unknown(format!(
                "the value depends on {symbol}, known only after apply"
            )),
            value => value,
        }
    }
}
