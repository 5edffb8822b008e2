//! Gets and lists objects. They stay JSON, since only a few fields of each are read.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::error::{KubernetesError, Result};
use crate::Error;

/// A private endpoint drops packets from outside its VPC, so waiting longer gains nothing.
const TIMEOUT: Duration = Duration::from_secs(5);
const PAGE_SIZE: usize = 500;
const MAX_PAGES: usize = 400;

pub struct KubernetesApi {
    client: kube::Client,
    server: String,
    stop: CancellationToken,
}

impl KubernetesApi {
    /// It sends nothing yet.
    pub(super) fn new(mut config: kube::Config, stop: CancellationToken) -> Result<Self> {
        let server: String = server_of(&config);
        config.default_retry = false;
        let client = kube::Client::try_from(config).map_err(|error| {
            KubernetesError::Settings(format!(
                "cannot create an HTTP client for {server}: {}",
                innermost_cause(&error)
            ))
        })?;
        Ok(Self {
            client,
            server,
            stop,
        })
    }

    /// The object with this name in a collection, such as `/api/v1/namespaces/shop/services`.
    pub(super) async fn find(&self, collection: &str, name: &str) -> Result<Option<Value>> {
        match self.get(&format!("{collection}/{}", escaped(name))).await? {
            Ok(object) if object["metadata"]["name"] == name => Ok(Some(object)),
            Ok(_) => Err(self.unreachable("its reply is not the object that was asked for")),
            // A 404 from anything but Kubernetes must not read as an object that does not exist.
            Err(status)
                if status.code == 404
                    && (status.details.as_ref()).is_some_and(|details| details.name == name) =>
            {
                Ok(None)
            }
            Err(status) => Err(self.refusal(&status)),
        }
    }

    /// The objects of a collection that have this label, or else all of them.
    pub(super) async fn list(
        &self,
        collection: &str,
        kind: &str,
        label: Option<&str>,
    ) -> Result<Vec<Value>> {
        let selector: String = escaped(label.unwrap_or_default());
        let mut items: Vec<Value> = Vec::new();
        let mut token = String::new();
        for _ in 0..MAX_PAGES {
            let path =
                format!("{collection}?limit={PAGE_SIZE}&labelSelector={selector}&continue={token}");
            let mut page: Value =
                (self.get(&path).await?).map_err(|status| self.refusal(&status))?;
            if page["kind"] != format!("{kind}List") {
                return Err(self.unreachable(format!("its reply is not a list of {kind}s")));
            }
            items.extend(
                page["items"]
                    .as_array_mut()
                    .map(std::mem::take)
                    .unwrap_or_default(),
            );
            token = escaped(page["metadata"]["continue"].as_str().unwrap_or_default());
            if token.is_empty() {
                return Ok(items);
            }
        }
        Err(KubernetesError::Settings(format!(
            "the cluster has more than the limit of {} {kind}s",
            PAGE_SIZE * MAX_PAGES
        )))
    }

    /// The inner error is the server's own refusal.
    async fn get(&self, path: &str) -> Result<std::result::Result<Value, Box<kube::core::Status>>> {
        let request = (http::Request::get(path).body(Vec::new()))
            .map_err(|error| self.unreachable(error.to_string()))?;
        let reply = tokio::time::timeout(TIMEOUT, self.client.request_text(request)).instrument(
            tracing::debug_span!("request", waiting_for = "the Kubernetes API"),
        );
        let reply = (self.stop.run_until_cancelled(reply).await).ok_or(Error::Stopped)?;
        tracing::debug!(
            is_read = matches!(reply, Ok(Ok(_))),
            "Asked the Kubernetes API for {}",
            path.split('?').next().unwrap_or(path)
        );
        match reply {
            Ok(Ok(text)) => (serde_json::from_str(&text).map(Ok))
                .map_err(|_| self.unreachable("its reply is not JSON")),
            Ok(Err(kube::Error::Api(status))) => Ok(Err(status)),
            Ok(Err(error)) => Err(self.unreachable(innermost_cause(&error))),
            Err(_) => Err(self.unreachable(format!("no answer in {} seconds", TIMEOUT.as_secs()))),
        }
    }

    fn refusal(&self, status: &kube::core::Status) -> KubernetesError {
        match status.code {
            401 => KubernetesError::Unauthorized {
                server: self.server.clone(),
            },
            403 => KubernetesError::Forbidden(status.message.replace(char::is_control, " ")),
            code => self.unreachable(format!("it answers with status {code}")),
        }
    }

    pub(super) fn unreachable(&self, cause: impl Into<String>) -> KubernetesError {
        KubernetesError::Unreachable {
            server: self.server.clone(),
            cause: cause.into(),
        }
    }
}

pub(super) fn server_of(config: &kube::Config) -> String {
    let url: String = config.cluster_url.to_string();
    url.trim_end_matches('/').to_owned()
}

/// As one segment of a path, or the value of a parameter.
pub(super) fn escaped(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The innermost cause, since each of kube's layers repeats the one below.
fn innermost_cause(error: &dyn std::error::Error) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error);
    innermost.to_string().replace(char::is_control, " ")
}
