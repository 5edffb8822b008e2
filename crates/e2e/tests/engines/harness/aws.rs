//! A test's AWS account, and requests to it that do not go through the provider.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};
use testkit::client::{Client, VPC};
use testkit::servers::{Moto, Sandbox};
use testkit::wait_until;
use testkit::xml::{Element, first_text};

use super::audit::Audit;
use super::tools::{binary, eksward};

pub struct Aws {
    pub url: String,
    pub environment: Vec<(String, String)>,
    /// Declared before the sandbox, so that it is dropped while the sandbox still runs.
    audit: Audit,
    _sandbox: Sandbox,
}

impl Aws {
    pub fn sandbox() -> Self {
        Self::start(&[])
    }

    pub fn sandbox_before(moto: &Moto) -> Self {
        Self::start(&["--upstream", &moto.client.url])
    }

    /// An account whose engines and direct requests go to moto instead of the sandbox.
    pub fn only(moto: &Moto) -> Self {
        let mut aws = Self::sandbox();
        aws.url.clone_from(&moto.client.url);
        aws.environment
            .push(("AWS_ENDPOINT_URL".into(), moto.client.url.clone()));
        aws
    }

    fn start(arguments: &[&str]) -> Self {
        let sandbox = Sandbox::start(binary(), arguments).unwrap();
        Self {
            url: sandbox.client.url.clone(),
            environment: sandbox.environment.clone(),
            audit: Audit::begin(sandbox.client.clone()),
            _sandbox: sandbox,
        }
    }

    fn client(&self) -> Client {
        Client {
            url: self.url.clone(),
        }
    }

    /// The eksward command, pointed at this account.
    pub fn eksward(&self, arguments: &[&str]) -> Command {
        let mut command = eksward(arguments);
        command.envs(self.environment.clone());
        command
    }

    /// Every operation that eksward has sent, such as `eks:ListClusters`. Clearing the request log
    /// does not clear these.
    pub fn operations_sent(&self) -> BTreeSet<String> {
        self.audit.operations()
    }

