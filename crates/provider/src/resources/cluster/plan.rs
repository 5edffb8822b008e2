//! What a cluster's configuration and plan must satisfy before anything is written.

use analysis::refusals::{Refusals, cluster as rules, versions};
use aws_sdk_eks::types::ClusterStatus;
use ipnet::IpNet;
use model::{
    AuthMode, AutoMode, Family, Known, PublicEndpoint, is_covered, minor_version, parse_cidr,
};
use tfplugin::{Diagnostic, Diagnostics, Value};

use super::schema::{
    AUTO_MODE_FLAGS, AWS_MANAGED, EGRESS_MODE, MODE, PRIVATE_ACCESS, PUBLIC_ACCESS, PUBLIC_RANGES,
    mode_of,
};
use super::updates::{GUARDED, Setting};
use super::{guard, key_alias};
use crate::attributes::{forbid_together, text};
use crate::lifecycle::{Plan, Result, import_advice};
use crate::refusals::{flag, is_given, known, refuse, report};
use crate::sets::{access, bullets};

const CUSTOMER_ROUTED: &str = "CUSTOMER_ROUTED";
const REMOTE_RANGES: [&str; 2] = ["remote_node_networks.cidrs", "remote_pod_networks.cidrs"];
const NODE_ROLE: &str = "compute_config.node_role_arn";

pub fn validate(config: &Value, diagnostics: &mut Diagnostics) {
    let conflicts =
        ["encryption_config", "remote_network_config"].map(|other| ("outpost_config", other));
    forbid_together(config, &conflicts, diagnostics);
    let count = |path: &str| config.at(path).as_items().map(<[Value]>::len);
    let is_on_outpost: Known<bool> = Ok(count("outpost_config") != Some(0));
    let refusals: Refusals =
        rules::of_subnet_count(known(count("vpc_config.subnet_ids")), is_on_outpost).and(
            rules::of_security_group_count(count("vpc_config.security_group_ids").unwrap_or(0)),
        );
    report(refusals, diagnostics);
    let mut refuse = |path: &str, detail: &str| diagnostics.push(Diagnostic::invalid(path, detail));
    if count("encryption_config.resources") == Some(0) {
        refuse(
            "encryption_config.resources",
            "The list is empty. Use [\"secrets\"].",
        );
    }
    let remote_nodes = config.at("remote_network_config.remote_node_networks.cidrs");
    if config.get("remote_network_config").is_given()
        && !remote_nodes.is_given()
        && !remote_nodes.is_unknown()
    {
        refuse(
            "remote_network_config.remote_node_networks",
            "The block has no CIDR range. Set cidrs, or remove remote_network_config.",
        );
    }
    validate_endpoints(config, diagnostics);
}

fn family_of(cluster: &Value) -> Known<Family> {
    match cluster.at("kubernetes_network_config.ip_family").as_str() {
        Some("ipv6") => Ok(Family::V6),
        Some(_) => Ok(Family::V4),
        // A cluster that exists may have either.
        None => known(None),
    }
}

fn ranges_at(cluster: &Value, path: &str) -> Vec<IpNet> {
    let listed: Vec<String> = cluster.at(path).to_strings().unwrap_or_default();
    listed.iter().flat_map(|text| parse_cidr(text)).collect()
}

