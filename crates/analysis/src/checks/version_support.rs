//! `version-support`: a version in or past extended support. That depends on the date, so it is never an error.

use jiff::civil::{Date, date};

use super::context::Context;
use super::findings::{Check, Findings};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::refusals::versions::FIRST_VERSION;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "version-support",
        highest_severity: Severity::Warning,
        meaning: "The Kubernetes version is in or past extended support.",
    },
    run,
};

const QUESTION: &str = "the Kubernetes version is in standard support";

/// Each minor version, with the days on which its standard and its extended support end, from the
/// EKS user guide. Every earlier version is past both, and a later one is taken to be supported.
const CALENDAR: [(u32, Date, Date); 6] = [
    (31, date(2025, 11, 26), date(2026, 11, 26)),
    (32, date(2026, 3, 23), date(2027, 3, 23)),
    (33, date(2026, 7, 29), date(2027, 7, 29)),
    (34, date(2026, 12, 2), date(2027, 12, 2)),
    (35, date(2027, 3, 27), date(2028, 3, 27)),
    (36, date(2027, 8, 2), date(2028, 8, 2)),
];

fn run(context: &Context<'_>, findings: &mut Findings) {
    let Some(today) = context.settings.today else {
        return;
    };
    for own in (context.clusters.iter()).filter(|own| !own.cluster.is_managed_elsewhere()) {
        let subject = own.subject();
        let Some(&minor) = findings.known(&own.cluster.minor_version, &subject, QUESTION) else {
            continue;
        };
        let state: String = match CALENDAR.iter().find(|(version, ..)| *version == minor) {
            Some((_, standard, _)) if today < *standard => continue,
            Some((_, standard, extended)) if today < *extended => format!(
                "left standard support on {standard}. EKS charges more for this version until {extended}, and then upgrades the cluster automatically"
            ),
            None if minor < FIRST_VERSION || minor > CALENDAR[0].0 => continue,
            _ => "is past extended support. EKS creates no new cluster with this version, and upgrades existing clusters automatically".to_owned(),
        };
        let oldest: Option<u32> = (CALENDAR.iter())
            .find(|(_, standard, _)| today < *standard)
            .map(|(version, ..)| *version);
        let advice: String = match oldest {
            Some(oldest) => format!("Move to 1.{oldest} or later. Upgrade an existing cluster one minor version at a time."),
            None => "Move to a version in standard support. Upgrade an existing cluster one minor version at a time.".to_owned(),
        };
        findings
            .add(
                subject,
                format!("Kubernetes 1.{minor} {state}."),
                Fix::advice(advice),
            )
            .caused_by("version");
    }
}
