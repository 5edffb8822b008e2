//! EKS. Its resources are kept as the JSON that their Describe calls return.

mod access;
mod cluster;
mod cluster_config;
mod cluster_group;
mod cluster_update;
mod context;
mod fargate;
mod node_group;
mod node_group_update;
mod nodes;
mod reach;
pub mod routes;
mod shape;
mod tags;
mod update;
mod versions;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde_json::{Value, json};

pub use self::access::Mapping;
use self::cluster::Cluster;
pub use self::context::Context;
pub use self::update::Failure;
use self::update::Work;
use crate::error::{ApiError, Result};
use crate::request::Request;

const CAN_FAIL_LATER: &[&str] = &[
    "CreateCluster",
    "UpdateClusterConfig",
    "UpdateClusterVersion",
    "AssociateEncryptionConfig",
    "CreateNodegroup",
    "UpdateNodegroupConfig",
    "UpdateNodegroupVersion",
    "DeleteNodegroup",
    "CreateFargateProfile",
    "DeleteFargateProfile",
];

#[derive(Default)]
pub struct Eks {
    clusters: BTreeMap<String, Cluster>,
    /// The request and its answer, by path and client token.
    replays: HashMap<(String, String), (Value, Value)>,
    /// Each with the operation that it waits for.
    planned_failures: Vec<(String, Failure)>,
}

impl Eks {
    pub async fn handle(&mut self, request: &Request, context: &mut Context<'_>) -> Result<Value> {
        let input = shape::read_body(&request.operation, &request.body)?;
        let replay_key =
            input["clientRequestToken"].as_str().map(|token| (request.head.uri.path().to_owned(), token.to_owned()));
        match replay_key.as_ref().and_then(|key| self.replays.get(key)) {
            Some((earlier, answer)) if *earlier == input => return Ok(answer.clone()),
            // Assumed.
            Some(_) => return Err(invalid_parameter("The clientRequestToken was already used with other parameters.")),
            None => {}
        }

        let planned = self.planned_failures.iter().position(|(operation, _)| *operation == request.operation);
        let failure = planned.and_then(|index| self.planned_failures.get(index)).map(|(_, failure)| failure.clone());
        let answer = self.run(request, &input, Work::new(context.settings.operation_time, failure), context).await?;
        if let Some(index) = planned {
            self.planned_failures.remove(index);
        }
        if let Some(key) = replay_key {
            self.replays.insert(key, (input, answer.clone()));
        }
        Ok(answer)
    }

