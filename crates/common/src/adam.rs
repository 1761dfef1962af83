//! The AdamW update rule, for every model that evenkeel trains by gradients.

const EPSILON: f32 = 1e-8;
/// Left to decay, an unused weight's moments would become subnormal, which processors are slow on.
const MOMENT_FLOOR: f32 = 1e-30;

/// A weight, and the running means of its gradient and of the gradient's square.
pub type State<'a> = [&'a mut f32; 3];

/// One step's constants.
#[derive(Clone, Copy)]
pub struct Step {
    betas: [f32; 2],
    /// The learning rate, corrected for the moments' start at zero.
    rate: f32,
    decay: f32,
}

impl Step {
    /// `number` counts from 1. With no `weight_decay` this is plain Adam.
    pub fn new(number: usize, learning_rate: f32, betas: [f32; 2], weight_decay: f32) -> Self {
        let [mean_bias, square_bias] = betas.map(|beta| 1.0 - beta.powi(number as i32));
        Self { betas, rate: learning_rate * square_bias.sqrt() / mean_bias, decay: learning_rate * weight_decay }
    }

    #[inline]
    pub fn apply(&self, [weight, mean, square]: State, gradient: f32) {
        *mean = *mean + (1.0 - self.betas[0]) * (gradient - *mean) + MOMENT_FLOOR;
        *square = *square + (1.0 - self.betas[1]) * (gradient * gradient - *square) + MOMENT_FLOOR;
        *weight -= self.rate * *mean / (square.sqrt() + EPSILON) + self.decay * *weight;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_gradient_of_any_size_moves_a_weight_by_the_learning_rate() {
        for gradient in [0.01, -30.0] {
            let [mut weight, mut mean, mut square] = [0.0; 3];
            for number in 1..=5 {
                Step::new(number, 0.1, [0.9, 0.999], 0.0).apply([&mut weight, &mut mean, &mut square], gradient);
            }
            assert!((weight + 0.5 * gradient.signum()).abs() < 1e-4, "{weight}");
        }
    }

    #[test]
    fn an_unused_weight_only_decays_and_its_moments_stay_normal() {
        let [mut weight, mut mean, mut square] = [1.0, 1e-20, 1e-20];
        for number in 1..=1000 {
            Step::new(number, 0.01, [0.9, 0.9], 0.1).apply([&mut weight, &mut mean, &mut square], 0.0);
        }
        assert!((weight - 0.999_f32.powi(1000)).abs() < 1e-4, "{weight}");
        assert!(mean.is_normal() && square.is_normal());
    }
}
