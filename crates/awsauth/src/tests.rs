use model::Effect;

use super::*;

const OPS: &str = "arn:aws:iam::111122223333:role/ops";
const HEAD: &str = "kind: ConfigMap\nmetadata:\n  name: aws-auth\n";

fn roles(text: &str) -> AwsAuth {
    ConfigMap::from_data([("mapRoles".to_owned(), text.replace("OPS", OPS))])
        .parse()
        .unwrap()
}

/// Each working row as `username group,group`.
fn grants(aws_auth: &AwsAuth) -> Vec<String> {
    let grant = |mapping: &model::Mapping| {
        format!(
            "{} {}",
            mapping.user_name.as_deref().unwrap_or("-"),
            Vec::from_iter(mapping.groups.clone()).join(",")
        )
    };
    aws_auth.working().into_iter().map(grant).collect()
}

#[test]
fn rows_are_read_as_go_reads_them() {
    for (text, expected) in [
        ("- {RoleARN: OPS, UserName: ann, GROUPS: [a]}", "ann a"),
        (
            "- {rolearn: OPS, username: lower, Username: upper}",
            "lower ",
        ),
        ("- {rolearn: OPS, username: first, username: last}", "last "),
        (
            "- {rolearn: OPS, username: 1234, groups: [a, no, 1.5, '7', !!str on, 1st]}",
            "- 1st,7,a,on",
        ),
        (
            "- {rolearn: OPS, username: ann, groups: system:masters}",
            "ann ",
        ),
        (
            "- &base {username: ann, groups: [a]}\n- {<<: *base, rolearn: OPS, groups: [b]}",
            "ann b",
        ),
        (
            "- {rolearn: OPS, username: ann}\n---\n- {rolearn: OPS, username: bob}",
            "ann ",
        ),
        (
            "- rolearn: OPS\t# a\ttab\n  username:\tann\n  groups: [\n   \ta]",
            "ann a",
        ),
        (
            r#"[{"rolearn": "OPS", "username": "ann"}, null, "text"]"#,
            "ann ",
        ),
    ] {
        assert_eq!(grants(&roles(text)), [expected], "{text}");
    }
}

#[test]
fn what_the_authenticator_passes_over_is_remarked_on() {
    let aws_auth =
        roles("- {rolearn: OPS, username: 7, group: [a]}\n- {userarn: OPS}\n---\n- late");
    let rows: Vec<_> = aws_auth.rows().collect();
    assert!(rows[0].0.remarks[0].contains("\"groups\" was probably meant"));
    assert!(rows[0].0.remarks[1].contains("number or boolean 7"));
    assert_eq!(
        *rows[1].1,
        Effect::Inert("The mapping has no rolearn.".to_owned())
    );
    assert!(aws_auth.remarks()[0].contains("before line 4"));

    let misspelt = read(format!("{HEAD}data:\n  maproles: '[]'\n").as_bytes()).unwrap();
    assert!(misspelt.remarks()[0].contains("\"mapRoles\" was probably meant"));
}

#[test]
fn an_error_anywhere_voids_the_section() {
    for (rest, line, cause) in [
        (
            "- rolearn: OPS\n  username: {{SessionName}}",
            3,
            "must be in quotes",
        ),
        ("- username: a\u{1b}b", 2, "control characters"),
        ("- *nowhere", 2, "anchor"),
        ("- rolearn: OPS\n\tusername: a", 3, "tab"),
        ("  groups:\n    - \tsystem:masters", 3, "tab"),
        ("  groups:\n    \t- system:masters", 3, "tab"),
        ("  username: a\n\t", 3, "tab"),
    ] {
        let aws_auth = roles(&format!("- rolearn: OPS\n{rest}\n"));
        let voided = &aws_auth.voided()[0];
        assert!(
            aws_auth.working().is_empty() && voided.line == line && voided.reason.contains(cause),
            "{voided:?}"
        );
    }
    assert!(
        roles("rolearn: OPS").voided()[0]
            .reason
            .contains("not a list")
    );
}

#[test]
fn lines_are_those_of_the_file() {
    for (preamble, line) in [("", 6), ("\n\n", 8), ("    # note\n", 7)] {
        let text = format!("{HEAD}data:\n  mapRoles: |\n{preamble}    - rolearn: {OPS}\n");
        assert_eq!(
            read(text.as_bytes()).unwrap().working()[0].line,
            line,
            "{preamble:?}"
        );
    }
}

#[test]
fn the_data_alone_is_read_too() {
    let data = format!(r#"{{"mapRoles": "- rolearn: {OPS}\n  username: ann\n"}}"#);
    for text in [format!("data: {data}"), data] {
        assert_eq!(grants(&read(text.as_bytes()).unwrap()), ["ann "]);
    }
}

#[test]
fn what_would_read_as_empty_is_refused_with_its_line() {
    for (text, expected) in [
        (
            format!("{HEAD}data:\n  mapRoles:\n  - rolearn: a\n"),
            "line 5: \"mapRoles\" is a list",
        ),
        (
            format!("{HEAD}data:\nmapRoles: '[]'\n"),
            "line 5: a ConfigMap has no key \"mapRoles\"",
        ),
        (
            format!("{HEAD}  mapRoles: '[]'\n"),
            "line 4: this section is not under `data`",
        ),
        (
            format!("{HEAD}data:\n  mapRoles: a\n  mapRoles: b\n"),
            "line 6: \"mapRoles\" appears twice",
        ),
        (format!("{HEAD}data: text\n"), "line 4: `data` is a string"),
        (
            format!("{HEAD}  namespace: default\n"),
            "named \"aws-auth\" in \"default\"",
        ),
        (
            format!("{HEAD}---\n{HEAD}"),
            "line 5: aws-auth is defined both here and on line 1",
        ),
        (
            "apiVersion: v1\ndata:\n  mapRoles: |\n    - rolearn: cut".to_owned(),
            "line 1: found no ConfigMap aws-auth",
        ),
        ("- rolearn: a\n".to_owned(), "only a list"),
        (
            "Name:  coredns\n\nData\n====\n".to_owned(),
            "for \"coredns\", not aws-auth",
        ),
        ("# nothing\n".to_owned(), "it is empty"),
    ] {
        let message = read(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
