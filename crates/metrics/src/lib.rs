//! Boxes, average precision, detection rates and intervals.
