//! The order of a re-ranked list: its popular items and its long tail, merged so that the tail gets its share.
//!
//! The share holds for every prefix, as in FA*IR (Zehlike et al. 2017), so cutting the list changes nothing before the
//! cut. Each part keeps the recommender's order.

/// One list, ready to be ordered for any share.
#[derive(Default)]
pub struct Merge {
    head: Vec<Candidate>,
    tail: Vec<Candidate>,
    length: usize,
}

#[derive(Clone, Copy)]
struct Candidate {
    position: usize,
    /// From 0 for the list's best to 1 for its last.
    cost: f32,
}

impl Merge {
    /// Prepares the first `k` places. `in_tail` has an answer for each item, and `scores` a score for each or none.
    pub fn load(&mut self, in_tail: impl ExactSizeIterator<Item = bool>, scores: &[f32], k: usize) {
        let count = in_tail.len();
        let span = score_span(scores).filter(|_| scores.len() == count);
        let depth = (count.max(2) as f32).ln();
        let cost = |position: usize| match span {
            Some(span) => (scores[0] - scores[position]) / span,
            None => ((position + 1) as f32).ln() / depth,
        };
        self.length = k.min(count);
        self.head.clear();
        self.tail.clear();
        for (position, in_tail) in in_tail.enumerate() {
            let part = if in_tail { &mut self.tail } else { &mut self.head };
            if part.len() < k {
                part.push(Candidate { position, cost: cost(position) });
            } else if self.head.len() == self.tail.len() {
                break;
            }
        }
    }

    /// The positions in the old list of the new list's items.
    pub fn order(&self, share: f64) -> impl Iterator<Item = usize> {
        let (mut heads, mut tails) = (0, 0);
        (1..self.length + 1).map(move |place| {
            // The tail's next item moves up once what the tail is owed outweighs how much worse that item is.
            let owed = share * place as f64 - tails as f64;
            let from_tail = match (self.head.get(heads), self.tail.get(tails)) {
                (Some(head), Some(tail)) => {
                    tail.position < head.position || owed > 0.0 && owed >= f64::from(tail.cost - head.cost)
                }
                (head, _) => head.is_none(),
            };
            let (part, taken) = if from_tail { (&self.tail, &mut tails) } else { (&self.head, &mut heads) };
            *taken += 1;
            part[*taken - 1].position
        })
    }

    /// Whether the first `k` hold a popular item, and nothing after them could take its place.
    pub fn is_stuck(&self) -> bool {
        self.head.first().is_some_and(|head| head.position < self.length)
            && self.tail.last().is_none_or(|tail| tail.position < self.length)
    }
}

/// The first score less the last, if the scores explain the order: they fall throughout, or rise as distances do.
fn score_span(scores: &[f32]) -> Option<f32> {
    let span = scores.first()? - scores.last()?;
    (span.is_normal() && scores.is_sorted_by(|a, b| (a - b) * span.signum() >= 0.0)).then_some(span)
}
