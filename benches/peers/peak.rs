//! Prints the cores' peak rate of int8 arithmetic, in operations a second: multiply-adds on registers, and nothing
//! else. It prints nothing on a CPU that it has no loop for.

use std::hint::black_box;
use std::time::Instant;

const STEPS: usize = 40_000_000;
/// Enough independent sums to hide an instruction's latency.
const SUMS: usize = 12;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::*;

    /// Returns the operations done: a multiplication and an addition for each of 64 bytes.
    #[target_feature(enable = "avx512vnni")]
    pub fn vnni() -> usize {
        let (a, b) = black_box((_mm512_set1_epi8(3), _mm512_set1_epi8(5)));
        let mut sums = black_box([a; SUMS]);
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = _mm512_dpbusd_epi32(*sum, a, b);
            }
        }
        black_box(sums);
        STEPS * SUMS * 2 * 64
    }

    /// Each product takes its sum as an input, so that none can be lifted out of the loop.
    #[target_feature(enable = "avx2")]
    pub fn avx2() -> usize {
        let (b, ones) = black_box((_mm256_set1_epi8(5), _mm256_set1_epi16(1)));
        let mut sums = black_box([b; SUMS]);
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(_mm256_maddubs_epi16(*sum, b), ones));
            }
        }
        black_box(sums);
        STEPS * SUMS * 2 * 32
    }
}

fn best_loop() -> Option<fn() -> usize> {
    // SAFETY: each loop is chosen only where the CPU has its instructions.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vnni") {
        return Some(|| unsafe { x86::vnni() });
    } else if is_x86_feature_detected!("avx2") {
        return Some(|| unsafe { x86::avx2() });
    }
    None
}

fn main() {
    let Some(work) = best_loop() else { return };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let rate = || {
        let start = Instant::now();
        let threads: Vec<_> = (0..cores).map(|_| std::thread::spawn(work)).collect();
        let operations: usize = threads.into_iter().map(|thread| thread.join().unwrap()).sum();
        operations as f64 / start.elapsed().as_secs_f64()
    };
    println!("{}", (0..5).map(|_| rate()).fold(0.0, f64::max));
}
