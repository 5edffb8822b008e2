//! The ways that people save a ConfigMap, and input that is not one.

use std::time::{Duration, Instant};

use serde_json::json;
use testkit::MustReplace;

use crate::run::{assert_says, config_map, eksward, finish, on_input, role_row, sample, samples};

fn utf_16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes_of)
        .collect()
}

#[test]
fn line_endings_and_encodings_change_nothing() {
    for path in samples() {
        let text = std::fs::read_to_string(&path).unwrap();
        let expected = finish(
            eksward(&["migrate", "--format", "json", "--aws-auth"]).arg(&path),
            b"",
        )
        .json();
        let windows = text.must_replace("\n", "\r\n");
        for (form, bytes) in [
            ("standard input", text.clone().into_bytes()),
            ("no last line break", text.trim_end().into()),
            ("CRLF", windows.clone().into_bytes()),
            ("byte-order mark", format!("\u{feff}{text}").into_bytes()),
            ("PowerShell", utf_16(&windows, u16::to_le_bytes)),
            ("big-endian UTF-16", utf_16(&text, u16::to_be_bytes)),
        ] {
            assert_eq!(
                on_input("migrate", "json", &bytes).json(),
                expected,
                "{path:?} with {form}"
            );
        }
    }
}

#[test]
fn comments_and_other_documents_change_only_the_lines() {
    let text = std::fs::read_to_string(sample("kubectl-get.yaml")).unwrap();
    let expected = on_input("migrate", "json", text.as_bytes()).entries();
    let other = std::fs::read_to_string(sample("duplicates.yaml"))
        .unwrap()
        .must_replace("name: aws-auth", "name: old");
    let commented = text.must_replace(
        "  mapRoles: |\n",
        "  mapRoles: | # ours\n    # - rolearn: gone\n",
    );
    let commented = commented.must_replace("- otter-oncall", "- otter-oncall # for now");
    for (form, first_line) in [
        (format!("# Edit with care.\n{commented}"), 6),
        (format!("---\n{text}---\n{other}---\n"), 5),
        (
            format!("kind: Namespace\nmetadata: {{name: aws-auth}}\n---\n{text}...\n"),
            7,
        ),
    ] {
        let ran = on_input("migrate", "json", form.as_bytes());
        assert_eq!(
            (ran.entries(), &ran.json()["mappings"][0]["line"]),
            (expected.clone(), &json!(first_line))
        );
    }
}

#[test]
fn what_cannot_be_read_gets_its_cause_and_line() {
    let cases: [(&[u8], &str); 6] = [
        (b"", "it is empty"),
        (
            b"kind: ConfigMap\nmetadata:\n  name: aws-auth\n   namespace: x\n",
            "line 4: this is not valid YAML",
        ),
        (
            b"{\"kind\": \"ConfigMap\",\n \"data\": {",
            "line 2: this is not valid YAML or JSON",
        ),
        (
            b"kind: ConfigMap\n# caf\xe9\n",
            "line 2: this is not text in UTF-8",
        ),
        (b"k\0i\0n\0d\0", "line 1: this is not text in UTF-8"),
        (
            b"error: You must be logged in to the server (Unauthorized)\n",
            "line 1: found no ConfigMap aws-auth",
        ),
    ];
    for (input, cause) in cases {
        on_input("migrate", "hcl", input).assert_refused(cause);
        finish(&mut eksward(&["access", "-"]), input).assert_refused(cause);
    }
    for plan in [
        &br#"{"format_version": "1.2", "planned_values": {}}"#[..],
        b"PK\x03\x04\x14\0",
    ] {
        on_input("migrate", "hcl", plan)
            .assert_refused("it is a plan or state, not the aws-auth ConfigMap");
    }
    finish(&mut eksward(&["access", "missing.yaml"]), b"")
        .assert_refused("cannot read missing.yaml");
    finish(&mut eksward(&["migrate"]), b"").assert_refused("give --cluster NAME, --aws-auth FILE");
}

