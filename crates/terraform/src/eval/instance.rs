//! Fills the unknown parts of a planned instance with what its block says.

use std::collections::BTreeSet;
use std::rc::Rc;

use hcl_edit::structure::Body;
use model::SourceSpan;

use super::compare_values::{is_comparable, is_compared};
use super::context::Context;
use super::evaluator::{Evaluator, not_evaluated};
use super::gathered::Gathered;
use super::ignored_inputs;
use super::notes::STALE_REASON;
use super::scope::Scope;
use super::term::{EvalResult, NO_SUCH_ELEMENT, Term, WRONG_TYPE};
use super::without_source::OutlineResolver;
use crate::address;
use crate::config::syntax::{self, block_type};
use crate::formats::document::Record;
use crate::relevant_types::CLUSTERS;
use crate::value::{Secret, Symbol, Value};

impl Evaluator<'_> {
    /// The error is the reason why the source says nothing of this record.
    pub fn fill(&self, record: &Record, planned: &Value) -> Result<Value, String> {
        let (scope, address, name) = (
            self.scope_of(record)?,
            record.address(),
            record.block_name(),
        );
        if self.is_stale(&scope, &name) {
            return Err(STALE_REASON.into());
        }
        let Some(block) = scope.module.resources.get(&name) else {
            // The prior state of a targeted plan may hold resources that a whole plan would delete.
            return Err(format!("{address} is not in the Terraform source"));
        };
        let Some(attributes) = planned.as_map() else {
            return Ok(planned.clone());
        };
        let context: Context = self.instance_context(&scope, &name, block, &record.key);
        let is_rule_or_entry: bool =
            !record.is_data && ignored_inputs::is_rule_or_entry(&record.type_name);
        let is_comparable: bool = is_comparable(self.document, record, &block.item);
        let mut inputs: Vec<Term> = Vec::new();
        let filled = Value::map(attributes.iter().map(|(name, planned)| {
            if !(is_rule_or_entry || planned.needs_source() || is_compared(name)) {
                return (name.clone(), planned.clone());
            }
            let written: Term = self
                .written(&block.item, name, &context)
                .unwrap_or_else(|error| not_evaluated(&address, error));
            let written: Term = self.spend(written.size()).unwrap_or(written);
            let value: Value = written.to_value();
            if is_comparable && is_compared(name) {
                self.compare_argument(record, name, planned, &value);
            }
            if written.size() > 1 {
                inputs.push(written);
            }
            (name.clone(), merge(planned, &value))
        }));
        inputs.append(&mut self.objects_read.take());
        if is_rule_or_entry && !inputs.is_empty() {
            self.rule_inputs.borrow_mut().push((address, inputs));
        }
        Ok(filled)
    }

    pub fn location_of(&self, record: &Record) -> Option<SourceSpan> {
        let scope: Rc<Scope> = self.scope_of(record).ok()?;
        Some(scope.module.resources.get(&record.block_name())?.location())
    }

    fn scope_of(&self, record: &Record) -> Result<Rc<Scope>, String> {
        if let Some(scope) = self.scopes.borrow().get(&record.module) {
            return Ok(scope.clone());
        }
        let calls = address::module_calls(&record.module).map_err(|error| error.to_string())?;
        calls
            .into_iter()
            .try_fold(self.root.clone(), |scope, call| self.child(&scope, call))
    }

    /// The planned value of the record with this index.
    pub fn planned(&self, index: usize) -> Value {
        let decode = || match (self.document.records[index].decode)() {
            Ok((_, after)) => after,
            Err(error) => Value::unknown(error.to_string()),
        };
        self.planned
            .borrow_mut()
            .entry(index)
            .or_insert_with(decode)
            .clone()
    }

    /// The value of a reference to an attribute of the record with this index.
    pub fn instance_attribute(&self, index: usize, name: &str) -> EvalResult {
        let (record, all) = (&self.document.records[index], self.planned(index));
        if all
            .as_map()
            .is_some_and(|attributes| !attributes.contains_key(name))
        {
            return Err(NO_SUCH_ELEMENT);
        }
        // A cluster's id is its name, and modules build tags from it.
        let is_cluster: bool = CLUSTERS.contains(&record.type_name.as_str());
        let name = if is_cluster && name == "id" && matches!(all.get("name"), Value::String(_)) {
            "name"
        } else {
            name
        };
        let (planned, symbol) = (
            all.get(name),
            Symbol {
                address: record.address(),
                path: name.into(),
            },
        );
        Ok(self.memoized(format!("attribute {symbol}"), || {
            if !planned.needs_source() {
                return Ok(Term::from_value(planned, &symbol));
            }
            // Other resources name these by it, and a symbol says which is meant, whatever the name is.
            let is_handle: bool = name == "name"
                && !record.is_data
                && (is_cluster || record.type_name == "aws_iam_role");
            if is_handle && matches!(planned, Value::Unknown(_)) {
                return Ok(Term::from_value(&Value::Computed, &symbol));
            }
            let scope = self.scope_of(record).map_err(|_| NO_SUCH_ELEMENT)?;
            if self.is_stale(&scope, &record.block_name()) {
                return Ok(self.stale_attribute(record, &all, &symbol));
            }
            let block = scope
                .module
                .resources
                .get(&record.block_name())
                .ok_or(NO_SUCH_ELEMENT)?;
            let context = self.instance_context(&scope, &record.block_name(), block, &record.key);
            if let Some(result) =
                self.data_source_result(record, &all, &symbol, &block.item, &context)
            {
                return Ok(result);
            }
            let written = self.written(&block.item, name, &context)?;
            // A `Value` cannot say that the length of a list, or some keys of a map, are unknown.
            if let (Value::Unknown(_), Term::PartialList(..) | Term::PartialObject(..)) =
                (planned, &written)
            {
                return Ok(written);
            }
            Ok(Term::from_value(
                &merge(
                    planned,
                    &self.spend(written.size()).unwrap_or(written).to_value(),
                ),
                &symbol,
            ))
        }))
    }

    /// An attribute of an instance whose block cannot be trusted, from the plan alone.
    fn stale_attribute(&self, record: &Record, planned: &Value, attribute: &Symbol) -> Term {
        let outline = OutlineResolver::new(self.document, STALE_REASON);
        let filled: Value = outline
            .fill(record, planned)
            .unwrap_or_else(|_| Value::unknown(STALE_REASON));
        match filled.get(&attribute.path) {
            // The provider chooses these, whatever the block says.
            Value::Unknown(_) if !record.is_data && matches!(&*attribute.path, "id" | "arn") => {
                Term::from_value(&Value::Computed, attribute)
            }
            value => Term::from_value(value, attribute),
        }
    }

    /// Evaluates the argument with this name, or lists the nested blocks with it. Gives null if there is neither.
    pub fn written(&self, body: &Body, name: &str, context: &Context) -> EvalResult {
        if let Some(expression) = syntax::attribute(body, name) {
            return self.evaluate(expression, context);
        }
        let mut blocks = Gathered::default();
        for block in body.blocks().filter(|block| block_type(block) == name) {
            if !block.has_ident("dynamic") {
                blocks.push(self.block(&block.body, context)?);
                continue;
            }
            let for_each = syntax::attribute(&block.body, "for_each").ok_or(WRONG_TYPE)?;
            let content = block.body.get_blocks("content").next().ok_or(WRONG_TYPE)?;
            let iterator = syntax::attribute(&block.body, "iterator")
                .and_then(|iterator| iterator.as_variable());
            let iterator: &str = iterator.map_or(name, |iterator| iterator.as_str());
            let collection: Term = self.evaluate(for_each, context)?;
            if let Some(sensitive) = collection.as_sensitive() {
                return Ok(sensitive);
            }
            self.loop_over(&collection, true)?
                .gather(&mut blocks, |blocks, key, value| {
                    let context: Context = context.with_entry(iterator, key.clone(), value.clone());
                    blocks.push(self.block(&content.body, &context)?);
                    Ok(())
                })?;
        }
        Ok(match blocks.into_list() {
            Term::List(blocks) if blocks.is_empty() => Term::Null,
            blocks => blocks,
        })
    }

    fn block(&self, body: &Body, context: &Context) -> EvalResult {
        if let Some(limit) = self.spend(1) {
            return Ok(limit);
        }
        let names: BTreeSet<&str> = body
            .attributes()
            .map(|argument| argument.key.as_str())
            .chain(body.blocks().map(block_type))
            .collect();
        let fields = names
            .into_iter()
            .map(|name| Ok((name.to_owned(), self.written(body, name, context)?)));
        Ok(Term::object(
            fields.collect::<Result<Vec<_>, _>>()?,
            Vec::new(),
        ))
    }
}

