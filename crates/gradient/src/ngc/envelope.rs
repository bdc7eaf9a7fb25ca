//! The search for a wide radius, whose cost does not grow with it: the lower envelope of Meijster's distance transform.

use super::grid::RowSearch;

pub(super) struct Envelope {
    /// How many columns the radius reaches to each side, 0, 1, 2, ... rows from a sample.
    reach: Vec<i64>,
    /// From left to right.
    sites: Vec<Site>,
}

/// A sample that is the nearest one to a stretch of the row.
#[derive(Clone, Copy)]
struct Site {
    column: i64,
    rows_away: i64,
    /// Where its stretch begins. It ends where the next site's begins.
    first_column: i64,
}

impl Site {
    /// The first column that is nearer to `self` than to a site on its `left`.
    fn overtakes(self, left: Site) -> i64 {
        let height = |site: Site| site.column.pow(2) + site.rows_away.pow(2);
        (height(self) - height(left)).div_euclid(2 * (self.column - left.column)) + 1
    }
}

impl Envelope {
    /// For a radius that reaches `margin` rows up and down.
    pub(super) fn new(squared_radius: u64, margin: usize) -> Self {
        let reach = (0..=margin as u64).map(|rows| (squared_radius - rows * rows).isqrt() as i64).collect();
        Self { reach, sites: Vec::new() }
    }

    fn push(&mut self, mut site: Site) {
        while let Some(&left) = self.sites.last() {
            let first_column = site.overtakes(left);
            if first_column > left.first_column {
                site.first_column = first_column;
                break;
            }
            self.sites.pop();
        }
        self.sites.push(site);
    }
}

impl RowSearch for Envelope {
    #[inline(always)]
    fn search(&mut self, rows_away: &[i32], mut found: impl FnMut(usize, usize)) {
        for (column, &rows_away) in (0..).zip(rows_away) {
            if (rows_away.unsigned_abs() as usize) < self.reach.len() {
                self.push(Site { column, rows_away: rows_away.into(), first_column: 0 });
            }
        }
        let mut stretch_end = rows_away.len() as i64;
        while let Some(site) = self.sites.pop() {
            let reach = self.reach[site.rows_away.unsigned_abs() as usize];
            let start = site.first_column.max(site.column - reach);
            let end = stretch_end.min(site.column + reach + 1);
            stretch_end = stretch_end.min(site.first_column);
            (start..end).for_each(|column| found(column as usize, site.column as usize));
        }
    }
}