#[test]
fn alias_bombs_deep_nesting_and_huge_files_are_refused_quickly() {
    let level = |n: usize| format!("- &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
    let bomb = format!("- &a0 lol\n{}", (1..40).map(level).collect::<String>());
    let long_text = format!(
        "- {{username: &a {}}}\n{}",
        "x".repeat(200_000),
        "- {username: *a}\n".repeat(20_000)
    );
    let in_section = |text: &str| json!({"mapRoles": text}).to_string();
    for (input, cause) in [
        (in_section(&bomb), "mapRoles: with its aliases expanded"),
        (
            in_section(&long_text),
            "mapRoles: with its aliases expanded",
        ),
        (bomb, "line 7: with its aliases expanded"),
        (in_section(&"[".repeat(100_000)), "limit"),
        ("- ".repeat(100_000), "limit"),
        ("#".repeat((4 << 20) + 1), "larger than the limit of 4 MiB"),
    ] {
        let start = Instant::now();
        on_input("migrate", "json", input.as_bytes()).assert_refused(cause);
        assert!(start.elapsed() < Duration::from_secs(10), "{cause}");
    }
}

#[test]
fn a_config_map_of_the_largest_size_converts() {
    let roles: Vec<_> = (0..8000)
        .map(|n| role_row(&format!("r{n}"), &format!("u{n}"), &["developers"]))
        .collect();
    let input = config_map(json!(roles), json!([]));
    assert!(input.len() > 1 << 20);
    assert_eq!(on_input("migrate", "json", &input).entries().len(), 8000);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    const HOSTILE: &str = r#"a\e[2J\r\x9b\x7f\u202e"#;
    let good = "arn:aws:iam::111122223333:role/ops";
    let roles = format!(
        "- {{rolearn: \"{HOSTILE}\", \"{HOSTILE}\": 1}}\n\
         - {{rolearn: {good}, username: \"{HOSTILE}\", groups: [\"{HOSTILE}\"]}}\n\
         - {{rolearn: {good}2, groups: [\"system:{HOSTILE}\"]}}\n"
    );
    let input = json!({"mapRoles": roles, "mapUsers": "- \u{1b}[2J", "\u{1b}[2J": ""}).to_string();
    for (command, format) in [
        ("migrate", "hcl"),
        ("migrate", "json"),
        ("access", "text"),
        ("access", "json"),
    ] {
        let ran = on_input(command, format, input.as_bytes());
        assert_says(&ran.stdout, "[2J");
        let is_raw = |it: char| it != '\n' && (it.is_control() || it == '\u{202e}');
        assert!(
            !ran.stdout.contains(is_raw) && !ran.stderr.contains(is_raw),
            "{command} as {format}"
        );
    }
    let report = on_input("migrate", "json", input.as_bytes()).json();
    assert_eq!(
        report["entries"][0]["user_name"],
        "a\u{1b}[2J\r\u{9b}\u{7f}\u{202e}"
    );
}

#[test]
fn no_damage_to_a_sample_causes_a_crash() {
    let mut random = fastrand::Rng::with_seed(3);
    let paths = samples();
    for path in paths {
        let original = std::fs::read(&path).unwrap();
        for _ in 0..20 {
            let mut damaged = original.clone();
            let at = random.usize(..damaged.len());
            let end = damaged.len().min(at + random.usize(..12));
            let insert = random
                .choice([
                    "", "\n", ": ", "- ", "{{", "&a ", "*a", "\t", "é", "\"", "|", "---\n",
                ])
                .unwrap();
            damaged.splice(at..end, insert.bytes());
            let ran = on_input("migrate", "hcl", &damaged);
            assert!(
                ran.status <= 2,
                "{}\n{}",
                ran.stderr,
                String::from_utf8_lossy(&damaged)
            );
        }
    }
}
