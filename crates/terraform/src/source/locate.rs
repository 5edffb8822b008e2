//! Finds the line of the user's own code that a finding is best shown at.

use model::{Provenance, SourceSpan};

use super::argument::Followed;
use super::part::Part;
use super::{Found, Sources, variables_in};
use crate::config::syntax;

impl Sources {
    /// `path` leads to the argument that caused the finding, and is empty if no single one did. The result is
    /// that argument or key where the user wrote it, or else the nearest block or module call.
    pub fn locate(&self, resource: &Provenance, path: &[&str]) -> Option<SourceSpan> {
        let located = || -> Option<SourceSpan> {
            let found: Found<'_> = self.find(&resource.address)?;
            let header: Option<SourceSpan> =
                (found.block()).map(|block| found.modules.placed(block.location()));
            // Such a location is already more exact than the block, as that of an ignored key is.
            if resource.location.is_some() && resource.location != header {
                return None;
            }
            let own: SourceSpan = found.modules.placed(found.own_span(path)?);
            Some(match header.filter(|_| !found.is_in_own_code()) {
                Some(inner) => SourceSpan {
                    called_at: Some(Box::new(own)),
                    ..inner
                },
                None => own,
            })
        };
        located().or_else(|| resource.location.clone())
    }
}

impl<'a> Found<'a> {
    fn own_span(&self, path: &[&str]) -> Option<SourceSpan> {
        let (depth, part): (usize, Part<'_>) = match self.follow(path) {
            Some(Followed { depth, block, path }) => {
                let path: Vec<&str> = path.iter().map(String::as_str).collect();
                (depth, block.nearest(&path))
            }
            None => match self.part_of_call(path) {
                Some(part) => (self.own_depth(), part),
                // The plan deletes the resource, and its block or call is gone.
                None => {
                    let depth: usize = self.own_depth().checked_sub(1)?;
                    (depth, Part::of(self.call(depth)?))
                }
            },
        };
        Some(if self.may_be_sensitive(depth) {
            part.name_span()
        } else {
            part.span_with_value()
        })
    }

    /// What in the user's call of a module has most to do with the resource.
    fn part_of_call(&self, path: &[&str]) -> Option<Part<'a>> {
        let call: Part<'a> = Part::of(self.call(self.own_depth())?);
        if let Some((variable, key)) = self.entry_in_call() {
            let name: &str = path.last().copied().unwrap_or_default();
            return Some(call.nearest(&[&variable, &key, name]));
        }
        let only_one_set = |variables: Vec<String>| -> Option<Part<'a>> {
            let set: Vec<Part<'a>> = variables
                .iter()
                .filter_map(|name| call.child(name))
                .collect();
            <[Part<'a>; 1]>::try_from(set).ok().map(|[only]| only)
        };
        let of_argument = || -> Option<Part<'a>> {
            let value = Part::of(self.block()?).at(path)?.value()?;
            let module = self
                .module()
                .filter(|_| self.calls.len() == self.own_depth() + 1)?;
            only_one_set(variables_in(module, value))
        };
        // An instance that the plan deletes has lost its key, but the input that had it may remain.
        let of_lost_key = || match self.resource.is_deleted {
            true => only_one_set(self.for_each_variables()),
            false => None,
        };
        Some(of_argument().or_else(of_lost_key).unwrap_or(call))
    }

    /// Whether a value that is written at this depth, on the way to the resource, must stay out of reports.
    fn may_be_sensitive(&self, depth: usize) -> bool {
        let mut variables = (self.chain.iter().skip(depth + 1)).flat_map(|own| &own.variables);
        let is_set_by_call = |name: &str| {
            self.call(depth)
                .is_some_and(|call| call.item.has_attribute(name))
        };
        self.resource.has_sensitive_values
            || variables.any(|(name, variable)| {
                syntax::flag(&variable.item, "sensitive") == Some(true) && is_set_by_call(name)
            })
    }
}
