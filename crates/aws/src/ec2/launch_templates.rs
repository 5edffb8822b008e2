//! Reads a version of a launch template.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use model::{
    Argument, Image, KeyId, Known, LaunchTemplate, MetadataAccess, NodeLaunch, SecurityGroupId,
    TemplateInterface, TemplateSettings, Unknown, UserData,
};

use super::types::LaunchTemplateVersion;
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Result};

fn settings(data: &Xml) -> TemplateSettings {
    let inner = |block: &str, name: &str| data.child(block)?.text(name);
    let mut interfaces = data.items("networkInterfaceSet");
    let image = |id: &str| -> Known<Image> {
        (id.strip_prefix("resolve:ssm:").and_then(Image::of_name))
            .ok_or_else(|| Unknown::not_in_inputs("its image is not known to be one of AWS's"))
    };
    let user_data: &str = data.text("userData").unwrap_or_default();
    let hop_limit: Option<&str> = inner("metadataOptions", "httpPutResponseHopLimit");
    let disks = (data.items("blockDeviceMappingSet")).filter_map(|disk| disk.child("ebs"));
    TemplateSettings {
        image: (data.text("imageId")).map_or(Argument::Unset, |id| Argument::Set(image(id))),
        instance_type: data.owned("instanceType").into(),
        has_subnet: Ok(interfaces.clone().any(|own| own.text("subnetId").is_some())),
        has_instance_profile: Ok(["arn", "name"]
            .iter()
            .any(|key| inner("iamInstanceProfile", key).is_some())),
        asks_for_spot: Ok(inner("instanceMarketOptions", "marketType") == Some("spot")),
        hibernates: Ok(inner("hibernationOptions", "configured") == Some("true")),
        has_shutdown_behavior: Ok(data.text("instanceInitiatedShutdownBehavior").is_some()),
        has_security_groups_twice: Ok(data.items("securityGroupIdSet").next().is_some()
            && interfaces.any(|own| own.items("groupSet").next().is_some())),
        user_data: match BASE64_STANDARD.decode(user_data.trim()) {
            Ok(bytes) => UserData::of_bytes(&bytes),
            Err(_) => Err(Unknown::unreadable("it cannot be read")),
        },
        metadata: Ok(MetadataAccess::of(
            inner("metadataOptions", "httpEndpoint"),
            inner("metadataOptions", "httpTokens"),
            hop_limit.and_then(|limit| limit.trim().parse().ok()),
        )),
        disk_keys: (disks.filter(|disk| disk.flag("encrypted")))
            .map(|disk| Ok(disk.text("kmsKeyId").map(KeyId::parse)))
            .collect(),
    }
}

fn read_version(item: &Xml) -> Option<LaunchTemplateVersion> {
    const ASKS: &str = "associatePublicIpAddress";
    let ids = |parent: &Xml, list: &str| -> BTreeSet<SecurityGroupId> {
        parent
            .items(list)
            .map(|group| SecurityGroupId(group.own_text().trim().to_owned()))
            .collect()
    };
    // EC2 leaves out an index that the template does not set, and takes it to be zero.
    let interface = |interface: &Xml| TemplateInterface {
        device_index: interface.number("deviceIndex").unwrap_or(0),
        network_card_index: interface.number("networkCardIndex").unwrap_or(0),
        security_groups: Ok(ids(interface, "groupSet")),
    };
    let empty = Xml::default();
    let data: &Xml = item.child("launchTemplateData").unwrap_or(&empty);
    let interfaces = || data.items("networkInterfaceSet");
    let stating: Option<&Xml> = interfaces().find(|own| own.text(ASKS).is_some());
    let settings: TemplateSettings = settings(data);
    Some(LaunchTemplateVersion {
        number: item.owned("versionNumber")?,
        launch: NodeLaunch {
            asks_for_public_address: Ok(stating.map(|own| own.flag(ASKS))),
            uses_proxy: settings.sets_proxy(),
        },
        template: LaunchTemplate {
            security_groups: ids(data, "securityGroupIdSet"),
            interfaces: interfaces().map(interface).collect(),
        },
        settings,
    })
}

impl Aws {
    /// `version` is a number, `$Latest` or `$Default`. The id wins over the name.
    pub async fn find_launch_template_version(
        &self,
        id: Option<&str>,
        name: Option<&str>,
        version: &str,
    ) -> Result<Option<LaunchTemplateVersion>> {
        const ABSENT: [&str; 3] = [
            "InvalidLaunchTemplateId.NotFound",
            "InvalidLaunchTemplateId.VersionNotFound",
            "InvalidLaunchTemplateName.NotFoundException",
        ];
        let query = Query::new("DescribeLaunchTemplateVersions")
            .with_some("LaunchTemplateId", id)
            .with_some("LaunchTemplateName", name.filter(|_| id.is_none()))
            .with("LaunchTemplateVersion.1", version);
        match self
            .ec2_list(query, "launchTemplateVersionSet", read_version)
            .await
        {
            Err(error) if ABSENT.iter().any(|code| error.is(code)) => Ok(None),
            versions => Ok(versions?.pop()),
        }
    }
}
