//! Why an input cannot be read. Each message follows the input's name and a colon, and quotes no value.

use crate::limits::{MAX_BYTES, MAX_NESTING};

const SHOW: &str = "run `tofu plan -out=tfplan` or `terraform plan -out=tfplan`, and give that file or the output of `show -json tfplan`";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is nested deeper than the limit of {MAX_NESTING} levels")]
    TooDeep,
    #[error("it is empty; {SHOW}")]
    Empty,
    #[error("it is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8")]
    Encoding,
    #[error("it is the text output of a plan, not its JSON; {SHOW}")]
    PlanText,
    #[error("it is the log that `plan -json` prints, not the plan; {SHOW}")]
    PlanLog,
    #[error(
        "the JSON starts on line {line}, after other output; remove that, or with the setup-terraform action set `terraform_wrapper: false`"
    )]
    LeadingOutput { line: usize },
    #[error("it is neither a plan nor state; {SHOW}")]
    NotPlanOrState,
    #[error("it is not a state; give the output of `tofu state pull` or `terraform state pull`")]
    NotState,
    #[error("it is encrypted; give the output of `tofu show -json`")]
    Encrypted,
    #[error(
        "the JSON is truncated: it ends early on line {line}; write it again with `show -json`"
    )]
    Truncated { line: usize },
    #[error("it is not valid JSON: {0}; write it again with `show -json`")]
    Syntax(String),
    #[error(
        "line {line}, column {column}: this is not what Terraform or OpenTofu writes there; write it again with `show -json`"
    )]
    Shape { line: usize, column: usize },
    #[error("it has format version {found}, and this eksward reads only {supported}; {fix}")]
    Version {
        found: String,
        supported: &'static str,
        fix: &'static str,
    },
    #[error(
        "the plan errored, so it is incomplete; fix the errors that Terraform or OpenTofu reported, and plan again"
    )]
    Errored {
        /// The addresses of the existing resources at which planning stopped.
        stopped_at: Vec<String>,
    },
    #[error("{0:?} is not the address of a resource or module")]
    Address(String),
    #[error(
        "it is a zip file but not a readable saved plan ({0}); give the output of `show -json`"
    )]
    SavedPlan(String),
    #[error(
        "its source cannot be read from {folder}: {cause}; --source takes the root module's folder"
    )]
    Source { folder: String, cause: String },
    #[error("it could not be read: {0}")]
    Internal(String),
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        let (line, column) = (error.line(), error.column());
        match error.to_string() {
            _ if error.is_eof() => Self::Truncated { line },
            // The parser's words for these quote the value, which may be a secret.
            _ if error.is_data() => Self::Shape { line, column },
            words if words.starts_with("recursion limit") => Self::TooDeep,
            words => Self::Syntax(words),
        }
    }
}
