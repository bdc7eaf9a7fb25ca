//! The training loop, evaluation and run folders of camouflage studies.
