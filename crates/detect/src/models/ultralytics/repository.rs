//! Several repositories save the same kind of file, and each predicts with it in its own way.

use super::module::Module;
use crate::Head;
use crate::selection::Selection;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repository {
    /// The `ultralytics` package.
    Package,
    /// Ultralytics' older yolov3 and yolov5.
    YoloV5,
    /// WongKinYiu's.
    YoloV7,
    /// WongKinYiu's.
    YoloV9,
    /// THU-MIG's fork of the package.
    YoloV10,
}

impl Repository {
    /// The one that saved the model `top`, whose layers are a `body` and a `head`.
    pub fn of(top: &Module, body: &[Module], head: &Module) -> Self {
        // YOLOv7's plainest head has the same name and module as YOLOv5's, but each of its models has one of these.
        let is_of_v7 = |layer: &Module| matches!(layer.class(), "MP" | "SPPCSPC" | "ReOrg");
        match head.find("m") {
            Some(_) if head.find("ia").is_some() || body.iter().any(is_of_v7) => Self::YoloV7,
            Some(_) => Self::YoloV5,
            None if head.node.module() == Some("models.yolo") => Self::YoloV9,
            None if top.class() == "YOLOv10DetectionModel" => Self::YoloV10,
            None => Self::Package,
        }
    }

    /// The family of a model that does not tell which configuration it was built from.
    pub fn family(self) -> &'static str {
        match self {
            Self::Package | Self::YoloV5 => "Ultralytics YOLO",
            Self::YoloV7 => "YOLOv7",
            Self::YoloV9 => "YOLOv9",
            Self::YoloV10 => "YOLOv10",
        }
    }

    /// The head that it predicts with, where a model has both.
    pub fn usual_head(self) -> Head {
        if self == Self::YoloV10 { Head::OneToOne } else { Head::OneToMany }
    }

    /// The defaults of its predictor.
    pub fn selection(self, head: Option<Head>) -> Selection {
        let best_class = Selection { most: 300, clipped: true, ..Selection::PLAIN };
        match self {
            _ if head == Some(Head::OneToOne) => Selection { every_class: true, ..best_class },
            Self::Package | Self::YoloV10 => Selection { max_iou: Some(0.7), ..best_class },
            Self::YoloV7 => Selection { max_iou: Some(0.45), ..best_class },
            Self::YoloV5 | Self::YoloV9 => Selection { max_iou: Some(0.45), most: 1000, ..best_class },
        }
    }
}
