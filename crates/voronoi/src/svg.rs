//! The pattern as polygons of a physical size, for printing and cutting.

use crate::error::check_range;
use crate::{Pattern, Result};

/// Keeps a tiled drawing near 100 MB.
const MAX_CELLS: usize = 1 << 20;

impl Pattern {
    /// An SVG drawing of the [cells](Pattern::cells), with a side of 1 to 100,000 mm and one layer for each colour.
    pub fn to_svg(&self, side_mm: f64) -> Result<String> {
        self.to_tiled_svg(side_mm, 1)
    }

    /// As [`Pattern::to_svg`], with `tiles` x `tiles` copies, each of side `side_mm`, and up to 2^20 seeds in all.
    pub fn to_tiled_svg(&self, side_mm: f64, tiles: usize) -> Result<String> {
        check_range("side_mm", side_mm, 1.0..=100_000.0)?;
        check_range("tiles", tiles, 1..=(MAX_CELLS / self.seeds().len()).isqrt())?;
        let millimetres = |sides: f64| (sides * side_mm) as f32;

        // A colour that the palette lists twice is still one ink.
        let inks = self.palette().to_hex();
        let layer_of: Vec<_> = inks.iter().map(|ink| inks.iter().take_while(|&other| other != ink).count()).collect();
        let mut outlines = vec![String::new(); inks.len()];
        for cell in self.cells() {
            let outline = &mut outlines[layer_of[self.colours()[cell.seed]]];
            for tile in 0..tiles * tiles {
                let (left, top) = ((tile % tiles) as f64, (tile / tiles) as f64);
                let corner = |[x, y]: &[f64; 2]| format!("{},{}", millimetres(left + x), millimetres(top + y));
                let corners: Vec<_> = cell.corners.iter().map(corner).collect();
                *outline += &format!("<polygon points=\"{}\"/>\n", corners.join(" "));
            }
        }

        // Anti-aliasing would let the background show as a hairline between cells, although they touch exactly.
        let side = millimetres(tiles as f64);
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:inkscape=\"http://www.inkscape.org/namespaces/inkscape\" \
             width=\"{side}mm\" height=\"{side}mm\" viewBox=\"0 0 {side} {side}\" shape-rendering=\"crispEdges\">\n"
        );
        for (index, (ink, outline)) in inks.iter().zip(outlines).enumerate().filter(|(_, layer)| !layer.1.is_empty()) {
            svg += &format!(
                "<g id=\"colour-{index}\" inkscape:groupmode=\"layer\" inkscape:label=\"{ink}\" fill=\"{ink}\">\n{outline}</g>\n"
            );
        }
        Ok(svg + "</svg>\n")
    }
}