fn validate_endpoints(config: &Value, diagnostics: &mut Diagnostics) {
    let private: Known<bool> = flag(config.at(PRIVATE_ACCESS), false);
    let public: Known<bool> = flag(config.at(PUBLIC_ACCESS), true);
    let endpoint: Known<PublicEndpoint> = public.clone().map(|is_on| match is_on {
        true => PublicEndpoint::From(known(None)),
        false => PublicEndpoint::Off,
    });
    report(rules::of_endpoints(&private, &endpoint), diagnostics);
    let (Ok(true), Some(ranges)) = (public, config.at(PUBLIC_RANGES).to_strings()) else {
        return;
    };
    report(
        rules::of_public_ranges(&ranges_at(config, PUBLIC_RANGES), &family_of(config)),
        diagnostics,
    );
    if ranges.is_empty() {
        let detail = "EKS treats an empty list as not set, and a new cluster then allows 0.0.0.0/0. To block all public access, set endpoint_public_access = false.";
        diagnostics.push(
            Diagnostic::warning(
                "An empty public_access_cidrs does not restrict access",
                detail,
            )
            .at(PUBLIC_RANGES),
        );
    } else if private == Ok(false) && !ranges.iter().any(|range| range == "0.0.0.0/0") {
        let detail = "The private endpoint is off, so nodes use the public endpoint. Nodes can \
                      join only if public_access_cidrs includes their public or NAT addresses. \
                      Set endpoint_private_access = true.";
        diagnostics.push(
            Diagnostic::warning("public_access_cidrs may block the nodes", detail)
                .at(PUBLIC_RANGES),
        );
    }
}

pub async fn plan(plan: &mut Plan<'_>) -> Result<()> {
    plan.treat_empty_as_omitted(PUBLIC_RANGES);
    // While the public endpoint stays off, its CIDRs have no effect and EKS may not report what was
    // sent. So no change to them is planned.
    let is_private_only = |cluster: &Value| cluster.at(PUBLIC_ACCESS).as_bool() == Some(false);
    if is_private_only(plan.prior)
        && is_private_only(&plan.planned)
        && plan.planned.at(PUBLIC_RANGES).is_wholly_known()
    {
        plan.planned
            .put(PUBLIC_RANGES, plan.prior.at(PUBLIC_RANGES));
    }
    if plan.prior.get("encryption_config").is_given()
        && plan.planned.get("encryption_config") == &Value::List(Vec::new())
    {
        plan.replace.push("encryption_config".to_owned());
    }
    if plan.prior.at(NODE_ROLE).is_given() && plan.changes(NODE_ROLE) {
        plan.replace.push(NODE_ROLE.to_owned());
    }
    if text(plan.prior, EGRESS_MODE) == CUSTOMER_ROUTED
        && text(&plan.planned, EGRESS_MODE) == AWS_MANAGED
    {
        plan.replace.push(EGRESS_MODE.to_owned());
    }
    key_alias::plan(plan).await?;
    let may_replace = plan.config.get("allow_replacement").is_true();
    if !plan.replace.is_empty() {
        return if may_replace {
            Ok(())
        } else {
            Err(refuse_replacement(plan).into())
        };
    }
    plan_mode(plan).await?;
    check_auto_mode(plan)?;
    check_ranges(plan)?;
    if plan.creates() {
        plan_default_addons(plan)?;
        return if may_replace {
            Ok(())
        } else {
            refuse_if_it_exists(plan).await
        };
    }
    plan_version(plan)?;
    warn_of_egress_mode(plan);
    warn_of_removed_remote_networks(plan);
    guard_paths(plan).await
}

fn refuse_replacement(plan: &Plan<'_>) -> Diagnostic {
    let change = |path: &String| {
        format!(
            "\n- {path}: from {} to {}",
            plan.prior.at(path),
            plan.planned.at(path)
        )
    };
    let detail = format!(
        "EKS cannot change this in place:{}\n\n\
         The cluster and everything in it would be destroyed. Undo the change. If you do want to \
         replace the cluster, set allow_replacement = true.",
        plan.replace.iter().map(change).collect::<String>()
    );
    let summary = format!(
        "Changing {} would replace cluster {:?}",
        plan.replace.join(" and "),
        text(plan.prior, "name")
    );
    Diagnostic::error(summary, detail).at(plan.replace.first().map_or("name", String::as_str))
}

