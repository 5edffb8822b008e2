//! Plugin protocol 6 for OpenTofu and Terraform: values, schemas, diagnostics and the server.
//!
//! Internal to eksward, with no stable interface. It knows nothing of AWS. In comments, "Terraform"
//! also means OpenTofu.

mod codec;
mod diagnostics;
mod function;
mod listener;
mod plan;
mod process;
mod provider;
mod schema;
mod serve_error;
mod server;
mod service;
mod tls;
mod type_spellings;
mod types;
mod validate;
mod value;
mod wire;

pub use codec::{CodecError, from_json, from_msgpack, to_msgpack};
pub use diagnostics::{Diagnostic, Diagnostics, Path, Severity};
pub use function::{Function, FunctionError, Parameter};
pub use provider::{Applied, Change, Instance, Planned, Provider, ProviderSchema};
pub use schema::{Attribute, Block, Nested, Nesting, Omitted, OnChange, Presence, Schema};
pub use serve_error::ServeError;
pub use server::{serve, started_by_engine};
pub use types::Type;
pub use value::{Number, Value};
