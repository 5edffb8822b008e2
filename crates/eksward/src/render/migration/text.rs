//! The migration's decisions and notes in words.

use analysis::migration::{
    ArnHint, Caution, Decision, EntryKeeper, EntryOrigin, MappingDecision, MappingOutcome,
    Migration, MigrationNote, Obstacle, Step, Target,
};
use analysis::{AccessInputs, NoEffect};
use model::Principal;

use crate::render::access_inputs::{input_note, item_heading, why_no_effect};
use crate::render::text::{printable, wrapped};

/// What is blocked and what to do next. It goes to standard error, because the configuration is usually
/// redirected to a file.
pub fn summary(migration: &Migration) -> String {
    let mut text = String::new();
    for blocked in migration.with_outcome(MappingOutcome::Blocked) {
        text += &format!("{}\n", printable(&heading(blocked)));
        text += &wrapped(&reason(blocked), "  ", "  ");
    }
    if migration.has_unread_parts {
        text += &wrapped(
            &note(&MigrationNote::UnreadParts, migration.target),
            "blocked: ",
            "  ",
        );
    }
    let mode = migration.mode;
    let next_step: String = match (migration.target, migration.is_blocked()) {
        (Target::AccessSet, true) => {
            format!("The configuration stops at {mode} until you resolve the blocked mappings.")
        }
        (Target::AccessSet, false) => {
            "Read the configuration's comments before you apply it.".to_owned()
        }
        (Target::AwsProvider, true) => format!("Stay at {mode} until you resolve the blocked mappings."),
        (Target::AwsProvider, false) => {
            "The move takes separate applies: first the access entries, then API mode. The comments give the steps."
                .to_owned()
        }
    };
    format!("{text}{}\n{next_step}\n", tally(migration))
}

/// The way through with hashicorp/aws, as paragraphs that each follow a number or nothing. `place` says
/// where the entries go.
pub(super) fn steps(
    migration: &Migration,
    inputs: &AccessInputs,
    place: &str,
) -> Vec<(String, String)> {
    let words = |step: Step| {
        match step {
        Step::EnableEntries => {
            "Set authentication_mode = \"API_AND_CONFIG_MAP\", and apply only that. EKS makes entries for the \
             cluster's creator, its managed node groups and its Fargate profiles."
                .to_owned()
        }
        Step::MigrateAgain => {
            "Run `eksward migrate` again with --cluster NAME, or with --live beside a plan or state. It then \
             leaves out the entries that EKS has made, which hashicorp/aws would fail to create."
                .to_owned()
        }
        Step::AddEntries => format!("{place} Apply, and leave the mode as it is."),
        Step::SettleBlocked => "Resolve the blocked mappings below: create an access entry for each, or remove the mapping from aws-auth.".to_owned(),
        Step::LeaveAwsAuth => "Set authentication_mode = \"API\", and apply. That change cannot be undone.".to_owned(),
    }
    };
    let steps: Vec<Step> = migration.steps(inputs);
    if steps.is_empty() {
        return vec![(String::new(), "There is nothing to do.".to_owned())];
    }
    let lead = "hashicorp/aws changes the mode before it creates entries, so the move takes separate applies. \
                `eksward check PLAN --live` confirms each plan.";
    let numbered = (1..)
        .zip(steps)
        .map(|(number, step): (usize, Step)| (format!("{number}. "), words(step)));
    [(String::new(), lead.to_owned())]
        .into_iter()
        .chain(numbered)
        .collect()
}

pub(super) fn tally(migration: &Migration) -> String {
    let counts = [
        MappingOutcome::Converted,
        MappingOutcome::Inert,
        MappingOutcome::Shadowed,
        MappingOutcome::Blocked,
    ]
    .map(|outcome| {
        format!(
            "{} {}",
            migration.with_outcome(outcome).count(),
            outcome_name(outcome)
        )
    });
    format!("Mappings: {}.", counts.join(", "))
}

/// These names are also the values of `outcome` in the JSON.
pub(super) fn outcome_name(outcome: MappingOutcome) -> &'static str {
    match outcome {
        MappingOutcome::Converted => "converted",
        MappingOutcome::Inert => "inert",
        MappingOutcome::Shadowed => "shadowed",
        MappingOutcome::Blocked => "blocked",
    }
}

pub(super) fn heading(mapping: &MappingDecision) -> String {
    format!(
        "{}: {}",
        outcome_name(mapping.decision.outcome()),
        item_heading(&mapping.item)
    )
}

