//! The language's functions that need only the values of their arguments.

mod collections;
mod decode;
mod digests;
mod format;
mod glob;
mod json_encode;
mod networks;
mod numbers;
mod partial_strings;
mod patterns;
mod sets;
mod strings;
mod time;
mod yaml_encode;

use std::ops::Deref;
use std::sync::Arc;

pub use digests::{base64, digest_named};
pub use glob::Glob;

use super::term::{EvalError, EvalResult, Term, WRONG_TYPE};
use super::term_text::has_exact_digits;

/// A group of functions gives `None` for a call that is not for it.
type Outcome = Result<Option<Term>, EvalError>;
type Group = fn(&str, Arguments) -> Outcome;

/// These say for themselves what an unknown argument spoils.
const OF_ANY_ARGUMENTS: [Group; 6] = [
    left_unknown,
    collections::call,
    sets::call,
    partial_strings::call,
    format::call,
    encode,
];

/// These are called only if every argument is wholly known.
const OF_KNOWN_ARGUMENTS: [Group; 7] = [
    strings::call,
    numbers::call,
    patterns::call,
    networks::call,
    decode::call,
    digests::call,
    time::call,
];

pub fn call(name: &str, arguments: &[Term]) -> EvalResult {
    let first_of = |groups: &[Group]| {
        let mut outcomes = groups.iter().map(|group| group(name, Arguments(arguments)));
        outcomes.find_map(Result::transpose)
    };
    first_of(&OF_ANY_ARGUMENTS)
        .or_else(|| arguments.iter().find_map(Term::first_unknown).map(Ok))
        .or_else(|| first_of(&OF_KNOWN_ARGUMENTS))
        .unwrap_or_else(|| {
            Ok(Term::unknown(format!(
                "the function `{name}` is not known to eksward"
            )))
        })
}

/// The steps of evaluation that a call counts as, beside the size of its result.
pub fn cost(name: &str, arguments: &[Term]) -> usize {
    let sizes = arguments.iter().map(Term::size);
    match name {
        "length" | "element" => 0,
        "contains" | "index" | "matchkeys" | "setintersection" | "setsubtract"
            if !sets::are_known_scalars(arguments) =>
        {
            sizes.fold(1, usize::saturating_mul)
        }
        "regex" | "regexall" | "replace" | "trim" => sizes.fold(1, usize::saturating_mul),
        _ => sizes.sum(),
    }
}

/// The functions whose result the source does not determine, or that eksward cannot reproduce exactly.
fn left_unknown(name: &str, _: Arguments) -> Outcome {
    let cause: &str = match name {
        "bcrypt" | "plantimestamp" | "timestamp" | "uuid" => "gives a different result each time",
        "base64gzip" => "gives bytes that depend on how Terraform or OpenTofu compresses them",
        "rsadecrypt" => "gives a secret",
        _ => return Ok(None),
    };
    Ok(Some(Term::unknown(format!(
        "the function `{name}` {cause}"
    ))))
}

fn encode(name: &str, arguments: Arguments) -> Outcome {
    let encode: fn(&Term) -> Term = match name {
        "jsonencode" => json_encode::encode,
        "yamlencode" => yaml_encode::encode,
        _ => return Ok(None),
    };
    let term: &Term = arguments.get(0)?;
    Ok(Some(match term {
        Term::Unknown(_) => term.clone(),
        _ => term.first_sensitive().unwrap_or_else(|| encode(term)),
    }))
}

pub fn not_evaluated(name: &str) -> Term {
    Term::unknown(format!(
        "this use of the function `{name}` is not evaluated"
    ))
}

#[derive(Clone, Copy)]
struct Arguments<'a>(&'a [Term]);

impl<'a> Arguments<'a> {
    fn get(self, at: usize) -> Result<&'a Term, EvalError> {
        self.0.get(at).ok_or(WRONG_TYPE)
    }

    fn text(self, at: usize) -> Result<Arc<str>, EvalError> {
        self.get(at)?.text()
    }

    fn number(self, at: usize) -> Result<f64, EvalError> {
        self.get(at)?.number()
    }

    fn integer(self, at: usize) -> Result<i64, EvalError> {
        let number: f64 = self.number(at)?;
        if number.fract() == 0.0 && has_exact_digits(number) {
            Ok(number as i64)
        } else {
            Err(WRONG_TYPE)
        }
    }
}

impl Deref for Arguments<'_> {
    type Target = [Term];

    fn deref(&self) -> &[Term] {
        self.0
    }
}
