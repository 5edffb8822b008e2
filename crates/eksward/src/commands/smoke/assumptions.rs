//! Experiments on what eksward assumes about AWS. Each changes only the test's own cluster or
//! security groups, so destroying those removes whatever it leaves.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use aws_sdk_eks::operation::RequestId;
use aws_sdk_eks::types::{
    AccessScope, AccessScopeType, AuthenticationMode, UpdateAccessConfigRequest,
    UpgradePolicyRequest,
};
use model::{
    Declared, Direction, EntryType, Family, LiveRule, Peer, Protocol, Rule, Scope, Step, Tags,
    Traffic,
};

use super::cluster::{TestCluster, rule_list};
use super::tally::{Observation, Tally, confirmed_if, confirmed_if_refused, refusal_of};
use crate::render::error::aws_error;

const INVALID_PARAMETER: &[&str] = &["InvalidParameterException"];
const MISSING_RULE: &str = "sgr-0123456789abcdef0";

pub async fn of_a_new_cluster(tested: &TestCluster<'_>, tally: &mut Tally) {
    let TestCluster { aws, name, .. } = *tested;
    let default_rules = async {
        let rules = tested.rules(&tested.cluster_group()).await?;
        let both =
            [Direction::Ingress, Direction::Egress].map(|direction| tested.self_rule(direction));
        confirmed_if(
            rules == BTreeSet::from_iter(both.into_iter().chain([Rule::open_egress(Family::V4)])),
            rule_list(&rules),
        )
    };
    tally
        .test(
            "The cluster security group starts with open egress, and with an ingress and an egress rule for itself.",
            default_rules,
        )
        .await;

    let interfaces = async {
        let attached = aws
            .network_interfaces("group-id", &tested.cluster_group().0)
            .await?;
        let descriptions: Vec<&String> = attached
            .iter()
            .map(|interface| &interface.description)
            .collect();
        confirmed_if(
            attached
                .iter()
                .any(|interface| interface.description == format!("Amazon EKS {name}")),
            format!("its interfaces are {descriptions:?}."),
        )
    };
    tally
        .test(
            "The control plane's network interfaces have the cluster security group, and their description is \"Amazon EKS\" and the cluster's name.",
            interfaces,
        )
        .await;

    let egress_mode = async {
        let vpc = tested.cluster().await?.resources_vpc_config;
        let mode = vpc.and_then(|vpc| vpc.control_plane_egress_mode);
        confirmed_if(
            mode.as_ref().is_none_or(|it| it.as_str() == "AWS_MANAGED"),
            format!("it is {mode:?}."),
        )
    };
    tally
        .test(
            "AWS manages the control plane's egress if the cluster sets no egress mode.",
            egress_mode,
        )
        .await;

    let listing = async {
        confirmed_if_refused(aws.access_entries(name).await, &["InvalidRequestException"])
    };
    tally
        .test(
            "Under CONFIG_MAP, even a list of access entries is refused.",
            listing,
        )
        .await;

    let same_mode = async {
        let config = UpdateAccessConfigRequest::builder()
            .authentication_mode(AuthenticationMode::ConfigMap)
            .build();
        let request = aws
            .eks()
            .update_cluster_config()
            .name(name)
            .access_config(config);
        confirmed_if_refused(
            aws.eks_call("UpdateClusterConfig", || request.clone().send())
                .await,
            INVALID_PARAMETER,
        )
    };
    tally
        .test(
            "An update to the same authentication mode is refused.",
            same_mode,
        )
        .await;

    let same_policy = async {
        let policy = tested
            .cluster()
            .await?
            .upgrade_policy
            .context("the cluster has no upgrade policy")?;
        let policy = UpgradePolicyRequest::builder()
            .set_support_type(policy.support_type)
            .build();
        let request = aws
            .eks()
            .update_cluster_config()
            .name(name)
            .upgrade_policy(policy);
        confirmed_if_refused(
            aws.eks_call("UpdateClusterConfig", || request.clone().send())
                .await,
            INVALID_PARAMETER,
        )
    };
    tally
        .test(
            "An update to the same upgrade policy is refused.",
            same_policy,
        )
        .await;
}

