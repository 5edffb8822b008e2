//! Evaluates function calls. Those that need more than the values of their arguments are done here.

use hcl_edit::expr::{Expression, FuncCall};

use super::context::Context;
use super::evaluator::Evaluator;
use super::functions;
use super::term::{EvalError, EvalResult, Term, UNKNOWN_ORDER, WRONG_TYPE, known};

impl Evaluator<'_> {
    pub fn call(&self, call: &FuncCall, context: &Context) -> EvalResult {
        let name: &str = call.name.name.as_str();
        let written: Vec<&Expression> = call.args.iter().collect();
        let is_built_in: bool = match &call.name.namespace[..] {
            [] => true,
            [only] => only.as_str() == "core",
            _ => false,
        };
        match (name, &written[..]) {
            _ if !is_built_in => {
                self.note_possible_failure();
                return Ok(Term::unknown("a provider's function is not evaluated"));
            }
            ("try", _) if !call.args.expand_final() => {
                return self.first_success(&written, context);
            }
            ("can", [argument]) => return Ok(self.can(argument, context)),
            ("convert", [value, to]) => {
                let term: Term = self.evaluate(value, context)?;
                let limit: Option<Term> = self.spend(term.size());
                return limit.map_or_else(|| self.convert(&term, to, None, context), Ok);
            }
            ("can" | "convert", _) => return Err(WRONG_TYPE),
            _ => {}
        }
        let evaluated = written.iter().map(|one| self.evaluate(one, context));
        let mut arguments: Vec<Term> = evaluated.collect::<Result<_, _>>()?;
        if call.args.expand_final() {
            let last: Term = known!(arguments.pop().ok_or(WRONG_TYPE)?);
            if let Some(limit) = self.spend(last.items()?.len()) {
                return Ok(limit);
            }
            if last.is_unordered() && !ignores_order(name, last.items()?) {
                return Ok(Term::unknown(UNKNOWN_ORDER));
            }
            arguments.extend_from_slice(last.items()?);
        }
        let result: Term = match (name, &arguments[..]) {
            ("try", _) => return arguments.into_iter().next().ok_or(WRONG_TYPE),
            ("lookup", [object, key, default @ ..]) => return self.lookup(object, key, default),
            _ => self.apply(name, arguments, context)?,
        };
        if matches!(result, Term::Unknown(_)) {
            self.note_possible_failure();
        }
        Ok(self.spend(result.size()).unwrap_or(result))
    }

    fn apply(&self, name: &str, mut arguments: Vec<Term>, context: &Context) -> EvalResult {
        if matches!(name, "merge" | "keys" | "values") {
            for argument in &mut arguments {
                *argument = self.to_object(argument);
            }
        }
        if let Some(limit) = self.spend(functions::cost(name, &arguments)) {
            return Ok(limit);
        }
        // These give a result on the assumption that a list of unknown length has the right one.
        if matches!(name, "one" | "zipmap")
            && arguments.iter().any(|list| list.as_unknown().is_some())
        {
            self.note_possible_failure();
        }
        // These give a partial text, though an unknown value may be null or unfit for its verb.
        if matches!(name, "format" | "formatlist" | "join")
            && arguments.iter().any(|one| one.to_value().has_unresolved())
        {
            self.note_possible_failure();
        }
        self.call_with_files(name, &arguments, context)
            .unwrap_or_else(|| functions::call(name, &arguments))
    }

    fn lookup(&self, object: &Term, key: &Term, default: &[Term]) -> EvalResult {
        match (object, self.select(object, key), default) {
            (Term::Symbol(_), ..) => Ok(object.as_unknown().unwrap_or(Term::Null)),
            (Term::Object(_) | Term::Instance(_) | Term::Module(_), Err(_), [default]) => {
                Ok(default.clone())
            }
            (_, result, _) => result,
        }
    }

    /// Also says whether the expression may still fail during apply, when its unknown values are known.
    pub fn attempt(&self, expression: &Expression, context: &Context) -> (EvalResult, bool) {
        let outer: bool = self.may_fail.replace(false);
        let result: EvalResult = self.evaluate(expression, context);
        (result, self.may_fail.replace(outer))
    }

    fn first_success(&self, arguments: &[&Expression], context: &Context) -> EvalResult {
        let mut unknown: Option<Term> = None;
        for (at, argument) in arguments.iter().enumerate() {
            let (Ok(term), may_fail) = self.attempt(argument, context) else {
                continue;
            };
            let is_last: bool = at + 1 == arguments.len();
            if may_fail && is_last {
                self.note_possible_failure();
            }
            if !may_fail || is_last {
                return Ok(unknown.unwrap_or(term));
            }
            unknown.get_or_insert_with(|| undecided(&term));
        }
        self.note_possible_failure();
        unknown.ok_or(EvalError("no argument of `try` succeeds"))
    }

    fn can(&self, argument: &Expression, context: &Context) -> Term {
        let (Ok(term), may_fail) = self.attempt(argument, context) else {
            return Term::Bool(false);
        };
        if may_fail {
            return undecided(&term);
        }
        // A reference that resolves cannot fail later. In any other expression, an unknown part
        // may still fail during apply.
        let is_reference: bool = argument.is_traversal() || argument.is_variable();
        let unknown: Option<Term> = if is_reference || term.is_identifier() {
            match term.is_null() {
                Some(_) => None,
                None => term.as_unknown(),
            }
        } else {
            self.spend(term.size()).or_else(|| term.first_unknown())
        };
        unknown.unwrap_or(Term::Bool(true))
    }
}

fn undecided(term: &Term) -> Term {
    term.first_unknown().unwrap_or_else(|| {
        Term::unknown("an unknown value decides whether an expression gives an error")
    })
}

/// Whether the function gives the same result for these arguments in any order.
fn ignores_order(name: &str, arguments: &[Term]) -> bool {
    match name {
        "min" | "max" | "setunion" | "setintersection" => true,
        "merge" => {
            let fields = arguments.iter().filter_map(|one| one.fields().ok());
            let mut keys: Vec<&String> = fields.flat_map(|fields| fields.keys()).collect();
            keys.sort();
            keys.windows(2).all(|pair| pair[0] != pair[1])
                && arguments.iter().all(|one| one.as_unknown().is_none())
        }
        _ => false,
    }
}
