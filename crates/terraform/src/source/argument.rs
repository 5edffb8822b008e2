//! Follows a resource's argument through the variables of modules, to where the user writes it.

use hcl_edit::expr::Expression;

use super::part::{Content, Part, key_name};
use super::{Found, Resource, Sources, variables_in};
use crate::address::Key;

/// A place in the user's own code that has an argument, or can take it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Such as `aws_eks_cluster.main` or `module.eks`.
    pub block: String,
    /// The nested blocks or keys that lead to the argument.
    pub parents: Vec<String>,
    pub name: String,
    pub written: Written,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    Absent,
    /// An object that is written out, with its keys.
    Object(Vec<String>),
    /// A list that is written out.
    List,
    /// Any other expression.
    Other,
    /// One or more nested blocks.
    Blocks,
    /// The source was not read.
    Unread,
}

/// Where following an argument ended.
pub(super) struct Followed<'a> {
    /// That of the module which holds the block. It is less than the resource's if the block is a call.
    pub depth: usize,
    pub block: Part<'a>,
    pub path: Vec<String>,
}

impl Sources {
    /// Where to set an argument of a resource, such as `["vpc_config", "subnet_ids"]`. Returns None if the
    /// user cannot set it for this instance: if a module computes it, say, or the block for it is missing.
    pub fn argument(&self, address: &str, path: &[&str]) -> Option<Argument> {
        let found: Found<'_> = self.find(address)?;
        let Resource { block, .. } = found.resource;
        if block.starts_with("data.") || self.instances_of(found.resource, block).len() > 1 {
            return None;
        }
        if found.chain.is_empty() && found.calls.is_empty() {
            // Without the source, all that is known is that the user wrote this block.
            return Argument::new(found.resource.block.clone(), path, Written::Unread);
        }
        let Followed { depth, block, path } = found.follow(path)?;
        found.argument_of(
            depth,
            &block,
            &Vec::from_iter(path.iter().map(String::as_str)),
        )
    }

    /// An input of the user's own call of the module that declares this resource. Returns None if the
    /// resource is in the user's own code, or the module has no such variable.
    pub fn input(&self, address: &str, variable: &str) -> Option<Argument> {
        let found: Found<'_> = self.find(address)?;
        let depth: usize = found.own_depth();
        if depth + 1 != found.calls.len() || !found.module()?.variables.contains_key(variable) {
            return None;
        }
        found.argument_of(depth, &Part::of(found.call(depth)?), &[variable])
    }

    /// Whether an argument of the resource reads this variable of its module.
    pub fn reads_variable(&self, address: &str, argument: &str, variable: &str) -> bool {
        let variables = self.find(address).and_then(|found| {
            let value: &Expression = Part::of(found.block()?).child(argument)?.value()?;
            Some(variables_in(found.module()?, value))
        });
        variables.is_some_and(|names| names.iter().any(|name| name == variable))
    }

    /// Where to set `name` in the object from which a module's `for_each` made this resource.
    pub fn key_in_input(&self, address: &str, name: &str) -> Option<Argument> {
        let found: Found<'_> = self.find(address)?;
        let depth: usize = found.own_depth();
        let (variable, key) = found.entry_in_call()?;
        found.argument_of(
            depth,
            &Part::of(found.call(depth)?),
            &[&variable, &key, name],
        )
    }

    pub fn is_of_eksward(&self, address: &str) -> bool {
        (self.resources.get(address)).is_some_and(|resource| resource.block.starts_with("eksward_"))
    }

    /// Whether the module that declares this resource also has a block such as `aws_vpc.main`.
    pub fn has_neighbour(&self, address: &str, block: &str) -> bool {
        let module = self.find(address).and_then(|found| found.module());
        module.is_some_and(|module| module.resources.contains_key(block))
    }

    /// The address of a resource of this type, in the same module, whose `argument` is this resource's
    /// `attribute`.
    pub fn neighbour_with(
        &self,
        address: &str,
        type_name: &str,
        argument: &str,
        attribute: &str,
    ) -> Option<String> {
        let found: Found<'_> = self.find(address)?;
        let own = found.resource;
        let expression: String = format!("{}{}.{attribute}", own.block, own.key);
        let (block, _) = found.module()?.resources.iter().find(|(name, block)| {
            name.split('.').next() == Some(type_name)
                && (Part::of(block).child(argument))
                    .is_some_and(|part| part.reference().as_ref() == Some(&expression))
        })?;
        self.instances_of(own, block).first().cloned()
    }
}