pub async fn of_ec2(tested: &TestCluster<'_>, tally: &mut Tally) {
    let (aws, group) = (tested.aws, tested.clients_group());
    let tags = Tags::from([("eksward:probe".to_owned(), "yes".to_owned())]);
    let rule = |port| Rule {
        direction: Direction::Ingress,
        traffic: Traffic::port(Protocol::Tcp, port),
        peer: Peer::Group(group.clone()),
    };
    let run = async |step: Step| aws.run_step(&group, &step, &tags).await;
    let authorize = |ports: &[u16]| {
        Step::Authorize(
            Direction::Ingress,
            ports
                .iter()
                .map(|port| (rule(*port), Declared::default()))
                .collect(),
        )
    };
    let find = async |port| {
        anyhow::Ok(
            aws.rules_of(&group)
                .await?
                .into_iter()
                .find(|live| live.rule == rule(port)),
        )
    };
    let first = async || {
        tested
            .read_until(async || find(1).await, Option::is_some)
            .await?
            .context("the rule is not listed")
    };

    let tagged = async {
        run(authorize(&[1])).await?;
        let live = first().await?;
        confirmed_if(live.tags == tags, format!("its tags are {:?}.", live.tags))
    };
    tally
        .test(
            "A rule gets its tags in the call that creates the rule.",
            tagged,
        )
        .await;

    let duplicate = async {
        first().await?;
        match confirmed_if_refused(
            run(authorize(&[2, 1])).await,
            &["InvalidPermission.Duplicate"],
        )? {
            Observation::Confirmed => {
                confirmed_if(find(2).await?.is_none(), "the other rule was added.")
            }
            difference => Ok(difference),
        }
    };
    tally
        .test(
            "A call with one duplicate rule is refused, and adds none of its other rules.",
            duplicate,
        )
        .await;

    let missing = async {
        let live = first().await?;
        let gone = LiveRule {
            id: MISSING_RULE.to_owned(),
            ..live.clone()
        };
        let revoke = run(Step::Revoke(Direction::Ingress, vec![live, gone])).await;
        match confirmed_if_refused(
            revoke,
            &[
                "InvalidSecurityGroupRuleId.NotFound",
                "InvalidPermission.NotFound",
            ],
        )? {
            Observation::Confirmed => {
                confirmed_if(find(1).await?.is_some(), "the other rule was revoked.")
            }
            difference => Ok(difference),
        }
    };
    tally
        .test(
            "A call that revokes one missing rule is refused, and revokes none of its other rules.",
            missing,
        )
        .await;

    let redescribed = async {
        run(authorize(&[3])).await?;
        let before = tested
            .read_until(async || find(3).await, Option::is_some)
            .await?
            .context("the rule is not listed")?;
        let wanted = LiveRule {
            description: Some("probe".to_owned()),
            ..before
        };
        run(Step::Redescribe(vec![wanted.clone()])).await?;
        let is_described = |found: &Option<LiveRule>| {
            found
                .as_ref()
                .is_some_and(|live| live.description.is_some())
        };
        let after = tested
            .read_until(async || find(3).await, is_described)
            .await?;
        confirmed_if(after.as_ref() == Some(&wanted), format!("it is {after:?}."))
    };
    tally
        .test(
            "A new description leaves a rule's id and tags alone.",
            redescribed,
        )
        .await;
}

