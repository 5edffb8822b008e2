//! Evaluates what a reference starts with: a variable, local, resource, module call or output.

use std::rc::Rc;

use hcl_edit::structure::Body;
use model::SourceSpan;

use super::context::Context;
use super::evaluator::Evaluator;
use super::history::{Owner, Variable};
use super::notes::{self, STALE_REASON};
use super::scope::Scope;
use super::term::{EvalError, EvalResult, NO_SUCH_ELEMENT, Origin, Term, known};
use crate::address::{self, Key, Step};
use crate::config::{Declared, syntax};
use crate::parsed_plan::Kind;
use crate::value::Value;

const UNDECLARED: EvalError = EvalError("the value refers to something that is not declared");

impl Evaluator<'_> {
    /// Enters a module instance. The error is the reason why the module's values are unknown.
    pub fn child(&self, parent: &Rc<Scope>, call: Step) -> Result<Rc<Scope>, String> {
        let address = address::within(
            &parent.address,
            format_args!("module.{}{}", call.name, call.key),
        );
        if let Some(scope) = self.scopes.borrow().get(&address) {
            return Ok(scope.clone());
        }
        if self
            .edited_declarations(parent)
            .contains(&format!("module.{}", call.name))
        {
            return Err(STALE_REASON.into());
        }
        let module = self
            .loader
            .child(&parent.module, &call.name)
            .map_err(|error| {
                let reason: &str = notes::unread_module_reason(&error);
                let name: String = address::of_module_key(&parent.module.child_key(&call.name));
                let mut observations = self.observations.borrow_mut();
                observations
                    .unread_modules
                    .entry(error)
                    .or_default()
                    .insert(name);
                reason
            })?;
        let scope = Rc::new(Scope {
            address: address.clone(),
            module,
            caller: Some((parent.clone(), call)),
        });
        self.scopes.borrow_mut().insert(address, scope.clone());
        Ok(scope)
    }

    /// Evaluates a declaration. `kind` and `name` are, for example, `var` and `rules`, or `data.aws_vpc` and `main`.
    pub fn named(&self, scope: &Rc<Scope>, kind: &str, name: &str) -> Term {
        let full_name = format!("{kind}.{name}");
        self.memoized(address::within(&scope.address, &full_name), || match kind {
            "var" => self.variable(scope, name),
            "local" => {
                let local = scope.module.locals.get(name).ok_or(UNDECLARED)?;
                self.evaluate(
                    &local.item,
                    &Context {
                        owner: Some(Owner::Named(full_name)),
                        ..Context::of(scope, local)
                    },
                )
            }
            "module" => self.module_instances(scope, name),
            "path" | "terraform" | "tofu" | "ephemeral" => Ok(self.built_in(scope, &full_name)),
            _ => self.resource_instances(scope, &full_name),
        })
    }

    fn built_in(&self, scope: &Scope, name: &str) -> Term {
        match (name, &self.document.workspace) {
            ("path.module", _) if !scope.module.folder.is_empty() => {
                Term::string(&scope.module.folder)
            }
            ("path.module" | "path.root", _) => Term::string("."),
            ("path.cwd", _) => Term::unknown("path.cwd depends on where the plan was made"),
            ("terraform.workspace" | "tofu.workspace", Some(workspace)) => Term::string(workspace),
            ("terraform.workspace" | "tofu.workspace", None) => Term::unknown(format!(
                "{name} is not in the plan; give it with --workspace"
            )),
            _ => Term::unknown(format!("{name} is not in the plan")),
        }
    }

    fn variable(&self, scope: &Rc<Scope>, name: &str) -> EvalResult {
        if let Some((caller, call)) = &scope.caller
            && self.is_stale(caller, &format!("module.{}.{name}", call.name))
        {
            return Ok(Term::unknown(STALE_REASON));
        }
        let declared = scope.module.variables.get(name).ok_or(UNDECLARED)?;
        if syntax::flag(&declared.item, "sensitive") == Some(true) {
            let given: Option<Term> = match &scope.caller {
                Some((caller, call)) => self.argument(caller, call, name).ok().flatten(),
                None => self.document.variables.get(name).map(Term::constant),
            };
            return Ok(given.unwrap_or(Term::Null).to_sensitive());
        }
        if syntax::flag(&declared.item, "ephemeral") == Some(true) {
            return Ok(Term::unknown(format!("var.{name} is not in the plan")));
        }
        let given = match &scope.caller {
            Some((caller, call)) => self.argument(caller, call, name)?,
            None => match self.document.variables.get(name) {
                Some(value) => Some(received_by_root(value, scope, name, declared)),
                // A saved plan holds only the values that were given.
                None if self.document.kind == Kind::SavedPlan => None,
                None => Some(Term::unknown(format!("var.{name} is not in the plan"))),
            },
        };
        given
            .iter()
            .for_each(|given| mark_received(given, &scope.address, name));
        let context = Context::of(scope, declared);
        let refuses_null = syntax::flag(&declared.item, "nullable") == Some(false);
        let term = match given.filter(|given| !(refuses_null && matches!(given, Term::Null))) {
            Some(given) => given,
            None => {
                let default = self.evaluate(
                    syntax::attribute(&declared.item, "default").ok_or(UNDECLARED)?,
                    &context,
                )?;
                match scope.caller {
                    Some(_) => default,
                    None => received_by_root(&default.to_value(), scope, name, declared),
                }
            }
        };
        if let Some(limit) = self.spend(term.size()) {
            return Ok(limit);
        }
        let variable = Variable {
            module_key: scope.module.key.clone(),
            name: name.into(),
        };
        match syntax::attribute(&declared.item, "type") {
            Some(to) => self.convert(&term, to, Some(&variable), &context),
            None => Ok(term),
        }
    }

    fn argument(
        &self,
        caller: &Rc<Scope>,
        call: &Step,
        name: &str,
    ) -> Result<Option<Term>, EvalError> {
        let declared = caller.module.calls.get(&call.name).ok_or(UNDECLARED)?;
        let context = Context {
            owner: Some(Owner::Argument {
                call: call.name.clone(),
                name: name.into(),
            }),
            ..self.instance_context(
                caller,
                &format!("module.{}", call.name),
                declared,
                &call.key,
            )
        };
        syntax::attribute(&declared.item, name)
            .map(|argument| self.evaluate(argument, &context))
            .transpose()
    }

    pub fn output(&self, scope: &Rc<Scope>, name: &str) -> EvalResult {
        if self.is_stale(scope, &format!("output.{name}")) {
            return Ok(Term::unknown(STALE_REASON));
        }
        let declared = scope.module.outputs.get(name).ok_or(NO_SUCH_ELEMENT)?;
        Ok(
            self.memoized(format!("output {}.{name}", scope.address), || {
                let value = syntax::attribute(&declared.item, "value").ok_or(UNDECLARED)?;
                let result: EvalResult = self.evaluate(value, &Context::of(scope, declared));
                if syntax::flag(&declared.item, "sensitive") == Some(true) {
                    return Ok(result.unwrap_or(Term::Null).to_sensitive());
                }
                result
            }),
        )
    }

    /// Gives the value of `count`, the entries of `for_each` as an object, or null if the block has neither.
    /// A `for_each` that is partly unknown is given as it is.
    pub fn repetition(&self, scope: &Rc<Scope>, name: &str, block: &Declared<Body>) -> Term {
        self.memoized(
            format!(
                "the count or for_each of {}",
                address::within(&scope.address, name)
            ),
            || {
                if self.is_stale(scope, name) {
                    return Ok(Term::unknown(STALE_REASON));
                }
                let context = Context::of(scope, block);
                if let Some(count) = syntax::attribute(&block.item, "count") {
                    return Ok(Term::Number(
                        known!(self.evaluate(count, &context)?).index()? as f64,
                    ));
                }
                let Some(for_each) = syntax::attribute(&block.item, "for_each") else {
                    return Ok(Term::Null);
                };
                let collection: Term = self.evaluate(for_each, &context)?;
                if let Term::PartialObject(..) | Term::PartialList(..) = collection {
                    return Ok(collection);
                }
                let collection: Term = known!(collection);
                // `for_each` takes no list, so what looks like one is a set. A plan writes both alike.
                let entries: Vec<(Term, Term)> = collection
                    .entries_as_set()
                    .or_else(|_| collection.entries())?;
                let mut fields = Vec::new();
                for (key, value) in entries {
                    fields.push((known!(key).text()?.to_string(), value));
                }
                Ok(Term::object(fields, Vec::new()))
            },
        )
    }

    /// Binds `count` or `each` for one instance of a resource or module call.
    pub fn instance_context(
        &self,
        scope: &Rc<Scope>,
        name: &str,
        block: &Declared<Body>,
        key: &Key,
    ) -> Context {
        let context = Context::of(scope, block);
        match key {
            Key::None => context,
            Key::Index(index) => context.with(
                "count",
                Term::object([("index".into(), Term::Number(*index as f64))], Vec::new()),
            ),
            Key::Name(key) => {
                let for_each: Term = self.repetition(scope, name, block);
                let in_partial: Option<Term> = match &for_each {
                    Term::PartialObject(object, _) => object.fields.get(key).cloned(),
                    // In a set, each element is its own key.
                    Term::PartialList(..) => Some(Term::string(key)),
                    _ => None,
                };
                let value: Term =
                    in_partial
                        .or_else(|| for_each.as_unknown())
                        .unwrap_or_else(|| {
                            let value: Option<&Term> =
                                for_each.fields().ok().and_then(|fields| fields.get(key));
                            self.compare_key(scope, name, value.is_some());
                            value
                                .cloned()
                                .unwrap_or_else(|| Term::unknown("the source has no such instance"))
                        });
                context.with_entry("each", Term::string(key), value)
            }
        }
    }

    fn module_instances(&self, scope: &Rc<Scope>, name: &str) -> EvalResult {
        if self.is_stale(scope, &format!("module.{name}")) {
            return Ok(Term::unknown(STALE_REASON));
        }
        let call = scope.module.calls.get(name).ok_or(UNDECLARED)?;
        let instance = |key| {
            self.child(
                scope,
                Step {
                    name: name.into(),
                    key,
                },
            )
            .map_or_else(Term::unknown, Term::Module)
        };
        if let Some(enabled) = syntax::enabled(&call.item)
            && !known!(self.evaluate(enabled, &Context::of(scope, call))?).boolean()?
        {
            return Ok(Term::Null);
        }
        Ok(
            match known!(self.repetition(scope, &format!("module.{name}"), call)) {
                Term::Number(count) => self
                    .spend((count as usize).saturating_mul(100))
                    .unwrap_or_else(|| {
                        Term::list((0..count as usize).map(|index| instance(Key::Index(index))))
                    }),
                Term::Object(all) => Term::object(
                    all.fields
                        .keys()
                        .map(|key| (key.clone(), instance(Key::Name(key.clone())))),
                    Vec::new(),
                ),
                _ => instance(Key::None),
            },
        )
    }

    /// The plan says which instances a resource has, so its `count` or `for_each` is not evaluated.
    fn resource_instances(&self, scope: &Rc<Scope>, name: &str) -> EvalResult {
        let indices: &[usize] = self.document.instances_of(&scope.address, name);
        let mut instances: Vec<(&Key, usize)> = indices
            .iter()
            .map(|index| (&self.document.records[*index].key, *index))
            .collect();
        instances.sort();
        let is_stale: bool = self.is_stale(scope, name);
        let missing = || {
            if is_stale {
                Term::unknown(STALE_REASON)
            } else {
                Term::unknown(format!(
                    "{} is not in the plan",
                    address::within(&scope.address, name)
                ))
            }
        };
        if instances.is_empty() && (is_stale || self.document.is_partial()) {
            return Ok(missing());
        }
        let block: &Body = &scope.module.resources.get(name).ok_or(UNDECLARED)?.item;
        let (has_count, has_for_each): (bool, bool) = match instances.first() {
            Some((key, _)) if is_stale => {
                (matches!(key, Key::Index(_)), matches!(key, Key::Name(_)))
            }
            _ => (
                block.has_attribute("count"),
                block.has_attribute("for_each"),
            ),
        };
        if has_count {
            let mut positions = instances.iter().enumerate();
            if positions.any(|(position, (key, _))| **key != Key::Index(position)) {
                return Ok(missing());
            }
            return Ok(Term::list(
                instances.iter().map(|(_, index)| Term::Instance(*index)),
            ));
        }
        if has_for_each {
            let field = |(key, index): (&Key, usize)| match key {
                Key::Name(key) => Some((key.clone(), Term::Instance(index))),
                _ => None,
            };
            return Ok(Term::object(
                instances.into_iter().filter_map(field),
                Vec::new(),
            ));
        }
        Ok(match instances.first() {
            Some((_, index)) => Term::Instance(*index),
            None if syntax::enabled(block).is_some() => Term::Null,
            None => missing(),
        })
    }
}

