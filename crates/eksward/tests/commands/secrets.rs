//! No command prints a credential or a token, even when AWS quotes it.

use serde_json::json;
use testkit::secrets::{ACCESS_KEY, EXTERNAL_ID, KUBECONFIG_SECRET, SECRET, TOKEN, Watch};
use testkit::servers::Sandbox;

use crate::run::EKSWARD;

fn watched_sandbox() -> (Sandbox, Watch) {
    let sandbox = Sandbox::start(EKSWARD, &[]).unwrap();
    let watch = Watch::before(&sandbox.client.url, &sandbox.environment);
    (sandbox, watch)
}

#[test]
fn no_command_prints_a_secret() {
    let (sandbox, watch) = watched_sandbox();
    let cluster = json!({
        "name": "main",
        "resourcesVpcConfig": {"endpointPrivateAccess": true, "endpointPublicAccess": false},
        "accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"},
    });
    sandbox.client.create_cluster(cluster).unwrap();
    let run = |arguments: &[&str]| {
        watch.run(
            watch
                .command(EKSWARD, arguments)
                .args(["--cluster", "main", "-v"]),
        )
    };
    for format in ["text", "json", "sarif", "markdown", "html"] {
        run(&["check", "--format", format])
            .exits(0)
            .says("the proxy refuses Bearer")
            .says("AWS answered");
    }
    let reach = [
        "reach", "--from", "10.0.0.1", "--to", "api", "--port", "443",
    ];
    run(&reach).exits(1);
    for command in ["access", "migrate"] {
        run(&[command]).exits(2).says("the proxy refuses Bearer");
    }
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    for (user, cause) in [
        (
            json!({"token": KUBECONFIG_SECRET}),
            "does not accept the caller's credentials",
        ),
        (
            json!({"client-key-data": KUBECONFIG_SECRET, "client-certificate-data": "AAAA"}),
            "kubeconfig",
        ),
    ] {
        let config = json!({
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": watch.echo.url}}],
            "users": [{"name": "a", "user": user}],
        });
        std::fs::write(&kubeconfig, config.to_string()).unwrap();
        run(&[
            "access",
            "--kubeconfig",
            kubeconfig.path().to_str().unwrap(),
        ])
        .exits(2)
        .says(cause);
    }
    assert!(watch.echo.seen().bearer_tokens.contains(KUBECONFIG_SECRET));
    for (sign, arguments) in [
        ("/eks/", &["access"][..]),
        ("/eks/", &["migrate"]),
        ("/ec2/", &["check"]),
        ("/ec2/", &reach),
    ] {
        watch.echo.seen().refuses = Some(sign);
        run(arguments).exits(2).says("does not match the signature");
    }
    watch.echo.seen().refuses = Some("/sts/");
    watch
        .run(&mut watch.command(EKSWARD, &["smoke-test", "-v", "--engine", EKSWARD]))
        .exits(2)
        .says("does not match the signature");
}

#[test]
fn credentials_that_cannot_be_used_are_not_quoted() {
    let (_sandbox, watch) = watched_sandbox();
    let folder = tempfile::tempdir().unwrap();
    let check = || watch.command(EKSWARD, &["check", "-v", "--cluster", "main"]);
    // As a file with Windows line endings exports it.
    watch
        .run(check().env("AWS_SESSION_TOKEN", format!("{TOKEN}\r\nx")))
        .exits(2);

    let reply = format!(
        r#"{{"Version": 1, "AccessKeyId": "{ACCESS_KEY}", "SecretAccessKey": "{SECRET}", "SessionToken": "{TOKEN}""#
    );
    std::fs::write(folder.path().join("reply"), reply).unwrap();
    let role = format!(
        "role_arn = arn:aws:iam::111122223333:role/platform\nexternal_id = {EXTERNAL_ID}\nsource_profile = base"
    );
    let base = format!(
        "[base]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET}\naws_session_token = {TOKEN}"
    );
    watch.echo.seen().refuses = Some("=AssumeRole");
    for (profile, cause) in [
        (
            format!("aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key {SECRET}"),
            "could not parse",
        ),
        (
            format!("aws_access_key_id = {ACCESS_KEY}\naws_session_token = {TOKEN}"),
            "secret",
        ),
        (
            "credential_process = /bin/cat reply".to_owned(),
            "could not parse response",
        ),
        (format!("{role}\n{base}"), "does not match the signature"),
    ] {
        std::fs::write(
            folder.path().join("credentials"),
            format!("[work]\n{profile}\n"),
        )
        .unwrap();
        let mut check = check();
        check
            .args(["--profile", "work"])
            .current_dir(folder.path())
            .env("AWS_SHARED_CREDENTIALS_FILE", "credentials");
        watch.run(&mut check).exits(2).says(cause);
    }
}
