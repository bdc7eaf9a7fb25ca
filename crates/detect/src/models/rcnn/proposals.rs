//! From a box for every anchor to the few regions that the second stage looks at.

use camouflage_metrics::{Detection, PixelBox, non_maximum_suppression};
use rayon::prelude::*;

#[derive(Clone, Copy, Debug)]
pub(in crate::models) struct Proposing {
    /// How many of each level's best anchors go into suppression.
    pub most_per_level: usize,
    /// A box must be wider and taller than this, in the pixels of the network's input.
    pub min_side: f32,
    /// Suppresses within each level.
    pub max_iou: f32,
    pub most: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Proposal {
    pub level: usize,
    /// Its place among the level's anchors.
    pub anchor: usize,
    pub log_odds: f32,
    /// In the pixels of the network's input.
    pub bounds: PixelBox,
}

impl Proposing {
    /// From the log-odds and boxes of each level's anchors: the proposals, the best first.
    pub(super) fn choose(self, levels: &[(Vec<f32>, Vec<PixelBox>)]) -> Vec<Proposal> {
        let each = levels.par_iter().enumerate().map(|(level, (log_odds, boxes))| self.within(level, log_odds, boxes));
        let mut proposals: Vec<_> = each.flatten().collect();
        proposals.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
        proposals.truncate(self.most);
        proposals
    }

    fn within(self, level: usize, log_odds: &[f32], boxes: &[PixelBox]) -> Vec<Proposal> {
        let better = |a: &usize, b: &usize| log_odds[*b].total_cmp(&log_odds[*a]).then(a.cmp(b));
        let mut anchors: Vec<_> = (0..log_odds.len()).collect();
        if self.most_per_level < anchors.len() {
            anchors.select_nth_unstable_by(self.most_per_level, better);
            anchors.truncate(self.most_per_level);
        }
        anchors.sort_unstable_by(better);
        anchors.retain(|&anchor| boxes[anchor].width().min(boxes[anchor].height()) > self.min_side);

        let detection = |&anchor: &usize| Detection { class: 0, score: log_odds[anchor], bounds: boxes[anchor] };
        let kept = non_maximum_suppression(anchors.iter().map(detection).collect(), self.max_iou);
        // Suppression keeps the order, so one walk along the anchors finds each survivor's.
        let mut anchors = anchors.into_iter();
        let proposal = |Detection { score, bounds, .. }| {
            let same = |&anchor: &usize| boxes[anchor] == bounds && log_odds[anchor].total_cmp(&score).is_eq();
            Some(Proposal { level, anchor: anchors.find(same)?, log_odds: score, bounds })
        };
        kept.into_iter().filter_map(proposal).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_level_is_cut_and_suppressed_on_its_own() {
        let at = |left: f32, side: f32| PixelBox::from_coco([left, 0.0, side, side]);
        let fine = [(1.0, at(50.0, 10.0)), (4.0, at(0.0, 10.0)), (5.0, at(1.0, 10.0)), (6.0, at(9.0, 0.0))];
        let coarse = [(-1.0, at(70.0, 10.0)), (7.0, at(1.0, 10.0)), (-2.0, at(90.0, 10.0))];
        let levels = [fine.into_iter().unzip(), coarse.into_iter().unzip()];
        let chosen = Proposing { most_per_level: 3, min_side: 0.0, max_iou: 0.7, most: 3 }.choose(&levels);
        let places: Vec<_> = chosen.iter().map(|proposal| (proposal.level, proposal.anchor)).collect();
        assert_eq!(places, [(1, 1), (0, 2), (1, 0)]);
    }
}