/// Terraform plans a tainted cluster like a new one, so only asking EKS shows that a live cluster
/// would be destroyed.
async fn refuse_if_it_exists(plan: &Plan<'_>) -> Result<()> {
    let (Some(aws), Some(name)) = (&plan.aws, plan.planned.get("name").as_str()) else {
        return Ok(());
    };
    let existing = aws.find_cluster(name).await?;
    if existing.is_none_or(|cluster| {
        matches!(
            cluster.status(),
            Some(ClusterStatus::Failed | ClusterStatus::Deleting)
        )
    }) {
        return Ok(());
    }
    let ways_out = if plan.is_replacement {
        "This plan was asked to replace the cluster.".to_owned()
    } else {
        format!(
            "If the resource is tainted, keep the cluster with: tofu untaint ADDRESS (or \
             terraform untaint).\nIf the resource is not tainted, the cluster may be missing from \
             the state. {}",
            import_advice(aws, name)
        )
    };
    let detail = format!(
        "{ways_out}\nTo replace the cluster and lose everything in it, set allow_replacement = \
         true.\nTo destroy the cluster, run destroy with -refresh=false, which skips this plan."
    );
    Err(
        Diagnostic::error(format!("Cluster {name:?} already exists"), detail)
            .at("name")
            .into(),
    )
}

/// The configured mode is a minimum. A cluster that is further on shows no change, unless the user
/// has lowered the setting, which is an error.
async fn plan_mode(plan: &mut Plan<'_>) -> Result<()> {
    let asked_before: Option<AuthMode> = plan.private.configured_mode;
    let asked: Option<AuthMode> = mode_of(plan.config);
    plan.private.configured_mode = asked.or(asked_before);

    let Some(asked) = asked else { return Ok(()) };
    let Some(live) = mode_of(plan.prior) else {
        let creator = "access_config.bootstrap_cluster_creator_admin_permissions";
        let is_admin: Known<bool> = flag(plan.planned.at(creator), true);
        return refuse(rules::of_creator(&Ok(asked), &is_admin), plan.diagnostics);
    };
    if asked < live {
        if asked_before.is_some_and(|before| asked < before) {
            let detail = format!(
                "The cluster is in {live} mode, and EKS cannot change a cluster back to {asked}. Set authentication_mode to \"{live}\"."
            );
            return Err(Diagnostic::invalid(MODE, detail).into());
        }
        plan.planned.put(MODE, live.name());
    }
    match &plan.aws {
        Some(aws) if asked > live => {
            access::check_mode(aws, text(plan.prior, "name"), asked, plan.diagnostics).await
        }
        _ => Ok(()),
    }
}

fn check_auto_mode(plan: &mut Plan<'_>) -> Result<()> {
    let [has_compute, has_load_balancing, has_block_storage] = AUTO_MODE_FLAGS.map(|path| {
        known((!plan.config.at(path).is_unknown()).then(|| plan.planned.at(path).is_true()))
    });
    let auto_mode = AutoMode {
        has_compute,
        has_load_balancing,
        has_block_storage,
        has_built_in_pools: is_given(plan.planned.at("compute_config.node_pools")),
        has_node_role: is_given(plan.config.at(NODE_ROLE)),
    };
    let had_role: bool = plan.prior.at(NODE_ROLE).is_given();
    let mode: Known<AuthMode> = known(mode_of(&plan.planned));
    refuse(
        rules::of_auto_mode(&auto_mode, &mode, had_role),
        plan.diagnostics,
    )
}

/// EKS has accepted the ranges that a cluster already has.
fn check_ranges(plan: &mut Plan<'_>) -> Result<()> {
    const REMOTE: &str = "remote_network_config";
    let family: Known<Family> = family_of(&plan.planned);
    let service: Option<IpNet> = parse_cidr(text(
        &plan.planned,
        "kubernetes_network_config.service_ipv4_cidr",
    ))
    .ok();
    let mut refusals = Refusals::default();
    if let Some(range) = service.filter(|_| plan.creates()) {
        refusals = rules::of_service_range(&range, &family);
    }
    if plan.creates() || plan.changes(REMOTE) {
        let remote: Vec<IpNet> = REMOTE_RANGES
            .map(|list| ranges_at(plan.planned.get(REMOTE), list))
            .concat();
        let mode: Known<AuthMode> = known(mode_of(&plan.planned));
        refusals = refusals.and(rules::of_remote_networks(
            &remote,
            service.as_slice(),
            &family,
            &mode,
        ));
    }
    refuse(refusals, plan.diagnostics)
}

