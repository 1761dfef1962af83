//! Every recommender's last step: a score for each candidate, and the cross-entropy of the right ones.

use candle_core::{Device, Result, Tensor};
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

/// Users are scored this many at a time, which keeps their scores in the cache.
const BLOCK: usize = 64;

/// A score is the dot product of a user's vector and a candidate's, plus the candidate's bias.
pub struct Prediction {
    pub users: Tensor,
    pub candidates: Tensor,
    pub bias: Tensor,
}

impl Prediction {
    pub fn scores(&self) -> Result<Vec<Vec<f32>>> {
        self.scores_of(&self.users.detach(), &self.candidates.detach())?.to_vec2()
    }

    /// A number with the gradient of the mean cross-entropy of each user's targets, though not with its value.
    ///
    /// That gradient is worked out here, since Candle's own would pass over all the scores some twenty times.
    pub fn loss(&self, targets: &[Vec<usize>]) -> Result<Tensor> {
        let (candidates, count) = (self.candidates.detach(), self.bias.elem_count());
        let share = 1.0 / targets.iter().map(Vec::len).sum::<usize>().max(1) as f32;
        let (mut errors, mut of_bias) = (Vec::with_capacity(targets.len() * count), vec![0.0; count]);
        let users = self.users.detach();
        for (block, targets) in targets.chunks(BLOCK).enumerate() {
            let scores = self.scores_of(&users.narrow(0, block * BLOCK, targets.len())?, &candidates)?;
            for (mut row, targets) in scores.to_vec2::<f32>()?.into_iter().zip(targets) {
                Softmax::new_mut(&mut row).dispatch();
                row.iter_mut().for_each(|chance| *chance *= share * targets.len() as f32);
                targets.iter().for_each(|&target| row[target] -= share);
                of_bias.iter_mut().zip(&row).for_each(|(sum, error)| *sum += error);
                errors.extend(row);
            }
        }
        let errors = Tensor::from_vec(errors, (targets.len(), count), &Device::Cpu)?;
        let term = |values: &Tensor, gradient: Tensor| (values * gradient)?.sum_all();
        term(&self.users, errors.matmul(&candidates)?)?
            + term(&self.candidates, errors.t()?.matmul(&users)?)?
            + term(&self.bias, Tensor::new(of_bias, &Device::Cpu)?)?
    }

    fn scores_of(&self, users: &Tensor, candidates: &Tensor) -> Result<Tensor> {
        users.matmul(&candidates.t()?)?.broadcast_add(&self.bias.detach())
    }
}
