//! The choice that YOLOv10 and YOLO26 leave open.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One of the two heads with which a YOLOv10 or a YOLO26 is trained. Either can report its detections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Head {
    /// Finds each object many times, and so needs suppression.
    OneToMany,
    /// Finds each object once.
    OneToOne,
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
