//! A fix as sentences.

use crate::finding::fix::{Edit, Fix, MAX_RULES_SHOWN, Paste};
use crate::words::listed;

impl Fix {
    /// What to do, in whole sentences that lead to the code if there is any.
    pub fn sentences(&self) -> String {
        match &self.paste {
            Some(Paste { instruction, .. }) => self.after_advice(instruction),
            None => self.without_code(),
        }
    }

    /// All of the remedy in sentences, for a format that cannot show code.
    pub fn without_code(&self) -> String {
        self.after_advice(&self.edit.as_ref().map(in_words).unwrap_or_default())
    }

    fn after_advice(&self, sentences: &str) -> String {
        format!("{} {sentences}", self.advice).trim().to_owned()
    }

    pub fn is_command(&self) -> bool {
        matches!(self.edit, Some(Edit::RunMigrate { .. }))
    }

    /// Configuration to paste, or a command to run.
    pub fn code(&self) -> Option<&str> {
        self.paste.as_ref()?.code.as_deref()
    }

    /// The sentences, followed by a blank line and the code if there is any.
    pub fn remedy(&self) -> String {
        match self.code() {
            Some(code) => format!("{}\n\n{code}", self.sentences()),
            None => self.sentences(),
        }
    }
}

/// For where no valid text can be written.
fn in_words(edit: &Edit) -> String {
    match edit {
        Edit::AddRules(rules) => {
            let shown = rules.iter().take(MAX_RULES_SHOWN);
            let mut sentences: Vec<String> =
                shown.map(|new| format!("Allow {}.", new.rule)).collect();
            if rules.len() > MAX_RULES_SHOWN {
                sentences.push(format!(
                    "Those are the first {MAX_RULES_SHOWN} of {} rules. Giving all nodes one security group in common would need fewer.",
                    rules.len()
                ));
            }
            sentences.join(" ")
        }
        Edit::Set { resource, settings } => {
            let each = settings
                .iter()
                .map(|setting| format!("{} to {}", setting.path, setting.value));
            format!("For {resource}, set {}.", listed(each, usize::MAX))
        }
        Edit::AddTag {
            resource,
            key,
            value,
        } => format!("Give {resource} the tag {key} with the value {value}."),
        Edit::AddAccessEntry { principal, .. } => {
            format!(
                "Declare an access entry for {principal}, and make the association depend on it."
            )
        }
        Edit::AddAdministrator { principal, .. } => format!(
            "Give {} an access entry with AmazonEKSClusterAdminPolicy on the whole cluster.",
            principal
                .as_ref()
                .map_or("your own role".to_owned(), ToString::to_string)
        ),
        Edit::AddCni { .. } => "Its name is vpc-cni.".to_owned(),
        Edit::CreateCniBeforeCompute => "Take the nodes out of the add-on's depends_on.".to_owned(),
        Edit::SelectKubeSystem { profile } => {
            format!("Give {profile} a selector for the namespace kube-system.")
        }
        Edit::RunMigrate { .. } => "`eksward migrate` prints the access entries.".to_owned(),
    }
}
