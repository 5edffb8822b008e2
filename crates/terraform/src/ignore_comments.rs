//! Works out which instances each `eksward:ignore` comment covers.

use std::collections::{BTreeMap, BTreeSet};

use crate::address::{of_module_key, without_keys};
use crate::config::ModuleLoader;
use crate::parsed_plan::{IgnoreComment, Instance};

/// A downloaded module has no say in what its callers accept, so its comments are passed over.
pub fn of(loader: &ModuleLoader, instances: &[Instance]) -> Vec<IgnoreComment> {
    let mut by_place: BTreeMap<(String, usize), IgnoreComment> = BTreeMap::new();
    let mut blocks: Option<Vec<(String, &str)>> = None;
    for module in loader.read_modules() {
        for comment in (module.ignore_comments.iter()).filter(|_| !module.reached.is_downloaded) {
            let block: Option<String> = comment.block.as_ref().map(|name| match &*module.key {
                "" => name.clone(),
                key => format!("{}.{name}", of_module_key(key)),
            });
            let covered = (blocks.get_or_insert_with(|| blocks_of(instances)).iter())
                .filter(|(own, _)| block.as_ref().is_some_and(|block| is_in(own, block)))
                .map(|(_, address)| (*address).to_owned());
            // A module that is called twice is read twice, and its comment is still one.
            let place = (comment.location.file.clone(), comment.location.start.line);
            let first = || IgnoreComment {
                location: comment.location.clone(),
                text: comment.text.clone(),
                block: block.clone(),
                instances: BTreeSet::new(),
            };
            by_place
                .entry(place)
                .or_insert_with(first)
                .instances
                .extend(covered);
        }
    }
    by_place.into_values().collect()
}

/// The address of each instance's block, and its own.
fn blocks_of(instances: &[Instance]) -> Vec<(String, &str)> {
    let addresses = instances.iter().map(|instance| instance.address.as_str());
    addresses
        .map(|address| (without_keys(address), address))
        .collect()
}

/// The address of a deposed object goes on after a space.
fn is_in(address: &str, block: &str) -> bool {
    (address.strip_prefix(block))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', ' ']))
}
