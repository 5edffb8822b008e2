//! Finds the ports on pods that admission webhooks and aggregated APIs are served on.

use std::collections::BTreeSet;

use aws_sdk_eks::types::Cluster;
use model::{Collection, Unknown, Webhook};
use serde_json::Value;

use super::api::{KubernetesApi, escaped};
use super::error::Result;
use crate::Aws;

const DEFAULT_PORT: u64 = 443;

/// A port of a Service that the control plane is told to call.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CalledPort {
    namespace: String,
    service: String,
    port: u64,
}

impl Aws {
    pub async fn live_webhooks(&self, cluster: &Cluster) -> Result<Collection<BTreeSet<Webhook>>> {
        let api: KubernetesApi = self.kubernetes_api(cluster).await?;
        let mut webhooks: Collection<BTreeSet<Webhook>> = Collection::default();
        for called in api.called_ports().await? {
            let service: String = format!("{}/{}", called.namespace, called.service);
            let Some(ports) = api.pod_ports(&called).await? else {
                continue;
            };
            if ports.is_empty() {
                webhooks.unknown.push(Unknown::unreadable(format!(
                    "Service {service} uses a named target port, and none of its pods defines that port's number"
                )));
            }
            webhooks.known.extend(ports.into_iter().map(|port| Webhook {
                service: service.clone(),
                port,
            }));
        }
        Ok(webhooks)
    }
}

impl KubernetesApi {
    /// A webhook with a URL, and an API that the control plane serves itself, name no Service.
    async fn called_ports(&self) -> Result<BTreeSet<CalledPort>> {
        let mut called: BTreeSet<CalledPort> = BTreeSet::new();
        for kind in [
            "ValidatingWebhookConfiguration",
            "MutatingWebhookConfiguration",
        ] {
            let plural: String = format!("{}s", kind.to_lowercase());
            let collection: String = format!("/apis/admissionregistration.k8s.io/v1/{plural}");
            for configuration in self.list(&collection, kind, None).await? {
                let webhooks = items(&configuration["webhooks"]);
                called.extend(
                    webhooks.filter_map(|own| called_port(&own["clientConfig"]["service"])),
                );
            }
        }
        let collection: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
        for api_service in self.list(collection, "APIService", None).await? {
            called.extend(called_port(&api_service["spec"]["service"]));
        }
        Ok(called)
    }

    /// Returns None if the call leads to no pod. A Service without a selector leads elsewhere, as those
    /// do that EKS serves from the control plane.
    async fn pod_ports(&self, called: &CalledPort) -> Result<Option<BTreeSet<u16>>> {
        let namespace: String = escaped(&called.namespace);
        let services: String = format!("/api/v1/namespaces/{namespace}/services");
        let service: Value = (self.find(&services, &called.service).await?).unwrap_or_default();
        let spec: &Value = &service["spec"];
        let selects_pods: bool = spec["type"] != "ExternalName"
            && spec["selector"]
                .as_object()
                .is_some_and(|own| !own.is_empty());
        let found: Option<&Value> = items(&spec["ports"]).find(|own| own["port"] == called.port);
        let (true, Some(port)) = (selects_pods, found) else {
            return Ok(None);
        };
        if let Some(number) = port_number(&port["targetPort"]) {
            return Ok(Some(BTreeSet::from([number])));
        }
        // Each pod says which number a port's name stands for, and the endpoints record that.
        let collection = format!("/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices");
        let label: String = format!("kubernetes.io/service-name={}", called.service);
        let slices: Vec<Value> = self
            .list(&collection, "EndpointSlice", Some(&label))
            .await?;
        let name = |port: &Value| port["name"].as_str().unwrap_or_default().to_owned();
        let ports = (slices.iter().flat_map(|slice| items(&slice["ports"])))
            .filter(|own| name(own) == name(port))
            .filter_map(|own| port_number(&own["port"]));
        Ok(Some(ports.collect()))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn port_number(value: &Value) -> Option<u16> {
    u16::try_from(value.as_u64()?).ok()
}

fn called_port(reference: &Value) -> Option<CalledPort> {
    Some(CalledPort {
        namespace: reference["namespace"].as_str()?.to_owned(),
        service: reference["name"].as_str()?.to_owned(),
        port: reference["port"].as_u64().unwrap_or(DEFAULT_PORT),
    })
}