    /// An operation that goes on after its answer keeps `work`, which says when and how it ends.
    async fn run(&mut self, request: &Request, input: &Value, work: Work, context: &mut Context<'_>) -> Result<Value> {
        let name = request.parameter("name").unwrap_or_default();
        let node_group = request.parameter("nodegroupName").unwrap_or_default();
        let profile = request.parameter("fargateProfileName").unwrap_or_default();
        let principal = request.parameter("principalArn").unwrap_or_default();
        let page_size = context.settings.page_size;
        let list =
            |field, names: Vec<&str>| page(field, names.into_iter().map(Value::from).collect(), request, page_size);
        match request.operation.as_str() {
            "CreateCluster" => {
                let creator = context.sts.caller(request.access_key.as_deref()).role;
                self.create_cluster(input, creator, work, context).await
            }
            "DescribeCluster" => Ok(json!({ "cluster": self.cluster(name)?.description })),
            "ListClusters" => list("clusters", self.clusters.keys().map(String::as_str).collect()),
            "DeleteCluster" => self.cluster(name)?.delete(work),
            "UpdateClusterConfig" => self.cluster(name)?.update_config(input, work, context).await,
            "UpdateClusterVersion" => self.cluster(name)?.update_version(input, work),
            "AssociateEncryptionConfig" => self.cluster(name)?.associate_encryption(input, work),
            "DescribeUpdate" => self.updates(request)?.describe(request.parameter("updateId").unwrap_or_default()),
            "ListUpdates" => list("updateIds", self.updates(request)?.ids()),
            "CreateNodegroup" => self.cluster(name)?.create_node_group(input, work, context).await,
            "DescribeNodegroup" => Ok(json!({ "nodegroup": self.cluster(name)?.node_group(node_group)?.description })),
            "ListNodegroups" => {
                list("nodegroups", self.cluster(name)?.node_groups.keys().map(String::as_str).collect())
            }
            "DeleteNodegroup" => self.cluster(name)?.node_group(node_group)?.delete(work),
            "UpdateNodegroupConfig" => self.cluster(name)?.node_group(node_group)?.update_config(input, work),
            "UpdateNodegroupVersion" => {
                let cluster = self.cluster(name)?;
                let version = cluster.version();
                cluster.node_group(node_group)?.update_version(input, version, work, context).await
            }
            "CreateFargateProfile" => self.cluster(name)?.create_fargate_profile(input, work, context).await,
            "DescribeFargateProfile" => {
                Ok(json!({ "fargateProfile": self.cluster(name)?.fargate_profile(profile)?.description }))
            }
            "ListFargateProfiles" => {
                list("fargateProfileNames", self.cluster(name)?.fargate_profiles.keys().map(String::as_str).collect())
            }
            "DeleteFargateProfile" => self.cluster(name)?.delete_fargate_profile(profile, work),
            "CreateAccessEntry" => self.cluster(name)?.create_entry(input, context).await,
            "DescribeAccessEntry" => Ok(json!({ "accessEntry": self.cluster(name)?.entry(principal)?.description })),
            "ListAccessEntries" => {
                list("accessEntries", self.cluster(name)?.list_entries(request.parameter("associatedPolicyArn"))?)
            }
            "UpdateAccessEntry" => self.cluster(name)?.entry_to_change(principal)?.update(input),
            "DeleteAccessEntry" => self.cluster(name)?.delete_entry(principal),
            "AssociateAccessPolicy" => self.cluster(name)?.entry_to_change(principal)?.associate(input),
            "DisassociateAccessPolicy" => {
                let policy = request.parameter("policyArn").unwrap_or_default();
                self.cluster(name)?.entry_to_change(principal)?.disassociate(policy)
            }
            "ListAssociatedAccessPolicies" => {
                let entry = self.cluster(name)?.entry(principal)?;
                let policies = entry.policies.values().cloned().collect();
                Ok(entry.names().overlaid(&page("associatedAccessPolicies", policies, request, page_size)?))
            }
            "ListAccessPolicies" => page("accessPolicies", access::policy::list(), request, page_size),
            "TagResource" => tags::add(self.tags_of(request)?, &input["tags"]),
            "UntagResource" => tags::remove(self.tags_of(request)?, &request.parameters("tagKeys")),
            "ListTagsForResource" => Ok(json!({ "tags": self.tags_of(request)? })),
            "DescribeClusterVersions" => page("clusterVersions", versions::describe(request), request, page_size),
            operation => Err(ApiError::unsupported("eks", operation)),
        }
    }

    pub async fn finish_due_work(&mut self, context: &mut Context<'_>) {
        for cluster in self.clusters.values_mut() {
            cluster.finish_due_work(context).await;
        }
        self.clusters.retain(|_, cluster| !cluster.is_gone());
    }

    pub fn fail_next(&mut self, operation: &str, failure: Failure) -> std::result::Result<(), String> {
        if !CAN_FAIL_LATER.contains(&operation) {
            return Err(format!("operation must be one of {}", CAN_FAIL_LATER.join(", ")));
        }
        self.planned_failures.push((operation.to_owned(), failure));
        Ok(())
    }

    pub fn start_platform_update(&mut self, cluster: &str, duration: Duration) -> Result<Value> {
        self.cluster(cluster)?.update_platform(Work::new(duration, None))
    }

    pub async fn record_access(&mut self, after: &str, context: &Context<'_>) {
        for cluster in self.clusters.values_mut() {
            cluster.record_access(after, context).await;
        }
    }

    pub fn access_history(&mut self, cluster: &str) -> Result<&[Value]> {
        Ok(&self.cluster(cluster)?.access.history)
    }

    pub async fn set_aws_auth(&mut self, cluster: &str, rows: Vec<Mapping>, context: &Context<'_>) -> Result<()> {
        let cluster = self.cluster(cluster)?;
        cluster.access.aws_auth = rows;
        cluster.record_access("aws-auth", context).await;
        Ok(())
    }

    pub fn set_api_server(&mut self, cluster: &str, endpoint: &str, certificate_authority: &str) -> Result<()> {
        let cluster = self.cluster(cluster)?;
        // The end of a creation would overwrite both.
        cluster.require_running()?;
        cluster.description["endpoint"] = json!(endpoint);
        cluster.description["certificateAuthority"] = json!({ "data": certificate_authority });
        Ok(())
    }

    pub async fn review_token(&mut self, cluster: &str, token: &str, context: &Context<'_>) -> Result<Value> {
        Ok(self.cluster(cluster)?.review_token(token, context).await)
    }

