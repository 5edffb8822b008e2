//! Findings as data, and the one place where their evidence and fixes are put into words.

pub(crate) mod evidence;
pub(crate) mod fix;
pub(crate) mod id;
pub(crate) mod names;
pub(crate) mod paste;
pub(crate) mod record;
pub(crate) mod subject;
pub(crate) mod wording;
