//! The errors of a call to AWS, and the tests that decide whether to retry one.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use aws_sdk_eks::error::{ProvideErrorMetadata, SdkError};
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;

pub type Result<T> = std::result::Result<T, Error>;

/// It is displayed as [`Error::problem`] and then advice that names the provider's settings. A front end
/// that has other settings follows the problem with its own advice.
#[derive(Clone, Debug)]
pub enum Error {
    /// AWS answered with an error.
    Refused {
        action: String,
        status: u16,
        code: String,
        message: String,
        /// What AWS Support and CloudTrail know the request by.
        request_id: Option<String>,
    },
    /// No reply came, so the request may or may not have been carried out.
    Unanswered {
        action: String,
        cause: String,
    },
    /// The reply is not what the operation returns.
    Unreadable {
        action: String,
        cause: String,
    },
    NoRegion,
    NoCredentials {
        cause: String,
    },
    /// The endpoint that was set for a service is not a URL.
    BadEndpoint {
        service: &'static str,
        url: String,
    },
    /// Any other setting that cannot be used. The text is the same for every front end.
    Settings(String),
    /// AWS accepted the work and then reported that it failed.
    Failed(String),
    TimedOut {
        what: String,
        after: Duration,
    },
    /// The user interrupted.
    Stopped,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let advice: &str = match self {
            Self::Unanswered { .. } => {
                " Check the network, any proxy, `endpoints` and AWS_ENDPOINT_URL."
            }
            Self::NoRegion => {
                " Set `region` in the provider block, AWS_REGION, or the profile's region."
            }
            Self::NoCredentials { .. } => {
                "\nSet `profile`, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; \
                 if a session has ended, run `aws sso login` or `aws login`."
            }
            Self::BadEndpoint { .. } => {
                " Start the URL with https:// or http://, in `endpoints` or AWS_ENDPOINT_URL."
            }
            Self::TimedOut { .. } => {
                " The operation may still finish in AWS. To wait longer, raise the limit in `timeouts`."
            }
            _ => "",
        };
        write!(f, "{}{advice}", self.problem())
    }
}

impl std::error::Error for Error {}

/// Why a request got no reply, as a clause that names the endpoint.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct NoAnswer(pub String);

const DENIED: [&str; 3] = [
    "AccessDenied",
    "AccessDeniedException",
    "UnauthorizedOperation",
];
const EXPIRED: [&str; 3] = ["ExpiredToken", "ExpiredTokenException", "RequestExpired"];
const THROTTLED: [&str; 5] = [
    "RequestLimitExceeded",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "RequestThrottled",
];

fn advice_on_refusal(action: &str, code: &str) -> String {
    match code {
        _ if DENIED.contains(&code) => format!("\nThe caller needs permission for {action}."),
        _ if EXPIRED.contains(&code) => "\nRenew the credentials and run again.".to_owned(),
        _ => String::new(),
    }
}

pub(crate) fn request_id(reply: &HttpResponse) -> Option<&str> {
    let headers = reply.headers();
    headers
        .get("x-amzn-requestid")
        .or_else(|| headers.get("x-amz-request-id"))
}

pub(crate) fn with_request_id(text: &str, id: Option<&str>) -> String {
    match id {
        Some(id) => format!("{text} (request id {id})"),
        None => text.to_owned(),
    }
}

/// Removes the secrets that AWS's errors quote.
pub fn redacted(text: &str) -> String {
    without_signatures(&without_external_ids(text))
}

/// STS quotes an external id that it finds malformed: "Value '...' at 'externalId' failed to satisfy".
fn without_external_ids(text: &str) -> String {
    const BEFORE: &str = "Value '";
    const AFTER: &str = "' at 'externalId'";
    let redact = |part: &str| match part.rfind(BEFORE) {
        Some(at) if part.ends_with(AFTER) => format!("{}{BEFORE}(redacted){AFTER}", &part[..at]),
        _ => part.to_owned(),
    };
    text.split_inclusive(AFTER).map(redact).collect()
}

/// Some errors quote the signed request or its Authorization header. This removes the tokens and signatures.
fn without_signatures(text: &str) -> String {
    const LABELS: [&str; 6] = [
        "security-token:",
        "security-token=",
        "security-token\":",
        "signature=",
        "credential=",
        "k8s-aws-v1.",
    ];
    let can_be_in_secret =
        |character: char| character.is_ascii_alphanumeric() || "+/=%._-".contains(character);
    let (lower, mut clean, mut done) = (text.to_ascii_lowercase(), String::new(), 0);
    let label_ends = LABELS
        .iter()
        .flat_map(|label| lower.match_indices(label).map(|(at, _)| at + label.len()));
    for label_end in BTreeSet::from_iter(label_ends) {
        let from_secret = text[label_end..].trim_start_matches([' ', '"', '\'']);
        let start = text.len() - from_secret.len();
        let end = text.len() - from_secret.trim_start_matches(can_be_in_secret).len();
        if start >= done && end > start {
            clean.extend([&text[done..start], "(redacted)"]);
            done = end;
        }
    }
    clean + &text[done..]
}