impl Argument {
    fn new(block: String, path: &[&str], written: Written) -> Option<Self> {
        let (name, parents) = path.split_last()?;
        Some(Self {
            block,
            parents: parents.iter().map(|&parent| parent.to_owned()).collect(),
            name: (*name).to_owned(),
            written,
        })
    }
}

impl<'a> Found<'a> {
    /// Goes from a module to its call for as long as the argument is just a variable. Returns None if
    /// that does not end in the user's own code.
    pub(super) fn follow(&self, path: &[&str]) -> Option<Followed<'a>> {
        let mut followed = Followed {
            depth: self.calls.len(),
            block: Part::of(self.block()?),
            path: path.iter().map(|&name| name.to_owned()).collect(),
        };
        while followed.depth > 0 {
            let path: Vec<&str> = followed.path.iter().map(String::as_str).collect();
            let reference: Option<String> =
                followed.block.at(&path).and_then(|own| own.reference());
            let variable: Option<&str> = (reference.as_deref())
                .and_then(|text| text.strip_prefix("var."))
                .filter(|name| !name.contains(['.', '[']));
            let (Some(variable), Some(call)) = (variable, self.call(followed.depth - 1)) else {
                break;
            };
            followed = Followed {
                depth: followed.depth - 1,
                block: Part::of(call),
                path: vec![variable.to_owned()],
            };
        }
        (followed.depth <= self.own_depth()).then_some(followed)
    }

    /// The block in the called module that leads to the resource, which is the resource's own or a further
    /// call, and the key of its instance.
    fn first_step_in_module(&self) -> Option<(Part<'a>, Option<String>)> {
        let depth: usize = self.own_depth() + 1;
        let Some(call) = self.calls.get(depth) else {
            let steps = crate::address::steps(&format!("a.b{}", self.resource.key)).ok()?;
            return Some((Part::of(self.block()?), name_of(&steps.last()?.key)));
        };
        Some((Part::of(self.call(depth)?), name_of(&call.key)))
    }

    /// The variables from which the called module makes the instances that lead to the resource.
    pub(super) fn for_each_variables(&self) -> Vec<String> {
        let variables = || {
            let for_each: &Expression =
                self.first_step_in_module()?.0.child("for_each")?.value()?;
            Some(variables_in(
                self.chain.get(self.own_depth() + 1)?,
                for_each,
            ))
        };
        variables().unwrap_or_default()
    }

    /// The input and its key, in the user's call, for which the module made the resource.
    pub(super) fn entry_in_call(&self) -> Option<(String, String)> {
        let call: Part<'_> = Part::of(self.call(self.own_depth())?);
        let key: String = self.first_step_in_module()?.1?;
        let mut variables = self.for_each_variables().into_iter();
        Some((
            variables.find(|name| call.at(&[name, &key]).is_some())?,
            key,
        ))
    }

    fn argument_of(&self, depth: usize, block: &Part<'_>, path: &[&str]) -> Option<Argument> {
        // What is written in or below a call with `count` or `for_each` serves its other instances too.
        if (self.calls.iter().take(depth + 1)).any(|call| call.key != Key::None) {
            return None;
        }
        let (name, parents) = path.split_last()?;
        let parent: Part<'_> = block.at(parents).filter(|_| block.takes_hcl())?;
        if parent.value().is_some_and(|value| !value.is_object()) {
            return None;
        }
        let written: Written = match parent.child(name).map(|part| part.content) {
            None => Written::Absent,
            Some(Content::Value(Expression::Array(_))) => Written::List,
            Some(Content::Value(Expression::Object(object))) => {
                let keys = object.iter().filter_map(|(key, _)| key_name(key));
                Written::Object(keys.map(str::to_owned).collect())
            }
            Some(Content::Value(_)) => Written::Other,
            Some(Content::Block(_)) => Written::Blocks,
        };
        let block: String = match self.calls.get(depth) {
            Some(call) => format!("module.{}", call.name),
            None => self.resource.block.clone(),
        };
        Argument::new(block, path, written)
    }
}

fn name_of(key: &Key) -> Option<String> {
    match key {
        Key::Name(name) => Some(name.clone()),
        Key::None | Key::Index(_) => None,
    }
}
