"""The mnist-adversarial benchmark."""
