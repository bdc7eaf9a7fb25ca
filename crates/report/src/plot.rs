//! The report's plots, as SVG. They hold numbers and our own words only; the page adds titles and legends.

use std::ops::Range;

use camouflage_metrics::{ByTexture, FOUND_SCORE, Group, LossPoint, RatesAtThreshold, Texture};
use minijinja::Value;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::Error;
use crate::words::group_name;

/// About three times the size shown, since plotters rounds every point to a whole unit.
const CANVAS: (u32, u32) = (1440, 900);
const FONT_SIZE: f64 = 50.0;
/// How many characters of that size fit along the x axis, with gaps between the labels.
const X_AXIS_CHARACTERS: f64 = 46.0;
pub(crate) const INK: RGBColor = RGBColor(0x55, 0x5e, 0x6b);
const GRID: RGBColor = RGBColor(0xe6, 0xe9, 0xed);
/// Rates run a little past 0 and 100 %, so that marks on those lines stay whole.
const RATE_RANGE: Range<f64> = -3.0..103.0;

pub(crate) type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// From the Okabe-Ito palette, which colour-blind readers can tell apart.
pub(crate) fn colour(texture: Texture) -> RGBColor {
    match texture {
        Texture::Clean => RGBColor(0x00, 0x72, 0xb2),
        Texture::Control => RGBColor(0xe6, 0x9f, 0x00),
        Texture::Optimized => RGBColor(0x00, 0x9e, 0x73),
    }
}

/// The loss of each step, and its moving mean.
pub(crate) fn loss(losses: &[LossPoint]) -> Result<Value, Error> {
    /// More points than this only lengthen the page, so longer runs are drawn as means of several steps.
    const MAX_POINTS: usize = 600;
    let steps: Vec<_> = losses.iter().map(|point| (point.views as f64, f64::from(point.loss))).collect();
    let points: Vec<_> = steps.chunks(steps.len().div_ceil(MAX_POINTS).max(1)).map(centroid).collect();
    let trend = points.windows(points.len() / 15 + 1).map(centroid);

    let last_view = points.iter().map(|point| point.0).fold(1.0, f64::max);
    let least = points.iter().map(|point| point.1).fold(0.0, f64::min);
    let greatest = points.iter().map(|point| point.1).fold(0.0, f64::max);
    let margin = (0.04 * (greatest - least)).max(1e-6);
    let x = Axis { title: "training views", range: 0.0..last_view, ticks: 7, label: &number };
    let y = Axis { title: "loss", range: least - margin..greatest + margin, ticks: 7, label: &number };
    draw(x, y, |chart| {
        let colour = colour(Texture::Optimized);
        chart.draw_series(points.iter().map(|&point| Circle::new(point, 6, colour.mix(0.35).filled())))?;
        chart.draw_series(LineSeries::new(trend, colour.stroke_width(7)))?;
        Ok(())
    })
}

/// `found any` (solid) and `found` (dashed) against the score threshold.
pub(crate) fn rates_by_threshold(rates: &ByTexture<Vec<RatesAtThreshold>>) -> Result<Value, Error> {
    let x = Axis { title: "score threshold", range: 0.0..1.0, ticks: 11, label: &number };
    draw(x, rate_axis("targets found (%)"), |chart| {
        let reported = [RATE_RANGE.start, RATE_RANGE.end].map(|rate| (f64::from(FOUND_SCORE), rate));
        chart.draw_series(LineSeries::new(reported, INK.mix(0.6).stroke_width(3)))?;
        for texture in Texture::ALL {
            let curve = |rate: fn(&RatesAtThreshold) -> f64| {
                rates[texture].iter().map(move |rates| (f64::from(rates.threshold), 100.0 * rate(rates)))
            };
            let colour = colour(texture);
            chart.draw_series(DashedLineSeries::new(curve(|rates| rates.found), 14, 12, colour.stroke_width(4)))?;
            chart.draw_series(LineSeries::new(curve(|rates| rates.found_any), colour.stroke_width(7)))?;
        }
        Ok(())
    })
}

/// `found any` with its interval in each group.
pub(crate) fn breakdown(title: &str, groups: &[Group]) -> Result<Value, Error> {
    let label = |position: &f64| match groups.get(position.round() as usize) {
        Some(group) if (position - position.round()).abs() < 1e-6 => group_name(group),
        _ => String::new(),
    };
    let x = Axis { title, range: -0.5..groups.len() as f64 - 0.5, ticks: groups.len() + 1, label: &label };
    draw(x, rate_axis("found any (%)"), |chart| {
        // Side by side within a group, so that the intervals do not cover each other.
        for (texture, offset) in Texture::ALL.into_iter().zip([-0.18, 0.0, 0.18]) {
            let colour = colour(texture);
            for (index, group) in groups.iter().enumerate() {
                let at = |rate: f64| (index as f64 + offset, 100.0 * rate);
                let summary = group.summary[texture];
                let interval = summary.intervals.found_any;
                let bar = [at(interval.low), at(interval.high)];
                chart.draw_series(LineSeries::new(bar, colour.mix(0.45).stroke_width(10)))?;
                chart.draw_series([Circle::new(at(summary.measures.found_any), 13, colour.filled())])?;
            }
        }
        Ok(())
    })
}

pub(crate) struct Axis<'a> {
    pub title: &'a str,
    pub range: Range<f64>,
    /// The most ticks to draw.
    pub ticks: usize,
    pub label: &'a dyn Fn(&f64) -> String,
}

fn rate_axis(title: &str) -> Axis<'_> {
    Axis { title, range: RATE_RANGE, ticks: 6, label: &number }
}

/// Draws the axes, then `contents`. The result is markup, which the template must not escape.
pub(crate) fn draw(x: Axis, y: Axis, contents: impl FnOnce(&mut Chart) -> Result<(), Error>) -> Result<Value, Error> {
    // Long labels shrink, so that they do not run into each other.
    let ticks = RangedCoordf64::from(x.range.clone()).key_points(x.ticks);
    let longest = ticks.iter().map(|tick| (x.label)(tick).chars().count()).fold(1, usize::max);
    let x_font_size = FONT_SIZE * (X_AXIS_CHARACTERS / (ticks.len() * longest) as f64).min(1.0);
    let font = |size| ("sans-serif", size).into_font().color(&INK);
    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, CANVAS).into_drawing_area();
        let mut chart = ChartBuilder::on(&canvas)
            .margin(10)
            .margin_right(45)
            .x_label_area_size(130)
            .y_label_area_size(165)
            .build_cartesian_2d(x.range, y.range)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID.stroke_width(3))
            .axis_style(TRANSPARENT)
            .set_all_tick_mark_size(10)
            .axis_desc_style(font(FONT_SIZE))
            .y_label_style(font(FONT_SIZE))
            .x_label_style(font(x_font_size))
            .x_desc(x.title)
            .x_labels(x.ticks)
            .x_label_formatter(x.label)
            .y_desc(y.title)
            .y_labels(y.ticks)
            .y_label_formatter(y.label)
            .draw()?;
        contents(&mut chart)?;
        canvas.present()?;
    }
    Ok(Value::from_safe_string(svg))
}

/// Through f32, which drops the noise in a tick such as 0.30000000000000004.
pub(crate) fn number(value: &f64) -> String {
    (*value as f32).to_string()
}

fn centroid(points: &[(f64, f64)]) -> (f64, f64) {
    let (x, y) = points.iter().fold((0.0, 0.0), |sum, point| (sum.0 + point.0, sum.1 + point.1));
    (x / points.len() as f64, y / points.len() as f64)
}
