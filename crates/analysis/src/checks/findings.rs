//! What a check is, and where it puts its conclusions.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use model::{Assumption, Known, Unknown};

use super::context::Context;
use crate::finding::evidence::{Evidence, at_most};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::record::{Finding, Undetermined};
use crate::finding::subject::Subject;

/// An undetermined item gives at most this many reasons.
const MAX_REASONS: usize = 6;

pub struct Check {
    pub id: FindingId,
    pub run: fn(&Context<'_>, &mut Findings),
}

/// The conclusions of one check.
pub struct Findings {
    id: FindingId,
    found: Vec<Finding>,
    undetermined: BTreeMap<(String, BTreeSet<Evidence>), Subject>,
    assumptions: BTreeSet<Assumption>,
}

impl Findings {
    pub fn new(id: FindingId) -> Self {
        Self {
            id,
            found: Vec::new(),
            undetermined: BTreeMap::new(),
            assumptions: BTreeSet::new(),
        }
    }

    /// Adds a finding with the check's highest severity.
    pub fn add(&mut self, subject: Subject, message: impl Into<String>, fix: Fix) -> &mut Finding {
        self.found.push_mut(Finding {
            id: self.id,
            severity: self.id.highest_severity,
            subject,
            argument: None,
            message: message.into(),
            evidence: Vec::new(),
            fix,
            has_namesake: false,
        })
    }

    /// `question` follows "eksward cannot tell whether". The same question that is open for the
    /// same reasons is reported once, for all of its subjects.
    pub fn add_undetermined(
        &mut self,
        subject: Subject,
        question: impl Into<String>,
        lacking: impl IntoIterator<Item = Evidence>,
    ) {
        match self
            .undetermined
            .entry((question.into(), lacking.into_iter().collect()))
        {
            Entry::Occupied(mut same) => same.get_mut().merge(subject),
            Entry::Vacant(first) => {
                first.insert(subject);
            }
        }
    }

    /// Gives a value if it is known. If an input holds it but cannot tell it, `question` is reported
    /// as undetermined. What no input holds is not examined, which the report's coverage says.
    pub fn known<'v, T>(
        &mut self,
        value: &'v Known<T>,
        subject: &Subject,
        question: &str,
    ) -> Option<&'v T> {
        if let Err(unknown) = value {
            self.add_unknown(unknown, subject, question);
        }
        value.as_ref().ok()
    }

    /// Does what [`Self::known`] does with a value that is not known.
    pub fn add_unknown(&mut self, unknown: &Unknown, subject: &Subject, question: &str) {
        if !unknown.is_missing_from_input() {
            self.add_undetermined(
                subject.clone(),
                question,
                [Evidence::Unknown(unknown.clone())],
            );
        }
    }

    pub fn can_be_errors(&self) -> bool {
        self.id.highest_severity == Severity::Error
    }

    pub fn assume(&mut self, assumption: Assumption) {
        self.assumptions.insert(assumption);
    }

    /// Ordered by address, so that the order of a plan's resources does not show.
    pub fn into_sorted(mut self) -> (Vec<Finding>, Vec<Undetermined>, BTreeSet<Assumption>) {
        self.found.sort_by(|one, other| {
            (&one.subject.provenance, &one.message, &one.evidence).cmp(&(
                &other.subject.provenance,
                &other.message,
                &other.evidence,
            ))
        });
        self.found.dedup();
        let item = |((question, lacking), subject)| Undetermined {
            id: self.id,
            subject,
            question,
            evidence: at_most(MAX_REASONS, lacking),
        };
        let mut undetermined: Vec<Undetermined> = self.undetermined.into_iter().map(item).collect();
        undetermined.sort_by(|one, other| one.subject.provenance.cmp(&other.subject.provenance));
        (self.found, undetermined, self.assumptions)
    }
}