pub async fn of_nodes(tested: &TestCluster<'_>, tally: &mut Tally) {
    let aws = tested.aws;
    let groups = async {
        let attached = aws
            .network_interfaces("group-id", &tested.cluster_group().0)
            .await?;
        let nodes: Vec<_> = attached
            .iter()
            .filter(|interface| !interface.is_control_plane())
            .map(|interface| &interface.groups)
            .collect();
        confirmed_if(
            !nodes.is_empty() && nodes.iter().all(|groups| groups.len() == 1),
            format!("the nodes' security groups are {nodes:?}."),
        )
    };
    tally
        .test(
            "A node without a launch template has only the cluster security group.",
            groups,
        )
        .await;

    let primary = async {
        let attached = aws
            .network_interfaces("group-id", &tested.cluster_group().0)
            .await?;
        let of_node: Vec<_> = attached
            .iter()
            .filter(|it| it.instance_id.is_some())
            .collect();
        if of_node.is_empty() {
            bail!("no interface names an instance");
        }
        let primaries: usize = of_node.iter().filter(|it| !it.is_secondary).count();
        confirmed_if(primaries == 1, format!("{primaries} have it."))
    };
    tally
        .test(
            "Exactly one of the node's interfaces has the device index 0.",
            primary,
        )
        .await;

    let row = async {
        let aws_auth = aws.live_aws_auth(&tested.cluster().await?).await?;
        let mapping = aws_auth
            .working()
            .into_iter()
            .find(|mapping| mapping.principal.arn() == tested.outputs.node_role);
        confirmed_if(
            mapping.is_some_and(|mapping| mapping.node_type() == Some(EntryType::Ec2Linux)),
            format!("the node's aws-auth mapping is {mapping:?}."),
        )
    };
    tally
        .test(
            "eksward's token lets the cluster's creator read aws-auth, which has the usual mapping for the node.",
            row,
        )
        .await;
}

pub async fn of_entries(tested: &TestCluster<'_>, tally: &mut Tally) {
    let (aws, name, role) = (tested.aws, tested.name, &tested.outputs.probe_role);
    let node_entry = async {
        let entry = tested
            .entry(&tested.outputs.node_role)
            .await?
            .context("it has none")?
            .entry;
        confirmed_if(
            entry.kind == EntryType::Ec2Linux && entry.groups.iter().eq(["system:nodes"]),
            format!("it is {entry:?}."),
        )
    };
    tally
        .test(
            "The access entry that EKS creates for a node is EC2_LINUX, and lists only system:nodes.",
            node_entry,
        )
        .await;

    let signs_in = async {
        aws.live_aws_auth(&tested.cluster().await?).await?;
        Ok(Observation::Confirmed)
    };
    tally
        .test(
            "In API mode, the creator's access entry gives access to the Kubernetes API.",
            signs_in,
        )
        .await;

    let create = async |group: &str, token: &str| {
        let request = aws
            .eks()
            .create_access_entry()
            .cluster_name(name)
            .principal_arn(role);
        let request = request
            .username("probe")
            .kubernetes_groups(group)
            .client_request_token(token);
        aws.eks_call("CreateAccessEntry", || request.clone().send())
            .await
    };
    let token = aws::request_token();
    let reserved = async {
        confirmed_if_refused(
            create("system:nodes", &aws::request_token()).await,
            INVALID_PARAMETER,
        )
    };
    tally
        .test("An entry with a system: group is refused.", reserved)
        .await;

    let replay = async {
        create("probes", &token).await?;
        Ok(match create("probes", &token).await {
            Ok(_) => Observation::Confirmed,
            Err(error) => Observation::Differs(aws_error(&error)),
        })
    };
    tally
        .test(
            "A request with a repeated client token gets the same answer again.",
            replay,
        )
        .await;

    let twice = async {
        confirmed_if_refused(
            create("probes", &aws::request_token()).await,
            &["ResourceInUseException"],
        )
    };
    tally
        .test(
            "With a new token, the same entry is refused as in use.",
            twice,
        )
        .await;

    let reset = async {
        let request = aws
            .eks()
            .update_access_entry()
            .cluster_name(name)
            .principal_arn(role)
            .kubernetes_groups("others");
        let entry = aws
            .eks_call("UpdateAccessEntry", || request.clone().send())
            .await?
            .access_entry;
        confirmed_if(
            entry.context("the reply is empty")?.username() != Some("probe"),
            "the username stayed.",
        )
    };
    tally
        .test(
            "An update of an access entry resets the fields that the update leaves out.",
            reset,
        )
        .await;

    let scope = async {
        let policy = format!(
            "arn:{}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy",
            model::partition_of_region(aws.region())
        );
        for namespace in ["first", "second"] {
            let scope = AccessScope::builder()
                .r#type(AccessScopeType::Namespace)
                .namespaces(namespace)
                .build();
            let request = aws
                .eks()
                .associate_access_policy()
                .cluster_name(name)
                .principal_arn(role);
            let request = request.policy_arn(&policy).access_scope(scope);
            aws.eks_call("AssociateAccessPolicy", || request.clone().send())
                .await?;
        }
        let read = async || {
            Ok(tested
                .entry(role)
                .await?
                .and_then(|mut live| live.entry.policies.remove(&policy)))
        };
        let wanted = Some(Scope::Namespaces(["second".to_owned()].into()));
        let scope = tested.read_until(read, |scope| *scope == wanted).await?;
        confirmed_if(scope == wanted, format!("the scope is {scope:?}."))
    };
    tally
        .test("Associating a policy again replaces its scope.", scope)
        .await;
}

