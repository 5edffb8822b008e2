//! The demo's fourth part: a cluster made by another tool leaves aws-auth, with nobody locked out.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::environment::Demo;

const FILES: [(&str, &str); 2] = [
    (
        "main.tf",
        include_str!("../../../../../examples/access-migration/main.tf"),
    ),
    (
        "aws-auth.yaml",
        include_str!("../../../../../examples/access-migration/aws-auth.yaml"),
    ),
];

pub async fn show(demo: &Demo) -> Result<()> {
    let example = demo.example("access-migration", &FILES).await?;
    create_legacy_cluster(demo).await?;

    demo.heading("Before: a cluster in CONFIG_MAP mode, made by another tool")?;
    demo.quote(access_lines(demo).await?)?;

    demo.heading("Moving to API mode, without an access entry for the deployer")?;
    example
        .expect_refusal(&["apply", "-auto-approve", "-var", "forget_deployer=true"])
        .await?;

    demo.heading("After: API mode in one apply, with an access entry for everyone")?;
    let requests = || async {
        anyhow::Ok(
            demo.ask_sandbox("/_sandbox/requests", None)
                .await?
                .as_array()
                .cloned()
                .unwrap_or_default(),
        )
    };
    let earlier = requests().await?.len();
    example
        .run_and_show_summary(&["apply", "-auto-approve"])
        .await?;
    demo.say("\nThe writes, in order and apart from tags:\n")?;
    demo.quote(
        requests()
            .await?
            .iter()
            .skip(earlier)
            .filter(|request| request["write"] == true && request["operation"] != "TagResource")
            .map(write_in_words),
    )?;
    demo.say("")?;
    demo.quote(access_lines(demo).await?)?;
    demo.say("\nThe sandbox and the demo's folder go when it exits.")
}

async fn create_legacy_cluster(demo: &Demo) -> Result<()> {
    let cluster = json!({
        "name": "legacy",
        "roleArn": "arn:aws:iam::111122223333:role/cluster",
        "resourcesVpcConfig": {"subnetIds": ["subnet-00000000000000001", "subnet-00000000000000002"]},
    });
    demo.ask_sandbox("/clusters", Some(cluster)).await?;
    while demo.ask_sandbox("/clusters/legacy", None).await?["cluster"]["status"] == "CREATING" {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    let aws_auth = awsauth::read(FILES[1].1.as_bytes())?;
    let rows = aws_auth.rows().map(
        |(row, _)| json!({"arn": row.subject, "username": row.user_name, "groups": row.groups}),
    );
    demo.ask_sandbox(
        "/_sandbox/aws-auth",
        Some(json!({"cluster": "legacy", "mappings": rows.collect::<Value>()})),
    )
    .await
    .map(drop)
}

fn name_in_arn(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

fn write_in_words(request: &Value) -> String {
    let params = &request["params"];
    let subject = params["accessConfig"]["authenticationMode"]
        .as_str()
        .or(params["principalArn"].as_str().map(name_in_arn));
    format!(
        "{:<22} {}",
        request["operation"].as_str().unwrap_or_default(),
        subject.unwrap_or_default()
    )
}

/// Who has access, according to the sandbox. It shares no code with the provider, so it is a real check.
async fn access_lines(demo: &Demo) -> Result<Vec<String>> {
    let history = demo.ask_sandbox("/_sandbox/access/legacy", None).await?;
    let now = history["history"]
        .as_array()
        .and_then(|changes| changes.last()?["access"].as_object().cloned())
        .unwrap_or_default();
    ensure!(!now.is_empty(), "the sandbox shows no access: {history}");
    let line = |(arn, access): (&String, &Value)| {
        let groups: Vec<&str> = access["groups"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let rights = if access["admin"] == true {
            "administrator".to_owned()
        } else {
            groups.join(", ")
        };
        format!(
            "role {:<10} by {:<9} {rights}",
            name_in_arn(arn),
            access["via"].as_str().unwrap_or_default()
        )
    };
    Ok(now
        .iter()
        .filter(|(arn, _)| !arn.contains("/aws-service-role/"))
        .map(line)
        .collect())
}
