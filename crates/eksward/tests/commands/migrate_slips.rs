//! A mapping that the authenticator does not read as it was meant keeps the cluster off API mode.

use serde_json::json;

use crate::run::{assert_says, on_input};

const ARN: &str = "rolearn: arn:aws:iam::111122223333:role/ops";

#[test]
fn a_person_decides_on_a_slip_of_a_key_or_of_indentation() {
    let user = ARN.replace("rolearn", "userarn");
    for (rows, outcomes, cause) in [
        (
            format!("- {ARN}\n  username: ops\n  group: [system:masters]"),
            "blocked",
            "\"groups\" was probably meant",
        ),
        (
            format!("- {ARN}\n  username: ops\n  groups: system:masters"),
            "blocked",
            "skips groups",
        ),
        (
            format!("- {ARN}\n  username: ops\n  groups:\n- system:masters"),
            "converted,blocked",
            "The list item is a string",
        ),
        (
            format!("- {ARN}\n- username: ops\n  groups: [system:masters]"),
            "converted,blocked",
            "seems to have a wrong key or wrong indentation",
        ),
        (
            format!("- {ARN}\n  username: a\n  groups:\n  - devs\n    - ops"),
            "blocked",
            "indented differently",
        ),
        (
            format!("- {ARN}\n  username: a\n  groups:\n  - devs\n  - {ARN}2"),
            "blocked",
            "skips a group",
        ),
        (
            format!("- {ARN}\n  username: a\n  groups: [a]\n  {ARN}2"),
            "blocked",
            "set twice",
        ),
        (
            format!("- {user}\n  username: ops\n  groups: [a]"),
            "blocked",
            "the key for the ARN is \"rolearn\"",
        ),
    ] {
        let input = json!({"mapRoles": rows}).to_string();
        let ran = on_input("migrate", "json", input.as_bytes()).exits(1);
        assert_eq!(ran.outcomes(), outcomes, "{rows}");
        assert_eq!(ran.json()["authentication_mode"], "API_AND_CONFIG_MAP");
        assert_says(&ran.reason(outcomes.matches(',').count()), cause);
        ran.omits("\\\"username\\\" was probably meant");
    }
}

#[test]
fn a_misspelt_section_blocks_and_a_remark_beside_a_whole_row_does_not() {
    let row =
        format!("- {ARN}\n  username: ops\n  groups: [system:masters]\n  description: On call");
    let migrate = |data: serde_json::Value| on_input("migrate", "aws", data.to_string().as_bytes());
    migrate(json!({"mapRoles": row})).exits(0);
    migrate(json!({"mapRoles": row, "mapUser": "[]"}))
        .exits(1)
        .says("\"mapUsers\" was probably meant");
}
