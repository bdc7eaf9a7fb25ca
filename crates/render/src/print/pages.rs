//! Spreading pieces over pages: whole and in rows where they fit, and in overlapping tiles where not.

use std::collections::BTreeSet;

use super::{Millimetres, Paper, Piece};
use crate::geometry::scan::Triangle;
use crate::imaging::Size;
use crate::{Error, Result};

/// What printers leave blank.
pub(super) const MARGIN_MM: f32 = 10.0;
/// The strip for the ruler and the words.
pub(super) const FOOTER_MM: f32 = 20.0;
/// What neighbouring tiles both show.
pub(super) const OVERLAP_MM: f32 = 10.0;
/// Between pieces. It holds their titles.
const GAP_MM: f32 = 4.0;
/// The width of a title of four digits.
const TITLE_MM: f32 = 4.0;
const MAX_PAGES: usize = 5000;
/// What a page has besides the room for pieces.
const BORDERS: Millimetres = Millimetres::new(2.0 * MARGIN_MM, 2.0 * MARGIN_MM + FOOTER_MM + GAP_MM);
/// Where that room starts.
pub(super) const ROOM_CORNER: Millimetres = Millimetres::new(MARGIN_MM, MARGIN_MM + GAP_MM);

pub(super) struct Page {
    /// The extent of the part that shows pieces.
    pub room: Millimetres,
    /// The pieces' indices, and their top-left corners from that of the room.
    pub pieces: Vec<(usize, Millimetres)>,
    /// The row and column, from 0, if the page shows a part of one piece.
    pub tile: Option<[usize; 2]>,
}

impl Page {
    pub fn size(&self) -> Millimetres {
        self.room + BORDERS
    }
}

impl Paper {
    pub(super) fn room(self) -> Millimetres {
        let size = match self {
            Self::A4 => [210.0, 297.0],
            Self::A3 => [297.0, 420.0],
            Self::Letter => [215.9, 279.4],
            Self::Single => [5000.0, 5000.0],
        };
        Millimetres::from(size) - BORDERS
    }
}

/// The first piece comes first, and the others by height.
pub(super) fn arrange(pieces: &[Piece], paper: Paper) -> Result<Vec<Page>> {
    let mut room = paper.room();
    let (mut whole, tiled): (Vec<_>, Vec<_>) = (0..pieces.len()).partition(|&index| pieces[index].size <= room);
    whole[1..].sort_by(|&a, &b| pieces[b].size.y.total_cmp(&pieces[a].size.y));
    if paper == Paper::Single {
        let sizes = || whole.iter().map(|&index| pieces[index].size);
        let square = (1.3 * sizes().map(|size| size.add_scalar(GAP_MM).product()).sum::<f32>()).sqrt();
        room.x = sizes().map(|size| size.x).fold(square.clamp(Paper::A4.room().x, room.x), f32::max);
    }
    let mut pages = in_rows(pieces, &whole, room);
    if paper == Paper::Single {
        for page in &mut pages {
            page.room.y = page.pieces.iter().map(|&(index, at)| at.y + pieces[index].size.y).fold(0.0, f32::max);
        }
    }
    for index in tiled {
        pages.extend(in_tiles(index, &pieces[index], paper.room()));
        if pages.len() > MAX_PAGES {
            return Err(Error::Argument(format!(
                "the sheet would have more than {MAX_PAGES} pages; choose larger paper or a smaller scale"
            )));
        }
    }
    Ok(pages)
}

/// Puts each piece into the first row that has room for it.
fn in_rows(pieces: &[Piece], order: &[usize], room: Millimetres) -> Vec<Page> {
    struct Row {
        page: usize,
        /// The top-left corner of what is still free.
        free: Millimetres,
        height: f32,
    }
    let (mut pages, mut rows) = (Vec::new(), Vec::<Row>::new());
    for &index in order {
        let size = pieces[index].size;
        let width = size.x.max(TITLE_MM);
        let found = rows.iter().position(|row| row.free.x + width <= room.x && size.y <= row.height);
        let row = found.unwrap_or_else(|| {
            let below = rows.last().map(|row| row.free.y + row.height + GAP_MM);
            let top = below.filter(|top| top + size.y <= room.y).unwrap_or_else(|| {
                pages.push(Page { room, pieces: Vec::new(), tile: None });
                0.0
            });
            rows.push(Row { page: pages.len() - 1, free: Millimetres::new(0.0, top), height: size.y });
            rows.len() - 1
        });
        pages[rows[row].page].pieces.push((index, rows[row].free));
        rows[row].free.x += width + GAP_MM;
    }
    pages
}

/// The tiles of a piece, without the blank ones.
fn in_tiles(index: usize, piece: &Piece, room: Millimetres) -> impl Iterator<Item = Page> {
    let step = room.add_scalar(-OVERLAP_MM);
    let counts = piece.size.add_scalar(-OVERLAP_MM).component_div(&step).map(|tiles| (tiles.ceil() as usize).max(1));
    // The last tile also shows the start of the cell after it.
    let cells = Size { width: counts.x + 1, height: counts.y + 1 };
    let mut used = BTreeSet::new();
    for corners in &piece.triangles {
        Triangle::scan(corners.map(|at| at.component_div(&step).push(1.0)), cells, 0.5, |_, row, columns| {
            used.extend(columns.map(|column| [row.min(counts.y - 1), column.min(counts.x - 1)]));
        });
    }
    used.into_iter().map(move |[row, column]| Page {
        room,
        pieces: vec![(index, -step.component_mul(&Millimetres::new(column as f32, row as f32)))],
        tile: Some([row, column]),
    })
}
