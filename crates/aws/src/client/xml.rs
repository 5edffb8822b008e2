//! The XML in which EC2 and IAM reply.
//!
//! A refresh waits while thousands of elements are read. So the tree is built straight from the parser's
//! events, and short names and values take no allocation.

use model::Tags;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use smol_str::SmolStr;

/// AWS's replies nest about ten deep. Dropping a far deeper tree would overflow the stack.
const MAX_DEPTH: usize = 64;

/// An element of a reply.
#[derive(Clone, Debug, Default)]
pub(crate) struct Xml {
    name: SmolStr,
    /// Empty if the element has children.
    text: SmolStr,
    children: Vec<Xml>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum XmlError {
    #[error("it is not valid XML: {0}")]
    Invalid(#[from] quick_xml::Error),
    #[error("it is not one whole XML document")]
    NotOneDocument,
    #[error("its elements nest more than {MAX_DEPTH} deep")]
    TooDeep,
}

impl Xml {
    pub fn parse(document: &str) -> Result<Self, XmlError> {
        let mut reader = Reader::from_str(document);
        reader.config_mut().expand_empty_elements = true;
        // Elements that have ended, until their parent ends.
        let mut ended: Vec<Xml> = Vec::new();
        // For each open element, the index in `ended` of its first child.
        let mut open: Vec<usize> = Vec::new();
        let mut text = String::new();
        loop {
            match reader.read_event()? {
                Event::Start(_) if open.len() == MAX_DEPTH => return Err(XmlError::TooDeep),
                Event::Start(_) => {
                    open.push(ended.len());
                    text.clear();
                }
                Event::Text(part) => text += &part.xml10_content(),
                Event::CData(part) => text += &part.xml10_content(),
                Event::GeneralRef(name) => {
                    text += &unescape(&format!("&{};", &*name)).map_err(quick_xml::Error::from)?;
                }
                Event::End(tag) => {
                    let first_child: usize = open.pop().ok_or(XmlError::NotOneDocument)?;
                    let children: Vec<Xml> = ended.drain(first_child..).collect();
                    ended.push(Self {
                        name: SmolStr::new(tag.local_name()),
                        text: SmolStr::new(if children.is_empty() { &text } else { "" }),
                        children,
                    });
                }
                Event::Eof => break,
                _ => {}
            }
        }
        // A reply that was cut short must not read as a shorter list.
        match <[Xml; 1]>::try_from(ended) {
            Ok([root]) if open.is_empty() => Ok(root),
            _ => Err(XmlError::NotOneDocument),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn child(&self, name: &str) -> Option<&Xml> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The text of a child, unless it is missing or empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.child(name)
            .map(Self::own_text)
            .filter(|text| !text.is_empty())
    }

    pub fn own_text(&self) -> &str {
        &self.text
    }

    pub fn owned(&self, name: &str) -> Option<String> {
        self.text(name).map(str::to_owned)
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.trim().parse().ok()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.text(name)
            .is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
    }

    pub fn items(&self, list: &str) -> std::slice::Iter<'_, Xml> {
        self.child(list)
            .map_or(&[][..], |list| &list.children)
            .iter()
    }

    pub fn tags(&self) -> Tags {
        self.items("tagSet")
            .filter_map(|tag| Some((tag.owned("key")?, tag.owned("value").unwrap_or_default())))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<ec2:Reply xmlns:ec2="http://ec2.amazonaws.com/doc/2016-11-15/">
    <!-- a comment -->
    <nextToken/>
    <tagSet>
        <item><key>R&amp;D &lt;&#233;&#x1F600;&gt;</key><value> spaces stay </value></item>
        <item><key><![CDATA[a<b]]> and c</key><value></value></item>
    </tagSet>
    <isEgress> true </isEgress>
</ec2:Reply>"#;

    #[test]
    fn text_is_read_exactly_and_the_space_between_elements_is_not_text() {
        let reply = Xml::parse(REPLY).unwrap();
        assert_eq!(reply.name(), "Reply");
        let tags = [("R&D <é😀>", " spaces stay "), ("a<b and c", "")];
        assert_eq!(
            reply.tags(),
            tags.map(|(key, value)| (key.into(), value.into())).into()
        );
        assert!(reply.flag("isEgress"));
        assert!(reply.child("nextToken").is_some());
        assert_eq!(reply.text("nextToken"), None);
        assert_eq!(reply.text("tagSet"), None);
    }

    #[test]
    fn a_reply_that_is_cut_short_anywhere_is_an_error() {
        for length in 0..REPLY.len() {
            assert!(Xml::parse(&REPLY[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn other_text_is_an_error() {
        for text in [
            "Service Unavailable",
            "<a></b>",
            "</a>",
            "<a/><a/>",
            "<a/><b>",
            "<a>&nbsp;</a>",
            "<a>R&D</a>",
        ] {
            assert!(Xml::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        let nested = |depth| Xml::parse(&("<a>".repeat(depth) + &"</a>".repeat(depth)));
        assert!(nested(MAX_DEPTH).is_ok());
        assert!(matches!(nested(1_000_000), Err(XmlError::TooDeep)));
    }
}
