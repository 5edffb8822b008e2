//! EKS add-ons and Helm releases.

use std::collections::BTreeSet;

use model::{Addon, AddonKind, AddonSettings, CreationOrder, Facts, Known, OfCluster, Unknown};

use super::cluster_refs::ClusterRefs;
use super::node_pools::{AUTO_SCALING_GROUPS, FARGATE_PROFILES, MANAGED_NODE_GROUPS};
use super::partial_text::what_may_hide_lines;
use super::values::{argument, is_unset, items, optional_string, string};
use super::view::{Item, View};
use crate::relevant_types::CLUSTERS;
use crate::value::Value;

pub const EKS_ADDONS: &[&str] = &["aws_eks_addon", "eksward_addon"];
/// Nodes need the first to become ready, and the second needs nodes. No other order matters.
const ORDERED_ADDONS: [&str; 2] = ["vpc-cni", "coredns"];

pub fn extract<'a>(view: &View<'a>, clusters: &ClusterRefs<'_, 'a>, facts: &mut Facts) {
    let creates_a_cluster: bool = view.managed(CLUSTERS).any(|cluster| cluster.is_new);
    let pools: Vec<&str> = [MANAGED_NODE_GROUPS, FARGATE_PROFILES, AUTO_SCALING_GROUPS]
        .into_iter()
        .flat_map(|types| view.managed(types))
        .map(|pool| pool.address())
        .collect();
    for item in view.managed(EKS_ADDONS) {
        let name: Known<&str> = string(item.get("addon_name"));
        // Reading the dependency graph takes a second pass over the plan, so it is done only here.
        let order_matters: bool = creates_a_cluster
            && name
                .as_ref()
                .is_ok_and(|name| ORDERED_ADDONS.contains(name));
        let order: Known<CreationOrder> = if order_matters {
            order(view, item, &pools)
        } else {
            Ok(CreationOrder::default())
        };
        facts.addons.push(OfCluster {
            cluster: clusters.named_by(item),
            fact: addon(view, item, AddonKind::EksAddon, name, order),
        });
    }
    for item in view.managed(&["helm_release"]) {
        let chart: Known<&str> =
            string(item.get("chart")).map(|path| path.rsplit('/').next().unwrap_or(path));
        let fact: Addon = addon(
            view,
            item,
            AddonKind::HelmChart,
            chart,
            Ok(CreationOrder::default()),
        );
        facts.addons.extend(
            clusters
                .around(item.instance)
                .map(|cluster| OfCluster { cluster, fact }),
        );
    }
}

fn addon(
    view: &View<'_>,
    item: Item<'_>,
    kind: AddonKind,
    name: Known<&str>,
    order: Known<CreationOrder>,
) -> Addon {
    Addon {
        provenance: item.provenance(),
        kind,
        name: name.map(str::to_owned),
        is_new: item.is_new,
        order,
        settings: match kind {
            AddonKind::EksAddon => addon_settings(view, item),
            AddonKind::HelmChart => chart_settings(view, item),
        },
    }
}

fn addon_settings(view: &View<'_>, item: Item<'_>) -> AddonSettings {
    AddonSettings {
        version: argument(item.get("addon_version"), |version| match version {
            // A data source that is read during apply gives one that suits the cluster.
            Value::Symbol(_) => Err(Unknown::not_in_inputs(
                "the version is looked up during apply",
            )),
            _ => string(version).map(str::to_owned),
        }),
        role: argument(item.get("service_account_role_arn"), |arn| view.role(arn)),
        has_own_namespace: optional_string(item.value.block("namespace_config").get("namespace"))
            .map(|own| own.is_some_and(|own| own != "kube-system")),
        ..settings_in(view, &[item.get("configuration_values")])
    }
}

fn chart_settings(view: &View<'_>, item: Item<'_>) -> AddonSettings {
    let each = |name: &str| {
        let list: &Value = item.get(name);
        items(list).unwrap_or(std::slice::from_ref(list))
    };
    let set = ["set", "set_list", "set_sensitive", "set_wo"].map(each);
    let names = (set.into_iter().flatten()).map(|one| one.revealed().get("name").revealed());
    settings_in(view, &Vec::from_iter(each("values").iter().chain(names)))
}

fn settings_in(view: &View<'_>, texts: &[&Value]) -> AddonSettings {
    let texts = || texts.iter().filter(|text| !is_unset(text));
    let known: Vec<String> = texts()
        .map(|text| view.partial_text(text).known_parts().join("\n"))
        .collect();
    let hidden: Option<Unknown> = texts().find_map(|text| what_may_hide_lines(text));
    AddonSettings::of_values(&known.join("\n"), hidden.as_ref())
}

fn order(view: &View<'_>, addon: Item<'_>, pools: &[&str]) -> Known<CreationOrder> {
    if !view.graph.is_known() {
        return Err(Unknown::not_in_inputs("the configuration was not read"));
    }
    let those = |is_one: &dyn Fn(&str) -> bool| -> BTreeSet<String> {
        pools
            .iter()
            .filter(|pool| is_one(pool))
            .map(|pool| (*pool).to_owned())
            .collect()
    };
    Ok(CreationOrder {
        pools_before: those(&|pool| view.graph.depends_on(addon.address(), pool)),
        pools_after: those(&|pool| view.graph.depends_on(pool, addon.address())),
    })
}
