//! Sends requests to EC2, pages through listings, and tags resources.

use futures_util::future::BoxFuture;
use model::Tags;

use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Error, Result};

/// EC2 refuses more values than this in a request's filters.
pub(super) const MAX_FILTER_VALUES: usize = 200;
const MAX_TAGGED_AT_ONCE: usize = 1000;

impl Aws {
    /// Sends the request with no retry. A write ends the batching of a refresh.
    pub(super) async fn ec2_once(&self, query: &Query) -> Result<Xml> {
        if !query.is_read() {
            self.refresh.end();
        }
        self.ec2.send(query, self.credentials.get().await?).await
    }

    /// Sends the request with retries.
    /// The future is boxed, or its callers' futures would exceed the compiler's recursion limit.
    pub(super) fn ec2_call<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Xml>> {
        Box::pin(async move {
            self.retries
                .run(&self.ec2.action(query), || self.ec2_once(query))
                .await
        })
    }

    /// Every item of a listing, over all its pages. An item that cannot be read is an error, never skipped.
    pub(super) async fn ec2_list<T>(
        &self,
        query: Query,
        list: &str,
        read: impl Fn(&Xml) -> Option<T>,
    ) -> Result<Vec<T>> {
        let (mut items, mut token) = (Vec::new(), None::<String>);
        loop {
            let page = self
                .ec2_call(&query.clone().with_some("NextToken", token.as_ref()))
                .await?;
            let unreadable = |cause: String| Error::unreadable(&self.ec2.action(&query), cause);
            for item in page.items(list) {
                items.push(read(item).ok_or_else(|| {
                    unreadable(format!("an item of {list} lacks a field or has a bad one"))
                })?);
            }
            match page.owned("nextToken") {
                None => return Ok(items),
                next if next == token => {
                    return Err(unreadable("it repeats its page token".to_owned()));
                }
                next => token = next,
            }
        }
    }

    pub async fn tag_ec2(&self, ids: &[&str], set: &Tags, remove: &[String]) -> Result<()> {
        for ids in ids.chunks(MAX_TAGGED_AT_ONCE) {
            if !set.is_empty() {
                self.ec2_call(
                    &Query::new("CreateTags")
                        .with_each("ResourceId", ids)
                        .with_tags("Tag", set),
                )
                .await?;
            }
            if !remove.is_empty() {
                let query = Query::new("DeleteTags").with_each("ResourceId", ids);
                let query = (1..)
                    .zip(remove)
                    .fold(query, |query, (n, key): (usize, _)| {
                        query.with(format!("Tag.{n}.Key"), key)
                    });
                self.ec2_call(&query).await?;
            }
        }
        Ok(())
    }
}
