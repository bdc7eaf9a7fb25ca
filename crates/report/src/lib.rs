//! Tables, plots and the HTML page of a camouflage study.
