//! Scenes and data sets for camouflage studies.
