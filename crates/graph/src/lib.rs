//! Frozen neural networks with fast input gradients.