pub(super) fn reason(mapping: &MappingDecision) -> String {
    let mut sentences: Vec<String> = Vec::new();
    match &mapping.decision {
        Decision::Convert { entry, cautions } => {
            sentences.push(format!(
                "The mapping becomes an access entry of type {}.",
                entry.kind
            ));
            sentences.extend(cautions.iter().map(caution));
        }
        Decision::LeaveTo(keeper) => sentences.push(left_to(keeper)),
        Decision::Skip(why) => sentences.push(why_skipped(why)),
        Decision::Block { obstacles, .. } => sentences.extend(obstacles.iter().map(obstacle)),
    }
    sentences.extend_from_slice(&mapping.remarks);
    sentences.join(" ")
}

fn left_to(keeper: &EntryKeeper) -> String {
    match keeper {
        EntryKeeper::EksForNodes(nodes) => {
            format!("This is the role of {nodes}, so EKS creates and deletes its access entry.")
        }
        EntryKeeper::EksForCreator => {
            "This principal is the cluster's creator, so EKS creates an administrator's access \
             entry for it. That entry has neither this username nor these groups."
                .to_owned()
        }
        EntryKeeper::Resource {
            address,
            lost: None,
        } => format!(
            "The access entry {address} already grants everything that this mapping grants."
        ),
        EntryKeeper::Resource {
            address,
            lost: Some(lost),
        } => {
            format!(
                "The access entry {address} overrides this mapping, without {lost}. The entry stays as it is."
            )
        }
    }
}

fn why_skipped(why: &NoEffect) -> String {
    match why {
        NoEffect::SectionDiscarded(reason) => discarded_section(reason),
        NoEffect::OverriddenByEntry { lost: None } => {
            "An access entry exists already, and grants everything that this mapping grants."
                .to_owned()
        }
        NoEffect::OverriddenByEntry { lost: Some(lost) } => format!(
            "An access entry exists already and overrides this mapping, without {lost}. The entry stays as it is."
        ),
        other => why_no_effect(other),
    }
}

fn discarded_section(reason: &str) -> String {
    format!("{reason} The section grants nothing now. Fix the section and run again, or remove it.")
}

fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::SectionDiscarded(reason) => discarded_section(reason),
        Obstacle::Slip => {
            "The mapping seems to have a wrong key or wrong indentation, so it may not grant what \
             was meant. Fix the mapping and run again, or remove it."
                .to_owned()
        }
        Obstacle::PlannedEntryGivesLess { address, lost } => format!(
            "The plan creates {address}, which would override this mapping without {lost}. Add what is missing to that access entry."
        ),
        Obstacle::WholeAccount => {
            "mapAccounts lets any principal of this account sign in under its own ARN, with no \
             mapped Kubernetes group. Access entries have no equivalent. Add a mapping for each \
             principal that is in use, then remove the account."
                .to_owned()
        }
        Obstacle::Contested { rival } => format!(
            "{rival} has the same ARN with different capitalization, and grants something else. \
             Either mapping may match on any request. Remove one of the two."
        ),
        Obstacle::EntryLacksAdminPolicy => {
            "An access entry overrides this mapping and lacks only the admin policy, as if an \
             apply had stopped halfway. Add the policy to the entry, or remove the mapping."
                .to_owned()
        }
        Obstacle::PartitionUnknown => {
            "Whether this mapping works depends on the cluster's partition. Give --region.".to_owned()
        }
        Obstacle::ServiceLinkedRole => {
            "This is a service-linked role, and only its own AWS service can create its access \
             entry. Set the service up for access entries first, or remove the mapping if the \
             service is no longer used."
                .to_owned()
        }
        Obstacle::RefusedByEks(problem) => problem.clone(),
        Obstacle::UsernameMustChange => {
            "RBAC bindings to the old name will stop matching.".to_owned()
        }
        Obstacle::Arn(hint) => arn_hint(hint),
        Obstacle::UsernameTemplate(name) => format!(
            "The username {name:?} has a template other than the session name, and access entries \
             are known to fill in only the session name. Choose a username without that template."
        ),
        Obstacle::GroupTemplate(group) => format!(
            "The Kubernetes group {group:?} has a template, and access entries are not known to \
             fill in templates in groups. Bind a group with a fixed name."
        ),
        Obstacle::NodeRoleInOtherAccount => {
            "A node's access entry needs a role in the cluster's own account. Move the nodes to such a role."
                .to_owned()
        }
        Obstacle::LosesGroups { kind, lost } => format!(
            "An access entry of type {kind} takes no Kubernetes groups, so the role would lose \
             {lost}. Bind what the nodes need to system:nodes, or use a separate role for \
             whatever else needs those groups."
        ),
    }
}

