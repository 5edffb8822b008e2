//! Works out where a plan with errors stopped. The plan does not hold the errors themselves.

use std::collections::HashSet;

use super::document::Record;
use crate::address::without_keys;
use crate::error::Error;

/// A resource whose plan is refused gets no change, and neither does anything that depends on it. So
/// planning stopped at the resources that have no change although all that they depend on has one.
pub fn error(changes: &[Record<'_>], prior: &[Record<'_>]) -> Error {
    let planned: HashSet<String> = (changes.iter())
        .flat_map(|change| [Some(change.address()), change.previous_address.clone()])
        .flatten()
        .collect();
    let unplanned: Vec<&Record<'_>> = (prior.iter())
        .filter(|record| !record.is_data && !planned.contains(&record.address()))
        .collect();
    let blocks: HashSet<String> = unplanned
        .iter()
        .map(|record| without_keys(&record.address()))
        .collect();
    let waits = |record: &Record<'_>| {
        record
            .dependencies
            .iter()
            .flatten()
            .any(|block| blocks.contains(block))
    };
    let mut stopped_at: Vec<String> = (unplanned.into_iter())
        .filter(|record| !waits(record))
        .map(Record::address)
        .collect();
    stopped_at.sort();
    stopped_at.dedup();
    Error::Errored { stopped_at }
}