fn received_by_root(
    value: &Value,
    scope: &Rc<Scope>,
    name: &str,
    declared: &Declared<Body>,
) -> Term {
    let term = with_origins(&Term::constant(value), scope, name, &declared.location());
    mark_received(&term, "", name);
    term
}

/// The plan does not say which file gave a root variable its value, so every key is located at the variable's declaration.
fn with_origins(term: &Term, scope: &Rc<Scope>, name: &str, location: &SourceSpan) -> Term {
    match term {
        Term::List(items) => Term::list(
            items
                .iter()
                .map(|item| with_origins(item, scope, name, location)),
        ),
        Term::Object(object) => {
            let given = object
                .fields
                .iter()
                .filter(|(_, field)| !matches!(field, Term::Null));
            let origin = Origin {
                scope: scope.clone(),
                owner: Some(Owner::Named(format!("var.{name}"))),
                keys: given
                    .map(|(key, _)| (key.clone(), location.clone()))
                    .collect(),
                built_from: Vec::new(),
                history: Default::default(),
                is_taken_whole: false.into(),
            };
            let fields = object
                .fields
                .iter()
                .map(|(key, field)| (key.clone(), with_origins(field, scope, name, location)));
            Term::object(fields, vec![Rc::new(origin)])
        }
        _ => term.clone(),
    }
}

/// Records on every object in `term` that a module has received it.
fn mark_received(term: &Term, module: &str, path: &str) {
    match term {
        Term::List(items) | Term::Set(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| mark_received(item, module, &format!("{path}[{at}]")));
        }
        Term::Object(object) => {
            for origin in &object.origins {
                origin
                    .history
                    .received
                    .get_or_init(|| (module.into(), path.into()));
            }
            object
                .fields
                .iter()
                .for_each(|(key, field)| mark_received(field, module, &format!("{path}[{key:?}]")));
        }
        _ => {}
    }
}