impl Error {
    /// What went wrong, in whole sentences, with secrets redacted. It names no setting of any front end.
    pub fn problem(&self) -> String {
        match self {
            Self::Refused {
                action,
                code,
                message,
                request_id,
                ..
            } => {
                format!(
                    "{action} failed: {code}: {}{}",
                    with_request_id(&redacted(message), request_id.as_deref()),
                    advice_on_refusal(action, code)
                )
            }
            Self::Unanswered { action, cause } => {
                format!("{action} got no answer: {}.", redacted(cause))
            }
            Self::Unreadable { action, cause } => {
                format!("The reply to {action} cannot be read: {}.", redacted(cause))
            }
            Self::NoRegion => "No AWS region is set.".to_owned(),
            Self::NoCredentials { cause } => format!("No AWS credentials: {}.", redacted(cause)),
            Self::BadEndpoint { service, url } => {
                format!("The {service} endpoint {:?} is not a URL.", redacted(url))
            }
            Self::Settings(text) | Self::Failed(text) => redacted(text),
            Self::TimedOut { what, after } => format!(
                "Gave up after {} seconds of waiting for {what}.",
                after.as_secs()
            ),
            Self::Stopped => {
                "Interrupted. Operations that AWS has already accepted will continue.".to_owned()
            }
        }
    }

    /// Whether AWS refused the request with this error code.
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code == wanted)
    }

    /// Whether AWS's message holds the fragment, in any case. Use it only where the code is ambiguous.
    pub fn says(&self, fragment: &str) -> bool {
        matches!(self, Self::Refused { message, .. } if message.to_lowercase().contains(&fragment.to_lowercase()))
    }

    pub fn is_denied(&self) -> bool {
        DENIED.iter().any(|code| self.is(code))
    }

    pub(crate) fn is_expired(&self) -> bool {
        EXPIRED.iter().any(|code| self.is(code))
    }

    /// EKS sometimes reports throttling as an InvalidRequestException, and says so only in the message.
    pub fn is_throttled(&self) -> bool {
        matches!(self, Self::Refused { status: 429, .. })
            || THROTTLED.iter().any(|code| self.is(code))
            || ["rate exceeded", "request limit exceeded", "throttl"]
                .iter()
                .any(|fragment| self.says(fragment))
                && self.is("InvalidRequestException")
    }

    pub fn is_transient(&self) -> bool {
        self.is_throttled()
            || matches!(
                self,
                Self::Unanswered { .. }
                    | Self::Refused {
                        status: 500 | 502..=504,
                        ..
                    }
            )
    }

    pub(crate) fn unreadable(action: &str, cause: impl ToString) -> Self {
        Self::Unreadable {
            action: action.to_owned(),
            cause: cause.to_string(),
        }
    }

    /// The layers of the SDK add nothing to a [`NoAnswer`], so they are left out.
    pub(crate) fn unanswered(action: &str, error: &(dyn std::error::Error + 'static)) -> Self {
        let no_answer = std::iter::successors(Some(error), |error| error.source())
            .find(|error| error.is::<NoAnswer>());
        Self::Unanswered {
            action: action.to_owned(),
            cause: causes(no_answer.unwrap_or(error)),
        }
    }

    pub(crate) fn from_sdk<E>(action: &str, error: SdkError<E>) -> Self
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let (action, cause) = (action.to_owned(), causes(&error));
        let id: Option<&str> = error.raw_response().and_then(request_id);
        match error.raw_response().map(|response| response.status()) {
            Some(status) if !status.is_success() => Self::Refused {
                action,
                status: status.as_u16(),
                code: error
                    .code()
                    .map_or_else(|| format!("HTTP {status}"), str::to_owned),
                message: error.message().unwrap_or("no reason given").to_owned(),
                request_id: id.map(str::to_owned),
            },
            _ => match error {
                SdkError::ConstructionFailure(_) => {
                    Self::Settings(format!("{action} cannot be sent: {cause}."))
                }
                SdkError::ServiceError(_) => Self::unreadable(&action, with_request_id(&cause, id)),
                _ => Self::unanswered(&action, &error),
            },
        }
    }
}

/// An error and its sources on one line.
pub(crate) fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
