//! Endpoints that never answer, and IAM when it cannot be used.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use testkit::servers::silent_endpoint;
use tokio::signal::unix::{SignalKind, signal};

use crate::aws::Aws;
use crate::run::{Output, assert_says, finish};

fn timed(command: &mut Command) -> (Output, Duration) {
    let start = Instant::now();
    (finish(command, b""), start.elapsed())
}

/// A cluster with more entries than are read at once.
fn crowded_cluster() -> Aws {
    let aws = Aws::with_cluster("API");
    for role in (0..60).map(|number| format!("team-{number}")) {
        aws.create_role("/", &role);
        aws.create_entry(&role, json!({}));
    }
    aws
}

/// The cases run at once, since each takes most of a minute.
#[test]
fn a_command_gives_up_within_a_minute_and_names_the_endpoint() {
    let (silent, _listener) = silent_endpoint().unwrap();
    let (aws, crowded) = (Aws::with_cluster("API"), crowded_cluster());
    let hold =
        json!({"operation": "DescribeAccessEntry", "times": 9999, "delay_millis": 3_600_000});
    crowded.post("/_sandbox/faults", hold);
    let profiles = tempfile::NamedTempFile::new().unwrap();
    let text = "[work]\nrole_arn = arn:aws:iam::111122223333:role/platform\nsource_profile = work\n\
                aws_access_key_id = a\naws_secret_access_key = b\n";
    std::fs::write(&profiles, text).unwrap();

    let silenced = |service: &str| {
        let mut command = aws.command(&["check"]);
        command.env(format!("AWS_ENDPOINT_URL_{service}"), &silent);
        command
    };
    let mut with_profile = silenced("STS");
    with_profile
        .args(["--profile", "work"])
        .env("AWS_SHARED_CREDENTIALS_FILE", profiles.path());
    let cases = [
        (
            silenced("EKS"),
            "eks:DescribeCluster got no answer",
            silent.as_str(),
        ),
        (silenced("EC2"), "ec2:Describe", &silent),
        (with_profile, "No AWS credentials", &silent),
        (
            crowded.command(&["access"]),
            "eks:DescribeAccessEntry got no answer",
            crowded.url(),
        ),
    ];
    std::thread::scope(|scope| {
        for (mut command, failure, endpoint) in cases {
            scope.spawn(move || {
                let (output, took) = timed(&mut command);
                output.assert_refused(&format!("{endpoint} did not respond for 15 seconds"));
                // Standard error is a pipe, so no progress comes before the error.
                assert!(output.stderr.starts_with("error: "), "{}", output.stderr);
                output.says(failure);
                assert!(took < Duration::from_secs(60), "{failure} took {took:?}");
            });
        }
    });
}

/// A shell starts background jobs with Ctrl-C ignored, and children inherit that. They do not inherit
/// a handler, so with this one they get the default.
fn let_children_be_interrupted() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut interrupts = runtime.block_on(async { signal(SignalKind::interrupt()).unwrap() });
    std::thread::spawn(move || {
        runtime.block_on(interrupts.recv());
        std::process::exit(130);
    });
}

#[test]
fn ctrl_c_ends_a_command_that_is_reading() {
    let_children_be_interrupted();
    let (silent, listener) = silent_endpoint().unwrap();
    let mut check = Aws::with_cluster("API")
        .command(&["check"])
        .env("AWS_ENDPOINT_URL", silent)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let _connection = listener.accept().unwrap();
    let interrupt = format!("kill -s INT {}", check.id());
    assert!(
        Command::new("sh")
            .args(["-c", &interrupt])
            .status()
            .unwrap()
            .success()
    );
    let start = Instant::now();
    assert_eq!(check.wait().unwrap().signal(), Some(2));
    assert!(start.elapsed() < Duration::from_secs(2));
}

#[test]
fn iam_out_of_reach_leaves_principals_undetermined_after_one_short_wait() {
    let (silent, _listener) = silent_endpoint().unwrap();
    let closed: String = silent_endpoint().unwrap().0;
    let aws = crowded_cluster();
    std::thread::scope(|scope| {
        for (endpoint, cause) in [
            (&silent, "did not respond for 10 seconds"),
            (&closed, "could not be reached"),
        ] {
            let mut check = aws.command(&["check", "--format", "json"]);
            scope.spawn(move || {
                let (output, took) = timed(check.env("AWS_ENDPOINT_URL_IAM", endpoint));
                let reasons = json!(output.exits(0).list("undetermined")).to_string();
                assert_says(
                    &reasons,
                    &format!("IAM cannot be asked ({endpoint} {cause}"),
                );
                assert!(took < Duration::from_secs(20), "it took {took:?}");
            });
        }
    });
}

#[test]
fn a_session_that_only_iam_refuses_leaves_principals_undetermined() {
    let aws = crowded_cluster();
    let refuse = |operation: &str| {
        let fault = json!({"operation": operation, "times": 9999, "status": 403, "code": "InvalidClientTokenId"});
        aws.post("/_sandbox/faults", fault);
    };
    refuse("GetRole");
    refuse("ListRoles");
    let run = |command: &str| finish(&mut aws.command(&[command, "--format", "json"]), b"");
    let reasons = json!(run("check").exits(0).list("undetermined")).to_string();
    assert_says(&reasons, "a session without MFA");
    run("access").exits(0).says("team-59");

    refuse("GetCallerIdentity");
    run("check").assert_refused("sts:GetCallerIdentity failed: InvalidClientTokenId");
}
