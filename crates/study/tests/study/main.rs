//! Tests of the public API, on the built-in scene and a tiny detector.

mod adam;
mod config;
mod detectors;
mod fixture;
mod run;
mod training;
mod voronoi;
