//! Fits a report to the user's own code: where each finding points, and what can be pasted there.

use model::Provenance;
use terraform::Sources;

use crate::finding::paste::Writer;
use crate::finding::record::Finding;
use crate::report::Report;

impl Report {
    /// This comes after suppression, which may move a finding to another resource. Without it, findings
    /// point at whole blocks and their remedies are in words.
    pub fn point_into(&mut self, sources: &Sources) {
        let mut writer = Writer::new(sources);
        for finding in &mut self.findings {
            finding.fix.paste = writer.write(finding);
            let (resource, path): (Provenance, Vec<&str>) = finding.cause();
            if let Some(span) = sources.locate(&resource, &path) {
                finding.subject.provenance.location = Some(span);
            }
        }
        for item in &mut self.undetermined {
            item.subject.provenance.location = sources.locate(&item.subject.provenance, &[]);
        }
    }
}

impl Finding {
    /// The resource and its argument that the finding is shown at. The one that the remedy changes comes first.
    fn cause(&self) -> (Provenance, Vec<&str>) {
        let own: &Provenance = &self.subject.provenance;
        let (resource, path) = match self
            .fix
            .edit
            .as_ref()
            .and_then(|edit| edit.changed_argument())
        {
            Some((address, path)) if address != own.address => {
                (Provenance::new(own.input, address), Some(path))
            }
            Some((_, path)) => (own.clone(), Some(path)),
            None => (own.clone(), self.argument.as_deref()),
        };
        // The source has one block where the plan has `vpc_config[0]`.
        let names = path.into_iter().flat_map(|path| path.split('.'));
        (
            resource,
            names.filter_map(|name| name.split('[').next()).collect(),
        )
    }
}