fn plan_default_addons(plan: &mut Plan<'_>) -> Result<()> {
    const FLAG: &str = "bootstrap_self_managed_addons";
    let (auto_mode, asked) = (plan.config.at(AUTO_MODE_FLAGS[0]), plan.config.get(FLAG));
    let refusals: Refusals = rules::of_default_addons(flag(auto_mode, false), flag(asked, false));
    refuse(refusals, plan.diagnostics)?;
    if auto_mode.is_unknown() {
        plan.recompute(FLAG);
    } else if auto_mode.is_true() && asked.is_null() {
        plan.planned.put(FLAG, false);
    }
    Ok(())
}

fn plan_version(plan: &mut Plan<'_>) -> Result<()> {
    if !plan.changes("version") {
        return Ok(());
    }
    plan.recompute("platform_version");
    let minor = |object: &Value| object.get("version").as_str().and_then(minor_version);
    let (Some(from), Some(to)) = (minor(plan.prior), minor(&plan.planned)) else {
        return Ok(());
    };
    refuse(versions::of_cluster_step(from, to), plan.diagnostics)
}

fn warn_of_egress_mode(plan: &mut Plan<'_>) {
    let mode: &Value = plan.planned.at(EGRESS_MODE);
    if !plan.changes(EGRESS_MODE) || mode.as_str() == Some(AWS_MANAGED) {
        return;
    }
    let detail = format!(
        "control_plane_egress_mode becomes {mode}. To go back from {CUSTOMER_ROUTED} to \
         {AWS_MANAGED}, you would have to replace the cluster.\n\n\
         The control plane will reach OIDC providers and webhooks outside the cluster only \
         through the cluster's subnets. eksward checks only the control plane's security groups. \
         Check the subnets' routes and network ACLs yourself, and check that the VPC's DHCP \
         options include AmazonProvidedDNS."
    );
    plan.diagnostics.push(
        Diagnostic::warning(
            "The change of the control plane's egress mode cannot be undone",
            detail,
        )
        .at(EGRESS_MODE),
    );
}

/// AWS does not show whether hybrid nodes run in a network, so this cannot be a refusal.
fn warn_of_removed_remote_networks(plan: &mut Plan<'_>) {
    const BLOCK: &str = "remote_network_config";
    if !plan.planned.get(BLOCK).is_wholly_known() {
        return;
    }
    let mut removed: Vec<IpNet> = Vec::new();
    for list in REMOTE_RANGES {
        let ranges = |cluster: &Value| ranges_at(cluster.get(BLOCK), list);
        let kept: Vec<IpNet> = ranges(&plan.planned);
        let present = ranges(plan.prior).into_iter();
        removed.extend(present.filter(|range| !is_covered(range, &kept)));
    }
    if !removed.is_empty() {
        let detail = format!(
            "The control plane will no longer reach some or all addresses in these ranges:{}\n\n\
             eksward cannot see whether hybrid nodes or their pods still use those addresses.",
            bullets(removed)
        );
        plan.diagnostics
            .push(Diagnostic::warning("This change may cut hybrid nodes off", detail).at(BLOCK));
    }
}

async fn guard_paths(plan: &mut Plan<'_>) -> Result<()> {
    let Some(aws) = &plan.aws else {
        return Ok(());
    };
    let is_changed = |setting: &Setting| setting.attributes().iter().any(|it| plan.changes(it));
    let change = guard::Change {
        present: plan.prior,
        planned: &plan.planned,
        settings: GUARDED.into_iter().filter(is_changed).collect(),
    };
    guard::check(aws, &change, plan.diagnostics).await
}
