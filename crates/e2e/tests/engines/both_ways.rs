//! What the provider refuses because EKS would, `check` reports for hashicorp/aws in the same words.

use testkit::MustReplace;

use crate::harness::{Aws, BASTION, Engine, Workspace, cluster, node_group};

const SIZES: &str = "min_size = 1\ndesired_size = 1\nmax_size = 2";

fn for_hashicorp(config: &str) -> String {
    config
        .replace("eksward_cluster", "aws_eks_cluster")
        .replace("eksward_node_group", "aws_eks_node_group")
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn of_one_resources_own_settings() {
    let aws = Aws::sandbox();
    let template = |data: &str| {
        let params = format!(
            "LaunchTemplateName=t{}&LaunchTemplateData.SecurityGroupId.1={BASTION}&LaunchTemplateData.{data}",
            data.len()
        );
        let id = aws.ec2_value("CreateLaunchTemplate", &params, "launchTemplateId");
        format!("launch_template {{\nid = data.aws_launch_template.it.id\nversion = 1\n}}\n#{id}")
    };
    let nodes = |body: &str| node_group(SIZES, body);
    let auto_mode = "access_config { authentication_mode = \"API\" }\nbootstrap_self_managed_addons = true\ncompute_config { enabled = true }\n\
                     storage_config {\nblock_storage { enabled = true }\n}\nkubernetes_network_config {\nelastic_load_balancing { enabled = true }\n}";
    let cases = [
        (
            cluster("public_access_cidrs = [\"203.0.113.0/24\"]", ""),
            "is reserved for documentation",
        ),
        (
            cluster("public_access_cidrs = [\"10.0.0.0/8\"]", ""),
            "sees only public addresses",
        ),
        (
            cluster("endpoint_public_access = false", ""),
            "The public and the private endpoint are both off",
        ),
        (cluster("", "version = 1.30"), "EKS has no Kubernetes 1.3."),
        (
            cluster("", auto_mode),
            "does not install the self-managed add-ons",
        ),
        (
            node_group("min_size = 3\ndesired_size = 2\nmax_size = 4", ""),
            "is 3, above scaling_config.desired_size of 2",
        ),
        (
            nodes("instance_types = [\"m7g.large\"]"),
            "cannot start on m7g.large",
        ),
        (
            nodes("ami_type = \"AL2_x86_64\"\nversion = \"1.33\""),
            "no Amazon Linux 2 images",
        ),
        (
            nodes("version = \"1.33\"\nrelease_version = \"1.32.0-20260101\""),
            "a release for Kubernetes 1.32",
        ),
        (
            nodes(&format!("disk_size = 50\n{}", template("KeyName=a"))),
            "launch_template and disk_size cannot be used together",
        ),
        (
            nodes(&template("IamInstanceProfile.Name=nodes")),
            "sets iam_instance_profile",
        ),
        (
            nodes(&format!(
                "version = \"1.33\"\n{}",
                template("ImageId=ami-1")
            )),
            "so EKS refuses version",
        ),
    ];

    let workspace = Workspace::new(Engine::OpenTofu, &aws, "");
    let mut together = String::new();
    for (number, (config, cause)) in cases.iter().enumerate() {
        let config = &config[..config.find("output").unwrap_or(config.len())];
        let id = config
            .split_once('#')
            .map(|(_, rest)| rest.lines().next().unwrap());
        let reference = "data.aws_launch_template.it.id";
        let ours = id.map_or(config.to_owned(), |id| {
            config.must_replace(reference, &format!("{id:?}"))
        });
        let refusal = workspace.write(&ours).run(&["plan"]).exits(1);
        assert!(unwrapped(&refusal.text).contains(cause), "{}", refusal.text);

        let theirs = for_hashicorp(config)
            .replace("\"main\"", &format!("\"c{number}\""))
            .replace("\"workers\"", &format!("\"n{number}\""));
        together += &theirs.replace(reference, &format!("data.aws_launch_template.t{number}.id"));
        together.extend(
            id.map(|id| format!("data \"aws_launch_template\" \"t{number}\" {{ id = {id:?} }}\n")),
        );
    }
    let workspace = Workspace::new(Engine::OpenTofu, &aws, &together);
    workspace.run(&["plan", "-out", "saved.plan"]).exits(0);
    let findings = workspace
        .eksward(&["check", "saved.plan", "--format", "json"])
        .exits(1)
        .list("findings");
    for (number, (_, cause)) in cases.iter().enumerate() {
        let is_it = |finding: &&serde_json::Value| {
            let address = finding["address"].as_str().unwrap();
            address[address.find('.').unwrap() + 2..] == number.to_string()
                && finding["message"].as_str().unwrap().contains(cause)
        };
        assert_eq!(
            findings.iter().filter(is_it).count(),
            1,
            "{cause}: {findings:#?}"
        );
    }
}

#[test]
fn of_a_skipped_version() {
    let aws = Aws::sandbox();
    let at = |version: &str| cluster("", &format!("version = \"{version}\""));
    let cause = "is at 1.33 and cannot go to 1.35";
    let ours = Workspace::applied(Engine::OpenTofu, &aws, &at("1.33"));
    assert!(unwrapped(&ours.write(&at("1.35")).is_refused(&aws).text).contains(cause));

    let import = "import {\nto = aws_eks_cluster.main\nid = \"main\"\n}\n";
    let config = for_hashicorp(&at("1.35"))
        .replace("aws_eks_cluster.main.cluster_security_group_id", "0")
        + import;
    let theirs = Workspace::new(Engine::OpenTofu, &aws, &config);
    theirs.run(&["plan", "-out", "saved.plan"]).exits(0);
    assert!(unwrapped(&theirs.eksward(&["check", "saved.plan"]).exits(1).text).contains(cause));
}