    /// Calls EKS or the sandbox's control API.
    #[track_caller]
    pub fn rest(&self, method: &str, path: &str, body: Value) -> Value {
        self.client().rest(method, path, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Value {
        self.rest("GET", path, Value::Null)
    }

    pub fn control(&self, what: &str, body: Value) {
        self.rest("POST", &format!("/_sandbox/{what}"), body);
    }

    pub fn fault(&self, operation: &str, times: u32, status: u16, code: &str, message: &str) {
        self.control(
            "faults",
            json!({"operation": operation, "times": times, "status": status, "code": code, "message": message}),
        );
    }

    /// Refuses an operation as EC2 does when the caller lacks the permission.
    pub fn deny_in_ec2(&self, operation: &str, times: u32) {
        self.fault(operation, times, 403, "UnauthorizedOperation", "denied");
    }

    /// Makes the next such write take effect, and then fail with a 500.
    pub fn lose_reply(&self, operation: &str) {
        self.control("faults", json!({"operation": operation, "times": 1, "status": 500, "code": "InternalError", "message": "lost", "after_effect": true}));
    }

    pub fn clear_faults(&self) {
        self.rest("DELETE", "/_sandbox/faults", Value::Null);
    }

    /// Calls `ec2`, `iam` or `autoscaling`, with `params` as a query string.
    #[track_caller]
    pub fn query(&self, service: &str, action: &str, params: &str) -> String {
        self.client().query(service, action, params).unwrap()
    }

    pub fn ec2(&self, action: &str, params: &str) -> String {
        self.query("ec2", action, params)
    }

    /// The first `<tag>` of EC2's reply.
    pub fn ec2_value(&self, action: &str, params: &str, tag: &str) -> String {
        first_text(&self.ec2(action, params), tag)
    }

    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.get("/_sandbox/state")[kind]
            .as_array()
            .unwrap()
            .clone()
    }

    /// The requests since the last call of this or of [`Aws::writes`].
    pub fn requests(&self) -> Vec<Value> {
        self.client().take_requests().unwrap()
    }

    pub fn has_seen(&self, operation: &str) -> bool {
        self.get("/_sandbox/requests")
            .as_array()
            .unwrap()
            .iter()
            .any(|request| request["operation"] == operation)
    }

    pub fn writes(&self) -> Vec<String> {
        let writes = self
            .requests()
            .into_iter()
            .filter(|request| request["write"] == true);
        writes
            .map(|request| request["operation"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Lists the security group's rules, sorted. Each reads like `ingress tcp 443 10.0.0.0/8`, with
    /// `self` for the group itself.
    pub fn rules(&self, group: &str) -> Vec<String> {
        let xml = self.ec2(
            "DescribeSecurityGroupRules",
            &format!("Filter.1.Name=group-id&Filter.1.Value.1={group}"),
        );
        let reply = Element::parse(&xml);
        let mut rules: Vec<String> = reply
            .all("securityGroupRuleSet")
            .into_iter()
            .flat_map(|set| &set.children)
            .map(|rule| rule_in_words(rule, group))
            .collect();
        rules.sort();
        rules
    }

    /// The stored rule with this peer.
    pub fn rule_to(&self, group: &str, peer: &str) -> Value {
        self.all("rules")
            .into_iter()
            .find(|rule| rule["group_id"] == group && rule["peer"] == peer)
            .unwrap()
    }

    /// Adds an ingress rule by hand. `peer` is a range or a group.
    pub fn allow(&self, group: &str, port: u16, peer: &str, description: &str) {
        self.ec2(
            "AuthorizeSecurityGroupIngress",
            &permission(group, port, peer, description),
        );
    }

    pub fn disallow(&self, group: &str, port: u16, peer: &str) {
        self.ec2(
            "RevokeSecurityGroupIngress",
            &permission(group, port, peer, ""),
        );
    }

    /// Creates a security group without the default egress rule, and returns its id.
    pub fn create_group(&self, name: &str) -> String {
        self.create_group_in(VPC, name)
    }

    pub fn create_group_in(&self, vpc: &str, name: &str) -> String {
        let id = self.ec2_value(
            "CreateSecurityGroup",
            &format!("GroupName={name}&GroupDescription=test&VpcId={vpc}"),
            "groupId",
        );
        self.ec2(
            "RevokeSecurityGroupEgress",
            &format!("GroupId={id}&IpPermissions.1.IpProtocol=-1&IpPermissions.1.IpRanges.1.CidrIp=0.0.0.0/0"),
        );
        id
    }

    /// Creates a launch template named `nodes` with this security group, and returns its id.
    pub fn create_template(&self, group: &str) -> String {
        self.ec2_value(
            "CreateLaunchTemplate",
            &format!("LaunchTemplateName=nodes&LaunchTemplateData.SecurityGroupId.1={group}"),
            "launchTemplateId",
        )
    }

    /// Creates a private cluster named `main`, unless `fields` say otherwise. Returns the id of its
    /// cluster security group.
    pub fn create_cluster(&self, fields: Value) -> String {
        let mut body = json!({
            "name": "main", "version": "1.32",
            "resourcesVpcConfig": {"endpointPrivateAccess": true, "endpointPublicAccess": false},
        });
        body.as_object_mut()
            .unwrap()
            .extend(fields.as_object().cloned().unwrap_or_default());
        let cluster = self.client().create_cluster(body).unwrap();
        cluster["resourcesVpcConfig"]["clusterSecurityGroupId"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Creates a node group named `workers` in the only cluster.
    pub fn create_nodes(&self, fields: Value) {
        let mut body = json!({
            "nodegroupName": "workers", "nodeRole": "arn:aws:iam::111122223333:role/nodes", "subnets": ["subnet-00000000000000001"],
        });
        body.as_object_mut()
            .unwrap()
            .extend(fields.as_object().cloned().unwrap_or_default());
        self.rest(
            "POST",
            &format!(
                "/clusters/{}/node-groups",
                self.cluster()["name"].as_str().unwrap()
            ),
            body,
        );
        wait_until("the nodes have joined", || {
            self.all("node_groups")
                .iter()
                .all(|group| group["status"] == "ACTIVE")
        });
    }

    pub fn cluster(&self) -> Value {
        self.all("clusters").remove(0)
    }

    pub fn nodes(&self) -> Value {
        self.all("node_groups").remove(0)
    }

    /// Sends an update to `/clusters/CLUSTER[/node-groups/GROUP]/...` and waits for it.
    pub fn update(&self, path: &str, body: Value) {
        let id = self.rest("POST", path, body)["update"]["id"]
            .as_str()
            .unwrap()
            .to_owned();
        let parts: Vec<&str> = path.split('/').collect();
        let of_group = if parts[3] == "node-groups" {
            format!("?nodegroupName={}", parts[4])
        } else {
            String::new()
        };
        let path = format!("/clusters/{}/updates/{id}{of_group}", parts[2]);
        wait_until("the update is done", || {
            self.get(&path)["update"]["status"] == "Successful"
        });
    }

    /// Deletes a cluster or node group, the only one of its `kind`, and waits for it.
    pub fn delete(&self, path: &str, kind: &str) {
        self.rest("DELETE", path, Value::Null);
        wait_until("it is gone", || self.all(kind).is_empty());
    }

    pub fn assert_is_as_new(&self) {
        let state = self.get("/_sandbox/state");
        let counts = state
            .as_object()
            .unwrap()
            .iter()
            .map(|(kind, all)| (kind.as_str(), all.as_array().unwrap().len()));
        assert_eq!(
            counts.filter(|(_, count)| *count > 0).collect::<Vec<_>>(),
            [("rules", 2), ("security_groups", 2)],
            "{state}"
        );
    }
}

fn rule_in_words(rule: &Element, group: &str) -> String {
    let field = |name: &str| rule.field(name).unwrap();
    let peer = ["cidrIpv4", "cidrIpv6", "prefixListId"]
        .iter()
        .filter_map(|name| rule.field(name))
        .find(|peer| !peer.is_empty())
        .or_else(|| rule.child("referencedGroupInfo")?.field("groupId"))
        .unwrap();
    let peer = if peer == group { "self" } else { peer };
    let protocol = field("ipProtocol");
    let traffic = if protocol == "-1" {
        "all".to_owned()
    } else if field("fromPort") == field("toPort") {
        format!("{protocol} {}", field("fromPort"))
    } else {
        format!("{protocol} {}..{}", field("fromPort"), field("toPort"))
    };
    let direction = if field("isEgress") == "true" {
        "egress"
    } else {
        "ingress"
    };
    format!("{direction} {traffic} {peer}")
}

fn permission(group: &str, port: u16, peer: &str, description: &str) -> String {
    let (list, field) = if peer.starts_with("sg-") {
        ("Groups", "GroupId")
    } else {
        ("IpRanges", "CidrIp")
    };
    let at = "IpPermissions.1";
    let description = if description.is_empty() {
        String::new()
    } else {
        format!(
            "&{at}.{list}.1.Description={}",
            description.replace('=', "%3D")
        )
    };
    format!(
        "GroupId={group}&{at}.IpProtocol=tcp&{at}.FromPort={port}&{at}.ToPort={port}&{at}.{list}.1.{field}={peer}{description}"
    )
}
