//! Telling a wrong call, which exits with 2, from a failed run, which exits with 1.

use std::process::ExitCode;

use camouflage_data::Error as Data;
use camouflage_detect::Error as Detect;
use camouflage_study::Error as Study;

/// A fault of the arguments that only shows once they are used.
pub fn wrong_call(problem: impl ToString) -> anyhow::Error {
    Data::Setting(problem.to_string()).into()
}

pub fn code_of(error: &anyhow::Error) -> ExitCode {
    let (data, detect) = match error.downcast_ref() {
        Some(Study::Setting { .. } | Study::Config { .. } | Study::FolderInUse(_)) => return 2.into(),
        Some(Study::Data(data)) => (Some(data), None),
        Some(Study::Detect(detect)) => (None, Some(detect)),
        _ => (error.downcast_ref(), error.downcast_ref()),
    };
    let is_wrong_call = matches!(data, Some(Data::Setting(_)))
        || matches!(detect, Some(Detect::Size(_) | Detect::UnknownClass { .. } | Detect::UnknownDetector(_)));
    if is_wrong_call { 2.into() } else { ExitCode::FAILURE }
}
