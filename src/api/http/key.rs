//! API keys: `KEY[:SCOPES[:RATE]]`.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use sha2::{Digest, Sha256};
use strum::VariantArray;
use subtle::ConstantTimeEq;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Score,
    Read,
    Write,
}

pub struct Key {
    /// Digests all have one length, so comparing them tells nothing of the key's.
    digest: [u8; 32],
    pub scopes: Vec<Scope>,
    limiter: Option<(Quota, Arc<DefaultDirectRateLimiter>)>,
}

impl Key {
    /// Compares with every key, in constant time.
    pub fn find<'a>(keys: &'a [Key], presented: &str) -> Option<&'a Key> {
        let digest = Sha256::digest(presented);
        keys.iter().fold(None, |found, key| if key.digest.ct_eq(&digest[..]).into() { Some(key) } else { found })
    }

    pub fn has_secret_of(&self, other: &Key) -> bool {
        self.digest == other.digest
    }

    /// A key whose rate has not changed gets no fresh allowance from a reload.
    pub fn keep_spending_of(&mut self, earlier: &[Key]) {
        let rate = |key: &Key| key.limiter.as_ref().map(|(quota, _)| *quota);
        if let Some(same) = earlier.iter().find(|key| key.has_secret_of(self) && rate(key) == rate(self)) {
            self.limiter = same.limiter.clone();
        }
    }

    /// Counts one request, or says how long to wait.
    pub fn spend(&self) -> Result<(), Duration> {
        let Some((_, limiter)) = &self.limiter else { return Ok(()) };
        limiter.check().map_err(|refusal| refusal.wait_time_from(limiter.clock().now()))
    }
}

/// No error quotes its input, any part of which may be the secret.
impl FromStr for Key {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, ':');
        let secret = parts.next().unwrap_or_default();
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("a key is one or more visible ASCII characters; make one with `openssl rand -hex 24`");
        }
        let scopes = match parts.next() {
            None => Scope::VARIANTS.to_vec(),
            Some(scopes) => (scopes.split('+').map(str::parse).collect::<Result<_, _>>())
                .map_err(|_| "after the colon give score, read or write, joined by `+`, as in KEY:score+read")?,
        };
        let rate = parts.next().map(|rate| quota(rate).ok_or("give the rate as 100/s, 100/min or 100/h"));
        let limiter = rate.transpose()?.map(|quota| (quota, RateLimiter::direct(quota).into()));
        Ok(Self { digest: Sha256::digest(secret).into(), scopes, limiter })
    }
}

fn quota(rate: &str) -> Option<Quota> {
    let (count, unit) = rate.split_once('/')?;
    let count: NonZeroU32 = count.parse().ok().filter(|count: &NonZeroU32| count.get() <= 1_000_000_000)?;
    match unit {
        "s" => Some(Quota::per_second(count)),
        "min" => Some(Quota::per_minute(count)),
        "h" => Some(Quota::per_hour(count)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_key_matches_its_secret_alone(secret in "[!-9;-~]{1,40}", rest in "(:score(\\+read)?(:[1-9][0-9]{0,8}/s)?)?") {
            let keys = [format!("{secret}{rest}").parse::<Key>().unwrap()];
            prop_assert!(Key::find(&keys, &secret).is_some_and(|key| key.spend().is_ok()));
            prop_assert!(Key::find(&keys, &secret[1..]).is_none());
            prop_assert_eq!(keys[0].scopes.contains(&Scope::Write), rest.is_empty());
        }

        #[test]
        fn a_wrong_scope_or_rate_is_refused(rest in ":|:[a-q]{1,6}|:read:(0/s|[0-9]{1,3}|[0-9]{11}/s|5/day|5/s:1)") {
            let text = format!("secret{rest}");
            prop_assert!(text.parse::<Key>().is_err());
        }
    }
}