    /// EKS's part of the control API's state.
    pub fn state(&self) -> [(&'static str, Value); 4] {
        let profiles = self.clusters.values().flat_map(|cluster| cluster.fargate_profiles.values());
        let entries = self.clusters.values().flat_map(|cluster| cluster.access.entries.values());
        let node_groups = self.clusters.values().flat_map(|cluster| cluster.node_groups.values());
        [
            ("clusters", self.clusters.values().map(|cluster| cluster.description.clone()).collect()),
            ("node_groups", node_groups.map(|node_group| node_group.description.clone()).collect()),
            ("fargate_profiles", profiles.map(|profile| profile.description.clone()).collect()),
            ("access_entries", entries.map(|entry| entry.state()).collect()),
        ]
    }

    fn cluster(&mut self, name: &str) -> Result<&mut Cluster> {
        self.clusters.get_mut(name).ok_or_else(|| not_found(format!("No cluster found for name: {name}.")))
    }

    fn updates(&mut self, request: &Request) -> Result<&update::Updates> {
        let cluster = self.cluster(request.parameter("name").unwrap_or_default())?;
        if let Some(addon) = request.parameter("addonName") {
            return Err(not_found(format!("No addon: {addon} found in cluster.")));
        }
        match request.parameter("nodegroupName") {
            Some(node_group) => Ok(&cluster.node_group(node_group)?.updates),
            None => Ok(&cluster.updates),
        }
    }
}

/// EKS's lists are always paged, by 100 at most (API model).
fn page(field: &str, items: Vec<Value>, request: &Request, page_size: usize) -> Result<Value> {
    let limit = match request.parameter("maxResults").map_or(Ok(100), str::parse) {
        Ok(asked @ 1..=100) => page_size.min(asked),
        _ => return Err(invalid_parameter("maxResults must be from 1 to 100.")),
    };
    let token = request.parameter("nextToken").unwrap_or("page-0");
    let start: usize = token
        .strip_prefix("page-")
        .and_then(|offset| offset.parse().ok())
        .ok_or_else(|| invalid_parameter("The nextToken is invalid."))?;
    let end = start.saturating_add(limit);
    let next_token = (end < items.len()).then(|| format!("page-{end}"));
    Ok(json!({ field: items.into_iter().skip(start).take(limit).collect::<Value>(), "nextToken": next_token }))
}

fn invalid_parameter(message: impl Into<String>) -> ApiError {
    ApiError::new("InvalidParameterException", message)
}

fn invalid_request(message: impl Into<String>) -> ApiError {
    ApiError::new("InvalidRequestException", message)
}

fn in_use(message: impl Into<String>) -> ApiError {
    ApiError::new("ResourceInUseException", message).with_status(409)
}

fn not_found(message: impl Into<String>) -> ApiError {
    ApiError::new("ResourceNotFoundException", message).with_status(404)
}

fn limit_exceeded(message: impl Into<String>) -> ApiError {
    ApiError::new("ResourceLimitExceededException", message)
}

/// Reading and changing JSON whose shape has already been checked.
trait Document {
    /// The string, or an empty one.
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn texts(&self) -> Vec<&str>;
    fn or(&self, default: impl Into<Value>) -> Value;
    /// Replaces each field that `changes` has, and removes each that it sets to null.
    fn overlaid(&self, changes: &Value) -> Value;
}

impl Document for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self) -> Vec<&str> {
        self.items().iter().map(Self::text).collect()
    }

    fn or(&self, default: impl Into<Value>) -> Value {
        if self.is_null() { default.into() } else { self.clone() }
    }

    fn overlaid(&self, changes: &Value) -> Value {
        let mut fields = self.as_object().cloned().unwrap_or_default();
        fields.extend(changes.as_object().cloned().unwrap_or_default());
        fields.retain(|_, value| !value.is_null());
        Value::Object(fields)
    }
}

/// The object without its null fields.
fn compact(object: Value) -> Value {
    Value::Null.overlaid(&object)
}

/// Those of the named fields that the object has.
fn pick(object: &Value, fields: &[&str]) -> Value {
    compact(fields.iter().map(|field| (*field, object[field].clone())).collect())
}

/// The names of clusters, node groups and Fargate profiles share an alphabet (API model).
fn check_name(what: &str, name: &str, max_length: usize) -> Result<()> {
    let is_valid = name.len() <= max_length
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|each| each.is_ascii_alphanumeric() || "-_".contains(each));
    if is_valid {
        return Ok(());
    }
    Err(invalid_parameter(format!(
        "The {what} must match ^[0-9A-Za-z][A-Za-z0-9\\-_]* and have at most {max_length} characters."
    )))
}
