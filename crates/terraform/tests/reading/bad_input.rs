//! Each mistake gets the error that names it.

use eksward_terraform::{Error, MAX_BYTES, load};
use testkit::MustReplace;

use crate::{fixture, load_fixture};

fn plan() -> String {
    std::fs::read_to_string(fixture("opentofu.json")).unwrap()
}

#[test]
fn mistakes_are_named() {
    let plan = plan();
    let deep = format!(
        r#""after":{{"deep":{}{},"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let cases = [
        (" \n".into(), Error::Empty),
        (plan[..plan.len() / 2].into(), Error::Truncated { line: 1 }),
        (
            plan.must_replace(r#""errored":false"#, r#""errored":true"#),
            Error::Errored {
                stopped_at: Vec::new(),
            },
        ),
        (plan.must_replace(r#""after":{"#, &deep), Error::TooDeep),
        (
            format!("[command]terraform show -json\n{plan}"),
            Error::LeadingOutput { line: 2 },
        ),
        (
            "OpenTofu will perform the following actions:\n".into(),
            Error::PlanText,
        ),
        (
            r#"{"@level":"info","@message":"OpenTofu 1.11.5"}"#.into(),
            Error::PlanLog,
        ),
        (
            r#"{"serial":1,"encrypted_data":"AAAA"}"#.into(),
            Error::Encrypted,
        ),
        (
            r#"{"name":"package","version":4}"#.into(),
            Error::NotPlanOrState,
        ),
        (
            plan.chars()
                .flat_map(|character| [character, '\0'])
                .collect(),
            Error::Encoding,
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(load(text.as_bytes(), None), Err(expected));
    }
    assert_eq!(load(&vec![0; MAX_BYTES + 1], None), Err(Error::TooLarge));
}

#[test]
fn an_unknown_format_version_is_refused_whatever_its_shape() {
    let error = load(br#"{"format_version":"2.0","resource_changes":{}}"#, None).unwrap_err();
    assert!(matches!(error, Error::Version { found, .. } if found == "2.0"));
}

#[test]
fn an_error_quotes_no_value() {
    let error = load(
        br#"{"format_version":"1.2","resource_changes":"hunter2"}"#,
        None,
    )
    .unwrap_err();
    assert!(matches!(error, Error::Shape { line: 1, .. }), "{error}");
}

#[test]
fn depth_in_a_part_that_is_not_read_changes_nothing() {
    let deep = format!(
        r#""planned_values":{{"deep":{}{},"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let with_depth = plan().must_replace(r#""planned_values":{"#, &deep);
    assert_eq!(
        load(with_depth.as_bytes(), None).unwrap(),
        load(plan().as_bytes(), None).unwrap()
    );
}

#[test]
fn a_module_with_too_many_items_is_not_parsed() {
    let list = format!("locals {{ all = [{}] }}", "1,".repeat(7 << 20));
    let plan = crate::folder::Folder::with(&[("main.tf", &list)]).load(&[], None);
    let note: &str = &plan.notes[0].message;
    assert!(
        note.contains("limit of 1000000 lines and list items"),
        "{note}"
    );
}

#[test]
fn a_cut_or_errored_saved_plan_and_a_wrong_source_folder_are_refused() {
    assert_eq!(
        load(&std::fs::read(fixture("errored.tfplan")).unwrap(), None),
        Err(Error::Errored {
            stopped_at: Vec::new()
        })
    );
    let saved = std::fs::read(fixture("opentofu.tfplan")).unwrap();
    assert!(matches!(
        load(&saved[..saved.len() / 2], None),
        Err(Error::SavedPlan(_))
    ));
    assert!(matches!(
        load(plan().as_bytes(), Some(&fixture("absent"))),
        Err(Error::Source { .. })
    ));
}

#[test]
fn utf16_as_powershell_writes_it_reads_the_same() {
    let bytes: Vec<u8> = format!("\u{feff}{}\r\n", plan())
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(
        load(&bytes, None).unwrap(),
        load_fixture("opentofu.json", None)
    );
}
