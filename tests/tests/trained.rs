//! Trained detectors on real photos.

use std::path::PathBuf;

use anyhow::{Context, Result};
use camouflage_detect::{DEFAULT_DETECTOR, Loaded, Options, Region, load};
use camouflage_metrics::PixelBox;
use candle_core::{IndexOp, Var};

/// A COCO128 photo, the class of its largest object, and that object's label.
const OBVIOUS: [(u32, &str, PixelBox); 2] = [
    (34, "zebra", PixelBox { left: 1.0, top: 20.0, right: 442.0, bottom: 399.0 }),
    (81, "airplane", PixelBox { left: 39.0, top: 40.0, right: 623.0, bottom: 358.0 }),
];

fn test_file(path: &str) -> Result<PathBuf> {
    Ok(PathBuf::from(std::env::var_os("CAMOUFLAGE_TEST_DATA").context("set CAMOUFLAGE_TEST_DATA")?).join(path))
}

fn trained(file: &str) -> Result<Loaded> {
    let path = test_file(&format!("weights/{file}"))?.to_string_lossy().into_owned();
    Ok(load(if file == DEFAULT_DETECTOR { file } else { &path }, &Options::default(), &mut |_| ())?)
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn each_finds_an_obvious_object_once() -> Result<()> {
    for (file, expected_family) in [
        (DEFAULT_DETECTOR, "DETR"),
        ("yolov5n.pt", "YOLOv5n"),
        ("yolov8n-dequantized.pt", "YOLOv8n"),
        ("yolov10n-dequantized.pt", "YOLOv10n"),
        ("yolo11n-dequantized.pt", "YOLO11n"),
        ("yolo12n-dequantized.pt", "YOLO12n"),
    ] {
        let Loaded { detector, family, .. } = trained(file)?;
        assert_eq!(family, expected_family, "{file}");
        for (number, name, label) in OBVIOUS {
            let photo = test_file(&format!("coco/coco128/images/train2017/{number:012}.jpg"))?;
            let (found, class) =
                (detector.detect(&camouflage_render::read_image(&photo)?, 0.5)?, detector.class_index(name)?);
            let hits = found.iter().filter(|detection| detection.class == class && detection.bounds.iou(label) > 0.8);
            assert_eq!(hits.count(), 1, "{file} on the {name}: {found:?}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn yolov10_gives_both_heads_and_reports_the_first() -> Result<()> {
    let image = candle_core::Tensor::zeros((64, 64, 3), candle_core::DType::F32, &candle_core::Device::Cpu)?;
    let predictions = trained("yolov10n-dequantized.pt")?.detector.predict(&image, None)?;
    let cells = 80 * 80 + 40 * 40 + 20 * 20;
    assert_eq!((predictions.log_odds.dims2()?, predictions.reported), ((2 * cells, 80), Some(cells)));
    Ok(())
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn a_windowed_gradient_is_the_dense_one_inside_its_window() -> Result<()> {
    let image = Var::from_tensor(&camouflage_render::read_image(&test_file(
        "coco/coco128/images/train2017/000000000081.jpg",
    )?)?)?;
    let (rows, columns) = (151..262, 203..440);
    for file in [DEFAULT_DETECTOR, "yolov5n.pt", "yolo12n-dequantized.pt", "yolo-fastest-1.1-xl.cfg"] {
        let detector = trained(file)?.detector;
        let gradient = |painted| -> Result<_> {
            let gradients = detector.predict(&image, painted)?.log_odds.max_all()?.backward()?;
            Ok(gradients.get(&image).context("no gradient")?.i((rows.clone(), columns.clone()))?)
        };
        let (windowed, dense) = (gradient(Some(Region::new(rows.clone(), columns.clone())))?, gradient(None)?);
        let [error, length] =
            [(windowed - &dense)?, dense].map(|tensor| tensor.sqr()?.sum_all()?.sqrt()?.to_scalar::<f32>());
        let relative = error? / length?;
        println!("{file}: {relative:e}");
        assert!(relative < 1e-4, "{file}: {relative}");
    }
    Ok(())
}
