//! How an operation fails, and the messages that several resources share.

use aws::Aws;
use tfplugin::Diagnostic;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The driver adds a summary that names the object and the operation.
    Aws(aws::Error),
    Diagnostic(Diagnostic),
}

impl Failure {
    /// `summary` is used only for an error from AWS.
    pub fn into_diagnostic(self, summary: impl Into<String>) -> Diagnostic {
        match self {
            Self::Diagnostic(diagnostic) => diagnostic,
            Self::Aws(error) => Diagnostic::error(summary, error.to_string()),
        }
    }
}

impl From<aws::Error> for Failure {
    fn from(error: aws::Error) -> Self {
        Self::Aws(error)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Diagnostic(diagnostic)
    }
}

/// The error for an object that was deleted between the plan and the apply.
pub fn no_longer_exists(noun: &str, id: &str) -> Failure {
    aws::Error::Failed(format!(
        "The {noun} {id:?} no longer exists. Plan again to create a new one."
    ))
    .into()
}

/// Says how to import an object that exists in AWS but is not in the state.
pub fn import_advice(aws: &Aws, id: &str) -> String {
    let region = aws.region();
    format!(
        "To manage the existing object here, run: tofu import ADDRESS {id}@{region} (or terraform import), where ADDRESS is the address of this resource."
    )
}
