//! `format` and `formatlist`. An unknown argument leaves only its own part of the text unknown.

use super::{Arguments, Outcome, json_encode, not_evaluated, strings};
use crate::eval::term::{EvalError, EvalResult, Term, UNKNOWN_ORDER, WRONG_TYPE, known};
use crate::eval::term_text::{TextBuilder, has_exact_digits};
use crate::limits::MAX_VALUE_SIZE;

const BAD_FORMAT: EvalError = EvalError("a format string does not match its arguments");

pub(super) fn call(name: &str, arguments: Arguments) -> Outcome {
    let function: fn(&str, &[Term]) -> EvalResult = match name {
        "format" => format,
        "formatlist" => format_list,
        _ => return Ok(None),
    };
    function(&known!(arguments.get(0)?).text()?, &arguments[1..]).map(Some)
}

fn format_list(pattern: &str, values: &[Term]) -> EvalResult {
    // An unknown value may be a list or not.
    for value in values.iter().filter(|value| value.is_null().is_none()) {
        known!(value);
    }
    let is_list =
        |value: &&Term| matches!(value, Term::List(_) | Term::Set(_) | Term::PartialList(..));
    let lists: Vec<&Term> = values.iter().filter(is_list).collect();
    let count: usize = lists.first().map_or(1, |list| list.known_items().len());
    for list in lists.iter().filter(|_| lists.len() > 1) {
        if known!(list).is_unordered() {
            return Ok(Term::unknown(UNKNOWN_ORDER));
        }
        if list.items()?.len() != known!(lists[0]).items()?.len() {
            return Err(BAD_FORMAT);
        }
    }
    let (mut texts, mut size): (Vec<Term>, usize) = (Vec::new(), 0);
    for at in 0..count {
        let pick = |value: &Term| value.known_items().get(at).unwrap_or(value).clone();
        let text: Term = format(pattern, &Vec::from_iter(values.iter().map(pick)))?;
        size += text.size() + values.len() + pattern.len() / 16;
        if size > MAX_VALUE_SIZE {
            return Ok(Term::too_large());
        }
        texts.push(text);
    }
    Ok(match lists.first() {
        Some(list @ Term::PartialList(..)) => list.with_items(texts),
        Some(list) if list.is_unordered() => Term::sequence(texts, Term::list_in_unknown_order),
        _ => Term::list(texts),
    })
}

fn format(pattern: &str, values: &[Term]) -> EvalResult {
    let mut text = TextBuilder::default();
    let (mut rest, mut next, mut used): (&str, usize, usize) = (pattern, 0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        text.push_str(literal);
        if let Some(after) = after.strip_prefix('%') {
            text.push_str("%");
            rest = after;
            continue;
        }
        let Some((verb, after)) = Verb::parse(after) else {
            return Ok(not_evaluated("format"));
        };
        let at: usize = verb.argument.unwrap_or(next);
        let written: Option<Term> = verb.apply(values.get(at).ok_or(BAD_FORMAT)?)?;
        text.push_term(&written.unwrap_or_else(|| not_evaluated("format")))?;
        if text.is_too_large() {
            return Ok(Term::too_large());
        }
        (rest, next, used) = (after, at + 1, used.max(at + 1));
    }
    if used < values.len() {
        return Err(BAD_FORMAT);
    }
    text.push_str(rest);
    Ok(text.finish())
}

struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    argument: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    /// `text` follows a percent sign. Also gives what follows the verb.
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        /// A greater width or precision is no layout, and would only cost memory.
        const MAX_WIDTH: usize = u16::MAX as usize;
        let number = |text: &'a str| -> Option<(usize, &'a str)> {
            let rest: &str = text.trim_start_matches(|one: char| one.is_ascii_digit());
            let number: usize = match &text[..text.len() - rest.len()] {
                "" => 0,
                digits => digits.parse().ok()?,
            };
            (number <= MAX_WIDTH).then_some((number, rest))
        };
        let rest: &str = text.trim_start_matches(['0', '#', '-', '+', ' ']);
        let flags: &str = &text[..text.len() - rest.len()];
        let (width, mut rest) = number(rest)?;
        let (mut precision, mut argument): (Option<usize>, Option<usize>) = (None, None);
        if let Some(after) = rest.strip_prefix('.') {
            let (digits, after) = number(after)?;
            (precision, rest) = (Some(digits), after);
        }
        if let Some(after) = rest.strip_prefix('[') {
            let (position, after) = number(after)?;
            (argument, rest) = (Some(position.checked_sub(1)?), after.strip_prefix(']')?);
        }
        let letter: char = rest.chars().next().filter(char::is_ascii_alphabetic)?;
        let verb = Self {
            flags,
            width,
            precision,
            argument,
            letter,
        };
        Some((verb, &rest[1..]))
    }

    /// `None` where the engines' text cannot be told.
    fn apply(&self, value: &Term) -> Outcome {
        let is_plain: bool = self.width == 0 && self.precision.is_none();
        let as_json = |value: &Term| {
            value
                .first_sensitive()
                .unwrap_or_else(|| json_encode::encode(value))
        };
        let text: Term = match (self.letter, value) {
            ('s' | 'q', _) => value.to_string_term()?,
            ('v', Term::Unknown(_) | Term::Symbol(_)) if !value.is_string() => {
                known!(value).clone()
            }
            ('v', _) if self.flags.contains('#') => as_json(value),
            ('v', Term::Number(number)) => {
                return Ok(shortest(*number).and_then(|text| self.padded(&text)));
            }
            ('v', _) if value.is_string() => value.clone(),
            ('v', _) => as_json(value),
            ('t', _) => return Ok(Some(Term::string(known!(value).boolean()?.to_string()))),
            ('d' | 'b' | 'o' | 'x' | 'X' | 'f' | 'e' | 'E' | 'g' | 'G', _) => {
                return self.number(known!(value).number()?);
            }
            _ => return Err(BAD_FORMAT),
        };
        let quoted = |text: Term| {
            if self.letter == 'q' {
                as_json(&text)
            } else {
                text
            }
        };
        if is_plain {
            return Ok(Some(quoted(text)));
        }
        let whole = known!(text).text()?;
        let cut: String = match self.precision {
            Some(length @ 1..) if self.letter != 'v' => whole.chars().take(length).collect(),
            _ => whole.to_string(),
        };
        let shown = known!(quoted(Term::string(cut))).text()?;
        Ok(self
            .padded(&shown)
            .filter(|_| strings::has_simple_characters(&whole)))
    }

    fn padded(&self, text: &str) -> Option<Term> {
        let filler: &str = if self.flags.contains('0') { "0" } else { " " };
        let padding: String = filler.repeat(self.width.saturating_sub(text.chars().count()));
        Some(Term::string(if self.flags.contains('-') {
            format!("{text}{padding}")
        } else {
            format!("{padding}{text}")
        }))
    }

    fn number(&self, number: f64) -> Outcome {
        let is_integer_verb: bool = "dboxX".contains(self.letter);
        if is_integer_verb && number.fract() != 0.0 {
            return Err(WRONG_TYPE);
        }
        let size = number.abs() as u64;
        let decimals: usize = number
            .to_string()
            .split_once('.')
            .map_or(0, |(_, after)| after.len());
        let digits: String = match (self.letter, self.precision) {
            _ if !has_exact_digits(number) || self.flags.contains('#') => return Ok(None),
            ('d', None) => size.to_string(),
            ('b', None) => format!("{size:b}"),
            ('o', None) => format!("{size:o}"),
            ('x', None) => format!("{size:x}"),
            ('X', None) => format!("{size:X}"),
            // Rounding could go either way, since the engines keep more binary digits.
            ('f', precision) if decimals <= precision.unwrap_or(6) => {
                let zeros: usize = precision.unwrap_or(6) - decimals;
                let point: &str = if decimals == 0 && zeros > 0 { "." } else { "" };
                format!("{}{point}{}", number.abs(), "0".repeat(zeros))
            }
            _ => return Ok(None),
        };
        let flagged: Option<&str> = ["+", " "]
            .into_iter()
            .find(|sign| self.flags.contains(sign));
        let is_negative: bool = number < 0.0 || (number.is_sign_negative() && !is_integer_verb);
        let sign: &str = if is_negative {
            "-"
        } else {
            flagged.unwrap_or("")
        };
        let room: usize = self.width.saturating_sub(sign.len() + digits.len());
        Ok(match (self.flags.contains('-'), self.flags.contains('0')) {
            (true, true) => None,
            (true, false) => Some(format!("{sign}{digits}{}", " ".repeat(room))),
            (false, true) => Some(format!("{sign}{}{digits}", "0".repeat(room))),
            (false, false) => Some(format!("{}{sign}{digits}", " ".repeat(room))),
        }
        .map(Term::string))
    }
}

/// Go's `%g`, which has an exponent for large and small numbers.
fn shortest(number: f64) -> Option<String> {
    if !has_exact_digits(number) {
        return None;
    }
    let scientific: String = format!("{number:e}");
    let (digits, exponent): (&str, &str) = scientific.split_once('e')?;
    Some(match exponent.parse::<i32>().ok()? {
        -4..6 => number.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    })
}
