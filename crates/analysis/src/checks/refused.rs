//! Reports what the rules in `refusals` find.

use super::findings::Findings;
use crate::finding::fix::Fix;
use crate::finding::subject::Subject;
use crate::refusals::{Basis, Refusals};

impl Findings {
    /// `question` follows "eksward cannot tell whether".
    pub fn add_refusals(&mut self, subject: &Subject, refusals: Refusals, question: &str) {
        for refusal in refusals.found {
            self.add(subject.clone(), refusal.cause, Fix::advice(refusal.advice))
                .caused_by(refusal.argument)
                .only_warns_if(refusal.basis != Basis::Documented);
        }
        for unknown in refusals.unknown {
            self.add_unknown(&unknown, subject, question);
        }
    }
}
