//! What happens around every HTTP request: a time limit, a log line, and errors that name the endpoint.

use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use tokio::time::Instant;
use tracing::Instrument;

use crate::error::{NoAnswer, causes, request_id};

/// A connector whose replies are complete, so that the time limit also covers a body that stalls.
#[derive(Clone, Debug)]
pub(super) struct Exchange {
    pub connector: SharedHttpConnector,
    pub limit: Duration,
}

impl HttpConnector for Exchange {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send(request))
    }
}

impl Exchange {
    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let (endpoint, start) = (origin(request.uri()), Instant::now());
        let reply = tokio::time::timeout(self.limit, self.whole_reply(request))
            .instrument(tracing::debug_span!("request", waiting_for = endpoint))
            .await;
        let duration_ms = u64::try_from(start.elapsed().as_millis()).unwrap_or(u64::MAX);
        let no_answer = |cause: String| {
            tracing::debug!(endpoint, duration_ms, cause, "AWS did not answer");
            Box::new(NoAnswer(format!("{endpoint} {cause}")))
        };
        match reply {
            Ok(Ok(reply)) => {
                tracing::debug!(
                    endpoint,
                    status = reply.status().as_u16(),
                    request_id = request_id(&reply),
                    duration_ms,
                    "AWS answered"
                );
                Ok(reply)
            }
            Ok(Err(error)) => {
                // The SDK's credential providers decide by the kind of error whether to try again.
                let source = no_answer(format!("could not be reached: {}", causes(&error)));
                Err(if error.is_timeout() {
                    ConnectorError::timeout(source)
                } else if error.is_io() {
                    ConnectorError::io(source)
                } else {
                    ConnectorError::other(source, error.as_other())
                })
            }
            Err(_) => Err(ConnectorError::timeout(no_answer(format!(
                "did not respond for {} seconds",
                self.limit.as_secs()
            )))),
        }
    }

    async fn whole_reply(&self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let mut reply = self.connector.call(request).await?;
        let body = ByteStream::new(reply.take_body())
            .collect()
            .await
            .map_err(|error| ConnectorError::io(error.into()))?;
        *reply.body_mut() = SdkBody::from(body.into_bytes());
        Ok(reply)
    }
}

/// The scheme, host and port. The rest of a URL can hold a secret, as that of a container's credentials does.
fn origin(url: &str) -> String {
    let uri: http::Uri = url.parse().unwrap_or_default();
    let port = uri.port_u16().map(|port| format!(":{port}"));
    format!(
        "{}://{}{}",
        uri.scheme_str().unwrap_or("https"),
        uri.host().unwrap_or_default(),
        port.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_named_without_its_password_path_or_query() {
        assert_eq!(
            origin("http://me:secret@[::1]:8080/v2/credentials/secret?token=secret"),
            "http://[::1]:8080"
        );
    }
}
