//! `open-ssh`: nodes admit SSH from every address.

use model::{Direction, GroupId, Peer, Protocol, Rule};

use crate::scene::{Scene, carrier_text, site_of_rule};
use crate::{FindingId, Report};

const SSH: u16 = 22;

/// The rules on the nodes' groups whose peer is every address.
pub fn open_rules(scene: &Scene<'_>, direction: Direction) -> Vec<(GroupId, Rule)> {
    let groups =
        scene.node_groups().into_iter().filter_map(|id| scene.estate.snapshot.network.groups.get_key_value(id));
    let rules = groups.flat_map(|(id, group)| group.rules.iter().map(move |rule| (id, rule)));
    let open = rules.filter(|(_, rule)| {
        rule.direction == direction && matches!(rule.peer, Peer::Cidr(range) if range.prefix_len() == 0)
    });
    open.map(|(id, rule)| (id.clone(), rule.clone())).collect()
}

pub fn check(scene: &Scene<'_>, report: &mut Report) {
    for open in open_rules(scene, Direction::Ingress).iter().filter(|(_, rule)| rule.traffic.covers(Protocol::Tcp, SSH))
    {
        let message = format!("The nodes of cluster {} admit SSH from every address.", scene.cluster.name);
        let remedy = "Name a bastion's group as the source, or remove the rule and use Session Manager. \
                      For a node group's remote_access, set source_security_group_ids.";
        let site = site_of_rule(scene.estate, &open.0, &open.1);
        report
            .add(FindingId::OpenSsh, &site, message, remedy)
            .because([format!("Allowed by {}.", carrier_text(scene.estate, open))]);
    }
}
