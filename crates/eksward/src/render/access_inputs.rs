//! The wording that `access` and `migrate` share.

use analysis::{Absence, AwsAuthItem, InputNote, NoEffect};

pub fn input_note(note: &InputNote) -> String {
    match note {
        InputNote::NoMappings => "aws-auth has no mappings.".to_owned(),
        InputNote::ApiMode => "The cluster is in API mode, so aws-auth has no effect.".to_owned(),
        InputNote::OtherServer { server, endpoint } => format!(
            "The kubeconfig leads to {server}, but the cluster's endpoint is {}. \
             Make sure that both lead to the same cluster.",
            endpoint.as_deref().unwrap_or("not known")
        ),
        InputNote::PartitionOfNodes(partition) => format!(
            "The nodes' role shows that the cluster is in partition {partition}. Give --region to override that."
        ),
        InputNote::PartitionUnknown => {
            "The aws-auth mappings name several partitions, and only principals in the cluster's \
             partition can sign in. Give --region."
                .to_owned()
        }
        InputNote::CreatorUnknown => {
            "The cluster's creator is an administrator too, but is not listed in aws-auth. AWS \
             names the creator only once access entries are on, when EKS creates an entry for \
             that principal. If you know the creator, give --creator ARN."
                .to_owned()
        }
        InputNote::CreatorAbsent { creator, absence } => {
            format!("The creator {creator} is left out. {}", why_absent(absence))
        }
        InputNote::CreatorHasNoEntry(creator) => format!(
            "Access entries are on, and the cluster's creator {creator} has no entry. Having \
             created the cluster therefore gives that principal no access."
        ),
        InputNote::Remark(remark) => remark.clone(),
    }
}

fn why_absent(absence: &Absence) -> String {
    match absence {
        Absence::NotInIam { name } => {
            format!("IAM has no {name}, so nobody can sign in with this ARN.")
        }
        Absence::OtherPath { actual_arn } => {
            format!("An IAM user's ARN must include its path, and this user's ARN is {actual_arn}.")
        }
    }
}

pub fn why_no_effect(why: &NoEffect) -> String {
    match why {
        NoEffect::ApiMode => "The cluster is in API mode.".to_owned(),
        NoEffect::SectionDiscarded(reason) | NoEffect::MatchesNobody(reason) => reason.clone(),
        NoEffect::ShadowedBy(other) => {
            format!("{other} takes effect instead, and the two mappings are not merged.")
        }
        NoEffect::OverriddenByEntry { lost: None } => {
            "The principal's access entry overrides this mapping, and grants as much.".to_owned()
        }
        NoEffect::OverriddenByEntry { lost: Some(lost) } => {
            format!("The principal's access entry overrides this mapping, without {lost}.")
        }
        NoEffect::PrincipalAbsent(absence) => why_absent(absence),
    }
}

/// Such as `mapRoles[0] (line 4) arn:aws:iam::111122223333:role/ops`.
pub fn item_heading(item: &AwsAuthItem) -> String {
    let index: String = item
        .index
        .map(|index| format!("[{index}]"))
        .unwrap_or_default();
    let place = format!("{}{index} (line {})", item.section, item.line);
    match &item.subject {
        Some(subject) => format!("{place} {subject}"),
        None => place,
    }
}
