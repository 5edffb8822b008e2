//! Limits that keep any input from exhausting memory or time.

/// The size of a plan or state.
pub const MAX_BYTES: usize = 512 << 20;

/// The nesting of JSON, which its parser fixes, and of the values that the configuration builds.
pub const MAX_NESTING: usize = 128;

/// The size of one module's files together.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// The commas and line breaks in one module's files, which bound its list items and arguments. Parsing one
/// takes about 200 bytes, however short it is.
pub const MAX_SOURCE_ITEMS: usize = 1_000_000;

/// The parts of a collection, or the bytes of a string, that the configuration builds.
pub const MAX_VALUE_SIZE: usize = 1_000_000;

/// Expressions inside expressions, counted through references.
pub const MAX_EVALUATION_DEPTH: usize = 1000;

/// Evaluation may take this many steps, and [`STEPS_PER_INSTANCE`] more for each instance in the plan.
pub const BASE_STEPS: usize = 2_000_000;
pub const STEPS_PER_INSTANCE: usize = 1000;

/// The nesting of a source file in JSON syntax. Each level is scanned once more.
pub const MAX_JSON_SOURCE_NESTING: usize = 32;

/// The keys of one object in such a file. hcl-edit compares each with all earlier ones.
pub const MAX_JSON_SOURCE_KEYS: usize = 5000;

/// The files that the source reads, together. Each may have [`MAX_VALUE_SIZE`] bytes.
pub const MAX_DATA_BYTES: usize = 64 << 20;

/// The entries that one call of `fileset` looks at.
pub const MAX_LISTED_FILES: usize = 10_000;

/// Calls of `templatefile` and `templatestring` inside templates.
pub const MAX_TEMPLATE_DEPTH: usize = 16;

/// Partial strings inside each other, such as base64 of YAML that holds JSON.
pub const MAX_ENCODINGS: usize = 8;

/// The bytes of a compiled regular expression times those of the text that it searches.
pub const MAX_SEARCH_WORK: usize = 1 << 28;
