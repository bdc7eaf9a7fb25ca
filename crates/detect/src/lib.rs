//! Object detectors that can be differentiated back to the image.
