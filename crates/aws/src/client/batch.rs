//! Turns many reads by key into few requests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::Result;

/// A request waits until no read has joined it for this long, or until it is full. Later reads queue up
/// for the next request.
const BATCH_WINDOW: Duration = Duration::from_millis(2);
/// How long a prefetched answer stays valid.
const MAX_ANSWER_AGE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Batch<K, V> {
    max_keys: usize,
    /// Held while a request is under way.
    request_lock: tokio::sync::Mutex<()>,
    queue: Mutex<Queue<K, V>>,
    /// Wakes the caller that is about to send, whose request may now be full.
    has_new_read: Notify,
}

#[derive(Debug)]
struct Queue<K, V> {
    /// Keys that a caller is waiting for.
    waiting: BTreeSet<K>,
    to_prefetch: BTreeSet<K>,
    /// When a key was last added to either of those.
    last_joined: Instant,
    answers: BTreeMap<K, (Instant, Answer<V>)>,
}

#[derive(Debug)]
enum Answer<V> {
    Ready(Result<Option<V>>),
    /// The batch failed, perhaps because of another key, so this key needs a request of its own.
    AskAlone,
}

impl<K: Ord + Clone, V> Batch<K, V> {
    pub fn of_at_most(max_keys: usize) -> Self {
        let queue = Queue {
            waiting: BTreeSet::new(),
            to_prefetch: BTreeSet::new(),
            last_joined: Instant::now(),
            answers: BTreeMap::new(),
        };
        Self {
            max_keys,
            request_lock: tokio::sync::Mutex::default(),
            queue: Mutex::new(queue),
            has_new_read: Notify::new(),
        }
    }

    /// Adds the key to the next request that has room, because it will probably be read soon.
    pub fn prefetch(&self, key: K) {
        let mut queue = self.queue();
        queue.to_prefetch.insert(key);
        queue.last_joined = Instant::now();
    }

    /// Sends a request for the keys given to [`Batch::prefetch`], unless another request has taken them along.
    pub async fn read_ahead<F>(&self, fetch: impl Fn(BTreeSet<K>) -> F)
    where
        F: Future<Output = Result<BTreeMap<K, V>>>,
    {
        let _request = self.request_lock.lock().await;
        let Some(first) = self.queue().to_prefetch.first().cloned() else {
            return;
        };
        self.send(&first, &fetch).await;
    }

    /// Reads one key, in a request shared with other callers. `fetch` returns the values of the keys that
    /// exist. An answer is used only once, so a second read of the key fetches it again.
    pub async fn get<F>(&self, key: &K, fetch: impl Fn(BTreeSet<K>) -> F) -> Result<Option<V>>
    where
        F: Future<Output = Result<BTreeMap<K, V>>>,
    {
        let mut answer = self.queue().take_or_wait(key);
        if answer.is_none() {
            self.has_new_read.notify_one();
            let _request = self.request_lock.lock().await;
            answer = self.queue().take_or_wait(key);
            if answer.is_none() {
                self.send(key, &fetch).await;
                answer = self.queue().answers.remove(key).map(|(_, answer)| answer);
            }
        }
        match answer {
            Some(Answer::Ready(value)) => value,
            _ => Ok(fetch([key.clone()].into()).await?.remove(key)),
        }
    }

    /// Asks for `first` and as many other keys as fit. The caller holds `request_lock`.
    async fn send<F>(&self, first: &K, fetch: &impl Fn(BTreeSet<K>) -> F)
    where
        F: Future<Output = Result<BTreeMap<K, V>>>,
    {
        let keys: BTreeSet<K> = loop {
            let (keys, last_joined) = {
                let queue = self.queue();
                (queue.next_keys(first, self.max_keys), queue.last_joined)
            };
            if keys.len() == self.max_keys || last_joined.elapsed() >= BATCH_WINDOW {
                break keys;
            }
            let new_read = self.has_new_read.notified();
            _ = tokio::time::timeout_at(last_joined + BATCH_WINDOW, new_read).await;
        };
        let reply = fetch(keys.clone()).await;
        self.queue().record_reply(keys, reply);
    }

    fn queue(&self) -> MutexGuard<'_, Queue<K, V>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Ord + Clone, V> Queue<K, V> {
    fn take_or_wait(&mut self, key: &K) -> Option<Answer<V>> {
        self.answers
            .retain(|_, (read_at, _)| read_at.elapsed() < MAX_ANSWER_AGE);
        let answer = self.answers.remove(key).map(|(_, answer)| answer);
        if answer.is_none() && self.waiting.insert(key.clone()) {
            self.last_joined = Instant::now();
        }
        answer
    }

    fn next_keys(&self, first: &K, most: usize) -> BTreeSet<K> {
        let mut keys = BTreeSet::from([first.clone()]);
        for key in self.waiting.iter().chain(&self.to_prefetch) {
            if keys.len() == most {
                break;
            }
            keys.insert(key.clone());
        }
        keys
    }

