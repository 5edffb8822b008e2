//! Reads a verb and a resource as `kubectl auth can-i` takes them.

use model::{ApiRequest, Invalid};
use spelling::likely_spelling;

use crate::resources::{self, Resource, SUBRESOURCES};

const ANY: &str = "*";
const VERBS: [&str; 15] = [
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
    "impersonate",
    "bind",
    "escalate",
    "approve",
    "sign",
    "use",
    ANY,
];

/// `resource` is `TYPE[.GROUP][/NAME][/SUBRESOURCE]`. A misspelling is refused, because the answer to it
/// would be "only the administrators".
pub fn parse_request(
    verb: &str,
    resource: &str,
    namespace: Option<&str>,
) -> Result<ApiRequest, Invalid> {
    if !VERBS.contains(&verb) {
        return Err(Invalid(format!(
            "Kubernetes has no verb {verb:?}; the verbs are {}",
            VERBS.join(", ")
        )));
    }
    if let Some(namespace) = namespace.filter(|own| !is_namespace(own)) {
        return Err(Invalid(format!(
            "{namespace:?} cannot be a namespace; give one name, or leave --namespace out to ask about all namespaces"
        )));
    }
    let parts: Vec<&str> = resource.split('/').collect();
    let (kind, name, subresource): (&str, Option<&str>, Option<&str>) = match parts[..] {
        _ if parts.contains(&"") => return Err(wrong_form(resource)),
        [kind] => (kind, None, None),
        [kind, last] if SUBRESOURCES.contains(&last) => (kind, None, Some(last)),
        [kind, name] => (kind, Some(name), None),
        [kind, name, subresource] => (kind, Some(name), Some(subresource)),
        _ => return Err(wrong_form(resource)),
    };
    let (api_group, resource): (String, String) = api_group_and_plural(&kind.to_lowercase())?;
    // A custom resource is taken to be namespaced.
    let is_namespaced: bool = resources::all()
        .find(|own| own.api_group == api_group && own.plural == resource)
        .is_none_or(|own| own.is_namespaced);
    let namespace: Option<&str> = match resource.as_str() {
        // Kubernetes takes a request for one namespace to be in that namespace.
        "namespaces" if verb != "create" => name,
        _ => namespace.filter(|_| is_namespaced),
    };
    Ok(ApiRequest {
        verb: verb.to_owned(),
        api_group,
        resource,
        subresource: subresource.map(str::to_owned),
        name: name.map(str::to_owned),
        namespace: namespace.map(str::to_owned),
        is_namespaced,
    })
}

fn is_namespace(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !text.is_empty() && text.bytes().all(is_allowed)
}

fn wrong_form(resource: &str) -> Invalid {
    Invalid(format!(
        "{resource:?} is not a resource; give a resource such as secrets, pods/exec, secrets/NAME or certificates.cert-manager.io"
    ))
}

fn api_group_and_plural(kind: &str) -> Result<(String, String), Invalid> {
    let (name, group): (&str, Option<&str>) = match kind.split_once('.') {
        Some((name, group)) => (name, Some(group)),
        None => (kind, None),
    };
    let in_group =
        || resources::all().filter(|own| group.is_none_or(|group| group == own.api_group));
    let found: Option<Resource> = in_group().find(|own| own.is_called(name));
    let (api_group, plural): (&str, &str) = match (found, group) {
        _ if name == ANY => (group.unwrap_or(ANY), ANY),
        (Some(own), _) => (own.api_group, own.plural),
        // The name of a custom resource's group has a dot.
        (None, Some(group)) if group.contains('.') && in_group().next().is_none() => (group, name),
        (None, _) => {
            let plurals: Vec<&str> = resources::all().map(|own| own.plural).collect();
            return Err(Invalid(match likely_spelling(name, &plurals) {
                Some(likely) => {
                    format!("Kubernetes has no resource {kind:?}; did you mean {likely:?}?")
                }
                None => format!(
                    "Kubernetes has no resource {kind:?}; give a custom resource's plural with its API group, as in certificates.cert-manager.io"
                ),
            }));
        }
    };
    Ok((api_group.to_owned(), plural.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_is_named_as_for_kubectl() {
        for (given, expected) in [
            ("secrets", "secrets in namespace shop"),
            ("Secret/tls", "secrets/tls in namespace shop"),
            ("po/exec", "pods/exec in namespace shop"),
            (
                "deploy/web/scale",
                "deployments.apps/web/scale in namespace shop",
            ),
            ("ingress", "ingresses.networking.k8s.io in namespace shop"),
            (
                "networkpolicy",
                "networkpolicies.networking.k8s.io in namespace shop",
            ),
            (
                "events.events.k8s.io",
                "events.events.k8s.io in namespace shop",
            ),
            (
                "issuers.cert-manager.io",
                "issuers.cert-manager.io in namespace shop",
            ),
            ("nodes", "nodes across the cluster"),
            ("ns/dev", "namespaces/dev in namespace dev"),
            ("*", "* in namespace shop"),
        ] {
            let request = parse_request("get", given, Some("shop")).unwrap();
            assert_eq!(request.to_string(), format!("get {expected}"));
        }
    }

    #[test]
    fn what_would_only_match_administrators_is_refused() {
        for (verb, resource, namespace, cause) in [
            ("read", "secrets", None, "no verb \"read\""),
            ("get", "secrest", None, "did you mean \"secrets\""),
            (
                "get",
                "deployments.app",
                None,
                "did you mean \"deployments\"",
            ),
            ("get", "nodepools", None, "with its API group"),
            ("get", "/healthz", None, "is not a resource"),
            ("get", "pods", Some("dev-*"), "cannot be a namespace"),
        ] {
            let refusal = parse_request(verb, resource, namespace).unwrap_err();
            assert!(refusal.0.contains(cause), "{refusal}");
        }
    }
}
