//! Nearest gradient calibration (NGC) and loss-prioritised gradient decorrelation (LPGD).
