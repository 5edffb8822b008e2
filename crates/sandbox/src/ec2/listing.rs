//! Selection by id, filters and paging, which every Describe call shares.

use std::ops::RangeInclusive;

use super::not_found;
use crate::error::{ApiError, Result};
use crate::query::{Params, invalid};
use crate::xml::Xml;

const MAX_FILTER_VALUES: usize = 200;
pub const USUAL_PAGE_SIZES: RangeInclusive<i64> = 5..=1000;

/// How one Describe call lists its items.
pub struct Listing {
    /// The element that holds the items.
    pub set: &'static str,
    /// The parameter that selects by id, and the element that holds an item's id.
    pub ids: Option<(&'static str, &'static str)>,
    /// Each filter's name, and the path in an item that it tests. `tag:KEY` works on every item with tags.
    pub filters: &'static [(&'static str, &'static str)],
    pub page_sizes: RangeInclusive<i64>,
}

impl Listing {
    pub fn answer(&self, items: impl IntoIterator<Item = Xml>, params: &Params, page_size: usize) -> Result<Xml> {
        let mut items: Vec<Xml> = items.into_iter().collect();
        self.select_ids(&mut items, params)?;
        self.filter(&mut items, params)?;

        let limit = match params.number("MaxResults")? {
            None => usize::MAX,
            Some(asked) if self.page_sizes.contains(&asked) => page_size.min(asked as usize),
            Some(asked) => {
                let (least, most) = (self.page_sizes.start(), self.page_sizes.end());
                return Err(invalid(format!(
                    "Value ( {asked} ) for parameter maxResults is invalid. Expecting a value from {least} to {most}."
                )));
            }
        };
        let start = match params.text("NextToken") {
            None => 0,
            Some(token) => token
                .strip_prefix("page-")
                .and_then(|offset| offset.parse::<usize>().ok())
                .ok_or_else(|| ApiError::new("InvalidPaginationToken", format!("The token '{token}' is invalid")))?,
        };
        let end = start.saturating_add(limit);
        let next_token = (end < items.len()).then(|| format!("page-{end}"));
        Ok(Xml::item().list(self.set, items.into_iter().skip(start).take(limit)).optional("nextToken", next_token))
    }

    fn select_ids(&self, items: &mut Vec<Xml>, params: &Params) -> Result<()> {
        let Some((parameter, element)) = self.ids else { return Ok(()) };
        let ids = params.texts(parameter);
        if ids.is_empty() {
            return Ok(());
        }
        // User report, for other Describe calls; assumed for these.
        if params.text("MaxResults").is_some() {
            let message = format!("The parameter {parameter} cannot be used with the parameter maxResults");
            return Err(ApiError::new("InvalidParameterCombination", message));
        }
        items.retain(|item| item.text(element).is_some_and(|id| ids.contains(&id)));
        match ids.iter().find(|id| !items.iter().any(|item| item.text(element) == Some(id))) {
            Some(id) => Err(not_found(id)),
            None => Ok(()),
        }
    }

    /// Filters are ANDed and their values ORed, all case-sensitive (API model).
    fn filter(&self, items: &mut Vec<Xml>, params: &Params) -> Result<()> {
        let filters = params.list("Filter");
        if filters.iter().map(|filter| filter.list("Value").len()).sum::<usize>() > MAX_FILTER_VALUES {
            let message =
                format!("The maximum number of filter values specified on a single call is {MAX_FILTER_VALUES}");
            return Err(ApiError::new("FilterLimitExceeded", message));
        }
        for filter in filters {
            let name = filter.text("Name").unwrap_or_default();
            let patterns = filter.texts("Value");
            let accepts = |value: &str| patterns.iter().any(|pattern| wildcard_match(pattern, value));
            if let Some(key) = name.strip_prefix("tag:") {
                items.retain(|item| {
                    // DescribeTags lists bare tags, so there the item itself is the tag.
                    let mut tags = item.all("tagSet/item").into_iter().chain([item]);
                    tags.any(|tag| tag.text("key") == Some(key) && accepts(tag.text("value").unwrap_or_default()))
                });
            } else if let Some((_, path)) = self.filters.iter().find(|(known, _)| *known == name) {
                items.retain(|item| item.texts(path).into_iter().any(accepts));
            } else {
                return Err(invalid(format!("The filter '{name}' is invalid")));
            }
        }
        Ok(())
    }
}

/// `*` matches any run of characters, `?` any one, and a backslash makes the next one literal.
fn wildcard_match(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // Whether the pattern so far matches the first `length` characters, for each length.
    let mut matches: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    let mut symbols = pattern.chars();
    while let Some(symbol) = symbols.next() {
        if symbol == '*' {
            let shortest = matches.iter().position(|matched| *matched).unwrap_or(matches.len());
            matches[shortest..].fill(true);
            continue;
        }
        let literal = if symbol == '\\' { symbols.next().unwrap_or(symbol) } else { symbol };
        let advanced = text.iter().zip(&matches).map(|(next, matched)| *matched && (symbol == '?' || *next == literal));
        matches = [false].into_iter().chain(advanced).collect();
    }
    matches.last() == Some(&true)
}

#[cfg(test)]
mod tests {
    use super::wildcard_match;

    #[test]
    fn wildcards_match_whole_values() {
        for (pattern, text, expected) in [
            ("k8s-elb-*", "k8s-elb-a1", true),
            ("k8s-elb-*", "my-k8s-elb-a1", false),
            ("*a*b", "xaxbxb", true),
            ("a?c", "abc", true),
            ("a?c", "ac", false),
            ("a\\*", "a*", true),
            ("a\\*", "ab", false),
            ("*", "", true),
            ("ci", "CI", false),
        ] {
            assert_eq!(wildcard_match(pattern, text), expected, "{pattern} against {text}");
        }
    }
}
