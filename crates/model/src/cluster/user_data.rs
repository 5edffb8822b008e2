//! What the user data of nodes says of how they start. The text may hold secrets, and is not kept.

use crate::{ClusterName, Known, PartialText, Unknown};

/// What nodeadm needs under `spec.cluster`.
const CLUSTER_FIELDS: [&str; 4] = ["name", "apiServerEndpoint", "certificateAuthority", "cidr"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserData {
    pub is_empty: Known<bool>,
    pub format: Known<UserDataFormat>,
    pub sets_proxy: Known<bool>,
    /// Whether it runs Amazon Linux 2's `/etc/eks/bootstrap.sh`.
    pub calls_bootstrap_script: Known<bool>,
    /// Whether it runs nodeadm itself, which may then get its settings from anywhere.
    pub runs_nodeadm: Known<bool>,
    pub has_node_config: Known<bool>,
    /// The fields of `spec.cluster` that no `NodeConfig` in it sets.
    pub missing_cluster_fields: Known<Vec<&'static str>>,
    /// The cluster that its `NodeConfig` names. It is never shown, since it is part of the text.
    pub cluster: Option<ClusterName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserDataFormat {
    Empty,
    MimeMultipart,
    /// A shell script or a `#cloud-config`.
    Script,
    /// Bottlerocket's settings.
    Toml,
    Other,
}

impl UserData {
    /// Takes the bytes that base64 encodes.
    pub fn of_bytes(bytes: &[u8]) -> Known<Self> {
        const GZIP_SIGNATURE: &[u8] = &[0x1f, 0x8b];
        if bytes.starts_with(GZIP_SIGNATURE) {
            return Err(Unknown::unreadable("the user data is compressed"));
        }
        let text = PartialText::from(&*String::from_utf8_lossy(bytes));
        Ok(Self::of_text(&text, None))
    }

    /// `hidden` says why the gaps in the text may hold further lines. With None, each is one value,
    /// such as the cluster's endpoint.
    pub fn of_text(text: &PartialText, hidden: Option<&Unknown>) -> Self {
        const PROXY_SETTINGS: [&str; 4] =
            ["http_proxy", "https_proxy", "http-proxy", "https-proxy"];
        let is_whole: Known<()> = hidden.map_or(Ok(()), |unknown| Err(unknown.clone()));
        let lower_case: PartialText = text.to_lowercase();
        let has = |choices: &[&str]| -> Known<bool> {
            if (choices.iter()).any(|choice| lower_case.is_known_to_contain(choice)) {
                return Ok(true);
            }
            is_whole.clone().map(|()| false)
        };
        let start: &str = text.start().trim_start();
        let format: Known<UserDataFormat> =
            if start.starts_with("#!") || start.starts_with("#cloud-config") {
                Ok(UserDataFormat::Script)
            } else if start.starts_with("[settings") {
                Ok(UserDataFormat::Toml)
            } else {
                has(&["multipart/"]).map(|is_multipart| match text.whole() {
                    _ if is_multipart => UserDataFormat::MimeMultipart,
                    Ok(_) if start.is_empty() => UserDataFormat::Empty,
                    _ => UserDataFormat::Other,
                })
            };
        let missing: Vec<&'static str> = (CLUSTER_FIELDS.into_iter())
            .filter(|field| !(text.known_parts().iter()).any(|part| has_key(part, field)))
            .collect();
        Self {
            is_empty: match text.known_parts().iter().all(|part| part.trim().is_empty()) {
                true => text.whole().map(|_| true),
                false => Ok(false),
            },
            format,
            sets_proxy: has(&PROXY_SETTINGS),
            calls_bootstrap_script: has(&["/etc/eks/bootstrap.sh"]),
            runs_nodeadm: has(&["nodeadm init", "nodeadm.d"]),
            has_node_config: has(&["node.eks.aws/v1"]),
            missing_cluster_fields: if missing.is_empty() {
                Ok(missing)
            } else {
                is_whole.clone().map(|()| missing)
            },
            cluster: named_cluster(text),
        }
    }
}

/// Whether YAML or JSON has this key, quoted or not.
fn has_key(text: &str, key: &str) -> bool {
    text.match_indices(key).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + key.len()..]);
        !before.ends_with(|letter: char| letter.is_alphanumeric() || "-_".contains(letter))
            && after.trim_start_matches(['"', '\'', ' ']).starts_with(':')
    })
}

/// Reads only YAML's block style, which is how people and `yamlencode` write a `NodeConfig`.
fn named_cluster(text: &PartialText) -> Option<ClusterName> {
    fn unquoted(text: &str) -> &str {
        text.trim().trim_matches(['"', '\''])
    }
    fn indent(line: &str) -> usize {
        line.len() - line.trim_start().len()
    }
    // No cluster's name has a question mark, so a name with a gap in it is passed over below.
    let joined: String = text.known_parts().join("?");
    if !joined.contains("NodeConfig") {
        return None;
    }
    let mut lines = joined.lines().filter(|line| !line.trim().is_empty());
    let header: &str =
        lines.find(|line| line.trim().strip_suffix(':').map(unquoted) == Some("cluster"))?;
    let mut fields = lines
        .take_while(|line| indent(line) > indent(header))
        .peekable();
    let depth: usize = indent(fields.peek()?);
    let (_, name) = (fields.filter(|line| indent(line) == depth))
        .filter_map(|line| line.split_once(':'))
        .find(|(key, _)| unquoted(key) == "name")?;
    let name: &str = unquoted(name);
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    (!name.is_empty() && name.chars().all(is_plain)).then(|| ClusterName::sensitive(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n";

    #[test]
    fn a_gap_hides_fields_only_if_it_may_hold_lines() {
        let later = Unknown::unreadable("later");
        let text = PartialText::from(START)
            .then("    apiServerEndpoint: ")
            .then_unknown(later.clone())
            .then("\n    \"name\": \"prod\"\n  hostname: x\n");
        let read = UserData::of_text(&text, None);
        let missing = vec!["certificateAuthority", "cidr"];
        assert_eq!(read.missing_cluster_fields, Ok(missing));
        assert_eq!(read.cluster, Some(ClusterName::new("prod")));
        assert_eq!(read.sets_proxy, Ok(false));

        let read = UserData::of_text(&text, Some(&later));
        assert_eq!(read.missing_cluster_fields, Err(later.clone()));
        assert_eq!(read.sets_proxy, Err(later));
        assert_eq!(read.has_node_config, Ok(true));
    }

    #[test]
    fn a_name_that_a_script_or_the_apply_fills_in_is_not_read() {
        let gap = PartialText::from(START)
            .then("    name: prod-")
            .then_unknown(Unknown::unreadable("later"));
        let variable = PartialText::from(START).then("    name: $CLUSTER");
        let of_another_block = PartialText::from(START).then("    cidr: x\n  other:\n    name: a");
        for text in [gap, variable, of_another_block] {
            assert_eq!(UserData::of_text(&text, None).cluster, None, "{text:?}");
        }
    }
}