/// The entry has no group and no policy, names a role that nobody can have foreseen, and goes at once.
pub async fn of_other_accounts(tested: &TestCluster<'_>, tally: &mut Tally) {
    /// AWS's documentation uses this number in its examples.
    const EXAMPLE_ACCOUNT: &str = "444455556666";
    let TestCluster { aws, name, .. } = *tested;
    let unchecked = async {
        let partition = model::partition_of_region(aws.region());
        let role = format!(
            "arn:{partition}:iam::{EXAMPLE_ACCOUNT}:role/{}",
            aws::request_token()
        );
        let create = aws.eks().create_access_entry().cluster_name(name);
        let create = create
            .principal_arn(&role)
            .client_request_token(aws::request_token());
        let reply = aws
            .eks_call("CreateAccessEntry", || create.clone().send())
            .await;
        if let Some(refusal) = refusal_of(reply)? {
            return Ok(Observation::Differs(refusal));
        }
        let delete = aws
            .eks()
            .delete_access_entry()
            .cluster_name(name)
            .principal_arn(&role);
        aws.eks_call("DeleteAccessEntry", || delete.clone().send())
            .await?;
        Ok(Observation::Confirmed)
    };
    tally
        .test(
            "EKS accepts an entry for a role of another account that does not exist.",
            unchecked,
        )
        .await;
}

pub async fn of_request_ids(tested: &TestCluster<'_>, tally: &mut Tally) {
    let TestCluster { aws, name, .. } = *tested;
    let describe = async |name: &str| {
        let request = aws.eks().describe_cluster().name(name);
        aws.eks_call("DescribeCluster", || request.clone().send())
            .await
    };
    let of_reply = async {
        let reply = describe(name).await?;
        confirmed_if(reply.request_id().is_some(), "it has none.")
    };
    tally
        .test("A reply of EKS carries a request id.", of_reply)
        .await;

    let of_eks = async { has_request_id(describe(&format!("{name}-absent")).await) };
    tally
        .test("An error of EKS carries a request id.", of_eks)
        .await;

    let of_ec2 = async {
        let missing = LiveRule {
            id: MISSING_RULE.to_owned(),
            rule: tested.self_rule(Direction::Ingress),
            description: None,
            tags: Tags::new(),
        };
        let step = Step::Revoke(Direction::Ingress, vec![missing]);
        has_request_id(
            aws.run_step(&tested.clients_group(), &step, &Tags::new())
                .await,
        )
    };
    tally
        .test("An error of EC2 carries a request id.", of_ec2)
        .await;
}

fn has_request_id<T>(reply: aws::Result<T>) -> Result<Observation> {
    match reply {
        Err(aws::Error::Refused { request_id, .. }) => {
            confirmed_if(request_id.is_some(), "it has none.")
        }
        Err(error) => Err(error.into()),
        Ok(_) => bail!("the request was accepted"),
    }
}
