use serde_json::{Value as Json, json};

use tfplugin::Type;

use super::*;
use crate::sets::test_values::value;

fn parse(rules: Json) -> (RuleSet, Vec<Diagnostic>) {
    rule_set(&value(
        &json!({"security_group_id": "sg-1", "rules": rules}),
    ))
}

/// A good rule named `web`, with these keys changed.
fn web(changes: Json) -> Json {
    let mut rule = json!({"type": "ingress", "protocol": "tcp", "from_port": 443, "cidr_blocks": ["10.0.0.0/8"]});
    rule.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    json!({"web": rule})
}

fn in_words(rules: Json) -> Vec<String> {
    let (set, problems) = parse(rules);
    assert_eq!(problems, []);
    set.rules.keys().map(Rule::to_string).collect()
}

#[test]
fn peers_of_every_kind_mix_and_equal_ones_merge() {
    let peers = json!({
        "ipv6_cidr_blocks": ["2001:DB8::1/32"], "prefix_list_ids": ["pl-1"], "self": "true",
        "security_groups": ["sg-1", "444455556666/sg-2"], "source_security_group_id": "sg-2",
    });
    let expected = ["10.0.0.0/8", "2001:db8::/32", "pl-1", "sg-1", "sg-2"]
        .map(|peer| format!("ingress tcp 443 from {peer}"));
    assert_eq!(in_words(web(peers.clone())), expected);
    assert_eq!(
        parse(web(peers))
            .0
            .rules
            .values()
            .last()
            .unwrap()
            .peer_account
            .as_deref(),
        Some("444455556666")
    );
}

#[test]
fn ports_default_by_protocol() {
    for (changes, traffic) in [
        (json!({"protocol": "icmp", "from_port": 8}), "icmp type 8"),
        (json!({"protocol": 58, "from_port": null}), "all icmpv6"),
        (
            json!({"protocol": "ALL", "from_port": 0, "to_port": 0}),
            "all traffic",
        ),
        (json!({"protocol": 50, "from_port": -1}), "protocol 50"),
        (
            json!({"protocol": 17, "from_port": "0", "to_port": 65535}),
            "udp 0-65535",
        ),
    ] {
        assert_eq!(
            in_words(web(changes)),
            [format!("ingress {traffic} from 10.0.0.0/8")]
        );
    }
}

#[test]
fn each_mistake_gives_one_error_with_the_key_and_the_fix() {
    for (changes, key, fix) in [
        (
            json!({"source_security_groups": ["sg-2"]}),
            ".source_security_groups",
            "Did you mean \"security_groups\"?",
        ),
        (
            json!({"cidr_blocks": null, "cidr_ipv4": "10.0.0.0/8"}),
            ".cidr_ipv4",
            "Did you mean \"cidr_blocks\"?",
        ),
        (
            json!({"Description": null}),
            ".Description",
            "Did you mean \"description\"?",
        ),
        (
            json!({"cidr_blocks": [], "self": false}),
            "",
            "no source or destination",
        ),
        (json!({"type": null}), ".type", "missing"),
        (
            json!({"type": "Ingress"}),
            ".type",
            "Did you mean \"ingress\"?",
        ),
        (json!({"protocol": "https"}), ".protocol", "Use \"tcp\""),
        (json!({"protocol": 256}), ".protocol", "Use \"tcp\""),
        (
            json!({"protocol": "-1", "from_port": 0, "to_port": 65535}),
            ".to_port",
            "Remove the ports",
        ),
        (json!({"protocol": 50}), ".from_port", "opens them all"),
        (
            json!({"protocol": "icmp", "from_port": -1, "to_port": 3}),
            ".to_port",
            "Use -1",
        ),
        (json!({"protocol": "icmp"}), ".from_port", "the type"),
        (json!({"from_port": null}), ".from_port", "needs a port"),
        (json!({"from_port": 65536}), ".from_port", "0 to 65535"),
        (json!({"from_port": 1.5}), ".from_port", "whole number"),
        (json!({"from_port": "80-90"}), ".from_port", "whole number"),
        (json!({"from_port": [80, 90]}), ".from_port", "single value"),
        (json!({"to_port": 80}), ".to_port", "Swap them"),
        (
            json!({"cidr_blocks": "10.0.0.0/8"}),
            ".cidr_blocks",
            "cidr_blocks = [\"10.0.0.0/8\"]",
        ),
        (
            json!({"cidr_blocks": ["10.0.0.1"]}),
            ".cidr_blocks",
            "\"10.0.0.1/32\"",
        ),
        (
            json!({"cidr_blocks": ["10.0.0.0/33"]}),
            ".cidr_blocks",
            "not a CIDR block",
        ),
        (
            json!({"cidr_blocks": [""]}),
            ".cidr_blocks",
            "not a CIDR block",
        ),
        (
            json!({"cidr_blocks": ["::/0"]}),
            ".cidr_blocks",
            "Move it to ipv6_cidr_blocks",
        ),
        (
            json!({"cidr_blocks": ["sg-2"]}),
            ".cidr_blocks",
            "Move it to security_groups",
        ),
        (
            json!({"security_groups": [null]}),
            ".security_groups",
            "compact()",
        ),
        (
            json!({"security_groups": [["sg-2"]]}),
            ".security_groups",
            "flatten()",
        ),
        (
            json!({"security_groups": ["bastion"]}),
            ".security_groups",
            "Use its id",
        ),
        (json!({"self": "yes"}), ".self", "true or false"),
        (
            json!({"description": "a -> b"}),
            ".description",
            "does not allow '>'",
        ),
        (
            json!({"description": "x".repeat(256)}),
            ".description",
            "Shorten it",
        ),
    ] {
        let problems = parse(web(changes.clone())).1;
        assert_eq!(problems.len(), 1, "{changes}");
        assert_eq!(problems[0].summary, format!("Invalid rules[\"web\"]{key}"));
        assert!(problems[0].detail.contains(fix), "{}", problems[0].detail);
    }
}

#[test]
fn rules_of_another_shape_are_refused() {
    assert!(
        parse(json!([web(json!({}))["web"]])).1[0]
            .detail
            .contains("map of name to rule")
    );
    assert!(
        parse(json!({"type": "ingress"})).1[0]
            .detail
            .contains("must be an object")
    );
}

#[test]
fn what_is_unknown_is_pending_and_never_absent() {
    let (set, problems) = parse(web(json!({"security_groups": ["?"]})));
    assert_eq!((set.rules.len(), problems), (1, vec![]));
    assert_eq!(
        set.pending
            .iter()
            .map(|pending| pending.peer)
            .collect::<Vec<_>>(),
        [Some(PeerKind::Group)]
    );

    let declared = parse(web(json!({}))).0.rules.into_keys().next().unwrap();
    for rules in [
        json!("?"),
        json!({"web": "?"}),
        web(json!({"from_port": "?"})),
        web(json!({"cidr_blocks": "?"})),
    ] {
        let (set, problems) = parse(rules);
        assert!(problems.is_empty() && set.pending.iter().any(|pending| pending.may_be(&declared)));
    }
}

#[test]
fn the_type_gives_away_a_misspelt_key_of_an_unknown_rule() {
    let ty = Type::object([("web", Type::object([("cidr_block", Type::String)]))]);
    let (_, problems) = rule_set(&Value::object([(
        "rules",
        Value::Dynamic(ty, Value::Unknown.into()),
    )]));
    assert_eq!(problems[0].summary, "Invalid rules[\"web\"].cidr_block");
}
