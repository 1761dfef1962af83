//! A distribution in buckets 0.4% wide. It is DDSketch's idea, with values that can also be taken out again.

use foldhash::HashMap;
use itertools::Itertools;

const PRECISION_BITS: u32 = 8;
/// Values lie below 2^62, and those below 2^26 share a bucket.
const SMALLEST_BITS: u32 = 26;
/// Dropped before squaring, so that the sum of squares fits.
const SQUARE_SHIFT: i32 = 16;

/// Each bucket stands for the mean of its values, which is exact where they are all the same.
#[derive(Default)]
pub struct Sketch {
    /// Sparse, since a small log uses few of the 9,000.
    buckets: HashMap<u16, Bucket>,
    squares: i128,
}

#[derive(Default)]
struct Bucket {
    count: i32,
    total: i128,
}

impl Sketch {
    pub fn add(&mut self, value: i64, sign: i32) {
        // A float's leading bits are its exponent and the start of its mantissa: a logarithm for free.
        let leading_bits = |value: i64| (value as f64).to_bits() >> (52 - PRECISION_BITS);
        let index = leading_bits(value).saturating_sub(leading_bits(1 << SMALLEST_BITS));
        let (signed, coarse) = (i64::from(sign), value >> SQUARE_SHIFT);
        let bucket = self.buckets.entry(index as u16).or_default();
        bucket.count += sign;
        bucket.total += i128::from(value * signed);
        self.squares += i128::from(coarse) * i128::from(coarse * signed);
    }

    pub fn merge(&mut self, other: &Self) {
        self.squares += other.squares;
        for (&index, other) in &other.buckets {
            let bucket = self.buckets.entry(index).or_default();
            bucket.count += other.count;
            bucket.total += other.total;
        }
    }

    /// `None` with no values.
    pub fn distribution(&self, scale: f64) -> Option<Distribution> {
        let filled = self.buckets.iter().filter(|(_, bucket)| bucket.count > 0);
        let point = |bucket: &Bucket| (bucket.total as f64 / scale / f64::from(bucket.count), bucket.count as u64);
        let points = filled.sorted_unstable_by_key(|(index, _)| **index).map(|(_, bucket)| point(bucket)).collect_vec();
        let count = points.iter().map(|point| point.1).sum();
        let squares = self.squares as f64 * (2_f64.powi(SQUARE_SHIFT) / scale).powi(2);
        (count > 0).then_some(Distribution { points, count, squares })
    }

    pub fn bytes(&self) -> usize {
        self.buckets.capacity() * size_of::<(u16, Bucket)>()
    }
}

pub struct Distribution {
    /// Rising values, and how often each occurs.
    points: Vec<(f64, u64)>,
    count: u64,
    squares: f64,
}

impl Distribution {
    /// Interpolates between neighbours, as NumPy does.
    pub fn quantile(&self, share: f64) -> f64 {
        let at = share * (self.count - 1) as f64;
        let (below, above) = (self.nth(at.floor() as u64), self.nth(at.ceil() as u64));
        below + (above - below) * at.fract()
    }

    /// Of the sample, with `count - 1` degrees of freedom.
    pub fn standard_deviation(&self, mean: f64) -> Option<f64> {
        let count = self.count as f64;
        let deviations = self.squares - count * mean * mean;
        // Anything smaller is what rounding leaves of equal values.
        let deviations = if deviations > 1e-11 * self.squares { deviations } else { 0.0 };
        (self.count > 1).then(|| (deviations / (count - 1.0)).sqrt())
    }

    /// The width of equal bins from 0 to the largest value, and their counts.
    pub fn histogram(&self, bins: usize) -> (f64, Vec<u64>) {
        let width = Some(self.quantile(1.0)).filter(|&largest| largest > 0.0).unwrap_or(1.0) / bins as f64;
        let mut counts = vec![0; bins];
        self.points.iter().for_each(|&(value, count)| counts[((value / width) as usize).min(bins - 1)] += count);
        (width, counts)
    }

    fn nth(&self, n: u64) -> f64 {
        let mut passed = 0;
        let point = self.points.iter().find(|(_, count)| {
            passed += count;
            passed > n
        });
        point.expect("n is below the count").0
    }
}