fn caution(caution: &Caution) -> String {
    match caution {
        Caution::NoUsername { is_admin } => format!(
            "The mapping has no username, so EKS will generate one. eksward cannot tell whether \
             such a mapping works today, so confirm that this principal should be {}.",
            if *is_admin {
                "an administrator"
            } else {
                "allowed to sign in"
            }
        ),
        Caution::RootUser => {
            "The mapping matches only the root user, not the whole account.".to_owned()
        }
        Caution::HybridNodes => {
            "Confirm that these are hybrid nodes; a Fargate role needs FARGATE_LINUX.".to_owned()
        }
        Caution::Arn(hint) => arn_hint(hint),
    }
}

fn arn_hint(hint: &ArnHint) -> String {
    match hint {
        ArnHint::PathNotRead(obstacle) => {
            format!("eksward could not get the path from IAM, because {obstacle}.")
        }
        ArnHint::OtherMappingHasPath(role) => {
            format!("Another mapping suggests that the role's real ARN is {role}.")
        }
        ArnHint::OtherMappingSpells(name) => {
            format!("Another mapping spells the name {name}; confirm the spelling in IAM.")
        }
    }
}

pub(super) fn origin(origin: EntryOrigin) -> String {
    match origin {
        EntryOrigin::Mapping(place) => place.to_string(),
        EntryOrigin::MappingOfCreator(place) => format!("{place}, and the cluster's creator"),
        EntryOrigin::Creator => "The cluster's creator".to_owned(),
        EntryOrigin::Existing => "Exists already".to_owned(),
        EntryOrigin::ExistingPerhapsCreator => {
            "Exists already, perhaps as the entry of the cluster's creator".to_owned()
        }
    }
}

pub(super) fn note(note: &MigrationNote, target: Target) -> String {
    match note {
        MigrationNote::Input(note) => input_note(note),
        MigrationNote::CreatorNotDeclared(creator) => format!(
            "The creator {creator} is not declared, because you need to resolve its aws-auth \
             mapping or its ARN first. EKS creates an administrator's access entry for the \
             creator, which overrides any mapping."
        ),
        MigrationNote::DeadEntry {
            principal,
            is_replaced,
        } => format!(
            "The access entry of {principal} grants nothing, because the IAM role or user was \
             deleted or recreated. {}.",
            if *is_replaced {
                "Its aws-auth mapping becomes a new entry"
            } else {
                "The entry is not declared"
            }
        ),
        MigrationNote::DeadEntryInTheWay(principal) => format!(
            "{principal} was recreated, so its old access entry grants nothing. Delete the old \
             entry with `aws eks delete-access-entry` before you add the new entry."
        ),
        MigrationNote::RemoveAbsentPrincipals => {
            "Some mappings name principals that do not exist in IAM. Remove those mappings from \
             aws-auth before the last step, or `check` reports them as a lock-out."
                .to_owned()
        }
        MigrationNote::UnreadParts => {
            "The authenticator ignores a part of the ConfigMap, which may hold mappings that you \
             need. Fix that part and run again, or remove it."
                .to_owned()
        }
        MigrationNote::ExistingEntriesAdopted => {
            "This configuration adopts the entries marked as existing. Remove any entry that \
             another configuration manages, or pass that configuration's state with --live."
                .to_owned()
        }
        MigrationNote::ExistingEntriesLeft(principals) => {
            let arns: Vec<&str> = principals.iter().map(Principal::arn).collect();
            format!(
                "These access entries are not declared, and stay as they are: {}.",
                arns.join(", ")
            )
        }
        MigrationNote::CreatorMayBeDemoted => {
            "If one of the entries without administrator access is for the cluster's creator, the \
             apply stops and asks you to accept that loss."
                .to_owned()
        }
        MigrationNote::NoAdministrator => "No entry here is an administrator.".to_owned(),
        MigrationNote::EntriesNotRead => {
            "This output assumes that the cluster has no access entries yet. If an entry overrides \
             an aws-auth mapping today, the principal would get that mapping's access back. Give \
             --cluster NAME to compare."
                .to_owned()
        }
        MigrationNote::RolePathsNotRead => {
            "aws-auth omits a role's path, but an access entry needs the full ARN. Add any paths, \
             or give --cluster NAME to get them from IAM."
                .to_owned()
        }
        MigrationNote::EksCreatesNodeEntries => format!(
            "EKS itself creates the access entries of managed node groups and Fargate profiles, \
             and eksward cannot tell which roles those use. Remove their entries, or give \
             --cluster NAME or the cluster's state. {}",
            match target {
                Target::AccessSet =>
                    "If such an entry stays declared, the apply fails after its role is replaced.",
                Target::AwsProvider => "hashicorp/aws fails to create an entry that exists.",
            }
        ),
        MigrationNote::MastersBecomesPolicy => {
            "system:masters becomes AmazonEKSClusterAdminPolicy. A webhook or policy that tests \
             for system:masters by name will no longer match."
                .to_owned()
        }
    }
}