    /// Stores an answer for each key of the request.
    fn record_reply(&mut self, keys: BTreeSet<K>, mut reply: Result<BTreeMap<K, V>>) {
        let is_single_key = keys.len() == 1;
        for key in keys {
            self.to_prefetch.remove(&key);
            let is_awaited = self.waiting.remove(&key);
            let answer = match &mut reply {
                Ok(values) => Answer::Ready(Ok(values.remove(&key))),
                Err(_) if !is_awaited => continue,
                // The request was already retried. Asking again for each key would only add to the load.
                Err(error) if is_single_key || error.is_transient() => {
                    Answer::Ready(Err(error.clone()))
                }
                Err(_) => Answer::AskAlone,
            };
            self.answers.insert(key, (Instant::now(), answer));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::Error;

    const LATENCY: Duration = Duration::from_millis(30);
    const ABSENT: u32 = 404;
    const UNREADABLE: u32 = 400;
    const OVERLOADS: u32 = 503;

    /// A server that doubles its keys.
    struct Doubler {
        batch: Batch<u32, u32>,
        requests: Mutex<Vec<Vec<u32>>>,
    }

    impl Doubler {
        fn new() -> Self {
            Self {
                batch: Batch::of_at_most(4),
                requests: Mutex::default(),
            }
        }

        async fn fetch(&self, keys: BTreeSet<u32>) -> Result<BTreeMap<u32, u32>> {
            self.requests
                .lock()
                .unwrap()
                .push(keys.iter().copied().collect());
            tokio::time::sleep(LATENCY).await;
            if keys.contains(&UNREADABLE) {
                return Err(Error::unreadable("Double", "it is odd"));
            }
            if keys.contains(&OVERLOADS) {
                return Err(Error::Unanswered {
                    action: "Double".into(),
                    cause: "busy".into(),
                });
            }
            Ok(keys
                .into_iter()
                .filter(|key| *key != ABSENT)
                .map(|key| (key, key * 2))
                .collect())
        }

        async fn get(&self, key: u32) -> Result<Option<u32>> {
            self.batch.get(&key, |keys| self.fetch(keys)).await
        }

        async fn read_ahead(&self, key: u32) {
            self.batch.prefetch(key);
            self.batch.read_ahead(|keys| self.fetch(keys)).await;
        }

        /// `None` for an error.
        async fn all(&self, keys: &[u32]) -> Vec<Option<Option<u32>>> {
            join_all(keys.iter().map(|key| async { self.get(*key).await.ok() })).await
        }

        fn requests(&self) -> Vec<Vec<u32>> {
            std::mem::take(&mut self.requests.lock().unwrap())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn reads_share_requests_and_only_the_missing_key_is_absent() {
        let server = Doubler::new();
        let expected = [Some(2), None, Some(4), Some(6), Some(8), Some(2)].map(Some);
        assert_eq!(server.all(&[1, ABSENT, 2, 3, 4, 1]).await, expected);
        assert_eq!(server.requests(), [vec![1, 2, 3, 4], vec![ABSENT], vec![1]]);
    }

    #[tokio::test(start_paused = true)]
    async fn reads_that_follow_each_other_closely_share_one_request() {
        let server = Doubler::new();
        let late = async |key: u32| {
            tokio::time::sleep(Duration::from_millis(1) * key).await;
            server.get(key).await.unwrap()
        };
        assert_eq!(
            join_all([0, 1, 2, 3].map(late)).await,
            [0, 2, 4, 6].map(Some)
        );
        assert_eq!(server.requests(), [vec![0, 1, 2, 3]]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_full_request_is_sent_at_once() {
        let (server, start) = (Doubler::new(), Instant::now());
        server.all(&[1, 2, 3, 4]).await;
        assert_eq!(start.elapsed(), LATENCY);
    }

    #[tokio::test(start_paused = true)]
    async fn a_bad_key_fails_alone_and_an_outage_is_never_absence() {
        let server = Doubler::new();
        assert_eq!(
            server.all(&[1, UNREADABLE, 2]).await,
            [Some(Some(2)), None, Some(Some(4))]
        );
        server.requests();
        server.batch.prefetch(3);
        assert_eq!(server.all(&[1, OVERLOADS]).await, [None, None]);
        assert_eq!(server.get(3).await.unwrap(), Some(6));
        assert_eq!(server.requests(), [vec![1, 3, OVERLOADS], vec![3]]);
    }

    #[tokio::test(start_paused = true)]
    async fn what_is_read_ahead_serves_once_and_only_while_fresh() {
        let server = Doubler::new();
        (1..=3).for_each(|key| server.batch.prefetch(key));
        for key in [1, 2, 2] {
            assert_eq!(server.get(key).await.unwrap(), Some(key * 2));
        }
        tokio::time::sleep(MAX_ANSWER_AGE).await;
        assert_eq!(server.get(3).await.unwrap(), Some(6));
        assert_eq!(server.requests(), [vec![1, 2, 3], vec![2], vec![3]]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_read_ahead_answers_later_reads_and_its_failure_is_never_theirs() {
        let server = Doubler::new();
        join_all([1, 2, 3].map(|key| server.read_ahead(key))).await;
        assert_eq!(server.requests(), [vec![1, 2, 3]]);
        assert_eq!(server.all(&[1, 3]).await, [Some(Some(2)), Some(Some(6))]);
        assert!(server.requests().is_empty());

        join_all([4, OVERLOADS].map(|key| server.read_ahead(key))).await;
        assert_eq!(server.get(4).await.unwrap(), Some(8));
        assert_eq!(server.requests(), [vec![4, OVERLOADS], vec![4]]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_cancelled_read_does_not_block_the_others() {
        let server = Doubler::new();
        let (first, second) = tokio::join!(
            tokio::time::timeout(Duration::from_millis(10), server.get(1)),
            server.get(2)
        );
        assert!(first.is_err());
        assert_eq!(second.unwrap(), Some(4));
    }
}