/// Fills the unknown parts of `planned` from `written`. What the plan knows is never replaced.
fn merge(planned: &Value, written: &Value) -> Value {
    match (planned, written) {
        _ if !planned.needs_source() => planned.clone(),
        (Value::Sensitive(_), _) => merge(planned.revealed(), written.revealed()).to_sensitive(),
        (_, Value::Null) => planned.replace_unresolved(&Value::Computed),
        (Value::Unknown(_), _) => written.clone(),
        (_, Value::Unknown(_)) => planned.replace_unresolved(written),
        (_, Value::Sensitive(_)) => {
            planned.replace_unresolved(&Value::Sensitive(Secret::without_content()))
        }
        // JSON syntax may give a single block without a list.
        (Value::List(_), Value::Map(_)) => merge(planned, &Value::list([written.clone()])),
        (Value::Map(planned), Value::Map(_)) => Value::map(
            planned
                .iter()
                .map(|(key, field)| (key.clone(), merge(field, written.get(key)))),
        ),
        (Value::List(planned), Value::List(written))
            if planned.len() == 1 && written.len() == 1 =>
        {
            Value::list([merge(&planned[0], &written[0])])
        }
        // The elements of a set cannot be paired by position, so either all come from the source or none.
        (Value::List(_), Value::List(_))
            if !written.has_unresolved() && !planned.has_sensitive_parts() =>
        {
            written.clone()
        }
        _ => {
            let reason = first_reason(written)
                .unwrap_or_else(|| Value::unknown("the value is known only after apply"));
            planned.replace_unresolved(&reason)
        }
    }
}

fn first_reason(value: &Value) -> Option<Value> {
    value
        .find(&|part| matches!(part, Value::Unknown(_)))
        .cloned()
}
