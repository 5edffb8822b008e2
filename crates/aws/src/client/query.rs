//! A thin client for AWS's Query protocol. The EC2 SDK takes longer to compile than all the rest.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4;
use aws_smithy_runtime_api::client::http::{HttpConnector, SharedHttpConnector};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::body::SdkBody;
use model::Tags;

use super::xml::Xml;
use crate::error::{request_id, with_request_id};
use crate::{Error, Result};

const HEADERS: [(&str, &str); 2] = [
    (
        "content-type",
        "application/x-www-form-urlencoded; charset=utf-8",
    ),
    ("user-agent", concat!("eksward/", env!("CARGO_PKG_VERSION"))),
];

#[derive(Clone, Debug)]
pub(crate) struct QueryClient {
    service: &'static str,
    version: &'static str,
    region: String,
    url: String,
    connector: SharedHttpConnector,
}

#[derive(Clone, Debug)]
pub(crate) struct Query {
    action: &'static str,
    params: Vec<(String, String)>,
    filters: usize,
}

impl Query {
    pub fn new(action: &'static str) -> Self {
        Self {
            action,
            params: Vec::new(),
            filters: 0,
        }
    }

    /// Whether the operation changes nothing.
    pub fn is_read(&self) -> bool {
        self.action.starts_with("Describe") || self.action.starts_with("Get")
    }

    pub fn with(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.params.push((name.into(), value.to_string()));
        self
    }

    pub fn with_some(self, name: impl Into<String>, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub fn with_each(self, name: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        (1..)
            .zip(values)
            .fold(self, |query, (n, value): (usize, _)| {
                query.with(format!("{name}.{n}"), value)
            })
    }

    pub fn filter(mut self, name: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        self.filters += 1;
        let prefix = format!("Filter.{}", self.filters);
        self.with(format!("{prefix}.Name"), name)
            .with_each(&format!("{prefix}.Value"), values)
    }

    pub fn with_tags(self, prefix: &str, tags: &Tags) -> Self {
        (1..)
            .zip(tags)
            .fold(self, |query, (n, (key, value)): (usize, _)| {
                query
                    .with(format!("{prefix}.{n}.Key"), key)
                    .with(format!("{prefix}.{n}.Value"), value)
            })
    }

    /// Tags what the request creates, in the same request.
    pub fn tagging(self, resource_type: &str, tags: &Tags) -> Self {
        if tags.is_empty() {
            return self;
        }
        self.with("TagSpecification.1.ResourceType", resource_type)
            .with_tags("TagSpecification.1.Tag", tags)
    }
}

impl QueryClient {
    pub fn ec2(region: &str, url: &str, connector: SharedHttpConnector) -> Self {
        let url = format!("{}/", url.trim_end_matches('/'));
        Self {
            service: "ec2",
            version: "2016-11-15",
            region: region.to_owned(),
            url,
            connector,
        }
    }

    pub fn iam(region: &str, url: &str, connector: SharedHttpConnector) -> Self {
        Self {
            service: "iam",
            version: "2010-05-08",
            ..Self::ec2(region, url, connector)
        }
    }

    /// The action as an IAM policy names it, such as `ec2:CreateTags`.
    pub fn action(&self, query: &Query) -> String {
        format!("{}:{}", self.service, query.action)
    }

    /// Sends the request once, with no retry.
    pub async fn send(&self, query: &Query, credentials: Credentials) -> Result<Xml> {
        let action = self.action(query);
        let unsendable = |error: Box<dyn std::error::Error>| {
            Error::Settings(format!("{action} cannot be sent: {error}."))
        };
        let request = self.signed(query, credentials).map_err(unsendable)?;
        let response = self
            .connector
            .call(request)
            .await
            .map_err(|error| Error::unanswered(&action, &error))?;
        let (status, id) = (response.status(), request_id(&response));
        let body: &[u8] = response.body().bytes().unwrap_or_default();
        let reply = Xml::parse(&String::from_utf8_lossy(body));
        if status.is_success() {
            let unreadable =
                |cause: String| Error::unreadable(&action, with_request_id(&cause, id));
            let reply = reply.map_err(|error| unreadable(error.to_string()))?;
            // Without this check, some other server's XML would read as an empty list.
            return match reply.name().strip_suffix("Response") {
                Some(name) if name == query.action => Ok(reply),
                _ => Err(unreadable(format!(
                    "it is a <{}> document; check the endpoint",
                    reply.name()
                ))),
            };
        }
        let reply = reply.unwrap_or_default();
        let error = reply.child("Errors").unwrap_or(&reply).child("Error");
        let field = |name: &str| error.and_then(|error| error.text(name)).map(str::to_owned);
        Err(Error::Refused {
            action,
            status: status.as_u16(),
            code: field("Code").unwrap_or_else(|| format!("HTTP {status}")),
            message: field("Message").unwrap_or_else(|| "no reason given".to_owned()),
            // EC2 and IAM spell the element differently.
            request_id: id
                .or_else(|| reply.text("RequestID"))
                .or_else(|| reply.text("RequestId"))
                .map(str::to_owned),
        })
    }

    fn signed(
        &self,
        query: &Query,
        credentials: Credentials,
    ) -> std::result::Result<HttpRequest, Box<dyn std::error::Error>> {
        let body = form_urlencoded::Serializer::new(String::new())
            .append_pair("Action", query.action)
            .append_pair("Version", self.version)
            .extend_pairs(&query.params)
            .finish();
        let identity = credentials.into();
        let params = v4::SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(self.service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let signable = SignableRequest::new(
            "POST",
            &self.url,
            HEADERS.into_iter(),
            SignableBody::Bytes(body.as_bytes()),
        )?;
        let (signature, _) = sign(signable, &params.into())?.into_parts();
        let headers = HEADERS.into_iter().chain(signature.headers());
        let request = headers.fold(http::Request::post(&self.url), |request, (name, value)| {
            request.header(name, value)
        });
        Ok(request.body(SdkBody::from(body))?.try_into()?)
    }
}
