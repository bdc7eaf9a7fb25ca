//! The ways in which data sets arrange their files.

use std::fmt;

use camouflage_metrics::Labelling;

/// How a data set's files are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// JSON files of boxes and crowd regions.
    Coco,
    /// A text file of boxes or polygons for each photo.
    Yolo,
    /// A Pascal VOC XML file for each photo.
    Voc,
    /// A KITTI text file for each photo.
    Kitti,
    /// BDD100K's JSON files of frames.
    Bdd,
    /// A PASCAL 1.00 text file for each photo, as in INRIA Person and Penn-Fudan.
    Inria,
    /// Rendered frames, with a colour for each garment in a second image.
    People3d,
    /// Photos of one person each, with a label number for each pixel in a second image.
    LabelPngs,
    /// Photos alone, whose boxes come from a model.
    Unlabelled,
}

impl Layout {
    pub(super) fn labelling(self) -> Labelling {
        match self {
            Self::Coco | Self::Yolo | Self::Voc | Self::Kitti | Self::Bdd => Labelling::Complete,
            Self::Inria | Self::People3d | Self::LabelPngs | Self::Unlabelled => Labelling::TargetsOnly,
        }
    }

    /// What the labels are that it leaves out of the scores.
    pub(super) fn crowds(self) -> &'static str {
        match self {
            Self::Voc => "marked as difficult",
            Self::Kitti => "`DontCare` regions or of a neighbouring class",
            Self::Bdd => "crowds or of a neighbouring class",
            _ => "crowds",
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Coco => "COCO JSON",
            Self::Yolo => "YOLO text labels",
            Self::Voc => "Pascal VOC XML",
            Self::Kitti => "KITTI text labels",
            Self::Bdd => "BDD100K JSON",
            Self::Inria => "INRIA Person",
            Self::People3d => "3DPeople",
            Self::LabelPngs => "photos with label PNGs",
            Self::Unlabelled => "model-labelled photos",
        })
    }
}
