//! Going back to the views in which the loss remains.

use camouflage_data::ViewId;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

/// A view can come back for so many views after its turn.
const WINDOW: usize = 200;
/// Before so many views all are hard, and none comes back.
const WARM_UP: usize = 64;
/// Keeps these random numbers apart from those of the view.
const STREAM: u64 = 9;

/// Each turn's [weight](crate::Objective::weight) so far. A turn that was itself a visit back has none.
#[derive(Default)]
pub(super) struct Revisits {
    pub weights: Vec<f32>,
}

impl Revisits {
    /// Whether this turn goes back, as `share` of them do. It follows from `turn` alone.
    pub fn goes_back(turn: ViewId, share: f64) -> bool {
        turn.index >= WARM_UP && rng(turn).random::<f64>() < share
    }

    /// The view that this turn shows: its own, or a recent one that is likelier the more it weighed.
    pub fn view(&self, turn: ViewId, share: f64) -> ViewId {
        if !Self::goes_back(turn, share) {
            return turn;
        }
        let first = self.weights.len().saturating_sub(WINDOW);
        // The cube leaves little chance to views that are nearly won.
        let chances = || self.weights[first..].iter().map(|&weight| f64::from(weight).powi(3));
        let mut left = rng(turn).random::<[f64; 2]>()[1] * chances().sum::<f64>();
        let place = chances().position(|chance| {
            left -= chance;
            left < 0.0
        });
        ViewId { index: place.map_or(turn.index, |place| first + place), ..turn }
    }
}

fn rng(turn: ViewId) -> ChaCha8Rng {
    let mut rng = turn.rng();
    rng.set_stream(STREAM);
    rng
}

#[cfg(test)]
mod tests {
    use camouflage_data::Split;

    use super::*;

    #[test]
    fn a_share_of_the_turns_goes_back_to_recent_hard_views() {
        let shown = |revisits: &Revisits, share| {
            let turns = (1000..3000).map(|index| ViewId { seed: 1, split: Split::Train, index });
            Vec::from_iter(turns.map(|turn| revisits.view(turn, share).index).filter(|&index| index < 1000))
        };
        let mut revisits = Revisits { weights: vec![0.0; 1000] };
        assert!(shown(&revisits, 0.3).is_empty());

        (revisits.weights[10], revisits.weights[900], revisits.weights[950]) = (1.0, 1.0, 0.5);
        let back = shown(&revisits, 0.3);
        let count = |index| back.iter().filter(|&&it| it == index).count();
        assert!((540..660).contains(&back.len()) && count(900) + count(950) == back.len());
        assert!((6..11).contains(&(count(900) / count(950))) && shown(&revisits, 0.0).is_empty());
    }
}
