//! The module that a finding points into, and how code there can refer to other resources.

use hcl_edit::structure::Body;

use super::part::{self, Part};
use super::{Blocks, Found, Resource, Sources, reached_from};
use crate::address::{self, Step};
use crate::config::syntax;
use crate::config::{Declared, Module};
use crate::hcl::Expression;

/// One instance of a module that the user wrote. For a live object it is a root module of which nothing is known.
pub struct Site<'a> {
    sources: &'a Sources,
    /// The resource that the finding is about.
    anchor: Option<Found<'a>>,
}

impl Sources {
    /// The innermost module of the user's own on the way to this resource.
    pub fn site(&self, address: &str) -> Site<'_> {
        Site {
            sources: self,
            anchor: self.find(address),
        }
    }
}

impl<'a> Site<'a> {
    fn calls(&self) -> &[Step] {
        (self.anchor.as_ref()).map_or(&[], |found| &found.calls[..found.own_depth()])
    }

    fn module(&self) -> Option<&'a Module> {
        self.anchor.as_ref()?.chain.get(self.calls().len()).copied()
    }

    fn in_same_stack(&self, address: &str) -> Option<Found<'a>> {
        let stack: usize = self.anchor.as_ref()?.resource.stack;
        (self.sources.find(address)).filter(|found| found.resource.stack == stack)
    }

    /// The block that a resource has here, which is its own or the call that leads to it.
    fn block_of(&self, found: &Found<'a>) -> Option<&'a Declared<Body>> {
        if found.calls == self.calls() {
            return found.block();
        }
        (found.call(self.calls().len())).filter(|_| found.calls.starts_with(self.calls()))
    }

    /// The blocks of which the plan or state has instances in this module.
    fn planned_blocks(&self) -> Option<&'a Blocks> {
        let module: String = (self.calls().iter()).fold(String::new(), |outer, call| {
            address::within(&outer, format_args!("module.{}{}", call.name, call.key))
        });
        self.sources
            .blocks
            .get(&(self.anchor.as_ref()?.resource.stack, module))
    }

    /// False if the finding points into a file in JSON syntax.
    pub fn takes_hcl(&self) -> bool {
        let block = self.anchor.as_ref().and_then(|found| self.block_of(found));
        !block.is_some_and(|block| Part::of(block).is_in_json())
    }

    /// Whether the module's code serves several instances, so that it must not name one's id.
    pub fn is_shared(&self) -> bool {
        let (Some(anchor), Some(module)) = (&self.anchor, self.module()) else {
            return false;
        };
        let mut others = anchor.modules.by_key.values();
        (self.calls().iter()).any(|call| call.key != address::Key::None)
            || others.any(|other| other.folder == module.folder && other.key != module.key)
    }

    /// The module's folder, which is the same for all of its calls.
    pub fn folder(&self) -> Option<&str> {
        Some(&self.module()?.folder)
    }

    /// Whether a block such as `aws_vpc.main` is declared here, or is still in the state.
    pub fn has_block(&self, name: &str) -> bool {
        self.module()
            .is_some_and(|module| module.resources.contains_key(name))
            || self
                .planned_blocks()
                .is_some_and(|all| all.contains_key(name))
    }

    /// Whether a resource here has a type that starts with this, such as `eksward_`.
    pub fn has_resource_of(&self, prefix: &str) -> bool {
        match self.module() {
            Some(module) => module.resources.keys().any(|name| name.starts_with(prefix)),
            None => self
                .planned_blocks()
                .is_some_and(|all| all.keys().any(|name| name.starts_with(prefix))),
        }
    }

    /// The name of the resource's block, if that is here and makes only this instance.
    pub fn own_block(&self, address: &str) -> Option<String> {
        let found: Found<'_> = self.in_same_stack(address)?;
        let Resource { block, .. } = found.resource;
        let has_others: bool = self.sources.instances_of(found.resource, block).len() > 1;
        let is_here: bool = found.calls == self.calls() && !block.starts_with("data.");
        let takes_hcl: bool = found.block().is_none_or(|own| Part::of(own).takes_hcl());
        (is_here && takes_hcl && !has_others).then(|| block.clone())
    }

    /// Whether the resource is declared by a module that is called here.
    pub fn calls_module_of(&self, address: &str) -> bool {
        (self.in_same_stack(address)).is_some_and(|found| {
            found
                .calls
                .split_last()
                .is_some_and(|(_, outer)| outer == self.calls())
        })
    }

    /// How code here refers to an attribute of a resource: directly, or through the outputs and variables
    /// that the modules between them already have.
    pub fn reference(&self, address: &str, attribute: &str) -> Option<String> {
        let (anchor, target) = (self.anchor.as_ref()?, self.in_same_stack(address)?);
        let pairs = self.calls().iter().zip(&target.calls);
        let common_depth: usize = pairs.take_while(|(own, other)| own == other).count();
        let mut text: String = format!(
            "{}{}.{attribute}",
            target.resource.block, target.resource.key
        );
        for depth in (common_depth..target.calls.len()).rev() {
            let Step { name, key } = &target.calls[depth];
            text = format!(
                "module.{name}{key}.{}",
                output_for(target.chain.get(depth + 1)?, &text)?
            );
        }
        for depth in common_depth..self.calls().len() {
            let mut arguments = anchor.call(depth)?.item.attributes();
            let passed =
                arguments.find(|own| part::reference(&own.value).as_ref() == Some(&text))?;
            text = format!("var.{}", passed.key.as_str());
        }
        Some(text)
    }

    /// Whether writing `reference` inside `block` could make the block depend on itself.
    pub fn could_be_cycle(&self, block: &str, reference: &str) -> bool {
        hcl_edit::parser::parse_expr(reference)
            .is_ok_and(|expression| self.leads_back(self.calls().len(), &expression, block))
    }

    /// Whether an expression in the module at this depth depends on `block` there, perhaps by way of an
    /// input that the caller takes from this module's outputs.
    fn leads_back(
        &self,
        depth: usize,
        expression: &hcl_edit::expr::Expression,
        block: &str,
    ) -> bool {
        let Some((anchor, module)) = self
            .anchor
            .as_ref()
            .and_then(|own| Some((own, own.chain.get(depth)?)))
        else {
            return false;
        };
        let through_caller = |name: &str| -> Option<bool> {
            let outer: usize = depth.checked_sub(1)?;
            let input = syntax::attribute(&anchor.call(outer)?.item, name.strip_prefix("var.")?)?;
            Some(self.leads_back(
                outer,
                input,
                &format!("module.{}", anchor.calls[outer].name),
            ))
        };
        (reached_from(module, expression, |_| true).iter())
            .any(|name| name == block || through_caller(name) == Some(true))
    }

    /// The `provider` and `region` that a new resource needs to be where this one is. `provider` is a local
    /// name, such as `aws`. Returns None if they cannot be copied.
    pub fn placement(
        &self,
        address: &str,
        provider: &str,
    ) -> Option<Vec<(&'static str, Expression)>> {
        let block = self
            .in_same_stack(address)
            .and_then(|found| self.block_of(&found));
        let Some(block) = block.map(Part::of) else {
            return Some(Vec::new());
        };
        let mut arguments: Vec<(&'static str, Expression)> = Vec::new();
        if let Some(chosen) = block
            .child("provider")
            .or_else(|| block.at(&["providers", provider]))
        {
            let is_default: bool =
                (chosen.value()?.as_variable()).is_some_and(|own| own.as_str() == provider);
            if !is_default {
                let alias: String = chosen
                    .reference()
                    .filter(|own| own.split('.').next() == Some(provider))?;
                arguments.push(("provider", Expression::raw(alias)));
            }
        }
        if let Some(region) = block.child("region") {
            let is_the_same_anywhere =
                |text: &String| text.starts_with("var.") || text.starts_with("local.");
            let copied: Expression = match region.value()?.as_str() {
                Some(name) => name.into(),
                None => Expression::raw(region.reference().filter(is_the_same_anywhere)?),
            };
            arguments.push(("region", copied));
        }
        Some(arguments)
    }
}

/// The output, and any attribute of it, that gives what the module itself writes as `reference`.
fn output_for(module: &Module, reference: &str) -> Option<String> {
    let through = |(name, output): (&String, &Declared<Body>)| -> Option<String> {
        if syntax::flag(&output.item, "sensitive") == Some(true) {
            return None;
        }
        let value: String = part::reference(syntax::attribute(&output.item, "value")?)?;
        let rest: &str = reference.strip_prefix(&value)?;
        (rest.is_empty() || rest.starts_with(['.', '['])).then(|| format!("{name}{rest}"))
    };
    module
        .outputs
        .iter()
        .filter_map(through)
        .min_by_key(String::len)
}
